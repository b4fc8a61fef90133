"""`ptoc cost` as text: one kernel, or two side by side."""

from collections.abc import Iterator, Sequence
from textwrap import indent

from ptoc.cost_model.results import Cost, LoopCost
from ptoc.cost_model.roofline import COMPONENTS, TRANSFER, Usage
from ptoc.report import _loop_timeline
from ptoc.report.table import format_text, percent_change, printable

COMPONENT_HEADINGS = ("component", "instructions", "work", "ideal", "active", "U", "E", "R")
LOOP_HEADINGS = ("iterations", "cycles each", "bound", "above it", "limited by")
COMPARISON_HEADINGS = ("", "before", "after", "change")
_PORTS = ("port 0", "port 1", "loads", "stores", "UB")
_MOST_LOOPS = 12
_MOST_NOTES = 8


def headline(cost: Cost) -> str:
    return (
        f"{cost.cycles:,.0f} modelled cycles ({cost.microseconds:,.2f} us) on {cost.chip}, "
        f"{cost.vector_cycles:,.0f} of them in vecscopes"
    )


def launch_lines(cost: Cost) -> list[str]:
    lines = [f"launch: {cost.launch}; {cost.task_microseconds:,.2f} us with its start"]
    if cost.l2_hit_rate >= 0.005:
        lines[0] += f"; L2 serves {cost.l2_hit_rate:.0%} of the reads"
    if cost.bounded_by:
        bound = f"{cost.lower_bound:,.0f} cycles, for {cost.bounded_by}"
        lines.append(
            f"lower bound: {bound}; the kernel is {_above(cost.cycles, cost.lower_bound)} above it"
        )
    return lines


def _above(cycles: float, bound: float) -> str:
    return f"{cycles / bound - 1:,.0%}" if bound else "0%"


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


def heaviest_loops(cost: Cost) -> list[LoopCost]:
    return sorted(loops_of(cost), key=lambda loop: -loop.iterations * loop.cycles_per_iteration)


def hottest_loops(cost: Cost) -> list[LoopCost]:
    """The heaviest first, without those whose time is that of the loops inside them."""
    return [loop for loop in heaviest_loops(cost) if not loop.has_inner_loops]


def loop_row(loop: LoopCost) -> list[str]:
    rate, bound = loop.cycles_per_iteration, loop.lower_bound
    figures = [f"{loop.iterations:,}", f"{rate:.1f}", f"{bound:.1f}", _above(rate, bound)]
    return [*figures, loop.explanation]


def pressure_table(loops: Sequence[LoopCost]) -> tuple[list[str], list[list[str]]]:
    """The ports come first, and then the units."""
    used = dict.fromkeys(name for loop in loops for name in loop.pressure)
    names = sorted(used, key=lambda name: _PORTS.index(name) if name in _PORTS else len(_PORTS))
    cells = ([loop.pressure.get(name) for name in names] for loop in loops)
    return names, [["-" if cycles is None else f"{cycles:.1f}" for cycles in row] for row in cells]


def timeline_text(loop: LoopCost) -> str:
    timeline = loop.timeline()
    table = format_text(_loop_timeline.HEADINGS, _loop_timeline.rows(timeline), right=(0, 1))
    return f"timeline of the loop at line {loop.line}\n{table}{_loop_timeline.legend(timeline)}\n"


def caveats(cost: Cost) -> list[str]:
    untimed = (f"{note} has no timing" for note in cost.untimed)
    return [*map(str, cost.assumptions), *untimed]


def cost_text(cost: Cost) -> str:
    rows = [component_row(cost, usage) for usage in cost.components]
    head = [f"{title(cost)}: {headline(cost)}", *launch_lines(cost)]
    sections = [
        "".join(f"{printable(line)}\n" for line in head),
        format_text(COMPONENT_HEADINGS, rows, right=range(1, 8)) if rows else "",
        _listing(f"diagnosis: {cost.diagnosis}", [str(note) for note in cost.remedies]),
        _loops(cost),
        _pressure(cost),
        _listing("assumptions", caveats(cost)) if caveats(cost) else "",
    ]
    return "\n".join(filter(None, sections))


def _listing(heading: str, items: Sequence[str]) -> str:
    shown = [printable(item) for item in items[:_MOST_NOTES]]
    if len(items) > len(shown):
        shown.append(f"and {len(items) - len(shown)} more, which --json lists")
    return heading + "\n" + "".join(f"  {item}\n" for item in shown)


def _shown_loops(cost: Cost) -> list[LoopCost]:
    return sorted(heaviest_loops(cost)[:_MOST_LOOPS], key=lambda loop: loop.line or 0)


def _pressure(cost: Cost) -> str:
    loops = [loop for loop in _shown_loops(cost) if not loop.has_inner_loops]
    if not loops:
        return ""
    names, cells = pressure_table(loops)
    rows = [(loop.line, *row) for loop, row in zip(loops, cells, strict=True)]
    table = format_text(("loop at line", *names), rows, right=range(len(names) + 1))
    return f"pressure, in cycles of each iteration\n{table}"


def _loops(cost: Cost) -> str:
    loops = loops_of(cost)
    rows = [(loop.line, *loop_row(loop)) for loop in _shown_loops(cost)]
    lines = []
    if rows:
        headings = ("loop at line", *LOOP_HEADINGS)
        lines.append(format_text(headings, rows, right=range(5)))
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
    yield row("lower bound", before.lower_bound, after.lower_bound)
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
        printable(f"{title(after)} on {after.chip}: {verdict(before, after)}")
        + "\n"
        + printable(f"launch: {after.launch}")
        + "\n",
        table,
        "diagnosis\n" + indent(f"before: {before.diagnosis}\nafter: {after.diagnosis}\n", "  "),
        _listing("assumptions", notes) if notes else "",
    ]
    return "\n".join(filter(None, sections))
