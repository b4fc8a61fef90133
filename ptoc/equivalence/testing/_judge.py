"""Decides whether AFTER does on one input what BEFORE did."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, Literal

import numpy as np
from xdsl.ir import Operation

from ptoc.equivalence.testing._buffers import Buffer
from ptoc.equivalence.testing._excuses import (
    are_close,
    both_nan,
    largest_magnitude,
    runs_with_other_nans,
    stored_element,
    stores_floats,
    stores_rounded,
)
from ptoc.equivalence.testing._hazards import HazardMatcher
from ptoc.equivalence.testing._origins import Origins
from ptoc.equivalence.testing._subject import Input, Place, Run, Subject
from ptoc.interpreter.hazards.findings import Fault
from ptoc.semantics.floats import Array
from ptoc.support.diagnostics import Diagnostic

Cause = Literal["interface", "bytes", "result", "hazard", "fault"]

_SLOWDOWN = 20
_SPARE_STEPS = 200_000


@dataclass(frozen=True)
class Difference:
    cause: Cause
    input: Input
    before: Run
    after: Run | None = None
    wrong: tuple[tuple[Place, Array], ...] = ()
    """The addresses of the bytes that differ."""
    diagnostics: tuple[Diagnostic, ...] = ()
    """AFTER's fault, or its new hazards."""


class Judge:
    def __init__(self, before: Subject, after: Subject, tolerance: float, compares_ub: bool):
        self.before, self.after = before, after
        self.tolerance, self.compares_ub = tolerance, compares_ub
        self._hazards = HazardMatcher(
            before, after, may_move=not compares_ub, is_exact=not tolerance
        )

    def compare(
        self, input_: Input, expected: Run, *, is_varied: bool = False, is_hasty: bool = False
    ) -> Run | Difference:
        """AFTER's run if it agrees with `expected`.

        If the data `is_varied`, its values tell hazards apart. A hasty comparison skips the runs
        that excuse what depends on a NaN's payload.
        """
        limit = step_limit(expected)
        try:
            actual = self.after.run(input_, limit)
        except Fault as fault:
            return Difference("fault", input_, expected, diagnostics=(fault.diagnostic,))
        hazards = self._hazards.new_by_place(expected, actual)
        if misaligned := [each.diagnostic for each in hazards if each.kind == "misaligned"]:
            return Difference("fault", input_, expected, diagnostics=tuple(misaligned))
        wrong = _Comparison(self, input_, expected, actual, is_hasty).wrong_bytes()
        if is_varied and not (wrong or hazards):
            hazards = self._hazards.new_by_values(input_, expected, actual, limit)
        if not (wrong or hazards) and self._return_the_same(expected, actual):
            return actual
        cause: Cause = "bytes" if wrong else "hazard" if hazards else "result"
        diagnostics = tuple(hazard.diagnostic for hazard in hazards)
        return Difference(cause, input_, expected, actual, wrong, diagnostics)

    def _return_the_same(self, expected: Run, actual: Run) -> bool:
        values = zip(expected.result.returned, actual.result.returned, strict=True)
        return all(_same_value(*each, self.tolerance) for each in values)


def step_limit(expected: Run) -> int:
    return _SLOWDOWN * expected.result.steps + _SPARE_STEPS


def origins_in(subject: Subject, input_: Input, expected: Run) -> Origins:
    origins = Origins()
    subject.run(input_, step_limit(expected), origins)
    return origins


def final_bytes(run: Run, place: Place, input_: Input) -> Buffer:
    """A UB that one of the two kernels has no core for stays as it was at launch."""
    return run.memories.get(place) or input_.ub.changed()


def _same_value(first: Any, second: Any, tolerance: float) -> bool:
    if isinstance(first, np.ndarray):
        return bool(np.array_equal(first, second))
    if not isinstance(first, float | np.floating):
        return bool(first == second)
    if tolerance or np.isnan(first):
        return bool(np.isclose(first, second, tolerance, 0, equal_nan=True))
    return bool(first == second and np.signbit(first) == np.signbit(second))


@dataclass
class _Comparison:
    """Equal bytes cost one comparison. Only unequal ones make BEFORE run again, to be excused."""

    judge: Judge
    input: Input
    expected: Run
    actual: Run
    is_hasty: bool

    @cached_property
    def _origins(self) -> Origins:
        return origins_in(self.judge.before, self.input, self.expected)

    @cached_property
    def _with_other_nans(self) -> list[Run]:
        return runs_with_other_nans(self.judge.before, self.input, step_limit(self.expected))

    def wrong_bytes(self) -> tuple[tuple[Place, Array], ...]:
        found = []
        for place in self.expected.memories | self.actual.memories:
            if place[0] == "ub" and not self.judge.compares_ub:
                continue
            old, new = (final_bytes(run, place, self.input) for run in (self.expected, self.actual))
            unequal = old.differences(new)
            if len(unequal) and len(wrong := self._unexcused(place, unequal)):
                found.append((place, wrong))
        return tuple(found)

    def _unexcused(self, place: Place, addresses: Array) -> Array:
        origins = self._origins.of(place).take(addresses)
        excused = np.zeros(len(addresses), np.bool_)
        for origin in np.unique(origins[origins < 0]):
            store = self._origins.store(int(origin))
            assert store is not None
            its_own = origins == origin
            excused[its_own] = self._excuses(place, store, int(origin), addresses[its_own])
        return addresses[~excused]

    def _excuses(self, place: Place, store: Operation, origin: int, addresses: Array) -> Array:
        element, tolerance = stored_element(store), self.judge.tolerance

        def elements(run: Run, cells: Array = addresses) -> Array:
            return final_bytes(run, place, self.input).elements(cells, element.width)

        old, new = elements(self.expected), elements(self.actual)
        excused = np.zeros(len(addresses), np.bool_)
        if stores_floats(store):
            excused |= both_nan(element, old, new)
        if tolerance and stores_rounded(store):
            written = self._origins.of(place).where(lambda origins: origins == origin)
            scale = largest_magnitude(element, elements(self.expected, written))
            excused |= are_close(element, old, new, tolerance * scale)
        if not (excused.all() or self.is_hasty):
            # A NaN may become another NaN, but never a number.
            may_change = ~both_nan(element, old, old) if stores_floats(store) else True
            for run in self._with_other_nans:
                excused |= (elements(run) != old) & may_change
        return excused
