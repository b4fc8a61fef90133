"""Which shuffles are worth trying for a goal."""

from collections.abc import Iterator

import numpy as np

from ptoc.analysis.cells import Ids
from ptoc.analysis.registers.origins import Opaque, Page, latest, origin_numbers
from ptoc.analysis.registers.terms import Terms
from ptoc.rewrite.shuffles import WIDTHS, Shuffle, broadcast, compressions, expansions
from ptoc.rewrite.synthesis._goals import ANY, anything, is_met, pulled_back
from ptoc.rewrite.synthesis._spacing import Spacing
from ptoc.semantics.form import CELL
from ptoc.semantics.kinds import CELLS


def undone_shuffles(
    goal: Ids, spacing: Spacing, of_masks: bool, grain: int
) -> Iterator[tuple[Shuffle, list[Ids]]]:
    """Shuffles that could end in `goal`, each with the goals of the operands that it reads."""
    has_one_operand = False
    for shuffle in _promising(spacing, of_masks, grain):
        count = shuffle.inputs
        before = pulled_back(goal, shuffle.sources, count * CELLS)
        # A pack or an unpack does what the first result of its two-operand kin would.
        if before is not None and not (has_one_operand and count == 2 and not shuffle.index):
            has_one_operand |= count == 1
            yield shuffle, [cells for cells in before.reshape(count, CELLS) if latest(cells) != ANY]


def permutation(goal: Ids, terms: Terms) -> tuple[int, Ids, Ids] | None:
    """A `vselr` from where the lanes first appeared: its width, and goals for data and indices."""
    moved, origin = goal > 0, terms.origins.of(latest(goal))
    if len(origin_numbers(goal[moved])) > 1:
        return None
    places, source = np.where(moved, goal % CELLS, ANY), anything()
    source[places[moved]] = goal[moved]
    if (goal == 0).any():
        # Zeros can come from a byte of that register that is known to be zero.
        if isinstance(origin, Opaque) and not terms.of(origin.value).all():
            zero = int(terms.of(origin.value).argmin())
        elif isinstance(origin, Page) and source[-1] == ANY:
            # A masked block load ends in zeros. The goal is only met if there is such a load.
            zero = CELLS - 1
        else:
            return None
        places[goal == 0], source[zero] = zero, 0
    for width in WIDTHS:
        lanes = (places // width).reshape(-1, width).max(axis=1).repeat(width)
        if is_met(goal, source[lanes * width + CELL % width]):
            return width, source, np.where(CELL % width, np.minimum(lanes, 0), lanes)
    return None


def _promising(spacing: Spacing, of_masks: bool, grain: int) -> list[Shuffle]:
    """The shuffles that change the spacing in the right direction, the simplest first.

    `grain` is the narrowest lane that may be moved alone.
    """
    wanted, present = spacing
    if present == 0:
        width = wanted
    else:
        width = min(wanted if wanted < present else wanted // 2, max(WIDTHS))
    if width < grain or width not in WIDTHS or wanted.bit_count() > 1:
        return []
    if present == 0:
        return [] if of_masks else [broadcast(width)]
    return (compressions if wanted < present else expansions)(width, of_masks)
