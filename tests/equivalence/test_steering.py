"""Mistakes that only particular scalars, indices, ties or pointers bring out."""

import numpy as np
import pytest

import ptoc
from ptoc.equivalence.testing.api import shapes, verify_case
from ptoc.interpreter.case import Case
from ptoc.interpreter.program import Program
from tests.equivalence.kernels import COPY, kernel, scalar_kernel, with_scalar
from tests.shared_data import shared_paths


@pytest.mark.parametrize("path", shared_paths("faults/unequal/*-a.mlir"))
def test_the_reference_pairs_differ(path):
    assert ptoc.verify(path, path.with_name(path.name.replace("-a.", "-b."))).cause == "bytes"


@pytest.mark.parametrize("source", ["argument", "table"])
def test_a_mistake_in_the_third_trip_of_a_long_tile_loop_is_found(source):
    def tiles(period):
        length = "%n = get %a at #7" if source == "table" else ""
        return scalar_kernel(
            ", %n: index" if source == "argument" else "",
            f"""{length}
            %rows = arith.divsi %n, #3 : index
            scf.for %i = #0 to %rows step #50000 {{
              %tile = arith.divui %i, #50000 : index
              %slot = arith.remui %tile, #{period} : index
              put %slot in %out at %tile
            }}""",
        )

    assert ptoc.verify(tiles(3), tiles(2)).cause == "bytes"
    report = str(ptoc.verify(tiles(3), tiles(3)))
    assert "never" not in report


def test_a_first_trip_that_was_peeled_without_a_guard_is_found():
    loop = """%n = arith.addi %m, #1000 : index
        scf.for %i = {} to %n step #4096 {{
          put %i in %out at #0
        }}"""
    before = scalar_kernel(", %m: index", loop.format("#0"))
    after = scalar_kernel(", %m: index", "put #0 in %out at #0\n" + loop.format("#4096"))
    assert ptoc.verify(before, after).case.args[2] <= -1000


def test_a_branch_that_needs_two_computed_equalities_is_taken():
    def storing(value):
        return scalar_kernel(
            ", %m: index, %n: index",
            f"""%scaled = arith.muli %m, #7 : index
            %first = arith.cmpi eq, %scaled, #8659 : index
            %moved = arith.subi %n, #900 : index
            %second = arith.cmpi eq, %moved, #77 : index
            %both = arith.andi %first, %second : i1
            scf.if %both {{
              put #{value} in %out at #0
            }}""",
        )

    assert ptoc.verify(storing(1), storing(2)).case.args[2:] == (1237, 977)


def test_the_report_says_which_loops_and_branches_could_not_be_steered():
    text = scalar_kernel(
        ", %n: index",
        """%some = arith.maxsi %n, #1 : index
        scf.for %i = #0 to %some step #1 {
        }
        %few = arith.minsi %n, #1 : index
        scf.for %i = #0 to %few step #1 {
        }
        scf.for %i = #0 to #1 step #1 {
        }
        %always = arith.cmpi sgt, %some, #0 : index
        scf.if %always {
        }""",
    )
    lines = [line for line in str(ptoc.verify(text, text)).splitlines() if "in BEFORE" in line]
    assert lines == [
        "  never ran zero trips in BEFORE: 1 loop, at line 5",
        "  never ran several trips in BEFORE: 1 loop, at line 8",
        "  went only one way in BEFORE: 1 condition, at line 13",
    ]


def test_a_while_loop_is_steered_too():
    def counting(most):
        return scalar_kernel(
            ", %n: index",
            f"""%trips = scf.while (%i = #0 ) : (index) -> index {{
              %at = arith.muli %i, #3000 : index
              %more = arith.cmpi slt, %at, %n : index
              scf.condition(%more) %i : index
            }} do {{
            ^body(%j: index):
              %next = arith.addi %j, #1 : index
              scf.yield %next : index
            }}
            %kept = arith.minsi %trips, #{most} : index
            put %kept in %out at #0""",
        )

    assert ptoc.verify(counting(3), counting(2)).cause == "bytes"


@pytest.mark.parametrize(("type_", "least"), [("i8", 128), ("i16", 32768), ("i32", 2**31)])
def test_a_count_that_no_longer_fits_its_type_is_found(type_, least):
    def looping(bound):
        return scalar_kernel(
            ", %n: index",
            f"""%count = arith.maxsi %n, #0 : index
            %narrow = arith.index_cast %count : index to {bound}
            %wide = arith.index_cast %narrow : {bound} to index
            scf.for %i = #0 to %wide step #{least // 2} {{
              put %i in %out at #0
            }}""",
        )

    assert ptoc.verify(looping("i64"), looping(type_)).case.args[2] >= least


def test_a_comparison_that_lost_its_sign_is_found():
    def clamping(name):
        return scalar_kernel(
            ", %n: index",
            f"""%count = arith.{name} %n, #4 : index
            scf.for %i = #0 to %count step #1 {{
              put %i in %out at %i
            }}""",
        )

    assert ptoc.verify(clamping("minsi"), clamping("minui")).case.args[2] < 0


def test_buffers_are_sized_however_large_the_stride():
    def column(last):
        return scalar_kernel(
            "",
            f"""scf.for %i = #0 to #5 step #1 {{
              %row = arith.minsi %i, #{last} : index
              %at = arith.muli %row, #3000000000 : index
              %v = get %a at %at
              put %v in %out at %i
            }}""",
        )

    assert "guessed %a: 48000000004 bytes" in str(ptoc.verify(column(4), column(4), trials=2))
    verdict = ptoc.verify(column(4), column(3))
    assert "first difference: %out[4]" in str(verdict)
    assert verdict.case.args[0][12_000_000_000] != verdict.case.args[0][9_000_000_000]


def test_entries_of_a_table_differ_and_also_repeat():
    def adding(first_store):
        return scalar_kernel(
            "",
            f"""%i = get %a at #0
            %j = get %a at #1
            {first_store[0]}
            {first_store[1]}""",
        )

    stores = ["put #1 in %out at %i", "put #2 in %out at %j"]
    case = ptoc.verify(adding(stores), adding(stores[::-1]), no_alias=True).case
    assert case.args[0][0] == case.args[0][1]
    assert not ptoc.verify(adding(stores), adding([stores[0], "put #2 in %out at %i"]))


SCATTER = "pto.vscatter {}, %dst, %x, {} : $i32, *i32, $i32, ?32\n"
HALVES = """%low = pto.pset_b32 "PAT_H" : ?32
    %high = pto.pnot %low, %all : ?32, ?32 -> ?32
    %seed = arith.constant 5 : i32
    %lane = pto.vci %seed : i32 -> $i32
    %a = pto.vbr %seed : i32 -> $i32
    %b = pto.vadd %a, %a, %all : $i32, $i32, ?32 -> $i32
"""


def test_repeated_indices_are_tried_where_before_is_defined():
    def marking(*stores):
        body = 'pto.mem_bar "VV_ALL"\n'.join(SCATTER.format(*each) for each in stores)
        return kernel(HALVES + body, "i32", "i32")

    low, high = ("%a", "%low"), ("%b", "%high")
    case = ptoc.verify(marking(low, high), marking(high, low)).case
    assert set(case.args[0][:32]) & set(case.args[0][32:64])
    # The device may keep either of two lanes of one scatter, so here a repeat proves nothing.
    assert ptoc.verify(marking(("%lane", "%all")), marking(("%lane", "%high"), ("%lane", "%low")))


@pytest.mark.parametrize("scale", ["0.0371", "1234.567"])
def test_a_tie_after_a_product_and_a_sum_is_found(scale):
    def rounding(mode):
        then = f"""%bias = arith.constant 0.3123 : f32
            %z = pto.vadds %y, %bias, %all : $f32, f32, ?32 -> $f32
            %r = pto.vtrc %z, %all, "{mode}" : $f32, ?32 -> $f32
            store %r"""
        return with_scalar("vmuls", scale, then)

    assert ptoc.verify(rounding("R"), rounding("A")).cause == "bytes"


def test_a_tie_is_found_where_only_after_has_an_op_that_rounds():
    by_sums = """%up = arith.constant 12582912.0 : f32
        %down = arith.constant -12582912.0 : f32
        %limit = arith.constant 1000.0 : f32
        %z = pto.vabs %y, %all : $f32, ?32 -> $f32
        %small = pto.vmins %z, %limit, %all : $f32, f32, ?32 -> $f32
        %high = pto.vadds %small, %up, %all : $f32, f32, ?32 -> $f32
        %r = pto.vadds %high, %down, %all : $f32, f32, ?32 -> $f32
        store %r"""
    sums = by_sums[by_sums.index("%high =") : by_sums.index("store")]
    before = with_scalar("vmuls", "0.7371", by_sums)
    for mode, same in (("R", True), ("A", False)):
        by_op = by_sums.replace(sums, f'%r = pto.vtrc %small, %all, "{mode}" : $f32, ?32 -> $f32\n')
        assert ptoc.verify(before, with_scalar("vmuls", "0.7371", by_op)).same == same


def test_a_tie_is_found_through_ub_and_from_half_floats():
    """Only one significand in 1,024, 1801, gives a tie."""

    def narrowing(mode):
        body = f"""%halves = pto.pset_b16 "PAT_ALL" : ?16
            %w = pto.vcvt %x, %halves {{part = "ODD"}} : $f16, ?16 -> $f32
            %s = arith.constant {1636.5 / 1801} : f32
            %y = pto.vmuls %w, %s, %all : $f32, f32, ?32 -> $f32
            %spare = pto.castptr %rows : i64 -> *f32
            pto.vsts %y, %spare[%c0], %all : $f32, *f32, ?32
            pto.mem_bar "VST_VLD"
            %z = pto.vlds %spare[%c0] : *f32 -> $f32
            %h = pto.vcvt %z, %all {{rnd = "{mode}", sat = "SAT", part = "EVEN"}}
                : $f32, ?32 -> $f16
            pto.vsts %h, %dst[%c0], %halves : $f16, *f16, ?16"""
        return kernel(body, "f16", "f16")

    assert ptoc.verify(narrowing("R"), narrowing("A")).cause == "bytes"


def test_a_load_that_crosses_a_store_is_found_unless_pointers_never_alias():
    load, store, use = "%v = get %a at #0", "put #9 in %out at #0", "put %v in %out at #1"
    before, after = (
        scalar_kernel("", "\n".join([*ops, use])) for ops in ((store, load), (load, store))
    )
    verdict = ptoc.verify(before, after)
    assert verdict.case.args[0] is verdict.case.args[1]
    assert "%out: the same buffer as %a" in str(verdict) and "--no-alias" in str(verdict)
    assert ptoc.verify(before, after, no_alias=True)


def test_a_launch_in_place_on_which_before_races_is_no_counterexample():
    copy_in = next(line for line in COPY.splitlines() if "copy_gm_to_ubuf" in line)
    again = copy_in.replace("%src", "%spare").replace(
        "  pto", "%spare = pto.castptr %rows : i64 -> !pto.ptr<f32, ub>\npto", 1
    )
    scaled = with_scalar("vmuls", "2.0")
    early = scaled.replace("  pto.vecscope", f"{again}\n  pto.vecscope")
    assert ptoc.verify(scaled.replace("  return", f"{again}\n  return"), early)
    ordered = scaled.replace("  return", f"pto.barrier <PIPE_ALL>\n{again}\n  return")
    assert not ptoc.verify(ordered, early)


def test_shapes_cover_each_number_of_trips():
    loop = "scf.for %i = #0 to %n step #1000 {\n put %i in %out at #0\n }"
    program = Program(ptoc.parse(scalar_kernel(", %n: index", loop)))
    found = shapes(program, program, program.kernel(), {}, None)
    assert {0, 1, 2, 3} <= {len(range(0, shape.scalars[2], 1000)) for shape in found}


def test_a_given_case_is_judged():
    old, new = (Program(ptoc.parse(each)) for each in (COPY, with_scalar("vmaxs", "0.0")))
    for value, same in ((1, True), (-1, False)):
        case = Case("k", 1, (np.full(128, value, np.float32), np.zeros(64, np.float32)))
        assert verify_case(old, new, case).same == same
