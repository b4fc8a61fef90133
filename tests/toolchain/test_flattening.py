"""ptoas inserts synchronization only in functions at the top level."""

import pytest

import ptoc
from ptoc.dialects.api import print_module
from ptoc.toolchain._units import partition
from ptoc.toolchain.command_line import CommandLine
from tests.toolchain import kernels

NESTED = kernels.container(kernels.module(kernels.function()))


def flattened(text):
    return partition(text, CommandLine.parse(["--pto-arch=a5"])).units[0].text


def test_the_lowering_run_sees_the_function_at_the_top_level(build):
    module = ptoc.parse(build(NESTED).calls[0]["input"])
    assert [op.name for op in module.ops] == ["func.func"]
    assert set(module.attributes) == {"pto.backend", "pto.kernel_kind", "pto.target_arch"}


def test_the_generic_form_flattens_alike():
    generic = print_module(ptoc.parse(NESTED), generic=True)
    assert ptoc.parse(flattened(generic)).is_structurally_equivalent(ptoc.parse(flattened(NESTED)))


def test_a_flat_file_is_left_alone():
    text = kernels.module(kernels.function())
    assert flattened(text) == text


def test_unknown_syntax_survives_on_its_own_line():
    text = """#place = loc("a } b.py":1:2)
!tile = !pto.tile_buf<vec, 16x64xf32>
// module {
module @outer attributes {note = "module {", a.map = affine_map<(i, j) -> (j)>, kept = 1 : i8} {
  builtin.module @inner attributes {
      "pto.backend" = "vpto", // why
      note = "\\"}", pair = #a.b<1, 2>} {
    func.func @f(%module: !tile) { pto.tabs ins(%module : !tile) outs(%module : !tile) } // }
  } loc(#place)
} loc(#end)
#end = loc(unknown)
"""
    lines = flattened(text).splitlines()
    assert lines[:3] == text.splitlines()[:3]
    assert lines[3] == (
        'module attributes {note = "\\"}", a.map = affine_map<(i, j) -> (j)>, kept = 1 : i8, '
        'pto.backend = "vpto", pair = #a.b<1, 2>} {'
    )
    assert lines[7] == text.splitlines()[7]
    assert [line.strip() for line in lines[8:]] == ["}", "", "#end = loc(unknown)"]


def test_bytes_that_are_not_utf8_reach_ptoas(build):
    done = build(b"// \xd6\xd0\r\n" + NESTED.encode())
    assert done.kinds == ["lower", "back-end"]
    assert done.calls[0]["input"].startswith("// \ufffd\ufffd\r\nmodule")


@pytest.mark.parametrize(
    ("body", "reason"),
    [
        ('func.func @f() { pto.import_reserved_buffer {name = "b"} }', "imports a buffer"),
        ("func.func @f( {", "cannot make out"),
    ],
)
def test_what_cannot_be_flattened_is_built_as_it_is(build, body, reason):
    done = build(kernels.container(kernels.module(body)))
    assert done.kinds == ["original"]
    assert reason in done.stderr


def test_a_function_may_have_a_logical_name(build):
    function = kernels.function(attributes='pto.ptodsl.logical_name = "f"')
    done = build(kernels.container(kernels.module(function)), PTOC_STRICT=1)
    assert "logical_name" in done.output and "pto.vexp" not in done.output


def test_a_kernel_that_was_left_unsynchronized_is_built_from_the_original(build):
    done = build(kernels.module(kernels.function(synchronized=False)))
    assert (done.status, done.kinds) == (0, ["lower", "original"])
    assert "synchronization" in done.stderr
