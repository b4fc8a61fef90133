"""The inputs that `verify` makes up."""

import gc
import re
import tracemalloc

import numpy as np
import pytest

import ptoc
from ptoc.dialects.pto.types import element_type
from ptoc.equivalence.testing._data import STYLES, DataSource
from ptoc.equivalence.testing._sampler import Sampler
from ptoc.equivalence.testing._subject import Subject
from ptoc.equivalence.testing.api import shapes
from ptoc.interpreter.program import Program
from ptoc.semantics.elements import element_of
from tests.equivalence.kernels import COPY, kernel
from tests.shared_data import ROOT

TAIL = """%m, %rest = pto.plt_b32 %count : i32 -> ?32, i32
    pto.vsts %x, %dst[%c0], %m : $f32, *f32, ?32"""


def samples(text, count=8):
    program = Program(ptoc.parse(text))
    sampler = Sampler(Subject(program, program.kernel()), {}, None, np.random.default_rng(0))
    found = [sampler.sample(STYLES[trial % len(STYLES)]) for trial in range(count)]
    return [sample.input.as_case("k") for sample in found], sampler


def drawn(name):
    element = element_of(element_type(name))
    source = DataSource(np.random.default_rng(0), element, [])
    data = np.concatenate([source.draw(style, 16384) for style in STYLES])
    return element.decode(data.view(element.storage))


@pytest.mark.parametrize("name", ["f32", "f16", "bf16", "f8E5M2"])
def test_floats_include_every_class(name):
    values = drawn(name)
    smallest_normal = 2.0 ** element_of(element_type(name)).format.least_exponent
    assert np.isnan(values).any() and np.isposinf(values).any() and np.isneginf(values).any()
    assert set(np.signbit(values[values == 0])) == {True, False}
    assert ((values > 0) & (values < smallest_normal)).any()


def test_integers_include_the_limits_of_narrower_types():
    wanted = {-(2**31), 2**31 - 1, -32769, 32768, 65536, -129, 128, 256, -1, 0}
    assert wanted <= set(drawn("si32").tolist())


def test_buffers_are_as_large_as_the_kernel_reaches():
    for case in samples((ROOT / "examples/single_buffered.mlir").read_text(), 4)[0]:
        assert case.args[0].nbytes == case.args[1].nbytes == 16384 * max(0, case.args[2])


@pytest.mark.parametrize("special", [0, 1, 63, 64, 65])
def test_a_mistake_at_one_tail_length_is_found(special):
    def storing(choice):
        prologue = f"""%special = arith.constant {special} : i32
            %other = arith.constant 7 : i32
            %hit = arith.cmpi eq, %n, %special : i32
            %count = arith.select %hit, {choice}, %n : i32"""
        return kernel(TAIL, arguments=", %n: i32", prologue=prologue)

    assert ptoc.verify(storing("%n"), storing("%other")).case.args[2] == special


def test_every_tail_and_the_limits_of_the_type_are_tried():
    text = kernel(TAIL, arguments=", %count: i32")
    program = Program(ptoc.parse(text))
    tried = {shape.scalars[2] for shape in shapes(program, program, program.kernel(), {}, None)}
    assert {0, 1, 63, 64, 65, 255, 256, 32767, 32768, 65536, 2**31 - 1, -(2**31)} <= tried


def test_a_guess_never_misaligns_before():
    text = kernel("%y = pto.vlds %src[%at] : *f32 -> $f32\n store %y", arguments=", %at: index")
    verdict = ptoc.verify(text, text, trials=6)
    assert verdict.trials == 6 and "misaligned" not in str(verdict)
    assert "BEFORE is misaligned" in str(ptoc.verify(text, text, args={"%at": 3}, trials=2))
    with pytest.raises(ptoc.Error, match=r"(?s)nothing could be tested.*out-of-bounds.*pin them"):
        ptoc.verify(text, text, args=[None, None, 1 << 20])


def test_inputs_on_which_before_fails_are_discarded_and_counted():
    text = """func.func @f(%a: i32) -> i32 {
      %three = arith.constant 3 : i32
      %low = arith.andi %a, %three : i32
      %b = arith.divsi %a, %low : i32
      return %b : i32
    }"""
    assert re.search(r"discarded \d+ inputs .* undefined", str(ptoc.verify(text, text)))


def test_scatter_indices_are_distinct_and_in_range():
    text = kernel("pto.vscatter %x, %dst, %x, %all : $i32, *i32, $i32, ?32", "i32", "i32")
    cases, sampler = samples(text)
    assert not sampler.discarded
    assert all(len(set(case.args[0][:64])) == 64 for case in cases)
    assert any(np.abs(case.args[0][64:].astype(int)).max() > 1 << 20 for case in cases)


def test_indices_are_followed_through_a_store_and_a_load():
    body = """pto.vsts %x, %dst[%c64], %all : $i32, *i32, ?32
        pto.mem_bar "VST_VLD"
        %at = pto.vlds %dst[%c64] : *i32 -> $i32
        %y = pto.vgather2 %src, %at, %all : *i32, $i32, ?32 -> $i32
        store %y"""
    assert not samples(kernel(body, "i32", "i32"))[1].discarded


def test_a_trip_count_that_is_loaded_from_gm_stays_small():
    prologue = """%loaded = pto.load_scalar %shape[%c1] : <i32, gm> -> i32
        %trips = arith.index_cast %loaded : i32 to index"""
    body = "scf.for %i = %c0 to %trips step %c1 {\n store %x\n }"
    text = kernel(body, arguments=", %shape: !pto.ptr<i32, gm>", prologue=prologue)
    counts = {int(case.args[2][1]) for case in samples(text)[0]}
    assert len(counts) > 3 and max(counts) < 20_000


def test_a_mistake_in_a_later_block_is_found():
    def storing(where):
        prologue = "%b = pto.get_block_idx\n %first = arith.cmpi eq, %b, %zero : i64"
        return kernel(
            f"""scf.if %first {{\n store %x\n }} else {{
              pto.vsts %x, %dst[{where}], %all : $f32, *f32, ?32
            }}""",
            prologue=prologue,
        )

    assert ptoc.verify(storing("%c0"), storing("%c64")).case.blocks > 1
    assert "blocks: 1, 2, 3, 8" in str(ptoc.verify(storing("%c0"), storing("%c0"), trials=4))
    verdict = ptoc.verify(storing("%c0"), storing("%c64"), blocks=1, trials=2)
    assert verdict and "never executed in BEFORE: 1 op, at line 25" in str(verdict)


def test_blocks_are_tried_if_only_after_asks_for_its_block():
    prologue = "%b = pto.get_block_idx\n %first = arith.cmpi eq, %b, %zero : i64"
    first_only = kernel("scf.if %first {\n store %x\n }", prologue=prologue)
    assert ptoc.verify(COPY, first_only).case.blocks > 1


def test_counts_are_tried_for_a_scalar_that_steers_only_after():
    prologue = """%full = arith.constant 64 : i32
        %edge = arith.constant 63 : i32
        %hit = arith.cmpi eq, %n, %edge : i32
        %count = arith.select %hit, %n, %full : i32"""
    whole = kernel("store %x", arguments=", %n: i32")
    assert (
        ptoc.verify(whole, kernel(TAIL, arguments=", %n: i32", prologue=prologue)).case.args[2]
        == 63
    )


FIELD = """%s = pto.declare_struct -> !pto.struct<i32>
    pto.struct_set %s [0], %y : !pto.struct<i32>, i32
    %field = pto.struct_get %s [0] : !pto.struct<i32> -> i32"""


@pytest.mark.parametrize(
    "keep",
    [
        "pto.store_scalar %y, %out[%c1] : !pto.ptr<i32, gm>, i32",
        "pto.store %y, %out[%c1] : !pto.ptr<i32, gm>, i32",
        f"{FIELD}\n pto.store_scalar %field, %out[%c1] : !pto.ptr<i32, gm>, i32",
    ],
)
def test_a_scalar_that_is_only_stored_gets_large_values(keep):
    def clamping(limit):
        return f"""func.func @k(%out: !pto.ptr<i32, gm>, %n: i32) {{
          %c1 = arith.constant 1 : index
          %limit = arith.constant {limit} : i32
          %y = arith.minsi %n, %limit : i32
          {keep}
          return
        }}"""

    assert not ptoc.verify(clamping(2**31 - 1), clamping(2**30))


def test_a_count_is_followed_through_a_struct():
    prologue = f"{FIELD}\n %trips = arith.index_cast %field : i32 to index"
    body = "scf.for %i = %c0 to %trips step %c1 {\n store %x\n }"
    _, sampler = samples(kernel(body, arguments=", %y: i32", prologue=prologue), 1)
    assert list(sampler.inputs.knobs) == [2]


@pytest.mark.parametrize("element", ["vector<4xf32>", "vector<3xf32>"])
def test_a_buffer_of_wide_elements_is_made_up(element):
    text = kernel("store %x", arguments=f", %wide: !pto.ptr<{element}, gm>")
    assert ptoc.verify(text, text, trials=2)


def test_a_branch_on_a_value_that_the_kernel_names_is_reached():
    prologue = "%mode = arith.constant 777 : i32\n %on = arith.cmpi eq, %n, %mode : i32"
    text = kernel("scf.if %on {\n store %x\n }", arguments=", %n: i32", prologue=prologue)
    assert "never executed" not in str(ptoc.verify(text, text))


def test_one_pinned_array_may_be_two_arguments():
    data = np.arange(128, dtype=np.float32)
    report = str(ptoc.verify(COPY, COPY, args=[data, data], trials=1))
    assert "no difference" in report and "guessed" not in report


def test_pointers_into_ub_are_guessed():
    text = kernel("pto.vsts %x, %p[%c0], %all : $f32, *f32, ?32\n store %x", arguments=", %p: *f32")
    assert "guessed %p: 131072" in str(ptoc.verify(text, text, trials=1))
    assert not ptoc.verify(text, text.replace("%p[%c0]", "%p[%c64]"))


def test_a_run_keeps_no_ub_of_its_blocks():
    """With 4,096 blocks, that would be a gigabyte for each trial."""
    program = Program(ptoc.parse(COPY))
    subject = Subject(program, program.kernel())
    sample = Sampler(subject, {}, 32, np.random.default_rng(0)).sample(STYLES[0])
    gc.disable()
    tracemalloc.start()
    try:
        run = subject.run(sample.input, 10**6)
        held, _ = tracemalloc.get_traced_memory()
    finally:
        tracemalloc.stop()
        gc.enable()
    assert len(run.memories) >= 32
    assert held < 32 * 128 * 1024
