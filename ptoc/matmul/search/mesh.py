"""Finds the fastest tiling, by costing whole meshes of candidates at once.

A mesh has one axis for each optimization, one for k1, and one for the layouts: the combinations
of m1, n1, the split and the template. What depends on few axes is computed on small arrays.
"""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace

import numpy as np

from ptoc.matmul.model.latency import cycles_if_legal, optimized_work
from ptoc.matmul.model.machine import Machine
from ptoc.matmul.model.optimizations import OPTIMIZATIONS
from ptoc.matmul.model.problem import Problem, Stack, depth_step, side_steps
from ptoc.matmul.model.tiling import MAX_SPLITS, Template, Tiling
from ptoc.matmul.model.work import (
    NO_RELAYS,
    Array,
    Candidates,
    Relays,
    ceil_div,
    fits_l0c,
    tiles_down,
)

_SIDES = np.array([16, 32, 48, 64, 80, 96, 112, 128, 160, 192, 224, 256, 320, 384, 512], float)
_DEPTH_BYTES = np.array([64, 128, 256, 512, 1024, 2048, 4096], float)
# Their scales share L1 with MX operands, so powers of two would often leave half of it unused.
_MX_DEPTHS = np.array([64, 128, 256, 384, 512, 768, 1024, 1536, 2048, 4096], float)
_FINALISTS = 32
_BALANCING_SPLITS = 4
_BALANCING_WAVES = 4


@dataclass(frozen=True)
class Pins:
    """What the user has fixed. The search chooses the rest."""

    tile: tuple[int, int, int] | None = None
    template: Template | None = None
    splits: int | None = None
    optimizations: Mapping[str, bool] = field(default_factory=dict)


@dataclass(frozen=True)
class Ranking:
    """The time of every candidate of a mesh."""

    candidates: Candidates
    cycles: Array

    def best(self) -> tuple[Tiling, float]:
        """Of equals the first, which has the fewest optimizations that need buffers."""
        index = int(self.cycles.argmin())
        return self.tiling(index), float(self.cycles.flat[index])

    def by_layout(self) -> Array:
        return self.cycles.reshape(-1, self.cycles.shape[-1]).min(axis=0)

    def best_of_layouts(self, layouts: Iterable[int]) -> list[tuple[Tiling, float]]:
        table = self.cycles.reshape(-1, self.cycles.shape[-1])
        indices = [int(table[:, layout].argmin()) * table.shape[1] + layout for layout in layouts]
        return [(self.tiling(index), float(self.cycles.flat[index])) for index in indices]

    def tiling(self, index: int) -> Tiling:
        place = np.unravel_index(index, self.cycles.shape)

        def pick(values: Array) -> int:
            values = np.asarray(values)
            axes = zip(place[len(place) - values.ndim :], values.shape, strict=True)
            return int(values[tuple(at if size > 1 else 0 for at, size in axes)])

        mesh = self.candidates
        return Tiling(
            m1=pick(mesh.m1),
            n1=pick(mesh.n1),
            k1=pick(mesh.k1),
            splits=pick(mesh.splits),
            flushes=bool(pick(mesh.flushes)),
            keeps_b=bool(pick(mesh.keeps_b)),
            optimizations=frozenset(name for name, on in mesh.on.items() if pick(on)),
            relays=Relays(*(bool(pick(each)) for each in mesh.relays or NO_RELAYS)),
        )


def search(problem: Problem, machine: Machine, pins: Pins) -> Ranking:
    """Ranks every tile under a few splits, then tries all else on the best tiles."""
    m1, n1 = _tiles(problem, pins)
    free = {name: True for name, piece in OPTIMIZATIONS.items() if piece.free}
    if len(m1) > _FINALISTS:
        finalists = _finalists(problem, machine, pins, m1, n1, {**free, "multi_buffering": True})
        m1, n1 = m1[finalists], n1[finalists]
    return _rank(problem, machine, pins, _layouts(problem, machine, pins, m1, n1), free)


def search_exhaustively(problem: Problem, machine: Machine, pins: Pins) -> Ranking:
    """Every tile, depth, split, template and set of optimizations."""
    layouts = _layouts(problem, machine, pins, *_tiles(problem, pins))
    return _rank(problem, machine, pins, layouts, {})


def as_candidates(tilings: Iterable[Tiling]) -> Candidates:
    """The given tilings along one axis."""
    rows = list(tilings)
    return Candidates(
        m1=np.array([row.m1 for row in rows], float),
        n1=np.array([row.n1 for row in rows], float),
        k1=np.array([row.k1 for row in rows], float),
        splits=np.array([row.splits for row in rows], float),
        flushes=np.array([row.flushes for row in rows]),
        keeps_b=np.array([row.keeps_b for row in rows]),
        on={name: np.array([name in row.optimizations for row in rows]) for name in OPTIMIZATIONS},
        relays=Relays(*np.array([row.relays for row in rows]).T),
    )


@dataclass(frozen=True)
class _Layouts:
    tile: Array
    """An index into the tiles that the layouts were made from."""
    m1: Array
    n1: Array
    splits: Array
    flushes: Array


def _finalists(
    problem: Problem, machine: Machine, pins: Pins, m1: Array, n1: Array, fixed: Mapping[str, bool]
) -> Array:
    layouts = _layouts(problem, machine, pins, m1, n1, coarse=True)
    best = np.full(len(m1), np.inf)
    np.minimum.at(best, layouts.tile, _rank(problem, machine, pins, layouts, fixed).by_layout())
    order = np.argsort(best, kind="stable")
    # Under pins, the coarse mesh may hold nothing legal though the full one does.
    return order[:_FINALISTS] if np.isfinite(best[order[0]]) else order


def _tiles(problem: Problem, pins: Pins) -> tuple[Array, Array]:
    if pins.tile:
        return np.array([pins.tile[0]], float), np.array([pins.tile[1]], float)
    step_m, step_n = side_steps(problem.form)
    rows, columns = _up_to(_SIDES, max(problem.heights), step_m), _up_to(_SIDES, problem.n, step_n)
    return np.repeat(rows, len(columns)), np.tile(columns, len(rows))


def _up_to(sizes: Array, extent: int, step: int) -> Array:
    """The multiples of `step` among `sizes`, as far as the first that covers `extent`."""
    sizes = sizes[sizes % step == 0]
    return sizes[: sizes.searchsorted(extent) + 1]


def _layouts(
    problem: Problem, machine: Machine, pins: Pins, m1: Array, n1: Array, coarse: bool = False
) -> _Layouts:
    tiles = tiles_down(problem, m1) * ceil_div(problem.n, n1)
    splits, allowed = _splits(problem, machine, pins, tiles, coarse)
    if pins.template:
        flushes = np.array([pins.template.flushes])
        offered = np.ones((1, len(m1)), bool)
    else:
        # A tile that fits L0C is flushed only so that an operand can stay for the next tile.
        fits = fits_l0c(machine, m1, n1)
        flushes = np.array([False, True])
        offered = np.stack([fits, ~fits | (tiles > machine.cores)])
    kind, split, tile = np.nonzero(offered[:, None, :] & allowed)
    splits = np.broadcast_to(splits, allowed.shape)[split, tile]
    return _Layouts(tile, m1[tile], n1[tile], splits, flushes[kind])


def _splits(
    problem: Problem, machine: Machine, pins: Pins, tiles: Array, coarse: bool
) -> tuple[Array, Array]:
    """Counts of shares of K, a row each, and for which tiles each is worth trying."""
    if pins.splits or (pins.template and not pins.template.splits):
        return np.array([[pins.splits or 1]], float), np.ones((1, len(tiles)), bool)
    fewest = 2 if pins.template else 1
    shares = min(ceil_div(problem.k, depth_step(problem.form)), MAX_SPLITS)
    one_wave = np.clip(np.floor(machine.cores / tiles), fewest, max(shares, fewest))
    # A few shares can also even out a last wave that would leave cores idle.
    few = np.arange(fewest, max(min(_BALANCING_SPLITS, shares), fewest) + 1, dtype=float)[:, None]
    has_few_waves = tiles < _BALANCING_WAVES * machine.cores
    if coarse:
        balanced = few[(ceil_div(tiles * few, machine.cores) / few).argmin(axis=0), 0]
        balanced = np.where(has_few_waves & (balanced > one_wave), balanced, 0)
        splits = np.stack([np.full_like(tiles, fewest), one_wave // 2, one_wave, balanced])
        return splits, (splits > fewest) | (np.arange(len(splits)) == 0)[:, None]
    most = np.maximum(one_wave, has_few_waves * few[-1])
    splits = np.arange(fewest, most.max() + 1, dtype=float)[:, None]
    return splits, splits <= most


def _rank(
    problem: Problem, machine: Machine, pins: Pins, layouts: _Layouts, fixed: Mapping[str, bool]
) -> Ranking:
    """Costs the layouts at each depth, with each switch that is neither pinned nor `fixed`."""
    form = problem.form
    if pins.tile:
        depths = np.array([pins.tile[2]], float)
    else:
        sizes = _MX_DEPTHS if form.microscaled else _DEPTH_BYTES / form.element_bytes
        depths = _up_to(sizes, problem.k, depth_step(form))
    if form.stack is Stack.GROUPED:
        fixed = {**fixed, "l1_residency": False}
    on: dict[str, Array] = {}
    shape = [len(depths), len(layouts.tile)]
    keeps_b: Array = np.False_
    for name, piece in OPTIMIZATIONS.items():
        setting = pins.optimizations.get(name, fixed.get(name))
        settings = [piece.free, not piece.free] if setting is None else [setting]
        axis = (-1, *[1] * len(shape))
        if name == "l1_residency" and settings[-1]:
            # It is on twice: keeping A, and keeping B.
            keeps_b = np.reshape([False] * len(settings) + [True], axis)
            settings.append(True)
        on[name] = np.reshape(settings, axis) if len(settings) > 1 else np.bool_(settings[0])
        if len(settings) > 1:
            shape.insert(0, len(settings))
    mesh = Candidates(
        layouts.m1, layouts.n1, depths[:, None], layouts.splits, layouts.flushes, keeps_b, on
    )
    work = optimized_work(problem, machine, mesh)
    return Ranking(replace(mesh, relays=work.relays), np.broadcast_to(cycles_if_legal(work), shape))
