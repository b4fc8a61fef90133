"""What ends an attempt at a proof."""

import time
from math import ceil

from xdsl.ir import Operation

from ptoc.dialects.location import location_of
from ptoc.support.diagnostics import Diagnostic
from ptoc.support.progress import Progress


class NoProofError(Exception):
    """The attempt failed at `op`. That does not show that the kernels differ."""

    def __init__(self, reason: str, op: Operation | None = None) -> None:
        super().__init__(reason)
        self.reason, self.op = reason, op
        self.notes: list[tuple[str, Operation]] = []

    def diagnostic(self) -> Diagnostic:
        notes = tuple(Diagnostic("note", text, location_of(op)) for text, op in self.notes)
        return Diagnostic("note", self.reason, location_of(self.op) if self.op else None, notes)


class UnsupportedError(NoProofError):
    """The prover has no meaning for an op, whatever the scalars are."""


class FaultError(NoProofError):
    """A kernel faults or hangs. Where BEFORE does, there is nothing to prove."""


class UnfitShapeError(NoProofError):
    """These scalars overrun the tiles, or make BEFORE race. Others may still be proved."""


class MismatchError(NoProofError):
    """Both kernels ran, and something that AFTER does has no equal in BEFORE."""


class LimitError(NoProofError):
    """Time or memory ran out."""


class SplitError(NoProofError):
    """The proof needs two cases: one where the cell `condition` is true, and one where not."""

    def __init__(self, condition: int, reason: str, op: Operation | None = None) -> None:
        super().__init__(reason, op)
        self.condition = condition


class Budget:
    """Counts processor time, so that a busy machine gives the same status as an idle one."""

    def __init__(self, seconds: float, progress: Progress | None = None) -> None:
        self.seconds, self._progress = seconds, progress
        self._start = time.process_time()
        self.share = 1.0
        """How much of the time may be gone before the present attempt is given up."""

    @property
    def left(self) -> float:
        return self.share * self.seconds - (time.process_time() - self._start)

    def check(self, op: Operation | None = None) -> None:
        if self._progress:
            used = min(time.process_time() - self._start, self.seconds)
            self._progress(int(used), ceil(self.seconds))
        if self.left <= 0:
            raise LimitError(f"the time limit of {self.seconds:g} seconds is used up", op)
