"""Follows one core through a kernel, on its integers, and lists what it asks of each pipe."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial
from itertools import pairwise

from xdsl.dialects.builtin import SymbolRefAttr
from xdsl.ir import Block, Operation, SSAValue

from ptoc.analysis.structure import constant_int, trip_count, walk
from ptoc.cost_model.arguments import Bound
from ptoc.cost_model.kernel.amounts import Operands
from ptoc.cost_model.kernel.data import Data
from ptoc.cost_model.kernel.jobs import Engines, Job
from ptoc.cost_model.kernel.scope_runs import ScopeRuns
from ptoc.cost_model.kernel.sync import Synchronizer, component_of, synchronizes
from ptoc.cost_model.kernel.tasks import Action, Cut, Task, Thread
from ptoc.cost_model.notes import Note
from ptoc.cost_model.roofline import SCALAR, VECTOR
from ptoc.cost_model.scalars import (
    Trips,
    assumed,
    computer,
    is_integer,
    is_likely,
    is_number,
    yielded,
)
from ptoc.cost_model.vector.timing import op_timing
from ptoc.dialects.build import text_of
from ptoc.dialects.interfaces import is_pure, pipe_of
from ptoc.dialects.loops import Loop, is_loop, is_scope
from ptoc.dialects.names import name_of
from ptoc.dialects.pto.types import PtrType, element_bytes
from ptoc.semantics.evaluate import signed, wrap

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
_SCALAR_PREFIXES = ("arith.", "pto.set_", "pto.get_")
_SCALAR_ACCESSES = ("pto.load_scalar", "pto.store_scalar", "pto.load", "pto.store")
_DIVISIONS = ("arith.div", "arith.rem", "arith.ceildiv", "arith.floordiv")
_DEEPEST_CALL = 16
_PERIODS_WALKED = 4

Numbers = Sequence[int | None]


class TooLongError(Exception):
    """The walk went past its limit."""


@dataclass(frozen=True)
class Setting:
    """What is the same for every core of a kernel."""

    engines: Engines
    scopes: ScopeRuns | None
    """None to leave the vecscopes out."""
    arguments: Bound
    detailed: bool
    """Without it, only the time counts: scalar ops are joined, and vecscopes not explained."""
    period: int = 1
    """Iterations are left out in multiples of this, so that rotating buffers stay in step."""
    most_steps: int = 0
    notes: dict[Note, None] = field(default_factory=dict)
    untimed: dict[Operation, None] = field(default_factory=dict)


def walk_core(
    function: Operation,
    setting: Setting,
    core: str,
    subblock: int | None,
    queries: Mapping[str, int],
) -> Thread:
    """`subblock` is None on a cube core, and `queries` are those of `block_queries`."""
    walker = _Walker(setting, Thread(core), subblock, queries)
    walker.function(function)
    walker.position()
    return walker.thread


def code_size(root: Operation) -> int:
    """The instructions in the code, each counted once."""
    return sum(op.name not in _FREE for op in walk(root))


def least_steps(op: Operation, period: int) -> int:
    """How many ops a walk must visit inside `op`, going by the loops with constant bounds."""
    steps = 0
    for inner in _ops(op, 0):
        steps += 1
        if is_loop(inner):
            trips = min(trip_count(inner) or 0, _PERIODS_WALKED * period)
            steps += trips * least_steps(inner, period)
    return steps


class _Walker:
    def __init__(
        self, setting: Setting, thread: Thread, subblock: int | None, queries: Mapping[str, int]
    ) -> None:
        self.thread = thread
        self._setting, self._queries = setting, queries
        self._chip = setting.engines.chip
        self._known = dict(setting.arguments.known)
        self._data = Data(setting.arguments.arrays, self._chip.scalar_line_bytes)
        self._skipped_section = "pto.section.vector" if subblock is None else "pto.section.cube"
        self._synchronizer = Synchronizer(self._chip, subblock)
        self._settings: dict[str, Numbers] = {}
        self._plans: dict[Block, list[Callable[[], None]]] = {}
        self._refetches: dict[Operation, float] = {}
        self._joined: tuple[Operation, float] | None = None
        """The last scalar op, and the time of all that have no task yet."""
        self._steps = self._calls = 0

    def position(self) -> int:
        """How many tasks there are, once the joined scalar ops have theirs."""
        if self._joined:
            op, cycles = self._joined
            self.thread.tasks.append(Task(op, SCALAR, Action.WORK, Job(SCALAR, cycles)))
            self._joined = None
        return len(self.thread.tasks)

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
        if block not in self._plans:
            self._plans[block] = [step for op in block.ops for step in self._plan(op)]
        for step in self._plans[block]:
            step()
        self._steps += len(self._plans[block])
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

    def _plan(self, op: Operation) -> list[Callable[[], None]]:
        """What each execution of `op` calls for. It is worked out once, as loops repeat it."""
        name = op.name
        if is_scope(op):
            return [partial(self._scope, op)]
        if is_loop(op):
            return [partial(self._loop, op)]
        if op.regions:
            return [partial(self._branch if name == "scf.if" else self._regions, op)]
        if name == "func.call":
            return [partial(self._call, op)]
        if name in _SCALAR_ACCESSES:
            return [partial(self._scalar_access, op)]
        steps: list[Callable[[], None]] = []
        if name in self._queries:
            self._known[op.results[0]] = self._queries[name]
        elif name == "arith.constant":
            computer(op)(self._known)
        elif any(map(is_number, op.results)):
            steps.append(partial(computer(op), self._known))
        if name.startswith(_DIVISIONS) and constant_int(op.operands[1]) is None:
            steps.append(partial(self._scalar, op, self._chip.scalar_divide_cycles))
        elif name in _FREE:
            pass
        elif name.startswith("arith.") or name == "pto.addptr":
            steps.append(partial(self._scalar, op, self._chip.scalar_cycles))
        else:
            steps.append(partial(self._synchronize if synchronizes(op) else self._other, op))
        return steps

    def _scalar(self, op: Operation, cycles: float, wait: float = 0) -> None:
        if self._setting.detailed:
            job = Job(SCALAR, cycles + wait, "scalar", 1, cycles)
            self.thread.tasks.append(Task(op, SCALAR, Action.WORK, job))
        else:
            self._joined = op, cycles + wait + (self._joined[1] if self._joined else 0)

    def _add(self, op: Operation, job: Job) -> Task:
        if job.assumption:
            self._note(op, assumed(job.assumption, op.operands))
        self.position()
        self.thread.tasks.append(task := Task(op, job.component, Action.WORK, job))
        return task

    def _scope(self, op: Operation) -> None:
        if (scopes := self._setting.scopes) is None:
            return
        if self._setting.detailed:
            run = scopes.run(op, self._known)
            self._add(op, Job(VECTOR, run.timed.cycles)).scope = run
        else:
            self._add(op, Job(VECTOR, scopes.cycles(op, self._known)))

    def _synchronize(self, op: Operation) -> None:
        self.position()
        self.thread.tasks += self._synchronizer.tasks(op, self._numbers(op.operands))

    def _other(self, op: Operation) -> None:
        numbers = self._numbers(op.operands)
        if job := self._setting.engines.job(Operands(op, numbers, self._settings)):
            task = self._add(op, job)
            if job.traffic:
                task.address = numbers[job.traffic.writes]
                task.buffer = numbers[not job.traffic.writes]
                if job.kind == "gm_to_ub":
                    self._data.copied(numbers[0], numbers[1], job.traffic.layout)
        elif timing := op_timing(op):
            self._note(op, f"{op.name} is outside a vecscope, so only its latency is counted")
            self._add(op, Job(VECTOR, timing.latency))
        elif op.name.startswith(_SCALAR_PREFIXES) or is_pure(op):
            self._settings[op.name] = numbers
            self._scalar(op, self._chip.scalar_cycles)
        else:
            self._untimed(op)

    def _scalar_access(self, op: Operation) -> None:
        """The scalar unit runs in order, so it waits for a load that misses its cache."""
        pointer, wait = op.operands[0].type, 0.0
        if op.results and isinstance(pointer, PtrType):
            base, offset = self._numbers(op.operands[:2])
            width, address = element_bytes(pointer.element), None
            if base is not None and offset is not None:
                address = base + signed(offset, op.operands[1].type) * width
            if is_integer(op.results[0]):
                self._known[op.results[0]] = self._data.load(pointer.space, address, width)
            if pointer.space == "gm":
                wait = self._data.misses(address) * self._chip.paths["gm_to_ub"].latency
        self._scalar(op, self._chip.scalar_access_cycles, wait)

    def _untimed(self, op: Operation) -> None:
        self._setting.untimed[op] = None
        self._add(op, Job(component_of(pipe_of(op)), self._chip.scalar_cycles))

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
        self._scalar(op, self._chip.scalar_cycles)
        condition = self._known.get(op.operands[0])
        if condition is None and is_likely(op):
            condition = 1
        elif condition is None:
            self._note(op, f"{name_of(op.operands[0])} is not known; the longer branch is taken")
            sizes = [sum(1 + len(walk(inner)) for inner in _ops(op, side)) for side in (0, 1)]
            condition = sizes[0] >= sizes[1]
        for block in op.regions[0 if condition else 1].blocks:
            self._set(op.results, self._block(block))

    def _loop(self, op: Operation) -> None:
        """Walks four periods of a long loop: the first, two in the middle, and the last."""
        trips = Trips.of(op, self._known)
        if trips.assumed:
            self._note(op, assumed(f"{trips.count} trips", Loop(op).bounds))
        self._set(op.results, self._numbers(Loop(op).initial))
        period = self._setting.period
        omitted = trips.count // period - _PERIODS_WALKED
        if omitted < 2:
            self._iterate(op, trips, range(trips.count))
            return
        first = (1 + omitted // 2) * period
        self._leap(op, self._iterate(op, trips, range(period)), omitted // 2)
        start = self.position()
        self._iterate(op, trips, range(first, first + period))
        middle, inner_cuts = self.position(), len(self.thread.cuts)
        history = self._iterate(op, trips, range(first + period, first + 2 * period))
        stop = self.position()
        for repeated in (self.thread.tasks[middle:], self.thread.cuts[inner_cuts:]):
            for item in repeated:
                item.weight *= 1 + omitted
        self.thread.cuts.append(Cut(start, middle, stop, omitted))
        self._leap(op, history, omitted - omitted // 2)
        self._iterate(op, trips, range((3 + omitted) * period, trips.count))

    def _iterate(self, op: Operation, trips: Trips, iterations: range) -> list[Numbers]:
        """Returns the carried numbers before and after each iteration."""
        block = op.regions[0].block
        history: list[Numbers] = [self._numbers(op.results)]
        for iteration in iterations:
            self._scalar(op, self._chip.scalar_cycles, self._refetch(op))
            self._set(block.args, [trips.counter(iteration, block.args[0]), *history[-1]])
            history.append(self._block(block))
        self._set(op.results, history[-1])
        return history

    def _refetch(self, loop: Operation) -> float:
        """A loop that does not fit the instruction cache is fetched again on every trip."""
        if loop not in self._refetches:
            size = code_size(loop) * self._chip.instruction_bytes
            rate = self._chip.paths["gm_to_ub"].bytes_per_cycle
            self._refetches[loop] = size / rate if size > self._chip.icache_bytes else 0
        return self._refetches[loop]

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
