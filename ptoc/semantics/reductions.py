"""Sums, extremes and histograms over the active lanes of a register, or of each 32-byte block."""

from collections.abc import Callable

import numpy as np

from ptoc.semantics.arithmetic import computes
from ptoc.semantics.elements import Element
from ptoc.semantics.floats import UNSIGNED, Array, quietly
from ptoc.semantics.form import CELL, Describer, Form, dense, frozen, mask_lanes
from ptoc.semantics.kinds import ALL_CELLS, CELLS, NOWHERE, Reduction, Whole

_BLOCKS = 8
_BINS = 128


def _register(lanes: Array) -> Array:
    """`lanes` at the bottom of a register of zeros."""
    result = np.zeros(CELLS, np.uint8)
    result[: lanes.nbytes] = np.ascontiguousarray(lanes).view(np.uint8)
    return result


def _reduction(
    element: Element, groups: int, function: Callable[..., Array], cells: int, free_cells: int
) -> Reduction:
    """Each group fills `cells` of the result, and the first `free_cells` of all are order-free."""
    return Reduction(
        lambda bits, active: _register(function(bits, active)),
        CELLS // element.width,
        dense(0, element.width),
        mask_lanes(1, element.width),
        groups,
        frozen(np.where(groups * cells > CELL, CELL // cells, NOWHERE)),
        (1 << free_cells) - 1,
    )


def _sum(form: Form) -> Reduction | None:
    element = form.operand(0)
    if not computes(element):
        return None
    groups = {"vcadd": 1, "vcgadd": _BLOCKS}.get(form.name, CELLS // element.width // 2)
    # Sums of narrow integers are twice as wide, even where the result's type does not say so.
    widens = element.integer is not None and element.width < 4 and form.name != "vcpadd"
    width = element.width * (2 if widens else 1)

    def add_integers(bits: Array, active: Array) -> Array:
        totals = element.decode(bits * active).reshape(groups, -1).sum(axis=1)
        return (
            np.asarray(totals.astype(np.int64).astype(UNSIGNED[width]))
            if widens
            else element.encode(totals)
        )

    @quietly
    def add_floats(bits: Array, active: Array) -> Array:
        """A tree of adjacent pairs, rounded at each level."""
        values = element.decode(bits * active)
        while len(values) > groups:
            values = values[0::2] + values[1::2]
            if values.itemsize > element.width or element.saturates:
                values = element.decode(element.encode(values))
        return element.encode(values)

    if element.integer:
        return _reduction(element, groups, add_integers, width, groups * width)
    return _reduction(element, groups, add_floats, width, 0)


def _extremes(
    element: Element, highest: bool, bits: Array, active: Array, groups: int
) -> tuple[Array, Array]:
    """The bits of each group's extreme, and the first lane that equals it. NaN beats all."""
    values = element.decode(bits)
    if element.integer:
        limits = np.iinfo(element.integer)
        neutral: float = limits.min if highest else limits.max
    else:
        neutral = -np.inf if highest else np.inf
    rows = np.where(active, values, values.dtype.type(neutral)).reshape(groups, -1)
    lanes = rows.argmax(axis=1) if highest else rows.argmin(axis=1)
    best = rows[np.arange(groups), lanes]
    if element.format and not best.all():
        # +0.0 is above -0.0, whichever comes first.
        winner = ((rows == 0) & (np.signbit(rows) != highest)).any(axis=1)
        best = np.where(best == 0, np.where(winner == highest, 0.0, -0.0), best)
    return element.encode(best), lanes


def _extreme(form: Form) -> Reduction | None:
    element, highest = form.operand(0), form.name.endswith("max")
    if not computes(element):
        return None

    @quietly
    def by_block(bits: Array, active: Array) -> Array:
        return _extremes(element, highest, bits, active, _BLOCKS)[0]

    @quietly
    def with_index(bits: Array, active: Array) -> Array:
        best, lanes = _extremes(element, highest, bits, active, 1)
        return np.concatenate([best, lanes.astype(element.storage)])

    if form.name.startswith("vcg"):
        return _reduction(element, _BLOCKS, by_block, element.width, _BLOCKS * element.width)
    return _reduction(element, 1, with_index, 2 * element.width, element.width)


def _extreme_and_places(form: Form) -> Whole | None:
    element, highest = form.operand(0), form.name.endswith("max")

    @quietly
    def function(vector: Array, mask: Array) -> tuple[Array, Array]:
        bits, active = vector.view(element.storage), mask[:: element.width]
        best, lanes = _extremes(element, highest, bits, active, 1)
        values = element.decode(bits)
        places = np.zeros(CELLS, np.bool_)
        places[:: element.width] = active & ((values == values[lanes]) | (values != values))
        return _register(best), places

    return Whole(function) if computes(element) else None


def _histogram(form: Form) -> Reduction:
    cumulative = form.name == "chistv2"

    def function(samples: Array, active: Array, totals: Array, half: int) -> Array:
        counts = np.bincount(samples[active], minlength=2 * _BINS)
        counts = (counts.cumsum() if cumulative else counts).reshape(2, _BINS)[half & 1]
        return np.asarray((totals.view(np.uint16) + counts.astype(np.uint16)).view(np.uint8))

    group_of = frozen(np.zeros(CELLS, np.intp))
    return Reduction(function, CELLS, dense(1, 1), mask_lanes(2, 1), 1, group_of, ALL_CELLS)


REDUCTIONS: dict[str, Describer] = {
    **dict.fromkeys(("vcadd", "vcgadd", "vcpadd"), _sum),
    **dict.fromkeys(("vcmax", "vcmin", "vcgmax", "vcgmin"), _extreme),
    **dict.fromkeys(("vcbmax", "vcbmin"), _extreme_and_places),
    **dict.fromkeys(("dhistv2", "chistv2"), _histogram),
}
