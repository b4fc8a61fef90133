"""Turns a loop of scalar stores to UB into vector code, as PTOAS's `tci` needs.

scf.for %i = %c0 to %c64 step %c1        # becomes a vecscope with one `vci` and one `vsts`
  pto.store (index_cast %i), %p[%i]
"""

from dataclasses import dataclass
from functools import cached_property

from xdsl.dialects import arith
from xdsl.dialects.builtin import IndexType, IntegerType, i32
from xdsl.ir import Attribute, Block, Operation, Region, SSAValue

from ptoc.analysis.knowledge import Knowledge
from ptoc.analysis.purity import is_movable
from ptoc.analysis.registers.control import Ctrl
from ptoc.analysis.scalars.affine import Affine
from ptoc.analysis.scalars.induction import slope
from ptoc.analysis.scalars.integers import Scalars
from ptoc.analysis.structure import constant_int, definition, enclosing_scope, ops_between, walk
from ptoc.dialects.build import create, why_illegal
from ptoc.dialects.loops import Loop, bits_of, is_loop
from ptoc.dialects.pto.type_queries import space_of, vreg_of
from ptoc.dialects.pto.types import MaskType, PtrType, element_bytes
from ptoc.rewrite.context import PassContext
from ptoc.rewrite.edits import Inserter, is_unused
from ptoc.rewrite.loops import counter_at, emit_trips, fold_scalars, hardware_loop, slice_of
from ptoc.rewrite.passes import KernelPass
from ptoc.rewrite.sync.attempts import Overlap
from ptoc.semantics.accesses import BLOCK
from ptoc.semantics.flags import FREE_EVENT_IDS, Flag, sync_of
from ptoc.semantics.kinds import CELLS

_STORES, _LOADS = ("pto.store", "pto.store_scalar"), ("pto.load", "pto.load_scalar")
_LOW_BITS = {
    "addi": "vadd",
    "subi": "vsub",
    "muli": "vmul",
    "andi": "vand",
    "ori": "vor",
    "xori": "vxor",
}
"""The low bits of their results depend only on the low bits of their operands."""
_WHOLE = {"maxsi": "vmax", "minsi": "vmin", "addf": "vadd", "subf": "vsub", "mulf": "vmul"}
_CASTS = ("arith.index_cast", "arith.trunci", "arith.extsi", "builtin.unrealized_conversion_cast")
_REFUSED = "left as a scalar loop"


class _UnsuitableError(Exception):
    """Its argument says why."""


@dataclass(frozen=True)
class VectorizeScalar(KernelPass):
    """Turn loops of scalar stores to UB into vector code, and drop the flags that they needed."""

    name = "vectorize-scalar"

    orders_accesses = True

    def run_on(self, kernel: Operation, cx: PassContext) -> None:
        loops = [Loop(op) for op in walk(kernel) if is_loop(op) and _stores_to_ub(Loop(op))]
        done = []
        with cx.attempt() as attempt:
            for loop in loops:
                mark = cx.editor.mark()
                try:
                    _replace(loop, cx)
                except _UnsuitableError as error:
                    cx.editor.undo(mark)
                    cx.remarks.add(loop.op, f"{_REFUSED}: {error}")
                else:
                    done.append(loop)
            if done:
                # The flags around each vecscope keep every order that the loop had. Few are needed.
                Overlap(cx, _REFUSED).attempt(lambda: None)
        for loop in done:
            if attempt.kept:
                cx.editor.remark(loop.op, f"made vector code of this loop: {attempt.figures}")
            else:
                cx.remarks.add(loop.op, f"{_REFUSED}: {attempt.refusal}")


def _stores_to_ub(loop: Loop) -> bool:
    stores = (op for op in loop.work if op.name in _STORES)
    return any(space_of(op.operands[0].type) == "ub" for op in stores) and not enclosing_scope(
        loop.op
    )


def _replace(loop: Loop, cx: PassContext) -> None:
    editor, scalars = cx.editor, Scalars()
    store, *others = (op for op in loop.work if not (is_movable(op) or op.name in _LOADS))
    if others or not is_unused(loop.op) or loop.initial:
        raise _UnsuitableError("it does more than store one element in each trip")
    if (
        not isinstance(step := loop.trips.step, int)
        or step <= 0
        or loop.may_wrap
        or loop.is_unsigned
    ):
        raise _UnsuitableError("its trips cannot be counted")
    if cx.get(Knowledge, loop.op).ctrl is not Ctrl.DEFAULT:
        raise _UnsuitableError("CTRL may make vector arithmetic saturate")
    before, start = editor.before(loop.op), loop.op.prev_op
    _order("PIPE_S", "PIPE_V", cx.root, before)
    scope = before.insert(type(create("pto.vecscope", [], [])).create(regions=[Region(Block())]))
    # An inserter needs an op to stand in front of.
    end = before.integer(0, IndexType()).owner
    assert isinstance(end, Operation)
    editor.move_to_end(end, scope.regions[0].block)
    _Lanes(loop, store, scalars, cx, editor.before(end, loop.op)).store()
    _order("PIPE_V", "PIPE_S", cx.root, before)
    made = [op for each in ops_between(start, loop.op) for op in (each, *walk(each))]
    editor.remove(loop.op)
    fold_scalars(made, editor)


def _order(source: str, target: str, kernel: Operation, before: Inserter) -> None:
    flags = (sync_of(op) for op in walk(kernel))
    used = {
        f.event for f in flags if isinstance(f, Flag) and (f.source, f.target) == (source, target)
    }
    free = [number for number in range(FREE_EVENT_IDS) if number not in used]
    if not free or not all(isinstance(each, int) for each in used):
        raise _UnsuitableError("no event id is sure to be free")
    for name in ("pto.set_flag", "pto.wait_flag"):
        before.insert(
            create(name, [], [], src_pipe=source, dst_pipe=target, event_id=f"EVENT_ID{free[0]}")
        )


class _Lanes:
    """Writes a loop in which each lane does one iteration of `loop`."""

    def __init__(
        self, loop: Loop, store: Operation, scalars: Scalars, cx: PassContext, inside: Inserter
    ) -> None:
        self._loop, self._store, self._scalars = loop, store, scalars
        pointer = store.operands[0].type
        assert isinstance(pointer, PtrType)
        self._width = element_bytes(pointer.element)
        if self._width not in (2, 4):
            raise _UnsuitableError("its elements are not 16 or 32 bits wide")
        self._integers = IntegerType(8 * self._width)
        lanes, trips = CELLS // self._width, emit_trips(loop, inside)
        groups = inside.divided(inside.plus(trips, lanes - 1), lanes)
        if constant_int(groups) == 1:
            first = inside.integer(0, IndexType())
        else:
            # The stores walk through UB, so there are few enough groups to count.
            wide = hardware_loop(inside, groups)
            inside = cx.editor.before(wide.terminator, loop.op)
            first = inside.times(inside.cast(wide.counter, IndexType()), lanes)
        self._inside = inside
        left = inside.cast(inside.binary(arith.SubiOp, trips, first), i32)
        self._mask = inside.pto(
            f"pto.plt_b{8 * self._width}", [left], [MaskType(self._width), i32]
        )[0]
        self._in_lane_0: dict[SSAValue, SSAValue] = {loop.counter: counter_at(loop, first, inside)}
        self._vectors: dict[SSAValue, SSAValue] = {}

    def store(self) -> None:
        pointer, offset, value = self._store.operands
        self._address(self._store)
        assert isinstance(pointer.type, PtrType)
        vector = self._inside.view(self._vector(value), vreg_of(pointer.type.element))
        self._emit("vsts", [vector, self._scalar(pointer), self._scalar(offset), self._mask], [])

    def _address(self, access: Operation) -> Affine:
        pointer, offset = access.operands[:2]
        assert isinstance(pointer.type, PtrType)
        address = self._scalars.of(pointer) + self._scalars.of(offset) * self._width
        start = address - Affine(0, {self._loop.op: self._width})
        owners = (u if isinstance(u, Operation) else u.owner for u in start.terms)
        if element_bytes(pointer.type.element) != self._width or any(
            map(self._loop.op.is_ancestor, owners)
        ):
            raise _UnsuitableError("its elements do not follow each other")
        if space_of(pointer.type) != "ub" or not start.is_multiple_of(BLOCK):
            raise _UnsuitableError("an access is not known to start at a block of UB")
        return start

    def _scalar(self, value: SSAValue) -> SSAValue:
        """Its value in the iteration of lane 0."""
        if (ops := slice_of(value, self._loop)) is None:
            raise _UnsuitableError("an address depends on a load")
        for op in ops:
            if op.results[0] not in self._in_lane_0:
                self._inside.copy(op, self._in_lane_0)
        return self._in_lane_0.get(value, value)

    def _vector(self, value: SSAValue) -> SSAValue:
        """For an integer, its low bits."""
        if value not in self._vectors:
            self._vectors[value] = self._make(value)
        return self._vectors[value]

    def _make(self, value: SSAValue) -> SSAValue:
        is_integer = isinstance(value.type, IntegerType | IndexType)
        bits = bits_of(value.type) if is_integer else 8 * element_bytes(value.type)
        if bits < 8 * self._width or (bits > 8 * self._width and not is_integer):
            raise _UnsuitableError("it computes in another width than it stores")
        op, type_ = definition(value), vreg_of(self._integers if is_integer else value.type)
        if not self._loop.op.is_ancestor(value.owner) or (op and op.name == "arith.constant"):
            if is_integer and op and op.name == _CASTS[-1]:
                return self._vector(op.operands[0])
            return self._emit(
                "vbr", [self._lane(value) if is_integer else self._scalar(value)], [type_]
            )
        if (
            op
            and op.name in _CASTS
            and is_integer
            and bits_of(op.operands[0].type) >= 8 * self._width
        ):
            return self._vector(op.operands[0])
        if is_integer and (change := slope(value, self._loop, self._scalars)) is not None:
            return self._ramp(value, change)
        if op and op.name in _LOADS:
            return self._inside.view(self._load(op), type_)
        name = op.name.removeprefix("arith.") if op else ""
        form = _LOW_BITS.get(name) or (_WHOLE.get(name) if bits == 8 * self._width else None)
        if op is None or form is None:
            raise _UnsuitableError(f"'{op.name if op else value}' has no vector form here")
        return self._emit(form, [*map(self._vector, op.operands), self._mask], [type_])

    def _lane(self, integer: SSAValue) -> SSAValue:
        return self._inside.cast(self._scalar(integer), self._integers)

    @cached_property
    def _lane_numbers(self) -> SSAValue:
        return self._emit(
            "vci", [self._inside.integer(0, self._integers)], [vreg_of(self._integers)]
        )

    def _ramp(self, value: SSAValue, change: int) -> SSAValue:
        """`vci` starts at 0, as other starts have met a fault of the toolchain."""
        ramp, first = self._lane_numbers, self._lane(value)
        if change != 1:
            factor = self._inside.integer(change, self._integers)
            ramp = self._emit("vmuls", [ramp, factor, self._mask], [ramp.type])
        if self._scalars.value_bounds(first) == (0, 0):
            return ramp
        return self._emit("vadds", [ramp, first, self._mask], [ramp.type])

    def _load(self, load: Operation) -> SSAValue:
        distance = self._address(load).distance_from(self._address(self._store))
        length = self._scalars.trips(self._loop.op)[1] * self._width
        if distance is None or 0 < abs(distance) < length:
            raise _UnsuitableError("a load may read what the loop stores")
        operands = [self._scalar(each) for each in load.operands]
        return self._emit("vlds", operands, [vreg_of(load.results[0].type)])

    def _emit(self, name: str, operands: list[SSAValue], results: list[Attribute]) -> SSAValue:
        if why_illegal(f"pto.{name}", tuple(each.type for each in operands), tuple(results)):
            raise _UnsuitableError(f"the device has no {name} of this type")
        return (*self._inside.pto(f"pto.{name}", operands, results), self._mask)[0]
