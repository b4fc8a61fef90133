"""Remarks that tie the model's findings to source lines."""

from dataclasses import dataclass

from xdsl.ir import Operation

from ptoc.dialects.location import position_of


def line_of(op: Operation) -> int | None:
    """In the file that was read, which is the one that reports show."""
    location = position_of(op)
    return location.line if location and location.line else None


@dataclass(frozen=True)
class Note:
    message: str
    line: int | None = None

    @classmethod
    def at(cls, op: Operation, message: str) -> "Note":
        return cls(message, line_of(op))

    def __str__(self) -> str:
        return f"line {self.line}: {self.message}" if self.line else self.message

    def to_json(self) -> dict[str, object]:
        return {"line": self.line, "message": self.message}
