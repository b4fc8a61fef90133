import random
from itertools import product

import pytest

import ptoc
from ptoc.analysis.memory.addresses import Addresses
from ptoc.analysis.registers.masks import KnownMasks
from ptoc.analysis.scalars.affine import can_reach
from tests.passes.vector_code import M, P, V, kernel, load, named, store


def analyse(body, arguments=""):
    module = ptoc.parse(kernel(body, arguments))
    masks = KnownMasks(module)
    return module, Addresses(lambda mask: masks.of(mask).possible)


def test_reachability_agrees_with_enumeration():
    rng, answers = random.Random(1), set()
    for _ in range(500):
        lows = [rng.randint(-3, 3) for _ in range(rng.randint(0, 3))]
        terms = [(rng.randint(-40, 40), (low, low + rng.randint(0, 3))) for low in lows]
        least = rng.randint(-100, 100)
        most = least + rng.randint(0, 10)
        choices = product(*([c * n for n in range(low, high + 1)] for c, (low, high) in terms))
        expected = any(least <= sum(choice) <= most for choice in choices)
        assert can_reach(terms, (least, most)) == expected
        answers.add(expected)
    assert answers == {True, False}


def test_an_address_counts_iterations():
    module, addresses = analyse(
        f"""scf.for %i = %c8_i16 to %c32_i16 step %c4_i16 : i16 {{
          %wide = arith.index_cast %i : i16 to index
          %row = arith.divui %wide, %c4 : index
          %at = arith.muli %row, %c24 : index
          {load("x", "%q[%at]")} }}"""
    )
    start = addresses.footprint(named(module, "pto.vlds")[0]).start
    assert (start.constant, start.terms) == (65536 + 192, {named(module, "scf.for")[0]: 96})
    assert addresses.alignment(start) == 32
    assert addresses.bounds(start) == (65728, 65728 + 5 * 96)


def test_a_carried_pointer_is_followed_through_and_past_its_loop():
    module, addresses = analyse(
        f"""%end = scf.for %i = %c0 to %c4 step %c1 iter_args(%at = %q) -> ({P}) {{
          %x, %next = pto.vlds %at[%c64] : {P} -> {V}, {P}
          scf.yield %next : {P} }}
        {load("y", "%end[%c0]")}"""
    )
    inside, after = (addresses.footprint(op).start for op in named(module, "pto.vlds"))
    assert addresses.bounds(inside) == (65536, 65536 + 768)
    assert addresses.bounds(after) == (65536 + 1024, 65536 + 1024)


@pytest.mark.parametrize(("factor", "followed"), [(4096, True), (8192, False)])
def test_narrow_arithmetic_is_followed_only_if_it_cannot_wrap(factor, followed):
    module, addresses = analyse(
        f"""scf.for %i = %c0_i16 to %c8_i16 step %c1_i16 : i16 {{
          %product = arith.muli %i, %c{factor}_i16 : i16 }}"""
    )
    terms = addresses.of(named(module, "arith.muli")[0].results[0]).terms
    assert (named(module, "scf.for")[0] in terms) == followed


def test_a_counter_that_wraps_has_no_known_trip_count():
    module, addresses = analyse("scf.for %i = %c0_i16 to %c32767_i16 step %c64_i16 : i16 {}")
    assert addresses.trips(named(module, "scf.for")[0]) == (0, 1 << 16)


@pytest.mark.parametrize(
    ("ahead", "same", "across"),
    [(0, True, False), (64, False, True), (8, True, True), (256, False, False)],
)
def test_aliasing_within_and_across_iterations(ahead, same, across):
    module, addresses = analyse(
        f"""scf.for %i = %c0 to %c256 step %c64 {{
          %at = arith.addi %i, %c{ahead} : index
          {load("x", "%p[%i]")} {store("x", "%p[%at]")} }}"""
    )
    reader, writer, loop = (named(module, n)[0] for n in ("pto.vlds", "pto.vsts", "scf.for"))
    assert addresses.may_alias(writer, reader) == same
    assert addresses.may_alias_across(writer, reader, loop) == across
    assert not addresses.may_alias_across(reader, writer, loop)


def test_an_unknown_of_the_loop_differs_between_iterations():
    module, addresses = analyse(
        f"""scf.for %i = %c0 to %c4 step %c1 {{
          %square = arith.muli %i, %i : index
          %row = arith.muli %square, %c64 : index
          %next = arith.addi %row, %c64 : index
          {load("x", "%p[%row]")} {store("x", "%p[%next]")} }}"""
    )
    reader, writer, loop = (named(module, n)[0] for n in ("pto.vlds", "pto.vsts", "scf.for"))
    assert not addresses.may_alias(writer, reader)
    assert addresses.may_alias_across(writer, reader, loop)


@pytest.mark.parametrize(("pattern", "aliases"), [("PAT_VL8", False), ("PAT_VL16", True)])
def test_a_known_mask_narrows_a_store(pattern, aliases):
    module, addresses = analyse(
        f'{load("x", "%p[%c8]")} %m = pto.pset_b32 "{pattern}" : {M}\n{store("x", "%p[%c0]", "%m")}'
    )
    assert addresses.may_alias(*named(module, "pto.vlds"), *named(module, "pto.vsts")) == aliases


@pytest.mark.parametrize(
    ("first", "aliases"), [("%c0_i32", False), ("%c1_i32", True), ("%n", True)]
)
def test_a_gather_reaches_as_far_as_its_indices(first, aliases):
    module, addresses = analyse(
        f"""%indices = pto.vci {first} : i32 -> !pto.vreg<64xi32>
        %x = pto.vgather2 %q, %indices, %all : {P}, !pto.vreg<64xi32>, {M} -> {V}
        {store("x", "%q[%c64]")} {store("x", "%p[%c0]")}""",
        "%n: i32",
    )
    (gather,), (above, below) = named(module, "pto.vgather2"), named(module, "pto.vsts")
    assert addresses.may_alias(gather, above) == aliases
    assert not addresses.may_alias(gather, below)
