"""Which of AFTER's hazards are new.

Passes move, merge and multiply ops, so a hazard is not known by its ops. It is known by its kind,
its pipes, its direction and its bytes. Buffers are reused and may move, so in UB it is also known
by the values that the unordered ops load and store, which no right pass changes.
"""

from bisect import bisect_left
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from itertools import accumulate
from typing import Any, NamedTuple

import numpy as np
from xdsl.ir import Operation

from ptoc.dialects.interfaces import effects_of, pipe_of
from ptoc.equivalence.testing._subject import Input, Run, Subject
from ptoc.interpreter.engine.machine import Observer
from ptoc.interpreter.hazards.findings import ByteRange, Hazard
from ptoc.interpreter.hazards.memory import UB_BYTES, Memory
from ptoc.semantics.floats import Array

_KNOWN_BY_VALUES = ("race", "mem-bar")
_EXPLAINED_BY: dict[str | None, tuple[str, ...]] = {
    "WAR": ("WAR", "WAW"),
    "WAW": ("WAR", "WAW", "RAW"),
}
"""Deleting an access in a chain leaves its two neighbours as unordered as it was."""
_WORD = 8
_NO_WORDS = np.zeros(0, np.uint64)
_LEAST_SHARE = 0.25
"""Of an op's values, those that must be known. Dead lanes may change, and a few match by chance."""


class HazardMatcher:
    def __init__(self, before: Subject, after: Subject, *, may_move: bool, is_exact: bool) -> None:
        """`may_move` is about buffers in UB, and `is_exact` about the values that they hold."""
        self._before, self._after = before, after
        self._may_move, self._is_exact = may_move, is_exact
        self._cleared: set[tuple[Operation, Operation | None]] = set()

    def new_by_place(self, expected: Run, actual: Run) -> list[Hazard]:
        old, new = _by_category(expected.hazards), []
        for category, hazards in _by_category(actual.hazards).items():
            alike = category.explained_by(old)
            known = _Ranges(span for each in alike for span in each.ranges)
            # One that has no bytes, such as a flag left set, is known while there are no more.
            are_more = len(_messages(hazards)) > len(_messages(alike))
            for hazard in hazards:
                is_known = all(self._is_among(span, known) for span in hazard.ranges)
                if not is_known or (are_more and not hazard.ranges):
                    new.append(hazard)
        return new

    def new_by_values(self, input_: Input, expected: Run, actual: Run, limit: int) -> list[Hazard]:
        """Runs both sides again. It tells only on data with few equal values."""
        twins = Counter(map(_fingerprint, expected.hazards))
        doubted = {
            key for key, n in Counter(map(_fingerprint, actual.hazards)).items() if n > twins[key]
        }
        doubtful = [
            hazard
            for hazard in actual.hazards
            if hazard.kind in _KNOWN_BY_VALUES
            and _fingerprint(hazard) in doubted
            and (hazard.op, hazard.other) not in self._cleared
        ]
        if not (doubtful and self._is_exact):
            return []
        old, new = _Values(expected.hazards), _Values(doubtful)
        self._before.run(input_, limit, old)
        self._after.run(input_, limit, new)
        found, categories = [], _by_category(expected.hazards)
        for category, hazards in _by_category(doubtful).items():
            known = old.all_of(category.explained_by(categories))
            for hazard in hazards:
                values = [new.of(op, hazard.ranges) for op in _ops(hazard)]
                shares = [_share(each, known) for each in values if len(each)]
                if shares and max(shares) < _LEAST_SHARE:
                    found.append(hazard)
                elif shares:
                    self._cleared.add((hazard.op, hazard.other))
        return found

    def _is_among(self, span: ByteRange, known: "_Ranges") -> bool:
        if self._may_move and span.memory == "UB":
            span = ByteRange("UB", 0, UB_BYTES)
        return known.overlap(span)


class _Category(NamedTuple):
    kind: str
    pipes: frozenset[str]
    direction: str | None
    """A race's later pipe; or, within the vector pipe, which of the two ops store."""

    def explained_by(self, old: "dict[_Category, list[Hazard]]") -> list[Hazard]:
        """Those that a right pass could turn into a hazard of this category."""
        directions = _EXPLAINED_BY.get(self.direction, (self.direction,))
        categories = (self._replace(direction=each) for each in directions)
        return [hazard for category in categories for hazard in old.get(category, ())]


def _by_category(hazards: Iterable[Hazard]) -> dict[_Category, list[Hazard]]:
    found = defaultdict(list)
    for hazard in hazards:
        direction = pipe_of(hazard.op) if hazard.kind == "race" else None
        if hazard.kind == "mem-bar":
            later, earlier = ("W" if "ub" in effects_of(op).writes else "R" for op in _ops(hazard))
            direction = f"{later}A{earlier}"
        found[_Category(hazard.kind, hazard.pipes, direction)].append(hazard)
    return found


def _ops(hazard: Hazard) -> tuple[Operation, Operation]:
    return hazard.op, hazard.other or hazard.op


def _share(values: Array, known: Array) -> float:
    """`known` is sorted."""
    return float(np.mean(np.searchsorted(known, values) < np.searchsorted(known, values, "right")))


def _messages(hazards: Iterable[Hazard]) -> set[str]:
    return {hazard.diagnostic.message for hazard in hazards}


def _fingerprint(hazard: Hazard) -> tuple[Any, ...]:
    other = hazard.other and hazard.other.name
    return hazard.kind, hazard.op.name, other, frozenset(hazard.ranges)


class _Ranges:
    def __init__(self, spans: Iterable[ByteRange]) -> None:
        self._spans = sorted(set(spans))
        ends = ((span.memory, span.high) for span in self._spans)
        self._furthest = list(accumulate(ends, max))

    def overlap(self, span: ByteRange) -> bool:
        starting_before = bisect_left(self._spans, (span.memory, span.high))
        return starting_before > 0 and self._furthest[starting_before - 1] > (span.memory, span.low)


class _Values(Observer):
    """Collects the words of UB that the ops of some hazards load and store."""

    def __init__(self, hazards: Iterable[Hazard]) -> None:
        self._ops = {op for hazard in hazards for op in (hazard.op, hazard.other)}
        self._pending: list[tuple[Memory, Array]] = []
        self._words: defaultdict[Operation, list[tuple[Array, Array]]] = defaultdict(list)

    def accessed(self, op: Operation, memory: Memory, addresses: Array, is_write: bool) -> None:
        if op in self._ops and memory.space == "ub" and len(addresses):
            self._pending.append((memory, addresses))

    def executed(self, op: Operation, operands: Sequence[Any], results: Sequence[Any]) -> None:
        while self._pending:
            memory, addresses = self._pending.pop()
            first = addresses.min() // _WORD
            words = np.zeros(addresses.max() // _WORD + 1 - first, np.uint64)
            words.view(np.uint8)[addresses - first * _WORD] = memory.data[addresses]
            used = np.flatnonzero(words)
            self._words[op].append((first + used, words[used]))

    def of(self, op: Operation, ranges: Iterable[ByteRange]) -> Array:
        """The distinct words, other than zero, that `op` accessed in those bytes."""
        inside = np.zeros(UB_BYTES // _WORD, np.bool_)
        for memory, low, high in ranges:
            if memory == "UB":
                inside[low // _WORD : -(-high // _WORD)] = True
        if not (accesses := self._words[op]):
            return _NO_WORDS
        places, words = (np.concatenate(each) for each in zip(*accesses, strict=True))
        accesses[:] = [(places, words)]
        return np.unique(words[inside[places]])

    def all_of(self, hazards: Iterable[Hazard]) -> Array:
        """Sorted."""
        ranges: defaultdict[Operation, set[ByteRange]] = defaultdict(set)
        for hazard in hazards:
            for op in _ops(hazard):
                ranges[op] |= hazard.ranges
        return np.sort(np.concatenate([_NO_WORDS, *(self.of(*each) for each in ranges.items())]))
