"""The benchmark kernels stay as fast as `ceilings.csv` says, and compute what they did.

After a gain, `--write-ceilings` of `tools.benchmark_models` or `benchmark_kernels` lowers them.
PTOC_ALL_CASES=1 leaves no case out.
"""

import csv
import os
from functools import cache

import pytest

import ptoc
from tests.launches import timed
from tests.shared_data import SHARED, needs_shared, shared_paths
from tools import benchmark_models
from tools.check_cases import check_results, needless_flags

ALL = os.environ.get("PTOC_ALL_CASES") == "1"
SLACK = 1.03
LEVELS = ("O", "O3", "O3-no-alias")
with benchmark_models.CEILINGS.open(newline="") as file:
    CEILINGS = {(row["kernel"], row["level"]): int(row["cycles"]) for row in csv.DictReader(file)}
KERNELS = sorted(kernel for kernel, level in CEILINGS if level == "O")
PRODUCTION = sorted(kernel for kernel, level in CEILINGS if level == "O-vector")
# The last level runs every pass, so it is the one that each kernel is held to.
CASES = [
    (kernel, level)
    for at, kernel in enumerate(KERNELS)
    for level in LEVELS
    if ALL or level == "O3-no-alias" or (level == "O" and at % 12 == 0)
]
SMALL = [kernel for kernel in KERNELS if CEILINGS[kernel, "O3-no-alias"] < 2000]


@cache
def optimized(kernel, level):
    name, no_alias = benchmark_models.LEVELS[level]
    return ptoc.optimize(SHARED / kernel / "lowered.mlir", [name], no_alias=no_alias).text


@pytest.mark.parametrize(
    "path", shared_paths("dynamic/*/launch.json") + shared_paths("models/*/launch.json")
)
def test_each_kernel_has_its_ceilings(path):
    kernel = path.parent.relative_to(SHARED).as_posix()
    if not all((kernel, level) in CEILINGS for level in LEVELS):
        pytest.xfail("this kernel is new: write its ceilings")
    lowered = ptoc.cost(path.with_name("lowered.mlir"), **timed(path.parent)).cycles
    assert max(CEILINGS[kernel, level] for level in LEVELS) <= lowered * 1.001 + 1


@needs_shared
@pytest.mark.parametrize(("kernel", "level"), CASES)
def test_a_kernel_keeps_its_gain_and_its_results(kernel, level):
    folder, after = SHARED / kernel, ptoc.parse(optimized(kernel, level))
    assert ptoc.cost(after, **timed(folder)).cycles <= CEILINGS[kernel, level] * SLACK
    if ALL or kernel in SMALL or KERNELS.index(kernel) % 4 == 0:
        check_results(folder, optimized(kernel, level))


@needs_shared
@pytest.mark.parametrize("kernel", PRODUCTION)
def test_a_production_kernel_keeps_its_gain(kernel):
    cycles = ptoc.cost(optimized(kernel, "O")).vector_cycles
    assert cycles <= CEILINGS[kernel, "O-vector"] * SLACK


@pytest.mark.parametrize("better", shared_paths("wanted/*/better.mlir"))
def test_a_wanted_form_is_reached(better):
    folder, name = better.parent, better.parent.name
    with (SHARED / "wanted/index.csv").open(newline="") as file:
        (row,) = (row for row in csv.DictReader(file) if row["name"] == name)
    args = {key: int(value) for key, value in (each.split("=") for each in row["args"].split())}
    found = ptoc.cost(ptoc.optimize(folder / "input.mlir").module, args=args)
    assert found.cycles <= 1.05 * ptoc.cost(better, args=args).cycles


@needs_shared
@pytest.mark.parametrize("kernel", SMALL)
def test_every_flag_that_was_kept_is_needed(kernel):
    needless, count = needless_flags(SHARED / kernel, optimized(kernel, "O3-no-alias"))
    assert count and needless == []
