"""The passes, a file or a folder for each. `manager/` runs them; `ptoc.rewrite` builds them."""

from typing import TYPE_CHECKING

from ptoc.support import lazy

if TYPE_CHECKING:
    from ptoc.passes.manager.api import Optimized
    from ptoc.passes.manager.checks import PassError
    from ptoc.passes.manager.history import Score
    from ptoc.rewrite.passes import Pass
    from ptoc.rewrite.remarks import Remarks

__all__ = ["Optimized", "Pass", "PassError", "Remarks", "Score"]

__getattr__ = lazy.lazy_exports(
    __name__,
    {
        "Optimized": "manager.api",
        "Pass": "..rewrite.passes",
        "PassError": "manager.checks",
        "Remarks": "..rewrite.remarks",
        "Score": "manager.history",
    },
)
