import json
import re

import pytest

import ptoc
from ptoc.cli.main import main
from ptoc.matmul import LaunchMap, plan

PROFILE = (
    "Name,Type,Accelerator Core,Start Time(us),Duration(us),Input Shapes,Input Data Types,"
    "Output Shapes\n"
    'mm1,MatMulV2,AI_CORE,0,90,"""64,512;128,512""",DT_BF16;DT_BF16,"""64,128"""\n'
    'mm2,MatMulV2,AI_CORE,100,9,"""8,16;16,32""",DOUBLE;DOUBLE,"""8,32"""\n'
    'add,Add,AI_VECTOR_CORE,200,5,"""8;8""",FLOAT;FLOAT,"""8"""\n'
)


@pytest.fixture
def run(capsys, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "shapes.csv").write_text("M,N,K\n3,256,87087\n512,512,512\n")

    def run(words):
        try:
            status = main(["matmul", *words.split()])
        except SystemExit as stop:
            status = stop.code
        return status, *capsys.readouterr()

    return run


def test_the_text_report_has_every_part(run):
    status, out, _ = run("3 256 87087 --chip 910B2 --dtype f16")
    assert status == 0
    for part in (
        r"Template +MultiCoreSplitK",
        r"Cores +24, K split \d+ ways",
        r"Time +[\d.]+ us, modelled \(launch .* prologue .* main loop .* epilogue",
        r"Bottleneck +MTE2",
        r"Roofline +[\d.]+% reached",
        r"Speed-up +[\d.]+x over 128x256x256",
        r"scalar_elimination +[\d.]+x",
        r"Runners-up\n +[\d.]+ us",
    ):
        assert re.search(part, out)


def test_pins_reach_the_json_report(run):
    pins = "--tile 128x256x256 --cores 20 --template common --no-shuffle-k --padding"
    report = json.loads(run(f"1024 576 6144 --chip A3 --transpose-b {pins} --json")[1])
    expected = plan(
        *(1024, 576, 6144),
        chip="A3",
        transpose_b=True,
        tile=(128, 256, 256),
        cores=20,
        template="Common",
        optimizations={"shuffle_k": False, "padding": True},
    )
    assert report == expected.to_json()
    assert (report["template"], report["time_us"]) == ("Common", expected.time_us)
    assert "padding" in report["optimizations"]
    assert "shuffle_k" not in report["optimizations"]


def test_a_kernel_goes_to_stdout_or_to_a_file(run, tmp_path):
    _, kernel, note = run("3 64 4096 --emit")
    ptoc.parse(kernel)
    assert "@matmul_finish" in note
    assert json.loads(run("3 64 4096 --emit k.mlir --json")[1])["kernel"] == "k.mlir"
    assert (tmp_path / "k.mlir").read_text() == kernel


def test_a_map_is_built_and_marks_its_misses(run):
    assert "Planned 2 shape(s) for 910B3" in run("--shapes shapes.csv --chip 910B3 -o map.json")[1]
    hit, miss = (json.loads(run(f"3 256 {k} --map map.json --json")[1]) for k in (87087, 87000))
    assert (hit["hit"], miss["hit"], miss["chip"], miss["key"]) == (
        True,
        False,
        "910B3",
        hit["key"],
    )
    assert re.search("Launch map +miss", run("9 9 9 --map map.json")[1])


def test_a_map_is_built_from_a_profile(run, tmp_path):
    (tmp_path / "kernel_details.csv").write_text(PROFILE)
    assert "Left out 8 x 32 x 16" in run("--profile kernel_details.csv -o map.json")[1]
    assert list(LaunchMap.load("map.json")) == [(64, 128, 512, "bf16", "bf16", False, True)]


def test_measured_times_stand_beside_planned_ones(run, tmp_path):
    planned = plan(16, 512, 256, dtype="int8", scales="channel+token", groups=4).time_us
    rows = [
        f'g{i},GroupedMatmul,AI_CORE,{1000 * i},{planned * 3},"""16,256;4,256,512;;4,512;16""",'
        f'INT8;INT8;;FLOAT;FLOAT,"""16,512""",DT_BF16'
        for i in range(2)
    ]
    time = plan(64, 128, 512, bias=True).time_us
    rows.append(f'm,MatMul,AI_CORE,9000,{time},"""64,512;512,128;128""",FLOAT16;FLOAT16;FLOAT16,,')
    header = PROFILE.splitlines()[0] + ",Output Data Types"
    (tmp_path / "kernel_details.csv").write_text("\n".join([header, *rows]))
    grouped, biased = json.loads(run("--profile kernel_details.csv --chip A5 --json")[1])[
        "comparison"
    ]
    assert (grouped["groups"], grouped["scales"], grouped["verdict"]) == (
        4,
        "channel+token",
        "retile",
    )
    assert grouped["saving_us"] == pytest.approx(2 * 2 * planned, rel=0.01)
    assert (biased["bias"], biased["verdict"], biased["saving_us"]) == (True, "as planned", 0)
    assert re.search(
        r"in 4 groups .* 3\.00 .* try ", run("--profile kernel_details.csv --chip A5")[1]
    )
    status, _, error = run("--profile kernel_details.csv")
    assert (status, "name it with --chip" in error) == (1, True)


def test_a_map_does_not_overwrite_a_file_in_the_profiles_folder(run, tmp_path):
    export = tmp_path / "profile/kernel_details.csv"
    export.parent.mkdir()
    export.write_text(PROFILE)
    status, _, error = run("--profile profile -o profile/kernel_details.csv")
    assert (status, "would overwrite" in error, export.read_text()) == (2, True, PROFILE)


def test_a_bad_row_leaves_the_old_map(run, tmp_path):
    (tmp_path / "map.json").write_text("old")
    (tmp_path / "shapes.csv").write_text("M,N,K\n1,2,3\n1,-2,3\n")
    status, _, error = run("--shapes shapes.csv -o map.json")
    assert (status, (tmp_path / "map.json").read_text()) == (1, "old")
    assert error.startswith("shapes.csv:3: error: N must be between")


@pytest.mark.parametrize(
    ("words", "status", "message"),
    [
        ("0 8 8", 1, "M must be between"),
        ("8 -8 8", 1, "N must be between"),
        ("8 8 99999999999", 1, "K must be between"),
        ("8 8 8 --chip 310P", 1, "unknown chip"),
        ("8 8 8 --map shapes.csv", 1, "not a launch map"),
        ("8 8 8 --emit missing/k.mlir", 1, "cannot write"),
        ("8 8", 2, "give M, N and K"),
        ("8 8 many", 2, "invalid int"),
        ("8 8 8 --map m --chip A5", 2, "--chip is settled by the map"),
        ("8 8 8 --dynamic", 2, "goes with --emit"),
        ("--shapes shapes.csv", 2, "with -o"),
        ("--shapes shapes.csv -o shapes.csv", 2, "would overwrite"),
        ("--shapes shapes.csv -o m --tile 16x16x16", 2, "--tile is for one shape"),
    ],
)
def test_refusals(run, words, status, message):
    found, out, error = run(words)
    assert (found, out) == (status, "")
    assert message in error
