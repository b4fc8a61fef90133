"""The matmuls of a profile: their shapes for a launch map, and their times beside the planned."""

import os
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

from ptoc.matmul.model.problem import OUTPUT_TYPES, Problem, Shape, type_name
from ptoc.matmul.plans import plan
from ptoc.profile import api
from ptoc.profile.shapes import MatmulForm, MatmulShape
from ptoc.support.diagnostics import Location
from ptoc.support.errors import InputError

MOST_COMPARED = 200
"""The shapes with the most time."""
_MODEL_ERROR = 0.15
"""A smaller difference says nothing about the tiling."""


class Profiled(NamedTuple):
    usable: list[Shape]
    left_out: list[Shape]
    """Those of a type that cannot be planned."""
    measured: list[tuple[Shape, MatmulForm]]
    chip: str | None
    """If the profile bears one out."""
    files: tuple[Path, ...]


def read_profile(path: str | os.PathLike[str]) -> Profiled:
    with api.open(path) as opened:
        plain, forms = list(map(_plain, opened.matmuls())), api.matmul_forms(opened)
        measured = list(_plannable(forms))
        chip = api.chip_of(opened) if measured else None
    # A map also serves a caller that adds the bias, or goes through the batch, itself.
    usable = [s for s in plain if type_name(s.dtype) in OUTPUT_TYPES and min(s[:3]) > 0]
    left_out = sorted(set(plain).difference(usable))
    usable += [shape for shape, form in measured if form.dtype != "fp8"]
    if not usable and not measured:
        raise InputError(
            f"the profile holds no matmul of {', '.join(OUTPUT_TYPES)} with recorded shapes",
            Location(os.fspath(path)),
        )
    return Profiled(usable, left_out, measured, chip, opened.files)


def compare(measured: Sequence[tuple[Shape, MatmulForm]], **machine: Any) -> list[dict[str, Any]]:
    """A row for each shape, with those first where a better tiling would save the most."""
    rows = []
    for shape, form in measured[:MOST_COMPARED]:
        problem = Problem.of(shape)
        row: dict[str, Any] = shape._asdict()
        row |= {"form": str(problem.form), "sizes": str(problem)}
        row |= {"calls": form.calls, "measured_us": form.total_ns / form.calls / 1000}
        try:
            best = plan(**shape._asdict(), **machine)
        except InputError as error:
            rows.append(row | {"saving_us": 0.0, "verdict": error.diagnostic.message})
            continue
        ratio = row["measured_us"] / best.time_us
        pays = ratio > 1 + _MODEL_ERROR
        verdict = "faster than the plan" if ratio < 1 - _MODEL_ERROR else "as planned"
        row |= {"planned_us": best.time_us, "ratio": ratio}
        row |= {"saving_us": pays * form.calls * (row["measured_us"] - best.time_us)}
        row |= {"verdict": "retile" if pays else verdict, "template": best.template}
        rows.append(row | {"tile": list(best.tile), "key": f"{best.key:#018x}"})
    return sorted(rows, key=lambda row: -row["saving_us"])


def _plain(call: MatmulShape) -> Shape:
    return Shape(call.m, call.n, call.k, call.dtype, None, call.transpose_a, call.transpose_b)


def _plannable(forms: Sequence[MatmulForm]) -> Iterator[tuple[Shape, MatmulForm]]:
    for form in forms:
        shape = _plain(form)._replace(
            # A profile's fp8 stands for all its kinds, which take the same time.
            dtype="f8e4m3" if form.dtype == "fp8" else form.dtype,
            out_dtype=form.out_dtype,
            bias=form.bias,
            batch=form.batch,
            groups=form.groups,
            scales=form.scales,
            nz_weights=form.nz_weights,
        )
        with suppress(InputError):
            yield Problem.of(shape).shape, form
