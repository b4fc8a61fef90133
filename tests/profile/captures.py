"""Small profiles in the profiler's own formats."""

import csv
import sqlite3
from contextlib import closing

import ptoc.profile
from ptoc.cli.main import main

EPOCH = 1_760_000_000_000_000_001
"""An odd time that a float cannot hold."""
NO_ID = 4294967295
US = 1000

_TEXT_COLUMNS = {
    *("name", "opName", "opType", "taskType", "groupName", "component", "operatorName"),
    *("inputShapes", "inputDataTypes", "outputShapes", "outputDataTypes"),
}
_PLAIN_TABLES = ("NPU_INFO", "META_DATA", "ENUM_HCCL_DATA_TYPE")


class Database:
    """Writes only the tables and columns that were used. Times count from EPOCH."""

    def __init__(self):
        self.tables = {}
        self.strings = {}

    def add(self, table, **row):
        for column, value in row.items():
            is_text = column in _TEXT_COLUMNS or (table, column) == ("NPU_OP_MEM", "type")
            if is_text and table not in _PLAIN_TABLES:
                row[column] = self.strings.setdefault(value, len(self.strings))
            elif column in ("startNs", "endNs"):
                row[column] = (str if table == "PYTORCH_API" else int)(EPOCH + value)
        self.tables.setdefault(table, []).append(row)
        return self

    def task(
        self, start, end, kind="KERNEL_AIVEC", *, key=None, device=0, link=NO_ID, context=NO_ID
    ):
        key = len(self.tables.get("TASK", ())) if key is None else key
        self.add(
            "TASK",
            startNs=start,
            endNs=end,
            globalTaskId=key,
            taskType=kind,
            deviceId=device,
            connectionId=link,
            contextId=context,
        )
        return key

    def kernel(
        self,
        name,
        start,
        end,
        *,
        op_type=None,
        core="AI_VECTOR_CORE",
        blocks=48,
        inputs="N/A",
        outputs="N/A",
        dtype="FLOAT16",
        metrics=(),
        **task,
    ):
        key = self.task(start, end, **task)
        self.add(
            "COMPUTE_TASK_INFO",
            globalTaskId=key,
            name=name,
            opType=op_type or name,
            taskType=core,
            blockNum=blocks,
            inputShapes=f'"{inputs}"',
            inputDataTypes=";".join([dtype] * (inputs.count(";") + 1)),
            outputShapes=f'"{outputs}"',
            outputDataTypes=dtype,
        )
        self.metrics(key, metrics)
        return key

    def metrics(self, key, metrics):
        for name, value in dict(metrics).items():
            self.add("TASK_PMU_INFO", globalTaskId=key, name=name, value=value)

    def collective(self, name, start, end, kind="hcom_allReduce_", group="world", **more):
        row = {"opName": name, "opType": kind, "groupName": group}
        return self.add("COMMUNICATION_OP", startNs=start, endNs=end, **row, **more)

    def launch(self, link, start, end, operator=None, operator_span=None):
        self.add("CANN_API", connectionId=link, startNs=start, endNs=end, name="launch")
        if operator:
            start, end = operator_span
            self.add("CONNECTION_IDS", id=link + 1000, connectionId=link)
            self.add(
                "PYTORCH_API", connectionId=link + 1000, startNs=start, endNs=end, name=operator
            )
        return self

    def write(self, path):
        path.parent.mkdir(parents=True, exist_ok=True)
        with closing(sqlite3.connect(path)) as database:
            database.execute("PRAGMA synchronous = OFF")
            database.execute("CREATE TABLE STRING_IDS (id INTEGER PRIMARY KEY, value TEXT)")
            strings = [(key, text) for text, key in self.strings.items()]
            database.executemany("INSERT INTO STRING_IDS VALUES (?, ?)", strings)
            for table, rows in self.tables.items():
                database.execute(f"CREATE TABLE {table} ({', '.join(rows[0])})")
                marks = ", ".join(f":{column}" for column in rows[0])
                database.executemany(f"INSERT INTO {table} VALUES ({marks})", rows)
            database.commit()
        return path

    def open(self, folder, **options):
        return ptoc.profile.open(self.write(folder / "msprof_1.db"), **options)


def training_run():
    """Two steps, with every table that the questions use."""
    run = Database().add("NPU_INFO", id=0, name="Ascend910B")
    for step in (1, 2):
        at, link = (step - 1) * 1000 * US, 10 * step
        run.add("STEP_TIME", id=step, startNs=at, endNs=at + 1000 * US)
        run.kernel(
            "aclnnMm_MatMulV3",
            at,
            at + step * 200 * US,
            op_type="MatMulV3",
            core="AI_CORE",
            blocks=24,
            inputs="1024,512;2048,512",
            outputs="1024,2048",
            link=link,
        )
        run.launch(link, at - 9 * US, at - 5 * US, "aten::mm", (at - 20 * US, at - 10 * US))
        for i in range(3):
            start = at + (500 + 20 * i) * US
            run.kernel("aclnnAdd_Add", start, start + 10 * US, op_type="Add", inputs=f"{i + 1},8")
        run.kernel("Sort7", at + 600 * US, at + 650 * US, op_type="Sort", core="AI_CPU")
        run.collective(f"hcom_allReduce__1_{step}_1", at + 630 * US, at + 800 * US)
        run.collective(
            f"hcom_allGather__1_{step}_1", at + 800 * US, at + 820 * US, "hcom_allGather_"
        )
    for time, allocated in ((1, 100), (2, 700), (3, 200)):
        sizes = {"totalAllocated": allocated, "totalReserved": 1024}
        run.add("MEMORY_RECORD", component="PTA", timestamp=time, **sizes)
    run.add("OP_MEMORY", name="aten::mm", size=600, allocationTime=2, releaseTime=3)
    run.add("OP_MEMORY", name="aten::add", size=100, allocationTime=1, releaseTime=None)
    run.add("OP_MEMORY", name="aten::sort", size=650, allocationTime=4, releaseTime=5)
    return run


KERNEL_HEADER = ["Name", "Type", "Accelerator Core", "Start Time(us)", "Duration(us)"]


def write_csv(path, rows):
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("w", newline="", encoding="utf-8") as file:
        csv.writer(file).writerows(rows)
    return path


def command(capsys, *arguments):
    """The exit status, stdout and stderr of `ptoc profile`."""
    status = main(["profile", *map(str, arguments)])
    return (status, *capsys.readouterr())


def column(answer, name, table=None):
    return [record[name] for record in answer.records(table)]


def keyed(answer, key, table=None):
    return {record[key]: record for record in answer.records(table)}


def mentions(sentences, *words):
    return any(all(word in sentence for word in words) for sentence in sentences)
