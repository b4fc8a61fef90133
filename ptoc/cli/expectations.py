"""`--verify-diagnostics`: checks diagnostics against `// expected-error {{text}}` comments."""

import re
from collections.abc import Iterator, Sequence

from ptoc.support.diagnostics import Diagnostic, Location
from ptoc.support.errors import InputError

_EXPECTATION = re.compile(
    r"expected-(error|warning|remark|note)(-re)?\s*(?:@([+-]\d{1,9}|above|below))?\s*\{\{(.*)\}\}"
)


def expects_remarks(text: str) -> bool:
    return any(match[1] == "remark" for match in _EXPECTATION.finditer(text))


def unmet_expectations(
    text: str, file: str, first_line: int, diagnostics: Sequence[Diagnostic]
) -> list[Diagnostic]:
    """An error for each expected diagnostic that is missing, and for each that is unexpected."""
    notes = [note for each in diagnostics for note in each.notes]
    unmatched, errors = [*diagnostics, *notes], []
    for severity, pattern, line, place in _expectations(text, file, first_line):
        matching = [
            each
            for each in unmatched
            if each.severity == severity
            and (each.location.line if each.location else 0) in (line, 0)
            and pattern.search(each.message)
        ]
        if matching:
            unmatched.remove(matching[0])
        else:
            errors.append(Diagnostic("error", f"this expected {severity} was not produced", place))
    return errors + [
        Diagnostic("error", f"unexpected {each.severity}: {each.message}", each.location)
        for each in unmatched
        if each.severity != "note"
    ]


def _expectations(
    text: str, file: str, first_line: int
) -> Iterator[tuple[str, re.Pattern[str], int, Location]]:
    lines = text.split("\n")
    matches = [_EXPECTATION.search(line) if "//" in line else None for line in lines]
    for index, match in enumerate(matches):
        if match is None:
            continue
        severity, is_regex, offset, wanted = match.groups()
        target = index
        if offset in ("above", "below"):
            step = 1 if offset == "below" else -1
            while 0 <= target < len(lines) and matches[target]:
                target += step
        elif offset:
            target += int(offset)
        place = Location(file, first_line + index, match.start() + 1, lines[index])
        yield severity, _pattern(wanted, bool(is_regex), place), first_line + target, place


def _pattern(wanted: str, is_regex: bool, place: Location) -> re.Pattern[str]:
    """With `-re`, the parts in a second pair of braces are regular expressions."""
    parts = re.split(r"\{\{(.*?)\}\}", wanted) if is_regex else [wanted]
    try:
        return re.compile("".join(p if odd % 2 else re.escape(p) for odd, p in enumerate(parts)))
    except re.error as error:
        raise InputError(f"bad regular expression: {error}", place) from None
