"""The entries of the op tables.

    ops("vand vor", "lhs:vreg rhs:=lhs mask:mask -> result:=lhs", commutes=True)

A signature lists operands, then `->` and results, in the order of the generic form. A field is
`name:constraint` (see `constraints.py`), and `a,b:i64` declares two. `#name` is a property, which
may have a default: `#mode:i32=0`. A field that ends in `?` is optional, and in `*` variadic.
`:=lhs` must have the type of `lhs`; `:~lhs` usually has, so its type can be inferred.
`:.x` is the element type of the builtin vector `x`, `:?x` the type of a comparison of `x`, and
`:#x` the type of the property `x`.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Literal

from xdsl.ir import Attribute, Operation, SSAValue

from ptoc.dialects.pto.constraints import PropertyConstraint, TypeConstraint, matches_scalar
from ptoc.dialects.pto.types import MaskType, VRegType, element_bits

SEGMENTS = "operandSegmentSizes"


@dataclass(frozen=True)
class Field:
    """An operand or a result."""

    name: str
    constraint: TypeConstraint
    optional: bool = False
    variadic: bool = False
    same_as: str | None = None
    like: str | None = None
    """The field from which the type is inferred; `same_as`, if there is one."""
    element_of: str | None = None
    truth_of: str | None = None
    type_of: str | None = None


def values_of(op: Operation, field: Field) -> Sequence[SSAValue]:
    """The operands or results that a field of the op holds."""
    values = getattr(op, field.name)
    if field.variadic:
        return tuple(values)
    return () if values is None else (values,)


@dataclass(frozen=True)
class Property:
    name: str
    constraint: PropertyConstraint
    optional: bool = False
    default: Attribute | None = None


@dataclass(frozen=True)
class Form:
    """An op without its values: the types of its fields, and its properties."""

    types: Mapping[str, Sequence[Attribute]]
    properties: Mapping[str, str | int]

    def __contains__(self, name: str) -> bool:
        return bool(self.types.get(name)) or name in self.properties

    def __getitem__(self, name: str) -> Attribute:
        return self.types[name][0]

    def element(self, name: str) -> Attribute:
        """The type of a vector's lanes, or of a scalar."""
        type = self[name]
        return type.element if isinstance(type, VRegType) else type

    def bits(self, name: str) -> int:
        """The width of a scalar, or of a lane of a vector or mask."""
        type = self[name]
        return 8 * type.width if isinstance(type, MaskType) else element_bits(self.element(name))


FormCheck = Callable[[Form], None]
"""Raises VerifyException. It sees no values, so its verdict can be cached."""
PlaceCheck = Callable[[Operation], None]
"""Raises VerifyException, by the op's surroundings or the definitions of its operands."""
Inference = Callable[[Form], Sequence[Attribute]]
Scope = Literal["inside", "outside"]


@dataclass(frozen=True)
class Traits:
    """What passes may assume of an op. They ask through `dialects/interfaces.py`.

    Sets of lane types are written as in `constraints.py`: "int|f16".
    """

    commutes: bool = False
    """Its first two operands may change places."""
    associative: str = ""
    """The lane types on which a chain of it may be regrouped without changing a bit."""
    neutral: float | None = None
    """The second operand that leaves the first as it is. An infinity means an integer's limit."""
    scalar_form_of: str | None = None
    """The op that does the same with a vector in place of the scalar."""
    overwrites: str | None = None
    """The operand whose register the result takes. A lanewise op merges into it."""
    saturates: str = ""
    """The lane types of the result on which CTRL says whether it saturates."""
    exact: bool = False
    """It never rounds a float, so that ptoc can work out its result while compiling."""
    lanes: str = ""
    """The lane types for which the device has it. Rules can use the ops that state them."""
    fused: bool = False
    """It does the work of several ops, and only pays if they all go."""
    selects: bool = False
    """Its mask chooses between two operands, and turns no lane off."""
    view: bool = False
    """It names the same register under another type."""
    combined_by: str | None = None
    """For a reduction, the lanewise op that joins two of its results."""
    access: Literal["load", "store"] | None = None
    """It moves a register from or to UB, and touches no other state."""


@dataclass(frozen=True)
class OpSpec:
    """All that the dialect knows of one op."""

    name: str
    signature: str
    checks: tuple[FormCheck, ...]
    late_checks: tuple[FormCheck, ...]
    place_checks: tuple[PlaceCheck, ...]
    syntax: str | None
    reads: tuple[str, ...]
    writes: tuple[str, ...]
    pipe: str
    scope: Scope | None
    region: Literal["open", "isolated"] | None
    infer: Inference | None
    normalize: Callable[[Operation], None] | None
    traits: Traits

    @cached_property
    def operands(self) -> tuple[Field, ...]:
        return self._fields(self.signature.partition("->")[0])

    @cached_property
    def results(self) -> tuple[Field, ...]:
        return self._fields(self.signature.partition("->")[2])

    @cached_property
    def fields(self) -> dict[str, Field]:
        return {field.name: field for field in (*self.operands, *self.results)}

    @cached_property
    def properties(self) -> dict[str, Property]:
        declared = _declarations(self.signature).items()
        return {name[1:]: _property(name[1:], text) for name, text in declared if name[0] == "#"}

    @cached_property
    def has_segments(self) -> bool:
        """Whether it takes the property `SEGMENTS` to tell its operands apart."""
        return sum(field.optional or field.variadic for field in self.operands) > 1

    @cached_property
    def overwritten(self) -> int | None:
        """The position of the operand that `traits.overwrites` names."""
        names = [field.name for field in self.operands]
        return names.index(self.traits.overwrites) if self.traits.overwrites else None

    def reads_ctrl(self, result: Attribute, has_sat: bool) -> bool:
        """Whether CTRL bears on this form of the op. A cast that cannot overflow has no `sat`."""
        return (
            isinstance(result, VRegType)
            and matches_scalar(result.element, self.traits.saturates)
            and (has_sat or "sat" not in self.properties)
        )

    @property
    def uses_registers(self) -> bool:
        """Whether an operand or a result is declared as a vector, a mask or an align state."""
        return _names_registers(self.signature)

    def _fields(self, part: str) -> tuple[Field, ...]:
        everything = _declarations(self.signature)
        return tuple(_field(name, everything) for name in _declarations(part) if name[0] != "#")


def _names_registers(signature: str) -> bool:
    return any(kind in signature for kind in (":vreg", ":mask", ":b8", ":b16", ":b32", ":align"))


def _declarations(signature: str) -> dict[str, str]:
    entries = (entry.partition(":") for entry in signature.split() if entry != "->")
    return {name: text for names, _, text in entries for name in names.split(",")}


def _field(name: str, declarations: Mapping[str, str]) -> Field:
    text = declarations[name]
    constraint, like = text.rstrip("?*"), None
    if constraint[0] == ".":
        return Field(
            name, TypeConstraint("any"), variadic=text[-1] == "*", element_of=constraint[1:]
        )
    if constraint[0] == "?":
        return Field(name, TypeConstraint("any"), truth_of=constraint[1:])
    if constraint[0] == "#":
        return Field(name, TypeConstraint("any"), type_of=constraint[1:])
    if constraint[0] in "=~":
        like = constraint[1:]
        constraint = declarations[like].rstrip("?*")
    same_as = like if text[0] == "=" else None
    return Field(name, TypeConstraint(constraint), text[-1] == "?", text[-1] == "*", same_as, like)


def _property(name: str, text: str) -> Property:
    kind, _, default = text.rstrip("?").partition("=")
    constraint = PropertyConstraint(kind, name)
    if not default:
        return Property(name, constraint, optional=text[-1] == "?")
    value = constraint.convert(int(default) if default.isdigit() else default)
    return Property(name, constraint, default=value)


def ops(
    names: str,
    signature: str = "",
    *checks: FormCheck,
    late: Sequence[FormCheck] = (),
    place: Sequence[PlaceCheck] = (),
    syntax: str | None = None,
    reads: str = "",
    writes: str = "",
    pipe: str | None = None,
    scope: Scope | None = None,
    region: Literal["open", "isolated"] | None = None,
    infer: Inference | None = None,
    normalize: Callable[[Operation], None] | None = None,
    dialect: str = "pto",
    **traits: Any,
) -> list[OpSpec]:
    """Declares ops that differ only in name.

    late: checks that PTOAS leaves to its validation pass, which applies them inside vecscopes.
    syntax: a template (see `templates.py`), if the op is not written `%a, %b, "P" : A, B -> R`.
    reads, writes: pointer operands, for their memories; names of machine state; or `*`.
    pipe: by default PIPE_V for an op on vector registers, and PIPE_S for any other.
    scope: whether the op must be inside or outside a vecscope.
    infer: gives the required results' types, where the signature does not.
    normalize: rewrites the older spellings of a freshly parsed op.
    traits: the fields of `Traits`.
    """
    return [
        OpSpec(
            name=f"{dialect}.{name}",
            signature=signature,
            checks=checks,
            late_checks=tuple(late),
            place_checks=tuple(place),
            syntax=syntax,
            reads=tuple(reads.split()),
            writes=tuple(writes.split()),
            pipe=pipe or ("PIPE_V" if _names_registers(signature) else "PIPE_S"),
            scope=scope,
            region=region,
            infer=infer,
            normalize=normalize,
            traits=Traits(**traits),
        )
        for name in names.split()
    ]


def values(names: str) -> str:
    """The template for a list of operands: `$a, $b` for "a,b"."""
    return ", ".join(f"${name}" for name in names.split(","))


def types(names: str) -> str:
    """The template for their types: `@a, @b`."""
    return values(names).replace("$", "@")
