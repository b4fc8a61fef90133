"""Adjusts an input until the ops that round are given ties, which random data all but never does.

%y = pto.vmuls %x, 12.7
%q = pto.vcvt %y {rnd = "R"}        # only an %x such as 5.0 tells "R" from "A"

One run finds the element of GM behind each lane that is rounded. Further runs move that element,
by the secant method, until the lane lies where the rounding flips.
"""

from collections import Counter
from collections.abc import Collection, Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from xdsl.ir import Operation, SSAValue

from ptoc.dialects.pto.types import VRegType
from ptoc.equivalence.testing._buffers import LARGEST_BUFFER
from ptoc.equivalence.testing._judge import step_limit
from ptoc.equivalence.testing._origins import Origins, place_of
from ptoc.equivalence.testing._subject import Input, Place, Run, Subject
from ptoc.interpreter.engine.machine import Observer
from ptoc.interpreter.hazards.memory import Memory
from ptoc.semantics.describe import describe, form_of
from ptoc.semantics.elements import Element
from ptoc.semantics.execute import gatherer
from ptoc.semantics.floats import Array, FloatFormat, quietly
from ptoc.semantics.form import lane_cells
from ptoc.semantics.kinds import CELLS, NOWHERE, Access, Lanes, Lanewise, Move
from ptoc.support.errors import Error

_EXECUTIONS = 4
"""Of each op, the first so many are given ties."""
_ROUNDS = 6
_ENOUGH = 0.2
"""The share of an op's lanes that must be ties."""
_CHOICES = 256
"""The ties that are considered for a 16-bit input, since few of them can be met exactly."""
_TYPE_SHIFT = 56
"""An origin's bits from here on say as which type the element was first computed with."""
_NO_ORIGINS = np.zeros(CELLS, np.int64)


class Rounding(NamedTuple):
    source: Element
    target: FloatFormat | None
    """None for whole numbers."""
    mode: str


def rounding_of(op: Operation) -> Rounding | None:
    if op.name not in ("pto.vcvt", "pto.vtrc") or not isinstance(describe(op), Lanewise):
        return None
    form = form_of(op)
    source, target = form.operand(0), form.result()
    if source.format is None:
        return None
    if op.name == "pto.vtrc" or target.integer:
        return Rounding(source, None, form.get("rnd") or form.get("round_mode", "R"))
    narrows = target.format and target.format.fraction_bits < source.format.fraction_bits
    return Rounding(source, target.format, form.get("rnd", "R")) if narrows else None


def with_ties(
    subject: Subject, input_: Input, run: Run, free: Collection[int], random: np.random.Generator
) -> Input | None:
    """Changes only the `free` buffers. None if nothing that is rounded comes from them."""
    executed = run.result.executed
    wanted = Counter({op: min(executed[op], _EXECUTIONS) for op in executed if rounding_of(op)})
    if not wanted:
        return None
    recorder = _Recorder(wanted)
    tracer = _Tracer(recorder)
    if not _record(subject, input_, run, tracer):
        return None
    for position in free:
        input_ = input_.with_buffer(position, input_.buffer(position).copy())
    groups = _groups(tracer, recorder, free, random)
    for _ in range(_ROUNDS):
        if not [group for group in groups if group.step(input_, recorder.values(group.op), random)]:
            break
        recorder = _Recorder(wanted)
        if not _record(subject, input_, run, recorder):
            return None
    return input_ if groups else None


class _DoneError(Exception):
    """Ends a run that has shown all that was wanted."""


def _record(subject: Subject, input_: Input, run: Run, observer: Observer) -> bool:
    with suppress(Error):
        try:
            subject.run(input_, step_limit(run), observer)
        except _DoneError:
            return True
    return False


class _Recorder(Observer):
    """Keeps the lanes that the rounding ops are given."""

    def __init__(self, wanted: Counter[Operation]) -> None:
        self.left = wanted.copy()
        self._lanes: dict[Operation, list[Array]] = {op: [] for op in wanted}

    def executed(self, op: Operation, operands: Sequence[Any], results: Sequence[Any]) -> None:
        if op in self.left:
            semantics, element = describe(op), form_of(op).operand(0)
            assert isinstance(semantics, Lanewise)
            bits = operands[0][lane_cells(semantics.inputs[0], semantics.count)]
            self._lanes[op].append(element.decode(bits.view(element.storage)[:, 0]))
            self.left -= Counter([op])
            if not self.left:
                raise _DoneError

    def values(self, op: Operation) -> Array:
        """A row for each execution."""
        return np.array(self._lanes[op], np.float64)


class _Tracer(Origins):
    """Follows origins through registers too. A computed lane has that of its main input."""

    def __init__(self, recorder: _Recorder) -> None:
        super().__init__()
        self._recorder = recorder
        self._registers: dict[SSAValue, Array] = {}
        """The origin of each cell, or 0."""
        self._place: Place | None = None
        self.types: list[Element | None] = [None]
        self.rounded: dict[Operation, list[Array]] = {op: [] for op in recorder.left}

    def accessed(self, op: Operation, memory: Memory, addresses: Array, is_write: bool) -> None:
        super().accessed(op, memory, addresses, is_write)
        self._place = place_of(memory)

    def executed(self, op: Operation, operands: Sequence[Any], results: Sequence[Any]) -> None:
        semantics = describe(op)
        if semantics is None:
            return
        cells = [self._registers.get(value, _NO_ORIGINS) for value in op.operands]
        if isinstance(semantics, Access):
            self._access(op, semantics, operands, cells)
        elif isinstance(semantics, Move):
            self._registers.update(
                zip(op.results, _moved(semantics, operands, cells), strict=False)
            )
        elif isinstance(semantics, Lanewise) and semantics.inputs:
            self._compute(op, semantics, operands, cells)
        self._recorder.executed(op, operands, results)

    def _access(
        self, op: Operation, access: Access, operands: Sequence[Any], cells: list[Array]
    ) -> None:
        place, self._place = self._place, None
        if place is None:
            return
        offset = 0 if access.post_update else operands[access.offset] * access.unit
        start, memory = (operands[access.pointer] + offset) % (1 << 64), self.of(place)
        for register, places in zip(access.registers, access.places, strict=True):
            used = places != NOWHERE
            if not access.is_store:
                origins = memory.take(start + places * used)
                self._registers[op.results[register]] = np.maximum(origins, 0) * used
                continue
            if access.mask is not None:
                used &= operands[access.mask][access.mask_bits]
            memory.put(start + places[used], cells[register][used])

    def _compute(
        self, op: Operation, semantics: Lanewise, operands: Sequence[Any], cells: list[Array]
    ) -> None:
        def firsts(registers: Sequence[Array], lanes: Lanes) -> Array:
            return np.asarray(registers[lanes.position][lane_cells(lanes, semantics.count)[:, 0]])

        # The main input is the one that differs most from lane to lane: not a scale or a bound.
        main = max(
            semantics.inputs, key=lambda each: np.count_nonzero(np.diff(firsts(cells, each)))
        )
        origins = firsts(cells, main)
        if semantics.masks:
            origins = origins * firsts(operands, semantics.masks[0])
        if (untyped := (origins > 0) & (origins >> _TYPE_SHIFT == 0)).any():
            element = form_of(op).operand(main.position)
            self.types += [] if element in self.types else [element]
            origins = origins | untyped * (self.types.index(element) << _TYPE_SHIFT)
        if op in self._recorder.left:
            self.rounded[op].append(origins)
        for result, lanes in zip(op.results, semantics.outputs, strict=False):
            if isinstance(result.type, VRegType):
                self._registers[result] = np.zeros(CELLS, np.int64)
                self._registers[result][lane_cells(lanes, semantics.count)] = origins[:, None]


def _moved(move: Move, operands: Sequence[Any], cells: list[Array]) -> list[Array]:
    joined = np.concatenate([cells[position] for position in move.operands])
    moved = [gatherer(sources)(joined) for sources in move.sources]
    if move.mask is None:
        return moved
    otherwise = 0 if move.otherwise is None else cells[move.otherwise]
    return [np.where(operands[move.mask][move.mask_bits], each, otherwise) for each in moved]


@dataclass
class _Group:
    """Lanes of one rounding op, and the elements of one buffer that they follow."""

    op: Operation
    lanes: Array
    position: int
    addresses: Array
    element: Element
    last: tuple[Array, Array, Array] | None = None
    """The elements, the lanes and the slope between them, in the round before."""

    @quietly
    def step(self, input_: Input, values: Array, random: np.random.Generator) -> bool:
        """Moves the elements, unless enough lanes are ties already."""
        buffer, element, rounding = input_.buffer(self.position), self.element, rounding_of(self.op)
        assert rounding is not None
        bits = buffer.elements(self.addresses, element.width)
        x, y = element.decode(bits).astype(np.float64), values.ravel()[self.lanes]
        hit = y == _nearest_tie(y, rounding)
        if hit.mean() >= _ENOUGH:
            return False
        slope, is_clamped = y / x, np.zeros(len(x), np.bool_)
        if self.last:
            dx, dy = x - self.last[0], y - self.last[1]
            is_clamped = (dy == 0) & (np.abs(dx) > np.abs(x) * 2.0**-16)
            slope = np.where(np.abs(dy) > np.abs(y) * 2.0**-16, dy / dx, self.last[2])
            slope = np.where(is_clamped, y / x, slope)
        self.last = x, y, slope
        choices = _CHOICES if element.width < 4 or element.integer else 1
        shares = np.append(1, random.random(choices - 1))
        ties = _nearest_tie(y[:, None] * shares, rounding)
        ideal = x[:, None] + (ties - y[:, None]) / slope[:, None]
        ideal[is_clamped] = x[is_clamped, None] / 16
        ideal = np.where(np.isfinite(ideal), ideal, x[:, None])
        codes = element.encode(
            (ideal if element.format else np.rint(ideal).astype(np.int64)).ravel()
        )
        errors = np.abs(element.decode(codes).reshape(ideal.shape) / ideal - 1)
        best = codes.reshape(ideal.shape)[np.arange(len(x)), np.nan_to_num(errors, nan=1).argmin(1)]
        cells = self.addresses[:, None] + np.arange(element.width)
        buffer.put(cells.ravel(), np.where(hit, bits, best).view(np.uint8))
        return True


def _nearest_tie(values: Array, rounding: Rounding) -> Array:
    """Halfway between two results; or, for a directed rounding, a result itself."""
    unit: Any = 1.0
    if into := rounding.target:
        exponents = np.maximum(np.frexp(values)[1] - 1, into.least_exponent)
        unit = np.ldexp(1.0, exponents - into.fraction_bits)
    steps = np.floor(values / unit) + 0.5 if rounding.mode in ("R", "A") else np.rint(values / unit)
    return np.asarray(steps * unit)


def _groups(
    tracer: _Tracer, recorder: _Recorder, free: Collection[int], random: np.random.Generator
) -> list[_Group]:
    """An element that several lanes follow goes to one of them, at random."""
    origins = {op: np.array(rows) for op, rows in tracer.rounded.items()}
    everyone = np.concatenate([rows.ravel() for rows in origins.values()])
    order = random.permutation(len(everyone))
    chosen = np.zeros(len(everyone), np.bool_)
    chosen[order[np.unique(everyone[order], return_index=True)[1]]] = True
    # A register's largest element may set the scale of all the others, so it stays.
    for op, rows in origins.items():
        largest = rows[np.arange(len(rows)), np.abs(recorder.values(op)).argmax(axis=1)]
        chosen &= ~np.isin(everyone, largest)
    groups, start = [], 0
    for op, rows in origins.items():
        lanes = np.flatnonzero(chosen[start : start + rows.size])
        start += rows.size
        types, cells = np.divmod(rows.ravel()[lanes], 1 << _TYPE_SHIFT)
        for number, element in enumerate(tracer.types):
            for position in free if element and (element.format or element.integer) else ():
                addresses = cells - tracer.first_byte(("gm", (position,)))
                ours = (types == number) & (addresses >= 0) & (addresses < LARGEST_BUFFER)
                if element and (ours := ours & (addresses % element.width == 0)).any():
                    groups.append(_Group(op, lanes[ours], position, addresses[ours], element))
    return groups
