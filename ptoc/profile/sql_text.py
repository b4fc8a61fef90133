"""Pieces of SQL that the queries share."""

from collections.abc import Sequence

from ptoc.profile.spellings import NOT_RECORDED


def text_of(key: str) -> str:
    """SQL for the text that a key of STRING_IDS stands for."""
    return "NULL" if key == "NULL" else f"(SELECT value FROM STRING_IDS WHERE id = {key})"


def recorded_or(text: str, fallback: str) -> str:
    """SQL for `text`, or for `fallback` where the profiler did not record it."""
    return f"COALESCE(NULLIF({text}, '{NOT_RECORDED}'), {fallback})"


def all_of(conditions: Sequence[str]) -> str:
    return " AND ".join(condition for condition in conditions if condition != "TRUE") or "TRUE"


def literal(text: str) -> str:
    return "'" + text.replace("'", "''") + "'"


def quoted(name: str) -> str:
    return '"' + name.replace('"', '""') + '"'
