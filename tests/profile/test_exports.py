"""Timelines, totals by type, and the CSVs of other chips and releases."""

import json
from pathlib import Path

import pytest

import ptoc
from tests.profile.captures import KERNEL_HEADER, US, column, keyed, mentions, write_csv

SAMPLES = Path(__file__).with_name("samples")
EPOCH_US = 1764246877073569
HARDWARE, COMMUNICATION = (1953 << 10 | track << 5 | 3 for track in (13, 16))


def totals(answer):
    return {row["name"]: (row["calls"], row["total_ns"]) for row in answer.records()}


def span(name, start, length, pid=1953, tid=2, **args):
    at = f"{EPOCH_US + start}.641"
    return {"name": name, "pid": pid, "tid": tid, "ts": at, "dur": length, "ph": "X", "args": args}


def task(name, start, length, kind, link=-1, pid=HARDWARE):
    return span(name, start, length, pid, **{"Task Type": kind, "connection_id": link})


def named(what, pid, tid, **args):
    return {"name": what, "pid": pid, "tid": tid, "ph": "M", "args": args}


SIZE = {"count": 50000, "data_type": "FP32", "alg_type": "MESH", "rank_size": 2}
EVENTS = [
    span("ProfilerStep#7", 0, 400) | {"cat": "cpu_op"},
    span("aten::mm", 1, 5) | {"cat": "cpu_op"},
    span("Node@launch", 6, 3, level="node", connection_id=5),
    span("Communication@hcom_allReduce_", 9, 3, level="hccl", connection_id=6),
    task("aclnnMm_MatMulCommon_MatMulV2", 10, 70.001, "AI_CORE", link=5),
    task("矩阵", 90, 10, "KERNEL_AIVEC"),
    task("NOTIFY_WAIT", 100, 200, "Notify Wait"),
    task("MEMCPY_ASYNC", 300, 20, "SDMA_SQE"),
    task("hcom_allReduce__1_0_1", 100, 100, "COMMUNICATION"),
    span("hcom_allReduce__1_0_1", 100, 100, COMMUNICATION, 0, connection_id=6, **SIZE),
    span("Memcpy", 110, 20, COMMUNICATION, 1, **{"task type": "Memcpy", "size(Byte)": 8}),
    span("Computing", 10, 70, pid=77),
    {"name": "HostToDevice5", "ph": "f", "id": "5", "pid": HARDWARE, "tid": 2, "ts": "1"},
    named("process_name", HARDWARE, 0, name="Ascend Hardware"),
    named("thread_name", COMMUNICATION, 0, name="Group tp Communication"),
]
KERNELS = {"aclnnMm_MatMulCommon_MatMulV2": (1, 70001), "矩阵": (1, 10 * US)}
TEXT = json.dumps(EVENTS, ensure_ascii=False)


def opened(path, content=TEXT, **options):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(content.encode() if isinstance(content, str) else content)
    return ptoc.profile.open(path, **options)


def test_the_sample_timeline():
    answer = ptoc.profile.open(SAMPLES / "trace_view.json").top()
    assert totals(answer) == {"ProjectionMatMul": (2, 120 * US), "BiasAdd": (1, 5 * US)}


def test_a_timeline_answers_every_question_about_time(tmp_path):
    profile = opened(tmp_path / "msprof_20260101000000.json", device=3)
    assert totals(profile.top(step=7)) == KERNELS
    assert column(profile.top(by="type"), "name") == ["MatMulV2", "矩阵"]
    assert column(profile.ask("矩阵的耗时"), "name") == ["矩阵"]
    assert column(profile.diagnose(), "time_ns", "time") == [80001, 100 * US, 20 * US, 109999]
    [collective] = profile.comm().records("bandwidth")
    assert list(collective.values()) == ["hcom_allReduce_", "tp", 1, 200000, 2, 2, 2]
    assert keyed(profile.dispatch(), "layer")["CANN"]["total_ns"] == 3 * US
    assert column(profile.steps(), "elapsed_ns") == [400 * US]


@pytest.mark.parametrize(
    "content",
    [
        json.dumps({"displayTimeUnit": "ns", "traceEvents": EVENTS}, indent=2),
        json.dumps(EVENTS[::-1]),
        json.dumps([span("aten::add", 0, 1) | {"cat": "cpu_op"}] * 3000 + EVENTS),
        TEXT.replace('.641"', ".641").replace(f'"{EPOCH_US // 1000}', str(EPOCH_US // 1000)),
        TEXT.encode("utf-8-sig"),
        TEXT.encode("utf-16"),
    ],
    ids=["object", "reversed", "host events first", "numeric times", "bom", "utf-16"],
)
def test_other_forms_of_a_timeline(tmp_path, content):
    profile = opened(tmp_path / "any.json", content)
    assert totals(profile.top()) == KERNELS
    assert column(profile.comm(), "total_ns") == [100 * US]
    assert column(profile.dispatch(), "elapsed_ns", "devices") == [310 * US]


@pytest.mark.parametrize("end", ["", ",\n"])
def test_a_list_that_was_left_open_is_read_with_a_note(tmp_path, end):
    answer = opened(tmp_path / "trace_view.json", TEXT[:-1] + end).top()
    assert totals(answer) == KERNELS
    assert mentions(answer.notes, "no closing bracket")


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (TEXT[:700], "cut short"),
        (TEXT[:-2], "cut short after event 14"),
        (TEXT.replace("70.001", "9" * 5000), "256 digits"),
        (TEXT.replace("70.001", "1e" + "9" * 30), "malformed"),
        (TEXT.replace("70.001", "[" * 9000 + "]" * 9000), "levels deep"),
        (TEXT + "]", "malformed"),
        (json.dumps([*EVENTS, 5]), "event 16 is malformed"),
        (json.dumps([task("Add", 0, -1, "AI_CORE")]), "event 1 is malformed"),
        (json.dumps([task("Add", 0, "long", "AI_CORE")]), "event 1 is malformed"),
        (json.dumps(EVENTS[:2]), "no task of an Ascend device"),
    ],
    ids=range(10),
)
def test_a_damaged_timeline_is_refused(tmp_path, content, message):
    with pytest.raises(ptoc.InputError, match=f"trace_view.json.*{message}"):
        opened(tmp_path / "trace_view.json", content)


def test_devices_are_told_apart_by_their_labels(tmp_path):
    events = [task("Add", 0, pid, "AI_CORE", pid=pid) for pid in (10, 20)]
    events += [named("process_labels", pid, 0, labels=f"NPU {pid // 5}") for pid in (10, 20)]
    profile = opened(tmp_path / "trace_view.json", json.dumps(events), device=4)
    assert totals(profile.top()) == {"Add": (1, 20 * US)}


def test_a_run_counts_once_whatever_it_was_exported_as(tmp_path):
    run = tmp_path / "host_1_ascend_pt"
    output = run / "PROF_1" / "mindstudio_profiler_output"
    output.mkdir(parents=True)
    (output / "op_statistic_20260101000000.csv").write_bytes(
        (SAMPLES / "op_statistic.csv").read_bytes()
    )
    assert "Add" in totals(ptoc.profile.open(tmp_path).top())
    for number, part in enumerate((EVENTS[:5], EVENTS[5:])):
        (output / f"msprof_slice_{number}_20260101000000.json").write_text(json.dumps(part))
    (output / "task_time_20260101000000.json").write_text(json.dumps(EVENTS))
    assert totals(ptoc.profile.open(tmp_path).top()) == KERNELS
    whole = opened(run / "ASCEND_PROFILER_OUTPUT" / "trace_view.json")
    assert ptoc.profile.open(tmp_path).files == whole.files


def test_the_sample_statistics():
    profile = ptoc.profile.open(SAMPLES / "op_statistic.csv")
    assert totals(profile.top(by="type")) == {"MatMulV2": (10, 600 * US), "Add": (40, 200 * US)}
    assert column(profile.top(sort="max", core="vector"), "max_ns") == [7 * US]
    assert column(profile.ask("How long does Add take?"), "total_ns") == [200 * US]
    assert column(profile.diagnose(), "share") == [0.75, 0.25]
    answer = profile.top(percentiles=[99])
    assert column(answer, "p99_ns") == [None, None] and mentions(answer.notes, "percentiles need")
    for answer in (profile.steps(), profile.dispatch(), profile.comm(), profile.memory()):
        assert answer.records() == [] and answer.notes


def test_statistics_of_several_models_in_another_unit(tmp_path):
    path = tmp_path / "types.csv"
    path.write_text(
        "Model Name;OP Type;Core Type;Count;Total Time(ns)\n"
        "a;Add;AI_CORE;2;1500\nb;Add;AI_CORE;1;500\nb;Sort;AI_CPU;1;9000\nTotal;;;4;11000\n"
    )
    profile = ptoc.profile.open(path)
    assert totals(profile.top()) == {"Sort": (1, 9000), "Add": (3, 2000)}
    assert column(profile.diagnose(), "class") == ["AI CPU fallback", "unknown"]
    changes = keyed(profile.compare(ptoc.profile.open(SAMPLES / "op_statistic.csv")), "name")
    assert changes["Add"]["verdict"] == "slower"


def test_the_sample_of_another_chip():
    answer = ptoc.profile.open(SAMPLES / "op_summary_other_chip.csv").diagnose()
    assert column(answer, "time_ns", "time") == [400 * US, 0, 0, 30 * US]
    assert column(answer, "subject", "recommendations") == ["blur", "idle device"]
    assert mentions(answer.notes, "not identified")


@pytest.mark.parametrize(
    ("heading", "scale"),
    [("Start Time", 1), ("Start Time", 1000), ("Start Time(ns)", 1000), ("Start Time [ms]", 0.001)],
)
def test_start_times_in_any_unit_or_none(tmp_path, heading, scale):
    header = [heading if "Start" in name else name for name in KERNEL_HEADER]
    rows = [["Add", "Add", "AI_CORE", round(start * scale, 3), 100] for start in (5000, 5110, 5330)]
    profile = ptoc.profile.open(write_csv(tmp_path / "a.csv", [header, *rows]))
    assert column(profile.diagnose(), "time_ns", "time") == [300 * US, 0, 0, 130 * US]


def test_the_sample_of_small_blocks():
    answer = ptoc.profile.open(SAMPLES / "op_summary_small_blocks.csv").diagnose()
    [advice] = answer.records("recommendations")
    assert "6,000 blocks of 4.00 KiB" in advice["evidence"]
    assert "fewer and larger" in advice["action"] and "double-buffer" not in advice["action"]


def test_the_sample_of_a_faster_memory():
    profile = ptoc.profile.open(SAMPLES / "kernel_details_950dt.csv")
    assert column(profile.diagnose(), "efficiency") == [None]
    assert mentions(profile.diagnose().notes, "not A5", "1695 GB/s", "--chip")
    answer = profile.diagnose(chip="950DT")
    assert column(answer, "memory_share", "work") == [pytest.approx(1695.4 / 4000, abs=1e-4)]
    assert not mentions(answer.notes, "--chip")
