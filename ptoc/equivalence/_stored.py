"""What kind of number a store writes, and which two such numbers count as equal."""

import numpy as np
from xdsl.ir import Operation, OpResult, SSAValue

from ptoc.dialects._types import MaskType, PtrType, VRegType, element_type
from ptoc.semantics._elements import Element, element_of
from ptoc.semantics._floats import UNSIGNED, Array, quietly

BYTE = element_of(element_type("ui8"))


def stored_element(store: Operation) -> Element:
    """That of the register which is stored, or else of the pointer which is stored through."""
    for type_ in store.operand_types:
        if isinstance(type_, VRegType):
            return element_of(type_.element)
        if isinstance(type_, MaskType):
            return BYTE
    pointers = [type_ for type_ in store.operand_types if isinstance(type_, PtrType)]
    element = element_of(pointers[-1].element) if pointers else BYTE
    return element if element.width in UNSIGNED else BYTE


def stores_floats(store: Operation) -> bool:
    """Not so for an integer in a float's clothes: small negative ones all look like NaNs."""
    value = next((v for v in store.operands if isinstance(v.type, VRegType)), None)
    while isinstance(value, OpResult) and value.op.name == "pto.vbitcast":
        value = value.op.operands[0]
    element = stored_element(store)
    return element.format is not None and (value is None or _element(value) is element)


def stores_rounded(store: Operation) -> bool:
    """Whether what is stored is a float, or was computed from one."""
    pending, seen = [value for value in store.operands if isinstance(value.type, VRegType)], set()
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
