"""The outcome of a comparison: what was found, what was guessed, and what was not reached."""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass
from itertools import groupby

from xdsl.ir import Operation
from xdsl.traits import IsTerminator

from ptoc.dialects.location import location_of
from ptoc.dialects.names import name_of
from ptoc.equivalence.testing._buffers import Buffer
from ptoc.equivalence.testing._inputs import BLOCKS, LOADED, Inputs
from ptoc.equivalence.testing._judge import Cause
from ptoc.equivalence.testing._sampler import Sample
from ptoc.equivalence.testing._steering import Steering, deciding_operands
from ptoc.equivalence.testing._subject import Run, Subject
from ptoc.interpreter.case import Case
from ptoc.support.diagnostics import Diagnostic
from ptoc.support.errors import Error

_SHOWN = 12
_FROM_FLOATS = ("arith.cmpf", "arith.fptosi", "arith.fptoui", "arith.bitcast")
_TRIPS = ("zero trips", "one trip", "several trips")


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


class Coverage:
    """What the real runs of one side have reached."""

    def __init__(self, subject: Subject, steering: Steering) -> None:
        self._steering = steering
        self._missed = {op for op in subject.ops if not op.has_trait(IsTerminator)}
        self._outcomes: dict[Operation, set[int]] = {
            op: set() for op in subject.ops if deciding_operands(op)
        }
        """A loop's trips, up to 2, or a branch's conditions."""

    def add(self, run: Run) -> None:
        executed = run.result.executed
        self._missed.difference_update(executed)
        for loop, trips in run.result.trips:
            self._outcomes[loop].add(min(trips, 2))
        for op, outcomes in self._outcomes.items():
            if op.name == "scf.if" and executed[op]:
                first = op.regions[0].blocks[0].first_op
                taken = executed[first] if first else 0
                outcomes.update([1] * bool(taken) + [0] * (taken < executed[op]))

    def describe(self, side: str) -> Iterator[str]:
        if self._missed:
            yield f"never executed in {side}: {places(self._missed, 'op')}"
        varying = {op: seen for op, seen in self._outcomes.items() if seen and self._varies(op)}
        for trips, words in enumerate(_TRIPS):
            if loops := [op for op in varying if op.name != "scf.if" and trips not in varying[op]]:
                yield f"never ran {words} in {side}: {places(loops, 'loop')}"
        if branches := [op for op in varying if op.name == "scf.if" and len(varying[op]) < 2]:
            yield f"went only one way in {side}: {places(branches, 'condition')}"

    def _varies(self, op: Operation) -> bool:
        """False if constants alone decide it."""
        for value in self._steering.behind(deciding_operands(op)):
            if not isinstance(value.owner, Operation):
                return True
            source = value.owner
            if not source.name.startswith("arith.") or source.name in _FROM_FLOATS:
                return True
        return False


class Guesses:
    """The values that were made up for a kernel's arguments."""

    def __init__(self, subject: Subject, inputs: Inputs) -> None:
        self._arguments, self._inputs = subject.kernel.arguments, inputs
        self._seen: defaultdict[int | str, set[int]] = defaultdict(set)

    def add(self, sample: Sample) -> None:
        for position, value in enumerate(sample.input.args):
            if isinstance(value, Buffer | int):
                self._seen[position].add(value.size if isinstance(value, Buffer) else value)
        for knob in (BLOCKS, LOADED):
            if knob in sample.launch.settings:
                self._seen[knob].add(sample.launch.settings[knob])

    def describe(self, steering_buffers: set[int]) -> Iterator[str]:
        for position, argument in enumerate(self._arguments):
            if position not in self._inputs.pins:
                steers = ", with indices or counts in range" * (position in steering_buffers)
                yield f"{name_of(argument)}: {self._argument(position)}{steers}"
        for knob in (BLOCKS, LOADED):
            if self._seen[knob]:
                yield f"{knob}: {_listed(map(str, sorted(self._seen[knob])))}"

    def _argument(self, position: int) -> str:
        seen = sorted(self._seen[position])
        if position in self._inputs.made_up:
            return " to ".join(map(str, dict.fromkeys((seen[0], seen[-1])))) + " bytes"
        if position in self._inputs.knobs or len(seen) == 1:
            return _listed(map(str, seen))
        return "random and extreme values"


def plural(count: int, noun: str) -> str:
    return f"{count} {noun}{'s' * (count != 1)}"


def tally(reasons: Counter[str]) -> str:
    return ", ".join(f"{count} {reason}" for reason, count in reasons.most_common())


def places(ops: Collection[Operation], noun: str) -> str:
    lines = {place.line for op in ops if (place := location_of(op)) and place.line}
    where = f", at line{'s' * (len(lines) > 1)} {_spans(lines)}" if lines else ""
    return plural(len(ops), noun) + where


def _spans(numbers: Iterable[int]) -> str:
    ordered = enumerate(sorted(set(numbers)))
    runs = [[n for _, n in run] for _, run in groupby(ordered, lambda pair: pair[1] - pair[0])]
    return _listed(f"{run[0]}-{run[-1]}" if len(run) > 1 else str(run[0]) for run in runs)


def _listed(items: Iterable[str]) -> str:
    texts = list(items)
    if len(texts) > _SHOWN:
        texts[_SHOWN - 2 : -2] = ["..."]
    return ", ".join(texts)
