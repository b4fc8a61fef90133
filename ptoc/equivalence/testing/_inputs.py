"""Makes up a kernel's arguments, given values for those that steer it."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from xdsl.ir import Attribute

from ptoc.dialects.pto.types import PtrType
from ptoc.equivalence.testing._counts import constants_in, counts_for
from ptoc.equivalence.testing._data import STYLES, DataSource, Style
from ptoc.equivalence.testing._index_data import UB, IndexData
from ptoc.equivalence.testing._steering import COUNT, Steering
from ptoc.equivalence.testing._subject import Subject
from ptoc.interpreter.arguments import is_buffer
from ptoc.interpreter.case import Case
from ptoc.interpreter.hazards.memory import UB_BYTES, on_chip_sizes
from ptoc.interpreter.inputs import numpy_type
from ptoc.semantics.elements import Element, element_of, signed, wrap
from ptoc.semantics.floats import Array

BLOCKS, LOADED = "blocks", "loaded counts"
Knob = int | str
"""What steers: a scalar argument, the number of BLOCKS, or the counts that are LOADED."""

Settings = Mapping[Knob, int]

_FIRST_SIZE = 4096
_WIDEST_ALIGNMENT = 512
"""That of a fractal in L0."""
_BLOCK_QUERIES = ("pto.get_block_idx", "pto.get_block_num")


class Inputs:
    def __init__(
        self,
        sides: Sequence[Subject],
        pins: Mapping[int, Any],
        blocks: int | None,
        random: np.random.Generator,
    ) -> None:
        """They suit the first of `sides`. The others add values at which they may go wrong."""
        subject, *rivals = sides
        self.pins, self._blocks, self._random = pins, blocks, random
        self._kernel = subject.kernel
        all_ops = [op for side in sides for op in side.ops]
        self.constants = constants_in(all_ops)
        steering = Steering(subject.ops)
        self.index_data = IndexData(steering)
        loaded = [role for op in subject.ops if (role := steering.loaded_by(op))]
        self.loads_steer = bool(loaded)
        self.sizes = {
            k: _FIRST_SIZE
            for k, type_ in enumerate(self._kernel.argument_types)
            if is_buffer(type_) and k not in pins
        }
        """Of the buffers that are made up, in bytes. They grow as runs reach further."""
        self.knobs: list[Knob] = [k for k in _counts_among(subject, steering) if k not in pins]
        if blocks is None and any(op.name in _BLOCK_QUERIES for op in all_ops):
            self.knobs.append(BLOCKS)
        if any(step == COUNT for _, step in loaded):
            self.knobs.append(LOADED)
        self._rival_counts = {
            k: counts_for(rival.ops, self.constants, random)
            for rival in rivals
            for k in _counts_among(rival, Steering(rival.ops))
        }
        """For a scalar that is only data to the first side: the counts that take turns with it."""
        pointers = (t for op in subject.ops for t in op.result_types if isinstance(t, PtrType))
        self._views = [element_of(type_) for type_ in dict.fromkeys(t.element for t in pointers)]

    def draw(self, style: Style, settings: Settings, *, cautious: bool = False) -> Case:
        """`style` sets the tone. Unless `cautious`, some arguments depart from it."""
        args = [
            self._argument(position, type_, style, settings, cautious)
            for position, type_ in enumerate(self._kernel.argument_types)
        ]
        ub = self._noise(style)
        for input_ in self.index_data.inputs() - set(self.pins):
            array = ub if input_ == UB else args[input_]
            self.index_data.fill(input_, array, self._random, settings.get(LOADED, 1), cautious)
        return Case(self._kernel.name, self._blocks or settings.get(BLOCKS, 1), tuple(args), ub)

    def _argument(
        self, position: int, type_: Attribute, style: Style, settings: Settings, cautious: bool
    ) -> Any:
        if position in self.pins:
            return self.pins[position]
        if position in settings:
            return signed(wrap(settings[position], type_), type_)
        if position in self._rival_counts and not cautious and self._random.random() < 0.5:
            return signed(wrap(next(self._rival_counts[position]), type_), type_)
        if not cautious and style in STYLES and self._random.random() < 0.25:
            style = STYLES[self._random.integers(len(STYLES))]
        if not isinstance(type_, PtrType):
            return self._scalar(type_, style)
        if is_buffer(type_):
            return self._buffer(element_of(type_.element), self.sizes[position], style)
        return self._on_chip_address(position, type_.space)

    def _scalar(self, type_: Attribute, style: Style) -> int | float:
        element = element_of(type_)
        data = DataSource(self._random, element, self.constants).draw(style, element.width)
        number = element.decode(data.view(element.storage))[0].item()
        return float(number) if element.format else signed(wrap(number, type_), type_)

    def _buffer(self, declared: Element, size: int, style: Style) -> Array:
        """A kernel may read a buffer as another type, above all one that is declared as bytes."""
        element, is_bytes = declared, declared.name in ("i8", "ui8")
        if self._views and style in STYLES and self._random.random() < (0.5 if is_bytes else 0.1):
            element = self._views[self._random.integers(len(self._views))]
        size += -size % declared.width
        data = DataSource(self._random, element, self.constants).draw(style, size)
        return data.view(numpy_type(declared))

    def _on_chip_address(self, position: int, space: str) -> int:
        """Spreads the pointers into one memory evenly over it, clear of address 0."""
        types = self._kernel.argument_types
        peers = [k for k, t in enumerate(types) if isinstance(t, PtrType) and t.space == space]
        spacing = on_chip_sizes(self._kernel.architecture)[space] // (len(peers) + 1)
        return (peers.index(position) + 1) * (spacing - spacing % _WIDEST_ALIGNMENT)

    def _noise(self, style: Style) -> Array:
        if style is DataSource.zeros:
            return np.zeros(UB_BYTES, np.uint8)
        noise = self._random.bit_generator.random_raw(UB_BYTES // 8).view(np.uint8)
        # Bytes 0x3C to 0x3F are numbers near 1 in every float format.
        return noise & 3 | 0x3C if style is DataSource.moderate else noise


def _counts_among(side: Subject, steering: Steering) -> list[int]:
    """The positions of the scalar arguments that steer."""
    return [
        position
        for position, argument in enumerate(side.kernel.arguments)
        if argument in steering.steps and not isinstance(argument.type, PtrType)
    ]
