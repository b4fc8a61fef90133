"""Builds the cube's kernel: GM to L1, L1 to L0, multiply, and store, with the flags between."""

from collections.abc import Callable
from functools import partial

from ptoc import frontend as pto
from ptoc.matmul.emit import _vector_kernels as vector_cores
from ptoc.matmul.emit._operand_loader import BiasLoader, OperandLoader, ScaleLoader
from ptoc.matmul.emit._schedule import Action, Dealer, Schedule, Step, each_group, share_depth
from ptoc.matmul.emit._traced import IR_TYPES, Launch, Span, both, branch, counted, part
from ptoc.matmul.emit.kernel_plan import Integer, ceil_div, round_up
from ptoc.matmul.model.problem import ACCUMULATOR_BYTES, FRACTAL_ROWS, MX_DEPTH

_FRACTALS_THAT_NEED_NO_BARRIER = 10
"""A shorter multiplication may not have written its sums when the next one reads them."""


class CubeKernel:
    def __init__(self, launch: Launch) -> None:
        plan, tiling, form = launch.plan, launch.plan.tiling, launch.plan.form
        self._launch, self._plan = launch, plan
        self._stream = launch.channel("MTE2", "MTE1", 1 + plan.uses("multi_buffering"))
        self._panel = launch.channel("MTE2", "MTE1", 1, first_event=2)
        # Scales are published with the slice that they come with.
        self._runs = launch.channel("MTE2", "MTE1", 2, first_event=4)
        self._l0 = launch.channel("MTE1", "M", 2)
        self._l0c = launch.channel("M", "FIX", plan.l0c_slots)

        self._bias = BiasLoader("b", launch, 0) if form.cube_adds_bias else None
        end = self._stream.slots * self._bias.slot_bytes if self._bias else 0
        self._scales: list[ScaleLoader] = []
        for name in "ab" * form.microscaled:
            self._scales.append(ScaleLoader(name, launch, end))
            end += self._runs.slots * self._scales[-1].slot_bytes
        # The resident operand comes last in L1, where it can grow with K.
        other = OperandLoader("a" if tiling.keeps_b else "b", launch, end)
        end += self._stream.slots * other.slot_bytes
        kept = OperandLoader("b" if tiling.keeps_b else "a", launch, end)
        self._a, self._b = (other, kept) if tiling.keeps_b else (kept, other)
        self._resident = kept if plan.uses("l1_residency") else None

    def emit(self) -> None:
        plan = self._plan
        if self._resident and not plan.tiling.flushes:
            slices = ceil_div(share_depth(self._launch.sizes.k, plan), plan.tiling.k1)
            end = self._resident.l1_start + slices * self._resident.slot_bytes
            branch(end > plan.l1_bytes, pto.ops.trap)
        channels = [self._stream, self._l0, self._l0c]
        channels += [self._panel] * bool(self._resident) + [self._runs] * bool(self._scales)
        for channel in channels:
            channel.open()
        if plan.padded:
            vector_cores.await_padding()
        each_group(self._launch, partial(self._group, Dealer.to_blocks()))
        for channel in channels:
            channel.close()
        if plan.tiling.relays.c:
            vector_cores.await_room()
        pto.ops.barrier(pipe="PIPE_ALL")

    def _group(self, dealer: Dealer, index: Integer, rows: Span) -> None:
        schedule = Schedule(self._launch, dealer, index, rows)
        if self._plan.uses("preloading") and self._stream.slots > 1:
            schedule.with_first_step(partial(_if_live, self._load_streams))
            schedule.each_step(self._step_with_preloading)
        else:
            schedule.each_step(lambda step, _: _if_live(self._plain_step, step))

    def _plain_step(self, step: Step) -> None:
        self._load_streams(step)
        self._load_panel(step)
        self._compute(step)

    def _step_with_preloading(self, step: Step, following: Callable[[Action], None]) -> None:
        if self._resident:
            _if_live(self._load_panel, step)
        following(partial(_if_live, self._load_streams))
        _if_live(self._compute, step)

    def _load_streams(self, step: Step) -> None:
        slot = self._stream.slot(step.number)
        self._stream.claim(slot)
        for operand in (self._a, self._b):
            if operand is not self._resident:
                operand.load_to_l1(step, slot)
        if step.run:
            branch(step.run.starts, partial(self._load_scales, step))
        if self._bias:
            branch(self._takes_bias(step), partial(self._bias.load_to_l1, step.tile, slot))
        self._stream.publish(slot)

    def _load_scales(self, step: Step) -> None:
        assert step.run
        slot = self._runs.slot(step.run.number)
        self._runs.claim(slot)
        for scales in self._scales:
            scales.load_to_l1(step.tile, step.run, slot)

    def _load_panel(self, step: Step) -> None:
        """Its ready flags alternate as the streams' do, which keep MTE2 from running ahead."""
        if self._resident:
            with pto.when(step.tile.starts_sweep):
                branch(self._opens(step), partial(self._panel.claim, 0))
                self._resident.load_to_l1(step, self._l1_slot(self._resident, step))
                self._panel.publish(self._stream.slot(step.number))

    def _compute(self, step: Step) -> None:
        slot, (m0, n0, _), tile = self._stream.slot(step.number), self._plan.l0_tile, step.tile
        self._stream.receive(slot)
        if self._resident:
            branch(tile.starts_sweep, partial(self._panel.receive, slot))
        if (m0, n0) != self._plan.tiling.tile[:2]:
            across = ceil_div(tile.n.size, n0)
            count = ceil_div(tile.m.size, m0) * across
            for index in counted(count):
                m, n = part(index // across, m0, tile.m.size), part(index % across, n0, tile.n.size)
                self._multiply(step, m, n, step.number * count + index)
        else:
            number = step.number if self._plan.tiling.flushes else step.turn
            self._multiply(step, Span(0, tile.m.size), Span(0, tile.n.size), number)
        self._stream.release(slot)
        if step.run:
            branch(step.run.ends, partial(self._runs.release, self._runs.slot(step.run.number)))
        if self._resident:
            branch(both(tile.ends_sweep, self._closes(step)), partial(self._panel.release, 0))

    def _multiply(self, step: Step, m: Span, n: Span, number: Integer) -> None:
        """One slice of the part m x n of a tile. `number` counts the uses of L0C."""
        plan, (m0, n0, k0) = self._plan, self._plan.l0_tile
        slot, opens = self._l0c.slot(number), self._opens(step)
        address = slot * (m0 * n0 * ACCUMULATOR_BYTES)
        sums = pto.pointer(IR_TYPES[plan.sum_type], address, space="l0c")
        rows, columns = self._a.padded(m.size), self._b.padded(n.size)
        branch(opens, partial(self._l0c.claim, slot))
        depth = round_up(step.k.size, MX_DEPTH) if plan.form.microscaled else step.k.size
        count = ceil_div(depth, k0)
        earlier = (number if plan.tiling.flushes else step.number) * count
        for index in counted(count):
            k, l0_slot = part(index, k0, depth), self._l0.slot(earlier + index)
            is_first = index == 0
            self._l0.claim(l0_slot)
            left, right = self._load_l0(step, m, n, k, l0_slot)
            takes_bias = bool(self._bias) and both(self._takes_bias(step), is_first)
            if self._bias:
                where = self._stream.slot(step.number), n, l0_slot
                branch(takes_bias, partial(self._bias.load_to_table, *where))
            self._l0.publish(l0_slot)
            self._l0.receive(l0_slot)
            mad = partial(self._mad, (left, right, sums), (rows, columns, k.size), l0_slot)
            start = partial(branch, takes_bias, partial(mad, "_bias"), partial(mad, ""))
            branch(both(opens, is_first), start, partial(mad, "_acc"))
            is_short = rows * columns < _FRACTALS_THAT_NEED_NO_BARRIER * FRACTAL_ROWS**2
            branch(is_short, partial(pto.ops.barrier, pipe="PIPE_M"))
            self._l0.release(l0_slot)
        branch(self._closes(step), partial(self._store, step, m, n, sums, slot))

    def _load_l0(self, step: Step, m: Span, n: Span, k: Span, slot: Integer) -> list[pto.Pointer]:
        tiles = [
            operand.load_to_l0(self._l1_slot(operand, step), side, k, slot)
            for operand, side in ((self._a, m), (self._b, n))
        ]
        if run := step.run:
            in_run = Span(step.k.start - run.k.start + k.start, k.size)
            for scales, side, l0 in zip(self._scales, (m, n), tiles, strict=True):
                scales.load_to_l0(self._runs.slot(run.number), side, in_run, l0)
        return tiles

    def _mad(
        self, tiles: tuple[pto.Pointer, ...], shape: tuple[Integer, ...], slot: Integer, start: str
    ) -> None:
        table = [self._bias.table(slot)] if self._bias and start == "_bias" else []
        getattr(pto.ops, f"mad{'_mx' * bool(self._scales)}{start}")(*tiles, *table, *shape)

    def _store(self, step: Step, m: Span, n: Span, sums: pto.Pointer, slot: Integer) -> None:
        self._l0c.publish(slot)
        self._l0c.receive(slot)
        if self._plan.tiling.relays.c:
            vector_cores.hand_over(self._plan, sums, m.size, n.size, self._a.padded(m.size))
        else:
            self._store_to_gm(step, m, n, sums)
        self._l0c.release(slot)

    def _store_to_gm(self, step: Step, m: Span, n: Span, sums: pto.Pointer) -> None:
        plan, sizes, tile = self._plan, self._launch.sizes, step.tile
        result = self._launch.arguments["workspace" if plan.finishes else "c"]
        row = tile.share * plan.rows(sizes) + tile.row + m.start
        target = result + (row * sizes.n + tile.n.start + n.start)
        operands = sums, target, m.size, n.size, self._a.padded(m.size), sizes.n
        store = partial(pto.ops.mte_l0c_gm, *operands, sid=0, l2_cache_ctrl=0, mode="nz2nd")

        def add() -> None:
            # The first slice's plain store must have landed.
            pto.ops.barrier(pipe="PIPE_FIX")
            store(atomic_type=plan.sum_type.replace("int", "s"), atomic_op="add")

        if target.element != sums.element:
            mode = f"f32_{plan.form.out_dtype}"
            store(pre_quant=pto.constant(1, pto.f32), pre_quant_mode=mode, sat_mode="nosat")
        else:
            branch(step.is_first_slice if plan.tiling.flushes else True, store, add)

    def _l1_slot(self, operand: OperandLoader, step: Step) -> Integer:
        if operand is not self._resident:
            return self._stream.slot(step.number)
        return 0 if self._plan.tiling.flushes else step.slice

    def _opens(self, step: Step) -> Integer:
        """Whether the sums in L0C start afresh with this slice."""
        return self._plan.tiling.flushes or step.is_first_slice

    def _closes(self, step: Step) -> Integer:
        return self._plan.tiling.flushes or step.is_last_slice

    @staticmethod
    def _takes_bias(step: Step) -> Integer:
        return both(step.is_first_slice, step.tile.share == 0)


def _if_live(action: Action, step: Step) -> None:
    branch(step.live, partial(action, step))
