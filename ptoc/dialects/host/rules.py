"""What MLIR and PTOAS ask of the ops of MLIR's own dialects, and xDSL leaves unchecked."""

from collections.abc import Callable, Sequence
from functools import partial

from xdsl.dialects.arith import CMPF_COMPARISON_OPERATIONS, CMPI_COMPARISON_OPERATIONS
from xdsl.dialects.builtin import IntegerAttr, StringAttr, VectorType, i1, i32
from xdsl.ir import Attribute, Operation, Region, TypeAttribute
from xdsl.utils.exceptions import VerifyException

from ptoc.dialects.host.forms import MAY_OVERFLOW
from ptoc.dialects.pto.isa.checks import require
from ptoc.dialects.pto.type_queries import is_low_precision

_VISIBILITIES = [StringAttr(word) for word in ("public", "private", "nested")]
_SIMT_LIMITS = {"pto.simt_max_threads": 2048, "pto.simt_max_regs": 128}


def require_types(verb: str, actual: Sequence[Attribute], expected: Sequence[Attribute]) -> None:
    if tuple(actual) != tuple(expected):
        got, wanted = (", ".join(map(str, types)) for types in (actual, expected))
        raise VerifyException(f"{verb} ({got}), but ({wanted}) is expected")


def _check_for(op: Operation) -> None:
    _, _, step, *carried = op.operand_types
    require_types("gives", op.result_types, carried)
    _check_region(op.regions[0], (step, *carried), "scf.yield", op.result_types)


def _check_if(op: Operation) -> None:
    require(op.regions[1].blocks or not op.results, "has results, so it needs an else")
    for region in op.regions:
        if region.blocks:
            _check_region(region, (), "scf.yield", op.result_types)


def _check_while(op: Operation) -> None:
    before, after = op.regions
    _check_region(before, op.operand_types, "scf.condition", (i1, *op.result_types))
    _check_region(after, op.result_types, "scf.yield", op.operand_types)


def _check_region(
    region: Region, arguments: Sequence[Attribute], terminator: str, yields: Sequence[Attribute]
) -> None:
    require(len(region.blocks) == 1, "takes one block in each region")
    require_types("has a body that takes", region.block.arg_types, arguments)
    last = region.block.last_op
    if last is None or last.name != terminator:
        raise VerifyException(f"has a body that does not end in {terminator}")
    require_types("yields", last.operand_types, yields)


def _check_function(op: Operation) -> None:
    visibility = op.properties.get("sym_visibility")
    require(visibility is None or visibility in _VISIBILITIES, "must be public, private or nested")
    for name, limit in _SIMT_LIMITS.items():
        if (value := op.attributes.get(name)) is not None:
            require("pto.simt_entry" in op.attributes, f"takes {name} only with pto.simt_entry")
            fits = (
                isinstance(value, IntegerAttr)
                and value.type == i32
                and 0 < value.value.data <= limit
            )
            require(fits, f"needs {name} to be an i32 in 1..{limit}")


def _check_constant(op: Operation) -> None:
    type = op.results[0].type
    element = type.element_type if isinstance(type, VectorType) else type
    require(
        not (op.results[0].first_use and is_low_precision(element)),
        "cannot make fp8 values for PTOAS; convert from a wider type",
    )


def _check_comparison(op: Operation) -> None:
    lhs, rhs = op.operand_types
    require(lhs == rhs, f"compares values of one type, not {lhs} and {rhs}")
    is_cmpi = op.name == "arith.cmpi"
    count = len(CMPI_COMPARISON_OPERATIONS if is_cmpi else CMPF_COMPARISON_OPERATIONS)
    predicate = op.properties["predicate"]
    known = isinstance(predicate, IntegerAttr) and predicate.value.data in range(count)
    require(known, f"needs a predicate in 0..{count - 1}")


def _check_overflow_flags(op: Operation) -> None:
    flags = op.properties.get("overflowFlags")
    known = not isinstance(flags, IntegerAttr) or flags.value.data in range(0b100)
    require(known, "has overflow flags other than nsw and nuw")


def _check_type_property(name: str, op: Operation) -> None:
    require(isinstance(op.properties.get(name), TypeAttribute), f"needs a type as its {name}")


HOST_RULES: dict[str, Callable[[Operation], None]] = {
    "arith.cmpf": _check_comparison,
    "arith.cmpi": _check_comparison,
    "arith.constant": _check_constant,
    "func.func": _check_function,
    **dict.fromkeys(MAY_OVERFLOW, _check_overflow_flags),
    "llvm.alloca": partial(_check_type_property, "elem_type"),
    "llvm.getelementptr": partial(_check_type_property, "elem_type"),
    "llvm.mlir.global": partial(_check_type_property, "global_type"),
    "scf.for": _check_for,
    "scf.if": _check_if,
    "scf.while": _check_while,
}
