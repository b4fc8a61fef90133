"""Finds the handler of an op that touches memory or machine state."""

from importlib import import_module

from ptoc.interpreter import (
    _atomics,
    _dma,
    _indexed,
    _registers,
    _repeats,
    _sorting,
    _streams,
    _sync,
    _system,
)
from ptoc.interpreter._actions import Handler

_HANDLERS: dict[str, Handler] = {
    name: handler
    for module in (
        _atomics,
        _dma,
        _indexed,
        _registers,
        _repeats,
        _sorting,
        _streams,
        _sync,
        _system,
    )
    for name, handler in module.HANDLERS.items()
}


def handler_for(name: str) -> Handler | None:
    return _HANDLERS.get(name)


def cube_handler_for(name: str) -> Handler | None:
    """Imported on first use: vector kernels do not pay for it."""
    handlers: dict[str, Handler] = import_module("ptoc.interpreter.cube._ops").HANDLERS
    return handlers.get(name)
