"""Says what the trials did not reach, and what they had to guess."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from itertools import groupby

import numpy as np
from xdsl.traits import IsTerminator

from ptoc.dialects.location import location_of
from ptoc.dialects.names import name_of
from ptoc.equivalence.testing._inputs import BLOCKS, LOADED, Inputs
from ptoc.equivalence.testing._sampler import Sample
from ptoc.equivalence.testing._subject import Run, Subject

_SHOWN = 12


class Coverage:
    """The ops of one side that have not run yet."""

    def __init__(self, subject: Subject) -> None:
        self.missed = {op for op in subject.ops if not op.has_trait(IsTerminator)}

    def add(self, run: Run) -> None:
        self.missed.difference_update(run.result.executed)

    def would_grow(self, run: Run) -> bool:
        return not self.missed.isdisjoint(run.result.executed)

    def describe(self) -> str:
        lines = {place.line for op in self.missed if (place := location_of(op)) and place.line}
        where = f", at line{'s' * (len(lines) > 1)} {_spans(lines)}" if lines else ""
        return plural(len(self.missed), "op") + where


class Guesses:
    """The values that were made up for a kernel's arguments."""

    def __init__(self, subject: Subject, inputs: Inputs) -> None:
        self._arguments, self._inputs = subject.kernel.arguments, inputs
        self._seen: defaultdict[int | str, set[int]] = defaultdict(set)

    def add(self, sample: Sample) -> None:
        for position, value in enumerate(sample.case.args):
            if isinstance(value, np.ndarray):
                self._seen[position].add(value.nbytes)
            elif isinstance(value, int):
                self._seen[position].add(value)
        for knob in (BLOCKS, LOADED):
            if knob in sample.settings:
                self._seen[knob].add(sample.settings[knob])

    def describe(self) -> Iterator[str]:
        inputs = self._inputs
        for position, argument in enumerate(self._arguments):
            if position not in inputs.pins:
                yield f"{name_of(argument)}: {self._argument(position)}"
        for knob in (BLOCKS, LOADED):
            if self._seen[knob]:
                yield f"{knob}: {_listed(map(str, sorted(self._seen[knob])))}"

    def _argument(self, position: int) -> str:
        seen = sorted(self._seen[position])
        if position in self._inputs.sizes:
            sizes = " to ".join(map(str, dict.fromkeys((seen[0], seen[-1]))))
            steers = position in self._inputs.index_data.inputs()
            return f"{sizes} bytes{', with indices or counts in range' if steers else ''}"
        if position in self._inputs.knobs or len(seen) == 1:
            return _listed(map(str, seen))
        return "random and extreme values"


def plural(count: int, noun: str) -> str:
    return f"{count} {noun}{'s' * (count != 1)}"


def tally(reasons: Counter[str]) -> str:
    return ", ".join(f"{count} {reason}" for reason, count in reasons.most_common())


def _spans(numbers: Iterable[int]) -> str:
    ordered = enumerate(sorted(set(numbers)))
    runs = [[n for _, n in run] for _, run in groupby(ordered, lambda pair: pair[1] - pair[0])]
    return _listed(f"{run[0]}-{run[-1]}" if len(run) > 1 else str(run[0]) for run in runs)


def _listed(items: Iterable[str]) -> str:
    texts = list(items)
    if len(texts) > _SHOWN:
        texts[_SHOWN - 2 : -2] = ["..."]
    return ", ".join(texts)
