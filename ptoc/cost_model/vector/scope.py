"""Quick estimates for one vecscope, for passes that choose between forms.

Unless `as_written` is set, a scope is timed as the back end will leave it: with its invariants
hoisted and repeated ops merged. A loop whose bounds are not known is assumed to run 32 times.
"""

from xdsl.ir import Operation, SSAValue

from ptoc.analysis.structure import ancestors, walk
from ptoc.cost_model.arguments import Arguments, bind
from ptoc.cost_model.scalars import Known, Sample, block_queries, inputs_of
from ptoc.cost_model.vector.limits import throughput_limits
from ptoc.cost_model.vector.lowering import Lowered, lower
from ptoc.cost_model.vector.registers import allocate
from ptoc.cost_model.vector.steady_state import forget_programs, time_program
from ptoc.cost_model.vector.survey import Survey, forget_surveys
from ptoc.cost_model.vector.timing import core_of, default_core
from ptoc.target.chips import DEFAULT_CHIP, ChipLike, load_chip


def scope_cycles(
    scope: Operation,
    *,
    as_written: bool = False,
    is_ordered: bool = False,
    args: Arguments | None = None,
    blocks: int = 1,
    chip: ChipLike = DEFAULT_CHIP,
) -> float:
    """The modelled cycles of one execution, with start-up and drain.

    With `args`, its loops have the trips of that launch, half-way through the loops around it.
    `is_ordered` says that it lacks no barrier.
    """
    survey = Survey(scope, core_of(load_chip(chip)))
    if is_ordered:
        survey.vouch_for_order()
    return surveyed_cycles(survey, _inputs(scope, survey.inputs, args, blocks), tidy=not as_written)


def scope_program(
    scope: Operation,
    *,
    args: Arguments | None = None,
    blocks: int = 1,
    chip: ChipLike = DEFAULT_CHIP,
) -> Lowered:
    """The instructions that `scope_cycles` times, before registers are allocated."""
    survey = Survey(scope, core_of(load_chip(chip)))
    return lower(survey, _inputs(scope, survey.inputs, args, blocks), tidy=True)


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


def memory_bound(scope: Operation) -> float:
    """The cycles that the scope's loads and stores alone need, without start-up and drain."""
    limits = throughput_limits(scope_program(scope).body, default_core())
    return max(limit.cycles for limit in limits if limit.kind == "memory")


def forget_times() -> None:
    forget_surveys()
    forget_programs()


def surveyed_cycles(survey: Survey, known: Known, *, tidy: bool) -> float:
    """`known` has the values of the survey's inputs."""
    numbers = tuple(map(known.get, survey.inputs))
    if (cycles := survey.cycles.get((tidy, numbers))) is None:
        program = lower(survey, dict(zip(survey.inputs, numbers, strict=True)), tidy=tidy)
        cycles = time_program(allocate(program.body, survey.core), survey.core).cycles
        survey.cycles[tidy, numbers] = cycles
    return cycles
