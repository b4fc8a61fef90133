"""PTOAS's own output, hand-written kernels and verdicts, where the reference data is present."""

import csv

import pytest

import ptoc
from ptoc.dialects.api import print_module
from tests.shared_data import SHARED, needs_shared, shared_paths


@pytest.mark.parametrize("path", shared_paths("syntax/*.mlir"))
def test_ptoas_output_prints_back_unchanged(path):
    assert print_module(ptoc.parse(path)).rstrip() == path.read_text().rstrip()


@pytest.mark.parametrize(
    "path", shared_paths("models/*/lowered.mlir") + shared_paths("tile-ops/*/lowered.mlir")
)
def test_lowered_tile_ops_print_back_unchanged(path):
    assert print_module(ptoc.parse(path)).rstrip() == path.read_text().rstrip()


@pytest.mark.parametrize("generic_path", shared_paths("*/*/generic.mlir"))
def test_both_forms_print_back_unchanged_and_agree(generic_path):
    path = generic_path.with_name("lowered.mlir")
    lowered, generic = ptoc.parse(path), ptoc.parse(generic_path)
    assert print_module(lowered).rstrip() == path.read_text().rstrip()
    assert print_module(generic, generic=True).rstrip() == generic_path.read_text().rstrip()
    assert lowered.is_structurally_equivalent(generic)
    types = [[op.result_types for op in module.walk()] for module in (lowered, generic)]
    assert types[0] == types[1]


@pytest.mark.parametrize(
    "path", shared_paths("corpus/*/kernel.pto") + shared_paths("timing/measured/*.pto")
)
def test_hand_written_kernel_is_stable_or_needs_lowering(path):
    code = [line.partition("//")[0] for line in path.read_text().splitlines()]
    if any("pto.vmi." in line for line in code):
        with pytest.raises(ptoc.InputError, match="lower it first: ptoas "):
            ptoc.parse(path)
    else:
        text = print_module(ptoc.parse(path))
        assert print_module(ptoc.parse(text)) == text


def _verdict(row):
    try:
        ptoc.parse(f"func.func @f({row['arguments']}) {{\n  {row['op']}\n  return\n}}")
    except ptoc.InputError:
        return "reject"
    return "accept"


@needs_shared
def test_verdicts_are_those_of_ptoas():
    with open(SHARED / "forms.tsv", newline="") as file:
        rows = list(csv.DictReader(file, delimiter="\t", quoting=csv.QUOTE_NONE))
    assert rows
    assert [row["op"] for row in rows if _verdict(row) != row["verdict"]] == []
