"""`--dead-part-elim`."""

from dataclasses import dataclass
from typing import ClassVar

from xdsl.dialects.builtin import ModuleOp
from xdsl.ir import Operation, SSAValue

from ptoc.analysis.cells import format_cells, is_mask, is_register
from ptoc.analysis.flow import first_passed_operand
from ptoc.analysis.knowledge import Knowledge
from ptoc.analysis.registers.control import Ctrl, CtrlStates
from ptoc.analysis.registers.demand import Demand
from ptoc.analysis.structure import definitions, inputs_of, vector_units, walk
from ptoc.dialects.interfaces import is_vector_instruction
from ptoc.dialects.names import name_of
from ptoc.rewrite.dead_code import remove_dead_code
from ptoc.rewrite.editor import Editor
from ptoc.rewrite.edits import erase_unused
from ptoc.rewrite.guard import rewrite_safely
from ptoc.rewrite.passes import Pass, Remarks
from ptoc.rewrite.synthesis.facts import Facts
from ptoc.rewrite.synthesis.resynthesis import Policy
from ptoc.rewrite.synthesis.sweeps import Sweeper, ends_a_rearrangement, rearranges
from ptoc.semantics.describe import describe
from ptoc.semantics.kinds import Access

_POLICY = Policy(fewer_instructions=True)


@dataclass(frozen=True)
class DeadPartElim(Pass):
    """Remove vector work whose bytes nothing reads, and collapse split, cast and merge trees."""

    name = "dead-part-elim"

    _searches_once: ClassVar[bool] = False

    def run(self, module: ModuleOp, remarks: Remarks) -> None:
        ctrl = CtrlStates(module)
        for unit in vector_units(module):
            account = _Account(unit, ctrl.within(unit)) if remarks.wanted else None
            self._simplify(unit, _Rounds(ctrl.within(unit)))
            if account:
                account.explain(remarks)

    def _simplify(self, unit: Operation, rounds: "_Rounds") -> None:
        inputs = inputs_of(walk(unit))
        remove_dead_code(unit)
        # Each round leaves fewer vector instructions or fewer dead operands, so this ends.
        while rewrite_safely(unit, rounds.run).mark():
            remove_dead_code(unit)
            if self._searches_once and rounds.has_searched:
                break
        erase_unused(inputs)


@dataclass(frozen=True)
class DeadPartElimOnce(DeadPartElim):
    """For `-O`, which comes round again anyway."""

    _searches_once = True


@dataclass
class _Rounds:
    """Each round takes the first kind of step that finds anything, on fresh analyses."""

    ctrl: Ctrl
    has_searched: bool = False

    def run(self, unit: Operation, editor: Editor) -> None:
        start, known = editor.mark(), Knowledge(unit, self.ctrl)
        for op in walk(unit):
            _drop_dead_store(op, known.demand, editor)
            _drop_dead_operands(op, known.demand, editor)
        if editor.mark() > start:
            return
        self.has_searched = True
        sweeper = Sweeper(Facts(known), _POLICY, editor)

        def is_worth_a_search(op: Operation) -> bool:
            return is_vector_instruction(op) and (
                ends_a_rearrangement(op) or sweeper.is_constant(op)
            )

        if not sweeper.by_readers():
            sweeper.by_ops(is_worth_a_search)


def _drop_dead_store(op: Operation, demand: Demand, editor: Editor) -> None:
    store = describe(op) if op.name == "pto.vsts" and not op.results else None
    if isinstance(store, Access) and not demand.of_operand(op, store.registers[0]):
        editor.remove(op)


def _drop_dead_operands(op: Operation, demand: Demand, editor: Editor) -> None:
    """Where an op reads nothing of one operand, it may as well read another twice."""
    if first_passed_operand(op) is not None or not any(map(demand.of, op.results)):
        return
    vectors = [each for each in op.operands if is_register(each) and not is_mask(each)]
    for position, operand in enumerate(op.operands):
        if operand in vectors and not demand.of(operand):
            others = (each for each in vectors if demand.of(each) and each.type == operand.type)
            if (other := next(others, None)) is not None:
                mark = editor.mark()
                editor.set_operand(op, position, other)
                editor.remove_unused(definitions([operand]))
                editor.keep(mark)


class _Account:
    """Made before the rewriting, to say afterwards what went and what had to stay."""

    def __init__(self, unit: Operation, ctrl: Ctrl) -> None:
        self._unit, self._ctrl = unit, ctrl
        demand = Knowledge(unit, ctrl).demand
        self._was_demanded = {op: any(map(demand.of, op.results)) for op in self._instructions()}

    def _instructions(self) -> list[Operation]:
        return list(filter(is_vector_instruction, walk(self._unit)))

    def explain(self, remarks: Remarks) -> None:
        now, demand = dict.fromkeys(self._instructions()), Knowledge(self._unit, self._ctrl).demand
        for op, was_demanded in self._was_demanded.items():
            if op not in now:
                label = f"{op.name} {name_of(op.results[0])}" if op.results else op.name
                why = "no reader needs its result" if op.results else "its mask is never true"
                if was_demanded:
                    why = "its readers get the bytes that they need without it"
                remarks.add(op, f"removed {label}: {why}")
            elif op.results and (rearranges(op) or "part" in op.properties):
                value = next(filter(demand.of, op.results), op.results[0])
                _explain_kept(op, value, demand, remarks)
        for op in now:
            if op not in self._was_demanded:
                remarks.add(op, f"added {op.name}, which gives the demanded bytes for less")


def _explain_kept(op: Operation, value: SSAValue, demand: Demand, remarks: Remarks) -> None:
    if (reader := demand.reader(value)) is not None:
        message = (
            f"kept {op.name} {name_of(value)}: demanded bytes: {format_cells(demand.of(value))}"
        )
        remarks.add(op, message, because=(reader, f"needed by {reader.name}"))
