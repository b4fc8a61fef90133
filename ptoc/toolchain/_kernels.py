"""Optimizes a lowered file kernel by kernel, so that trouble in one leaves the rest optimized."""

from collections.abc import Iterator, Sequence

from xdsl.dialects.builtin import ModuleOp

from ptoc.analysis.structure import functions_to_optimize, walk
from ptoc.dialects.api import parse_text, print_module
from ptoc.dialects.pto.isa.scalar import KERNEL_MARKS
from ptoc.equivalence.testing.api import UntestableError, find_hazards, verify
from ptoc.interpreter.hazards.findings import Hazard
from ptoc.passes.manager.api import run_step
from ptoc.passes.manager.history import Measured
from ptoc.passes.manager.runner import PassManager, Settings
from ptoc.passes.manager.steps import Level, Step, make_steps
from ptoc.rewrite.context import Options
from ptoc.semantics.flags import Flag, Lock, sync_of
from ptoc.support.errors import Error
from ptoc.toolchain._cache import Request, Result
from ptoc.toolchain._groups import Group, groups_of
from ptoc.toolchain._units import OPT_OUT
from ptoc.toolchain.reason import reason_for

_SYNC_FAULTS = ("race", "flag", "lock", "early-wait")
_FAULTS = (*_SYNC_FAULTS, "mem-bar", "misaligned", "reserved", "unwritten")
"""The other kinds of hazard say more about the made-up inputs than about the kernel."""


def optimize_kernels(request: Request) -> Result:
    # Generic form goes back as it came, as custom syntax differs between versions of PTOAS.
    is_generic = '"builtin.module"' in request.lowered
    module, result = parse_text(request.lowered, request.name, trusted=is_generic), Result()
    steps = make_steps(request.passes or ["O"], {})
    open_to_change = functions_to_optimize(module)
    for group in groups_of(module):
        bodies = [function for function in group.functions if not function.is_declaration]
        if any(f not in open_to_change or f.sym_name.data in request.opted_out for f in bodies):
            result.notes.append(f"{group}: skipped, as {OPT_OUT} asks")
            continue
        try:
            _optimize_group(module, group, steps, request, result)
        except Exception as error:  # Not even a bug in ptoc may break a build that worked.
            result.failures.append(f"{group}: {reason_for(error)}")
    result.text = print_module(module, generic=is_generic)
    return result


def optimize(module: ModuleOp, steps: Sequence[Step], settings: Settings) -> ModuleOp:
    manager = PassManager(module.clone(), settings)
    for step in steps:
        run_step(manager, step)
    manager.finish()
    return manager.module


def _optimize_group(
    module: ModuleOp, group: Group, steps: Sequence[Step], request: Request, result: Result
) -> None:
    before, remarks = group.extract(module), []
    if (faults := _faults(before)) is None:
        remarks.append("not checked for hazards, as the interpreter cannot run it")
    elif request.expects_sync:
        _check_synchronized(before, faults)
    if caution := _reason_to_keep_pipes(group, faults or [], request):
        steps = [Level("O", 2) if step == Level("O3", 3) else step for step in steps]
        remarks.append(f"copies, flags and buffers stay in place, as {caution}")
    options = Options(no_alias=request.no_alias)
    remaining = faults
    try:
        after = optimize(before, steps, Settings(options, keeps_pipes=bool(caution)))
        if request.verify:
            _check_same(before, after, steps, request)
            remarks.append("verified")
        if request.prove:
            remarks.append(_prove_same(before, after, steps, request))
        score = _score(before, after)
        remaining = _faults(after) if faults else faults
    finally:
        result.notes += (f"{group}: {line}" for line in _describe_faults(faults or [], remaining))
    group.replace_with(after)
    result.scores.append(f"{group}: {'; '.join([score, *remarks])}")


def _faults(module: ModuleOp) -> list[Hazard] | None:
    try:
        return [hazard for hazard in find_hazards(module) if hazard.kind in _FAULTS]
    except UntestableError:
        return None


def _check_synchronized(module: ModuleOp, faults: Sequence[Hazard]) -> None:
    """A race and no flag at all is the only sign that the lowering run missed the function."""
    races = [hazard.diagnostic for hazard in faults if hazard.kind == "race"]
    if races and not any(isinstance(sync_of(op), Flag | Lock) for op in walk(module)):
        raise Error(
            f"the lowered kernel lacks synchronization: {races[0].message}", races[0].location
        )


def _reason_to_keep_pipes(group: Group, faults: Sequence[Hazard], request: Request) -> str | None:
    if any(hazard.kind in _SYNC_FAULTS for hazard in faults):
        return "its synchronization has a fault"
    is_entry = any(mark in each.attributes for each in group.functions for mark in KERNEL_MARKS)
    return "another module may call it" if request.has_peers and not is_entry else None


def _check_same(before: ModuleOp, after: ModuleOp, steps: Sequence[Step], request: Request) -> None:
    verdict = verify(before, after, observe=_observed(steps))
    if not verdict:
        raise Error(f"the optimized kernel differs from the original\n{verdict}")


def _prove_same(before: ModuleOp, after: ModuleOp, steps: Sequence[Step], request: Request) -> str:
    from ptoc.equivalence.proving.api import prove

    proof = prove(before, after, observe=_observed(steps), no_alias=request.no_alias)
    if not proof:
        raise Error(f"the optimized kernel is not proved equal to the original\n{proof}")
    return proof.summary()


def _observed(steps: Sequence[Step]) -> str:
    frees_ub = any(step.name == "O3" or getattr(step, "changes_ub", False) for step in steps)
    return "gm" if frees_ub else "all"


def _describe_faults(faults: Sequence[Hazard], remaining: Sequence[Hazard] | None) -> Iterator[str]:
    for kind in dict.fromkeys(hazard.kind for hazard in faults):
        first, *others = (hazard.diagnostic for hazard in faults if hazard.kind == kind)
        is_repaired = remaining is not None and all(hazard.kind != kind for hazard in remaining)
        more = f", and {len(others)} more" if others else ""
        yield (
            f"a fault in ptoas's output, {'repaired' if is_repaired else 'not repaired'}: "
            f"{first.location}: {first.message}{more}"
        )


def _score(old: ModuleOp, new: ModuleOp) -> str:
    score = Measured.of(old, Options()).score("ptoc-ptoas", Measured.of(new, Options()))
    before, after = score.before, score.after
    written = f"vector instructions {score.written_before} -> {score.written_after}"
    if not before.cycles:
        return written
    return (
        f"{written}, modelled vector cycles {before.vector_cycles:.0f} -> "
        f"{after.vector_cycles:.0f}, modelled cycles {before.cycles:.0f} -> {after.cycles:.0f}"
    )
