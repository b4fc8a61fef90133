"""Runs a case of the reference data: its launches, and then its checks."""

import csv
import json
from pathlib import Path

import numpy as np

from ptoc.dialects.api import load
from ptoc.interpreter.program import Program


def read_table(path):
    """The rows of one of the reference data's CSV files, by their first column."""
    with Path(path).open(newline="") as file:
        return {next(iter(row.values())): row for row in csv.DictReader(file)}


def read_case(folder):
    """The case's description, and fresh copies of its arrays."""
    with np.load(Path(folder) / "data.npz") as data:
        return json.loads((Path(folder) / "case.json").read_text()), dict(data)


def launch_arguments(launch, arrays):
    return [arrays[arg["buffer"]] if "buffer" in arg else arg["scalar"] for arg in launch["args"]]


def check_case(folder, source=None, **options):
    """Asserts the checks of the case in `folder`, run from `source` or else its lowered.mlir."""
    case, arrays = read_case(folder)
    program = Program(load(Path(folder) / "lowered.mlir" if source is None else source))
    results = [
        program.launch(
            launch_arguments(launch, arrays),
            kernel=launch["kernel"],
            blocks=launch["blocks"],
            **options,
        )
        for launch in case["launches"]
    ]
    for check in case["checks"]:
        _assert_check(check, arrays)
    return results


def _assert_check(check, arrays):
    dtype = np.dtype(check["dtype"])
    first, stop = check["start"], check["start"] + check["count"]
    actual, expected = (
        arrays[check[key]][first * dtype.itemsize : stop * dtype.itemsize].view(dtype)
        for key in ("buffer", "expected")
    )
    assert len(actual) == len(expected) == check["count"]
    with np.errstate(all="ignore"):
        if check["rtol"] == check["atol"] == 0:
            bits = f"u{dtype.itemsize}"
            same = actual.view(bits) == expected.view(bits)
            same |= (actual != actual) & (expected != expected)
        else:
            wide = (expected.astype(np.float64), actual.astype(np.float64))
            same = np.isclose(*wide, check["rtol"], check["atol"], equal_nan=True)
    if "select" in check:
        same |= ~arrays[check["select"]].astype(bool)
    wrong = np.flatnonzero(~same)
    assert not len(wrong), (
        f"{len(wrong)} of {check['count']} elements of {check['buffer']} differ, first at "
        f"{first + wrong[:4]}: {actual[wrong[:4]]}, expected {expected[wrong[:4]]}"
    )
