"""What the timing of a vecscope needs to know of it, whatever its inputs are."""

from collections.abc import Hashable
from dataclasses import dataclass, field
from functools import cached_property

from xdsl.ir import Operation, SSAValue

from ptoc.analysis.content import Content
from ptoc.analysis.memory.barriers import missing_barriers
from ptoc.analysis.memory.dependence import EvidentDependences
from ptoc.cost_model.scalars import deciding_values, inputs_of
from ptoc.cost_model.vector import banks
from ptoc.dialects.loops import is_loop
from ptoc.target.tables import VectorCore

# The remembered contents are dropped once their keys have this many parts in all.
_MOST_REMEMBERED = 2_000_000


@dataclass
class _Findings:
    """They hold for every vecscope of one content, so they name its ops and values by number."""

    inputs: list[int] | None = None
    missing_barriers: dict[int, str] | None = None
    clashes: dict[int, float] | None = None
    cycles: dict[Hashable, float] = field(default_factory=dict)


class _Memory:
    def __init__(self) -> None:
        self._findings: dict[Hashable, _Findings] = {}
        self._size = 0

    def of(self, content: Content, core: VectorCore) -> _Findings:
        if self._size > _MOST_REMEMBERED:
            self.clear()
        findings = self._findings.setdefault((core, content.key), fresh := _Findings())
        self._size += len(content.key) if findings is fresh else 0
        return findings

    def clear(self) -> None:
        self._findings, self._size = {}, 0


_memory = _Memory()
forget_surveys = _memory.clear


class Survey:
    """Of a vecscope that does not change meanwhile. One with the same content is surveyed once."""

    def __init__(self, scope: Operation, core: VectorCore) -> None:
        self.scope, self.core = scope, core
        content = Content(scope)
        self._ops, self._findings = content.ops, _memory.of(content, core)
        if self._findings.inputs is None:
            inputs = {value for value in self.control if not scope.is_ancestor(value.owner)}
            inputs |= banks.pattern_inputs([*filter(banks.has_pattern, self._ops)], scope)
            self._findings.inputs = sorted(content.numbers[value] for value in inputs)
        values = list(content.numbers)
        self.inputs = [values[number] for number in self._findings.inputs]
        """The integers from outside that its time depends on."""
        self.cycles = self._findings.cycles
        """The times that were found for this content, by what else they depend on."""

    def vouch_for_order(self) -> None:
        """The caller has just placed every barrier that is needed, so none is looked for."""
        self._findings.missing_barriers = {}

    @cached_property
    def control(self) -> set[SSAValue]:
        """The integers, from inside the scope or just outside, that steer loops and branches."""
        return inputs_of((value for op in self._ops for value in deciding_values(op)), self.scope)

    @cached_property
    def missing_barriers(self) -> dict[Operation, str]:
        """The kind of `mem_bar` that program order needs before each op that lacks one."""
        findings = self._findings
        if findings.missing_barriers is None:
            kinds = missing_barriers(self.scope, self._dependences)
            findings.missing_barriers = {self._ops.index(op): kind for op, kind in kinds.items()}
        return {self._ops[at]: kind for at, kind in findings.missing_barriers.items()}

    @cached_property
    def clashes(self) -> dict[Operation, float]:
        findings = self._findings
        if findings.clashes is None:
            chances: dict[Operation, float] = {}
            for loop in filter(is_loop, self._ops):
                chances |= banks.clashes(loop, self._dependences.addresses, self.core)
            findings.clashes = {at: chances[op] for at, op in enumerate(self._ops) if op in chances}
        return {self._ops[at]: chance for at, chance in findings.clashes.items()}

    @cached_property
    def _dependences(self) -> EvidentDependences:
        return EvidentDependences(self.scope, narrow=False)
