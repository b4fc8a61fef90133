"""What kind of number a store writes, and which two such numbers count as equal."""

import numpy as np
from xdsl.ir import Attribute, Operation, OpResult, SSAValue

from ptoc.dialects.pto.types import MaskType, PtrType, VRegType, element_type
from ptoc.semantics.describe import describe
from ptoc.semantics.elements import Element, element_of
from ptoc.semantics.floats import UNSIGNED, Array, quietly
from ptoc.semantics.kinds import Lanewise, Move

BYTE = element_of(element_type("ui8"))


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
