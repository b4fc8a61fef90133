"""`--rematerialize`."""

from collections.abc import Hashable
from dataclasses import dataclass

from xdsl.dialects import arith
from xdsl.dialects.builtin import IntegerType
from xdsl.ir import Operation, SSAValue

from ptoc.analysis.cells import lane_width, vector_element
from ptoc.analysis.knowledge import Knowledge
from ptoc.analysis.memory.addresses import varies_in
from ptoc.analysis.purity import expression_key, is_movable
from ptoc.analysis.registers.control import Ctrl
from ptoc.analysis.registers.pressure import LIMITS, peak_pressure
from ptoc.analysis.structure import ancestors, definition, loops_inside_out, walk
from ptoc.dialects.build import text_of
from ptoc.dialects.interfaces import has_unknown_option, is_view
from ptoc.dialects.loops import Loop, bits_of, is_loop
from ptoc.rewrite.context import PassContext
from ptoc.rewrite.editor import Editor
from ptoc.rewrite.edits import Inserter
from ptoc.rewrite.guard import resource_use
from ptoc.rewrite.passes import ScopePass

_SCALAR_AT = {"pto.vci": 0, "pto.vdup": 0, "pto.vbr": 0, "pto.vadds": 1}
"""The ops that are cheap to repeat, each with the place of the scalar that sets it apart."""
_PATIENCE = 3
"""The first values that go may only make room for the ramp and the mask that they need."""


@dataclass(frozen=True)
class Rematerialize(ScopePass):
    """Where a loop would spill, make index vectors and broadcasts again at each use."""

    name = "rematerialize"

    orders_accesses = True

    def run_on(self, scope: Operation, cx: PassContext) -> None:
        needed = cx.get(resource_use).settled.vectors
        if needed <= LIMITS.vectors:
            return
        if cx.get(Knowledge).ctrl is not Ctrl.DEFAULT:
            cx.remarks.add(scope, "not rematerialized: CTRL may make integer sums saturate")
            return
        with cx.attempt() as attempt:
            for loop in loops_inside_out(scope):
                if needed > LIMITS.vectors:
                    needed = _relieve(loop, scope, needed, cx.editor)
        if attempt.refusal:
            cx.remarks.add(scope, f"not rematerialized: {attempt.refusal}")


def _relieve(loop: Operation, scope: Operation, needed: int, editor: Editor) -> int:
    """Gives up the fewest values that bring the pressure as low as it will go, and gives that."""
    copier, best, in_vain = _Copier(loop, editor), editor.mark(), 0
    for uses in sorted(_invariants(loop), key=len):
        copier.repeat(uses)
        if (now := peak_pressure(scope).vectors) < needed:
            needed, best, in_vain = now, editor.mark(), 0
        elif (in_vain := in_vain + 1) > _PATIENCE:
            break
        if needed <= LIMITS.vectors:
            break
    editor.undo(best)
    return needed


def _invariants(loop: Operation) -> list[list[tuple[Operation, int]]]:
    """For each cheap vector that is the same in all iterations, its uses in the loop's own body."""
    found: dict[Hashable, list[tuple[Operation, int]]] = {}
    for user in walk(loop):
        if is_view(user) or next(filter(is_loop, ancestors(user))) is not loop:
            continue
        for position, value in enumerate(user.operands):
            if (op := _source(value)) and _is_cheap(op) and _is_invariant(op, loop):
                found.setdefault(expression_key(op), []).append((user, position))
    return list(found.values())


def _source(value: SSAValue) -> Operation | None:
    view = definition(value, "pto.vbitcast")
    return definition(value) if view is None else _source(view.operands[0])


def _is_cheap(op: Operation) -> bool:
    if op.name not in _SCALAR_AT or has_unknown_option(op):
        return False
    element, scalar = vector_element(op.results[0]), op.operands[_SCALAR_AT[op.name]]
    is_integer = element is not None and element.integer is not None and element.width in (2, 4)
    return is_integer and scalar.type == IntegerType(8 * lane_width(op.results[0]))


def _is_invariant(op: Operation, loop: Operation) -> bool:
    """Also if it stands in the loop, since `ptoas` will hoist it."""
    for value in op.operands:
        if varies_in(value, loop):
            source = definition(value)
            if source is None or not is_movable(source) or not _is_invariant(source, loop):
                return False
    return True


class _Copier:
    """Makes copies that `ptoas` will neither hoist nor merge.

    Each adds to its scalar a zero that is computed from the loop's counter, and no two copies of
    one value have the same zero.
    """

    def __init__(self, loop: Operation, editor: Editor) -> None:
        self._loop, self._editor = Loop(loop), editor
        self._zeros: dict[int, list[SSAValue]] = {}
        self._shared: dict[Hashable, SSAValue] = {}

    def repeat(self, uses: list[tuple[Operation, int]]) -> None:
        for number, (user, position) in enumerate(uses):
            old, inserter = user.operands[position], self._editor.before(user)
            op = _source(old)
            assert op is not None
            if number == 0:
                self._editor.remark(op, f"made this '{op.name}' again at each use, to avoid spills")
            scalar = op.operands[_SCALAR_AT[op.name]]
            varying = inserter.binary(
                arith.AddiOp, self._zero(number, bits_of(scalar.type)), scalar
            )
            self._editor.set_operand(
                user, position, inserter.view(self._copy(op, varying, inserter), old.type)
            )
            self._editor.remove_unused([old.owner] if isinstance(old.owner, Operation) else [])

    def _copy(self, op: Operation, scalar: SSAValue, inserter: Inserter) -> SSAValue:
        if op.name != "pto.vci":
            return inserter.copy(op, {op.operands[_SCALAR_AT[op.name]]: scalar}).results[0]
        # The toolchain has dropped the start of a `vci` that was in a register.
        type_, order = op.results[0].type, text_of(op, "order")
        if (type_, order) not in self._shared:
            before = self._editor.before(self._loop.op, op)
            start = before.integer(0, scalar.type)
            self._shared[type_, order] = before.pto(op.name, [start], [type_], order=order)[0]
        if (width := lane_width(op.results[0])) not in self._shared:
            self._shared[width] = self._editor.before(self._loop.op, op).uniform_mask(width)
        operands = [self._shared[type_, order], scalar, self._shared[width]]
        return inserter.pto("pto.vadds", operands, [type_])[0]

    def _zero(self, number: int, bits: int) -> SSAValue:
        zeros = self._zeros.setdefault(bits, [])
        while len(zeros) <= number:
            if zeros:
                last = definition(zeros[-1])
                assert last is not None
                inserter, half = self._editor.after(last), zeros[-1]
            else:
                first = self._loop.body.first_op
                assert first is not None
                inserter = self._editor.before(first)
                counter = inserter.cast(self._loop.counter, IntegerType(bits))
                half = inserter.binary(arith.ShRUIOp, counter, bits // 2)
            zeros.append(inserter.binary(arith.ShRUIOp, half, bits // 2))
        return zeros[number]
