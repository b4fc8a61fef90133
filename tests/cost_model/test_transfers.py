"""Rows, the shared memory, L2 and waves."""

from random import Random

import pytest

import ptoc
from ptoc.target.chips import load_chip
from tests.cost_model.kernels import GM, UB, kernel, loop, read, write
from tools import board_kernels


def rows(count, length, stride, *, offset=0, local=None):
    local = max(32, length) if local is None else local
    numbers = {"n": count, "length": length, "stride": stride, "local": local}
    lines = [f"%{name} = arith.constant {number} : i64" for name, number in numbers.items()]
    lines += [
        f"%offset = arith.constant {offset // 4} : index",
        f"%from = pto.addptr %gm, %offset : {GM} -> {GM}",
        "pto.copy_gm_to_ubuf %from, %ub, %zero, %n, %length, %zero, %zero, %false, %zero, %stride,"
        f" %local : {GM}, {UB}, i64, i64, i64, i64, i64, i1, i64, i64, i64",
    ]
    return kernel("\n".join(lines))


def cycles(text, **options):
    return ptoc.cost(text, **options).cycles


def sized(size, *lines):
    return kernel("\n".join([f"%size = arith.constant {size} : i64", *lines]))


def test_short_rows_cost_far_more_than_one_burst():
    assert cycles(rows(4096, 4, 512)) > 15 * cycles(rows(1, 16384, 16384))
    (remedy,) = ptoc.cost(rows(4096, 4, 512)).remedies
    assert "4,096 rows of 4 bytes" in remedy.message


def test_rows_that_follow_each_other_are_one_burst():
    assert cycles(rows(256, 64, 64)) == cycles(rows(1, 16384, 16384))
    assert cycles(rows(256, 64, 64, local=96)) > cycles(rows(256, 64, 64))


@pytest.mark.parametrize("misaligned", [rows(64, 512, 4096, offset=4), rows(64, 512, 4100)])
def test_rows_that_start_inside_a_line_cost_more(misaligned):
    aligned = cycles(rows(64, 512, 4096), blocks=64)
    assert 1.03 * aligned < cycles(misaligned, blocks=64) < 1.15 * aligned


def test_transfers_in_flight_on_one_pipe_share_their_latency():
    def time(*between):
        return cycles(sized(256, loop(10, read("%size"), *between)), l2_hit_rate=0)

    assert time("pto.barrier <PIPE_MTE2>") > 5 * time()


def test_reads_and_writes_share_one_memory():
    def time(*lines):
        return cycles(sized(1 << 17, loop(20, *lines)), blocks=64, l2_hit_rate=0)

    reading, writing = time(read("%size")), time(write("%size"))
    assert time(read("%size"), write("%size")) > 0.95 * (reading + writing)


def test_with_all_cores_busy_double_buffering_gains_little_and_bypassing_l2_much():
    single, double, bypass = (
        ptoc.cost(board_kernels.add(64, 21760, buffers, mode=mode), blocks=64)
        for buffers, mode in ((1, 0), (2, 0), (2, 4))
    )
    assert 1 < single.cycles / double.cycles < 1.04
    assert 0.7 < bypass.cycles / double.cycles < 0.8
    assert (double.diagnosis.cause, double.bounded_by) == ("MTE bound", "GM")
    assert "bypass L2" in double.remedies[-1].message
    assert not any("bypass" in remedy.message for remedy in bypass.remedies)


def test_a_copy_that_fills_the_memory_between_two_pipes_is_bound_by_it():
    result = ptoc.cost(board_kernels.gelu([["vabs a"]]), blocks=64)
    assert max(usage.utilization for usage in result.components) < 0.6
    assert result.diagnosis.cause == "MTE bound"


@pytest.mark.parametrize(("slices", "hits"), [(1, 0), (4, 0.75)])
def test_a_second_read_hits_l2_only_if_what_came_between_fits(slices, hits):
    text = board_kernels.copy("ub", 64, (64, 1024), slices=slices, times=4)
    assert ptoc.cost(text, blocks=64).l2_hit_rate == pytest.approx(hits)


def by_block(*lines, guard=None):
    """Block b reads 4 KiB at %at, which `lines` compute from %b."""
    body = [f"%from = pto.addptr %gm, %at : {GM} -> {GM}", read("%size").replace("%gm,", "%from,")]
    head = ["%b64 = pto.get_block_idx", "%b = arith.index_cast %b64 : i64 to index"]
    head.append("%tile = arith.constant 1024 : index")
    if guard:
        test = [f"%n = arith.constant {guard} : index", "%in = arith.cmpi ult, %b, %n : index"]
        body = [*test, "scf.if %in {", *body, "}"]
    return sized(4096, *head, *lines, *body)


OWN_TILE = "%at = arith.muli %b, %tile : index"


def test_blocks_that_read_the_same_data_share_it_in_l2():
    in_fours = ["%four = arith.constant 4 : index", "%group = arith.divui %b, %four : index"]
    shared = by_block(*in_fours, "%at = arith.muli %group, %tile : index")
    assert ptoc.cost(shared, blocks=64).l2_hit_rate == pytest.approx(0.75)
    assert ptoc.cost(by_block(OWN_TILE), blocks=64).l2_hit_rate == 0


def test_idle_blocks_take_no_bandwidth():
    result = ptoc.cost(by_block(OWN_TILE, guard=20), blocks=64)
    assert result.cycles == cycles(by_block(OWN_TILE, guard=20), blocks=20)
    assert "only 20 of the 64 blocks" in result.assumptions[0].message


@pytest.mark.parametrize(("chip", "cores"), [("A5", 64), ("950PR-28", 56), ("950DT", 72)])
def test_more_blocks_than_cores_run_in_waves(chip, cores):
    one, more = (ptoc.cost(by_block(OWN_TILE), blocks=n, chip=chip) for n in (cores, 10 * cores))
    assert 10 * one.cycles < more.cycles < 14 * one.cycles
    assert more.instructions["MTE-GM"] == 10
    assert "in 10 waves" in more.assumptions[0].message
    assert cycles(by_block(OWN_TILE), blocks=cores + 1, chip=chip) > 1.5 * one.cycles


def test_a_task_takes_its_launch_longer():
    result = ptoc.cost(by_block(OWN_TILE))
    assert result.task_microseconds - result.microseconds == pytest.approx(0.8, abs=0.05)


@pytest.mark.parametrize("seed", range(40))
def test_no_launch_beats_the_chips_bandwidth_or_its_waves(seed):
    random = Random(seed)
    chip = load_chip(random.choice(["A5", "950PR-28", "950DT", "910B1"]))
    blocks = random.choice([1, 7, chip.vector_cores, random.randint(1, 3000)])
    tile, tiles = 128 * random.randint(1, 160), random.choice([1, 3, 50, 1000])
    text = board_kernels.add(
        8192 * 8192 // (tile * tiles), tile, random.randint(1, 2), mode=random.choice([0, 4])
    )
    result, alone = (ptoc.cost(text, blocks=n, chip=chip) for n in (blocks, 1))
    moved = {usage.component: usage.amount * blocks for usage in alone.components}
    from_hbm = moved["MTE-GM"] + max(0, moved["MTE-UB"] - chip.l2_bytes)
    assert from_hbm / result.cycles <= chip.hbm_bytes_per_cycle
    assert (moved["MTE-GM"] + moved["MTE-UB"]) / result.cycles <= chip.l2_bytes_per_cycle
    assert result.cycles >= 0.999 * -(-blocks // chip.vector_cores) * alone.cycles
    assert result.lower_bound <= result.cycles
