"""Decides whether AFTER does on one input what BEFORE did."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, Literal

import numpy as np
from xdsl.ir import Operation

from ptoc.equivalence.testing._nans import payload_dependent
from ptoc.equivalence.testing._origins import Origins
from ptoc.equivalence.testing._stored import (
    are_close,
    both_nan,
    largest_magnitude,
    stored_element,
    stores_floats,
    stores_rounded,
)
from ptoc.equivalence.testing._subject import Place, Run, Subject
from ptoc.interpreter.case import Case
from ptoc.interpreter.hazards.findings import Fault, Hazard
from ptoc.semantics.floats import Array
from ptoc.support.diagnostics import Diagnostic

Cause = Literal["interface", "bytes", "result", "hazard", "fault"]

_SLOWDOWN = 20
_SPARE_STEPS = 200_000


@dataclass(frozen=True)
class Difference:
    cause: Cause
    case: Case
    before: Run
    after: Run | None = None
    wrong: tuple[tuple[Place, Array], ...] = ()
    """The addresses of the bytes that differ."""
    diagnostics: tuple[Diagnostic, ...] = ()
    """AFTER's fault, or its new hazards."""


@dataclass(frozen=True)
class Judge:
    before: Subject
    after: Subject
    tolerance: float
    compares_ub: bool
    is_hasty: bool = False
    """Skips the runs that excuse what depends on a NaN's payload."""

    def compare(self, case: Case, expected: Run) -> Run | Difference:
        """AFTER's run if it agrees with `expected`."""
        try:
            actual = self.after.run(case, step_limit(expected))
        except Fault as fault:
            return Difference("fault", case, expected, diagnostics=(fault.diagnostic,))
        hazards = _new_hazards(expected, actual, self.compares_ub)
        wrong = _Comparison(self, case, expected, actual).wrong_bytes()
        if not (wrong or hazards) and self._return_the_same(expected, actual):
            return actual
        cause: Cause = "bytes" if wrong else "hazard" if hazards else "result"
        return Difference(cause, case, expected, actual, wrong, hazards)

    def _return_the_same(self, expected: Run, actual: Run) -> bool:
        values = zip(expected.result.returned, actual.result.returned, strict=True)
        return all(_same_value(*each, self.tolerance) for each in values)


def step_limit(expected: Run) -> int:
    return _SLOWDOWN * expected.result.steps + _SPARE_STEPS


def origins_in(subject: Subject, case: Case, expected: Run) -> Origins:
    origins = Origins()
    subject.run(case, step_limit(expected), origins)
    return origins


def _same_value(first: Any, second: Any, tolerance: float) -> bool:
    if isinstance(first, np.ndarray):
        return bool(np.array_equal(first, second))
    if not isinstance(first, float | np.floating):
        return bool(first == second)
    if tolerance or np.isnan(first):
        return bool(np.isclose(first, second, tolerance, 0, equal_nan=True))
    return bool(first == second and np.signbit(first) == np.signbit(second))


def _new_hazards(expected: Run, actual: Run, keeps_ub: bool) -> tuple[Diagnostic, ...]:
    return tuple(
        hazard.diagnostic
        for hazard in actual.result.hazards
        if not _is_known(hazard, expected, keeps_ub)
    )


def _is_known(hazard: Hazard, expected: Run, keeps_ub: bool) -> bool:
    """Ops move and multiply under a pass, so a hazard is known by its kind, pipes and bytes."""
    alike = [
        old
        for old in expected.result.hazards
        if (old.kind, old.pipes) == (hazard.kind, hazard.pipes)
    ]
    may_move = not keeps_ub and all(span.memory == "UB" for span in hazard.ranges)
    if may_move or not hazard.ranges:
        return bool(alike)
    known = set().union(*(old.ranges for old in alike))
    return all(any(map(span.overlaps, known)) for span in hazard.ranges - known)


@dataclass
class _Comparison:
    """Equal bytes cost one comparison. Only unequal ones make BEFORE run again, to be excused."""

    judge: Judge
    case: Case
    expected: Run
    actual: Run

    @cached_property
    def _origins(self) -> Origins:
        return origins_in(self.judge.before, self.case, self.expected)

    @cached_property
    def _payloads(self) -> dict[Place, Array]:
        return payload_dependent(self.judge.before, self.case, self.expected)

    def wrong_bytes(self) -> tuple[tuple[Place, Array], ...]:
        found = []
        for place in self.expected.memories | self.actual.memories:
            if place[0] == "ub" and not self.judge.compares_ub:
                continue
            old, new = (final_bytes(run, place, self.case) for run in (self.expected, self.actual))
            size = min(len(old), len(new))
            unequal = old[:size] != new[:size]
            if unequal.any() and len(wrong := self._unexcused(place, np.flatnonzero(unequal))):
                found.append((place, wrong))
        return tuple(found)

    def _unexcused(self, place: Place, addresses: Array) -> Array:
        origins = self._origins.at(place, addresses)
        excused = np.zeros(len(addresses), np.bool_)
        for origin in np.unique(origins[origins < 0]):
            store = self._origins.store(int(origin))
            assert store is not None
            its_own = origins == origin
            excused[its_own] = self._excuses(place, store, int(origin), addresses[its_own])
        return addresses[~excused]

    def _excuses(self, place: Place, store: Operation, origin: int, addresses: Array) -> Array:
        element, tolerance = stored_element(store), self.judge.tolerance
        memories = [final_bytes(run, place, self.case) for run in (self.expected, self.actual)]
        old, new = (elements_at(memory, addresses, element.width) for memory in memories)
        excused = np.zeros(len(addresses), np.bool_)
        if stores_floats(store):
            excused |= both_nan(element, old, new)
        if tolerance and stores_rounded(store):
            everything = np.arange(0, len(memories[0]), element.width)
            written = everything[self._origins.at(place, everything) == origin]
            scale = largest_magnitude(element, elements_at(memories[0], written, element.width))
            excused |= are_close(element, old, new, tolerance * scale)
        if not (excused.all() or self.judge.is_hasty):
            unsure = elements_at(self._payloads[place], addresses, element.width) != 0
            # A NaN may become another NaN, but never a number.
            excused |= unsure & ~both_nan(element, old, old) if stores_floats(store) else unsure
        return excused


def final_bytes(run: Run, place: Place, case: Case) -> Array:
    """A UB that one of the two kernels has no core for stays as it was at launch."""
    assert case.ub is not None
    return run.memories.get(place, case.ub)


def elements_at(memory: Array, addresses: Array, width: int) -> Array:
    """The bits of the elements that hold these bytes."""
    cells = (addresses - addresses % width)[:, None] + np.arange(width)
    return np.asarray(memory.take(cells, mode="clip")).view(f"u{width}").ravel()
