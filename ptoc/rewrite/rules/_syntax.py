"""Parses a rule file."""

from functools import cache
from typing import Any

from lark import Lark, Token, Transformer, UnexpectedCharacters, UnexpectedInput, UnexpectedToken

from ptoc.rewrite.rules._terms import VERSION, RuleText, Term
from ptoc.support.diagnostics import Location
from ptoc.support.errors import InputError

_GRAMMAR = r"""
start: [version] rule*
version: "version" NUMBER
rule: [FAST_MATH] [TIMED] "rule" LABEL ":" term "=>" term ("if" condition ("and" condition)*)?

?condition: test | NOT test -> prefix
?test: call
     | term COMPARISON term -> infix
     | call IN "(" _list ")" -> member
     | call NOT IN "(" _list ")" -> not_member

?term: bits | term OR bits -> infix
?bits: shift | bits AND shift -> infix
?shift: sum | shift SHIFT sum -> infix
?sum: product | sum (PLUS | MINUS) product -> infix
?product: unary | product TIMES unary -> infix
?unary: atom | (MINUS | INVERT) unary -> prefix
?atom: call | NAME -> name | NUMBER -> number | TEXT -> text | "(" term ")"
call: NAME "(" _list ")"
_list: term ("," term)* ","?

FAST_MATH: "fast-math"
TIMED: "timed"
NOT: "not"
IN: "in"
COMPARISON: "==" | "!=" | "<=" | ">=" | "<" | ">"
SHIFT.2: "<<" | ">>"
OR: "|" | "^"
AND: "&"
PLUS: "+"
MINUS: "-"
TIMES: "*" | /\/(?!\/)/
INVERT: "~"
LABEL: /[A-Za-z0-9_][A-Za-z0-9_.-]*/
NAME: /[A-Za-z_][A-Za-z0-9_]*/
NUMBER: /0[xX][0-9a-fA-F]{1,16}(?![0-9a-fA-F])|[0-9]{1,40}(\.[0-9]{0,40})?([eE][-+]?[0-9]{1,3})?/
TEXT: /"[^"\n]*"/
%ignore /\/\/[^\n]*/
%ignore /\s+/
"""

_MOST_TERMS = 100
_DESCRIPTIONS = {
    "NAME": "a name",
    "LABEL": "the rule's name",
    "NUMBER": "a number",
    "TEXT": "a quoted mode",
    "COMPARISON": "a comparison",
    "$END": "the end of the file",
}
_OPERATORS = {"SHIFT", "OR", "AND", "PLUS", "MINUS", "TIMES", "INVERT"}


def parse_rules(text: str, filename: str) -> list[RuleText]:
    lines = text.split("\n")

    def place(line: int, column: int) -> Location:
        return Location(filename, line, column, lines[line - 1] if 0 < line <= len(lines) else "")

    # A newer language may have syntax that this one cannot read, so the version goes first.
    for number, line in enumerate(lines, 1):
        if words := line.partition("//")[0].split():
            if words[0] == "version" and words[1:2] not in ([], [str(VERSION)]):
                message = (
                    f"these rules are version {words[1]}, and this ptoc reads version {VERSION}"
                )
                raise InputError(message, place(number, 1))
            break
    try:
        _, *rules = _parser().parse(text)
    except UnexpectedInput as error:
        raise InputError(_complaint(error), place(error.line, error.column)) from None
    found = []
    for fast_math, timed, label, *terms in rules:
        location = place(label.line, label.column)
        if _size(terms) > _MOST_TERMS:
            raise InputError(f"a rule may have at most {_MOST_TERMS} terms", location)
        sides = terms[0], terms[1], tuple(terms[2:])
        found.append(RuleText(str(label), bool(fast_math), *sides, location, bool(timed)))
    return found


def _size(terms: list[Term]) -> int:
    pending, size = list(terms), 0
    while pending:
        pending += pending.pop().arguments
        size += 1
    return size


def _complaint(error: UnexpectedInput) -> str:
    if isinstance(error, UnexpectedCharacters):
        return f"unexpected character {error.char!r}"
    assert isinstance(error, UnexpectedToken)
    found = _DESCRIPTIONS["$END"] if error.token.type == "$END" else f"'{error.token}'"
    names = set(error.accepts or error.expected) - _OPERATORS
    wanted = sorted(
        _DESCRIPTIONS.get(name) or f"'{_parser().get_terminal(name).pattern.value}'"
        for name in names
    )
    return f"expected {' or '.join(wanted)}, found {found}"


def _term(kind: str, value: Any, token: Token, *arguments: Term) -> Term:
    return Term(kind, value, arguments, token.line or 0, token.column or 0)


class _ToTerms(Transformer[Token, Any]):
    start = version = rule = list

    def name(self, parts: list[Any]) -> Term:
        if parts[0] == "inf":
            return _term("number", float("inf"), parts[0])
        return _term("name", str(parts[0]), parts[0])

    def text(self, parts: list[Any]) -> Term:
        return _term("text", parts[0][1:-1], parts[0])

    def number(self, parts: list[Any]) -> Term:
        digits = parts[0].lower()
        if digits.startswith("0x"):
            return _term("number", int(digits, 16), parts[0])
        return _term("number", int(digits) if digits.isdecimal() else float(digits), parts[0])

    def call(self, parts: list[Any]) -> Term:
        return _term("call", str(parts[0]), *parts)

    def prefix(self, parts: list[Any]) -> Term:
        operator, operand = parts
        if operator == "-" and operand.kind == "number":
            return _term("number", -operand.value, operator)
        return _term("call", "neg" if operator == "-" else str(operator), operator, operand)

    def infix(self, parts: list[Any]) -> Term:
        left, operator, right = parts
        return _term("call", str(operator), operator, left, right)

    def member(self, parts: list[Any]) -> Term:
        subject, keyword, *choices = parts
        return _term("call", "in", keyword, subject, *choices)

    def not_member(self, parts: list[Any]) -> Term:
        subject, negation, *rest = parts
        return _term("call", "not", negation, self.member([subject, *rest]))


@cache
def _parser() -> Any:
    return Lark(_GRAMMAR, parser="lalr", transformer=_ToTerms())
