"""Launches of several cores that wait for each other."""

import numpy as np
import pytest

import ptoc
from tests.interpreter.kernels import GM, copy_in, copy_out, kernel, lines, run, sync

INTS = "!pto.ptr<i64, gm>"


def mixed(cube, vector):
    return lines("pto.section.cube {", *cube, "}", "pto.section.vector {", *vector, "}")


def own_part(name, pointer, query):
    return lines(
        f"{name}_id = pto.{query}",
        f"{name}_index = arith.index_cast {name}_id : i64 to index",
        f"{name}_at = arith.muli {name}_index, %c64 : index",
        f"{name} = pto.addptr {pointer}, {name}_at : {GM} -> {GM}",
    )


def test_each_block_has_its_own_ub():
    out, result = run(
        own_part("%from", "%in", "get_block_idx"),
        own_part("%to", "%out", "get_block_idx"),
        copy_in(source="%from"),
        sync("MTE2", "MTE3"),
        copy_out(target="%to"),
        blocks=3,
    )
    assert out.tolist() == [*range(192), *[0] * 832]
    assert not result.hazards and result.counts["pto.mte_gm_ub"] == 3


def ping_pong(to_cube, cube_waits, to_vectors, vector_waits):
    """Each vector core writes its part of %out, and reads back what the cube core made of it."""
    scalar = f": {GM}, f32"
    vector = [
        own_part("%mine", "%out", "get_subblock_idx"),
        f"%x = pto.load_scalar %in[%c3] : {GM} -> f32",
        f"pto.store_scalar %x, %mine[%c0] {scalar}",
        to_cube,
        vector_waits,
        f"%y = pto.load_scalar %out[%c2] : {GM} -> f32",
        f"pto.store_scalar %y, %mine[%c1] {scalar}",
    ]
    cube = [
        cube_waits,
        f"%a = pto.load_scalar %out[%c0] : {GM} -> f32",
        f"%b = pto.load_scalar %out[%c64] : {GM} -> f32",
        "%sum = arith.addf %a, %b : f32",
        f"pto.store_scalar %sum, %out[%c2] {scalar}",
        to_vectors,
    ]
    return mixed(cube, vector)


def signal(op, event):
    """The scalar unit signals and waits through another pipe."""
    text = f"pto.{op} <PIPE_MTE2>, {event}"
    return lines(text, sync("MTE2", "S")) if "wait" in op else lines(sync("S", "MTE2"), text)


def intra(action, *events, pipe=None):
    if pipe is None:
        return lines(*(signal(f"{action}_intra_block", event) for event in events))
    return lines(*(f"pto.{action}_intra_block <PIPE_{pipe}>, {event}" for event in events))


def test_signals_within_a_block():
    out, result = run(
        ping_pong(intra("set", 0), intra("wait", 0, 16), intra("set", 1, 17), intra("wait", 1))
    )
    assert out[[1, 65]].tolist() == [6, 6] and not result.hazards


def test_waiting_for_only_one_vector_core_is_a_race():
    _, result = run(
        ping_pong(intra("set", 0), intra("wait", 0), intra("set", 1, 17), intra("wait", 1))
    )
    (hazard,) = result.hazards
    assert "from the vector core 1 of block 0 to the cube core" in str(hazard)


def test_signalling_only_one_vector_core_is_a_deadlock():
    with pytest.raises(ptoc.Error, match=r"nothing signals .* on the vector core 1 of block 0"):
        run(ping_pong(intra("set", 0), intra("wait", 0, 16), intra("set", 1), intra("wait", 1)))


def test_a_stalled_pipe_does_not_stop_another_from_signalling():
    cube = [intra("wait", 0, 16, pipe="MTE1"), intra("set", 1, 17, pipe="FIX")]
    vector = [intra("wait", 1, pipe="MTE3"), intra("set", 0, pipe="MTE3")]
    assert run(mixed(cube, vector))[1].counts["pto.set_intra_block"] == 4
    with pytest.raises(ptoc.Error, match="deadlock"):
        run(mixed([cube[0], intra("set", 1, 17, pipe="MTE1")], vector))


@pytest.mark.parametrize(
    "signals",
    [
        [signal(f"sync.{action}", event) for event in (0, 1) for action in ("set", "wait")],
        [
            f"pto.{name} %c0_i64, %c{event}_i64 : i64, i64"
            for event in (0, 1)
            for name in ("set_cross_core", "wait_flag_dev")
        ],
    ],
)
def test_signals_between_the_cube_core_and_both_vector_cores(signals):
    out, result = run(ping_pong(*signals))
    assert out[[1, 65]].tolist() == [6, 6] and not result.hazards


@pytest.mark.parametrize(
    ("barrier", "races"),
    [
        (lines(signal("set_cross_block", 2), signal("wait_cross_block", 2)), False),
        (
            '"pto.syncall"() <{mode = #pto.sync_all_mode<hard>, core_type = '
            "#pto.sync_core_type<aiv_only>, operandSegmentSizes = array<i32: 0, 0>}> : () -> ()",
            False,
        ),
        ("pto.barrier <PIPE_ALL>", True),
    ],
)
def test_barrier_across_blocks(barrier, races):
    body = lines(
        "%id = pto.get_block_idx\n%count = pto.get_block_num",
        "%at = arith.index_cast %id : i64 to index",
        f"pto.store_scalar %count, %shared[%at] : {INTS}, i64",
        barrier,
        f"%last = pto.load_scalar %shared[%c2] : {INTS} -> i64",
        f"pto.store_scalar %last, %out[%at] : {INTS}, i64",
    )
    out = np.zeros(3, np.int64)
    result = ptoc.run(kernel(body, f"%shared: {INTS}, %out: {INTS}"), out.copy(), out, blocks=3)
    assert bool(result.hazards) == races
    assert out.tolist() == ([0, 0, 3] if races else [3, 3, 3])
