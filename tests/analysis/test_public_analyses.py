"""The analyses as a user of the library sees them, and against what the interpreter computes."""

import numpy as np
import pytest

import ptoc
from ptoc.analysis import ByteSource, DemandedBytes, KnownMasks, Provenance
from ptoc.interpreter.hazards.memory import UB_BYTES
from ptoc.interpreter.program import Program

U8, S32 = "!pto.vreg<256xui8>", "!pto.vreg<64xsi32>"
B8, B32 = "!pto.mask<b8>", "!pto.mask<b32>"
WORDS, BYTES = "!pto.ptr<si32, ub>", "!pto.ptr<ui8, ub>"
EVERYTHING = (1 << 256) - 1

KERNEL = f"""
func.func @k(%n: i32) attributes {{pto.kernel}} {{
  %c0 = arith.constant 0 : index
  %at_p = arith.constant 0 : i64
  %at_q = arith.constant 256 : i64
  %p = pto.castptr %at_p : i64 -> {WORDS}
  %q = pto.castptr %at_q : i64 -> {BYTES}
  pto.vecscope {{
    %all = pto.pset_b32 "PAT_ALL" : {B32}
    %first = pto.pset_b8 "PAT_VL8" : {B8}
    %tail, %left = pto.plt_b8 %n : i32 -> {B8}, i32
    %active = pto.pand %tail, %first, %first : {B8}, {B8}, {B8} -> {B8}
    %x = pto.vlds %p[%c0] : {WORDS} -> {S32}
    %even, %odd = pto.vdintlv %x, %x : {S32}, {S32} -> {S32}, {S32}
    %moved = pto.vcvt %odd, %all {{part = "P1", sat = "SAT"}} : {S32}, {B32} -> {U8}
    %in_place = pto.vcvt %x, %all {{part = "P0", sat = "SAT"}} : {S32}, {B32} -> {U8}
    %wrapped = pto.vcvt %x, %all {{part = "P0", sat = "NOSAT"}} : {S32}, {B32} -> {U8}
    pto.vsts %moved, %q[%c0], %active : {U8}, {BYTES}, {B8}
  }}
  return
}}
"""


@pytest.fixture(scope="module")
def module():
    return ptoc.parse(KERNEL)


@pytest.fixture(scope="module")
def values(module):
    return {result.name_hint: result for op in module.walk() for result in op.results}


def cells(members):
    return sum(1 << member for member in members)


def test_a_constant_mask_is_known_at_each_width(module, values):
    bits = KnownMasks(module).of(values["all"])
    assert bits.ones == bits.possible == cells(range(0, 256, 4))
    assert bits.all_true(4) and not bits.all_true(1) and not bits.all_false(1)


def test_a_run_time_mask_is_bounded(module, values):
    masks = KnownMasks(module)
    assert masks.of(values["tail"]) == (0, EVERYTHING)
    assert masks.of(values["active"]) == (0, cells(range(8)))


def test_demand_flows_back_from_the_store(module, values):
    demand = DemandedBytes(module)
    assert demand.of(values["moved"]) == cells(range(8))
    assert demand.of(values["x"]) == cells([*range(4, 8), *range(12, 16)])
    assert demand.reader(values["x"]).name == "pto.vsts"
    assert demand.of(values["even"]) == 0 and demand.reader(values["even"]) is None


def test_provenance_names_the_source_lane(module, values):
    sources = Provenance(module).of(values["moved"])
    assert len(sources) == 256
    assert sources[4] == ByteSource(constant=0)
    assert sources[5] == ByteSource(value=values["x"], lane=3, through="pto.vcvt")


def test_provenance_tells_equal_bytes_from_others(module, values):
    same = Provenance(module).same
    assert same(values["moved"], 5, values["in_place"], 12)
    assert not same(values["moved"], 5, values["in_place"], 8)
    assert same(values["wrapped"], 12, values["x"], 12)
    assert not same(values["wrapped"], 12, values["in_place"], 12)


@pytest.mark.parametrize("analysis", [KnownMasks, DemandedBytes, Provenance])
def test_an_analysis_changes_nothing_and_takes_any_op_with_regions(analysis, module, values):
    copy, scope = module.clone(), values["x"].owner.parent_op()
    assert analysis(scope).of(values["active"]) == analysis(module).of(values["active"])
    assert module.is_structurally_equivalent(copy)


def test_the_interpreter_reads_just_the_demanded_bytes(module, values):

    program = Program(module)

    def stored(byte_set_to_one):
        ub = np.zeros(UB_BYTES, np.uint8)
        ub[byte_set_to_one] = 1
        return program.launch([256], ub=ub).ub[256:512]

    matter = [byte for byte in range(32) if stored(byte).any()]
    assert cells(matter) == DemandedBytes(module).of(values["x"])
