"""Ops that only move cells: shuffles, packs, bitcasts and selects, of vectors and of masks."""

from dataclasses import replace

import numpy as np

from ptoc.semantics.form import CELL, Describer, Form, frozen, lane_starts
from ptoc.semantics.kinds import CELLS, NOWHERE, CellMap, Move

HALF = CELLS // 2
_HALVES = {"LOWER": 0, "HIGHER": 1}


def _move(operands: tuple[int, ...], *sources: CellMap) -> Move:
    return Move(operands, tuple(map(frozen, sources)))


def every_other(width: int, first: int) -> CellMap:
    """The cells of lanes first, first + 2, ... of two registers laid end to end."""
    return (CELL // width * 2 + first) * width + CELL % width


def _interleave(form: Form) -> Move:
    width = form.lane_width
    lane = CELL // width
    low = lane % 2 * CELLS + lane // 2 * width + CELL % width
    return _move((0, 1), low, low + HALF)


def _deinterleave(form: Form) -> Move:
    return _move((0, 1), every_other(form.lane_width, 0), every_other(form.lane_width, 1))


def _one_half(form: Form) -> Move | None:
    both = _interleave(form) if form.name == "vintlvv2" else _deinterleave(form)
    half = _HALVES.get(form.get("part"))
    return None if half is None else replace(both, sources=(both.sources[half],))


def _pack(form: Form) -> Move | None:
    half = _HALVES.get(form.get("part"))
    if half is None:
        return None
    width = 1 if form.name == "ppack" else form.lane_width
    return _move((0,), np.where(half == CELL // HALF, every_other(width, 0) % CELLS, NOWHERE))


def spread(width: int, factor: int, start: int = 0) -> CellMap:
    """Puts `width` cells from `start` onwards at the bottom of lanes `factor` times as wide."""
    lane, within = np.divmod(CELL, width * factor)
    return np.where(within < width, start + lane * width + within, NOWHERE)


def zero_unpack(width: int, half: int) -> Move:
    return _move((0,), spread(width, 2, half * HALF))


def _unpack_mask(form: Form) -> Move | None:
    half = _HALVES.get(form.get("part"))
    return None if half is None else zero_unpack(1, half)


def _select(form: Form) -> Move:
    width = 1 if form.name == "psel" else form.lane_width
    return Move((0,), (CELL,), mask=2, mask_bits=lane_starts(width), otherwise=1)


def duplicate_lane(form: Form) -> Move:
    width = form.lane_width
    start = CELLS - width if form.get("position") == "HIGHEST" else 0
    return Move((0,), (frozen(start + CELL % width),), mask=1, mask_bits=lane_starts(width))


MOVES: dict[str, Describer] = {
    **dict.fromkeys(("vbitcast", "pbitcast"), lambda form: Move((0,), (CELL,))),
    **dict.fromkeys(("vintlv", "pintlv_b8", "pintlv_b16", "pintlv_b32"), _interleave),
    **dict.fromkeys(("vdintlv", "pdintlv_b8", "pdintlv_b16", "pdintlv_b32"), _deinterleave),
    **dict.fromkeys(("vintlvv2", "vdintlvv2"), _one_half),
    **dict.fromkeys(("vpack", "ppack"), _pack),
    **dict.fromkeys(("vsel", "psel"), _select),
    "punpack": _unpack_mask,
}
