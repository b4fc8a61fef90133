"""Readers that ignore lane order. Their lanes may stay where they fall, if the mask follows.

A histogram of 64 narrowed values does not need them in bytes 0-63: one P0 cast leaves them in
every fourth byte, and `PAT_M4` names those.
"""

from collections.abc import Hashable, Iterator, Sequence
from typing import NamedTuple

import numpy as np
from xdsl.ir import Attribute, Operation, SSAValue

from ptoc.analysis.cells import Ids, to_flags
from ptoc.analysis.registers.demand import Demand
from ptoc.analysis.registers.origins import Computed, Origins, latest, origin_numbers, source_spaces
from ptoc.analysis.registers.terms import Terms
from ptoc.analysis.structure import constant_int
from ptoc.rewrite.editor import Editor
from ptoc.rewrite.guard import COMBINED_BY
from ptoc.rewrite.synthesis._goals import ANY, anything
from ptoc.rewrite.synthesis._readers import Need, Option, Reader, replace_operands
from ptoc.semantics.describe import describe
from ptoc.semantics.kinds import CELLS, NOWHERE, Reduction

# Registers that share a lane take the parts that a mask can name: two of them, every other byte.
_PART_ORDERS = {2: (0, 1), 4: (0, 2, 1, 3)}

Chain = list[Operation]


class _Entries(NamedTuple):
    """A row for each active lane."""

    lanes: Ids
    cells: Ids
    bits: Ids


def _is_order_free(reduction: Reduction, demand: int) -> bool:
    return not (to_flags(demand & ~reduction.order_free) & (reduction.group_of != NOWHERE)).any()


def _active_lanes(op: Operation, terms: Terms) -> int:
    reduction = reduction_of(op)
    bits = terms.of(op.operands[reduction.mask.position])[:: reduction.mask.stride]
    return int(np.count_nonzero(bits))


def _continues(earlier: Operation, later: Operation) -> bool:
    """Whether two histograms add to the same bins, and nothing sees the totals between them."""
    return (
        earlier.name == later.name
        and reduction_of(later).data.position > 0
        and earlier.parent is later.parent
        and earlier.results[0].has_one_use()
        and later.operands[0] is earlier.results[0]
        and constant_int(earlier.operands[3]) is not None
        and constant_int(earlier.operands[3]) == constant_int(later.operands[3])
    )


class OrderFree(Reader):
    """Reductions of the same lanes under the same mask.

    Each may be a chain of histograms whose active lanes, all together, fit one register.
    """

    def __init__(self, chains: Sequence[Chain], anchor: Operation, terms: Terms) -> None:
        self._chains, self.anchor, self._terms = chains, anchor, terms
        self.ops = [op for chain in chains for op in chain]
        self._reduction = reduction = reduction_of(self.ops[0])
        self._positions = reduction.data.position, reduction.mask.position
        self.uses = [(op, position) for op in self.ops for position in self._positions]
        self._entries = self._active()
        self._spread_out = self._through_combiners(self._entries)
        self.invites_search = len(chains[0]) > 1 or self._spread_out is not None

    def parts(self) -> Sequence[Reader]:
        steps = zip(*self._chains, strict=True) if len(self._chains[0]) > 1 else ()
        return [OrderFree([[op] for op in ops], ops[0], self._terms) for ops in steps]

    def options(self) -> Iterator[Option]:
        chain, count, entries = self._chains[0], self._reduction.count, self._entries
        present = []
        for index, op in enumerate(chain):
            its = _Entries(*(column[entries.lanes // count == index] for column in entries))
            present += self._needs(op, its.lanes % count, its, as_is=True)
        yield Option(present, self._replace_operands, [op.name for op in self.ops])
        names = [each[-1].name for each in self._chains]
        tried = {entries.lanes.tobytes()} if len(chain) == 1 else set()
        group_size = count // self._reduction.groups
        for each in filter(None, (entries, self._spread_out)):
            for places in _placements(each.cells, self._terms.origins):
                fits = (places // group_size == each.lanes % count // group_size).all()
                if (
                    fits
                    and len(set(places.tolist())) == len(places)
                    and places.tobytes() not in tried
                ):
                    tried.add(places.tobytes())
                    needs = self._needs(chain[-1], places, each, as_is=False)
                    yield Option(needs, self._join, names, is_leaner=each is not entries)

    def _active(self) -> _Entries:
        width = self._reduction.data.width
        data, bits = (
            np.concatenate([self._terms.of(op.operands[position]) for op in self._chains[0]])
            for position in self._positions
        )
        lanes = np.flatnonzero(bits[::width])
        return _Entries(lanes, data.reshape(-1, width)[lanes], bits[::width][lanes])

    def _through_combiners(self, entries: _Entries) -> _Entries | None:
        """The maximum of some `vmax` lanes is that of their operands' lanes, if those fit."""
        combiners = {COMBINED_BY.get(op.name) for op in self.ops}
        # Narrow integers wrap in `vadd`, and not in a reduction's wider sum.
        combiner = combiners.pop()
        if combiners or (combiner == "pto.vadd" and self._reduction.data.width < 4):
            return None
        found, element = None, self.ops[0].operands[0].type
        while 0 < 2 * len(entries.lanes) <= self._reduction.count:
            halves = _operands_of(entries.cells, self._terms.origins, combiner, element)
            if halves is None:
                break
            found = entries = _Entries(np.tile(entries.lanes, 2), halves, np.tile(entries.bits, 2))
        return found

    def _needs(self, op: Operation, places: Ids, entries: _Entries, as_is: bool) -> list[Need]:
        width = self._reduction.data.width
        data, mask = anything(), anything()
        data.reshape(-1, width)[places] = entries.cells
        mask[::width] = 0
        mask[places * width] = entries.bits
        values = [op.operands[position] for position in self._positions]
        sites = self.anchor if op is self._chains[0][-1] else op, op
        return [
            Need(goal, value.type, site, value if as_is else None)
            for goal, value, site in zip((data, mask), values, sites, strict=True)
        ]

    def _replace_operands(self, values: Sequence[SSAValue], editor: Editor) -> None:
        replace_operands(self.uses, [*values] * len(self._chains), editor)

    def _join(self, values: Sequence[SSAValue], editor: Editor) -> None:
        for *earlier, last in self._chains:
            replace_operands([(last, position) for position in self._positions], values, editor)
            if earlier:
                editor.set_operand(last, 0, earlier[0].operands[0])
            for op in reversed(earlier):
                editor.remove(op)


def _operands_of(cells: Ids, origins: Origins, name: str | None, type_: Attribute) -> Ids | None:
    """The lanes of both operands, if all these lanes come whole from one unmasked op `name`."""
    origin, width = origins.of(latest(cells)), cells.shape[1]
    if not isinstance(origin, Computed) or len(origin_numbers(cells.ravel())) > 1:
        return None
    if (origin.function.name, origin.function.result_type) != (name, type_):
        return None
    lanes = cells[:, 0] % CELLS // width
    arguments = origin.arguments[lanes]
    if (origin.lanes[lanes] != cells).any() or (arguments[:, -1] != 1).any():
        return None
    return np.concatenate([arguments[:, :width], arguments[:, width : 2 * width]])


def order_free_readers(
    ops: Sequence[Operation], terms: Terms, demand: Demand, joins_chains: bool
) -> Iterator[list[Chain]]:
    """The chains of each reader."""
    chains: dict[SSAValue, Chain] = {}
    for op in ops:
        reduction = describe(op)
        if not isinstance(reduction, Reduction) or terms.is_transparent(op):
            continue
        if not terms.ctrl.spares(reduction):
            continue
        if (wanted := demand.of(op.results[0])) and _is_order_free(reduction, wanted):
            chain = chains.get(op.operands[0], []) if joins_chains else []
            lanes = sum(_active_lanes(each, terms) for each in (*chain, op))
            joins = chain and _continues(chain[-1], op) and lanes <= CELLS
            chains[op.results[0]] = [*chains.pop(op.operands[0]), op] if joins else [op]
    siblings: dict[Hashable, list[Chain]] = {}
    for chain in chains.values():
        reduction = reduction_of(chain[0])
        read = [op.operands[reduction.data.position : reduction.mask.position + 1] for op in chain]
        key = (chain[0].parent, reduction.groups, reduction.data.position, *map(tuple, read))
        siblings.setdefault(key, []).append(chain)
    ranks = {op: rank for rank, op in enumerate(ops)}
    for group in siblings.values():
        # Needs are met before the first chain's ops, so those must come first at every step.
        steps = zip(*group, strict=True)
        in_order = all(min(step, key=ranks.__getitem__) is step[0] for step in steps)
        yield from [group] if in_order else ([chain] for chain in group)


def reduction_of(op: Operation) -> Reduction:
    reduction = describe(op)
    assert isinstance(reduction, Reduction)
    return reduction


def _placements(lanes: Ids, origins: Origins) -> Iterator[Ids]:
    """Lane numbers to try: where the lanes fall with no shuffle, then evenly spaced."""
    width = lanes.shape[1]
    leading = lanes[np.arange(len(lanes)), (lanes >= CELLS).argmax(axis=1)]
    if not len(lanes) or leading.min() < CELLS:
        return
    source_cells = origins.source_cells[leading]
    for places in (source_cells, leading):
        if places.min() != ANY and (fallen := _side_by_side(places, width)) is not None:
            yield fallen
    # Spaces in the order that the reader meets them, so that a run-time tail stays in order.
    _, firsts, spaces = np.unique(
        source_spaces(source_cells), return_index=True, return_inverse=True
    )
    by_home = np.lexsort((source_cells, firsts[spaces])).argsort()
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
            return np.asarray(lanes + np.array(_PART_ORDERS[gap])[which])
    return None
