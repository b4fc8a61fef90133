"""The notation in which the op tables say which types and properties an op takes.

i64   f16|f32   int   int32   float   any     a scalar; `int32` is i32, si32 or ui32
signed                                        an integer that is signed or signless
vreg   vreg(f16|f32)   vreg(plain)            a vector; `plain` leaves out fp8 and fp4
mask   b8   b16   b32   align                 a predicate; the state of an unaligned stream
ptr   ptr(ub)   buffer(gm|ub)                 a pointer; a buffer may also be a memref

str   "EVEN|ODD"   i32   bool   unit   pipe   a property; the last is an enumeration's name
"""

import struct
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from xdsl.dialects.builtin import (
    AnyFloat,
    DenseArrayBase,
    IntegerAttr,
    IntegerType,
    StringAttr,
    SymbolRefAttr,
    UnitAttr,
    i1,
    i32,
    i64,
)
from xdsl.ir import Attribute
from xdsl.irdl import AttrConstraint
from xdsl.utils.exceptions import VerifyException

from ptoc.dialects.pto.attributes import ENUMS, EnumAttr
from ptoc.dialects.pto.type_queries import is_buffer, is_low_precision, is_unsigned, space_of
from ptoc.dialects.pto.types import (
    AlignType,
    MaskType,
    PtrType,
    StructType,
    VRegType,
    element_bits,
    element_name,
    element_type,
)

PropertyValue = Attribute | str | int | tuple[int, ...]

_FIXED_TYPES = {
    **{name: element_type(name) for name in ("i1", "i16", "i32", "i64", "index", "f32")},
    **{f"b{8 * width}": MaskType(width) for width in (1, 2, 4)},
    "align": AlignType(),
}
_INTEGER_PROPERTIES: dict[str, IntegerType] = {"bool": i1, "i32": i32, "i64": i64}
_OTHER_PROPERTIES = {
    "unit": UnitAttr,
    "symbol": SymbolRefAttr,
    "path": DenseArrayBase,
    "any": Attribute,
}
_DESCRIPTIONS = {
    "int": "an integer",
    "int8": "an 8-bit integer",
    "int16": "a 16-bit integer",
    "int32": "a 32-bit integer",
    "int64": "a 64-bit integer",
    "float": "a float",
    "plain": "a type other than fp8, fp4 and packed pairs",
    "local": "on-chip memory",
    "vreg": "a !pto.vreg",
    "mask": "a !pto.mask",
    "ptr": "a !pto.ptr",
    "buffer": "a !pto.ptr or memref",
    "struct": "a !pto.struct",
}


def one_of(choices: Sequence[str]) -> str:
    """Joins as "a, b or c"."""
    return " or ".join(filter(None, (", ".join(choices[:-1]), choices[-1])))


def matches_scalar(type: Attribute, choices: str) -> bool:
    """Whether a type is among `choices`, as in "f16|int32"."""
    names = {"any", element_name(type)}
    if isinstance(type, IntegerType):
        names |= {"int", f"int{element_bits(type)}"}
        names |= set() if is_unsigned(type) else {"signed"}
    elif isinstance(type, AnyFloat):
        names.add("float")
    if not is_low_precision(type):
        names.add("plain")
    return not names.isdisjoint(choices.split("|"))


def _describe(choices: str) -> str:
    return one_of([_DESCRIPTIONS.get(choice, choice) for choice in choices.split("|")])


@dataclass(frozen=True)
class _Constraint(AttrConstraint):
    text: str

    def mapping_type_vars(self, type_var_mapping: Mapping[Any, Any]) -> AttrConstraint:
        return self


@dataclass(frozen=True)
class TypeConstraint(_Constraint):
    """The types that an operand or a result may have."""

    @property
    def fixed_type(self) -> Attribute | None:
        """The one type that is allowed, if there is only one."""
        return _FIXED_TYPES.get(self.text)

    def accepts(self, type: Attribute) -> bool:
        if self.fixed_type is not None:
            return type == self.fixed_type
        family, _, choices = self.text.rstrip(")").partition("(")
        if family == "vreg":
            return isinstance(type, VRegType) and matches_scalar(type.element, choices or "any")
        if family in ("ptr", "buffer"):
            shaped = isinstance(type, PtrType) if family == "ptr" else is_buffer(type)
            return shaped and _in_spaces(space_of(type), choices)
        if family in ("mask", "struct"):
            return isinstance(type, MaskType if family == "mask" else StructType)
        return matches_scalar(type, self.text)

    def description(self) -> str:
        if self.fixed_type is not None:
            return str(self.fixed_type)
        family, _, choices = self.text.rstrip(")").partition("(")
        if not choices:
            return _describe(family)
        return f"{_describe(family)} {'of' if family == 'vreg' else 'in'} {_describe(choices)}"

    def verify(self, attr: Attribute, constraint_context: object) -> None:
        if not self.accepts(attr):
            raise VerifyException(f"expected {self.description()}, got {attr}")


def _in_spaces(space: str | None, choices: str) -> bool:
    if space is None or not choices:
        return True
    return space != "gm" if choices == "local" else space in choices.split("|")


@dataclass(frozen=True)
class PropertyConstraint(_Constraint):
    """The values that the property `name` may have."""

    name: str

    @cached_property
    def enums(self) -> tuple[type[EnumAttr], ...]:
        return tuple(ENUMS[name] for name in self.text.split("|") if name in ENUMS)

    @property
    def is_string(self) -> bool:
        return self.text == "str" or self.text.startswith('"')

    @cached_property
    def choices(self) -> tuple[str, ...]:
        """The legal words of a string or an enumeration; empty if they are not limited."""
        if self.text.startswith('"'):
            return tuple(self.text.strip('"').split("|"))
        return tuple(dict.fromkeys(case for enum in self.enums for case in enum.cases))

    def convert(self, value: PropertyValue) -> Attribute:
        """The attribute for a Python value."""
        if isinstance(value, Attribute):
            return value
        if isinstance(value, str):
            for enum in self.enums:
                if value in enum.cases:
                    return enum(value)
            if self.is_string:
                return StringAttr(value)
            if self.text == "symbol":
                return SymbolRefAttr(value)
        elif isinstance(value, int):
            if self.text == "unit":
                return UnitAttr()
            if self.text in _INTEGER_PROPERTIES:
                return IntegerAttr(int(value), _INTEGER_PROPERTIES[self.text])
        elif self.text == "path":
            with suppress(TypeError, ValueError, struct.error):
                return DenseArrayBase.from_list(i64, value)
        raise VerifyException(f"{self.name} must be {self.description()}, got {value!r}")

    def accepts(self, attr: Attribute) -> bool:
        if self.is_string:
            return isinstance(attr, StringAttr) and (not self.choices or attr.data in self.choices)
        if self.text in _INTEGER_PROPERTIES:
            return isinstance(attr, IntegerAttr) and attr.type == _INTEGER_PROPERTIES[self.text]
        return isinstance(attr, self.enums or _OTHER_PROPERTIES[self.text])

    def description(self) -> str:
        return one_of(self.choices) if self.choices else f"of kind {self.text}"

    def verify(self, attr: Attribute, constraint_context: object) -> None:
        if not self.accepts(attr):
            wrapper = f" as #{self.enums[0].name}" if self.enums else ""
            raise VerifyException(f"{self.name} must be {self.description()}{wrapper}, got {attr}")
