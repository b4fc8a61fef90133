"""Copies between GM, UB and L1, and the registers that configure them."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from math import prod
from typing import Any, NamedTuple

import numpy as np
from xdsl.ir import Operation

from ptoc.interpreter.engine.actions import Action, Handler, operand_groups
from ptoc.interpreter.engine.machine import BYTES_PER_STEP, Core
from ptoc.interpreter.engine.ports import Port
from ptoc.interpreter.hazards.findings import Fault
from ptoc.interpreter.ops.atomics import GmWriter
from ptoc.semantics.accesses import BLOCK
from ptoc.semantics.elements import element_of, scalar_bits, sign_extend
from ptoc.semantics.floats import Array

_MOST_BYTES = 1 << 26
_LONGEST_STRIDE = 1 << 40
_ONE_ROW = np.zeros(1, np.int64)


class Loop(NamedTuple):
    """One level of a copy. Strides are in bytes."""

    trips: int
    source_stride: int
    target_stride: int


def gapped(count: int, length: int, source_gap: int, target_gap: int, unit: int = BLOCK) -> Loop:
    """`count` bursts, whose length and gaps are given in units of so many bytes."""
    return Loop(count, (length + source_gap) * unit, (length + target_gap) * unit)


def loops_of(groups: Iterable[Sequence[int]]) -> list[Loop]:
    """From a named op's three groups of operands: all trips, then each side's strides."""
    return [Loop(*loop) for loop in zip(*groups, strict=True)]


def row_offsets(core: Core, op: Operation, length: int, loops: Sequence[Loop]) -> list[Array]:
    """Of every burst, in the source and in the destination. `loops` run from inner to outer."""
    rows = prod(loop.trips for loop in loops)
    if not rows * length:
        return [_ONE_ROW[:0]] * 2
    if rows * length > _MOST_BYTES:
        message = f"'{op.name}' copies {rows} rows of {length} bytes, far more than the chip holds"
        raise Fault("out-of-bounds", op, message)
    core.launch.steps += rows * length // BYTES_PER_STEP
    sides = [_ONE_ROW, _ONE_ROW]
    for count, *strides in loops:
        for side, stride in enumerate(strides if count > 1 else ()):
            if abs(step := sign_extend(stride, 64)) >= _LONGEST_STRIDE:
                raise Fault("out-of-bounds", op, f"'{op.name}' has a stride of {step} bytes")
            sides[side] = (np.arange(count)[:, None] * step + sides[side]).ravel()
    return sides


@dataclass(frozen=True)
class Copier:
    """Copies bursts of `length` bytes as they are."""

    reader: Port
    writer: Port

    def copy(
        self,
        core: Core,
        source: int,
        target: int,
        length: int,
        loops: Sequence[Loop],
        subblock: int | None = None,
    ) -> None:
        sources, targets = row_offsets(core, self.reader.op, length, loops)
        if len(sources):
            rows = self.reader.read_rows(core, source, sources, length)
            self.writer.write_rows(core, target, targets, rows, subblock)


def _check_ub_rows(
    core: Core, ub: Port, address: int, length: int, levels: Sequence[tuple[int, int]]
) -> None:
    """Rows start on a block, unless each starts where the last ended. Takes trips and strides."""
    for level, (trips, stride) in enumerate(levels):
        if trips > 1 and not (level == 0 and stride == length):
            ub.check_alignment(core, address + stride, BLOCK)


def _register_loops(core: Core, direction: str) -> list[Loop]:
    outer, inner = core.state.get(f"loop_size_{direction}", (1, 1))
    return [
        Loop(count, *core.state.get(f"loop{level}_stride_{direction}", (0, 0)))
        for level, count in ((1, inner), (2, outer))
    ]


def _loader(op: Operation) -> Callable[..., None]:
    gm, ub = Port(op, op.operands[0], "MTE2"), Port(op, op.operands[1], "MTE2", alignment=BLOCK)

    def load(
        core: Core, source: int, target: int, length: int, loops: list[Loop], pad: Sequence[int]
    ) -> None:
        """`pad` is empty, or how many elements of padding go before and after each row."""
        left, right = (ub.element.width * (count & 0xFF) for count in pad or (0, 0))
        sources, targets = row_offsets(core, op, length, loops)
        if not len(sources):
            return
        _check_ub_rows(
            core, ub, target, length, [(loop.trips, loop.target_stride) for loop in loops]
        )
        rows = gm.read_rows(core, source, sources, length)
        ub.write_rows(core, target, targets + left, rows)
        if not pad:
            return
        bursts = loops[0]
        if bursts.target_stride == length and bursts.trips > 1:
            # Packed rows are padded once, after the last.
            targets, length = targets[:: bursts.trips], length * bursts.trips
        end = left + length
        fill = core.state.get("pad", np.zeros(1, np.uint8))
        for first, last in ((0, left), (end, end + right + -(end + right) % BLOCK)):
            padding = fill[np.arange(first, last) % len(fill)]
            ub.write_rows(core, target, targets + first, np.tile(padding, (len(targets), 1)))

    return load


def _storer(op: Operation) -> Callable[..., None]:
    ub, gm = Port(op, op.operands[0], "MTE3", alignment=BLOCK), GmWriter(op, op.operands[1], "MTE3")

    def store(core: Core, source: int, target: int, length: int, loops: list[Loop]) -> None:
        sources, targets = row_offsets(core, op, length, loops)
        if len(sources):
            _check_ub_rows(
                core, ub, source, length, [(loop.trips, loop.source_stride) for loop in loops]
            )
            gm.write_rows(core, target, targets, ub.read_rows(core, source, sources, length))

    return store


def _raw_load(op: Operation) -> Action:
    load = _loader(op)

    def copy(core: Core, source: int, target: int, *values: int) -> None:
        _, count, length, left, right, pads, _, gm_stride, ub_stride = values
        loops = [Loop(count, gm_stride, ub_stride), *_register_loops(core, "outtoub")]
        load(core, source, target, length, loops, (left, right) if pads else ())

    return copy


def _raw_store(op: Operation) -> Action:
    store = _storer(op)

    def copy(core: Core, source: int, target: int, *values: int) -> None:
        _, count, length, _, gm_stride, ub_stride = values
        loops = [Loop(count, ub_stride, gm_stride), *_register_loops(core, "ubtoout")]
        store(core, source, target, length, loops)

    return copy


def _grouped_loops(
    core: Core, direction: str, burst: Sequence[int], groups: Sequence[Sequence[int]]
) -> list[Loop]:
    """PTOAS sets the loop registers only for an op that has loops, and resets them after it."""
    loops = loops_of(groups)
    if loops:
        core.state.pop(f"loop_size_{direction}", None)
    return [Loop(*burst), *(loops or _register_loops(core, direction))]


def _grouped_load(op: Operation) -> Action:
    load, (*loop_groups, value, left, right) = _loader(op), operand_groups(op)[7:]
    pad_types = [element_of(type_) for type_ in op.operand_types[value]]

    def copy(core: Core, *values: Any) -> None:
        source, target, _, length, *burst = values[:7]
        loops = _grouped_loops(core, "outtoub", burst, [values[group] for group in loop_groups])
        pad: tuple[int, ...] = ()
        if pad_types:
            core.state["pad"] = scalar_bits(values[value][0], pad_types[0]).view(np.uint8)
            pad = (sum(values[left]), sum(values[right]))
        load(core, source, target, length, loops, pad)

    return copy


def _grouped_store(op: Operation) -> Action:
    store, loop_groups = _storer(op), operand_groups(op)[7:]

    def copy(core: Core, *values: Any) -> None:
        source, target, length, *burst = values[:6]
        loops = _grouped_loops(core, "ubtoout", burst, [values[group] for group in loop_groups])
        store(core, source, target, length, loops)

    return copy


def _on_chip_copy(pipe: str) -> Handler:
    """Lengths and gaps are in blocks."""

    def handler(op: Operation) -> Action:
        copier = Copier(*(Port(op, each, pipe, alignment=BLOCK) for each in op.operands[:2]))
        names_subblock = op.name == "pto.copy_cbuf_to_ubuf"

        def copy(core: Core, source: int, target: int, *values: int) -> None:
            count, blocks, source_gap, target_gap = values[-4:]
            bursts = gapped(count, blocks, source_gap, target_gap)
            subblock = values[0] & 1 if names_subblock else None
            copier.copy(core, source, target, blocks * BLOCK, [bursts], subblock)

        return copy

    return handler


def _set_register(op: Operation) -> Action:
    name = op.name.removeprefix("pto.set_")
    return lambda core, *values: core.state.update({name: values})


def _set_padding(op: Operation) -> Action:
    element = element_of(op.operands[0].type)
    return lambda core, value: core.state.update(pad=scalar_bits(value, element).view(np.uint8))


HANDLERS: dict[str, Handler] = {
    "pto.copy_gm_to_ubuf": _raw_load,
    "pto.copy_ubuf_to_gm": _raw_store,
    "pto.mte_gm_ub": _grouped_load,
    "pto.mte_ub_gm": _grouped_store,
    **dict.fromkeys(("pto.copy_ubuf_to_ubuf", "pto.mte_ub_ub"), _on_chip_copy("V")),
    **dict.fromkeys(("pto.copy_ubuf_to_cbuf", "pto.mte_ub_l1"), _on_chip_copy("MTE3")),
    "pto.copy_cbuf_to_ubuf": _on_chip_copy("MTE1"),
    "pto.set_mov_pad_val": _set_padding,
    **{
        f"pto.set_{register}_{direction}": _set_register
        for register in ("loop_size", "loop1_stride", "loop2_stride")
        for direction in ("outtoub", "ubtoout")
    },
}
