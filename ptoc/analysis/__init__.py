"""Analyses of a module, or of any op with regions. They describe it as it was when they were made.

A set of a register's cells is an integer: bit k stands for byte k of a vector, or bit k of a mask.
"""

from typing import TYPE_CHECKING

from ptoc.support import _lazy

if TYPE_CHECKING:
    from ptoc.analysis._demand import DemandedBytes
    from ptoc.analysis._masks import KnownMasks, MaskBits
    from ptoc.analysis._provenance import ByteSource, Provenance

__all__ = ["ByteSource", "DemandedBytes", "KnownMasks", "MaskBits", "Provenance"]

__getattr__ = _lazy.lazy_exports(
    __name__,
    {
        "ByteSource": "_provenance",
        "DemandedBytes": "_demand",
        "KnownMasks": "_masks",
        "MaskBits": "_masks",
        "Provenance": "_provenance",
    },
)
