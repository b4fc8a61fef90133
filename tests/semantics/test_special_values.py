"""Huawei's documented results, as an oracle for the interpreter, for z3 and for the rules."""

from itertools import product

import numpy as np
import pytest

from ptoc.rewrite.rules._running import Runner
from ptoc.rewrite.rules.loading import load_rules, rules_in, shipped_files
from ptoc.semantics.arithmetic import lane_function
from tests.semantics.documented import Case, agrees, bits_of, cases, element, interpret

OPS = sorted({case.op for case in cases()})
# The prover has its own encoding of casts; carries, wide products and reductions have none.
_NO_FORMULA = ("vcvt", "vtrc", "vmulscvt", "vaddc", "vsubc", "vmull")
WITH_FORMULA = [op for op in OPS if not op.startswith((*_NO_FORMULA, "vc")) or "vcmp" in op]

# From the table of precisions: these four flush subnormal numbers, and sums and products do not.
_LEAST_NORMAL = {"f16": 2.0**-14, "f32": 2.0**-126}
PRECISION = [
    Case(op, type_, type_, tuple(map(repr, operands)), False, repr(result))
    for type_, least in _LEAST_NORMAL.items()
    for op, operands, result in [
        ("vdiv", (least, 2.0), 0.0),
        ("vdiv", (-least, 2.0), -0.0),
        ("vdiv", (least / 2, 0.25), 0.0),
        ("vdiv", (1.0, least / 2), float("inf")),
        ("vdiv", (2 * least, 2.0), least),
        ("vsqrt", (least / 4,), 0.0),
        ("vsqrt", (-least / 4,), -0.0),
        ("vln", (least / 2,), float("-inf")),
        ("vexp", (least / 2,), 1.0),
        ("vexp", (float(np.log(least / 4)),), 0.0),
        ("vadd", (least / 4, least / 4), least / 2),
        ("vadds", (least / 4, least / 4), least / 2),
        ("vsub", (least, least / 2), least / 2),
        ("vmul", (least, 0.5), least / 2),
        ("vmuls", (least / 2, 2.0), least),
        ("vmula", (least / 4, least, 0.25), least / 2),
    ]
] + [
    Case("vexpdif", "f32", "f32", ("-80", "10"), False, "0"),
    Case("vdiv", "f16", "f16", ("0.03125", "1024"), False, "0"),
    # One rounding: the product alone would round to 1 + 2**-9.
    Case("vmula", "f16", "f16", (repr(-1 - 2**-9), *[repr(1 + 2**-10)] * 2), False, repr(2**-20)),
]


def followed(op):
    return [case for case in (*cases(), *PRECISION) if case.op == op and case.result[0] != "!"]


@pytest.mark.parametrize("op", OPS)
def test_the_interpreter_gives_the_documented_results(op):
    assert followed(op)
    assert [case for case in followed(op) if not agrees(interpret(case), case)] == []


def test_the_results_that_are_not_followed_are_few_and_marked_rightly():
    marked = [case for case in cases() if case.result[0] == "!"]
    assert not any(agrees(interpret(case), case) for case in marked)
    assert 0 < len(marked) < 0.02 * len(cases())


@pytest.mark.parametrize("op", WITH_FORMULA)
def test_z3_gives_the_documented_results(op):
    z3 = pytest.importorskip("z3")
    from ptoc.semantics.smt import theory_of

    context, (name, _, mode), settled, formulas = z3.Context(), op.partition(":"), 0, {}
    for case in followed(op):
        if case.type != case.result_type or (case.saturating and case.type == "f32"):
            continue
        lane, key = element(case.type), (case.type, case.saturating)
        inputs = [z3.BitVec(n, 8 * lane.width, context) for n in range(len(case.operands))]
        if key not in formulas:
            theory = theory_of(case.type, context, saturates=case.saturating)
            operands = map(theory.from_bits, inputs)
            formulas[key] = (
                theory.compare(mode, *operands) if mode else theory.apply(name, *operands)
            )
        bits = [
            z3.BitVecVal(bits_of(x, case.type).item(), 8 * lane.width, context)
            for x in case.operands
        ]
        value = z3.simplify(z3.substitute(formulas[key], *zip(inputs, bits, strict=True)))
        if z3.is_bool(value):
            number = int(z3.is_true(value))
        elif z3.is_fp_value(value) and value.isNaN():
            number = float("nan")
        elif z3.is_fp_value(value) or z3.is_bv_value(value):
            code = z3.simplify(z3.fpToIEEEBV(value, context)) if z3.is_fp(value) else value
            number = lane.decode(np.array([code.as_long()], lane.storage))[0].item()
        else:
            # z3 knows exp and ln only at zero, at the infinities and at NaN.
            assert name in ("vexp", "vln", "vexpdif"), case
            continue
        assert agrees(number, case), case
        settled += 1
    assert settled


def special_bits(type_):
    if type_ == "mask":
        return [0, 1]
    words = ["min", "max", "0", "1", "4"] + ["-1"] * (type_[0] != "u")
    if element(type_).format is None:
        return [bits_of(word, type_).item() for word in words]
    return [1, *(bits_of(word, type_).item() for word in [*words, "-0", "inf", "-inf", "nan"])]


def first_difference(rule):
    """Tries each combination of the documented values, a subnormal and a few small numbers."""
    for instance in rule.instances():
        if instance.width == 1 or any(
            name[0] in "ib" for name in list(instance.types.values())[1:]
        ):
            continue
        values = {name: special_bits(instance.type_of(name)) for name in instance.input_bits()}
        scalars = [name for name in values if rule.variables[name].sort == "scalar"]
        others = [name for name in values if name not in scalars]
        grid = np.array(list(product(*map(values.get, others))))
        for bits in product(*map(values.get, scalars)):
            runner = Runner(instance, dict(zip(scalars, bits, strict=True)))
            if found := runner.first_difference(dict(zip(others, grid.T, strict=True))):
                return found
    return None


@pytest.mark.parametrize(
    "rule", [r for r in load_rules(shipped_files()) if not r.fast_math], ids=lambda rule: rule.name
)
def test_a_shipped_rule_holds_on_special_values(rule):
    assert first_difference(rule) is None


@pytest.mark.parametrize(
    "text",
    [
        'vsel(x, 0, vcmps(x, 0, m, "gt")) => vrelu(x, m)',
        'vsel(x, vmuls(x, s, ALL), vcmps(x, 0, ALL, "ge")) => vlrelu(x, s, ALL)',
        'vsel(x, vmul(x, a, ALL), vcmps(x, 0, ALL, "ge")) => vprelu(x, a, ALL)',
        "vdiv(x, vdup(s, ALL), m) => vmuls(x, 1 / s, m) if pow2(s) and normal(1 / s)",
        "vdiv(x, 1, ALL) => x",
    ],
)
def test_special_values_show_that_a_plausible_rule_is_wrong(text):
    assert first_difference(*rules_in(f"rule r: {text}", "r")) is not None


def test_bf16_sums_and_products_round_an_f32_result():
    bf16, f32 = element("bf16"), element("f32")
    a, b = np.random.default_rng(0).integers(0, 0x7F80, (2, 4096), np.uint16)
    for name in ("vadd", "vmul"):
        wide = lane_function(name, f32)(*(f32.encode(bf16.decode(each)) for each in (a, b)))
        assert (lane_function(name, bf16)(a, b) == bf16.encode(f32.decode(wide))).all()
