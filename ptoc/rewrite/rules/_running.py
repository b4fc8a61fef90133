"""Runs both sides of a rule in the interpreter, on many inputs at once."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from itertools import product
from typing import Any

import numpy as np
from numpy.typing import NDArray
from xdsl.ir import Attribute

from ptoc.dialects.pto.types import MaskType, VRegType, element_type
from ptoc.rewrite.rules._numbers import Numbers, encode
from ptoc.rewrite.rules._rule import (
    Apply,
    Constant,
    Instance,
    Pattern,
    Uniform,
    Variable,
    View,
)
from ptoc.rewrite.rules._signatures import FLOAT, WIDTHS
from ptoc.semantics.elements import element_of, scalar_from_bits
from ptoc.semantics.evaluate import form_evaluator
from ptoc.semantics.floats import FORMATS
from ptoc.semantics.form import Form
from ptoc.semantics.kinds import CELLS

Bits = NDArray[Any]
"""One entry for each input: an element's bits, or 0 and 1 for a mask."""


@dataclass(frozen=True)
class Difference:
    """One lane's inputs, and what each side makes of them, all as bits."""

    inputs: Mapping[str, int]
    before: int
    after: int


@dataclass(frozen=True)
class Runner:
    instance: Instance
    scalars: Mapping[str, int]

    def first_difference(self, lanes: Mapping[str, Bits]) -> Difference | None:
        """`lanes` gives every vector and mask variable, in arrays of one length."""
        rule = self.instance.rule
        if not all(map(self._numbers.holds, rule.tests)):
            return None
        before, after = (self.run(side, lanes) for side in (rule.pattern, rule.replacement))
        differs = before != after
        if (type_ := self.instance.result_type) in FLOAT:
            differs &= ~(
                np.isnan(FORMATS[type_].decode(before)) & np.isnan(FORMATS[type_].decode(after))
            )
        for at in np.flatnonzero(differs)[:1]:
            inputs = {name: int(bits[at]) for name, bits in lanes.items()}
            return Difference({**inputs, **self.scalars}, int(before[at]), int(after[at]))
        return None

    def run(self, pattern: Pattern, lanes: Mapping[str, Bits]) -> Bits:
        width, size = self.instance.width, len(next(iter(lanes.values()), [0]))
        count, results = CELLS // width, []
        for start in range(0, size, count):
            registers = {
                name: self._register(name, np.resize(bits[start : start + count], count))
                for name, bits in lanes.items()
            }
            value, type_ = self._value(pattern, registers)
            results.append(
                value[::width] if isinstance(type_, MaskType) else value.view(f"u{width}")
            )
        return np.concatenate(results)[:size]

    @property
    def _numbers(self) -> Numbers:
        return Numbers(self.instance.rule, self.instance.types, self.scalars)

    def _register(self, name: str, bits: Bits) -> Bits:
        width = self.instance.width
        cells = bits.astype(f"u{width}").view(np.uint8)
        return cells != 0 if self.instance.rule.variables[name].sort == "mask" else cells

    def _vector(self, group: int) -> VRegType:
        return VRegType(CELLS // self.instance.width, element_type(self.instance.types[group]))

    def _value(self, pattern: Pattern, registers: Mapping[str, Bits]) -> tuple[Any, Attribute]:
        mask_type = MaskType(self.instance.width)
        if isinstance(pattern, Apply):
            return self._apply(pattern, registers)
        if isinstance(pattern, View):
            return self._value(pattern.argument, registers)[0], self._vector(pattern.group)
        if isinstance(pattern, Uniform):
            return (np.arange(CELLS) % mask_type.width == 0) & pattern.active, mask_type
        if isinstance(pattern, Constant):
            return self._scalar(self._numbers.bits(pattern), pattern.group)
        assert isinstance(pattern, Variable)
        if pattern.sort == "scalar":
            return self._scalar(self.scalars[pattern.name], pattern.group)
        type_ = mask_type if pattern.sort == "mask" else self._vector(pattern.group)
        return registers[pattern.name], type_

    def _scalar(self, bits: int, group: int) -> tuple[Any, Attribute]:
        type_ = element_type(self.instance.types[group])
        element = element_of(type_)
        return scalar_from_bits(np.array([bits], element.storage), element), type_

    def _apply(self, pattern: Apply, registers: Mapping[str, Bits]) -> tuple[Any, Attribute]:
        signature, arguments = pattern.signature, list(pattern.arguments)
        properties = signature.properties
        if signature.operands.endswith("o"):
            properties = (("cmp_mode", self.instance.mode(arguments.pop())),)
        values, types = zip(*(self._value(each, registers) for each in arguments), strict=True)
        result = (
            MaskType(self.instance.width) if signature.gives_mask else self._vector(pattern.group)
        )
        function = form_evaluator(Form(pattern.name, types, (result,), properties))
        assert function is not None
        return function(*values)[0], result


_MOST_ENUMERATED_BITS = 20


def can_enumerate(instance: Instance) -> bool:
    sizes = instance.input_bits()
    scalars = sum(sizes[name] for name in _names(instance, "scalar"))
    return sum(sizes.values()) <= _MOST_ENUMERATED_BITS and scalars <= 16


def enumerate_inputs(instance: Instance) -> Difference | None:
    """Tries every input, the smallest first."""
    sizes, names = instance.input_bits(), _names(instance, "vector", "mask")
    grid = np.indices([1 << sizes[name] for name in names]).reshape(len(names), -1)
    scalars = _names(instance, "scalar")
    choices = product(*(range(1 << sizes[name]) for name in scalars))
    runners = (Runner(instance, dict(zip(scalars, each, strict=True))) for each in choices)
    lanes = dict(zip(names, grid, strict=True))
    return next(filter(None, (runner.first_difference(lanes) for runner in runners)), None)


def sample_inputs(instance: Instance) -> Difference | None:
    found = (
        Runner(instance, scalars).first_difference(lanes) for scalars, lanes in samples(instance)
    )
    return next(filter(None, found), None)


def samples(
    instance: Instance, batches: int = 64, size: int = 128
) -> Iterator[tuple[dict[str, int], dict[str, Bits]]]:
    """Scalars and lanes: a mix of edge cases, small numbers and random bits."""
    random, sizes = np.random.default_rng(0), instance.input_bits()

    def draw(name: str, count: int) -> Bits:
        type_ = instance.type_of(name)
        bits = random.integers(0, 1 << sizes[name], count)
        if type_ == "mask":
            return bits
        return np.where(random.random(count) < 0.6, random.choice(_edge_cases(type_), count), bits)

    for _ in range(batches):
        scalars = {name: int(draw(name, 1)[0]) for name in _names(instance, "scalar")}
        yield scalars, {name: draw(name, size) for name in _names(instance, "vector", "mask")}


def _edge_cases(type_: str) -> list[int]:
    top = 1 << (8 * WIDTHS[type_] - 1)
    magnitudes = [0, 1, 2, 3, 7, 8, top - 1]
    if type_ not in FLOAT:
        return [*magnitudes, *(-each % (2 * top) for each in magnitudes), top]
    magnitudes += [encode(number, type_) for number in (0.5, 1, 2, 3, 0.1, np.inf)]
    return [*magnitudes, *(top | each for each in magnitudes), magnitudes[-1] - 1]


def _names(instance: Instance, *sorts: str) -> list[str]:
    return [name for name, variable in instance.rule.variables.items() if variable.sort in sorts]
