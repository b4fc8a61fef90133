"""Turns a description into a function from operands to results.

Registers are never changed in place, so a result may be one of the operands, or shared.
"""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from ptoc.dialects.pto.types import MaskType
from ptoc.semantics.floats import UNSIGNED, Array
from ptoc.semantics.form import CELL, Form
from ptoc.semantics.kinds import CELLS, NOWHERE, CellMap, Lanes, Lanewise, Move, Reduction, Whole

Executor = Callable[..., Sequence[Any]]
"""Takes the operands, and gives the results. For `reads_ctrl`, it also takes the keyword `ctrl`."""

_BYTE = UNSIGNED[1]


def executor(semantics: Move | Lanewise | Reduction | Whole, form: Form) -> Executor:
    if isinstance(semantics, Move):
        return _move(semantics)
    if isinstance(semantics, Lanewise):
        return _lanewise(semantics, form)
    if isinstance(semantics, Reduction):
        return _reduction(semantics, form)
    return semantics.function


def gatherer(sources: CellMap) -> Callable[[Array], Array]:
    """Takes the cells that `sources` names, and zero for NOWHERE."""
    present = sources != NOWHERE
    if present.all():
        return lambda cells: cells[sources]
    return lambda cells: cells[sources] * present


def _move(move: Move) -> Executor:
    first, mask, mask_bits, otherwise = move.operands[0], move.mask, move.mask_bits, move.otherwise
    gatherers = [gatherer(sources) for sources in move.sources]
    stays = len(move.operands) == len(move.sources) == 1 and (move.sources[0] == CELL).all()

    def moved(*values: Any) -> Sequence[Array]:
        if stays:
            return (values[first],)
        cells = np.concatenate([values[position] for position in move.operands])
        return [gather(cells) for gather in gatherers]

    if mask is None:
        return moved

    def masked(*values: Any) -> Sequence[Array]:
        active = values[mask][mask_bits]
        if otherwise is None:
            return [cells * active for cells in moved(*values)]
        return [np.where(active, cells, values[otherwise]) for cells in moved(*values)]

    return masked


def _lane_slice(lanes: Lanes, count: int) -> slice:
    start, step = lanes.offset // lanes.width, lanes.stride // lanes.width
    return slice(start, start + count * step, step)


def _reader(lanes: Lanes, count: int, form: Form) -> Callable[[Sequence[Any]], Array]:
    position, where, storage = lanes.position, _lane_slice(lanes, count), UNSIGNED[lanes.width]
    if isinstance(form.operands[position], MaskType):
        return lambda values: values[position][where]
    if lanes.width * count == CELLS:
        return lambda values: values[position].view(storage)
    return lambda values: values[position].view(storage)[where]


def _writer(lanes: Lanes, count: int, form: Form) -> Callable[[Array], Array]:
    is_mask = isinstance(form.results[lanes.position], MaskType)
    if lanes.width * count == CELLS:
        return np.asarray if is_mask else lambda bits: bits.view(_BYTE)
    where, size = _lane_slice(lanes, count), CELLS // lanes.width
    storage = np.dtype(np.bool_) if is_mask else UNSIGNED[lanes.width]

    def write(bits: Array) -> Array:
        register = np.zeros(size, storage)
        register[where] = bits
        return register if is_mask else register.view(_BYTE)

    return write


def _gate(op: Lanewise, form: Form) -> Callable[[Array, Sequence[Any]], Array]:
    """Applies the governing mask to an output's lanes."""
    masks = [_reader(lanes, op.count, form) for lanes in op.masks]
    if not masks:
        return lambda bits, values: bits
    active = masks[0]
    if op.merges is not None:
        kept = _reader(op.inputs[op.merges], op.count, form)
        return lambda bits, values: np.where(active(values), bits, kept(values))
    if len(masks) == 1:
        return lambda bits, values: bits * active(values)
    low, high, second = np.uint8(0x0F), np.uint8(0xF0), masks[1]
    return lambda bits, values: bits & (active(values) * low | second(values) * high)


def _lanewise(op: Lanewise, form: Form) -> Executor:
    function, scalars, gate = op.function, op.scalars, _gate(op, form)
    readers = [_reader(lanes, op.count, form) for lanes in op.inputs]
    writers = [_writer(lanes, op.count, form) for lanes in op.outputs]

    def execute(*values: Any, **state: int) -> Sequence[Array]:
        arguments = [read(values) for read in readers]
        if scalars:
            arguments += [values[position] for position in scalars]
        outputs = function(*arguments, **state)
        if len(writers) == 1:
            return (writers[0](gate(outputs, values)),)
        return [write(gate(bits, values)) for write, bits in zip(writers, outputs, strict=True)]

    return execute


def _reduction(op: Reduction, form: Form) -> Executor:
    data, active = _reader(op.data, op.count, form), _reader(op.mask, op.count, form)
    taken = (op.data.position, op.mask.position)
    others = [position for position in range(len(form.operands)) if position not in taken]
    return lambda *values, **state: (
        op.function(data(values), active(values), *[values[at] for at in others], **state),
    )
