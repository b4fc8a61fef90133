"""Turns plans into ops."""

from xdsl.dialects.builtin import IndexType
from xdsl.ir import Attribute, Operation, SSAValue

from ptoc.analysis.flow import STRUCTURED
from ptoc.analysis.purity import VIEWS
from ptoc.analysis.scalars.constants import constant_scalar
from ptoc.analysis.structure import ancestors, constant_int, definition
from ptoc.dialects.loops import is_scope
from ptoc.dialects.pto.types import MaskType, PtrType, element_bytes
from ptoc.rewrite.editor import Editor
from ptoc.rewrite.edits import Inserter
from ptoc.rewrite.synthesis._plans import Address, Converted, Literal, Operand, Plan, Step
from ptoc.rewrite.synthesis.facts import Facts
from ptoc.semantics.describe import describe
from ptoc.semantics.kinds import Access


class Emitter:
    """Emits each step once. Constant masks, and constant vectors if asked, go before any loop."""

    def __init__(self, editor: Editor, facts: Facts, hoists_vectors: bool) -> None:
        self._editor, self._facts, self._hoists_vectors = editor, facts, hoists_vectors
        self._emitted: dict[Step, Operation] = {}
        self.left_in_place: list[Step] = []
        """The constants whose operands kept them from leaving a loop."""
        self._views: dict[tuple[SSAValue, Attribute], SSAValue] = {}

    def value(self, plan: Plan, type_: Attribute, at: Operation) -> SSAValue:
        """The register that `plan` gives, as a `type_` that may be used at `at`."""
        source = plan.source
        if not isinstance(source, Step):
            return self._view(source, type_, at)
        op = self._emitted.get(source)
        if op is None or not self._facts.dominance.is_available(op.results[0], at):
            op = self._emitted[source] = self._step(source, at)
        return self._view(op.results[plan.result], type_, at)

    def _step(self, step: Step, at: Operation) -> Operation:
        first = step.operands[0] if step.operands else None
        if isinstance(first, Address):
            at = first.beside
        registers = {
            operand: self.value(operand.plan, operand.type, at)
            for operand in step.operands
            if isinstance(operand, Converted)
        }
        site = at
        if step.is_constant and (
            self._hoists_vectors or isinstance(step.result_types[0], MaskType)
        ):
            site = self._outermost_site(list(registers.values()), at)
            if site is at:
                self.left_in_place.append(step)
        inserter = self._editor.before(site, at)
        operands = [
            value
            for operand in step.operands
            for value in self._operand(operand, registers, inserter)
        ]
        properties = {key: str(value) for key, value in step.properties}
        op = inserter.pto(step.name, operands, step.result_types, **properties)[0].owner
        assert isinstance(op, Operation)
        if isinstance(first, Address) and self._facts.memory:
            self._facts.memory.adopt(op, first)
        self._facts.terms.update(op)
        return op

    def _operand(
        self, operand: Operand, registers: dict[Converted, SSAValue], inserter: Inserter
    ) -> list[SSAValue]:
        if isinstance(operand, Converted):
            return [registers[operand]]
        if isinstance(operand, Literal):
            return [inserter.integer(operand.value, operand.type)]
        if isinstance(operand, Address):
            return address_operands(operand, inserter)
        # Equal constants count as one scalar, so this one may belong to another region.
        if constant_scalar(operand) is not None and not self._reaches(operand, inserter.anchor):
            return [_copy_of(operand, inserter)]
        return [operand]

    def _reaches(self, scalar: SSAValue, at: Operation) -> bool:
        places = [
            at,
            *(op for op in ancestors(at) if is_scope(op) and op.name != "pto.strict_vecscope"),
        ]
        return any(self._facts.dominance.is_available(scalar, place) for place in places)

    def _view(self, value: SSAValue, type_: Attribute, at: Operation) -> SSAValue:
        while value.type != type_ and (view := definition(value, *VIEWS)):
            value = view.operands[0]
        if value.type == type_:
            return value
        known = self._views.get((value, type_))
        if known is None or not self._facts.dominance.is_available(known, at):
            name = "pto.pbitcast" if isinstance(type_, MaskType) else "pto.vbitcast"
            inserter = self._editor.before(self._outermost_site([value], at), at)
            known = self._views[value, type_] = inserter.pto(name, [value], [type_])[0]
            assert isinstance(known.owner, Operation)
            self._facts.terms.update(known.owner)
        return known

    def _outermost_site(self, operands: list[SSAValue], at: Operation) -> Operation:
        for parent in ancestors(at):
            if (
                is_scope(parent)
                or parent.name not in STRUCTURED
                or not all(
                    self._facts.dominance.is_available(operand, parent) for operand in operands
                )
            ):
                break
            at = parent
        return at


def address_operands(address: Address, inserter: Inserter) -> list[SSAValue]:
    """The pointer and the offset. The inserter must stand at `address.beside`, or after it."""
    operands, offset = address.beside.operands, address.shift
    if isinstance(access := describe(address.beside), Access):
        pointer, offset = operands[access.pointer], operands[access.offset]
    else:
        pointer = operands[0]
        # An offset costs less than a pointer of its own.
        if offset is None and (step := definition(pointer, "pto.addptr")):
            pointer, offset = step.operands
    assert isinstance(pointer.type, PtrType)
    elements = address.distance // element_bytes(address.element)
    if pointer.type.element == address.element:
        return [pointer, inserter.offset(offset, elements)]
    if offset is not None and constant_int(offset) != 0:
        step_operands = [pointer, inserter.offset(offset, 0)]
        pointer = inserter.pto("pto.addptr", step_operands, [pointer.type])[0]
    cast = inserter.pto("pto.castptr", [pointer], [PtrType(address.element, "ub")])[0]
    return [cast, inserter.integer(elements, IndexType())]


def _copy_of(constant: SSAValue, inserter: Inserter) -> SSAValue:
    op = definition(constant)
    assert op is not None
    copies = {operand: _copy_of(operand, inserter) for operand in op.operands}
    return inserter.insert(op.clone(copies, clone_name_hints=False)).results[0]
