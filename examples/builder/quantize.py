"""Quantizes f16 rows to int8, each with its own scale. Every block takes one row."""

from typing import Annotated

import numpy as np
from xdsl.dialects.builtin import ModuleOp

import ptoc
from ptoc import frontend as pto

COLUMNS = 512
LANES = 64
SMALLEST_PEAK = 1e-6


def load_as_f32(row: pto.Pointer, start: pto.Scalar) -> pto.Vector:
    # The load leaves a gap after each f16, so the even lanes are the 64 values in order.
    return row.load(start, dist="UNPK_B16").astype(pto.f32, part="EVEN")


@pto.kernel
def quantize(
    x: Annotated[pto.Pointer, pto.f16],
    codes: Annotated[pto.Pointer, pto.i8],
    scales: Annotated[pto.Pointer, pto.f32],
) -> None:
    row = pto.ops.get_block_idx()
    x_ub = pto.alloc(pto.f16, COLUMNS)
    codes_ub = pto.alloc(pto.i8, COLUMNS)
    scale_ub = pto.alloc(pto.f32, 1)
    pto.copy(x + row * COLUMNS, x_ub, COLUMNS)
    pto.sync("MTE2", "V")

    with pto.vecscope():
        peaks = pto.Variable(pto.full(SMALLEST_PEAK, pto.f32))
        for start in pto.loop(0, COLUMNS, LANES):
            peaks.value = pto.maximum(peaks.value, abs(load_as_f32(x_ub, start)))
        scale = pto.ops.vdup(pto.ops.vcmax(peaks.value), position="LOWEST") / 127
        scale_ub.store(scale, mask=pto.mask(pto.f32, "PAT_VL1"))

        for start in pto.loop(0, COLUMNS, LANES):
            rounded = (load_as_f32(x_ub, start) / scale).astype(pto.i32, rnd="R")
            low_bytes = rounded.astype(pto.ui8, part="P0").view(pto.i8)
            codes_ub.store(low_bytes, start, mask=pto.mask(pto.i32), dist="PK4_B32")

    pto.sync("V", "MTE3")
    pto.copy(codes_ub, codes + row * COLUMNS, COLUMNS)
    pto.copy(scale_ub, scales + row, 1)


def check(module: ModuleOp, rows: int = 3) -> int:
    """Compares the kernel with NumPy, and gives the vector instructions that it executed."""
    x = np.random.default_rng(0).normal(0, 3, (rows, COLUMNS)).astype(np.float16)
    codes, scales = np.zeros(x.shape, np.int8), np.zeros((rows, 1), np.float32)
    result = ptoc.run(module, x, codes, scales, blocks=rows, strict=True)
    wide = x.astype(np.float32)
    expected_scales = np.abs(wide).max(axis=1, keepdims=True, initial=SMALLEST_PEAK) / 127
    np.testing.assert_array_equal(scales, expected_scales)
    np.testing.assert_array_equal(codes, np.rint(wide / expected_scales))
    return result.vector_instructions


if __name__ == "__main__":
    before, after = check(quantize), check(ptoc.optimize(quantize).module)
    print(f"matches NumPy; vector instructions: {before} as written, {after} after -O")
