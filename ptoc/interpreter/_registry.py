"""Finds the handler of an op that touches memory or machine state."""

from importlib import import_module

from ptoc.interpreter.engine.actions import Handler
from ptoc.interpreter.ops import (
    atomics,
    dma,
    indexed,
    registers,
    repeats,
    sorting,
    streams,
    sync,
    system,
)

_HANDLERS: dict[str, Handler] = {
    name: handler
    for module in (
        atomics,
        dma,
        indexed,
        registers,
        repeats,
        sorting,
        streams,
        sync,
        system,
    )
    for name, handler in module.HANDLERS.items()
}


def handler_for(name: str) -> Handler | None:
    return _HANDLERS.get(name)


def cube_handler_for(name: str) -> Handler | None:
    """Imported on first use: vector kernels do not pay for it."""
    handlers: dict[str, Handler] = import_module("ptoc.interpreter.cube.ops").HANDLERS
    return handlers.get(name)
