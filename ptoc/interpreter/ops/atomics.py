"""Writes to GM, which CTRL can turn into atomic sums, maxima or minima."""

from collections.abc import Callable

import numpy as np
from xdsl.ir import Operation, SSAValue

from ptoc.dialects.pto.types import element_type
from ptoc.interpreter.engine.actions import Handler
from ptoc.interpreter.engine.machine import Core
from ptoc.interpreter.engine.ports import Port
from ptoc.interpreter.hazards.findings import UnsupportedError
from ptoc.semantics.arithmetic import lane_function
from ptoc.semantics.elements import element_of
from ptoc.semantics.floats import Array

_TYPE_SHIFT, _TYPE_MASK = 6, 7
_OPERATION_SHIFT, _OPERATION_MASK = 9, 3
_TYPES = ("none", "f32", "f16", "s16", "s32", "s8", "bf16")
_OPERATIONS = ("add", "max", "min")


class GmWriter:
    """Like a Port's `write_rows`, but atomic if CTRL says so. Atomic writes do not race."""

    def __init__(self, op: Operation, pointer: SSAValue, pipe: str) -> None:
        self._plain = Port(op, pointer, pipe)
        self._atomic = Port(op, pointer, pipe, role="ATOMIC")

    def write_rows(self, core: Core, address: int, offsets: Array, rows: Array) -> None:
        if not core.ctrl >> _TYPE_SHIFT & _TYPE_MASK or not rows.size:
            self._plain.write_rows(core, address, offsets, rows)
            return
        combine, width = self._combiner(core.ctrl)
        length, port = rows.shape[1], self._atomic
        port.check_alignment(core, address | length, width)
        overlapping = (np.diff(np.sort(offsets)) < length).any()
        for part in np.arange(len(rows)).reshape((-1, 1) if overlapping else (1, -1)):
            old = port.read_rows(core, address, offsets[part], length)
            new = combine(old.view(f"u{width}"), np.ascontiguousarray(rows[part]).view(f"u{width}"))
            port.write_rows(core, address, offsets[part], new.view(np.uint8))

    def _combiner(self, ctrl: int) -> tuple[Callable[..., Array], int]:
        kind, operation = (
            ctrl >> _TYPE_SHIFT & _TYPE_MASK,
            ctrl >> _OPERATION_SHIFT & _OPERATION_MASK,
        )
        if kind >= len(_TYPES) or operation >= len(_OPERATIONS):
            raise UnsupportedError(self._plain.op, "CTRL holds a reserved atomic mode")
        element = element_of(element_type(_TYPES[kind].replace("s", "si")))
        function = lane_function(f"v{_OPERATIONS[operation]}", element)
        assert function is not None
        return function, element.width


def atomic_ctrl(ctrl: int, kind: str, operation: str) -> int:
    """`ctrl`, set for atomic writes such as ("f32", "add")."""
    ctrl = _with_field(ctrl, _TYPE_SHIFT, _TYPE_MASK, _TYPES.index(kind))
    return _with_field(ctrl, _OPERATION_SHIFT, _OPERATION_MASK, _OPERATIONS.index(operation))


def _with_field(word: int, shift: int, mask: int, value: int) -> int:
    return word & ~(mask << shift) | value << shift


def _set_field(shift: int, mask: int, value: int) -> Handler:
    def set_field(core: Core) -> None:
        core.ctrl = _with_field(core.ctrl, shift, mask, value)

    return lambda op: set_field


HANDLERS: dict[str, Handler] = {
    f"pto.set_atomic_{name}": _set_field(shift, mask, value)
    for names, shift, mask in (
        (_TYPES, _TYPE_SHIFT, _TYPE_MASK),
        (_OPERATIONS, _OPERATION_SHIFT, _OPERATION_MASK),
    )
    for value, name in enumerate(names)
}
