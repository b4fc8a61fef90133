"""Floating-point formats as bits, with every rounding mode, on NumPy alone."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]

ROUNDING_MODES = ("R", "A", "F", "C", "Z", "O")
"""Nearest even, nearest with ties away from zero, floor, ceiling, towards zero, to odd."""

UNSIGNED: dict[int, np.dtype[Any]] = {size: np.dtype(f"u{size}") for size in (1, 2, 4, 8)}

quietly = np.errstate(all="ignore")
"""A decorator: overflow and NaN are results here, not accidents."""


@quietly
def round_to_integral(values: Array, mode: str) -> Array:
    """Rounds floats to whole numbers, which stay floats and keep their sign."""
    direct = {"R": np.rint, "F": np.floor, "C": np.ceil, "Z": np.trunc}.get(mode)
    if direct is not None:
        return np.asarray(direct(values))
    whole = np.trunc(values)
    rest = np.abs(values - whole)
    step_out = rest >= 0.5 if mode == "A" else (rest > 0) & (whole % 2 == 0)
    return np.where(step_out, whole + np.copysign(1, values), whole)


@dataclass(frozen=True, eq=False)
class FloatFormat:
    """A sign bit over a biased exponent and a fraction, with subnormals."""

    bits: int
    fraction_bits: int
    least_exponent: int
    """Of the smallest normal number."""
    largest: int
    """The code of the largest finite number."""
    infinity: int | None = None
    nan: int | None = None
    native: type[np.floating[Any]] | None = None

    @property
    def sign(self) -> int:
        return 1 << (self.bits - 1)

    @cached_property
    def storage(self) -> np.dtype[Any]:
        return UNSIGNED[max(1, self.bits // 8)]

    def decode(self, codes: Array) -> Array:
        """The exact values: of the format's own NumPy type if it has one, else float32."""
        return codes.view(self.native) if self.native else self._values[codes]

    @quietly
    def encode(self, values: Array, mode: str = "R", saturate: bool = False) -> Array:
        """The codes of `values`. Every NaN gives the same code, or zero when saturating."""
        if mode != "R" or self.native is None:
            return self._encode_any(values.astype(np.float64), mode, saturate)
        rounded = values.astype(self.native, copy=False)
        if saturate:
            limit = np.finfo(self.native).max
            rounded = np.minimum(np.maximum(rounded, -limit), limit)
        return self._settle_nans(rounded.view(self.storage), values, saturate)

    def flush(self, codes: Array) -> Array:
        """Makes each subnormal number a zero of its sign."""
        is_tiny = codes & (self.sign - 1) < 1 << self.fraction_bits
        return np.where(is_tiny, codes & self.sign, codes)

    def _settle_nans(self, codes: Array, values: Array, saturate: bool) -> Array:
        nans = values != values
        if not np.count_nonzero(nans):
            return codes
        code = 0 if saturate or self.nan is None else self.nan
        return np.where(nans, self.storage.type(code), codes)

    def _encode_any(self, values: Array, mode: str, saturate: bool) -> Array:
        negative, finite = np.signbit(values), np.isfinite(values)
        codes = self._magnitude_codes(np.where(finite, values, 0), mode)
        beyond = self.infinity or self.nan
        if saturate or beyond is None:
            beyond = self.largest
        # Rounding towards zero never reaches infinity from a finite number.
        inwards = negative == (mode == "C") if mode in ("F", "C") else mode in ("Z", "O")
        codes = np.where(codes < 0, np.where(inwards, self.largest, beyond), codes)
        codes = self._with_sign(np.where(finite, codes, beyond), negative)
        return self._settle_nans(codes.astype(self.storage), values, saturate)

    def _exponents(self, values: Array) -> Array:
        tiniest = 2.0**self.least_exponent
        return np.asarray(np.frexp(np.maximum(np.abs(values), tiniest))[1] - 1)

    def _magnitude_codes(self, values: Array, mode: str) -> Array:
        """The codes without their sign, and -1 on overflow."""
        exponents = self._exponents(values)
        steps = round_to_integral(np.ldexp(values, self.fraction_bits - exponents), mode)
        binades = (exponents - self.least_exponent).astype(np.int64)
        codes = (binades << self.fraction_bits) + np.abs(steps).astype(np.int64)
        return np.where(codes > self.largest, -1, codes)

    def _with_sign(self, codes: Array, negative: Array) -> Array:
        return np.where(negative, codes | self.sign, codes)

    def _magnitude(self, code: int) -> float:
        if code > self.largest:
            return np.inf if code == self.infinity else np.nan
        binade, fraction = divmod(code, 1 << self.fraction_bits)
        significand = fraction / (1 << self.fraction_bits) + (binade > 0)
        return float(significand * 2.0 ** (max(binade - 1, 0) + self.least_exponent))

    @cached_property
    def _values(self) -> Array:
        magnitudes = np.array([self._magnitude(code) for code in range(self.sign)], np.float32)
        return np.concatenate([magnitudes, -magnitudes])


class _BrainFloat(FloatFormat):
    """The top half of a float32."""

    def decode(self, codes: Array) -> Array:
        return (codes.astype(np.uint32) << 16).view(np.float32)

    def encode(self, values: Array, mode: str = "R", saturate: bool = False) -> Array:
        if mode != "R" or saturate or values.dtype != np.float32:
            return super().encode(values, mode, saturate)
        bits = values.view(np.uint32)
        codes = (bits + (0x7FFF + ((bits >> 16) & 1))) >> 16
        return self._settle_nans(codes.astype(np.uint16), values, saturate)


class _HiFloat8(FloatFormat):
    """HiFloat8 (arXiv 2409.16626): a prefix says how many bits the exponent takes."""

    def _magnitude(self, code: int) -> float:
        if code == self.infinity:
            return np.inf
        if code < 8:
            return float(2.0 ** (code - 23)) if code else 0.0
        exponent_bits = 0 if code < 16 else 1 if code < 32 else 1 + code // 32
        fraction_bits = min(3, 5 - exponent_bits)
        field, fraction = divmod(code, 1 << fraction_bits)
        exponent = 0
        if exponent_bits:
            hidden = 1 << (exponent_bits - 1)
            exponent = (hidden + field % hidden) * (-1 if field & hidden else 1)
        return float((1 + fraction / (1 << fraction_bits)) * 2.0**exponent)

    @cached_property
    def _values(self) -> Array:
        magnitudes = np.array([self._magnitude(code) for code in range(self.sign)], np.float32)
        return np.concatenate([magnitudes, [np.nan], -magnitudes[1:]], dtype=np.float32)

    @cached_property
    def _ascending_codes(self) -> Array:
        return np.argsort(self._values[: self.sign])

    def _magnitude_codes(self, values: Array, mode: str) -> Array:
        exponents = self._exponents(values)
        distance = np.abs(exponents)
        shifts = (distance < 16).astype(np.int32) + (distance < 8) + (distance < 4) - exponents
        rounded = np.ldexp(round_to_integral(np.ldexp(values, shifts), mode), -shifts)
        ascending = self._ascending_codes
        codes = ascending[np.searchsorted(self._values[ascending], np.abs(rounded))]
        return np.where(codes == self.infinity, -1, codes)

    def _with_sign(self, codes: Array, negative: Array) -> Array:
        return super()._with_sign(codes, negative & (codes != 0))


FORMATS: dict[str, FloatFormat] = {
    "f64": FloatFormat(64, 52, -1022, (0x7FF << 52) - 1, 0x7FF << 52, 0x7FF8 << 48, np.float64),
    "f32": FloatFormat(32, 23, -126, 0x7F7FFFFF, 0x7F800000, 0x7FC00000, np.float32),
    "f16": FloatFormat(16, 10, -14, 0x7BFF, 0x7C00, 0x7E00, np.float16),
    "bf16": _BrainFloat(16, 7, -126, 0x7F7F, 0x7F80, 0x7FC0),
    "f8E4M3FN": FloatFormat(8, 3, -6, 0x7E, None, 0x7F),
    "f8E5M2": FloatFormat(8, 2, -14, 0x7B, 0x7C, 0x7E),
    "hif8": _HiFloat8(8, 3, -22, 0x6E, 0x6F, 0x80),
}

PAIR_FORMATS: dict[str, FloatFormat] = {
    "f4E2M1x2": FloatFormat(4, 1, 0, 7),
    "f4E1M2x2": FloatFormat(4, 2, 0, 7),
}
"""Two to a byte, the first in the low half."""


@quietly
def fused_multiply_add(a: Array, b: Array, c: Array) -> Array:
    """a*b + c as float64, rounded to odd, so that narrowing it rounds only once."""
    product, addend = a.astype(np.float64) * b, c.astype(np.float64)
    total = product + addend
    addend_seen = total - product
    lost = (product - (total - addend_seen)) + (addend - addend_seen)
    nudge = (lost != 0) & np.isfinite(total) & (total.view(np.int64) & 1 == 0)
    return np.where(nudge, np.nextafter(total, np.copysign(np.inf, lost)), total)


def integers_as_floats(values: Array) -> Array:
    """As float64, rounded to odd where that is inexact, so that narrowing it rounds only once."""
    if values.itemsize < 8:
        return values.astype(np.float64)
    sizes = np.abs(values).view(np.uint64)
    sticky = ((sizes >> 11) | (sizes & 0x7FF != 0)) << 11
    exact = np.where(sizes >> 53, sticky, sizes).astype(np.float64)
    return np.where(values < 0, -exact, exact)
