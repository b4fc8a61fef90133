"""Random and adversarial contents for buffers."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cache

import numpy as np
from xdsl.dialects.builtin import FloatAttr, IntegerAttr
from xdsl.ir import Operation

from ptoc.semantics.elements import Element
from ptoc.semantics.floats import FORMATS, Array, FloatFormat, quietly

_INTEGER_LIMITS = [0, *(sign << bits for bits in (7, 8, 15, 16, 24, 31, 32) for sign in (1, -1))]


@dataclass(frozen=True)
class DataSource:
    """Draws elements of one type. Each style is a method that gives their bits or bytes."""

    random: np.random.Generator
    element: Element
    constants: Sequence[float]
    """The numbers that the kernels name: thresholds and clamps act around them."""

    def draw(self, style: "Style", size: int) -> Array:
        """`size` bytes."""
        count = -(-size // self.element.width)
        is_number = self.element.format or self.element.integer or style is DataSource.zeros
        data = (style(self, count) if is_number else self.any_bits(count)).view(np.uint8)
        return data[:size]

    def zeros(self, count: int) -> Array:
        return np.zeros(count * self.element.width, np.uint8)

    def any_bits(self, count: int) -> Array:
        return self.random.integers(256, size=count * self.element.width, dtype=np.uint8)

    def ordinary(self, count: int) -> Array:
        if self.element.format is None:
            return self._encode(self.random.integers(-64, 320, count))
        return self._encode(self.random.standard_normal(count) * 4.0 ** self.random.integers(-1, 4))

    def moderate(self, count: int) -> Array:
        """Positive and near 1, so that a sum loses no digits and a product does not overflow."""
        if self.element.format is None:
            return self._encode(self.random.integers(1, 16, count))
        return self._encode(self.random.uniform(0.5, 2, count))

    def few_values(self, count: int) -> Array:
        """Equal lanes, zeros of both signs and halves, for comparisons and ties."""
        step = 0.5 if self.element.format else 1
        return self._encode(self.random.integers(0, 6, count) * step * self._signs(count))

    def runs(self, count: int) -> Array:
        """Runs that each have their own scale and sign, since a reduction hides single lanes."""
        length = int(self.random.choice((8, 32, 64, 128, 256)))
        runs = -(-count // length)
        low, high = self._exponent_range()
        scales = np.exp2(self.random.uniform(low, high, runs))
        scales *= self.random.choice((1, 1, 1, 1, -1, -1, 0), runs)
        values = self.random.uniform(-1, 1, (runs, length))
        values = np.where(self.random.random((runs, 1)) < 0.5, np.abs(values), values)
        return self._encode((values * scales[:, None]).ravel()[:count])

    def edges(self, count: int) -> Array:
        """Extremes, denormals, rounding ties, and values just outside a narrower type."""
        picks = self.random.choice(_edges(self.element), count)
        if not self.constants:
            return picks
        named = self._around(self.random.choice(self.constants, count) * self._signs(count, 0.2))
        return np.where(self.random.random(count) < 0.3, named, picks)

    def spiked(self, count: int) -> Array:
        """Ordinary values with a few edges, infinities and NaNs: some registers have none."""
        values = self.ordinary(count)
        rate = float(self.random.choice((0.005, 0.02, 0.2)))
        spikes = np.flatnonzero(self.random.random(count) < rate)
        values[spikes] = self.edges(len(spikes))
        values[spikes[::2]] = self.random.choice(_extremes(self.element), len(spikes[::2]))
        return values

    def extremes(self, count: int) -> Array:
        """Half are the type's own few extremes, so that even a small buffer has them all."""
        others = self.ordinary(count) if self.element.format else self.any_bits(count)
        others = others.view(self.element.storage)
        picks = self.random.choice(_extremes(self.element), count)
        return np.where(self.random.random(count) < 0.5, picks, others)

    def _signs(self, count: int, negative: float = 0.5) -> Array:
        return np.where(self.random.random(count) < negative, -1.0, 1.0)

    def _around(self, numbers: Array) -> Array:
        steps = self.random.choice((-1, 0, 0, 1), len(numbers)).astype(self.element.storage)
        return np.asarray(self._encode(numbers) + steps)

    def _exponent_range(self) -> tuple[float, float]:
        format_ = self.element.format
        if format_ is None:
            return 1, 8 * min(self.element.width, 7)
        top = float(np.log2(_largest(format_)))
        reach = float(self.random.choice((8, 24, 200)))
        return max(format_.least_exponent - format_.fraction_bits, -reach), min(top, reach)

    @quietly
    def _encode(self, numbers: Array) -> Array:
        return self.element.encode(numbers if self.element.format else numbers.astype(np.int64))


Style = Callable[[DataSource, int], Array]

STYLES: tuple[Style, ...] = (
    DataSource.spiked,
    DataSource.edges,
    DataSource.extremes,
    DataSource.ordinary,
    DataSource.runs,
    DataSource.any_bits,
    DataSource.few_values,
    DataSource.runs,
)
"""In the order of the trials, so that a few trials are already adversarial."""


def constants_in(ops: Sequence[Operation]) -> list[float]:
    values = (op.properties["value"] for op in ops if op.name == "arith.constant")
    numbers = {value.value.data for value in values if isinstance(value, IntegerAttr | FloatAttr)}
    return sorted(number for number in numbers if np.isfinite(float(number)))


def _largest(format_: FloatFormat) -> float:
    return float(format_.decode(np.array([format_.largest], format_.storage))[0])


@cache
def _extremes(element: Element) -> Array:
    sign, format_ = 1 << (8 * element.width - 1), element.format
    codes = [0, 1, sign - 1]
    if format_:
        codes += [format_.largest, format_.infinity or 0, format_.nan or 0, format_.largest + 2]
    return np.array([code ^ flip for code in codes for flip in (0, sign)], element.storage)


@cache
@quietly
def _edges(element: Element) -> Array:
    if element.format is None:
        top = 1 << (8 * element.width - 1)
        near = [(n + step) % (2 * top) for n in (*_INTEGER_LIMITS, top) for step in (-1, 0, 1)]
        return np.unique(np.array(near, element.storage))
    numbers = [n + half for n in (*_INTEGER_LIMITS, 1, 2, 3) for half in (-1, -0.5, 0, 0.5)]
    for narrower in FORMATS.values():
        if narrower.bits <= element.format.bits:
            numbers += _format_edges(narrower)
    codes = element.encode(np.array([*numbers, *(-number for number in numbers)]))
    codes = np.unique(np.concatenate([codes, codes + 1, codes - 1]))
    zeros = np.tile(element.encode(np.array([0.0, -0.0])), len(codes) // 20)
    return np.concatenate([codes[np.isfinite(element.decode(codes))], zeros])


def _format_edges(format_: FloatFormat) -> list[float]:
    """Where rounding to this format overflows, underflows or ties."""
    largest, normal = _largest(format_), 2.0**format_.least_exponent
    half_unit = 2.0 ** -(format_.fraction_bits + 1)
    overflow = largest + half_unit * 2.0 ** np.floor(np.log2(largest))
    tiny = [normal * half_unit * steps for steps in (1, 2, 3)]
    return [largest, overflow, normal, *tiny, 1 + half_unit, 1 + 3 * half_unit]
