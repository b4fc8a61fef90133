"""Operations and bytes from shapes, against arithmetic that is written out."""

import csv

import pytest

import ptoc
from ptoc.profile.diagnosis._work import work_of
from ptoc.profile.shapes import parse_tensors
from ptoc.report.profile_html import diagnosis_page
from tests.profile.captures import US, Database, column, keyed, mentions
from tests.shared_data import SHARED, needs_shared

LLM = SHARED / "profiles" / "kernel_details_pipe_llm.csv"


def tensors(text):
    """From `2,3 4,5:INT8:FRACTAL_NZ`. The default is BF16."""
    parts = [[*tensor.split(":"), "", ""][:3] for tensor in text.split()]
    columns = [(shape, dtype or "BF16", layout or "ND") for shape, dtype, layout in parts]
    return parse_tensors(*map(";".join, zip(*columns, strict=True))) if parts else []


def work(op_type, inputs, outputs):
    return work_of(op_type, tensors(inputs), tensors(outputs))


STATISTIC = "2,8,512,8:FLOAT"


@pytest.mark.parametrize(
    ("op_type", "inputs", "outputs", "multiply_adds"),
    [
        ("MatMulV2", "7,64 96,64 96", "7,96", 7 * 64 * 96),
        ("BatchMatMulV2", "5,7,64 64,96", "5,7,96", 5 * 7 * 64 * 96),
        ("TransposeBatchMatMul", "16,3,512 16,512,128", "3,16,128", 16 * 3 * 512 * 128),
        (
            "QuantBatchMatmulV3",
            "7,70:INT8 4,5,16,32:INT8:FRACTAL_NZ 100:FLOAT",
            "7,100",
            7 * 70 * 100,
        ),
        ("WeightQuantBatchMatmulV2", "7,512 512,128:INT32 1024", "7,1024", 7 * 512 * 1024),
        ("GroupedMatmul", "300,64 8,64,96 8:INT64", "300,96", 300 * 64 * 96),
        ("GroupedMatmul", "300,64:INT8 8,3,4,16,32:INT8:FRACTAL_NZ", "300,96", 300 * 64 * 96),
        ("GroupedMatmul", "10,64 20,64 64,96 64,96", "10,96 20,96", 30 * 64 * 96),
        ("GroupedMatmul", "300,64 300,96 8:INT64", "8,64,96", 300 * 64 * 96),
        ("GroupedMatmulSwigluQuant", "300,64:INT8 8,64,256:INT8", "300,128:INT8", 300 * 64 * 256),
        ("AllGatherMatmul", "16,64 64,96", "128,96 128,64", 128 * 64 * 96),
        ("MatmulReduceScatter", "128,64 64,96", "16,96", 128 * 64 * 96),
        (
            "IncreFlashAttention",
            "4,32,1,128 4,8,900,128 4,8,900,128",
            "4,32,1,128",
            4 * 32 * 900 * 256,
        ),
        ("IncreFlashAttention", "4,1,4096 4,900,1024 4,900,1024", "4,1,4096", 4 * 32 * 900 * 256),
        (
            "PromptFlashAttention",
            "1,512,32,192 1,512,8,192 1,512,8,128",
            "1,512,32,128",
            32 * 512**2 * 320,
        ),
        (
            "FlashAttentionScore",
            "2,512,1024 2,256,1024 2,256,1024",
            f"{STATISTIC} 2,512,1024",
            16 * 512 * 256 * 256,
        ),
        (
            "FlashAttentionScoreGrad",
            f"{'512,2,1024 ' * 4}{STATISTIC}",
            "512,2,1024",
            16 * 512**2 * 128 * 5,
        ),
        (
            "FlashAttentionScore",
            f"{'2,8,512,64 ' * 3}2048,2048:BOOL",
            f"{STATISTIC} 2,8,512,64",
            16 * (512 * 513 // 2) * 128,
        ),
    ],
)
def test_the_cubes_work(op_type, inputs, outputs, multiply_adds):
    found = work(op_type, inputs, outputs)
    assert (found.operations, found.on_cube, found.missing) == (2 * multiply_adds, True, None)


@pytest.mark.parametrize(
    ("op_type", "inputs", "outputs"),
    [
        ("PagedAttentionMaskNdKernel", "4,32,128 99,128,8,128 99,128,8,128", "4,32,128"),
        ("FusedInferAttentionScore", "4,1,4096 4,128,1024 4,128,1024 4,16:INT32", "4,1,4096"),
        ("FusedInferAttentionScore", "900,32,128 900,8,128 900,8,128", "900,32,128"),
        ("FlashAttentionScore", "900,32,128 " * 3, "900,32,8:FLOAT 900,32,128"),
        ("MatMulV2", "7,64 300,200", "7,96"),
        ("MatMulV2", "81920,4096 8192,512", "4096,512"),
        ("MatMulV2", "8192,15365 8192,4096", "1536,4096"),
        ("Conv2D", "1,3,8,8 4,3,3,3", "1,4,8,8"),
    ],
)
def test_work_that_shapes_do_not_give_names_the_column_that_does(op_type, inputs, outputs):
    found = work(op_type, inputs, outputs)
    assert not found.operations_known and "aic_cube_fops" in found.missing


@pytest.mark.parametrize(
    ("op_type", "inputs", "outputs", "kind", "read", "written"),
    [
        ("AddRmsNorm", "8,64 8,64 64", "8,64 8,1:FLOAT 8,64", "norm", 2176, 2080),
        ("LayerNormV3", "8,64 64 64", "8,64", "norm", 1280, 1024),
        ("Add", "8,64:FLOAT 64", "8,64:FLOAT", "elementwise", 2176, 2048),
        ("ApplyAdamWV2", "100:FLOAT " * 4, "", "elementwise", 1600, 1200),
        ("GatherV2", "9999,64 8:INT64", "8,64", "copy", 1088, 1024),
        ("ConcatD", "8,64 8,64", "16,64", "copy", 2048, 2048),
        ("ZerosLike", "8,64", "8,64", "copy", 0, 1024),
        ("ScatterUpdate", "9999,64 8:INT32 8,64", "9999,64", None, 0, 0),
        ("GroupedMatmul", "2,64 8,64,96", "2,96", "grouped matmul", 256 + 2 * 64 * 96 * 2, 384),
    ],
)
def test_the_bytes_that_must_move(op_type, inputs, outputs, kind, read, written):
    found = work(op_type, inputs, outputs)
    assert (found.kind, found.read, found.written) == (kind, read, written)


def diagnosed(tmp_path, name, microseconds, mac, **shapes):
    metrics = {"aic_mac_ratio": mac, "aic_mte2_ratio": 0.95, "aic_scalar_ratio": 0.1}
    run = Database()
    run.kernel(name, 0, microseconds * US, core="AI_CORE", blocks=24, metrics=metrics, **shapes)
    return run.open(tmp_path).diagnose(chip="910B1")


def test_a_decoding_matmul_is_judged_by_its_weights(tmp_path):
    answer = diagnosed(tmp_path, "MatMulV2", 200, 0.05, inputs="1,8192;8192,8192", outputs="1,8192")
    [operator], [rates] = answer.records(), answer.records("work")
    assert (operator["class"], rates["roof"]) == ("memory bound", "memory")
    assert operator["utilization"] == pytest.approx(8192 * 8194 * 2 / 200e3 / 1600, abs=1e-4)
    assert operator["utilization"] == rates["memory_share"]


def test_work_that_the_cube_had_no_time_for_is_not_believed(tmp_path):
    shapes = {"inputs": "65536,4096;8,4096,4096", "outputs": "65536,4096"}
    answer = diagnosed(tmp_path, "GroupedMatmul", 1000, 0.3, **shapes)
    assert column(answer, "efficiency") == [None]
    assert mentions(answer.notes, "GroupedMatmul needs the column aic_cube_fops")


@pytest.fixture(scope="module")
def llm():
    with ptoc.profile.open(LLM) as profile:
        return {by: profile.diagnose(by=by, limit=None) for by in ("type", "shape")}


@needs_shared
def test_most_of_an_llms_kernel_time_has_an_efficiency(llm):
    kernels = [row for row in llm["type"].records() if row["core"] != "HCCL"]
    known = sum(row["time_ns"] for row in kernels if row["efficiency"])
    assert known > 0.95 * sum(row["time_ns"] for row in kernels)
    assert keyed(llm["type"], "name")["MatMulV3"]["class"] == "compute bound"
    assert "MatMulV3 on AI_CORE: compute bound" in diagnosis_page(llm["type"])


CUBES = 20 * 2 * 16**3 * 1.65
"""Operations a nanosecond: 20 cores at 1650 MHz."""
MEMORY = 375815680 * 4 / 1892920
"""Bytes a nanosecond, of the capture's first kernel."""
SCORES = 16 * 4096 * 4097 // 2


@needs_shared
@pytest.mark.parametrize(
    ("op_type", "shapes", "amount", "peak", "pipe"),
    [
        ("MatMulV3", "4096,6144;6144,1024", 2 * 4096 * 6144 * 1024, CUBES, "aic_mac"),
        ("MatMulV2", "4096,4096;4096,1024", 2 * 4096 * 4096 * 1024, CUBES, "aic_mac"),
        ("FlashAttentionScore", "4096,1,2048", 2 * 2 * 128 * SCORES, CUBES, "aic_mac"),
        ("FlashAttentionScoreGrad", "4096,1,2048", 5 * 2 * 128 * SCORES, CUBES, "aic_mac"),
        ("Add", "151936,1024;151936,1024", 151936 * 1024 * (4 + 2 + 4), MEMORY, "aiv_mte2"),
        ("SwiGluGrad", "4096,3072;4096,6144", 4096 * 3072 * 5 * 2, MEMORY, "aiv_mte2"),
    ],
)
def test_an_llms_efficiencies_by_hand(llm, op_type, shapes, amount, peak, pipe):
    with LLM.open(newline="") as file:
        rows = [
            row
            for row in csv.DictReader(file)
            if row["Type"] == op_type and row["Input Shapes"].strip('"').startswith(shapes)
        ]
    time, active = (
        1000 * sum(float(row[name]) for row in rows) / len(rows)
        for name in ("Duration(us)", f"{pipe}_time(us)")
    )
    [name] = [n for n in column(llm["shape"], "name") if n.startswith(f"{op_type} {shapes}")]
    operator, rates = keyed(llm["shape"], "name")[name], keyed(llm["shape"], "name", "work")[name]
    assert operator["utilization"] == pytest.approx(amount / peak / time, rel=0.005)
    assert operator["efficiency"] == pytest.approx(amount / peak / active, rel=0.005)
    rate = 1000 * rates["tflops"] if peak == CUBES else rates["gb_per_s"]
    assert rate == pytest.approx(amount / time, rel=0.001)
