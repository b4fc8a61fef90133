"""The trials of one kernel."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np

from ptoc.equivalence.testing._data import STYLES, DataSource, Style
from ptoc.equivalence.testing._index_data import UB
from ptoc.equivalence.testing._judge import Difference, Judge
from ptoc.equivalence.testing._reach import Coverage, Guesses, plural, tally
from ptoc.equivalence.testing._sampler import Sample, Sampler
from ptoc.equivalence.testing._shrink import shrink
from ptoc.equivalence.testing._story import HEADLINES, tell
from ptoc.equivalence.testing._subject import Subject
from ptoc.equivalence.testing._verdict import KernelReport
from ptoc.interpreter.case import Case
from ptoc.interpreter.hazards.findings import UnsupportedError
from ptoc.support.diagnostics import Diagnostic
from ptoc.support.progress import Progress

_FEWEST_TRIALS, _MOST_TRIALS = len(STYLES), 4 * len(STYLES)
_STEP_BUDGET = 100_000
"""Short kernels get more trials. Steps are counted and not seconds, so that a verdict repeats."""


@dataclass(frozen=True)
class Options:
    blocks: int | None
    trials: int | None
    seed: int
    tolerance: float
    compares_ub: bool
    progress: Progress | None


class Trials:
    def __init__(
        self, before: Subject, after: Subject, pins: Mapping[int, Any], options: Options
    ) -> None:
        self._judge = Judge(before, after, options.tolerance, options.compares_ub)
        self._options = options
        random = np.random.default_rng(options.seed)
        self._sampler = Sampler(before, pins, options.blocks, random, after)
        self._guesses = Guesses(before, self._sampler.inputs)
        self._coverage = {"BEFORE": Coverage(before), "AFTER": Coverage(after)}
        self._name = f"@{before.kernel.name}"
        self._done = 0
        self._hazards: dict[str, None] = {}
        self._obstacle: Diagnostic | None = None

    def report(self) -> KernelReport:
        for sample in self._samples():
            try:
                outcome = self._judge.compare(sample.case, sample.run)
            except UnsupportedError as error:
                self._sampler.discarded["an op without semantics"] += 1
                self._obstacle = error.diagnostic
                continue
            self._done += 1
            if isinstance(outcome, Difference):
                return self._failure(outcome)
            self._guesses.add(sample)
            self._coverage["BEFORE"].add(sample.run)
            self._coverage["AFTER"].add(outcome)
            self._hazards |= dict.fromkeys(hazard.kind for hazard in sample.run.result.hazards)
        if self._done:
            return KernelReport(tuple(self._success()), self._done)
        obstacle = self._obstacle or self._sampler.first_failure
        assert obstacle is not None
        heading = f"{self._name}: NOT TESTED, as it ran on no input"
        return KernelReport((heading, str(replace(obstacle, severity="note"))), obstacle=obstacle)

    def _style(self, trial: int) -> Style:
        return DataSource.moderate if self._judge.tolerance else STYLES[trial % len(STYLES)]

    def _samples(self) -> Iterator[Sample]:
        options, steps, trial = self._options, 0, 0
        planned = options.trials or _MOST_TRIALS
        while trial < planned:
            sample = self._sampler.sample(self._style(trial))
            if sample is None and trial == 0:
                return
            trial += 1
            if sample is not None:
                yield sample
                steps += sample.run.result.steps
            if options.trials is None:
                affordable = _STEP_BUDGET * trial // max(steps, 1)
                planned = min(max(affordable, _FEWEST_TRIALS), _MOST_TRIALS)
            if options.progress:
                options.progress(trial, max(trial, planned))
        if options.trials is None and self._sampler.inputs.knobs:
            yield from self._samples_that_reach_further(2 * planned)

    def _samples_that_reach_further(self, attempts: int) -> Iterator[Sample]:
        coverage = self._coverage["BEFORE"]
        for trial in range(attempts):
            if not coverage.missed:
                return
            sample = self._sampler.sample(self._style(trial))
            if sample is not None and coverage.would_grow(sample.run):
                yield sample

    def _retry(self, judge: Judge, case: Case) -> Difference | None:
        expected = self._sampler.rerun(case)
        try:
            outcome = expected and judge.compare(case, expected)
        except UnsupportedError:
            return None
        return outcome if isinstance(outcome, Difference) else None

    def _failure(self, difference: Difference) -> KernelReport:
        inputs = self._sampler.inputs
        # Zeros would make indices collide, and would take a tolerance's data out of its range.
        fixed = inputs.index_data.inputs()
        free = [] if self._judge.tolerance else [k for k in (UB, *inputs.sizes) if k not in fixed]
        hasty = replace(self._judge, is_hasty=True)
        smaller = shrink(difference, free, partial(self._retry, hasty))
        if smaller is not difference:
            difference = self._retry(self._judge, smaller.case) or difference
        heading = f"{self._name}: {HEADLINES[difference.cause]}, in trial {self._done}"
        lines = [heading, *tell(difference, self._judge)]
        if inputs.knobs:
            lines.append("  scalars and blocks were guessed; pin them if the kernel needs others")
        return KernelReport(tuple(lines), self._done, difference.cause, difference.case)

    def _success(self) -> Iterator[str]:
        tolerance = self._judge.tolerance
        where = "" if self._judge.compares_ub else " in GM"
        within = f" beyond a tolerance of {tolerance:g}" if tolerance else ""
        yield f"{self._name}: no difference{where}{within} in {plural(self._done, 'trial')}"
        if discarded := self._sampler.discarded:
            count = plural(discarded.total(), "input")
            yield f"  discarded {count} that could not be run ({tally(discarded)})"
        yield from (f"  guessed {guess}" for guess in self._guesses.describe())
        for side, coverage in self._coverage.items():
            if coverage.missed:
                yield f"  never executed in {side}: {coverage.describe()}"
        if self._hazards:
            yield f"  BEFORE has hazards of its own ({', '.join(self._hazards)}); see 'ptoc run'"
