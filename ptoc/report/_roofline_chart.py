"""The component roofline as an SVG chart: a roof for each component, a point for each pair."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from ptoc.cost_model.roofline import COMPUTE, CUBE, FIXPIPE, MTE_L1, MTE_UB, Usage
from ptoc.report._html import COLOURS, INK, Html, tag

_WIDTH, _HEIGHT = 540, 340
_LEFT, _RIGHT, _TOP, _BOTTOM = 58, 516, 30, 296
_DASH = 6
_GRID = "#e6eaee"


@dataclass(frozen=True)
class _Axis:
    """Maps the powers of ten from `low` to `high` onto pixels from `start` to `end`."""

    low: int
    high: int
    start: float
    end: float

    @classmethod
    def around(cls, values: Sequence[float], start: float, end: float) -> "_Axis":
        low, high = math.log10(min(values)), math.log10(max(values))
        return cls(math.floor(low - 0.15), math.ceil(high + 0.15), start, end)

    def place(self, value: float) -> float:
        share = (math.log10(value) - self.low) / (self.high - self.low)
        return self.start + share * (self.end - self.start)

    def ticks(self) -> list[float]:
        step = math.ceil((self.high - self.low) / 7)
        return [10.0**power for power in range(self.low, self.high + 1, step)]


def roofline_chart(usages: Sequence[Usage], *, time_unit: str = "cycle") -> Html:
    """One kernel's chart. Components whose work is unknown are left out."""
    known = [usage for usage in usages if usage.ideal_rate > 0 and usage.actual_rate > 0]
    pairs = [(c, t) for c in known for t in known if _feeds(t.component, c.component)]
    if not pairs:
        text = "No roofline: it needs the work of a compute unit and of a transfer engine."
        return tag("p", text, class_="note")
    shown = [usage for usage in known if any(usage in pair for pair in pairs)]
    intensities = [c.amount / t.amount for c, t in pairs]
    ridges = [c.ideal_rate / t.ideal_rate for c, t in pairs]
    x = _Axis.around(intensities + ridges, _LEFT, _RIGHT)
    y = _Axis.around([r for c, _ in pairs for r in (c.actual_rate, c.ideal_rate)], _BOTTOM, _TOP)
    return tag(
        "svg",
        *_frame(x, y, time_unit),
        *(_roof(usage, x, y, time_unit) for usage in shown),
        *(_point(compute, transfer, x, y) for compute, transfer in pairs),
        *_legend(shown),
        viewBox=f"0 0 {_WIDTH} {_HEIGHT}",
        width=_WIDTH,
        role="img",
        aria_label="component roofline",
        class_="roofline",
    )


def _feeds(transfer: str, compute: str) -> bool:
    if compute not in COMPUTE or transfer in COMPUTE:
        return False
    return compute == CUBE or transfer not in (MTE_L1, FIXPIPE)


def _rank(usage: Usage) -> int:
    """Later engines are drawn smaller and out of step, so that none hides another."""
    return {MTE_L1: 1, MTE_UB: 3, FIXPIPE: 4}.get(usage.component, 0)


def _frame(x: _Axis, y: _Axis, time_unit: str) -> Iterator[Html]:
    for tick in x.ticks():
        at = x.place(tick)
        yield tag("line", x1=at, x2=at, y1=_TOP, y2=_BOTTOM, stroke=_GRID)
        yield tag("text", f"{tick:g}", x=at, y=_BOTTOM + 16, text_anchor="middle", fill=INK)
    for tick in y.ticks():
        at = y.place(tick)
        yield tag("line", x1=_LEFT, x2=_RIGHT, y1=at, y2=at, stroke=_GRID)
        yield tag("text", f"{tick:g}", x=_LEFT - 6, y=at + 4, text_anchor="end", fill=INK)
    centred = {"text_anchor": "middle", "fill": INK}
    yield tag("text", "operations per byte", x=(_LEFT + _RIGHT) / 2, y=_HEIGHT - 8, **centred)
    turned = f"translate(12 {(_TOP + _BOTTOM) / 2}) rotate(-90)"
    yield tag("text", f"operations per {time_unit}", transform=turned, **centred)


def _roof(usage: Usage, x: _Axis, y: _Axis, time_unit: str) -> Html:
    """Level for a compute unit; for a transfer engine, sloped and cut to the frame."""
    rate, first, last = usage.ideal_rate, 10.0**x.low, 10.0**x.high
    if usage.component in COMPUTE:
        heights, unit = (rate, rate), "operations"
    else:
        first, last = max(first, 10.0**y.low / rate), min(last, 10.0**y.high / rate)
        heights, unit = (first * rate, last * rate), "bytes"
    return tag(
        "line",
        tag("title", f"{usage.component}: at most {rate:.4g} {unit} per {time_unit}"),
        x1=x.place(first),
        x2=x.place(last),
        y1=y.place(heights[0]),
        y2=y.place(heights[1]),
        stroke=COLOURS.get(usage.component, INK),
        stroke_width=2,
        stroke_dasharray=None if usage.component in COMPUTE else f"{_DASH} {_DASH}",
        # Engines with equal roofs show through each other's gaps.
        stroke_dashoffset=_DASH * _rank(usage),
    )


def _point(compute: Usage, transfer: Usage, x: _Axis, y: _Axis) -> Html:
    """Filled in the transfer engine's colour, and ringed in the compute unit's."""
    shares = (f"{usage.component} U = {usage.utilization:.0%}" for usage in (compute, transfer))
    return tag(
        "circle",
        tag("title", ", ".join(shares)),
        cx=x.place(compute.amount / transfer.amount),
        cy=y.place(compute.actual_rate),
        r=9 - 1.5 * _rank(transfer),
        fill=COLOURS.get(transfer.component, INK),
        stroke=COLOURS.get(compute.component, INK),
        stroke_width=2,
    )


def _legend(usages: Sequence[Usage]) -> Iterator[Html]:
    for position, usage in enumerate(usages):
        left, colour = _LEFT + 68 * position, COLOURS.get(usage.component, INK)
        yield tag("rect", x=left, y=8, width=9, height=9, fill=colour)
        yield tag("text", usage.component, x=left + 12, y=17, fill=INK)
