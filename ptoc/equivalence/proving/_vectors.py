"""Runs vector and mask ops on symbols, from their descriptions."""

from collections.abc import Sequence
from functools import cached_property
from typing import Any

import numpy as np
from xdsl.ir import Attribute

from ptoc.dialects.pto.types import MaskType, VRegType
from ptoc.equivalence.proving._functions import (
    APPROXIMATE,
    bag_function,
    bitwise_function,
    count_function,
    lane_function,
    named_function,
    reduction_function,
)
from ptoc.equivalence.proving._obstacles import UnsupportedError
from ptoc.equivalence.proving._scalars import Scalars, Sum, constant
from ptoc.equivalence.proving._scope import Node
from ptoc.equivalence.proving._terms import Terms, constant_cells
from ptoc.semantics.arithmetic import lane_maker
from ptoc.semantics.control import saturates
from ptoc.semantics.elements import Element, sign_extend
from ptoc.semantics.execute import executor, gatherer
from ptoc.semantics.floats import Array
from ptoc.semantics.form import CELL, Form, lane_cells
from ptoc.semantics.kinds import CELLS, NOWHERE, Lanes, Lanewise, Move, Reduction, Whole
from ptoc.semantics.wholes import counting_steps

_BINS = 128


class Register:
    """The cells of a vector or a mask."""

    def __init__(self, cells: Array, node: Node | None = None) -> None:
        self.cells = cells
        self.node = node
        """Set if it comes from a load."""

    @cached_property
    def is_known(self) -> bool:
        return bool(self.cells.max() <= 0xFF)

    def concrete(self, type_: Attribute) -> Array:
        """As the interpreter holds it, if it `is_known`."""
        return self.cells.astype(np.bool_ if isinstance(type_, MaskType) else np.uint8)


def is_known(value: Any) -> bool:
    return value.is_known if isinstance(value, Register) else not isinstance(value, Sum)


class VectorOp:
    """One form of a pure op. `run` gives a register's cells or a scalar for each result."""

    def __init__(
        self, scalars: Scalars, terms: Terms, form: Form, op: Move | Lanewise | Reduction | Whole
    ) -> None:
        self._scalars, self._terms, self._form, self._op = scalars, terms, form, op
        self._execute = executor(op, form)
        self._is_mask = isinstance(form.results[0], MaskType)
        merges = isinstance(op, Lanewise) and op.merges is not None
        self._can_compute = not (merges or form.name in APPROXIMATE)

    def run(self, operands: Sequence[Any], ctrl: int) -> Sequence[Any]:
        op = self._op
        if isinstance(op, Move):
            return self._move(op, operands)
        if self._can_compute and all(map(is_known, operands)):
            return self._compute(operands, ctrl)
        if isinstance(op, Lanewise):
            return self._lanewise(op, operands, ctrl)
        if isinstance(op, Whole):
            return self._whole(op, operands, ctrl)
        if op.data.position:
            return (self._histogram(operands),)
        return (self._reduce(op, operands, ctrl),)

    def _concrete(self, operands: Sequence[Any], start: int = 0) -> list[Any]:
        return [
            value.concrete(type_) if isinstance(value, Register) else value
            for value, type_ in zip(operands[start:], self._form.operands[start:], strict=True)
        ]

    def _compute(self, operands: Sequence[Any], ctrl: int) -> Sequence[Any]:
        state = {"ctrl": ctrl} if self._op.reads_ctrl else {}
        results = self._execute(*self._concrete(operands), **state)
        return [each.astype(np.int64) if isinstance(each, np.ndarray) else each for each in results]

    def _move(self, op: Move, operands: Sequence[Any]) -> Sequence[Array]:
        values = [each.cells if isinstance(each, Register) else each for each in operands]
        if op.mask is None or op.mask_bits is None:
            return self._execute(*values)
        width = CELLS // len(np.unique(op.mask_bits))
        tests = values[op.mask][op.mask_bits[::width]]
        moved = gatherer(op.sources[0])(np.concatenate([values[each] for each in op.operands]))
        otherwise = np.zeros(CELLS, np.int64) if op.otherwise is None else values[op.otherwise]
        rows = (each.reshape(-1, width) for each in (moved, otherwise))
        return (self._terms.select(tests, next(rows), next(rows), self._is_mask).ravel(),)

    def _lanewise(self, op: Lanewise, operands: Sequence[Any], ctrl: int) -> Sequence[Array]:
        terms, form = self._terms, self._form

        def rows(lanes: Lanes) -> Array:
            cells: Array = operands[lanes.position].cells
            if lanes.width * op.count == CELLS:
                return cells.reshape(op.count, -1)
            return np.asarray(cells[lane_cells(lanes, op.count)])

        gates = [rows(lanes)[:, 0] for lanes in op.masks] or [np.ones(op.count, np.int64)]
        is_split = len(gates) > 1 and bool((gates[0] != gates[1]).any())
        tests = np.ones(op.count, np.int64) if is_split else gates[0]
        live: Any = slice(None) if tests.all() else np.flatnonzero(tests)
        inputs, tests = [rows(lanes)[live] for lanes in op.inputs], tests[live]
        is_sure = tests.max(initial=0) <= 1
        inputs += [
            np.tile(self._scalar_lane(operands[position], position), (len(tests), 1))
            for position in op.scalars
        ]
        results = []
        for output, place in enumerate(op.outputs):
            is_mask = isinstance(form.results[output], MaskType)
            idle = np.zeros((op.count, place.width), np.int64)
            if op.merges is not None:
                # No document settles what a merging form leaves in its inactive lanes.
                keep = terms.unknown(("inactive", op.key), (place.width,), place.width)
                unsure = gates[0] != 1
                idle[unsure] = terms.apply(keep, terms.lanes(rows(op.inputs[op.merges])[unsure]))
            if len(tests):
                cells = self._active_lanes(op, inputs, None if is_sure else tests, ctrl, output)
                idle[live] = cells if is_sure else terms.select(tests, cells, idle[live], is_mask)
            if is_split:
                idle = self._gate_halves(idle, gates)
            register = idle.ravel()
            if len(register) < CELLS:
                register = np.zeros(CELLS, np.int64)
                register[lane_cells(place, op.count)] = idle
            results.append(register)
        return results

    def _active_lanes(
        self, op: Lanewise, inputs: list[Array], tests: Array | None, ctrl: int, output: int
    ) -> Array:
        terms, form = self._terms, self._form
        if not op.inputs:
            return inputs[0]
        if op.bytewise:
            return self._bitwise(form.name[1:], *inputs)
        if op.copies is not None and not saturates(form, ctrl):
            copies = np.array(op.copies)
            return np.asarray(inputs[0][:, copies] * (copies != NOWHERE))
        lanes = [terms.lanes(each) for each in inputs]
        if tests is not None:
            widths = (each.shape[1] for each in inputs)
            lanes = [terms.given(tests, True, *each) for each in zip(lanes, widths, strict=True)]
        return terms.apply(lane_function(terms, form, ctrl, output), *lanes)

    def _bitwise(self, name: str, a: Array, b: Array | None = None) -> Array:
        """Byte by byte, so that the width of the lanes does not matter."""
        ones = 1 if self._is_mask else 0xFF
        if b is None:
            name, b = "xor", np.full_like(a, ones)
        low, high = np.minimum(a, b), np.maximum(a, b)
        if name == "and":
            cells, settled = np.where(low == 0, 0, high), (low == 0) | (low == ones) | (a == b)
        elif name == "or":
            cells, settled = (
                np.where(low == ones, ones, high),
                (low == 0) | (low == ones) | (a == b),
            )
        else:
            cells, settled = np.where(a == b, 0, high), (low == 0) | (a == b)
        if not settled.all():
            function = bitwise_function(self._terms, name, self._is_mask)
            cells[~settled] = self._terms.apply(function, low[~settled], high[~settled])[:, 0]
        return cells

    def _gate_halves(self, pairs: Array, gates: Sequence[Array]) -> Array:
        """Each half of a byte of two fp4 numbers has a mask bit of its own."""
        low, high = (
            self._terms.select(tests, np.full_like(pairs, bits), np.zeros_like(pairs))
            for tests, bits in zip(gates, (0x0F, 0xF0), strict=True)
        )
        return self._bitwise("and", pairs, self._bitwise("or", low, high))

    def _scalar_lane(self, value: Any, position: int) -> Array:
        """The cells that a scalar operand gives each lane."""
        form, scalar = self._form, self._form.operand(position)
        if position and form.vector_form == form.name:
            return self._scalars.cells(value, form.operands[position])
        lane = form.operand(0) if position else form.result()
        is_count = form.vector_form in ("vshl", "vshr")
        if isinstance(value, Sum):
            return self._symbolic_lane(value, position, lane, is_count)
        if is_count:
            # Any count past the width shifts everything out, and so fits in any lane.
            most = 8 * lane.width
            value = max(-most, min(sign_extend(value, 8 * scalar.width), most)) % (1 << most)
            return np.asarray(constant(value, lane.width)[0])
        return lane_maker(scalar, lane)(value).view(np.uint8).astype(np.int64)

    def _symbolic_lane(self, value: Sum, position: int, lane: Element, is_count: bool) -> Array:
        scalar, type_ = self._form.operand(position), self._form.operands[position]
        if scalar.format and lane.format and scalar.name != lane.name:
            raise UnsupportedError(f"it converts a run-time {scalar.name} to {lane.name}")
        if is_count and lane.width < scalar.width:
            raise UnsupportedError("it shifts bytes by a run-time count")
        signed = is_count or not (scalar.format or scalar.name.startswith("u"))
        if not scalar.format:
            resized = self._scalars.resize(value, scalar.width, lane.width, signed)
            lanes = np.array([self._scalars.lane(resized, lane.width)])
            return np.asarray(self._terms.cells(lanes, lane.width)[0])
        return self._scalars.extend(self._scalars.cells(value, type_), lane.width, signed)

    def _reduce(self, op: Reduction, operands: Sequence[Any], ctrl: int) -> Array:
        terms, form = self._terms, self._form
        rows = operands[op.data.position].cells[lane_cells(op.data, op.count)]
        tests = operands[op.mask.position].cells[lane_cells(op.mask, op.count)[:, 0]]
        places = np.flatnonzero(op.group_of != NOWHERE).reshape(op.groups, -1)
        free = op.order_free.bit_count() // op.groups
        state = {"ctrl": ctrl} if op.reads_ctrl else {}
        nothing = np.zeros(op.count, form.operand(0).storage), np.zeros(op.count, np.bool_)
        result = op.function(*nothing, **state).astype(np.int64)
        # An inactive lane counts as what no lanes at all give: zero, or the least number.
        neutral = np.tile(result[: op.data.width], (op.count, 1))
        lanes = terms.lanes(terms.select(tests, rows, neutral)).reshape(op.groups, -1)
        tests = tests.reshape(op.groups, -1)
        if free < places.shape[1]:
            rest = slice(free, places.shape[1])
            function = reduction_function(terms, form, ctrl, rest, None)
            result[places[:, rest]] = terms.apply_to_rows(function, np.hstack([lanes, tests]))
        for group in range(op.groups if free else 0):
            if len(active := np.sort(lanes[group][tests[group] != 0])):
                function = reduction_function(terms, form, ctrl, slice(0, free), len(active))
                result[places[group, :free]] = terms.apply_to_rows(function, active[None])[0]
        return np.asarray(result)

    def _histogram(self, operands: Sequence[Any]) -> Array:
        terms, (totals, samples, mask, half) = self._terms, operands
        if isinstance(half, Sum):
            raise UnsupportedError("its half of the bins is chosen at run time")
        active = mask.cells != 0
        if not active.any():
            return np.asarray(totals.cells)
        tests = mask.cells[active]
        values = terms.given(tests, True, samples.cells[active], 1)
        pairs = np.stack([values, tests], axis=1)[np.lexsort((tests, values))]
        bag = terms.make(bag_function(terms, len(pairs)), pairs.reshape(1, -1))
        bins = _BINS * (half & 1) + CELL[:_BINS]
        counts = terms.apply(count_function(terms, self._form.name), bag, bins)[:, 0]
        so_far = terms.lanes(totals.cells.reshape(_BINS, 2))
        return terms.apply(named_function(terms, "vadd", "ui16"), so_far, counts).ravel()

    def _whole(self, op: Whole, operands: Sequence[Any], ctrl: int) -> Sequence[Any]:
        name = self._form.name
        if op.permutes and all(map(is_known, operands[1:])):
            others = self._concrete(operands, 1)
            sources = op.function(CELL.astype(np.uint8), *others)[0]
            is_copied = op.function(np.ones(CELLS, np.uint8), *others)[0]
            return (operands[0].cells[sources] * is_copied,)
        if name.startswith("plt_"):
            return self._tail(operands[0])
        if name == "vci" and self._form.result().integer and not saturates(self._form, ctrl):
            return (self._count_up(operands[0]),)
        if name == "vselr":
            return (self._pick(*operands),)
        return self._opaque(operands, ctrl)

    def _tail(self, count: Sum) -> Sequence[Any]:
        terms, width, type_ = self._terms, self._form.lane_width, self._form.operands[0]
        lanes, total = CELLS // width, np.array([self._scalars.lane(count, count.width)])
        element = f"ui{8 * count.width}"
        below = named_function(terms, "vcmp", element, cmp_mode="lt")
        mask = np.zeros(CELLS, np.int64)
        mask[::width] = terms.apply(below, CELL[:lanes], total)[:, 0]
        most = terms.apply(named_function(terms, "vmax", element), total, np.array([lanes]))
        rest = terms.apply(named_function(terms, "vsub", element), most[:, 0], np.array([lanes]))
        return mask, self._scalars.value(rest[0], type_)

    def _count_up(self, start: Sum) -> Array:
        terms, element = self._terms, self._form.result()
        first = self._scalar_lane(start, 0)
        steps = terms.lanes(constant_cells(counting_steps(self._form), element.width))
        add = named_function(terms, "vadd", element.name)
        cells = terms.apply(add, terms.lanes(first[None]), steps)
        cells[steps == 0] = first
        return cells.ravel()

    def _pick(self, vector: Register, indices: Register) -> Array:
        terms, width = self._terms, self._form.lane_width
        table = terms.make(terms.unknown("register", (1,) * CELLS, 8), vector.cells[None])
        chosen = terms.lanes(indices.cells.reshape(-1, width))
        return terms.apply(terms.unknown("pick", (8, width), width), table, chosen).ravel()

    def _opaque(self, operands: Sequence[Any], ctrl: int) -> Sequence[Array]:
        """All that is known of a result's cell is that it follows from the operands."""
        terms, form = self._terms, self._form
        if not all(isinstance(type_, VRegType | MaskType) for type_ in form.results):
            raise UnsupportedError("the prover has no meaning for it on run-time values")
        cells = np.concatenate(
            [
                value.cells if isinstance(value, Register) else self._scalars.cells(value, type_)
                for value, type_ in zip(operands, form.operands, strict=True)
            ]
        )
        key = (form, saturates(form, ctrl))
        whole = terms.make(terms.unknown(key, (1,) * len(cells), 8), cells[None])
        results = []
        for output, type_ in enumerate(form.results):
            function = terms.unknown((key, output), (8, 1), 1)
            function.is_test = isinstance(type_, MaskType)
            results.append(terms.apply(function, whole, CELL)[:, 0])
        return results
