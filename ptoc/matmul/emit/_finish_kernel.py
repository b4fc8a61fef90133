"""Builds the vector cores' kernel, which adds up the shares in the workspace and casts to C."""

from ptoc import frontend as pto
from ptoc.matmul.emit._schedule import share_depth
from ptoc.matmul.emit._traced import Integer, ceil_div, smaller
from ptoc.matmul.emit.kernel_plan import KernelPlan
from ptoc.matmul.model.latency import FINISH_CHUNK
from ptoc.matmul.model.problem import ACCUMULATOR_BYTES

_LANES = 64
_STAGING_BYTES = 128 << 10


def emit_finish(
    plan: KernelPlan,
    sizes: tuple[Integer, ...],
    workspace: pto.Pointer,
    c: pto.Pointer,
    scale: pto.Scalar | None,
) -> None:
    m, n, k = sizes
    splits, elements = plan.tiling.splits, m * n
    shares = ceil_div(k, share_depth(k, plan.tiling, plan.form))
    chunk = min(FINISH_CHUNK, _STAGING_BYTES // (splits * ACCUMULATOR_BYTES) // _LANES * _LANES)
    staged, result = pto.alloc(plan.sum_type, splits * chunk), pto.alloc(c.element, chunk)
    block, blocks = pto.ops.get_block_idx(), pto.ops.get_block_num()
    for start in pto.loop(block * chunk, elements, blocks * chunk):
        count = smaller(chunk, elements - start)
        strides = {"source_stride": elements, "destination_stride": chunk}
        pto.copy(workspace + start, staged, count, rows=shares, **strides)
        pto.sync("MTE2", "V")
        with pto.vecscope():
            for offset in pto.loop(0, count, _LANES):
                total = pto.Variable(staged.load(offset))
                if splits > 1:
                    for share in pto.loop(1, shares):
                        total.value += staged.load(share * chunk + offset)
                _store(total.value, result, offset, pto.mask(plan.sum_type, count - offset), scale)
        pto.sync("V", "MTE2")
        pto.sync("V", "MTE3")
        pto.copy(result, c + start, count)
        pto.sync("MTE3", "V")
    pto.ops.barrier(pipe="PIPE_ALL")


def _store(
    sums: pto.Vector, result: pto.Pointer, offset: Integer, mask: pto.Mask, scale: pto.Scalar | None
) -> None:
    if sums.element == result.element:
        result.store(sums, offset, mask=mask)
        return
    values = sums if scale is None else sums.astype(pto.f32, rnd="R") * scale
    narrow = values.astype(result.element, part="EVEN", rnd="R", sat="NOSAT")
    result.store(narrow, offset, mask=mask, dist="PK_B32")
