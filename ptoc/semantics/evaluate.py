"""Computes a pure op's results.

Vectors are uint8[256] and masks bool[256]. Integers and pointers are Python ints, unsigned and
wrapped to their type's width. Floats are NumPy scalars; bf16 and fp8 are held exactly as float32.
"""

from collections.abc import Sequence
from functools import lru_cache
from typing import Any

from xdsl.ir import Operation

from ptoc.dialects.location import location_of
from ptoc.semantics.describe import DESCRIBERS, describe_to_run, form_of
from ptoc.semantics.elements import signed, wrap
from ptoc.semantics.execute import Executor, executor
from ptoc.semantics.form import Form
from ptoc.semantics.kinds import Access
from ptoc.semantics.scalars import UndefinedError, scalar_executor
from ptoc.support.errors import InputError

__all__ = ["UndefinedError", "evaluate", "evaluator", "form_evaluator", "signed", "wrap"]


def evaluate(op: Operation, operand_values: Sequence[Any]) -> tuple[Any, ...]:
    """The results of `op`, if CTRL overrides nothing. They may be shared: do not change them.

    Raises UndefinedError on a division by zero, and InputError if `op` is not a pure function.
    """
    function = evaluator(op)
    if function is None:
        raise InputError(f"'{op.name}' cannot be computed from its operands", location_of(op))
    return tuple(function(*operand_values))


def evaluator(op: Operation) -> Executor | None:
    """`op` as a function of its operands, for calling many times; None if it is not one."""
    return form_evaluator(form_of(op)) if op.name in DESCRIBERS else scalar_executor(op)


@lru_cache(maxsize=1 << 14)
def form_evaluator(form: Form) -> Executor | None:
    semantics = describe_to_run(form)
    if semantics is None or isinstance(semantics, Access):
        return None
    return executor(semantics, form)
