"""Runs a range of seeds, and reduces what they find."""

from collections.abc import Callable
from random import Random
from typing import NamedTuple

from ptoc.passes.manager.registry import PASSES
from tools.fuzz._check import (
    HANG,
    ILL_FORMED,
    LEVELS,
    Finding,
    Outcome,
    Pipeline,
    check,
    flags,
    random_order,
)
from tools.fuzz._program import SIZE, generate
from tools.fuzz._shrink import shrink
from tools.fuzz._tile_program import Launch, generate_tiles

Chooser = Callable[[int], Pipeline]


class Trial(NamedTuple):
    """All of it follows from the seed and the options."""

    seed: int
    text: str
    pipeline: Pipeline
    inputs: int
    launches: tuple[Launch, ...] = ()

    def check(self) -> Outcome:
        return check(
            self.text, self.pipeline, seed=self.seed, trials=self.inputs, launches=self.launches
        )

    def fails_as(self, finding: Finding) -> bool:
        found = self.check().finding
        return found is not None and found.kind == finding.kind


def alternating(seed: int) -> Pipeline:
    """A level for even seeds, and a random order of passes for odd ones."""
    return shuffled(seed) if seed % 2 else each_level(seed // 2)


def each_level(seed: int) -> Pipeline:
    return LEVELS[seed % len(LEVELS)]


def each_pass(seed: int) -> Pipeline:
    return (list(PASSES)[seed % len(PASSES)],)


def shuffled(seed: int) -> Pipeline:
    return random_order(Random(f"order {seed}"))


def trial_for(
    seed: int, choose: Chooser, inputs: int, size: int = SIZE, programs: str = "registers"
) -> Trial:
    random = Random(seed)
    if programs == "tiles" or (programs == "both" and Random(f"kind {seed}").random() < 0.5):
        text, launches = generate_tiles(random, size=size)
        return Trial(seed, text, choose(seed), inputs, launches)
    text = generate(random, size=size, trees_only=random.random() < 0.15)
    return Trial(seed, text, choose(seed), inputs)


def reduced(trial: Trial, finding: Finding) -> Trial:
    """The same failure from fewer passes and a smaller program."""
    if finding.kind.startswith((HANG, ILL_FORMED)):
        return trial
    trial = _fewer_passes(trial, finding)
    text = shrink(trial.text, lambda text: trial._replace(text=text).fails_as(finding))
    return _fewer_passes(trial._replace(text=text), finding)


def _fewer_passes(trial: Trial, finding: Finding) -> Trial:
    for index in reversed(range(len(trial.pipeline or ()))):
        passes = trial.pipeline or ()
        shorter = trial._replace(pipeline=passes[:index] + passes[index + 1 :])
        if shorter.pipeline and shorter.fails_as(finding):
            trial = shorter
    return trial


def report(trial: Trial, finding: Finding) -> str:
    """The program, and then what went wrong in comments, so that line numbers hold."""
    heading = [f"seed {trial.seed}: {finding.kind}", f"ptoc-opt {flags(trial.pipeline)} --verify"]
    comments = [f"// {line}".rstrip() for line in (*heading, "", *finding.detail.splitlines())]
    return "\n".join([trial.text.rstrip(), "", *comments, ""])
