"""What ptoc-ptoas relies on in the real ptoas, and the two together."""

import re
import subprocess

import pytest

from ptoc.cli.ptoas import main
from ptoc.toolchain._units import partition
from ptoc.toolchain.command_line import _OTHER_MODES, _STEPS, _VALUED, CommandLine
from tests.toolchain import kernels
from tests.toolchain.real_ptoas import EMITTERS, PTOAS, compiled, needs_ptoas, run_ptoas

pytestmark = needs_ptoas

# Scalar accesses are the only ops to be synchronized that need no template library.
SCALAR_COPY = """
  func.func @copy(%gm: !pto.ptr<f32, gm>) attributes {pto.entry} {
    %c0 = arith.constant 0 : index
    %c1 = arith.constant 1 : index
    %x = pto.load_scalar %gm[%c0] : !pto.ptr<f32, gm> -> f32
    pto.store_scalar %x, %gm[%c1] : !pto.ptr<f32, gm>, f32
    return
  }
"""
BARRIERS = ("--pto-arch=a5", "--enable-inject-barrier-all-sync")
MIXED = """module attributes {pto.backend = "vpto", pto.target_arch = "a5"} {
  func.func @mixed() attributes {pto.entry} {
    pto.section.cube { pto.barrier <PIPE_M> }
    pto.section.vector { pto.barrier <PIPE_MTE2> }
    return
  }
}
"""


@pytest.fixture
def wrapper(tmp_path, monkeypatch, capfd):
    """Runs ptoc-ptoas strictly, and gives its status, stdout and stderr."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("PTOC_LOG", "log")
    monkeypatch.setenv("PTOC_NO_CACHE", "1")
    monkeypatch.setenv("PTOC_STRICT", "1")

    def call(text, *flags):
        (tmp_path / "in.pto").write_text(text)
        return main([*flags, "in.pto"]), *capfd.readouterr()

    return call


def test_every_routed_option_exists_and_takes_a_value_as_assumed():
    listed = dict(re.findall(r"^\s+--?([\w-]+)([= ]<)?", compiled("", "--help-hidden"), re.M))
    assert {*_STEPS, *_OTHER_MODES} - set(listed) == set()
    assert {name for name in (*_STEPS, "o") if listed[name]} == _VALUED


def test_emit_vpto_loses_synchronization_unless_the_child_is_flattened():
    nested = kernels.container(kernels.module(SCALAR_COPY))
    flat = partition(nested, CommandLine.parse(BARRIERS)).units[0].text
    assert "pto.barrier" not in compiled(nested, *BARRIERS, "--emit-vpto")
    assert compiled(flat, *BARRIERS, "--emit-vpto").count("pto.barrier") == 3


def test_flattening_gives_what_an_object_build_compiles(tmp_path):
    def validated(text):
        # Without the vendor's toolkit the build fails, but only after this pass.
        dump = "--mlir-print-ir-after=pto-validate-vpto-emission-ir"
        stderr = run_ptoas(text, *BARRIERS, dump, "-o", tmp_path / "kernel.o").stderr
        return re.search(r"^module.*?^}", stderr, re.M | re.S)[0]

    nested = kernels.container(kernels.module(SCALAR_COPY))
    assert validated(partition(nested, CommandLine.parse(BARRIERS)).units[0].text) == validated(
        nested
    )
    assert "pto.barrier" in validated(nested)


def test_the_wrapper_keeps_that_synchronization(wrapper):
    flat = kernels.module(SCALAR_COPY)
    expected = compiled(flat, *BARRIERS, "--emit-vpto-llvm-ir").count("call void @llvm.hivm.BARR")
    status, llvm, _ = wrapper(kernels.container(flat), *BARRIERS, "--emit-vpto-llvm-ir")
    assert (status, llvm.count("call void @llvm.hivm.BARR"), expected) == (0, 3, 3)


@pytest.mark.parametrize("emitter", EMITTERS)
def test_the_wrapper_optimizes_unless_the_kernel_opts_out(wrapper, monkeypatch, emitter):
    monkeypatch.setenv("PTOC_VERIFY", "1")
    functions = kernels.function("left", "ptoc.skip") + kernels.function()
    flags = ["--pto-arch=a5", "--enable-insert-sync", "--emit-vpto-llvm-ir", *EMITTERS[emitter]]
    status, llvm, _ = wrapper(kernels.container(kernels.module(functions)), *flags)
    bodies = dict(re.findall(r"^define .*?@([a-z]+)(.*?)^}", llvm, re.M | re.S))
    assert status == 0
    assert "vexp" in bodies["left"]
    assert "vexp" not in bodies["absolute"]


def test_both_halves_of_a_mixed_kernel_come_through(wrapper):
    expected = compiled(MIXED, "--emit-vpto-llvm-ir")
    assert wrapper(MIXED, "--pto-backend=vpto", "--emit-vpto-llvm-ir")[:2] == (0, expected)


def test_each_child_keeps_its_synchronization(wrapper):
    children = [kernels.module(SCALAR_COPY.replace("@copy", name)) for name in ("@a", "@b")]
    text = kernels.container(*children, kernels.module(kernels.function()))
    status, llvm, _ = wrapper(text, *BARRIERS, "--emit-vpto-llvm-ir")
    bodies = dict(re.findall(r"^define .*?@([a-z]+)(.*?)^}", llvm, re.M | re.S))
    assert status == 0 and "vexp" not in bodies["absolute"]
    assert [bodies[name].count("call void @llvm.hivm.BARR") for name in "ab"] == [3, 3]


def test_its_own_diagnostics_are_unchanged(wrapper):
    flags = ["--pto-arch=a5", "--emit-vpto-llvm-ir"]
    broken = kernels.container(kernels.module(kernels.function().replace("vabs %even", "vabs %no")))
    status, _, stderr = wrapper(broken, *flags)
    direct = subprocess.run([PTOAS, *flags, "in.pto"], capture_output=True, text=True)
    assert (status, stderr) == (direct.returncode, direct.stderr)
    assert "in.pto" in stderr


def test_a_file_that_mixes_back_ends_refuses_emit_vpto():
    emitc = kernels.module(SCALAR_COPY, 'pto.backend = "emitc"')
    done = run_ptoas(kernels.container(emitc, kernels.module(kernels.function())), "--emit-vpto")
    assert "does not support debug IR output" in done.stderr
