"""Rough prices of ops, for the choices that are too many to ask the cycle model about."""

from collections.abc import Callable
from functools import cache

from ptoc.analysis.purity import GATHERS, VIEWS

LEAST_GAIN = 0.03
"""A smaller modelled gain is within the model's error, and not worth disturbing the code for."""

Prices = Callable[[str], int]
"""What an op costs, by name. An ordinary vector instruction costs 100."""

SHUFFLES = frozenset(
    f"pto.{name}" for name in ("vintlv", "vdintlv", "vpack", "vzunpack", "vsunpack", "vselr")
)


@cache
def by_count(name: str) -> int:
    """Counts instructions. The small differences settle ties."""
    if name in VIEWS:
        return 0
    if name.startswith("pto.p"):
        return 10 if name.startswith("pto.pset") else 15 if name.startswith("pto.pl") else 25
    if name in ("pto.vintlv", "pto.vdintlv", "pto.vselr"):
        return 112
    if name in GATHERS:
        return 118
    return 106 if name in SHUFFLES or name.endswith(("x2", "vsldb")) else 100


@cache
def by_port_time(name: str) -> int:
    """Prices for a loop that a port bounds: shuffles share one port, and so do stores."""
    if name in VIEWS or name.startswith("pto.p"):
        return by_count(name)
    if name.startswith("pto.vst"):
        return 210 if name.endswith("x2") else 100
    if name.startswith(("pto.vld", "pto.vsldb")):
        return 65 if name.endswith(("x2", "vsldb")) else 30
    if name in ("pto.vselr", *GATHERS):
        return 300
    return 150 if name in SHUFFLES else 75


@cache
def by_compute_time(name: str) -> int:
    """Prices for a loop whose store port has time to spare."""
    return by_port_time(name) * (40 if name.startswith("pto.vst") else 100) // 100
