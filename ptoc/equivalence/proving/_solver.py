"""Patterns as z3 formulas. This is the only module of the prover that imports z3."""

import operator
from collections.abc import Callable, Sequence
from functools import reduce
from typing import Any

import numpy as np
import z3

from ptoc.dialects.build import int_of
from ptoc.equivalence.proving._obstacles import Budget
from ptoc.equivalence.proving._patterns import Pattern, computed_format
from ptoc.equivalence.proving._terms import Function, Terms
from ptoc.semantics.arithmetic import MEANINGS
from ptoc.semantics.control import saturates
from ptoc.semantics.elements import Element, bit_width, element_of
from ptoc.semantics.floats import FORMATS
from ptoc.semantics.smt import Expression, Floats, theory_of

_SECONDS_FOR_A_QUESTION = 10.0
_SECONDS_FOR_A_GLANCE = 1.0
_FLOATS = ("f16", "bf16", "f32")
_ROUNDINGS = {"R": z3.RNE, "A": z3.RNA, "F": z3.RTN, "C": z3.RTP, "Z": z3.RTZ}

_Formula = Callable[..., Expression]


def _join(*bytes_: Expression) -> Expression:
    return z3.Concat(*reversed(bytes_))


def _select(test: Expression, yes: Expression, no: Expression) -> Expression:
    return z3.If(test != 0, yes, no)


def _pack(*bits: Expression) -> Expression:
    return reduce(operator.or_, (bit << at for at, bit in enumerate(bits)))


def _bit(byte: Expression, place: Expression) -> Expression:
    return z3.LShR(byte, place) & 1


def _sign(byte: Expression) -> Expression:
    return byte >> 7


_BITWISE: dict[str, _Formula] = {"and": operator.and_, "or": operator.or_, "xor": operator.xor}
_STRUCTURE: dict[str, _Formula] = {
    "join": _join,
    "select": _select,
    "sign": _sign,
    "bit": _bit,
    "pack": _pack,
    **_BITWISE,
}
_INTEGERS: dict[str, _Formula] = {
    **{f"{name}i": formula for name, formula in _BITWISE.items()},
    "minsi": lambda a, b: z3.If(a < b, a, b),
    "maxsi": lambda a, b: z3.If(a > b, a, b),
    "minui": lambda a, b: z3.If(z3.ULT(a, b), a, b),
    "maxui": lambda a, b: z3.If(z3.UGT(a, b), a, b),
    "shli": operator.lshift,
    "shrsi": operator.rshift,
    "shrui": z3.LShR,
}
_DIVISIONS: dict[str, _Formula] = {
    "divsi": operator.truediv,
    "divui": z3.UDiv,
    "remsi": z3.SRem,
    "remui": z3.URem,
}
_ORDERS = (operator.lt, operator.le, operator.gt, operator.ge)
_PREDICATES = (operator.eq, operator.ne, *_ORDERS, z3.ULT, z3.ULE, z3.UGT, z3.UGE)
"""In the order of MLIR's numbers for `arith.cmpi`."""
_FLOAT_SCALARS = {"addf": "vadd", "subf": "vsub", "mulf": "vmul", "negf": "vneg"}


class Solver:
    def __init__(self, terms: Terms, budget: Budget) -> None:
        self._terms, self._budget, self._context = terms, budget, z3.Context()

    def holds(self, pattern: Pattern) -> bool | None:
        """None if z3 runs out of time. Most questions need no arithmetic, so it first has none."""
        for is_abstract in (True, False):
            encoding = Encoding(self._terms, self._context, pattern, is_abstract)
            seconds = _SECONDS_FOR_A_GLANCE if is_abstract else _SECONDS_FOR_A_QUESTION
            answer = self._solver(encoding, seconds, encoding.differ()).check()
            if answer == z3.unsat:
                return True
        return None if answer == z3.unknown else False

    def may_hold(self, pattern: Pattern, truths: Sequence[bool]) -> bool:
        encoding = Encoding(self._terms, self._context, pattern)
        solver = self._solver(encoding, _SECONDS_FOR_A_GLANCE, *encoding.facts(truths))
        return bool(solver.check() != z3.unsat)

    def values(self, pattern: Pattern, truths: Sequence[bool], most: int) -> list[int] | None:
        encoding = Encoding(self._terms, self._context, pattern)
        found: list[int] = []
        solver = self._solver(encoding, _SECONDS_FOR_A_QUESTION, *encoding.facts(truths))
        while (answer := solver.check()) == z3.sat and len(found) < most:
            found.append(solver.model().eval(encoding.roots[0], True).as_long())
            solver.add(encoding.roots[0] != found[-1])
        return sorted(found) if answer == z3.unsat else None

    def example(
        self,
        pattern: Pattern,
        truths: Sequence[bool],
        differs: bool,
        small: Sequence[Sequence[int]],
    ) -> list[int] | None:
        """A value for each node, for which the facts hold, and the first two roots differ if asked.

        Each of `small` lists the variables that are the bytes of a count. As few as will do of
        their top bytes are other than zero.
        """
        encoding = Encoding(self._terms, self._context, pattern)
        wanted = [*encoding.facts(truths), *([encoding.differ()] if differs else [])]
        for low in (1, 2, 8):
            zeros = [encoding.nodes[number] == 0 for count in small for number in count[low:]]
            solver = self._solver(encoding, _SECONDS_FOR_A_QUESTION / 2, *wanted, *zeros)
            if solver.check() == z3.sat:
                model = solver.model()
                return [model.eval(node, True).as_long() for node in encoding.nodes]
            if not zeros:
                break
        return None

    def _solver(self, encoding: "Encoding", seconds: float, *claims: Expression) -> z3.Solver:
        self._budget.check()
        solver = z3.Solver(ctx=self._context)
        solver.set(timeout=max(1, int(1000 * min(seconds, self._budget.left))))
        solver.add(*claims, *encoding.assumptions())
        return solver


class Encoding:
    """Each node as a bit vector. A test is a byte that is 0 or 1."""

    def __init__(
        self, terms: Terms, context: z3.Context, pattern: Pattern, is_abstract: bool = False
    ) -> None:
        self._terms, self._context, self._pattern = terms, context, pattern
        self._is_abstract = is_abstract
        self._theories: dict[tuple[str, bool], Any] = {}
        self._floats: dict[tuple[str, int], Expression] = {}
        """The float behind each bit vector that was made from one."""
        self._applied: dict[tuple[int, ...], Expression] = {}
        self.nodes: list[Expression] = []
        for number, (kind, width, value, children) in enumerate(pattern.nodes):
            below = [self.nodes[child] for child in children]
            if kind == "constant":
                node = z3.BitVecVal(value, 8 * width, context)
            elif kind == "variable":
                node = z3.BitVec(f"v{number}", 1 if value else 8 * width, context)
                node = z3.ZeroExt(7, node) if value else node
            elif kind == "part":
                node = z3.Extract(8 * (value + width) - 1, 8 * value, below[0])
            elif kind == "apply":
                key = (value, *(each.get_id() for each in below))
                if key not in self._applied:
                    self._applied[key] = self._apply(terms.functions[value], below)
                node = self._applied[key]
            else:
                node = below[0] if kind == "twin" else _join(*below)
            self.nodes.append(node)
        self.roots = [self.nodes[root] for root in pattern.roots]

    def assumptions(self) -> list[Expression]:
        return [each for theory in self._theories.values() for each in theory.assumptions]

    def facts(self, truths: Sequence[bool]) -> list[Expression]:
        tests = self.roots[len(self.roots) - len(truths) :]
        return [test == int(truth) for test, truth in zip(tests, truths, strict=True)]

    def differ(self) -> Expression:
        old, new = self.roots[:2]
        format_ = computed_format(self._terms, self._pattern, self._pattern.roots[0])
        name = next((name for name in _FLOATS if FORMATS[name] is format_), None)
        if name is None or self._is_abstract:
            return old != new
        # z3 has one NaN, and its equality tells the zeros apart.
        return z3.Not(self._number(name, old) == self._number(name, new))

    def _theory(self, name: str, clamps: bool = False) -> Any:
        if (name, clamps) not in self._theories:
            self._theories[name, clamps] = theory_of(name, self._context, saturates=clamps)
        return self._theories[name, clamps]

    def _number(self, name: str, bits: Expression) -> Expression:
        known = self._floats.get((name, bits.get_id()))
        return self._theory(name).from_bits(bits) if known is None else known

    def _bits(self, name: str, number: Expression) -> Expression:
        bits = self._theory(name).to_bits(number)
        self._floats[name, bits.get_id()] = number
        return bits

    def _byte(self, truth: Expression) -> Expression:
        return z3.If(truth, z3.BitVecVal(1, 8, self._context), z3.BitVecVal(0, 8, self._context))

    def _apply(self, function: Function, operands: list[Expression]) -> Expression:
        if function.name in _STRUCTURE:
            return _STRUCTURE[function.name](*operands)
        formula = None
        if function.form and not self._is_abstract:
            formula = self._vector_op(function, operands)
        elif function.scalar_op and not self._is_abstract:
            formula = self._scalar_op(function, operands)
        return self._unknown(function, operands) if formula is None else formula

    def _unknown(self, function: Function, operands: Sequence[Expression]) -> Expression:
        if function.commutes:
            operands = sorted(operands, key=lambda each: each.get_id())
        sort = z3.BitVecSort(1 if function.is_test else 8 * function.width, self._context)
        name = f"f{function.number} {operands[0].sort()}"
        result = z3.Function(name, *(each.sort() for each in operands), sort)(*operands)
        return z3.ZeroExt(7, result) if function.is_test else result

    def _vector_op(self, function: Function, operands: list[Expression]) -> Expression | None:
        form = function.form
        assert form is not None
        element, clamps = form.operand(0), saturates(form, function.ctrl)
        if not _has_theory(element) or any(width != element.width for width in function.widths):
            return None
        numbers = [self._number(element.name, each) for each in operands]
        if form.name == "vcvt":
            return self._convert(function, element, form.result(), numbers[0], clamps)
        if form.name == "vcmp":
            return self._byte(self._theory(element.name).compare(form.get("cmp_mode"), *numbers))
        if form.name == "vmull":
            wide = [self._theory(element.name).widen(each, 16 * element.width) for each in numbers]
            low = 8 * element.width * function.output
            return z3.Extract(low + 8 * element.width - 1, low, wide[0] * wide[1])
        is_plain = form.name in MEANINGS and (form.name != "vaxpy" or form.operand(2) is element)
        if is_plain or (form.name == "vexpdif" and element.name == "f32"):
            return self._bits(
                element.name, self._theory(element.name, clamps).apply(form.name, *numbers)
            )
        return None

    def _convert(
        self, function: Function, source: Element, target: Element, x: Expression, clamps: bool
    ) -> Expression | None:
        assert function.form is not None
        theory, mode = self._theory(source.name), function.form.get("rnd", "R")
        if source.integer and target.integer:
            return _between_integers(theory.widen(x, 72), source, target, clamps)
        if mode not in _ROUNDINGS:
            return None
        rounding = _ROUNDINGS[mode](self._context)
        if target.integer:
            return self._to_integer(function, rounding, x, target, clamps)
        if target.name in _FLOATS:
            into = self._theory(target.name)
            sort = into.literal(0).sort()
            if source.integer:
                y = z3.fpSignedToFP(rounding, theory.widen(x, x.size() + 1), sort, self._context)
            else:
                y = z3.fpFPToFP(rounding, x, sort, self._context)
            if clamps:
                y = z3.If(z3.fpIsNaN(y, self._context), into.literal(0), _clamped(into, y, target))
            return self._bits(target.name, y)
        if target.format is None or source.format is None:
            return None
        # Of a narrower float, all that is known is that saturation is a clamp before the cast.
        return self._unknown(function, [_clamped(theory, x, target) if clamps else x])

    def _to_integer(
        self, function: Function, rounding: Expression, x: Expression, target: Element, clamps: bool
    ) -> Expression | None:
        if target.integer is None or target.width > 4:
            return None
        context, bits, limits = self._context, 8 * target.width, np.iinfo(target.integer)
        whole = z3.fpRoundToIntegral(rounding, x, context)
        wide = z3.fpFPToFP(rounding, whole, z3.Float64(context), context)
        exact = z3.fpToSBV(rounding, whole, z3.BitVecSort(bits + 1, context), context)
        result = z3.Extract(bits - 1, 0, exact)
        for limit, beyond in ((limits.max, z3.fpGT), (limits.min, z3.fpLT)):
            outside = z3.BitVecVal(limit, bits, context) if clamps else self._unknown(function, [x])
            is_beyond = beyond(wide, z3.FPVal(float(limit), fps=wide.sort(), ctx=context), context)
            result = z3.If(is_beyond, outside, result)
        return z3.If(z3.fpIsNaN(x, context), z3.BitVecVal(0, bits, context), result)

    def _scalar_op(self, function: Function, operands: list[Expression]) -> Expression | None:
        op = function.scalar_op
        assert op is not None
        name, element = op.name.removeprefix("arith."), element_of(op.operands[0].type)
        if name in _FLOAT_SCALARS and element.name in _FLOATS:
            numbers = (self._number(element.name, each) for each in operands)
            result = self._theory(element.name).apply(_FLOAT_SCALARS[name], *numbers)
            return self._bits(element.name, result)
        if bit_width(op.operands[0].type) == 1:
            if name == "extui":
                return z3.ZeroExt(8 * function.width - 8, operands[0])
            return _INTEGERS[name](*operands) if name in ("andi", "ori", "xori") else None
        if name == "cmpi":
            return self._byte(_PREDICATES[int_of(op, "predicate") or 0](*operands))
        if name in _DIVISIONS:
            unknown = self._unknown(function, operands)
            return z3.If(operands[1] == 0, unknown, _DIVISIONS[name](*operands))
        return _INTEGERS[name](*operands) if name in _INTEGERS else None


def _has_theory(element: Element) -> bool:
    return element.integer is not None or element.name in _FLOATS


def _clamped(theory: Floats, x: Expression, target: Element) -> Expression:
    """To the finite range of `target`. NaN stays."""
    assert target.format is not None
    largest = float(target.decode(np.array([target.format.largest], target.storage))[0])
    return theory.min(theory.max(x, theory.literal(-largest)), theory.literal(largest))


def _between_integers(x: Expression, source: Element, target: Element, clamps: bool) -> Expression:
    assert target.integer is not None
    limits = np.iinfo(target.integer)
    if clamps or target.width > source.width:
        x = z3.If(x > limits.max, limits.max, z3.If(x < limits.min, limits.min, x))
    return z3.Extract(8 * target.width - 1, 0, x)
