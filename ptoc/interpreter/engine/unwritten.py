"""Follows bytes that nothing wrote through the registers, to see whether they matter.

A load of the last, partial register of a buffer reads past the data. That is harmless while a mask
keeps those lanes from being stored, so such a load is reported only when they are.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import islice
from typing import Any

import numpy as np
from xdsl.ir import Operation

from ptoc.interpreter.engine.machine import Core
from ptoc.interpreter.engine.ports import Port
from ptoc.semantics.execute import gatherer
from ptoc.semantics.floats import Array
from ptoc.semantics.form import lane_cells
from ptoc.semantics.kinds import CELLS, Lanes, Lanewise, Move, Reduction, Semantics, Whole

_MOST_REGISTERS = 1 << 14
_CLEAN = np.zeros(CELLS, np.bool_)


@dataclass(frozen=True)
class _Mark:
    register: Array
    """Held so that its id stays its own."""
    cells: Array
    load: Port
    addresses: Array


def mark_loaded(core: Core, register: Array, cells: Array, load: Port, addresses: Array) -> None:
    core.launch.log.unwritten_tails.add(load.span(addresses))
    _keep(core, _Mark(register, cells, load, addresses))


def check_stored(core: Core, store: Operation, register: Array, used: Array | bool = True) -> None:
    """Reports the load behind any of the `used` cells of a register that `store` takes."""
    mark = core.unwritten.get(id(register))
    if mark and (mark.cells & used).any():
        mark.load.report_unwritten(core, mark.addresses, store)


def follow(core: Core, op: Semantics, operands: Sequence[Any], results: Sequence[Any]) -> None:
    marks = [core.unwritten.get(id(value)) for value in operands]
    origin = next(filter(None, marks), None)
    if origin is None:
        return
    cells = [mark.cells if mark else _CLEAN for mark in marks]
    if isinstance(op, Move):
        reached = _through_move(op, operands, cells)
    elif isinstance(op, Lanewise):
        reached = _through_lanes(op, operands, cells)
    elif isinstance(op, Reduction):
        reached = [_through_reduction(op, operands, cells)]
    elif isinstance(op, Whole) and op.permutes:
        reached = [op.function(cells[0] * np.uint8(255), *operands[1:])[0] != 0]
    else:
        return
    for register, result_cells in zip(results, reached, strict=True):
        _keep(core, replace(origin, register=register, cells=result_cells))


def _keep(core: Core, mark: _Mark) -> None:
    marks = core.unwritten
    if mark.cells.any():
        marks[id(mark.register)] = mark
    if len(marks) > _MOST_REGISTERS:
        for key in list(islice(marks, _MOST_REGISTERS // 2)):
            del marks[key]


def _through_move(op: Move, operands: Sequence[Any], cells: list[Array]) -> list[Array]:
    joined = np.concatenate([cells[position] for position in op.operands])
    moved = [gatherer(sources)(joined) for sources in op.sources]
    if op.mask is None:
        return moved
    active, unsure = operands[op.mask][op.mask_bits], cells[op.mask][op.mask_bits]
    otherwise = _CLEAN if op.otherwise is None else cells[op.otherwise]
    return [np.where(active, each, otherwise) | unsure for each in moved]


def _any_in_lane(registers: Sequence[Any], places: Sequence[Lanes], count: int) -> Array:
    found = np.zeros(count, np.bool_)
    for lanes in places:
        found |= registers[lanes.position][lane_cells(lanes, count)].any(axis=1)
    return found


def _through_lanes(op: Lanewise, operands: Sequence[Any], cells: list[Array]) -> list[Array]:
    reached = _any_in_lane(cells, op.inputs, op.count)
    if op.masks:
        reached &= _any_in_lane(operands, op.masks, op.count)
        reached |= _any_in_lane(cells, op.masks, op.count)
    results = [np.zeros(CELLS, np.bool_) for _ in op.outputs]
    for result, lanes in zip(results, op.outputs, strict=True):
        result[lane_cells(lanes, op.count)[reached]] = True
    return results


def _through_reduction(op: Reduction, operands: Sequence[Any], cells: list[Array]) -> Array:
    lanes = _any_in_lane(cells, [op.data], op.count) & _any_in_lane(operands, [op.mask], op.count)
    lanes |= _any_in_lane(cells, [op.mask], op.count)
    reached = gatherer(op.group_of)(np.asarray(lanes.reshape(op.groups, -1).any(axis=1)))
    return reached | cells[0] if op.data.position else reached
