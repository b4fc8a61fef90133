"""Fits the matmul model to measured times, and reports its error on rows left out of the fit.

    python -m tools.calibrate_matmul measured.csv -o calibration.json
    ptoc matmul 4096 4096 4096 --calibration calibration.json

The rows of each `source` are predicted from a fit on the other sources. A file with one source,
or none, is dealt into five folds by shape.
"""

import argparse
import sys
from collections.abc import Sequence
from dataclasses import fields
from statistics import median

from ptoc.cli.guard import guarded
from ptoc.matmul.fit import Measurement, Prediction, cross_validate, fit, predict, read_measurements
from ptoc.matmul.model.calibration import Calibration, calibration_text
from ptoc.support.files import is_same_file, write_atomically

FOLDS = 5


def main(argv: Sequence[str] | None = None) -> int:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("csv", help="measured times; docs/matmul-model.md lists the columns")
    action = parser.add_mutually_exclusive_group()
    action.add_argument("-o", "--output", help="write the fit on all rows to this file")
    action.add_argument("--check", action="store_true", help="fit nothing: test ptoc's own figures")
    parser.add_argument("--worst", type=int, default=10, metavar="N", help="list N rows (10)")
    arguments = parser.parse_args(argv)
    if arguments.output and is_same_file(arguments.output, arguments.csv):
        parser.error("the output would overwrite the measurements")
    return guarded(lambda: calibrate(arguments))


def calibrate(arguments: argparse.Namespace) -> int:
    rows, skipped = read_measurements(arguments.csv)
    print(f"{len(rows)} rows; {skipped} more skipped as mxfp or marked 'do not fit'")
    if arguments.check:
        print("Split: none; the rows are predicted with the figures that ptoc comes with")
        report(
            predict(rows, {row.machine.architecture: row.machine.calibration for row in rows}),
            arguments.worst,
        )
        return 0
    report(cross_validate(rows, split(rows)), arguments.worst)
    calibration = fit(rows)
    print(f"\nFit on all rows (median error on them {median_error(predict(rows, calibration))}):")
    print(f"  {'':22}", *(f"{architecture:>8}" for architecture in calibration))
    for figure in fields(Calibration):
        values = (getattr(each, figure.name) for each in calibration.values())
        print(f"  {figure.name:22}", *(f"{value:8.3g}" for value in values))
    if arguments.output:
        write_atomically(arguments.output, calibration_text(calibration))
    return 0


def split(rows: Sequence[Measurement]) -> Sequence[object]:
    """The group that each row is left out with."""
    sources = [row.source for row in rows]
    if len(set(sources)) > 1:
        print(f"Split: each of {len(set(sources))} sources is predicted from a fit on the others")
        return sources
    print(f"Split: {FOLDS} folds by shape, each predicted from a fit on the others")
    shapes = list(dict.fromkeys(row.problem for row in rows))
    return [shapes.index(row.problem) % FOLDS for row in rows]


def report(predictions: Sequence[Prediction], worst: int) -> None:
    errors = [abs(prediction.error) for prediction in predictions]
    print(f"Median error {median_error(predictions)}, mean {sum(errors) / len(errors):.1%}")
    print("\nrows  median  source")
    for source in dict.fromkeys(prediction.row.source for prediction in predictions):
        own = [prediction for prediction in predictions if prediction.row.source == source]
        print(f"{len(own):4}  {median_error(own):>6}  {source}")
    print("\nWorst rows\nline    error  measured us  modelled us  case")
    for prediction in sorted(predictions, key=lambda each: -abs(each.error))[:worst]:
        row, shape = prediction.row, prediction.row.problem.shape
        print(
            f"{row.line:4}  {prediction.error:+7.1%}  {row.time_us:11.1f}  "
            f"{prediction.time_us:11.1f}  {row.machine.name} {shape.dtype} "
            f"{shape.m}x{shape.n}x{shape.k} {row.variant}"
        )


def median_error(predictions: Sequence[Prediction]) -> str:
    return f"{median(abs(prediction.error) for prediction in predictions):.1%}"


if __name__ == "__main__":
    sys.exit(main())
