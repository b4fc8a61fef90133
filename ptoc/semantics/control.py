"""The bits of the CTRL register that decide whether vector ops saturate.

docs/semantics.md names the sources, and says where they disagree.
"""

from xdsl.ir import Operation

from ptoc.dialects.pto.isa.scalar import KERNEL_MARKS
from ptoc.semantics.form import Form

FLOATS_OVERFLOW = 1 << 48
"""Under `OVERRIDES`: f16 arithmetic and casts to floats give infinities and NaN."""
KEEPS_NAN = 1 << 50
"""A saturating cast to fp8 keeps NaN, which it otherwise makes zero."""
INTEGERS_SATURATE = 1 << 53
CASTS_WRAP = 1 << 59
"""Under `OVERRIDES`: casts to integers wrap."""
OVERRIDES = 1 << 60
"""CTRL, and not a cast's own `sat`, says whether it saturates."""

SATURATION_BITS = FLOATS_OVERFLOW | KEEPS_NAN | INTEGERS_SATURATE | CASTS_WRAP | OVERRIDES
AT_LAUNCH = OVERRIDES | FLOATS_OVERFLOW


def saturates(form: Form, ctrl: int) -> bool:
    """Whether an op gives the nearest finite number, and zero for NaN, with this in CTRL."""
    if not form.reads_ctrl:
        return False
    is_integer, sat = form.result().integer is not None, form.get("sat")
    if is_integer and sat is None:
        return bool(ctrl & INTEGERS_SATURATE)
    if ctrl & OVERRIDES:
        return not ctrl & (CASTS_WRAP if is_integer else FLOATS_OVERFLOW)
    return bool(sat == "SAT")


def has_sat_cast(function: Operation) -> bool:
    """`ptoas` clears `OVERRIDES` at the top of an entry kernel for which this holds."""
    return any(op.name == "pto.vcvt" and "sat" in op.properties for op in function.walk())


def is_entry(function: Operation) -> bool:
    return not function.attributes.keys().isdisjoint(KERNEL_MARKS)


def ctrl_at_entry(function: Operation) -> int:
    """At the top of the function that is launched. If it is no kernel, casts do as they say."""
    is_cleared = not is_entry(function) or has_sat_cast(function)
    return AT_LAUNCH & ~OVERRIDES if is_cleared else AT_LAUNCH
