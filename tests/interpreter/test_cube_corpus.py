"""Upstream's cube and mixed kernels, through the interpreter, -O, verify and cost."""

import pytest

import ptoc
from tests.cases import check_case, read_table
from tests.shared_data import SHARED, needs_shared


def cube_cases():
    if not SHARED.is_dir():
        return [pytest.param(None, marks=needs_shared, id="absent")]
    index = read_table(SHARED / "corpus/index.csv")
    names = [name for name, row in index.items() if row["cube"] == "yes"]
    assert names
    return [pytest.param(SHARED / "corpus" / name, id=name) for name in names]


@pytest.mark.parametrize("file", ["kernel.pto", "lowered.mlir"])
@pytest.mark.parametrize("folder", cube_cases())
def test_a_case_passes_before_and_after_optimization(folder, file):
    module = ptoc.parse(folder / file)
    check_case(folder, module)
    check_case(folder, ptoc.optimize(module).text)


@pytest.mark.parametrize("folder", cube_cases())
def test_both_forms_agree_on_random_inputs_and_in_cost(folder):
    named, raw = (ptoc.parse(folder / file) for file in ("kernel.pto", "lowered.mlir"))
    assert ptoc.verify(named, raw, trials=2)
    assert ptoc.cost(named).cycles == pytest.approx(ptoc.cost(raw).cycles, rel=0.1)
    assert ptoc.cost(raw).cycles > 0


@needs_shared
def test_verify_sees_a_dropped_transposition():
    text = (SHARED / "corpus" / "cube-matmul--mad_acc" / "lowered.mlir").read_text()
    assert not ptoc.verify(text, text.replace("{transpose = true}", "", 1), trials=2)
