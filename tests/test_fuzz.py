"""Short seeded runs of the fuzzer, and checks that it would notice a wrong pass."""

from dataclasses import dataclass
from random import Random

import numpy as np
import pytest
from hypothesis import Phase, given, note, seed, settings
from hypothesis import strategies as st
from xdsl.dialects.builtin import StringAttr

import ptoc
from ptoc.equivalence.testing._data import STYLES
from ptoc.equivalence.testing._sampler import Sampler
from ptoc.equivalence.testing._subject import Subject
from ptoc.interpreter.program import STEP_LIMIT, Program
from ptoc.passes.manager import steps
from ptoc.passes.manager.registry import PASSES
from ptoc.rewrite.passes import Pass
from tools.fuzz.__main__ import main
from tools.fuzz._campaign import alternating, reduced, report, trial_for
from tools.fuzz._program import generate
from tools.fuzz._tile_check import arguments_for, run
from tools.fuzz._tile_program import generate_tiles


def subject_of(module):
    program = Program(module)
    return Subject(program, program.kernel())


# Hypothesis would shrink for minutes; `reduced` in the fuzzer does it in seconds.
@seed(0)
@settings(max_examples=20, deadline=None, database=None, phases=[Phase.generate])
@given(st.randoms(use_true_random=True))
def test_dead_part_elim_keeps_the_bytes_adds_no_work_and_settles(random):
    note(text := generate(random, trees_only=True))
    before = ptoc.parse(text)
    once = ptoc.optimize(before, ["dead-part-elim"])
    verdict = ptoc.verify(before, once.module, trials=3)
    assert verdict, str(verdict)

    sampler = Sampler(subject_of(before), {}, None, np.random.default_rng(0))
    after = subject_of(once.module)
    for style in STYLES[:3]:
        case, run, *_ = sampler.sample(style)
        executed = after.run(case, STEP_LIMIT).result.vector_instructions
        assert executed <= run.result.vector_instructions

    assert ptoc.optimize(once.text, ["dead-part-elim"]).text == once.text


@pytest.mark.parametrize("number", range(40))
def test_a_short_run_finds_nothing(number):
    trial = trial_for(number, alternating, 3)
    finding = trial.check().finding
    assert finding is None, report(trial, finding)


@pytest.mark.parametrize("number", range(12))
def test_a_short_run_of_tile_programs_finds_nothing(number):
    trial = trial_for(number, alternating, 3, size=14, programs="tiles")
    finding = trial.check().finding
    assert finding is None, report(trial, finding)


def test_tile_programs_are_synchronized_repeatable_and_varied():
    assert generate_tiles(Random(7)) == generate_tiles(Random(7))
    names, trips = set(), set()
    for number in range(25):
        text, launches = generate_tiles(Random(number))
        program = Program(ptoc.parse(text))
        arguments = arguments_for(program, launches[0], np.random.default_rng(0))
        result = program.launch(arguments, run_misaligned=True)
        assert {hazard.kind for hazard in result.hazards} <= {"mem-bar", "misaligned"}, text
        names |= result.counts.keys()
        arguments = arguments_for(program, launches[3], np.random.default_rng(0))
        trips |= {count for _, count in result.trips | run(program, arguments, 1).result.trips}
    assert {"pto.get_buf", "pto.set_flag", "pto.mem_bar", "pto.store", "pto.vcvt"} <= names
    assert {"pto.vcadd", "pto.vdup", "pto.get_block_idx", "scf.if"} <= names
    assert {0, 1, 2, 3} <= trips


def test_programs_are_well_formed_repeatable_and_varied():
    texts = [generate(Random(number)) for number in range(120)]
    assert texts[7] == generate(Random(7))
    names = {op.name for text in texts for op in ptoc.parse(text).walk()}
    assert {"scf.for", "scf.if", "scf.while", "pto.set_ctrl", "pto.mem_bar"} <= names
    assert {"pto.dhistv2", "pto.vldsx2", "pto.vstsx2", "pto.plt_b32", "pto.vpack"} <= names


@dataclass(frozen=True)
class NeverSaturate(Pass):
    name = "never-saturate"

    def run(self, module, remarks):
        for op in module.walk():
            if "sat" in op.properties:
                op.properties["sat"] = StringAttr("NOSAT")


@dataclass(frozen=True)
class DropBarriers(Pass):
    name = "drop-barriers"

    def run(self, module, remarks):
        for op in [op for op in module.walk() if op.name == "pto.mem_bar"]:
            op.parent.erase_op(op)


@dataclass(frozen=True)
class DropFlagsToLoads(Pass):
    name = "drop-flags-to-loads"

    def run(self, module, remarks):
        for op in [op for op in module.walk() if "MTE2" in str(op.properties.get("dst_pipe"))]:
            op.parent.erase_op(op)


@dataclass(frozen=True)
class IgnoreTails(Pass):
    name = "ignore-tails"

    def run(self, module, remarks):
        for op in module.walk():
            if op.name == "arith.minsi":
                op.results[0].replace_all_uses_with(op.operands[1])


@pytest.mark.parametrize(
    ("wrong", "kind"), [(DropFlagsToLoads, "miscompile (hazard "), (IgnoreTails, "miscompile (")]
)
def test_a_wrong_pass_is_found_on_tile_programs(monkeypatch, wrong, kind):
    monkeypatch.setattr(steps, "PASSES", {**PASSES, wrong.name: wrong})
    trials = (trial_for(number, lambda _: (wrong.name,), 3, 14, "tiles") for number in range(20))
    assert next(filter(None, (trial.check().finding for trial in trials))).kind.startswith(kind)


@dataclass(frozen=True)
class Crash(Pass):
    name = "crash"

    def run(self, module, remarks):
        raise KeyError("oops")


@pytest.mark.parametrize(
    ("wrong", "kind"),
    [(NeverSaturate, "miscompile (bytes)"), (DropBarriers, "miscompile (hazard)")],
)
def test_a_wrong_pass_is_found_and_shrunk(monkeypatch, wrong, kind):
    monkeypatch.setattr(steps, "PASSES", {**PASSES, wrong.name: wrong})
    trials = (trial_for(number, lambda _: ("scope-cse", wrong.name), 3) for number in range(60))
    trial, finding = next((trial, found) for trial in trials if (found := trial.check().finding))
    assert finding.kind == kind
    small = reduced(trial, finding)
    assert small.pipeline == (wrong.name,) and small.fails_as(finding)
    assert small.text.count(" pto.v") <= 6 < trial.text.count(" pto.v")


def test_the_command_saves_a_crash_and_fails(monkeypatch, tmp_path, capsys):
    monkeypatch.setattr(steps, "PASSES", {"layout": Crash})
    options = ["--passes", "layout", "--count", "1", "--shrink", "0", "--out", str(tmp_path)]
    assert main(options) == 1
    assert "1  crash (KeyError" in capsys.readouterr().out
    saved = tmp_path / "seed-0.mlir"
    assert "oops" in saved.read_text() and ptoc.parse(saved)
