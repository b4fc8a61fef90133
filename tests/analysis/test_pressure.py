import ptoc
from ptoc.analysis.registers.pressure import Pressure, peak_pressure
from tests.passes.vector_code import V, compute, kernel, load, scope_of, store


def pressure(body, **options):
    return peak_pressure(scope_of(ptoc.parse(kernel(body))), **options)


def test_a_result_takes_the_register_of_its_last_operand():
    body = load("a", "%p[%c0]") + load("b", "%p[%c64]") + compute("c", "vadd", "a", "b")
    assert pressure(body + store("c", "%q[%c0]")) == Pressure(vectors=2, masks=1)
    assert pressure(body + "".join(store(name, "%q[%c0]") for name in "abc")).vectors == 3


def test_a_bitcast_is_the_same_register():
    body = load("a", "%p[%c0]") + f"%b = pto.vbitcast %a : {V} -> {V}\n"
    assert pressure(body + store("a", "%q[%c0]") + store("b", "%q[%c64]")).vectors == 1


def test_what_a_loop_reads_lasts_through_it():
    inside = store("a", "%q[%i]") + load("b", "%p[%i]") + store("b", "%t[%i]")
    body = load("a", "%p[%c0]") + f"scf.for %i = %c0 to %c256 step %c64 {{ {inside} }}"
    assert pressure(body).vectors == 2


def test_invariants_count_as_hoisted():
    names = ("vabs", "vneg", "vexp")
    inside = "".join(compute(name, name, "a") + store(name, "%q[%i]") for name in names)
    body = load("a", "%p[%c0]") + f"scf.for %i = %c0 to %c256 step %c64 {{ {inside} }}"
    assert (pressure(body, as_written=True).vectors, pressure(body).vectors) == (2, 3)


def test_equal_ops_count_as_merged():
    names = ("vabs", "vneg", "vexp", "vsqrt") * 2
    work = [compute(f"r{n}", name, "a") + store(f"r{n}", "%q[%c0]") for n, name in enumerate(names)]
    body = load("a", "%p[%c0]") + "".join(work)
    assert (pressure(body, as_written=True).vectors, pressure(body).vectors) == (2, 4)


def test_code_that_is_over_a_limit_may_not_get_worse():
    assert Pressure(32, 7).fits()
    assert not Pressure(33, 7).fits()
    assert Pressure(40, 7).fits(Pressure(40, 1))
    assert not Pressure(33, 8).fits(Pressure(40, 1))
