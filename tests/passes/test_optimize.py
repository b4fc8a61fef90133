"""`ptoc.optimize`, as a DSL would call it."""

import gc
import os
import subprocess
import sys
from dataclasses import dataclass, field

import pytest
from xdsl.passes import ModulePass
from xdsl.rewriter import Rewriter

import ptoc
from ptoc.dialects.api import print_module
from ptoc.passes import Pass, PassError
from ptoc.passes.fuse_scopes import FuseScopes
from ptoc.passes.merge_scopes import MergeScopes
from ptoc.rewrite.context import Options
from tests.passes.vector_code import M, compute, kernel, load, named, store
from tests.shared_data import ROOT

HISTOGRAM = ROOT / "examples/histogram.mlir"
TWO_MAGNITUDES = kernel(
    load("x", "%p[%c0]")
    + compute("once", "vabs", "x")
    + compute("twice", "vabs", "once")
    + store("twice", "%q[%c0]")
)


@dataclass(frozen=True)
class SkipMagnitudes(Pass):
    """Uses the operand of the last `count` vabs ops. That is right for one of them."""

    name = "skip-magnitudes"

    count: int = 1
    wanted_remarks: list = field(default_factory=list)

    def run(self, module, remarks):
        self.wanted_remarks.append(remarks.wanted)
        for op in named(module, "pto.vabs")[-self.count :]:
            remarks.add(op, "skipped")
            Rewriter.replace_op(op, [], op.operands[:1])


class StoreAMask(ModulePass):
    name = "store-a-mask"

    def apply(self, ctx, op):
        (first,) = named(op, "pto.vsts")
        first.operands[0] = first.operands[-1]


def python(script, *arguments, **environment):
    command = [sys.executable, "-c", script, *arguments]
    result = subprocess.run(command, capture_output=True, text=True, env=os.environ | environment)
    assert result.returncode == 0, result.stderr
    return result.stdout


def test_text_a_path_and_a_module_give_one_result():
    sources = (HISTOGRAM, HISTOGRAM.read_text(), ptoc.parse(HISTOGRAM))
    (text,) = {ptoc.optimize(source, ["dead-part-elim"]).text for source in sources}
    assert "pto.dhistv2" in text and "pto.vor" not in text


def test_no_passes_is_not_all_passes():
    untouched = ptoc.optimize(HISTOGRAM, [])
    assert untouched.text == print_module(ptoc.parse(HISTOGRAM))
    assert untouched.scores == untouched.remarks == ()
    assert ptoc.optimize(HISTOGRAM).text == ptoc.optimize(HISTOGRAM, ["O"]).text != untouched.text


@pytest.mark.parametrize("passes", [None, [], ["dead-part-elim"]], ids=str)
def test_the_argument_stays_as_it_was_and_nothing_is_printed(passes, capfd):
    module = ptoc.parse(HISTOGRAM)
    text, ops = print_module(module, generic=True), list(module.walk())
    result = ptoc.optimize(module, passes)
    assert bool(result.scores) == bool(result.remarks) == (passes != [])
    assert print_module(module, generic=True) == text and list(module.walk()) == ops
    assert set(ops).isdisjoint(result.module.walk())
    assert capfd.readouterr() == ("", "")


def test_each_score_starts_where_the_last_ended():
    first, second = ptoc.optimize(HISTOGRAM, ["dead-part-elim", "dead-part-elim"]).scores
    assert first.name == second.name == "dead-part-elim"
    assert (first.written_before, first.written_after) == (17, 7)
    assert first.before.cycles == ptoc.cost(HISTOGRAM).cycles > first.after.cycles
    assert first.after == second.before == second.after


def test_the_last_score_of_all_passes_is_that_of_the_result():
    result = ptoc.optimize(HISTOGRAM)
    assert result.scores[-1].after.cycles == ptoc.cost(result.module).cycles


def test_a_remark_points_at_its_source_line():
    remarks = ptoc.optimize(HISTOGRAM, ["dead-part-elim"]).remarks
    remark = next(each for each in remarks if "pto.vor" in each.message)
    assert "pto.vor" in HISTOGRAM.read_text().splitlines()[remark.location.line - 1]
    assert str(remark).startswith(f"{HISTOGRAM}:{remark.location.line}:")


def test_scores_and_remarks_come_from_the_one_run():
    mine = SkipMagnitudes()
    result = ptoc.optimize(TWO_MAGNITUDES, [mine])
    assert result.text and mine.wanted_remarks == [True]
    assert result.scores and result.remarks and result.scores
    assert mine.wanted_remarks == [True]


def test_late_scores_are_of_the_source_as_it_was(tmp_path):
    path, module = tmp_path / "kernel.mlir", ptoc.parse(TWO_MAGNITUDES)
    path.write_text(TWO_MAGNITUDES)
    results = [ptoc.optimize(source, iter([SkipMagnitudes()])) for source in (path, module)]
    path.unlink()
    SkipMagnitudes(count=2).apply(None, module)
    assert [result.scores[0].written_before for result in results] == [4, 4]


def test_a_pass_of_your_own_is_scored_and_verified():
    result = ptoc.optimize(TWO_MAGNITUDES, [SkipMagnitudes(), "dead-part-elim"], verify=True)
    score = result.scores[0]
    assert (score.name, score.written_before, score.written_after) == ("skip-magnitudes", 4, 3)
    assert score.after.cycles < score.before.cycles
    assert result.remarks[0].message == "skipped"


def test_a_wrong_pass_is_caught_and_named():
    passes = ["dead-part-elim", SkipMagnitudes(count=2), "fold-constants"]
    with pytest.raises(PassError, match="'skip-magnitudes' changed what a kernel computes"):
        ptoc.optimize(TWO_MAGNITUDES, passes, verify=True)


def test_invalid_ir_is_caught_even_without_verify():
    with pytest.raises(PassError, match="'store-a-mask' left invalid IR"):
        ptoc.optimize(TWO_MAGNITUDES, [StoreAMask])


@pytest.mark.parametrize("wrong", ["dead-parts", "", None, len], ids=str)
def test_an_unknown_pass_is_refused_before_any_runs(wrong):
    mine = SkipMagnitudes()
    with pytest.raises(ptoc.InputError, match=r"unknown pass .* dead-part-elim"):
        ptoc.optimize(TWO_MAGNITUDES, [mine, wrong])
    assert not mine.wanted_remarks


def test_bad_sources_are_refused(tmp_path):
    for source in (TWO_MAGNITUDES[:-20], tmp_path / "missing.mlir", tmp_path, None):
        with pytest.raises(ptoc.Error):
            ptoc.optimize(source)


def test_import_is_light_and_so_is_a_plain_pass():
    script = """
import sys, ptoc
print(sorted({"xdsl", "numpy"} & set(sys.modules)))
ptoc.optimize(open(sys.argv[1]).read(), ["dead-part-elim"]).text
heavy = "ml_dtypes lark z3 tqdm ptoc.cost_model.api ptoc.interpreter.program xdsl.dialects.llvm"
print(sorted(set(heavy.split()) & set(sys.modules)))
"""
    assert python(script, HISTOGRAM).split() == ["[]", "[]"]


# Kernels with many equally good rewrites, so that a choice by hash or by address would show.
SOURCES = [HISTOGRAM, ROOT / "lit_tests/passes/dead-part-elim.mlir"]


def test_the_result_does_not_depend_on_the_hash_seed():
    script = """
import pathlib, sys, ptoc
for name in sys.argv[1:]:
    result = ptoc.optimize(pathlib.Path(name))
    print(result.text)
"""
    first, second = (python(script, *SOURCES, PYTHONHASHSEED=seed) for seed in ("1", "2"))
    assert first == second and "pto.dhistv2" in first


def test_eight_threads_from_a_cold_start_give_the_serial_results():
    script = """
import sys, threading
from concurrent.futures import ThreadPoolExecutor
import ptoc

sys.setswitchinterval(1e-4)
start = threading.Barrier(8)
text = open(sys.argv[1]).read()
jobs = [
    (text.replace('"NOSAT"', sat), passes)
    for sat in ('"NOSAT"', '"SAT"')
    for passes in (None, ["dead-part-elim"], ["layout"], ["fold-constants", "peephole"])
]

def together(job):
    start.wait()
    return ptoc.optimize(*job).text

with ThreadPoolExecutor(8) as pool:
    threaded = list(pool.map(together, jobs))
assert threaded == [ptoc.optimize(*job).text for job in jobs]
print(len(set(threaded)))
"""
    assert int(python(script, HISTOGRAM)) > 4


def test_a_vecscope_that_is_modelled_slower_is_put_back_as_it_was(monkeypatch):
    never = f'%none = pto.pset_b32 "PAT_ALLF" : {M}\n'
    text = kernel(never + load("x", "%p[%c0]") + store("x", "%q[%c0]", "%none"))
    monkeypatch.setattr(Options, "cycles", lambda self, scope, **_: -len(named(scope, "pto.vsts")))
    result = ptoc.optimize(text)
    assert named(result.module, "pto.vsts")
    assert any("kept this vecscope" in each.message for each in result.remarks)
    assert not any("removed" in each.message for each in result.remarks)


def test_dead_code_goes_from_a_function_with_loose_vector_code():
    text = TWO_MAGNITUDES.replace(
        "pto.vecscope", f'%loose = pto.pset_b32 "PAT_ALL" : {M}\npto.vecscope'
    )
    result = ptoc.optimize(text, verify=True)
    assert named(result.module, "pto.vsts") and "%loose" not in result.text


def test_garbage_collections_are_spaced_out_only_while_passes_run():
    seen, usual = [], gc.get_threshold()

    @dataclass(frozen=True)
    class Fail(Pass):
        name = "fail"

        def run(self, module, remarks):
            seen.append(gc.get_threshold())
            raise KeyError

    with pytest.raises(KeyError):
        ptoc.optimize(TWO_MAGNITUDES, [Fail()])
    assert seen[0] > usual == gc.get_threshold()


def test_a_vecscope_that_is_put_back_keeps_a_constant_that_another_gave_up(monkeypatch):
    unread = load("x", "%p[%c192]") + load("y", "%p[%c0]") + store("y", "%q[%c0]")
    text = kernel(unread + f'}}\npto.vecscope {{\n%all = pto.pset_b32 "PAT_ALL" : {M}\n' + unread)

    def only_the_first_gains(self, scope, **_):
        return len(named(scope, "pto.vlds")) * (-1 if scope.next_op.name == "func.return" else 1)

    monkeypatch.setattr(Options, "cycles", only_the_first_gains)
    for joining in (FuseScopes, MergeScopes):
        monkeypatch.setattr(joining, "run_on", lambda *_: None)
    assert ptoc.optimize(text, verify=True).text.count("[%c192]") == 1
