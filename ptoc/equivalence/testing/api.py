"""`ptoc.verify`: tests that two modules compute the same."""

from collections.abc import Iterator
from numbers import Integral, Real
from typing import Any, NamedTuple

import numpy as np

from ptoc.dialects.api import Source, load
from ptoc.dialects.location import location_of
from ptoc.equivalence.testing._buffers import Buffer
from ptoc.equivalence.testing._data import DataSource
from ptoc.equivalence.testing._inputs import Inputs, as_arguments
from ptoc.equivalence.testing._sampler import Sampler
from ptoc.equivalence.testing._search import Search
from ptoc.equivalence.testing._subject import Input, Subject
from ptoc.equivalence.testing._trials import MOST_STEPS, Options, Trials
from ptoc.equivalence.testing._verdict import KernelReport, UntestableError, Verdict
from ptoc.equivalence.testing.pins import Pins, resolve
from ptoc.interpreter.arguments import is_buffer
from ptoc.interpreter.case import Case
from ptoc.interpreter.hazards.findings import Hazard, note
from ptoc.interpreter.hazards.memory import UB_BYTES
from ptoc.interpreter.kernels import Kernel, functions_of
from ptoc.interpreter.program import MOST_BLOCKS, Program
from ptoc.semantics.scalars import is_scalar_type
from ptoc.support.diagnostics import Diagnostic
from ptoc.support.errors import InputError
from ptoc.support.progress import Progress

__all__ = ["ROUNDING_TOLERANCE", "UntestableError", "Verdict", "find_hazards", "verify"]

ROUNDING_TOLERANCE = 2.0**-6
"""Two units in the last place of bf16, the coarsest type that is computed in."""

OBSERVED = ("all", "gm")

_HAZARD_TRIALS = 3
_SHAPE_STEPS = 50_000


def verify(
    before: Source,
    after: Source,
    *,
    kernel: str | None = None,
    args: Pins | None = None,
    blocks: int | None = None,
    trials: int | None = None,
    seed: int = 0,
    tolerance: float = 0.0,
    observe: str = "all",
    no_alias: bool = False,
    progress: Progress | None = None,
) -> Verdict:
    """Runs each kernel of both modules on the same made-up inputs, and compares GM and UB.

    `args` pins arguments, by position or name. `trials` is the number of inputs to a kernel; by
    default it suits the kernel. With a `tolerance`, a float may differ by that share of the largest
    one that its store wrote, and the data stays near 1. `observe="gm"` ignores what is left in UB.
    With `no_alias`, no two arguments are given the same buffer. Raises `ptoc.Error` if nothing
    could be run.
    """
    check_numbers(blocks, trials, seed, tolerance)
    check_choices(observe, no_alias, progress)
    old, new = Program(load(before)), Program(load(after))
    kernels = kernels_to_test(old, kernel)
    pins = resolve(args, kernels)
    options = Options(
        blocks and int(blocks),
        trials and int(trials),
        int(seed),
        float(tolerance),
        compares_ub=observe == "all",
        may_alias=not no_alias,
        progress=progress,
    )
    subjects = [Subject(old, each) for each in kernels]
    reports = [_report(subject, new, pins[subject.kernel.name], options) for subject in subjects]
    if kernel is None and not _is_renamed(old, new):
        extra = [name for name in new.kernels if name not in functions_of(old.module)]
        reports += [_mismatch(name, "only AFTER has this kernel") for name in extra]
    if not any(report.trials or report.cause for report in reports):
        raise _untestable([report.obstacle for report in reports if report.obstacle])
    return Verdict(reports, list(_remarks(old, new, subjects)) if kernel is None else [])


def find_hazards(source: Source) -> list[Hazard]:
    """The hazards that a few runs of each kernel show, on made-up inputs."""
    program = Program(load(source))
    found: dict[object, Hazard] = {}
    obstacles, ran = [], False
    for kernel in kernels_to_test(program, None):
        if obstacle := _unlaunchable(kernel):
            obstacles.append(obstacle)
            continue
        random = np.random.default_rng(0)
        sampler = Sampler(Subject(program, kernel), {}, None, random, most_steps=MOST_STEPS)
        for _ in range(_HAZARD_TRIALS if sampler.inputs.knobs else 1):
            if (sample := sampler.sample(DataSource.ordinary)) is None:
                too_long = note(kernel.function, f"@{kernel.name} runs too long")
                obstacles.append(sampler.first_failure or too_long)
                break
            ran = True
            for hazard in sample.run.result.hazards:
                found.setdefault((hazard.kind, hazard.op, hazard.other), hazard)
    if not ran:
        raise _untestable(obstacles)
    return list(found.values())


class Shape(NamedTuple):
    scalars: dict[int, int]
    """By position: the arguments that steer, but for the pinned ones."""
    blocks: int


def shapes(
    old: Program, new: Program, kernel: Kernel, pins: dict[int, Any], blocks: int | None
) -> list[Shape]:
    """Cheap launches that are forecast to take each loop and branch each way, and then to meet
    tails and limits. Nothing is run."""
    sides = [Subject(old, kernel), Subject(new, partner_of(kernel, old, new) or kernel)]
    random = np.random.default_rng(0)
    inputs = Inputs(sides, pins, blocks, random)
    search, found = Search(inputs, random, MOST_STEPS), []
    for essential in (True, False):
        while launch := search.reaching_further(_SHAPE_STEPS, essential=essential):
            search.note_success(launch, counts=True)
            found.append(launch.settings)
    found = found or [launch.settings for launch in search.last_resorts()[:1]]
    scalars = ({k: n for k, n in each.items() if isinstance(k, int)} for each in found)
    return list(map(Shape, scalars, map(inputs.blocks, found)))


def verify_case(old: Program, new: Program, case: Case, *, observe: str = "all") -> Verdict:
    """The verdict on one given input."""
    kernel = old.kernel(case.kernel)
    if (partner := partner_of(kernel, old, new)) is None:
        return Verdict([_mismatch(kernel.name, "only BEFORE has this kernel")], [])
    ub = np.zeros(UB_BYTES, np.uint8)
    if case.ub is not None:
        ub[: len(case.ub)] = case.ub
    pins = dict(enumerate(case.args))
    options = Options(case.blocks, trials=1, compares_ub=observe == "all")
    trials = Trials(Subject(old, kernel), Subject(new, partner), pins, options)
    input_ = Input(case.blocks, tuple(as_arguments(pins).values()), Buffer.paged(ub))
    report = trials.report_on(input_)
    if report.obstacle:
        raise _untestable([report.obstacle])
    return Verdict([report], [])


def kernels_to_test(program: Program, name: str | None) -> list[Kernel]:
    if name is None and not program.kernels:
        raise UntestableError("there is no kernel to run", location_of(program.module))
    return list(program.kernels.values()) if name is None else [program.kernel(name)]


def check_numbers(blocks: object, trials: object, seed: object, tolerance: object) -> None:
    for name, value, least in (("blocks", blocks, 1), ("trials", trials, 1), ("seed", seed, 0)):
        is_open = value is None and name != "seed"
        if not (is_open or (isinstance(value, Integral) and int(value) >= least)):
            raise InputError(f"{name} must be a whole number of at least {least}, not {value!r}")
    if isinstance(blocks, Integral) and int(blocks) > MOST_BLOCKS:
        raise InputError(f"blocks must be at most {MOST_BLOCKS}, not {blocks}")
    if not (isinstance(tolerance, Real) and tolerance < 1 and not tolerance < 0):
        raise InputError(f"tolerance must be at least 0 and less than 1, not {tolerance!r}")


def check_choices(observe: object, no_alias: object, progress: object) -> None:
    if not (isinstance(observe, str) and observe in OBSERVED):
        raise InputError(f"observe must be 'all' or 'gm', not {observe!r}")
    if not isinstance(no_alias, bool | np.bool_):
        raise InputError(f"no_alias must be True or False, not {no_alias!r}")
    if not (progress is None or callable(progress)):
        raise InputError(f"progress must be a function of two numbers, not {progress!r}")


def _is_renamed(old: Program, new: Program) -> bool:
    """Two files of one kernel each are compared whatever they call it."""
    return len(old.kernels) == len(new.kernels) == 1 and old.kernels.keys() != new.kernels.keys()


def partner_of(kernel: Kernel, old: Program, new: Program) -> Kernel | None:
    namesake = functions_of(new.module).get(kernel.name)
    return new.kernel() if namesake is None and _is_renamed(old, new) else namesake


def signature_of(kernel: Kernel) -> list[str]:
    """A buffer is only bytes, so its element type does not count."""
    inputs = ["buffer" if is_buffer(type_) else str(type_) for type_ in kernel.argument_types]
    return [*inputs, "->", *map(str, kernel.function.function_type.outputs)]


def _report(before: Subject, new: Program, pins: dict[int, Any], options: Options) -> KernelReport:
    kernel = before.kernel
    partner = partner_of(kernel, before.program, new)
    if partner is None:
        return _mismatch(kernel.name, "only BEFORE has this kernel")
    if signature_of(kernel) != signature_of(partner):
        types = kernel.function.function_type, partner.function.function_type
        return _mismatch(kernel.name, f"BEFORE is {types[0]}, and AFTER is {types[1]}")
    if obstacle := _unlaunchable(kernel) or _ambiguous(kernel) or _ambiguous(partner):
        return KernelReport((f"@{kernel.name}: NOT TESTED", str(obstacle)), obstacle=obstacle)
    try:
        return Trials(before, Subject(new, partner), pins, options).report()
    except MemoryError:
        message = f"@{kernel.name} needs more memory than there is"
        raise UntestableError(message, location_of(kernel.function)) from None


def _unlaunchable(kernel: Kernel) -> Diagnostic | None:
    for type_ in kernel.argument_types:
        if not is_scalar_type(type_):
            return note(kernel.function, f"@{kernel.name} takes {type_}, which no launch can pass")
    return None


def _ambiguous(kernel: Kernel) -> Diagnostic | None:
    if not kernel.shadowed:
        return None
    return note(kernel.shadowed[0], f"@{kernel.name} is defined twice for one kind of core")


def _mismatch(name: str, reason: str) -> KernelReport:
    return KernelReport((f"@{name}: {reason}",), cause="interface")


def _untestable(obstacles: list[Diagnostic]) -> UntestableError:
    first = obstacles[0]
    hint = Diagnostic("note", "if the kernel needs particular arguments or blocks, pin them")
    hints = [] if first.message.startswith(("cannot run", "@")) else [hint]
    message = f"nothing could be tested: {first.message}"
    return UntestableError(message, first.location, [*first.notes, *hints])


def _remarks(old: Program, new: Program, subjects: list[Subject]) -> Iterator[str]:
    if _is_renamed(old, new):
        yield f"AFTER calls the kernel @{new.kernel().name}"
    reached = {function for subject in subjects for function in subject.functions}
    for name, function in functions_of(old.module).items():
        if function.function not in reached:
            yield f"@{name}: NOT TESTED, as no kernel calls it"
