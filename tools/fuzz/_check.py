"""What must hold of a pipeline on any program."""

import traceback
from pathlib import Path
from random import Random
from typing import NamedTuple

import ptoc
from ptoc.equivalence.testing.api import UntestableError
from ptoc.passes.manager.registry import PASSES
from tools.cpu_limit import OutOfTime, cpu_limit

Pipeline = tuple[str, ...] | None
"""Pass names, or None for -O."""

HANG, ILL_FORMED = "hang", "ill-formed program"

_SETTLED_AFTER_ONE_RUN: tuple[Pipeline, ...] = (None, ("dead-part-elim",))
_CPU_SECONDS = 20
"""Far more than any of these small programs needs."""


class Finding(NamedTuple):
    kind: str
    """Findings of one kind are likely to share a cause. Shrinking keeps the kind."""
    story: str


class Outcome(NamedTuple):
    changed: bool = False
    finding: Finding | None = None


def flags(pipeline: Pipeline) -> str:
    return "-O" if pipeline is None else f"-p {','.join(pipeline)}"


def random_order(random: Random) -> Pipeline:
    return tuple(random.choices(list(PASSES), k=random.randint(1, 6)))


def check(text: str, pipeline: Pipeline, *, seed: int, trials: int) -> Outcome:
    try:
        with cpu_limit(_CPU_SECONDS):
            return _check(text, pipeline, seed, trials)
    except OutOfTime:
        return Outcome(True, Finding(HANG, traceback.format_exc()))


def _check(text: str, pipeline: Pipeline, seed: int, trials: int) -> Outcome:
    """Optimizes `text`, and judges the printed result, since that is what PTOAS will read."""
    stage = ILL_FORMED
    try:
        before = ptoc.parse(text)
        stage = "crash"
        optimized = ptoc.optimize(before, pipeline)
        if optimized.module.is_structurally_equivalent(before):
            return Outcome()
        stage = "unreadable output"
        after = ptoc.parse(optimized.text)
        stage = "crash in verify"
        verdict = ptoc.verify(before, after, seed=seed, trials=trials)
        if not verdict:
            return Outcome(True, Finding(f"miscompile ({verdict.cause})", str(verdict)))
        stage = "crash on a second run"
        if pipeline in _SETTLED_AFTER_ONE_RUN:
            again = ptoc.optimize(after, pipeline)
            if not again.module.is_structurally_equivalent(after):
                story = f"one run gives\n{optimized.text}\nand a second\n{again.text}"
                return Outcome(True, Finding("unstable", story))
        return Outcome(True)
    except UntestableError as error:
        return Outcome(True, Finding("untestable program", str(error)))
    except Exception as error:
        return Outcome(True, Finding(f"{stage} ({_origin(error)})", traceback.format_exc()))


def _origin(error: BaseException) -> str:
    frames = traceback.extract_tb(error.__traceback__)
    package = str(Path(ptoc.__file__).parent)
    ours = [frame for frame in frames if frame.filename.startswith(package)] or frames
    return f"{type(error).__name__} in {ours[-1].name}"
