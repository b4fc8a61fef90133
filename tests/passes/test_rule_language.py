import subprocess
import sys

import pytest

import ptoc
from ptoc.rewrite.rules.loading import PARSED, load_rules, parse_shipped, rules_in


def test_the_parsed_copy_is_up_to_date():
    assert PARSED.read_text() == parse_shipped(), "run: python -m tools.parse_rules"


def test_the_shipped_rules_load_without_lark():
    code = (
        "import sys; from ptoc.rewrite.rules.applying import shipped_rules;"
        "assert shipped_rules('vmul') and 'lark' not in sys.modules and 'z3' not in sys.modules"
    )
    assert subprocess.run([sys.executable, "-c", code], check=False).returncode == 0


@pytest.mark.parametrize(
    ("condition", "types"),
    [
        ("", {"i16", "si16", "ui16", "i32", "si32", "ui32", "f16", "f32"}),
        ("if type(x) in (f16, f32)", {"f16", "f32"}),
        ("if type(x) not in (integer) and type(s) != f16", {"f32"}),
        ("if s & 1 == 0 and type(x) in (unsigned)", {"ui16", "ui32"}),
    ],
)
def test_a_rule_has_only_the_types_that_the_device_does(condition, types):
    (rule,) = rules_in(f"rule r: vmul(x, vdup(s, ALL), m) => vmuls(x, s, m) {condition}", "r")
    assert {instance.result_type for instance in rule.instances()} == types


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("version 2\nnew syntax", "1:1: error: these rules are version 2"),
        ("rule a vabs(x, m) => x", "1:8: error: expected ':', found 'vabs'"),
        ("rule a: vabs(x, m) =>", "found the end of the file"),
        ("rule a: vabs(x, m) => x $", "1:25: error: unexpected character '$'"),
        ("\nrule a: vabss(x, m) => x", "2:9: error: in rule 'a': 'vabss' is not a lanewise op"),
        ("rule a: vabs(x) => x", "'vabs' takes 2 operands, not 1"),
        ("rule a: vabs(x, m) => y", "'y' is not a variable of the left side"),
        ("rule a: vabs(x, m) => m", "'m' is a mask, and a vector is needed"),
        ("rule a: vabs(x, m) => pnot(m, m)", "expected a vector here"),
        ("rule a: x => x", "the left side must be an op"),
        ("rule a: vadds(x, s + 1, m) => x", "a scalar is a variable or a number"),
        ('rule a: vcmp(x, y, m, "less") => m', "expected a mode"),
        ("rule a: vexp(x, m) => vnot(x, m)", "no element type suits"),
        ("rule a: vshls(x, 0.5, m) => x", "a shift count is an integer"),
        ("rule a: vabs(x, m) => x if type(x) in (f64)", "expected one of these types"),
        ("rule a: vabs(x, m) => x if small(x)", "expected a comparison"),
        ("rule a: vabs(x, m) => " + "vabs(" * 5000 + "x" + ", m)" * 5000, "at most 100 terms"),
    ],
    ids=lambda text: text[:40],
)
def test_a_bad_rule_is_refused_with_its_place(text, message):
    with pytest.raises(ptoc.Error) as caught:
        rules_in(text, "bad.rules")
    assert str(caught.value).startswith("bad.rules:")
    assert message in str(caught.value)


def test_a_name_is_given_once(tmp_path):
    (path := tmp_path / "twice.rules").write_text("rule a: vabs(x, m) => x\n" * 2)
    with pytest.raises(ptoc.Error, match="two rules are named 'a'"):
        load_rules([path])


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "gbk"])
def test_files_from_other_editors_are_read(tmp_path, encoding):
    text = "// 规则\r\nversion 1\r\nrule a: vabs(x, m)\r\n\t=> x\r\n"
    (path := tmp_path / "own.rules").write_bytes(text.encode(encoding))
    assert [rule.name for rule in load_rules([path])] == ["a"]
