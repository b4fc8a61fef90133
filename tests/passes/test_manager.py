"""The manager: analyses, attempts, the guard around anyone's pass, and the levels."""

import pytest
from xdsl.passes import ModulePass
from xdsl.rewriter import Rewriter
from xdsl.transforms.scf_for_loop_unroll import ScfForLoopUnrollPass

import ptoc
from ptoc.analysis import DemandedBytes
from ptoc.dialects.api import print_module
from ptoc.passes import PassError
from ptoc.passes.layout import Layout
from ptoc.rewrite import KernelPass, ScopePass
from ptoc.rewrite.snapshot import snapshot
from tests import tile_code
from tests.passes.vector_code import M, V, compute, kernel, load, named, store
from tests.shared_data import ROOT, SHARED, needs_shared

HISTOGRAM = ROOT / "examples/histogram.mlir"
NEXT_SCOPE = f"""}}
    pto.set_flag[<PIPE_V>, <PIPE_S>, <EVENT_ID0>]
    pto.wait_flag[<PIPE_V>, <PIPE_S>, <EVENT_ID0>]
    pto.vecscope {{
    %all = pto.pset_b32 "PAT_ALL" : {M}
"""
COPY = load("x", "%p[%c0]") + store("x", "%q[%c0]")
MAGNITUDES = (
    load("x", "%p[%c0]")
    + compute("once", "vabs", "x")
    + compute("twice", "vabs", "once")
    + store("twice", "%q[%c0]")
)
SUMS = kernel(
    f"""{load("first", "%t[%c0]")}
    %total = scf.for %i = %c0 to %c256 step %c64 iter_args(%sum = %first) -> ({V}) {{
      {load("x", "%p[%i]")} {compute("part", "vcadd", "x")} {compute("more", "vadd", "sum", "part")}
      scf.yield %more : {V}
    }}
    {store("total", "%q[%c0]")}"""
)


def with_body(kind, body):
    """A user's pass of that kind, whose `run_on` is `body`."""
    return type("Mine", (kind,), {"name": "mine", "run_on": lambda _, unit, cx: body(unit, cx)})


def skip_last_magnitude(scope, cx):
    for op in named(scope, "pto.vabs")[1:]:
        cx.editor.replace(op.results[0], op.operands[0])
        cx.editor.remove(op)
        cx.editor.remark(op, "skipped")


def test_an_analysis_lasts_until_its_own_vecscope_is_edited():
    def body(function, cx):
        first, second = named(function, "pto.vecscope")
        demands = [cx.get(DemandedBytes, scope) for scope in (first, second)]
        assert cx.get(DemandedBytes, first) is demands[0]
        mark = cx.editor.mark()
        skip_last_magnitude(first, cx)
        edited = cx.get(DemandedBytes, first)
        assert edited is not demands[0] and cx.get(DemandedBytes, second) is demands[1]
        cx.editor.undo(mark)
        assert cx.get(DemandedBytes, first) is not edited
        # A scalar outside may be what any vecscope's addresses come from.
        cx.editor.before(first).integer(1, named(function, "arith.constant")[0].results[0].type)
        assert cx.get(DemandedBytes, second) is not demands[1]
        ran.append(True)

    ran = []
    ptoc.optimize(kernel(MAGNITUDES + NEXT_SCOPE + COPY), [with_body(KernelPass, body)])
    assert ran


@pytest.mark.parametrize(("gain", "kept"), [(0.0, True), (0.9, False), (None, True)])
def test_an_attempt_is_kept_only_if_it_gains_enough(gain, kept):
    def body(scope, cx):
        with cx.attempt(gain) as attempt:
            skip_last_magnitude(scope, cx)
        attempts.append(attempt)

    attempts = []
    result = ptoc.optimize(kernel(MAGNITUDES), [with_body(ScopePass, body)], verify=True)
    (attempt,) = attempts
    assert (attempt.kept, attempt.refusal is None) == (kept, kept)
    assert len(named(result.module, "pto.vabs")) == 2 - kept
    assert [each.message for each in result.remarks] == ["skipped"] * kept


def test_a_kernels_attempt_sees_a_wait_that_no_vecscope_does():
    def body(function, cx):
        first = named(function, "pto.copy_gm_to_ubuf")[0]
        with cx.attempt() as attempt:
            cx.editor.before(first).insert(first.clone())
        attempts.append(attempt)

    attempts = []
    result = ptoc.optimize(HISTOGRAM, [with_body(KernelPass, body)])
    assert attempts[0].after > attempts[0].before
    assert attempts[0].before == pytest.approx(ptoc.cost(HISTOGRAM).cycles, abs=0.1)
    assert result.text == print_module(ptoc.parse(HISTOGRAM))


def test_the_guard_takes_back_xdsls_unroller_where_it_makes_a_tree_of_sums():
    harmless = SUMS.replace("vcadd", "vabs").replace("@k", "@harmless")
    result = ptoc.optimize(SUMS + harmless, [ScfForLoopUnrollPass()], verify=True)
    kept, unrolled = named(result.module, "func.func")
    assert named(kept, "scf.for") and not named(unrolled, "scf.for")
    (remark,) = result.remarks
    assert "taken back" in remark.message and "tree of reductions" in remark.message


def test_the_guard_takes_back_a_pass_that_needs_too_many_registers():
    class LoadsFirst(ModulePass):
        name = "loads-first"

        def apply(self, ctx, module):
            first, *others = named(module, "pto.vlds")
            for op in others:
                op.detach()
                first.parent.insert_op_before(op, first)

    pairs = (
        load(f"x{n}", f"%p[%c{64 * n}]") + store(f"x{n}", f"%q[%c{64 * n}]") for n in range(40)
    )
    text = kernel("".join(pairs))
    result = ptoc.optimize(text, [LoadsFirst])
    assert result.text == print_module(ptoc.parse(text))
    assert "40 vector" in result.remarks[0].message


def test_a_scope_pass_that_goes_round_the_editor_is_refused():
    def body(scope, cx):
        op = named(scope, "pto.vabs")[1]
        Rewriter.replace_op(op, [], op.operands[:1])

    with pytest.raises(PassError, match=r"without `cx\.editor`"):
        ptoc.optimize(kernel(MAGNITUDES), [with_body(ScopePass, body)])


def test_an_extra_pass_is_judged_with_the_others():
    def pad(scope, cx):
        (last,) = named(scope, "pto.vsts")
        value, mask = last.operands[0], last.operands[-1]
        for _ in range(2):
            (value,) = cx.editor.before(last).pto("pto.vexp", [value, mask], [value.type])
        cx.editor.set_operand(last, 0, value)

    assert "vexp" not in ptoc.optimize(kernel(COPY), extra_passes=[with_body(ScopePass, pad)]).text
    text = kernel(MAGNITUDES.replace("vabs %once", "vln %once"))

    def skip_logarithm(scope, cx):
        for op in named(scope, "pto.vln"):
            cx.editor.replace(op.results[0], op.operands[0])

    result = ptoc.optimize(text, extra_passes=[with_body(ScopePass, skip_logarithm)])
    assert "vln" not in result.text and "mine" in [score.name for score in result.scores]
    with pytest.raises(PassError, match="'mine' changed what a kernel computes"):
        ptoc.optimize(text, extra_passes=[with_body(ScopePass, skip_logarithm)], verify=True)


def test_a_settled_vecscope_is_not_revisited_when_another_changes(monkeypatch):
    visits = []
    monkeypatch.setattr(Layout, "run_on", lambda self, scope, cx: visits.append(scope))
    unread = load("unread", "%t[%c0]")
    result = ptoc.optimize(kernel(unread + COPY + NEXT_SCOPE + MAGNITUDES.replace("vabs", "vexp")))
    assert visits.count(named(result.module, "pto.vecscope")[-1]) == 1


@pytest.mark.parametrize("passes", [["O"], ["O3"], ["dead-part-elim"], [ScfForLoopUnrollPass]])
def test_a_function_that_opts_out_is_left_alone(passes):
    text = HISTOGRAM.read_text().replace("attributes {pto.", "attributes {ptoc.skip, pto.")
    assert "ptoc.skip" in text
    assert ptoc.optimize(text, passes).text == print_module(ptoc.parse(text))


def test_a_mark_inside_a_function_also_covers_what_it_calls():
    helper = kernel(load("unread", "%t[%c0]") + COPY).replace("@k()", "private @helper()")
    marked = "%c0 = arith.constant {ptoc.skip} 0 : index\ncall @helper() : () -> ()"
    text = helper.replace(" attributes {pto.kernel}", "") + kernel(COPY).replace(
        "%c0 = arith.constant 0 : index", marked
    )
    assert ptoc.optimize(text).text == print_module(ptoc.parse(text))
    assert "unread" not in ptoc.optimize(text.replace("{ptoc.skip}", "")).text


@pytest.mark.parametrize(
    ("change", "is_scratch"),
    [
        (("", ""), True),
        (("%z: !pto.ptr<f32, gm>", "%z: !pto.ptr<f32, ub>"), False),
        (("func.func @k", "func.func private @k"), False),
        (("pto.copy_ubuf_to_gm", "// pto.copy_ubuf_to_gm"), False),
    ],
)
def test_ub_is_scratch_only_in_an_entry_kernel_that_works_on_gm(change, is_scratch):
    text, seen = tile_code.kernel(tile_code.store(0, "%y")).replace(*change), []
    probe = with_body(KernelPass, lambda _, cx: seen.append(cx.options.scratch_ub))
    for level in ("O", "O3"):
        ptoc.optimize(text, [level], extra_passes=[probe])
    assert seen == [False, is_scratch]


def test_a_time_limit_ends_with_a_valid_result_and_says_so():
    result = ptoc.optimize(HISTOGRAM, time_limit=1e-9)
    assert any("time limit" in each.message for each in result.remarks)
    assert "pto.vor" in result.text and ptoc.verify(HISTOGRAM, result.module, trials=1)


@pytest.mark.parametrize(
    "options",
    [
        {"passes": 5},
        {"passes": ["unroll{factor=x}"]},
        {"passes": ["unroll{factor=0}"]},
        {"passes": ["unroll{speed=1}"]},
        {"passes": ["unroll{"]},
        {"passes": ["O3{a=1}"]},
        {"passes": ["schedule"], "extra_passes": ["unroll"]},
        {"extra_passes": ["O3"]},
        {"rules": [1]},
        {"args": 5},
        {"args": {"nothing": 1}},
        {"blocks": "two"},
        {"chip": 950},
        {"time_limit": "1"},
    ],
    ids=str,
)
def test_wrong_arguments_are_refused(options):
    with pytest.raises(ptoc.InputError):
        ptoc.optimize(HISTOGRAM, **options)


def test_a_snapshot_builds_the_code_as_it_was():
    module = ptoc.parse(HISTOGRAM)
    text, record = print_module(module), snapshot(module)
    ScfForLoopUnrollPass().apply(None, module)
    assert snapshot(module) != record and print_module(record.build()) == text


def test_a_loop_that_is_compared_as_unsigned_keeps_its_trips():
    body = load("x", "%p[%c0]") + compute("y", "vexp", "x") + store("y", "%p[%c0]")
    loop = f"""%high = arith.constant -3 : i32
        scf.for %i = %high to %c2_i32 step %c1_i32 : i32 {{ {body} }} {{unsignedCmp}}"""
    for passes in (["O"], ["unroll{factor=2}"]):
        assert ptoc.verify(kernel(loop), ptoc.optimize(kernel(loop), passes).text, trials=1)


@needs_shared
@pytest.mark.parametrize("name", ["unsigned-loop", "carrier-loop"])
def test_reference_loops(name):
    source = SHARED / f"faults/miscompiles/{name}.mlir"
    assert ptoc.verify(source, ptoc.optimize(source).text, trials=2)


def test_nothing_leaves_the_loop_that_carries_a_vecscope():
    text = kernel(load("unread", "%t[%c0]") + MAGNITUDES + "%unused = arith.addi %c0, %c1 : index")
    text = text.replace("pto.vecscope {", "scf.for %trip = %c0 to %c1 step %c1 {")
    text = text.replace("}\nreturn", "} {llvm.loop.aivector_scope}\nreturn")
    module = ptoc.optimize(text, verify=True).module
    (carrier,) = named(module, "scf.for")
    assert len(named(carrier, "pto.vlds")) == 1 and named(carrier, "pto.pset_b32")
