"""`ptoc cost` and the files that it writes."""

import json
import os
import re
import shutil
import subprocess
import threading
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from itertools import pairwise

import pytest

import ptoc
from ptoc.cli.main import main
from tests.cost_model.kernels import DOUBLE_BUFFERED, SINGLE_BUFFERED, kernel
from tests.shared_data import ROOT
from tools.board_kernels import add

BROWSER = next(filter(None, map(shutil.which, ("chromium", "chromium-browser"))), None)


def cost(*arguments):
    return main(["cost", *map(str, arguments)])


def test_json(capsys):
    assert cost(SINGLE_BUFFERED, "--json", "--arg", "tiles=0x4") == 0
    report = json.loads(capsys.readouterr().out)
    assert report["version"] == 1
    assert report["diagnosis"] == "insufficient parallelism"
    assert report["scopes"][0]["loops"][0]["iterations"] == 4 * 64
    for component in report["components"]:
        assert component["utilization"] == pytest.approx(
            component["efficiency"] * component["ratio"]
        )


def test_a_comparison_has_every_form(tmp_path, capsys):
    page, trace = tmp_path / "both.html", tmp_path / "both.json"
    assert cost(SINGLE_BUFFERED, DOUBLE_BUFFERED, "--json", "--html", page, "--trace", trace) == 0
    assert json.loads(capsys.readouterr().out)["speedup"] > 2
    assert page.read_text().count('class="timeline"') == 2
    assert len({event["pid"] for event in json.loads(trace.read_text())["traceEvents"]}) == 2


def test_the_trace_has_a_track_of_ordered_slices_for_each_pipe(tmp_path):
    path = tmp_path / "trace.json"
    assert cost(DOUBLE_BUFFERED, "--trace", path, "--arg", "2=6") == 0
    events = json.loads(path.read_text())["traceEvents"]
    tracks = {e["args"]["name"]: e["tid"] for e in events if e["name"] == "thread_name"}
    for name in ("Vector", "MTE-GM", "MTE-UB"):
        slices = [e for e in events if e["ph"] == "X" and e["tid"] == tracks[name]]
        assert sum(event["cat"] == "work" for event in slices) == 6
        assert all(a["ts"] + a["dur"] <= b["ts"] + 1e-9 for a, b in pairwise(slices))


@pytest.mark.parametrize("text", ["module {}", kernel("")])
def test_a_kernel_without_work_has_every_report(tmp_path, capsys, text):
    (tmp_path / "k.mlir").write_text(text)
    assert cost(tmp_path / "k.mlir", "--html", tmp_path / "k.html", "--trace", tmp_path / "t") == 0
    assert "no work" in capsys.readouterr().out


def test_a_report_never_replaces_a_kernel(tmp_path, capsys):
    path = shutil.copy(SINGLE_BUFFERED, tmp_path / "before.mlir")
    assert cost("--html", path, DOUBLE_BUFFERED) == 1
    assert "a file of its own" in capsys.readouterr().err
    assert path.read_text() == SINGLE_BUFFERED.read_text()


@pytest.mark.parametrize(
    ("files", "message"), [(["-"], "there is no input"), (["-", "-"], "only one of FILE and AFTER")]
)
def test_standard_input_that_cannot_be_read(monkeypatch, capsys, files, message):
    monkeypatch.setattr("sys.stdin", None)
    assert cost(*files) == 1
    assert message in capsys.readouterr().err


@pytest.mark.parametrize(
    "option", ["--arg=tiles", "--arg==3", "--blocks=0", "--ratio-threshold=80", "--l2-hit-rate=x"]
)
def test_wrong_usage(option):
    with pytest.raises(SystemExit) as stop:
        cost(SINGLE_BUFFERED, option)
    assert stop.value.code == 2


@pytest.fixture
def server(tmp_path):
    """Serves `tmp_path` on localhost; `requests` lists the paths that were asked for."""

    class Handler(SimpleHTTPRequestHandler):
        def log_request(self, *_):
            served.requests.append(self.path)

    served = ThreadingHTTPServer(("127.0.0.1", 0), partial(Handler, directory=tmp_path))
    served.requests = []
    threading.Thread(target=served.serve_forever, daemon=True).start()
    yield served
    served.shutdown()
    served.server_close()


def rendered(url, profile):
    flags = "headless disable-gpu disable-quic no-first-run disable-background-networking"
    flags += " disable-component-update disable-sync dump-dom window-size=1300,900"
    if hasattr(os, "geteuid") and os.geteuid() == 0:
        flags += " no-sandbox"
    command = [BROWSER, *(f"--{flag}" for flag in flags.split()), f"--user-data-dir={profile}", url]
    return subprocess.run(command, capture_output=True, text=True, timeout=120, check=True).stdout


@pytest.mark.skipif(BROWSER is None, reason="needs Chromium on PATH")
def test_the_page_in_a_browser_shows_markup_as_text_and_requests_nothing(tmp_path, server):
    address = f"http://127.0.0.1:{server.server_port}"
    source = SINGLE_BUFFERED.read_text().replace("@silu", '@"<script>"')
    (tmp_path / "k.mlir").write_text(f'// <img src="{address}/picture">\n{source}')
    assert cost(tmp_path / "k.mlir", "--html", tmp_path / "k.html") == 0

    dom = rendered(f"{address}/k.html", tmp_path / "profile")
    assert server.requests == ["/k.html"]
    assert "<h1>&lt;script&gt;</h1>" in dom
    elements = set(re.findall(r"<([a-z0-9]+)", dom))
    assert {"svg", "circle", "rect", "table"} <= elements
    assert not elements & {"script", "img", "iframe", "object"}
    targets = re.findall(r'<\w+[^<>]* (?:href|src)="([^"]*)"', dom)
    assert all(f'id="{t[1:]}"' in dom if t.startswith("#") else t == "data:," for t in targets)


def test_a_loop_has_its_pressure_and_its_bound(capsys):
    assert cost(SINGLE_BUFFERED, "--json") == 0
    report = json.loads(capsys.readouterr().out)
    (found,) = report["scopes"][0]["loops"]
    assert found["pressure"]["exp/ln/div/sqrt"] == found["lower_bound"] == 4
    assert found["pressure"]["port 0"] + found["pressure"]["port 1"] == 4
    assert (report["bounded_by"], report["lower_bound"]) == ("MTE-GM", round(32 * 16384 / 60, 1))


def test_the_timeline_says_what_each_instruction_waits_for(capsys):
    assert cost(SINGLE_BUFFERED, "--json", "--timeline") == 0
    rows = json.loads(capsys.readouterr().out)["timeline"]["instructions"]
    assert [row["iteration"] for row in rows] == [0] * 6 + [1] * 6 + [2] * 6
    divide, stored = rows[4:6]
    assert list(divide["waits"])[-2:] == ["%divisor", "the exp/ln/div/sqrt unit"]
    assert stored["issued"] == divide["issued"] + 15
    assert stored["dispatched"] + 2 + stored["waits"]["%silu"] == stored["issued"]


def test_a_timeline_is_refused_for_a_line_without_a_loop(capsys):
    assert cost(SINGLE_BUFFERED, "--loop", 3) == 1
    assert "these do: 28" in capsys.readouterr().err
    assert cost(SINGLE_BUFFERED, "--timeline", "--arg", "tiles=0") == 1
    assert "no vector loop runs" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("tiles", "blocks", "said"), [(4, 1, False), (999, 1, True), (4, 99, True)]
)
def test_a_shortened_timeline_says_so(tmp_path, tiles, blocks, said):
    page = tmp_path / "k.html"
    assert cost(DOUBLE_BUFFERED, "--html", page, f"--arg=tiles={tiles}", "--blocks", blocks) == 0
    assert ("Shortened: this shows" in page.read_text()) == said


@pytest.mark.parametrize(
    ("barrier", "advice"),
    [("", "overlap already"), ("pto.barrier <PIPE_ALL>\n", "already")],
)
def test_a_double_buffered_kernel_is_not_told_to_double_buffer(barrier, advice):
    text = add(512, 2048, 2).replace("%side = ", f"{barrier}%side = ")
    result = ptoc.cost(text, ratio_threshold=1)
    messages = " ".join(remedy.message for remedy in result.remedies)
    assert advice in messages and "double-buffer" not in messages


@pytest.mark.skipif(BROWSER is None, reason="needs Chromium on PATH")
def test_nothing_is_clipped_at_1300_pixels(tmp_path):
    path = tmp_path / "k.html"
    assert cost(ROOT / "examples" / "histogram.mlir", DOUBLE_BUFFERED, "--html", path) == 0
    probe = """<script>document.title = "clipped:" + [...document.querySelectorAll("body, body *")]
      .filter(e => !e.closest("svg") && e.scrollWidth > e.clientWidth + 1 && e.clientWidth).length
    </script>"""
    # The page allows no script, so the probe goes into a copy without that rule.
    path.write_text(path.read_text().replace("Content-Security-Policy", "x") + probe)
    assert "<title>clipped:0</title>" in rendered(path.as_uri(), tmp_path / "profile")
