"""The checker ignores a load's bytes that no store demands, so demand must miss nothing."""

from collections import Counter
from random import Random

import numpy as np

import ptoc
from ptoc.interpreter.engine.machine import Observer
from ptoc.interpreter.hazards.demand import to_bits, to_cells, transfer_of
from ptoc.interpreter.hazards.findings import Fault
from ptoc.interpreter.program import Program
from ptoc.semantics.describe import DESCRIBERS, describe_to_run, form_of
from ptoc.semantics.evaluate import form_evaluator
from tools.fuzz._program import generate


class Scrambler(Observer):
    """Changes every cell that is not demanded, and requires the wanted ones to stay."""

    def __init__(self, rng):
        self.rng, self.times, self.scrambled = rng, Counter(), set()

    def noise(self, like):
        bits = self.rng.integers(0, 256, 256, np.uint8)
        return bits < self.rng.choice([30, 128, 230]) if like.dtype == bool else bits

    def executed(self, op, operands, results):
        if op.name not in DESCRIBERS or (function := form_evaluator(form := form_of(op))) is None:
            return
        self.times[form] += 1
        transfer = transfer_of(describe_to_run(form), form)
        for _ in range(4 if self.times[form] < 3 and transfer.registers else 0):
            values = [self.noise(v) if isinstance(v, np.ndarray) else v for v in operands]
            number = int(self.rng.integers(len(results)))
            wanted = self.noise(np.zeros(1, bool))
            steering = transfer.steering(values, self.rng.random(len(transfer.registers)) < 0.5)
            demands = transfer.back(steering, number, to_bits(wanted))
            changed = list(values)
            for position, demand in zip(transfer.registers, demands, strict=True):
                kept = to_cells(demand)
                changed[position] = np.where(kept, values[position], self.noise(values[position]))
                self.scrambled |= set() if kept.all() else {op.name}
            old, new = (function(*each)[number][wanted] for each in (values, changed))
            assert np.array_equal(old, new), form


def scramble(seeds):
    scrambler = Scrambler(np.random.default_rng(0))
    for seed in seeds:
        program = Program(ptoc.parse(generate(Random(seed))))
        types = program.kernel().argument_types
        arguments = [np.zeros(4096, np.uint8) if "ptr" in str(each) else 1 for each in types]
        try:
            program.launch(arguments, observer=scrambler)
        except Fault:
            continue
    return scrambler.scrambled


def test_cells_that_are_not_demanded_change_no_wanted_cell():
    kinds = {"pto.vcvt", "pto.vsel", "pto.vor", "pto.pand", "pto.vintlv", "pto.vcadd", "pto.vcmp"}
    assert kinds <= scramble(range(30))
