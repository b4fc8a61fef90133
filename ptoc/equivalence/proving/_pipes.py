"""Copies, scalar accesses, flags, locks and barriers on symbols."""

from collections.abc import Sequence
from dataclasses import replace
from math import prod
from typing import Any

import numpy as np
from xdsl.ir import Operation, SSAValue

from ptoc.dialects.build import text_of
from ptoc.dialects.pto.types import PtrType
from ptoc.equivalence.proving._accesses import Action, Handler, addressing, pointee_width
from ptoc.equivalence.proving._core import Core
from ptoc.equivalence.proving._obstacles import (
    FaultError,
    NoProofError,
    UnfitShapeError,
    UnsupportedError,
)
from ptoc.equivalence.proving._scalars import Integer, Sum
from ptoc.equivalence.proving._scope import Fence, fenced_roles
from ptoc.equivalence.proving._trace import Edge, drained, issued
from ptoc.semantics.accesses import BLOCK
from ptoc.semantics.control import SATURATION_BITS
from ptoc.semantics.copies import Amount, Copy, copy_of, loop_register
from ptoc.semantics.elements import element_of, sign_extend
from ptoc.semantics.flags import (
    ALL_PIPES,
    EVENT_IDS,
    LOADS,
    LOCK_IDS,
    SCALAR,
    STORES,
    VECTOR,
    Barrier,
    Flag,
    Lock,
    sync_of,
)
from ptoc.semantics.floats import UNSIGNED, Array

_PIPES = (SCALAR, VECTOR, LOADS, STORES)
_PIPE_OF_COPY = {("gm", "ub"): LOADS, ("ub", "gm"): STORES, ("ub", "ub"): VECTOR}
_MOST_BYTES = 1 << 24
_LONGEST_STRIDE = 1 << 40
_ONE_ROW = np.zeros(1, np.int64)


def pipe_action(op: Operation) -> Action | None:
    if copy := copy_of(op):
        return _Copier(op, copy)
    if name := loop_register(op):
        return lambda core, *values: core.settings.update({name: values}) or ()
    sync = sync_of(op)
    if isinstance(sync, Flag):
        return _flag(op, sync)
    if isinstance(sync, Lock):
        return _lock(op, sync)
    if isinstance(sync, Barrier):
        return _barrier(op, sync.pipe)
    return _HANDLERS[op.name](op) if op.name in _HANDLERS else None


def unfinished(core: Core) -> list[tuple[Flag | int, str]]:
    """The flags that are set and the locks that are held."""
    flags = [(key, "a flag is left set") for key in core.settings if isinstance(key, Flag)]
    return [*flags, *((key, "a lock is left held") for key in core.settings if type(key) is int)]


class _Copier:
    def __init__(self, op: Operation, copy: Copy) -> None:
        types = copy.source.type, copy.target.type
        spaces = tuple(each.space for each in types if isinstance(each, PtrType))
        if len(spaces) != 2 or (spaces[0], spaces[1]) not in _PIPE_OF_COPY:
            raise UnsupportedError("the prover has no memories but GM and UB")
        self._op, self._copy, self._pipe = op, copy, _PIPE_OF_COPY[spaces[0], spaces[1]]
        self._pad_value: SSAValue | None = getattr(op, "pad_value", None)

    def __call__(self, core: Core, *operands: Any) -> Sequence[Any]:
        op, copy, pipe = self._op, self._copy, self._pipe
        values = dict(zip(op.operands, operands, strict=True))
        if self._pad_value is not None:
            _set_padding(core, self._pad_value, values[self._pad_value])
        length = _amount(core, copy.length, values, "length")
        levels = self._levels(core, values)
        if not length * prod(level[0] for level in levels):
            return ()
        sources, targets = (_row_offsets(length, levels, side) for side in (1, 2))
        source, target = values[copy.source], values[copy.target]
        if pipe == LOADS:
            cells = core.read_gm(op, pipe, source, sources, length)
        else:
            address = self._in_ub(core, source, length, levels, 1)
            cells = core.ub[core.rows_in_ub(op, pipe, address, sources, length, False)]
        if pipe == STORES:
            if core.ctrl & ~SATURATION_BITS:
                raise UnsupportedError("CTRL may make this copy atomic")
            core.write_gm(op, pipe, target, targets, length, cells)
        else:
            address = self._in_ub(core, target, length, levels, 2)
            self._write(core, values, address, targets, length, levels[0], cells)
        return ()

    def _levels(self, core: Core, values: dict[SSAValue, Any]) -> list[tuple[int, int, int]]:
        """The trips and the two strides of each loop that goes round, from inner to outer."""
        levels = []
        for level in self._copy.levels:
            trips = _amount(core, level.trips, values, "number of rows")
            source, target = (
                _amount(core, stride, values, "stride") if trips > 1 else 0 for stride in level[1:]
            )
            levels.append((trips, source, target))
        if (direction := self._copy.registers) is None:
            way = "outtoub" if self._pipe == LOADS else "ubtoout"
            if self._pipe != VECTOR:
                core.settings.pop(f"loop_size_{way}", None)
            return levels
        for number, trips in enumerate(
            reversed(core.settings.get(f"loop_size_{direction}", ())), 1
        ):
            strides = core.settings.get(f"loop{number}_stride_{direction}", (0, 0))
            count, source, target = (core.number(each, "loop") for each in (trips, *strides))
            levels.append((count, source, target))
        return levels

    def _in_ub(
        self, core: Core, pointer: Any, length: int, levels: list[tuple[int, int, int]], side: int
    ) -> int:
        """Rows start on a block, unless each starts where the last ended."""
        address = sign_extend(core.number(pointer, "address in UB"), 64)
        strides = [
            level[side]
            for number, level in enumerate(levels)
            if level[0] > 1 and not (number == 0 and level[side] == length)
        ]
        if any(each % BLOCK for each in (address, *strides)):
            raise FaultError(f"a row in UB is not aligned to {BLOCK} bytes")
        return address

    def _write(
        self,
        core: Core,
        values: dict[SSAValue, Any],
        address: int,
        rows: Array,
        length: int,
        bursts: tuple[int, int, int],
        cells: Array,
    ) -> None:
        op, pipe, padding = self._op, self._pipe, self._copy.padding
        if padding is None or (
            padding.enabled is not None and not core.number(values[padding.enabled], "padding")
        ):
            core.ub[core.rows_in_ub(op, pipe, address, rows, length, True)] = cells
            return
        left, right = (
            pointee_width(op, 1) * (core.number(values[each], "padding") & 0xFF) if each else 0
            for each in padding[:2]
        )
        core.ub[core.rows_in_ub(op, pipe, address, rows + left, length, True)] = cells
        if bursts[2] == length and bursts[0] > 1:
            # Packed rows are padded once, after the last.
            rows, length = rows[:: bursts[0]], length * bursts[0]
        fill, end = np.array(core.settings.get("pad", (0,))), left + length
        for first, last in ((0, left), (end, end + right + -(end + right) % BLOCK)):
            if last > first:
                places = core.rows_in_ub(op, pipe, address, rows + first, last - first, True)
                core.ub[places] = np.tile(fill[np.arange(first, last) % len(fill)], len(rows))


def _amount(core: Core, amount: Amount, values: dict[SSAValue, Any], what: str) -> int:
    return amount.unit * sum(core.number(values[each], what) for each in amount.values)


def _row_offsets(length: int, levels: Sequence[tuple[int, int, int]], side: int) -> Array:
    if length * prod(level[0] for level in levels) > _MOST_BYTES:
        raise UnfitShapeError("it copies far more than UB holds")
    rows = _ONE_ROW
    for level in (level for level in levels if level[0] > 1):
        if abs(stride := sign_extend(level[side], 64)) >= _LONGEST_STRIDE:
            raise FaultError(f"it has a stride of {stride} bytes")
        rows = (np.arange(level[0])[:, None] * stride + rows).ravel()
    return rows


def _set_padding(core: Core, operand: SSAValue, value: Any) -> Sequence[Any]:
    core.settings["pad"] = tuple(core.scalars.cells(value, operand.type).tolist())
    return ()


def _scalar_access(op: Operation) -> Action:
    pointer_at = 1 if op.name == "pto.st_dev" else 0
    width, pointer = pointee_width(op, pointer_at, "ub", "gm"), op.operands[pointer_at].type
    if width not in UNSIGNED:
        raise UnsupportedError(f"a scalar cannot hold what {pointer} points to")
    assert isinstance(pointer, PtrType)
    address_of, offsets = addressing(op, pointer_at + 1, width), np.arange(width)
    value_at = 0 if pointer_at else 2

    def locate(core: Core, values: Sequence[Any]) -> tuple[Any, str]:
        address = address_of(core, *values[pointer_at : pointer_at + 2])[0]
        pipe = VECTOR if core.in_vecscope else SCALAR
        if pointer.space == "gm":
            _check_gm_alignment(core, op, address, width)
            return address, pipe
        address = sign_extend(core.number(address, "address in UB"), 64)
        if address % width:
            raise FaultError(f"UB address {address} is not aligned to {width} bytes")
        return address, pipe

    def load(core: Core, *values: Any) -> Sequence[Any]:
        address, pipe = locate(core, values)
        if pointer.space == "gm":
            cells = core.read_gm(op, pipe, address, _ONE_ROW, width)
        elif pipe == SCALAR:
            cells = core.ub[core.rows_in_ub(op, pipe, address, _ONE_ROW, width, False)]
        else:
            core.check_bounds(address, address + width)
            core.access(op, "LD", address).bytes = (1 << width) - 1
            cells = core.ub[address + offsets]
        return (core.scalars.value(cells, op.results[0].type),)

    def store(core: Core, *values: Any) -> Sequence[Any]:
        address, pipe = locate(core, values)
        cells = core.scalars.cells(values[value_at], op.operands[value_at].type)
        if pointer.space == "gm":
            core.write_gm(op, pipe, address, _ONE_ROW, width, cells)
        elif pipe == SCALAR:
            core.ub[core.rows_in_ub(op, pipe, address, _ONE_ROW, width, True)] = cells
        else:
            core.store(op, address, 1, offsets, cells, role="ST")
        return ()

    if element_of((op.result_types or [op.operands[value_at].type])[0]).width != width:
        raise UnsupportedError("its value is not as wide as the pointer's element")
    return load if op.results else store


def _check_gm_alignment(core: Core, op: Operation, address: Integer, width: int) -> None:
    """A buffer starts on a multiple of any element."""
    constant, parts = (
        (address.constant, address.parts) if isinstance(address, Sum) else (address, ())
    )
    factors = [factor for lane, factor in parts if lane not in core.world.pointers]
    if any(each % width for each in (constant, *factors)):
        core.risk(op, ("misaligned", address, width), "its address in GM may be misaligned")


def _check_pipes(*pipes: str) -> None:
    for pipe in pipes:
        if pipe not in _PIPES:
            raise UnsupportedError(f"the prover has no {pipe}")


def _flag(op: Operation, sync: Flag) -> Action:
    _check_pipes(sync.source, sync.target)
    fixed = None if op.operands else replace(sync, sets=True)

    def act(core: Core, *operands: Any) -> Sequence[Any]:
        flag = fixed or Flag(True, sync.source, sync.target, core.number(operands[0], "event"))
        if not sync.sets:
            if not core.settings.pop(flag, None):
                raise NoProofError("no earlier set_flag answers this wait, so it may hang")
            core.emit(Edge(op, frozenset([flag]), sync.target, empties=True))
            return ()
        if flag in core.settings:
            raise NoProofError("this flag is set again with no wait in between, which can hang")
        if isinstance(flag.event, int) and flag.event >= EVENT_IDS:
            core.risk(op, flag, f"the events are 0 to {EVENT_IDS - 1}")
        core.settings[flag] = True
        core.emit(Edge(op, drained(sync.source), flag))
        return ()

    return act


def _lock(op: Operation, sync: Lock) -> Action:
    _check_pipes(sync.pipe)
    holder = (sync.pipe, sync.waits)

    def act(core: Core, *operands: Any) -> Sequence[Any]:
        number = core.number(operands[0] if operands else sync.number, "lock")
        if core.settings.pop(number, None) != (holder if sync.releases else None):
            raise NoProofError(f"lock {number} is not taken and released in turn, on one pipe")
        if number >= LOCK_IDS:
            core.risk(op, ("lock", number), f"the locks are 0 to {LOCK_IDS - 1}")
        if sync.releases:
            core.emit(Edge(op, drained(sync.pipe), (number, sync.pipe)))
            return ()
        core.settings[number] = holder
        others = (pipe for pipe in _PIPES if sync.waits and pipe != sync.pipe)
        core.emit(Edge(op, frozenset((number, pipe) for pipe in others), sync.pipe))
        return ()

    return act


def _barrier(op: Operation, pipe: str) -> Action:
    if pipe == ALL_PIPES:
        edge = Edge(op, frozenset().union(*map(drained, _PIPES)), SCALAR)
    else:
        edge = Edge(op, frozenset([issued(pipe)]), pipe)

    def act(core: Core) -> Sequence[Any]:
        # A5 drops a barrier on the vector pipe, whose vecscopes are in order without one.
        if pipe != VECTOR:
            core.emit(edge)
        return ()

    return act


def _memory_barrier(op: Operation) -> Action:
    pairs = fenced_roles(text_of(op, "kind") or "")

    def fence(core: Core) -> Sequence[Any]:
        guard = frozenset(core.guard)
        core.scope.steps += [Fence(core.scope.tick(), roles, guard) for roles in pairs]
        return ()

    return fence


def _set_ctrl(core: Core, value: Any) -> Sequence[Any]:
    core.ctrl = core.number(value, "value")
    return ()


def _trap(core: Core) -> Sequence[Any]:
    raise FaultError("it reaches a trap")


_HANDLERS: dict[str, Handler] = {
    **dict.fromkeys(("pto.load_scalar", "pto.ld_dev", "pto.load"), _scalar_access),
    **dict.fromkeys(("pto.store_scalar", "pto.st_dev", "pto.store"), _scalar_access),
    "pto.set_mov_pad_val": lambda op: lambda core, value: _set_padding(core, op.operands[0], value),
    "pto.mem_bar": _memory_barrier,
    "pto.dsb": lambda op: _barrier(op, SCALAR),
    "pto.fence.barrier_all": lambda op: _barrier(op, ALL_PIPES),
    "pto.get_block_idx": lambda op: lambda core: (core.world.block,),
    "pto.get_block_num": lambda op: lambda core: (core.world.blocks,),
    "pto.get_subblock_idx": lambda op: lambda core: (0,),
    "pto.get_subblock_num": lambda op: lambda core: (1,),
    "pto.get_ctrl": lambda op: lambda core: (core.ctrl,),
    "pto.set_ctrl": lambda op: _set_ctrl,
    "pto.trap": lambda op: _trap,
}
