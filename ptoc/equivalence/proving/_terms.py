"""One table of terms for both kernels. Equal numbers stand for equal bytes.

A *cell* names a byte or a mask bit. It is a constant from 0 to 255, a byte of a term, or a symbol
for a byte of input. A *lane* of several cells is one number too: its value if that is a constant
below 2**32, its first cell if the others follow on, and otherwise a term that joins them.
Everything here takes arrays, so that an op makes all of a register's terms at once.
"""

from collections.abc import Callable, Hashable, Iterator
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from xdsl.ir import Operation

from ptoc.equivalence.proving._obstacles import LimitError
from ptoc.semantics.floats import UNSIGNED, Array, FloatFormat, quietly
from ptoc.semantics.form import Form

FIRST_TERM = 1 << 32
FIRST_SYMBOL = 1 << 40
MOST_TERMS = 6_000_000
"""About 200 bytes each."""

_TERM_BITS = 4
"""Terms lie further apart than the widest is long, so that no lane runs from one into the next."""
_INPUT_BITS = 40
_BYTES = np.arange(8)
_SHIFTS = 8 * _BYTES


@dataclass(eq=False)
class Function:
    """What a term applies to its arguments, which are lanes."""

    name: str
    widths: tuple[int, ...]
    """Of the arguments, in bytes."""
    width: int
    compute: Callable[..., Array] | None = None
    """On unsigned arrays. Without it, nothing is known but that it is a function."""
    format: FloatFormat | None = None
    """Set if it computes a float, so that any NaN may stand for the one that it gives."""
    is_test: bool = False
    """It gives 0 or 1."""
    is_exact: bool = True
    """`compute` gives what the device does, to the last bit."""
    commutes: bool = False
    folds: "Function | None" = None
    """An associative and commutative function, of which this is a chain over its arguments."""
    form: Form | None = None
    """The vector op that it is a lane of, under `ctrl`; `output` says which of its results."""
    ctrl: int = 0
    output: int = 0
    scalar_op: Operation | None = None
    number: int = -1
    known: dict[Any, int] = field(default_factory=dict, repr=False)


@dataclass(frozen=True)
class Input:
    """A run of symbols."""

    kind: str
    """"argument", "block", "blocks", "ub", "gm", or "unknown" for what no launch can choose."""
    source: Any = None
    """The argument's position, or the read of GM."""
    is_count: bool = False
    varies: bool = False
    """It stands for another value in each trip of a loop."""


class Growing:
    """An array to append to."""

    def __init__(self, dtype: type, *shape: int) -> None:
        self.data: Array = np.zeros((64, *shape), dtype)
        self.size = 0

    def append(self, values: Any, count: int) -> None:
        end = self.size + count
        if end > len(self.data):
            larger = np.zeros((end + end // 2, *self.data.shape[1:]), self.data.dtype)
            larger[: self.size] = self.data[: self.size]
            self.data = larger
        self.data[self.size : end] = values
        self.size = end


def term_index(lanes: Any) -> Any:
    return (lanes - FIRST_TERM) >> _TERM_BITS


def term_at(index: Any) -> Any:
    return FIRST_TERM + (index << _TERM_BITS)


def byte_of(lanes: Any) -> Any:
    """Where in its term each lane starts."""
    return lanes & ((1 << _TERM_BITS) - 1)


def is_term(lanes: Any) -> Any:
    return (lanes >= FIRST_TERM) & (lanes < FIRST_SYMBOL)


def constant_cells(values: Array, width: int) -> Array:
    return np.asarray(values.astype(np.int64)[:, None] >> _SHIFTS[:width] & 0xFF)


def join_bytes(*parts: Array) -> Array:
    return np.stack(parts, axis=-1).view(UNSIGNED[len(parts)])[..., 0]


class Terms:
    def __init__(self) -> None:
        self.functions: list[Function] = []
        self._functions: dict[Hashable, Function] = {}
        self.clear()

    def clear(self) -> None:
        """Forgets the terms and symbols. The functions keep their numbers."""
        for function in self.functions:
            function.known.clear()
        self.inputs: list[Input] = []
        self.batches: list[tuple[int, Function, Operation | None]] = []
        """Terms are made in batches: the first one's index, their function, and the op."""
        self.op: Operation | None = None
        """The op that is running."""
        self._inputs: dict[Hashable, int] = {}
        self._numbers, self._starts = Growing(np.int32), Growing(np.int64)
        self._arguments = Growing(np.int64)

    def __len__(self) -> int:
        return self._numbers.size

    def function(self, key: Hashable, make: Callable[[], Function]) -> Function:
        """Equal keys must mean the same function."""
        function = self._functions.get(key)
        if function is None:
            function = self._functions[key] = make()
            function.number = len(self.functions)
            self.functions.append(function)
        return function

    def unknown(self, key: Hashable, widths: tuple[int, ...], width: int) -> Function:
        return self.function((key, widths, width), lambda: Function("unknown", widths, width))

    def symbols(self, key: Hashable, input_: Input) -> int:
        """The first of as many symbols as are needed. Equal keys give the same ones."""
        number = self._inputs.setdefault(key, len(self.inputs))
        self.inputs[number : number + 1] = [input_]
        return (number + 1) << _INPUT_BITS

    def input_of(self, symbol: int) -> tuple[Input, int]:
        """And the symbol's place in it."""
        number, place = divmod(symbol, 1 << _INPUT_BITS)
        return self.inputs[number - 1], place

    def numbers(self, lanes: Array) -> Array:
        """The number of each lane's function, and -1 for constants and symbols."""
        found = self._numbers.data.take(term_index(lanes), mode="clip")
        return np.where(is_term(lanes), found, -1)

    def function_of(self, lane: int) -> Function | None:
        if FIRST_TERM <= lane < FIRST_SYMBOL:
            return self.functions[int(self._numbers.data[term_index(lane)])]
        return None

    def arguments(self, lanes: Array, function: Function) -> Array:
        """A row for each lane. It means nothing where the lane is no term of `function`."""
        starts = self._starts.data.take(term_index(lanes), mode="clip")
        places = starts[:, None] + np.arange(len(function.widths))
        return np.asarray(self._arguments.data.take(places, mode="clip"))

    def arguments_of(self, lane: int, function: Function) -> list[int]:
        start = self._starts.data[term_index(lane)]
        return list(self._arguments.data[start : start + len(function.widths)].tolist())

    def leaves(self, lane: int) -> Iterator[int]:
        """The symbols that a lane depends on: the first of each run of them."""
        pending, seen = [lane], set()
        while pending:
            if (lane := pending.pop()) in seen:
                continue
            seen.add(lane)
            if function := self.function_of(lane):
                pending += self.arguments_of(lane, function)
            elif lane >= FIRST_SYMBOL:
                yield lane

    def lanes(self, cells: Array) -> Array:
        """Takes a row of cells for each lane."""
        width, first = cells.shape[1], cells[:, 0]
        if width == 1:
            return first
        follows = cells - first[:, None] == _BYTES[:width]
        if follows.all() and first.min(initial=FIRST_TERM) >= FIRST_TERM:
            return first
        constant = (cells.max(axis=1) <= 0xFF) & ~cells[:, 4:].any(axis=1)
        lanes = np.where(constant, (cells << _SHIFTS[:width]).sum(axis=1), first)
        mixed = ~(constant | (follows.all(axis=1) & (first >= FIRST_TERM)))
        if mixed.any():
            lanes[mixed] = self.make(self.joiner(width), cells[mixed])
        return lanes

    def cells(self, lanes: Array, width: int) -> Array:
        """The inverse of `lanes`."""
        cells = np.where(
            (lanes < FIRST_TERM)[:, None],
            constant_cells(lanes, width),
            lanes[:, None] + _BYTES[:width],
        )
        if width > 1:
            joiner = self.joiner(width)
            joined = self.numbers(lanes) == joiner.number
            if joined.any():
                cells[joined] = self.arguments(lanes[joined], joiner)
        return cells

    def joiner(self, width: int) -> Function:
        return self.function(
            ("join", width), lambda: Function("join", (1,) * width, width, join_bytes)
        )

    def selector(self, width: int, is_test: bool = False) -> Function:
        return self.function(
            ("select", width, is_test),
            lambda: Function("select", (1, width, width), width, np.where, is_test=is_test),
        )

    def apply(self, function: Function, *arguments: Array) -> Array:
        """The cells of `function` on each row of lanes. Constants are worked out."""
        if function.commutes:
            first, second, *rest = arguments
            arguments = (np.minimum(first, second), np.maximum(first, second), *rest)
        rows = np.empty((max(map(len, arguments)), len(arguments)), np.int64)
        for column, argument in enumerate(arguments):
            rows[:, column] = argument
        return self.apply_to_rows(function, rows)

    def apply_to_rows(self, function: Function, rows: Array) -> Array:
        width = function.width
        if function.compute is None or not function.is_exact:
            return self.make(function, rows)[:, None] + _BYTES[:width]
        constant = rows.max(axis=1) < FIRST_TERM
        if not constant.any():
            return self.make(function, rows)[:, None] + _BYTES[:width]
        cells = np.empty((len(rows), width), np.int64)
        cells[constant] = constant_cells(evaluate(function, rows[constant]), width)
        cells[~constant] = self.make(function, rows[~constant])[:, None] + _BYTES[:width]
        return cells

    def select(self, tests: Array, yes: Array, no: Array, is_test: bool = False) -> Array:
        """Takes a mask bit and two rows of cells for each lane."""
        cells = np.where((tests == 0)[:, None], no, yes)
        if tests.max(initial=0) <= 1:
            return cells
        unsure = (tests > 1) & (yes != no).any(axis=1)
        tests, width = tests[unsure], yes.shape[1]
        yes = self.given(tests, True, self.lanes(yes[unsure]), width, is_test)
        no = self.given(tests, False, self.lanes(no[unsure]), width, is_test)
        chosen = self.apply(self.selector(width, is_test), tests, yes, no)
        if is_test:
            chosen = np.where(((yes == 1) & (no == 0))[:, None], tests[:, None], chosen)
        cells[unsure] = chosen
        return cells

    def given(
        self, tests: Array, truth: bool, lanes: Array, width: int, is_test: bool = False
    ) -> Array:
        """The lanes where each one's test is known to be `truth`: a select on it is one arm."""
        selector = self.selector(width, is_test)
        selects = (self.numbers(lanes) == selector.number) & (byte_of(lanes) == 0)
        if not selects.any():
            return lanes
        arguments = self.arguments(lanes, selector)
        return np.where(selects & (arguments[:, 0] == tests), arguments[:, 2 - truth], lanes)

    def make(self, function: Function, rows: Array) -> Array:
        """The term of `function` on each row, which is the same whenever it is asked for."""
        count, arity = rows.shape
        if not count:
            return np.zeros(0, np.int64)
        rows = np.ascontiguousarray(rows, np.int64)
        keys = (rows if arity == 1 else rows.view(f"V{8 * arity}"))[:, 0].tolist()
        known, first = function.known, len(self)
        before = len(known)
        offset = first - before
        # A key that is new gets the next index, as the table grows by one with each.
        indices = np.array([known.setdefault(key, len(known) + offset) for key in keys], np.int64)
        if made := len(known) - before:
            if first + made > MOST_TERMS:
                raise LimitError(f"the kernels compute more than {MOST_TERMS:,} terms", self.op)
            if made < count:
                fresh, is_new = np.empty((made, arity), np.int64), indices >= first
                fresh[indices[is_new] - first] = rows[is_new]
                rows = fresh
            self._numbers.append(function.number, made)
            self._starts.append(self._arguments.size + arity * np.arange(made), made)
            self._arguments.append(rows.ravel(), made * arity)
            self.batches.append((first, function, self.op))
        return np.asarray(term_at(indices))


@quietly
def evaluate(function: Function, rows: Array) -> Array:
    """`function` on each row of numbers. One that cannot be computed is given some values."""
    if function.compute is None:
        salts = scramble(np.arange(len(function.widths)) + (function.number << 32))
        mixed = scramble(scramble(rows.astype(np.uint64) + salts).sum(axis=1))
        return np.asarray(mixed >> (64 - (1 if function.is_test else 8 * function.width)))
    columns = (rows[:, at].astype(UNSIGNED[width]) for at, width in enumerate(function.widths))
    return np.asarray(function.compute(*columns)).astype(np.uint64)


def scramble(numbers: Array) -> Array:
    """A hash of each number."""
    mixed = numbers.astype(np.uint64) + np.uint64(0x9E3779B97F4A7C15)
    for shift, factor in ((30, 0xBF58476D1CE4E5B9), (27, 0x94D049BB133111EB)):
        mixed = (mixed ^ (mixed >> shift)) * np.uint64(factor)
    return np.asarray(mixed ^ (mixed >> 31))
