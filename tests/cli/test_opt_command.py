"""`ptoc-opt`. It runs in this process, unless the test is about the process itself."""

import gc
import io
import json
import os
import signal
import subprocess
import sys
import sysconfig
from pathlib import Path
from typing import NamedTuple

import pytest

import ptoc
from ptoc.cli.opt import main
from ptoc.passes.dead_part_elim import DeadPartElim
from ptoc.passes.manager.registry import PASSES
from tests.passes.vector_code import compute, kernel, load, named, store
from tests.shared_data import ROOT

COMMAND = Path(sysconfig.get_path("scripts")) / "ptoc-opt"
HISTOGRAM = ROOT / "examples/histogram.mlir"
TEXT = HISTOGRAM.read_text()
PASS = "--dead-part-elim"

posix_only = pytest.mark.skipif(os.name != "posix", reason="needs signals and named pipes")
needs_dev_full = pytest.mark.skipif(not os.path.exists("/dev/full"), reason="needs /dev/full")


class Result(NamedTuple):
    status: int
    out: str
    err: str


@pytest.fixture
def opt(capsys, monkeypatch, tmp_path):
    def run(*arguments, stdin=""):
        monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(stdin.encode())))
        try:
            status = main([str(argument) for argument in arguments])
        except SystemExit as stop:
            status = stop.code
        return Result(status, *capsys.readouterr())

    monkeypatch.chdir(tmp_path)
    monkeypatch.delenv("PTOC_TRACEBACK", raising=False)
    # The command tunes the collector for a process of its own.
    thresholds = gc.get_threshold()
    yield run
    gc.unfreeze()
    gc.set_threshold(*thresholds)


@pytest.fixture(scope="module")
def optimized():
    return ptoc.optimize(HISTOGRAM, ["dead-part-elim"]).text


def write(name, text):
    path = Path(name)
    path.parent.mkdir(exist_ok=True)
    path.write_text(text)
    return path


def dumps(result):
    return [line.split()[5] for line in result.err.splitlines() if "IR Dump After" in line]


def test_a_file_or_stdin_goes_to_stdout(opt, optimized):
    for source in ([HISTOGRAM], ["-"], [], ["-", "-o", "-"]):
        assert opt(PASS, *source, stdin=TEXT) == (0, optimized, "")


def test_an_output_file_may_be_the_input(opt, optimized):
    path = write("kernel.mlir", TEXT)
    assert opt(path, "-o", path, PASS) == (0, "", "")
    assert path.read_text() == optimized and os.listdir() == ["kernel.mlir"]


def test_without_passes_the_kernel_is_printed_as_it_is(opt):
    assert opt(HISTOGRAM).out.rstrip() == TEXT.rstrip()


def test_the_generic_form_reads_back(opt, optimized):
    generic = opt(PASS, "--mlir-print-op-generic", HISTOGRAM).out
    assert '"pto.dhistv2"(' in generic and opt(stdin=generic).out == optimized


def test_passes_run_in_the_order_given(opt):
    passes = ["--scope-cse", "-p", "fold-constants,dead-part-elim", "--scope-cse"]
    result = opt(*passes, "--mlir-print-ir-after-all", HISTOGRAM)
    assert dumps(result) == ["scope-cse", "fold-constants", "dead-part-elim", "scope-cse"]
    assert result.err.endswith(result.out)


def test_an_analysis_is_printed_where_its_flag_stands(opt):
    result = opt("--print-demand", PASS, "--print-demand", HISTOGRAM)
    _, before, after = result.err.split("demand of")
    assert "%low:" in before and "%low:" not in after


def test_all_optimizations_are_those_of_the_library(opt):
    assert opt("-O", HISTOGRAM) == (0, ptoc.optimize(HISTOGRAM).text, "")


def test_help_lists_every_pass_and_version_is_the_package_s(opt):
    status, out, _ = opt("--help")
    assert status == 0
    for name, found in PASSES.items():
        assert f"--{name} {' '.join(found.__doc__.split()[:3])}" in " ".join(out.split())
    assert opt("--version") == (0, f"ptoc-opt {ptoc.__version__}\n", "")


def test_stats_go_to_stderr(opt, optimized):
    status, out, err = opt(PASS, "--stats", HISTOGRAM)
    assert (status, out) == (0, optimized)
    assert "modelled" in err and "dead-part-elim\n" in err and "17 -> 7" in err


def test_stats_as_json_are_all_that_stderr_holds(opt, optimized):
    status, out, err = opt(PASS, PASS, "--stats=json", HISTOGRAM)
    report = json.loads(err)
    assert (status, out, report["version"], report["file"]) == (0, optimized, 1, str(HISTOGRAM))
    first, second = report["passes"]
    assert first["pass"] == "dead-part-elim"
    assert first["before"]["cycles"] > first["after"]["cycles"] == second["after"]["cycles"]


def test_remarks_say_what_went_and_who_needs_what_stayed(opt):
    result = opt(PASS, "--remarks", ROOT / "lit_tests/passes/dead-part-elim.mlir")
    lines = [line.split(": ", 2) for line in result.err.splitlines() if ".mlir:" in line]
    kinds = {(severity, message.split()[0]) for _, severity, message in lines}
    assert kinds >= {("remark", "removed"), ("remark", "kept"), ("note", "needed")}
    assert "remark" not in result.out


def test_verify_stops_a_wrong_pass_and_keeps_the_output(opt, monkeypatch):
    def swap_operands(self, scope, cx):
        (op,) = named(scope, "pto.vsub")
        cx.editor.set_operands(op, [op.operands[1], op.operands[0], op.operands[2]])

    body = load("x", "%p[%c0]") + load("y", "%p[%c64]") + compute("z", "vsub", "x", "y")
    text, kept = kernel(body + store("z", "%q[%c0]")), write("out.mlir", "precious")
    assert opt(PASS, "--verify", stdin=text).status == 0
    monkeypatch.setattr(DeadPartElim, "run_on", swap_operands)
    status, _, err = opt(PASS, "--verify", "-o", kept, stdin=text)
    assert status == 1 and "'dead-part-elim' changed what a kernel computes" in err
    assert kept.read_text() == "precious"


def test_verify_does_not_pass_a_changed_kernel_that_it_cannot_run(opt):
    unknown = load("x", "%p[%c0]") + compute("unread", "vabs", "x") + '"acme.op"() : () -> ()'
    status, _, err = opt(PASS, "--verify", stdin=kernel(unknown) + kernel("").replace("@k", "@l"))
    assert status == 1 and "cannot run 'acme.op'" in err


def test_split_parts_are_optimized_alone(opt, optimized):
    result = opt(PASS, "--split-input-file", stdin=f"{TEXT}// -----\n{TEXT}")
    assert result == (0, f"{optimized}// -----\n{optimized}", "")


@pytest.mark.parametrize(
    ("text", "status", "message"),
    [
        ("// expected-error @+1 {{nonsense}}\nnonsense", 0, ""),
        ("// expected-error @+1 {{other words}}\nnonsense", 1, "unexpected error"),
        ("// expected-error @+1 {{anything}}\nmodule {}", 1, "was not produced"),
    ],
)
def test_verify_diagnostics(opt, text, status, message):
    result = opt("--verify-diagnostics", stdin=text)
    assert result.status == status and message in result.err and bool(result.err) == bool(status)


@pytest.mark.parametrize(
    "text",
    [
        TEXT[: len(TEXT) // 2],
        TEXT.replace("pto.vor %9, %10, %3", "pto.vor %9, %10, %2"),
        TEXT.replace("pto.vor %9,", "pto.vor %nowhere,"),
        TEXT.replace("pto.vlds", "pto.vmi.vload"),
        f"{TEXT}// -----\nnonsense",
    ],
    ids=["truncated", "ill-typed", "undefined", "not lowered", "second part"],
)
def test_bad_input_is_placed_and_leaves_the_output_as_it_was(opt, text):
    source, kept = write("bad.mlir", text), write("out.mlir", "precious")
    status, out, err = opt(PASS, "--split-input-file", source, "-o", kept)
    name, line, column, severity = err.split(":")[:4]
    assert (status, out, name, severity) == (1, "", "bad.mlir", " error")
    assert 0 < int(line) <= text.count("\n") + 1 and int(column) > 0 and "^" in err
    assert kept.read_text() == "precious" and sorted(os.listdir()) == ["bad.mlir", "out.mlir"]


@pytest.mark.parametrize(
    ("arguments", "culprit"),
    [
        (["missing.mlir"], "missing.mlir"),
        (["."], "."),
        ([HISTOGRAM, "-o", "no/such/folder.mlir"], "no/such/folder.mlir"),
        ([HISTOGRAM, "--rules", "missing.rules"], "missing.rules"),
    ],
)
def test_a_file_that_cannot_be_used_is_named(opt, arguments, culprit):
    status, out, err = opt(*arguments)
    assert (status, out) == (1, "") and err.startswith(f"{culprit}: error: ")


@pytest.mark.parametrize(
    "arguments",
    [
        ["--dead-part"],
        ["-p", "dead-part-elim,nonsense"],
        ["-j", "0"],
        ["--stats=yaml"],
        ["-o"],
        ["a.mlir", "b.mlir"],
        ["a.mlir", "-", "-o", "folder"],
    ],
    ids=" ".join,
)
def test_wrong_usage(opt, arguments):
    status, out, err = opt(*arguments)
    assert (status, out, os.listdir()) == (2, "", []) and "usage:" in err


def test_a_bug_in_a_pass_is_a_message_and_spares_the_other_files(opt, monkeypatch):
    def fail_on_histograms(self, scope, cx):
        assert not named(scope, "pto.dhistv2")

    monkeypatch.setattr(DeadPartElim, "run_on", fail_on_histograms)
    status, _, err = opt(PASS, write("a.mlir", TEXT), write("b.mlir", "module {}"), "-o", "out")
    assert status == 1 and "a.mlir: error: internal error" in err and "Traceback" not in err
    assert os.listdir("out") == ["b.mlir"]


@pytest.mark.parametrize("workers", ["1", "2"])
def test_many_files_with_a_bad_one(tmp_path, monkeypatch, optimized, workers):
    monkeypatch.chdir(tmp_path)
    sources = [write("a/k.mlir", TEXT), write("bad.mlir", "nonsense"), write("b/k.mlir", TEXT)]
    kept = write("out/bad.mlir", "precious")
    command = [COMMAND, PASS, "-j", workers, *sources, "-o", "out"]
    result = subprocess.run(command, capture_output=True, text=True)
    assert (result.returncode, result.stdout) == (1, "")
    assert result.stderr.startswith("bad.mlir:1:") and "1 of 3 files failed" in result.stderr
    assert Path("out/a/k.mlir").read_text() == Path("out/b/k.mlir").read_text() == optimized
    assert kept.read_text() == "precious"


@posix_only
@pytest.mark.parametrize("several", [False, True], ids=["one file", "several"])
def test_ctrl_c_is_quiet_and_keeps_the_output(tmp_path, monkeypatch, several):
    monkeypatch.chdir(tmp_path)
    os.mkfifo("slow.mlir")
    kept = write("out/slow.mlir", "precious")
    others = [write("other.mlir", TEXT)] * several
    process = subprocess.Popen(
        [COMMAND, PASS, "slow.mlir", *others, "-o", "out"],
        stderr=subprocess.PIPE,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    )
    # Opening returns once the command is reading.
    with open("slow.mlir", "w"):
        process.send_signal(signal.SIGINT)
        _, err = process.communicate(timeout=60)
    assert (process.returncode, err) == (130, b"")
    assert kept.read_text() == "precious" and os.listdir("out") == ["slow.mlir"]


@posix_only
def test_a_closed_pipe_is_quiet():
    reader, writer = os.pipe()
    os.close(reader)
    result = subprocess.run([COMMAND, HISTOGRAM], stdout=writer, stderr=subprocess.PIPE)
    os.close(writer)
    assert (result.returncode, result.stderr) == (141, b"")


@posix_only
@pytest.mark.parametrize("closed", [">&-", "2>&-"])
def test_a_closed_stream_is_no_internal_error(closed, tmp_path):
    script, output = f'"$0" --stats "$1" -o "$2" {closed}', tmp_path / "out.mlir"
    result = subprocess.run(["sh", "-c", script, COMMAND, HISTOGRAM, output], capture_output=True)
    assert result.returncode == 0 and b"error" not in result.stdout + result.stderr
    assert "pto.dhistv2" in output.read_text()


@needs_dev_full
def test_a_full_disk_behind_the_output_file(opt):
    status, _, err = opt(HISTOGRAM, "-o", "/dev/full")
    assert status == 1 and err.startswith("/dev/full: error: ") and "No space left" in err


@needs_dev_full
def test_a_full_disk_behind_stdout():
    with open("/dev/full", "w") as full:
        result = subprocess.run([COMMAND, HISTOGRAM], stdout=full, stderr=subprocess.PIPE)
    assert result.returncode == 1 and result.stderr == b"error: No space left on device\n"


PLUGIN = ROOT / "examples/plugin/unroll_fully.py"


def test_a_plugins_pass_is_a_flag_with_help(opt):
    assert "Replace each short loop" in opt("--load-pass-plugin", PLUGIN, "--help").out
    assert opt("--unroll-fully", HISTOGRAM).status == 2


def test_workers_load_the_plugin_too(tmp_path):
    sources = [write(tmp_path / f"{name}.mlir", TEXT) for name in "ab"]
    command = [COMMAND, f"--load-pass-plugin={PLUGIN}", "-O", "--extra-pass", "unroll-fully"]
    subprocess.run([*command, "-j2", *sources, "-o", tmp_path / "out"], check=True)
    assert sorted(os.listdir(tmp_path / "out")) == ["a.mlir", "b.mlir"]


@pytest.mark.parametrize(
    ("source", "message"),
    [
        (None, "p.py: error: cannot load the plug-in: there is no such file"),
        ("x = 1", "p.py: error: this file defines no pass"),
        ("\ndef (", "p.py:2:1: error: cannot load the plug-in: SyntaxError"),
        ("\n\nimport nothing_at_all", "p.py:3:1: error: cannot load the plug-in: ModuleNotFound"),
        (PLUGIN.read_text().replace('"unroll-fully"', '"unroll"'), "named 'unroll' already"),
        (PLUGIN.read_text().replace("loop.trips", "loop.x"), "the plug-in failed: AttributeError"),
    ],
    ids=["missing", "empty", "syntax", "import", "taken", "crash"],
)
def test_a_bad_plugin_is_named_with_its_line(source, message, tmp_path):
    if source is not None:
        write(tmp_path / "p.py", source)
    command = [COMMAND, "--load-pass-plugin", "p.py", "-p", "unroll-fully", HISTOGRAM]
    done = subprocess.run(command, capture_output=True, text=True, cwd=tmp_path)
    assert done.returncode == 1 and message in done.stderr and "Traceback" not in done.stderr


def test_timing_lists_each_pass_once(opt, optimized):
    status, out, err = opt(PASS, PASS, "--mlir-timing", HISTOGRAM)
    names = [line.split()[-1] for line in err.splitlines()[1:]]
    assert (status, out) == (0, optimized)
    assert names == ["parse", "dead-part-elim", "print", "rest", "total"]
