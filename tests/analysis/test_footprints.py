"""Footprints of copies and loop nests, and the liveness of UB."""

from ptoc.analysis.memory.footprints import GM, Footprints
from ptoc.analysis.memory.liveness import Liveness
from ptoc.analysis.memory.shapes import ALL_BYTES, byte_range
from tests.tile_code import branch, compute, function_of, kernel, load, loop, ops_named, store

LOAD, STORE = "copy_gm_to_ubuf", "copy_ubuf_to_gm"
RUN_TIME_SIZE = """%some = arith.maxsi %n, %c0 : index
  %m = arith.minsi %some, %c256 : index
  %m64 = arith.index_cast %m : index to i64
  %bytes = arith.muli %m64, %l4 : i64"""


def test_a_masked_nest_reads_and_writes_only_its_elements():
    function = function_of(kernel(compute(1024, 0, elements=100)))
    footprints, (scope,) = Footprints(function), ops_named(function, "vecscope")
    assert footprints.may_read(scope) == byte_range(0, 400)
    assert footprints.may_write(scope) == footprints.must_write(scope) == byte_range(1024, 1424)
    assert footprints.of(scope)[0].bytes == byte_range(0, 512)


def test_a_run_time_size_may_write_but_need_not():
    function = function_of(kernel(RUN_TIME_SIZE, compute(1024, 0, elements="%m")))
    footprints, (scope,) = Footprints(function), ops_named(function, "vecscope")
    assert footprints.may_write(scope) == byte_range(1024, 2048)
    assert footprints.must_write(scope) == 0


def test_loop_registers_add_rows_to_a_copy():
    sizes = "pto.set_loop_size_outtoub %l1, %l{} : i64, i64"
    strides = "pto.set_loop1_stride_outtoub %l64, %l512 : i64, i64"
    copy = load("%x", 0, 32)
    body = (strides, sizes.format(2), copy, sizes.format(1), load("%x", 0, 32))
    function = function_of(kernel(*body, branch(sizes.format(3)), load("%x", 0, 32)))
    footprints = Footprints(function)
    found = [footprints.may_write(op) for op in ops_named(function, LOAD)]
    assert found == [byte_range(0, 32) | byte_range(512, 544), byte_range(0, 32), ALL_BYTES]


def test_rows_of_gm_meet_only_where_they_overlap():
    def meet(step, other="%y", **options):
        copies = (store(0, each, 256, "%tat", rows=4, stride=4096) for each in ("%y", other))
        function = function_of(kernel(loop(*copies, trips="%c16", step=step)))
        footprints, (outer,) = Footprints(function), ops_named(function, "scf.for")
        return footprints.meet(*footprints.of(outer, GM), outer, **options)

    assert not meet(64)
    assert meet(32) and meet(128)
    assert meet(64, "%z") and not meet(64, "%z", no_alias=True)


def readers(*body, scratch_ub=True):
    """The names of the ops that read what the first vecscope writes."""
    function = function_of(kernel(*body))
    first = ops_named(function, "vecscope")[0]
    return {op.name for op in Liveness(function, scratch_ub=scratch_ub).readers(first)}


def test_a_store_is_dead_once_it_is_covered():
    first, last = compute(1024, 0), store(1024, "%y")
    assert readers(first, last) == {f"pto.{STORE}"}
    assert not readers(first, load("%x", 1024), last)
    assert not readers(first, branch(load("%x", 1024), compute(1024, 0)), last)
    assert readers(first, load("%x", 1024, 992), last)
    assert readers(first, branch(load("%x", 1024)), last)
    assert readers(first, loop(load("%x", 1024)), last)
    assert not readers(first, loop(load("%x", 1024), trips="%c2"), last)


def test_ub_outlives_the_function_unless_it_is_scratch():
    assert not readers(compute(1024, 0))
    assert readers(compute(1024, 0), scratch_ub=False) == {"func.return"}
    assert not readers(compute(1024, 0), load("%x", 1024), scratch_ub=False)


def test_a_later_iteration_reads():
    assert readers(loop(store(1024, "%y"), compute(1024, 0)))
    assert not readers(loop(store(1024, "%y"), compute(1024, 0), trips="%c1"))
    assert not readers(loop(load("%x", 1024), store(1024, "%y"), compute(1024, 0)))


def test_run_time_sizes_cover_each_other():
    first, copy = compute(1024, 0), load("%x", 1024, "%bytes")
    assert not readers(RUN_TIME_SIZE, first, copy, compute(2048, 1024, elements="%m"))
    again = compute(1024, 0, elements="%m")
    assert not readers(RUN_TIME_SIZE, first, again, store(1024, "%y", "%bytes"))
    assert readers(RUN_TIME_SIZE, first, again, store(1024, "%y"))
    assert readers(RUN_TIME_SIZE, first, copy, compute(2048, 1024))


def test_an_earlier_iteration_may_have_had_a_smaller_size():
    size = RUN_TIME_SIZE.replace("%n", "%t")
    body = (size, store(1024, "%y", "%bytes"), compute(1024, 0), load("%x", 1024, "%bytes"))
    assert readers(loop(*body))


def test_live_bytes():
    function = function_of(kernel(load("%x", 0), compute(1024, 0), store(1024, "%y", 512)))
    liveness = Liveness(function, scratch_ub=True)
    live = [liveness.live_after(op) for op in ops_named(function, LOAD, "vecscope", STORE)]
    assert live == [byte_range(0, 1024), byte_range(1024, 1536), 0]
