"""Scalar loads and stores, queries of the launch, CTRL, and records on the stack."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from xdsl.ir import Operation

from ptoc.dialects.build import text_of
from ptoc.dialects.loops import is_scope
from ptoc.interpreter.engine.actions import Action, Handler
from ptoc.interpreter.engine.machine import Core
from ptoc.interpreter.engine.ports import Port
from ptoc.interpreter.hazards.findings import Fault, UnsupportedError
from ptoc.semantics.elements import element_of, float_scalar, scalar_bits, scalar_from_bits, wrap
from ptoc.semantics.floats import UNSIGNED

_LONGEST_GM_COPY = 1 << 30


def _scalar_port(op: Operation, position: int, role: str) -> Port:
    """Inside a vecscope, a scalar access is the vector pipe's."""
    parent = op.parent_op()
    while parent is not None and not is_scope(parent):
        parent = parent.parent_op()
    port = Port(op, op.operands[position], "S" if parent is None else "V", role=role)
    if port.element.width not in UNSIGNED:
        raise UnsupportedError(op, f"a scalar cannot hold {port.element.name}")
    port.alignment = port.element.width
    return port


def _load(op: Operation) -> Action:
    port = _scalar_port(op, 0, "LD")
    element, type_ = port.element, op.results[0].type

    def load(core: Core, pointer: int, offset: int) -> tuple[Any]:
        data = port.read(core, pointer + offset * element.width, element.width)
        value = scalar_from_bits(data.view(element.storage), element)
        return (value if element.format else wrap(value, type_),)

    return load


def _store(op: Operation) -> Action:
    value_is_last = op.name != "pto.st_dev"
    port = _scalar_port(op, 0 if value_is_last else 1, "ST")

    def store(core: Core, pointer: int, offset: int, value: Any) -> None:
        data = scalar_bits(value, port.element).view(np.uint8)
        port.write(core, pointer + offset * len(data), data)

    return (
        store if value_is_last else lambda core, value, at, offset: store(core, at, offset, value)
    )


def _query(read: Callable[[Core], int]) -> Handler:
    return lambda op: lambda core: (read(core),)


def _set_ctrl(core: Core, value: int) -> None:
    core.ctrl = value


def _trap(op: Operation) -> Action:
    def trap(core: Core) -> None:
        raise Fault("trap", op, "the kernel reached 'pto.trap'")

    return trap


def _assert(op: Operation) -> Action:
    message = text_of(op, "message")

    def check(core: Core, holds: int) -> None:
        if not holds:
            raise Fault("trap", op, "'pto.assert' failed" + (f": {message}" if message else ""))

    return check


def _copy_in_gm(op: Operation) -> Action:
    """It is done at once, and gives a null pointer in place of its completion record."""
    if "soft_put" in op.properties:
        raise UnsupportedError(op, "with soft_put it goes through UB, at a place that is not known")
    target, source = (Port(op, pointer, "S") for pointer in op.operands[:2])

    def copy(core: Core, to: int, start: int, size: int, session: object) -> Sequence[int]:
        if size > _LONGEST_GM_COPY:
            raise Fault(
                "limit", op, f"'{op.name}' copies {size} bytes, and ptoc runs at most 1 GiB"
            )
        if size:
            target.write(core, to, source.read(core, start, size))
        return [0] * len(op.results)

    return copy


def _field_path(op: Operation) -> tuple[int, ...]:
    path: Any = op.properties["path"]
    return tuple(path.get_values())


def _get_field(op: Operation) -> Action:
    path, element = _field_path(op), element_of(op.results[0].type)
    zero = float_scalar(0, element) if element.format else 0

    def get(core: Core, record: dict[tuple[int, ...], Any]) -> tuple[Any]:
        if path not in record:
            core.launch.log.report("undefined", op, f"'{op.name}' reads a field that nothing set")
        return (record.get(path, zero),)

    return get


def _set_field(op: Operation) -> Action:
    path = _field_path(op)
    return lambda core, record, value: record.update({path: value})


HANDLERS: dict[str, Handler] = {
    **dict.fromkeys(("pto.load_scalar", "pto.ld_dev", "pto.load"), _load),
    **dict.fromkeys(("pto.store_scalar", "pto.st_dev", "pto.store"), _store),
    "pto.get_block_idx": _query(lambda core: core.block),
    "pto.get_block_num": _query(lambda core: core.launch.blocks),
    "pto.get_subblock_idx": _query(lambda core: core.subblock),
    "pto.get_subblock_num": _query(lambda core: core.subblocks),
    "pto.get_ctrl": _query(lambda core: core.ctrl),
    "pto.set_ctrl": lambda op: _set_ctrl,
    # A print changes no memory. `--trace` shows the value.
    "pto.print": lambda op: lambda core, value: None,
    "pto.trap": _trap,
    "pto.assert": _assert,
    "pto.session_init": lambda op: lambda core, template: (template,),
    "pto.sdma_gm_gm": _copy_in_gm,
    "pto.declare_struct": lambda op: lambda core: ({},),
    "pto.struct_get": _get_field,
    "pto.struct_set": _set_field,
}
