"""The op tables, and what is derived from them."""

import pytest
from xdsl.dialects.builtin import IndexType, f16, f32, i32, i64
from xdsl.ir import Block

import ptoc
from ptoc.dialects.build import create, infer_result_types, int_of, text_of, why_illegal
from ptoc.dialects.interfaces import (
    EVERYTHING,
    STATE,
    Effects,
    effects_of,
    is_pure,
    is_vector_instruction,
    pipe_of,
)
from ptoc.dialects.pto.isa.tables import CHAPTERS, SPECS
from ptoc.dialects.pto.ops import op_class
from ptoc.dialects.pto.types import (
    MaskType,
    PtrType,
    VRegType,
    element_bytes,
    element_name,
    element_type,
)
from ptoc.dialects.syntax.printer import print_op
from tools import op_reference

FLOATS, HALVES, MASK = VRegType(64, f32), VRegType(128, f16), MaskType(4)
UB, GM = PtrType(f32, "ub"), PtrType(f32, "gm")


def values(*types):
    return Block(arg_types=types).args


def test_every_entry_defines_an_op_whose_syntax_has_all_its_operands():
    assert len(SPECS) == sum(map(len, CHAPTERS.values())), "an op is in the tables twice"
    for name, spec in SPECS.items():
        template = op_class(name).syntax.template
        assert all(f"${field.name}" in template for field in spec.operands), name
        assert {*spec.reads, *spec.writes} <= {"*", *EVERYTHING, *spec.fields}, name
        assert spec.fields.keys().isdisjoint({*spec.reads, *spec.writes} & set(STATE)), name


def test_the_op_reference_is_current():
    assert op_reference.PAGE.read_text() == op_reference.render(), "python -m tools.op_reference"


@pytest.mark.parametrize(
    ("name", "size"),
    [("ui8", 1), ("bf16", 2), ("i32", 4), ("index", 8), ("f4E1M2x2", 1), ("f8E4M3FN", 1)],
)
def test_element_types(name, size):
    assert element_name(element_type(name)) == name
    assert element_bytes(element_type(name)) == size


def test_create_converts_properties():
    flag = create(
        "pto.set_flag", [], [], src_pipe="PIPE_V", dst_pipe="PIPE_S", event_id="EVENT_ID1"
    )
    assert print_op(flag) == "pto.set_flag[<PIPE_V>, <PIPE_S>, <EVENT_ID1>]"
    assert (text_of(flag, "dst_pipe"), int_of(flag, "dst_pipe")) == ("PIPE_S", None)
    load = create("pto.load_cbuf_to_ca", [], [], transpose=True)
    assert int_of(load, "transpose") == 1
    assert not create("pto.vlds", values(UB, IndexType()), [FLOATS], dist=None).properties


def test_create_tells_variadic_operands_apart():
    source, destination, n = values(UB, GM, i64)
    op = create(
        "pto.mte_ub_gm", [source, destination, n, n, n, n, None, [n, n], [n, n], [n, n]], []
    )
    op.verify()
    assert (op.l2_cache_ctl, len(op.loop_counts)) == (None, 2)


@pytest.mark.parametrize(
    ("name", "properties", "message"),
    [
        ("pto.nothing", {}, "unknown op"),
        ("pto.barrier", {"pipe": "V"}, "pipe must be PIPE_S, PIPE_V"),
        ("pto.barrier", {"pipes": "PIPE_V"}, "no property 'pipes'; it has pipe"),
    ],
)
def test_create_refuses(name, properties, message):
    with pytest.raises(ptoc.InputError, match=message):
        create(name, [], [], **properties)


@pytest.mark.parametrize(
    ("name", "operands", "results"),
    [
        ("pto.vintlv", [FLOATS, FLOATS], [FLOATS, FLOATS]),
        ("pto.plt_b32", [i32], [MASK, i32]),
        ("pto.vlds", [UB, IndexType()], [FLOATS]),
        (
            "pto.vcadd",
            [VRegType(128, element_type("ui16")), MASK],
            [VRegType(64, element_type("ui32"))],
        ),
        ("pto.vsts", [FLOATS, UB, IndexType(), MASK], []),
        ("pto.vcvt", [FLOATS, MASK], None),
        ("pto.vpack", [FLOATS], None),
    ],
)
def test_result_types_are_inferred(name, operands, results):
    assert infer_result_types(name, operands) == results


def test_a_form_is_judged_as_inside_a_vecscope():
    cast = "pto.vcvt", (FLOATS, MASK), (HALVES,)
    assert why_illegal(*cast, rnd="R", sat="SAT", part="ODD") is None
    assert "part = EVEN or ODD" in why_illegal(*cast, rnd="R", sat="SAT", part="P0")
    assert "b16" in why_illegal("pto.vabs", (HALVES, MASK), (HALVES,))


KERNEL = """
func.func @f(%u: !pto.ptr<f32, ub>, %g: !pto.ptr<f32, gm>, %x: index, %n: i64) {
  pto.vecscope {
    scf.for %i = %x to %x step %x {
      %v = pto.vlds %u[%i] : !pto.ptr<f32, ub> -> !pto.vreg<64xf32>
      %w = pto.vbitcast %v : !pto.vreg<64xf32> -> !pto.vreg<64xi32>
      %y = arith.addi %i, %i : index
    }
  }
  pto.mte_gm_ub %g, %u, %n, %n nburst(%n, %n, %n)
    : !pto.ptr<f32, gm>, !pto.ptr<f32, ub>, i64, i64, i64, i64, i64
  pto.wait_flag[<PIPE_MTE2>, <PIPE_V>, <EVENT_ID0>]
  pto.get_buf "TSTORE_VEC", 0, 0
  "arith.novel"() : () -> ()
  return
}
"""
ANYTHING = Effects(EVERYTHING, EVERYTHING)


@pytest.mark.parametrize(
    ("name", "effects", "pipe"),
    [
        ("pto.vecscope", Effects(frozenset({"ub"})), "PIPE_V"),
        ("pto.vlds", Effects(frozenset({"ub"})), "PIPE_V"),
        ("pto.vbitcast", Effects(), "PIPE_V"),
        ("arith.addi", Effects(), "PIPE_S"),
        ("pto.mte_gm_ub", Effects(frozenset({"gm", "dma"}), frozenset({"ub", "dma"})), "PIPE_MTE2"),
        ("pto.wait_flag", ANYTHING, "PIPE_V"),
        ("pto.get_buf", ANYTHING, "PIPE_MTE3"),
        ("arith.novel", ANYTHING, None),
    ],
)
def test_effects_and_pipes(name, effects, pipe):
    op = next(op for op in ptoc.parse(KERNEL).walk() if op.name == name)
    assert (effects_of(op), pipe_of(op)) == (effects, pipe)
    assert is_pure(op) == (effects == Effects())
    assert is_vector_instruction(op) == (name == "pto.vlds")
