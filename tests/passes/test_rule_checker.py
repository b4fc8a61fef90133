import numpy as np
import pytest

z3 = pytest.importorskip("z3")

from ptoc.cli.main import main  # noqa: E402
from ptoc.rewrite.rules._encoding import Encoding  # noqa: E402
from ptoc.rewrite.rules._numbers import Numbers, decode  # noqa: E402
from ptoc.rewrite.rules._running import Runner, samples  # noqa: E402
from ptoc.rewrite.rules._signatures import FLOAT, SIGNATURES  # noqa: E402
from ptoc.rewrite.rules.checking import check_rule  # noqa: E402
from ptoc.rewrite.rules.loading import rules_in  # noqa: E402


def check(text):
    return check_rule(*rules_in(text, "test.rules"), timeout=60)


def test_every_shipped_rule_is_proved(capsys):
    assert main(["rules", "check", "--timeout", "300"]) == 0
    assert "mul-scalar: proved by z3 for i16" in capsys.readouterr().out


def test_the_command_refuses_a_wrong_rule(tmp_path, capsys):
    (path := tmp_path / "wrong.rules").write_text("rule add-zero: vadds(x, 0, ALL) => x")
    assert main(["rules", "check", str(path)]) == 1
    complaint = capsys.readouterr().err
    assert "wrong.rules:1:6: error: rule 'add-zero' is wrong" in complaint
    assert "x = -0.0 (0x8000 : f16)" in complaint


@pytest.mark.parametrize(
    ("text", "clue"),
    [
        ("rule r: vmuls(x, 1, m) => x", "m = inactive"),
        ("rule r: vadd(x, y, m) => vsub(x, y, m)", "y = 1 (0x01 : i8)"),
        ('rule r: vsel(x, 0, vcmps(x, 0, m, "gt")) => vrelu(x, m)', "x = nan"),
        ("rule r: vsub(x, x, m) => 0", "x = inf"),
        ("rule r: vshrs(vshls(x, 1, m), 1, m) => vshrs(x, 0, m)", "x = 64"),
        ("rule r: pand(a, b, m) => por(a, b, m)", "b = active"),
        ("rule r: vcmp(x, y, m, mode) => vcmp(y, x, m, mode)", 'mode = "lt"'),
        ("rule r: vdiv(x, 3, m) => vmuls(x, 1 / 3, m)", "f16"),
        ("rule r: vadd(vmul(x, y, m), z, m) => vmula(z, x, y, m) if type(x) == i16", "merging op"),
        ("rule r: vln(vexp(x, ALL), ALL) => x", "0x0001 : f16"),
        ("rule r: vln(vexp(x, ALL), ALL) => x if type(x) == f32", ": f32"),
        ("fast-math rule r: vsub(x, y, m) => vadd(x, y, m) if type(x) in (float)", "left side"),
    ],
)
def test_a_wrong_rule_gets_a_counterexample(text, clue):
    finding = check(text)
    assert finding.outcome == "wrong"
    assert clue in finding.detail


def test_without_a_theory_narrow_inputs_are_enumerated():
    rule = "rule r: vabs(vexp(x, ALL), m) => vexp(x, m)"
    assert "enumerating every input" in check(f"{rule} if type(x) == f16").summary()
    assert check(rule).outcome == "unproved"


def one_op(name):
    signature = SIGNATURES[name]
    call = f"{name}({', '.join(f'{letter}{n}' for n, letter in enumerate(signature.operands))})"
    call = call.replace("m3", "ALL") if signature.merges else call
    return f"vmax({call}, {call}, ALL)" if name == "vdup" else call


def z3_value(expression, encoding, inputs):
    pairs = [
        (bits, z3.BitVecVal(int(inputs[name]), bits.size(), bits.ctx))
        for name, bits in encoding.inputs.items()
    ]
    value = z3.simplify(z3.substitute(expression, *pairs))
    if z3.is_fp(value):
        return None if value.isNaN() else z3.simplify(z3.fpToIEEEBV(value, value.ctx)).as_long()
    return int(z3.is_true(value)) if z3.is_bool(value) else value.as_long()


def interpreter_value(bits, type_):
    return None if type_ in FLOAT and np.isnan(decode(int(bits), type_)) else int(bits)


@pytest.mark.parametrize("name", sorted(set(SIGNATURES) - {"vexp", "vln", "vexpdif"}))
def test_the_encoding_agrees_with_the_interpreter(name):
    (rule,), context = rules_in(f"rule r: {one_op(name)} => {one_op(name)}", "r"), z3.Context()
    for instance in rule.instances():
        encoding, type_ = Encoding(instance, context), instance.result_type
        for scalars, lanes in samples(instance, batches=8, size=4 if instance.modes else 12):
            for at, bits in enumerate(Runner(instance, scalars).run(rule.pattern, lanes)):
                inputs = scalars | {name: values[at] for name, values in lanes.items()}
                found = z3_value(encoding.before, encoding, inputs)
                assert found == interpreter_value(bits, type_), (instance.types, inputs)


@pytest.mark.parametrize(
    "expression",
    [
        "a + b * 3",
        "-a - b",
        "a << b",
        "a >> b",
        "~a ^ (a & b) | width(x)",
        "log2(a)",
        "1 / a + 0.1",
    ],
)
@pytest.mark.parametrize("test", ["pow2(a)", "a < b"])
def test_constants_are_worked_out_as_they_are_proved(expression, test):
    text = f"rule r: vadds(vadds(x, a, m), b, m) => vdup({expression}, ALL) if {test}"
    (rule,), context = rules_in(text, "r"), z3.Context()
    for instance in rule.instances():
        encoding = Encoding(instance, context)
        for scalars, _ in samples(instance, batches=8, size=1):
            numbers, inputs = Numbers(rule, instance.types, scalars), {"x": 0, "m": 0, **scalars}
            bits = numbers.bits(rule.replacement.arguments[0])
            expected = interpreter_value(bits, instance.result_type)
            assert z3_value(encoding.after, encoding, inputs) == expected
            assert z3_value(encoding.premises[0], encoding, inputs) == numbers.holds(rule.tests[0])


@pytest.mark.parametrize("name", [name for name, each in SIGNATURES.items() if each.commutes])
def test_the_ops_that_the_matcher_swaps_commute(name):
    assert check(f"rule r: {name}(x, y, m) => {name}(y, x, m)").outcome == "proved"


def test_the_fused_exponential_is_the_pair_in_the_interpreter():
    (rule,) = rules_in("rule r: vexp(vsub(x, y, m), m) => vexpdif(x, y, m)", "r")
    (instance,) = rule.instances()
    for scalars, lanes in samples(instance):
        assert Runner(instance, scalars).first_difference(lanes) is None
