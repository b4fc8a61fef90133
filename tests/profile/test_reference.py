"""Real captures, against figures that were computed without ptoc."""

import csv
import hashlib
import json
import re
import sqlite3
from collections import Counter
from contextlib import closing
from decimal import Decimal

import pytest

import ptoc
from tests.profile.captures import command, keyed, mentions
from tests.shared_data import SHARED, needs_shared, shared_paths

PROFILES = SHARED / "profiles"
DATABASES = shared_paths("profiles/*.db")
CSVS = shared_paths("profiles/[ko]*_*.csv")
OTHERS = [*shared_paths("profiles/*.dump"), *shared_paths("profiles/opprof_add/*")]
LAYERS = {"task": "device tasks", "cann": "CANN", "pytorch": "PyTorch"}


def expectations(path):
    document = json.loads((PROFILES / "expected.json").read_text())
    return document["queries"], document["databases"][path.name]


def missing_name(expected):
    return re.search(r"\w+$", expected["error"])[0]


@pytest.mark.parametrize("path", DATABASES)
def test_published_figures(path):
    queries, expected = expectations(path)
    with ptoc.profile.open(path) as profile:
        for name, query in queries["published_views"].items():
            wanted = expected["published_views"][name]
            if "error" in wanted:
                with pytest.raises(ptoc.InputError, match=missing_name(wanted)):
                    profile.sql(query)
            else:
                rows = wanted if isinstance(wanted, list) else [wanted]
                assert profile.sql(query).records() == rows
        counts = {name: row["rows"] for name, row in keyed(profile.schema(), "table").items()}
        assert {name: counts.get(name) for name in expected["table_rows"]} == expected["table_rows"]
        version = expected["schema_version"] or "unversioned"
        assert mentions(profile.schema().findings, version, expected["chip"])


@pytest.mark.parametrize("path", DATABASES)
def test_each_call_once(path):
    with ptoc.profile.open(path) as profile:
        answer = profile.dispatch()
    layers = keyed(answer, "layer")
    for name, wanted in expectations(path)[1]["each_row_once"].items():
        if "error" in wanted:
            assert mentions(answer.notes, f"no table {missing_name(wanted)}")
        else:
            row = layers[LAYERS[name]]
            assert (row["calls"], row["total_ns"]) == (wanted["n_rows"], wanted["total_ns"])
            if ids := wanted.get("distinct_global_task_ids"):
                assert mentions(answer.findings, f"{ids} distinct")


@pytest.mark.parametrize("path", DATABASES)
def test_views_and_top_equal_the_published_sql(path, capsys):
    document = (SHARED / "background/profiler-db-explorer.txt").read_text()
    views = {m[1]: m[0] for m in re.finditer(r"^WITH (\w+) AS \(.*?^\)", document, re.M | re.S)}
    assert len(views) == 3
    uri = f"{path.as_uri()}?immutable=1"
    with closing(sqlite3.connect(uri, uri=True)) as plain, ptoc.profile.open(path) as profile:
        for name, view in views.items():
            try:
                cursor = plain.execute(f"{view} SELECT * FROM {name}")
            except sqlite3.OperationalError:
                continue
            ours = profile.sql(f"SELECT * FROM {name}", limit=None).table()
            assert list(ours.columns) == [entry[0] for entry in cursor.description]
            assert Counter(map(repr, ours.rows)) == Counter(map(repr, cursor))
        ranking = plain.execute(
            views["compute_view"] + "SELECT op_name, COUNT(*), SUM(duration_ns) FROM compute_view "
            "GROUP BY 1 ORDER BY 3 DESC, 1 LIMIT 20"
        ).fetchall()
    _, out, _ = command(capsys, "top", path, "--by", "name", "--json")
    assert json.loads(out) == [{"name": n, "calls": c, "total_ns": t} for n, c, t in ranking]


@pytest.mark.parametrize("path", CSVS)
def test_kernels_and_collectives_add_up_to_the_csv(path):
    with path.open(newline="") as file:
        rows = list(csv.DictReader(file))
    total = sum(Decimal(row.get("Duration(us)") or row["Task Duration(us)"]) for row in rows)
    with ptoc.profile.open(path) as profile:
        records = profile.top(limit=None).records() + profile.comm(limit=None).records()
    assert sum(record["calls"] for record in records) == len(rows)
    assert sum(record["total_ns"] for record in records) == pytest.approx(
        total * 1000, abs=len(rows)
    )


def fingerprint():
    files = sorted(path for path in PROFILES.rglob("*") if path.is_file())
    return {path: hashlib.sha256(path.read_bytes()).digest() for path in files}


@pytest.mark.parametrize("path", [*DATABASES, *CSVS, *OTHERS])
def test_every_file_answers_every_question_and_stays_unchanged(path):
    before = fingerprint()
    with ptoc.profile.open(path) as profile:
        assert profile.top().records()
        assert profile.diagnose().records()
        assert profile.compare(profile).records()
        for answer in (profile.comm(), profile.dispatch(), profile.steps(), profile.memory()):
            assert answer.records() or mentions(answer.notes, "collect it with")
        assert profile.schema().records()
    assert fingerprint() == before


@needs_shared
def test_a_database_and_the_csv_of_the_same_run_agree():
    names = ("msprof_910b_matmul_zero_times.db", "op_summary_910b_matmul_zero_times.csv")
    database, export = (ptoc.profile.open(PROFILES / name) for name in names)
    assert database.top().records() == export.top().records()
    for profile in (database, export):
        assert profile.diagnose().records()[0]["cause"] == "efficiency unknown (Scalar)"
