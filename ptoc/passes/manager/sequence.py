"""Runs a list of passes, in which `-O` may stand."""

from collections.abc import Iterable
from contextlib import nullcontext

from xdsl.passes import ModulePass

from ptoc.analysis.structure import walk
from ptoc.passes.manager.runner import ALL_OPTIMIZATIONS, Outcome, PassLike, PassManager, make_pass
from ptoc.support.collector import rare_full_collections

_LARGE = 2_000
"""In ops."""


def run_passes(manager: PassManager, passes: Iterable[PassLike]) -> Outcome:
    """An unknown name is refused before any pass runs."""
    steps = [None if _is_all(each) else make_pass(each, manager.settings) for each in passes]
    # On a large module, full collections would take a fifth of the time.
    with rare_full_collections() if len(walk(manager.module)) > _LARGE else nullcontext():
        _run(manager, steps)
    return manager.finish()


def _run(manager: PassManager, steps: Iterable[ModulePass | None]) -> None:
    for step in steps:
        if step is None:
            # It imports every pass, which a single one should not have to wait for.
            from ptoc.passes.manager._pipeline import optimize_fully

            optimize_fully(manager)
        else:
            manager.run(step)


def _is_all(wanted: PassLike) -> bool:
    return isinstance(wanted, str) and wanted.lstrip("-") == ALL_OPTIMIZATIONS
