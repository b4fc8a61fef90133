"""Adds up scheduled tasks: by component, by op, and by vecscope and loop."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

from xdsl.ir import Operation

from ptoc.analysis.structure import ancestors
from ptoc.cost_model._loops import loop_costs
from ptoc.cost_model.kernel.jobs import Traffic
from ptoc.cost_model.kernel.launch import Launch
from ptoc.cost_model.kernel.scope_runs import ScopeRun
from ptoc.cost_model.kernel.tasks import Action, Task, Thread
from ptoc.cost_model.notes import line_of
from ptoc.cost_model.results import ScopeCost
from ptoc.cost_model.roofline import COMPONENTS, SCALAR, VECTOR, Usage, Work
from ptoc.cost_model.vector.program import Loop, Node
from ptoc.dialects.loops import is_loop

# Two pipes overlap if they work together for this share of the less busy one's time.
_OVERLAP = 0.5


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
    traffic: Traffic | None = None
    """That of its first transfer from or to GM."""
    buffers: set[int | None] = field(default_factory=set)
    hits: bool = False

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
        self.write_back_cycles = 0.0
        self.waves = max((sum(wave.times for wave in each.waves) for each in launches), default=0)
        self._threads = [thread for launch in launches for thread in launch.waves[0].threads]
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
        if job.traffic:
            total.traffic = total.traffic or job.traffic
            total.buffers.add(task.buffer)
            total.hits |= task.misses < 1
            self.write_back_cycles += weight * job.write_back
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

    def overlaps(self, pipe: str, others: Sequence[str]) -> bool:
        """Whether, on some core, `pipe` mostly works at the same time as `others`."""
        for thread in self._threads:
            own, rest = (_busy(thread, names) for names in ((pipe,), others))
            shorter = min(_length(own), _length(rest))
            together = _length(own) + _length(rest) - _length([*own, *rest])
            if together > _OVERLAP * shorter > 0:
                return True
        return False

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
        loops = sorted(loop_costs(runs), key=lambda loop: loop.line or 0)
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


def _busy(thread: Thread, components: Sequence[str]) -> list[tuple[float, float]]:
    tasks = (task for task in thread.tasks if task.active and task.component in components)
    return [(task.end - task.active, task.end) for task in tasks]


def _length(intervals: Sequence[tuple[float, float]]) -> float:
    """Of their union."""
    total = reached = 0.0
    for start, end in sorted(intervals):
        total += max(0, end - max(start, reached))
        reached = max(reached, end)
    return total


def _closing_ops(thread: Thread) -> Iterator[Operation]:
    for task in reversed(thread.tasks):
        if task.action is Action.WORK and task.component != SCALAR:
            return
        if not any(is_loop(parent) for parent in ancestors(task.op)):
            yield task.op
