"""Optimizes reference cases, and checks each result in every way that its folder allows.

python -m tools.check_cases [--level O3] [--verify] [--flags] [--keep DIR] [FOLDER...]

A case.json gives checks, and a launch.json launches on which GM must stay the same. No result may
have a new kind of hazard. If PTOC_PTOAS names a real ptoas, that must take each result to LLVM IR,
and its second run is checked and timed too. By default the folders are all those of ../shared.
"""

import argparse
import sys
from collections import Counter
from pathlib import Path
from statistics import geometric_mean
from tempfile import TemporaryDirectory

import numpy as np

import ptoc
from ptoc.interpreter.engine.machine import Observer
from ptoc.semantics.flags import Flag, sync_of
from tests.cases import check_case
from tests.launches import launches, timed
from tests.tile_code import function_of
from tests.toolchain.real_ptoas import PTOAS, run_ptoas
from tools.benchmark_models import LEVELS
from tools.startup import SHARED

SETS = ("tile-ops/*/", "corpus/*/", "models/*/", "dynamic/*/")
_REPAIRED = {"mem-bar", "misaligned"}
_TARGET = ("--pto-arch=a5", "--pto-level=level3")


def kinds(results) -> set[str]:
    return {hazard.kind for result in results for hazard in result.hazards}


def check_results(folder: Path, text: str) -> set[str]:
    """Raises AssertionError. Gives the kinds of hazard that are left."""
    source, module = ptoc.parse(folder / "lowered.mlir"), ptoc.parse(text)
    if (folder / "case.json").exists():
        if left := kinds(check_case(folder, module)):
            known = kinds(check_case(folder, source, run_misaligned=True))
            assert left <= known, f"new hazards: {left - known}"
        return left
    pairs = [(launch.run(source), launch.run(module)) for launch in launches(folder)]
    for (expected, _), (found, _) in pairs:
        assert all(map(np.array_equal, expected, found)), "GM differs"
    known, left = (kinds(pair[side][1] for pair in pairs) for side in (0, 1))
    assert left <= known - _REPAIRED, f"new or unrepaired hazards: {left}"
    return left


def _flags(module) -> dict[tuple, list]:
    found: dict[tuple, list] = {}
    for op in module.walk():
        if isinstance(flag := sync_of(op), Flag):
            found.setdefault((flag.source, flag.target, flag.event), []).append(op)
    return found


class _Reached(Observer):
    def __init__(self) -> None:
        self.ops: set = set()

    def executed(self, op, operands, results) -> None:
        self.ops.add(op)


def needless_flags(folder: Path, text: str) -> tuple[list[tuple], int]:
    """The flags whose deletion shows as no race or misused flag; and how many flags there are.

    A flag is all the sets and waits of one id. The ids of two pipes that rotate count as one.
    Flags that no launch reaches are left out.
    """
    runs = launches(folder)

    def groups(module) -> dict[tuple, list]:
        flags, found = _flags(module), {}
        rotating = {key[:2] for key in flags if not isinstance(key[2], int)}
        for key, ops in flags.items():
            found.setdefault(key[:2] if key[:2] in rotating else key, []).extend(ops)
        return found

    def hazards(module) -> int:
        results = (launch.run(module, strict_flags=True)[1] for launch in runs)
        return sum(each.kind in ("race", "flag") for result in results for each in result.hazards)

    module = ptoc.parse(text)
    reached = _Reached()
    for launch in runs:
        launch.run(module, observer=reached)
    flags = [key for key, ops in groups(module).items() if reached.ops.intersection(ops)]
    known, needless = hazards(module), []
    for flag in flags:
        mutant = module.clone()
        for op in groups(mutant)[flag]:
            op.parent.erase_op(op)
        # A flag between trips orders nothing on a launch with one trip. `verify` finds more.
        if hazards(mutant) <= known and ptoc.verify(module, mutant, no_alias=True):
            needless.append(flag)
    return needless, len(flags)


def second_run(folder: Path, text: str) -> str:
    """What the real ptoas makes of a result."""
    done = run_ptoas(text, *_TARGET, "--emit-vpto-llvm-ir", "--cann-output-version=9.0.0")
    assert done.returncode == 0, f"ptoas refuses it: {done.stderr:.300}"
    done = run_ptoas(text, *_TARGET, "--pto-backend=vpto", "--emit-vpto")
    assert done.returncode == 0, f"ptoas refuses it: {done.stderr:.300}"
    return done.stdout


def _by_position(launch: dict, text: str) -> dict:
    """ptoas does not keep the names of arguments."""
    arguments = function_of(text).body.blocks[0].args
    positions = {argument.name_hint: argument.index for argument in arguments}
    return launch | {"args": {positions.get(key, key): n for key, n in launch["args"].items()}}


def check(folder: Path, options: argparse.Namespace, ratios: list[float]) -> list[str]:
    """Gives what is worth counting."""
    level, no_alias = LEVELS[options.level]
    source, kept = folder / "lowered.mlir", options.keep / options.level / f"{folder.name}.mlir"
    if not kept.exists():
        kept.parent.mkdir(parents=True, exist_ok=True)
        kept.write_text(ptoc.optimize(source, [level], no_alias=no_alias).text)
    text, has_launch = kept.read_text(), (folder / "launch.json").exists()
    notes = [f"{kind} left" for kind in sorted(check_results(folder, text))]
    if options.verify:
        observe = "gm" if level == "O3" else "all"
        verdict = ptoc.verify(source, text, observe=observe, no_alias=no_alias)
        assert verdict and "NOT TESTED" not in str(verdict), str(verdict)
    if options.flags and has_launch:
        needless, count = needless_flags(folder, text)
        notes += ["flag"] * count + [f"needless flag {each[0]}>{each[1]}" for each in needless]
    if PTOAS:
        check_results(folder, again := second_run(folder, text))
        if has_launch:
            launch = _by_position(timed(folder), text)
            first, second = (ptoc.cost(each, **launch).cycles for each in (text, again))
            ratios.append(second / first)
    return notes


def main() -> int:
    parser = argparse.ArgumentParser(description=(__doc__ or "").splitlines()[0])
    add = parser.add_argument
    add("folders", nargs="*", type=Path, metavar="FOLDER")
    add("--level", choices=LEVELS, default="O")
    add("--verify", action="store_true", help="also run ptoc.verify")
    add("--flags", action="store_true", help="also delete each flag, and look for the race")
    add("--keep", type=Path, metavar="DIR", help="keep the optimized kernels, and use those kept")
    options = parser.parse_args()
    folders = options.folders or [path for each in SETS for path in sorted(SHARED.glob(each))]
    counts: Counter[str] = Counter()
    ratios: list[float] = []
    with TemporaryDirectory() as scratch:
        options.keep = options.keep or Path(scratch)
        for folder in folders:
            try:
                notes = check(folder, options, ratios)
            except (AssertionError, ptoc.Error) as error:
                notes = ["FAILED"]
                print(f"{folder.name}: FAILED: {error!s:.600}", flush=True)
            counts.update(notes)
            if shown := sorted(note for note in notes if note not in ("flag", "FAILED")):
                print(f"{folder.name}: {', '.join(shown)}", flush=True)
    print(f"{len(folders)} cases: {dict(counts)}")
    if ratios:
        mean, worst = geometric_mean(ratios), max(ratios)
        print(
            f"modelled cycles after the second run, against before: {mean:.3f}, worst {worst:.3f}"
        )
    return int("FAILED" in counts or not folders)


if __name__ == "__main__":
    sys.exit(main())
