"""An optimizing compiler framework for Ascend's PTO/VPTO vector IR.

The public interface is `__all__`, here and in each subpackage. Modules whose names start with an
underscore are private.
"""

from importlib import import_module as _import_module
from typing import TYPE_CHECKING

from ptoc._version import __version__
from ptoc.support._errors import Error, InputError

if TYPE_CHECKING:
    from ptoc import analysis, frontend, matmul, passes, profile
    from ptoc.cost_model._api import cost
    from ptoc.dialects._api import parse
    from ptoc.equivalence._api import verify
    from ptoc.interpreter._api import run
    from ptoc.passes._api import optimize

__all__ = [
    "Error",
    "InputError",
    "__version__",
    "analysis",
    "cost",
    "frontend",
    "matmul",
    "optimize",
    "parse",
    "passes",
    "profile",
    "run",
    "verify",
]

# Loaded on first use, so that `import ptoc` costs a DSL next to nothing.
_FUNCTION_HOMES = {
    "cost": "cost_model",
    "optimize": "passes",
    "parse": "dialects",
    "run": "interpreter",
    "verify": "equivalence",
}


def __getattr__(name: str) -> object:
    if name in _FUNCTION_HOMES:
        return getattr(_import_module(f"ptoc.{_FUNCTION_HOMES[name]}._api"), name)
    if name in __all__:
        return _import_module(f"ptoc.{name}")
    raise AttributeError(f"module 'ptoc' has no attribute {name!r}")


def __dir__() -> list[str]:
    return list(__all__)
