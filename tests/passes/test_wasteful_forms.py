"""The forms that users asked for, in several types and sizes, each run before and after."""

from collections import Counter

import pytest

import ptoc
from ptoc.analysis.registers.pressure import LIMITS, peak_pressure
from ptoc.analysis.structure import walk
from ptoc.dialects.build import text_of
from tests.passes import wasteful_forms as forms
from tests.passes.vector_code import named, scope_of
from tests.shared_data import SHARED, needs_shared


def after(text, *passes):
    module = ptoc.optimize(text, passes).module
    verdict = ptoc.verify(text, module, trials=2)
    assert verdict.same, str(verdict)
    return module


def in_loop(module):
    """Counts ops by their name, and accesses also by their mode."""
    ops = [op for loop in named(module, "scf.for") for op in walk(loop)]
    return Counter(op.name.removeprefix("pto.") for op in ops) + Counter(
        text_of(op, "dist") for op in ops if "dist" in op.properties
    )


@pytest.mark.parametrize(
    ("element", "group", "how", "mode"),
    [
        ("f16", 16, "gather", "E2B_B16"),
        ("bf16", 32, "block", "E2B_B16"),
        ("f16", 64, "gather", "E2B_B16"),
        ("f32", 16, "gather", "E2B_B32"),
        ("f32", 64, "register", "BRC_B32"),
    ],
)
def test_group_scales_are_loaded(element, group, how, mode):
    ops = in_loop(after(forms.group_scale(element, group, how), "fold-constants", "layout"))
    assert ops[mode] and not (ops["vgather2"] or ops["vselr"] or ops["vsldb"])


@pytest.mark.parametrize(("pattern", "unpacks"), [("VL8", False), ("ALL", True)])
def test_a_lookup_takes_its_zeros_from_a_masked_block_load(pattern, unpacks):
    ops = in_loop(after(forms.byte_scales(8, pattern), "layout"))
    assert bool(ops["vzunpack"]) == unpacks


def test_a_pipelined_loop_may_hold_a_gather_that_could_reach_its_stores():
    """The guard then compares the new accesses with those of a loop that is gone."""
    text = forms.group_scale("f16", 4, "gather").replace("pto.vshrs", "pto.vmins")
    assert named(after(text, "software-pipeline"), "pto.vgather2")


@pytest.mark.parametrize(
    "shape", [("f32", "vadd", "vmax", True), ("f16", "vmul", "vxor", False)], ids=str
)
def test_one_deinterleave_gives_both_halves(shape):
    ops = in_loop(after(forms.halves(*shape), "layout"))
    assert ops["vdintlv"] == ops[shape[2]] == 1 and not (ops["vshrs"] or ops["vpack"])


@pytest.mark.parametrize(
    ("target", "registers", "mode"), [("f8E4M3FN", 2, "PK4_B32"), ("bf16", 2, "PK_B32")]
)
def test_stores_pack(target, registers, mode):
    ops = in_loop(after(forms.pack_two("f32", target, registers), "dead-part-elim", "layout"))
    assert ops[mode] == ops["vcvt"] == registers and not (ops["vdintlv"] or ops["vor"])


@pytest.mark.parametrize(
    ("element", "reduction", "bits", "wide_first"),
    [
        ("bf16", "vcgmax", "ui16", False),
        ("bf16", "vcmax", "si16", True),
        ("f16", "vcgmin", None, True),
    ],
)
def test_a_narrow_reduction_is_widened_and_not_repeated(element, reduction, bits, wide_first):
    text = forms.second_reduction(element, reduction, bits=bits, wide_first=wide_first)
    assert in_loop(after(text, "scope-cse", "layout"))[reduction] == 1


def test_the_least_bits_are_not_the_least_float():
    """A NaN wins a float minimum, and loses one of integers."""
    assert (
        in_loop(after(forms.second_reduction("f16", "vcgmin"), "scope-cse", "layout"))["vcgmin"]
        == 2
    )


@pytest.mark.parametrize("element", ["f16", "f32"])
def test_magnitudes_are_masked_out(element):
    ops = in_loop(after(forms.column_peak(element, 4), "peephole"))
    assert (ops["vabs"], ops["vand"]) == (0, 4)


@pytest.mark.parametrize(
    "shape", [("f16", 512), ("ui8", 256, True), ("f32", 256, False, True)], ids=str
)
def test_no_pointer_is_made_in_the_loop(shape):
    ops = in_loop(after(forms.pointers_from_integers(*shape), "strength-reduce"))
    assert ops["vlds"] and not (ops["castptr"] or ops["addptr"])


@pytest.mark.parametrize(("element", "how"), [("si32", "vci"), ("si16", "vadds")])
def test_index_vectors_do_not_spill(element, how):
    text = forms.index_vectors(element, 36, how)
    assert not peak_pressure(scope_of(ptoc.parse(text))).fits(LIMITS)
    assert peak_pressure(scope_of(after(text, "rematerialize"))).fits(LIMITS)


@needs_shared
@pytest.mark.parametrize(
    "name",
    ["abs-as-and-f32", "group-scale-gather-f16", "halves-round-odd-lowered", "second-reduction"],
)
def test_a_wanted_form_is_reached(name):
    folder = SHARED / "wanted" / name
    found, better = ptoc.optimize(folder / "input.mlir").module, folder / "better.mlir"
    assert ptoc.cost(found).vector_cycles <= 1.05 * ptoc.cost(better).vector_cycles
