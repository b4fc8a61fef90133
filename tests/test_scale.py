"""Kernels near the stated limits give a result, or a refusal before the work starts."""

import pytest

import ptoc

BODY = """%all = pto.pset_b16 "PAT_ALL" : !pto.mask<b16>
%x = pto.vlds %p[%c0] : !pto.ptr<f16, ub> -> !pto.vreg<128xf16>
%y = pto.vabs %x, %all : !pto.vreg<128xf16>, !pto.mask<b16> -> !pto.vreg<128xf16>
pto.vsts %y, %p[%far], %all : !pto.vreg<128xf16>, !pto.ptr<f16, ub>, !pto.mask<b16>
"""


def nest(depth, trips, scope=("pto.vecscope {", "}")):
    loops = "".join(f"scf.for %i{level} = %c0 to %n step %c1 {{\n" for level in range(depth))
    return f"""func.func @k(%p: !pto.ptr<f16, ub>) attributes {{pto.entry}} {{
      %c0 = arith.constant 0 : index
      %c1 = arith.constant 1 : index
      %far = arith.constant 512 : index
      %n = arith.constant {trips} : index
      {scope[0]} {loops} {BODY} {"}" * depth} {scope[1]}
      return
    }}"""


def test_a_deep_nest_is_optimized_and_costed():
    source = nest(24, 3)
    before, after = ptoc.cost(source), ptoc.cost(ptoc.optimize(source).module)
    assert before.counts["pto.vabs"] == 3**24
    assert after.vector_cycles <= before.vector_cycles


@pytest.mark.parametrize(
    ("source", "limit"),
    [(nest(2, 1000), "3,000,000; 'ptoc verify --trials 1' allows"), (nest(3, 1000), "20,000,000")],
)
def test_verify_refuses_a_long_run_from_its_forecast(source, limit):
    with pytest.raises(ptoc.Error, match=f"takes about [0-9,]+ steps, and the limit is {limit}"):
        ptoc.verify(source, source)


def test_a_marked_loop_is_costed_as_the_vecscope_that_it_is():
    carrier = ("scf.for %once = %c0 to %c1 step %c1 {", "} {llvm.loop.aivector_scope}")
    assert ptoc.cost(nest(1, 8, carrier)).vector_cycles == ptoc.cost(nest(1, 8)).vector_cycles > 0
