"""Readers that ignore lane order. Their lanes may stay where they fall, if the mask follows.

A histogram of 64 narrowed values does not need them in bytes 0-63: one P0 cast leaves them in
every fourth byte, and `PAT_M4` names those.
"""

from collections.abc import Iterator, Sequence
from functools import partial

import numpy as np
from xdsl.ir import Operation, SSAValue

from ptoc.analysis._cells import to_flags
from ptoc.analysis._identities import Ids
from ptoc.analysis._origins import Origins, home_spaces
from ptoc.analysis._structure import constant_int
from ptoc.analysis._terms import Terms
from ptoc.passes._editor import Editor
from ptoc.passes.synthesis._goals import ANY, anything
from ptoc.passes.synthesis._readers import Need, Option, Reader, replace_operands
from ptoc.semantics._describe import describe
from ptoc.semantics._kinds import CELLS, NOWHERE, Reduction

# Registers that share a lane take the parts that a mask can name: two of them, every other byte.
_PART_ORDERS = {2: (0, 1), 4: (0, 2, 1, 3)}


def is_order_free(reduction: Reduction, demand: int) -> bool:
    return not (to_flags(demand & ~reduction.order_free) & (reduction.group_of != NOWHERE)).any()


def active_lanes(op: Operation, terms: Terms) -> int:
    reduction = _reduction(op)
    bits = terms.of(op.operands[reduction.mask.position])[:: reduction.mask.stride]
    return int(np.count_nonzero(bits))


def continues(earlier: Operation, later: Operation) -> bool:
    """Whether two histograms add to the same bins, and nothing sees the totals between them."""
    return (
        earlier.name == later.name
        and _reduction(later).data.position > 0
        and earlier.parent is later.parent
        and earlier.results[0].has_one_use()
        and later.operands[0] is earlier.results[0]
        and constant_int(earlier.operands[3]) is not None
        and constant_int(earlier.operands[3]) == constant_int(later.operands[3])
    )


class OrderFree(Reader):
    """A reduction, or a chain of histograms whose active lanes fit one register."""

    def __init__(self, chain: Sequence[Operation], anchor: Operation, terms: Terms) -> None:
        self.ops, self.anchor, self._terms = chain, anchor, terms
        self._reduction = reduction = _reduction(chain[0])
        self._positions = reduction.data.position, reduction.mask.position
        self.uses = [(op, position) for op in chain for position in self._positions]
        self.invites_search = len(chain) > 1

    def parts(self) -> Sequence[Reader]:
        chain = self.ops if len(self.ops) > 1 else ()
        return [OrderFree([op], op, self._terms) for op in chain]

    def options(self) -> Iterator[Option]:
        width, count = self._reduction.data.width, self._reduction.count
        data, bits = (
            np.concatenate([self._terms.of(op.operands[position]) for op in self.ops])
            for position in self._positions
        )
        active = np.flatnonzero(bits[::width])
        lanes, bits = data.reshape(-1, width)[active], bits[::width][active]
        present = []
        for index, op in enumerate(self.ops):
            its = active // count == index
            present += self._needs(op, active[its] % count, lanes[its], bits[its], True)
        yield Option(present, partial(replace_operands, self.uses), [op.name for op in self.ops])
        tried = {active.tobytes()} if len(self.ops) == 1 else set()
        group_size = count // self._reduction.groups
        for places in _placements(lanes, self._terms.origins):
            fits = (places // group_size == active % count // group_size).all()
            if fits and len(set(places.tolist())) == len(places) and places.tobytes() not in tried:
                tried.add(places.tobytes())
                needs = self._needs(self.ops[-1], places, lanes, bits, False)
                yield Option(needs, self._join, [self.ops[-1].name])

    def _needs(self, op: Operation, places: Ids, lanes: Ids, bits: Ids, as_is: bool) -> list[Need]:
        width = self._reduction.data.width
        data, mask = anything(), anything()
        data.reshape(-1, width)[places] = lanes
        mask[::width] = 0
        mask[places * width] = bits
        values = [op.operands[position] for position in self._positions]
        sites = self.anchor if op is self.ops[-1] else op, op
        return [
            Need(goal, value.type, site, value if as_is else None)
            for goal, value, site in zip((data, mask), values, sites, strict=True)
        ]

    def _join(self, values: Sequence[SSAValue], editor: Editor) -> None:
        last = self.ops[-1]
        for position, value in zip(self._positions, values, strict=True):
            editor.set_operand(last, position, value)
        if len(self.ops) > 1:
            editor.set_operand(last, 0, self.ops[0].operands[0])
            for op in reversed(self.ops[:-1]):
                editor.remove(op)


def _reduction(op: Operation) -> Reduction:
    reduction = describe(op)
    assert isinstance(reduction, Reduction)
    return reduction


def _placements(lanes: Ids, origins: Origins) -> Iterator[Ids]:
    """Lane numbers to try: where the lanes fall with no shuffle, then evenly spaced."""
    width = lanes.shape[1]
    leading = lanes[np.arange(len(lanes)), (lanes >= CELLS).argmax(axis=1)]
    if not len(lanes) or leading.min() < CELLS:
        return
    homes = origins.homes[leading]
    for places in (homes, leading):
        if places.min() != ANY and (fallen := _side_by_side(places, width)) is not None:
            yield fallen
    # Spaces in the order that the reader meets them, so that a run-time tail stays in order.
    _, firsts, spaces = np.unique(home_spaces(homes), return_index=True, return_inverse=True)
    by_home = np.lexsort((homes, firsts[spaces])).argsort()
    for stride in (4, 2, 1):
        if len(lanes) * stride * width <= CELLS:
            yield by_home * stride
            yield np.arange(len(lanes)) * stride


def _side_by_side(places: Ids, width: int) -> Ids | None:
    """Each lane keeps its place in its register, and several registers take turns in the gaps."""
    registers, which = np.unique(places // CELLS, return_inverse=True)
    lanes = places % CELLS // width
    if len(registers) == 1:
        return lanes
    for gap in (4, 2):
        if len(registers) <= gap and not (lanes % gap).any():
            return lanes + np.array(_PART_ORDERS[gap])[which]
    return None
