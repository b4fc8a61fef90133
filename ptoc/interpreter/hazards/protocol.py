"""The rules for using flags and buffer locks. What they order is in `ops/sync.py`."""

from collections import Counter
from typing import NamedTuple

from xdsl.ir import Operation

from ptoc.interpreter.hazards.findings import HazardLog

_EVENTS = 8
_LOCKS = 32


class Flag(NamedTuple):
    """One bit."""

    source: str
    target: str
    event: int

    def __str__(self) -> str:
        return f"event {self.event} from PIPE_{self.source} to PIPE_{self.target}"


class _Holder(NamedTuple):
    op: Operation
    pipe: str
    mode: int


class SyncChecker:
    """Follows one core's flags and locks in the order that their ops are issued."""

    def __init__(self, log: HazardLog) -> None:
        self._log = log
        self._surplus: Counter[Flag] = Counter()
        """How many more sets than waits there have been."""
        self._setters: dict[Flag, Operation] = {}
        self._waits: dict[Flag, tuple[Operation, int]] = {}
        self._holders: dict[int, _Holder] = {}

    def set_flag(self, op: Operation, flag: Flag) -> None:
        if flag.event >= _EVENTS:
            message = f"'{op.name}' sets {flag}, but the events are 0 to {_EVENTS - 1}"
            self._log.report("flag", op, message, pipes=flag[:2])
        if self._surplus[flag] > 0:
            message = f"'{op.name}' sets {flag} again with no wait in between, which can hang"
            first = self._setters[flag], "it was set here"
            self._log.report("flag", op, message, first, pipes=flag[:2])
        self._surplus[flag] += 1
        self._setters[flag] = op

    def check_overtaking(self, op: Operation, flag: Flag, awaited: int) -> None:
        """`awaited` is how far the pipe that sets the flag knows its target to have got."""
        wait, time = self._waits.get(flag, (op, 0))
        if time > awaited:
            message = f"'{op.name}' may set {flag} again before the last wait has cleared it"
            self._log.report("flag", op, message, (wait, "the wait"), pipes=flag[:2])

    def wait_flag(self, op: Operation, flag: Flag, time: int) -> None:
        self._surplus[flag] -= 1
        self._waits[flag] = op, time

    def acquire(self, op: Operation, number: int, pipe: str, mode: int) -> None:
        if number >= _LOCKS:
            self._misuse(op, f"takes lock {number}, but the locks are 0 to {_LOCKS - 1}")
        if holder := self._holders.get(number):
            self._misuse(op, f"takes lock {number} before its release; locks do not nest", holder)
        self._holders[number] = _Holder(op, pipe, mode)

    def release(self, op: Operation, number: int, pipe: str, mode: int) -> None:
        holder = self._holders.pop(number, None)
        if holder is None:
            self._misuse(op, f"releases lock {number}, which nothing holds")
        elif (holder.pipe, holder.mode) != (pipe, mode):
            fault = f"must release lock {number} on PIPE_{holder.pipe}, in mode {holder.mode}"
            self._misuse(op, fault, holder)

    def finish(self) -> None:
        """At the end of the kernel."""
        for flag in +self._surplus:
            op = self._setters[flag]
            message = f"'{op.name}' leaves {flag} set at the end, which can break the next kernel"
            self._log.report("flag", op, message, pipes=flag[:2])
        for number, holder in self._holders.items():
            self._misuse(holder.op, f"takes lock {number}, and nothing releases it")

    def _misuse(self, op: Operation, fault: str, holder: _Holder | None = None) -> None:
        other = None if holder is None else (holder.op, "it was taken here")
        self._log.report("lock", op, f"'{op.name}' {fault}", other)
