"""Puts random programs through the passes, and saves each failure, shrunk. See docs/fuzzing.md."""

import argparse
import sys
import time
from collections import Counter
from pathlib import Path

from ptoc.passes.manager.registry import PASSES
from ptoc.support.progress import progress_bar
from tools.fuzz import _campaign as campaign
from tools.fuzz._campaign import Chooser, Trial, reduced, report, trial_for
from tools.fuzz._check import NO_ALIAS, Finding, flags
from tools.fuzz._program import SIZE

_CHOOSERS: dict[str, Chooser] = {
    "both": campaign.alternating,
    "levels": campaign.each_level,
    "each": campaign.each_pass,
    "random": campaign.shuffled,
    "O": lambda seed: None,
}


def _pipelines(text: str) -> Chooser:
    if text in _CHOOSERS:
        return _CHOOSERS[text]
    passes, known = tuple(text.split(",")), ["O1", "O2", "O3", NO_ALIAS, *PASSES]
    for name in passes:
        if name not in known:
            raise argparse.ArgumentTypeError(
                f"'{name}' is none of {', '.join([*_CHOOSERS, *known])}"
            )
    return lambda seed: passes


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(prog="python -m tools.fuzz", description=__doc__)
    add = parser.add_argument
    add("--count", type=int, default=200, help="how many programs (default: %(default)s)")
    add("--seed", type=int, default=0, help="the first program's seed; the next has seed + 1")
    add(
        "--passes",
        type=_pipelines,
        default="both",
        help="O, levels, each (pass), random (orders), both (levels and orders; the default), "
        "or names: O3,no-alias",
    )
    add("--programs", choices=("registers", "tiles", "both"), default="both", help="which kind")
    add("--inputs", type=int, default=3, help="inputs to a register program (%(default)s)")
    add(
        "--size", type=int, default=SIZE, help="lines after which no statement starts (%(default)s)"
    )
    add("--out", type=Path, default=Path("build/fuzz"), help="where findings go (%(default)s)")
    add("--shrink", type=int, default=2, metavar="N", help="shrink the first N findings of a kind")
    add("--show", action="store_true", help="print the first program, and stop")
    return parser


def _save(trial: Trial, finding: Finding, folder: Path, shrinks: bool) -> None:
    if shrinks:
        trial = reduced(trial, finding)
        finding = trial.check().finding or finding
    folder.mkdir(parents=True, exist_ok=True)
    path = folder / f"seed-{trial.seed}.mlir"
    path.write_text(report(trial, finding))
    print(f"{path}: {finding.kind} under {flags(trial.pipeline)}", flush=True)


def main(argv: list[str] | None = None) -> int:
    options = _parser().parse_args(argv)
    settings = (options.passes, options.inputs, options.size, options.programs)
    if options.show:
        print(trial_for(options.seed, *settings).text, end="")
        return 0
    kinds: Counter[str] = Counter()
    done, changed, started = 0, 0, time.process_time()
    try:
        with progress_bar("programs") as progress:
            for seed in range(options.seed, options.seed + options.count):
                trial = trial_for(seed, *settings)
                outcome = trial.check()
                done, changed = done + 1, changed + outcome.changed
                if finding := outcome.finding:
                    kinds[finding.kind] += 1
                    _save(trial, finding, options.out, kinds[finding.kind] <= options.shrink)
                progress(done, options.count)
    except KeyboardInterrupt:
        print("interrupted")
    print(
        f"{done} programs from seed {options.seed}, {changed} changed by the passes, "
        f"{kinds.total()} findings, {time.process_time() - started:.0f} CPU seconds"
    )
    for kind, count in kinds.most_common():
        print(f"{count:6}  {kind}")
    return 1 if kinds or done < options.count else 0


if __name__ == "__main__":
    sys.exit(main())
