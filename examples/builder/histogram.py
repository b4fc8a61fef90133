"""Counts how many tokens go to each of 256 experts."""

from typing import Annotated

import numpy as np
from xdsl.dialects.builtin import ModuleOp

import ptoc
from ptoc import frontend as pto

BINS = 256
MAX_TOKENS = 4096


@pto.kernel
def histogram(
    ids: Annotated[pto.Pointer, pto.i32],
    counts: Annotated[pto.Pointer, pto.ui32],
    tokens: Annotated[pto.Scalar, pto.i32],
) -> None:
    ids_ub = pto.alloc(pto.i32, MAX_TOKENS)
    counts_ub = pto.alloc(pto.ui32, BINS)
    pto.copy(ids, ids_ub, tokens)
    pto.sync("MTE2", "V")

    with pto.vecscope():
        # A register holds 128 counters, so the bins come in two halves.
        halves = [pto.Variable(pto.full(0, pto.ui16)) for _ in range(2)]
        for start in pto.loop(0, tokens, 64):
            words = pto.ops.vpack(ids_ub.load(start), "LOWER")
            chunk = pto.ops.vpack(words, "LOWER")
            present = pto.mask(pto.ui8, pto.minimum(tokens - start, 64))
            for number, half in enumerate(halves):
                half.value = pto.ops.dhistv2(half.value, chunk, present, bin=number)

        for quarter in range(4):
            widened = pto.ops.vzunpack(halves[quarter // 2].value, part=quarter % 2)
            counts_ub.store(widened, 64 * quarter)

    pto.sync("V", "MTE3")
    pto.copy(counts_ub, counts, BINS)


def check(module: ModuleOp, tokens: int = 1000) -> int:
    """Compares the kernel with NumPy, and gives the vector instructions that it executed."""
    ids = np.random.default_rng(0).integers(0, BINS, tokens, dtype=np.int32)
    counts = np.zeros(BINS, np.uint32)
    result = ptoc.run(module, ids, counts, tokens, strict=True)
    np.testing.assert_array_equal(counts, np.bincount(ids, minlength=BINS))
    return result.vector_instructions


if __name__ == "__main__":
    before, after = check(histogram), check(ptoc.optimize(histogram).module)
    print(f"matches NumPy; vector instructions: {before} as written, {after} after -O")
