"""The out-of-order vector core. Only cycles in which something can happen are visited.

Instructions are dispatched in order, while registers and room in the shared queue last. Once its
operands are in sight, a compute op moves to one of two ports, and a load or store goes to UB.
"""

from bisect import insort
from heapq import heappop, heappush

from ptoc.cost_model.vector.program import USUAL_CLASH, Instruction
from ptoc.cost_model.vector.stream import Gate, Stream
from ptoc.target.tables import OpTiming, VectorCore

TO_QUEUE = 2
"""Cycles from dispatch, through renaming, to the shared queue."""
_NEVER = 1 << 200


def finish_times(stream: Stream, core: VectorCore) -> list[int]:
    """The cycle in which each instruction completes."""
    return Core(stream, core).run()


class _Port:
    """Issues one op a cycle: the one that came first, of those whose unit is free."""

    def __init__(self, depth: int) -> None:
        self._depth = depth
        self._queued: list[int] = []
        """A heap of the cycles in which its last `depth - 1` ops issue."""
        self._issues: set[int] = set()
        self._completions: set[tuple[int, bool]] = set()
        self._last_in_unit: dict[str, tuple[int, OpTiming]] = {}
        self.opens = 0
        """The first cycle in which it can take another op."""

    def take(self, timing: OpTiming, writes_mask: bool, now: int) -> int:
        """Returns the cycle in which the op will issue."""
        issue, latency = now + 1, timing.latency
        if last := self._last_in_unit.get(timing.unit):
            issue = max(issue, last[0] + last[1].gap_to(timing))
        # A port completes one vector and one mask in a cycle.
        while issue in self._issues or (issue + latency, writes_mask) in self._completions:
            issue += 1
        self._issues.add(issue)
        self._completions.add((issue + latency, writes_mask))
        self._last_in_unit[timing.unit] = (issue, timing)
        heappush(self._queued, issue)
        # Its queue has room once all but `depth - 1` of its ops have issued.
        room = heappop(self._queued) if len(self._queued) == self._depth else 0
        self.opens = room if room > now else now + 1
        return issue


class Core:
    def __init__(self, stream: Stream, core: VectorCore) -> None:
        self._stream, self._core = stream, core
        self._timings = stream.timings
        # Dispatch counts as one more thing to wait for.
        self._waits = [waits + 1 for waits in stream.waits]
        self._readers = list(stream.readers)
        self._earliest = [0] * len(self._timings)
        self._finish = [0] * len(self._timings)
        computing = {timing for timing in set(self._timings) if timing and timing.computes}
        self._computes = [timing in computing for timing in self._timings]

        self._next = 0
        self._front_end_free = self._next_loop = core.first_dispatch
        self._gates = dict(stream.gates)
        self._vectors = core.physical_vectors - core.idle_vectors
        self._masks = core.physical_masks
        self._credits = core.queue_depth

        self._releases: list[tuple[int, int, int]] = []
        """A heap of when registers come free, and how many vectors and masks."""
        self._waking: list[tuple[int, int]] = []
        """A heap of when an instruction has nothing left to wait for, and its index."""
        self._ready: list[int] = []
        """Compute ops that wait for a port, oldest first. Accesses wait in the next two heaps."""
        self._loads: list[int] = []
        self._stores: list[int] = []
        self._ports = (_Port(core.port_queue_depth), _Port(core.port_queue_depth))
        self._turns: dict[str, int] = {}
        self._ub_free = 0.0
        self._load_free = 0.0
        self._store_free = 0
        self._last_store = -_NEVER

    def run(self) -> list[int]:
        now = self._front_end_free
        while now < _NEVER:
            self._wake(now)
            if self._ready:
                self._issue_compute(now)
            if self._loads or self._stores:
                self._issue_accesses(now)
            if self._next == len(self._timings):
                now = self._next_issue(now)
            elif now < self._front_end_free or self._dispatch(now):
                now = self._next_issue(now, by=self._front_end_free)
            else:
                now = self._after_stall(now)
        return self._finish

    def _next_issue(self, now: int, by: int = _NEVER) -> int:
        """The next cycle in which a dispatched instruction may move on, or `by` if sooner."""
        event = by
        if self._waking and self._waking[0][0] < event:
            event = self._waking[0][0]
        if event <= now + 1:
            return now + 1
        if self._ready:
            # Each op that is left has found its port closed.
            for port in self._ports:
                if now < port.opens < event:
                    event = port.opens
        if self._loads:
            event = min(event, int(max(self._load_free, self._ub_free - self._core.ub_slack)))
        if self._stores:
            event = min(event, max(self._store_free, int(self._ub_free - self._core.ub_slack)))
        return max(event, now + 1)

    def _after_stall(self, now: int) -> int:
        event = self._next_issue(now, by=self._releases[0][0] if self._releases else _NEVER)
        if event < _NEVER:
            return event
        # More values are live than there are registers, which the real compiler avoids. The core
        # gains one of each kind a cycle, until the next instruction fits.
        vectors, masks = self._stream.vectors[self._next], self._stream.masks[self._next]
        shortfall = max(vectors - self._vectors, masks - self._masks)
        self._vectors += shortfall
        self._masks += shortfall
        return now + shortfall

    def _dispatch(self, now: int) -> bool:
        """False if it ends for want of a register or a credit."""
        releases, stream = self._releases, self._stream
        while releases and releases[0][0] <= now:
            _, vectors, masks = heappop(releases)
            self._vectors += vectors
            self._masks += masks
        first = self._next
        for index in range(first, min(first + self._core.dispatch_width, len(self._timings))):
            if index in self._gates and self._pass(self._gates.pop(index), now, index > first):
                return True
            timing = self._timings[index]
            vectors, masks = stream.vectors[index], stream.masks[index]
            credits = timing is not None and timing.port != "load"
            if vectors > self._vectors or masks > self._masks or credits > self._credits:
                return False
            self._vectors -= vectors
            self._masks -= masks
            self._credits -= credits
            self._next = index + 1
            self._satisfy(index, now + TO_QUEUE + self._computes[index])
        self._front_end_free = now + 1
        return True

    def _pass(self, gate: Gate, now: int, cycle_used: bool) -> bool:
        """Whether loop control holds the next instruction back."""
        start = now + cycle_used
        if gate.loops_opened:
            start = max(start, self._next_loop) + gate.loops_opened - 1
            if gate.inner_trips:
                self._next_loop = start + gate.inner_trips + self._core.loop_gap
            start += self._core.body_delay
        self._front_end_free = start = start + gate.stall
        return start > now

    def _satisfy(self, index: int, time: int) -> None:
        """One thing that an instruction waits for allows it to issue at `time`."""
        if time > self._earliest[index]:
            self._earliest[index] = time
        self._waits[index] -= 1
        if not self._waits[index]:
            # A compute op leaves the shared queue a cycle before it issues.
            heappush(self._waking, (self._earliest[index] - self._computes[index], index))

    def _wake(self, now: int) -> None:
        waking = self._waking
        while waking and waking[0][0] <= now:
            index = heappop(waking)[1]
            timing = self._timings[index]
            if self._computes[index]:
                insort(self._ready, index)
            elif timing is None:
                self._issue(index, now, 0)
            else:
                heappush(self._loads if timing.port == "load" else self._stores, index)

    def _issue_compute(self, now: int) -> None:
        """Each port takes one op, the oldest first. The ops of a unit take the ports in turn."""
        first, second = self._ports
        for index in self._ready.copy():
            timing = self._timings[index]
            assert timing is not None
            turn = 0 if timing.port == "port0" else self._turns.get(timing.unit, 0)
            port = second if turn else first
            if port.opens <= now:
                self._ready.remove(index)
                self._turns[timing.unit] = 1 - turn
                self._credits += 1
                issue = port.take(timing, not self._stream.vectors[index], now)
                self._issue(index, issue, timing.latency)
                if first.opens > now and second.opens > now:
                    break

    def _issue_accesses(self, now: int) -> None:
        """UB serves `ub_ports` accesses a cycle, and buffers `ub_slack` cycles of a burst."""
        core = self._core
        self._ub_free = max(self._ub_free, now)
        self._load_free = max(self._load_free, now)
        if self._stores and self._store_free <= now and self._ub_free - core.ub_slack < now + 1:
            timing = self._access(self._stores, now)
            self._store_free, self._last_store = now + timing.interval, now
            self._credits += 1
        while self._loads and max(self._load_free, self._ub_free - core.ub_slack) < now + 1:
            node = self._stream.nodes[self._loads[0]]
            timing = self._access(self._loads, now)
            self._load_free += timing.interval / core.ub_ports
            if now - self._last_store <= core.conflict_window and isinstance(node, Instruction):
                self._ub_free += core.bank_conflict * node.clash / USUAL_CLASH

    def _access(self, queue: list[int], now: int) -> OpTiming:
        index = heappop(queue)
        timing = self._timings[index]
        assert timing is not None
        self._ub_free += timing.interval / self._core.ub_ports
        self._issue(index, now, timing.latency)
        return timing

    def _issue(self, index: int, time: int, latency: int) -> None:
        stream, readers = self._stream, self._readers
        self._finish[index] = time + latency
        for follower, delay in stream.followers[index]:
            self._satisfy(follower, time + delay)
        for source in stream.sources[index]:
            readers[source] -= 1
            if not readers[source]:
                self._release(source, time + self._core.release_delay)
        if not readers[index]:
            self._release(index, time + latency)

    def _release(self, index: int, time: int) -> None:
        vectors, masks = self._stream.vectors[index], self._stream.masks[index]
        if vectors or masks:
            heappush(self._releases, (time, vectors, masks))
