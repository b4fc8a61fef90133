"""Neighbouring stores as one reader, which needs given bytes in memory by whatever mode."""

from collections.abc import Iterator, Sequence
from functools import cache, partial

import numpy as np
from xdsl.dialects.builtin import IndexType
from xdsl.ir import Attribute, Block, Operation, SSAValue

from ptoc.analysis.cells import Ids, is_register
from ptoc.analysis.memory.addresses import Addresses
from ptoc.analysis.purity import GATHERS, is_expression
from ptoc.analysis.registers.terms import Terms
from ptoc.analysis.structure import inputs_of
from ptoc.dialects.interfaces import is_vector_load, is_vector_store
from ptoc.dialects.pto.type_queries import vreg_of
from ptoc.dialects.pto.types import MaskType, PtrType, element_bytes
from ptoc.rewrite.editor import Editor
from ptoc.rewrite.edits import unsigned_vector
from ptoc.rewrite.synthesis._emit import address_operands
from ptoc.rewrite.synthesis._goals import ANY, all_true, pulled_back
from ptoc.rewrite.synthesis._plans import Address
from ptoc.rewrite.synthesis._readers import Need, Option, Reader, replace_operands
from ptoc.rewrite.synthesis._spacing import where_made
from ptoc.rewrite.synthesis.loads import STORE_REACH
from ptoc.semantics.accesses import BLOCK
from ptoc.semantics.describe import describe, describe_form
from ptoc.semantics.kinds import CELLS, NOWHERE, Access

_WIDEST_STORE = 2 * CELLS
_MOST_NEW_STORES = 4
_LOOKUP_DEPTH = 8

# For each element width: the modes that store such elements, with the width of their mask.
_MODES = {
    1: (("NORM_B8", 1), ("PK_B16", 2), ("PK4_B32", 4), ("INTLV_B8", 1), ("1PT_B8", 1)),
    2: (("NORM_B16", 2), ("PK_B32", 4), ("INTLV_B16", 2), ("1PT_B16", 2)),
    4: (("NORM_B32", 4), ("INTLV_B32", 4), ("1PT_B32", 4)),
}


def plain_store(op: Operation) -> Access | None:
    """The description of a store whose mode may be changed."""
    access = describe(op) if op.name in ("pto.vsts", "pto.vstsx2") else None
    plain = isinstance(access, Access) and not access.post_update and access.unit in _MODES
    return access if isinstance(access, Access) and plain else None


def store_windows(block: Block, addresses: Addresses, terms: Terms) -> Iterator["Stores"]:
    """Every plain store of `block`, joined with those that go on where it ends."""
    for group in _movable_groups(block, addresses):
        placed = [(addresses.start(op, access).constant, access, op) for op, access in group]
        order = {op: index for index, (op, _) in enumerate(group)}
        windows: list[list[tuple[int, Access, Operation]]] = []
        for start, access, op in sorted(placed, key=lambda each: each[0]):
            window = windows[-1] if windows else []
            adjoins = window and start == window[-1][0] + window[-1][1].size
            if adjoins and start + access.size - window[0][0] <= _WIDEST_STORE:
                window.append((start, access, op))
            else:
                windows.append([(start, access, op)])
        for window in windows:
            members = sorted(window, key=lambda each: order[each[2]])
            yield Stores({op: (at - window[0][0], access) for at, access, op in members}, terms)


def _movable_groups(block: Block, addresses: Addresses) -> Iterator[list[tuple[Operation, Access]]]:
    """Stores at known distances, each of which may wait until the last of its group."""
    groups: dict[object, tuple[int, list[tuple[Operation, Access]]]] = {}
    stores = 0
    for op in block.ops:
        if is_expression(op):
            continue
        stores += is_vector_store(op)
        is_access = is_vector_load(op) or is_vector_store(op)
        for key, (first, group) in list(groups.items()):
            ends = not is_access or stores - first >= STORE_REACH
            if ends or any(addresses.may_alias(member, op) for member, _ in group):
                yield groups.pop(key)[1]
        if access := plain_store(op):
            key = (
                frozenset(addresses.start(op, access).terms.items()),
                op.operands[access.pointer].type,
            )
            groups.setdefault(key, (stores, []))[1].append((op, access))
    yield from (group for _, group in groups.values())


class Stores(Reader):
    """`members` gives each store's distance from the lowest of them, in program order."""

    def __init__(self, members: dict[Operation, tuple[int, Access]], terms: Terms) -> None:
        self._members, self._terms = members, terms
        self.ops = list(members)
        self.anchor = self.ops[-1]
        self.uses = [
            (op, at)
            for op in self.ops
            for at, value in enumerate(op.operands)
            if is_register(value)
        ]
        pointer = self.anchor.operands[members[self.anchor][1].pointer].type
        assert isinstance(pointer, PtrType)
        self._element = pointer.element
        sizes = [access.size for _, access in members.values()]
        self.invites_search = max(sizes) > CELLS or (len(sizes) > 1 and BLOCK < min(sizes) < CELLS)

    def parts(self) -> Sequence[Reader]:
        members = self._members.items() if len(self.ops) > 1 else ()
        return [Stores({op: (0, access)}, self._terms) for op, (_, access) in members]

    def options(self) -> Iterator[Option]:
        ids, bits, present = self._image()
        yield Option(present, partial(replace_operands, self.uses), [op.name for op in self.ops])
        modes = {(access.size, len(access.registers)) for _, access in self._members.values()}
        aligned = any(
            access.alignment == BLOCK and not at % BLOCK for at, access in self._members.values()
        )
        for dist, mask_width in _MODES[element_bytes(self._element)]:
            access = _store_mode(dist, element_bytes(self._element), mask_width)
            if modes == {(access.size, len(access.registers))} or (
                access.alignment == BLOCK and not aligned
            ):
                continue
            if (
                len(access.registers) > 1
                and modes == {(CELLS, 1)}
                and not (self._is_interleaved(ids) or self._is_fed_by_a_lookup())
            ):
                continue
            if option := self._tiled(ids, bits, dist, access, MaskType(mask_width)):
                yield option

    def _is_interleaved(self, ids: Ids) -> bool:
        """Whether the lanes are further apart in memory than where they were made."""
        spacing = where_made(ids[:CELLS])
        return spacing is not None and spacing.wanted > spacing.present

    def _is_fed_by_a_lookup(self) -> bool:
        """The even lanes of a lookup, and the odd ones, may follow a load mode when all do not."""
        ops = self.ops
        for _ in range(_LOOKUP_DEPTH):
            ops = [op for op in dict.fromkeys(inputs_of(ops)) if self._terms.is_transparent(op)]
            if any(op.name in ("pto.vselr", *GATHERS) for op in ops):
                return True
        return False

    def _image(self) -> tuple[Ids, Ids, list[Need]]:
        """What goes into each byte and under which mask bit, and the needs of the stores as is."""
        ids, bits = np.full(2 * _WIDEST_STORE, ANY), np.zeros(2 * _WIDEST_STORE, np.int64)
        present = []
        for op, (start, access) in self._members.items():
            gates = np.ones(CELLS, np.int64)
            mask = op.operands[-1]
            mask_goal = self._terms.of(mask)
            if access.mask is not None and access.mask_bits is not None:
                gates = self._terms.of(mask)[access.mask_bits]
                read = np.zeros(CELLS, np.bool_)
                read[access.mask_bits[access.places[0] != NOWHERE]] = True
                mask_goal = np.where(read, mask_goal, ANY)
            for position, places in zip(access.registers, access.places, strict=True):
                value, written = op.operands[position], (places != NOWHERE) & (gates != 0)
                goal = np.where(written, self._terms.of(value), ANY)
                ids[start + places[written]] = goal[written]
                bits[start + places[written]] = gates[written]
                present.append(Need(goal, value.type, op, value))
            present.append(Need(mask_goal, mask.type, op, mask))
        return ids, bits, present

    def _tiled(
        self, ids: Ids, bits: Ids, dist: str, access: Access, mask: MaskType
    ) -> Option | None:
        starts = sorted(set((np.flatnonzero(bits) // access.size * access.size).tolist()))
        if not 0 < len(starts) <= max(len(self.ops), _MOST_NEW_STORES):
            return None
        needs = []
        for start in starts:
            mask_goal = _mask_goal(bits[start : start + access.size], access, mask.width)
            if mask_goal is None:
                return None
            for places in access.places:
                goal = np.where(places == NOWHERE, ANY, ids[start + places])
                needs.append(Need(goal, vreg_of(self._element), self.anchor))
            needs.append(Need(mask_goal, mask, self.anchor))
        name = "pto.vsts" if len(access.registers) == 1 else "pto.vstsx2"
        return Option(needs, partial(self._store_anew, name, dist, starts), [name] * len(starts))

    def _store_anew(
        self, name: str, dist: str, starts: list[int], values: Sequence[SSAValue], editor: Editor
    ) -> None:
        inserter, count = editor.before(self.anchor), len(values) // len(starts)
        for index, start in enumerate(starts):
            *data, mask = values[index * count : (index + 1) * count]
            address = Address(self.anchor, start - self._members[self.anchor][0], self._element)
            operands = [*data, *address_operands(address, inserter), mask]
            inserter.pto(name, operands, [], dist=None if dist.startswith("NORM") else dist)
        for op in self.ops:
            editor.remove(op)


def _mask_goal(bits: Ids, access: Access, width: int) -> Ids | None:
    """The mask under which one store of this mode writes just the bytes with nonzero `bits`."""
    if access.mask_bits is None:
        return all_true(width) if (bits == 1).all() else None
    places = access.places[0]
    return pulled_back(np.where(places == NOWHERE, ANY, bits[places]), access.mask_bits)


@cache
def _store_mode(dist: str, width: int, mask_width: int) -> Access:
    vector, count = unsigned_vector(width), 1 + dist.startswith("INTLV")
    rest: tuple[Attribute, ...] = (PtrType(vector.element, "ub"), IndexType(), MaskType(mask_width))
    name = "pto.vstsx2" if count == 2 else "pto.vsts"
    access = describe_form(name, (vector,) * count + rest, (), (("dist", dist),))
    assert isinstance(access, Access)
    return access
