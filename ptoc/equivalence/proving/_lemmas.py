"""Answers small questions about patterns: by trying every input where they are few, or with z3."""

from collections.abc import Hashable, Mapping, Sequence
from functools import cached_property
from importlib.util import find_spec
from typing import TYPE_CHECKING

import numpy as np

from ptoc.equivalence.proving._obstacles import Budget
from ptoc.equivalence.proving._patterns import Lane, Pattern, computed_format, pattern_of, values_of
from ptoc.equivalence.proving._terms import Terms
from ptoc.semantics.floats import Array, quietly

if TYPE_CHECKING:
    from ptoc.equivalence.proving._solver import Solver

_MOST_ENUMERATED_BITS = 16
_TRIALS = 256
_MOST_NODES = 600
_EDGES = np.array([0, 0, 0, 1, 0x3C, 0x3F, 0x40, 0x47, 0x7F, 0x80, 0xC0, 0xFF], np.uint64)
"""Bytes that make zeros, small numbers, limits, infinities and NaNs."""


class Lemmas:
    def __init__(self, terms: Terms, budget: Budget) -> None:
        self._terms, self._budget = terms, budget
        self._verdicts: dict[Pattern, bool] = {}
        self._values: dict[Hashable, list[int] | None] = {}
        self.lacked_solver = False
        """A question was left open because z3 is not installed."""
        self.gave_up = False
        """z3 ran out of time on one."""

    @cached_property
    def _has_solver(self) -> bool:
        return find_spec("z3") is not None

    @cached_property
    def _solver(self) -> "Solver":
        from ptoc.equivalence.proving._solver import Solver

        return Solver(self._terms, self._budget)

    def solver(self) -> "Solver | None":
        self.lacked_solver |= not self._has_solver
        return self._solver if self._has_solver else None

    def holds(self, pattern: Pattern) -> bool:
        """Whether its two roots are equal. Any NaN will do for one that the first computes."""
        if pattern not in self._verdicts:
            self._budget.check()
            self._verdicts[pattern] = self._decide(pattern)
        return self._verdicts[pattern]

    def values(
        self, lane: int, width: int, facts: Mapping[int, bool], most: int
    ) -> list[int] | None:
        """All that a lane can be where the facts hold, in order. None if there may be more."""
        question = self.question([(lane, width)], facts)
        if question is None or (solver := self.solver()) is None:
            return None
        key = (question[0], *facts.values())
        if key not in self._values:
            self._values[key] = solver.values(question[0], list(facts.values()), most)
        return self._values[key]

    def may_hold(self, facts: Mapping[int, bool]) -> bool:
        question = self.question([], facts) if len(facts) > 1 else None
        if question is None or (solver := self.solver()) is None:
            return True
        return solver.may_hold(question[0], list(facts.values()))

    def question(
        self, lanes: Sequence[Lane], facts: Mapping[int, bool]
    ) -> tuple[Pattern, list[Lane]] | None:
        """The whole of some lanes and then of the facts, unless that is too large."""
        return pattern_of(self._terms, [*lanes, *((cell, 1) for cell in facts)], most=_MOST_NODES)

    def _decide(self, pattern: Pattern) -> bool:
        bits = {
            number: 1 if node.value else 8 * node.width
            for number, node in enumerate(pattern.nodes)
            if node.kind == "variable"
        }
        if not self._agree(pattern, _trials(bits)):
            return False
        functions = [self._terms.functions[n.value] for n in pattern.nodes if n.kind == "apply"]
        is_exact = all(function.compute and function.is_exact for function in functions)
        if is_exact and sum(bits.values()) <= _MOST_ENUMERATED_BITS:
            return self._agree(pattern, _every_input(bits))
        verdict = (solver := self.solver()) and solver.holds(pattern)
        self.gave_up |= solver is not None and verdict is None
        return bool(verdict)

    @quietly
    def _agree(self, pattern: Pattern, variables: Mapping[int, Array]) -> bool:
        old, new = values_of(self._terms, pattern, variables)
        same = old == new
        if format_ := computed_format(self._terms, pattern, pattern.roots[0]):
            nans = [np.isnan(format_.decode(each.astype(format_.storage))) for each in (old, new)]
            same |= nans[0] & nans[1]
        return bool(same.all())


def _trials(bits: Mapping[int, int]) -> dict[int, Array]:
    random, variables = np.random.default_rng(0), {}
    is_noise = np.arange(_TRIALS) % 3 == 0
    for number, size in bits.items():
        shape = (-(-size // 8), _TRIALS)
        noise = random.integers(0, 256, shape, np.uint64)
        bytes_ = np.where(is_noise, noise, random.choice(_EDGES, shape))
        values = (bytes_ << 8 * np.arange(len(bytes_), dtype=np.uint64)[:, None]).sum(axis=0)
        variables[number] = noise[0] & 1 if size == 1 else values
    return variables


def _every_input(bits: Mapping[int, int]) -> dict[int, Array]:
    counter: Array = np.arange(1 << sum(bits.values()), dtype=np.uint64)
    variables = {}
    for number, size in bits.items():
        variables[number] = counter & (1 << size) - 1
        counter = counter >> size
    return variables
