"""What is known of the chip. A profile names a family at most, and a CSV not even that.

A chip table is taken only if the profile bears it out, and is dropped if a kernel outruns it.
"""

import math
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from statistics import median

import numpy as np

from ptoc.profile.diagnosis._calls import Call
from ptoc.profile.queries.timeline import Timeline
from ptoc.target.chips import CHIP_NAMES, ChipLike, load_chip
from ptoc.target.tables import Chip

MOST_CORES = 72

_CLOCK_TOLERANCE = 0.01
_EXACT_NAME = re.compile(r"910B[123]|950(PR|DT)")
_FAMILY_NAMES = {"a5": re.compile(r"950|910_95"), "a2a3": re.compile(r"910B|910C|910_93")}
# Chips with one kind of core have no aic_ or aiv_ before their metrics.
_ONE_KIND_OF_CORE = re.compile(r"(vec|mac|scalar|mte\d)_\w*ratio")
# More than any L2 holds, so that the rate is the memory's.
_STREAMED_BYTES = 256 << 20
_LEAST_WITNESSES = 3


@dataclass(frozen=True, kw_only=True)
class Hardware:
    chip: Chip | None = None
    """Unless `is_identified`, it gives only what one core does in a cycle."""
    is_identified: bool = False
    clock_ghz: float | None = None
    memory_gb_per_s: float | None = None
    notes: tuple[str, ...] = ()

    def cores(self, on_cube: bool) -> int | None:
        if not (self.chip and self.is_identified):
            return None
        return self.chip.cube_cores if on_cube else self.chip.vector_cores

    def cycles_per_ns(self, call: Call, on_cube: bool) -> float | None:
        """Of all the cores that the call runs on, together."""
        cores, blocks = self.cores(on_cube), call.blocks
        if cores and self.clock_ghz:
            return (min(blocks, cores) if blocks > 0 else cores) * self.clock_ghz
        if counted := _cycles_per_ns(call, "aic" if on_cube else "aiv"):
            return counted
        if not (self.chip and self.clock_ghz):
            return None
        most = self.chip.cube_cores if on_cube else self.chip.vector_cores
        return blocks * self.clock_ghz if 0 < blocks <= most else None


def hardware_of(timeline: Timeline, calls: Sequence[Call], chosen: ChipLike | None) -> Hardware:
    hardware = _by_name_and_cores(timeline, calls, chosen)
    if hardware.chip and hardware.is_identified:
        excess = next(_excesses(hardware.chip, hardware.clock_ghz or 0, calls), None)
        if excess is None:
            return hardware
        name = hardware.chip.name
        note = f"the chip is not {name}, as was assumed: {excess}; name the right one with --chip"
        hardware = Hardware(chip=hardware.chip, clock_ghz=hardware.clock_ghz, notes=(note,))
    return _with_measured_memory(hardware, calls)


def _by_name_and_cores(
    timeline: Timeline, calls: Sequence[Call], chosen: ChipLike | None
) -> Hardware:
    name, recorded = timeline.capture.chip_name or "", _recorded_clock(timeline)
    clock = recorded or _implied_clock(calls)
    if chosen is None and (exact := _EXACT_NAME.search(name)):
        chosen = exact[0]
    if chosen is not None:
        return _identified(load_chip(chosen), clock)
    chips = [
        chip
        for chip in map(load_chip, CHIP_NAMES)
        if not name or _FAMILY_NAMES[chip.architecture].search(name)
    ]
    if not chips or any(_ONE_KIND_OF_CORE.fullmatch(m) for call in calls for m in call.metrics):
        which = f"there is no chip table for {name}" if name else "the chip is not identified"
        note = f"{which}, so its cores and peak rates are unknown"
        return Hardware(notes=(f"{note}; --chip takes your own",))
    witnesses = {chip: _witnesses(chip, timeline, calls) for chip in chips}
    chips.sort(key=lambda chip: (-witnesses[chip], chip.architecture == "a5"))
    at_clock = [c for c in chips if _is_clock(c, recorded or _implied_clock(calls, c))]
    if at_clock and (at_clock[0] is chips[0] or witnesses[at_clock[0]] == witnesses[chips[0]]):
        chip = at_clock[0]
        if witnesses[chip] or (name and len(at_clock) == 1):
            note = f"the chip is taken to be {chip.name}, by its clock and cores"
            note += "; --chip overrides that"
            return _identified(chip, recorded or _implied_clock(calls, chip), note)
    seen = (
        f"at {clock:.0f} MHz fits no chip table"
        if clock and chips[0] not in at_clock
        else "is not identified"
    )
    note = f"the chip {seen}, so its cores and memory are unknown; --chip names it"
    if clock:
        note += f". One core is taken to do as much in a cycle as one of {chips[0].name}"
    return Hardware(chip=chips[0], clock_ghz=clock / 1000 if clock else None, notes=(note,))


def _identified(chip: Chip, clock: float | None, *notes: str) -> Hardware:
    return Hardware(
        chip=chip,
        is_identified=True,
        clock_ghz=(clock or chip.clock_mhz) / 1000,
        memory_gb_per_s=chip.hbm_gb_per_s,
        notes=notes,
    )


def _witnesses(chip: Chip, timeline: Timeline, calls: Sequence[Call]) -> int:
    """Kernels with a block for each of this chip's cores, or whose blocks take turns on them."""
    on_vector = timeline.of_operators([op.core_kind == "vector" for op in timeline.operators])
    blocks = timeline.kernels["blocks"]
    full = np.where(on_vector, blocks == chip.vector_cores, blocks == chip.cube_cores)
    crowded = (call for call in calls if call.blocks > MOST_CORES)
    return int(full.sum()) + sum(_is_clock(chip, _implied_clock([call], chip)) for call in crowded)


def _is_clock(chip: Chip, clock: float | None) -> bool:
    return abs((clock or 0) / chip.clock_mhz - 1) <= _CLOCK_TOLERANCE


def _recorded_clock(timeline: Timeline) -> float | None:
    """In MHz. The highest, since the clock drops while the device rests."""
    capture = timeline.capture
    if not capture.has("AICORE_FREQ", "freq"):
        return None
    [(clock,)] = capture.query("SELECT MAX(CAST(freq AS REAL)) FROM AICORE_FREQ")
    return clock if clock and 0 < clock < 1e6 else None


def _implied_clock(calls: Sequence[Call], chip: Chip | None = None) -> float | None:
    """In MHz. Cycles are summed over blocks, and a core's time is that of its turns.

    Without a chip, only calls count that may have had a core for each block.
    """
    cores = {"aic": chip.cube_cores, "aiv": chip.vector_cores} if chip else {}
    clocks = [
        1000 * rate / call.blocks * math.ceil(call.blocks / cores.get(side, MOST_CORES))
        for call in calls
        if call.blocks > 0 and not call.mix_blocks and (chip or call.blocks <= MOST_CORES)
        for side in ("aic", "aiv")
        if (rate := _cycles_per_ns(call, side))
    ]
    return median(clocks) if clocks else None


def _cycles_per_ns(call: Call, side: str) -> float | None:
    cycles, time = (call.metrics.get(f"{side}_total_{unit}") for unit in ("cycles", "time"))
    return cycles / time if cycles and time else None


def _excesses(chip: Chip, clock_ghz: float, calls: Sequence[Call]) -> Iterator[str]:
    """What kernels did that this chip cannot, even with a whole L2 of their data at hand."""
    for call in calls:
        work = call.work
        if not (work.kind and work.is_certain):
            continue
        if work.bytes_known and work.traffic - chip.l2_bytes > chip.hbm_gb_per_s * call.duration:
            rate = work.traffic / call.duration
            yield f"{call.name} moves {rate:.0f} GB/s, above a peak of {chip.hbm_gb_per_s:.0f}"
        # HF32 makes f32 faster than the table says.
        if work.on_cube and work.precision != "f32" and work.precision in chip.cube_depth:
            peak = chip.cube_flops_per_cycle(work.precision) * chip.cube_cores * clock_ghz / 1000
            if (rate := work.operations / call.duration / 1000) > peak * (1 + _CLOCK_TOLERANCE):
                yield f"{call.name} does {rate:.0f} TFLOPS, above a peak of {peak:.0f}"


def _with_measured_memory(hardware: Hardware, calls: Sequence[Call]) -> Hardware:
    """The best rate of several operators that stream is a roof that needs no table."""
    streams = [
        (call.work.traffic / call.duration, call.name)
        for call in calls
        if call.work.kind in ("elementwise", "copy", "norm") and call.work.traffic > _STREAMED_BYTES
    ]
    if len({name for _, name in streams}) < _LEAST_WITNESSES:
        return hardware
    rate, name = max(streams)
    note = (
        f"the memory's peak is taken as the best rate in this profile: {rate:.0f} GB/s, by {name}"
    )
    return replace(hardware, memory_gb_per_s=rate, notes=(*hardware.notes, note))
