"""`--dead-part-elim` and `-O` on the reference data. PTOC_ALL_CASES=1 leaves no case out."""

import csv
import os
from collections import Counter

import pytest

import ptoc
from ptoc.analysis.registers.pressure import LIMITS, Pressure, peak_pressure
from ptoc.analysis.structure import enclosing_scope, vector_scopes, walk
from ptoc.cost_model.vector.scope import scope_cycles
from ptoc.dialects.api import print_module
from ptoc.dialects.interfaces import is_pure, is_vector_instruction
from tests.cases import check_case
from tests.shared_data import SHARED, needs_shared, shared_paths

EVERY = 1 if os.environ.get("PTOC_ALL_CASES") == "1" else 4
HISTOGRAM = SHARED / "dead-parts/expert-token-hist-256"
DEAD_PARTS = shared_paths("dead-parts/*/lowered.mlir")
CORPUS = shared_paths("corpus/*/lowered.mlir")
PRODUCTION = [case for case in CORPUS if "vmi--kernels--" in case.id]
SAMPLE = [case for case in CORPUS if case not in PRODUCTION] + PRODUCTION[::EVERY]
RUN_TWICE = {case.values[0] for case in SAMPLE[::EVERY]}


def target(source, column):
    with (SHARED / "dead-parts/targets.csv").open(newline="") as file:
        (row,) = (row for row in csv.DictReader(file) if row["name"] == source.parent.name)
    return int(row[column])


def executed(results):
    return sum(result.vector_instructions for result in results)


def hazards(results):
    return {hazard.kind for result in results for hazard in result.hazards}


def cycles(module):
    return sum(map(scope_cycles, vector_scopes(module)))


def pressure(module):
    """The most that any vecscope needs, or the limits."""
    peaks = [LIMITS, *map(peak_pressure, vector_scopes(module))]
    return Pressure(max(each.vectors for each in peaks), max(each.masks for each in peaks))


def effects_outside_vecscopes(module):
    """Cube, SIMT, DMA and synchronization ops, in order."""
    return [
        (op.name, op.properties, op.attributes, list(op.operand_types))
        for op in walk(module)
        if op.name.startswith("pto.") and "vecscope" not in op.name
        if not (enclosing_scope(op) or is_pure(op))
    ]


@pytest.mark.parametrize("source", DEAD_PARTS)
@pytest.mark.parametrize("column", ["dead_part_elim", "O"])
def test_dead_parts_meet_their_targets(source, column):
    passes = [column.replace("_", "-")]
    text = ptoc.optimize(source, passes).text
    results = check_case(source.parent, text)
    assert executed(results) <= target(source, column)
    assert not hazards(results)
    assert ptoc.optimize(text, passes).text == text


def kernel_in_the_report():
    lines = (SHARED / "background/expert-token-hist-report.txt").read_text("utf-8").splitlines()
    first = next(n for n, line in enumerate(lines) if line.startswith("module"))
    return "\n".join(lines[first : lines.index("}", first) + 1])


@needs_shared
@pytest.mark.parametrize("read", [lambda: HISTOGRAM / "lowered.mlir", kernel_in_the_report])
def test_the_histogram_takes_four_instructions_a_chunk(read):
    module = ptoc.optimize(read(), ["dead-part-elim"]).module
    (loop,) = (op for op in walk(module) if op.name == "scf.for")
    chunk = Counter(op.name for op in walk(loop) if is_vector_instruction(op))
    assert chunk <= Counter({"pto.vlds": 1, "pto.vcvt": 1, "pto.dhistv2": 2})
    assert not {"pto.vor", "pto.vdintlv"} & {op.name for op in walk(module)}
    check_case(HISTOGRAM, module)


@pytest.mark.parametrize("source", CORPUS)
def test_corpus_after_dead_part_elim(source):
    before = ptoc.parse(source)
    after = ptoc.optimize(before, ["dead-part-elim"])
    results = check_case(source.parent, after.module)
    if not after.module.is_structurally_equivalent(before):
        original = check_case(source.parent, before)
        assert executed(results) <= executed(original)
        assert hazards(results) <= hazards(original)
        assert ptoc.optimize(after.module, ["dead-part-elim"]).text == after.text


@pytest.mark.parametrize("source", SAMPLE)
def test_corpus_after_all_optimizations(source):
    before = ptoc.parse(source)
    after = ptoc.optimize(before)
    assert effects_outside_vecscopes(after.module) == effects_outside_vecscopes(before)
    if (text := after.text) == print_module(before):
        return
    if found := hazards(check_case(source.parent, text)):
        assert found <= hazards(check_case(source.parent, before))
    assert cycles(after.module) <= cycles(before)
    assert pressure(after.module).fits(pressure(before))
    if source in RUN_TWICE:
        assert ptoc.optimize(text).text == text


@pytest.mark.parametrize("source", shared_paths("syntax/simt--*.mlir"))
def test_simt_ops_stay_as_they_are(source):
    before = ptoc.parse(source)
    assert effects_outside_vecscopes(before)
    after = ptoc.parse(ptoc.optimize(before).text)
    assert effects_outside_vecscopes(after) == effects_outside_vecscopes(before)
