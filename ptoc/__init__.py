"""An optimizing compiler framework for Ascend's PTO/VPTO vector IR.

The public interface is `__all__`, here and in each subpackage. Modules whose names start with an
underscore are private.
"""

from typing import TYPE_CHECKING

from ptoc._version import __version__
from ptoc.support import _lazy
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
__getattr__ = _lazy.lazy_exports(
    __name__,
    {
        "cost": "cost_model._api",
        "optimize": "passes._api",
        "parse": "dialects._api",
        "run": "interpreter._api",
        "verify": "equivalence._api",
        **{name: name for name in ("analysis", "frontend", "matmul", "passes", "profile")},
    },
)


def __dir__() -> list[str]:
    return list(__all__)
