"""What a pass of your own is built from. Give it to `ptoc.optimize`, which scores and checks it."""

from typing import TYPE_CHECKING

from ptoc.support import lazy

if TYPE_CHECKING:
    from ptoc.passes.manager.api import Optimized
    from ptoc.passes.manager.checks import PassError
    from ptoc.passes.manager.scores import Score
    from ptoc.rewrite.passes import Pass, Remarks

__all__ = ["Optimized", "Pass", "PassError", "Remarks", "Score"]

__getattr__ = lazy.lazy_exports(
    __name__,
    {
        "Optimized": "manager.api",
        "Pass": "..rewrite.passes",
        "PassError": "manager.checks",
        "Remarks": "..rewrite.passes",
        "Score": "manager.scores",
    },
)
