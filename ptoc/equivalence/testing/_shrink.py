"""Zeroes as much of a failing input as it can, so that what is left shows the cause."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from ptoc.equivalence.testing._index_data import UB
from ptoc.equivalence.testing._judge import Difference
from ptoc.equivalence.testing._subject import with_buffer
from ptoc.interpreter.case import Case
from ptoc.semantics.floats import Array

_MOST_ATTEMPTS = 40
_STEP_BUDGET = 20_000


def shrink(
    difference: Difference, inputs: list[int], retry: Callable[[Case], Difference | None]
) -> Difference:
    """`inputs` are the buffers that may change, and UB. `retry` judges a changed case."""
    attempts = min(_MOST_ATTEMPTS, _STEP_BUDGET // max(1, difference.before.result.steps))

    def keeps_only(input_: int, low: int, high: int) -> bool:
        nonlocal difference, attempts
        if attempts <= 0:
            return False
        attempts -= 1
        found = retry(_zeroed_outside(difference.case, input_, low, high))
        if found is None or found.cause != difference.cause:
            return False
        difference = found
        return True

    needed = [input_ for input_ in inputs if not keeps_only(input_, 0, 0)]
    for input_ in reversed(needed):
        low, high = 0, len(_array(difference.case, input_))
        while high - low > 1:
            middle = (low + high) // 2
            if keeps_only(input_, low, middle):
                high = middle
            elif keeps_only(input_, middle, high):
                low = middle
            else:
                break
    return difference


def _array(case: Case, input_: int) -> Array:
    return np.asarray(case.ub if input_ == UB else case.args[input_])


def _zeroed_outside(case: Case, input_: int, low: int, high: int) -> Case:
    old = _array(case, input_)
    new = np.zeros_like(old)
    new[low:high] = old[low:high]
    return replace(case, ub=new) if input_ == UB else with_buffer(case, input_, new)
