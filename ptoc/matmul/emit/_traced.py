"""Arithmetic, branches and flags on values that are known now, or only when the kernel runs.

Sizes are Python integers in a kernel for one shape, and arguments in a dynamic one.
"""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from functools import partial
from typing import Any

from ptoc import frontend as pto
from ptoc.matmul.emit.kernel_plan import Integer, KernelPlan, Sizes

IR_TYPES = {
    **{name: name for name in ("f16", "bf16", "f32")},
    **{f"int{bits}": f"i{bits}" for bits in (8, 32, 64)},
    "f8e4m3": "f8E4M3FN",
    "f8e5m2": "f8E5M2",
    "e8m0": "ui8",
}


@dataclass(frozen=True)
class Launch:
    """A plan, inside one of its kernels."""

    plan: KernelPlan
    sizes: Sizes
    arguments: Mapping[str, Any]

    def operand(self, name: str) -> pto.Pointer:
        """Where the cube reads A or B."""
        given: pto.Pointer = self.arguments[name]
        if name not in self.plan.padded:
            return given
        start = self.plan.workspace(self.sizes)[0][name] // self.plan.form.element_bytes
        copy: pto.Pointer = self.arguments["workspace"].view(given.element) + start
        return copy

    def channel(self, producer: str, consumer: str, slots: int, first_event: int = 0) -> "Channel":
        computes_events = self.plan.uses("scalar_elimination")
        return Channel(producer, consumer, slots, first_event, computes_events)


@dataclass(frozen=True)
class Span:
    start: Integer
    size: Integer


@dataclass(frozen=True)
class Channel:
    """The producer claims a slot and publishes it; the consumer receives it and releases it."""

    producer: str
    consumer: str
    slots: int
    first_event: int
    computes_events: bool
    """Otherwise event ids are static, and a slot that the kernel computes is a branch."""

    def open(self) -> None:
        for slot in range(self.slots):
            self.release(slot)

    def close(self) -> None:
        for slot in range(self.slots):
            self.claim(slot)

    def claim(self, slot: Integer) -> None:
        self._flag("wait_flag", self.consumer, self.producer, slot)

    def publish(self, slot: Integer) -> None:
        self._flag("set_flag", self.producer, self.consumer, slot)

    def receive(self, slot: Integer) -> None:
        self._flag("wait_flag", self.producer, self.consumer, slot)

    def release(self, slot: Integer) -> None:
        self._flag("set_flag", self.consumer, self.producer, slot)

    def slot(self, number: Integer) -> Integer:
        return number % self.slots if self.slots > 1 else 0

    def _flag(self, op: str, source: str, target: str, slot: Integer) -> None:
        pipes = {"src_pipe": f"PIPE_{source}", "dst_pipe": f"PIPE_{target}"}

        def flag(index: int) -> None:
            getattr(pto.ops, op)(**pipes, event_id=f"EVENT_ID{self.first_event + index}")

        if isinstance(slot, int):
            flag(slot)
        elif self.computes_events:
            event = (slot + self.first_event).astype(pto.index)
            getattr(pto.ops, f"{op}_dyn")(**pipes, event_id=event)
        else:
            branch(slot == 0, partial(flag, 0), partial(flag, 1))


def smaller(a: Integer, b: Integer) -> Integer:
    return min(a, b) if isinstance(a, int) and isinstance(b, int) else pto.minimum(a, b)


def larger(a: Integer, b: Integer) -> Integer:
    return max(a, b) if isinstance(a, int) and isinstance(b, int) else pto.maximum(a, b)


def both(a: Integer, b: Integer) -> Integer:
    if isinstance(a, bool):
        return a and b
    return (b and a) if isinstance(b, bool) else a & b


def part(index: Integer, size: Integer, extent: Integer) -> Span:
    """Part `index` of `extent`, whose last part may be short."""
    is_known = isinstance(extent, int) and isinstance(size, int)
    if is_known and extent <= size:
        return Span(0, extent)
    start = index * size
    return Span(start, size if is_known and extent % size == 0 else smaller(size, extent - start))


def counted(trips: Integer) -> Iterator[Integer]:
    """A loop from 0, unless it is known to have one trip."""
    if isinstance(trips, int) and trips == 1:
        return iter([0])
    return pto.loop(0, trips, pto.constant(1, pto.i64))


def branch(
    condition: Integer, then: Callable[[], object], otherwise: Callable[[], object] | None = None
) -> None:
    """An `scf.if`, unless the condition is known now."""
    if isinstance(condition, bool):
        if chosen := then if condition else otherwise:
            chosen()
        return
    with pto.when(condition):
        then()
    if otherwise:
        with pto.otherwise():
            otherwise()
