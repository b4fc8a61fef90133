"""`--dead-part-elim`."""

from dataclasses import dataclass

from xdsl.ir import Operation, SSAValue

from ptoc.analysis.cells import format_cells, is_mask, is_register
from ptoc.analysis.flow import first_passed_operand
from ptoc.analysis.knowledge import Knowledge
from ptoc.analysis.registers.demand import Demand
from ptoc.analysis.structure import definitions, walk
from ptoc.dialects.interfaces import is_vector_instruction
from ptoc.dialects.names import name_of
from ptoc.rewrite.context import PassContext
from ptoc.rewrite.dead_code import remove_dead_code
from ptoc.rewrite.editor import Editor
from ptoc.rewrite.passes import ScopePass
from ptoc.rewrite.remarks import Remarks
from ptoc.rewrite.synthesis.facts import Facts
from ptoc.rewrite.synthesis.resynthesis import Policy
from ptoc.rewrite.synthesis.sweeps import Sweeper, ends_a_rearrangement, rearranges
from ptoc.semantics.describe import describe
from ptoc.semantics.kinds import Access

_POLICY = Policy(fewer_instructions=True)


@dataclass(frozen=True)
class DeadPartElim(ScopePass):
    """Remove vector work whose bytes nothing reads, and collapse split, cast and merge trees."""

    name = "dead-part-elim"

    once: bool = False
    """Searches only once. `-O` does that, as it comes round again anyway."""

    takes_loose_code = True

    @classmethod
    def for_pipeline(cls) -> "DeadPartElim":
        return cls(once=True)

    def run_on(self, scope: Operation, cx: PassContext) -> None:
        editor = cx.editor
        before = _instructions(scope, cx.get(Knowledge).demand) if cx.remarks.wanted else {}
        remove_dead_code(scope, editor)
        # Each round leaves fewer vector instructions or fewer dead operands, so this ends.
        while (pruned := _prune(cx)) or _search(cx):
            remove_dead_code(scope, editor)
            if self.once and not pruned:
                break
        if cx.remarks.wanted:
            _explain(before, cx)


def _prune(cx: PassContext) -> bool:
    start, demand = cx.editor.mark(), cx.get(Knowledge).demand
    for op in walk(cx.root):
        _drop_dead_store(op, demand, cx.editor)
        _drop_dead_operands(op, demand, cx.editor)
    return cx.editor.mark() > start


def _search(cx: PassContext) -> bool:
    sweeper = Sweeper(Facts(cx.get(Knowledge)), _POLICY, cx.editor)

    def is_worth_a_search(op: Operation) -> bool:
        return is_vector_instruction(op) and (ends_a_rearrangement(op) or sweeper.is_constant(op))

    return sweeper.by_readers() or sweeper.by_ops(is_worth_a_search)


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


def _instructions(scope: Operation, demand: Demand) -> dict[Operation, bool]:
    """Each with whether any of its bytes is demanded."""
    instructions = filter(is_vector_instruction, walk(scope))
    return {op: any(map(demand.of, op.results)) for op in instructions}


def _explain(before: dict[Operation, bool], cx: PassContext) -> None:
    demand = cx.get(Knowledge).demand
    now = _instructions(cx.root, demand)
    for op, was_demanded in before.items():
        if op not in now:
            label = f"{op.name} {name_of(op.results[0])}" if op.results else op.name
            why = "no reader needs its result" if op.results else "its mask is never true"
            if was_demanded:
                why = "its readers get the bytes that they need without it"
            cx.editor.remark(op, f"removed {label}: {why}")
        elif op.results and (rearranges(op) or "part" in op.properties):
            value = next(filter(demand.of, op.results), op.results[0])
            _explain_kept(op, value, demand, cx.remarks)
    for op in now:
        if op not in before:
            cx.editor.remark(op, f"added {op.name}, which gives the demanded bytes for less")


def _explain_kept(op: Operation, value: SSAValue, demand: Demand, remarks: Remarks) -> None:
    if (reader := demand.reader(value)) is not None:
        message = (
            f"kept {op.name} {name_of(value)}: demanded bytes: {format_cells(demand.of(value))}"
        )
        remarks.add(op, message, because=(reader, f"needed by {reader.name}"))
