"""Traces of a core, and a simulator log beside the cost model."""

import json
import random
from contextlib import suppress

import pytest

import ptoc
from tests.profile.captures import column, command, keyed, mentions, write_csv

KERNEL = """
module attributes {pto.target_arch = "a5"} {
  func.func @double(%rows: index) attributes {pto.kernel} {
    %c0 = arith.constant 0 : index
    %c1 = arith.constant 1 : index
    %zero = arith.constant 0 : i64
    %far = arith.constant 4096 : i64
    %in = pto.castptr %zero : i64 -> !pto.ptr<f32, ub>
    %out = pto.castptr %far : i64 -> !pto.ptr<f32, ub>
    pto.vecscope {
      %all = pto.pset_b32 "PAT_ALL" : !pto.mask<b32>
      scf.for %i = %c0 to %rows step %c1 {
        %x = pto.vlds %in[%c0] : !pto.ptr<f32, ub> -> !pto.vreg<64xf32>
        %y = pto.vadd %x, %x, %all : !pto.vreg<64xf32>, !pto.vreg<64xf32>, !pto.mask<b32> -> !pto.vreg<64xf32>
        pto.vsts %y, %out[%c0], %all : !pto.vreg<64xf32>, !pto.ptr<f32, ub>, !pto.mask<b32>
      }
    }
    return
  }
}
"""  # noqa: E501


def log_text(rows, cycles):
    """Out of order, with an ID that comes twice and a doubled comma, as the simulator writes it."""
    body = [("RVECLD", "RV_VLDI"), ("RVECEX", "RV_VADD"), ("RVECST", "RV_VSTI")] * rows
    events = [("SCALAR", "MOVK  IMM:0,"), ("RVECSU", "RV_SEND"), ("RVECEX", "RV_PSET"), *body]
    times = f"vf_execute_time: {cycles + 9}, vf_real_execute_time: {cycles}"
    events.append(("PUSHQ", f"VF  addr: 0x200, instr_num: 0x1c,, {times}"))
    lines = [
        f"[info] [{700 + i:08}] (PC: {4 * i:#x}) {unit:9}: (Binary: 0x0) (ID: {i:06}) {text} \n"
        for i, (unit, text) in enumerate(events)
    ]
    return "".join([*reversed(lines), lines[1], "start tick: 700, end tick: 900\n"])


@pytest.fixture
def log(tmp_path):
    path = tmp_path / "core0.veccore0.instr_log.dump"
    path.write_text(log_text(4, 60))
    return path


def test_a_log_beside_the_model(log, tmp_path, capsys):
    kernel = tmp_path / "double.mlir"
    kernel.write_text(KERNEL)
    status, out, _ = command(capsys, "compare", log, "--kernel", kernel, "--arg", "0=5", "--json")
    tables = json.loads(out)["tables"]
    rows = {r["name"]: (r["measured"], r["modelled"]) for t in tables.values() for r in t}
    modelled = round(ptoc.cost(kernel, args={0: 5}).vector_cycles)
    assert status == 0
    assert rows == {
        "vector cycles": (60, modelled),
        "vector functions": (1, 1),
        "instructions": (13, 16),
        **dict.fromkeys(("vld", "vadd", "vst"), (4, 5)),
        "pset": (1, 1),
    }
    assert tables["totals"][0]["error"] == pytest.approx(modelled / 60 - 1, abs=1e-6)


def test_a_fragment_cannot_check_the_model(log, training):
    log.write_text("[info] [00000749] (PC: 0x11) SCALAR : (Binary: 0x08) ADD_IMM dtype:S64,\n")
    with pytest.raises(ptoc.InputError, match=r"no RV_\* instructions"):
        ptoc.profile.open(log).compare_model(KERNEL)
    with pytest.raises(ptoc.InputError, match="simulator log"):
        training.compare_model(KERNEL)


def test_a_log_alone(log):
    profile = ptoc.profile.open(log)
    calls = {name: row["calls"] for name, row in keyed(profile.top(), "name").items()}
    assert (calls["RV_VADD"], calls["RV_SEND"]) == (4, 1)
    [function] = profile.diagnose().records("functions")
    assert (function["cycles"], function["instructions"]) == (60, 14)


def test_options_that_a_log_cannot_honour_are_named(log):
    profile = ptoc.profile.open(log)
    assert profile.top(by="type", sort="calls").notes == ()
    assert mentions(profile.top(step=0, sort="max").notes, "passed over --sort, --step")


def test_two_logs(log, tmp_path):
    (tmp_path / "after.dump").write_text(log_text(2, 45))
    answer = ptoc.profile.open(log).compare(ptoc.profile.open(tmp_path / "after.dump"))
    assert keyed(answer, "part", "totals")["vector function cycles"]["change"] == -0.25
    assert keyed(answer, "name")["RV_VADD"]["verdict"] == "fewer calls"


def test_a_cores_totals_do_not_add_to_its_log(log, tmp_path):
    header = ["instr", "addr", "pipe", "call_count", "cycles", "running_time(us)", "detail"]
    rows = [header, ["VADD", 4, "VECTOR", 8, 80, 0.1, ""], ["MOV", 8, "MTE2", 1, 500, 0.3, ""]]
    totals = write_csv(tmp_path / "core0.veccore0_instr_exe.csv", rows)
    assert column(ptoc.profile.open(totals).top(), "cycles") == [500, 80]
    assert ptoc.profile.open(tmp_path).files == (log,)


def test_a_spreadsheets_total_is_no_instruction(tmp_path):
    rows = [
        ["instr", "pipe", "call_count", "cycles"],
        ["VADD", "VECTOR", 8, 80],
        ["Sum", "", 8, 80],
    ]
    answer = ptoc.profile.open(write_csv(tmp_path / "exe.csv", rows)).top()
    assert column(answer, "name") == ["VADD"]
    assert mentions(answer.notes, "left out 1 row(s)", "exe.csv:3")


def test_a_pipe_trace_leaves_out_its_markers(tmp_path):
    spans = [("PIPE_V_busy", 0, 20), ("PIPE_MTE2_busy", 20, 80)]
    events = [{"name": n, "cat": "pipe_state_busy", "ts": ts, "dur": dur} for n, ts, dur in spans]
    events.append({"name": "marker_1", "cat": "PIPE_STATE", "ts": 5, "dur": 1})
    (tmp_path / "trace.json").write_text(json.dumps({"traceEvents": events}))
    answer = ptoc.profile.open(tmp_path / "trace.json").diagnose()
    assert column(answer, "active_share") == [0.8, 0.2]
    assert mentions(answer.notes, "efficiency unknown")


def test_a_mutated_log_is_read_or_refused(log):
    chance, read = random.Random(1), 0
    for _ in range(200):
        data = bytearray(log_text(1, 60).encode())
        for _ in range(chance.randint(1, 6)):
            at = chance.randrange(len(data))
            data[at : at + chance.randint(0, 9)] = chance.choice(
                [b"", b"9" * 30, chance.randbytes(2)]
            )
        log.write_bytes(data)
        with suppress(ptoc.InputError), ptoc.profile.open(log) as profile:
            read += bool(profile.diagnose().records())
    assert read > 100
