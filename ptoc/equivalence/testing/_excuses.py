"""When two unequal values count as the same: both are NaNs, or within a tolerance.

No kernel may rely on the payload of a NaN that it computed, so what depends on one is excused too:

%q = pto.vdiv %zero, %zero, %all
%i = pto.vbitcast %q            # any NaN's bits would do here, though %i is an integer
"""

from collections.abc import Sequence
from contextlib import suppress
from typing import Any

import numpy as np
from xdsl.ir import Attribute, Operation, OpResult, SSAValue

from ptoc.dialects.pto.types import MaskType, PtrType, VRegType, element_type
from ptoc.equivalence.testing._subject import Input, Run, Subject
from ptoc.interpreter.engine.machine import Observer
from ptoc.semantics.describe import describe
from ptoc.semantics.elements import Element, element_of
from ptoc.semantics.floats import UNSIGNED, Array, FloatFormat, quietly
from ptoc.semantics.kinds import Lanewise, Move, Reduction
from ptoc.support.errors import Error

BYTE = element_of(element_type("ui8"))

_VARIANTS = 6


def stored_element(store: Operation) -> Element:
    """That of the register which is stored, or else of the pointer which is stored through."""
    for type_ in store.operand_types:
        if isinstance(type_, VRegType):
            return element_of(type_.element)
        if isinstance(type_, MaskType):
            return BYTE
    # FixPipe also takes pointers to its tables, after the one to its destination.
    pointers = [t for t in store.operand_types if isinstance(t, PtrType) and t.space != "fb"]
    return pointee(pointers[-1]) if pointers else BYTE


def pointee(type_: Attribute) -> Element:
    """What a pointer's bytes are read as. Elements too wide for a number are read as bytes."""
    element = element_of(type_.element) if isinstance(type_, PtrType) else BYTE
    return element if element.width in UNSIGNED else BYTE


def stores_floats(store: Operation) -> bool:
    """Not so for an integer in a float's clothes: small negative ones all look like NaNs."""
    element, pending = stored_element(store), _vectors(store)
    if element.format is None or not pending:
        return element.format is not None
    seen = set()
    while pending:
        value = pending.pop()
        while isinstance(value, OpResult) and value.op.name == "pto.vbitcast":
            value = value.op.operands[0]
        if value not in seen and _element(value) is element:
            seen.add(value)
            if not (isinstance(value, OpResult) and _only_moves_bits(value.op)):
                return True
            pending += _vectors(value.op)
    return False


def _only_moves_bits(op: Operation) -> bool:
    semantics = describe(op)
    return isinstance(semantics, Move) or (isinstance(semantics, Lanewise) and semantics.bytewise)


def _vectors(op: Operation) -> list[SSAValue]:
    return [value for value in op.operands if isinstance(value.type, VRegType)]


def stores_rounded(store: Operation) -> bool:
    """Whether what is stored is a float, or was computed from one."""
    pending, seen = _vectors(store), set()
    while pending:
        value = pending.pop()
        if value not in seen and (element := _element(value)):
            seen.add(value)
            if element.format:
                return True
            pending += value.op.operands if isinstance(value, OpResult) else ()
    return stored_element(store).format is not None


def _element(value: SSAValue) -> Element | None:
    return element_of(value.type.element) if isinstance(value.type, VRegType) else None


@quietly
def both_nan(element: Element, first: Array, second: Array) -> Array:
    return np.asarray(np.isnan(element.decode(first)) & np.isnan(element.decode(second)))


@quietly
def are_close(element: Element, first: Array, second: Array, allowance: float) -> Array:
    """Neighbours are always close, since any error at all can tip a rounding."""
    numbers = [element.decode(bits).astype(np.float64) for bits in (first, second)]
    neighbours = np.minimum(first - second, second - first) <= 1
    if element.format is None:
        return np.asarray(neighbours)
    near = np.abs(numbers[0] - numbers[1]) <= allowance
    return np.asarray(near | (neighbours & np.isfinite(numbers).all(axis=0)))


@quietly
def largest_magnitude(element: Element, bits: Array) -> float:
    magnitudes = np.abs(element.decode(bits).astype(np.float64))
    return float(magnitudes.max(initial=0, where=np.isfinite(magnitudes)))


def runs_with_other_nans(subject: Subject, input_: Input, step_limit: int) -> list[Run]:
    runs = []
    for variant in range(_VARIANTS):
        swapper = _PayloadSwapper(variant)
        with suppress(Error):
            runs.append(subject.run(input_, step_limit, swapper))
        if not swapper.met_nan:
            break
    return runs


class _PayloadSwapper(Observer):
    """Variants 0 and 1 give the highest and the lowest NaN code, and the rest random ones."""

    def __init__(self, variant: int) -> None:
        self.met_nan = False
        self._variant = variant
        self._random = np.random.default_rng(variant)

    @quietly
    def executed(
        self, op: Operation, operands: Sequence[Any], results: Sequence[Any]
    ) -> Sequence[Any] | None:
        type_ = op.result_types[0] if op.results else None
        format_ = element_of(type_.element).format if isinstance(type_, VRegType) else None
        if format_ is None:
            return None
        codes = results[0].view(format_.storage)
        # The one NaN of hif8 has no payload, and is the sign bit alone.
        nans = np.isnan(format_.decode(codes)) & (codes != format_.sign)
        if not (nans.any() and _computes(op)):
            return None
        self.met_nan = True
        others = self._codes(format_, len(codes), keeps_sign=op.name == "pto.vabs")
        return [np.where(nans, others, codes).view(np.uint8), *results[1:]]

    def _codes(self, format_: FloatFormat, count: int, keeps_sign: bool) -> Array:
        lowest, sign = (format_.infinity or format_.largest) + 1, format_.sign
        codes = self._random.integers(lowest, sign, count, format_.storage)
        negative = self._random.integers(0, 2, count, format_.storage)
        if self._variant < 2:
            codes[:], negative[:] = ((sign - 1, 1), (lowest, 0))[self._variant]
        return codes if keeps_sign else codes | negative * format_.storage.type(sign)


def _computes(op: Operation) -> bool:
    """Moves, broadcasts and bitwise ops keep every bit, whatever type they are written with."""
    semantics = describe(op)
    if isinstance(semantics, Lanewise):
        return bool(semantics.inputs) and not semantics.bytewise
    return isinstance(semantics, Reduction)
