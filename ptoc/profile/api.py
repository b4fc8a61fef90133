"""An open profile, and the questions that it answers.

Modules that need NumPy, the cost model or xDSL are imported by the methods that use them.
"""

import os
import threading
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from copy import copy
from dataclasses import replace
from itertools import chain
from pathlib import Path
from typing import TYPE_CHECKING, Self

from ptoc.profile.answer import Answer, distinct
from ptoc.profile.capture import Capture, Kind
from ptoc.profile.queries import core_trace
from ptoc.profile.queries.matmuls import matmuls, totals
from ptoc.profile.queries.memory import memory
from ptoc.profile.queries.metrics import Metric
from ptoc.profile.queries.schema import schema
from ptoc.profile.queries.sql import sql
from ptoc.profile.queries.top import PERCENTILES, Ranking, top
from ptoc.profile.readers.discover import discover, narrowed
from ptoc.profile.shapes import MatmulForm, MatmulShape, form_of
from ptoc.support.errors import InputError
from ptoc.support.progress import Progress

if TYPE_CHECKING:
    from ptoc.dialects.api import Source
    from ptoc.target.chips import ChipLike

DEFAULT_ROWS = 20
DEFAULT_OPERATORS = 10
DEFAULT_TIMEOUT = 30.0

_Words = str | Sequence[str]


def open(
    path: str | os.PathLike[str],
    *,
    rank: int | None = None,
    device: int | None = None,
    progress: Progress | None = None,
) -> "Profile":
    """Opens a profiler's database, CSV, simulator log or directory, read-only."""
    if not (progress is None or callable(progress)):
        raise InputError(f"progress is a function of two counts, not {type(progress).__name__}")
    if not (isinstance(path, str | os.PathLike) and isinstance(os.fspath(path), str)):
        raise InputError(f"a profile is given by its path, not as {type(path).__name__}")
    captures, notes = discover(Path(path), progress)
    for capture in captures:
        capture.progress = progress
    whole = Profile(captures, notes)
    try:
        return whole._narrowed(rank, device)
    except InputError:
        whole.close()
        raise


class Profile:
    """One or many ranks, from `open`. A `limit` of None gives every row."""

    def __init__(self, captures: Sequence[Capture], notes: Sequence[str]) -> None:
        self._opened = self._captures = tuple(captures)
        self._notes = tuple(notes)
        self._lock = threading.RLock()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def close(self) -> None:
        with self._lock:
            for capture in self._opened:
                capture.connection.close()

    @property
    def files(self) -> tuple[Path, ...]:
        """The files that were read."""
        return tuple(path for capture in self._opened for path in capture.paths)

    def top(
        self,
        *,
        by: str = "name",
        sort: str = "total",
        reverse: bool = False,
        limit: int | None = DEFAULT_ROWS,
        match: _Words = (),
        exclude: _Words = (),
        core: str | None = None,
        step: int | None = None,
        percentiles: bool | Sequence[float] = False,
        metric: str | None = None,
    ) -> Answer:
        """Kernels by `name`, `type` or `shape`, sorted by `total`, `calls`, `mean`, `max` or `p99`.

        With a `metric`, such as `mte2_ratio`, they are sorted by that in place of their total.
        """
        if not isinstance(reverse, int | None):
            raise InputError(f"reverse is True or False, not {reverse!r}")
        ranking = Ranking(
            by=by,
            sort=sort,
            reverse=reverse,
            limit=_limit(limit),
            match=_words(match),
            exclude=_words(exclude),
            core=core,
            step=_whole("step", step),
            percentiles=_percentiles(percentiles),
            metric=None if metric is None else Metric.named(metric),
        )
        if self._is_trace:
            return self._answer(lambda: core_trace.top(self._captures[0], ranking))
        return self._answer(lambda: top(self._captures, ranking))

    def comm(self, *, match: _Words = (), limit: int | None = DEFAULT_ROWS) -> Answer:
        """Collectives by kind and group, the part not overlapped, and the slowest rank."""
        from ptoc.profile.queries.comm import comm

        return self._answer(lambda: comm(self._captures, _words(match), _limit(limit)))

    def dispatch(self, *, limit: int | None = DEFAULT_ROWS) -> Answer:
        """PyTorch, CANN and device time, each call counted once, and the device's idle gaps."""
        from ptoc.profile.queries.dispatch import dispatch

        return self._answer(lambda: dispatch(self._captures, _limit(limit)))

    def steps(self, *, step: int | None = None, limit: int | None = None) -> Answer:
        """Time by training step."""
        from ptoc.profile.queries.steps import steps

        return self._answer(lambda: steps(self._captures, _whole("step", step), _limit(limit)))

    def memory(self, *, limit: int | None = DEFAULT_ROWS) -> Answer:
        """Memory peaks, and the operators behind them."""
        return self._answer(lambda: memory(self._captures, _limit(limit)))

    def schema(self, *, tables: _Words = ()) -> Answer:
        """Tables and fields explained, and how this file differs from the documented schema."""
        return self._answer(lambda: schema(self._captures, _words(tables)))

    def sql(
        self, query: str, *, limit: int | None = DEFAULT_ROWS, timeout: float = DEFAULT_TIMEOUT
    ) -> Answer:
        """Runs a read-only query, which may use compute_view, comm_view and dispatch_view."""
        if not (isinstance(query, str) and isinstance(timeout, int | float) and timeout > 0):
            raise InputError("sql takes a query as text, and a timeout of more than 0 seconds")
        return self._answer(lambda: sql(self._captures, query, _limit(limit), timeout))

    def ask(self, question: str) -> Answer:
        """Answers a question in English or Chinese; raises InputError if it does not understand."""
        from ptoc.profile.ask.interpret import as_reply, interpret, options_of, overview

        with self._lock:
            request = interpret(self._captures, question)
            chosen = self._narrowed(request.places.get("rank"), request.places.get("device"))
            if request.topic == "overview":
                answer = overview(chosen.top(limit=DEFAULT_OPERATORS), chosen.diagnose())
            else:
                answer = getattr(chosen, request.topic)(**options_of(request))
            return as_reply(answer, request, question)

    def diagnose(
        self,
        *,
        chip: "ChipLike | None" = None,
        by: str = "type",
        match: _Words = (),
        limit: int | None = DEFAULT_OPERATORS,
    ) -> Answer:
        """Where the time goes, what bounds each heavy operator, and ranked recommendations."""
        from ptoc.profile.diagnosis.diagnose import diagnose
        from ptoc.target.chips import load_chip

        ranking = Ranking(by=by, match=_words(match), limit=_limit(limit))
        table = None if chip is None else load_chip(chip)
        if self._is_trace:
            return self._answer(lambda: core_trace.diagnose(self._captures[0], ranking))
        return self._answer(lambda: diagnose(self._captures, table, ranking))

    def compare(
        self, after: "Profile", *, by: str = "name", limit: int | None = DEFAULT_ROWS
    ) -> Answer:
        """What is faster or slower in `after`."""
        from ptoc.profile.queries.compare import compare, compare_traces

        if not isinstance(after, Profile) or self._is_trace != after._is_trace:
            raise InputError("compare takes two profiles of kernels, or two traces of cores")
        old, new, ranking = self._captures, after._captures, Ranking(by=by, limit=_limit(limit))
        if self._is_trace:
            return self._answer(lambda: compare_traces(old[0], new[0], ranking), after)
        return self._answer(lambda: compare(old, new, ranking), after)

    def compare_model(
        self,
        kernel: "Source",
        *,
        chip: "ChipLike" = "A5",
        args: Mapping[int | str, int] | None = None,
    ) -> Answer:
        """A simulator log's cycles and instruction counts, beside those modelled for `kernel`."""
        if not self._is_trace:
            message = "a kernel is compared with a simulator log, such as *.instr_log.dump"
            raise InputError(message, self._captures[0].location)
        if not isinstance(args, Mapping | None):
            raise InputError(
                f"args maps names or positions to numbers, and is no {type(args).__name__}"
            )
        from ptoc.profile.queries.model_check import check_model

        return self._answer(lambda: check_model(self._captures[0], kernel, chip, args))

    def matmuls(self) -> tuple[MatmulShape, ...]:
        """The matrix products whose shapes were recorded, the heaviest first."""
        with self._recording([self]):
            return matmuls(self._captures)

    @property
    def _is_trace(self) -> bool:
        return all(capture.kind is Kind.CORE_TRACE for capture in self._captures)

    def _narrowed(self, rank: int | None, device: int | None) -> "Profile":
        """A view of one rank or device, on the same connections."""
        narrow = copy(self)
        if _whole("rank", rank) is not None or _whole("device", device) is not None:
            narrow._captures, narrow._notes = narrowed(self._captures, rank, device), ()
        return narrow

    def _answer(self, question: Callable[[], Answer], *others: "Profile") -> Answer:
        """Adds the queries that were run, and what was noted on opening."""
        profiles = [self, *others]
        captures = [capture for profile in profiles for capture in profile._captures]
        with self._recording(profiles):
            answer = question()
            statements = distinct(text for capture in captures for text in capture.statements)
        notes = chain(*(p._notes for p in profiles), *(c.notes for c in captures), answer.notes)
        return replace(answer, sql=answer.sql or statements, notes=distinct(notes))

    @staticmethod
    @contextmanager
    def _recording(profiles: Sequence["Profile"]) -> Iterator[None]:
        with ExitStack() as locks:
            for profile in sorted(profiles, key=lambda profile: id(profile._lock)):
                locks.enter_context(profile._lock)
                for capture in profile._captures:
                    capture.statements.clear()
            yield


def matmul_forms(profile: Profile) -> tuple[MatmulForm, ...]:
    """For the planner: as `Profile.matmuls`, with bias, groups and scales."""
    with profile._recording([profile]):
        return totals(profile._captures, form_of)


def chip_of(profile: Profile) -> str | None:
    """Its name, if the profile bears one out."""
    from ptoc.profile.diagnosis.diagnose import identify_chip

    with profile._recording([profile]):
        return identify_chip(profile._captures)


def _whole(name: str, value: int | None, least: int = 0) -> int | None:
    if value is not None and not (type(value) is int and least <= value < 2**62):
        raise InputError(f"{name} must be a whole number of at least {least}, not {value!r}")
    return value


def _limit(value: int | None) -> int | None:
    return _whole("limit", value, 1)


def _percentiles(value: bool | Sequence[float]) -> tuple[float, ...]:
    if isinstance(value, bool):
        return PERCENTILES if value else ()
    if isinstance(value, list | tuple) and all(
        isinstance(percent, int | float) and 0 <= percent <= 100 for percent in value
    ):
        return tuple(value)
    raise InputError(f"percentiles is True or a list of numbers from 0 to 100, not {value!r}")


def _words(words: _Words) -> tuple[str, ...]:
    """A name from an undecodable command line could not be handed to SQLite as it is."""
    is_many = isinstance(words, Iterable) and not isinstance(words, str | bytes)
    listed: list[object] = list(words) if is_many else [] if words is None else [words]
    if not all(isinstance(word, str | int if is_many else str) for word in listed):
        raise InputError(f"names are given as a text or a list of texts, not as {words!r}")
    return tuple(str(word).encode(errors="replace").decode().replace("\0", "") for word in listed)
