"""`ptoc cost` as text: one kernel, or two side by side."""

from collections.abc import Iterator, Sequence
from textwrap import indent

from ptoc.cost_model.results import Cost, LoopCost
from ptoc.cost_model.roofline import COMPONENTS, TRANSFER, Usage
from ptoc.report.table import format_text, percent_change, printable

COMPONENT_HEADINGS = ("component", "instructions", "work", "ideal", "active", "U", "E", "R")
LOOP_HEADINGS = ("iterations", "cycles each", "limited by")
COMPARISON_HEADINGS = ("", "before", "after", "change")
_MOST_LOOPS = 12
_MOST_NOTES = 8


def headline(cost: Cost) -> str:
    return (
        f"{cost.cycles:,.0f} modelled cycles ({cost.microseconds:,.2f} us) on {cost.chip}, "
        f"{cost.vector_cycles:,.0f} of them in vecscopes"
    )


def title(cost: Cost) -> str:
    return ", ".join(cost.kernels) or "no kernel"


def component_row(cost: Cost, usage: Usage) -> list[str]:
    unit = "B" if usage.component in TRANSFER else "ops"
    return [
        usage.component,
        f"{cost.instructions.get(usage.component, 0):,}",
        f"{usage.amount:,.0f} {unit}",
        f"{usage.ideal_time:,.0f}",
        f"{usage.active_time:,.0f}",
        *(f"{share:.0%}" for share in (usage.utilization, usage.efficiency, usage.ratio)),
    ]


def loops_of(cost: Cost) -> list[LoopCost]:
    return [loop for scope in cost.scopes for loop in scope.loops]


def loop_row(loop: LoopCost) -> list[str]:
    return [f"{loop.iterations:,}", f"{loop.cycles_per_iteration:.1f}", loop.explanation]


def caveats(cost: Cost) -> list[str]:
    untimed = (f"{note} has no timing" for note in cost.untimed)
    return [*map(str, cost.assumptions), *untimed]


def cost_text(cost: Cost) -> str:
    rows = [component_row(cost, usage) for usage in cost.components]
    sections = [
        printable(f"{title(cost)}: {headline(cost)}") + "\n",
        format_text(COMPONENT_HEADINGS, rows, right=range(1, 8)) if rows else "",
        _listing(f"diagnosis: {cost.diagnosis}", [str(note) for note in cost.remedies]),
        _loops(cost),
        _listing("assumptions", caveats(cost)) if caveats(cost) else "",
    ]
    return "\n".join(filter(None, sections))


def _listing(heading: str, items: Sequence[str]) -> str:
    shown = [printable(item) for item in items[:_MOST_NOTES]]
    if len(items) > len(shown):
        shown.append(f"and {len(items) - len(shown)} more, which --json lists")
    return heading + "\n" + "".join(f"  {item}\n" for item in shown)


def _loops(cost: Cost) -> str:
    loops = loops_of(cost)
    heaviest = sorted(loops, key=lambda loop: -loop.iterations * loop.cycles_per_iteration)
    rows = [
        (loop.line, *loop_row(loop))
        for loop in sorted(heaviest[:_MOST_LOOPS], key=lambda loop: loop.line or 0)
    ]
    lines = []
    if rows:
        headings = ("loop at line", *LOOP_HEADINGS)
        lines.append(format_text(headings, rows, right=range(3)))
    if len(loops) > len(rows):
        lines.append(f"and {len(loops) - len(rows)} lighter loops, which --json lists\n")
    lines += (
        f"the vecscope at line {scope.line} runs out of registers: "
        f"{scope.spills:,} spill instructions are included\n"
        for scope in cost.scopes
        if scope.spills
    )
    return "".join(lines)


def comparison_rows(before: Cost, after: Cost) -> Iterator[list[str]]:
    def row(label: str, old: float, new: float) -> list[str]:
        return [label, f"{old:,.0f}", f"{new:,.0f}", percent_change(old, new)]

    yield row("modelled cycles", before.cycles, after.cycles)
    yield row("in vecscopes", before.vector_cycles, after.vector_cycles)
    sides = [
        {usage.component: usage.active_time for usage in c.components} for c in (before, after)
    ]
    for name in COMPONENTS:
        if any(name in side for side in sides):
            counts = (cost.instructions.get(name, 0) for cost in (before, after))
            yield row(f"{name} instructions", *counts)
            yield row(f"{name} active cycles", *(side.get(name, 0) for side in sides))


def verdict(before: Cost, after: Cost) -> str:
    faster, slower = sorted((before.cycles, after.cycles))
    if faster == slower or not faster:
        return "modelled equally fast" if faster == slower else "one of the two does no work"
    return f"modelled {slower / faster:.2f}x {'faster' if after.cycles == faster else 'slower'}"


def comparison_text(before: Cost, after: Cost) -> str:
    table = format_text(COMPARISON_HEADINGS, comparison_rows(before, after), right=range(1, 4))
    notes = [
        f"{side}: {caveat}"
        for side, cost in (("before", before), ("after", after))
        for caveat in caveats(cost)
    ]
    sections = [
        printable(f"{title(after)} on {after.chip}: {verdict(before, after)}") + "\n",
        table,
        "diagnosis\n" + indent(f"before: {before.diagnosis}\nafter: {after.diagnosis}\n", "  "),
        _listing("assumptions", notes) if notes else "",
    ]
    return "\n".join(filter(None, sections))
