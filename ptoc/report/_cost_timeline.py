"""The pipes' timeline as an SVG chart. Each bar links to its source line."""

import math
from collections.abc import Iterator, Sequence

from ptoc.cost_model.results import Details, Span
from ptoc.cost_model.roofline import COMPONENTS
from ptoc.report._html import COLOURS, INK, Html, join, tag

_WIDTH, _LABELS, _MARGIN, _ROW, _BAR = 1100, 150, 36, 26, 18
_MOST_BARS = 1500
_WAITING = "#dfe3e8"


def timeline_chart(details: Details, cycles: float, anchor: str) -> Html:
    spans = sorted(details.spans, key=lambda span: span.start)[:_MOST_BARS]
    end = max((span.end for span in spans), default=0)
    if not end:
        return tag("p", "No pipe has any work.", class_="note")
    tracks = sorted({(span.core, COMPONENTS.index(span.component)) for span in spans})
    scale, bottom = (_WIDTH - _LABELS - _MARGIN) / end, _ROW * len(tracks)
    rows = {(core, COMPONENTS[index]): row for row, (core, index) in enumerate(tracks)}
    chart = tag(
        "svg",
        *_axis(end, scale, bottom),
        *_labels(list(rows)),
        *(_bar(span, rows[span.core, span.component], scale, anchor) for span in spans),
        viewBox=f"0 0 {_WIDTH} {bottom + 22}",
        width=_WIDTH,
        role="img",
        aria_label="pipe timeline",
        class_="timeline",
    )
    cuts = []
    if details.shortened:
        cuts.append(
            "The repeating middle of long loops, and all waves but the first, are left out."
        )
    if len(spans) < len(details.spans):
        cuts.append(f"Only the first {_MOST_BARS:,} bars are drawn; --trace has them all.")
    shown = f"Shortened: this shows {end:,.0f} of the {cycles:,.0f} cycles. "
    warning = [tag("p", tag("strong", shown), " ".join(cuts))] if cuts else []
    note = tag("p", "Modelled cycles. A thin grey bar is a wait.", class_="note")
    return join([*warning, chart, note])


def _axis(end: float, scale: float, bottom: int) -> Iterator[Html]:
    power = 10 ** max(0, math.floor(math.log10(end / 8)))
    step = next(power * factor for factor in (1, 2, 5, 10) if power * factor * 8 >= end)
    for tick in range(0, int(end) + 1, step):
        x = _LABELS + tick * scale
        yield tag("line", x1=x, x2=x, y1=0, y2=bottom, stroke="#eef1f4")
        yield tag("text", f"{tick:,}", x=x, y=bottom + 14, text_anchor="middle", fill=INK)


def _labels(tracks: Sequence[tuple[str, str]]) -> Iterator[Html]:
    one_core = len({core for core, _ in tracks}) == 1
    for row, (core, component) in enumerate(tracks):
        label = component if one_core else f"{core}: {component}"
        yield tag("text", label, x=_LABELS - 8, y=row * _ROW + 17, text_anchor="end", fill=INK)


def _bar(span: Span, row: int, scale: float, anchor: str) -> Html:
    height = _BAR / 3 if span.waiting else _BAR
    bar = tag(
        "rect",
        tag("title", f"{span.name}, line {span.line}: {span.end - span.start:,.0f} cycles"),
        x=_LABELS + span.start * scale,
        y=row * _ROW + (_ROW - height) / 2,
        width=max(0.5, (span.end - span.start) * scale - 0.7),
        height=height,
        fill=_WAITING if span.waiting else COLOURS[span.component],
    )
    return tag("a", bar, href=f"#{anchor}{span.line}") if span.line else bar
