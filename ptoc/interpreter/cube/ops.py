"""Every cube op's handler, by name. A named op and its raw form run the same code."""

from ptoc.interpreter.cube import _fixpipe, _mad, _staging, _tables, _tiles
from ptoc.interpreter.engine.actions import Handler

HANDLERS: dict[str, Handler] = {
    name: handler
    for module in (_staging, _tables, _tiles, _mad, _fixpipe)
    for name, handler in module.HANDLERS.items()
}
