import numpy as np
import pytest

import ptoc
from tests.interpreter.kernels import GM, UB, copy_in, copy_out, kernel, lines, on_ub, run, sync

THROUGH = sync("MTE2", "MTE3")
SOURCE = np.arange(1024, dtype=np.float32)


def test_strided_rows():
    out, result = run(
        copy_in(size=12, rows=3, strides=(40, 64)),
        THROUGH,
        copy_out(size=12, rows=3, strides=(64, 16)),
    )
    assert out[:12].tolist() == [0, 1, 2, 0, 10, 11, 12, 0, 20, 21, 22, 0]
    assert not result.hazards


def test_grouped_loops_and_padding():
    _, result = run(
        "%pad = arith.constant -1.0 : f32",
        "pto.mte_gm_ub %in, %ub0, %c0_i64, %c8_i64 nburst(%c2_i64, %c8_i64, %c32_i64) "
        "loop(%c2_i64, %c400_i64, %c128_i64) pad(%pad, %c1_i64, %c2_i64) "
        f": {GM}, {UB}, i64, i64, i64, i64, i64, loop i64, i64, i64, pad f32, i64, i64",
    )
    expected = np.zeros((6, 8), np.float32)
    for row, first in ((0, 0), (1, 2), (4, 100), (5, 102)):
        expected[row] = [-1, first, first + 1, -1, -1, -1, -1, -1]
    assert (result.ub[:192].view(np.float32) == expected.ravel()).all()


def test_loop_registers():
    _, result = run(
        "pto.set_loop1_stride_outtoub %c64_i64, %c32_i64 : i64, i64",
        "pto.set_loop2_stride_outtoub %c400_i64, %c96_i64 : i64, i64",
        "pto.set_loop_size_outtoub %c2_i64, %c3_i64 : i64, i64",
        "%no = arith.constant false",
        "pto.copy_gm_to_ubuf %in, %ub0, %c0_i64, %c1_i64, %c32_i64, %c0_i64, %c0_i64, %no, "
        f"%c0_i64, %c32_i64, %c32_i64 : {GM}, {UB}, i64, i64, i64, i64, i64, i1, i64, i64, i64",
    )
    assert result.ub[:224].view(np.float32)[::8].tolist() == [0, 16, 32, 100, 116, 132, 0]


def test_copy_within_ub_counts_blocks_and_gaps():
    copy = (
        "pto.mte_ub_ub %ub0, %ub256, %c1_i64 nburst(%c2_i64, %c1_i64, %c2_i64) "
        f": {UB}, {UB}, i64, i64, i64, i64"
    )
    expected = SOURCE.reshape(-1, 8).copy()
    expected[[8, 11]] = expected[[0, 2]]
    assert (on_ub(SOURCE, copy, in_scope=False).view(np.float32) == expected.ravel()).all()


@pytest.mark.parametrize(
    ("operation", "expected"), [("add", SOURCE * 3 + 5), ("max", np.maximum(SOURCE, 5))]
)
def test_atomic_writes_of_several_blocks_do_not_race(operation, expected):
    modes = f"pto.set_atomic_f32\npto.set_atomic_{operation}"
    text = kernel(lines(copy_in(size=4096), THROUGH, modes, copy_out(size=4096)))
    out = np.full(1024, 5, np.float32)
    ptoc.run(text, SOURCE, out, blocks=3, strict=True)
    assert (out == expected).all()


def test_empty_copies_touch_nothing():
    out, result = run(copy_in(size=0), copy_out("%ub4", rows=0))
    assert not out.any() and not result.hazards


def repeated(name, pointers, *numbers):
    operands = [*pointers, *(f"%c{n}_i64" for n in numbers)]
    types = [UB] * len(pointers) + ["i64"] * len(numbers)
    return f"pto.ub.{name} {', '.join(operands)} : {', '.join(types)}"


def test_a3_ops_repeat_under_a_bit_mask():
    add = repeated("vadd", ["%ub2048", "%ub0", "%ub0"], 2, 1, 1, 0, 8, 8, 0)
    ub = on_ub(SOURCE, "pto.ub.set_mask %c513_i64, %c0_i64 : i64, i64", add, in_scope=False)
    expected = SOURCE.copy()
    expected[[512, 521, 576, 585]] = [0, 9 + 1, 64, 73 + 1]
    assert (ub.view(np.float32) == expected).all()


def test_a3_ops_count_elements_and_need_a_barrier():
    count = "pto.ub.set_mask_count\npto.ub.set_mask %c70_i64, %c0_i64 : i64, i64"
    double = repeated("vmuls", ["%ub0", "%ub0"], 0x40000000, 0, 1, 1, 8, 8)
    root = repeated("vsqrt", ["%ub0", "%ub0"], 0, 1, 1, 8, 8)
    ub = on_ub(SOURCE, count, double, "pto.barrier <PIPE_V>", root, in_scope=False)
    assert (ub.view(np.float32) == np.where(SOURCE < 70, np.sqrt(2 * SOURCE), SOURCE)).all()
    with pytest.raises(ptoc.Error, match="needs a barrier on PIPE_V"):
        on_ub(SOURCE, count, double, root, in_scope=False)
