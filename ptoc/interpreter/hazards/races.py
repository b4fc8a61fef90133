"""Finds pairs of accesses that program order alone keeps apart, and reads of what nothing wrote.

Each pipe knows, from the flags and barriers that it has passed, how far every other pipe has got.
An access races with an earlier one to the same bytes that its pipe does not know to be complete.
A vector load is judged when its vecscope ends, on those of its bytes that can reach memory.
"""

from collections.abc import Iterable
from math import inf

import numpy as np
from xdsl.ir import Operation

from ptoc.interpreter.hazards.findings import ByteRange, HazardKind, HazardLog
from ptoc.interpreter.hazards.memory import Pages, Timeline, Touch, VectorLoad
from ptoc.interpreter.hazards.register_flow import Outcome, RegisterFlow
from ptoc.interpreter.hazards.vector_order import VectorOrder
from ptoc.semantics.floats import Array

_REORDERING_PIPES = ("MTE2", "MTE3")
_MOST_RUNS = 16
"""Of one load on the same bytes, with no store over them, so many are checked against a store."""


class AccessChecker:
    """Judges the accesses of one core."""

    def __init__(self, log: HazardLog) -> None:
        self._log = log
        self.order = VectorOrder()
        self.flow = RegisterFlow()

    def record(self, touch: Touch) -> None:
        """Reports the races of `touch`, and keeps it for later accesses to be checked against."""
        memory, pages = touch.memory, _pages(touch)
        if touch.pipe.name == "V":
            self.order.note(touch)
        self._meet(touch, pages, memory.writes)
        if isinstance(touch, VectorLoad):
            _file_run(touch, pages)
            return
        if touch.is_write:
            self._meet(touch, pages, memory.reads)
            self._meet(touch, pages, memory.open_loads)
        self._check_reserved(touch)
        _file(touch, pages, memory.writes if touch.is_write else memory.reads)

    def judge_loads(self, unfinished: Operation | None = None) -> None:
        """At the end of a vecscope or, with the op that is running, in a very long one."""
        for outcome in self.flow.finish(unfinished):
            load, taken = outcome.load, outcome.taken()
            load.memory.open_loads.clear()
            load.earlier_runs = ()
            if load.missing is not None:
                self._check_written(outcome, load.missing)
            rivals, load.rivals = load.rivals, []
            if len(taken.indices):
                load.narrow(*taken)
                for rival in rivals:
                    self._report(*((rival, load) if rival.time < load.time else (load, rival)))
                self._check_reserved(load)
                _file(load, _pages(load), load.memory.reads)

    def report_unwritten(
        self, op: Operation, memory: str, addresses: Array, store: Operation | None = None
    ) -> None:
        low, high = int(addresses.min()), int(addresses.max()) + 1
        self._log.report(
            "unwritten",
            op,
            f"'{op.name}' reads bytes {low}..{high - 1} of {memory}, which nothing wrote",
            None if store is None else (store, "they reach memory here"),
            ByteRange(memory, low, high),
        )

    def _meet(self, later: Touch, pages: Iterable[int], table: Pages) -> None:
        """Judges `later` against each access in the table that may be unfinished."""
        low, high, seen = later.low, later.high, later.pipe.seen
        found: dict[Touch, None] = {}
        for page in pages:
            if page not in table:
                continue
            for (pipe, role), touches in table[page].items():
                finished = None
                for earlier in reversed(touches.values()):
                    if finished is None:
                        # Most accesses follow a flag, and need no closer look.
                        if earlier.time <= seen.get(pipe, 0):
                            break
                        finished = self._finished(pipe, role, later)
                    if earlier.time <= finished:
                        break
                    if earlier.low < high and low < earlier.high:
                        found[earlier] = None
        if found:
            self._judge_all(reversed(found), later, table)

    def _judge_all(self, unfinished: Iterable[Touch], later: Touch, table: Pages) -> None:
        for earlier in unfinished:
            self._judge(earlier, later)
            if isinstance(earlier, VectorLoad):
                for run in earlier.earlier_runs:
                    if run.time > self._finished(run.pipe, run.role, later):
                        self._judge(run, later)
            if later.role == "VST" and earlier.pipe is later.pipe and later.covers(earlier):
                # Whatever meets the earlier access from now on meets this store too.
                for page in _pages(earlier):
                    del table[page][earlier.pipe, earlier.role][earlier.key]

    def _finished(self, pipe: Timeline, role: str, later: Touch) -> float:
        """The time up to which that pipe's accesses in that role cannot race with `later`."""
        own = later.pipe
        if role == "ATOMIC" == later.role:
            return inf
        awaited = max(own.seen.get(pipe, 0), own.issued.get(pipe, 0))
        if pipe is not own or pipe.name in _REORDERING_PIPES or role == "REPEAT" == later.role:
            return awaited
        return max(awaited, self.order.finished(role, later.role)) if pipe.name == "V" else inf

    def _judge(self, earlier: Touch, later: Touch) -> None:
        if earlier.pipe is later.pipe and self.order.keeps(earlier, later):
            return
        if isinstance(later, VectorLoad):
            later.rivals.append(earlier)
        elif isinstance(earlier, VectorLoad) and earlier.is_open:
            earlier.rivals.append(later)
        else:
            self._report(earlier, later)

    def _report(self, earlier: Touch, later: Touch) -> None:
        if (shared := earlier.shared_bytes(later)) is None:
            return
        needs_mem_bar = earlier.pipe is later.pipe and later.role in ("VLD", "VST", "LD", "ST")
        kind: HazardKind = "mem-bar" if needs_mem_bar else "race"
        memory, low, high = place = ByteRange(later.memory.name, *shared)
        if self._log.extend(kind, later.op, earlier.op, place):
            return
        remedy = f'pto.mem_bar "{earlier.role}_{later.role}"'
        self._log.report(
            kind,
            later.op,
            f"'{later.op.name}' {later.verb}s bytes {low}..{high - 1} of {memory} while "
            f"an earlier {earlier.verb} may be unfinished; "
            f"it needs {remedy if needs_mem_bar else _remedy(earlier.pipe, later.pipe)}",
            (earlier.op, f"the earlier {earlier.verb}, by '{earlier.op.name}'"),
            place,
            (earlier.pipe.name, later.pipe.name),
        )

    def _check_written(self, outcome: Outcome, missing: Array) -> None:
        load = outcome.load
        for store, (indices, _) in outcome.by_store():
            if len(unwritten := indices[missing[indices]]):
                self.report_unwritten(load.op, load.memory.name, load.addresses()[unwritten], store)

    def _check_reserved(self, touch: Touch) -> None:
        memory = touch.memory
        if memory.reserved is not None and touch.high > memory.reserved:
            low = max(touch.low, memory.reserved)
            message = (
                f"'{touch.op.name}' {touch.verb}s bytes {low}..{touch.high - 1} of {memory.name}, "
                f"but those from {memory.reserved} on are the compiler's, for spills"
            )
            place = ByteRange(memory.name, low, touch.high)
            self._log.report("reserved", touch.op, message, place=place)


def _remedy(earlier: Timeline, later: Timeline) -> str:
    if earlier.owner != later.owner:
        return f"a signal from the {earlier.owner} to the {later.owner}"
    if earlier is not later:
        return f"a flag from PIPE_{earlier.name} to PIPE_{later.name}"
    return f"a barrier on PIPE_{later.name}"


def _pages(touch: Touch) -> Iterable[int]:
    bits = touch.memory.page_bits
    first, last = touch.low >> bits, (touch.high - 1) >> bits
    if touch.starts is None or last - first < 4:
        return range(first, last + 1)
    steps = np.minimum(np.arange(0, touch.length + (1 << bits), 1 << bits), touch.length - 1)
    return set(((touch.starts[:, None] + steps) >> bits).ravel().tolist())


def _file(touch: Touch, pages: Iterable[int], table: Pages) -> Touch | None:
    """Gives the op's last access to the same bytes, which this one replaces."""
    key, group, replaced = touch.key, (touch.pipe, touch.role), None
    for page in pages:
        try:
            touches = table[page][group]
        except KeyError:
            touches = table.setdefault(page, {})[group] = {}
        replaced = touches.pop(key, None)
        touches[key] = touch
    return replaced


def _file_run(load: VectorLoad, pages: Iterable[int]) -> None:
    """A store may depend on a load's latest run, and so wait for that but not for those before."""
    last = _file(load, pages, load.memory.open_loads)
    if isinstance(last, VectorLoad):
        load.earlier_runs, last.earlier_runs = (last, *last.earlier_runs[: _MOST_RUNS - 2]), ()
