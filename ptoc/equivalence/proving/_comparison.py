"""Proves cells of BEFORE and AFTER equal, where their terms are not the same.

A goal is a pair of lanes, and goals of one form are taken together. Three steps reduce a goal to
smaller ones: the same function on equal arguments; a chain of an associative function on equal
operands, in any order; and a lemma about the top few terms of both. The samples choose the step.
"""

from collections import Counter, defaultdict
from collections.abc import Generator, Iterator
from heapq import heappop, heappush
from itertools import chain

import numpy as np

from ptoc.equivalence.proving._chains import Chains
from ptoc.equivalence.proving._lemmas import Lemmas
from ptoc.equivalence.proving._obstacles import Budget
from ptoc.equivalence.proving._patterns import Lane, Pattern, children_of, match, pattern_of
from ptoc.equivalence.proving._samples import Samples
from ptoc.equivalence.proving._terms import FIRST_TERM, Function, Terms, byte_of, is_term
from ptoc.semantics.floats import Array

_Goals = tuple[Array, Array, int]
"""Lanes of BEFORE, lanes of AFTER, and their width."""
_Proving = Generator[_Goals, Array, Array]
"""Yields goals, and is sent which hold. Chains of terms are too deep for Python's own stack."""

_NEAR = 160
"""How many terms below each lane a lemma may look."""
_DEPTHS = (0, 1, 2, 4, _NEAR)
"""Past how many terms that both sides have."""
_MOST_FAILURES = 2
"""Of goals of one form, before the rest are given up."""


class Comparison:
    def __init__(self, terms: Terms, lemmas: Lemmas, budget: Budget) -> None:
        self._terms, self._lemmas, self._budget = terms, lemmas, budget
        self.samples = Samples(terms, budget)
        self._chains = Chains(terms, self.samples, self.equal_lanes)
        self._verdicts: dict[int, dict[tuple[int, int], bool]] = defaultdict(dict)
        self._useful: dict[tuple[int, int], list[Pattern]] = defaultdict(list)
        """The lemmas that were found for two functions."""
        self.failures: list[tuple[int, int, int]] = []
        """Goals that failed, each before those that depend on it."""

    def equal(self, old: Array, new: Array) -> Array:
        """Which cells are proved equal."""
        return self._drive(self._cells(old, new))

    def equal_lanes(self, old: Array, new: Array, width: int) -> Array:
        return self._drive(self._lanes(old, new, width))

    def _drive(self, root: _Proving) -> Array:
        stack: list[_Proving] = [root]
        answer: Array | None = None
        while stack:
            try:
                goals = next(stack[-1]) if answer is None else stack[-1].send(answer)
                stack.append(self._lanes(*goals))
                answer = None
            except StopIteration as done:
                stack.pop()
                answer = done.value
        assert answer is not None
        return answer

    def _cells(self, old: Array, new: Array) -> _Proving:
        """Where BEFORE has all of a term's bytes in a row, they are one goal."""
        terms, proved = self._terms, old == new
        single = ~proved
        starts = np.flatnonzero(is_term(old) & (byte_of(old) == 0))
        widths = np.array([function.width for function in terms.functions] or [1])
        widths = widths[terms.numbers(old[starts])]
        for width in (2, 4, 8):
            places = starts[(widths == width) & (starts + width <= len(old)), None] + np.arange(
                width
            )
            is_whole = (old[places] - old[places[:, :1]] == np.arange(width)).all(axis=1)
            if len(places := places[is_whole & single[places].any(axis=1)]):
                holds = yield old[places[:, 0]], terms.lanes(new[places]), width
                proved[places[holds]] = True
                single[places] = False
        if single.any():
            proved[single] = yield old[single], new[single], 1
        return np.asarray(proved)

    def _lanes(self, old: Array, new: Array, width: int) -> _Proving:
        proved: Array = old == new
        verdicts = self._verdicts[width]
        pairs = list(zip(old[~proved].tolist(), new[~proved].tolist(), strict=True))
        if fresh := [pair for pair in dict.fromkeys(pairs) if pair not in verdicts]:
            self._budget.check()
            ours, theirs = np.array(fresh).T
            holds, agree = np.zeros(len(fresh), np.bool_), self.samples.agree(ours, theirs, width)
            forms = self._terms.numbers(ours) * (1 << 24) + self._terms.numbers(theirs)
            for form in np.unique(forms[agree]):
                alike = np.flatnonzero(agree & (forms == form))
                holds[alike] = yield from self._alike(ours[alike], theirs[alike], width)
            verdicts.update(zip(fresh, holds.tolist(), strict=True))
            if not holds.all():
                self.failures.append((*fresh[int(holds.argmin())], width))
        proved[~proved] = [verdicts[pair] for pair in pairs]
        return np.asarray(proved)

    def _alike(self, old: Array, new: Array, width: int) -> _Proving:
        """For goals with one function on each side."""
        proved: Array = np.zeros(len(old), np.bool_)
        ours, theirs = (self._terms.function_of(int(lanes[0])) for lanes in (old, new))
        for step in (self._byte_by_byte, self._congruent, self._regrouped, self._by_lemmas):
            left = np.flatnonzero(~proved)
            if len(left):
                proved[left] = yield from step(old[left], new[left], width, ours, theirs)
        return proved

    def _byte_by_byte(
        self, old: Array, new: Array, width: int, ours: Function | None, theirs: Function | None
    ) -> _Proving:
        terms = self._terms
        if width == 1 or (ours is not None and ours is not terms.joiner(width)):
            return np.zeros(len(old), np.bool_)
        proved = yield from self._cells(*(terms.cells(each, width).ravel() for each in (old, new)))
        return np.asarray(proved.reshape(-1, width).all(axis=1))

    def _congruent(
        self, old: Array, new: Array, width: int, ours: Function | None, theirs: Function | None
    ) -> _Proving:
        if ours is None or ours is not theirs or ours.name == "join":
            return np.zeros(len(old), np.bool_)
        left, right = (self._terms.arguments(each, ours) for each in (old, new))
        if ours.commutes:
            agree = self.samples.agree(left.ravel(), right.ravel(), ours.widths[0])
            right = np.where(agree.reshape(-1, 2).all(axis=1, keepdims=True), right, right[:, ::-1])
        widths = np.array(ours.widths)
        goals = [
            (left[:, widths == each], right[:, widths == each], each) for each in set(ours.widths)
        ]
        return (yield from self._all_of(byte_of(old) == byte_of(new), goals))

    def _all_of(self, rows: Array, goals: list[_Goals]) -> _Proving:
        """Which of `rows` have all their goals proved. Each array has one or more lanes a row."""
        for is_proof in (False, True):
            for old, new, width in goals:
                if not (count := np.count_nonzero(rows)):
                    return rows
                left, right = old[rows].ravel(), new[rows].ravel()
                if is_proof and width == 1 and len(left) > 8 * count:
                    holds = yield from self._cells(left, right)
                elif is_proof:
                    holds = yield left, right, width
                else:
                    holds = self.samples.agree(left, right, width)
                rows[rows] = holds.reshape(count, -1).all(axis=1)
        return rows

    def _regrouped(
        self, old: Array, new: Array, width: int, ours: Function | None, theirs: Function | None
    ) -> _Proving:
        proved = np.zeros(len(old), np.bool_)
        fold = (ours and ours.folds) or (theirs and theirs.folds)
        if not fold or fold.width != width or (fold.format and not (ours and ours.format)):
            return proved
        goals: dict[int, list[tuple[int, int, int]]] = defaultdict(list)
        for row, pair in enumerate(zip(old.tolist(), new.tolist(), strict=True)):
            self._budget.check()
            operands = self._chains.pair_operands(*pair, fold)
            proved[row] = operands is not None
            for left, right, size in operands or ():
                goals[size].append((row, left, right))
        for size, found in goals.items():
            rows, lefts, rights = np.array(found).T
            holds = yield lefts, rights, size
            proved[rows[~holds]] = False
        return proved

    def _by_lemmas(
        self, old: Array, new: Array, width: int, ours: Function | None, theirs: Function | None
    ) -> _Proving:
        proved, given_up = np.zeros((2, len(old)), np.bool_)
        useful = self._useful[ours.number if ours else -1, theirs.number if theirs else -1]

        def apply(pattern: Pattern) -> _Proving:
            fits, twins = match(self._terms, pattern, [old, new])
            return self._all_of(fits & ~proved, twins)

        for pattern in list(useful):
            if pattern.nodes[pattern.roots[0]].width == width and not proved.all():
                proved |= yield from apply(pattern)
        while not (proved | given_up).all() and np.count_nonzero(given_up) < _MOST_FAILURES:
            row = int((proved | given_up).argmin())
            for pattern in self._candidates((int(old[row]), width), (int(new[row]), width)):
                if self._lemmas.holds(pattern):
                    proved |= yield from apply(pattern)
                if proved[row]:
                    useful[:] = [pattern, *useful[:15]]
                    break
            given_up[row] = not proved[row]
        return proved

    def _candidates(self, old: Lane, new: Lane) -> Iterator[Pattern]:
        """Lemmas that would settle a goal, the smallest first."""
        ours, theirs = self._near(old), self._near(new)
        keys = self._keys([*ours, *theirs])
        nearest = {keys[lane]: lane for lane in reversed(ours) if lane != old}
        twins = {
            lane: nearest[keys[lane]]
            for lane in theirs
            if lane != new and lane not in ours and keys[lane] in nearest
        }
        # A side may do nothing but pass on what the other has further down.
        variants: list[tuple[list[Lane], dict[Lane, Lane]]] = [([], {})]
        if new in ours or old in theirs:
            variants.insert(0, ([new if new in ours else old], {}))
        if new not in ours and keys[new] in nearest:
            variants.append(([new], {new: nearest[keys[new]]}))
        below = [lane for lane in theirs if keys[lane] == keys[old] and lane not in (new, *ours)]
        if below:
            variants.append(([old], {below[0]: old}))
        seen = set()
        for depth in _DEPTHS:
            for leaves, extra in variants:
                for pairs in ({**twins, **extra}, extra):
                    shared = {*(lane for lane in theirs if lane in ours), *chain(*pairs.items())}
                    stops = self._stops((old, new), leaves, shared, depth)
                    kept = {a: b for a, b in pairs.items() if a in stops and b in stops}
                    built = pattern_of(self._terms, [old, new], stops, kept)
                    if built and built[0] not in seen:
                        seen.add(built[0])
                        yield built[0]

    def _near(self, root: Lane) -> dict[Lane, None]:
        """The terms at and below a lane, the nearest first."""
        found = [root]
        known = dict.fromkeys(found)
        for lane in found:
            for child in children_of(self._terms, *lane) if len(found) < _NEAR else ():
                if child not in known and child[0] >= FIRST_TERM:
                    known[child] = None
                    found.append(child)
        return known

    def _keys(self, lanes: list[Lane]) -> dict[Lane, tuple[int, bytes]]:
        keys: dict[Lane, tuple[int, bytes]] = {}
        for width in Counter(width for _, width in lanes):
            alike = [lane for lane in lanes if lane[1] == width]
            found = self.samples.keys(np.array([lane for lane, _ in alike]), width)
            keys |= {lane: (width, key) for lane, key in zip(alike, found, strict=True)}
        return keys

    def _stops(
        self, roots: tuple[Lane, Lane], leaves: list[Lane], shared: set[Lane], depth: int
    ) -> set[Lane]:
        """Where a lemma has variables: at `leaves`, and past `depth` terms that are shared."""
        spare = dict.fromkeys(roots, depth)
        heap = sorted((-lane, width) for lane, width in spare)
        stops: set[Lane] = set()
        while heap:
            number, width = heappop(heap)
            lane = (-number, width)
            below = children_of(self._terms, *lane)
            is_part = len(below) == 1 and below[0][0] == lane[0] - byte_of(lane[0])
            counts = lane in shared and lane not in roots and not (is_part and below[0] in shared)
            is_far = len(spare) > 2 * _NEAR
            if lane in leaves or not below or is_far or (counts and not spare[lane]):
                stops.add(lane)
                continue
            for child in below:
                if child not in spare:
                    heappush(heap, (-child[0], child[1]))
                spare[child] = max(spare.get(child, 0), spare[lane] - counts)
        return stops
