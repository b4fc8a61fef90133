"""Times `ptoc profile top` and `diagnose` on a generated database, and takes their peak memory.

python -m tools.benchmark_profile [--tasks 2000000] [--metrics]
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

SECONDS, MEGABYTES = 15, 500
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
    options = parser.parse_args()
    within_limits = True
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "msprof_generated.db")
        generate(path, options.tasks, options.metrics)
        print(f"{options.tasks:,} tasks, {path.stat().st_size / 1e6:.0f} MB")
        for question in ("top", "diagnose"):
            wall, cpu, peak = measure(question, str(path))
            print(f"{question:9} {wall:5.1f} s wall {cpu:5.1f} s CPU {peak:5.0f} MB")
            # The command has one thread, so on an idle machine its wall time is its CPU time.
            within_limits &= cpu < SECONDS and peak < MEGABYTES
    print(f"{'within' if within_limits else 'BEYOND'} {SECONDS} CPU s and {MEGABYTES} MB")
    return 0 if within_limits else 1


if __name__ == "__main__":
    sys.exit(main())
