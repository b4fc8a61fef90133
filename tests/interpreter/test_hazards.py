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

READY = lines(copy_in(size=1024), sync("MTE2", "V"))
ZERO = f"%zero = arith.constant 0.0 : f32\n%z = pto.vbr %zero : f32 -> {V}"


def hazards(*body, **options):
    return run(*body, **options)[1].hazards


def kinds(*body, **options):
    return [hazard.kind for hazard in hazards(*body, **options)]


def source_lines(hazard):
    return [each.location.line_text for each in (hazard.diagnostic, *hazard.diagnostic.notes)]


def loop(count, *body):
    return lines(f"scf.for %i = %c0 to %c{count} step %c1 {{", *body, "}")


def test_race_names_both_ops_and_the_missing_flag():
    (hazard,) = hazards(copy_in(), scope(load("%v")))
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


@pytest.mark.parametrize("removed", [0, 2, 3, 6])
def test_every_wait_of_a_pipeline_is_needed(removed):
    assert not hazards(PRIMED, loop(3, *PIPELINE))
    assert set(kinds(PRIMED, loop(3, *PIPELINE[:removed], *PIPELINE[removed + 1 :]))) == {"race"}


def locked(pipe, *body, mode=0):
    return lines(f'pto.get_buf "PIPE_{pipe}", 3, {mode}', *body, f'pto.rls_buf "PIPE_{pipe}", 3, 0')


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
        ([loop(2, load("%v"), store("%v"))], "VST_VLD"),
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
    found = hazards(READY, scope(ZERO, *body))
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
    body = scope(ZERO, f"%loaded = arith.constant {loaded}", load("%v"), choice, store("%w"))
    buffer = np.zeros(256, np.float32)
    found = ptoc.run(lines(helper, kernel(lines(READY, body))), buffer, buffer).hazards
    assert [hazard.kind for hazard in found] == ["mem-bar"] * (loaded == "false")


def test_a_carried_value_does_not_stand_for_every_earlier_load():
    late = lines(
        f"%last = scf.for %i = %c64 to %c256 step %c64 iter_args(%old = %z) -> ({V}) {{",
        load("%v", offset="%i"),
        "%back = arith.subi %i, %c{behind} : index\n%at = arith.maxsi %back, %c0 : index",
        store("%old", offset="%at"),
        f"scf.yield %v : {V}\n}}",
    )
    assert not hazards(READY, scope(ZERO, late.replace("{behind}", "64")))
    assert kinds(READY, scope(ZERO, late.replace("{behind}", "128"))) == ["mem-bar"]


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
        assert kinds(READY, scope(many, load("%v"), load("%w", "%ub512"), store("%w")))


def test_scopes_follow_each_other():
    assert not hazards(scope(ZERO, store("%z")), scope(load("%v")))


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
