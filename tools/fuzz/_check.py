"""What must hold of a pipeline on any program."""

import traceback
from collections.abc import Sequence
from functools import partial
from pathlib import Path
from random import Random
from typing import NamedTuple

from xdsl.dialects.builtin import ModuleOp

import ptoc
from ptoc.equivalence.testing.api import UntestableError
from ptoc.passes.manager.registry import PASSES
from tools.cpu_limit import OutOfTime, cpu_limit
from tools.fuzz._tile_check import Contract, Mismatch, compare
from tools.fuzz._tile_program import Launch

Pipeline = tuple[str, ...] | None
"""Pass names or a level, and perhaps `NO_ALIAS`. None is -O."""

NO_ALIAS = "no-alias"
LEVELS: tuple[Pipeline, ...] = (None, ("O3",), ("O3", NO_ALIAS))

HANG, ILL_FORMED = "hang", "ill-formed program"

_SETTLED_AFTER_ONE_RUN: tuple[Pipeline, ...] = (None, ("dead-part-elim",))
_REFUSAL = "--insert-sync cannot order"
"""The one pass that may refuse a legal program says this."""
_CPU_SECONDS = 20
"""Far more than any of these small programs needs."""


class Finding(NamedTuple):
    kind: str
    """Findings of one kind are likely to share a cause. Shrinking keeps the kind."""
    detail: str


class Outcome(NamedTuple):
    changed: bool = False
    finding: Finding | None = None


def _passes(pipeline: Pipeline) -> list[str] | None:
    return None if pipeline is None else [name for name in pipeline if name != NO_ALIAS]


def flags(pipeline: Pipeline) -> str:
    passes = _passes(pipeline)
    if passes is None:
        return "-O"
    named = f"-{passes[0]}" if passes in (["O1"], ["O3"]) else f"-p {','.join(passes)}"
    return named + f" --{NO_ALIAS}" * (NO_ALIAS in (pipeline or ()))


def contract_of(pipeline: Pipeline) -> Contract:
    names = pipeline or ()
    frees_ub = any(name == "O3" or getattr(PASSES.get(name), "changes_ub", False) for name in names)
    is_level = _passes(pipeline) in (None, ["O1"], ["O2"], ["O3"])
    return Contract(not frees_ub, NO_ALIAS not in names, ("misaligned", "mem-bar") * is_level)


def random_order(random: Random) -> Pipeline:
    passes = tuple(random.choices(list(PASSES), k=random.randint(1, 6)))
    return (*passes, NO_ALIAS) if random.random() < 0.25 else passes


def check(
    text: str, pipeline: Pipeline, *, seed: int, trials: int, launches: Sequence[Launch] = ()
) -> Outcome:
    """Compares on `launches` or, if there are none, on so many inputs that `verify` makes up."""
    try:
        with cpu_limit(_CPU_SECONDS):
            return _check(text, pipeline, seed, trials, launches)
    except OutOfTime:
        return Outcome(True, Finding(HANG, traceback.format_exc()))


def _check(
    text: str, pipeline: Pipeline, seed: int, trials: int, launches: Sequence[Launch]
) -> Outcome:
    """Optimizes `text`, and judges the printed result, since that is what PTOAS will read."""
    stage, contract = ILL_FORMED, contract_of(pipeline)
    # Only tile programs have GM accesses that `--no-alias` could reorder.
    contract = contract._replace(may_alias=contract.may_alias or not launches)
    optimize = partial(ptoc.optimize, passes=_passes(pipeline), no_alias=not contract.may_alias)
    try:
        before = ptoc.parse(text)
        stage = "crash"
        optimized = optimize(before)
        if optimized.module.is_structurally_equivalent(before):
            return Outcome()
        stage = "unreadable output"
        after = ptoc.parse(optimized.text)
        stage = "crash in verify"
        if launches:
            mismatch = compare(before, after, launches, contract, seed)
        else:
            mismatch = _verify(before, after, contract, seed, trials)
        if mismatch:
            return Outcome(True, Finding(f"miscompile ({mismatch.cause})", mismatch.detail))
        stage = "crash on a second run"
        # Fusion runs once, so a second run may join what tuning has made of a tile program.
        if pipeline in _SETTLED_AFTER_ONE_RUN and not launches:
            again = optimize(after)
            if not again.module.is_structurally_equivalent(after):
                detail = f"one run gives\n{optimized.text}\nand a second\n{again.text}"
                return Outcome(True, Finding("unstable", detail))
        return Outcome(True)
    except UntestableError as error:
        return Outcome(True, Finding("untestable program", str(error)))
    except Exception as error:
        if isinstance(error, ptoc.Error) and _REFUSAL in str(error):
            return Outcome()
        return Outcome(True, Finding(f"{stage} ({_origin(error)})", traceback.format_exc()))


def _verify(
    before: ModuleOp, after: ModuleOp, contract: Contract, seed: int, trials: int
) -> Mismatch | None:
    observe = "all" if contract.keeps_ub else "gm"
    verdict = ptoc.verify(before, after, seed=seed, trials=trials, observe=observe)
    return None if verdict else Mismatch(str(verdict.cause), str(verdict))


def _origin(error: BaseException) -> str:
    frames = traceback.extract_tb(error.__traceback__)
    package = str(Path(ptoc.__file__).parent)
    ours = [frame for frame in frames if frame.filename.startswith(package)] or frames
    return f"{type(error).__name__} in {ours[-1].name}"
