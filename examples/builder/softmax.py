"""The softmax of each row of a matrix. The width is fixed when the kernel is built."""

import math
from typing import Annotated

import numpy as np
from xdsl.dialects.builtin import ModuleOp

import ptoc
from ptoc import frontend as pto

LANES = 64


def softmax_of_row(row: pto.Pointer, columns: int) -> None:
    """In place. A helper is plain Python: each call adds its ops to the kernel."""
    peaks = pto.Variable(pto.full(-math.inf, pto.f32))
    for start in pto.loop(0, columns, LANES):
        present = pto.mask(pto.f32, columns - start)
        x = pto.where(present, row.load(start), -math.inf)
        peaks.value = pto.maximum(peaks.value, x)
    peak = pto.ops.vdup(pto.ops.vcmax(peaks.value), position="LOWEST")

    totals = pto.Variable(pto.full(0, pto.f32))
    for start in pto.loop(0, columns, LANES):
        present = pto.mask(pto.f32, columns - start)
        power = pto.ops.vexp(row.load(start) - peak, present)
        totals.value += power
        row.store(power, start, mask=present)
    total = pto.ops.vdup(pto.ops.vcadd(totals.value), position="LOWEST")

    # Without this, the hardware may load the powers before they are stored.
    pto.ops.mem_bar("VST_VLD")
    for start in pto.loop(0, columns, LANES):
        row.store(row.load(start) / total, start, mask=pto.mask(pto.f32, columns - start))


def make_softmax(columns: int) -> ModuleOp:
    @pto.kernel
    def softmax(
        x: Annotated[pto.Pointer, pto.f32],
        y: Annotated[pto.Pointer, pto.f32],
        rows: Annotated[pto.Scalar, pto.i32],
    ) -> None:
        row = pto.alloc(pto.f32, math.ceil(columns / LANES) * LANES)
        for number in pto.loop(rows):
            pto.copy(x + number * columns, row, columns)
            pto.sync("MTE2", "V")
            with pto.vecscope():
                softmax_of_row(row, columns)
            pto.sync("V", "MTE3")
            pto.copy(row, y + number * columns, columns)
            pto.sync("MTE3", "MTE2")

    return softmax


COLUMNS = 200
softmax = make_softmax(COLUMNS)


def check(module: ModuleOp, rows: int = 5, columns: int = COLUMNS) -> int:
    """Compares the kernel with NumPy, and gives the vector instructions that it executed."""
    x = np.random.default_rng(0).normal(-100, 5, (rows, columns)).astype(np.float32)
    y = np.zeros_like(x)
    result = ptoc.run(module, x, y, rows, strict=True)
    powers = np.exp(x - x.max(axis=1, keepdims=True))
    np.testing.assert_allclose(y, powers / powers.sum(axis=1, keepdims=True), rtol=1e-5)
    return result.vector_instructions


if __name__ == "__main__":
    before, after = check(softmax), check(ptoc.optimize(softmax).module)
    print(f"matches NumPy; vector instructions: {before} as written, {after} after -O")
