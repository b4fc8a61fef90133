"""Proofs about flags, buffers and loops whose trips are only known at run time."""

import pytest

import ptoc
from tests.tile_code import (
    BARRIER,
    branch,
    compute,
    flag,
    kernel,
    load,
    loop,
    set_flag,
    store,
    wait_flag,
)

IN, OUT, BACK = flag("MTE2", "V"), flag("V", "MTE3"), flag("MTE3", "MTE2")


def tile(source=0, target=4096, at="%c0", op="vadd"):
    steps = load("%x", source, at=at), IN, compute(target, source, op=op), OUT
    return [*steps, store(target, "%y", at=at), BACK]


def status(before, after, **options):
    return ptoc.prove(kernel(*before), kernel(*after), **options).status


def test_narrower_synchronization_is_proved():
    coarse = [BARRIER if "flag" in each else each for each in tile()]
    assert status(coarse, tile()) == "proved"


@pytest.mark.parametrize("position", [1, 3, 5])
def test_a_lost_flag_in_a_loop_differs(position):
    steps = tile(at="%tat")
    assert status([loop(*steps)], [loop(*steps[:position], *steps[position + 1 :])]) == "differs"


@pytest.mark.parametrize("position", [0, 1, 2, 3])
def test_a_flag_that_moved_past_an_access_differs(position):
    moved = tile()
    moved[position : position + 2] = reversed(moved[position : position + 2])
    assert status(tile(), moved) == "differs"


@pytest.mark.parametrize("extra", [set_flag("V", "MTE2", 1), wait_flag("V", "MTE2", 1)])
def test_an_unbalanced_flag_differs(extra):
    assert status(tile(), [*tile(), extra]) == "differs"


def test_a_flag_that_is_unbalanced_for_one_scalar_differs():
    rare = branch(branch("", set_flag("V", "MTE2", 1), limit=77777), limit=77778)
    assert status(tile(), [*tile(), rare]) == "differs"


def test_buffers_may_move_if_only_gm_is_observed():
    before, after = [loop(*tile(at="%tat"))], [loop(*tile(8192, 16384, "%tat"))]
    assert status(before, after, observe="gm") == "proved"
    assert status(before, after) == "differs"


def test_a_buffer_that_moved_onto_a_live_one_differs():
    def two_inputs(second):
        loads = load("%x", 0), load("%z", second)
        return [*loads, IN, compute(8192, 0, second), OUT, store(8192, "%y")]

    assert status(two_inputs(4096), two_inputs(1024), observe="gm") == "proved"
    assert status(two_inputs(4096), two_inputs(992), observe="gm") == "differs"


def test_a_load_may_pass_a_store_only_if_the_pointers_are_apart():
    first, second = tile(), tile(8192, 12288, "%c256")
    second[0] = second[0].replace("%x", "%z")
    before, after = [*first, *second], [second[0], *first, *second[1:]]
    assert status(before, after, no_alias=True) == "proved"
    assert not status(before, after).startswith("proved")


def test_a_difference_in_a_late_trip_is_found():
    late = branch("\n".join(tile(at="%tat")), "\n".join(tile(at="%tat", op="vmul")), "%t", 300)
    same = branch("\n".join(tile(at="%tat")), "\n".join(tile(at="%tat")), "%t", 300)
    assert not status([loop(same)], [loop(late)], time_limit=1).startswith("proved")


def test_a_sum_that_is_carried_through_ub_is_proved_by_induction():
    def total(*operands):
        trip = load("%x", 0, at="%tat"), IN, compute(4096, *operands), flag("V", "MTE2")
        return [load("%z", 4096), IN, loop(*trip), OUT, store(4096, "%y")]

    assert status(total(0, 4096), total(4096, 0)) == "proved"
    assert status(total(0, 4096), total(0, 0)) == "differs"


def test_a_lost_memory_barrier_differs():
    def joined(barrier):
        first, second = compute(4096, 0), compute(8192, 4096)
        scope = first.removesuffix("}") + barrier + second.removeprefix("pto.vecscope {")
        return [load("%x", 0), IN, scope, OUT, store(8192, "%y")]

    apart = [load("%x", 0), IN, compute(4096, 0), compute(8192, 4096), OUT, store(8192, "%y")]
    assert status(apart, joined('pto.mem_bar "VST_VLD"')) == "proved"
    assert status(apart, joined("")) == "differs"
    assert status(apart, joined('pto.mem_bar "VLD_VST"')) == "differs"
