"""What a pass of your own is built from. Give it to `ptoc.optimize`, which scores and checks it."""

from typing import TYPE_CHECKING

from ptoc.support import _lazy

if TYPE_CHECKING:
    from ptoc.passes._api import Optimized
    from ptoc.passes._checks import PassError
    from ptoc.passes._pass import Pass, Remarks
    from ptoc.passes._scores import Score

__all__ = ["Optimized", "Pass", "PassError", "Remarks", "Score"]

__getattr__ = _lazy.lazy_exports(
    __name__,
    {
        "Optimized": "_api",
        "Pass": "_pass",
        "PassError": "_checks",
        "Remarks": "_pass",
        "Score": "_scores",
    },
)
