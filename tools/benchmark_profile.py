"""Times `ptoc profile top` and `diagnose` on a generated profile, and takes their peak memory.

python -m tools.benchmark_profile [--tasks 2000000] [--metrics]
python -m tools.benchmark_profile --timeline 1000 [--kernels-only]
"""

import argparse
import os
import sqlite3
import subprocess
import sys
import tempfile
import time
from contextlib import closing
from pathlib import Path

SECONDS, TIMELINE_SECONDS, MEGABYTES = 15, 180, 500
NAMES, TYPES, SHAPES = 5000, 100, 500
PIPES = ("vec", "scalar", "mte2", "mte3")
METRICS = [f"aiv_{pipe}_{kind}" for pipe in PIPES for kind in ("ratio", "time")]
STRINGS = [
    *(f"aclnnOp{n % TYPES}_Op{n % TYPES}AiCore_{n}" for n in range(NAMES)),
    *(f"Op{n}" for n in range(TYPES)),
    *(f'"{64 * (n + 1)},1024"' for n in range(SHAPES)),
    *("AI_VECTOR_CORE", "KERNEL_AIVEC", "FLOAT16", "ND", "hcom_allReduce_", *METRICS),
]
KEY = {text: key for key, text in enumerate(STRINGS)}

# As in real captures, TASK has no key and its rows are not in the order of their ids.
SCHEMA = f"""
CREATE TABLE STRING_IDS (id INTEGER PRIMARY KEY, value TEXT);
CREATE TABLE TASK (startNs INTEGER, endNs INTEGER, deviceId INTEGER, connectionId INTEGER,
  globalTaskId INTEGER, taskType INTEGER, contextId INTEGER, streamId INTEGER);
CREATE TABLE COMPUTE_TASK_INFO (name INTEGER, globalTaskId INTEGER PRIMARY KEY, blockNum INTEGER,
  mixBlockNum INTEGER, taskType INTEGER, opType INTEGER, inputFormats INTEGER,
  inputDataTypes INTEGER, inputShapes INTEGER, outputFormats INTEGER, outputDataTypes INTEGER,
  outputShapes INTEGER);
CREATE TABLE COMMUNICATION_OP (opName INTEGER, startNs INTEGER, endNs INTEGER, opType INTEGER);
CREATE TEMP TABLE numbers AS
  WITH RECURSIVE up(i) AS (SELECT 0 UNION ALL SELECT i + 1 FROM up WHERE i + 1 < :tasks)
  SELECT i, i * 7919 % {NAMES} AS name, 1700000000000000000 + i * 40000 AS start FROM up;
INSERT INTO TASK SELECT start, start + 2000 + name * 9 + i % 997, 0, i, i,
  {KEY["KERNEL_AIVEC"]}, 4294967295, i % 4 FROM numbers ORDER BY i % 4, i;
INSERT INTO COMPUTE_TASK_INFO SELECT name, i, 8 + name % 6 * 8, 0, {KEY["AI_VECTOR_CORE"]},
  {NAMES} + name % {TYPES}, {KEY["ND"]}, {KEY["FLOAT16"]}, {NAMES + TYPES} + name % {SHAPES},
  {KEY["ND"]}, {KEY["FLOAT16"]}, {NAMES + TYPES} + name % {SHAPES} FROM numbers;
INSERT INTO COMMUNICATION_OP SELECT {KEY["hcom_allReduce_"]}, start, start + 300000,
  {KEY["hcom_allReduce_"]} FROM numbers WHERE i % 100 = 0;
CREATE INDEX TaskIndex ON TASK (startNs, globalTaskId);
"""


def generate(path: Path, tasks: int, with_metrics: bool) -> None:
    with closing(sqlite3.connect(path)) as database:
        database.executescript("PRAGMA journal_mode = OFF;" + SCHEMA.replace(":tasks", str(tasks)))
        database.executemany("INSERT INTO STRING_IDS VALUES (?, ?)", enumerate(STRINGS))
        if with_metrics:
            database.execute("CREATE TABLE TASK_PMU_INFO (globalTaskId INTEGER, name, value)")
            for metric in METRICS:
                rows = f"SELECT i, {KEY[metric]}, (name + {KEY[metric]}) % 97 / 100.0 FROM numbers"
                database.execute(f"INSERT INTO TASK_PMU_INFO {rows}")
        database.commit()


# The events of one launch, as torch_npu and msprof write them.
KERNEL_EVENT = (
    '{{"name": "{name}", "pid": 2000288, "tid": {stream}, "ts": "{ts}.125", "dur": {dur}, '
    '"ph": "X", "args": {{"Model Id": 4294967295, "Task Type": "AI_VECTOR_CORE", '
    '"Physic Stream Id": {stream}, "Task Id": {i}, "Batch Id": 0, "Subtask Id": 4294967295, '
    '"connection_id": {i}}}}},'
)
HOST_EVENTS = (
    '{{"ph": "X", "name": "aten::add", "pid": 1953, "tid": 1953, "ts": "{ts}.000", "dur": 9.5, '
    '"cat": "cpu_op", "args": {{"Sequence number": -1, "Fwd thread id": 0}}}},'
    '{{"name": "Node@launch", "pid": 2000127, "tid": 1960, "ts": "{ts}.050", "dur": 4.25, '
    '"ph": "X", "args": {{"Thread Id": 1960, "Mode": "launch", "level": "node", "id": "0", '
    '"item_id": "{name}", "connection_id": {i}}}}},'
    '{{"name": "HostToDevice{i}", "ph": "f", "id": "{i}", "ts": "{ts}.125", "cat": "HostToDevice", '
    '"pid": 2000288, "tid": {stream}, "bp": "e"}},'
)
LAST_EVENT = '{"name": "process_labels", "pid": 2000288, "ph": "M", "args": {"labels": "NPU 0"}}'


def generate_timeline(path: Path, megabytes: int, kernels_only: bool) -> int:
    """Returns the number of kernels."""
    template = KERNEL_EVENT + ("" if kernels_only else HOST_EVENTS)
    with path.open("w") as file:
        size, i = file.write("["), 0
        while size < megabytes * 10**6:
            name = i * 7919 % NAMES
            times = {"ts": 1700000000000000 + 40 * i, "dur": (2000 + name * 9) / 1000}
            size += file.write(template.format(i=i, name=STRINGS[name], stream=i % 4, **times))
            i += 1
        file.write(LAST_EVENT + "]")
    return i


def measure(*arguments: str) -> tuple[float, float, float]:
    """Wall seconds, CPU seconds and peak megabytes. On a terminal, the progress bar shows."""
    program = "import sys; from ptoc.cli.main import main; sys.exit(main())"
    start = time.perf_counter()
    command = [sys.executable, "-c", program, "profile", *arguments]
    process = subprocess.Popen(command, stdout=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    process.returncode = os.waitstatus_to_exitcode(status)
    if process.returncode:
        sys.exit(f"ptoc profile {arguments[0]} failed")
    peak_bytes = usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024)
    return time.perf_counter() - start, usage.ru_utime + usage.ru_stime, peak_bytes / 1e6


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--tasks", type=int, default=2_000_000)
    parser.add_argument("--metrics", action="store_true", help="add 8 pipe metrics to each task")
    parser.add_argument("--timeline", type=int, metavar="MB", help="use a JSON timeline this large")
    parser.add_argument("--kernels-only", action="store_true", help="without the host's events")
    options = parser.parse_args()
    seconds = TIMELINE_SECONDS if options.timeline else SECONDS
    within_limits = True
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "trace_view.json" if options.timeline else "msprof_generated.db")
        if options.timeline:
            options.tasks = generate_timeline(path, options.timeline, options.kernels_only)
        else:
            generate(path, options.tasks, options.metrics)
        print(f"{options.tasks:,} tasks, {path.stat().st_size / 1e6:.0f} MB")
        for question in ("top", "diagnose"):
            wall, cpu, peak = measure(question, str(path))
            print(f"{question:9} {wall:5.1f} s wall {cpu:5.1f} s CPU {peak:5.0f} MB")
            # The command has one thread, so on an idle machine its wall time is its CPU time.
            within_limits &= cpu < seconds and peak < MEGABYTES
    print(f"{'within' if within_limits else 'BEYOND'} {seconds} CPU s and {MEGABYTES} MB")
    return 0 if within_limits else 1


if __name__ == "__main__":
    sys.exit(main())
