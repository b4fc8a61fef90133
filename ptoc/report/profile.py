"""An answer about a profile, as text for a terminal."""

import textwrap
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

from ptoc.profile.answer import Answer, Table, size_text, time_text
from ptoc.report.table import format_text, printable

_WIDTH = 100
_SHARES = ("share", "utilization", "efficiency", "ratio", "rate")
_RATES = ("tflops", "gb_per_s", "ops_per_byte")
_CHANGES = ("change", "error")


class Readable(NamedTuple):
    """A table with its units spelled out, and without columns that hold nothing."""

    headings: list[str]
    rows: list[list[str]]
    numeric: list[int]


def readable(table: Table) -> Readable:
    kept = [i for i in range(len(table.columns)) if any(row[i] is not None for row in table.rows)]
    headings = [table.columns[i].removesuffix("_ns").removesuffix("_bytes") for i in kept]
    return Readable(
        [
            heading.replace("gb_per_s", "GB/s").replace("tflops", "TFLOPS").replace("_", " ")
            for heading in headings
        ],
        [[_cell(table.columns[i], row[i]) for i in kept] for row in table.rows],
        [n for n, i in enumerate(kept) if any(type(row[i]) in (int, float) for row in table.rows)],
    )


def format_answer(answer: Answer, *, show_sql: bool = False) -> str:
    """An answer from `ask` is laid out as question, evidence and suggestion, with its SQL."""
    evidence = [*filter(None, map(_table, answer.tables)), _lines(answer.findings)]
    if answer.question:
        blocks = [
            f"Question: {printable(answer.question)}\n",
            "Evidence:\n" + ("\n".join(filter(None, evidence)) or "none in this profile\n"),
            "Suggestion:\n" + _lines(answer.suggestions),
        ]
    else:
        blocks = evidence
    blocks.append(format_notes(answer))
    if (show_sql or answer.question) and answer.sql:
        blocks.append(f"SQL:\n{format_sql(answer)}")
    return "\n".join(filter(None, blocks))


def format_notes(answer: Answer) -> str:
    return _lines([f"note: {note}" for note in answer.notes])


def format_sql(answer: Answer) -> str:
    lines = "\n\n".join(f"{text.rstrip().rstrip(';')};" for text in answer.sql).split("\n")
    return "".join(f"{printable(line)}\n" for line in lines if answer.sql)


def _cell(column: str, value: Any) -> str:
    if value is None:
        return "-"
    if isinstance(value, bool):
        return "yes" if value else "no"
    if not isinstance(value, int | float):
        return str(value)
    if column.endswith("_ns"):
        return time_text(value)
    if column.endswith("_bytes"):
        return size_text(value)
    if column.endswith(_CHANGES):
        return f"{value:+.1%}"
    if column.endswith(_RATES):
        return f"{value:.0f}" if value >= 100 else f"{value:.3g}"
    return f"{value:.1%}" if column.endswith(_SHARES) else str(value)


def _table(table: Table) -> str:
    if not table.title:
        return format_text(table.columns, table.rows)
    if not table.rows:
        return ""
    if table.name == "recommendations":
        return f"{table.title}\n{''.join(_recommendations(table))}"
    headings, rows, numeric = readable(table)
    return f"{table.title}\n{format_text(headings, rows, right=numeric)}"


def _recommendations(table: Table) -> Iterator[str]:
    """As paragraphs: their sentences are too long for columns."""
    for priority, subject, gain, share, evidence, action in table.rows:
        yield f"{priority:2}. {printable(subject)}: up to {time_text(gain)} ({share:.1%})\n"
        for label, text in (("evidence", evidence), ("action", action)):
            lines = textwrap.wrap(f"{label}: {printable(text)}", _WIDTH - 4, subsequent_indent="  ")
            yield from (f"    {line}\n" for line in lines)


def _lines(sentences: Sequence[str]) -> str:
    return "".join(f"{printable(sentence)}\n" for sentence in sentences)
