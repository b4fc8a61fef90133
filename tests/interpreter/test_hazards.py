import numpy as np
import pytest

import ptoc
from ptoc.dialects.api import load as load_module
from ptoc.interpreter.hazards.findings import Fault
from ptoc.interpreter.program import Program
from tests.interpreter.kernels import (
    UB,
    M,
    V,
    copy_in,
    copy_out,
    flag,
    kernel,
    lines,
    load,
    run,
    scope,
    store,
    sync,
)
from tests.shared_data import SHARED, needs_shared, shared_paths

READY = lines(copy_in(size=1024), sync("MTE2", "V"))
ZERO = f"%zero = arith.constant 0.0 : f32\n%z = pto.vbr %zero : f32 -> {V}"


KEEP = store("%v", "%ub4096")
"""A load's hazards count only if its bytes reach memory."""


def hazards(*body, **options):
    return run(*body, **options)[1].hazards


def kinds(*body, **options):
    return [hazard.kind for hazard in hazards(*body, **options)]


def source_lines(hazard):
    return [each.location.line_text for each in (hazard.diagnostic, *hazard.diagnostic.notes)]


def loop(count, *body):
    return lines(f"scf.for %i = %c0 to %c{count} step %c1 {{", *body, "}")


def test_race_names_both_ops_and_the_missing_flag():
    (hazard,) = hazards(copy_in(), scope(load("%v"), KEEP))
    assert hazard.kind == "race"
    assert "bytes 0..255 of UB" in str(hazard) and "from PIPE_MTE2 to PIPE_V" in str(hazard)
    assert source_lines(hazard) == [load("%v"), copy_in()]


PIPELINE = [
    flag("wait", "V", "MTE2"),
    copy_in(),
    sync("MTE2", "V"),
    flag("wait", "MTE3", "V"),
    scope(load("%v"), store("%v", "%ub256")),
    flag("set", "V", "MTE2"),
    sync("V", "MTE3"),
    copy_out("%ub256"),
    flag("set", "MTE3", "V"),
]
PRIMED = lines(flag("set", "V", "MTE2"), flag("set", "MTE3", "V"))
DRAINED = lines(flag("wait", "V", "MTE2"), flag("wait", "MTE3", "V"))


@pytest.mark.parametrize("removed", [0, 2, 3, 6])
def test_every_wait_of_a_pipeline_is_needed(removed):
    assert not hazards(PRIMED, loop(3, *PIPELINE), DRAINED)
    assert "race" in kinds(PRIMED, loop(3, *PIPELINE[:removed], *PIPELINE[removed + 1 :]), DRAINED)


def lock(action, pipe, number=3, mode=0):
    return f'pto.{action}_buf "PIPE_{pipe}", {number}, {mode}'


def locked(pipe, *body, mode=0):
    return lines(lock("get", pipe, mode=mode), *body, lock("rls", pipe, mode=mode))


@pytest.mark.parametrize(
    ("body", "races"),
    [
        ([copy_in(), "pto.barrier <PIPE_ALL>", copy_out()], 0),
        ([copy_in(), "pto.barrier <PIPE_MTE2>", copy_out()], 1),
        ([copy_in(), sync("MTE2", "V"), sync("V", "MTE3"), copy_out()], 0),
        ([copy_in(), sync("V", "MTE3"), sync("MTE2", "V"), copy_out()], 1),
        ([copy_in(), sync("MTE2", "S"), copy_out()], 0),
        ([sync("MTE2", "MTE3"), copy_in(), copy_out()], 1),
        ([locked("MTE2", copy_in()), locked("MTE3", copy_out())], 0),
        ([locked("MTE2", copy_in()), locked("MTE3", copy_out(), mode=1)], 1),
        ([locked("MTE2", copy_in()), locked("MTE2", copy_in())], 1),
        ([locked("MTE2", copy_in()), locked("V"), locked("MTE2", copy_in())], 0),
        ([copy_in(), copy_in()], 1),
        ([copy_in(), "pto.barrier <PIPE_MTE2>", copy_in()], 0),
        ([copy_in(at, 32, rows=4, strides=(32, 64)) for at in ("%ub0", "%ub32")], 0),
        ([copy_in(at, 32, rows=4, strides=(32, 2048)) for at in ("%ub0", "%ub6144")], 1),
        ([copy_in(), f"%x = pto.load_scalar %ub0[%c1] : {UB} -> f32"], 1),
    ],
)
def test_what_orders_pipes(body, races):
    assert kinds(*body) == ["race"] * races


def test_blocks_race_on_gm():
    (hazard,) = hazards(copy_in(), sync("MTE2", "MTE3"), copy_out(), blocks=2)
    assert "argument 1" in str(hazard) and "block 0 to the vector core of block 1" in str(hazard)


ONE = f"%f1 = arith.constant 1.0 : f32\n%one = pto.vbr %f1 : f32 -> {V}"


def bar(kind):
    return f'pto.mem_bar "{kind}"'


@pytest.mark.parametrize(
    ("body", "needs"),
    [
        ([store("%z"), load("%v")], "VST_VLD"),
        ([store("%z"), bar("VST_VLD"), load("%v")], None),
        ([store("%z"), bar("VV_ALL"), load("%v")], None),
        ([store("%z"), bar("VLD_VST"), load("%v")], "VST_VLD"),
        ([bar("VST_VLD"), store("%z"), load("%v")], "VST_VLD"),
        ([store("%z"), load("%v", "%ub256")], None),
        ([f'%m = pto.pset_b32 "PAT_H" : {M}', store("%z", mask="%m"), load("%v", "%ub128")], None),
        ([load("%v"), store("%z")], "VLD_VST"),
        ([load("%v"), bar("VLD_VST"), store("%z")], None),
        ([load("%v"), f"%w = pto.vabs %v, %all : {V}, {M} -> {V}", store("%w")], None),
        (
            [load("%v"), store("%v", "%ub256"), bar("VST_VLD"), load("%w", "%ub256"), store("%w")],
            None,
        ),
        (
            [load("%v"), store("%z", "%ub256"), bar("VST_VLD"), load("%w", "%ub256"), store("%w")],
            "VLD_VST",
        ),
        ([loop(2, bar("VST_VST"), load("%v"), store("%v"))], "VST_VLD"),
        ([loop(2, bar("VST_VLD"), load("%v"), store("%v"))], None),
        ([load("%v"), store("%v", "%ub256"), bar("VST_VST"), store("%z")], None),
        ([load("%v", "%ub512"), store("%z"), store("%v", "%ub128")], "VST_VST"),
        ([load("%v", "%ub512"), store("%z"), bar("VST_VST"), store("%v", "%ub128")], None),
        ([load("%v", "%ub512"), store("%z"), bar("VST_VLD"), store("%v", "%ub128")], "VST_VST"),
        ([store("%z"), bar("VST_VLD"), load("%v", "%ub512"), store("%v", "%ub128")], None),
        ([store("%z"), bar("VST_VLD"), load("%v", "%ub512"), ONE, store("%one")], "VST_VST"),
        (
            [store("%z"), bar("VST_VLD"), load("%v", "%ub512"), bar("VLD_VST"), ONE, store("%one")],
            None,
        ),
        ([store("%z"), store("%z", "%ub128")], None),
        (
            [
                loop(
                    2,
                    "%at = arith.muli %i, %c64 : index",
                    load("%v", "%ub256", "%at"),
                    store("%v", "%ub0", "%at"),
                )
            ],
            "VLD_VST",
        ),
        ([store("%z"), f"%x = pto.load_scalar %ub0[%c1] : {UB} -> f32"], "VST_LD"),
        ([store("%z"), bar("VS_ALL"), f"%x = pto.load_scalar %ub0[%c1] : {UB} -> f32"], None),
    ],
)
def test_what_needs_a_mem_bar(body, needs):
    keep = [KEEP] * any(part.startswith("%v =") for part in body)
    found = hazards(READY, scope(ZERO, *body, *keep))
    assert [hazard.kind for hazard in found] == ["mem-bar"] * bool(needs)
    assert all(f'pto.mem_bar "{needs}"' in str(each) and each.other for each in found)


def test_a_sum_over_a_loop_depends_on_every_load():
    total = lines(
        f"%sum = scf.for %i = %c0 to %c256 step %c64 iter_args(%so_far = %z) -> ({V}) {{",
        load("%v", offset="%i"),
        f"%next = pto.vadd %so_far, %v, %all : {V}, {V}, {M} -> {V}",
        f"scf.yield %next : {V}\n}}",
    )
    assert not hazards(READY, scope(ZERO, total, store("%sum")))


@pytest.mark.parametrize(("kept", "expected"), [("%next", []), ("%v", ["mem-bar"])])
def test_a_store_must_wait_for_every_run_of_a_load_of_the_same_bytes(kept, expected):
    loop = lines(
        f"%w = scf.for %i = %c0 to %c256 step %c64 iter_args(%so_far = %z) -> ({V}) {{",
        load("%v"),
        f"%next = pto.vadd %so_far, %v, %all : {V}, {V}, {M} -> {V}",
        store("%v", "%ub4096", "%i"),
        f"scf.yield {kept} : {V}\n}}",
    )
    assert kinds(READY, scope(ZERO, loop, store("%w"))) == expected


@pytest.mark.parametrize(
    "choice",
    [
        f"%w = scf.if %loaded -> ({V}) {{ scf.yield %v : {V} }} else {{ scf.yield %z : {V} }}",
        lines(
            "%trips = arith.select %loaded, %c1, %c0 : index",
            f"%w = scf.for %i = %c0 to %trips step %c1 iter_args(%old = %z) -> ({V}) {{",
            f"scf.yield %v : {V}\n}}",
        ),
        lines(
            "%no = arith.constant false",
            f"%w = scf.while (%again = %loaded, %old = %z) : (i1, {V}) -> ({V}) {{",
            f"scf.condition(%again) %old : {V}\n}} do {{\n^bb0(%unused: {V}):",
            f"scf.yield %no, %v : i1, {V}\n}}",
        ),
        lines(
            f"%w = scf.if %loaded -> ({V}) {{",
            f"%a = func.call @first(%v, %z) : ({V}, {V}) -> {V}\nscf.yield %a : {V}\n}} else {{",
            f"%b = func.call @first(%z, %v) : ({V}, {V}) -> {V}\nscf.yield %b : {V}\n}}",
        ),
    ],
    ids=["if", "for", "while", "call"],
)
@pytest.mark.parametrize("loaded", ["true", "false"])
def test_a_dependence_counts_only_on_the_path_that_is_taken(choice, loaded):
    helper = f"func.func @first(%a: {V}, %b: {V}) -> {V} {{\n return %a : {V}\n}}"
    body = scope(ZERO, f"%loaded = arith.constant {loaded}", load("%v"), choice, store("%w"), KEEP)
    buffer = np.zeros(256, np.float32)
    found = ptoc.run(lines(helper, kernel(lines(READY, body))), buffer, buffer).hazards
    assert [hazard.kind for hazard in found] == ["mem-bar"] * (loaded == "false")


def test_a_carried_value_does_not_stand_for_every_earlier_load():
    late = lines(
        f"%last = scf.for %i = %c64 to %c256 step %c64 iter_args(%old = %z) -> ({V}) {{",
        load("%v", offset="%i"),
        "%back = arith.subi %i, %c{behind} : index\n%at = arith.maxsi %back, %c0 : index",
        bar("VST_VST"),
        store("%old", offset="%at"),
        f"scf.yield %v : {V}\n}}",
    )
    assert not hazards(READY, scope(ZERO, late.replace("{behind}", "64")))
    assert kinds(READY, scope(ZERO, late.replace("{behind}", "0"))) == ["mem-bar"]


def test_a_dependence_passes_through_any_number_of_fenced_stores():
    hops = [
        lines(
            store(f"%v{k}", f"%ub{256 * k + 256}"),
            bar("VST_VLD"),
            load(f"%v{k + 1}", f"%ub{256 * k + 256}"),
        )
        for k in range(3)
    ]
    assert not hazards(READY, scope(load("%v0"), *hops, store("%v3")))


def test_dependences_hold_in_a_scope_of_very_many_loads(monkeypatch):
    monkeypatch.setattr("ptoc.interpreter.hazards.dependence._WINDOW", 2)
    for trips in range(8):
        many = loop(trips, load("%other", "%ub256"))
        assert not hazards(READY, scope(load("%v"), many, store("%v")))
        assert not hazards(READY, scope(many, load("%v"), load("%w", "%ub512"), store("%v")))
        assert kinds(READY, scope(many, load("%v"), load("%w", "%ub512"), store("%w"), KEEP))


def test_scopes_follow_each_other():
    assert not hazards(scope(ZERO, store("%z")), scope(load("%v"), KEEP))


def test_reading_what_nothing_wrote():
    out, result = run(scope(load("%v"), store("%v", "%ub256")), copy_out("%ub512"))
    assert [hazard.kind for hazard in result.hazards] == ["unwritten"] * 2
    assert result.hazards[1].ranges == {("UB", 512, 768)} and not out.any()


@pytest.mark.parametrize(
    ("use", "reported"),
    [
        (store("%v", "%ub512", mask="%half"), False),
        (store("%v", "%ub512"), True),
        (f"%w = pto.vabs %v, %half : {V}, {M} -> {V}", False),
        (f"%w = pto.vabs %v, %all : {V}, {M} -> {V}", True),
        (f"%w, %rest = pto.vintlv %v, %v : {V}, {V} -> {V}, {V}", False),
        (f"%w, %rest = pto.vdintlv %v, %v : {V}, {V} -> {V}, {V}", True),
        (f"%w = pto.vcadd %v, %half : {V}, {M} -> {V}", False),
        (f"%w = pto.vcadd %v, %all : {V}, {M} -> {V}", True),
        (f"%w = pto.vsqz %v, %half : {V}, {M} -> {V}", False),
        (f"%w = pto.vsqz %v, %all : {V}, {M} -> {V}", True),
        (f"%w = pto.vmov %v, %half : {V}, {M} -> {V}", False),
        (f"%w = pto.vmov %v, %all : {V}, {M} -> {V}", True),
    ],
)
def test_a_tail_load_is_reported_only_if_its_extra_lanes_are_stored(use, reported):
    half = f'%half = pto.pset_b32 "PAT_H" : {M}'
    body = [use, store("%w", "%ub512")] if use.startswith("%w") else [use]
    found = hazards(copy_in(size=128), sync("MTE2", "V"), scope(half, load("%v"), *body))
    assert [source_lines(hazard) for hazard in found] == [[load("%v"), body[-1]]] * reported


def test_unwritten_bits_of_a_mask_are_followed_into_a_stream():
    words = "!pto.ptr<ui32, ub>"
    body = scope(
        f'%m = pto.plds %ub0[%c0], "NORM" : {UB}, index -> {M}',
        f"%p = pto.castptr %c512_i64 : i64 -> {words}",
        "%a = pto.init_align : !pto.align",
        f"%b, %q = pto.pstu %a, %m, %p : !pto.align, {M}, {words} -> !pto.align, {words}",
    )
    assert kinds(copy_in(size=16), sync("MTE2", "V"), body) == ["unwritten"]


HALF = f'%half = pto.pset_b32 "PAT_H" : {M}'
I32 = "!pto.vreg<64xi32>"
LANE_NUMBERS = f"%lanes = pto.vci %c0_i32 : i32 -> {I32}"


def masks(name, first, second):
    return f"%m = pto.{name} {first}, {second}, %all : {M}, {M}, {M} -> {M}"


def choose(mask, first="%z", second="%z"):
    return f"%w = pto.vsel {first}, {second}, {mask} : {V}, {V}, {M} -> {V}"


POSITIVE = f'%positive = pto.vcmps %v, %zero, %all, "gt" : {V}, f32, {M} -> {M}'
UPPER = f"%upper = pto.pnot %half, %all : {M}, {M} -> {M}"
AS_INDICES = f'%i = "pto.vbitcast"(%v) : ({V}) -> {I32}'
USES_OF_THE_UPPER_HALF = [
    ([choose("%half", "%v")], False),
    ([choose("%half", "%z", "%v")], True),
    ([POSITIVE, choose("%positive")], True),
    ([POSITIVE, masks("pand", "%positive", "%half"), choose("%m")], False),
    ([POSITIVE, masks("pand", "%half", "%positive"), choose("%m")], False),
    ([POSITIVE, masks("pand", "%positive", "%positive"), choose("%m")], True),
    ([POSITIVE, masks("por", "%positive", "%half"), choose("%m")], True),
    ([POSITIVE, UPPER, masks("por", "%positive", "%upper"), choose("%m")], False),
    ([POSITIVE, UPPER, masks("pxor", "%positive", "%upper"), choose("%m")], True),
    ([f'%w = pto.vdup %v, %all {{position = "LOWEST"}} : {V}, {M} -> {V}'], False),
    ([f'%w = pto.vdup %v, %all {{position = "HIGHEST"}} : {V}, {M} -> {V}'], True),
    ([f"%w = pto.vmula %v, %z, %z, %half : {V}, {V}, {V}, {M} -> {V}"], True),
    ([f"%w = pto.vmula %z, %v, %v, %half : {V}, {V}, {V}, {M} -> {V}"], False),
    ([f"%i = pto.vbr %c3_i32 : i32 -> {I32}", f"%w = pto.vselr %v, %i : {V}, {I32} -> {V}"], False),
    ([LANE_NUMBERS, f"%w = pto.vselr %v, %lanes : {V}, {I32} -> {V}"], True),
    ([AS_INDICES, f"%w = pto.vselr %z, %i : {V}, {I32} -> {V}"], True),
    ([f"%w, %at = pto.vcbmax %v, %half : {V}, {M} -> {V}, {M}"], False),
    ([f"%w, %at = pto.vcbmax %v, %all : {V}, {M} -> {V}, {M}"], True),
]
UPPER_HALF_IS = {
    "unwritten": ([copy_in(size=128), sync("MTE2", "V")], [], [], [], "unwritten"),
    "being copied": ([READY, copy_in("%ub128", 128)], [], [], [], "race"),
    "copied over next": ([READY], [], [], [copy_in("%ub128", 128)], "race"),
    "being stored": ([READY], [store("%z", "%ub128")], [], [], "mem-bar"),
    "stored over next": ([READY], [], [store("%z", "%ub128")], [], "mem-bar"),
}


@pytest.mark.parametrize("trouble", UPPER_HALF_IS)
@pytest.mark.parametrize(("use", "counts"), USES_OF_THE_UPPER_HALF)
def test_a_load_has_hazards_only_on_bytes_that_reach_memory(trouble, use, counts):
    start, before, after, end, kind = UPPER_HALF_IS[trouble]
    body = scope(ZERO, HALF, *before, load("%v"), *after, *use, store("%w", "%ub4096"))
    start = [part + "\npto.barrier <PIPE_MTE2>" * (part == READY) for part in start]
    found = hazards(*start, body, *end)
    assert [hazard.kind for hazard in found] == [kind] * counts
    assert all(128 <= low < high <= 256 for each in found for _, low, high in each.ranges)


@pytest.mark.parametrize(("mask", "expected"), [("%half", []), ("%all", ["unwritten"])])
def test_the_indices_of_a_gather_count_although_its_result_is_unused(mask, expected):
    gather = f"%w = pto.vgather2 %ub0, %i, {mask} : {UB}, {I32}, {M} -> {V}"
    zeros = scope(ZERO, HALF, store("%z", mask="%half"))
    assert kinds(zeros, scope(HALF, load("%v"), AS_INDICES, gather)) == expected


@pytest.mark.parametrize(("mask", "expected"), [("%half", []), ("%all", ["race"])])
def test_a_gather_races_only_on_lanes_that_are_stored(mask, expected):
    gather = f"%w = pto.vgather2 %ub0, %lanes, %all : {UB}, {I32}, {M} -> {V}"
    body = scope(HALF, LANE_NUMBERS, gather, store("%w", "%ub4096", mask=mask))
    assert kinds(READY, "pto.barrier <PIPE_MTE2>", body, copy_in("%ub128", 128)) == expected


@pytest.mark.parametrize(("between", "expected"), [("", ["race"]), (sync("V", "MTE2"), [])])
def test_each_run_of_a_load_counts_with_its_own_bytes(between, expected):
    """The first run uses the upper half, and the second does not."""
    shrinking = lines(
        "scf.for %k = %c0 to %c2 step %c1 {",
        "%k32 = arith.index_cast %k : index to i32\n%count = arith.shrui %c64_i32, %k32 : i32",
        between,
        scope(
            f"%m, %rest = pto.plt_b32 %count : i32 -> {M}, i32",
            load("%v"),
            store("%v", "%ub4096", mask="%m"),
        ),
        "}",
    )
    assert kinds(READY, "pto.barrier <PIPE_MTE2>", shrinking, copy_in("%ub128", 128)) == expected


def test_a_register_that_outlives_the_notes_of_a_long_vecscope_still_counts(monkeypatch):
    monkeypatch.setattr("ptoc.interpreter.hazards.register_flow._MOST_STEPS", 4)
    tails = loop(9, load("%tail", "%ub896"), store("%tail", "%ub8192", mask="%half"), bar("VV_ALL"))
    found = hazards(READY, scope(load("%v", "%ub2048"), HALF, tails, KEEP))
    assert source_lines(found[0])[0] == load("%v", "%ub2048")


def dynamic_flag(action, event):
    return f"pto.{action}_flag_dyn [<PIPE_V>, <PIPE_MTE3>, %c{event}]"


SET, WAIT = flag("set", "V", "MTE3", 2), flag("wait", "V", "MTE3", 2)


@pytest.mark.parametrize(
    ("body", "complaint"),
    [
        ([loop(3, SET, WAIT)], None),
        ([SET, loop(3, WAIT, SET), WAIT], None),
        ([SET, flag("set", "V", "MTE2", 2), WAIT, flag("wait", "V", "MTE2", 2)], None),
        ([loop(2, SET), loop(2, WAIT)], "again with no wait"),
        ([SET, dynamic_flag("set", 2), WAIT, WAIT], "again with no wait"),
        ([SET, loop(0, WAIT)], "leaves event 2 from PIPE_V to PIPE_MTE3 set"),
        ([SET, loop(3, WAIT, SET)], "set at the end"),
        ([dynamic_flag("set", 8), dynamic_flag("wait", 8)], "the events are 0 to 7"),
    ],
)
def test_a_flag_is_one_bit(body, complaint):
    found = hazards(*body)
    assert [hazard.kind for hazard in found] == ["flag"] * bool(complaint)
    assert all(complaint in str(hazard) for hazard in found)


@pytest.mark.parametrize(
    ("between", "overtakes"),
    [("", True), (sync("MTE3", "V"), False), ("pto.barrier <PIPE_ALL>", False)],
)
def test_strict_flags_need_each_set_to_follow_the_last_wait(between, overtakes):
    program = Program(load_module(kernel(loop(2, SET, WAIT, between), arguments="")))
    found = program.launch([], strict_flags=True).hazards
    assert [hazard.kind for hazard in found] == ["flag"] * overtakes


@pytest.mark.parametrize(
    ("body", "complaint"),
    [
        ([loop(2, locked("V"), locked("MTE3"))], None),
        ([locked("V", lock("get", "V", 4), lock("rls", "V", 4))], None),
        ([loop(2, lock("get", "V")), lock("rls", "V")], "do not nest"),
        ([locked("V"), lock("rls", "V")], "which nothing holds"),
        ([lock("get", "V"), lock("rls", "MTE2")], "on PIPE_V"),
        ([lock("get", "V"), lock("rls", "V", mode=1)], "in mode 0"),
        ([lock("get", "V")], "nothing releases it"),
        ([f'pto.{each}_buf_dyn "PIPE_V", %c32, 0' for each in ("get", "rls")], "are 0 to 31"),
    ],
)
def test_locks_come_in_pairs(body, complaint):
    found = hazards(*body)
    assert [hazard.kind for hazard in found] == ["lock"] * bool(complaint)
    assert all(complaint in str(hazard) for hazard in found)


@pytest.mark.parametrize(("mask", "expected"), [("%half", []), ("%all", ["reserved"] * 2)])
def test_the_top_of_ub_is_the_compilers(mask, expected):
    last = f"%ub{248 * 1024 - 128}"
    write = scope(ZERO, HALF, store("%z", last, mask=mask))
    assert kinds(write, scope(HALF, load("%v", last), store("%v", mask=mask))) == expected


@pytest.mark.parametrize("path", shared_paths("faults/hazards/*.mlir"))
def test_reference_hazards(path):
    x, y = np.arange(4096, dtype=np.float32) + 1, np.zeros(4096, np.float32)
    found = ptoc.run(path, x, y, *[10] * (path.stem == "masked-tail")).hazards
    kind = {"buf": "lock", "flag": "flag", "store": "mem-bar", "ub": "reserved"}
    kind = kind.get(path.stem.partition("-")[0])
    assert {hazard.kind for hazard in found} == ({kind} if kind else set())
    assert kind or np.count_nonzero(y) == {"masked-tail": 10, "vsstb-tail": 3}[path.stem]


@needs_shared
def test_a_load_may_overlap_the_tile_that_a_copy_is_filling():
    x, y = np.ones((2, 256), np.float32)
    assert not ptoc.run(SHARED / "faults/tile-lowering/false-race.mlir", x, y).hazards


def test_past_the_end_of_gm_reads_zeros_and_drops_writes():
    backing = np.full(64, -1, np.float32)
    text = kernel(lines(copy_in(), sync("MTE2", "MTE3"), copy_out()))
    result = ptoc.run(text, np.ones(8, np.float32), backing[:16])
    assert backing.tolist() == [1] * 8 + [0] * 8 + [-1] * 48
    assert [hazard.kind for hazard in result.hazards] == ["out-of-bounds"] * 2


@pytest.mark.parametrize(
    ("body", "kind"),
    [
        (scope(load("%v", offset="%c4")), "misaligned"),
        (
            scope(ZERO, f'%m = pto.pset_b32 "PAT_ALLF" : {M}', store("%z", "%ub4", mask="%m")),
            "misaligned",
        ),
        (copy_in("%ub16"), "misaligned"),
        (copy_in(size=8, rows=2, strides=(8, 40)), "misaligned"),
        (scope(load("%v", "%ub261920")), "out-of-bounds"),
        (scope(load("%v", offset="%c-8")), "out-of-bounds"),
        (copy_in(size=-1), "out-of-bounds"),
        (copy_in(size=32, rows=2**40, strides=(0, 0)), "out-of-bounds"),
        (flag("wait", "MTE2", "V"), "deadlock"),
        (flag("wait", "MTE2", "S") + "\n" + flag("set", "MTE2", "S"), "deadlock"),
        (flag("set", "MTE2", "V", 1) + "\n" + flag("wait", "MTE2", "V"), "deadlock"),
        (sync("MTE2", "V") + "\n" + flag("wait", "MTE2", "V"), "deadlock"),
        ("pto.trap", "trap"),
        (loop(10**12, "pto.barrier <PIPE_V>"), "limit"),
    ],
)
def test_faults_stop_the_run(body, kind):
    with pytest.raises(Fault, match=r"<string>:\d+:\d+: error") as caught:
        run(body, step_limit=1000)
    assert caught.value.kind == kind


def test_a_launch_can_run_misaligned_vector_accesses_as_hazards():
    def launch(*body):
        out = np.zeros(64, np.float32)
        program = Program(load_module(kernel(lines(*body))))
        return out, program.launch([np.arange(256, dtype=np.float32), out], run_misaligned=True)

    shifted = scope(load("%v", offset="%c3"), store("%v", "%ub512"))
    out, result = launch(READY, shifted, sync("V", "MTE3"), copy_out("%ub512"))
    assert out.tolist() == list(range(3, 67))
    assert [(each.kind, each.ranges) for each in result.hazards] == [
        ("misaligned", {("UB", 12, 13)})
    ]
    with pytest.raises(Fault, match="misaligned"):
        launch(copy_in("%ub16"))


def test_waits_in_a_cycle_are_both_named():
    first, second = flag("wait", "MTE2", "V"), flag("wait", "V", "MTE2")
    with pytest.raises(Fault) as caught:
        run(first, second, flag("set", "MTE2", "V"), flag("set", "V", "MTE2"))
    assert source_lines(caught.value) == [first, second]


def test_a_wait_may_be_issued_before_its_signal():
    wait, signal = flag("wait", "MTE2", "MTE3"), flag("set", "MTE2", "MTE3")
    assert not hazards(wait, copy_in(), signal, copy_out())
    assert "early-wait" in kinds(wait, copy_out(), copy_in(), signal)


def test_division_by_zero_is_reported():
    assert kinds("%q = arith.divui %c1, %c0 : index") == ["undefined"]


def test_strict_raises_every_hazard_and_restores_the_arrays():
    out = np.zeros(8, np.float32)
    with pytest.raises(ptoc.Error) as caught:
        ptoc.run(kernel(lines(copy_in(), copy_out())), np.ones(64, np.float32), out, strict=True)
    assert str(caught.value).count(": error: ") == 2 and "warning" not in str(caught.value)
    assert not out.any()
