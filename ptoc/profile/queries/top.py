"""The kernels that take most time, by name, type or shape."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from ptoc.profile.answer import Answer, Table, distinct, make_table, portion_text, share
from ptoc.profile.capture import (
    Capture,
    all_of,
    info,
    kernels_lack,
    literal,
    recorded_or,
    task,
    text_of,
)
from ptoc.profile.dictionary import CORE_NAMES, LEVEL_1, NOT_RECORDED
from ptoc.support.errors import InputError

GROUPINGS = {"name": "name", "type": "op_type", "shape": "op_type || ' ' || shapes"}
ORDERS = {
    "total": "SUM(total_ns)",
    "calls": "SUM(calls)",
    "mean": "SUM(total_ns) / SUM(calls)",
    "max": "MAX(max_ns)",
}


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

    def __post_init__(self) -> None:
        chosen = (("by", self.by, GROUPINGS), ("sort", self.sort, ORDERS))
        for option, value, choices in (*chosen, ("core", self.core or "cube", CORE_NAMES)):
            if value not in choices:
                raise InputError(f"{option} is one of {', '.join(choices)}, not {value!r}")


class Group(NamedTuple):
    name: str | None
    calls: int
    total_ns: int
    max_ns: int
    core_kinds: int
    untyped: bool

    @property
    def mean_ns(self) -> int:
        return self.total_ns // self.calls


def top(captures: Sequence[Capture], ranking: Ranking) -> Answer:
    groups, whole = kernel_groups(captures, ranking)
    findings, suggestions = [], []
    if groups and ranking.sort == "total" and not ranking.reverse:
        first = groups[0]
        findings.append(
            f"{first.name} takes {portion_text(first.total_ns, whole)} of the kernel time "
            f"counted here, in {first.calls} call(s)."
        )
        suggestions.append(f"Start with {first.name}.")
    if groups:
        suggestions.append("`ptoc profile diagnose` says what bounds each heavy operator.")
    return Answer(
        tables=(_table(groups, whole, ranking),),
        findings=tuple(findings),
        suggestions=tuple(suggestions),
        notes=distinct(_notes(captures, groups, ranking)),
    )


def kernel_groups(captures: Sequence[Capture], ranking: Ranking) -> tuple[list[Group], int]:
    """The ranked groups over all ranks, and the time of every group, listed or not."""
    merged: dict[str | None, Group] = {}
    whole = 0
    for capture in captures:
        if _lack(capture, ranking):
            continue
        limit = ranking.limit if len(captures) == 1 else None
        rows = capture.query(_sql(capture, ranking, limit))
        whole += int(rows[0][-1] or 0) if rows else 0
        for name, calls, total_ns, max_ns, cores, untyped, _ in rows:
            group = Group(name, calls, int(total_ns or 0), int(max_ns or 0), cores, bool(untyped))
            merged[name] = _combined(merged[name], group) if name in merged else group
    return _sorted(merged.values(), ranking)[: ranking.limit], whole


def _combined(one: Group, other: Group) -> Group:
    return one._replace(
        calls=one.calls + other.calls,
        total_ns=one.total_ns + other.total_ns,
        max_ns=max(one.max_ns, other.max_ns),
        core_kinds=max(one.core_kinds, other.core_kinds),
    )


def _sorted(groups: Iterable[Group], ranking: Ranking) -> list[Group]:
    measure = "calls" if ranking.sort == "calls" else f"{ranking.sort}_ns"
    sign = 1 if ranking.reverse else -1
    return sorted(groups, key=lambda group: (sign * getattr(group, measure), group.name or ""))


def _lack(capture: Capture, ranking: Ranking) -> str | None:
    steps = None if ranking.step is None else capture.lack("STEP_TIME", "id", "startNs", "endNs")
    return kernels_lack(capture) or steps


def _sql(capture: Capture, ranking: Ranking, limit: int | None) -> str:
    """Groups by integer keys first, since that is much faster than by text."""
    keys = {
        "name": "c.name",
        "op_type": info(capture, "opType"),
        "core": info(capture, "taskType"),
        "task_type": task(capture, "taskType"),
        "shapes": info(capture, "inputShapes") if ranking.by == "shape" else "NULL",
    }
    direction = "" if ranking.reverse else " DESC"
    return f"""
        WITH by_key AS (
          SELECT {", ".join(f"{sql} AS {name}" for name, sql in keys.items())},
            COUNT(*) AS calls, SUM(t.endNs - t.startNs) AS total_ns,
            MAX(t.endNs - t.startNs) AS max_ns
          FROM COMPUTE_TASK_INFO c LEFT JOIN TASK t USING (globalTaskId)
          WHERE {_when(capture, ranking)} GROUP BY 1, 2, 3, 4, 5
        ), by_text AS (
          SELECT {text_of("name")} AS name,
            {recorded_or(text_of("op_type"), text_of("name"))} AS op_type,
            {recorded_or(text_of("op_type"), "NULL")} IS NULL AS untyped,
            {recorded_or(text_of("core"), text_of("task_type"))} AS core,
            COALESCE(REPLACE({text_of("shapes")}, '"', ''), '{NOT_RECORDED}') AS shapes,
            calls, total_ns, max_ns
          FROM by_key
        )
        SELECT {GROUPINGS[ranking.by]} AS name, SUM(calls) AS calls, SUM(total_ns) AS total_ns,
          MAX(max_ns) AS max_ns, COUNT(DISTINCT core) AS core_kinds, MAX(untyped) AS untyped,
          SUM(SUM(total_ns)) OVER () AS whole_ns
        FROM by_text WHERE {_which(ranking)}
        GROUP BY 1 ORDER BY {ORDERS[ranking.sort]}{direction}, 1 LIMIT {limit or -1}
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
    return make_table(
        "top",
        f"Kernels by {ranking.by}",
        f"name calls total_ns [share] {mean} {longest}",
        (
            (g.name, g.calls, g.total_ns, share(g.total_ns, whole), g.mean_ns, g.max_ns)
            for g in groups
        ),
    )


def _notes(
    captures: Sequence[Capture], groups: Sequence[Group], ranking: Ranking
) -> Iterator[str | None]:
    lacks = [_lack(capture, ranking) for capture in captures]
    yield from lacks
    if not groups and not any(lacks):
        yield "no kernel in the profile fits the question"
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
