"""`ptoc.cost`."""

from collections.abc import Iterator, Sequence

from xdsl.ir import Operation

from ptoc.analysis.structure import vector_scopes
from ptoc.cost_model._details import details
from ptoc.cost_model._remedies import remedies
from ptoc.cost_model._tally import Tally
from ptoc.cost_model.kernel.launch import Arguments, Launch, bind_arguments, find_kernels, launch
from ptoc.cost_model.notes import Note
from ptoc.cost_model.results import Cost
from ptoc.cost_model.roofline import Thresholds, diagnose
from ptoc.cost_model.vector.timing import timing_key
from ptoc.dialects.api import Source, load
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
    l2_hit_rate: float = 0.0,
    utilization_threshold: float | None = None,
    ratio_threshold: float = Thresholds.ratio,
) -> Cost:
    """Models the cycles that one block of a kernel takes, and says what bounds it.

    `chip` is a name or the path of a chip file. `args` gives the scalar arguments that loop counts
    and transfer sizes depend on, by position or name: `{"%n": 4096}`. `blocks` is the number
    launched, which share GM's bandwidth; `l2_hit_rate` is the share of GM reads that L2 serves.
    Without `kernel`, all kernels run one after another.
    """
    thresholds = Thresholds(utilization=utilization_threshold, ratio=ratio_threshold)
    if type(blocks) is not int or not 0 < blocks < 1 << 31:
        raise InputError(f"blocks must be a positive whole number below 2**31, not {blocks!r}")
    if not isinstance(l2_hit_rate, int | float) or not 0 <= l2_hit_rate <= 1:
        raise InputError(f"the L2 hit rate must be from 0 to 1, not {l2_hit_rate!r}")
    table, module = load_chip(chip), load(source)
    kernels = find_kernels(module, kernel)
    arguments = bind_arguments(kernels, args)
    launches = [
        launch(functions, arguments, table, blocks, l2_hit_rate) for functions in kernels.values()
    ]

    tally = Tally(launches, table.scalar_cycles)
    scopes = [tally.scope_cost(scope) for scope in vector_scopes(module) if scope in tally.runs]
    instructions, counts = tally.counts(scopes)
    usages = tally.usages()
    diagnosis = diagnose(usages, thresholds)
    return Cost(
        kernels=tuple(kernels),
        chip=table.name,
        cycles=round(tally.cycles, 1),
        vector_cycles=round(tally.vector_cycles, 1),
        microseconds=table.microseconds(tally.cycles),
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
