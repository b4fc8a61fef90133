"""The flags around a ring of buffers that one pipe fills and another drains."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

from ptoc import frontend as pto
from ptoc.matmul._traced import Integer, branch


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
