"""Files as users have them: re-saved, damaged, in use, and in directories."""

import re
import shutil
import sqlite3
from contextlib import closing

import pytest

import ptoc
from tests.profile.captures import (
    KERNEL_HEADER,
    US,
    Database,
    column,
    mentions,
    training_run,
    write_csv,
)

CLEAN = (
    "Name,Type,Accelerator Core,Start Time(us),Duration(us),Block Dim,aiv_vec_ratio\n"
    "加法,Add,AI_VECTOR_CORE,1760000000000000.001,1234.5,48,0.9\n"
    "Mul,Mul,AI_VECTOR_CORE,1760000000001234.504,2.125,48,0.5\n"
    "hcom_allReduce__1_0_1,hcom_allReduce_,HCCL,1760000000002000.000,10,0,N/A\n"
)
HEADER, BODY = CLEAN.split("\n", 1)
SUMMARY = "Op Name,OP Type,Task Type,Task Start Time(us),Task Duration(us),Block Num,aiv_vec_ratio"
RESAVED = {
    "bom": CLEAN.encode("utf-8-sig"),
    "utf-16": CLEAN.encode("utf-16"),
    "utf-16 tabs": CLEAN.replace(",", "\t").replace("\n", "\r\n").encode("utf-16"),
    "gbk": CLEAN.encode("gbk"),
    "semicolons": CLEAN.replace(",", ";").encode(),
    "decimal commas": CLEAN.replace(",", ";").replace(".", ",").encode(),
    "sep line": ("sep=;\n" + CLEAN.replace(",", ";")).encode(),
    "crlf": CLEAN.replace("\n", "\r\n").encode(),
    "empty rows": CLEAN.replace("\n", "\n\n,,,,,,\n").encode(),
    "title": f"性能数据, run 3\n\n{CLEAN}".encode(),
    "upper case": f"{HEADER.upper()}\n{BODY}".encode(),
    "spaces": CLEAN.replace(",", " , ").replace("(us)", " (µs)").encode(),
    "grouped digits": CLEAN.replace("1234.5,", '"1,234.5",').encode(),
    "mixed marks": CLEAN.replace(",", ";").replace("4.5;", "4,5;").replace("2.1", "2,1").encode(),
    "trailing commas": CLEAN.replace("\n", ",\n").encode(),
    "no final newline": CLEAN.strip().encode(),
    "tab after the time": re.sub(r"(176\d+\.\d+)", '"\\1\t"', CLEAN).encode(),
    "op_summary": f"{SUMMARY}\n{BODY}".encode(),
}


def opened(tmp_path, content, name="profile.csv"):
    (tmp_path / name).write_bytes(content)
    return ptoc.profile.open(tmp_path / name)


@pytest.mark.parametrize("form", RESAVED)
def test_a_resaved_csv_gives_the_clean_result(tmp_path, form):
    profile = opened(tmp_path, RESAVED[form])
    assert [row[:3] for row in profile.top().table().rows] == [
        ("加法", 1, 1234500),
        ("Mul", 1, 2125),
    ]
    assert column(profile.dispatch(), "idle_ns", "gaps") == [763371, 3]
    assert profile.diagnose().tables == opened(tmp_path, CLEAN.encode()).diagnose().tables


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "the file is empty"),
        ("M,N,K\n1,2,3\n", "no header row with the column.*'Name'"),
        (CLEAN.replace("2.125", "fast"), r"csv:3: error: 'fast' in column 'Duration\(us\)'"),
        (CLEAN.replace("2.125", "-2"), "csv:3: .* out of range"),
        (CLEAN.replace("2.125", "1e99"), "csv:3: .* out of range"),
        (CLEAN.replace("2.125", "2,125"), "csv:3: .* 8 cells, and the header 7"),
        (CLEAN.replace(",48,", ",4.8,"), "csv:2: .* not a whole number"),
        (CLEAN[:-9], "csv:4: .* cut short"),
        (CLEAN.replace("Mul,Mul", '"Mul,Mul'), "csv:3: .* quote"),
        ("Name;Type;Duration(us)\nAdd;Add;1,234\n", "csv:2: .* ambiguous"),
        ("Name,Type,Duration(us),duration (us)\nAdd,Add,1,2\n", "two columns"),
        ("Name;Type;Duration(us);aiv_vec_ratio;aiv_time(us)\nA;A;1,234;0.5;0,5\n", "ambiguous"),
        (CLEAN.replace("1234.5,", '"1234,5",'), "csv:3: error: '2.125' .* ambiguous"),
        ("PK\3\4", "workbook"),
    ],
)
def test_a_bad_csv_names_its_fault(tmp_path, content, message):
    with pytest.raises(ptoc.InputError, match=message):
        opened(tmp_path, content.encode())


def test_start_times_that_a_spreadsheet_rounded_give_no_timeline(tmp_path):
    profile = opened(tmp_path, re.sub(r"176\d+\.\d+", "1.76E+15", CLEAN).encode())
    assert column(profile.top(), "total_ns") == [1234500, 2125]
    assert profile.dispatch().records("gaps") == []
    assert mentions(profile.dispatch().notes, "rounded")


def test_without_start_times_no_overlap_is_claimed(tmp_path):
    profile = opened(tmp_path, re.sub(r"176\d+\.\d+", "1.76E+15", CLEAN).encode())
    comm, steps = profile.comm(), profile.steps()
    [collective], [rank], [step] = comm.records(), comm.records("ranks"), steps.records()
    assert (collective["total_ns"], collective["exposed_ns"]) == (10 * US, None)
    assert (rank["comm_ns"], rank["exposed_comm_ns"], rank["elapsed_ns"]) == (10 * US, None, None)
    assert (step["compute_ns"], step["exposed_comm_ns"], step["idle_ns"]) == (1236625, None, None)
    assert not mentions([*comm.findings, *comm.suggestions], "verlap")
    assert not mentions(column(profile.diagnose(), "evidence", "recommendations"), "no kernel runs")


def test_without_start_times_rows_keep_their_steps_in_any_order(tmp_path):
    by_duration = [(2, 40), (1, 30), (2, 20), ("", 15), (1, 10)]
    rows = [[step, "Add", "Add", "AI_CORE", "1.76E+15", time] for step, time in by_duration]
    path = write_csv(tmp_path / "sorted.csv", [["Step Id", *KERNEL_HEADER], *rows])
    with ptoc.profile.open(path) as profile:
        assert profile.top(step=1).records() == [{"name": "Add", "calls": 2, "total_ns": 40 * US}]
        assert column(profile.steps(), "compute_ns") == [40 * US, 60 * US]


def test_a_row_of_totals_is_left_out_and_named(tmp_path):
    answer = opened(tmp_path, f"{CLEAN}Total,,,,1246.625,,\n".encode()).top()
    assert len(answer.records()) == 2
    assert mentions(answer.notes, "profile.csv:5")


def test_a_resaved_operator_report_is_read_whole(tmp_path):
    """It has a row of units, and whole numbers with a point."""
    basic = ["Op Name", "Op Type", "Task Duration(us)", "Current Freq"]
    write_csv(
        tmp_path / "OpBasicInfo.csv", [basic, ["-", "", "", ""], ["add", "vector", 9, 1800.0]]
    )
    pipes = ["block_id", "aiv_time(us)", "aiv_vec_ratio"]
    write_csv(
        tmp_path / "PipeUtilization.csv", [pipes, [0.0, 9, 0.8], [1.0, 9, 1], ["Sum", 18, 1.8]]
    )
    [operator] = ptoc.profile.open(tmp_path).diagnose().records()
    assert (operator["name"], operator["time_ns"], operator["ratio"]) == ("add", 9 * US, 0.9)


def test_files_are_told_apart_by_content(tmp_path, training_path):
    assert len(opened(tmp_path, training_path.read_bytes(), "a b#?%.csv").top().records()) == 3
    assert len(opened(tmp_path, CLEAN.encode(), "profile.db").top().records()) == 2


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda data: data[:-100], "truncated"),
        (lambda data: data[:50], "truncated"),
        (lambda data: data[20:], "not a SQLite database"),
        (lambda data: b"hello\n", "not a SQLite database"),
        (lambda data: data[:4096] + b"\xff" * (len(data) - 4096), "malformed"),
    ],
)
def test_a_damaged_database_is_refused(tmp_path, training_path, damage, message):
    with pytest.raises(ptoc.InputError, match=message):
        opened(tmp_path, damage(training_path.read_bytes()), "msprof_1.db").top()


def test_what_is_no_profile_is_refused(tmp_path):
    with closing(sqlite3.connect(tmp_path / "analysis.db")) as other:
        other.execute("CREATE TABLE StepTraceTime (step)")
    cases = {"analysis.db": "not an Ascend profile", ".": "no profile in", "none": "no such file"}
    for name, message in cases.items():
        with pytest.raises(ptoc.InputError, match=message):
            ptoc.profile.open(tmp_path / name)


@pytest.mark.parametrize("suffixes", [("", "-wal"), ("", "-wal", "-shm")])
def test_a_write_ahead_log_is_read_and_nothing_changes(tmp_path, suffixes):
    source, folder = training_run().write(tmp_path / "source.db"), tmp_path / "copy"
    folder.mkdir()
    with closing(sqlite3.connect(source, isolation_level=None)) as viewer:
        viewer.execute("PRAGMA journal_mode = WAL")
        viewer.execute("UPDATE STRING_IDS SET value = 'Renamed' WHERE value = 'Sort7'")
        for suffix in suffixes:
            shutil.copy(f"{source}{suffix}", folder / f"run.db{suffix}")
    before = {path: path.read_bytes() for path in folder.iterdir()}
    with ptoc.profile.open(folder / "run.db") as profile:
        assert "Renamed" in column(profile.top(), "name")
    assert {path: path.read_bytes() for path in folder.iterdir()} == before


def test_any_table_or_column_may_be_missing(tmp_path):
    whole = training_run().tables
    cuts = [(table, column) for table, rows in whole.items() for column in (None, *rows[0])]
    for number, (table, name) in enumerate(cuts):
        run = training_run()
        for row in run.tables[table]:
            row.pop(name, None)
        if name is None:
            del run.tables[table]
        with run.open(tmp_path / str(number)) as profile:
            for question in ("top", "comm", "dispatch", "steps", "memory", "schema", "diagnose"):
                answer = getattr(profile, question)()
                assert answer.records() or mentions(answer.notes, table), (table, name, question)


def write_rank(folder, rank, arrival):
    """The collective ends at 100 us on every rank. The run is exported three times over."""
    run = Database().add("RANK_DEVICE_MAP", rankId=rank)
    run.kernel("Add", 0, arrival * US)
    run.collective("hcom_allReduce__1_0_1", arrival * US, 100 * US)
    root = folder / f"node-{9 - rank}_1234_20260101_ascend_pt"
    run.write(root / f"ASCEND_PROFILER_OUTPUT/ascend_pytorch_profiler_{rank}.db")
    run.write(root / "PROF_000001/msprof_20260101000000.db")
    rows = [KERNEL_HEADER, ["Add", "Add", "AI_VECTOR_CORE", 0, arrival]]
    write_csv(root / "ASCEND_PROFILER_OUTPUT/kernel_details.csv", rows)
    return root


def test_a_directory_of_ranks(tmp_path):
    roots = [write_rank(tmp_path, rank, arrival) for rank, arrival in ((0, 10), (1, 80), (3, 30))]
    with ptoc.profile.open(tmp_path) as profile:
        assert profile.top().records() == [{"name": "Add", "calls": 3, "total_ns": 120 * US}]
        answer = profile.comm()
        assert column(answer, "slowest", "ranks") == [False, True, False]
        assert column(answer, "kept_waiting_ns", "ranks") == [0, 70 * US, 0]
        assert mentions(answer.notes, "no profile of rank 2")
        assert mentions(profile.diagnose().notes, "this is rank 1")
        assert column(profile.sql("SELECT COUNT(*) FROM TASK"), "rank") == [0, 1, 3]
        assert column(profile.ask("slowest operators on rank 3"), "total_ns") == [30 * US]
        assert "node-" not in str([answer.to_json(), profile.diagnose().to_json()])
    assert column(ptoc.profile.open(tmp_path, rank=1).top(), "total_ns") == [80 * US]
    assert column(ptoc.profile.open(roots[0]).top(), "calls") == [1]


def test_a_ranks_damaged_file_is_not_passed_over(tmp_path):
    write_rank(tmp_path, 0, 10)
    next(write_rank(tmp_path, 1, 20).rglob("ascend_*.db")).write_bytes(b"")
    with pytest.raises(ptoc.InputError, match=r"profiler_1\.db: error: the file is empty"):
        ptoc.profile.open(tmp_path)


def test_slices_of_the_newest_export_are_one_capture(tmp_path):
    output = tmp_path / "PROF_1/mindstudio_profiler_output"
    for part, time, duration in (
        (0, "20260101000000", 99),
        (0, "20260102000000", 1),
        (1, "20260102000000", 2),
    ):
        rows = [KERNEL_HEADER, ["Add", "Add", "AI_CORE", part * 10, duration]]
        write_csv(output / f"op_summary_slice_{part}_{time}.csv", rows)
    answer = ptoc.profile.open(tmp_path).top()
    assert (answer.records(), answer.notes) == ([{"name": "Add", "calls": 2, "total_ns": 3000}], ())
