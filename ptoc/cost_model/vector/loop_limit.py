"""Says which bound explains a loop's simulated rate."""

from collections import Counter
from dataclasses import dataclass, replace

from ptoc.cost_model.vector.limits import PORTS, Limit, highest, port_use, throughput_limits
from ptoc.cost_model.vector.program import (
    Barrier,
    Body,
    Instruction,
    Loop,
    Value,
    executions,
    forwarding,
)
from ptoc.target.tables import VectorCore

# A bound explains a rate if it accounts for this much of it.
_EXPLAINED = 0.8


CONFLICTS = "bank conflicts"
SOFTWARE_LOOP = "its control in software"
ADDRESSES = "pointers made from integers"


def lower_bound(loop: Loop, core: VectorCore) -> Limit:
    """No order of the loop's instructions makes an iteration faster."""
    front_end = Limit("front end", "the front end", _dispatch_cycles(loop.body, core))
    return highest([*throughput_limits(loop.body, core), _recurrence(loop), front_end])


def attainable(loop: Loop, core: VectorCore) -> Limit:
    """The lower bound, or the higher one that a loop meets in practice as it shares the ports."""
    return highest([lower_bound(loop, core), *_contention(loop.body, core)])


def loop_limit(loop: Loop, rate: float, core: VectorCore) -> Limit:
    """What keeps `loop` at `rate` cycles per iteration."""
    nodes = [node for node, _ in executions(loop.body)]
    best = attainable(loop, core)
    if best.cycles >= _EXPLAINED * rate:
        return _refined(best, loop)
    if any(not isinstance(node, Loop) and node.added == "spill" for node in nodes):
        return Limit("spills", "spills to UB, and their barriers", rate)
    if barriers := [node for node in loop.body if isinstance(node, Barrier)]:
        missing = all(barrier.added for barrier in barriers)
        return Limit("barrier", "a mem_bar that it lacks" if missing else "mem_bar", rate)
    if any(isinstance(node, Loop) for node in loop.body):
        return Limit("inner loops", "its inner loops", rate)
    ends = _paths(loop.body, None).values()
    longest = max(ends, key=lambda path: path.cycles, default=None)
    # The queues hold only so much, so a long chain keeps the next iterations out of sight.
    in_sight = (core.queue_depth + core.physical_vectors) / 2 / max(1, len(nodes))
    if longest is None or longest.cycles / max(1, in_sight) < best.cycles / 2:
        return best
    return Limit("dependence", "a dependence chain", longest.cycles, longest.instructions())


def _refined(limit: Limit, loop: Loop) -> Limit:
    """Names the cause of most of a limit's time, if it is one that can be removed."""
    causes: Counter[str] = Counter()
    for node, times in executions(loop.body):
        if isinstance(node, Instruction):
            if limit.kind == "front end" and node.stall:
                causes[SOFTWARE_LOOP if node.added == "branch" else ADDRESSES] += times * node.stall
            elif limit.kind == "memory" and node.conflicts:
                causes[CONFLICTS] += times * node.timing.interval
    for cause, cycles in causes.most_common(1):
        if cycles >= limit.cycles / 2:
            return replace(limit, what=cause)
    return limit


def _dispatch_cycles(body: Body, core: VectorCore) -> int:
    loops = [node for node in body if isinstance(node, Loop)]
    own = -(-(len(body) - len(loops)) // core.dispatch_width)
    own += sum(node.stall for node in body if isinstance(node, Instruction))
    inner = sum(loop.trips * _dispatch_cycles(loop.body, core) + core.body_delay for loop in loops)
    restarts = sum(loop.trips + core.loop_gap for loop in loops if loop.trips > 1)
    return max(own + inner, restarts)


def _contention(body: Body, core: VectorCore) -> list[Limit]:
    """Loads conflict with stores, and port 0 takes its turn of the ops that either port can run."""
    ports = port_use(body)
    accesses = (ports["load"] + ports["store"]) / core.ub_ports
    conflicts = ports["load"] * core.bank_conflict if ports["store"] else 0
    return [
        Limit("memory", "UB bandwidth", accesses + conflicts),
        Limit("port", "port 0", ports["port0"] + ports["either"] / PORTS),
    ]


@dataclass(frozen=True)
class _Path:
    """A chain of instructions, each of which reads the one before."""

    cycles: int
    last: Instruction
    before: "_Path | None"

    def then(self, node: Instruction, value: Value) -> "_Path":
        delay = forwarding(self.last.timing, value.file, node.timing)
        return _Path(self.cycles + delay, node, self)

    def instructions(self) -> tuple[Instruction, ...]:
        chain = []
        path: _Path | None = self
        while path:
            chain.append(path.last)
            path = path.before
        return tuple(reversed(chain))


def _paths(body: Body, start: Value | None) -> dict[Value | int, _Path]:
    """The longest chain to each value (or to a store, by position), from `start` or anywhere."""
    paths: dict[Value | int, _Path] = {}
    for position, node in enumerate(body):
        if isinstance(node, Instruction):
            options = [paths[value].then(node, value) for value in node.reads if value in paths]
            if start is None or start in node.reads:
                options.append(_Path(0, node, None))
            if options:
                longest = max(options, key=lambda path: path.cycles)
                paths.update(dict.fromkeys(node.writes or (position,), longest))
    return paths


def _recurrence(loop: Loop) -> Limit:
    """The longest chain from a carried value back to itself."""
    limits = [Limit("dependence", "", 0)]
    for carried in loop.carried:
        if path := _paths(loop.body, carried.argument).get(carried.next):
            chain = path.instructions()
            cycles = path.then(chain[0], carried.next).cycles
            limits.append(Limit("dependence", "a chain carried between iterations", cycles, chain))
    return highest(limits)
