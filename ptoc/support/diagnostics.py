"""Messages that point at a place in a user's file."""

from dataclasses import dataclass, field
from typing import Literal

Severity = Literal["error", "warning", "remark", "note"]

_EXCERPT_WIDTH = 240
_KEPT_AFTER_CARET = 40


@dataclass(frozen=True)
class Location:
    """A position in a file. Lines and columns count from 1; 0 means unknown."""

    file: str
    line: int = 0
    column: int = 0
    line_text: str = field(default="", compare=False, repr=False)

    def __str__(self) -> str:
        return ":".join([self.file, *(str(part) for part in (self.line, self.column) if part)])

    def excerpt(self) -> list[str]:
        """The source line and a caret under the column, cut down if the line is very long."""
        if not self.line_text.strip():
            return []
        start = max(0, self.column - _EXCERPT_WIDTH + _KEPT_AFTER_CARET)
        text = self.line_text[start : start + _EXCERPT_WIDTH]
        text = "".join(char if char.isprintable() else " " for char in text).rstrip()
        return [text, " " * (self.column - 1 - start) + "^"] if self.column else [text]


@dataclass(frozen=True)
class Diagnostic:
    """Prints as `file:line:col: severity: message`, then the line, a caret and any notes."""

    severity: Severity
    message: str
    location: Location | None = None
    notes: tuple["Diagnostic", ...] = ()

    def headline(self) -> str:
        place = f"{self.location}: " if self.location else ""
        return f"{place}{self.severity}: {self.message}"

    def __str__(self) -> str:
        excerpt = self.location.excerpt() if self.location else []
        return "\n".join([self.headline(), *excerpt, *map(str, self.notes)])
