"""`ptoc-opt --prove`: proves that the recorded steps kept what each kernel computes."""

from collections.abc import Container, Iterator, Sequence
from itertools import pairwise

from ptoc.equivalence.proving.api import Proof, prove
from ptoc.interpreter.program import Program
from ptoc.passes.manager.checks import PassError, check_steps, check_valid
from ptoc.passes.manager.history import Record


def prove_steps(
    records: Sequence[Record], no_alias: bool, scratch: Container[str | None]
) -> list[str]:
    """Gives a line for each kernel and each stretch of steps. Raises PassError if one has no proof.

    A step that may round is outside any proof, and is tested. The kernels named in `scratch` are
    compared in GM alone.
    """
    rounding = [at for at, record in enumerate(records) if at and record.may_round]
    cuts = sorted({0, len(records) - 1, *rounding, *(at - 1 for at in rounding)})
    lines = []
    for first, last in pairwise(cuts):
        steps = records[first : last + 1]
        if last in rounding and steps[0].state != steps[-1].state:
            check_steps(steps, no_alias, scratch)
            lines.append(f"'{steps[-1].name}' may round, so it is outside the proof: it was tested")
        else:
            said = f"{_span(steps)}: " if rounding else ""
            lines += [said + line for line in _prove_each_kernel(steps, no_alias, scratch)]
    return lines


def _span(steps: Sequence[Record]) -> str:
    return " to ".join(dict.fromkeys(f"'{step.name}'" for step in (steps[1], steps[-1])))


def _prove_each_kernel(
    steps: Sequence[Record], no_alias: bool, scratch: Container[str | None]
) -> Iterator[str]:
    check_valid(steps[-1].module(), f"pass '{steps[-1].name}'")
    for name in Program(steps[0].module()).kernels:
        observe = "gm" if name in scratch else "all"

        def between(start: Record, end: Record, name: str = name, observe: str = observe) -> Proof:
            modules = start.module(), end.module()
            return prove(*modules, kernel=name, observe=observe, no_alias=no_alias)

        if whole := between(steps[0], steps[-1]):
            yield f"@{name}: {whole.summary()}"
            continue
        # Small steps are easier, and show which pass is at fault.
        shapes = None
        for start, end in pairwise(steps):
            proof = whole if len(steps) == 2 else between(start, end)
            if not proof:
                verb = "changed" if proof.status == "differs" else "is not proved to keep"
                raise PassError(f"pass '{end.name}' {verb} what a kernel computes\n{proof}")
            if proof.shapes:
                shapes = [each for each in proof.shapes if shapes is None or each in shapes]
        if whole.status == "differs" or shapes == []:
            raise PassError(f"the passes are not proved to keep what a kernel computes\n{whole}")
        listed = f" for these shapes: {' | '.join(map(str, shapes))}" if shapes else ""
        yield f"@{name}: proved{listed} (step by step)"
