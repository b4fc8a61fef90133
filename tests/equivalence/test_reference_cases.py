"""`verify` on the reference data."""

import pytest

import ptoc
from tests.shared_data import SHARED, needs_shared, shared_paths
from tools import mutants


@pytest.mark.parametrize("path", shared_paths("dead-parts/expert-token-hist-256/*-*.mlir"))
def test_right_rewrites_are_accepted_and_wrong_ones_rejected(path):
    assert ptoc.verify(path.with_name("lowered.mlir"), path).same == path.name.startswith("right")


@pytest.mark.parametrize(
    "path",
    shared_paths("corpus/*gather-scatter*/lowered.mlir")
    + shared_paths("corpus/kernels--*/lowered.mlir"),
)
def test_kernels_with_indices_sizes_or_blocks_run_with_no_set_up(path):
    module = ptoc.parse(path)
    verdict = ptoc.verify(module, module, trials=2)
    assert verdict and verdict.trials == 2


@needs_shared
def test_mutants_are_caught(capsys):
    cases = ("dead-parts/hist-runtime-tail", "corpus/vmi--kernels--dynamic-quant-pertoken-f16-4x32")
    assert mutants.main([*(str(SHARED / case) for case in cases), "--per-kind", "2"]) == 0
    assert "missed" not in capsys.readouterr().out
