"""Finds pairs of accesses that program order alone keeps apart.

Each pipe knows, from the flags and barriers that it has passed, how far every other pipe has got.
An access races with an earlier one to the same bytes that its pipe does not know to be complete.
"""

from collections.abc import Iterable

import numpy as np

from ptoc.interpreter.hazards.findings import ByteRange, HazardLog
from ptoc.interpreter.hazards.memory import Memory, Pages, Touch
from ptoc.interpreter.hazards.vector_order import VectorOrder

_REORDERING_PIPES = ("MTE2", "MTE3")
_RUN_BEFORE = 1


def record(memory: Memory, touch: Touch, scope: VectorOrder, log: HazardLog) -> None:
    """Reports the races of `touch`, and keeps it for later accesses to be checked against."""
    pages = _pages(touch, memory.page_bits)
    own, others = (memory.writes, memory.reads) if touch.is_write else (memory.reads, None)
    for earlier in _unfinished(touch, pages, memory.writes, others):
        _judge(memory, earlier, touch, scope, log)
    key = (id(touch.op), id(touch.pipe), touch.low, touch.high)
    if touch.starts is not None:
        key = (*key[:3], hash((touch.starts.tobytes(), touch.length)))
    for page in pages:
        runs = own.setdefault(page, {})
        # A store may depend on a load's latest run, and so wait for that but not the one before.
        if touch.role == "VLD" and key in runs and not runs[key].was_awaited:
            runs[(*key, _RUN_BEFORE)] = runs[key]
        runs[key] = touch


def _pages(touch: Touch, bits: int) -> Iterable[int]:
    first, last = touch.low >> bits, (touch.high - 1) >> bits
    if touch.starts is None or last - first < 4:
        return range(first, last + 1)
    steps = np.minimum(np.arange(0, touch.length + (1 << bits), 1 << bits), touch.length - 1)
    return set(((touch.starts[:, None] + steps) >> bits).ravel().tolist())


def _unfinished(touch: Touch, pages: Iterable[int], *tables: Pages | None) -> Iterable[Touch]:
    low, high = touch.low, touch.high
    seen, issued = touch.pipe.seen, touch.pipe.issued
    return {
        earlier: None
        for table in tables
        if table
        for page in pages
        if page in table
        for earlier in table[page].values()
        if earlier.low < high
        and low < earlier.high
        and earlier.time > seen.get(earlier.pipe, 0)
        and earlier.time > issued.get(earlier.pipe, 0)
    }


def _judge(
    memory: Memory, earlier: Touch, later: Touch, scope: VectorOrder, log: HazardLog
) -> None:
    remedy = _remedy(earlier, later, scope)
    if remedy is None or (shared := earlier.shared_bytes(later)) is None:
        return
    low, high = shared
    log.report(
        "mem-bar" if "mem_bar" in remedy else "race",
        later.op,
        f"'{later.op.name}' {_verb(later)}s bytes {low}..{high - 1} of {memory.name} while "
        f"an earlier {_verb(earlier)} may be unfinished; it needs {remedy}",
        (earlier.op, f"the earlier {_verb(earlier)}, by '{earlier.op.name}'"),
        ByteRange(memory.name, low, high),
        (earlier.pipe.name, later.pipe.name),
    )


def _remedy(earlier: Touch, later: Touch, scope: VectorOrder) -> str | None:
    """What would order the two, or None if they need nothing."""
    pipe, roles = later.pipe, (earlier.role, later.role)
    if roles == ("ATOMIC", "ATOMIC"):
        return None
    if earlier.pipe.owner != pipe.owner:
        return f"a signal from the {earlier.pipe.owner} to the {pipe.owner}"
    if earlier.pipe is not pipe:
        return f"a flag from PIPE_{earlier.pipe.name} to PIPE_{pipe.name}"
    overlap_on_a3 = roles == ("REPEAT", "REPEAT") and earlier.op is not later.op
    if pipe.name in _REORDERING_PIPES or overlap_on_a3:
        return f"a barrier on PIPE_{pipe.name}"
    if pipe.name != "V" or scope.keeps(earlier, later):
        return None
    return f'pto.mem_bar "{"_".join(roles)}"'


def _verb(touch: Touch) -> str:
    return "write" if touch.is_write else "read"
