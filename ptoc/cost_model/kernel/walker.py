"""Follows one core through a kernel, without its data, and lists what it asks of each pipe."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from itertools import pairwise

from xdsl.dialects.builtin import SymbolRefAttr
from xdsl.ir import Block, Operation, SSAValue

from ptoc.analysis.structure import SCOPES, trip_count, walk
from ptoc.cost_model.kernel.amounts import Operands
from ptoc.cost_model.kernel.jobs import Engines, Job
from ptoc.cost_model.kernel.scope_runs import ScopeRuns
from ptoc.cost_model.kernel.sync import Synchronizer, component_of
from ptoc.cost_model.kernel.tasks import Action, Cut, Task, Thread
from ptoc.cost_model.notes import Note
from ptoc.cost_model.roofline import SCALAR, VECTOR
from ptoc.cost_model.scalars import Known, Trips, assumed, compute, is_integer, yielded
from ptoc.cost_model.vector.timing import op_timing
from ptoc.dialects.build import text_of
from ptoc.dialects.interfaces import is_pure, pipe_of
from ptoc.dialects.names import name_of
from ptoc.semantics.evaluate import wrap

_FREE = frozenset(
    {
        "arith.constant",
        "arith.index_cast",
        "arith.index_castui",
        "builtin.unrealized_conversion_cast",
        "func.return",
        "pto.castptr",
        "scf.condition",
        "scf.yield",
    }
)
_SCALAR_PREFIXES = ("arith.", "pto.set_", "pto.get_", "pto.load_scalar", "pto.store_scalar")
_DEEPEST_CALL = 16
_PERIODS_WALKED = 4

Numbers = Sequence[int | None]


class TooLongError(Exception):
    """The walk went past its limit."""


@dataclass(frozen=True)
class Setting:
    """What is the same for every core of a kernel."""

    engines: Engines
    scopes: ScopeRuns
    blocks: int
    subblocks: int
    period: int = 1
    """Iterations are left out in multiples of this, so that rotating buffers stay in step."""
    most_steps: int = 0
    notes: dict[Note, None] = field(default_factory=dict)
    untimed: dict[Operation, None] = field(default_factory=dict)


def walk_core(
    function: Operation, arguments: Known, setting: Setting, core: str, subblock: int | None
) -> Thread:
    """`subblock` is None on a cube core."""
    walker = _Walker(setting, Thread(core), subblock, dict(arguments))
    walker.function(function)
    return walker.thread


def least_steps(op: Operation, period: int) -> int:
    """How many ops a walk must visit inside `op`, going by the loops with constant bounds."""
    steps = 0
    for inner in _ops(op, 0):
        steps += 1
        if inner.name == "scf.for":
            trips = min(trip_count(inner) or 0, _PERIODS_WALKED * period)
            steps += trips * least_steps(inner, period)
    return steps


class _Walker:
    def __init__(
        self, setting: Setting, thread: Thread, subblock: int | None, known: Known
    ) -> None:
        self.thread = thread
        self._setting, self._known = setting, known
        self._skipped_section = "pto.section.vector" if subblock is None else "pto.section.cube"
        self._synchronizer = Synchronizer(setting.engines.chip, subblock)
        self._settings: dict[str, Numbers] = {}
        self._steps = self._calls = 0
        cycles = setting.engines.chip.scalar_cycles
        self._scalar_job = Job(SCALAR, cycles, "scalar", 1, cycles)
        self._identity = {
            "pto.get_block_idx": 0,
            "pto.get_block_num": setting.blocks,
            "pto.get_subblock_idx": subblock or 0,
            "pto.get_subblock_num": 1 if subblock is None else setting.subblocks,
        }

    def function(self, function: Operation) -> Numbers:
        """Walks `function`, and gives what it returns. Jumps between blocks are not followed."""
        blocks = function.regions[0].blocks
        if len(blocks) == 1:
            return self._block(blocks[0])
        self._note(function, f"each block of @{text_of(function, 'sym_name')} is counted once")
        for block in blocks:
            self._block(block)
        return ()

    def _block(self, block: Block) -> Numbers:
        """Walks `block`, and returns what it yields or returns."""
        for op in block.ops:
            self._steps += 1
            if op.name in SCOPES:
                self._scope(op)
            elif op.name == "scf.for":
                self._loop(op)
            elif op.name == "scf.if":
                self._branch(op)
            elif op.regions:
                self._regions(op)
            elif op.name == "func.call":
                self._call(op)
            else:
                self._simple(op)
        if self._steps > self._setting.most_steps:
            raise TooLongError
        last = block.last_op
        returns = last is not None and last.name == "func.return"
        return self._numbers(last.operands if last and returns else yielded(last))

    def _numbers(self, values: Iterable[SSAValue]) -> list[int | None]:
        return [self._known.get(value) for value in values]

    def _set(self, values: Iterable[SSAValue], numbers: Numbers) -> None:
        self._known.update(zip(values, numbers, strict=False))

    def _note(self, op: Operation, message: str) -> None:
        self._setting.notes[Note.at(op, message)] = None

    def _add(self, op: Operation, job: Job) -> None:
        if job.assumption:
            self._note(op, assumed(job.assumption, op.operands))
        self.thread.tasks.append(Task(op, job.component, Action.WORK, job))

    def _scope(self, op: Operation) -> None:
        run = self._setting.scopes.run(op, self._known)
        job = Job(VECTOR, run.timed.cycles)
        self.thread.tasks.append(Task(op, VECTOR, Action.WORK, job, run))

    def _simple(self, op: Operation) -> None:
        if op.name in self._identity:
            self._known[op.results[0]] = self._identity[op.name]
        elif any(map(is_integer, op.results)):
            compute(op, self._known)
        if op.name in _FREE:
            return
        if op.name.startswith("arith."):
            self._add(op, self._scalar_job)
            return
        numbers = self._numbers(op.operands)
        if (tasks := self._synchronizer.tasks(op, numbers)) is not None:
            self.thread.tasks.extend(tasks)
        elif job := self._setting.engines.job(Operands(op, numbers, self._settings)):
            self._add(op, job)
        elif timing := op_timing(op):
            self._note(op, f"{op.name} is outside a vecscope, so only its latency is counted")
            self._add(op, Job(VECTOR, timing.latency))
        elif op.name.startswith(_SCALAR_PREFIXES) or is_pure(op):
            self._settings[op.name] = numbers
            self._add(op, self._scalar_job)
        else:
            self._untimed(op)

    def _untimed(self, op: Operation) -> None:
        self._setting.untimed[op] = None
        self._add(op, Job(component_of(pipe_of(op)), self._scalar_job.cycles))

    def _regions(self, op: Operation) -> None:
        if op.name == self._skipped_section:
            return
        if not op.name.startswith("pto.section."):
            self._note(op, f"the body of {op.name} is counted once")
        for region in op.regions:
            for block in region.blocks:
                self._block(block)

    def _call(self, op: Operation) -> None:
        callee = find_callee(op)
        if callee is None or "pto.simt_entry" in callee.attributes or self._calls > _DEEPEST_CALL:
            self._untimed(op)
            return
        self._set(callee.regions[0].blocks[0].args, self._numbers(op.operands))
        self._calls += 1
        self._set(op.results, self.function(callee))
        self._calls -= 1

    def _branch(self, op: Operation) -> None:
        self._add(op, self._scalar_job)
        condition = self._known.get(op.operands[0])
        if condition is None:
            self._note(op, f"{name_of(op.operands[0])} is not known; the longer branch is taken")
            sizes = [sum(1 + len(walk(inner)) for inner in _ops(op, side)) for side in (0, 1)]
            condition = sizes[0] >= sizes[1]
        for block in op.regions[0 if condition else 1].blocks:
            self._set(op.results, self._block(block))

    def _loop(self, op: Operation) -> None:
        """Walks four periods of a long loop: the first, two in the middle, and the last."""
        trips = Trips.of(op, self._known)
        if trips.assumed:
            self._note(op, assumed(f"{trips.count} trips", op.operands[:3]))
        self._set(op.results, self._numbers(op.operands[3:]))
        period = self._setting.period
        omitted = trips.count // period - _PERIODS_WALKED
        if omitted < 2:
            self._iterate(op, trips, range(trips.count))
            return
        first = (1 + omitted // 2) * period
        self._leap(op, self._iterate(op, trips, range(period)), omitted // 2)
        start = len(self.thread.tasks)
        self._iterate(op, trips, range(first, first + period))
        middle, inner_cuts = len(self.thread.tasks), len(self.thread.cuts)
        history = self._iterate(op, trips, range(first + period, first + 2 * period))
        for repeated in (self.thread.tasks[middle:], self.thread.cuts[inner_cuts:]):
            for item in repeated:
                item.weight *= 1 + omitted
        self.thread.cuts.append(Cut(start, middle, len(self.thread.tasks), omitted))
        self._leap(op, history, omitted - omitted // 2)
        self._iterate(op, trips, range((3 + omitted) * period, trips.count))

    def _iterate(self, op: Operation, trips: Trips, iterations: range) -> list[Numbers]:
        """Returns the carried numbers before and after each iteration."""
        block = op.regions[0].block
        history: list[Numbers] = [self._numbers(op.results)]
        for iteration in iterations:
            self._add(op, self._scalar_job)
            self._set(block.args, [trips.counter(iteration, block.args[0]), *history[-1]])
            history.append(self._block(block))
        self._set(op.results, history[-1])
        return history

    def _leap(self, op: Operation, history: Sequence[Numbers], periods: int) -> None:
        """Advances carried numbers that repeat or step evenly. The others become unknown."""
        for result, series in zip(op.results, zip(*history, strict=True), strict=True):
            numbers = [number for number in series if number is not None]
            if len(numbers) < len(series):
                self._known[result] = None
            elif numbers[0] != numbers[-1]:
                steps = {wrap(b - a, result.type) for a, b in pairwise(numbers)}
                leap = wrap(numbers[-1] + (numbers[-1] - numbers[0]) * periods, result.type)
                self._known[result] = leap if len(steps) == 1 else None


def _ops(op: Operation, region: int) -> list[Operation]:
    return [inner for block in op.regions[region].blocks for inner in block.ops]


def callee_name(op: Operation) -> str | None:
    callee = op.properties.get("callee")
    return callee.root_reference.data if isinstance(callee, SymbolRefAttr) else None


def find_callee(call: Operation) -> Operation | None:
    """The nearest function of that name that has a body."""
    name, parent = callee_name(call), call.parent_op()
    while parent is not None:
        if parent.name == "builtin.module":
            for op in _ops(parent, 0):
                if (
                    op.name == "func.func"
                    and text_of(op, "sym_name") == name
                    and op.regions[0].blocks
                ):
                    return op
        parent = parent.parent_op()
    return None
