"""Chains of an associative and commutative function, as sums, extremes and histograms are.

max(max(a, b), c) and max(c, vcmax(b, a))   # the same operands, and so equal
"""

from collections import Counter, defaultdict
from collections.abc import Callable, Hashable
from heapq import heappop, heappush

import numpy as np

from ptoc.equivalence.proving._samples import Samples
from ptoc.equivalence.proving._terms import (
    FIRST_TERM,
    Function,
    Input,
    Terms,
    byte_of,
    evaluate,
    is_term,
)
from ptoc.semantics.floats import Array

_IDEMPOTENT = ("vmax", "vmin", "and", "or")

Goal = tuple[int, int, int]
"""A lane of BEFORE's, one of AFTER's, and their width."""


class Chains:
    def __init__(
        self, terms: Terms, samples: Samples, equal: Callable[[Array, Array, int], Array]
    ) -> None:
        self._terms, self._samples, self._equal = terms, samples, equal
        self._distributes: dict[tuple[Function, Function, Function], bool] = {}
        self._bags: dict[Hashable, list[Goal] | None] = {}

    def pair_operands(self, old: int, new: int, fold: Function) -> list[Goal] | None:
        """Goals from which it follows that two chains are equal, if there seem to be such."""
        weights = self._operands(old, new, fold)
        if old in weights and new in weights:
            return None
        constants = [_neutral(fold)] * 2
        for lane in [lane for lane in weights if lane < FIRST_TERM]:
            for side, times in enumerate(weights.pop(lane)):
                constants[side] = _fold_in(fold, constants[side], lane, times)
        if constants[0] != constants[1]:
            return None
        if fold.name in _IDEMPOTENT:
            return self._cover(weights, fold.width)
        surplus = {lane: ours - theirs for lane, (ours, theirs) in weights.items()}
        counted = self._cancel_counts(surplus) if fold.name == "vadd" else []
        paired = self._pair_off({(lane,): times for lane, times in surplus.items()}, fold.width)
        return None if counted is None or paired is None else counted + paired

    def _operands(self, old: int, new: int, fold: Function) -> dict[int, list[int]]:
        """How often each operand occurs on either side. What both have as often may be left out."""
        terms, cancels = self._terms, fold.name not in _IDEMPOTENT
        pending: dict[tuple[int, int], list[int]] = defaultdict(lambda: [0, 0])
        heap: list[tuple[int, int, int]] = []
        leaves: dict[int, dict[int, list[int]]] = defaultdict(dict)

        def add(lane: int, cast: int, times: list[int]) -> None:
            """`cast` is the number of a function that is yet to be applied to the lane, or -1."""
            if (lane, cast) not in pending:
                # Each is taken after all of its users, which are later terms, and so only once.
                heappush(heap, (-lane if is_term(lane) else lane, lane, cast))
            counts = pending[lane, cast]
            counts[:] = counts[0] + times[0], counts[1] + times[1]

        add(old, -1, [1, 0])
        add(new, -1, [0, 1])
        while heap:
            _, lane, cast = heappop(heap)
            times = pending.pop((lane, cast))
            if cancels and times[0] == times[1]:
                continue
            function = self._whole(
                lane, fold.width if cast < 0 else terms.functions[cast].widths[0]
            )
            if function and function.folds and self._is_link(function.folds, cast, fold):
                for operand in terms.arguments_of(lane, function):
                    add(operand, cast, times)
            elif function and cast < 0 and self._hides_chain(lane, function, fold):
                add(terms.arguments_of(lane, function)[0], function.number, times)
            else:
                assert lane not in leaves[cast]
                leaves[cast][lane] = times
        weights = leaves.pop(-1, {})
        for cast, found in leaves.items():
            lanes = terms.lanes(terms.apply(terms.functions[cast], np.array(list(found))))
            for lane, times in zip(lanes.tolist(), found.values(), strict=True):
                known = weights.get(lane, [0, 0])
                weights[lane] = [known[0] + times[0], known[1] + times[1]]
        return weights

    def _whole(self, lane: int, width: int) -> Function | None:
        function = self._terms.function_of(lane)
        return function if function and function.width == width and not byte_of(lane) else None

    def _hides_chain(self, lane: int, function: Function, fold: Function) -> bool:
        if function.name != "vcvt":
            return False
        inner = self._whole(self._terms.arguments_of(lane, function)[0], function.widths[0])
        return bool(inner and inner.folds and self._is_link(inner.folds, function.number, fold))

    def _is_link(self, inner: Function, cast: int, fold: Function) -> bool:
        """Whether a term of `inner` under `cast` is `fold` on its operands under `cast`."""
        if cast < 0:
            return inner is fold
        terms = self._terms
        key = (inner, outer := terms.functions[cast], fold)
        if key not in self._distributes:
            self._distributes[key] = False
            first = terms.symbols("any lanes", Input("unknown"))
            x, y = np.array([first]), np.array([first + 16])
            whole = terms.apply(outer, terms.apply(inner, x, y)[:, 0])[:, 0]
            parts = terms.apply(fold, *(terms.apply(outer, each)[:, 0] for each in (x, y)))[:, 0]
            self._distributes[key] = inner.name == fold.name and bool(
                self._equal(parts, whole, fold.width)[0]
            )
        return self._distributes[key]

    def _cover(self, weights: dict[int, list[int]], width: int) -> list[Goal] | None:
        """Each operand of one side needs an equal on the other, which may serve several."""
        if all(all(times) for times in weights.values()):
            return []
        keys = dict(zip(weights, self._samples.keys(np.array(list(weights)), width), strict=True))
        sides = [
            {keys[lane]: lane for lane, times in weights.items() if times[side]} for side in (0, 1)
        ]
        goals = []
        for lane, times in weights.items():
            if not all(times):
                side = 0 if times[0] else 1
                if (partner := sides[1 - side].get(keys[lane])) is None:
                    return None
                goals.append((partner, lane, width) if side else (lane, partner, width))
        return goals

    def _pair_off(self, surplus: dict[tuple[int, ...], int], width: int) -> list[Goal] | None:
        """Takes how much oftener BEFORE has each tuple of lanes than AFTER."""
        items = [item for item, times in surplus.items() if times]
        if not items:
            return []
        columns = [self._samples.keys(column, width) for column in np.array(items).T]
        sides: dict[Hashable, tuple[list[tuple[int, ...]], ...]] = defaultdict(lambda: ([], []))
        for item, *key in zip(items, *columns, strict=True):
            sides[abs(surplus[item]), *key][surplus[item] < 0].append(item)
        if any(len(ours) != len(theirs) for ours, theirs in sides.values()):
            return None
        return [
            (old, new, width)
            for ours, theirs in sides.values()
            for pair in zip(sorted(ours), sorted(theirs), strict=True)
            for old, new in zip(*pair, strict=True)
        ]

    def _cancel_counts(self, surplus: dict[int, int]) -> list[Goal] | None:
        """Takes out what histograms add to a bin, which depends only on all their samples."""
        terms, goals = self._terms, []
        bins: dict[tuple[Function, int], dict[int, int]] = defaultdict(dict)
        for lane in list(surplus):
            if (function := self._whole(lane, 2)) and function.name == "count":
                bag, bin_ = terms.arguments_of(lane, function)
                bins[function, bin_][bag] = surplus.pop(lane)
        for bags in bins.values():
            key = frozenset(bags.items())
            if key not in self._bags:
                samples: Counter[tuple[int, ...]] = Counter()
                for bag, times in bags.items():
                    function = terms.function_of(bag)
                    assert function is not None
                    cells = terms.arguments_of(bag, function)
                    for sample in zip(cells[0::2], cells[1::2], strict=True):
                        samples[sample] += times
                self._bags[key] = self._pair_off(samples, 1)
            if (found := self._bags[key]) is None:
                return None
            goals += found
        return goals


def _neutral(fold: Function) -> int:
    if fold.name == "and":
        return 1 if fold.is_test else 0xFF
    if fold.form is None or fold.name not in ("vmax", "vmin"):
        return int(fold.name == "vmul")
    element, least = fold.form.operand(0), fold.name == "vmax"
    if element.integer:
        limits = np.iinfo(element.integer)
        return int(limits.min if least else limits.max) % (1 << 8 * element.width)
    return int(element.encode(np.array([-np.inf if least else np.inf]))[0])


def _fold_in(fold: Function, total: int, value: int, times: int) -> int:
    """`total` folded with `value` so many times, by doubling."""
    while times:
        rows = np.array([[total, value], [value, value]], np.uint64)
        more, value = evaluate(fold, rows).tolist()
        total, times = more if times & 1 else total, times >> 1
    return total
