"""A rule as it is written, before its names and types mean anything."""

from collections.abc import Iterator
from typing import Any, NamedTuple

from ptoc.support.diagnostics import Location

VERSION = 1
"""Of the rule language."""


class Term(NamedTuple):
    kind: str
    """"name", "number", "text", or "call", which covers operators too."""
    value: Any
    arguments: "tuple[Term, ...]" = ()
    line: int = 0
    column: int = 0

    def names(self) -> Iterator["Term"]:
        if self.kind == "name":
            yield self
        for argument in self.arguments:
            yield from argument.names()

    def is_call(self, *names: str) -> bool:
        return self.kind == "call" and self.value in names

    def to_json(self) -> list[Any]:
        return [self.kind, self.value, [each.to_json() for each in self.arguments]]

    @staticmethod
    def from_json(data: list[Any]) -> "Term":
        return Term(data[0], data[1], tuple(map(Term.from_json, data[2])))


class RuleText(NamedTuple):
    name: str
    fast_math: bool
    pattern: Term
    replacement: Term
    conditions: tuple[Term, ...]
    location: Location
    timed: bool

    def to_json(self) -> list[Any]:
        terms = [term.to_json() for term in (self.pattern, self.replacement, *self.conditions)]
        return [self.name, self.fast_math, self.timed, self.location.file, terms]

    @staticmethod
    def from_json(data: list[Any]) -> "RuleText":
        name, fast_math, timed, file, terms = data
        pattern, replacement, *conditions = map(Term.from_json, terms)
        return RuleText(
            name, fast_math, pattern, replacement, tuple(conditions), Location(file), timed
        )
