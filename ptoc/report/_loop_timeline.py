"""A vector loop's instructions in time, in the manner of llvm-mca's timeline."""

from ptoc.cost_model.results import LoopTimeline, TimedInstruction

HEADINGS = ("trip", "line", "instruction", "timeline", "waits for")
_WIDTH = 48


def _scale(timeline: LoopTimeline) -> int:
    """Cycles to a character."""
    return max((row.finished for row in timeline.instructions), default=0) // _WIDTH + 1


def rows(timeline: LoopTimeline) -> list[tuple[object, ...]]:
    scale = _scale(timeline)
    return [
        (
            row.iteration,
            row.line,
            row.text,
            _bar(row, scale),
            ", ".join(f"{reason} ({cycles})" for reason, cycles in row.waits),
        )
        for row in timeline.instructions
    ]


def legend(timeline: LoopTimeline) -> str:
    scale = _scale(timeline)
    unit = "one cycle" if scale == 1 else f"{scale} cycles"
    text = f"D dispatched, = waiting, e executing, E done. A character is {unit}."
    if timeline.is_cut:
        text += f" Shortened to the trip's first {len(timeline.instructions)} instructions."
    return text


def _bar(row: TimedInstruction, scale: int) -> str:
    dispatched, issued, finished = (t // scale for t in (row.dispatched, row.issued, row.finished))
    bar = "D".rjust(dispatched + 1, ".").ljust(issued, "=").ljust(finished, "e")
    return f"{bar}E"
