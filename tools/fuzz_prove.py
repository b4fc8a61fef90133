"""Checks that `ptoc.prove` proves no pair of kernels that the interpreter tells apart.

python -m tools.fuzz_prove [--count N] [--seed S] [--programs registers|tiles]

Each pair is a random kernel and a mutant of it. Where `verify` finds a difference, the prover is
asked about those very scalars, without the testing that it would fall back on.
"""

import argparse
import sys
import time
from collections import Counter
from collections.abc import Iterator
from random import Random
from unittest.mock import patch

import numpy as np
from xdsl.dialects.builtin import ModuleOp

import ptoc
from ptoc.equivalence.proving import api
from ptoc.support.progress import progress_bar
from tools.fuzz._campaign import trial_for
from tools.mutants import mutate, sample

_TIME_LIMIT = 5
_FALSE_PROOF = "PROVED, BUT DIFFERS"


def proves(before: ModuleOp, after: ModuleOp, case=None) -> bool:
    """By symbols alone, at the scalars of `case`."""
    pins = {}
    if case is not None:
        scalars = {at: arg for at, arg in enumerate(case.args) if not isinstance(arg, np.ndarray)}
        pins = {"args": scalars, "blocks": case.blocks}
    with (
        patch.object(api._Pair, "_verify", lambda *_: None),
        patch.object(api._Pair, "_look_for_example", lambda *_: (None, [])),
    ):
        return bool(ptoc.prove(before, after, time_limit=_TIME_LIMIT, **pins))


def outcomes(seed: int, programs: str, size: int) -> Iterator[tuple[str, str]]:
    before = ptoc.parse(trial_for(seed, lambda _: None, 0, size, programs).text)
    for mutation in sample(before, 1, Random(seed)):
        if (after := mutate(before, mutation)) is None:
            continue
        try:
            verdict = ptoc.verify(before, after, trials=3, seed=seed)
        except ptoc.Error:
            continue
        outcome = "no difference found"
        if not verdict.same:
            outcome = _FALSE_PROOF if proves(before, after, verdict.case) else "differs, not proved"
        yield outcome, f"seed {seed}, op {mutation.position}, {mutation.change}"


def main(argv: list[str] | None = None) -> int:
    parser = argparse.ArgumentParser(description=(__doc__ or "").splitlines()[0])
    parser.add_argument("--count", type=int, default=100, help="programs; each gives some pairs")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--size", type=int, default=6, help="as for tools.fuzz")
    parser.add_argument("--programs", choices=("registers", "tiles"), default="registers")
    options = parser.parse_args(argv)
    counts: Counter[str] = Counter()
    try:
        with progress_bar("programs") as progress:
            for done in range(options.count):
                for outcome, place in outcomes(options.seed + done, options.programs, options.size):
                    counts[outcome] += 1
                    if outcome == _FALSE_PROOF:
                        print(f"{place}: {outcome}", flush=True)
                progress(done + 1, options.count)
    except KeyboardInterrupt:
        print("interrupted")
    print(f"{counts.total()} pairs, {time.process_time():.0f} CPU seconds: {dict(counts)}")
    return int(_FALSE_PROOF in counts or not counts)


if __name__ == "__main__":
    sys.exit(main())
