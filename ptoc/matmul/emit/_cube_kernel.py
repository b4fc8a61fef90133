"""Builds the cube's kernel: GM to L1, L1 to L0, multiply, and store, with the flags between."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

from ptoc import frontend as pto
from ptoc.matmul.emit._operand_loader import OperandLoader
from ptoc.matmul.emit._schedule import Schedule, Step
from ptoc.matmul.emit._traced import Integer, Span, branch, ceil_div, part
from ptoc.matmul.emit.kernel_plan import KernelPlan
from ptoc.matmul.model.problem import ACCUMULATOR_BYTES, FRACTAL_ROWS


@dataclass(frozen=True)
class Channel:
    """The producer claims a slot and publishes it; the consumer receives it and releases it.

    Event ids are static, so a slot that the kernel computes is a branch between two.
    """

    producer: str
    consumer: str
    slots: int
    first_event: int = 0

    def open(self) -> None:
        for slot in range(self.slots):
            self.release(slot)

    def close(self) -> None:
        for slot in range(self.slots):
            self.claim(slot)

    def claim(self, slot: Integer) -> None:
        self._flag(pto.ops.wait_flag, self.consumer, self.producer, slot)

    def publish(self, slot: Integer) -> None:
        self._flag(pto.ops.set_flag, self.producer, self.consumer, slot)

    def receive(self, slot: Integer) -> None:
        self._flag(pto.ops.wait_flag, self.producer, self.consumer, slot)

    def release(self, slot: Integer) -> None:
        self._flag(pto.ops.set_flag, self.consumer, self.producer, slot)

    def slot(self, number: Integer) -> Integer:
        return number % self.slots if self.slots > 1 else 0

    def _flag(self, op: Callable[..., None], source: str, target: str, slot: Integer) -> None:
        def flag(index: int) -> None:
            event = f"EVENT_ID{self.first_event + index}"
            op(src_pipe=f"PIPE_{source}", dst_pipe=f"PIPE_{target}", event_id=event)

        if isinstance(slot, int):
            flag(slot)
        else:
            branch(slot == 0, partial(flag, 0), partial(flag, 1))


_FRACTALS_THAT_NEED_NO_BARRIER = 10
"""A shorter multiplication may not have written its sums when the next one reads them."""


class CubeKernel:
    """`result` is C, or the workspace if the plan finishes in a second kernel."""

    def __init__(
        self,
        plan: KernelPlan,
        sizes: tuple[Integer, ...],
        a: pto.Pointer,
        b: pto.Pointer,
        result: pto.Pointer,
    ) -> None:
        tiling, form, (m, n, k) = plan.tiling, plan.form, sizes
        self._plan, self._sizes, self._result = plan, sizes, result
        self._stream = Channel("MTE2", "MTE1", 1 + ("multi_buffering" in tiling.optimizations))
        self._panel = Channel("MTE2", "MTE1", 1, first_event=2)
        self._l0 = Channel("MTE1", "M", 2)
        self._l0c = Channel("M", "FIX", plan.l0c_slots)

        # The resident operand comes last in L1, where it can grow with K.
        ring = self._stream.slots * tiling.k1 * form.element_bytes
        a_start, b_start = (0, ring * tiling.m1) if tiling.keeps_b else (ring * tiling.n1, 0)
        a_row, b_row = m if form.transpose_a else k, k if form.transpose_b else n
        self._a = OperandLoader("a", plan, a, a_row, not form.transpose_a, tiling.m1, a_start)
        self._b = OperandLoader("b", plan, b, b_row, form.transpose_b, tiling.n1, b_start)
        kept = self._b if tiling.keeps_b else self._a
        self._resident = kept if "l1_residency" in tiling.optimizations else None

    def emit(self) -> None:
        plan = self._plan
        schedule = Schedule(self._sizes, plan.tiling, plan.form, plan.cores)
        if self._resident and not plan.tiling.flushes:
            end = self._resident.l1_start + schedule.slices * self._resident.slot_bytes
            branch(end > plan.l1_bytes, pto.ops.trap)
        channels = [self._stream, self._l0, self._l0c] + [self._panel] * bool(self._resident)
        for channel in channels:
            channel.open()
        if "preloading" in plan.tiling.optimizations and self._stream.slots > 1:
            self._loop_with_preloading(schedule)
        else:
            for number in pto.loop(schedule.steps):
                _if_live(schedule.step(number), self._load_streams, self._load_panel, self._compute)
        for channel in channels:
            channel.close()
        pto.ops.barrier(pipe="PIPE_ALL")

    def _loop_with_preloading(self, schedule: Schedule) -> None:
        with pto.when(schedule.steps > 0):
            _if_live(schedule.step(pto.constant(0, pto.i64)), self._load_streams)
        for number in pto.loop(schedule.steps):
            step = schedule.step(number)
            if self._resident:
                _if_live(step, self._load_panel)
            with pto.when(number + 1 < schedule.steps):
                _if_live(schedule.step(number + 1), self._load_streams)
            _if_live(step, self._compute)

    def _load_streams(self, step: Step) -> None:
        slot = self._stream.slot(step.number)
        self._stream.claim(slot)
        for operand in (self._a, self._b):
            if operand is not self._resident:
                operand.load_to_l1(step, slot)
        self._stream.publish(slot)

    def _load_panel(self, step: Step) -> None:
        """Its ready flags alternate as the streams' do, which keep MTE2 from running ahead."""
        if self._resident:
            with pto.when(step.starts_sweep):
                branch(self._opens(step), partial(self._panel.claim, 0))
                self._resident.load_to_l1(step, self._l1_slot(self._resident, step))
                self._panel.publish(self._stream.slot(step.number))

    def _compute(self, step: Step) -> None:
        slot, (m0, n0, _) = self._stream.slot(step.number), self._plan.l0_tile
        self._stream.receive(slot)
        if self._resident:
            branch(step.starts_sweep, partial(self._panel.receive, slot))
        if self._plan.tiling.flushes:
            across = ceil_div(step.n.size, n0)
            count = ceil_div(step.m.size, m0) * across
            for index in pto.loop(0, count, pto.constant(1, pto.i64)):
                m, n = part(index // across, m0, step.m.size), part(index % across, n0, step.n.size)
                self._multiply(step, m, n, step.number * count + index)
        else:
            self._multiply(step, Span(0, step.m.size), Span(0, step.n.size), step.turn)
        self._stream.release(slot)
        if self._resident:
            branch(step.ends_sweep & self._closes(step), partial(self._panel.release, 0))

    def _multiply(self, step: Step, m: Span, n: Span, number: Integer) -> None:
        """One slice of the part m x n of a tile. `number` counts the uses of L0C."""
        plan, (m0, n0, k0) = self._plan, self._plan.l0_tile
        slot, opens = self._l0c.slot(number), self._opens(step)
        sums = pto.pointer(plan.sum_type, slot * (m0 * n0 * ACCUMULATOR_BYTES), space="l0c")
        rows, columns = self._a.padded(m.size), self._b.padded(n.size)
        branch(opens, partial(self._l0c.claim, slot))
        count = ceil_div(step.k.size, k0)
        earlier = (number if plan.tiling.flushes else step.number) * count
        for index in pto.loop(0, count, pto.constant(1, pto.i64)):
            k, l0_slot = part(index, k0, step.k.size), self._l0.slot(earlier + index)
            self._l0.claim(l0_slot)
            left = self._a.load_to_l0(self._l1_slot(self._a, step), m, k, l0_slot)
            right = self._b.load_to_l0(self._l1_slot(self._b, step), n, k, l0_slot)
            self._l0.publish(l0_slot)
            self._l0.receive(l0_slot)
            operands = left, right, sums, rows, columns, k.size
            starts = (index == 0) if plan.tiling.flushes else opens & (index == 0)
            branch(starts, partial(pto.ops.mad, *operands), partial(pto.ops.mad_acc, *operands))
            is_short = rows * columns < _FRACTALS_THAT_NEED_NO_BARRIER * FRACTAL_ROWS**2
            branch(is_short, partial(pto.ops.barrier, pipe="PIPE_M"))
            self._l0.release(l0_slot)
        branch(self._closes(step), partial(self._store, step, m, n, sums, rows, slot))

    def _store(
        self, step: Step, m: Span, n: Span, sums: pto.Pointer, rows: Integer, slot: Integer
    ) -> None:
        plan, (height, width, _) = self._plan, self._sizes
        row = step.share * height + step.m.start + m.start
        target = self._result + (row * width + step.n.start + n.start)
        operands = sums, target, m.size, n.size, rows, width
        store = partial(pto.ops.mte_l0c_gm, *operands, sid=0, l2_cache_ctrl=0, mode="nz2nd")

        def add() -> None:
            # The first slice's plain store must have landed.
            pto.ops.barrier(pipe="PIPE_FIX")
            store(atomic_type=plan.sum_type.replace("i", "s"), atomic_op="add")

        self._l0c.publish(slot)
        self._l0c.receive(slot)
        if target.element != sums.element:
            mode = f"f32_{plan.form.out_dtype}"
            store(pre_quant=pto.constant(1, pto.f32), pre_quant_mode=mode, sat_mode="nosat")
        else:
            branch(step.is_first_slice if plan.tiling.flushes else True, store, add)
        self._l0c.release(slot)

    def _l1_slot(self, operand: OperandLoader, step: Step) -> Integer:
        if operand is not self._resident:
            return self._stream.slot(step.number)
        return 0 if self._plan.tiling.flushes else step.slice

    def _opens(self, step: Step) -> Integer:
        """Whether the sums in L0C start afresh with this slice."""
        return self._plan.tiling.flushes or step.is_first_slice

    def _closes(self, step: Step) -> Integer:
        return self._plan.tiling.flushes or step.is_last_slice


def _if_live(step: Step, *actions: Callable[[Step], None]) -> None:
    def act() -> None:
        for action in actions:
            action(step)

    branch(step.live, act)
