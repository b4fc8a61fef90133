"""`ptoc cost --html`: the diagnosis, the roofline, the timeline and the annotated source."""

from collections.abc import Iterator, Sequence

from ptoc.cost_model.notes import Note
from ptoc.cost_model.results import Cost, LineCost
from ptoc.report import _loop_timeline
from ptoc.report._cost_timeline import timeline_chart
from ptoc.report._html import COLOURS, Html, bullets, join, page, table, tag
from ptoc.report._roofline_chart import roofline_chart
from ptoc.report.cost_text import (
    COMPARISON_HEADINGS,
    COMPONENT_HEADINGS,
    LOOP_HEADINGS,
    caveats,
    comparison_rows,
    component_row,
    headline,
    hottest_loops,
    launch_lines,
    loop_row,
    loops_of,
    pressure_table,
    title,
    verdict,
)

_STYLE = """
h3 { font-size: 14px; margin: 14px 0 4px }
.columns > * { flex-basis: 400px; min-width: min-content }
.diagnosis { font-size: 17px; font-weight: 600 }
.listing td { padding: 0 10px 0 0; font: 12px/1.5 ui-monospace, monospace; white-space: pre }
.listing td.source { white-space: pre-wrap; padding-left: 4ch; text-indent: -4ch }
.listing td.detail { white-space: normal; overflow-wrap: normal; width: 24ch }
.steps td { padding: 0 12px 0 0; font: 12px/1.5 ui-monospace, monospace }
.steps td:nth-child(4), td a { white-space: nowrap }
summary { cursor: pointer; margin: 6px 0 }
.listing th { font-size: 12px; white-space: nowrap }
.listing .bar { height: 10px; margin-top: 4px }
.listing .chain { background: #fff3d6 }
.listing tr:target { background: #dcebff }
"""
_LEGEND = (
    "U = E × R. Utilization U is ideal cycles over all cycles, efficiency E is ideal over active, "
    "and R is active over all."
)
_BAR_PIXELS = 60
_MOST_TIMELINES = 5


def cost_page(cost: Cost, source: str) -> str:
    return page(title(cost), *_sections(cost, source, "L"), style=_STYLE)


def comparison_page(costs: Sequence[Cost], sources: Sequence[str]) -> str:
    before, after = costs
    rows = comparison_rows(before, after)
    return page(
        f"{title(after)}: {verdict(before, after)}",
        table(COMPARISON_HEADINGS, rows, numeric=(1, 2, 3)),
        tag("h1", "Before"),
        *_sections(before, sources[0], "before-L"),
        tag("h1", "After"),
        *_sections(after, sources[1], "after-L"),
        style=_STYLE,
    )


def _sections(cost: Cost, source: str, anchor: str) -> Iterator[Html]:
    yield tag("p", f"{headline(cost)}. These are estimates, not measurements.", class_="note")
    yield from (tag("p", line, class_="note") for line in launch_lines(cost))
    chart = tag("div", tag("h2", "Component roofline"), roofline_chart(cost.components))
    yield tag("div", tag("div", *_findings(cost, anchor)), chart, class_="columns")
    yield tag("h2", "Timeline")
    yield timeline_chart(cost._details, cost.cycles, anchor)
    if loops := loops_of(cost):
        yield tag("h2", "Vector loops")
        rows = ((_link(loop.line, anchor), *loop_row(loop)) for loop in loops)
        yield table(("loop", *LOOP_HEADINGS), rows, numeric=range(1, 5))
        yield tag("h3", "Pressure, in cycles of each iteration")
        names, cells = pressure_table(loops)
        rows = ((_link(loop.line, anchor), *row) for loop, row in zip(loops, cells, strict=True))
        yield table(("loop", *names), rows, numeric=range(1, len(names) + 1))
        yield from _loop_timelines(cost)
    yield tag("h2", "Source")
    yield _listing(cost, source, anchor)


def _loop_timelines(cost: Cost) -> Iterator[Html]:
    for rank, loop in enumerate(hottest_loops(cost)[:_MOST_TIMELINES]):
        timeline = loop.timeline()
        yield tag(
            "details",
            tag("summary", f"Timeline of the loop at line {loop.line}"),
            tag("p", _loop_timeline.legend(timeline), class_="note"),
            table(_loop_timeline.HEADINGS, _loop_timeline.rows(timeline), numeric=(0, 1)),
            class_="steps",
            open=None if rank else "",
        )


def _findings(cost: Cost, anchor: str) -> Iterator[Html]:
    yield tag("h2", "Diagnosis")
    yield tag("p", cost.diagnosis, class_="diagnosis")
    yield bullets(_remedy(note, anchor) for note in cost.remedies)
    rows = (component_row(cost, usage) for usage in cost.components)
    yield table(COMPONENT_HEADINGS, rows, numeric=range(1, 8))
    yield tag("p", _LEGEND, class_="note")
    if assumed := caveats(cost):
        yield tag("h3", "Assumptions")
        yield bullets(assumed)


def _link(line: int | None, anchor: str) -> Html:
    return tag("a", f"line {line}", href=f"#{anchor}{line}") if line else Html("")


def _remedy(note: Note, anchor: str) -> Html:
    return join([_link(note.line, anchor), ": " if note.line else "", note.message])


def _listing(cost: Cost, source: str, anchor: str) -> Html:
    costs = cost._details.lines
    loops = {loop.line: loop for loop in loops_of(cost)}
    chained = {line for loop in loops.values() for line in loop.chain}
    most = max((line.cycles for line in costs.values()), default=0) or 1
    rows = []
    for number, text in enumerate(source.removesuffix("\n").split("\n"), start=1):
        line = costs.get(number)
        detail = line.detail if line else ""
        if number in loops:
            detail = f"{loops[number].cycles_per_iteration:.1f} cycles each: {loops[number].limit}"
        cells = [
            tag("td", number, class_="number note"),
            *_figures(line, most),
            tag("td", detail, class_="note detail"),
            tag("td", text, class_="source"),
        ]
        style = "chain" if number in chained else None
        rows.append(tag("tr", *cells, id=f"{anchor}{number}", class_=style))
    headings = (tag("th", name, class_="number") for name in ("line", "runs", "cycles", "", "", ""))
    return tag("div", tag("table", tag("tr", *headings), *rows), class_="listing")


def _figures(line: LineCost | None, most: float) -> list[Html]:
    if line is None:
        return [tag("td")] * 3
    width = _BAR_PIXELS * line.cycles / most
    bar = tag(
        "div", class_="bar", style=f"width:{width:.0f}px;background:{COLOURS[line.component]}"
    )
    return [
        tag("td", f"{line.executions:,}", class_="number"),
        tag("td", f"{line.cycles:,.0f}" if line.cycles else "", class_="number"),
        tag("td", bar),
    ]
