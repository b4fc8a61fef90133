"""Quick estimates for one vecscope, for passes that choose between forms.

Unless `as_written` is set, a scope is timed as the back end will leave it: with its invariants
hoisted and repeated ops merged. A loop whose bounds are not known is assumed to run 32 times.
"""

from collections.abc import Callable, Hashable
from dataclasses import dataclass, field

from xdsl.ir import Operation, SSAValue

from ptoc.analysis.structure import ancestors, walk
from ptoc.cost_model.arguments import Arguments, bind
from ptoc.cost_model.scalars import Known, Sample, block_queries, inputs_of
from ptoc.cost_model.vector.limits import Limit, highest, throughput_limits
from ptoc.cost_model.vector.lowering import lower
from ptoc.cost_model.vector.registers import allocate
from ptoc.cost_model.vector.steady_state import forget_programs, time_program
from ptoc.cost_model.vector.survey import Content, Survey
from ptoc.cost_model.vector.timing import core_of, default_core
from ptoc.target.chips import DEFAULT_CHIP, ChipLike, load_chip
from ptoc.target.tables import VectorCore

# The remembered contents are dropped once their keys have this many parts in all.
_MOST_REMEMBERED = 2_000_000


def scope_cycles(
    scope: Operation,
    *,
    as_written: bool = False,
    args: Arguments | None = None,
    blocks: int = 1,
    chip: ChipLike = DEFAULT_CHIP,
) -> float:
    """The modelled cycles of one execution, with start-up and drain.

    With `args`, its loops have the trips of that launch, half-way through the loops around it.
    """
    timer = ScopeTimer(scope, core_of(load_chip(chip)), tidy=not as_written)
    return timer.cycles(_inputs(scope, timer.inputs, args, blocks).get)


def scope_floor(
    scope: Operation,
    *,
    args: Arguments | None = None,
    blocks: int = 1,
    chip: ChipLike = DEFAULT_CHIP,
) -> float:
    """No order of the scope's instructions is faster: the busiest port, start-up and drain."""
    core = core_of(load_chip(chip))
    busiest = highest(_limits(Survey(scope, core), args, blocks))
    return busiest.cycles + core.first_dispatch + core.drain + core.ops["vsts"].latency


def _inputs(scope: Operation, inputs: list[SSAValue], args: Arguments | None, blocks: int) -> Known:
    """Code that this launch skips still counts: a branch, or a count of zero, stays unknown."""
    known = Sample({}).known(inputs)
    if args is None or None not in known.values():
        return known
    functions = [op for op in ancestors(scope) if op.name == "func.func"]
    sample = Sample(bind(functions, args, strict=False).known, block_queries(blocks, 0, 0, False))
    conditions = inputs_of((op.operands[0] for op in walk(scope) if op.name == "scf.if"), scope)
    sampled = sample.known(value for value in inputs if value not in conditions)
    return known | {value: number for value, number in sampled.items() if number}


def _limits(survey: Survey, args: Arguments | None = None, blocks: int = 1) -> list[Limit]:
    known = _inputs(survey.scope, survey.inputs, args, blocks)
    return throughput_limits(lower(survey, known, tidy=True).body, survey.core)


def memory_bound(scope: Operation) -> float:
    """The cycles that the scope's loads and stores alone need, without start-up and drain."""
    limits = _limits(Survey(scope, default_core()))
    return max(limit.cycles for limit in limits if limit.kind == "memory")


@dataclass
class _Remembered:
    attributes: list[object]
    inputs: list[int]
    """The scope's inputs, by their numbers in its content."""
    cycles: dict[Hashable, float] = field(default_factory=dict)


class _Memory:
    def __init__(self) -> None:
        self.entries: dict[Hashable, _Remembered] = {}
        self.size = 0


_memory = _Memory()


def forget_times() -> None:
    _memory.entries, _memory.size = {}, 0
    forget_programs()


class ScopeTimer:
    """Times a vecscope that does not change meanwhile. One with the same content is timed once."""

    def __init__(self, scope: Operation, core: VectorCore, *, tidy: bool) -> None:
        self._scope, self._core, self._tidy = scope, core, tidy
        self._survey: Survey | None = None
        content = Content(scope)
        entry = _memory.entries.get((core, content.key))
        if entry is None:
            self._survey = Survey(scope, core)
            inputs = [content.numbers[value] for value in self._survey.inputs]
            if _memory.size > _MOST_REMEMBERED:
                forget_times()
            entry = _memory.entries[core, content.key] = _Remembered(content.attributes, inputs)
            _memory.size += len(content.key)
        self._cycles = entry.cycles
        values = list(content.numbers)
        self.inputs = [values[number] for number in entry.inputs]

    def cycles(self, number_of: Callable[[SSAValue], int | None]) -> float:
        numbers = tuple(map(number_of, self.inputs))
        if (cycles := self._cycles.get((self._tidy, numbers))) is None:
            self._survey = self._survey or Survey(self._scope, self._core)
            known = dict(zip(self.inputs, numbers, strict=True))
            body = allocate(lower(self._survey, known, tidy=self._tidy).body, self._core)
            cycles = self._cycles[self._tidy, numbers] = time_program(body, self._core).cycles
        return cycles
