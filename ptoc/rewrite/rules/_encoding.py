"""One lane of a rule as a z3 formula."""

import z3

from ptoc.rewrite.rules._rule import (
    Apply,
    Constant,
    Instance,
    Pattern,
    Test,
    Uniform,
    Variable,
    View,
)
from ptoc.rewrite.rules._signatures import WIDTHS
from ptoc.rewrite.rules._terms import Term
from ptoc.semantics.elements import OPERATORS, WORD
from ptoc.semantics.smt import Expression, Floats, Integers, Reals, theory_of

_LOGIC = {"pand": z3.And, "por": z3.Or, "pxor": z3.Xor, "pnot": z3.Not}


class Encoding:
    def __init__(self, instance: Instance, context: z3.Context) -> None:
        self._instance, self._context = instance, context
        self._theories = {
            name: theory_of(name, context, reals=instance.rule.fast_math)
            for name in instance.types.values()
        }
        self.inputs = {
            name: self._input(name, bits) for name, bits in instance.input_bits().items()
        }
        """Each variable's bits; or its value, if it is a real number."""
        self.before = self._lane(instance.rule.pattern)
        self.after = self._lane(instance.rule.replacement)
        self.premises = [self._test(test) for test in instance.rule.tests]
        self.premises += [each for theory in self._theories.values() for each in theory.assumptions]

    @property
    def unknown_functions(self) -> list[str]:
        """Those for which z3 has no theory. It takes each to be any function at all."""
        return sorted({name for each in self._theories.values() for name in each.unknown_functions})

    @property
    def is_over_reals(self) -> bool:
        return any(isinstance(theory, Reals) for theory in self._theories.values())

    def failure(self) -> Expression:
        """True for the inputs on which the rule fires and its sides differ."""
        return z3.And(*self.premises, z3.Not(self.before == self.after))

    def _input(self, name: str, bits: int) -> Expression:
        if isinstance(self._theories.get(self._instance.type_of(name)), Reals):
            return z3.Real(name, self._context)
        return z3.BitVec(name, bits, self._context)

    def _theory(self, group: int) -> Integers | Floats | Reals:
        return self._theories[self._instance.types[group]]

    def _variable(self, variable: Variable) -> Expression:
        value = self.inputs[variable.name]
        if variable.sort == "mask":
            return value == 1
        return value if z3.is_real(value) else self._theory(variable.group).from_bits(value)

    def _lane(self, pattern: Pattern) -> Expression:
        if isinstance(pattern, Apply):
            return self._apply(pattern)
        if isinstance(pattern, Uniform):
            return z3.BoolVal(pattern.active, self._context)
        if isinstance(pattern, Variable):
            return self._variable(pattern)
        assert isinstance(pattern, View | Constant)
        theory = self._theory(pattern.group)
        if isinstance(pattern, Constant):
            number = self._number(pattern.term, theory)
            return z3.Extract(theory.bits - 1, 0, number) if z3.is_bv(number) else number
        assert isinstance(pattern.argument, Apply | View | Variable)
        source, value = self._theory(pattern.argument.group), self._lane(pattern.argument)
        return value if source is theory else theory.from_bits(source.to_bits(value))

    def _apply(self, pattern: Apply) -> Expression:
        letters, name = pattern.signature.operands, pattern.name
        operands = [self._lane(each) for each in pattern.arguments[: len(letters.rstrip("o"))]]
        if name in ("vsel", "psel"):
            return z3.If(operands[2], operands[0], operands[1])
        active = operands.pop()
        if name in _LOGIC:
            return z3.And(active, _LOGIC[name](*operands))
        theory = self._theory(pattern.group)
        if letters.endswith("o"):
            return z3.And(
                active, theory.compare(self._instance.mode(pattern.arguments[-1]), *operands)
            )
        value = operands[0] if name == "vdup" else theory.apply(name, *operands)
        if z3.is_true(active):
            return value
        return z3.If(
            active,
            value,
            z3.FreshConst(value.sort()) if pattern.signature.merges else theory.literal(0),
        )

    def _number(self, term: Term, theory: Integers | Floats | Reals) -> Expression:
        """As `Numbers` works it out."""
        variables, is_integer = self._instance.rule.variables, isinstance(theory, Integers)
        if term.kind == "name":
            own, value = (
                self._theory(variables[term.value].group),
                self._variable(variables[term.value]),
            )
            return own.widen(value) if isinstance(own, Integers) else value
        if term.kind == "number" or term.value == "width":
            number = (
                8 * WIDTHS[self._instance.type_of(term.arguments[0].value)]
                if term.arguments
                else term.value
            )
            return (
                z3.BitVecVal(number, WORD, self._context) if is_integer else theory.literal(number)
            )
        operands = [self._number(each, theory) for each in term.arguments]
        if term.value != "log2":
            return theory.operate(term.value, *operands)
        logarithm = z3.BitVecVal(0, WORD, self._context)
        for bit in range(1, WORD):
            logarithm = z3.If(z3.Extract(bit, bit, operands[0]) == 1, bit, logarithm)
        return logarithm

    def _test(self, test: Test) -> Expression:
        wanted, theory = not test.term.is_call("not"), self._theory(test.group)
        term = test.term if wanted else test.term.arguments[0]
        x, *others = (self._number(each, theory) for each in term.arguments)
        if isinstance(theory, Integers):
            truth = OPERATORS[term.value](x, *others) if others else z3.And(x > 0, x & (x - 1) == 0)
        else:
            truth = (
                theory.compare(term.value, x, *others) if others else theory.holds(term.value, x)
            )
        return truth if wanted else z3.Not(truth)
