"""Runs a list of passes, in which `-O` may stand."""

from collections.abc import Iterable

from ptoc.passes._manager import ALL_OPTIMIZATIONS, Outcome, PassLike, PassManager, make_pass


def run_passes(manager: PassManager, passes: Iterable[PassLike]) -> Outcome:
    """An unknown name is refused before any pass runs."""
    steps = [None if _is_all(each) else make_pass(each, manager.settings) for each in passes]
    for step in steps:
        if step is None:
            # It imports every pass, which a single one should not have to wait for.
            from ptoc.passes._pipeline import optimize_fully

            optimize_fully(manager)
        else:
            manager.run(step)
    return manager.finish()


def _is_all(wanted: PassLike) -> bool:
    return isinstance(wanted, str) and wanted.lstrip("-") == ALL_OPTIMIZATIONS
