"""The cases of the reference data, apart from those with cube ops."""

import pytest

from tests.cases import check_case, read_table
from tests.shared_data import SHARED, needs_shared, shared_paths


def corpus(file):
    """kernel.pto is left out where it is VMI, which ptoc does not read."""
    paths = shared_paths(f"corpus/*/{file}")
    if not SHARED.is_dir():
        return paths
    wanted = {
        name
        for name, row in read_table(SHARED / "corpus/index.csv").items()
        if row["cube"] == "no" and (file != "kernel.pto" or row["vmi"] == "no")
    }
    return [path for path in paths if path.values[0].parent.name in wanted]


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("source", [*corpus("lowered.mlir"), *corpus("kernel.pto")])
def test_corpus(source):
    check_case(source.parent, source)


@pytest.mark.parametrize("source", shared_paths("dead-parts/*/lowered.mlir"))
def test_dead_parts_run_as_measured_and_without_hazards(source):
    (result,) = check_case(source.parent)
    measured = read_table(SHARED / "dead-parts/targets.csv")[source.parent.name]["ptoas"]
    assert result.vector_instructions == int(measured) and not result.hazards


@needs_shared
@pytest.mark.parametrize(
    "name", ["right-p0-m4", "right-bitcast-m4", "wrong-pruned", "wrong-p0-vl64"]
)
def test_right_and_wrong_histograms(name):
    folder = SHARED / "dead-parts/expert-token-hist-256"
    if name.startswith("right"):
        check_case(folder, folder / f"{name}.mlir")
    else:
        with pytest.raises(AssertionError, match="elements of counts differ"):
            check_case(folder, folder / f"{name}.mlir")
