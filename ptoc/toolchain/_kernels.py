"""Optimizes a lowered file kernel by kernel, so that trouble in one leaves the rest optimized."""

from dataclasses import dataclass, field

from xdsl.dialects.builtin import ModuleOp

from ptoc.dialects.api import parse_text, print_module
from ptoc.passes.manager.api import optimize
from ptoc.passes.manager.history import Measured, Score
from ptoc.rewrite.context import Options
from ptoc.support.errors import Error
from ptoc.toolchain._groups import groups_of
from ptoc.toolchain.reason import reason_for
from ptoc.toolchain.settings import Settings

OPT_OUT = "ptoc.skip"


@dataclass
class Result:
    """The new file, and a line about each kernel in one of three lists."""

    text: str = ""
    scores: list[str] = field(default_factory=list)
    skipped: list[str] = field(default_factory=list)
    failures: list[str] = field(default_factory=list)


def optimize_kernels(text: str, name: str, settings: Settings, *, check_sync: bool) -> Result:
    module, result = parse_text(text, name), Result()
    for group in groups_of(module):
        if any(OPT_OUT in function.attributes for function in group.functions):
            result.skipped.append(f"{group}: skipped, as {OPT_OUT} asks")
            continue
        try:
            optimized, summary = _optimize(group.extract(module), settings, check_sync)
        except Exception as error:  # Not even a bug in ptoc may break a build that worked.
            result.failures.append(f"{group}: {reason_for(error)}")
        else:
            group.replace_with(optimized)
            result.scores.append(f"{group}: {summary}")
    result.text = print_module(module)
    return result


def _optimize(module: ModuleOp, settings: Settings, check_sync: bool) -> tuple[ModuleOp, str]:
    remarks = _check_synchronized(module) if check_sync else []
    optimized = optimize(module, settings.passes).module
    if settings.verify:
        from ptoc.equivalence.testing.api import verify

        if not (verdict := verify(module, optimized)):
            raise Error(f"the optimized kernel differs from the original\n{verdict}")
        remarks.append("verified")
    score = Measured.of(module, Options()).score("ptoc-ptoas", Measured.of(optimized, Options()))
    return optimized, "; ".join([_describe(score), *remarks])


def _check_synchronized(module: ModuleOp) -> list[str]:
    """A race is the only sign of synchronization that the lowering run failed to insert."""
    from ptoc.equivalence.testing.api import UntestableError, find_hazards

    try:
        races = [hazard for hazard in find_hazards(module) if hazard.kind == "race"]
    except UntestableError:
        return ["not checked for races, as the interpreter cannot run it"]
    if races:
        race = races[0].diagnostic
        raise Error(f"the lowered kernel lacks synchronization: {race.message}", race.location)
    return []


def _describe(score: Score) -> str:
    before, after = score.before, score.after
    written = f"vector instructions {score.written_before} -> {score.written_after}"
    if not before.cycles:
        return written
    return (
        f"{written}, modelled vector cycles {before.vector_cycles:.0f} -> "
        f"{after.vector_cycles:.0f}, modelled cycles {before.cycles:.0f} -> {after.cycles:.0f}"
    )
