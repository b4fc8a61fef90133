"""Checks the arguments that a user fixes, and finds which argument each one means."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from ptoc.dialects.names import name_of
from ptoc.interpreter.kernels import Kernel
from ptoc.support.errors import InputError

Pins = Mapping[Any, Any] | Sequence[Any]
"""By position or by name; or one for each argument, with None for those that are left open."""


def position_of(key: object, kernel: Kernel) -> int | None:
    """The argument that a position or a name, with or without its `%`, stands for."""
    names = [name_of(argument) for argument in kernel.arguments]
    if isinstance(key, int | np.integer):
        return int(key) if 0 <= key < len(names) else None
    name = f"%{str(key).removeprefix('%')}"
    return names.index(name) if name in names else None


def no_such_argument(key: object, kernels: Sequence[Kernel]) -> InputError:
    signatures = (f"@{k.name}({', '.join(map(name_of, k.arguments))})" for k in kernels)
    return InputError(f"there is no argument {key!r} in {' or '.join(signatures)}")


def resolve(pins: Pins | None, kernels: Sequence[Kernel]) -> dict[str, dict[int, Any]]:
    """For each kernel by name, the pins that it has an argument for. Arrays are copied."""
    if not isinstance(pins, Mapping | list | tuple | None):
        raise InputError(f"args must be a dict or a list, not {type(pins).__name__}")
    pairs = pins.items() if isinstance(pins, Mapping) else enumerate(pins or ())
    resolved: dict[str, dict[int, Any]] = {kernel.name: {} for kernel in kernels}
    copies: dict[int, Any] = {}
    for key, value in pairs:
        positions = {kernel.name: position_of(key, kernel) for kernel in kernels}
        if kernels and all(position is None for position in positions.values()):
            raise no_such_argument(key, kernels)
        for name, position in positions.items():
            if position is not None and value is not None:
                resolved[name][position] = copies.setdefault(id(value), _own_copy(value))
    return resolved


def _own_copy(value: Any) -> Any:
    if isinstance(value, np.ndarray) and value.ndim:
        return np.array(value, value.dtype.newbyteorder("="), order="C")
    return value.item() if isinstance(value, np.ndarray | np.generic) else value
