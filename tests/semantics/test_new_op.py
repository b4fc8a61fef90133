"""The manual's three lines for a new op, added to a copy of ptoc."""

import json
import re
import shutil
import subprocess
import sys

import pytest

from tests.passes.vector_code import compute, kernel, load, store
from tests.shared_data import ROOT

FILES = {
    "dialects/pto/isa/arithmetic.py": "OPS = [\n",
    "semantics/arithmetic.py": "MEANINGS: dict[str, Meaning] = {\n",
    "target/builtin/a5.toml": "[vector_ops]\n",
}
RULE = """rule square: vmul(vsub(x, y, ALL), vsub(x, y, ALL), m) => vsqdif(x, y, m)
  if type(x) in (f32)"""

# %b is %a with its operands swapped, %c is %a spelt out, and nothing needs %dead.
KERNEL = kernel(
    load("x", "%p[%c0]")
    + load("y", "%p[%c64]")
    + compute("a", "vsqdif", "x", "y")
    + compute("b", "vsqdif", "y", "x")
    + compute("dead", "vsqdif", "a", "b")
    + compute("d", "vsub", "x", "y")
    + compute("c", "vmul", "d", "d")
    + "".join(store(name, f"%q[%c{64 * n}]") for n, name in enumerate("abc"))
)

USE = """
import json, sys
import numpy as np
import ptoc
from ptoc.cost_model.vector.timing import op_timing
from ptoc.interpreter.program import Program
from ptoc.rewrite.rules.checking import check_rule
from ptoc.rewrite.rules.loading import load_rules

module = ptoc.parse(sys.stdin.read())
ub = np.float32([[5] * 64, [2] * 64]).view(np.uint8).ravel()
optimized = ptoc.optimize(module, ["O"], rules=["own.rules"], verify=True).module
print(json.dumps({
    "result": Program(module).launch([], ub=ub).ub[65536:].view(np.float32)[0].item(),
    "latency": next(op_timing(op).latency for op in module.walk() if op.name == "pto.vsqdif"),
    "left": [op.name for op in optimized.walk() if op.name[4:] in ("vsqdif", "vsub", "vmul")],
    "proof": check_rule(*load_rules(["own.rules"]), timeout=60).summary(),
}))
"""


def test_a_new_lanewise_op_takes_a_line_in_each_of_three_files(tmp_path):
    pytest.importorskip("z3")
    manual = (ROOT / "docs" / "extending.md").read_text()
    lines = re.findall(r"^   ```text\n +(.*vsqdif.*)\n", manual, re.MULTILINE)
    shutil.copytree(ROOT / "ptoc", tmp_path / "ptoc")
    for (name, anchor), line in zip(FILES.items(), lines, strict=True):
        path = tmp_path / "ptoc" / name
        path.write_text(path.read_text().replace(anchor, f"{anchor}{line}\n", 1))
    (tmp_path / "own.rules").write_text(RULE)
    done = subprocess.run(
        [sys.executable, "-c", USE], input=KERNEL, cwd=tmp_path, text=True, capture_output=True
    )
    assert done.returncode == 0, done.stderr
    assert json.loads(done.stdout) == {
        "result": 9.0,
        "latency": 11,
        "left": ["pto.vsqdif"],
        "proof": "proved by z3 for f32",
    }
