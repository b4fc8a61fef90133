"""Scalar constants, also behind the cast that PTOAS uses to give one a sign."""

from typing import Any

from xdsl.ir import Operation, SSAValue

from ptoc.analysis.structure import definition
from ptoc.semantics.arithmetic import lane_maker
from ptoc.semantics.elements import Element, element_of
from ptoc.semantics.evaluate import UndefinedError, evaluator
from ptoc.semantics.floats import Array


def constant_scalar(value: SSAValue) -> Any:
    """The value of a constant, perhaps behind a cast, as the interpreter holds it; or None."""
    op = definition(value, "arith.constant", "builtin.unrealized_conversion_cast")
    function = evaluator(op) if op and len(op.results) == 1 else None
    if op is None or function is None:
        return None
    if not all(definition(operand, "arith.constant") for operand in op.operands):
        return None
    operands = [constant_scalar(operand) for operand in op.operands]
    try:
        return None if any(each is None for each in operands) else function(*operands)[0]
    except UndefinedError:
        return None


def constant_lane(scalar: SSAValue, element: Element, user: Operation) -> Array | None:
    """A constant scalar operand as one lane. A shift count that the lane cannot hold is none."""
    number = constant_scalar(scalar)
    if number is None or (user.name.startswith("pto.vsh") and number >= 8 * element.width):
        return None
    return lane_maker(element_of(scalar.type), element)(number)
