"""The outcome of `ptoc.prove`."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Literal, NamedTuple

from ptoc.equivalence.testing.api import Verdict
from ptoc.support.diagnostics import Diagnostic

Status = Literal["proved", "proved for these shapes", "unknown", "differs"]

_BEST_FIRST: tuple[Status, ...] = ("proved", "proved for these shapes", "unknown", "differs")
_JSON_VERSION = 1


class Shape(NamedTuple):
    """Launches that are proved. An argument that is not named, and `blocks` if None, may be any."""

    kernel: str
    args: Mapping[str, int | float]
    blocks: int | None

    def __str__(self) -> str:
        parts = [f"{name} = {value}" for name, value in self.args.items()]
        if self.blocks is not None:
            parts.append(f"{self.blocks} block{'s' * (self.blocks != 1)}")
        return ", ".join(parts) or "any scalars"


@dataclass(frozen=True)
class KernelProof:
    name: str
    status: Status
    shapes: tuple[Shape, ...] = ()
    assumptions: tuple[str, ...] = ()
    reason: Diagnostic | None = None
    """Why there is no proof, or none for all scalars."""
    verdict: Verdict | None = None
    """What `verify` said, if it shows a difference or is all that there is."""
    remarks: tuple[str, ...] = ()

    def lines(self) -> list[str]:
        status = self.status
        lines = [f"@{self.name}: {status}{', for all data and all scalars' * (status == 'proved')}"]
        lines += [f"  {shape}" for shape in self.shapes]
        lines += [f"  {each}" for each in (*self.assumptions, *self.remarks)]
        if self.reason and status == "unknown":
            lines.append(str(self.reason))
        elif self.reason and status != "differs":
            place = f"{self.reason.location}: " if self.reason.location else ""
            lines.append(f"  not for all scalars: {place}{self.reason.message}")
        if self.verdict is not None:
            lines += ["  so it was tested, as by 'ptoc verify':"] * (status == "unknown")
            lines += str(self.verdict).split("\n")[:-1]
        return lines

    def as_json(self) -> dict[str, Any]:
        reason, verdict = self.reason, self.verdict
        return {
            "name": self.name,
            "status": self.status,
            "shapes": [{"args": _plain(each.args), "blocks": each.blocks} for each in self.shapes],
            "assumptions": list(self.assumptions),
            "reason": reason and reason.message,
            "place": str(reason.location) if reason and reason.location else None,
            "cause": None if verdict is None else verdict.cause,
            "trials": 0 if verdict is None else verdict.trials,
        }


def _plain(args: Mapping[str, int | float]) -> dict[str, int | float | str]:
    """JSON has no infinities and no NaN."""
    return {name: value if value - value == 0 else str(value) for name, value in args.items()}


class Proof:
    """True if the status is `proved` or `proved for these shapes`. `str()` gives the report."""

    def __init__(self, kernels: list[KernelProof], remarks: list[str]) -> None:
        self._kernels, self._remarks = kernels, remarks
        self.status: Status = max((each.status for each in kernels), key=_BEST_FIRST.index)
        """That of the kernel which came out worst."""
        worst = [each for each in kernels if each.status == self.status]
        self.shapes = [shape for each in kernels for shape in each.shapes]
        """For `proved for these shapes`: each has `.kernel`, `.args` and `.blocks`."""
        self.reason = next((each.reason.headline() for each in worst if each.reason), None)
        """The place where a better status was missed, and why."""
        verdicts = (each.verdict for each in worst if each.verdict is not None)
        self.case = next((each.case for each in verdicts if each.case), None)
        """For `differs`: an input that shows it, with `.kernel`, `.args`, `.blocks` and `.ub`."""

    def __bool__(self) -> bool:
        return self.status in _BEST_FIRST[:2]

    def __repr__(self) -> str:
        return f"<Proof: {self.status}>"

    def __str__(self) -> str:
        lines = [line for kernel in self._kernels for line in kernel.lines()]
        return "\n".join([*lines, *self._remarks, self.status])

    def summary(self) -> str:
        """The status and the shapes, on one line."""
        return self.status + (f": {' | '.join(map(str, self.shapes))}" if self.shapes else "")

    def to_dict(self) -> dict[str, Any]:
        """What `ptoc prove --json` prints."""
        kernels = [each.as_json() for each in self._kernels]
        return {"version": _JSON_VERSION, "status": self.status, "kernels": kernels}
