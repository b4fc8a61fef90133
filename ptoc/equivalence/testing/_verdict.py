"""The outcome of a comparison."""

from dataclasses import dataclass

from ptoc.equivalence.testing._judge import Cause
from ptoc.equivalence.testing._reach import plural
from ptoc.interpreter.case import Case
from ptoc.support.diagnostics import Diagnostic
from ptoc.support.errors import Error


class UntestableError(Error):
    """No kernel could be run on any input."""


@dataclass(frozen=True)
class KernelReport:
    lines: tuple[str, ...]
    trials: int = 0
    cause: Cause | None = None
    case: Case | None = None
    obstacle: Diagnostic | None = None
    """Why no trial ran."""


class Verdict:
    """True if no trial found a difference. `str()` says what was tried, and what was found."""

    def __init__(self, reports: list[KernelReport], remarks: list[str]) -> None:
        self._reports, self._remarks = reports, remarks
        failed = [report for report in reports if report.cause]
        self.same = not failed
        self.trials = sum(report.trials for report in reports)
        """How many inputs both sides ran on, over all kernels."""
        self.cause = failed[0].cause if failed else None
        """What differs first: "bytes", "result", "hazard", "fault" or "interface"."""
        self.case = next((report.case for report in failed if report.case), None)
        """An input that shows it, with `.kernel`, `.args`, `.blocks` and `.ub`."""

    def __bool__(self) -> bool:
        return self.same

    def __repr__(self) -> str:
        return f"<Verdict: {self._summary()}>"

    def __str__(self) -> str:
        lines = [line for report in self._reports for line in report.lines]
        return "\n".join([*lines, *self._remarks, self._summary()])

    def _summary(self) -> str:
        total = len(self._reports)
        if not self.same:
            failed = sum(report.cause is not None for report in self._reports)
            return f"different: {failed} of {total} kernels" if total > 1 else "different"
        tested = sum(report.trials > 0 for report in self._reports)
        kernels = (
            plural(total, "kernel") if tested == total else f"only {tested} of {total} kernels"
        )
        return f"tested {kernels} on {plural(self.trials, 'input')}: no difference found"
