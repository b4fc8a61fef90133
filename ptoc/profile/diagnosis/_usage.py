"""From pipe metrics and shapes to the component roofline's inputs, in nanoseconds.

A pipe's ratio gives its active time. Its efficiency also needs the work that it did, which is
either counted by the profiler or estimated from shapes.
"""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

from ptoc.cost_model import roofline
from ptoc.cost_model.roofline import CUBE, FIXPIPE, MTE_GM, MTE_UB, SCALAR, VECTOR, Usage
from ptoc.profile.answer import Usages
from ptoc.profile.diagnosis._calls import Call
from ptoc.profile.diagnosis._hardware import Hardware
from ptoc.profile.diagnosis._work import NO_CUBE_COUNT

PIPES = {
    "mac": CUBE,
    "cube": CUBE,
    "vec": VECTOR,
    "scalar": SCALAR,
    "mte1": roofline.MTE_L1,
    "mte2": MTE_GM,
    "mte3": MTE_UB,
    "fixpipe": FIXPIPE,
}
_RATIO = re.compile(
    rf"(?:(?P<side>ai[cv])_)?(?P<pipe>{'|'.join(PIPES)})(?:_exe)?"
    r"(?P<part>_(?:fp\d+|int\d+|misc|vf|sfu|simt_vf))?_ratio(?:_extra)?"
)
# A figure stands for an operator if it is known for calls that take this share of its time.
_MOSTLY = 0.9
# The profiler rounds ratios, and a kernel's core time is a little less than its duration.
_SLACK = 1.05
_LESS_THAN_SHAPES = "the column aic_cube_fops or `msprof op`, as it does less than its shapes say"


class _Done(NamedTuple):
    component: str
    amount: float
    peak_rate: float
    exact: bool
    is_least: bool
    """No kernel could do this job with less."""


class Rates(NamedTuple):
    """An operator's place on the classic roofline. None is unknown."""

    kind: str | None
    tflops: float | None
    compute_share: float | None
    gb_per_s: float | None
    memory_share: float | None
    ops_per_byte: float | None
    roof: str | None


def settled(call: Call, hardware: Hardware) -> Call:
    """With the work that its counters give, and without work that it had no time for."""
    work, times = call.work, _active_times(call)
    work = replace(work, on_cube=CUBE in times or (work.on_cube and SCALAR not in times))
    if work.on_cube != call.work.on_cube:
        missing = NO_CUBE_COUNT if work.on_cube else _LESS_THAN_SHAPES
        work = replace(work, operations=0, operations_known=False, missing=missing)
    peak = _peak_operations(replace(call, work=work), hardware)
    # HF32 makes f32 faster than the table says.
    if peak and work.on_cube and not (work.is_certain and work.precision == "f32"):
        time = call.duration if work.is_certain else times.get(CUBE, call.duration)
        most = peak * time * _SLACK
        if 0 < work.causal_operations <= most < work.operations:
            work = replace(work, kind="causal attention", operations=work.causal_operations)
        elif work.operations > most:
            work = replace(work, operations=0, operations_known=False, missing=_LESS_THAN_SHAPES)
    # The cube's counter includes padding, so shapes come first there.
    names = ["cube_fops"] if work.on_cube else ["vec_fops", "vector_fops"]
    if (counted := _counted(call, *names)) and not (work.on_cube and work.operations_known):
        half, full = (_counted(call, f"vec_fp{bits}_ratio") for bits in (16, 32))
        precision = work.precision if work.on_cube else "f16" if half > full else "f32"
        work = replace(work, operations=counted, operations_known=True, precision=precision)
    read = _counted(call, "gm_to_ub_datas", "gm_to_l1_datas")
    written = _counted(call, "ub_to_gm_datas", "l0c_to_gm_datas")
    if read or written:
        work = replace(work, read=read, written=written, bytes_known=True)
    elif not (work.kind and work.is_certain) and _outruns_memory(call, hardware):
        work = replace(work, read=0, written=0, bytes_known=False, missing=_LESS_THAN_SHAPES)
    return replace(call, work=work)


def _outruns_memory(call: Call, hardware: Hardware) -> bool:
    chip = hardware.chip
    if chip is None:
        return False
    memory = (hardware.memory_gb_per_s or chip.l2_gb_per_s) * call.duration
    return call.work.traffic > min(memory + chip.l2_bytes, chip.l2_gb_per_s * call.duration)


def rates_of(calls: Sequence[Call], hardware: Hardware) -> Rates:
    """Against the whole chip if it is identified, and otherwise against the cores that ran."""

    def per_ns(amounts: Sequence[float | None]) -> float | None:
        known = [(c, a) for c, a in zip(calls, amounts, strict=True) if a is not None]
        time = _time([call for call, _ in known])
        if not time or time < _MOSTLY * _time(calls):
            return None
        return sum(amount * call.weight for call, amount in known) / time

    def ideal_time(call: Call) -> float | None:
        peak = _peak_operations(
            replace(call, blocks=0) if hardware.is_identified else call, hardware
        )
        return call.work.operations / peak if peak and call.work.operations_known else None

    operations = per_ns([c.work.operations if c.work.operations_known else None for c in calls])
    traffic = per_ns([c.work.traffic if c.work.bytes_known else None for c in calls])
    compute = per_ns(list(map(ideal_time, calls)))
    memory = traffic / hardware.memory_gb_per_s if traffic and hardware.memory_gb_per_s else None
    return Rates(
        max(calls, key=lambda call: call.duration * call.weight).work.kind,
        None if operations is None else operations / 1000,
        compute,
        traffic,
        memory,
        operations / traffic if operations is not None and traffic else None,
        None if compute is None or memory is None else "compute" if compute > memory else "memory",
    )


def _time(calls: Sequence[Call]) -> float:
    return sum(call.duration * call.weight for call in calls)


def usages_of(calls: Sequence[Call], hardware: Hardware) -> Usages:
    total = _time(calls)
    active: dict[str, float] = defaultdict(float)
    amounts: dict[str, float] = defaultdict(float)
    ideals: dict[str, float] = defaultdict(float)
    exact_times: dict[str, float] = defaultdict(float)
    least_times: dict[str, float] = defaultdict(float)
    for call in calls:
        times = _active_times(call)
        for component, time in times.items():
            active[component] += time * call.weight
        for component, amount, rate, exact, is_least in _done(call, times, hardware):
            # A cache, or a table that is too modest, lets a pipe outrun its stated peak.
            ideal = min(amount / rate, times.get(component, call.duration))
            amounts[component] += amount * call.weight
            ideals[component] += ideal * call.weight
            exact_times[component] += exact * call.duration * call.weight
            least_times[component] += is_least * call.duration * call.weight

    def usage(component: str) -> Usage:
        amount, ideal = amounts[component], ideals[component]
        time = active.get(component, ideal)
        if not ideal:
            return Usage(component, total, time)
        kind = "operations" if component in roofline.COMPUTE else "bytes"
        work = roofline.Work(kind, amount, amount / ideal)
        return Usage.of_work(component, total, max(time, ideal), [work])

    used = [name for name in roofline.COMPONENTS if name in active or ideals[name]]
    known = [call for call in calls if call.work.operations_known and call.work.bytes_known]
    return Usages(
        usages=list(map(usage, used)),
        rough=frozenset(name for name in used if exact_times[name] < _MOSTLY * total),
        timed=frozenset(active),
        uses_cube=any(call.work.on_cube for call in calls),
        least_known=frozenset(name for name in used if least_times[name] >= _MOSTLY * total),
        work_is_known=_time(known) >= _MOSTLY * total,
    )


def _active_times(call: Call) -> dict[str, float]:
    """Where the cube and vector cores both have a pipe, the busier one counts."""
    whole: dict[tuple[str, str], float] = {}
    by_precision: dict[tuple[str, str], float] = defaultdict(float)
    for name, ratio in call.metrics.items():
        if found := _RATIO.fullmatch(name):
            key = found["side"] or "aic", PIPES[found["pipe"]]
            if found["part"]:
                by_precision[key] += ratio
            else:
                whole[key] = ratio
    times: dict[str, float] = {}
    for (side, component), ratio in (by_precision | whole).items():
        # Many captures have good ratios and core times of 0.
        core_time = min(call.metrics.get(f"{side}_total_time", call.duration), call.duration)
        times[component] = max(times.get(component, 0), min(ratio, 1) * core_time)
    return times


def _done(call: Call, times: dict[str, float], hardware: Hardware) -> Iterator[_Done]:
    """Only work whose peak rate is known."""
    work, done = call.work, list(_transfers(call, times, hardware))
    if peak := _peak_operations(call, hardware):
        known = work.operations_known
        done.append(_Done(CUBE if work.on_cube else VECTOR, work.operations, peak, known, known))
    # With every pipe on record, one that has no time did no work, whatever the shapes suggest.
    return (d for d in done if d.amount > 0 and (d.component in times or SCALAR not in times))


def _counted(call: Call, *names: str) -> float:
    """The sum of these counters, from either kind of core."""
    return sum(call.metrics.get(side + name, 0) for side in ("", "aic_", "aiv_") for name in names)


def _peak_operations(call: Call, hardware: Hardware) -> float | None:
    """In a nanosecond, on the cores that the call runs on."""
    chip, work = hardware.chip, call.work
    cycles = hardware.cycles_per_ns(call, work.on_cube)
    if not (chip and cycles):
        return None
    if work.on_cube:
        precision = work.precision or "f16"
        return (
            chip.cube_flops_per_cycle(precision) * cycles if precision in chip.cube_depth else None
        )
    is_narrow = re.search(r"(8|16)$", work.precision)
    return chip.vector_lanes["b16" if is_narrow else "b32"] * cycles


def _transfers(call: Call, times: dict[str, float], hardware: Hardware) -> Iterator[_Done]:
    chip, work = hardware.chip, call.work
    cycles = hardware.cycles_per_ns(call, work.on_cube)
    if not (chip and cycles):
        return
    paths, exact = chip.paths, work.bytes_known
    if work.on_cube:
        # Shapes do not tell how often a cube kernel reads its inputs.
        exact = exact and bool(_counted(call, "gm_to_l1_datas"))
        cached = paths.get("l2_to_l1", paths["gm_to_l1"])
        moves = {
            MTE_GM: (work.read, cached),
            FIXPIPE: (work.written, paths.get("l0c_to_gm", cached)),
        }
    else:
        moves = {MTE_GM: (work.read, paths["gm_to_ub"]), MTE_UB: (work.written, paths["ub_to_gm"])}
    moves = {component: move for component, move in moves.items() if move[0]}
    busier = max(moves, key=lambda name: (times.get(name, 0), moves[name][0]), default=None)
    for component, (amount, path) in moves.items():
        rate = path.bytes_per_cycle * cycles
        if hardware.memory_gb_per_s:
            # Reads and writes share the memory, and the busier engine is charged for both.
            portion = amount / work.traffic if component == busier else 1
            rate = min(rate, hardware.memory_gb_per_s * portion)
        elif rate > chip.hbm_gb_per_s / 4:
            # Only a few cores are sure to be slower than a memory that is unknown.
            continue
        yield _Done(component, amount, rate, exact, work.bytes_known)
