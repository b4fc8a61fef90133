"""The trials of one kernel: which are made, in what order, and how many.

Budgets count the interpreter's steps and not seconds, so that a verdict repeats.
"""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from functools import partial
from itertools import cycle, islice
from typing import Any

import numpy as np
from xdsl.ir import Operation

from ptoc.equivalence.testing._aliasing import aliases
from ptoc.equivalence.testing._counterexample import HEADLINES, explain, shrink
from ptoc.equivalence.testing._data import STYLES, DataSource
from ptoc.equivalence.testing._judge import Difference, Judge
from ptoc.equivalence.testing._sampler import NO_SEMANTICS, Sample, Sampler
from ptoc.equivalence.testing._subject import UB, Input, Run, Subject
from ptoc.equivalence.testing._ties import rounding_of, with_ties
from ptoc.equivalence.testing._verdict import Coverage, Guesses, KernelReport, places, plural, tally
from ptoc.interpreter.hazards.findings import UnsupportedError, note
from ptoc.interpreter.program import STEP_LIMIT
from ptoc.support.diagnostics import Diagnostic
from ptoc.support.progress import Progress

MOST_STEPS = 3_000_000
"""Of one run, unless the number of trials is given."""

_FEWEST_TRIALS, _USUAL_TRIALS, _MOST_TRIALS = 4, 4 * len(STYLES), 12 * len(STYLES)
_BUDGET = 50_000
"""For each of: the styles of data, the corner cases of scalars, and the launches in place."""
_COVERAGE_BUDGET = 300_000
_LONG_RUN = 250_000
_REORDERED_ALIASES = 6
"""So many are tried whatever they cost."""


@dataclass(frozen=True)
class Options:
    blocks: int | None = None
    trials: int | None = None
    seed: int = 0
    tolerance: float = 0.0
    compares_ub: bool = True
    may_alias: bool = True
    progress: Progress | None = None


class Trials:
    def __init__(
        self, before: Subject, after: Subject, pins: Mapping[int, Any], options: Options
    ) -> None:
        self._judge = Judge(before, after, options.tolerance, options.compares_ub)
        self._options, self._random = options, np.random.default_rng(options.seed)
        self._sampler = Sampler(
            before,
            pins,
            options.blocks,
            self._random,
            after,
            most_steps=STEP_LIMIT if options.trials else MOST_STEPS,
            buffers_may_move=not options.compares_ub,
        )
        inputs = self._sampler.inputs
        self._guesses = Guesses(before, inputs)
        self._coverage = [
            Coverage(*each) for each in zip(inputs.sides, inputs.steerings, strict=True)
        ]
        self._name = f"@{before.kernel.name}"
        self._plain = DataSource.moderate if options.tolerance else DataSource.ordinary
        self._done = self._spent = 0
        self._planned = options.trials or _FEWEST_TRIALS
        self._broadest: tuple[Sample, Run] | None = None
        """Of the trials on plain data, the one that ran most ops; with AFTER's run."""
        self._hazards: dict[str, set[Operation]] = {}
        self._obstacle: Diagnostic | None = None

    def report(self) -> KernelReport:
        if self._sampler.search.fewest_steps > _LONG_RUN:
            self._judge.before.heartbeat = self._judge.after.heartbeat = self._show_progress
        for sample in islice(self._samples(), self._options.trials):
            if failure := self._trial(sample):
                return failure
        return self._conclusion()

    def report_on(self, input_: Input) -> KernelReport:
        """Makes one trial, on a given input."""
        sample = self._sampler.adopt(input_)
        return (sample and self._trial(sample)) or self._conclusion()

    def _trial(self, sample: Sample) -> KernelReport | None:
        is_plain = sample.style is self._plain
        try:
            outcome = self._judge.compare(sample.input, sample.run, is_varied=is_plain)
        except UnsupportedError as error:
            self._sampler.discarded[NO_SEMANTICS] += 1
            self._obstacle = error.diagnostic
            return None
        self._done += 1
        if isinstance(outcome, Difference):
            return self._failure(outcome)
        self._spent += sample.run.effort
        self._guesses.add(sample)
        for coverage, run in zip(self._coverage, (sample.run, outcome), strict=True):
            coverage.add(run)
        for hazard in sample.run.hazards:
            self._hazards.setdefault(hazard.kind, set()).add(hazard.op)
        if is_plain and (not self._broadest or _breadth(sample) > _breadth(self._broadest[0])):
            self._broadest = sample, outcome
        self._show_progress()
        return None

    def _show_progress(self) -> None:
        if self._options.progress:
            self._options.progress(self._done, max(self._done, self._planned))

    def _samples(self) -> Iterator[Sample]:
        """The most telling come first, as the number of trials may be given."""
        sampler, is_exact = self._sampler, not self._options.tolerance
        styles = cycle(STYLES if is_exact else [self._plain])
        has_few = sampler.search.fewest_steps > _BUDGET // _FEWEST_TRIALS
        if (first := sampler.sample(self._plain if has_few else next(styles))) is None:
            return
        yield first
        effort = first.run.effort
        fewest = 1 if effort > 4 * _LONG_RUN else min(max(_LONG_RUN // effort, 2), _FEWEST_TRIALS)
        self._planned = self._options.trials or min(max(_BUDGET // effort, fewest), _USUAL_TRIALS)
        covering = self._covering(max(_COVERAGE_BUDGET, 4 * effort))
        for trial in range(1, min(self._planned, len(STYLES))):
            yield from islice(covering, 1)
            style = next(styles)
            if not (is_exact and style is self._plain and self._broadest):
                yield from filter(None, [sampler.sample(style, repeats=trial % 2 == 1)])
        yield from covering
        yield from self._with_ties()
        yield from self._in_place()
        yield from self._corner_cases()
        for _ in range(2 * self._planned):
            if self._done >= self._planned:
                break
            style, repeats = next(styles), self._done % 3 == 0
            launch = self._sampler.search.any(4 * effort) if self._done % 2 else None
            found = launch and self._sampler.sample_of(launch, style, repeats=repeats)
            yield from filter(None, [found or self._sampler.sample(style, repeats=repeats)])

    def _covering(self, budget: int) -> Iterator[Sample]:
        """Plain data, for each loop and branch each way. On wilder data, NaNs could hide much."""
        sampler = self._sampler
        for _ in range(_MOST_TRIALS):
            launch = sampler.search.reaching_further(max(budget, 0), essential=True)
            if launch is None or sampler.has_given_up or budget < -MOST_STEPS // 2:
                return
            if sample := sampler.sample_of(launch, self._plain):
                budget -= sample.run.effort
                yield sample

    def _corner_cases(self) -> Iterator[Sample]:
        """Tails, comparisons that are nearly equal, and the limits of each integer type."""
        sampler, end = self._sampler, self._spent + _BUDGET
        while self._done < _MOST_TRIALS and not sampler.has_given_up:
            launch = sampler.search.reaching_further(end - self._spent, essential=False)
            if launch is None:
                return
            yield from filter(None, [sampler.sample_of(launch, self._plain)])

    def _with_ties(self) -> Iterator[Sample]:
        if self._broadest is None or self._options.tolerance:
            return
        (sample, actual), inputs = self._broadest, self._sampler.inputs
        old, new = ({*map(rounding_of, side.ops)} for side in inputs.sides)
        # Tracing a long run is dear, and seldom pays if both sides round in the same ways.
        if sample.run.effort > _BUDGET // 8 and old == new:
            return
        free = [k for k in inputs.made_up if k not in self._sampler.steering_buffers]
        traced = zip(inputs.sides, (sample.run, actual), strict=True)
        for side, run in islice(traced, 1 if new <= old else 2):
            input_ = with_ties(side, sample.input, run, free, self._random)
            if input_ and (expected := self._sampler.rerun(input_, sample.run)):
                yield sample._replace(input=input_, run=expected, style=None)

    def _in_place(self) -> Iterator[Sample]:
        if self._broadest is None or not self._options.may_alias:
            return
        (sample, actual), judge = self._broadest, self._judge
        free = self._sampler.inputs.made_up
        found = aliases((judge.before, judge.after), (sample.run, actual), free)
        for number, alias in enumerate(found):
            is_owed = not number or (alias.is_reordered and number < _REORDERED_ALIASES)
            if not is_owed and number * sample.run.effort > _BUDGET:
                return
            input_ = alias.apply(sample.input)
            if (run := self._sampler.rerun(input_, sample.run)) and not alias.races_in(run):
                yield sample._replace(input=input_, run=run, style=None)

    def _retry(self, like: Run, input_: Input, *, is_hasty: bool) -> Difference | None:
        expected = self._sampler.rerun(input_, like)
        try:
            outcome = expected and self._judge.compare(input_, expected, is_hasty=is_hasty)
        except UnsupportedError:
            return None
        return outcome if isinstance(outcome, Difference) else None

    def _failure(self, difference: Difference) -> KernelReport:
        inputs, retry = self._sampler.inputs, partial(self._retry, difference.before)
        buffers = difference.input.buffers
        is_in_place = any(k not in buffers for k in inputs.made_up)
        # Zeros would make indices collide, and would take a tolerance's data out of its range.
        steering = [difference.input.buffer(k) for k in self._sampler.steering_buffers]
        free = [UB, *(k for k in inputs.made_up if k in buffers)]
        free = [k for k in free if difference.input.buffer(k) not in steering]
        smaller = shrink(
            difference, [] if self._judge.tolerance else free, partial(retry, is_hasty=True)
        )
        if smaller is not difference:
            difference = retry(smaller.input, is_hasty=False) or difference
        heading = f"{self._name}: {HEADLINES[difference.cause]}, in trial {self._done}"
        lines = [heading, *explain(difference, self._judge)]
        if is_in_place:
            lines.append("  two arguments were one buffer; if they never are, use --no-alias")
        elif inputs.knobs:
            lines.append("  scalars and blocks were guessed; pin them if the kernel needs others")
        case = difference.input.as_case(self._judge.before.kernel.name)
        return KernelReport(tuple(lines), self._done, difference.cause, case)

    def _conclusion(self) -> KernelReport:
        if self._done:
            return KernelReport(tuple(self._success()), self._done)
        obstacle = self._obstacle or self._sampler.first_failure or self._too_long()
        heading = f"{self._name}: NOT TESTED, as it ran on no input"
        return KernelReport((heading, str(replace(obstacle, severity="note"))), obstacle=obstacle)

    def _too_long(self) -> Diagnostic:
        steps = self._sampler.search.fewest_steps
        message = f"{self._name} takes about {steps:,} steps, "
        if self._options.trials or steps > STEP_LIMIT:
            message += f"and the limit is {STEP_LIMIT:,}"
        else:
            message += (
                f"and the limit is {MOST_STEPS:,}; 'ptoc verify --trials 1' allows {STEP_LIMIT:,}"
            )
        return note(self._judge.before.kernel.function, message)

    def _success(self) -> Iterator[str]:
        tolerance = self._judge.tolerance
        where = "" if self._judge.compares_ub else " in GM"
        within = f" beyond a tolerance of {tolerance:g}" if tolerance else ""
        yield f"{self._name}: no difference{where}{within} in {plural(self._done, 'trial')}"
        if discarded := +self._sampler.discarded:
            count = plural(discarded.total(), "input")
            yield f"  discarded {count} that could not be run ({tally(discarded)})"
        guesses = self._guesses.describe(self._sampler.steering_buffers)
        yield from (f"  guessed {guess}" for guess in guesses)
        for side, coverage in zip(("BEFORE", "AFTER"), self._coverage, strict=True):
            yield from (f"  {line}" for line in coverage.describe(side))
        if kinds := [kind for kind in self._hazards if kind != "misaligned"]:
            yield f"  BEFORE has hazards of its own ({', '.join(kinds)}); see 'ptoc run'"
        if misaligned := self._hazards.get("misaligned"):
            yield (
                f"  warning: BEFORE is misaligned in {places(misaligned, 'op')}, which faults on a "
                "device; it was tested by the bytes that it names"
            )


def _breadth(sample: Sample) -> tuple[int, int]:
    return len(sample.run.result.executed), min(sample.run.effort, _BUDGET // 8)
