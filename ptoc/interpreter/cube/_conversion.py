"""What FixPipe does to a sum on its way out: scale, ReLU, clip, and narrow."""

from dataclasses import dataclass

import numpy as np

from ptoc.semantics.elements import Element
from ptoc.semantics.floats import FORMATS, Array, quietly


def _both(*families: str) -> list[str]:
    return [f"{family}_{payload}" for family in families for payload in ("vec", "scalar")]


QUANT_MODES = (
    "no_convert",
    "f32_f16",
    *_both("qf322hif8_pre", "qf322hif8_pre_hybrid", "deqs32_int", "req8", "deqf16"),
    *_both("qf322fp8_pre", "qf322f32_pre"),
    "f32_bf16",
    *_both("qf162b8_pre", "qf162s4_pre", "req4", "qf322b8_pre", "qf322s4_pre", "deqs16"),
    *_both("qf162s16_pre", "qf322f16_pre", "qf322bf16_pre", "qs322bf16_pre"),
)
"""In the order of their codes, as are the ReLU modes."""
RELU_MODES = ("no_relu", "normal_relu", "scalar_relu", "vector_relu")

_OFFSET_SHIFT, _OFFSET_BITS = 37, 9


@dataclass(frozen=True)
class Conversion:
    mode: str
    scales: Array | None
    """64-bit words, one or one for each column: a float32 scale, and a signed offset above it."""
    slopes: Array | None
    """What negative values are multiplied by."""
    zeroes_negatives: bool
    clip: int | None
    """The bits of the upper limit: of an f16, or of a 16-bit integer."""
    saturates: bool
    keeps_nan: bool

    @quietly
    def apply(self, sums: Array, result: Element) -> Array:
        """The codes, in the type `result`, of float32 or int32 sums."""
        values = sums
        if self.scales is not None:
            values = values.astype(np.float16 if self.mode.startswith("qf16") else np.float32)
            values = values * self.scales.astype(np.uint32).view(np.float32)
        if self.slopes is not None:
            values = np.where(values >= 0, values, values * self.slopes)
        elif self.zeroes_negatives:
            values = np.maximum(values, 0)
        return self._to_float(values, result) if result.format else self._to_integer(values, result)

    def _to_float(self, values: Array, result: Element) -> Array:
        assert result.format
        if self.clip is not None:
            values = np.minimum(values, FORMATS["f16"].decode(np.array([self.clip], np.uint16)))
        rounding = "A" if result.name == "hif8" else "R"
        saturates = self.saturates and result.name != "f32"
        codes = result.format.encode(values, rounding, saturates)
        if saturates and self.keeps_nan:
            return np.where(np.isnan(values), result.format.encode(values, rounding), codes)
        return codes

    def _to_integer(self, values: Array, result: Element) -> Array:
        assert result.integer
        whole = np.rint(np.nan_to_num(values.astype(np.float64)))
        if self.scales is not None:
            field = (self.scales >> _OFFSET_SHIFT).astype(np.int64) % (1 << _OFFSET_BITS)
            whole = whole + field - 2 * (field & 1 << (_OFFSET_BITS - 1))
        if self.clip is not None:
            limit = np.array([self.clip], np.uint16).view(f"{result.integer.kind}2")
            whole = np.minimum(whole, limit)
        limits = np.iinfo(result.integer)
        return np.clip(whole, limits.min, limits.max).astype(result.integer).view(result.storage)
