"""`ptoc profile`, and the forms that it prints."""

import csv
import json
import subprocess
import sys
from html.parser import HTMLParser

import pytest

import ptoc
from ptoc.report.table import format_csv, format_json, format_text
from tests.profile.captures import KERNEL_HEADER, Database, command, write_csv
from tests.shared_data import ROOT

HOSTILE = ["=1+1", "<b>", "@cmd", "\x1b[2J"]


@pytest.fixture
def hostile(tmp_path):
    rows = [[name, name, "AI_CORE", 100 * i, 90 - i] for i, name in enumerate(HOSTILE)]
    return write_csv(tmp_path / "kernel_details.csv", [KERNEL_HEADER, *rows])


@pytest.mark.parametrize("question", ["comm", "dispatch", "steps", "memory", "schema", "diagnose"])
def test_every_form_holds_the_same_table(capsys, training_path, question):
    document = json.loads(command(capsys, question, training_path, "--json")[1])
    name, records = next(iter(document["tables"].items()))
    assert document["version"] == 1
    assert (
        json.loads(command(capsys, question, training_path, "--json", "--table", name)[1])
        == records
    )
    rows = list(csv.DictReader(command(capsys, question, training_path, "--csv")[1].splitlines()))
    assert [list(row) for row in rows] == [list(record) for record in records]
    status, text, _ = command(capsys, question, training_path, "--show-sql")
    assert (status, "SELECT" in text) == (0, True)


def test_top_as_json_is_a_plain_list(capsys, training_path):
    _, out, err = command(capsys, "top", training_path, "--limit", 1, "--json", "--show-sql")
    assert json.loads(out) == [{"name": "aclnnMm_MatMulV3", "calls": 2, "total_ns": 600_000}]
    assert "SELECT" in err


def test_ask_prints_question_evidence_suggestion_and_sql(capsys, training_path):
    _, text, _ = command(capsys, "ask", training_path, "slowest kernels")
    parts = ["Question:", "Evidence:", "600.000 us", "Suggestion:", "SQL:", "SELECT"]
    assert sorted(parts, key=text.index) == parts
    assert command(capsys, "ask", "slowest kernels", training_path)[1] == text
    assert command(capsys, "ask", training_path, "Tell me a joke")[:2] == (1, "")


@pytest.mark.parametrize(
    ("flags", "rows"),
    [([], 20), (["--limit", 3], 3), (["--csv"], 100), (["--csv", "--limit", 4], 4)],
)
def test_sql_rows(capsys, training_path, flags, rows):
    _, out, _ = command(capsys, "sql", training_path, "SELECT 'row' AS a FROM TASK, TASK", *flags)
    assert out.split().count("row") == rows


def test_names_stay_text(capsys, hostile, tmp_path):
    cells = [row[0] for row in csv.reader(command(capsys, "top", hostile, "--csv")[1].splitlines())]
    assert cells[1:4] == ["'=1+1", "<b>", "'@cmd"]
    assert [
        row["name"] for row in json.loads(command(capsys, "top", hostile, "--json")[1])
    ] == HOSTILE
    assert "\x1b" not in command(capsys, "diagnose", hostile, "--html", tmp_path / "page.html")[1]
    tags, texts = parsed(tmp_path / "page.html")
    assert "b" not in tags
    assert {"<b>", "=1+1"} <= texts


def parsed(path):
    tags, texts, parser = set(), set(), HTMLParser()
    parser.handle_starttag = lambda tag, attributes: tags.add(tag)
    parser.handle_data = texts.add
    parser.feed(path.read_text("utf-8"))
    return tags, texts


def test_the_page_has_a_roofline(capsys, tmp_path):
    command(capsys, "diagnose", ROOT / "examples/profile", "--html", tmp_path / "page.html")
    tags, texts = parsed(tmp_path / "page.html")
    assert {"svg", "circle"} <= tags
    assert "expert_token_hist" in texts
    assert not {"script", "img", "iframe"} & tags


@pytest.mark.parametrize("flag", ["-o", "--html"])
def test_an_input_is_never_overwritten(capsys, hostile, flag):
    before = hostile.read_bytes()
    status, _, err = command(capsys, "diagnose", hostile.parent, flag, hostile)
    assert (status, "would overwrite" in err, hostile.read_bytes()) == (1, True, before)


def test_the_page_and_the_answer_do_not_share_a_file(capsys, hostile, tmp_path):
    outputs = "--html", tmp_path / "out", "-o", f"{tmp_path}/./out"
    with pytest.raises(SystemExit, match="2"):
        command(capsys, "diagnose", hostile, *outputs)
    assert not (tmp_path / "out").exists()


def test_a_refused_table_leaves_no_page(capsys, hostile, tmp_path):
    page = tmp_path / "page.html"
    status, _, err = command(capsys, "diagnose", hostile, "--html", page, "--table", "none")
    assert (status, "no table 'none'" in err, page.exists()) == (1, True, False)


def test_an_empty_path_is_the_current_folder(capsys, hostile, monkeypatch):
    monkeypatch.chdir(hostile.parent)
    assert command(capsys, "top", "") == command(capsys, "top", ".")


@pytest.mark.parametrize("arguments", [["compare", "a"], ["top", "a", "--limit", "-1"], ["top"]])
def test_wrong_usage(capsys, arguments):
    with pytest.raises(SystemExit) as stop:
        command(capsys, *arguments)
    assert stop.value.code == 2


def test_xdsl_is_not_imported(training_path, tmp_path):
    program = (
        "import sys; from ptoc.cli.main import main; "
        "sys.exit(main(sys.argv[1:]) or 'xdsl' in sys.modules)"
    )
    arguments = ["profile", "diagnose", training_path, "--html", tmp_path / "page.html"]
    assert subprocess.run([sys.executable, "-c", program, *arguments]).returncode == 0


def test_progress_is_reported_and_ctrl_c_gets_through(tmp_path):
    run, reports = Database(), []
    for i in range(4000):
        run.kernel("Add", i, i + 1)
    profile = run.open(tmp_path, progress=lambda *report: reports.append(report))
    profile.top()
    assert reports
    assert all(0 < done <= total == 4000 for done, total in reports)

    def interrupt(done, total):
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        ptoc.profile.open(profile.files[0], progress=interrupt).top()


def test_tables():
    rows = [("加法", 5, None), ("a", -12, b"\x01")]
    assert format_text(["name", "n", "x"], rows) == "name    n  x\n加法    5  -\na     -12  01\n"
    assert format_csv(["name", "n", "x"], rows) == "name,n,x\n加法,5,\na,-12,01\n"
    assert json.loads(format_json(["x"], [(float("inf"),)])) == [{"x": "inf"}]
