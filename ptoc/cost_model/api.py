"""`ptoc.cost`."""

from collections.abc import Iterator, Sequence

from xdsl.ir import Operation

from ptoc.analysis.structure import vector_scopes
from ptoc.cost_model._details import details
from ptoc.cost_model._remedies import remedies
from ptoc.cost_model._tally import Tally
from ptoc.cost_model.arguments import Arguments, Bound, assume_rest, bind, check_blocks
from ptoc.cost_model.kernel.launch import Launch, find_kernels, launch
from ptoc.cost_model.kernel.memory import hit_rate
from ptoc.cost_model.notes import Note
from ptoc.cost_model.results import Cost
from ptoc.cost_model.roofline import TRANSFER, Cause, Diagnosis, Thresholds, Usage, diagnose
from ptoc.cost_model.scalars import is_integer
from ptoc.cost_model.vector.timing import timing_key
from ptoc.dialects.api import Source, load
from ptoc.dialects.names import name_of
from ptoc.semantics.evaluate import signed
from ptoc.support.errors import InputError
from ptoc.target.chips import DEFAULT_CHIP, ChipLike, load_chip
from ptoc.target.tables import Chip


def cost(
    source: Source,
    *,
    chip: ChipLike = DEFAULT_CHIP,
    args: Arguments | None = None,
    kernel: str | None = None,
    blocks: int = 1,
    l2_hit_rate: float | None = None,
    utilization_threshold: float | None = None,
    ratio_threshold: float = Thresholds.ratio,
) -> Cost:
    """Models the cycles that a launch of a kernel takes, and says what bounds it.

    `chip` is a name or the path of a chip file. `args` gives the scalar arguments that loop counts
    and transfer sizes depend on, by position or name: `{"%n": 4096}`. Give a GM pointer its array
    if counts are read from it. `blocks` is the number launched: they share GM's bandwidth, and run
    in waves if there are more than cores. `l2_hit_rate` is the share of GM reads that L2 serves,
    in place of the predicted one. Without `kernel`, all kernels run one after another.
    """
    thresholds = Thresholds(utilization=utilization_threshold, ratio=ratio_threshold)
    check_blocks(blocks)
    if l2_hit_rate is not None and not (
        isinstance(l2_hit_rate, int | float) and 0 <= l2_hit_rate <= 1
    ):
        raise InputError(f"the L2 hit rate must be from 0 to 1, not {l2_hit_rate!r}")
    return model(load(source), load_chip(chip), args, blocks, kernel, l2_hit_rate, thresholds)


def model(
    module: Operation,
    table: Chip,
    args: Arguments | None,
    blocks: int,
    kernel: str | None = None,
    l2_hit_rate: float | None = None,
    thresholds: Thresholds | None = None,
) -> Cost:
    """`cost`, for options that are already checked."""
    kernels = find_kernels(module, kernel)
    functions = [function for parts in kernels.values() for function in parts]
    bound = bind(functions, args)
    for function in functions:
        assume_rest(function, bound, blocks)
    launches = [launch(parts, bound, table, blocks, l2_hit_rate) for parts in kernels.values()]

    tally = Tally(launches, table.scalar_cycles)
    scopes = [tally.scope_cost(scope) for scope in vector_scopes(module) if scope in tally.runs]
    instructions, counts = tally.counts(scopes)
    usages = tally.usages()
    diagnosis = _diagnose(usages, tally, thresholds or Thresholds())
    bounds = [(usage.ideal_time or 0, usage.component) for usage in usages]
    least, bounded_by = max([*bounds, (tally.memory_cycles, "GM")], key=lambda bound: bound[0])
    return Cost(
        kernels=tuple(kernels),
        chip=table.name,
        launch=_describe_launch(table, blocks, bound),
        cycles=round(tally.cycles, 1),
        vector_cycles=round(tally.vector_cycles, 1),
        microseconds=table.microseconds(tally.cycles),
        task_microseconds=table.microseconds(tally.cycles + len(kernels) * table.launch_cycles),
        l2_hit_rate=hit_rate([thread for each in launches for thread in each.waves[0].threads]),
        lower_bound=round(min(least, tally.cycles), 1),
        bounded_by=bounded_by if least else None,
        instructions=instructions,
        counts=counts,
        components=usages,
        diagnosis=diagnosis,
        remedies=remedies(diagnosis, tally, scopes),
        scopes=tuple(scopes),
        assumptions=_assumptions(launches, tally, table),
        untimed=_untimed(launches, tally),
        _details=details(launches, tally, table),
    )


def _describe_launch(chip: Chip, blocks: int, bound: Bound) -> str:
    parts = [chip.name, f"{blocks} block{'s' * (blocks > 1)}"]
    for parameter, number in bound.known.items():
        if is_integer(parameter) and number is not None:
            assumed = " (assumed)" * (parameter in bound.assumed)
            parts.append(f"{name_of(parameter)} = {signed(number, parameter.type)}{assumed}")
    return ", ".join(dict.fromkeys(parts))


def _diagnose(usages: Sequence[Usage], tally: Tally, thresholds: Thresholds) -> Diagnosis:
    """Reads and writes may fill the shared memory between them, while neither pipe is full."""
    diagnosis = diagnose(usages, thresholds)
    fullest = max((usage.ideal_time or 0 for usage in usages), default=0)
    if tally.memory_cycles > fullest:
        pipes = [usage for usage in usages if usage.component in TRANSFER]
        pipe = max(pipes, key=lambda usage: usage.ideal_time or 0)
        memory = Usage(pipe.component, tally.cycles, tally.memory_cycles, tally.memory_cycles)
        if diagnose([*usages, memory], thresholds).cause is Cause.MTE_BOUND:
            return Diagnosis(Cause.MTE_BOUND, pipe)
    return diagnosis


def _assumptions(launches: Sequence[Launch], tally: Tally, chip: Chip) -> tuple[Note, ...]:
    notes = [note for launched in launches for note in launched.notes]
    notes += [note for runs in tally.runs.values() for run in runs for note in run.lowered.notes]
    notes += _estimated_timings(tally, chip)
    return tuple(sorted(dict.fromkeys(notes), key=lambda note: note.line or 0))


def _estimated_timings(tally: Tally, chip: Chip) -> Iterator[Note]:
    estimates = dict(chip.estimates)
    for run in (run for runs in tally.runs.values() for run in runs):
        for op in run.lowered.origins:
            if reason := estimates.pop(f"vector_ops.{timing_key(op, run.core)}", None):
                yield Note.at(op, f"the timing of {op.name} is an estimate ({reason})")


def _untimed(launches: Sequence[Launch], tally: Tally) -> tuple[Note, ...]:
    ops = [op for launched in launches for op in launched.untimed]
    ops += [op for runs in tally.runs.values() for run in runs for op in run.lowered.untimed]
    first_uses: dict[str, Operation] = {}
    for op in ops:
        first_uses.setdefault(op.name, op)
    return tuple(Note.at(op, name) for name, op in first_uses.items())
