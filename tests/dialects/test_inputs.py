"""Files as people save and paste them, and files that are not IR at all."""

import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

import ptoc
from ptoc.dialects.api import parse_text, print_module

KERNEL = """\
module {
  func.func @f(%x: i64) {
    pto.set_ctrl %x : i64
    return
  }
}
"""
COMMENTED = "// 设置控制寄存器\n" + KERNEL
FUNCTION = "func.func @f() {\n  return\n}\n"
BANNER = "// -----// IR Dump After Canonicalizer (canonicalize) //----- //\n"


def refusal(source):
    with pytest.raises(ptoc.InputError) as caught:
        ptoc.parse(source)
    return caught.value.diagnostic


@pytest.mark.parametrize("newline", ["\n", "\r\n", "\r"])
@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-be", "utf-32", "gbk"])
def test_encodings_and_line_ends(tmp_path, encoding, newline):
    path = tmp_path / "k.mlir"
    path.write_bytes(COMMENTED.replace("\n", newline).encode(encoding))
    assert print_module(ptoc.parse(path)) == KERNEL


@pytest.mark.parametrize(
    "text",
    [
        "\ufeff" + KERNEL,
        BANNER + KERNEL,
        f"\x1b[1;32m{KERNEL}\x1b[0m",
        KERNEL.replace("    ", "\u00a0\u00a0\u3000"),
        KERNEL.replace("  ", "\t") + "\x1a",
    ],
)
def test_pasted_text(text):
    assert print_module(ptoc.parse(text)) == KERNEL


@pytest.mark.parametrize("dump", [KERNEL, FUNCTION])
def test_a_log_of_dumps_gives_a_module_for_each(dump):
    module = ptoc.parse(3 * (BANNER + dump))
    assert [op.name for op in module.ops] == 3 * ["builtin.module"]


def test_a_function_defined_twice_is_refused_with_both_places():
    error = refusal(2 * FUNCTION)
    assert (error.message, error.location.line) == ("redefinition of @f", 4)
    assert error.notes[0].location.line == 1


@pytest.mark.parametrize(
    ("data", "message"),
    [
        (b"", "empty"),
        (b"// nothing\n\n", "empty"),
        (b"ML\xefR\x0bMLIR19\x00\x01", "bytecode"),
        (b"\x7fELF\x02\x01\x01\x00\x00\x00" + bytes(range(256)), "binary data"),
    ],
)
def test_what_is_not_ir_gets_one_line(tmp_path, data, message):
    path = tmp_path / "k.mlir"
    path.write_bytes(data)
    (line,) = str(refusal(path)).splitlines()
    assert line.startswith(f"{path}: error: ")
    assert message in line


def test_wrong_kinds_of_source(tmp_path):
    assert "cannot read the file" in refusal(tmp_path / "absent.mlir").message
    assert "pass Path('kernels/k.mlir')" in refusal("kernels/k.mlir").message
    assert "got bytes" in refusal(KERNEL.encode()).message


def test_every_truncation_is_refused_at_a_place():
    for end in range(1, len(KERNEL.rstrip())):
        assert refusal(KERNEL[:end]).location.line >= 1


def test_diagnostic_has_the_line_and_a_caret():
    with pytest.raises(ptoc.InputError) as caught:
        parse_text(KERNEL.replace("%x :", "%y :"), "k.mlir", first_line=11)
    assert str(caught.value).splitlines() == [
        "k.mlir:13:18: error: use of undefined value %y",
        "    pto.set_ctrl %y : i64",
        "                 ^",
    ]


ALIAS_BOMB = "!t0 = i32\n" + "".join(f"!t{n + 1} = tuple<!t{n}, !t{n}>\n" for n in range(60))


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("module {" * 5000, "limit of 64 levels"),
        ("module attributes {a = " + "[" * 5000, "limit of 64 levels"),
        ("%0 = arith.constant dense<" + "[" * 5000, "limit of 64 levels"),
        ("func.func private @f(i99999999)", "1 to 128 bits"),
        (f"%0 = arith.constant {'9' * 9999} : i64", "at most 400 digits"),
        (f"%0 = arith.constant {2**64} : index", "fit in 64 bits"),
        ("%0 = arith.constant dense<0> : vector<99999999999xi8>", "65536 elements"),
        (ALIAS_BOMB, "expands to over"),
        ('module attributes {a = "' + "x" * 500, "string has no end"),
        ("module {} loc(#loc7)", "undefined location alias"),
        ("module attributes {a，b} {}", "U+FF0C"),
    ],
    ids=lambda value: value[:24],
)
def test_limits_and_lexical_faults(text, message):
    assert message in refusal(text).message


def test_nesting_up_to_the_limit_is_read_and_printed():
    text = "func.func @f(%c: i1) {" + "scf.if %c {" * 60 + "}" * 60 + "return }"
    assert print_module(ptoc.parse(ptoc.parse(text))).count("scf.if") == 60


def test_threads_define_each_op_class_once(monkeypatch):
    monkeypatch.setattr("ptoc.dialects.pto.ops._classes", {})
    start = threading.Barrier(8)

    def classes(_):
        start.wait()
        return tuple(type(op) for op in ptoc.parse(KERNEL).walk())

    with ThreadPoolExecutor(8) as pool:
        assert len(set(pool.map(classes, range(8)))) == 1
