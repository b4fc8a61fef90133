"""What a pass did to a module's modelled cost."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

from xdsl.dialects.builtin import ModuleOp

from ptoc.analysis.structure import walk
from ptoc.dialects.interfaces import is_vector_instruction

if TYPE_CHECKING:
    from ptoc.cost_model.score import Measure


@dataclass(frozen=True)
class Score:
    """One pass. `before` and `after` hold executed instructions and modelled cycles."""

    name: str
    before: "Measure"
    after: "Measure"
    written_before: int
    """The vector instructions in the code, each counted once."""
    written_after: int

    def to_json(self) -> dict[str, object]:
        return {
            "pass": self.name,
            "before": {**self.before.to_json(), "vector_instructions_written": self.written_before},
            "after": {**self.after.to_json(), "vector_instructions_written": self.written_after},
        }


class Scorer:
    """Measures a module once between any two passes."""

    def __init__(self, module: ModuleOp) -> None:
        self._last = _measure(module)

    def score(self, name: str, module: ModuleOp, changed: bool) -> Score:
        before = self._last
        after = self._last = _measure(module) if changed else before
        return Score(name, before[0], after[0], before[1], after[1])


def _measure(module: ModuleOp) -> tuple["Measure", int]:
    from ptoc.cost_model.score import measure

    return measure(module), sum(map(is_vector_instruction, walk(module)))
