"""Reads PTOAS's newer scalar ops as the `arith` ops that PTOAS itself lowers them to.

    %m = pto.maxi %a, %b signed : i32    # in memory, arith.maxsi

So every analysis and pass knows them. An op that is still as it was read prints as it was written.
"""

from collections.abc import Sequence
from types import SimpleNamespace
from typing import NamedTuple, cast

from xdsl.dialects import arith
from xdsl.dialects.builtin import IntegerAttr, VectorType, i64
from xdsl.ir import Attribute, Operation, SSAValue

from ptoc.dialects.context import known_op
from ptoc.dialects.pto.ops import TableOp, plain_properties
from ptoc.dialects.pto.types import element_bits

# Where there are two, they are for `signed` and `unsigned`.
_TWINS = {
    "constant": "constant",
    "addi": "addi",
    "subi": "subi",
    "muli": "muli",
    "shl": "shli",
    "and": "andi",
    "or": "ori",
    "xor": "xori",
    "divi": "divsi divui",
    "floordiv": "floordivsi divui",
    "ceildiv": "ceildivsi ceildivui",
    "remi": "remsi remui",
    "maxi": "maxsi maxui",
    "mini": "minsi minui",
    "shr": "shrsi shrui",
    "addui_extended": "addui_extended",
    "mul_extended": "mulsi_extended mului_extended",
    "addf": "addf",
    "subf": "subf",
    "mulf": "mulf",
    "divf": "divf",
    "remf": "remf",
    "negf": "negf",
    "maxf": "maxnumf",
    "minf": "minnumf",
    "maximum": "maximumf",
    "minimum": "minimumf",
    "cmpi": "cmpi",
    "cmpf": "cmpf",
    "select": "select",
    "exti": "extsi extui",
    "trunci": "trunci",
    "bitcast": "bitcast",
    "index_cast": "index_cast index_castui",
    "ftof": "extf",
    "ftoi": "fptosi fptoui",
    "itof": "sitofp uitofp",
}
HAVE_TWINS = frozenset(f"pto.{name}" for name in _TWINS)


def twin_of(op: Operation, operands: Sequence[SSAValue]) -> Operation | None:
    """A new `arith` op that computes the same from `operands`, leaving out any flags."""
    words = plain_properties(op.properties)
    if "roundingmode" in words or words.get("saturation") == "sat":
        return None
    if any(isinstance(type_, VectorType) for type_ in (*op.operand_types, *op.result_types)):
        return None
    is_unsigned = words.get("signedness") == "unsigned"
    name = _TWINS[op.name.removeprefix("pto.")].split()[-is_unsigned]
    properties: dict[str, Attribute] = {}
    if name == "constant":
        properties["value"] = op.properties["value"]
    elif "predicate" in words:
        properties["predicate"] = _predicate(name, str(words["predicate"]), is_unsigned)
    elif name == "extf":
        before, after = element_bits(op.operand_types[0]), element_bits(op.result_types[0])
        if before == after:
            return None
        name = "extf" if after > before else "truncf"
    kind = known_op(f"arith.{name}")
    assert kind is not None
    return kind.create(
        operands=operands,
        result_types=op.result_types,
        properties=properties,
        attributes=op.attributes,
    )


def _predicate(name: str, word: str, is_unsigned: bool) -> Attribute:
    if name == "cmpi":
        known, prefix = arith.CMPI_COMPARISON_OPERATIONS, "u" if is_unsigned else "s"
    else:
        known, prefix = arith.CMPF_COMPARISON_OPERATIONS, "o"
    return IntegerAttr(known.index(word if word in known else prefix + word), i64)


def makes_promises(op: Operation) -> bool:
    """Whether it has flags such as `overflow<nsw>`, which must not pass to any other op."""
    words = plain_properties(op.properties)
    flags = ("overflowFlags", "fastmath", "precisionType")
    return any(words.get(name, "none") != "none" for name in flags)


class Spelling(NamedTuple):
    """How an `arith` op was written."""

    kind: type[TableOp]
    properties: dict[str, Attribute]
    twin: tuple[object, ...]

    @staticmethod
    def of(written: TableOp, twin: Operation) -> "Spelling":
        return Spelling(type(written), dict(written.properties), _form(twin))

    def as_written(self, op: Operation) -> TableOp | None:
        """A stand-in for printing, which adds no uses. None if `op` is not what was read."""
        if _form(op) != self.twin:
            return None
        values = dict(zip(self.kind.spec.fields, (*op.operands, *op.results), strict=True))
        fields = {"properties": self.properties, "attributes": op.attributes, **values}
        return cast(
            TableOp, SimpleNamespace(name=self.kind.name, syntax=self.kind.syntax, **fields)
        )


def _form(op: Operation) -> tuple[object, ...]:
    # As text, since 0.0 equals -0.0.
    return op.name, tuple(op.operand_types), tuple(op.result_types), repr(op.properties)
