"""`ptoc.optimize`."""

import os
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from functools import cached_property, partial

from xdsl.dialects.builtin import ModuleOp

from ptoc.dialects.api import Source, parse, parse_text, print_module, read_source
from ptoc.passes.manager.runner import ALL_OPTIMIZATIONS, Outcome, PassLike, PassManager, Settings
from ptoc.passes.manager.scores import Score
from ptoc.passes.manager.sequence import run_passes
from ptoc.support.diagnostics import Diagnostic


class Optimized:
    """What `ptoc.optimize` returns."""

    def __init__(self, module: ModuleOp, explain: Callable[[], Outcome]) -> None:
        self.module = module
        self._explain = explain

    @property
    def text(self) -> str:
        """The module in PTOAS's syntax."""
        return print_module(self.module)

    @property
    def scores(self) -> Sequence[Score]:
        """One for each pass that was named, and for each step of `-O` that changed something."""
        return tuple(self._outcome.scores)

    @property
    def remarks(self) -> Sequence[Diagnostic]:
        """What was changed, and what had to stay. Each prints as `file:line:col: remark: ...`."""
        return tuple(self._outcome.remarks)

    @cached_property
    def _outcome(self) -> Outcome:
        return self._explain()


def optimize(
    source: Source,
    passes: Iterable[PassLike] | None = None,
    *,
    verify: bool = False,
    fast_math: bool = False,
    rules: Iterable[str | os.PathLike[str]] = (),
) -> Optimized:
    """Runs passes on a copy of `source`: MLIR text, a `Path` or a module.

    `passes` holds names, as "dead-part-elim", and passes of your own; None means `-O`. With
    `verify`, each pass is tested to give the same bytes. `rules` names files of peephole rules.
    Scores and remarks cost nothing until they are read, when the passes run once more.
    """
    if isinstance(passes, str):
        passes = passes.split(",")
    if isinstance(rules, str | os.PathLike):
        rules = [rules]
    steps = [ALL_OPTIMIZATIONS] if passes is None else list(passes)
    settings = Settings(verify, fast_math, tuple(rules))
    steps += settings.implied_passes(steps)
    fresh_copy = _copier(source)
    module = fresh_copy()
    run_passes(PassManager(module, settings), steps)
    detailed = replace(settings, verify=False, remarks=True, scores=True)
    return Optimized(module, lambda: run_passes(PassManager(fresh_copy(), detailed), steps))


def _copier(source: Source) -> Callable[[], ModuleOp]:
    """Gives the source as it is now, even if the caller's file or module changes later."""
    if isinstance(source, ModuleOp):
        return parse(source).clone
    if isinstance(source, os.PathLike):
        return partial(parse_text, read_source(source), os.fspath(source))
    return partial(parse, source)
