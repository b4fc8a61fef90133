"""Plans many problems, on several processes."""

import os
import signal
from collections.abc import Iterator, Sequence
from concurrent.futures import BrokenExecutor, ProcessPoolExecutor
from functools import partial

from ptoc.matmul.model.machine import Machine
from ptoc.matmul.model.problem import Problem
from ptoc.matmul.model.tiling import encode_key
from ptoc.matmul.search.mesh import Pins
from ptoc.matmul.search.planner import rank
from ptoc.support.errors import Error
from ptoc.support.progress import Progress

_CHUNK = 128


def plan_keys(
    problems: Sequence[Problem],
    machine: Machine,
    pins: Pins,
    workers: int | None,
    progress: Progress | None,
) -> list[int]:
    """The key of the best plan for each problem, in order."""
    chunks = [problems[start : start + _CHUNK] for start in range(0, len(problems), _CHUNK)]
    keys: list[int] = []
    for done in _planned(chunks, machine, pins, min(workers or _usable_cpus(), len(chunks))):
        keys += done
        if progress:
            progress(len(keys), len(problems))
    return keys


def _planned(
    chunks: list[Sequence[Problem]], machine: Machine, pins: Pins, workers: int
) -> Iterator[list[int]]:
    task = partial(_keys, machine, pins)
    if workers <= 1:
        yield from map(task, chunks)
        return
    # Ctrl-C reaches the whole process group; only the parent should act on it.
    ignore_interrupts = partial(signal.signal, signal.SIGINT, signal.SIG_IGN)
    pool = ProcessPoolExecutor(workers, initializer=ignore_interrupts)
    try:
        yield from pool.map(task, chunks)
    except BrokenExecutor:
        raise Error("a planning process died; try again with one worker") from None
    finally:
        pool.shutdown(cancel_futures=True)


def _keys(machine: Machine, pins: Pins, problems: Sequence[Problem]) -> list[int]:
    return [encode_key(rank(each, machine, pins).best()[0], each.form) for each in problems]


def _usable_cpus() -> int:
    if hasattr(os, "sched_getaffinity"):
        return len(os.sched_getaffinity(0))
    return os.cpu_count() or 1
