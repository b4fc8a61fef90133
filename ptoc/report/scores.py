"""The scores of passes, as a table and as JSON, and the time that each took."""

import json
from collections.abc import Iterator, Mapping, Sequence

from ptoc.passes.manager.history import Score
from ptoc.report.table import percent_change, printable

FORMAT_VERSION = 1
_MOST_NOTES = 8


def scores_as_json(file: str, scores: Sequence[Score]) -> str:
    passes = [score.to_json() for score in scores]
    report = {"format": "ptoc-stats", "version": FORMAT_VERSION, "file": file, "passes": passes}
    return json.dumps(report) + "\n"


def scores_as_text(file: str, scores: Sequence[Score]) -> str:
    lines = [f"statistics for {file} (cycles are modelled)"]
    for score in scores:
        lines += [score.name, *(f"  {line}" for line in _lines(score))]
    if scores and scores[0].before.launch:
        lines.append(printable(f"modelled for {scores[0].before.launch}"))
        notes = [printable(str(note)) for note in scores[0].before.assumptions]
        lines += (f"  {note}" for note in notes[:_MOST_NOTES])
        if len(notes) > _MOST_NOTES:
            lines.append(f"  and {len(notes) - _MOST_NOTES} more, which --stats=json lists")
    return "\n".join(lines) + "\n"


def timing_as_text(file: str, seconds: Mapping[str, float], total: float) -> str:
    rows = {**seconds, "rest": total - sum(seconds.values()), "total": total}
    lines = [f"  {time:8.4f} s {time / total:6.1%}  {name}" for name, time in rows.items()]
    return "\n".join([f"execution time report for {file} (wall clock)", *lines]) + "\n"


def _lines(score: Score) -> Iterator[str]:
    before, after = score.before, score.after
    yield f"vector instructions in the code: {_change(score.written_before, score.written_after)}"
    yield f"cycles: {_change(before.cycles, after.cycles)}"
    for component in dict.fromkeys((*before.instructions, *after.instructions)):
        counts = [each.instructions.get(component, 0) for each in (before, after)]
        cycles = [each.component_cycles.get(component, 0) for each in (before, after)]
        if any(counts):
            label = f"{component}:"
            yield f"{label:8} {_change(*counts)} instructions run, {_change(*cycles)} cycles"
    was = "" if before.bottleneck == after.bottleneck else f" (was {before.bottleneck})"
    yield f"bottleneck: {after.bottleneck}{was}"


def _change(before: float, after: float) -> str:
    share = percent_change(before, after)
    return f"{before:.0f} -> {after:.0f}" + (f" ({share})" if share else "")
