"""Questions in words. The rewordings are model-labelled."""

import pytest

import ptoc
from tests.profile.captures import Database, column

TYPICAL = [
    ("Which operators are most time-consuming?", "top", {}),
    ("Query Top 20 operators by execution time", "top", {"limit": 20}),
    ("Analyze HCCL communication time", "comm", {}),
    ("Check PyTorch vs CANN dispatch time difference", "dispatch", {}),
    (
        "Show me the table schema for operator data",
        "schema",
        {"tables": ["COMPUTE_TASK_INFO", "TASK", "TASK_PMU_INFO"]},
    ),
]
REWORDINGS = [
    ("what are the slowest kernels", "top", {}),
    ("Which ops take the longest?", "top", {}),
    ("List the 2 most expensive operators", "top", {"limit": 2}),
    ("top-two kernels please", "top", {"limit": 2}),
    ("TopK operators", "top", {}),
    ("Where does the NPU spend its time?", "top", {}),
    ("Rank the operators by total duration", "top", {}),
    ("Find the computation bottlenecks", "top", {}),
    ("Which operator types dominate the runtime?", "top", {"by": "type"}),
    ("slowest Add shapes", "top", {"by": "shape", "match": "Add"}),
    ("How long does matmul take?", "top", {"match": "matmul"}),
    ("Top 1 operators in step 2", "top", {"limit": 1, "step": 2}),
    ("Which kernels are called most often?", "top", {"sort": "calls"}),
    ("Which operators run on the AI CPU?", "top", {"core": "aicpu"}),
    ("slowest operators except MatMul", "top", {"exclude": "MatMul"}),
    ("Which are the fastest ops on average?", "top", {"sort": "mean", "reverse": True}),
    ("哪些算子最耗时？", "top", {}),
    ("查询耗时前２的算子", "top", {"limit": 2}),
    ("最慢的两个算子是什么", "top", {"limit": 2}),
    ("按类型统计算子耗时", "top", {"by": "type"}),
    ("第2步MatMul算子的执行时间", "top", {"step": 2, "match": "MatMul"}),
    ("How much time goes into collective communication?", "comm", {}),
    ("how long do the all-reduce calls take", "comm", {"match": "allreduce"}),
    ("AllGather time", "comm", {"match": "allgather"}),
    ("How much communication is not overlapped with compute?", "comm", {}),
    ("Which rank is the slowest?", "comm", {}),
    ("分析一下HCCL通信耗时", "comm", {}),
    ("AllReduce 花了多长时间？", "comm", {"match": "allreduce"}),
    ("Compare framework dispatch with device execution", "dispatch", {}),
    ("Is there a scheduling bottleneck?", "dispatch", {}),
    ("What is the kernel launch overhead on the host?", "dispatch", {}),
    ("When is the device idle?", "dispatch", {}),
    ("对比PyTorch和CANN的下发耗时差异", "dispatch", {}),
    ("What tables are in this database?", "schema", {}),
    ("Describe the columns of the task table", "schema", {"tables": "TASK"}),
    ("COMMUNICATION_OP表有哪些字段", "schema", {"tables": "COMMUNICATION_OP"}),
    ("查看数据库的表结构", "schema", {}),
    ("How long does each training step take?", "steps", {}),
    ("time of step 2", "steps", {"step": 2}),
    ("每个step的耗时是多少", "steps", {}),
    ("What is the peak memory usage?", "memory", {}),
    ("Which operators use the most memory?", "memory", {}),
    ("显存峰值是多少", "memory", {}),
    ("Why is my model slow?", "diagnose", {}),
    ("Is the workload memory bound or compute bound?", "diagnose", {}),
    ("性能瓶颈在哪里", "diagnose", {}),
    ("Why is MatMul slow?", "diagnose", {"match": "MatMul"}),
    ("matmul为什么这么慢", "diagnose", {"match": "matmul"}),
    ("What limits Add, by shape?", "diagnose", {"match": "Add", "by": "shape"}),
    ("How many TFLOPS does MatMulV3 reach?", "diagnose", {"match": "MatMulV3"}),
    ("MatMulV3", "diagnose", {"match": "MatMulV3"}),
    ("Why is Sort slow?", "diagnose", {"match": "Sort"}),
    ("how long does sort take", "top", {"match": "Sort"}),
    ("Sort operators by time", "top", {}),
    ("Which kernels are worth fusing?", "diagnose", {}),
    ("p99 latency of MatMul", "top", {"match": "MatMul", "percentiles": [99]}),
    ("median and 95th percentile of Add", "top", {"match": "Add", "percentiles": [50, 95]}),
    ("Which operator has the worst p90?", "top", {"sort": "p90"}),
    ("Add的99分位耗时", "top", {"match": "Add", "percentiles": [99]}),
    ("What is the bandwidth of AllReduce?", "comm", {"match": "allreduce"}),
    ("What can be fused?", "diagnose", {}),
    ("Where does the time go?", "diagnose", {}),
    ("What makes MatMul slow?", "diagnose", {"match": "MatMul"}),
    ("MatMul by shape", "top", {"by": "shape", "match": "MatMul"}),
    ("What's the longest single call?", "top", {"sort": "max"}),
    ("Which kernels wait the longest?", "dispatch", {}),
    ("top 2", "top", {"limit": 2}),
    ("Which PyTorch operators are slowest?", "top", {}),
    ("pytorch vs cann", "dispatch", {}),
    ("How much HBM did we use at most?", "memory", {}),
    ("What does the allocationTime field mean?", "schema", {"tables": "OP_MEMORY"}),
]
UNRELATED = [
    "What's the weather in Shenzhen?",
    "What time is it?",
    "How long does it take?",
    "Top 10 movies of all time",
    "Which mobile phone operators are most expensive?",
    "Which telephone operators are the slowest?",
    "How do I improve my communication skills?",
    "How much memory does my laptop have?",
    "Book a table for two",
    "What are the steps to bake bread?",
    "Why is the sky blue?",
    "Is the iPhone slow?",
    "How do I install PyTorch?",
    "Delete the slowest operators",
    "DROP TABLE TASK",
    "Which operators take longer than 5 ms?",
    "Which operators are not slow?",
    "Top 3 operators in step 1 and step 2",
    "Peak memory in step 2",
    "p99 of allreduce",
    "mte2 ratio and mte3 ratio",
    "What is HCCL?",
    "Why?",
    "今天天气怎么样？",
    "现在是什么时间",
    "哪个通信运营商最便宜",
    "",
]


@pytest.mark.parametrize(("question", "topic", "options"), TYPICAL + REWORDINGS)
def test_a_question_gets_its_fixed_answer(training, question, topic, options):
    answer, expected = training.ask(question), getattr(training, topic)(**options)
    assert answer.tables == expected.tables
    assert answer.records()
    assert answer.sql
    assert answer.suggestions


@pytest.mark.parametrize("question", UNRELATED)
def test_other_questions_are_declined(training, question):
    with pytest.raises(ptoc.InputError, match=r"(?s)do not understand.*I can answer.*HCCL"):
        training.ask(question)


@pytest.mark.parametrize(
    "question",
    ["Operator?", "AnalysisOperatorPerformance", "QueryprofilerDatabase", "Give me an overview"],
)
def test_a_subject_without_a_question_gets_an_overview(training, question):
    answer = training.ask(question)
    assert answer.tables == (training.top().table(), training.diagnose().table("time"))
    assert answer.suggestions and answer.sql


@pytest.mark.parametrize(
    ("question", "names"),
    [
        ("Which kernels have the highest mte2 ratio?", ["Load", "Product"]),
        ("lowest MTE2 ratio", ["Product", "Load"]),
        ("哪些算子的mte2占比最高", ["Load", "Product"]),
        ("top 1 by aic_mte2_ratio", ["Product"]),
        ("cube ratio of Product", ["Product"]),
        ("operators by aiv_ub_read_bw", ["Load", "Product"]),
    ],
)
def test_a_metric_of_the_file_ranks_its_kernels(tmp_path, question, names):
    run = Database()
    run.kernel("Product", 0, 900, metrics={"aic_mte2_ratio": 0.6, "aic_mac_ratio": 0.9})
    run.kernel("Load", 900, 1000, metrics={"aiv_mte2_ratio": 0.8, "aiv_ub_read_bw": 7})
    assert column(run.open(tmp_path).ask(question), "name") == names


def test_a_metric_that_was_not_collected_is_named(training):
    answer = training.ask("Which kernels have the highest mte2 ratio?")
    assert answer.records() == []
    assert "no column mte2_ratio" in answer.notes[0]


def test_a_word_that_was_passed_over_is_named(training):
    answer = training.ask("Analyze HCCL communication time, buddy")
    assert "buddy" in answer.notes[0]


def test_an_operator_that_did_not_run_gives_no_rows(training):
    answer = training.ask("How slow is FlashAttention?")
    assert answer.records() == []
    assert "no kernel in the profile fits the question" in answer.notes


@pytest.mark.parametrize(
    ("word", "name"), [("Abs", "Abs"), ("Muls", "Muls"), ("matmuls", "MatMul")]
)
def test_a_final_s_is_a_plural_only_if_no_operator_has_it(tmp_path, word, name):
    run = Database()
    for operator in ("Abs", "Muls", "MatMul"):
        run.kernel(operator, 0, 10)
    assert column(run.open(tmp_path).ask(f"What is the time of {word}?"), "name") == [name]


def test_a_rank_that_is_not_there_is_refused(training):
    with pytest.raises(ptoc.InputError, match="no rank 3"):
        training.ask("slowest operators on rank 3")


@pytest.mark.parametrize(
    ("question", "names"),
    [
        ("How long does flash attention take?", ["FlashAttentionScore"]),
        ("slowest attention kernels", ["FlashAttentionScore", "PagedAttention"]),
        ("p99 of add rms norm", ["AddRmsNorm"]),
        ("time of token-hist", ["expert_token_hist"]),
        ("top-k operators except attention", ["AddRmsNorm", "TopK", "expert_token_hist"]),
    ],
)
def test_a_name_may_be_typed_in_words(tmp_path, question, names):
    run = Database()
    for name in (
        "FlashAttentionScore",
        "PagedAttention",
        "AddRmsNorm",
        "TopK",
        "expert_token_hist",
    ):
        run.kernel(name, 0, 10)
    assert sorted(column(run.open(tmp_path).ask(question), "name")) == names
