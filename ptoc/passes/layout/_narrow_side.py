"""Takes a maximum or a minimum before an exact widening, where a register holds twice the lanes.

Widening keeps the order of numbers, and commutes with `vabs`. So the greatest magnitude among
the f32 halves of two f16 registers takes two `vabs` and one `vmax`, not four and three.
If the kernel makes that narrow reduction already, its result is widened.
"""

from collections.abc import Sequence
from functools import reduce
from typing import NamedTuple

from xdsl.dialects.builtin import IndexType, i16
from xdsl.ir import Operation, SSAValue

from ptoc.analysis.cells import lane_width, to_set, vector_element
from ptoc.analysis.knowledge import Knowledge
from ptoc.analysis.memory.addresses import Addresses
from ptoc.analysis.purity import is_movable
from ptoc.analysis.registers.control import Ctrl
from ptoc.analysis.structure import (
    definition,
    definitions,
    ops_between,
    walk,
)
from ptoc.dialects.build import text_of
from ptoc.dialects.interfaces import is_vector_instruction
from ptoc.dialects.pto.type_queries import vreg_of
from ptoc.dialects.pto.types import MaskType
from ptoc.passes.layout._extremes import Extremes, Term, without_views
from ptoc.rewrite.editor import Editor
from ptoc.rewrite.edits import Inserter, is_removable, unsigned_vector
from ptoc.rewrite.guard import COMBINED_BY
from ptoc.semantics.describe import describe, properties_of
from ptoc.semantics.kinds import CELLS, NOWHERE, Reduction

_EXACT_WIDENINGS = (("f16", "f32"), ("bf16", "f32"), ("si16", "si32"), ("ui16", "ui32"))
_EXTREMES = ("pto.vmax", "pto.vmin")
_COMBINERS = {name: name for name in _EXTREMES} | {
    reduction: name for reduction, name in COMBINED_BY.items() if name in _EXTREMES
}
_BOTH_PARTS = {"EVEN", "ODD"}
_MAGNITUDE_BITS = 0x7FFF
_MOST_LEAVES = 32


class _Leaf(NamedTuple):
    cast: Operation
    magnitude: Operation | None
    """The op that clears the signs of its result."""

    @property
    def source(self) -> SSAValue:
        return self.cast.operands[0]

    @property
    def part(self) -> str:
        return str(dict(properties_of(self.cast))["part"])


def work_on_narrow_side(known: Knowledge, editor: Editor) -> None:
    """From the last op back, so that the whole of a tree is seen before its branches."""
    extremes = Extremes(known)
    for root in reversed(walk(known.root)):
        if root.name not in _COMBINERS or root.parent is None or not _is_plain(root, known):
            continue
        interior: list[Operation] = []
        leaves = _leaves(root, known, extremes, interior)
        if not leaves or not _are_alike(leaves, _COMBINERS[root.name], extremes):
            continue
        # In f16, a maximum that saturates would lose infinities and NaN.
        if known.ctrl is not Ctrl.DEFAULT and _type_names(leaves[0].cast)[0] == "f16":
            continue
        mark, reduced = editor.mark(), _same_reduction(root, leaves, known, extremes)
        if reduced is not None and not _bring_before(reduced, root, editor):
            reduced = None
        neighbour = root.prev_op
        result = _NarrowTree(root, leaves, editor.before(root), known.addresses).build(reduced)
        if result is None:
            editor.undo(mark)
            continue
        old = [
            root,
            *interior,
            *(op for leaf in leaves for op in (leaf.cast, leaf.magnitude) if op),
        ]
        added = _instructions_between(neighbour, root)
        editor.remark(root, f"moved {root.name} to the narrow side of the casts before it")
        editor.replace(root.results[0], result)
        editor.remove_unused([root])
        if added < sum(op.parent is None for op in set(old)):
            editor.keep(mark)
        else:
            editor.undo(mark)


def _same_reduction(
    root: Operation, leaves: Sequence[_Leaf], known: Knowledge, extremes: Extremes
) -> Operation | None:
    """One of the same block that reduces the lanes of `leaves` before they are widened."""
    if root.name in _EXTREMES or root.parent is None:
        return None
    combiner, element = _COMBINERS[root.name], vector_element(leaves[0].source)
    assert element is not None
    if leaves[0].magnitude is None:
        terms = set[Term]().union(*(extremes.terms(leaf.source, combiner) for leaf in leaves))
        is_unsigned = all(extremes.has_no_sign(leaf.source) for leaf in leaves)
    else:
        terms, is_unsigned = {Term(without_views(leaf.source), True) for leaf in leaves}, True
    # As integers, floats with no sign keep their order, with NaN on top.
    as_integers = is_unsigned and (combiner == "pto.vmax" or element.integer is not None)
    op: Operation
    for op in root.parent.ops:
        its = vector_element(op.operands[0]) if op.name == root.name else None
        if (
            its is not None
            and (its is element or (as_integers and its.integer and its.width == element.width))
            and known.masks.of(op.operands[1]).all_true(its.width)
            and extremes.terms(op.operands[0], combiner) == terms
        ):
            return op
    return None


def _bring_before(op: Operation, anchor: Operation, editor: Editor) -> bool:
    """Moves `op` and what it needs in front of `anchor`, unless they are there, or cannot move."""
    needed, moved = {op}, []
    for each in reversed([*ops_between(anchor, op), op]) if anchor.is_before_in_block(op) else ():
        if each in needed:
            if not is_movable(each):
                return False
            needed.update(definitions(each.operands))
            moved.append(each)
    if anchor in needed:
        return False
    for each in reversed(moved):
        editor.move(each, anchor)
    return True


def _instructions_between(first: Operation | None, last: Operation) -> int:
    """A constant can be hoisted, and a full load can serve the other casts too: neither counts."""
    counted = (op for op in ops_between(first, last) if op.name not in ("pto.vdup", "pto.vlds"))
    return sum(map(is_vector_instruction, counted))


def _is_plain(op: Operation, known: Knowledge) -> bool:
    """All lanes are active, and nothing reads the index that `vcmax` gives."""
    if (reduction := describe(op)) is None:
        return False
    if isinstance(reduction, Reduction):
        indices = to_set(reduction.group_of != NOWHERE) & ~reduction.order_free
        if known.demand.of(op.results[0]) & indices:
            return False
    return known.masks.of(op.operands[-1]).all_true(lane_width(op.operands[0]))


def _leaves(
    root: Operation, known: Knowledge, extremes: Extremes, interior: list[Operation]
) -> list[_Leaf]:
    def only_use(value: SSAValue, name: str) -> Operation | None:
        op = definition(value, name)
        is_own = op is not None and value.has_one_use() and op.parent is root.parent
        return op if op and is_own and _is_plain(op, known) else None

    leaves: list[_Leaf] = []
    pending = list(root.operands[:-1])
    while pending and len(leaves) + len(pending) <= _MOST_LEAVES:
        value = pending.pop(0)
        if branch := only_use(value, _COMBINERS[root.name]):
            interior.append(branch)
            pending[:0] = branch.operands[:2]
            continue
        signed = extremes.magnitude_of(value) if value.has_one_use() else None
        magnitude = None if signed is None else definition(without_views(value))
        cast = definition(value if signed is None else without_views(signed), "pto.vcvt")
        if cast is None or cast.results[0].type != value.type:
            return []
        if _type_names(cast) not in _EXACT_WIDENINGS or not _is_plain(cast, known):
            return []
        leaves.append(_Leaf(cast, magnitude))
    return [] if pending else leaves


def _type_names(cast: Operation) -> tuple[str, ...]:
    elements = (vector_element(value) for value in (cast.operands[0], cast.results[0]))
    return tuple(element.name for element in elements if element)


def _are_alike(leaves: Sequence[_Leaf], combiner: str, extremes: Extremes) -> bool:
    kinds = {(_type_names(leaf.cast)[0], leaf.magnitude is not None) for leaf in leaves}
    if len(kinds) > 1:
        return False
    element, of_magnitudes = kinds.pop()
    # bf16 has no vabs and no reductions. As integers its magnitudes keep their order, NaN on top.
    if element == "bf16":
        return combiner == "pto.vmax" and (
            of_magnitudes or all(extremes.has_no_sign(leaf.source) for leaf in leaves)
        )
    return element == "f16" or not of_magnitudes


def _only_reads_between(loads: Sequence[Operation], last: Operation) -> bool:
    missing, op = set(loads), last.prev_op
    while missing and op is not None and is_removable(op):
        missing.discard(op)
        op = op.prev_op
    return not missing


class _NarrowTree:
    def __init__(
        self, root: Operation, leaves: Sequence[_Leaf], inserter: Inserter, addresses: Addresses
    ) -> None:
        self._addresses = addresses
        self._root, self._leaves, self._inserter = root, leaves, inserter
        self._mask = leaves[0].cast.operands[1]
        self._narrow = leaves[0].source.type
        self._as_integers = _type_names(leaves[0].cast)[0] == "bf16"

    def build(self, reduced: Operation | None) -> SSAValue | None:
        """`reduced` is the narrow reduction of the same registers, if there is one."""
        root, parts = self._root, dict[SSAValue, set[str]]()
        for leaf in self._leaves:
            parts.setdefault(leaf.source, set()).add(leaf.part)
        used = next(iter(parts.values()))
        reduces = isinstance(describe(root), Reduction)
        if any(each != used for each in parts.values()) or self._mask.type != MaskType(2):
            return None
        sources = list(parts)
        if reduced is not None and used == _BOTH_PARTS:
            return self._widen_reduced(reduced.results[0])
        if reduces and used != _BOTH_PARTS:
            mixes_all_lanes = used == {"EVEN"} and not root.name.startswith("pto.vcg")
            sources = self._full_loads(sources) if mixes_all_lanes else []
        if not sources:
            return None
        combined = reduce(self._combine, self._operands(sources))
        if not reduces:
            halves = [self._widen(combined, part) for part in sorted(used)]
            return (
                halves[0] if len(halves) == 1 else self._make(root.name, *halves, root.operands[-1])
            )
        return self._widen_reduced(self._make(root.name, combined, self._mask))

    def _widen_reduced(self, extremes: SSAValue) -> SSAValue:
        inserter, bits = self._inserter, unsigned_vector(2)
        if not self._root.name.startswith("pto.vcg"):
            return self._widen(extremes, "EVEN")
        packed = inserter.view(extremes, bits)
        if self._as_integers:
            # A bf16 is the upper half of its f32.
            wide = inserter.pto("pto.vintlv", [self._splat(0), packed], [bits, bits])[0]
            return inserter.view(wide, self._root.results[0].type)
        lower = inserter.integer(0, IndexType())
        wide = inserter.pto("pto.vzunpack", [packed, lower], [unsigned_vector(4)])[0]
        return self._widen(wide, "EVEN")

    def _full_loads(self, halves: list[SSAValue]) -> list[SSAValue]:
        """Plain loads of what neighbouring `UNPK` loads read; none unless they all pair up."""
        found = [definition(half, "pto.vlds") for half in halves]
        loads = [
            op for op in found if op and text_of(op, "dist") == "UNPK_B16" and len(op.results) == 1
        ]
        footprints = {op: each for op in loads if (each := self._addresses.footprint(op))}
        if len(footprints) < len(halves) or len(loads) % 2:
            return []
        loads.sort(key=lambda op: footprints[op].start.constant)
        pairs = list(zip(loads[::2], loads[1::2], strict=True))
        for low, high in pairs:
            adjoin = footprints[high].start.distance_from(footprints[low].start) == CELLS // 2
            if not (adjoin and _only_reads_between((low, high), self._root)):
                return []
        return [
            self._inserter.pto("pto.vlds", low.operands, low.result_types)[0] for low, _ in pairs
        ]

    def _operands(self, sources: list[SSAValue]) -> list[SSAValue]:
        if self._as_integers:
            sources = [self._inserter.view(each, unsigned_vector(2)) for each in sources]
        if self._leaves[0].magnitude is None:
            return sources
        if not self._as_integers:
            return [self._make("pto.vabs", source, self._mask) for source in sources]
        splat = self._splat(_MAGNITUDE_BITS)
        return [self._make("pto.vand", each, splat, self._mask) for each in sources]

    def _splat(self, bits: int) -> SSAValue:
        scalar = self._inserter.integer(bits, i16)
        splat = self._inserter.pto("pto.vdup", [scalar, self._mask], [vreg_of(i16)])[0]
        return self._inserter.view(splat, unsigned_vector(2))

    def _combine(self, first: SSAValue, second: SSAValue) -> SSAValue:
        return self._make(_COMBINERS[self._root.name], first, second, self._mask)

    def _widen(self, value: SSAValue, part: str) -> SSAValue:
        operands = [self._inserter.view(value, self._narrow), self._mask]
        return self._inserter.pto("pto.vcvt", operands, self._root.result_types, part=part)[0]

    def _make(self, name: str, *operands: SSAValue) -> SSAValue:
        return self._inserter.pto(name, operands, [operands[0].type])[0]
