"""Holds the model of whole kernels against published board times, and fits its one free figure.

    python -m tools.calibrate_board [--whole FOLDER]

That figure is A5's latency from HBM. Each kernel is predicted from a fit without it. FOLDER holds
further NAME.pto files, and an index.csv with name, blocks, measures ("whole" or "vf") and
measured_cycles. One that has the name of a case in board_kernels.py counts as that case.
"""

import argparse
import sys
from collections.abc import Sequence
from dataclasses import replace
from functools import cache
from itertools import permutations
from pathlib import Path
from statistics import fmean, median

import ptoc
from ptoc.cli.guard import guarded
from ptoc.cost_model.results import Cost
from ptoc.support.csv import read_csv
from ptoc.target.chips import load_chip
from ptoc.target.tables import Chip
from tools.board_kernels import Case, cases

LATENCIES = range(200, 801, 25)
CLEAR_DIFFERENCE = 1.005


@cache
def chip_with(latency: int) -> Chip:
    chip = load_chip("A5")
    paths = {name: replace(chip.paths[name], latency=latency) for name in ("gm_to_ub", "gm_to_l1")}
    return replace(chip, paths={**chip.paths, **paths})


@cache
def _parsed(text: str) -> object:
    return ptoc.parse(text)


@cache
def predict(case: Case, latency: int | None = None) -> Cost:
    """By default with the chip's table as it is."""
    chip = chip_with(latency) if latency and case.chip == "A5" else case.chip
    return ptoc.cost(_parsed(case.text), blocks=case.blocks, chip=chip)


def error(case: Case, latency: int | None = None) -> float:
    return predict(case, latency).task_microseconds / case.task_us - 1


def fit(known: Sequence[Case]) -> int:
    """Least squares, over the kernels that wait for a latency at all."""
    ends = LATENCIES[0], LATENCIES[-1]
    waiting = [case for case in known if error(case, ends[1]) - error(case, ends[0]) > 0.01]
    return min(LATENCIES, key=lambda latency: sum(error(case, latency) ** 2 for case in waiting))


def fit_without(name: str, known: Sequence[Case]) -> int:
    return fit([case for case in known if case.name != name])


def variant_pairs(known: Sequence[Case]) -> list[tuple[Case, Case]]:
    """The slower and the faster of two versions of one computation."""
    return [
        (slow, fast)
        for slow, fast in permutations(known, 2)
        if (slow.source, slow.chip) == (fast.source, fast.chip)
        and slow.name.partition("_")[0] == fast.name.partition("_")[0]
        and slow.task_us > CLEAR_DIFFERENCE * fast.task_us
    ]


def folder_errors(folder: Path, known: Sequence[Case]) -> dict[str, float]:
    columns = ("name", "blocks", "measures", "measured_cycles")
    table, errors = read_csv(folder / "index.csv", [(name,) for name in columns]), {}
    for row in table:
        name, measures = (row.text(table.column(key)) or "" for key in ("name", "measures"))
        blocks, measured = row.integer(table.column("blocks")), row.number(table.column(columns[3]))
        if not name or not blocks or not measured or measures not in ("whole", "vf"):
            raise row.error("a row needs a name, blocks, measured cycles, and whole or vf")
        chip = chip_with(fit_without(name, known))
        cost = ptoc.cost(folder / f"{name}.pto", blocks=blocks, chip=chip)
        whole = cost.task_microseconds * chip.clock_mhz
        errors[name] = (cost.vector_cycles if measures == "vf" else whole) / measured - 1
    return errors


def summary(errors: Sequence[float]) -> str:
    sizes = [abs(each) for each in errors]
    return f"{len(sizes):3}  mean {fmean(sizes):5.1%}  median {median(sizes):5.1%}"


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--whole", type=Path, metavar="FOLDER", help="further measured kernels")
    folder = parser.parse_args().whole
    known = list(cases())
    print(f"latency fitted on all: {fit(known)}\n")
    print(f"{'kernel':26}{'task us':>12}{'table':>8}{'held out':>10}{'vecscopes':>11}")
    held_out: dict[str, list[float]] = {}
    for case in known:
        unseen, vector = error(case, fit_without(case.name, known)), ""
        if case.vector_us:
            modelled = load_chip(case.chip).microseconds(predict(case).vector_cycles)
            vector = f"{modelled / case.vector_us - 1:+.1%}"
        if not case.sets:
            held_out.setdefault(f"{case.family} on {case.chip}", []).append(unseen)
        last = f"  sets {case.sets}" if case.sets else f"{unseen:+10.1%}{vector:>11}"
        print(f"{case.name:26}{case.task_us:12.1f}{error(case):+8.1%}{last}")
    held_out["all"] = [each for errors in held_out.values() for each in errors]
    print("\nheld out", *(f"{name:40}{summary(e)}" for name, e in held_out.items()), sep="\n")
    pairs = variant_pairs(known)
    wrong = [(s.name, f.name) for s, f in pairs if predict(s).cycles <= predict(f).cycles]
    print(f"\nfaster variant picked in {len(pairs) - len(wrong)} of {len(pairs)} pairs; not in:")
    print(*(f"  {slow} against {fast}" for slow, fast in wrong), sep="\n")
    if folder is not None:
        errors = folder_errors(folder, known)
        print(f"\n{folder}", *(f"{name:26}{each:+8.1%}" for name, each in errors.items()), sep="\n")
        print(f"{'held out':26}{summary(list(errors.values()))}")
    return 0


if __name__ == "__main__":
    sys.exit(guarded(main))
