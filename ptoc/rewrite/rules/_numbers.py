"""Works out a rule's scalar expressions and conditions, for constants given as bits.

Integers are computed in 64 bits and cut down at the end. Floats are rounded at each step.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from math import frexp, isfinite
from typing import Any

import numpy as np

from ptoc.rewrite.rules._rule import Constant, Rule, Test, Types
from ptoc.rewrite.rules._signatures import FLOAT, UNSIGNED, WIDTHS
from ptoc.rewrite.rules._terms import Term
from ptoc.semantics.elements import OPERATORS, WORD, sign_extend
from ptoc.semantics.floats import FORMATS

_LEAST_NORMAL = {"f16": 2.0**-14, "bf16": 2.0**-126, "f32": 2.0**-126}


def decode(bits: int, type_: str) -> Any:
    if type_ in FLOAT:
        with np.errstate(all="ignore"):
            return np.float64(FORMATS[type_].decode(np.array([bits], FORMATS[type_].storage))[0])
    return bits if type_ in UNSIGNED else sign_extend(bits, 8 * WIDTHS[type_])


def encode(number: Any, type_: str) -> int:
    if type_ in FLOAT:
        return int(FORMATS[type_].encode(np.array([number], np.float64))[0])
    return int(number) & ((1 << 8 * WIDTHS[type_]) - 1)


@dataclass(frozen=True)
class Numbers:
    rule: Rule
    types: Types
    scalars: Mapping[str, int]

    def bits(self, constant: Constant) -> int:
        type_ = self.types[constant.group]
        return encode(self._number(constant.term, type_), type_)

    def holds(self, test: Test) -> bool:
        wanted, type_ = not test.term.is_call("not"), self.types[test.group]
        term = test.term if wanted else test.term.arguments[0]
        values = [self._number(argument, type_) for argument in term.arguments]
        if term.value in OPERATORS:
            return bool(OPERATORS[term.value](*values)) == wanted
        if type_ not in FLOAT:
            return bool(values[0] > 0 and values[0].bit_count() == 1) == wanted
        normal = isfinite(values[0]) and abs(values[0]) >= _LEAST_NORMAL[type_]
        return (
            bool(normal and (term.value == "normal" or abs(frexp(values[0])[0]) == 0.5)) == wanted
        )

    def _number(self, term: Term, type_: str) -> Any:
        if term.kind == "name":
            return decode(self.scalars[term.value], self._type_of(term))
        if term.kind == "number":
            value = term.value
        elif term.value == "width":
            value = 8 * WIDTHS[self._type_of(term.arguments[0])]
        else:
            value = _operate(term.value, [self._number(each, type_) for each in term.arguments])
        return decode(encode(value, type_), type_) if type_ in FLOAT else sign_extend(value, WORD)

    def _type_of(self, name: Term) -> str:
        return self.types[self.rule.variables[name.value].group]


def _operate(name: str, values: list[Any]) -> Any:
    if name == "log2":
        return max(0, int(values[0] % (1 << WORD)).bit_length() - 1)
    if name in ("<<", ">>") and not 0 <= values[1] < WORD:
        values[1] = WORD
    with np.errstate(all="ignore"):
        return OPERATORS[name](*values)
