"""Finds inputs on which a kernel runs to its end, with buffers of the size that it touches."""

from collections import Counter
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import replace
from itertools import chain, cycle
from math import inf
from typing import Any, NamedTuple

import numpy as np

from ptoc.equivalence.testing._counts import BLOCK_COUNTS, counts_for
from ptoc.equivalence.testing._data import DataSource, Style
from ptoc.equivalence.testing._inputs import BLOCKS, Inputs, Knob, Settings
from ptoc.equivalence.testing._subject import Run, Subject, with_buffer
from ptoc.interpreter.case import Case
from ptoc.interpreter.hazards.findings import Fault, UnsupportedError
from ptoc.interpreter.program import STEP_LIMIT
from ptoc.support.diagnostics import Diagnostic
from ptoc.support.errors import Error

_FIRST_GUESSES = (2, 1, 32, 64, 0, 8, 128, 256)
_RANDOM_GUESSES = 40
_GUESSED_STEPS = 200_000
"""The step limit until a first input has worked, as a bad guess may loop for very long."""
_TRIAL_STEPS = 20_000
_LARGEST_BUFFER = 1 << 28
_TRIAL_BUFFER = 1 << 22
_GROWTH = 8
"""How much longer a trial may run, or further it may reach, than the first input that worked."""
_ROUNDS = 5
"""How often an input is drawn again, after its run showed larger buffers or more indices."""


class Sample(NamedTuple):
    case: Case
    run: Run
    settings: Settings


class _DiscardError(Exception):
    def __init__(self, reason: str, diagnostic: Diagnostic) -> None:
        self.reason, self.diagnostic = reason, diagnostic


class Sampler:
    def __init__(
        self,
        subject: Subject,
        pins: Mapping[int, Any],
        blocks: int | None,
        random: np.random.Generator,
        rival: Subject | None = None,
    ) -> None:
        """`rival` is the kernel that `subject` will be compared with."""
        self._subject, self._random = subject, random
        self.inputs = Inputs([subject, rival] if rival else [subject], pins, blocks, random)
        self.discarded: Counter[str] = Counter()
        self.first_failure: Diagnostic | None = None
        self._proposals: dict[Knob, Iterator[int]] = {
            knob: cycle(BLOCK_COUNTS)
            if knob == BLOCKS
            else counts_for(subject.ops, self.inputs.constants, random)
            for knob in self.inputs.knobs
        }
        self._good: Settings | None = None
        self._too_large: dict[Knob, int] = {}
        self._guesses_counts = bool(set(self._proposals) - {BLOCKS})
        self._step_limit = _GUESSED_STEPS if self._guesses_counts else STEP_LIMIT
        self._size_limit = _LARGEST_BUFFER

    def sample(self, style: Style) -> Sample | None:
        """Tries new values for all that steers, then for one at a time, then for none."""
        if self._good is None:
            self._good = self._first_settings()
            if self._good is None:
                return None
        for settings in self._departures(self._good):
            if found := self._attempt(style, settings, cautious=False):
                self._good = settings
                return found
        if not self._proposals and self.discarded["limit"]:
            return None
        found = self._attempt(style, self._good, cautious=True)
        return found or self._attempt(DataSource.moderate, self._good, cautious=True)

    def rerun(self, case: Case) -> Run | None:
        """The run of a changed case, if it still goes to its end."""
        with suppress(_DiscardError):
            return self._checked(self._launch(case))
        return None

    def _departures(self, good: Settings) -> Iterator[Settings]:
        yield (proposed := self._propose())
        if len(proposed) == 1:
            yield self._propose()
        else:
            for knob in sorted(proposed, key=lambda knob: self._random.random())[:2]:
                yield {**good, knob: proposed[knob]}

    def _propose(self) -> Settings:
        return {
            knob: next(value for value in values if value < self._too_large.get(knob, inf))
            for knob, values in self._proposals.items()
        }

    def _note_too_long(self, settings: Settings) -> None:
        """Running into the step limit is dear, so no larger value is tried for the one to blame."""
        raised = [k for k, value in (self._good or {}).items() if settings[k] > max(value, 1)]
        if len(raised) == 1:
            self._too_large[raised[0]] = settings[raised[0]]

    def _first_settings(self) -> Settings | None:
        """Small values, which show how long the kernel runs and how far it reaches."""
        if not self._guesses_counts:
            return dict.fromkeys(self._proposals, 1)
        alike = ({k: 1 if k == BLOCKS else n for k in self._proposals} for n in _FIRST_GUESSES)
        for settings in chain(alike, (self._propose() for _ in range(_RANDOM_GUESSES))):
            if found := self._attempt(DataSource.moderate, settings, cautious=True):
                self._step_limit = max(_TRIAL_STEPS, _GROWTH * found.run.result.steps)
                reach = found.run.result.reach.values()
                self._size_limit = max(_TRIAL_BUFFER, _GROWTH * max(reach, default=0))
                return settings
            if self.discarded["limit"] > len(_FIRST_GUESSES):
                break
        return None

    def _attempt(self, style: Style, settings: Settings, *, cautious: bool) -> Sample | None:
        try:
            if self.inputs.loads_steer:
                self._learn_index_data(settings)
            for _ in range(_ROUNDS):
                case = self.inputs.draw(style, settings, cautious=cautious)
                run = self._launch(case)
                if not self._grow(run):
                    break
            return self._trimmed(Sample(case, self._checked(run), settings))
        except _DiscardError as discard:
            self.discarded[discard.reason] += 1
            self.first_failure = self.first_failure or discard.diagnostic
            if discard.reason == "limit":
                self._note_too_long(settings)
            return None

    def _launch(self, case: Case) -> Run:
        try:
            return self._subject.run(case, self._step_limit)
        except Fault as fault:
            raise _DiscardError(fault.kind, fault.diagnostic) from None
        except UnsupportedError as error:
            raise _DiscardError("an op without semantics", error.diagnostic) from None

    def _checked(self, run: Run) -> Run:
        """Overrunning a pinned buffer is the user's choice. Overrunning ours is our bad guess."""
        pinned = {f"argument {position}" for position in self.inputs.pins}
        for hazard in run.result.hazards:
            strays = any(span.memory not in pinned for span in hazard.ranges)
            if hazard.kind == "undefined" or (hazard.kind == "out-of-bounds" and strays):
                raise _DiscardError(hazard.kind, hazard.diagnostic)
        return run

    def _learn_index_data(self, settings: Settings) -> None:
        """Zeros are safe as indices and as counts, and each round may uncover further loads."""
        data = self.inputs.index_data
        for _ in range(_ROUNDS):
            known, grown = data.extent(), False
            case = self.inputs.draw(DataSource.zeros, settings, cautious=True)
            with suppress(Error):
                grown = self._grow(self._subject.run(case, self._step_limit, data.watcher()))
            if data.extent() == known and not grown:
                return

    def _grow(self, run: Run) -> bool:
        sizes, reach = self.inputs.sizes, run.result.reach
        larger = {k: reach[k] for k in sizes if sizes[k] < reach[k] <= self._size_limit}
        sizes.update(larger)
        return bool(larger)

    def _trimmed(self, sample: Sample) -> Sample:
        """With no room to spare, an access that only the other kernel makes is out of bounds."""
        case, run, settings = sample
        memories = dict(run.memories)
        for position in self.inputs.sizes:
            array = np.asarray(case.args[position])
            array = array[: -(-run.result.reach[position] // array.itemsize)]
            case = with_buffer(case, position, array)
            memories["gm", (position,)] = memories["gm", (position,)][: array.nbytes]
        return Sample(case, replace(run, memories=memories), settings)
