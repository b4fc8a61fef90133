"""From pipe metrics and shapes to the component roofline's inputs, in nanoseconds.

A pipe's ratio gives its active time. Its efficiency also needs the work that it did, which is
either counted by the profiler or estimated from shapes.
"""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from ptoc.cost_model import roofline
from ptoc.cost_model.roofline import CUBE, FIXPIPE, MTE_GM, MTE_UB, SCALAR, VECTOR, Usage, Work
from ptoc.profile.answer import Usages
from ptoc.profile.diagnosis._calls import Call
from ptoc.profile.diagnosis._hardware import Hardware
from ptoc.profile.queries.timeline import Operator
from ptoc.profile.shapes import is_matmul, matmul_of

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
# These read only some of their inputs' elements, or none.
_READS_PART = re.compile(
    r"gather|slice|index|embedding|scatter|strided|like|fill|cache|paged", re.I
)
_USES_CUBE = re.compile(r"conv|attention|matmul|gemm|lstm|gru", re.IGNORECASE)


class _Cores(NamedTuple):
    """The cores that a call runs on."""

    is_cube: bool
    cycles_per_ns: float
    """Of all of them together."""


class _Done(NamedTuple):
    component: str
    amount: float
    peak_rate: float
    exact: bool


def usages_of(operator: Operator, calls: Sequence[Call], hardware: Hardware) -> Usages:
    total = sum(call.duration * call.weight for call in calls)
    active: dict[str, float] = defaultdict(float)
    amounts: dict[str, float] = defaultdict(float)
    ideals: dict[str, float] = defaultdict(float)
    exact_calls: Counter[str] = Counter()
    for call in calls:
        times = _active_times(call)
        for component, time in times.items():
            active[component] += time * call.weight
        for component, amount, rate, exact in _work(operator, call, times, hardware):
            # A cache, or a table that is too modest, lets a pipe outrun its stated peak.
            ideal = min(amount / rate, times.get(component, call.duration))
            amounts[component] += amount * call.weight
            ideals[component] += ideal * call.weight
            exact_calls[component] += exact

    def usage(component: str) -> Usage:
        amount, ideal = amounts[component], ideals[component]
        time = active.get(component, ideal)
        if not ideal:
            return Usage(component, total, time)
        kind = "operations" if component in roofline.COMPUTE else "bytes"
        return Usage.of_work(
            component, total, max(time, ideal), [Work(kind, amount, amount / ideal)]
        )

    used = [name for name in roofline.COMPONENTS if name in active or ideals[name]]
    rough = frozenset(name for name in used if exact_calls[name] < len(calls))
    uses_cube = CUBE in used or bool(_USES_CUBE.search(operator.name))
    return Usages(list(map(usage, used)), rough, frozenset(active), uses_cube)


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


def _work(
    operator: Operator, call: Call, times: dict[str, float], hardware: Hardware
) -> Iterator[_Done]:
    on_cube = CUBE in times or bool(_USES_CUBE.search(operator.name))
    available = hardware.cores("cube" if on_cube else operator.core_kind)
    cores = min(call.blocks, available) if call.blocks > 0 else available
    unit = _Cores(on_cube, cores * hardware.clock_ghz)
    computed = (
        _cube_work(operator, call, unit, hardware)
        if on_cube
        else _vector_work(call, unit, hardware)
    )
    done = [computed, *_transfers(operator, call, times, unit, hardware)]
    # With every pipe on record, one that has no time did no work, whatever the shapes suggest.
    return (d for d in done if d.amount > 0 and (d.component in times or SCALAR not in times))


def _counted(call: Call, *names: str) -> float:
    """The sum of these counters, from either kind of core."""
    return sum(call.metrics.get(side + name, 0) for side in ("", "aic_", "aiv_") for name in names)


def _cube_work(operator: Operator, call: Call, unit: _Cores, hardware: Hardware) -> _Done:
    shape = matmul_of(call.inputs, call.outputs) if is_matmul(operator.name) else None
    amount = 2 * shape.batch * shape.m * shape.n * shape.k if shape else _counted(call, "cube_fops")
    precision = call.inputs[0].dtype if call.inputs else "f16"
    known = precision in hardware.chip.cube_depth
    rate = hardware.chip.cube_flops_per_cycle(precision if known else "f16")
    return _Done(CUBE, amount, rate * unit.cycles_per_ns, known)


def _vector_work(call: Call, unit: _Cores, hardware: Hardware) -> _Done:
    """Uncounted, it is taken as one operation for each element of the result."""
    counted = _counted(call, "vec_fops", "vector_fops")
    result = max(call.outputs, key=lambda tensor: tensor.elements, default=None)
    if counted:
        half, full = (_counted(call, f"vec_fp{bits}_ratio") for bits in (16, 32))
        width = "b16" if half > full else "b32"
    else:
        width = f"b{min(max(result.bits, 16), 32)}" if result else "b32"
    lanes = hardware.chip.vector_lanes.get(width, hardware.chip.vector_lanes["b16"])
    amount = counted or (result.elements if result else 0)
    return _Done(VECTOR, amount, lanes * unit.cycles_per_ns, bool(counted))


def _traffic(operator: Operator, call: Call, fastest: float) -> tuple[float, float, bool]:
    """Bytes read and written, and whether those are exact. `fastest` is in bytes per ns."""
    read = _counted(call, "gm_to_ub_datas", "gm_to_l1_datas")
    written = _counted(call, "ub_to_gm_datas", "l0c_to_gm_datas")
    if read or written:
        return read, written, True
    read, written = (sum(tensor.size for tensor in side) for side in (call.inputs, call.outputs))
    if _READS_PART.search(operator.name) or read > fastest * call.duration:
        return 0, written, False
    return read, written, bool(call.inputs and call.outputs)


def _transfers(
    operator: Operator, call: Call, times: dict[str, float], unit: _Cores, hardware: Hardware
) -> Iterator[_Done]:
    paths = hardware.chip.paths
    cached = paths.get("l2_to_l1", paths["gm_to_l1"])
    read, written, exact = _traffic(operator, call, cached.bytes_per_cycle * unit.cycles_per_ns)
    if unit.is_cube:
        # Shapes do not tell how often a cube kernel reads its inputs.
        exact = exact and bool(_counted(call, "gm_to_l1_datas"))
        moves = {MTE_GM: (read, cached), FIXPIPE: (written, paths.get("l0c_to_gm", cached))}
    else:
        moves = {MTE_GM: (read, paths["gm_to_ub"]), MTE_UB: (written, paths["ub_to_gm"])}
    moves = {component: move for component, move in moves.items() if move[0]}
    busier = max(moves, key=lambda name: (times.get(name, 0), moves[name][0]), default=None)
    for component, (amount, path) in moves.items():
        # Reads and writes share the memory, and the busier engine is charged for both.
        portion = amount / (read + written) if component == busier else 1
        memory = hardware.chip.hbm_gb_per_s * portion
        engines = path.bytes_per_cycle * unit.cycles_per_ns
        # Far below the memory's limit, it does not matter which chip of the family this is.
        peak_is_known = hardware.fits or engines < memory / 2
        yield _Done(component, amount, min(memory, engines), exact and peak_is_known)
