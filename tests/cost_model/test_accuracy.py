"""The model against published measurements."""

import pytest

import ptoc
from ptoc.cost_model.vector.timing import default_core
from tests.shared_data import SHARED, needs_shared
from tools.calibrate_vector import families, mean_error, ranked_pairs, read_kernels

pytestmark = needs_shared
MEASURED = SHARED / "timing" / "measured"


@pytest.fixture(scope="module")
def kernels():
    return read_kernels(MEASURED, default_core())


@pytest.fixture(scope="module")
def predictions(kernels):
    return {k.name: ptoc.cost(MEASURED / f"{k.name}.pto").vector_cycles for k in kernels}


def test_mean_error(kernels, predictions):
    assert len(kernels) == 191
    assert mean_error(kernels, predictions) < 0.025
    assert mean_error([kernel for kernel in kernels if kernel.peer], predictions) < 0.025
    assert max(mean_error(group, predictions) for group in families(kernels).values()) < 0.05


def test_the_faster_variant_is_picked(kernels, predictions):
    right, pairs = ranked_pairs(kernels, predictions)
    assert right / pairs >= 0.9


def test_the_histograms_forms_are_ranked():
    folder = SHARED / "dead-parts" / "expert-token-hist-256"
    lowered, one_cast, view = (
        ptoc.cost(folder / f"{name}.mlir").vector_cycles
        for name in ("lowered", "right-p0-m4", "right-bitcast-m4")
    )
    assert lowered > one_cast >= view


def test_every_mixed_and_cube_case_is_modelled_without_assumptions():
    folders = [*SHARED.glob("corpus/cube-matmul--*"), *SHARED.glob("corpus/cv-mixed--*")]
    assert folders
    for folder in folders:
        written, lowered = (ptoc.cost(folder / name) for name in ("kernel.pto", "lowered.mlir"))
        assert not (lowered.assumptions or lowered.untimed), folder.name
        assert written.cycles == pytest.approx(lowered.cycles, rel=0.06), folder.name
