"""The files in version_1/ are as the first release read or wrote them. Never write them again."""

from pathlib import Path

import numpy as np

import ptoc
from ptoc.interpreter.case import load_case
from ptoc.rewrite.rules.loading import load_rules
from ptoc.target.chips import load_chip
from tests.passes.vector_code import M, V, kernel, load, named, store

STORED = Path(__file__).with_name("version_1")


def test_a_chip_file_keeps_each_figure_and_inherits_the_rest():
    chip, base = load_chip(STORED / "chip.toml"), load_chip("A5")
    assert (chip.name, chip.vector_cores, chip.hbm_gb_per_s) == ("Stored", 56, 1400)
    assert (chip.buffers["ub"], chip.paths["gm_to_ub"].latency) == (131072, 300)
    assert (chip.vector.drain, chip.vector.ops["vexp"].latency) == (40, 31)
    assert chip.paths["gm_to_ub"].overhead == base.paths["gm_to_ub"].overhead
    assert chip.cube_cores == base.cube_cores


def test_a_rule_file_keeps_each_rule_and_they_fire():
    rules = load_rules([STORED / "own.rules"])
    assert [(rule.name, rule.fast_math, len(rule.tests), len(rule.hints)) for rule in rules] == [
        ("double", False, 0, 0),
        ("shift", False, 2, 1),
        ("never", False, 0, 0),
        ("divide", True, 1, 0),
    ]
    body = f"""{load("x", "%p[%c0]")} %two = arith.constant 2.0 : f32
        %y = pto.vmuls %x, %two, %all : {V}, f32, {M} -> {V} {store("y", "%q[%c0]")}"""
    result = ptoc.optimize(kernel(body), [], rules=[STORED / "own.rules"], verify=True)
    assert named(result.module, "pto.vadd") and not named(result.module, "pto.vmuls")


def test_a_saved_case_keeps_its_arguments_their_sharing_and_ub():
    case = load_case(STORED / "case.npz")
    first, second, third, *scalars = case.args
    assert (case.kernel, case.blocks, scalars) == ("k", 3, [-5, 0.5])
    assert first is second and first.tolist() == list(range(16)) and third.tolist() == [7] * 8
    assert np.array_equal(case.ub, np.arange(262144) % 4)
