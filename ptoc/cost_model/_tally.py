"""Adds up scheduled tasks: by component, by op, and by vecscope and loop."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

from xdsl.ir import Operation

from ptoc.analysis.structure import ancestors
from ptoc.cost_model.kernel.launch import Launch
from ptoc.cost_model.kernel.scope_runs import ScopeRun
from ptoc.cost_model.kernel.tasks import Action, Task, Thread
from ptoc.cost_model.notes import line_of
from ptoc.cost_model.results import LoopCost, ScopeCost
from ptoc.cost_model.roofline import COMPONENTS, SCALAR, VECTOR, Usage, Work
from ptoc.cost_model.vector.limits import Limit
from ptoc.cost_model.vector.loop_limit import loop_limit
from ptoc.cost_model.vector.program import Loop, Node
from ptoc.dialects.names import name_of

_LONGEST_NAMED_CHAIN = 6


@dataclass
class OpTotal:
    """One op outside the vecscopes, or a whole vecscope, over all cores."""

    component: str
    executions: float = 0
    held: float = 0
    """The cycles for which it holds its engine. `active` also has the wait for its data."""
    active: float = 0
    ideal: float = 0
    amount: float = 0
    stalled: float = 0
    waited_for: str = ""

    def describe_wait(self) -> str:
        return f"{self.component} waits {self.stalled:,.0f} cycles for {self.waited_for}"


@dataclass
class _PipeTotal:
    active: float = 0
    amounts: defaultdict[str, float] = field(default_factory=lambda: defaultdict(float))
    ideals: defaultdict[str, float] = field(default_factory=lambda: defaultdict(float))


class Tally:
    def __init__(self, launches: Sequence[Launch], issue_cycles: float) -> None:
        self.ops: dict[Operation, OpTotal] = {}
        self.runs: defaultdict[Operation, Counter[ScopeRun]] = defaultdict(Counter)
        self.closing: set[Operation] = set()
        """The ops after a core's last real work: waiting there delays nothing."""
        self._issue_cycles = issue_cycles
        self._pipes: defaultdict[tuple[str, str], _PipeTotal] = defaultdict(_PipeTotal)
        self._scope_cycles: defaultdict[str, float] = defaultdict(float)
        self.memory_cycles = 0.0
        """What the bytes from and to GM need of the memory that all cores share."""
        for wave in (wave for launch in launches for wave in launch.waves):
            self.memory_cycles += wave.times * wave.load.ideal
            for thread in wave.threads:
                self.closing.update(_closing_ops(thread))
                # Kernels that follow one another use the same first vector core.
                for task in thread.tasks:
                    self._add(thread.core.removesuffix(" 0"), task, wave.times * task.weight)
        self.vector_cycles = max(self._scope_cycles.values(), default=0.0)
        busiest = max((pipe.active for pipe in self._pipes.values()), default=0.0)
        self.cycles = max(sum(launch.cycles for launch in launches), busiest)

    def _add(self, core: str, task: Task, weight: int) -> None:
        job = task.job
        total = self.ops.setdefault(task.op, OpTotal(task.component))
        total.executions += weight
        if task.component != SCALAR:
            self._add_work(core, SCALAR, "scalar", weight, weight * self._issue_cycles)
            self._pipes[core, SCALAR].active += weight * self._issue_cycles
        if task.stalled:
            total.stalled += weight * task.stalled
            total.waited_for = task.waited_for
        if task.action is not Action.WORK or job is None:
            return
        self._pipes[core, task.component].active += weight * task.active
        total.held += weight * job.cycles
        total.active += weight * task.active
        work = [(job.kind, job.amount, job.ideal)]
        if task.scope:
            self.runs[task.op][task.scope] += weight
            self._scope_cycles[core] += weight * job.cycles
            work = [(w.kind, w.amount, w.amount / w.peak_rate) for w in task.scope.work]
        for kind, amount, ideal in work:
            self._add_work(core, task.component, kind, weight * amount, weight * ideal)
            total.amount += weight * amount
            total.ideal += weight * ideal

    def _add_work(self, core: str, component: str, kind: str, amount: float, ideal: float) -> None:
        if amount and ideal:
            pipe = self._pipes[core, component]
            pipe.amounts[kind] += amount
            pipe.ideals[kind] += ideal

    def usages(self) -> tuple[Usage, ...]:
        """Where several cores have a component, the busiest stands for it."""
        usages = []
        for component in COMPONENTS:
            pipes = [pipe for (_, name), pipe in self._pipes.items() if name == component]
            if pipe := max(pipes, key=lambda pipe: pipe.active, default=None):
                work = [Work(k, n, n / pipe.ideals[k]) for k, n in pipe.amounts.items()]
                usages.append(Usage.of_work(component, self.cycles, pipe.active, work))
        return tuple(usages)

    def in_scope(self, scope: Operation) -> Iterator[tuple[Operation, Node, int]]:
        for run, runs in self.runs[scope].items():
            for op, node, times in run.executed():
                yield op, node, times * runs

    def scope_cost(self, scope: Operation) -> ScopeCost:
        counts: Counter[str] = Counter()
        added: Counter[str] = Counter()
        for op, node, times in self.in_scope(scope):
            if not isinstance(node, Loop):
                (added if node.added else counts)[node.added or op.name] += times
        runs = self.runs[scope]
        cycles = sum(run.timed.cycles * times for run, times in runs.items())
        loops = sorted(_loop_costs(runs), key=lambda loop: loop.line or 0)
        return ScopeCost(
            line_of(scope),
            runs.total(),
            cycles,
            counts,
            added["copy"],
            added["spill"],
            tuple(loops),
        )

    def counts(self, scopes: Sequence[ScopeCost]) -> tuple[dict[str, int], dict[str, int]]:
        """Executed instructions by component, and by op name."""
        by_component: Counter[str] = Counter()
        by_name: Counter[str] = Counter()
        for scope in scopes:
            by_name.update(scope.counts)
        by_component[VECTOR] = by_name.total()
        for op, total in self.ops.items():
            by_name[op.name] += round(total.executions)
            is_control = not total.held or op in self.runs
            by_component[SCALAR if is_control else total.component] += round(total.executions)
        ordered = {name: by_component[name] for name in COMPONENTS if by_component[name]}
        return ordered, dict(by_name.most_common())


def _closing_ops(thread: Thread) -> Iterator[Operation]:
    for task in reversed(thread.tasks):
        if task.action is Action.WORK and task.component != SCALAR:
            return
        if not any(parent.name == "scf.for" for parent in ancestors(task.op)):
            yield task.op


def _loop_costs(runs: Counter[ScopeRun]) -> Iterator[LoopCost]:
    """A loop that runs in several forms is explained by the one with most iterations."""
    forms: defaultdict[Operation, list[tuple[int, Loop, ScopeRun]]] = defaultdict(list)
    for run, count in runs.items():
        for op, node, times in run.executed():
            if isinstance(node, Loop) and node.body:
                forms[op].append((count * times * node.trips, node, run))
    for op, found in forms.items():
        iterations = sum(count for count, _, _ in found)
        cycles = sum(count * run.timed.rates[loop.origin] for count, loop, run in found)
        _, loop, run = max(found, key=lambda form: form[0])
        limit = loop_limit(loop, run.timed.rates[loop.origin], run.core)
        chain = [run.lowered.origins[node.origin] for node in limit.chain if not node.added]
        lines = tuple(line for link in chain if (line := line_of(link)))
        explanation = _explain(limit, chain)
        yield LoopCost(line_of(op), iterations, cycles / iterations, limit.kind, explanation, lines)


def _explain(limit: Limit, chain: Sequence[Operation]) -> str:
    if not chain:
        return limit.what
    names = [name_of(op.results[0]) if op.results else op.name for op in chain]
    if len(names) > _LONGEST_NAMED_CHAIN:
        names = [*names[:3], f"({len(names) - 5} more)", *names[-2:]]
    return f"{limit.what}, {limit.cycles:g} cycles long: {' -> '.join(names)}"
