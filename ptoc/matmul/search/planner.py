"""Turns what a user pins into a search, and says why if nothing legal is left."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np

from ptoc.matmul.model.latency import optimized_work, requirements
from ptoc.matmul.model.machine import Machine
from ptoc.matmul.model.optimizations import OPTIMIZATIONS
from ptoc.matmul.model.problem import Form, Problem, depth_step, positive_integer, side_steps
from ptoc.matmul.model.tiling import MAX_SPLITS, MAX_TILE_DEPTH, MAX_TILE_SIDE, Template, Tiling
from ptoc.matmul.search.mesh import Pins, Ranking, search
from ptoc.support.errors import InputError

_DEFAULT_SIDES = 128, 256
_DEFAULT_DEPTH_BYTES = 512
_TILE = re.compile(r"\s*(\d{1,9})\s*[x×,*]\s*(\d{1,9})\s*[x×,*]\s*(\d{1,9})\s*", re.IGNORECASE)


def default_tiling(form: Form) -> Tiling:
    """What a library without a planner uses for every shape: 128 x 256 x 256 in 16 bits."""
    depth = _DEFAULT_DEPTH_BYTES // form.element_bytes
    return Tiling(*_DEFAULT_SIDES, depth, optimizations=frozenset({"multi_buffering"}))


def make_pins(
    form: Form,
    tile: str | Sequence[int] | None = None,
    template: str | None = None,
    splits: int | None = None,
    optimizations: Mapping[str, bool] | None = None,
) -> Pins:
    pins = Pins(
        tile=None if tile is None else _checked_tile(form, tile),
        template=None if template is None else Template.named(template),
        splits=None if splits is None else positive_integer("splits", splits, MAX_SPLITS),
        optimizations=_checked_switches({} if optimizations is None else optimizations),
    )
    if pins.template and pins.splits and pins.template.splits != (pins.splits > 1):
        wanted = "2 or more" if pins.template.splits else "1"
        raise InputError(f"{pins.template.name} needs splits of {wanted}, not {pins.splits}")
    return pins


def rank(problem: Problem, machine: Machine, pins: Pins) -> Ranking:
    """The search's result, which holds a legal plan."""
    ranking = search(problem, machine, pins)
    if np.isinf(ranking.cycles.min()):
        what = f"the tile {'x'.join(map(str, pins.tile))}" if pins.tile else "these choices"
        reason = _obstacle(problem, machine, ranking)
        raise InputError(f"no legal plan on {machine.name} with {what}: {reason}")
    return ranking


def without(pins: Pins, optimization: str) -> Pins:
    return replace(pins, optimizations={**pins.optimizations, optimization: False})


def parse_tile(text: str) -> tuple[int, int, int]:
    if not (found := _TILE.fullmatch(text)):
        raise InputError(f"a tile is written M1xN1xK1, such as 128x256x256, not '{text}'")
    return int(found[1]), int(found[2]), int(found[3])


def _checked_tile(form: Form, tile: str | Sequence[int]) -> tuple[int, int, int]:
    sides = parse_tile(tile) if isinstance(tile, str) else tile
    if not isinstance(sides, Sequence | np.ndarray) or len(sides) != 3:
        raise InputError(f"a tile has three sides, (m1, n1, k1), not {tile!r}")
    step_m, step_n = side_steps(form)

    def checked(name: str, side: int, step: int, limit: int) -> int:
        side = positive_integer(f"the tile's {name}", side, limit)
        if side % step:
            raise InputError(f"the tile's {name} must be a multiple of {step}, not {side}")
        return side

    return (
        checked("m1", sides[0], step_m, MAX_TILE_SIDE),
        checked("n1", sides[1], step_n, MAX_TILE_SIDE),
        checked("k1", sides[2], depth_step(form), MAX_TILE_DEPTH),
    )


def _checked_switches(switches: Mapping[str, bool]) -> dict[str, bool]:
    if not isinstance(switches, Mapping):
        raise InputError("optimizations maps names to True or False, such as {'padding': False}")
    for name, on in switches.items():
        if name not in OPTIMIZATIONS:
            known = ", ".join(OPTIMIZATIONS)
            raise InputError(f"unknown optimization {name!r}; choose from {known}")
        if not isinstance(on, bool | np.bool_):
            raise InputError(f"the optimization {name} is True or False, not {on!r}")
    return dict(switches)


def _obstacle(problem: Problem, machine: Machine, ranking: Ranking) -> str:
    """The requirement that the last candidates fail."""
    left = np.True_
    for reason, holds in requirements(optimized_work(problem, machine, ranking.candidates)).items():
        left = left & holds
        if not np.any(left):
            return reason
    raise AssertionError("a candidate is legal")
