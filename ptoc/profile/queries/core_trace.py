"""Questions about the trace of a core, which has instructions or pipes in place of kernels."""

from bisect import bisect_right
from collections.abc import Iterator
from typing import NamedTuple

from ptoc.profile.answer import Answer, make_table, share
from ptoc.profile.capture import Capture, all_of, literal
from ptoc.profile.queries.top import Ranking, name_conditions


class _VectorFunction(NamedTuple):
    core: str
    end_tick: int
    cycles: int | None
    instructions: int


class _Unit(NamedTuple):
    """A pipe of a pipe trace, or a unit of a simulator log."""

    core: str
    name: str
    calls: int
    cycles: int
    is_pipe: bool
    core_ticks: int | None
    """From the core's first event to its last. None where only totals are known."""

    @property
    def active_share(self) -> float | None:
        return share(self.cycles, self.core_ticks or 0) if self.is_pipe else None


def top(capture: Capture, ranking: Ranking) -> Answer:
    """By cycles if every row has them, and by count if not: a log times only vector functions."""
    [(is_timed,)] = capture.lookup("SELECT COUNT(cycles) = COUNT(*) FROM CORE_EVENT")
    order = "cycles" if is_timed and ranking.sort != "calls" else "calls"
    rows = capture.query(f"""
        SELECT {"unit" if ranking.by == "type" else "name"} AS name, MIN(unit) AS unit,
          SUM(calls) AS calls, SUM(cycles) AS cycles
        FROM CORE_EVENT WHERE {all_of(name_conditions("name || ' ' || unit", ranking))}
        GROUP BY 1 ORDER BY {order}{"" if ranking.reverse else " DESC"}, 1
        LIMIT {ranking.limit or -1}
    """)
    return Answer(
        tables=(make_table("top", f"Instructions by {order}", "name unit calls cycles", rows),),
        suggestions=("`ptoc profile compare --kernel` sets a log beside ptoc's model.",),
        notes=tuple(_passed_over(ranking)),
    )


def _passed_over(ranking: Ranking) -> Iterator[str]:
    is_given = {
        "--by": ranking.by == "shape",
        "--sort": ranking.sort not in ("total", "calls"),
        "--percentiles": bool(ranking.percentiles),
        "--metric": bool(ranking.metric),
        "--core": bool(ranking.core),
        "--step": ranking.step is not None,
    }
    if flags := ", ".join(flag for flag, given in is_given.items() if given):
        yield f"passed over {flags}: a trace of a core does not record what that needs"


def diagnose(capture: Capture, ranking: Ranking) -> Answer:
    rows = capture.query("""
        SELECT core, unit, SUM(calls), SUM(cycles), MIN(name LIKE '%busy') AS is_pipe, span
        FROM CORE_EVENT JOIN (
          SELECT core, MAX(tick + IIF(name = 'VF', 0, IFNULL(cycles, 0))) - MIN(tick) AS span
          FROM CORE_EVENT GROUP BY 1
        ) USING (core)
        GROUP BY 1, 2 ORDER BY 1, is_pipe * SUM(cycles) DESC, 3 DESC
    """)
    units, functions = list(map(_Unit._make, rows)), _vector_functions(capture)
    slowest = sorted(functions, key=lambda function: -(function.cycles or 0))[: ranking.limit]
    unit_rows = [(u.core, u.name, u.calls, u.cycles, u.active_share) for u in units]
    return Answer(
        tables=(
            make_table("units", "Units", "core unit calls cycles active_share", unit_rows),
            make_table(
                "functions",
                "Vector functions",
                (*_VectorFunction._fields, "per_cycle"),
                ((*f, round(f.instructions / f.cycles, 2) if f.cycles else None) for f in slowest),
            ),
        ),
        findings=tuple(_findings(units, functions)),
        suggestions=("`ptoc cost` on the kernel says what limits each of its loops.",),
        notes=(
            "efficiency unknown: a trace counts neither bytes nor operations; `msprof op` does",
            *["passed over --match: a trace of a core has no operators"] * bool(ranking.match),
        ),
    )


def _vector_functions(capture: Capture) -> list[_VectorFunction]:
    """A `VF` line follows its body, so the body is what was logged since the `VF` before it."""
    functions = []
    for (core,) in capture.lookup("SELECT DISTINCT core FROM CORE_EVENT WHERE name = 'VF'"):
        events = f"FROM CORE_EVENT WHERE core = {literal(core)} AND tick IS NOT NULL"
        body = capture.query(f"SELECT tick {events} AND name GLOB 'RV_*' ORDER BY 1")
        done = 0
        for tick, cycles in capture.query(
            f"SELECT tick, cycles {events} AND name = 'VF' ORDER BY 1"
        ):
            before, done = done, bisect_right(body, (tick,))
            functions.append(_VectorFunction(core, tick, cycles, done - before))
    return functions


def _findings(units: list[_Unit], functions: list[_VectorFunction]) -> Iterator[str]:
    if not units:
        return
    first, ticks = units[0], units[0].core_ticks
    if first.is_pipe:
        active = f"active for {first.active_share:.0%} of {ticks} ticks"
        yield f"The busiest pipe is {first.name}: {active}."
    else:
        total = sum(unit.calls for unit in units if unit.core == first.core)
        ran = f"ran {total} instructions" + ("" if ticks is None else f" in {ticks} ticks")
        yield f"{first.core} {ran}, {first.calls} of them on {first.name}."
    if functions:
        cycles = sum(function.cycles or 0 for function in functions)
        yield f"{len(functions)} vector function(s) take {cycles} cycles."
