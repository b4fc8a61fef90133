"""Which slice of which tile a core works on at each step, as the kernel computes it."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

from ptoc import frontend as pto
from ptoc.matmul.emit._traced import Launch, Span, branch, counted, larger, part, smaller
from ptoc.matmul.emit.kernel_plan import Integer, KernelPlan, ceil_div
from ptoc.matmul.model.problem import Stack, depth_step
from ptoc.matmul.model.work import SLICES_PER_SCALE_LOAD


def share_depth(k: Integer, plan: KernelPlan) -> Integer:
    """How much of K one core of a split takes."""
    step, splits = depth_step(plan.form), plan.tiling.splits
    return k if splits == 1 else ceil_div(k, splits * step) * step


def run_length(plan: KernelPlan) -> int:
    """How many slices make a run, whose MX scales are loaded at once."""
    return SLICES_PER_SCALE_LOAD if plan.form.microscaled and not plan.tiling.flushes else 1


def each_group(launch: Launch, action: Callable[[Integer, Span], None]) -> None:
    """Gives each group that is not empty, and its rows. Without groups, all of M is one."""
    m = launch.sizes.m
    if launch.plan.form.stack is not Stack.GROUPED:
        action(0, Span(0, m))
        return
    top = pto.Variable(pto.constant(0, pto.i64))
    for index in counted(launch.sizes.count):
        # The counts are data. Whatever they are, no row beyond M is touched.
        rows = smaller(launch.arguments["group_rows"][index], m - top.value)
        with pto.when(rows > 0):
            action(index, Span(top.value, rows))
            top.value += rows


@dataclass(frozen=True)
class Hand:
    """The items that one core has been dealt."""

    first: Integer
    stride: Integer
    turns: Integer
    earlier: Integer
    """How many it had from the deals before this one."""

    def item(self, turn: Integer) -> Integer:
        return self.first + turn * self.stride


class Dealer:
    """Deals items to the cores in turn. A deal starts with the core that the last one left out."""

    def __init__(self, core: Integer, cores: Integer) -> None:
        self._cores, self._next = cores, pto.Variable(core)
        self._taken = pto.Variable(pto.constant(0, pto.i64))

    @classmethod
    def to_blocks(cls) -> "Dealer":
        return cls(pto.ops.get_block_idx(), pto.ops.get_block_num())

    def deal(self, items: Integer) -> Hand:
        first = self._next.value
        turns = ceil_div(items - first, self._cores)
        hand = Hand(first, self._cores, turns, self._taken.value)
        self._next.value, self._taken.value = hand.item(turns) - items, hand.earlier + turns
        return hand


@dataclass(frozen=True)
class Tile:
    """An item: one share of K, for one tile of C."""

    turn: Integer
    product: Integer
    """Its place in the batch, or its group."""
    share: Integer
    m: Span
    n: Span
    k: Span
    row: Integer
    """Its first, in all of C."""
    slices: Integer
    first_run: Integer
    starts_sweep: Integer
    """The resident operand changes before this tile."""
    ends_sweep: Integer


@dataclass(frozen=True)
class Run:
    """The slices whose MX scales are in L1 together."""

    number: Integer
    k: Span
    starts: Integer
    ends: Integer


@dataclass(frozen=True)
class Step:
    """One slice of one tile. A short last share of K has steps that are not `live`."""

    tile: Tile
    number: Integer
    turn: Integer
    """How many tiles this core has had before this one."""
    live: Integer
    k: Span
    slice: Integer
    is_first_slice: Integer
    is_last_slice: Integer
    run: Run | None


Action = Callable[[Step], None]
Body = Callable[[Step, Callable[[Action], None]], None]
"""Takes a step, and a function that does something with the next step if there is one."""


class Schedule:
    """One block's part of a group, or of the whole problem, however many blocks there are."""

    def __init__(self, launch: Launch, dealer: Dealer, group: Integer, rows: Span) -> None:
        plan, tiling, sizes = launch.plan, launch.plan.tiling, launch.sizes
        self._plan, self._sizes, self._group, self._rows = plan, sizes, group, rows
        self._band = max(1, round(math.sqrt(plan.cores * tiling.n1 / tiling.m1)))
        self._tiles_m, self._tiles_n = ceil_div(rows.size, tiling.m1), ceil_div(sizes.n, tiling.n1)
        self._is_batch = plan.form.stack is Stack.BATCHED
        self._tiles = self._tiles_m * self._tiles_n * (sizes.count if self._is_batch else 1)
        self._depth = share_depth(sizes.k, plan)
        self._slices = ceil_div(self._depth, tiling.k1)
        self._block, items = pto.ops.get_block_idx(), self._tiles * tiling.splits
        if plan.uses("l1_residency"):
            each = ceil_div(items, pto.ops.get_block_num())
            first = self._block * each
            self._hand = Hand(first, 1, smaller(each, items - first), 0)
        else:
            self._hand = dealer.deal(items)

    def each_tile(self, action: Callable[[Tile], None]) -> None:
        for turn in counted(self._hand.turns):
            action(self._tile(turn))

    def with_first_step(self, action: Action) -> None:
        branch(self._hand.turns > 0, lambda: action(self._step(self._tile(0), 0)))

    def each_step(self, body: Body) -> None:
        if self._plan.uses("scalar_elimination"):
            self._nested_loops(body)
            return
        steps = self._hand.turns * self._slices

        def following(number: Integer, action: Action) -> None:
            branch(number < steps, lambda: action(self._step_at(number)))

        for number in counted(steps):
            body(self._step_at(number), partial(following, number + 1))

    def _step_at(self, number: Integer) -> Step:
        # A flushing kernel takes each slice through all of its tiles, so that one can stay in L1.
        if self._plan.tiling.flushes:
            visit, turn = number // self._hand.turns, number % self._hand.turns
        else:
            turn, visit = number // self._slices, number % self._slices
        return self._step(self._tile(turn), visit)

    def _nested_loops(self, body: Body) -> None:
        """The same steps, with no division to find them."""
        flushes = self._plan.tiling.flushes
        outers, inners = (self._hand.turns, self._slices)[:: -1 if flushes else 1]

        def steps_of(outer: Integer) -> Callable[[Integer], Step]:
            if flushes:
                return lambda turn: self._step(self._tile(turn), outer)
            return partial(self._step, self._tile(outer))

        def inner_loop(outer: Integer) -> None:
            step = steps_of(outer)

            def following(inner: Integer, action: Action) -> None:
                onwards = partial(
                    branch, outer + 1 < outers, lambda: action(steps_of(outer + 1)(0))
                )
                branch(inner < inners, lambda: action(step(inner)), onwards)

            for inner in counted(inners):
                body(step(inner), partial(following, inner + 1))

        for outer in counted(outers):
            inner_loop(outer)

    def _tile(self, turn: Integer) -> Tile:
        tiling, (m, n, k, _), rows = self._plan.tiling, self._sizes, self._rows
        index, share, product = self._hand.item(turn), 0, self._group
        if tiling.splits > 1:
            share, index = index // self._tiles, index % self._tiles
        if self._is_batch:
            in_product = self._tiles_m * self._tiles_n
            product, index = index // in_product, index % in_product
        row, column, starts_sweep, ends_sweep = self._place(index, turn)
        down = part(row, tiling.m1, rows.size)
        depth = smaller(self._depth, k - share * self._depth)
        slices, first_run = ceil_div(depth, tiling.k1), 0
        if self._plan.uses("shuffle_k") and not (isinstance(slices, int) and slices == 1):
            first_run = self._block % larger(ceil_div(slices, run_length(self._plan)), 1)
        return Tile(
            turn=turn,
            product=product,
            share=share,
            m=Span(rows.start + down.start, down.size),
            n=part(column, tiling.n1, n),
            k=Span(share * self._depth, depth),
            row=(product * m if self._is_batch else rows.start) + down.start,
            slices=slices,
            first_run=first_run,
            starts_sweep=starts_sweep,
            ends_sweep=ends_sweep,
        )

    def _step(self, tile: Tile, visit: Integer) -> Step:
        tiling, hand, length = self._plan.tiling, self._hand, run_length(self._plan)
        turn = hand.earlier + tile.turn
        if tiling.flushes:
            number = hand.earlier * self._slices + visit * hand.turns + tile.turn
        else:
            number = turn * self._slices + visit
        slice_ = _wrapped(visit + tile.first_run * length, tile.slices)
        k, run = part(slice_, tiling.k1, tile.k.size), None
        if self._plan.form.microscaled:
            index, place = slice_ // length, slice_ % length
            runs, own = ceil_div(self._slices, length), ceil_div(tile.slices, length)
            since = _wrapped(index + own - tile.first_run, own)
            depth = part(index, length * tiling.k1, tile.k.size)
            run = Run(
                number=number if length == 1 else turn * runs + since,
                k=Span(tile.k.start + depth.start, depth.size),
                starts=length == 1 or place == 0,
                ends=length == 1 or (place == length - 1) | (slice_ == tile.slices - 1),
            )
        return Step(
            tile=tile,
            number=number,
            turn=turn,
            live=visit < tile.slices if tiling.splits > 1 else True,
            k=Span(tile.k.start + k.start, k.size),
            slice=slice_,
            is_first_slice=visit == 0,
            is_last_slice=visit == tile.slices - 1,
            run=run,
        )

    def _place(self, tile: Integer, turn: Integer) -> tuple[Integer, Integer, Integer, Integer]:
        """The tile's row and column, and whether it starts and ends a sweep of this core."""
        if self._plan.uses("l1_residency"):
            keeps_b = self._plan.tiling.keeps_b
            length = self._tiles_m if keeps_b else self._tiles_n
            fixed, moving = tile // length, tile % length
            row, column = (moving, fixed) if keeps_b else (fixed, moving)
            starts = (moving == 0) | (turn == 0)
            ends = (moving == length - 1) | (turn == self._hand.turns - 1)
            return row, column, starts, ends
        if isinstance(self._tiles_m, int) and self._tiles_m <= self._band:
            return tile % self._tiles_m, tile // self._tiles_m, False, False
        # Down bands of rows, so that the tiles of one wave form a square and share their operands.
        in_band = self._band * self._tiles_n
        top, offset = tile // in_band * self._band, tile % in_band
        height = smaller(self._band, self._tiles_m - top)
        return top + offset % height, offset // height, False, False


def _wrapped(index: Integer, count: Integer) -> Integer:
    """`index % count`, for an index below twice the count."""
    beyond = index >= count
    return (
        index - beyond * count
        if isinstance(beyond, bool)
        else pto.where(beyond, index - count, index)
    )
