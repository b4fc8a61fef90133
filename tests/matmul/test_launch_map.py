import json

import pytest

import ptoc
from ptoc.matmul import LaunchMap, Shape, plan, read_shapes
from ptoc.matmul._launch_map import _checksum

SIZES = [(3, 256, 87087), (4096, 4096, 4096), (128, 65536, 512), (17, 33, 65)]


@pytest.fixture(scope="module")
def launch_map():
    return LaunchMap.build([*SIZES, SIZES[0], Shape(64, 64, 64, "int8")], chip="910B2")


@pytest.fixture
def saved(launch_map, tmp_path):
    launch_map.save(tmp_path / "map.json")
    return tmp_path / "map.json"


def test_a_hit_is_the_planners_choice_after_a_round_trip(saved):
    loaded = LaunchMap.load(saved)
    assert (len(loaded), loaded.chip) == (5, "910B2")
    assert Shape(64, 64, 64, "int8", "int32") in list(loaded)
    for sizes in SIZES:
        best = plan(*sizes, chip="910B2")
        assert loaded.lookup(*sizes) == (best.key, True)
        assert loaded.plan(*sizes, key=best.key).time_us == best.time_us
    assert loaded.lookup(64, 64, 64, dtype="i8").hit
    assert not loaded.lookup(64, 64, 64).hit


@pytest.mark.parametrize(
    "sizes", [(5, 200, 90000), (4000, 4100, 4200), (1, 1, 1), (99, 9999, 9999)]
)
def test_a_miss_gets_the_fastest_legal_key_of_the_map(launch_map, sizes):
    times = {}
    for key in launch_map.keys:
        try:
            candidate = launch_map.plan(*sizes, key=key)
        except ptoc.InputError:
            continue
        if candidate.shape.dtype == "f16":
            times[key] = candidate.time_us
    key, hit = launch_map.lookup(*sizes)
    assert not hit
    assert times[key] == min(times.values())


def test_a_miss_has_a_kernel_when_no_planned_one_is_legal():
    only_split = LaunchMap.build([SIZES[0]])
    with pytest.raises(ptoc.InputError, match="cannot run 8 x 8 x 8"):
        only_split.plan(8, 8, 8, key=only_split.lookup(*SIZES[0]).key)
    assert only_split.plan(8, 8, 8, key=only_split.lookup(8, 8, 8).key).template == "Common"


def test_bad_lookups_are_refused(launch_map):
    with pytest.raises(ptoc.InputError, match="no kernel for bf16 -> bf16; it holds f16"):
        launch_map.lookup(8, 8, 8, dtype="bf16")
    with pytest.raises(ptoc.InputError, match="no kernel for f16 -> f16, B transposed"):
        launch_map.lookup(*SIZES[0], transpose_b=True)
    with pytest.raises(ptoc.InputError, match="M must be between"):
        launch_map.lookup(0, 8, 8)


def test_several_processes_give_the_same_map_and_report_progress():
    sizes, steps = [(m, 64, 64 * m) for m in range(1, 200)], []
    parallel = LaunchMap.build(sizes, workers=2, progress=lambda *step: steps.append(step))
    serial = LaunchMap.build(sizes, workers=1)
    assert [parallel.lookup(*each) for each in sizes] == [serial.lookup(*each) for each in sizes]
    assert steps == [(128, 199), (199, 199)]


def test_a_reformatted_map_still_loads(saved):
    saved.write_text(json.dumps(json.loads(saved.read_text()), indent=4, sort_keys=True), "utf-16")
    assert LaunchMap.load(saved).lookup(*SIZES[1]).hit


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda text: text[: len(text) // 2], "damaged"),
        (lambda text: "", "damaged"),
        (lambda text: "[" * 100_000, "damaged"),
        (lambda text: "[]", "not a launch map"),
        (lambda text: text.replace("87087", "87088"), "checksum"),
        (lambda text: text.replace('"kernels"', '"kernel"'), "'kernels' is missing"),
        (lambda text: text.replace('"version": 2', '"version": 3'), "version 3.*upgrade"),
    ],
)
def test_a_damaged_map_is_refused(saved, damage, message):
    saved.write_text(damage(saved.read_text()))
    with pytest.raises(ptoc.InputError, match=rf"map\.json.*{message}"):
        LaunchMap.load(saved)


@pytest.mark.parametrize(("name", "value"), [("cores", 2.5), ("l2_rate", 0), ("name", None)])
def test_an_impossible_chip_is_refused_even_with_a_right_checksum(saved, name, value):
    document = json.loads(saved.read_text())
    document["chip"][name] = value
    document["checksum"] = _checksum(document["chip"], document["kernels"])
    saved.write_text(json.dumps(document))
    with pytest.raises(ptoc.InputError, match=f"damaged: the chip's {name} cannot be {value}"):
        LaunchMap.load(saved)


@pytest.mark.parametrize(
    ("text", "encoding"),
    [
        ("M,N,K,dtype,transpose_b\n4096,16,32,bf16,yes\n1,2,3,,\n", "ascii"),
        (
            "Shapes\r\n\r\nk;n;m;DType;Trans B\r\n32;16;4096;BF16;TRUE\r\n;;;;\r\n3;2;1;;\r\n",
            "utf-16",
        ),
        ('M,N,K,dtype,tb\n"4,096",16.0,32,bfloat16,1\n1,2,3,half,0\n', "utf-8-sig"),
    ],
)
def test_shapes_are_read_as_spreadsheets_save_them(tmp_path, text, encoding):
    (tmp_path / "shapes.csv").write_bytes(text.encode(encoding))
    assert read_shapes(tmp_path / "shapes.csv") == [
        Shape(4096, 16, 32, "bf16", "bf16", False, True),
        Shape(1, 2, 3, "f16", "f16"),
    ]


@pytest.mark.parametrize(
    ("cells", "options", "types"),
    [
        (",", {"dtype": "f16->f32"}, ("f16", "f32")),
        (",f16", {"dtype": "f16->f32"}, ("f16", "f16")),
        ("int8,", {"dtype": "f16->f32"}, ("int8", "int32")),
        ("bf16->f32,", {"out_dtype": "f16"}, ("bf16", "f32")),
        ("bf16->f32,float", {}, ("bf16", "f32")),
    ],
)
def test_a_rows_types_override_the_options(tmp_path, cells, options, types):
    (tmp_path / "shapes.csv").write_text(f"M,N,K,dtype,out_dtype\n1,2,3,{cells}\n")
    assert read_shapes(tmp_path / "shapes.csv", **options) == [Shape(1, 2, 3, *types)]


@pytest.mark.parametrize(
    ("row", "message"),
    [
        ("0,2,3,,", "M must be between"),
        ("1,two,3,,", "'two' in column 'N' is not a number"),
        ("1,2,,,", "K is missing"),
        ("1,2,3.5,,", "not a whole number"),
        ("1,2,3.000,,", "ambiguous"),
        ("1,2,3,f64,", "unknown dtype"),
        ("1,2,3,,maybe", "neither true nor false"),
    ],
)
def test_a_bad_row_is_named(tmp_path, row, message):
    (tmp_path / "shapes.csv").write_text(f"M,N,K,dtype,transpose_a\n1,2,3,,\n{row}\n")
    with pytest.raises(ptoc.InputError, match=rf"shapes\.csv:3: error: .*{message}"):
        read_shapes(tmp_path / "shapes.csv")
