"""Gives a rule's names their meanings and types, and refuses a rule that makes no sense."""

from collections.abc import Sequence
from difflib import get_close_matches
from itertools import count

from ptoc.rewrite.rules._rule import (
    COUNT,
    Apply,
    Constant,
    Hint,
    Mode,
    Pattern,
    Rule,
    Test,
    Uniform,
    Variable,
    View,
)
from ptoc.rewrite.rules._signatures import (
    ANY,
    FAMILIES,
    FLOAT,
    INTEGER,
    MODES,
    SHIFT_COUNTS,
    SIGNATURES,
)
from ptoc.rewrite.rules._terms import RuleText, Term
from ptoc.support.diagnostics import Location
from ptoc.support.errors import InputError

_SORTS = {"v": "vector", "c": "vector", "s": "scalar", "n": "scalar", "o": "mode"}
_UNIFORM = {"ALL": True, "NONE": False}
_HINTS = ("constant", "reused")
_COMPARISONS = ("==", "!=", "<", "<=", ">", ">=")
_PREDICATES = {"pow2": ANY, "normal": FLOAT}
_FUNCTIONS = {
    **dict.fromkeys(("+", "-", "*"), (2, ANY)),
    **dict.fromkeys(("&", "|", "^", "<<", ">>"), (2, INTEGER)),
    **dict.fromkeys(("~", "log2"), (1, INTEGER)),
    "neg": (1, ANY),
    "/": (2, FLOAT),
}
_MOST_GROUPS = 4


def resolve(text: RuleText, lines: Sequence[str] = ()) -> Rule:
    # The first round only finds out which groups are one.
    merged: dict[int, int] = {}
    _Resolver(text, lines, merged).rule()
    resolver = _Resolver(text, lines, merged)
    rule = resolver.rule()
    if len(rule.allowed) > _MOST_GROUPS:
        raise resolver.error(text.pattern, f"a rule may have at most {_MOST_GROUPS} element types")
    if next(rule.instances(), None) is None:
        raise resolver.error(
            text.pattern, "no element type suits all of this rule's ops and conditions"
        )
    return rule


class _Resolver:
    def __init__(self, text: RuleText, lines: Sequence[str], merged: dict[int, int]) -> None:
        self._text, self._lines, self._merged = text, lines, merged
        self._numbers = count()
        self._binding = True
        self._variables: dict[str, Variable] = {}
        self._allowed: dict[int, frozenset[str]] = {}
        self._conversions: list[tuple[int, int]] = []

    def error(self, term: Term, message: str) -> InputError:
        line = self._lines[term.line - 1] if 0 < term.line <= len(self._lines) else ""
        place = Location(self._text.location.file, term.line, term.column, line)
        return InputError(f"in rule '{self._text.name}': {message}", place)

    def rule(self) -> Rule:
        text, root = self._text, self._fresh()
        gives_mask = text.pattern.kind == "call" and self._gives_mask(text.pattern)
        pattern = self._operand(text.pattern, "p" if gives_mask else "v", root)
        if not isinstance(pattern, Apply) or pattern.name == "vdup":
            raise self.error(text.pattern, "the left side must be an op, other than a broadcast")
        self._binding = False
        replacement = self._operand(text.replacement, "p" if gives_mask else "v", root)
        conditions = [self._condition(term) for term in text.conditions]
        return Rule(
            *(text.name, text.location, text.fast_math, pattern, replacement),
            *(self._variables, self._allowed, tuple(self._conversions)),
            tests=tuple(each for each in conditions if isinstance(each, Test)),
            hints=tuple(each for each in conditions if isinstance(each, Hint)),
            timed=text.timed,
        )

    def _fresh(self) -> int:
        return self._find(next(self._numbers))

    def _find(self, group: int) -> int:
        while group in self._merged:
            group = self._merged[group]
        return group

    def _limit(self, group: int, types: frozenset[str]) -> None:
        if group != COUNT:
            self._allowed[group] = self._allowed.get(group, ANY) & types

    def _gives_mask(self, call: Term) -> bool:
        if call.value in ("vbitcast", "vbr"):
            return False
        if call.value not in SIGNATURES:
            near = get_close_matches(call.value, SIGNATURES, 1)
            advice = f"; did you mean '{near[0]}'?" if near else ""
            raise self.error(
                call, f"'{call.value}' is not a lanewise op that rules can use{advice}"
            )
        return SIGNATURES[call.value].gives_mask

    def _operand(self, term: Term, letter: str, group: int) -> Pattern:
        sort = _SORTS.get(letter, "mask")
        if letter == "c":
            self._limit(group := self._fresh(), SHIFT_COUNTS)
        if sort == "scalar":
            return self._scalar(term, COUNT if letter == "n" else group)
        if sort == "vector":
            self._limit(group, ANY)
        if term.kind == "name" and term.value in _UNIFORM and sort == "mask":
            return Uniform(_UNIFORM[term.value])
        if term.kind == "name" and term.value not in _UNIFORM:
            return self._variable(term, sort, group if sort == "vector" else COUNT)
        if sort == "mode":
            if term.kind != "text" or term.value not in MODES:
                raise self.error(term, 'expected a mode: "' + '", "'.join(MODES) + '"')
            return Mode(term.value)
        if term.kind == "number" and sort == "vector":
            term = term._replace(kind="call", value="vbr", arguments=(term,))
        if term.kind != "call" or self._gives_mask(term) != (sort == "mask"):
            raise self.error(term, f"expected a {sort} here")
        return self._call(term, group)

    def _call(self, term: Term, group: int) -> Pattern:
        if term.value == "vbitcast":
            return View(self._operand(self._arguments(term, 1)[0], "v", self._fresh()), group)
        if term.value == "vbr":
            term = term._replace(
                value="vdup", arguments=(*self._arguments(term, 1), Term("name", "ALL"))
            )
        signature = SIGNATURES[term.value]
        if signature.gives_mask:
            group = COUNT if signature.is_mask_logic else self._fresh()
        self._limit(group, signature.types)
        pairs = zip(self._arguments(term, len(signature.operands)), signature.operands, strict=True)
        return Apply(
            term.value, signature, tuple(self._operand(*pair, group) for pair in pairs), group
        )

    def _arguments(self, call: Term, number: int) -> tuple[Term, ...]:
        if len(call.arguments) != number:
            plural = "" if number == 1 else "s"
            raise self.error(
                call, f"'{call.value}' takes {number} operand{plural}, not {len(call.arguments)}"
            )
        return call.arguments

    def _variable(self, term: Term, sort: str, group: int) -> Variable:
        if self._binding and term.value not in self._variables:
            self._variables[term.value] = Variable(term.value, sort, group)
        known = self._known(term, sort)
        if (known.group == COUNT) != (group == COUNT):
            raise self.error(
                term, f"'{term.value}' cannot be both a shift count and a lane's value"
            )
        if self._find(group) != self._find(known.group):
            self._merged[self._find(group)] = self._find(known.group)
        return known

    def _known(self, term: Term, *sorts: str) -> Variable:
        if term.kind != "name":
            raise self.error(term, "expected a variable")
        if term.value not in self._variables:
            raise self.error(term, f"'{term.value}' is not a variable of the left side")
        known = self._variables[term.value]
        if known.sort not in sorts:
            raise self.error(
                term, f"'{term.value}' is a {known.sort}, and a {sorts[0]} is needed here"
            )
        return known

    def _scalar(self, term: Term, group: int) -> Pattern:
        if self._binding and term.kind == "name" and term.value not in _UNIFORM:
            return self._variable(term, "scalar", group)
        if self._binding and term.kind != "number":
            raise self.error(term, "on the left side, a scalar is a variable or a number")
        if term.kind == "name" and (known := self._known(term, "scalar")).group == group:
            return known
        self._expression(term, group)
        return Constant(term, group)

    def _expression(self, term: Term, group: int) -> None:
        if term.kind == "name":
            self._conversions.append((self._known(term, "scalar").group, group))
        elif term.kind == "number":
            self._require(term, group, FLOAT if isinstance(term.value, float) else ANY)
        elif term.is_call("width"):
            self._typed(self._arguments(term, 1)[0])
        elif term.is_call(*_FUNCTIONS):
            number, types = _FUNCTIONS[term.value]
            self._require(term, group, types)
            for argument in self._arguments(term, number):
                self._expression(argument, group)
        else:
            raise self.error(term, "expected a scalar here")

    def _require(self, term: Term, group: int, types: frozenset[str]) -> None:
        if group == COUNT and "i16" not in types:
            raise self.error(term, "this needs floats, and a shift count is an integer")
        self._limit(group, types)

    def _typed(self, term: Term) -> int:
        return self._known(term, "vector", "scalar").group

    def _condition(self, term: Term) -> Test | Hint | None:
        wanted = not term.is_call("not")
        test = term if wanted else term.arguments[0]
        if test.is_call("in", "==", "!=") and test.arguments[0].is_call("type"):
            self._type_condition(test, wanted != test.is_call("!="))
            return None
        if test.is_call(*_HINTS):
            subject = self._known(self._arguments(test, 1)[0], "vector", "scalar")
            return Hint(test.value, subject.name, wanted)
        if not test.is_call(*_COMPARISONS, *_PREDICATES):
            known = ", ".join(f"{name}(..)" for name in (*_PREDICATES, *_HINTS))
            raise self.error(test, f"expected a comparison, type(..) in (..), or one of {known}")
        scalars = [self._known(name, "scalar", "vector") for name in test.names()]
        group = next((each.group for each in scalars if each.sort == "scalar"), COUNT)
        self._require(test, group, _PREDICATES.get(test.value, ANY))
        for argument in self._arguments(test, 1 if test.value in _PREDICATES else 2):
            self._expression(argument, group)
        return Test(term, group)

    def _type_condition(self, test: Term, wanted: bool) -> None:
        subject, *choices = test.arguments
        types: frozenset[str] = frozenset()
        for choice in choices:
            if choice.kind != "name" or (choice.value not in ANY and choice.value not in FAMILIES):
                known = ", ".join((*sorted(ANY), *FAMILIES))
                raise self.error(choice, f"expected one of these types: {known}")
            types |= FAMILIES.get(choice.value, {choice.value})
        group = self._typed(self._arguments(subject, 1)[0])
        if group == COUNT:
            raise self.error(subject, "a shift count is always an i16")
        self._limit(group, types if wanted else ANY - types)
