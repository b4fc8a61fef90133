"""The component roofline (Zhou et al., ASPLOS 2025), on plain numbers in any one unit of time.

Work is serial inside a component, so its ideal time is the sum over its kinds of work. Utilization
is then efficiency while active, times the share of the time that it is active: U = E x R.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from enum import StrEnum

from ptoc.support.errors import InputError

SCALAR, VECTOR, CUBE = "Scalar", "Vector", "Cube"
MTE_GM, MTE_L1, MTE_UB, FIXPIPE = "MTE-GM", "MTE-L1", "MTE-UB", "FixPipe"
COMPUTE = (SCALAR, VECTOR, CUBE)
TRANSFER = (MTE_GM, MTE_L1, MTE_UB, FIXPIPE)
COMPONENTS = COMPUTE + TRANSFER

# The paper gives no thresholds; these lie inside the ranges that its case studies leave open.
_VECTOR_UTILIZATION = 0.60
_CUBE_UTILIZATION = 0.80


@dataclass(frozen=True)
class Work:
    """Operations of one precision, or bytes on one path, and the most that a unit of time does."""

    kind: str
    amount: float
    peak_rate: float


@dataclass(frozen=True)
class Usage:
    """How one component spent a kernel's time. `ideal_time` is None where its work is unknown."""

    component: str
    total_time: float
    active_time: float
    ideal_time: float | None = None
    work: tuple[Work, ...] = ()

    @classmethod
    def of_work(
        cls, component: str, total_time: float, active_time: float, work: Sequence[Work]
    ) -> "Usage":
        ideal_time = sum(item.amount / item.peak_rate for item in work)
        return cls(component, total_time, active_time, ideal_time, tuple(work))

    @property
    def amount(self) -> float:
        return sum(item.amount for item in self.work)

    @property
    def ideal_rate(self) -> float:
        """The harmonic mean of the peak rates, weighted by the work of each kind."""
        return _share(self.amount, self.ideal_time or 0)

    @property
    def actual_rate(self) -> float:
        return _share(self.amount, self.total_time)

    @property
    def utilization(self) -> float | None:
        return None if self.ideal_time is None else _share(self.ideal_time, self.total_time)

    @property
    def efficiency(self) -> float | None:
        return None if self.ideal_time is None else _share(self.ideal_time, self.active_time)

    @property
    def ratio(self) -> float:
        return _share(self.active_time, self.total_time)

    def to_json(self) -> dict[str, object]:
        return {
            "component": self.component,
            "work": {item.kind: item.amount for item in self.work},
            "ideal_time": self.ideal_time,
            "active_time": self.active_time,
            "utilization": self.utilization,
            "efficiency": self.efficiency,
            "ratio": self.ratio,
        }


def _share(part: float, whole: float) -> float:
    return part / whole if whole else 0.0


@dataclass(frozen=True, kw_only=True)
class Thresholds:
    utilization: float | None = None
    """The U that counts as bound. By default 0.8 if the cube is used, and 0.6 if not."""
    ratio: float = 0.80
    """The R that counts as busy."""

    def __post_init__(self) -> None:
        _check_threshold("ratio", self.ratio)
        if self.utilization is not None:
            _check_threshold("utilization", self.utilization)


def _check_threshold(name: str, value: object) -> None:
    if not (isinstance(value, int | float) and 0 < value <= 1):
        raise InputError(f"the {name} threshold must be above 0 and at most 1, not {value!r}")


class Cause(StrEnum):
    COMPUTE_BOUND = "compute bound"
    MTE_BOUND = "MTE bound"
    INSUFFICIENT_PARALLELISM = "insufficient parallelism"
    INEFFICIENT_MTE = "inefficient MTE"
    INEFFICIENT_COMPUTE = "inefficient compute"
    EFFICIENCY_UNKNOWN = "efficiency unknown"
    IDLE = "no work"


REMEDIES = {
    Cause.COMPUTE_BOUND: (
        "use an algorithm with fewer operations",
        "compute in a lower precision",
        "move work to another unit",
    ),
    Cause.MTE_BOUND: (
        "remove repeated transfers",
        "fuse with the neighbouring operator, so that the data stays on chip",
        "move some data by another path",
    ),
    Cause.INSUFFICIENT_PARALLELISM: (
        "double-buffer, so that transfers overlap compute",
        "give inputs and outputs separate buffers",
        "issue transfers earlier, and drop synchronization that is not needed",
    ),
    Cause.INEFFICIENT_MTE: ("move more bytes in each transfer, in long aligned rows",),
    Cause.INEFFICIENT_COMPUTE: ("give each instruction more work: full masks, longer loops",),
    Cause.EFFICIENCY_UNKNOWN: (),
    Cause.IDLE: (),
}


@dataclass(frozen=True)
class Diagnosis:
    cause: Cause
    usage: Usage | None
    """The component to blame; for insufficient parallelism, the busiest."""

    @property
    def component(self) -> str | None:
        return self.usage.component if self.usage else None

    @property
    def remedies(self) -> tuple[str, ...]:
        return REMEDIES[self.cause]

    def __str__(self) -> str:
        if self.usage is None or self.cause is Cause.INSUFFICIENT_PARALLELISM:
            return self.cause.value
        return f"{self.cause.value} ({self.component})"


def diagnose(
    usages: Sequence[Usage], thresholds: Thresholds | None = None, *, uses_cube: bool | None = None
) -> Diagnosis:
    """Bound if some U is high; else short of parallelism if every R is low; else inefficient."""
    thresholds = thresholds or Thresholds()
    used = [usage for usage in usages if usage.active_time > 0 or usage.ideal_time]
    if not used:
        return Diagnosis(Cause.IDLE, None)
    if uses_cube is None:
        uses_cube = any(usage.component == CUBE for usage in used)
    bound = thresholds.utilization or (_CUBE_UTILIZATION if uses_cube else _VECTOR_UTILIZATION)

    fullest = max(used, key=lambda usage: usage.utilization or 0)
    if (fullest.utilization or 0) >= bound:
        computes = fullest.component in COMPUTE
        return Diagnosis(Cause.COMPUTE_BOUND if computes else Cause.MTE_BOUND, fullest)
    busiest = max(used, key=lambda usage: usage.ratio)
    if busiest.ratio < thresholds.ratio:
        return Diagnosis(Cause.INSUFFICIENT_PARALLELISM, busiest)
    if busiest.ideal_time is None:
        return Diagnosis(Cause.EFFICIENCY_UNKNOWN, busiest)
    computes = busiest.component in COMPUTE
    return Diagnosis(Cause.INEFFICIENT_COMPUTE if computes else Cause.INEFFICIENT_MTE, busiest)
