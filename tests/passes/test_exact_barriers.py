"""Stores get a barrier exactly where the interpreter finds that they overlap."""

import pytest

import ptoc

VECTOR, INDICES = "!pto.vreg<64xf32>", "!pto.vreg<64xi32>"
POINTER, MASK = "!pto.ptr<f32, ub>", "!pto.mask<b32>"
SCATTER = f"pto.vscatter %x, %{{}}, %{{}}, %m : {VECTOR}, {POINTER}, {INDICES}, {MASK}"
STORES = {
    "blocks": f"pto.vsstb %x, %row, %blocks, %none, %m : {VECTOR}, {POINTER}, i16, i16, {MASK}",
    "moving pointer": SCATTER.format("row", "spread"),
    "moving indices": f"""%at = pto.vadds %spread, %moved, %m : {INDICES}, i32, {MASK} -> {INDICES}
        {SCATTER.format("out", "at")}""",
    "carried indices": SCATTER.format("out", "carried"),
}


def transpose(store, trips, pattern="PAT_ALL"):
    """Each trip fills one of 5 slots of 8 elements, which repeat every 40."""
    return f"""func.func @k() attributes {{pto.entry}} {{
      %c0 = arith.constant 0 : index
      %c8 = arith.constant 8 : index
      %end = arith.constant {8 * trips} : index
      %none = arith.constant 0 : i16
      %blocks = arith.constant 5 : i16
      %zero = arith.constant 0 : i32
      %eight = arith.constant 8 : i32
      %stride = arith.constant 40 : i32
      %address = arith.constant 4096 : i64
      %out = pto.castptr %address : i64 -> {POINTER}
      pto.vecscope {{
        %m = pto.pset_b32 "{pattern}" : {MASK}
        %ramp = pto.vci %zero : i32 -> {INDICES}
        %spread = pto.vmuls %ramp, %stride, %m : {INDICES}, i32, {MASK} -> {INDICES}
        scf.for %i = %c0 to %end step %c8 iter_args(%carried = %spread) -> ({INDICES}) {{
          %moved = arith.index_cast %i : index to i32
          %value = arith.sitofp %moved : i32 to f32
          %x = pto.vbr %value : f32 -> {VECTOR}
          %row = pto.addptr %out, %i : <f32, ub> -> <f32, ub>
          {STORES[store]}
          %next = pto.vadds %carried, %eight, %m : {INDICES}, i32, {MASK} -> {INDICES}
          scf.yield %next : {INDICES}
        }}
      }}
      return
    }}"""


def lacks_barrier(source):
    return any(hazard.kind == "mem-bar" for hazard in ptoc.run(source).hazards)


@pytest.mark.parametrize("store", STORES)
def test_interleaved_rows_get_no_barrier(store):
    source = transpose(store, 5)
    assert not lacks_barrier(source)
    assert "mem_bar" not in ptoc.optimize(source, ["insert-barriers"]).text
    assert not ptoc.cost(source).assumptions


@pytest.mark.parametrize("store", ["blocks", "moving pointer", "moving indices"])
def test_one_more_row_runs_into_the_first(store):
    source = transpose(store, 6)
    assert lacks_barrier(source)
    assert not lacks_barrier(ptoc.optimize(source, ["insert-barriers"]).module)


@pytest.mark.parametrize("store", ["blocks", "moving pointer"])
def test_lanes_that_are_masked_off_run_into_nothing(store):
    source = transpose(store, 6, "PAT_VL1")
    assert not lacks_barrier(source)
    assert "mem_bar" not in ptoc.optimize(source, ["insert-barriers"]).text


def check_exact(body, needs_barrier):
    source = f"""func.func @k(%n: i16) attributes {{pto.entry}} {{
      %c0 = arith.constant 0 : index
      %c32 = arith.constant 32 : index
      %c64 = arith.constant 64 : index
      %address = arith.constant 4096 : i64
      %out = pto.castptr %address : i64 -> {POINTER}
      %count = arith.index_castui %n : i16 to index
      %whole = arith.divui %count, %c64 : index
      %full = arith.muli %whole, %c64 : index
      pto.vecscope {{
        %m = pto.pset_b32 "PAT_ALL" : {MASK}
        %few = pto.pset_b32 "PAT_VL3" : {MASK}
        {body}
      }}
      return
    }}"""
    assert any(each.kind == "mem-bar" for each in ptoc.run(source, 150).hazards) == needs_barrier
    assert ("mem_bar" in ptoc.optimize(source, ["insert-barriers"]).text) == needs_barrier


@pytest.mark.parametrize("second", ["%c0", "%c32"])
def test_a_stored_mask_takes_one_block(second):
    store = f'pto.psts {{}}, %out[{{}}], "NORM" : {MASK}, {POINTER}, index\n'
    check_exact(store.format("%m", "%c0") + store.format("%few", second), second == "%c0")


@pytest.mark.parametrize("back", ["%c0", "%c64", "%full"])
def test_a_tail_goes_on_where_its_loop_ended(back):
    loop = f"""scf.for %i = {{}} to {{}} step %c64 {{{{
      %at = arith.subi %i, {{}} : index
      %number = arith.index_cast %i : index to i32
      %value = arith.sitofp %number : i32 to f32
      %x = pto.vbr %value : f32 -> {VECTOR}
      pto.vsts %x, %out[%at], %m : {VECTOR}, {POINTER}, {MASK}
    }}}}
    """
    body = loop.format("%c0", "%full", "%c0") + loop.format("%full", "%count", back)
    check_exact(body, back != "%c0")
