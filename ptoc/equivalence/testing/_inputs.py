"""Makes up a kernel's arguments, given values for those that steer it."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from xdsl.ir import Attribute, Operation, SSAValue

from ptoc.dialects.pto.types import REGISTER_BYTES, PtrType
from ptoc.equivalence.testing._buffers import PAGE, Buffer
from ptoc.equivalence.testing._data import STYLES, DataSource, Style, constants_in
from ptoc.equivalence.testing._dry_run import DryRun, Forecast
from ptoc.equivalence.testing._origins import Origins, place_of
from ptoc.equivalence.testing._steering import (
    BLOCK_QUERIES,
    COUNT,
    SCALAR_LOADS,
    Steering,
    is_integral,
)
from ptoc.equivalence.testing._subject import UB, Input, Subject
from ptoc.interpreter.arguments import is_buffer
from ptoc.interpreter.engine.machine import GM_SPACING_BITS, split_gm_address
from ptoc.interpreter.hazards.memory import UB_BYTES, Memory, on_chip_sizes
from ptoc.interpreter.inputs import numpy_type
from ptoc.semantics.accesses import BLOCK
from ptoc.semantics.elements import Element, bit_width, element_of, signed, wrap
from ptoc.semantics.floats import Array

BLOCKS, LOADED, SPACING = "blocks", "loaded counts", "spacing of tables"
Knob = int | Operation | str
"""What steers: a scalar argument; a scalar load from GM, which reads a table that starts at the
knob's value and goes on by about SPACING; the number of BLOCKS; or the counts LOADED from UB."""

Settings = Mapping[Knob, int]

_RANGES = {BLOCKS: range(1, 65), LOADED: range(-1, 1 << 16), SPACING: range(-64, 1 << 12)}
_TABLE_PERIOD = 61
_WIDEST_ALIGNMENT = 512
"""That of a fractal in L0."""
_WIDEST_SPAN = 1024


class Inputs:
    def __init__(
        self,
        sides: Sequence[Subject],
        pins: Mapping[int, Any],
        blocks: int | None,
        random: np.random.Generator,
        buffers_may_move: bool = False,
    ) -> None:
        """They suit the first of `sides`. The others add values at which they may go wrong."""
        self.sides, self._blocks, self._random = sides, blocks, random
        self._kernel = sides[0].kernel
        types, ops = self._kernel.argument_types, sides[0].ops
        self.pins = as_arguments(pins)
        self.made_up = [k for k, type_ in enumerate(types) if is_buffer(type_) and k not in pins]
        """The buffers that are not pinned."""
        self.constants = constants_in([op for side in sides for op in side.ops])
        self.steerings = [Steering(side.ops) for side in sides]
        loads = {op: role for op in ops if (role := self.steerings[0].loaded_by(op))}
        self.tables = [op for op in loads if _reads_table(op)]
        self.index_data = IndexData(self.steerings[0]) if len(loads) > len(self.tables) else None

        counts = [_counts_among(*each) for each in zip(sides, self.steerings, strict=True)]
        scalars = sorted({k for each in counts for k in each} - set(pins))
        self._also_data = set(scalars) - set(counts[0])
        """The scalars that steer only a later side."""
        self.knobs: dict[Knob, range] = {k: _range_of(types[k]) for k in scalars}
        self.knobs |= {op: _range_of(op.result_types[0]) for op in self.tables}
        wanted = {
            BLOCKS: blocks is None and any(op.name in BLOCK_QUERIES for s in sides for op in s.ops),
            LOADED: any(step == COUNT and not _reads_table(op) for op, (_, step) in loads.items()),
            SPACING: bool(self.tables),
        }
        self.knobs |= {name: _RANGES[name] for name in wanted if wanted[name]}
        self.dry_runs = [
            DryRun(side, steering, _guessed(side, steering, scalars))
            for side, steering in zip(sides, self.steerings, strict=True)
        ]
        pointers = (t for op in ops for t in op.result_types if isinstance(t, PtrType))
        self._views = [element_of(type_) for type_ in dict.fromkeys(t.element for t in pointers)]
        takes_ub = any(isinstance(type_, PtrType) and not is_buffer(type_) for type_ in types)
        self._noise_period = BLOCK if buffers_may_move and not takes_ub else UB_BYTES
        """Noise that repeats is the same in a buffer that has moved."""

    def forecasts(self, settings: Settings) -> list[Forecast]:
        """One for each side."""
        types = self._kernel.argument_types
        arguments = [self._known(k, type_, settings) for k, type_ in enumerate(types)]
        entries: dict[int, int] = {}

        def load(op: Operation, address: int) -> int | None:
            type_ = op.result_types[0]
            width, (argument, offset) = element_of(type_).width, split_gm_address(address)
            if not _reads_table(op):
                return wrap(settings.get(LOADED, 1), type_)
            if isinstance(pin := self.pins.get(argument), Buffer) and 0 <= offset < pin.size:
                return wrap(int(pin.elements(np.array([offset]), width)[0]), type_)
            if op in settings:
                entries.setdefault(address, table_entry(op, offset, settings))
            return entries.get(address)

        return [each.forecast(arguments, self.blocks(settings), load) for each in self.dry_runs]

    def blocks(self, settings: Settings) -> int:
        return self._blocks or settings.get(BLOCKS, 1)

    def draw(
        self, style: Style, settings: Settings, *, cautious: bool = False, repeats: bool = False
    ) -> Input:
        """`style` sets the tone. Unless `cautious`, some arguments depart from it.

        The buffers that are made up have no size yet. With `repeats`, indices repeat.
        """
        args = tuple(
            self._argument(position, type_, style, settings, cautious)
            for position, type_ in enumerate(self._kernel.argument_types)
        )
        input_ = Input(self.blocks(settings), args, Buffer.paged(self._noise(style)))
        if self.index_data:
            count = settings.get(LOADED, 1)
            for position in self.index_data.inputs() - set(self.pins):
                buffer = input_.buffer(position)
                self.index_data.fill(position, buffer, self._random, count, cautious, repeats)
        return input_

    def _known(self, position: int, type_: Attribute, settings: Settings) -> int | None:
        if is_buffer(type_):
            return (position + 1) << GM_SPACING_BITS
        value = self.pins.get(position, settings.get(position))
        if value is None and isinstance(type_, PtrType):
            return self._on_chip_address(position, type_.space)
        if isinstance(value, int) or (isinstance(value, float) and value.is_integer()):
            return wrap(int(value), type_)
        return None

    def _argument(
        self, position: int, type_: Attribute, style: Style, settings: Settings, cautious: bool
    ) -> Any:
        if position in self.pins:
            return self.pins[position]
        departs = not cautious and style in STYLES and style is not DataSource.ordinary
        as_data = position in self._also_data and departs and self._random.random() < 0.5
        if position in settings and not as_data:
            return signed(wrap(settings[position], type_), type_)
        if departs and self._random.random() < 0.25:
            style = STYLES[self._random.integers(len(STYLES))]
        if not isinstance(type_, PtrType):
            return self._scalar(type_, style)
        if is_buffer(type_):
            return self._buffer(element_of(type_.element), style)
        return self._on_chip_address(position, type_.space)

    def _scalar(self, type_: Attribute, style: Style) -> int | float:
        element = element_of(type_)
        data = DataSource(self._random, element, self.constants).draw(style, element.width)
        number = element.decode(data.view(element.storage))[0].item()
        return float(number) if element.format else signed(wrap(number, type_), type_)

    def _buffer(self, declared: Element, style: Style) -> Buffer:
        """A kernel may read a buffer as another type, above all one that is declared as bytes."""
        element, is_bytes = declared, declared.name in ("i8", "ui8")
        if self._views and style in STYLES and self._random.random() < (0.7 if is_bytes else 0.1):
            element = self._views[self._random.integers(len(self._views))]
        data = DataSource(self._random, element, self.constants)
        return Buffer(
            lambda pages: data.draw(style, len(pages) * PAGE).reshape(-1, PAGE),
            dtype=numpy_type(declared),
        )

    def _on_chip_address(self, position: int, space: str) -> int:
        """Spreads the pointers into one memory evenly over it, clear of address 0."""
        types = self._kernel.argument_types
        peers = [k for k, t in enumerate(types) if isinstance(t, PtrType) and t.space == space]
        spacing = on_chip_sizes(self._kernel.architecture)[space] // (len(peers) + 1)
        return (peers.index(position) + 1) * (spacing - spacing % _WIDEST_ALIGNMENT)

    def _noise(self, style: Style) -> Array:
        if style is DataSource.zeros:
            return np.zeros(UB_BYTES, np.uint8)
        words = self._random.bit_generator.random_raw(self._noise_period // 8)
        noise = np.tile(words, UB_BYTES // self._noise_period).view(np.uint8)
        # Bytes 0x3C to 0x3F are numbers near 1 in every float format.
        return noise & 3 | 0x3C if style is DataSource.moderate else noise


def as_arguments(values: Mapping[int, Any]) -> dict[int, Any]:
    """Makes a `Buffer` of each array. What no launch takes is left for the launch to refuse."""
    arrays = (each for each in values.values() if isinstance(each, np.ndarray))
    buffers = {id(each): Buffer.of(each) for each in arrays if not each.dtype.hasobject}
    return {position: buffers.get(id(value), value) for position, value in values.items()}


def table_entry(load: Operation, offset: int, settings: Settings) -> int:
    """What `load` finds at a byte of its buffer. The entries rise or fall unevenly, or repeat."""
    type_, spacing = load.result_types[0], settings[SPACING]
    index = offset // element_of(type_).width % _TABLE_PERIOD
    jitter = index * index * 37 % 101 % (abs(spacing) or 1)
    return wrap(settings[load] + spacing * index + jitter, type_)


def _reads_table(op: Operation) -> bool:
    return op.name in SCALAR_LOADS and is_buffer(op.operands[0].type)


def _range_of(type_: Attribute) -> range:
    half = 1 << (bit_width(type_) - 1)
    return range(2) if half == 1 else range(-half, half)


def _counts_among(side: Subject, steering: Steering) -> list[int]:
    """The positions of the scalar arguments that steer."""
    return [
        position
        for position, argument in enumerate(side.kernel.arguments)
        if argument in steering.steps and not isinstance(argument.type, PtrType)
    ]


def _guessed(side: Subject, steering: Steering, scalars: Sequence[int]) -> list[SSAValue]:
    functions = side.kernel.functions.values()
    arguments = [function.body.blocks[0].args[k] for function in functions for k in scalars]
    return [*arguments, *(op.results[0] for op in side.ops if steering.loaded_by(op))]


class IndexData:
    """Finds the input bytes that reach UB as indices or counts, and fills them in range."""

    def __init__(self, steering: Steering) -> None:
        self._steering = steering
        self._elements: dict[tuple[int, int, int], Array] = {}
        """By input, element width and step: the elements that steer."""

    def inputs(self) -> set[int]:
        return {input_ for input_, _, _ in self._elements}

    def fill(
        self,
        input_: int,
        buffer: Buffer,
        random: np.random.Generator,
        count: int,
        cautious: bool,
        repeats: bool,
    ) -> None:
        """Counts become small multiples of `count`. Indices repeat, or differ within a register."""
        for (owner, width, step), elements in self._elements.items():
            if owner != input_:
                continue
            lanes = REGISTER_BYTES // width
            span = int(np.clip(len(elements), lanes, lanes if cautious else _WIDEST_SPAN))
            span = min(span, 1 << 8 * width)
            if step == COUNT:
                values = count * random.choice((1,) if cautious else (1, 1, 2, 3), len(elements))
            elif repeats:
                values = random.integers(random.choice((2, 8, span)), size=len(elements)) * step
            else:
                values = np.resize(random.permutation(span), len(elements)) * step
            cells = elements[:, None] * width + np.arange(width)
            buffer.put(cells.ravel(), values.astype(f"u{width}").view(np.uint8))

    def learn(self, loads: "LoadWatcher") -> bool:
        """Follows what steers back through the stores of a run. True if it ends at new bytes."""
        known, pending = sum(map(len, self._elements.values())), dict(loads.sources)
        while roles := {op: role for op in pending if (role := self._steering.loaded_by(op))}:
            for op, role in roles.items():
                self._follow(np.unique(np.concatenate(pending.pop(op))), *role, loads)
        return sum(map(len, self._elements.values())) > known

    def _follow(self, sources: Array, width: int, step: int, origins: Origins) -> None:
        for origin in sources[sources < 0]:
            if store := origins.store(int(origin)):
                stored = (value for value in store.operands if not isinstance(value.type, PtrType))
                self._steering.add(stored, step or 1)
        for (space, key), initial in origins.initial_bytes(sources).items():
            if space == "ub" or (space == "gm" and key[0] >= 0):
                slot, elements = (key[0] if space == "gm" else UB, width, step), initial // width
                self._elements[slot] = np.union1d(self._elements.get(slot, elements), elements)


class LoadWatcher(Origins):
    """Keeps the origins of what each load of integers from UB reads."""

    def __init__(self) -> None:
        super().__init__()
        self.sources: defaultdict[Operation, list[Array]] = defaultdict(list)

    def accessed(self, op: Operation, memory: Memory, addresses: Array, is_write: bool) -> None:
        super().accessed(op, memory, addresses, is_write)
        if not is_write and memory.space == "ub" and any(map(is_integral, op.results)):
            self.sources[op].append(self.of(place_of(memory)).take(addresses))
