"""What bounds an operator, on what evidence, and how much of its time could go."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from ptoc.cost_model import roofline
from ptoc.cost_model.roofline import Cause, Diagnosis, Usage
from ptoc.profile.answer import Usages, size_text
from ptoc.profile.diagnosis._calls import Call
from ptoc.profile.diagnosis._hardware import MOST_CORES

COMPUTE, MEMORY, COMMUNICATION = "compute bound", "memory bound", "communication bound"
HOST, FALLBACK, UNKNOWN = "host bound", "AI CPU fallback", "unknown"
OVERHEAD = "overhead bound"

EFFICIENCY_UNKNOWN = Cause.EFFICIENCY_UNKNOWN.value

_PIPES_CITED = 3
# Several turns on every core of any chip, each of a few microseconds and a fraction of UB.
_MANY_BLOCKS, _SMALL_BLOCK_CYCLES, _SMALL_BLOCK_BYTES = 4 * MOST_CORES, 10_000, 32 << 10
_WELL_USED = 0.6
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
        return self.cause if self.bound == UNKNOWN else f"{self.bound}, {self.cause}"


ON_AI_CPU = Verdict(
    FALLBACK,
    None,
    "it runs on the AI CPU, and not on the cube or vector cores",
    ("use a type or an operator that the AI cores support, or write a kernel for it",),
    avoidable=1,
)
UNMEASURED = Verdict(
    UNKNOWN, EFFICIENCY_UNKNOWN, "only its total time is on record", _MEASURE, avoidable=1
)
ON_DSA = Verdict(
    COMPUTE,
    EFFICIENCY_UNKNOWN,
    "it runs on the random number unit, which reports no metrics",
    ("draw fewer random numbers, or draw them on another stream",),
    avoidable=1,
)


def roofline_verdict(measured: Usages) -> Verdict:
    """Class, U, E and R are all of one component, which the chart shows too."""
    diagnosis = roofline.diagnose(measured.usages, uses_cube=measured.uses_cube)
    fullest = max((other.utilization or 0 for other in measured.usages), default=0)
    lacks_overlap = diagnosis.cause is Cause.INSUFFICIENT_PARALLELISM
    blamed = diagnosis.usage
    if blamed is None or not measured.timed or (lacks_overlap and not measured.has_every_pipe):
        return _by_shapes(measured, 1 - fullest)
    usage, cause, remedies = blamed, str(diagnosis), diagnosis.remedies
    is_known = blamed.component not in measured.rough
    if (lacks_overlap or not is_known) and (limit := _nearest_roof(measured, blamed)):
        usage, is_known = limit, True
    if lacks_overlap:
        cause += "" if is_known else f"; {EFFICIENCY_UNKNOWN}"
        remedies = (
            _REMEDIES[roofline.SCALAR] + remedies
            if blamed.component == roofline.SCALAR
            else remedies
        )
    elif usage is not blamed:
        cause, remedies = f"held up by {blamed.component}", _remedies_for(blamed, measured)
    elif not (is_known or _is_bound(diagnosis)):
        cause = str(Diagnosis(Cause.EFFICIENCY_UNKNOWN, blamed))
        remedies = _remedies_for(blamed, measured)
    is_timed = usage.component in measured.timed
    return Verdict(
        bound=_bound_by(usage),
        cause=cause,
        evidence=_evidence(measured),
        remedies=remedies,
        avoidable=1 - (blamed.ratio if lacks_overlap else fullest),
        utilization=usage.utilization if is_known or _is_bound(diagnosis) else None,
        efficiency=usage.efficiency if is_known and is_timed else None,
        ratio=usage.ratio if is_timed else None,
    )


def _nearest_roof(measured: Usages, busiest: Usage) -> Usage | None:
    """The component whose work would take longest at its peak, if all the work is known."""
    fullest = max(measured.usages, key=lambda usage: usage.utilization or 0)
    if not (measured.work_is_known and fullest.component in measured.least_known):
        return None
    # A pipe that outran the memory was fed by the cache, so that roof does not hold it.
    is_cached = fullest.component in roofline.TRANSFER and (fullest.efficiency or 0) > 0.999
    if is_cached and busiest.component in measured.least_known:
        return busiest
    if measured.least_known - set(roofline.COMPUTE):
        return fullest
    # The memory's roof is unknown, and may be the nearer one unless the cube has much to do.
    return (
        fullest
        if fullest.component == roofline.CUBE and 2 * fullest.ratio > busiest.ratio
        else None
    )


def small_blocks_verdict(calls: Sequence[Call], measured: Usages, usual: Verdict) -> Verdict | None:
    """Each block pays for its start and for filling its pipes, which a small one never repays."""
    working = [usage for usage in measured.usages if usage.component != roofline.SCALAR]
    busiest = max((usage.ratio for usage in working), default=0)
    small = [call for call in calls if call.blocks > _MANY_BLOCKS and _has_small_blocks(call)]
    times = (sum(call.duration * call.weight for call in each) for each in (small, calls))
    if 2 * next(times) <= next(times) or busiest >= roofline.Thresholds().ratio:
        return None
    if any((usage.utilization or 0) >= _WELL_USED for usage in working):
        return None
    call = max(small, key=lambda call: call.duration * call.weight)
    size = max(call.work.read, call.work.written) / call.blocks
    each = f" of {size_text(size)}" if call.work.bytes_known else ""
    return replace(
        usual,
        bound=OVERHEAD,
        cause="too many small blocks",
        evidence=f"{call.blocks:,} blocks{each}; {usual.evidence}",
        remedies=("use fewer and larger blocks: one for each core, which loops over its tiles",),
        avoidable=1 - max((usage.utilization or 0 for usage in working), default=0),
    )


def _has_small_blocks(call: Call) -> bool:
    cycles = max(call.metrics.get(f"{side}total_cycles", 0) for side in ("", "aic_", "aiv_"))
    if cycles > _SMALL_BLOCK_CYCLES * call.blocks:
        return False
    if call.work.bytes_known:
        return max(call.work.read, call.work.written) <= _SMALL_BLOCK_BYTES * call.blocks
    return cycles > 0


def _is_bound(diagnosis: Diagnosis) -> bool:
    return diagnosis.cause in (Cause.COMPUTE_BOUND, Cause.MTE_BOUND)


def _bound_by(usage: Usage) -> str:
    return COMPUTE if usage.component in roofline.COMPUTE else MEMORY


def _by_shapes(measured: Usages, avoidable: float) -> Verdict:
    """Without the pipes' times: which of computing and moving would take longer at its peak."""
    known = [usage for usage in measured.usages if usage.ideal_time]
    computes = any(usage.component in roofline.COMPUTE for usage in known)
    if not (computes or measured.work_is_known) or all(
        usage.component in roofline.COMPUTE for usage in known
    ):
        evidence = "no pipe metrics, and its work or the peak rates are unknown"
        return Verdict(UNKNOWN, EFFICIENCY_UNKNOWN, evidence, _MEASURE, avoidable)
    longest = max(known, key=lambda usage: usage.ideal_time or 0)
    evidence = f"judged by its shapes, without pipe metrics; {_rate_text(longest, measured)}"
    utilization = longest.utilization if longest.component in measured.least_known else None
    return Verdict(
        _bound_by(longest), EFFICIENCY_UNKNOWN, evidence, _MEASURE, avoidable, utilization
    )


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
        return f"{usage.component} does {at_least}{usage.actual_rate / 1000:.3g} TFLOPS"
    return f"{usage.component} moves {at_least}{usage.actual_rate:.0f} GB/s"
