"""An optimizing compiler framework for Ascend's PTO/VPTO vector IR.

What stays compatible is `__all__`, here and in each subpackage. An underscore marks a module that
is private to its folder.
"""

from typing import TYPE_CHECKING

from ptoc._version import __version__
from ptoc.support import lazy
from ptoc.support.errors import Error, InputError

if TYPE_CHECKING:
    from ptoc import analysis, frontend, matmul, passes, profile, rewrite
    from ptoc.cost_model.api import cost
    from ptoc.dialects.api import parse
    from ptoc.equivalence.proving.api import prove
    from ptoc.equivalence.testing.api import verify
    from ptoc.interpreter.api import run
    from ptoc.passes.manager.api import optimize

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
    "prove",
    "rewrite",
    "run",
    "verify",
]

# Loaded on first use, so that `import ptoc` costs a DSL next to nothing.
__getattr__ = lazy.lazy_exports(
    __name__,
    {
        "cost": "cost_model.api",
        "optimize": "passes.manager.api",
        "parse": "dialects.api",
        "prove": "equivalence.proving.api",
        "run": "interpreter.api",
        "verify": "equivalence.testing.api",
        **{
            name: name
            for name in ("analysis", "frontend", "matmul", "passes", "profile", "rewrite")
        },
    },
)


def __dir__() -> list[str]:
    return list(__all__)
