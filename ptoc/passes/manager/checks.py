"""Checks that a pass left valid IR, which computes what it did before."""

from xdsl.dialects.builtin import ModuleOp

from ptoc.analysis.structure import walk
from ptoc.dialects.api import verify_module
from ptoc.dialects.build import text_of
from ptoc.support.errors import Error, InputError


class PassError(Error):
    """A pass left invalid IR, or changed what a kernel computes."""


def check_valid(module: ModuleOp, culprit: str) -> None:
    try:
        verify_module(module)
    except InputError as error:
        found = error.diagnostic
        raise PassError(f"{culprit} left invalid IR: {found.message}", found.location) from None


def check_same(before: ModuleOp, after: ModuleOp, name: str, *, may_round: bool) -> None:
    from ptoc.equivalence.testing.api import ROUNDING_TOLERANCE, verify

    tolerance = ROUNDING_TOLERANCE if may_round else 0.0
    for kernel in _kernels_to_check(before, after):
        verdict = verify(before, after, kernel=kernel, tolerance=tolerance)
        if not verdict.same:
            raise PassError(f"pass '{name}' changed what a kernel computes\n{verdict}")


def _kernels_to_check(before: ModuleOp, after: ModuleOp) -> list[str | None]:
    """Each changed kernel by name, so that one that cannot run is an error; None for them all."""
    from ptoc.interpreter.program import Program

    old, new = ([op for op in walk(each) if op.name == "func.func"] for each in (before, after))
    changed = [a for a, b in zip(old, new, strict=False) if not a.is_structurally_equivalent(b)]
    names = dict.fromkeys(text_of(function, "sym_name") for function in changed)
    kernels = names.keys() & Program(before).kernels.keys()
    is_whole = len(old) != len(new) or not names or len(kernels) < len(names)
    return [*(name for name in names if name in kernels), *([None] if is_whole else [])]
