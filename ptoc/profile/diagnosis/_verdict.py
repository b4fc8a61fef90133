"""What bounds an operator, on what evidence, and how much of its time could go."""

from dataclasses import dataclass, replace

from ptoc.cost_model import roofline
from ptoc.cost_model.roofline import Cause, Diagnosis, Usage
from ptoc.profile.answer import Usages

COMPUTE, MEMORY, COMMUNICATION = "compute bound", "memory bound", "communication bound"
HOST, FALLBACK, UNKNOWN = "host bound", "AI CPU fallback", "unknown"

EFFICIENCY_UNKNOWN = Cause.EFFICIENCY_UNKNOWN.value

_PIPES_CITED = 3
_REMEDIES = {
    roofline.SCALAR: ("move scalar work out of inner loops", "use vector instructions for it"),
    roofline.VECTOR: (
        "cut vector instructions: `ptoc cost` finds them, `ptoc-opt -O` removes some",
    ),
    roofline.CUBE: roofline.REMEDIES[Cause.COMPUTE_BOUND],
}
_RETILE = ("retile, so that each tile is loaded less often (`ptoc matmul`)",)
_MEASURE = ("collect its pipe metrics, to see what bounds it",)


@dataclass(frozen=True)
class Verdict:
    bound: str
    cause: str | None
    evidence: str
    remedies: tuple[str, ...]
    avoidable: float
    """The largest share of its time that the remedies could save."""
    utilization: float | None = None
    efficiency: float | None = None
    ratio: float | None = None

    def __str__(self) -> str:
        if self.cause is None or self.cause.startswith(self.bound):
            return self.cause or self.bound
        return f"{self.bound}, {self.cause}"


ON_AI_CPU = Verdict(
    FALLBACK,
    None,
    "it runs on the AI CPU, and not on the cube or vector cores",
    ("use a type or an operator that the AI cores support, or write a kernel for it",),
    avoidable=1,
)
ON_DSA = Verdict(
    COMPUTE,
    EFFICIENCY_UNKNOWN,
    "it runs on the random number unit, which reports no metrics",
    ("draw fewer random numbers, or draw them on another stream",),
    avoidable=1,
)


def roofline_verdict(measured: Usages) -> Verdict:
    diagnosis = _diagnosis(measured)
    usage = diagnosis.usage
    fullest = max((other.utilization or 0 for other in measured.usages), default=0)
    if usage is None or not measured.timed:
        return _by_shapes(measured, 1 - fullest)
    lacks_overlap = diagnosis.cause is Cause.INSUFFICIENT_PARALLELISM
    is_timed = usage.component in measured.timed
    is_exact = usage.component not in measured.rough
    verdict = Verdict(
        bound=_bound_by(usage),
        cause=str(diagnosis),
        evidence=_evidence(measured),
        remedies=diagnosis.remedies or _remedies_for(usage, measured),
        avoidable=1 - (usage.ratio if lacks_overlap else fullest),
        utilization=usage.utilization if is_exact or _is_bound(diagnosis) else None,
        efficiency=usage.efficiency if is_exact and is_timed else None,
        ratio=usage.ratio if is_timed else None,
    )
    if lacks_overlap and verdict.efficiency is None:
        return replace(verdict, cause=f"{diagnosis}; {EFFICIENCY_UNKNOWN}")
    return verdict


def _diagnosis(measured: Usages) -> Diagnosis:
    """The roofline's, as far as the data bears it out."""
    diagnosis = roofline.diagnose(measured.usages, uses_cube=measured.uses_cube)
    if _is_bound(diagnosis):
        return diagnosis
    if diagnosis.cause is Cause.INSUFFICIENT_PARALLELISM:
        return diagnosis if measured.has_every_pipe else Diagnosis(Cause.EFFICIENCY_UNKNOWN, None)
    if diagnosis.component in measured.rough:
        return Diagnosis(Cause.EFFICIENCY_UNKNOWN, diagnosis.usage)
    return diagnosis


def _is_bound(diagnosis: Diagnosis) -> bool:
    return diagnosis.cause in (Cause.COMPUTE_BOUND, Cause.MTE_BOUND)


def _bound_by(usage: Usage) -> str:
    return COMPUTE if usage.component in roofline.COMPUTE else MEMORY


def _by_shapes(measured: Usages, avoidable: float) -> Verdict:
    """Without the pipes' times: which of computing and moving would take longer at its peak."""
    known = [usage for usage in measured.usages if usage.ideal_time]
    computes = any(usage.component in roofline.COMPUTE for usage in known)
    if not computes or all(usage.component in roofline.COMPUTE for usage in known):
        evidence = "no pipe metrics, and its work does not follow from recorded shapes"
        return Verdict(UNKNOWN, EFFICIENCY_UNKNOWN, evidence, _MEASURE, avoidable)
    longest = max(known, key=lambda usage: usage.ideal_time or 0)
    evidence = f"judged by its shapes, without pipe metrics; {_rate_text(longest, measured)}"
    return Verdict(_bound_by(longest), EFFICIENCY_UNKNOWN, evidence, _MEASURE, avoidable)


def _remedies_for(usage: Usage, measured: Usages) -> tuple[str, ...]:
    """For a busy pipe of unknown efficiency, which may have too much work or do it badly."""
    if usage.component in _REMEDIES:
        return _REMEDIES[usage.component]
    if measured.uses_cube:
        return _RETILE
    return (*roofline.REMEDIES[Cause.MTE_BOUND][:2], *roofline.REMEDIES[Cause.INEFFICIENT_MTE])


def _evidence(measured: Usages) -> str:
    timed = [usage for usage in measured.usages if usage.component in measured.timed]
    busiest = sorted(timed, key=lambda usage: -usage.ratio)[:_PIPES_CITED]
    parts = (
        ["active: " + ", ".join(f"{u.component} {u.ratio:.0%}" for u in busiest)] if timed else []
    )
    fullest = max(measured.usages, key=lambda usage: usage.utilization or 0)
    return "; ".join(parts + ([_rate_text(fullest, measured)] if fullest.utilization else []))


def _rate_text(usage: Usage, measured: Usages) -> str:
    """Rates are per nanosecond, which is billions a second."""
    at_least = "at least " if usage.component in measured.rough else ""
    if usage.component in roofline.COMPUTE:
        return f"{usage.component} does {at_least}{usage.actual_rate / 1000:.3g} Top/s"
    return f"{usage.component} moves {at_least}{usage.actual_rate:.0f} GB/s"
