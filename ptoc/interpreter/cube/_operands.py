"""Operands by name, fields of packed registers, and the registers themselves."""

from collections.abc import Callable, Sequence
from typing import Any, TypeVar

from xdsl.ir import Operation

from ptoc.dialects.pto.ops import TableOp
from ptoc.interpreter.engine.actions import Action, operand_groups
from ptoc.interpreter.engine.machine import Core
from ptoc.interpreter.hazards.findings import Fault
from ptoc.semantics.elements import sign_extend

CTRL_KEEPS_INFINITIES = 48
"""The bit of CTRL that turns saturation off, in the matrix unit and in FixPipe."""

_Value = TypeVar("_Value")


def by_name(op: Operation) -> Callable[[Sequence[_Value]], dict[str, _Value]]:
    """Names the values of `op`'s operands. Those that are absent are left out."""
    assert isinstance(op, TableOp)
    names = [field.name for field in op.spec.operands]
    if op.spec.has_segments:
        groups = zip(names, operand_groups(op), strict=True)
        names = [name for name, group in groups for _ in op.operands[group]]
    return lambda values: dict(zip(names, values, strict=False))


def bits(word: int, low: int, count: int = 1) -> int:
    return word >> low & ((1 << count) - 1)


def check_fields(op: Operation, width: int, **values: int) -> None:
    """A value that overflows its field would spill into the next one on a device."""
    for name, value in values.items():
        if value >> width:
            message = f"'{op.name}' has {width} bits for {name}, which is {sign_extend(value, 64)}"
            raise Fault("out-of-bounds", op, message)


def set_register(op: Operation) -> Action:
    """A register that is set from two operands takes its low 40 bits from the first."""
    name = op.name.removeprefix("pto.set_")

    def store(core: Core, low: int, high: int = 0) -> None:
        core.state[name] = low | high << 40

    return store


def register(core: Core, name: str, initial: int = 0) -> int:
    value: Any = core.state.get(name, initial)
    return int(value)
