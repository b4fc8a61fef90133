"""Signals between pipes. Each carries a clock: all that its sender knows to be complete."""

from collections import deque
from collections.abc import Callable, Sequence

from xdsl.ir import Operation

from ptoc.interpreter.engine.actions import Running
from ptoc.interpreter.engine.machine import Core, Pipe
from ptoc.interpreter.hazards.findings import Fault, note
from ptoc.interpreter.hazards.memory import Clock


def merge(into: Clock, clock: Clock) -> None:
    for pipe, time in clock.items():
        if time > into.get(pipe, 0):
            into[pipe] = time


def clock_of(pipe: Pipe, time: int) -> Clock:
    """What is complete once `pipe` has finished all that was issued to it by `time`."""
    clock = dict(pipe.core.seen)
    merge(clock, pipe.seen)
    clock[pipe] = time
    return clock


def send(op: Operation, pipe: Pipe, deliver: Callable[[Clock], None]) -> None:
    """Signals when `pipe` gets this far, which is at once unless it is stuck at a wait."""
    time = pipe.core.launch.time

    def attempt() -> bool:
        deliver(clock_of(pipe, time))
        return True

    if pipe.backlog:
        pipe.backlog.append((op, attempt))
    else:
        attempt()


def receive(core: Core, key: object, clock: Clock) -> None:
    core.signals[key].append(clock)
    for pipe in list(core.pipes.values()):
        while pipe.backlog:
            entry = pipe.backlog.popleft()
            if not entry[1]():
                pipe.backlog.appendleft(entry)
                break


def gather(
    core: Core, key: object, clock: Clock, senders: Sequence[Core], receivers: Sequence[Core]
) -> None:
    """Signals `receivers` once each of `senders` has signalled."""
    queues = core.launch.arrivals.setdefault((key, senders[0], len(senders), receivers[0]), {})
    queues.setdefault(core, deque()).append(clock)
    if all(queues.get(sender) for sender in senders):
        joined: Clock = {}
        for sender in senders:
            merge(joined, queues[sender].popleft())
        for receiver in receivers:
            receive(receiver, key, joined)


def wait(op: Operation, pipe: Pipe, key: object) -> None:
    """Only the pipe stalls, so the signal may come from an op that is issued later."""
    core, issued = pipe.core, pipe.core.launch.time

    def attempt() -> bool:
        if not core.signals[key]:
            return False
        merge(pipe.seen, core.signals[key].popleft())
        core.launch.signals_taken += 1
        if pipe.last_access > issued:
            message = (
                f"'{op.name}' is issued before its signal, and PIPE_{pipe.name} is given work in "
                "between; ptoc ran that work early, so its results may differ from a device's"
            )
            core.launch.log.report("early-wait", op, message)
        return True

    if pipe.backlog or not attempt():
        pipe.backlog.append((op, attempt))


def wait_for_other_cores(op: Operation, pipe: Pipe, key: object) -> Running:
    """Lets the other cores run until the signal is there, or until they are all blocked too."""
    while not pipe.core.signals[key]:
        if (yield op) and pipe.name != "S":
            break
    wait(op, pipe, key)
    return ()


def drain(core: Core) -> Running:
    """Waits until every pipe of the core is idle."""
    while stuck := stuck_waits(core):
        yield stuck[0]
    for pipe in core.pipes.values():
        merge(core.seen, pipe.seen)
        core.seen[pipe] = core.launch.time
    return ()


def stuck_waits(core: Core) -> list[Operation]:
    return [pipe.backlog[0][0] for pipe in core.pipes.values() if pipe.backlog]


def deadlock(blocked: dict[Core, Operation]) -> Fault:
    """Names the first wait, and each other one that is stuck with it."""
    waits = {op: core for core, first in blocked.items() for op in (*stuck_waits(core), first)}
    (op, core), *others = waits.items()
    where = f" on the {core}" if len(core.launch.cores) > 1 else ""
    notes = [note(other, f"the {core} is also stuck here") for other, core in others]
    return Fault("deadlock", op, f"nothing signals this '{op.name}'{where}", notes)
