"""Bank conflicts, and the shapes of loops that cost more than their instructions."""

import pytest

import ptoc
from tests.cost_model.kernels import (
    MASK,
    UB,
    VECTOR,
    gather_kernel,
    kernel,
    load,
    loop,
    scope,
    scope_cost,
    store,
)

pytestmark = pytest.mark.usefixtures("unordered")


def only_loop(text, **options):
    (found,) = ptoc.cost(text, **options).scopes[0].loops
    return found


def rate(text, **options):
    return only_loop(text, **options).cycles_per_iteration


@pytest.mark.parametrize(
    ("op", "element", "stride", "lanes", "cycles"),
    [
        ("vgather2", "f32", 1, 64, 2),
        ("vgather2", "f32", 8, 64, 16),
        ("vgather2", "f32", 32, 64, 64),
        ("vgather2", "f32", 32, 16, 16),
        ("vgather2", "f32", 33, 64, 4),
        ("vscatter", "f32", 8, 64, 16),
        ("vscatter", "f16", 1, 128, 2),
        # Each write of half a four-byte unit must read it first.
        ("vscatter", "f16", 16, 128, 160),
    ],
)
def test_indexed_accesses_take_the_time_of_their_busiest_subbank(
    op, element, stride, lanes, cycles
):
    text = gather_kernel(op, element, stride, lanes, trips=200)
    assert rate(text) == pytest.approx(cycles, rel=0.03)
    assert not ptoc.cost(text).assumptions


def test_a_stride_that_is_an_argument_is_used_or_else_assumed_random():
    text = gather_kernel("vgather2", "f32", None, 64, trips=200)
    conflicting = only_loop(text, args={"stride": 32})
    assert conflicting.cycles_per_iteration == pytest.approx(64, rel=0.03)
    assert conflicting.explanation == "bank conflicts"
    assert 6 < rate(text) < 10
    assert "assumed random" in ptoc.cost(text).assumptions[0].message


def blocks(op, stride, pattern="PAT_ALL"):
    head = [f"%s = arith.constant {stride} : i16", "%none = arith.constant 0 : i16", load("x")]
    head.append(f'%m = pto.pset_b32 "{pattern}" : {MASK}')
    access = {
        "vsstb": f"pto.vsstb %x, %ub, %s, %none, %m : {VECTOR}, {UB}, i16, i16, {MASK}",
        "vsldb": f"%y = pto.vsldb %ub, %s, %none, %m : {UB}, i16, i16, {MASK} -> {VECTOR}",
    }
    return kernel(scope(*head, loop(300, access[op])))


@pytest.mark.parametrize(
    ("op", "stride", "pattern", "cycles"),
    [
        ("vsstb", 1, "PAT_ALL", 1),
        ("vsstb", 2, "PAT_ALL", 2),
        ("vsstb", 8, "PAT_ALL", 8),
        ("vsstb", 8, "PAT_VL16", 2),
        ("vsstb", 9, "PAT_ALL", 1),
        ("vsldb", 0, "PAT_ALL", 1),
        ("vsldb", 8, "PAT_ALL", 4),
        ("vsldb", 16, "PAT_ALL", 8),
    ],
)
def test_block_accesses_conflict_by_stride_and_active_blocks(op, stride, pattern, cycles):
    assert rate(blocks(op, stride, pattern)) == pytest.approx(cycles, rel=0.03)


def copying(apart, step):
    return kernel(
        scope(
            f"%step = arith.constant {step // 4} : index",
            f"%apart = arith.constant {apart // 4} : index",
            f"%to = pto.addptr %ub, %apart : {UB} -> {UB}",
            loop(
                100,
                "%at = arith.muli %i, %step : index",
                load("x").replace("%c0", "%at"),
                store("x").replace("%ub[%c0]", "%to[%at]"),
            ),
        )
    )


def test_plain_accesses_conflict_by_where_their_buffers_lie():
    other_bank, alternating = rate(copying(65536 + 256, 512)), rate(copying(65536, 256))
    same_bank, straddling = rate(copying(65536, 512)), rate(copying(65536 + 32, 256))
    assert other_bank == pytest.approx(1, rel=0.02)
    assert other_bank < alternating < same_bank == straddling


def test_a_loop_with_a_branch_runs_in_software():
    text = kernel(scope(loop(100, load("x"), "scf.if %flag {", store("x"), "}")), ", %flag: i1")
    result = ptoc.cost(text, args={"flag": 1})
    assert result.scopes[0].loops[0].cycles_per_iteration == pytest.approx(51, abs=1)
    assert "software loop, as it holds a branch" in result.assumptions[0].message
    assert "move the branch out" in result.remedies[0].message
    assert rate(text.replace("scf.if %flag", "scf.if %false")) < 2


def test_a_deep_nest_and_a_huge_count_run_in_software():
    def notes(*trips):
        body = load("x")
        for depth, count in enumerate(trips):
            body = loop(count, body, counter=f"i{depth}")
        return [note.message for note in scope_cost(body).assumptions]

    assert not notes(2, 2, 2, 2) and not notes(65535)
    assert notes(2, 2, 2, 2, 2) == ["assumed a software loop, as it heads a nest more than 4 deep"]
    assert notes(65536) == ["assumed a software loop, as it makes more than 65,535 trips"]


def test_a_pointer_made_from_an_integer_in_the_loop_stalls_it():
    def making(source):
        lines = [f"%n = arith.index_cast {source} : index to i64"]
        lines += [f"%p = pto.castptr %n : i64 -> {UB}", load("x").replace("%ub", "%p")]
        return only_loop(kernel(scope(loop(100, *lines))))

    assert making("%i").cycles_per_iteration > 4 * making("%c0").cycles_per_iteration
    assert making("%i").explanation == "pointers made from integers"


def test_reloading_spilled_invariants_is_slower_than_making_them_again():
    values = [f"v{index}" for index in range(40)]
    made = [f"%{v} = pto.vbr %k : f32 -> {VECTOR}" for v in values]
    uses = list(map(store, values))
    constant = "%k = arith.constant 1.0 : f32"
    kept = scope_cost(constant, *made, loop(50, *uses))
    remade = scope_cost(
        constant, loop(50, *(line for pair in zip(made, uses, strict=True) for line in pair))
    )
    assert kept.scopes[0].spills > 0 == remade.scopes[0].spills
    assert kept.vector_cycles > 2 * remade.vector_cycles
