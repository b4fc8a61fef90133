"""A diagnosis of a profile as one self-contained page, with each heavy operator's roofline."""

from collections.abc import Iterator

from ptoc.cost_model.roofline import Usage
from ptoc.profile.answer import Answer, Usages
from ptoc.report._html import COLOURS, Html, bullets, page, table, tag
from ptoc.report._roofline_chart import roofline_chart
from ptoc.report.profile import readable

_STYLE = """
h3 { font-size: 14px; margin: 14px 0 4px }
td { overflow-wrap: break-word }
.bar { position: relative; width: 240px; height: 12px; margin-top: 4px; background: #eef1f4 }
.bar div { position: absolute; height: 100% }
"""
_LEGEND = (
    "A pale bar is the share of the time that a component is active (R). The dark part is what its "
    "work needs at the peak rate (U), and is a lower bound where the work is estimated from shapes."
)


def diagnosis_page(answer: Answer) -> str:
    return page("Profile diagnosis", *_sections(answer), style=_STYLE)


def _sections(answer: Answer) -> Iterator[Html]:
    yield from (tag("p", finding) for finding in answer.findings)
    for shown in answer.tables:
        if shown.rows:
            headings, rows, numeric = readable(shown)
            yield tag("h2", shown.title)
            yield table(headings, rows, numeric=numeric)
    if answer._rooflines:
        yield tag("h2", "Component roofline")
        yield tag("p", _LEGEND, class_="note")
        yield tag(
            "div", *(_roofline(*item) for item in answer._rooflines.items()), class_="columns"
        )
    if answer.notes:
        yield tag("h2", "Notes")
        yield bullets(answer.notes)


def _roofline(operator: str, measured: Usages) -> Html:
    def row(usage: Usage) -> tuple[str, ...]:
        ratio = f"{usage.ratio:.0%}" if usage.component in measured.timed else "unknown"
        at_least = "≥ " if usage.component in measured.rough else ""
        known = usage.utilization is not None
        utilization = f"{at_least}{usage.utilization:.0%}" if known else "unknown"
        return usage.component, _bar(usage), ratio, utilization

    heading = tag("h3", operator)
    if not measured.usages:
        return tag("div", heading, tag("p", "No pipe metrics: efficiency unknown.", class_="note"))
    bars = table(("component", "", "R", "U"), map(row, measured.usages), numeric=(2, 3))
    return tag("div", heading, bars, roofline_chart(measured.usages, time_unit="ns"))


def _bar(usage: Usage) -> Html:
    def part(share: float, opacity: float) -> Html:
        colour = COLOURS[usage.component]
        return tag("div", style=f"width: {share:.1%}; background: {colour}; opacity: {opacity}")

    return tag("div", part(usage.ratio, 0.35), part(usage.utilization or 0, 1), class_="bar")
