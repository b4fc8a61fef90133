"""Makes the arguments of the launches in a reference kernel's launch.json."""

import json
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from ptoc.dialects.api import load
from ptoc.dialects.pto.types import element_type
from ptoc.interpreter.program import Program
from ptoc.semantics.elements import element_of

_LONGEST_PATTERN = 1_000_003
"""A larger buffer repeats so many random elements. A prime, so that its rows still differ."""


class Launch(NamedTuple):
    args: list[Any]
    """Numbers, and each buffer as uint8."""
    blocks: int

    def run(self, source, **options):
        """Runs on copies of the buffers. Gives those, and the result with its hazards.

        `source` is a path, a text, a module or a Program. Misaligned vector accesses run.
        """
        program = source if isinstance(source, Program) else Program(load(source))
        args = [arg.copy() if isinstance(arg, np.ndarray) else arg for arg in self.args]
        result = program.launch(args, blocks=self.blocks, **{"run_misaligned": True} | options)
        return [arg for arg in args if isinstance(arg, np.ndarray)], result


def launches(folder, seed=0):
    """The launches that stay in bounds, with random data in each buffer that steers nothing."""
    rng = np.random.default_rng(seed)
    return [
        Launch([_argument(Path(folder), arg, rng) for arg in run["args"]], run["blocks"])
        for run in _read(folder)["runs"]
    ]


def timed(folder):
    """The `args` and `blocks` to cost the kernel with, as keywords for `ptoc.cost`."""
    launch = _read(folder)["timed"]
    args = {int(key) if key.isdecimal() else key: value for key, value in launch["args"].items()}
    return {"args": args, "blocks": launch["blocks"]}


def _read(folder):
    return json.loads((Path(folder) / "launch.json").read_text())


def _argument(folder, arg, rng):
    if "scalar" in arg:
        return arg["scalar"]
    if "stored" in arg:
        with np.load(folder / "stored.npz") as stored:
            return stored[arg["stored"]].view(np.uint8).ravel().copy()
    element = element_of(element_type(arg["element"]))
    count = min(-(-arg["bytes"] // element.width), _LONGEST_PATTERN)
    if element.format:
        bits = element.encode(rng.standard_normal(count, np.float32))
    else:
        bits = rng.integers(0, 256, count).astype(element.storage)
    return np.resize(bits.view(np.uint8), arg["bytes"])
