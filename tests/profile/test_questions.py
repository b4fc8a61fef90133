"""The fixed questions, on a run whose figures can be worked out by hand."""

from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import ptoc
from ptoc.profile import MatmulShape
from ptoc.profile.queries.timeline import Intervals
from ptoc.profile.shapes import matmul_of, parse_tensors
from tests.profile.captures import US, Database, column, keyed, mentions


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ({}, [("aclnnMm_MatMulV3", 600), ("Sort7", 100), ("aclnnAdd_Add", 60)]),
        ({"by": "type", "limit": 2}, [("MatMulV3", 600), ("Sort", 100)]),
        ({"by": "shape", "match": "add"}, [(f"Add {n},8", 20) for n in (1, 2, 3)]),
        ({"by": "type", "sort": "calls", "limit": 1}, [("Add", 60)]),
        ({"by": "type", "sort": "mean", "reverse": True, "limit": 1}, [("Add", 60)]),
        ({"by": "type", "exclude": ["matmul", "add"]}, [("Sort", 100)]),
        ({"by": "type", "core": "aicpu"}, [("Sort", 100)]),
        ({"by": "type", "step": 2, "limit": 1}, [("MatMulV3", 400)]),
        ({"match": "it's 100%"}, []),
    ],
)
def test_top(training, options, expected):
    rows = training.top(**options).records()
    assert [(row["name"], row["total_ns"] // US) for row in rows] == expected


@pytest.mark.parametrize(
    "options", [{"by": "colour"}, {"limit": 0}, {"limit": "3"}, {"step": "1; --"}, {"core": "gpu"}]
)
def test_top_refuses_bad_options(training, options):
    with pytest.raises(ptoc.InputError, match=next(iter(options))):
        training.top(**options)


def test_top_lists_twenty_rows_unless_told(tmp_path):
    run = Database()
    for i in range(25):
        run.kernel(f"op{i}", 0, i)
    profile = run.open(tmp_path)
    assert (len(profile.top().records()), len(profile.top(limit=None).records())) == (20, 25)


def test_the_shown_sql_gives_the_answer(training):
    answer = training.top()
    [query] = answer.sql
    assert [row[:3] for row in training.sql(query).table().rows] == [
        row[:3] for row in answer.table().rows
    ]


def test_comm_leaves_out_what_compute_hides(training):
    rows = keyed(training.comm(), "name")
    reduce = rows["hcom_allReduce_"]
    assert (reduce["group"], reduce["total_ns"], reduce["exposed_ns"]) == (
        "world",
        340 * US,
        300 * US,
    )
    assert column(training.comm(match="allgather"), "total_ns") == [40 * US]


def test_collectives_find_their_device_through_their_tasks(tmp_path):
    run = Database()
    for device, arrival in enumerate((10, 70)):
        run.kernel("Add", 0, arrival, device=device)
        run.task(arrival, 100, "NOTIFY_WAIT", device=device, link=device)
        run.collective("hcom_allReduce__1_0_1", arrival, 100, connectionId=device)
    answer = run.open(tmp_path).comm()
    assert column(answer, "exposed_comm_ns", "ranks") == [90, 30]
    assert mentions(answer.findings, "slowest is device 1")


def test_gaps_say_whether_the_launch_was_late(tmp_path):
    run = Database().launch(1, 0, 5).launch(2, 150, 160)
    run.kernel("First", 10, 20)
    run.kernel("Queued", 50, 60, link=1)
    run.kernel("Late", 170, 180, link=2)
    gaps = run.open(tmp_path).dispatch().records("gaps")
    found = [(gap["next"], gap["at_ns"], gap["idle_ns"], gap["launched_late"]) for gap in gaps]
    assert found == [("Late", 50, 110, True), ("Queued", 10, 30, False)]


def test_a_gap_is_named_after_what_ends_it(tmp_path):
    run = Database()
    run.kernel("Add", 0, 10)
    run.kernel("allreduceAicpuKernel", 50, 60, core="AI_CPU")
    run.task(90, 100, "MEMCPY_ASYNC")
    run.collective("hcom_allGather__1_0_1", 120, 130, "hcom_allGather_")
    gaps = column(run.open(tmp_path).dispatch(), "next", "gaps")
    assert gaps == ["a collective", "a copy", "hcom_allGather_"]


def test_steps(training):
    figures = ("step", "kernels", "compute_ns", "exposed_comm_ns", "idle_ns")
    assert [[row[name] for name in figures] for row in training.steps().records()] == [
        [1, 5, 280 * US, 170 * US, 550 * US],
        [2, 5, 480 * US, 170 * US, 350 * US],
    ]
    assert mentions(training.steps(step=9).notes, "no step 9")


def test_a_capture_without_steps_is_one_step(tmp_path):
    run = Database()
    run.kernel("Add", 5, 25)
    answer = run.open(tmp_path).steps()
    assert (column(answer, "step"), column(answer, "elapsed_ns")) == ([None], [20])
    assert mentions(answer.notes, "STEP_TIME", "step()")


def test_memory_blames_what_is_live_at_the_peak(training):
    answer = training.memory()
    assert column(answer, "allocated_bytes") == [700]
    held = {name: row["at_peak_bytes"] for name, row in keyed(answer, "name", "operators").items()}
    assert list(held.items()) == [("aten::mm", 600), ("aten::add", 100), ("aten::sort", 0)]


def test_memory_pairs_canns_allocations_with_their_releases(tmp_path):
    run = Database()
    events = [("a", "allocate", 1, 8, 8), ("a", "release", 1, 8, 0), ("b", "allocate", 1, 5, 5)]
    for time, (name, kind, address, size, total) in enumerate(
        [*events, ("c", "allocate", 2, 4, 9)]
    ):
        sizes = {"addr": address, "size": size, "totalAllocate": total}
        run.add("NPU_OP_MEM", operatorName=name, type=kind, timestampNs=time, **sizes)
    assert column(run.open(tmp_path).memory(), "at_peak_bytes", "operators") == [5, 4, 0]


def test_schema_tells_how_a_file_differs(tmp_path):
    run = Database().add("API", startNs=0, endNs=1, depth=0).add("status_info", key=1)
    run.add("COMPUTE_TASK_INFO", name="Add", block_dim=8)
    profile = run.open(tmp_path)
    differences = [" ".join(row) for row in profile.schema().table("differences").rows]
    assert mentions(differences, "CANN_API is called API")
    assert mentions(differences, "CANN_API adds depth")
    assert mentions(differences, "blockNum is called block_dim")
    assert mentions(differences, "status_info extra")
    assert mentions(differences, "TASK_PMU_INFO absent", "PipeUtilization")
    assert column(profile.schema(tables="compute_task_info"), "field") == ["name", "block_dim"]
    with pytest.raises(ptoc.InputError, match="did you mean TASK"):
        profile.schema(tables="TASKS")


def test_a_block_dim_that_is_text_yields_to_block_num(tmp_path):
    run = Database()
    run.task(0, 100 * US, key=0)
    described = {"name": "Add", "taskType": "AI_VECTOR_CORE", "blockDim": 1, "blockNum": 48}
    run.add("COMPUTE_TASK_INFO", globalTaskId=0, **described)
    answer = run.open(tmp_path).diagnose(chip="910B1")
    assert column(answer, "subject", "recommendations") == ["Add"]


def test_compare_goes_by_the_time_of_a_call(tmp_path):
    profiles = []
    before = {"Mul": [100], "Add": [50], "Exp": [10], "Cast": [7]}
    after = {"Mul": [40], "Add": [80], "Exp": [10, 10], "Fused": [5]}
    for side, kernels in enumerate((before, after)):
        run = Database()
        for name, durations in kernels.items():
            for duration in durations:
                run.kernel(name, 0, duration)
        profiles.append(run.open(tmp_path / str(side)))
    answer = profiles[0].compare(profiles[1])
    assert [(r["name"], r["change_ns"], r["verdict"]) for r in answer.records()] == [
        ("Mul", -60, "faster"),
        ("Add", 30, "slower"),
        ("Exp", 10, "more calls"),
        ("Cast", -7, "gone"),
        ("Fused", 5, "new"),
    ]
    assert keyed(answer, "part", "totals")["elapsed"]["change"] == -0.2


def test_matmuls(training):
    shape = {"m": 1024, "n": 2048, "k": 512, "dtype": "f16", "transpose_b": True}
    assert training.matmuls() == (MatmulShape(**shape, calls=2, total_ns=600 * US),)


@pytest.mark.parametrize(
    ("inputs", "output", "layout", "expected"),
    [
        ("3,5;5,7;7", "3,7", "ND", (3, 7, 5, False, False, 1)),
        ("5,3;5,7", "3,7", "ND", (3, 7, 5, True, False, 1)),
        ("4,5,3;7,5", "4,3,7", "ND", (3, 7, 5, True, True, 4)),
        ("4,2,16,16;4,3,16,16", "3,2,16,16", "FRACTAL_NZ", (32, 48, 64, False, True, 1)),
        ("3,5;6,7", "3,7", "ND", None),
        ("N/A", "N/A", "N/A", None),
    ],
)
def test_transposes_follow_from_shapes(inputs, output, layout, expected):
    tensors = (parse_tensors(text, "DT_BF16", f"{layout};{layout}") for text in (inputs, output))
    found = matmul_of(*tensors)
    fields = ("m", "n", "k", "transpose_a", "transpose_b", "batch")
    assert (found and tuple(getattr(found, name) for name in fields)) == expected


SPANS = st.lists(st.tuples(st.integers(0, 40), st.integers(0, 40)), max_size=8)


@settings(deadline=None, database=None)
@given(SPANS, SPANS)
def test_intervals_agree_with_sets_of_ticks(one, other):
    a, b = ({tick for span in spans for tick in range(*span)} for spans in (one, other))
    x, y = (Intervals.union_of([s for s, _ in v], [e for _, e in v]) for v in (one, other))
    assert (x.length, (x | y).length, x.outside(y)) == (len(a), len(a | b), len(a - b))
    assert x.gaps().length == x.span - len(a)


def test_threads_can_share_a_profile(training):
    questions = [training.top, training.diagnose, training.dispatch, training.comm] * 4
    serial = [question().to_json() for question in questions]
    with ThreadPoolExecutor(8) as pool:
        assert list(pool.map(lambda question: question().to_json(), questions)) == serial


def test_percentiles_are_of_single_calls_over_all_ranks(tmp_path):
    for rank in (0, 1):
        run = Database()
        for length in range(1 + rank, 102, 2):
            run.kernel("Even", 0, length * US)
        run.kernel("Spiky", 0, (1 + 200 * rank) * US)
        run.write(tmp_path / f"rank{rank}" / "msprof_1.db")
    profile = ptoc.profile.open(tmp_path)
    even = profile.top(percentiles=True).records()[0]
    assert [even[f"p{n}_ns"] for n in (50, 90, 95, 99)] == [51 * US, 91 * US, 96 * US, 100 * US]
    assert column(profile.top(sort="p99", limit=1), "name") == ["Spiky"]
    assert list(profile.top().records()[0]) == ["name", "calls", "total_ns"]


def test_a_ratio_is_averaged_over_time_and_a_time_is_summed(tmp_path):
    run = Database()
    for length, ratio in ((10, 0.2), (30, 0.6)):
        run.kernel(
            "Add", 0, length, metrics={"aiv_vec_ratio": ratio, "aiv_vec_time": length * ratio}
        )
    profile = run.open(tmp_path)
    assert column(profile.top(metric="vec ratio"), "vec_ratio") == [0.5]
    assert column(profile.top(metric="aiv_vec_time(us)"), "aiv_vec_time_ns") == [20]
    assert mentions(profile.top(metric="mte9_ratio").notes, "the profile has aiv_vec_ratio")


def test_the_bandwidth_of_collectives(tmp_path):
    run = Database().add("ENUM_HCCL_DATA_TYPE", id=11, name="BFP16")
    run.kernel("Add", 0, 10)
    sized = {"count": 10**6, "dataType": 11, "rankSize": 8}
    run.collective("a", 0, 100 * US, **sized).collective("b", 0, 300 * US, **sized)
    run.collective("c", 0, 200 * US, "hcom_allGather_", **sized)
    run.collective("d", 0, 50 * US, "hcom_send_", **sized | {"count": 0})
    answer = run.open(tmp_path).comm()
    assert [list(row.values())[2:] for row in answer.records("bandwidth")] == [
        [2, 4 * 10**6, 10, 20, 17.5],
        [1, 2 * 10**6, 10, 10, 70],
    ]
    assert mentions(answer.notes, "bandwidth of 1 collective", "count")


WRONG = [None, 1.5, True, b"x", "x", [], [None], {"a": []}, object()]
ARGUMENTS = {
    "top": "by sort reverse limit match exclude core step percentiles metric",
    "comm": "match limit",
    "dispatch": "limit",
    "steps": "step limit",
    "memory": "limit",
    "schema": "tables",
    "sql": "query",
    "ask": "question",
    "diagnose": "chip by match limit",
    "compare": "after",
    "compare_model": "kernel",
}


@pytest.mark.parametrize("method", ARGUMENTS)
def test_an_argument_of_any_type_gives_an_answer_or_ptocs_error(training, method):
    for name in ARGUMENTS[method].split():
        for value in WRONG:
            with suppress(ptoc.Error):
                getattr(training, method)(**{name: value})
        with pytest.raises(ptoc.Error):
            getattr(training, method)(**{name: object()})


@pytest.mark.parametrize("name", ["path", "rank", "device", "progress"])
def test_open_refuses_arguments_of_the_wrong_type(training_path, name):
    for value in (1.5, b"x", "x\0", [], object()):
        with pytest.raises(ptoc.Error):
            ptoc.profile.open(**{"path": training_path, name: value})
