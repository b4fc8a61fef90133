"""The kernels in examples/builder, each of which checks itself against NumPy."""

import runpy

import pytest

import ptoc
from ptoc import frontend as pto
from ptoc.dialects.api import print_module
from tests.shared_data import ROOT
from tests.toolchain.real_ptoas import EMITTERS, compiled, needs_ptoas

EXAMPLES = ROOT / "examples" / "builder"


@pytest.fixture(scope="module", params=["histogram", "softmax", "quantize"])
def example(request):
    """The example's check, and its module as written and after -O."""
    names = runpy.run_path(EXAMPLES / f"{request.param}.py")
    module = names[request.param]
    return names["check"], module, ptoc.optimize(module).module


def test_numpys_results_before_and_after_optimizing(example):
    check, written, optimized = example
    assert check(written) > 0
    assert check(optimized) > 0


def test_optimizing_does_not_raise_the_modelled_cycles(example):
    _, written, optimized = example
    assert 0 < ptoc.cost(optimized).vector_cycles <= ptoc.cost(written).vector_cycles


@needs_ptoas
def test_the_real_ptoas_takes_it_and_keeps_it_right(example):
    check, *modules = example
    for text in map(print_module, modules):
        for flags in EMITTERS.values():
            assert "define void" in compiled(text, "--emit-vpto-llvm-ir", *flags)
        check(compiled(text, "--emit-vpto"))


def test_a_type_error_names_the_python_line(tmp_path):
    lines = (EXAMPLES / "quantize.py").read_text().splitlines()
    number = next(n for n, line in enumerate(lines) if "pto.maximum(" in line)
    lines[number] = lines[number].replace("load_as_f32(x_ub, start)", "x_ub.load(start)")
    (path := tmp_path / "wrong.py").write_text("\n".join(lines))
    with pytest.raises(ptoc.InputError) as caught:
        runpy.run_path(str(path))
    headline, text, caret = str(caught.value).splitlines()
    assert headline.startswith(f"{path}:{number + 1}:{text.index('pto.maximum') + 1}: error: ")
    assert "128xf16" in headline
    assert (text, caret.index("^")) == (lines[number], text.index("pto.maximum"))


def test_a_remark_names_the_python_line():
    @pto.kernel
    def kernel():
        ub = pto.alloc(pto.f32, 64)
        with pto.vecscope():
            x = ub.load()
            wasted = pto.ops.vexp(x)
            even, _ = pto.ops.vdintlv(*pto.ops.vintlv(x, wasted))
            ub.store(abs(even))

    places = [remark.location for remark in ptoc.optimize(kernel).remarks]
    assert {place.file for place in places} == {__file__}
    assert any("pto.ops.v" in place.line_text for place in places)
