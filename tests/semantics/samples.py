"""Test data, and NumPy's and ml_dtypes' names for the element types."""

import ml_dtypes
import numpy as np

DTYPES = {
    "f32": np.float32,
    "f16": np.float16,
    "bf16": ml_dtypes.bfloat16,
    "f8E4M3FN": ml_dtypes.float8_e4m3fn,
    "f8E5M2": ml_dtypes.float8_e5m2,
    **{f"{sign}i{bits}": f"{code}{bits // 8}" for bits in (8, 16, 32, 64)
       for sign, code in (("", "i"), ("s", "i"), ("u", "u"))},
}  # fmt: skip
DTYPES = {name: np.dtype(dtype) for name, dtype in DTYPES.items()}


def sample(element, seed=0):
    """A register of random lanes. Floats are moderate, with every special value among them."""
    dtype, rng = DTYPES[element], np.random.default_rng(seed)
    if dtype.kind in "iu":
        lanes = rng.integers(0, 256, 256, np.uint8).view(dtype)
        special = [0, 1, np.iinfo(dtype).min, np.iinfo(dtype).max]
    else:
        lanes = (3 * rng.standard_normal(256 // dtype.itemsize)).astype(dtype)
        info = ml_dtypes.finfo(dtype)
        special = [0.0, -0.0, np.inf, -np.inf, np.nan, info.max, info.smallest_subnormal]
    lanes[rng.choice(len(lanes), len(special), replace=False)] = special
    return lanes


def some_lanes(count, seed=9):
    return np.random.default_rng(seed).random(count) < 0.8


def assert_lanes(register, expected):
    """Compares bits, but any NaN equals any other."""
    actual, bits = register.view(expected.dtype), f"u{expected.itemsize}"
    with np.errstate(all="ignore"):
        both_nan = (actual != actual) & (expected != expected)
    np.testing.assert_array_equal(actual.view(bits)[~both_nan], expected.view(bits)[~both_nan])


def zeroed(lanes, active):
    return np.where(active, lanes, np.zeros_like(lanes))
