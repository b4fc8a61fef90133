"""The files in version_1/ were written by the first release. Never write them again."""

import json
from dataclasses import asdict
from pathlib import Path

import pytest

from ptoc.matmul import LaunchMap, Shape, plan
from ptoc.matmul.model.calibration import load_calibration

STORED = Path(__file__).with_name("version_1")

# Between them, these keys use every field, type and optimization.
HITS = {
    Shape(3, 256, 87087, "f16", "f16"): 0x000E400050041001,
    Shape(4096, 4096, 4096, "f16", "f16"): 0x000E400404101010,
    Shape(128, 65536, 512, "f16", "f16"): 0x000EC00004080808,
    Shape(4096, 4095, 4095, "f16", "f16"): 0x000EC00404101810,
    Shape(2048, 2048, 65536, "f16", "f16"): 0x000EC00C08100E18,
    Shape(300, 300, 30000, "f16", "f16"): 0x000E400450081414,
    Shape(65536, 128, 512, "f16", "f16"): 0x000EC00804080808,
    Shape(700, 900, 60001, "f16", "f16"): 0x000EC00C10200C05,
    Shape(64, 64, 64, "int8", "int32"): 0x000E50C004040401,
    Shape(500, 300, 700, "int8", "bf16", transpose_b=True): 0x000EC4E804400404,
    Shape(17, 33, 65, "f32", "f32", transpose_a=True): 0x000F489004080102,
    Shape(1024, 1024, 512, "bf16", "f32"): 0x000EC84804101007,
}
MISSES = {
    Shape(5, 200, 90000): 0x000E400050041001,
    Shape(4000, 4100, 4200): 0x000EC00404101810,
    Shape(50000, 100, 500): 0x000EC00804080808,
    Shape(99, 9999, 9999): 0x0000400004101008,
    Shape(640, 640, 640, "int8"): 0x000050C004201008,
}


@pytest.fixture(scope="module")
def launch_map():
    return LaunchMap.load(STORED / "map.json")


def test_a_map_opens_whole(launch_map, tmp_path):
    assert (launch_map.chip, list(launch_map)) == ("910B2", list(HITS))
    launch_map.save(tmp_path / "map.json")
    stored, saved = (json.loads((at / "map.json").read_text()) for at in (STORED, tmp_path))
    assert saved["kernels"] == stored["kernels"]
    assert stored["chip"].pop("calibration").items() <= saved["chip"]["calibration"].items()
    assert stored["chip"].items() <= saved["chip"].items()


def test_a_map_gives_the_same_dispatch(launch_map):
    for shape, key in HITS.items():
        assert launch_map.lookup(**shape._asdict()) == (key, True)


def test_a_miss_gets_its_old_kernel_or_one_that_is_modelled_a_little_faster(launch_map):
    for shape, old in MISSES.items():
        new, hit = launch_map.lookup(**shape._asdict())
        before, now = (launch_map.plan(*shape[:3], key=key).time_us for key in (old, new))
        assert not hit and 0.9 * before <= now <= before


def test_a_key_names_the_same_kernel(launch_map):
    deep = launch_map.plan(700, 900, 60001, key=0x000EC00C10200C05)
    assert (deep.template, deep.tile, deep.splits) == ("HybridSplitK", (80, 192, 512), 4)
    assert (deep.cores, deep._tiling.keeps_b) == (20, True)
    assert deep.optimizations[:3] == ("multi_buffering", "l1_residency", "shuffle_k")
    padded = launch_map.plan(17, 33, 65, key=0x000F489004080102)
    assert {"padding", "scalar_elimination"} <= set(padded.optimizations)
    assert padded.kernels == ("matmul",) and padded.workspace_bytes == 0


def test_a_calibration_opens_whole():
    path = STORED / "calibration.json"
    figures = json.loads(path.read_text())["figures"]
    assert figures.items() <= asdict(load_calibration(path)).items()
    assert plan(8, 8, 8, calibration=path).phases_us["launch"] == pytest.approx(4.5)
