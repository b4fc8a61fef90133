"""Flags, buffer locks, barriers and signals between cores."""

from collections.abc import Callable, Sequence
from functools import partial
from itertools import product
from typing import Any

from xdsl.ir import Operation

from ptoc.dialects.build import int_of, text_of
from ptoc.dialects.pto.attributes import PIPE_OF_OP_TYPE
from ptoc.interpreter.engine.actions import Action, Frame, Handler, Resumable, Running
from ptoc.interpreter.engine.machine import Core
from ptoc.interpreter.hazards.memory import Clock
from ptoc.interpreter.hazards.protocol import Flag
from ptoc.interpreter.ops import signals

_IDS_PER_SUBBLOCK = 16
_ACROSS_BLOCKS, _ACROSS_SUBBLOCKS, _WITHIN_BLOCK = range(3)

_ROLES = {"V": ("VLD", "VST"), "S": ("LD", "ST")}


def _pipe_name(op: Operation, key: str) -> str:
    """An op that names no pipe holds up the scalar unit."""
    text = text_of(op, key) or "S"
    return PIPE_OF_OP_TYPE.get(text, text).removeprefix("PIPE_")


def _identifier(op: Operation, key: str) -> Callable[[Sequence[int]], int]:
    """An event's or a buffer's number, which is either a property or the last operand."""
    if op.operands:
        return lambda operands: operands[-1]
    number = int_of(op, key)
    fixed = int((text_of(op, key) or "").removeprefix("EVENT_ID")) if number is None else number
    return lambda operands: fixed


def _flag(op: Operation) -> Callable[[Sequence[int]], Flag]:
    source, target = _pipe_name(op, "src_pipe"), _pipe_name(op, "dst_pipe")
    event = _identifier(op, "event_id")
    return lambda operands: Flag(source, target, event(operands))


def _set_flag(op: Operation) -> Action:
    flag_of = _flag(op)

    def set_flag(core: Core, *operands: int) -> None:
        flag = flag_of(operands)
        core.syncs.set_flag(op, flag)
        if core.launch.strict_flags and flag.target != "S":
            known = signals.clock_of(core.pipe(flag.source), core.launch.time)
            core.syncs.check_overtaking(op, flag, known.get(core.pipe(flag.target), 0))
        signals.send(op, core.pipe(flag.source), partial(signals.receive, core, flag))

    return set_flag


def _wait_flag(op: Operation) -> Action | Resumable:
    flag_of, target = _flag(op), _pipe_name(op, "dst_pipe")

    def awaited(core: Core, operands: Sequence[int]) -> Flag:
        flag = flag_of(operands)
        core.launch.time += 1
        core.syncs.wait_flag(op, flag, core.launch.time)
        return flag

    if target == "S":
        return _blocking_wait(op, target, awaited)
    return lambda core, *operands: signals.wait(op, core.pipe(target), awaited(core, operands))


def _blocking_wait(
    op: Operation, pipe: str, key: Callable[[Core, Sequence[int]], object]
) -> Resumable:
    return Resumable(
        lambda core, frame, values: signals.wait_for_other_cores(
            op, core.pipe(pipe), key(core, values)
        )
    )


def _buffer_lock(op: Operation) -> Action:
    """Acquiring waits for every earlier release by another pipe, except in mode 1."""
    name, number_of = _pipe_name(op, "op_type"), _identifier(op, "buf_id")
    releases, mode = "rls" in op.name, int_of(op, "mode") or 0

    def lock(core: Core, *operands: int) -> None:
        pipe, number = core.pipe(name), number_of(operands)
        released: dict[str, Clock] = core.state.setdefault(f"buffer {number}", {})
        if releases:
            core.syncs.release(op, number, name, mode)
            released[name] = signals.clock_of(pipe, core.launch.time)
            return
        core.syncs.acquire(op, number, name, mode)
        for other, clock in released.items():
            if other != name and not mode:
                signals.merge(pipe.seen, clock)

    return lock


def _barrier(op: Operation) -> Action | Resumable:
    name = _pipe_name(op, "pipe")
    if name == "ALL":
        return _full_barrier(op)
    return lambda core: core.pipe(name).seen.update({core.pipe(name): core.launch.time})


def _full_barrier(op: Operation) -> Resumable:
    return Resumable(lambda core, frame, values: signals.drain(core))


def _memory_barrier(op: Operation) -> Action:
    first, _, second = (text_of(op, "kind") or "").partition("_")
    pairs = list(product(*map(_ROLES.__getitem__, first))) if second == "ALL" else [(first, second)]
    return lambda core: core.accesses.order.fence(pairs, core.launch.time)


def _finish_scalar_accesses(core: Core) -> None:
    core.seen[core.pipe("S")] = core.launch.time


def _peers(core: Core, kind: str, whole_launch: bool = False) -> list[Core]:
    return [
        other
        for other in core.launch.cores
        if other.kind == kind and (whole_launch or other.block == core.block)
    ]


def _set_intra_block(op: Operation) -> Action:
    """The cube core's events 0-15 are with vector core 0, and 16-31 with vector core 1."""
    pipe, event = _pipe_name(op, "pipe"), _identifier(op, "event_id")

    def signal(core: Core, *operands: int) -> None:
        subblock, number = divmod(event(operands), _IDS_PER_SUBBLOCK)
        if core.kind == "cube":
            receivers = _peers(core, "vector")[subblock : subblock + 1]
        else:
            receivers, number = _peers(core, "cube"), number + _IDS_PER_SUBBLOCK * core.subblock
        for receiver in receivers:
            signals.send(op, core.pipe(pipe), partial(signals.receive, receiver, ("block", number)))

    return signal


def _wait_intra_block(op: Operation) -> Resumable:
    event = _identifier(op, "event_id")

    def key(core: Core, operands: Sequence[int]) -> object:
        return "block", event(operands) % (_IDS_PER_SUBBLOCK * (2 if core.kind == "cube" else 1))

    return _blocking_wait(op, _pipe_name(op, "pipe"), key)


def _set_cross_core(op: Operation) -> Action:
    pipe, event = _pipe_name(op, "pipe"), _identifier(op, "event_id")
    mode = int_of(op, "ffts_mode")
    if mode is None:
        mode = _ACROSS_BLOCKS if op.name == "pto.set_cross_block" else _WITHIN_BLOCK

    def signal(core: Core, *operands: int) -> None:
        senders = receivers = _peers(core, core.kind, mode == _ACROSS_BLOCKS)
        if mode == _WITHIN_BLOCK:
            receivers = _peers(core, "cube" if core.kind == "vector" else "vector")
        if receivers:
            key = ("cores", event(operands))
            deliver = partial(signals.gather, core, key, senders=senders, receivers=receivers)
            signals.send(op, core.pipe(pipe), deliver)

    return signal


def _set_when_idle(op: Operation) -> Resumable:
    """`set_cross_core` names no pipe, so it is taken to follow them all."""
    signal = _set_cross_core(op)

    def start(core: Core, frame: Frame, operands: Sequence[Any]) -> Running:
        yield from signals.drain(core)
        return signal(core, *operands) or ()

    return Resumable(start)


def _wait_cross_core(op: Operation) -> Resumable:
    """This wait stalls the scalar unit, and so every pipe."""
    event = _identifier(op, "event_id")
    return _blocking_wait(op, "S", lambda core, operands: ("cores", event(operands)))


def _sync_all(op: Operation) -> Resumable:
    mixed = (text_of(op, "core_type") or "").lower() == "mix"

    def start(core: Core, frame: Frame, operands: Sequence[Any]) -> Running:
        yield from signals.drain(core)
        cores = core.launch.cores if mixed else _peers(core, core.kind, True)
        signals.gather(core, "all", dict(core.seen), cores, cores)
        return (yield from signals.wait_for_other_cores(op, core.pipe("S"), "all"))

    return Resumable(start)


HANDLERS: dict[str, Handler] = {
    **dict.fromkeys(("pto.set_flag", "pto.set_flag_dyn"), _set_flag),
    **dict.fromkeys(("pto.wait_flag", "pto.wait_flag_dyn"), _wait_flag),
    **dict.fromkeys(("pto.get_buf", "pto.get_buf_dyn"), _buffer_lock),
    **dict.fromkeys(("pto.rls_buf", "pto.rls_buf_dyn"), _buffer_lock),
    **dict.fromkeys(("pto.barrier", "pto.pipe_barrier"), _barrier),
    **dict.fromkeys(("pto.sync.set", "pto.set_cross_block"), _set_cross_core),
    **dict.fromkeys(
        ("pto.sync.wait", "pto.wait_cross_block", "pto.wait_flag_dev"), _wait_cross_core
    ),
    # There is no cache to maintain, and no address that signals go through.
    **dict.fromkeys(
        ("pto.dcci", "pto.cmo.cacheinvalid", "pto.set_ffts"), lambda op: lambda core, *_: None
    ),
    "pto.set_intra_block": _set_intra_block,
    **dict.fromkeys(("pto.wait_intra_block", "pto.wait_intra_core"), _wait_intra_block),
    "pto.set_cross_core": _set_when_idle,
    "pto.syncall": _sync_all,
    "pto.fence.barrier_all": _full_barrier,
    "pto.dsb": lambda op: _finish_scalar_accesses,
    "pto.mem_bar": _memory_barrier,
}
