"""What -O gains on reference cases: executed vector instructions, and modelled vector cycles.

python -m tools.benchmark_kernels [CASE_FOLDER...]   # default: the 27 production kernels
"""

import argparse
import sys
from pathlib import Path
from statistics import geometric_mean
from typing import NamedTuple

from xdsl.dialects.builtin import ModuleOp

import ptoc
from ptoc.analysis.structure import vector_scopes
from ptoc.cost_model.vector.scope import memory_bound
from tests.cases import check_case
from tools.benchmark_models import write_ceilings
from tools.startup import SHARED


class Figures(NamedTuple):
    instructions: int
    cycles: float
    memory_bound: float


def measure(case: Path, module: ModuleOp) -> Figures:
    """Runs the case, which also checks its results."""
    runs = check_case(case, module)
    bound = sum(
        memory_bound(scope) * sum(run.executed[scope] for run in runs)
        for scope in vector_scopes(module)
    )
    return Figures(
        sum(run.vector_instructions for run in runs), ptoc.cost(module).vector_cycles, bound
    )


def main() -> int:
    parser = argparse.ArgumentParser(description=(__doc__ or "").splitlines()[0])
    parser.add_argument("cases", nargs="*", type=Path)
    parser.add_argument("-p", "--passes", help="as for ptoc-opt; default: -O")
    parser.add_argument("--write-ceilings", action="store_true", help="record the vector cycles")
    options = parser.parse_args()
    cases = options.cases or sorted(SHARED.glob("corpus/vmi--kernels--*"))
    if not cases or not all((case / "case.json").is_file() for case in cases):
        parser.error("name folders that hold a case.json and a lowered.mlir")
    print("| Kernel | Instructions | After | Modelled cycles | After | Load and store bound |")
    print("|---|--:|--:|--:|--:|--:|")
    ratios, reached = [], {}
    for case in cases:
        module = ptoc.parse(case / "lowered.mlir")
        before, after = (
            measure(case, each) for each in (module, ptoc.optimize(module, options.passes).module)
        )
        row = (
            before.instructions,
            after.instructions,
            before.cycles,
            after.cycles,
            after.memory_bound,
        )
        print(
            f"| {case.name.removeprefix('vmi--kernels--')} |",
            *(f"{each:.0f} |" for each in row),
            flush=True,
        )
        reached[f"{case.parent.name}/{case.name}", "O-vector"] = after.cycles
        if after.instructions:
            ratios.append((after.instructions / before.instructions, after.cycles / before.cycles))
    instructions, cycles = (geometric_mean(column) - 1 for column in zip(*ratios, strict=True))
    print(f"| **Geometric mean** | | **{instructions:+.1%}** | | **{cycles:+.1%}** | |")
    if options.write_ceilings:
        write_ceilings(reached)
    return 0


if __name__ == "__main__":
    sys.exit(main())
