"""The claims that passes rely on, checked against what the same descriptions compute."""

import subprocess
import sys

import numpy as np
import pytest

from ptoc.dialects.pto.types import MaskType, PtrType, VRegType, element_bytes, element_type
from ptoc.semantics.describe import describe_form
from ptoc.semantics.evaluate import form_evaluator
from ptoc.semantics.form import Form
from ptoc.semantics.kinds import NOWHERE, Lanewise, Move, Whole
from tests.semantics.samples import sample, some_lanes


def vreg(name):
    element = element_type(name)
    return VRegType(256 // element_bytes(element), element)


def masked(name, source, target, **properties):
    operands = (vreg(source), MaskType(256 // vreg(source).lanes))
    return name, operands, (vreg(target),), tuple(sorted(properties.items()))


def described(form):
    return describe_form(f"pto.{form[0]}", *form[1:])


@pytest.mark.parametrize(
    ("source", "target", "sat", "copies"),
    [
        ("si32", "ui8", "NOSAT", (0,)),
        ("ui32", "si16", "NOSAT", (0, 1)),
        ("ui8", "ui32", None, (0, NOWHERE, NOWHERE, NOWHERE)),
        ("si32", "ui8", "SAT", None),
        ("si16", "ui32", None, None),
        ("f32", "f16", "NOSAT", None),
    ],
)
def test_only_casts_that_move_bytes_say_so(source, target, sat, copies):
    cast = described(masked("vcvt", source, target, **({"sat": sat} if sat else {})))
    assert cast.copies == copies
    assert cast.reads_ctrl == (sat is not None)


def test_a_key_leaves_out_the_part_and_nothing_else():
    def key(**properties):
        return described(masked("vcvt", "f32", "f16", **properties)).key

    first = key(rnd="R", sat="SAT", part="EVEN")
    assert first == key(rnd="R", sat="SAT", part="ODD")
    assert first != key(rnd="Z", sat="SAT", part="EVEN")
    assert first != key(rnd="R", sat="NOSAT", part="EVEN")


@pytest.mark.parametrize(
    ("name", "element", "free_bytes"),
    [
        *(("vcmax", "f32", 4), ("vcmin", "f16", 2), ("vcgmax", "f32", 32), ("vcgmin", "si8", 8)),
        *(("vcadd", "si32", 4), ("vcgadd", "si16", 32), ("vcadd", "f32", 0)),
    ],
)
def test_order_free_cells_ignore_where_lanes_lie(name, element, free_bytes):
    form = masked(name, element, element)
    reduction, evaluate = described(form), form_evaluator(Form(*form))
    assert reduction.order_free == (1 << free_bytes) - 1
    rng, noise = np.random.default_rng(0), sample(element)
    width = noise.itemsize
    zeros = rng.choice([0.0, -0.0], len(noise)).astype(noise.dtype)
    for lanes in (noise, zeros, rng.integers(0, 256, 256, np.uint8).view(noise.dtype)):
        active, outcomes = some_lanes(len(lanes)), set()
        for _ in range(20):
            order = rng.permuted(
                np.arange(len(lanes)).reshape(reduction.groups, -1), axis=1
            ).ravel()
            (result,) = evaluate(lanes[order].view(np.uint8), active[order].repeat(width))
            outcomes.add(result[:free_bytes].tobytes())
            assert not result[reduction.group_of == NOWHERE].any()
        assert len(outcomes) == 1


def test_an_unpack_is_simple_only_if_its_half_is_known():
    types = (vreg("ui8"), element_type("index")), (vreg("ui16"),)
    assert isinstance(describe_form("pto.vzunpack", *types, (("part", 1),)), Move)
    assert isinstance(describe_form("pto.vsunpack", *types, (("part", 1),)), Lanewise)
    assert isinstance(describe_form("pto.vzunpack", *types, ()), Whole)
    (result,) = form_evaluator(Form("vzunpack", *types, ()))(np.arange(256, dtype=np.uint8), 1)
    assert result.view(np.uint16).tolist() == list(range(128, 256))


def test_passes_cannot_see_through_vmov_or_unsettled_modes():
    assert isinstance(described(masked("vmov", "f32", "f32")), Whole)
    operands = (PtrType(element_type("ui8"), "ub"), element_type("index"))
    assert describe_form("pto.vlds", operands, (vreg("ui8"),), (("dist", "SPLT4CHN"),)) is None
    assert described(masked("vexp", "si32", "si32")) is None


def test_nothing_imports_ml_dtypes():
    check = "import sys, ptoc.interpreter.api; sys.exit('ml_dtypes' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", check], check=False).returncode == 0
