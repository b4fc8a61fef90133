"""Turns a vecscope into a program: branches are decided, loops counted and scalar ops dropped."""

from collections.abc import Hashable, Iterable, Sequence
from dataclasses import dataclass, field
from itertools import count, pairwise
from typing import NamedTuple

from xdsl.ir import Block, BlockArgument, Operation, SSAValue

from ptoc.analysis.structure import ancestors, constant_int, walk
from ptoc.cost_model.notes import Note
from ptoc.cost_model.scalars import Known, Trips, assumed, computer, inputs_of, is_likely, yielded
from ptoc.cost_model.vector.banks import Patterns, has_pattern
from ptoc.cost_model.vector.program import (
    FILES,
    USUAL_CLASH,
    Barrier,
    Body,
    Carried,
    Instruction,
    Loop,
    Node,
    Value,
)
from ptoc.cost_model.vector.survey import Survey
from ptoc.cost_model.vector.timing import RETYPING, op_timing, timing_key
from ptoc.dialects.build import text_of
from ptoc.dialects.interfaces import is_pure, overwritten_operand, pipe_of
from ptoc.dialects.location import location_of
from ptoc.dialects.loops import Loop as LoopView
from ptoc.dialects.loops import is_loop
from ptoc.dialects.names import name_of
from ptoc.support.errors import InputError
from ptoc.target.tables import VectorCore

# A barrier's kind has two halves, as in VST_VLD. Scalar accesses (LD, ST) are not simulated.
_ACCESSES = {"VLD": ("load",), "VST": ("store",), "LD": (), "ST": ()}
_BOTH = ("load", "store")

# A loop whose iterations differ is lowered in at most this many parts; nested ones share them.
_MOST_PARTS = 64
# Counts of work must stay within what a float holds.
_MOST_RUNS = 1 << 512
# What a hardware loop allows: its counter has 16 bits, and at most four of them nest.
_MOST_TRIPS = (1 << 16) - 1
_DEEPEST_NEST = 4


class Lowered(NamedTuple):
    body: Body
    origins: tuple[Operation, ...]
    """The op behind each node, by the node's `origin`."""
    notes: tuple[Note, ...]
    untimed: tuple[Operation, ...]
    core: VectorCore


def lower(survey: Survey, known: Known, *, tidy: bool = False) -> Lowered:
    """With `tidy`, invariants are hoisted and repeated ops merged, as the back end will do."""
    lowering = _Lowering(survey, known, tidy)
    lowering.regions(survey.scope)
    if lacking := len(survey.missing_barriers):
        message = (
            f"this vecscope lacks {lacking} mem_bar, which program order needs; timed as if there"
        )
        lowering.notes[Note.at(survey.scope, message)] = None
    body, origins = tuple(lowering.levels[0].nodes), tuple(lowering.origins)
    return Lowered(body, origins, tuple(lowering.notes), tuple(lowering.untimed), survey.core)


@dataclass
class _Level:
    """The scope's own body, or that of a loop being lowered."""

    parts: int
    """How many parts a loop at this level may be lowered in."""
    runs: int = 1
    """How often its body runs, in one run of the scope."""
    nodes: list[Node] = field(default_factory=list)
    computed: dict[Hashable, tuple[Value, ...]] = field(default_factory=dict)
    """The results of the pure ops that were hoisted to this level."""


class _Lowering:
    def __init__(self, survey: Survey, known: Known, tidy: bool) -> None:
        self._survey, self._known, self._tidy = survey, dict(known), tidy
        self._core, self._control = survey.core, survey.control
        self._patterns = Patterns(known, survey.core)
        self._values: dict[SSAValue, Value] = {}
        self._depths: dict[Value, int] = {}
        self._numbers = count()
        self.levels = [_Level(_MOST_PARTS)]
        self.origins: dict[Operation, int] = {}
        self.notes: dict[Note, None] = {}
        self.untimed: dict[Operation, None] = {}

    def regions(self, op: Operation) -> None:
        """Lowers each region once, with the op's operands as its arguments."""
        for block in (block for region in op.regions for block in region.blocks):
            self._bind(block.args, op.operands)
            self._block(block)

    def _block(self, block: Block) -> Sequence[SSAValue]:
        missing = self._survey.missing_barriers
        for op in block.ops:
            if op in missing:
                self._barrier(op, missing[op], added="order")
            if is_loop(op):
                self._loop(op)
            elif op.name == "scf.if":
                self._branch(op)
            elif op.regions:
                self.notes[Note.at(op, f"the body of {op.name} is counted once")] = None
                self.regions(op)
            elif op.name == "pto.mem_bar":
                self._barrier(op, text_of(op, "kind") or "VV_ALL")
            elif op.name not in ("scf.yield", "scf.condition"):
                self._simple(op)
        return yielded(block.last_op)

    def _value(self, ssa: SSAValue) -> Value:
        if value := self._values.get(ssa):
            return value
        owner = ssa.owner
        if self._tidy and isinstance(owner, Operation) and owner.name == "arith.constant":
            self._simple(owner)
        else:
            self._values[ssa] = self._fresh(ssa, 0)
        return self._values[ssa]

    def _fresh(self, ssa: SSAValue, depth: int) -> Value:
        value = Value(next(self._numbers), FILES.get(type(ssa.type), "none"))
        self._depths[value] = depth
        return value

    def _bind(self, targets: Iterable[SSAValue], sources: Iterable[SSAValue]) -> None:
        bound = [(self._value(source), self._known.get(source)) for source in sources]
        for target, (value, number) in zip(targets, bound, strict=False):
            self._values[target], self._known[target] = value, number

    def _origin(self, op: Operation) -> int:
        return self.origins.setdefault(op, len(self.origins))

    def _simple(self, op: Operation) -> None:
        if op.name in RETYPING and op.operands and type(op.operands[0].type) in FILES:
            self._bind(op.results, op.operands)
            return
        if not self._control.isdisjoint(op.results):
            computer(op)(self._known)
        if op.name in ("pto.castptr", "pto.inttoptr") and self._changes_in_loop(op.operands[0]):
            self._stall(op, "address", self._core.address_cycles)
        operands = tuple(map(self._value, op.operands))
        if self._tidy and is_pure(op):
            results = self._hoist(op, operands)
        else:
            results = self._emit(op, operands, len(self.levels) - 1)
        self._values.update(zip(op.results, results, strict=True))

    def _changes_in_loop(self, integer: SSAValue) -> bool:
        """The address unit steps a pointer by an offset. An integer takes scalar instructions."""
        scope = self._survey.scope
        owners = (
            v.block.parent_op() for v in inputs_of([integer], scope) if type(v) is BlockArgument
        )
        return any(is_loop(op) and scope.is_ancestor(op) for op in owners)

    def _stall(self, op: Operation, why: str, cycles: int) -> None:
        if cycles:
            timing = self._core.ops["vmov"]
            node = Instruction(self._origin(op), timing, (), (), added=why, stall=cycles)
            self.levels[-1].nodes.append(node)

    def _hoist(self, op: Operation, operands: tuple[Value, ...]) -> tuple[Value, ...]:
        """Puts `op` in the outermost loop that has its operands, unless it is there already."""
        depth = min(max(map(self._depths.__getitem__, operands), default=0), len(self.levels) - 1)
        computed = self.levels[depth].computed
        key = (op.name, operands, tuple(op.result_types), *op.properties.items())
        results = computed.get(key)
        if results is None:
            results = computed[key] = self._emit(op, operands, depth)
        return results

    def _emit(self, op: Operation, operands: tuple[Value, ...], depth: int) -> tuple[Value, ...]:
        results = tuple([self._fresh(result, depth) for result in op.results])
        key = timing_key(op, self._core)
        timing = self._core.ops[key] if key else op_timing(op, self._core)
        if key is None and (timing is not None or _is_other_work(op)):
            self.untimed[op] = None
        if timing is not None:
            row = timing
            if key and has_pattern(op):
                timing, assumption = self._patterns.timing(op, timing)
                if assumption:
                    self.notes[Note.at(op, assumption)] = None
            position = overwritten_operand(op)
            self.levels[depth].nodes.append(
                Instruction(
                    self._origin(op),
                    timing,
                    _registers(operands),
                    _registers(results),
                    None if position is None else operands[position],
                    clash=self._survey.clashes.get(op, USUAL_CLASH),
                    conflicts=timing.interval > row.interval,
                )
            )
        return results

    def _barrier(self, op: Operation, kind: str, added: str = "") -> None:
        earlier, later = kind.split("_")
        waits_for, holds = _ACCESSES.get(earlier, _BOTH), _ACCESSES.get(later, _BOTH)
        rows, load_wait = self._core.barriers, 0
        timing = rows[f"{waits_for[0]}s" if len(waits_for) == 1 else "all"]
        if len(waits_for) > 1:
            # It lets go no sooner after a load than a barrier for loads alone does.
            load_wait = max(
                timing.wait, rows["loads"].wait + rows["loads"].release - timing.release
            )
        barrier = Barrier(self._origin(op), timing, waits_for, holds, added, load_wait)
        self.levels[-1].nodes.append(barrier)

    def _branch(self, op: Operation) -> None:
        condition = self._known.get(op.operands[0])
        if condition is None and is_likely(op):
            condition = 1
        if condition is None:
            message = f"{name_of(op.operands[0])} is not known, so both branches are counted"
            self.notes[Note.at(op, message)] = None
        regions = op.regions if condition is None else [op.regions[0 if condition else 1]]
        outcomes = [self._block(region.block) for region in regions if region.blocks]
        if condition is not None:
            self._bind(op.results, outcomes[0] if outcomes else ())
            return
        for position, result in enumerate(op.results):
            # The result is whichever was computed last, and no longer counts as invariant.
            latest = max((self._value(values[position]) for values in outcomes), key=_number)
            self._depths[latest] = len(self.levels) - 1
            self._values[result], self._known[result] = latest, None

    def _loop(self, op: Operation) -> None:
        trips = Trips.of(op, self._known)
        if trips.assumed:
            self.notes[Note.at(op, assumed(f"{trips.count} trips", LoopView(op).bounds))] = None
        varies = not self._control.isdisjoint(op.regions[0].block.args)
        parts = min(trips.count, self.levels[-1].parts if varies else 1)
        if varies and parts < trips.count:
            message = f"its {trips.count} iterations differ, and {parts} of them stand for all"
            self.notes[Note.at(op, message)] = None
        self._bind(op.results, LoopView(op).initial)
        edges = [trips.count * part // max(1, parts) for part in range(parts + 1)]
        reason = _why_software(op, trips.count)
        if reason:
            self.notes[Note.at(op, f"assumed a software loop, as it {reason}")] = None
        for start, stop in pairwise(edges):
            self._part(op, trips, range(start, stop), self.levels[-1].parts // parts, bool(reason))

    def _part(
        self, op: Operation, trips: Trips, iterations: range, parts_left: int, in_software: bool
    ) -> None:
        """Lowers some iterations as their middle one. `op.results` carry values between parts."""
        block, depth = op.regions[0].block, len(self.levels)
        counter, *arguments = block.args
        length = iterations.stop - iterations.start
        firsts = [self._value(result) for result in op.results]
        self._values.update((argument, self._fresh(argument, depth)) for argument in block.args)
        self._known[counter] = trips.counter(iterations.start + length // 2, counter)
        self._carry_numbers(arguments, op.results, exact=length == 1)

        if (runs := self.levels[-1].runs * length) > _MOST_RUNS:
            raise InputError(
                "these loops run too often to model: over 2**512 times", location_of(op)
            )
        self.levels.append(_Level(parts_left, runs))
        if in_software:
            self._stall(op, "branch", self._core.software_loop_cycles)
        nexts = self._block(block)
        next_values = [self._value(value) for value in nexts]
        body = tuple(self.levels.pop().nodes)

        self._carry_numbers(op.results, nexts, exact=length == 1)
        self._values.update((result, self._fresh(result, depth - 1)) for result in op.results)
        carried = tuple(
            Carried(first, self._values[argument], following, self._values[result])
            for first, argument, following, result in zip(
                firsts, arguments, next_values, op.results, strict=True
            )
            if first.file != "none"
        )
        loop = Loop(self._origin(op), length, body, carried, iterations.start > 0)
        self.levels[-1].nodes.append(loop)

    def _carry_numbers(
        self, targets: Iterable[SSAValue], sources: Iterable[SSAValue], *, exact: bool
    ) -> None:
        numbers = [self._known.get(source) if exact else None for source in sources]
        self._known.update(zip(targets, numbers, strict=True))


def _why_software(loop: Operation, trips: int) -> str:
    """Why `loop` cannot be a hardware loop. The compiler rewrites other counters to fit."""
    if trips < 2:
        return ""
    if trips > _MOST_TRIPS:
        return f"makes more than {_MOST_TRIPS:,} trips"
    inner = [op for op in walk(loop) if op.regions]
    if any(not is_loop(op) and _is_branch(op) for op in inner):
        return "holds a branch"
    for op in inner:
        nest = (each for each in (op, *ancestors(op)) if loop.is_ancestor(each))
        if len(inner) >= _DEEPEST_NEST and sum(is_loop(e) for e in nest) > _DEEPEST_NEST:
            return f"heads a nest more than {_DEEPEST_NEST} deep"
    return ""


def _is_branch(op: Operation) -> bool:
    return op.name == "scf.while" or (op.name == "scf.if" and constant_int(op.operands[0]) is None)


def _is_other_work(op: Operation) -> bool:
    """Whether an op that takes no vector slot may still take time. Scalar ops are free."""
    if op.name == "func.call":
        return True
    return op.name != "pto.init_align" and not is_pure(op) and pipe_of(op) != "PIPE_S"


def _number(value: Value) -> int:
    return value.number


def _registers(values: Iterable[Value]) -> tuple[Value, ...]:
    return tuple({value: None for value in values if value.file != "none"})
