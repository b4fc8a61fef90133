"""The bytes that one execution of an op touches, and three ways to compare them.

Shape(start=p + 256*loop, lengths=(256, 4*n - 256*loop))    # a store under a tail mask
Shape(start=p, lengths=(4*n,), rows=(Rows(8192, r),))       # a copy of r rows

`meet` asks whether two shapes can share a byte, and `covers` whether one holds another whatever
the run-time values are. Where those are few, `spread` lists the bytes of UB themselves.
"""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from itertools import product
from math import prod
from typing import NamedTuple

from xdsl.ir import Operation

from ptoc.analysis.memory.addresses import varies_in
from ptoc.analysis.scalars.affine import Affine, Bounds, Unknown, can_reach
from ptoc.analysis.scalars.inequalities import Inequalities
from ptoc.dialects.loops import is_loop

UB_SPAN = 1 << 18
"""No chip's UB is larger."""
ALL_BYTES = (1 << UB_SPAN) - 1
"""A set of bytes of UB is an integer, with bit k set for the byte at address k."""

_WORD = 1 << 64
_MOST_TRIPS = 1 << 40
"""At one trip a cycle, a longer loop would run for over ten minutes."""
_MOST_TAILS = 1024


class Rows(NamedTuple):
    """The shape repeats at each multiple k of `stride` for which k * step < span."""

    stride: Affine
    span: Affine
    step: int = 1


class Shape(NamedTuple):
    start: Affine
    lengths: tuple[Affine, ...]
    """A row is as long as the least of these, and empty if that is negative."""
    rows: tuple[Rows, ...] = ()
    pattern: int = -1
    """Which of a row's bytes count: bit k for byte k."""


class Placed(NamedTuple):
    """Bytes of UB, where the unknowns of `frame` put them lowest."""

    bytes: int
    frame: frozenset[tuple[Unknown, int]] = frozenset()


def byte_range(low: int, high: int) -> int:
    low, high = max(low, 0), min(high, UB_SPAN)
    return (1 << (high - low)) - 1 << low if low < high else 0


def extent(bytes_: int) -> Bounds:
    """From the first byte of a set up to just after its last."""
    return max((bytes_ & -bytes_).bit_length() - 1, 0), bytes_.bit_length()


def repeat(bytes_: int, stride: int, count: int) -> int:
    """The union of `count` copies of a set, `stride` apart."""
    count, done = min(count, UB_SPAN // stride + 1 if stride else 1), 1
    while done < count:
        more = min(done, count - done)
        bytes_ |= bytes_ << more * stride
        done += more
    return bytes_ if count > 0 else 0


def spread(shape: Shape, scalars: Inequalities, over: Callable[[Unknown], bool]) -> Placed:
    """The bytes that `shape` may hold, as the unknowns that `over` picks take all their values."""
    ranges = {u: scalars.bounds_of_unknown(u) for u in shape.start.terms}
    lowest = _lowest(shape.start, ranges)
    strides = [scalars.bounds(rows.stride) for rows in shape.rows]
    if lowest < -UB_SPAN or any(low < 0 for low, _ in strides):
        return Placed(ALL_BYTES)
    swept = {u: ends for u, ends in ranges.items() if lowest < 0 or over(u)}
    bytes_ = _swept_row(shape, swept, lambda length: scalars.bounds(length)[1])
    for rows, (low, high) in zip(shape.rows, strides, strict=True):
        count = -(-scalars.bounds(rows.span)[1] // rows.step)
        if low < high:
            low, count = 1, (count - 1) * high + 1
        bytes_ = repeat(bytes_, low, count)
    return _placed(bytes_, lowest, shape.start, swept)


def fill(shape: Shape, scalars: Inequalities, loops: Sequence[Operation]) -> Placed:
    """The bytes that `shape` is sure to hold in some iteration of `loops`, which are around it."""
    trips: dict[Unknown, Bounds] = {loop: (0, scalars.trips(loop)[0] - 1) for loop in loops}
    others = [u for u in shape.start.terms if u not in trips]
    if any(high < 0 for _, high in trips.values()) or any(rows.stride.terms for rows in shape.rows):
        return Placed(0)
    if loops and any(varies_in(unknown, loops[-1]) for unknown in others):
        return Placed(0)
    swept = {u: ends for u, ends in trips.items() if u in shape.start.terms}
    lowest = _lowest(shape.start, {u: scalars.bounds_of_unknown(u) for u in others} | swept)
    if lowest < 0 or any(rows.stride.constant < 0 for rows in shape.rows):
        return Placed(0)
    bytes_ = _swept_row(shape, swept, scalars.least)
    for rows in shape.rows:
        bytes_ = repeat(bytes_, rows.stride.constant, -(-scalars.least(rows.span) // rows.step))
    return _placed(bytes_, lowest, shape.start, swept)


def widen(placed: Placed, scalars: Inequalities, over: Callable[[Unknown], bool]) -> Placed:
    """Lets those unknowns of the frame that `over` picks take all their values."""
    bytes_, leaving = placed.bytes, [term for term in placed.frame if over(term[0])]
    for unknown, factor in leaving:
        low, high = scalars.bounds_of_unknown(unknown)
        bytes_ = _clipped(repeat(bytes_, abs(factor), high - low + 1))
    return Placed(bytes_, placed.frame.difference(leaving))


def _lowest(start: Affine, ranges: dict[Unknown, Bounds]) -> int:
    return start.constant + sum(c * ranges[u][c < 0] for u, c in start.terms.items())


def _clipped(bytes_: int) -> int:
    return bytes_ & ALL_BYTES if bytes_.bit_length() > UB_SPAN else bytes_


def _placed(bytes_: int, lowest: int, start: Affine, swept: dict[Unknown, Bounds]) -> Placed:
    frame = frozenset(term for term in start.terms.items() if term[0] not in swept)
    moved = bytes_ << min(lowest, UB_SPAN) if lowest >= 0 else bytes_ >> -lowest
    return Placed(_clipped(moved), frame)


def _swept_row(shape: Shape, swept: dict[Unknown, Bounds], bound: Callable[[Affine], int]) -> int:
    """One row for all values of `swept`, counted from its lowest start."""
    factors = shape.start.terms
    counts = {u: high - low + 1 for u, (low, high) in swept.items()}
    # A tail mask makes the length depend on the counter, so each iteration is taken by itself.
    tails = [u for u in swept if any(u in length.terms for length in shape.lengths)]
    if prod(counts[u] for u in tails) > _MOST_TAILS:
        tails = []
    bytes_ = 0
    for values in product(*(range(swept[u][0], swept[u][1] + 1) for u in tails)):
        fixed = dict(zip(tails, values, strict=True))
        length = min(bound(_substitute(each, fixed)) for each in shape.lengths)
        offset = sum(factors[u] * (at - swept[u][factors[u] < 0]) for u, at in fixed.items())
        if length > 0 and offset < 2 * UB_SPAN:
            bytes_ |= (shape.pattern & (1 << min(length, 2 * UB_SPAN)) - 1) << offset
    for unknown in swept.keys() - tails:
        bytes_ = repeat(bytes_, abs(factors[unknown]), counts[unknown])
    return bytes_


def _substitute(sum_: Affine, values: dict[Unknown, int]) -> Affine:
    known = sum(sum_.terms.get(unknown, 0) * value for unknown, value in values.items())
    return Affine(sum_.constant + known, {u: c for u, c in sum_.terms.items() if u not in values})


def meet(
    first: Shape, second: Shape, scalars: Inequalities, across: Operation | None = None
) -> bool:
    """Whether the two can share a byte.

    That is in one iteration of every loop around both or, given `across`, with `second` in a later
    iteration of that loop.
    """
    sizes = [min(scalars.bounds(each)[1] for each in shape.lengths) for shape in (first, second)]
    if min(sizes) <= 0:
        return False
    terms = [*_row_terms(first, scalars, 1), *_row_terms(second, scalars, -1)]
    shared = dict((first.start - second.start).terms)
    if across is not None:
        if is_loop(across):
            if (last := min(scalars.bounds_of_unknown(across)[1], _MOST_TRIPS)) < 1:
                return False
            terms.append((-second.start.terms.get(across, 0), (1, last)))
        for sign, shape in ((1, first), (-1, second)):
            for unknown, factor in shape.start.terms.items():
                if unknown is not across and varies_in(unknown, across):
                    shared.pop(unknown, None)
                    terms.append((sign * factor, _range(unknown, scalars)))
    terms += [(factor, _range(unknown, scalars)) for unknown, factor in shared.items()]
    gap = first.start.constant - second.start.constant
    if abs(gap) + sum(sizes) + sum(abs(c) * max(map(abs, ends)) for c, ends in terms) >= _WORD // 2:
        terms.append((_WORD, (-_WORD, _WORD)))
    return can_reach(_joined(terms), (1 - sizes[0] - gap, sizes[1] - 1 - gap))


def _range(unknown: Unknown, scalars: Inequalities) -> Bounds:
    low, high = scalars.bounds_of_unknown(unknown)
    return low, min(high, _MOST_TRIPS) if isinstance(unknown, Operation) else high


def _row_terms(shape: Shape, scalars: Inequalities, sign: int) -> Iterator[tuple[int, Bounds]]:
    for rows in shape.rows:
        last = max(scalars.bounds(rows.span)[1] - 1, 0) // rows.step
        low, high = scalars.bounds(rows.stride)
        if low == high:
            yield sign * low, (0, last)
        else:
            yield sign, (min(low, 0) * last, max(high, 0) * last)


def _joined(terms: list[tuple[int, Bounds]]) -> list[tuple[int, Bounds]]:
    """One term for each size of factor, which keeps the search short."""
    sums: dict[int, Bounds] = defaultdict(lambda: (0, 0))
    for factor, ends in terms:
        low, high = ends if factor > 0 else (-ends[1], -ends[0])
        sums[abs(factor)] = sums[abs(factor)][0] + low, sums[abs(factor)][1] + high
    return list(sums.items())


def over_loop(shape: Shape, loop: Operation, scalars: Inequalities) -> Shape | None:
    """Bytes that `shape` is sure to hold in some iteration of `loop`, if they are a shape."""
    found = scalars.span(loop) if is_loop(loop) else None
    stride = shape.start.terms.get(loop, 0)
    if found is None or stride < 0 or shape.pattern != -1:
        return None
    (span, step), rows = found, shape.rows
    if not span.terms:
        span, step = Affine(-(-span.constant // step)), 1
    lengths = tuple(_substitute(each, {loop: 0}) for each in shape.lengths)
    tiles = all(
        each.terms.get(loop) == -stride or (not each.terms and each.constant >= stride)
        for each in shape.lengths
    )
    if stride and stride % step == 0 and tiles:
        tails = (now for now, each in zip(lengths, shape.lengths, strict=True) if each.terms)
        lengths = (span * (stride // step), *tails)
    elif lengths == shape.lengths:
        rows = (*rows, Rows(Affine(stride), span, step))
    else:
        return None
    whole = Shape(_substitute(shape.start, {loop: 0}), lengths, rows)
    return None if depends_on(whole, loop) else whole


def depends_on(shape: Shape, loop: Operation) -> bool:
    """Whether `shape` can differ between the iterations of `loop`."""
    sums = (shape.start, *shape.lengths, *(each for rows in shape.rows for each in rows[:2]))
    return any(varies_in(unknown, loop) for each in sums for unknown in each.terms)


def covers(outer: Shape, inner: Shape, scalars: Inequalities) -> bool:
    """Whether every byte of `inner` is one of `outer`'s."""
    strides = [rows.stride for rows in outer.rows + inner.rows]
    if outer.pattern != -1 or any(each.terms or each.constant < 0 for each in strides):
        return False
    offset = inner.start - outer.start
    unmatched = [rows for rows in inner.rows if rows.span != Affine(1)]
    for rows in sorted(outer.rows, key=lambda rows: -rows.stride.constant):
        first = last = Affine()
        if (stride := rows.stride.constant) and rows.span != Affine(1):
            whole = {u: c // stride for u, c in offset.terms.items() if c % stride == 0}
            first = last = Affine(offset.constant // stride, whole)
            offset -= first * stride
            if same := next((each for each in unmatched if each.stride == rows.stride), None):
                unmatched.remove(same)
                last += same.span + -1
        if scalars.least(first) < 0 or scalars.least(rows.span - last * rows.step) < 1:
            return False
    last = sum(((rows.span + -1) * rows.stride.constant for rows in unmatched), offset)
    return scalars.least(offset) >= 0 and all(
        any(scalars.least(room - last - length) >= 0 for length in inner.lengths)
        for room in outer.lengths
    )
