"""Analyses of a module, or of any op with regions. They describe it as it was when they were made.

A set of a register's cells is an integer: bit k stands for byte k of a vector, or bit k of a mask.
"""

from typing import TYPE_CHECKING

from ptoc.support import lazy

if TYPE_CHECKING:
    from ptoc.analysis.registers.demand import DemandedBytes
    from ptoc.analysis.registers.masks import KnownMasks, MaskBits
    from ptoc.analysis.registers.provenance import ByteSource, Provenance

__all__ = ["ByteSource", "DemandedBytes", "KnownMasks", "MaskBits", "Provenance"]

__getattr__ = lazy.lazy_exports(
    __name__,
    {
        "ByteSource": "registers.provenance",
        "DemandedBytes": "registers.demand",
        "KnownMasks": "registers.masks",
        "MaskBits": "registers.masks",
        "Provenance": "registers.provenance",
    },
)
