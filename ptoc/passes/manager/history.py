"""The code after each step of a run. Scores are worked out from it when they are read."""

from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from typing import TYPE_CHECKING, NamedTuple, cast

from xdsl.dialects.builtin import ModuleOp

from ptoc.analysis.manager import AnalysisManager
from ptoc.analysis.structure import vector_scopes, walk
from ptoc.dialects.interfaces import is_vector_instruction
from ptoc.dialects.location import location_of
from ptoc.rewrite.context import Options
from ptoc.rewrite.remarks import Remarks
from ptoc.rewrite.snapshot import Snapshot, snapshot
from ptoc.support.diagnostics import Diagnostic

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


class Measured(NamedTuple):
    measure: "Measure"
    written: int

    @staticmethod
    def of(module: ModuleOp, options: Options) -> "Measured":
        from ptoc.cost_model.score import measure

        measured = measure(module, **options.launch(module))
        return Measured(measured, sum(map(is_vector_instruction, walk(module))))

    def score(self, name: str, after: "Measured") -> Score:
        return Score(name, self.measure, after.measure, self.written, after.written)


class Record(NamedTuple):
    name: str
    state: Snapshot | None
    """The module after the step; None if nobody will ask."""
    may_round: bool = False
    is_named: bool = False
    """The user asked for this very pass, so no trial has judged it."""

    def module(self) -> ModuleOp:
        assert self.state is not None
        return cast(ModuleOp, self.state.build())


class History:
    def __init__(self, module: ModuleOp, analyses: AnalysisManager, *, is_kept: bool) -> None:
        self._module, self._analyses, self.is_kept = module, analyses, is_kept
        self.records = [Record("input", self.state())]

    def state(self) -> Snapshot | None:
        return self._analyses.get(snapshot, self._module) if self.is_kept else None

    def add(self, record: Record) -> None:
        self.records.append(record)

    def amend(self, *, is_named: bool = False) -> None:
        """Counts what has changed since the last step as part of it."""
        self.records[-1] = self.records[-1]._replace(state=self.state(), is_named=is_named)

    def since(self, count: int) -> list[Record]:
        """The steps after the first `count` records, with the state that they started from."""
        return self.records[count - 1 :]


class Outcome:
    """What a run has to tell."""

    def __init__(
        self, history: History, remarks: Remarks, warnings: list[Diagnostic], options: Options
    ) -> None:
        self._records = list(history.records) if history.is_kept else []
        self._remarks, self._warnings, self._options = remarks, warnings, options
        self._measured: dict[int, Measured] = {}

    @cached_property
    def scores(self) -> list[Score]:
        return [self._score(*pair) for pair in pairwise(self._records)]

    @cached_property
    def warnings(self) -> list[Diagnostic]:
        """The remarks that a command prints unasked."""
        named = [pair for pair in pairwise(self._records) if pair[1].is_named]
        slower = (self._if_slower(*pair) for pair in named if pair[0].state is not pair[1].state)
        return list(dict.fromkeys([*self._warnings, *filter(None, slower)]))

    @cached_property
    def remarks(self) -> list[Diagnostic]:
        return list(dict.fromkeys([*self._remarks.diagnostics, *self.warnings]))

    def _score(self, before: Record, after: Record) -> Score:
        for record in (before, after):
            if id(record.state) not in self._measured:
                self._measured[id(record.state)] = Measured.of(record.module(), self._options)
        return self._measured[id(before.state)].score(after.name, self._measured[id(after.state)])

    def _if_slower(self, before: Record, after: Record) -> Diagnostic | None:
        score = self._score(before, after)
        if score.after.cycles <= score.before.cycles:
            return None
        module = after.module()
        cycles = f"{score.before.cycles:.0f} to {score.after.cycles:.0f} cycles"
        place = location_of(next(iter(vector_scopes(module)), module))
        return Diagnostic("remark", f"pass '{score.name}' is modelled slower: {cycles}", place)
