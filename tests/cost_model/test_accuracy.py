"""The model against published measurements."""

import csv
from statistics import fmean

import pytest

import ptoc
from ptoc.cost_model.vector.timing import default_core
from ptoc.target.chips import load_chip
from tests.cost_model.kernels import gather_kernel
from tests.shared_data import SHARED, needs_shared
from tools import calibrate_board
from tools.board_kernels import cases
from tools.calibrate_vector import families, mean_error, ranked_pairs, read_kernels

MEASURED = SHARED / "timing" / "measured"


@pytest.fixture(scope="module")
def kernels():
    return read_kernels(MEASURED, default_core())


@pytest.fixture(scope="module")
def predictions(kernels):
    return {k.name: ptoc.cost(MEASURED / f"{k.name}.pto").vector_cycles for k in kernels}


@needs_shared
def test_mean_error(kernels, predictions):
    assert len(kernels) == 191
    assert mean_error(kernels, predictions) < 0.022
    assert mean_error([kernel for kernel in kernels if kernel.peer], predictions) < 0.025
    assert max(mean_error(group, predictions) for group in families(kernels).values()) < 0.055


@needs_shared
def test_the_faster_variant_is_picked(kernels, predictions):
    right, pairs = ranked_pairs(kernels, predictions)
    assert right / pairs >= 0.9


@needs_shared
def test_the_histograms_forms_are_ranked():
    folder = SHARED / "dead-parts" / "expert-token-hist-256"
    lowered, one_cast, view = (
        ptoc.cost(folder / f"{name}.mlir").vector_cycles
        for name in ("lowered", "right-p0-m4", "right-bitcast-m4")
    )
    assert lowered > one_cast >= view


@needs_shared
def test_every_mixed_and_cube_case_is_modelled_without_assumptions():
    folders = [*SHARED.glob("corpus/cube-matmul--*"), *SHARED.glob("corpus/cv-mixed--*")]
    assert folders
    for folder in folders:
        written, lowered = (ptoc.cost(folder / name) for name in ("kernel.pto", "lowered.mlir"))
        assert not (lowered.assumptions or lowered.untimed), folder.name
        assert written.cycles == pytest.approx(lowered.cycles, rel=0.06), folder.name


@pytest.fixture(scope="module")
def board():
    return [case for case in cases() if case.chip == "A5"]


def test_whole_kernels_against_the_board(board):
    errors = [abs(calibrate_board.error(case)) for case in board]
    assert fmean(errors) < 0.06 and max(errors) < 0.15
    for slow, fast in calibrate_board.variant_pairs(board):
        times = (calibrate_board.predict(case).cycles for case in (slow, fast))
        assert next(times) > next(times), (slow.name, fast.name)


@needs_shared
def test_kernels_that_transfers_banks_or_barriers_dominate(board):
    # No other kernel waits for a latency, so these alone inform the fit.
    known = [case for case in board if case.name.endswith("8k")]
    errors = calibrate_board.folder_errors(SHARED / "timing" / "whole", known)
    assert len(errors) == 6 and fmean(map(abs, errors.values())) < 0.1
    assert calibrate_board.fit(known) == load_chip().paths["gm_to_ub"].latency


@needs_shared
def test_the_latencies_of_gathers_and_scatters():
    with open(SHARED / "timing" / "gather_scatter_measured.csv") as file:
        rows = list(csv.DictReader(file))
    errors = []
    for row in rows:
        shape = int(row["stride_elements"]), int(row["active_lanes"])
        (loop,) = ptoc.cost(gather_kernel(row["op"], row["dtype"], *shape)).scopes[0].loops
        (access,) = loop.timeline().instructions
        errors.append(abs((access.finished - access.issued) / int(row["latency_cycles"]) - 1))
    assert len(errors) == 20 and fmean(errors) < 0.025


@needs_shared
@pytest.mark.parametrize(
    ("name", "least", "most"), [("address-from-integer", 2, 3), ("index-vectors-spill", 3, 4.6)]
)
def test_reported_slowdowns(name, least, most):
    slow, fast = (ptoc.cost(SHARED / "wanted" / name / f"{f}.mlir") for f in ("input", "better"))
    assert least < slow.vector_cycles / fast.vector_cycles < most
