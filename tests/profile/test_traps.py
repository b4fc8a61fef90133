"""Ten ways in which a plain query of a profile gives a wrong answer."""

import pytest

import ptoc
from tests.profile.captures import EPOCH, NO_ID, US, Database, column, keyed, mentions


def layers(profile):
    rows = keyed(profile.dispatch(), "layer")
    return {layer: (row["calls"], row["total_ns"]) for layer, row in rows.items()}


def test_1_a_host_call_counts_once_however_many_tasks_it_launches(tmp_path):
    run = Database().launch(7, 10, 110, "HcclAllreduce", (0, 9))
    for i in range(93):
        run.task(200 + i, 201 + i, "NOTIFY_WAIT", link=7)
    profile = run.open(tmp_path)
    assert layers(profile) == {"PyTorch": (1, 9), "CANN": (1, 100), "device tasks": (93, 93)}
    [call] = profile.dispatch().records("calls")
    assert (call["pytorch_ns"], call["cann_ns"], call["tasks"]) == (9, 100, 93)
    published = profile.sql("SELECT SUM(cann_duration_ns) FROM dispatch_view")
    assert published.table().rows == ((9300,),)
    assert mentions(published.notes, "repeats a host call")


def test_2_a_plain_msprof_file_gets_a_partial_answer(tmp_path):
    run = Database().launch(1, 0, 5)
    run.kernel("Div", 10, 30, link=1)
    profile = run.open(tmp_path)
    assert layers(profile)["CANN"] == (1, 5)
    assert mentions(profile.dispatch().notes, "PYTORCH_API", "ProfilerActivity.CPU")
    assert mentions(profile.comm().notes, "COMMUNICATION_OP", "--hccl=on")
    with pytest.raises(ptoc.InputError, match=r"no such table: CONNECTION_IDS.*collect it with"):
        profile.sql("SELECT * FROM dispatch_view")


def test_3_a_replayed_task_counts_each_time_and_its_metrics_do_not_square(tmp_path):
    run, metrics = Database(), {"aiv_vec_ratio": 0.9, "aiv_scalar_ratio": 0.1}
    key = run.kernel("Gelu", 0, 100 * US, metrics=metrics)
    for replay in (1, 2):
        run.task(replay * 100 * US, (replay + 1) * 100 * US, key=key)
        run.metrics(key, metrics)
    profile = run.open(tmp_path)
    assert profile.top().records() == [{"name": "Gelu", "calls": 3, "total_ns": 300 * US}]
    [operator] = profile.diagnose().records()
    assert (operator["calls"], operator["time_ns"], operator["ratio"]) == (3, 300 * US, 0.9)


def test_4_a_mix_launch_with_two_task_rows_is_one_kernel(tmp_path):
    run = Database()
    run.task(0, 102, "FFTS_PLUS", context=NO_ID)
    run.kernel("Attention", 1, 101, core="MIX_AIC", context=0)
    profile = run.open(tmp_path)
    assert profile.top().records() == [{"name": "Attention", "calls": 1, "total_ns": 100}]
    assert layers(profile)["device kernels"] == (1, 100)
    assert column(profile.diagnose(), "time_ns") == [100]


def test_5_overlapping_tasks_of_one_name_are_split_by_core_and_united(tmp_path):
    run = Database()
    run.kernel("fused", 0, 60 * US, core="AI_CPU")
    run.kernel("fused", 1 * US, 61 * US, core="AI_CPU")
    run.kernel("fused", 2 * US, 58 * US, core="AI_CORE")
    profile = run.open(tmp_path)
    assert column(profile.top(), "total_ns") == [176 * US]
    assert mentions(profile.top().notes, "fused", "overlap")
    assert column(profile.top(core="cube"), "total_ns") == [56 * US]
    diagnosis = profile.diagnose()
    times = {core: row["time_ns"] for core, row in keyed(diagnosis, "core").items()}
    assert times == {"AI_CPU": 61 * US, "AI_CORE": 56 * US}
    assert keyed(diagnosis, "part", "time")["compute"]["time_ns"] == 61 * US


def test_6_types_group_numbered_names_and_names_stand_in_for_missing_types(tmp_path):
    run = Database()
    run.kernel("AxpyV2111", 0, 10, op_type="AxpyV2")
    run.kernel("AxpyV2113", 10, 20, op_type="AxpyV2")
    run.kernel("mine", 20, 25, op_type="N/A")
    run.kernel("yours", 25, 28, op_type="N/A")
    for call in range(2):
        run.collective(f"hcom_allReduce__307_{call}_1", 30, 40, kind="N/A")
    profile = run.open(tmp_path)
    assert column(profile.top(by="type"), "name") == ["AxpyV2", "mine", "yours"]
    assert mentions(profile.top(by="type").notes, "Level1")
    assert [(r["name"], r["calls"]) for r in profile.comm().records()] == [("hcom_allReduce_", 2)]


def test_7_times_stored_as_text_keep_every_nanosecond(tmp_path):
    assert float(EPOCH + 3) == float(EPOCH)
    run = Database().launch(1, 5, 6, "aten::add", (0, 3))
    run.kernel("Add", 10, 11, link=1)
    run.kernel("Add", 13, 14)
    profile = run.open(tmp_path)
    assert layers(profile)["PyTorch"] == (1, 3)
    assert column(profile.dispatch(), "idle_ns", "gaps") == [2]


def test_8_the_id_that_means_none_links_nothing(tmp_path):
    run = Database().launch(NO_ID, 0, 999).launch(1, 0, 5).add("RANK_DEVICE_MAP", rankId=-1)
    run.kernel("linked", 10, 20, link=1)
    run.kernel("unlinked", 20, 30)
    profile = run.open(tmp_path)
    assert layers(profile)["CANN"] == (1, 5)
    assert set(column(profile.dispatch(), "rank")) == {None}


def test_9_empty_tasks_count_times_are_integers_and_devices_are_apart(tmp_path):
    run = Database()
    run.kernel("Empty", 50, 50)
    run.kernel("Add", 0, 10)
    run.kernel("Add", 90, 100)
    run.kernel("Add", 0, 100, device=1)
    profile = run.open(tmp_path)
    assert profile.top().records()[1] == {"name": "Empty", "calls": 1, "total_ns": 0}
    assert {type(time) for time in column(profile.top(), "total_ns")} == {int}
    assert column(profile.dispatch(), "idle_ns", "devices") == [80, 0]
    assert column(profile.dispatch(), "idle_ns", "gaps") == [80]
    with ptoc.profile.open(profile.files[0], device=0) as first:
        assert column(first.top(), "total_ns") == [20, 0]
        assert column(first.diagnose(), "name") == ["Add"]


@pytest.mark.parametrize(
    ("wait", "copy"), [("NOTIFY_WAIT", "MEMCPY_ASYNC"), ("Notify Wait", "Memcpy")]
)
def test_10_a_wait_is_no_work_in_any_spelling(tmp_path, wait, copy):
    run = Database()
    run.kernel("Add", 0, 10)
    run.task(10, 90, wait)
    run.task(20, 50, copy)
    run.kernel("Add", 90, 100)
    [device] = run.open(tmp_path).dispatch().records("devices")
    assert (device["compute_ns"], device["exposed_copy_ns"], device["idle_ns"]) == (20, 30, 50)
