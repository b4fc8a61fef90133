"""`ptoc.optimize`."""

import os
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from xdsl.dialects.builtin import ModuleOp

from ptoc.dialects.api import Source, parse, print_module
from ptoc.passes.manager.history import Outcome, Score
from ptoc.passes.manager.runner import PassManager, Settings
from ptoc.passes.manager.steps import Level, PassLike, Step, make_steps
from ptoc.rewrite.context import Options
from ptoc.support.collector import rare_collections
from ptoc.support.diagnostics import Diagnostic
from ptoc.support.errors import InputError
from ptoc.support.signatures import checks_types


class Optimized:
    """What `ptoc.optimize` returns."""

    def __init__(self, module: ModuleOp, outcome: Outcome) -> None:
        self.module = module
        self._outcome = outcome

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


@checks_types
def optimize(
    source: Source,
    passes: Iterable[PassLike] | None = None,
    *,
    verify: bool = False,
    fast_math: bool = False,
    rules: Iterable[str | os.PathLike[str]] | os.PathLike[str] = (),
    no_alias: bool = False,
    args: Mapping[Any, Any] | None = None,
    blocks: int | None = None,
    chip: str | os.PathLike[str] | None = None,
    extra_passes: Iterable[PassLike] = (),
    time_limit: float | None = None,
    prove: bool = False,
) -> Optimized:
    """Runs passes on a copy of `source`: MLIR text, a `Path` or a module.

    `passes` holds names, as "dead-part-elim" or "O3", and passes of your own; None means `-O`. With
    `verify`, each pass is tested to give the same bytes, and with `prove` it is proved to. `rules`
    names files of peephole rules. `args`, `blocks` and `chip` are the launch to tune and score for.
    """
    files = _listed(rules, (str, os.PathLike))
    if not all(isinstance(file, str | os.PathLike) for file in files):
        raise InputError(f"rules must be paths, not {files!r}")
    if time_limit is not None and not time_limit > 0:
        raise InputError(f"time_limit must be a positive number of seconds, not {time_limit!r}")
    options = Options(fast_math, tuple(files), no_alias, False, dict(args or {}), blocks, chip)
    extra = make_steps(_listed(extra_passes, (str,)), {})
    settings = Settings(options, verify, True, True, extra, time_limit, prove=prove)
    named = ["O"] if passes is None else _listed(passes, (str,))
    steps = make_steps(named, {})
    steps += settings.implied(steps)
    manager = PassManager(parse(source), settings)
    for step in steps:
        run_step(manager, step)
    return Optimized(manager.module, manager.finish())


def run_step(manager: PassManager, step: Step) -> None:
    with rare_collections(), manager.asked_for(step):
        if isinstance(step, Level):
            # It imports every pass, which a single one should not have to wait for.
            from ptoc.passes.manager.pipeline import Pipeline

            Pipeline(manager).run(step.number)
        else:
            manager.apply(step)


def _listed(values: Any, single: tuple[type, ...]) -> list[Any]:
    return [values] if isinstance(values, single) and values else list(values)
