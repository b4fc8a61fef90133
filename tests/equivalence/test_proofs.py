"""`ptoc.prove` on pairs that compute the same, and on pairs that nearly do."""

import numpy as np
import pytest

import ptoc
from ptoc.equivalence.proving._lemmas import Lemmas
from ptoc.equivalence.proving._samples import Samples
from tests.equivalence.kernels import COPY, kernel, with_scalar
from tests.shared_data import ROOT, SHARED, needs_shared, shared_paths
from tools import fuzz_prove

HISTOGRAM = ROOT / "examples/histogram.mlir"


def lanes(*lines, element="si32", **options):
    """`y = vadd x z` is an op on all lanes. `x` and `z` are loaded, and `y` is stored."""
    vector, scalar = f"${element}", element.lstrip("su")
    body = [f"%z = pto.vlds %src[%c64] : *{element} -> {vector}"]
    for line in lines:
        if line.startswith("%"):
            body.append(line)
            continue
        result, _, op, *operands = line.split()
        types = [vector if each[0].isalpha() else scalar for each in operands]
        if types[-1] == scalar:
            body.append(f"%{result}_k = arith.constant {operands.pop()} : {scalar}")
            operands.append(f"{result}_k")
        names = ", ".join(f"%{each}" for each in (*operands, "all"))
        body.append(f"%{result} = pto.{op} {names} : {', '.join(types)}, ?32 -> {vector}")
    return kernel("\n".join([*body, "store %y"]), element, element, **options)


def floats(*lines, **options):
    return lanes(*lines, element="f32", **options)


SELECT = """%m = pto.vcmp %x, %z, %all, "{}" : $si32, $si32, ?32 -> ?32
    %y = pto.vsel {}, %m : $si32, $si32, ?32 -> $si32"""
GATHER = """%u = pto.vbitcast %i : $si32 -> $ui32
    %g = pto.vgather2 %src, %u, %all : *si32, $ui32, ?32 -> $si32"""

EQUAL = {
    "commuted": (floats("y = vadd x z"), floats("y = vadd z x")),
    "regrouped": (lanes("a = vadd x z", "y = vadd a x"), lanes("a = vadd x x", "y = vadd a z")),
    "doubled": (floats("y = vmuls x 2.0"), floats("y = vadd x x")),
    "select": (lanes(SELECT.format("gt", "%x, %z")), lanes("y = vmax x z")),
    "below exp": (
        floats("a = vmuls x 2.0", "y = vexp a"),
        floats("a = vadd x x", "y = vexp a"),
    ),
    "maximum": (
        floats("a = vmax x z", "b = vmax a x", "y = vmax b z"),
        floats("y = vmax z x"),
    ),
    "gathered": (
        lanes("a = vmaxs z 0", "i = vmins a 63", GATHER, "y = vadd g g"),
        lanes("a = vmaxs z 0", "i = vmins a 63", GATHER, "y = vmuls g 2"),
    ),
    "shift": (
        lanes("y = vmuls x 8"),
        lanes(
            "%k = arith.constant 3 : i16", "%y = pto.vshls %x, %k, %all : $si32, i16, ?32 -> $si32"
        ),
    ),
}

UNEQUAL = {
    "minus zero": (floats("y = vadds x 0.0"), floats("y = vmuls x 1.0")),
    "float sums": (floats("a = vadd x z", "y = vadd a x"), floats("a = vadd x x", "y = vadd a z")),
    "operand lost": (
        lanes("a = vadd x z", "b = vadd a x", "y = vadd b x"),
        lanes("a = vadd x z", "y = vadd a x"),
    ),
    "select": (lanes(SELECT.format("gt", "%z, %x")), lanes("y = vmax x z")),
    "bound": (lanes("y = vmins x 1000000"), lanes("y = vmins x 1000001")),
    "exp of ln": (floats("a = vln x", "y = vexp a"), floats("y = vmuls x 1.0")),
    "gathered": (
        lanes("a = vmaxs z 0", "i = vmins a 63", GATHER, "y = vadd g g"),
        lanes("a = vmaxs z 0", "i = vmins a 62", GATHER, "y = vadd g g"),
    ),
}


@pytest.fixture
def blind_samples(monkeypatch):
    """Samples only guide the search, so no wrong pair may be proved however they mislead it."""
    monkeypatch.setattr(Samples, "values", lambda _, lanes, __: np.zeros((len(lanes), 5), "u8"))


@pytest.mark.parametrize("name", EQUAL)
def test_equal_pairs_are_proved(name):
    proof = ptoc.prove(*EQUAL[name])
    assert proof and proof.status == "proved", proof


@pytest.mark.parametrize("name", UNEQUAL)
def test_unequal_pairs_differ_whatever_the_samples_say(name, blind_samples):
    proof = ptoc.prove(*UNEQUAL[name])
    assert not proof and proof.status == "differs" and proof.case, proof


def test_one_magic_value_in_one_lane_is_found():
    magic = lanes(
        "%k = arith.constant 1592614637 : i32",
        "%zero32 = arith.constant 0 : i32",
        "%lane = arith.constant 37 : i32",
        '%index = pto.vci %zero32 {order = "ASC"} : i32 -> $si32',
        '%here = pto.vcmps %index, %lane, %all, "eq" : $si32, i32, ?32 -> ?32',
        "%hidden = pto.vmuls %x, %lane, %all : $si32, i32, ?32 -> $si32",
        '%m = pto.vcmps %hidden, %k, %here, "eq" : $si32, i32, ?32 -> ?32',
        "%y = pto.vsel %z, %x, %m : $si32, $si32, ?32 -> $si32",
    )
    plain = lanes("y = vor x x")
    assert ptoc.verify(plain, magic)
    proof = ptoc.prove(plain, magic)
    assert proof.status == "differs"
    assert int(proof.case.args[0].view(np.uint32)[37]) * 37 % 2**32 == 1592614637


def test_a_float_argument_is_any_float():
    scaled = "%y = pto.vmuls %x, %s, %all : $f32, f32, ?32 -> $f32"
    spread = "%v = pto.vbr %s : f32 -> $f32", "y = vmul v x"
    before, after = (floats(*each, arguments=", %s: f32") for each in ([scaled], spread))
    assert ptoc.prove(before, after).status == "proved"
    doubled = floats("y = vadd x x", arguments=", %s: f32")
    assert ptoc.prove(before, doubled).status == "differs"
    pinned = ptoc.prove(before, doubled, args={"s": 2.0})
    assert pinned.status == "proved for these shapes"
    assert [shape.args for shape in pinned.shapes] == [{"%s": 2.0}]


def test_what_is_left_in_ub_counts_unless_only_gm_is_observed():
    spill = kernel("store %x\npto.vsts %x, %dst[%c64], %all : $f32, *f32, ?32")
    assert ptoc.prove(spill, COPY).status == "differs"
    assert ptoc.prove(spill, COPY, observe="gm").status == "proved"


def test_an_op_without_meaning_gives_unknown_and_a_test():
    def odd(name):
        return kernel(
            f'%{name} = pto.vlds %src[%c0] {{dist = "SPLT2CHN_B16"}} : *f32 -> $f32\nstore %{name}'
        )

    proof = ptoc.prove(odd("a"), odd("b"))
    assert not proof and proof.status == "unknown"
    assert "no document settles" in proof.reason and "no difference in" in str(proof)
    assert ptoc.prove(odd("a"), odd("a")).status == "proved"


def test_without_z3_the_report_says_what_is_missing(monkeypatch):
    monkeypatch.setattr(Lemmas, "_has_solver", False)
    assert ptoc.prove(*EQUAL["regrouped"]).status == "proved"
    proof = ptoc.prove(*EQUAL["doubled"])
    assert proof.status == "unknown" and "pip install 'ptoc[prove]'" in str(proof)


def test_the_time_limit_ends_a_proof():
    told = []
    proof = ptoc.prove(*EQUAL["doubled"], time_limit=1e-6, progress=lambda *each: told.append(each))
    assert proof.status == "unknown" and "time limit" in proof.reason and told


@pytest.mark.parametrize(
    "options", [{"time_limit": 0}, {"time_limit": "1"}, {"observe": "ub"}, {"args": {"nope": 1}}]
)
def test_bad_options_are_refused(options):
    with pytest.raises(ptoc.InputError):
        ptoc.prove(COPY, COPY, **options)


def test_another_signature_differs():
    assert ptoc.prove(COPY, with_scalar("vmuls", 1.0, arguments=", %n: i32")).status == "differs"


def test_the_optimized_histogram_is_proved():
    assert ptoc.prove(HISTOGRAM, ptoc.optimize(HISTOGRAM).module).status == "proved"


@pytest.mark.parametrize("path", shared_paths("dead-parts/expert-token-hist-256/*-*.mlir"))
def test_the_reference_rewrites(path):
    expected = "proved" if path.name.startswith("right") else "differs"
    assert ptoc.prove(path.with_name("lowered.mlir"), path).status == expected


@needs_shared
@pytest.mark.parametrize("name", ["rounding", "duplicate-indices", "second-tile"])
def test_the_pairs_that_the_first_release_called_equal(name):
    pair = (SHARED / f"faults/unequal/{name}-{side}.mlir" for side in "ab")
    assert ptoc.prove(*pair).status == "differs"


def test_no_fuzzed_mutant_that_differs_is_proved(capsys, monkeypatch):
    histogram = ptoc.parse(ROOT / "examples/histogram.mlir")
    assert fuzz_prove.proves(histogram, ptoc.optimize(histogram).module)
    assert fuzz_prove.main(["--count", "3"]) == 0
    assert "differs, not proved" in capsys.readouterr().out
    monkeypatch.setattr(fuzz_prove, "proves", lambda *_: True)
    assert fuzz_prove.main(["--count", "1"]) == 1
