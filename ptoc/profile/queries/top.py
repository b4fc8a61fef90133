"""The kernels that take most time, by name, type or shape."""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from ptoc.profile.answer import (
    Answer,
    Row,
    Table,
    distinct,
    make_table,
    portion_text,
    share,
    time_text,
)
from ptoc.profile.capture import (
    Capture,
    Kind,
    all_of,
    info,
    kernels_lack,
    literal,
    recorded_or,
    task,
    text_of,
)
from ptoc.profile.dictionary import CORE_NAMES, LEVEL_1, NOT_RECORDED
from ptoc.profile.queries.metrics import Metric, metric_lack, values_sql
from ptoc.support.errors import InputError

GROUPINGS = {"name": "name", "type": "op_type", "shape": "op_type || ' ' || shapes"}
_SQL_ORDERS = {
    "total": "SUM(total_ns)",
    "calls": "SUM(calls)",
    "mean": "SUM(total_ns) / SUM(calls)",
    "max": "MAX(max_ns)",
}
PERCENTILES = (50, 90, 95, 99)
ORDERS = (*_SQL_ORDERS, *(f"p{percent}" for percent in PERCENTILES))
_MATCHES_CITED = 3
_PERCENTILE = re.compile(r"p(\d\d?(\.\d{1,3})?)", re.ASCII)


@dataclass(frozen=True, kw_only=True)
class Ranking:
    """Which kernels to list, and how. `match` and `exclude` are parts of names or types."""

    by: str = "name"
    sort: str = "total"
    reverse: bool = False
    limit: int | None = None
    match: tuple[str, ...] = ()
    exclude: tuple[str, ...] = ()
    core: str | None = None
    step: int | None = None
    percentiles: tuple[float, ...] = ()
    metric: Metric | None = None
    """It takes the place of the total time as the order."""

    def __post_init__(self) -> None:
        sort = "total" if self.sorted_percentile is not None else self.sort
        core = (self.core or "cube") if isinstance(self.core, str | None) else self.core
        chosen = ("by", self.by, GROUPINGS), ("sort", sort, ORDERS), ("core", core, CORE_NAMES)
        for option, value, choices in chosen:
            if not isinstance(value, str) or value not in choices:
                raise InputError(f"{option} is one of {', '.join(choices)}, not {value!r}")

    @property
    def sorted_percentile(self) -> float | None:
        found = _PERCENTILE.fullmatch(self.sort) if isinstance(self.sort, str) else None
        return float(found[1]) if found else None

    @property
    def shown_percentiles(self) -> list[float]:
        sorting = [] if self.sorted_percentile is None else [self.sorted_percentile]
        return sorted({*self.percentiles, *sorting})

    @property
    def sorts_by_metric(self) -> bool:
        return self.metric is not None and self.sort == "total"


class Group(NamedTuple):
    name: str | None
    calls: int
    total_ns: int
    max_ns: int | None
    core_kinds: int
    untyped: bool
    durations: str
    """Of each call, between commas, if percentiles were asked for."""
    metric_sum: float

    @property
    def mean_ns(self) -> int:
        return self.total_ns // self.calls

    def percentiles_ns(self, percents: Sequence[float]) -> list[int | None]:
        if not (percents and self.durations):
            return [None] * len(percents)
        import numpy as np

        durations = np.fromstring(self.durations, sep=",")
        return [round(value) for value in np.percentile(durations, percents)]

    def value_of(self, metric: Metric) -> float:
        if metric.is_share:
            return share(self.metric_sum, self.total_ns)
        return round(self.metric_sum)


def top(captures: Sequence[Capture], ranking: Ranking) -> Answer:
    groups, whole = kernel_groups(captures, ranking)
    suggestions = []
    if groups and ranking.sort == "total" and not (ranking.reverse or ranking.metric):
        suggestions.append(f"Start with {groups[0].name}.")
    if groups:
        suggestions.append("`ptoc profile diagnose` says what bounds each heavy operator.")
    return Answer(
        tables=(_table(groups, whole, ranking),),
        findings=tuple(_findings(groups, whole, ranking)) if groups else (),
        suggestions=tuple(suggestions),
        notes=distinct(_notes(captures, groups, ranking)),
    )


def _findings(groups: Sequence[Group], whole: int, ranking: Ranking) -> Iterator[str]:
    first = groups[0]
    if ranking.metric and ranking.sorts_by_metric:
        extreme, metric = "lowest" if ranking.reverse else "highest", ranking.metric
        value = metric.text(first.value_of(metric))
        yield f"{first.name} has the {extreme} {metric.name}: {value}."
    elif ranking.sort == "total" and not ranking.reverse:
        yield (
            f"{first.name} takes {portion_text(first.total_ns, whole)} of the kernel time "
            f"counted here, in {first.calls} call(s)."
        )
    percents = ranking.shown_percentiles
    for group in groups[: _MATCHES_CITED if ranking.match else 1]:
        if percents and group.durations:
            times = zip(percents, group.percentiles_ns(percents), strict=True)
            listed = ", ".join(f"p{percent:g} is {time_text(time or 0)}" for percent, time in times)
            yield f"Over the {group.calls} call(s) of {group.name}, {listed}."


def kernel_groups(captures: Sequence[Capture], ranking: Ranking) -> tuple[list[Group], int]:
    """The ranked groups over all ranks, and the time of every group, listed or not."""
    merged: dict[str | None, Group] = {}
    whole = 0
    sql_can_rank = len(captures) == 1 and ranking.sort in _SQL_ORDERS and not ranking.metric
    for capture in captures:
        if _lack(capture, ranking):
            continue
        rows = capture.query(_sql(capture, ranking, ranking.limit if sql_can_rank else None))
        whole += int(rows[0][-1] or 0) if rows else 0
        for name, calls, total_ns, max_ns, cores, untyped, durations, metric_sum, _ in rows:
            times = int(total_ns or 0), None if max_ns is None else int(max_ns)
            group = Group(name, calls, *times, cores, bool(untyped), durations or "", metric_sum)
            merged[name] = _combined(merged[name], group) if name in merged else group
    return _sorted(merged.values(), ranking)[: ranking.limit], whole


def _combined(one: Group, other: Group) -> Group:
    return one._replace(
        calls=one.calls + other.calls,
        total_ns=one.total_ns + other.total_ns,
        max_ns=max(one.max_ns, other.max_ns, key=lambda longest: longest or 0),
        core_kinds=max(one.core_kinds, other.core_kinds),
        durations=",".join(filter(None, (one.durations, other.durations))),
        metric_sum=one.metric_sum + other.metric_sum,
    )


def _sorted(groups: Iterable[Group], ranking: Ranking) -> list[Group]:
    def measure(group: Group) -> float:
        if ranking.metric and ranking.sorts_by_metric:
            return group.value_of(ranking.metric)
        if ranking.sorted_percentile is not None:
            return group.percentiles_ns([ranking.sorted_percentile])[0] or 0
        return getattr(group, "calls" if ranking.sort == "calls" else f"{ranking.sort}_ns") or 0

    sign = 1 if ranking.reverse else -1
    return sorted(groups, key=lambda group: (sign * measure(group), group.name or ""))


def _lack(capture: Capture, ranking: Ranking) -> str | None:
    if capture.kind is Kind.STATISTICS and ranking.step is None and not ranking.metric:
        return None
    steps = None if ranking.step is None else capture.lack("STEP_TIME", "id", "startNs", "endNs")
    metric = metric_lack(capture, ranking.metric) if ranking.metric else None
    return kernels_lack(capture) or steps or metric


def _sql(capture: Capture, ranking: Ranking, limit: int | None) -> str:
    """Groups by integer keys first, since that is much faster than by text."""
    by_key = (
        _totals_sql(capture) if capture.kind is Kind.STATISTICS else _calls_sql(capture, ranking)
    )
    order = _SQL_ORDERS.get(ranking.sort, "SUM(total_ns)") + ("" if ranking.reverse else " DESC")
    return f"""
        WITH by_key AS ({by_key}), by_text AS (
          SELECT {text_of("name")} AS name,
            {recorded_or(text_of("op_type"), text_of("name"))} AS op_type,
            {recorded_or(text_of("op_type"), "NULL")} IS NULL AS untyped,
            {recorded_or(text_of("core"), text_of("task_type"))} AS core,
            COALESCE(REPLACE({text_of("shapes")}, '"', ''), '{NOT_RECORDED}') AS shapes,
            calls, total_ns, max_ns, durations, metric
          FROM by_key
        )
        SELECT {GROUPINGS[ranking.by]} AS name, SUM(calls) AS calls, SUM(total_ns) AS total_ns,
          MAX(max_ns) AS max_ns, COUNT(DISTINCT core) AS core_kinds, MAX(untyped) AS untyped,
          GROUP_CONCAT(durations) AS durations, TOTAL(metric) AS metric,
          SUM(SUM(total_ns)) OVER () AS whole_ns
        FROM by_text WHERE {_which(ranking)}
        GROUP BY 1 ORDER BY {order}, 1 LIMIT {limit or -1}
    """


def _calls_sql(capture: Capture, ranking: Ranking) -> str:
    keys = {
        "name": "c.name",
        "op_type": info(capture, "opType"),
        "core": info(capture, "taskType"),
        "task_type": task(capture, "taskType"),
        "shapes": info(capture, "inputShapes") if ranking.by == "shape" else "NULL",
    }
    duration = "t.endNs - t.startNs"
    durations = f"GROUP_CONCAT({duration})" if ranking.shown_percentiles else "NULL"
    metric, join = "NULL", ""
    if ranking.metric:
        metric = f"TOTAL(m.value * ({duration if ranking.metric.is_share else 1}))"
        join = f"\n          JOIN ({values_sql(capture, ranking.metric)}) m USING (globalTaskId)"
    return f"""
          SELECT {", ".join(f"{sql} AS {name}" for name, sql in keys.items())},
            COUNT(*) AS calls, SUM({duration}) AS total_ns, MAX({duration}) AS max_ns,
            {durations} AS durations, {metric} AS metric
          FROM COMPUTE_TASK_INFO c LEFT JOIN TASK t USING (globalTaskId){join}
          WHERE {_when(capture, ranking)} GROUP BY 1, 2, 3, 4, 5
        """


def _totals_sql(capture: Capture) -> str:
    return f"""
          SELECT opType AS name, opType AS op_type, taskType AS core, NULL AS task_type,
            NULL AS shapes, calls, totalNs AS total_ns, maxNs AS max_ns,
            NULL AS durations, NULL AS metric
          FROM OP_STATISTIC s WHERE {capture.on_device("s", "OP_STATISTIC")}
        """


def _when(capture: Capture, ranking: Ranking) -> str:
    conditions = [capture.on_device("t")]
    if ranking.step is not None:
        step = f"FROM STEP_TIME WHERE id = {ranking.step}"
        conditions.append(f"t.startNs >= (SELECT startNs {step})")
        conditions.append(f"t.startNs < (SELECT endNs {step})")
    return all_of(conditions)


def _which(ranking: Ranking) -> str:
    conditions = name_conditions("name || ' ' || op_type", ranking)
    if ranking.core:
        conditions.append(f"core IN ({', '.join(map(literal, CORE_NAMES[ranking.core]))})")
    return all_of(conditions)


def name_conditions(text: str, ranking: Ranking) -> list[str]:
    """SQL conditions on `text` for the ranking's `match` and `exclude`."""

    def holds_any(parts: Sequence[str]) -> str:
        tests = (f"INSTR(LOWER({text}), LOWER({literal(part)}))" for part in parts)
        return f"({' OR '.join(tests)})"

    wanted = [holds_any(ranking.match)] if ranking.match else []
    return wanted + ([f"NOT {holds_any(ranking.exclude)}"] if ranking.exclude else [])


def _table(groups: Sequence[Group], whole: int, ranking: Ranking) -> Table:
    mean = "mean_ns" if ranking.sort == "mean" else "[mean_ns]"
    longest = "max_ns" if ranking.sort == "max" else "[max_ns]"
    percents, metrics = ranking.shown_percentiles, [ranking.metric] if ranking.metric else []
    asked = [*(f"p{percent:g}_ns" for percent in percents), *(each.column for each in metrics)]

    def row(g: Group) -> Row:
        usual = g.name, g.calls, g.total_ns, share(g.total_ns, whole), g.mean_ns, g.max_ns
        return *usual, *g.percentiles_ns(percents), *map(g.value_of, metrics)

    columns = ("name", "calls", "total_ns", "[share]", mean, longest, *asked)
    return make_table("top", f"Kernels by {ranking.by}", columns, map(row, groups))


def _notes(
    captures: Sequence[Capture], groups: Sequence[Group], ranking: Ranking
) -> Iterator[str | None]:
    lacks = [_lack(capture, ranking) for capture in captures]
    yield from lacks
    if not groups and not any(lacks):
        yield "no kernel in the profile fits the question"
    if ranking.shown_percentiles and any(c.kind is Kind.STATISTICS for c in captures):
        yield "percentiles need each call, which op_statistic does not list"
    if len(captures) > 1:
        yield f"times are summed over {len(captures)} ranks; --rank chooses one"
    if any(capture.device is None and len(capture.devices) > 1 for capture in captures):
        yield "times are summed over several devices; --device chooses one"
    if mixed := [str(group.name) for group in groups if group.core_kinds > 1]:
        yield (
            f"{', '.join(mixed[:3])}: tasks on several kinds of core are summed, though they may "
            "overlap; --core and `diagnose` keep them apart"
        )
    if ranking.by != "name" and any(group.untyped for group in groups):
        yield f"names stand in for types that were not recorded; collect them with {LEVEL_1}"
    if ranking.by == "shape" and any(str(group.name).endswith(NOT_RECORDED) for group in groups):
        yield f"some shapes were not recorded; collect them with record_shapes=True and {LEVEL_1}"
    if any(capture.has("COMMUNICATION_OP") for capture in captures):
        yield "collectives are not kernels: `comm` lists them"
