"""Checks that a pass left valid IR, which computes what it did before."""

from collections.abc import Container, Sequence
from itertools import pairwise

from xdsl.dialects.builtin import ModuleOp

from ptoc.analysis.structure import walk
from ptoc.dialects.api import verify_module
from ptoc.dialects.build import text_of
from ptoc.passes.manager.history import Record
from ptoc.support.errors import Error, InputError


class PassError(Error):
    """A pass left invalid IR, or changed what a kernel computes."""


def check_valid(module: ModuleOp, culprit: str) -> None:
    try:
        verify_module(module)
    except InputError as error:
        found = error.diagnostic
        raise PassError(f"{culprit} left invalid IR: {found.message}", found.location) from None


def check_steps(records: Sequence[Record], no_alias: bool, scratch: Container[str | None]) -> None:
    """Tests the last record against the first, and only then looks for the step that is at fault.

    A step that may round is tested apart, so that its tolerance hides nothing else. The kernels
    named in `scratch` are compared in GM alone.
    """
    rounding = [at for at, record in enumerate(records) if at and record.may_round]
    cuts = sorted({0, len(records) - 1, *rounding, *(at - 1 for at in rounding)})
    for first, last in pairwise(cuts):
        if failure := _difference(records[first], records[last], no_alias, scratch):
            culprit = records[last]
            for record in records[first + 1 : last]:
                if earlier := _difference(records[first], record, no_alias, scratch):
                    culprit, failure = record, earlier
                    break
            raise PassError(f"pass '{culprit.name}' changed what a kernel computes\n{failure}")


def _difference(
    start: Record, end: Record, no_alias: bool, scratch: Container[str | None]
) -> str | None:
    from ptoc.equivalence.testing.api import ROUNDING_TOLERANCE, verify

    if start.state == end.state:
        return None
    before, after = start.module(), end.module()
    check_valid(after, f"pass '{end.name}'")
    for kernel in _kernels_to_check(before, after):
        verdict = verify(
            before,
            after,
            kernel=kernel,
            tolerance=ROUNDING_TOLERANCE if end.may_round else 0.0,
            observe="gm" if kernel in scratch else "all",
            no_alias=no_alias,
        )
        if not verdict.same:
            return str(verdict)
    return None


def _kernels_to_check(before: ModuleOp, after: ModuleOp) -> list[str | None]:
    """Each changed kernel by name, so that one that cannot run is an error; None for them all."""
    from ptoc.interpreter.program import Program

    old, new = ([op for op in walk(each) if op.name == "func.func"] for each in (before, after))
    changed = [a for a, b in zip(old, new, strict=False) if not a.is_structurally_equivalent(b)]
    names = dict.fromkeys(text_of(function, "sym_name") for function in changed)
    kernels = names.keys() & Program(before).kernels.keys()
    is_whole = len(old) != len(new) or not names or len(kernels) < len(names)
    return [*(name for name in names if name in kernels), *([None] if is_whole else [])]
