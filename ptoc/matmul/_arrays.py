"""Arithmetic that serves one plan and a whole mesh of candidates alike."""

from typing import Any, TypeAlias

import numpy as np

Array: TypeAlias = Any
"""A number, or a NumPy array of them that broadcasts against the other candidates' fields."""


def ceil_div(dividend: Array, divisor: Array) -> Array:
    # In floats: NumPy's integer division is several times slower, and sizes are below 2**53.
    return np.ceil(dividend / divisor)


def round_up(value: Array, step: Array) -> Array:
    return ceil_div(value, step) * step
