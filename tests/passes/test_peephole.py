"""Every shipped rule, on code that is made from its own left side."""

from itertools import count, product

import pytest

import ptoc
from ptoc.equivalence.testing.api import ROUNDING_TOLERANCE
from ptoc.rewrite.rules._numbers import Numbers, encode
from ptoc.rewrite.rules._rule import COUNT, Apply, Constant, Uniform, View
from ptoc.rewrite.rules._signatures import FLOAT
from ptoc.rewrite.rules.loading import load_rules, shipped_files
from tests.passes.vector_code import M, V, compute, kernel, load, named, store

RULES = load_rules(shipped_files())


class Example:
    """A kernel that computes a rule's left side on 32-bit lanes, and stores it."""

    def __init__(self, rule, spoilt=False):
        self.instance = [each for each in rule.instances() if each.width == 4][-1]
        self.numbers, self.spoilt = self._constants(), spoilt
        self.lines, self.known, self.serial = [], {}, count()
        # The same divisor twice, so that `reused` holds.
        for place in range(2 if any(hint.name == "reused" for hint in rule.hints) else 1):
            self._store(*self._value(rule.pattern), 64 * place)
        self.text = kernel("\n".join(self.lines))

    def _constants(self):
        rule, types = self.instance.rule, self.instance.types
        names = [name for name, each in rule.variables.items() if each.sort == "scalar"]
        # With a positive slope, an exact rule would get there before the fast-math one.
        for values in product((-3,) if rule.fast_math else (3, 5, 4), repeat=len(names)):
            bits = {
                n: encode(v, self.instance.type_of(n)) for n, v in zip(names, values, strict=True)
            }
            if all(map(Numbers(rule, types, bits).holds, rule.tests)):
                return Numbers(rule, types, bits)
        raise AssertionError("no constants suit the rule")

    def _emit(self, text, type_):
        self.lines.append(f"%e{next(self.serial)} = {text} {type_}")
        return self.lines[-1].split()[0], type_

    def _op(self, name, operands, result, mode=""):
        values, types = (", ".join(column) for column in zip(*operands, strict=True))
        return self._emit(f"pto.{name} {values}{mode} : {types} ->", result)

    def _vector(self, group):
        return f"!pto.vreg<64x{self.instance.types[group]}>"

    def _load(self):
        """It is also stored, so that both sides of the rule use all that nothing wrote."""
        place = f"%c{64 * next(self.serial)}"
        loaded = self._emit(f"pto.vlds %p[{place}] : !pto.ptr<f32, ub> ->", V)
        self.lines.append(store(loaded[0][1:], f"%t[{place}]"))
        return loaded

    def _scalar(self, bits, group):
        name = self.instance.types[group]
        type_ = "i16" if group == COUNT else "f32" if name in FLOAT else "i32"
        return self._emit(f"arith.constant 0x{bits ^ self.spoilt:04X} :", type_)

    def _value(self, pattern):
        if isinstance(pattern, Apply):
            letters = pattern.signature.operands
            operands = [self._value(each) for each in pattern.arguments[: len(letters.rstrip("o"))]]
            mode = f', "{self.instance.mode(pattern.arguments[-1])}"' if "o" in letters else ""
            result = M if pattern.signature.gives_mask else self._vector(pattern.group)
            return self._op(pattern.name, operands, result, mode)
        if isinstance(pattern, View):
            return self._op(
                "vbitcast", [self._value(pattern.argument)], self._vector(pattern.group)
            )
        if isinstance(pattern, Uniform):
            name = "M3" if self.spoilt else "ALL" if pattern.active else "ALLF"
            return self._emit(f'pto.pset_b32 "PAT_{name}" :', M)
        if isinstance(pattern, Constant):
            return self._scalar(self.numbers.bits(pattern), pattern.group)
        if pattern.name not in self.known or (self.spoilt and pattern.sort != "scalar"):
            self.known[pattern.name] = self._variable(pattern)
        return self.known[pattern.name]

    def _variable(self, variable):
        if variable.sort == "scalar":
            return self._scalar(self.numbers.scalars[variable.name], variable.group)
        if variable.sort == "mask":
            below = self._op("vcmp", [self._load(), self._load(), ("%all", M)], M, ', "lt"')
            return self._op("pbitcast", [below], M)
        loaded, type_ = self._load(), self._vector(variable.group)
        return loaded if type_ == V else self._op("vbitcast", [loaded], type_)

    def _store(self, value, type_, place):
        if type_ == M:
            self.lines.append(store(self._load()[0][1:], f"%q[%c{place}]", value))
        else:
            self.lines.append(
                store(self._op("vbitcast", [(value, type_)], V)[0][1:], f"%q[%c{place}]")
            )


def fires(rule, text, fast_math):
    result = ptoc.optimize(text, ["peephole"], fast_math=fast_math)
    return any(f"'{rule.name}'" in str(remark) for remark in result.remarks), result


@pytest.mark.parametrize("rule", RULES, ids=lambda rule: rule.name)
def test_a_shipped_rule_fires_and_keeps_the_bytes(rule, monkeypatch):
    # A timed rule need not gain here.
    monkeypatch.setattr("ptoc.passes.peephole.LEAST_GAIN", -1.0)
    text = Example(rule).text
    fired, result = fires(rule, text, rule.fast_math)
    assert fired
    tolerance = ROUNDING_TOLERANCE if rule.fast_math else 0.0
    verdict = ptoc.verify(text, result.text, trials=3, tolerance=tolerance)
    assert verdict.same, str(verdict)
    assert ptoc.optimize(result.text, ["peephole"], fast_math=rule.fast_math).text == result.text


@pytest.mark.parametrize("rule", RULES, ids=lambda rule: rule.name)
def test_a_shipped_rule_leaves_a_near_miss(rule):
    """Lanes are inactive that must be active; operands and constants are not the rule's."""
    assert not fires(rule, Example(rule, spoilt=not rule.fast_math).text, fast_math=False)[0]


def with_rules(tmp_path, rules, body):
    (path := tmp_path / "own.rules").write_text(rules)
    return ptoc.optimize(kernel(body), ["peephole"], rules=[path]).module


def test_a_rule_that_never_stops_is_named(tmp_path):
    body = load("x", "%p[%c0]") + compute("y", "vadd", "x", "x") + store("y", "%q[%c0]")
    with pytest.raises(ptoc.Error, match=r"own.rules:1:6: error: rule 'swap' fires without end"):
        with_rules(tmp_path, "rule swap: vadd(x, y, m) => vadd(y, x, m)", body)


@pytest.mark.parametrize(("target", "kept"), [("%q[%c0]", False), ("%p[%c0]", True)])
def test_a_store_stays_dependent_on_the_load_that_it_overwrites(tmp_path, target, kept):
    body = f"""{load("x", "%p[%c0]")} {load("y", "%t[%c0]")}
        %m = pto.vcmp %x, %y, %all, "lt" : {V}, {V}, {M} -> {M}
        %z = pto.vsel %y, %y, %m : {V}, {V}, {M} -> {V}
        {store("z", target)} {store("x", "%q[%c64]")}"""
    assert bool(named(with_rules(tmp_path, "", body), "pto.vsel")) == kept


def test_timed_is_still_a_name(tmp_path):
    body = load("x", "%p[%c0]") + compute("y", "vmax", "x", "x") + store("y", "%q[%c0]")
    rules = "rule timed: vmax(timed, timed, ALL) => timed\ntimed rule r: vmin(x, x, ALL) => x"
    assert not named(with_rules(tmp_path, rules, body), "pto.vmax")
