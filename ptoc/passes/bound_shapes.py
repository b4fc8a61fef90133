"""Gives a kernel a second version for the run-time shapes that fit its tiles.

Nothing in the IR says that `%cols` is at most the length of a row, so any two tiles may overlap,
and no pass can move one. In the new version the range of `%cols` is known.
"""

from bisect import bisect_left
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import partial, reduce

from xdsl.dialects import arith, scf
from xdsl.dialects.builtin import IndexType, IntegerType, UnitAttr
from xdsl.ir import Block, Operation, Region, SSAValue

from ptoc.analysis.memory import shapes
from ptoc.analysis.memory.buffers import is_bounded
from ptoc.analysis.memory.footprints import UB, Footprint, Footprints
from ptoc.analysis.scalars.integers import signed_bounds
from ptoc.analysis.structure import (
    LIKELY,
    ancestors,
    blocks_of,
    enclosing_scope,
    likely_block,
    walk,
)
from ptoc.dialects.loops import bits_of, is_loop
from ptoc.dialects.names import name_of
from ptoc.rewrite.context import PassContext
from ptoc.rewrite.editor import Editor
from ptoc.rewrite.passes import KernelPass
from ptoc.semantics.copies import copy_of

Limits = dict[SSAValue, int]
"""The greatest value of some arguments. The least is 0."""

_SMALL = 2
"""Enough to have a second row, and too little to leave any tile."""


@dataclass(frozen=True)
class BoundShapes(KernelPass):
    """Add a version of the kernel in which run-time shapes are known to fit their tiles."""

    name = "bound-shapes"
    orders_accesses = True

    def run_on(self, kernel: Operation, cx: PassContext) -> None:
        if len(blocks_of(kernel)) != 1 or likely_block(kernel) is not blocks_of(kernel)[0]:
            return
        end = blocks_of(kernel)[0].last_op
        if not any(copy_of(op) for op in walk(kernel)):
            return
        if end is None or end.operands or not (limits := _limits(kernel, cx.get(Footprints))):
            return
        _add_version(kernel, limits, cx.editor)
        ranges = " and ".join(f"{name_of(each)} is 0 to {most}" for each, most in limits.items())
        cx.editor.remark(kernel, f"added a version for launches in which {ranges}")


@dataclass(frozen=True)
class DropIdleVersion(KernelPass):
    """Remove the version that `bound-shapes` added, if it has become no faster."""

    name = "drop-idle-version"
    orders_accesses = True

    def run_on(self, kernel: Operation, cx: PassContext) -> None:
        branch = likely_block(kernel).parent_op()
        if branch is kernel or branch is None or branch.results or len(blocks_of(branch)) != 2:
            return
        with cx.attempt() as attempt:
            for op in list(blocks_of(branch)[1].ops)[:-1]:
                cx.editor.move(op, branch)
            cx.editor.remove_with_inputs(branch)
        if attempt.kept:
            cx.editor.remark(kernel, f"removed the version for bounded shapes: {attempt.figures}")


def _limits(kernel: Operation, footprints: Footprints) -> Limits:
    """For the arguments without whose range some write to UB has no bound."""

    def unbounded(limits: Limits) -> int:
        return sum(not is_bounded(each) for each in _tiles(_assuming(kernel, limits)))

    if all(map(is_bounded, _tiles(footprints))):
        return {}
    integers = (each for each in blocks_of(kernel)[0].args if each.uses)
    limits: Limits = {
        each: _SMALL
        for each in integers
        if isinstance(each.type, IntegerType | IndexType) and bits_of(each.type) >= 16
    }
    fewest = unbounded(limits)
    for argument in list(limits):
        if (
            unbounded(others := {k: most for k, most in limits.items() if k is not argument})
            == fewest
        ):
            limits = others
    allowed = _overruns(_assuming(kernel, limits))

    def fits(argument: SSAValue, most: int) -> bool:
        return _overruns(_assuming(kernel, limits | {argument: most})) <= allowed

    for argument in limits:
        top = min(shapes.UB_SPAN, signed_bounds(argument.type)[1])
        limits[argument] = _greatest(partial(fits, argument), top)
    return limits


def _assuming(kernel: Operation, limits: Mapping[SSAValue, int]) -> Footprints:
    return Footprints(kernel, {argument: (0, most) for argument, most in limits.items()})


def _tiles(footprints: Footprints) -> list[Footprint]:
    """Vector loads are left out: they reach past their tiles as a matter of course."""
    found = footprints.of(footprints.root, UB)
    return [each for each in found if each.shape and (each.writes or not enclosing_scope(each.op))]


def _overruns(footprints: Footprints) -> set[tuple[Operation, object]]:
    """Each access with the starts of others that it reaches, and the rows that it runs into."""
    tiles = _tiles(footprints)
    starts = {each.extent[0] for each in tiles if each.bytes} | {shapes.UB_SPAN - 1}
    found: set[tuple[Operation, object]] = set()
    for each in tiles:
        low, high = each.extent
        found |= {(each.op, start) for start in starts if low < start < high}
        found |= {(each.op, rows) for rows in _overlapping_rows(each, footprints)}
    return found


def _overlapping_rows(access: Footprint, footprints: Footprints) -> list[object]:
    shape, scalars = access.shape, footprints.scalars
    assert shape is not None
    length = min(scalars.bounds(each)[1] for each in shape.lengths)
    strides = [rows.stride for rows in shape.rows if not rows.stride.terms]
    loops = [op for op in ancestors(access.op) if is_loop(op) and op in shape.start.terms]
    found: list[object] = [stride for stride in strides if stride.constant < length]
    return found + [loop for loop in loops if footprints.meet(access, access, loop)]


def _greatest(holds: Callable[[int], bool], limit: int) -> int:
    """From `_SMALL` to `limit`. Tiles mostly have a power of two as their size: those go first."""
    low = _SMALL
    while low * 8 <= limit and holds(low * 8):
        low *= 8
    while low * 2 <= limit and holds(low * 2):
        low *= 2
    if low == limit or not holds(low + 1):
        return low
    return low + bisect_left(
        range(low + 1, min(2 * low, limit + 1)), True, key=lambda n: not holds(n)
    )


def _add_version(kernel: Operation, limits: Limits, editor: Editor) -> None:
    *work, end = blocks_of(kernel)[0].ops
    work = [op for op in work if op.name != "arith.constant"]
    before, ends = editor.before(end, kernel), [scf.YieldOp(), scf.YieldOp()]
    fits: list[SSAValue] = [
        before.insert(arith.CmpiOp(each, before.integer(most, each.type), "ule")).results[0]
        for each, most in limits.items()
    ]
    all_fit = reduce(partial(before.binary, arith.AndIOp), fits)
    branch = scf.IfOp(all_fit, [], Region(Block([ends[0]])), Region(Block([ends[1]])))
    branch.attributes[LIKELY] = UnitAttr()
    before.insert(branch)
    inside = editor.before(ends[0], kernel)
    # The minimum changes nothing here, and says the range in a form that every analysis reads.
    values = {each: inside.binary(arith.MinUIOp, each, most) for each, most in limits.items()}
    for op in work:
        inside.copy(op, values)
        editor.move(op, ends[1])
