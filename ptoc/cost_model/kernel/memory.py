"""A launch's traffic with GM: what L2 holds, and so what each transfer costs.

The prices themselves are those of `ptoc.target.transfers`.
"""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import lru_cache

from ptoc.cost_model.arguments import BUFFER_SPACING
from ptoc.cost_model.kernel.jobs import Job, Traffic
from ptoc.cost_model.kernel.tasks import Task, Thread
from ptoc.target.tables import Chip
from ptoc.target.transfers import Engine, Memory

_MOSTLY_OWN = 0.9

Spans = dict[int, tuple[int, int]]
"""From which address up to which each buffer is read."""


def _transfers(threads: Iterable[Thread]) -> Iterator[tuple[Task, Traffic]]:
    for thread in threads:
        for task in thread.tasks:
            if task.job is not None and task.job.traffic is not None:
                yield task, task.job.traffic


def has_traffic(threads: Iterable[Thread]) -> bool:
    return any(traffic.size for _, traffic in _transfers(threads))


def find_reuse(thread: Thread, chip: Chip, busy: int) -> None:
    """Sets `misses` to 0 for each transfer whose bytes this core has left in L2.

    They are still there if the `busy` cores have not brought in a whole L2's worth since.
    """
    allocated = 0.0
    last_use: dict[int, tuple[float, float]] = {}
    before: list[float] = []
    cuts = defaultdict(list)
    for cut in thread.cuts:
        cuts[cut.stop].append(cut)
    for index, task in enumerate(thread.tasks):
        for cut in cuts.get(index, ()):
            allocated += cut.repeats * (allocated - before[cut.middle]) if cut.middle < index else 0
        before.append(allocated)
        if task.job is None or (traffic := task.job.traffic) is None:
            continue
        if task.address is not None:
            then, size = last_use.get(task.address, (0, -1))
            if size >= traffic.size and (allocated - then) * busy <= chip.l2_bytes:
                task.misses = 0
            if not traffic.bypasses:
                last_use[task.address] = allocated, traffic.size
        if not traffic.bypasses:
            allocated += task.misses * traffic.size


def read_spans(threads: Iterable[Thread]) -> Spans:
    spans: Spans = {}
    for task, traffic in _transfers(threads):
        if task.address is not None and not (traffic.writes or traffic.bypasses):
            buffer, end = task.address // BUFFER_SPACING, task.address + traffic.reach
            low, high = spans.get(buffer, (task.address, end))
            spans[buffer] = min(low, task.address), max(high, end)
    return spans


def find_sharing(threads: Sequence[Thread], last_block: Spans, chip: Chip, blocks: int) -> bool:
    """Lowers `misses` where the blocks read more of a buffer than lies between their ends.

    Says whether that is a guess, as L2 cannot hold all that they read.
    """
    reads: defaultdict[int, list[tuple[Task, float]]] = defaultdict(list)
    for task, traffic in _transfers(threads):
        if task.address is not None and not (traffic.writes or traffic.bypasses):
            reads[task.address // BUFFER_SPACING].append((task, traffic.size))
    firsts, distinct = {}, 0.0
    for buffer, (low, high) in read_spans(threads).items():
        missed = sum(task.weight * task.misses * size for task, size in reads[buffer])
        wanted = blocks * min(missed, high - low)
        if wanted and buffer in last_block:
            whole = max(high, last_block[buffer][1]) - min(low, last_block[buffer][0])
            firsts[buffer] = min(1, whole / wanted)
        distinct += wanted * firsts.get(buffer, 1)
    evicted = Memory.of(chip).evicted_share(distinct)
    for buffer, first in firsts.items():
        for task, _ in reads[buffer]:
            task.misses *= first + (1 - first) * evicted
    return evicted > 0 and min(firsts.values(), default=1) < _MOSTLY_OWN


def set_hit_rate(threads: Sequence[Thread], rate: float) -> None:
    for task, traffic in _transfers(threads):
        if not traffic.writes:
            task.misses = 1 - rate


def hit_rate(threads: Sequence[Thread]) -> float:
    reads = [(task, traffic.size) for task, traffic in _transfers(threads) if not traffic.writes]
    total = sum(task.weight * size for task, size in reads)
    return sum(task.weight * size * (1 - task.misses) for task, size in reads) / (total or 1)


@dataclass(frozen=True)
class SharedTime:
    """One block's time in the shared memory."""

    cycles: float
    ideal: float
    """Without what short and misaligned rows lose."""


def price(threads: Sequence[Thread], chip: Chip, blocks: int, busy: int) -> SharedTime:
    """Sets the times of the jobs that reach GM, for `busy` blocks that run in step."""
    transfers = list(_transfers(threads))
    kept = (task.weight * task.misses * t.size for task, t in transfers if not t.bypasses)
    evicted = Memory.of(chip).evicted_share(blocks * sum(kept))
    cycles = ideal = 0.0
    for task, traffic in transfers:
        assert task.job is not None
        job = task.job = _priced(task.job, chip, task.misses, evicted, busy)
        taken = task.weight * (job.shared + job.write_back)
        cycles += taken
        ideal += taken / (1 + traffic.loss)
    return SharedTime(cycles, ideal)


@lru_cache(maxsize=4096)
def _priced(job: Job, chip: Chip, misses: float, evicted: float, busy: int) -> Job:
    traffic, memory = job.traffic, Memory.of(chip)
    assert traffic is not None
    engine = Engine.of(chip, chip.paths[job.kind], writes=traffic.writes)
    write_back = 0.0
    if traffic.writes:
        # A write goes to L2, and HBM gets it when L2 needs the room.
        if not traffic.bypasses:
            write_back = memory.cycles(busy * traffic.size * misses * evicted, 1)
        misses = float(traffic.bypasses)
    shared = memory.cycles(busy * traffic.size, misses)
    return job._replace(
        cycles=float(engine.cycles(job.amount * (1 + traffic.loss), misses, traffic.rows)),
        ideal=max(job.amount * engine.cycles_per_byte(misses), shared),
        latency=engine.latency(misses),
        shared=shared * (1 + traffic.loss),
        write_back=write_back,
    )
