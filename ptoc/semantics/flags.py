"""What flags, buffer locks and barriers do to the order between a core's pipes.

The scalar pipe issues every op in program order, and each pipe starts its own ops in order. So a
wait on the scalar pipe holds up whatever is issued after it, and any other wait only its own pipe.
"""

from dataclasses import dataclass

from xdsl.ir import Operation, SSAValue

from ptoc.dialects.build import int_of, text_of
from ptoc.dialects.interfaces import pipe_of

SCALAR, VECTOR, LOADS, STORES = "PIPE_S", "PIPE_V", "PIPE_MTE2", "PIPE_MTE3"
ALL_PIPES = "PIPE_ALL"
OVERLAPPING_PIPES = (LOADS, STORES)
"""Their copies start in order but overlap, so two that touch the same bytes need a barrier."""

EVENT_IDS, FREE_EVENT_IDS = 8, 6
"""For each source and target pipe. The ids from `FREE_EVENT_IDS` on are the toolchain's."""
LOCK_IDS, FREE_LOCK_IDS = 32, 28

_FLAGS = {"pto.set_flag": True, "pto.wait_flag": False}
_LOCKS = {"pto.rls_buf": True, "pto.get_buf": False}
_SIGNALS = {
    **dict.fromkeys(("sync.set", "set_cross_block", "set_intra_block", "set_cross_core"), True),
    **dict.fromkeys(("sync.wait", "wait_cross_block", "wait_intra_block"), False),
    **dict.fromkeys(("wait_intra_core", "wait_flag_dev"), False),
}


@dataclass(frozen=True)
class Flag:
    """One bit for each source, target and event id.

    A set raises it once the source's earlier accesses are done, and does not block. A wait blocks
    the target until it is raised, and clears it. Raising it twice is undefined, and can hang.
    """

    sets: bool
    source: str
    target: str
    event: int | SSAValue

    @property
    def pipe(self) -> str:
        return self.source if self.sets else self.target


@dataclass(frozen=True)
class Lock:
    """An acquire blocks its pipe until every release that was issued before it has happened.

    A release happens once its pipe's earlier accesses are done. A lock does not order a pipe
    against itself, and is never acquired again before it is released.
    """

    releases: bool
    pipe: str
    number: int | SSAValue
    waits: bool = True
    """An acquire in any mode but 0 goes straight on."""


@dataclass(frozen=True)
class Barrier:
    """Blocks `pipe` until its earlier accesses are done; `ALL_PIPES` waits for every pipe."""

    pipe: str


@dataclass(frozen=True)
class Signal:
    """A semaphore between cores. It is sent and awaited on `pipe`, as a flag is."""

    sets: bool
    pipe: str


Sync = Flag | Lock | Barrier | Signal


def sync_of(op: Operation) -> Sync | None:
    """None if `op` is none of these. A `pto.mem_bar` orders accesses within the vector pipe."""
    name = op.name.removesuffix("_dyn")
    if name in _FLAGS:
        source, target = (text_of(op, key) or SCALAR for key in ("src_pipe", "dst_pipe"))
        event = op.operands[0] if op.operands else _event_number(op)
        return Flag(_FLAGS[name], source, target, event)
    if name in _LOCKS:
        number = op.operands[0] if op.operands else int_of(op, "buf_id") or 0
        return Lock(_LOCKS[name], pipe_of(op) or SCALAR, number, not int_of(op, "mode"))
    if name in ("pto.barrier", "pto.pipe_barrier"):
        return Barrier(pipe_of(op) or SCALAR)
    if (sets := _SIGNALS.get(name.removeprefix("pto."))) is not None:
        return Signal(sets, pipe_of(op) or SCALAR)
    return None


def _event_number(op: Operation) -> int:
    return int((text_of(op, "event_id") or "").removeprefix("EVENT_ID"))
