"""Which chip table fits a profile. A profile names a family at most, and a CSV not even that."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from statistics import median

import numpy as np

from ptoc.profile.diagnosis._calls import Call
from ptoc.profile.queries.timeline import Timeline
from ptoc.target.chips import CHIP_NAMES, ChipLike, load_chip
from ptoc.target.tables import Chip

_CLOCK_TOLERANCE = 0.01
_MOST_CORES = 72
_A5_NAME = re.compile(r"950|910_95")
_A2_NAME = re.compile(r"910B|910C|910_93")


@dataclass(frozen=True)
class Hardware:
    chip: Chip
    clock_ghz: float
    fits: bool
    """False if the table is only the nearest. Its memory may then be faster than the real one."""
    cube_cores: int
    vector_cores: int
    note: str | None = None

    def cores(self, core_kind: str | None) -> int:
        return self.vector_cores if core_kind == "vector" else self.cube_cores


def hardware_of(timeline: Timeline, calls: Iterable[Call], chosen: ChipLike | None) -> Hardware:
    clock = _recorded_clock(timeline) or _implied_clock(calls)
    name = timeline.capture.chip_name or ""
    if chosen is None and (exact := re.search(r"910B[123]", name)):
        chosen = exact[0]
    if chosen is not None:
        return _of_table(load_chip(chosen), clock, fits=True)
    chip = _nearest(timeline, name, clock)
    if name and not (_A5_NAME.search(name) or _A2_NAME.search(name)):
        cores = _usual_blocks(timeline)
        note = (
            f"there is no chip table for {name}, so peak rates are unknown; --chip takes your own"
        )
        return Hardware(chip, (clock or chip.clock_mhz) / 1000, False, cores, cores, note)
    if clock and abs(clock / chip.clock_mhz - 1) <= _CLOCK_TOLERANCE:
        note = f"the chip is taken to be {chip.name}, by its clock and cores; --chip overrides that"
        return _of_table(chip, clock, fits=True, note=note)
    seen = f"at {clock:.0f} MHz fits no chip table" if clock else "is not identified"
    note = f"the chip {seen}, so its memory bandwidth is unknown; {chip.name}'s stands in (--chip)"
    return _of_table(chip, clock, fits=False, note=note)


def _of_table(chip: Chip, clock: float | None, *, fits: bool, note: str | None = None) -> Hardware:
    clock_ghz = (clock or chip.clock_mhz) / 1000
    return Hardware(chip, clock_ghz, fits, chip.cube_cores, chip.vector_cores, note)


def _nearest(timeline: Timeline, name: str, clock: float | None) -> Chip:
    """Most kernels are launched on every core, so their block counts tell the chips apart."""
    kernels = timeline.kernels
    on_vector = timeline.of_operators([op.core_kind == "vector" for op in timeline.operators])

    def likeness(chip: Chip) -> tuple[bool, int, bool, bool, int]:
        is_a5 = chip.architecture == "a5"
        named = bool((_A5_NAME if is_a5 else _A2_NAME).search(name))
        full = kernels["blocks"] == np.where(on_vector, chip.vector_cores, chip.cube_cores)
        same_clock = abs((clock or 0) / chip.clock_mhz - 1) <= _CLOCK_TOLERANCE
        return named, int(full.sum()), not is_a5, same_clock, -chip.cube_cores

    return max(map(load_chip, CHIP_NAMES), key=likeness)


def _usual_blocks(timeline: Timeline) -> int:
    """The block count that most time is spent at, which is likely the number of cores."""
    blocks = timeline.kernels["blocks"]
    plausible = (blocks > 0) & (blocks <= _MOST_CORES)
    return max(int(np.bincount(blocks[plausible], timeline.durations[plausible], 1).argmax()), 1)


def _recorded_clock(timeline: Timeline) -> float | None:
    """In MHz. The highest, since the clock drops while the device rests."""
    capture = timeline.capture
    if not capture.has("AICORE_FREQ", "freq"):
        return None
    [(clock,)] = capture.query("SELECT MAX(CAST(freq AS REAL)) FROM AICORE_FREQ")
    return clock if clock and 0 < clock < 1e6 else None


def _implied_clock(calls: Iterable[Call]) -> float | None:
    """Cycles are summed over blocks and times are per core, as long as each block has a core."""
    clocks = []
    for call in calls:
        for side in ("aic", "aiv"):
            cycles, time = (call.metrics.get(f"{side}_total_{unit}") for unit in ("cycles", "time"))
            if cycles and time and not call.mix_blocks and 0 < call.blocks <= _MOST_CORES:
                clocks.append(1000 * cycles / call.blocks / time)
    return median(clocks) if clocks else None
