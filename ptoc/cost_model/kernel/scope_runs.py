"""Times a kernel's vecscopes, once for each set of values that steers their loops and branches."""

from collections import Counter
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property

from xdsl.ir import Operation

from ptoc.cost_model.roofline import Work
from ptoc.cost_model.scalars import Known
from ptoc.cost_model.vector.limits import highest, throughput_limits
from ptoc.cost_model.vector.lowering import Lowered, lower
from ptoc.cost_model.vector.program import Body, Instruction, Node, executions
from ptoc.cost_model.vector.registers import allocate
from ptoc.cost_model.vector.scope import surveyed_cycles
from ptoc.cost_model.vector.steady_state import Timed, time_program
from ptoc.cost_model.vector.survey import Survey
from ptoc.cost_model.vector.timing import vector_of
from ptoc.dialects.pto.types import element_name
from ptoc.target.tables import VectorCore


@dataclass(frozen=True, eq=False)
class ScopeRun:
    """One execution of a vecscope."""

    core: VectorCore
    lowered: Lowered
    body: Body
    timed: Timed

    def executed(self) -> Iterator[tuple[Operation, Node, int]]:
        for node, times in executions(self.body):
            yield self.lowered.origins[node.origin], node, times

    @cached_property
    def work(self) -> tuple[Work, ...]:
        """Lanes by precision. The peak rate is what the ports and UB allow for this mix of ops."""
        ideal = highest(throughput_limits(self.lowered.body, self.core)).cycles
        lanes = self._lanes(computing=True) or self._lanes(computing=False)
        total = sum(lanes.values())
        return tuple(Work(kind, amount, total / ideal) for kind, amount in lanes.items())

    def _lanes(self, *, computing: bool) -> Mapping[str, int]:
        lanes: Counter[str] = Counter()
        for op, node, times in self.executed():
            if isinstance(node, Instruction) and not node.added:
                vector = vector_of(op)
                if vector is not None and node.timing.computes == computing:
                    lanes[element_name(vector.element)] += times * vector.lanes
        return lanes


class ScopeRuns:
    def __init__(self, core: VectorCore) -> None:
        self._core = core
        self._surveys: dict[Operation, Survey] = {}
        self._runs: dict[tuple[Operation, tuple[int | None, ...]], ScopeRun] = {}

    def cycles(self, scope: Operation, known: Known) -> float:
        """Those of `run`, which may be remembered from another version of the kernel."""
        return surveyed_cycles(self._survey(scope), known, tidy=False)

    def run(self, scope: Operation, known: Known) -> ScopeRun:
        survey = self._survey(scope)
        inputs = {value: known.get(value) for value in survey.inputs}
        key = (scope, tuple(inputs.values()))
        if key not in self._runs:
            lowered = lower(survey, inputs)
            body = allocate(lowered.body, self._core)
            self._runs[key] = ScopeRun(self._core, lowered, body, time_program(body, self._core))
        return self._runs[key]

    def _survey(self, scope: Operation) -> Survey:
        if scope not in self._surveys:
            self._surveys[scope] = Survey(scope, self._core)
        return self._surveys[scope]
