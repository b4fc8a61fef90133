"""Prepares an op without regions to run on symbols, any number of times."""

from collections.abc import Callable, Iterable, Sequence
from functools import partial
from typing import Any

import numpy as np
from xdsl.ir import Attribute, Operation

from ptoc.dialects.interfaces import has_unknown_option
from ptoc.dialects.pto.types import MaskType, VRegType
from ptoc.equivalence.proving._accesses import ACCESS_HANDLERS, Action
from ptoc.equivalence.proving._core import Core
from ptoc.equivalence.proving._obstacles import FaultError, SplitError, UnsupportedError
from ptoc.equivalence.proving._pipes import pipe_action
from ptoc.equivalence.proving._scalars import Sum
from ptoc.equivalence.proving._vectors import Register, VectorOp, is_known
from ptoc.interpreter.hazards.demand import to_bits, transfer_of
from ptoc.semantics.describe import DESCRIBERS, describe, form_of
from ptoc.semantics.elements import element_of
from ptoc.semantics.evaluate import UndefinedError
from ptoc.semantics.form import Form
from ptoc.semantics.kinds import ALL_CELLS, Access, Lanewise, Semantics, Whole
from ptoc.semantics.scalars import scalar_executor


def prepare(core: Core, op: Operation) -> Action:
    if op.name.startswith("pto.") and has_unknown_option(op):
        raise UnsupportedError(f"the prover does not know all the options of this '{op.name}'")
    if op.name in ACCESS_HANDLERS:
        return ACCESS_HANDLERS[op.name](op)
    if op.name in DESCRIBERS:
        return _vector_action(core, op)
    if op.name == "arith.select":
        return partial(_select, op.results[0].type)
    if execute := scalar_executor(op):
        return _scalar_action(op, execute)
    if action := pipe_action(op):
        return action
    raise UnsupportedError(f"the prover has no meaning for '{op.name}'")


def choose(core: Core, test: int, yes: Any, no: Any, type_: Attribute) -> Any:
    """One of two values of any type, by a cell."""
    if yes is no:
        return yes
    if isinstance(yes, Register):
        width = element_of(type_.element).width if isinstance(type_, VRegType) else 1
        rows = yes.cells.reshape(-1, width), no.cells.reshape(-1, width)
        cells = core.terms.select(np.full(len(rows[0]), test), *rows, isinstance(type_, MaskType))
        if yes.node is None and no.node is None:
            return Register(cells.ravel())
        node = core.scope.register([yes.node, no.node], lambda demand: (demand, demand))
        node.is_choice = True
        return Register(cells.ravel(), node)
    if not isinstance(yes, Sum | int | np.floating):
        raise SplitError(test, f"a run-time condition chooses a value of type {type_}")
    yes, no = (core.scalars.cells(each, type_)[None] for each in (yes, no))
    return core.scalars.value(core.terms.select(np.array([test]), yes, no)[0], type_)


def _select(type_: Attribute, core: Core, test: Any, yes: Any, no: Any) -> Sequence[Any]:
    if isinstance(test, Sum):
        cell = core.scalars.lane(test, 1)
        if (test := core.world.facts.get(cell)) is None:
            return (choose(core, cell, yes, no, type_),)
    return (yes if test else no,)


def _scalar_action(op: Operation, execute: Callable[..., Sequence[Any]]) -> Action:
    divides = "div" in op.name or "rem" in op.name

    def action(core: Core, *operands: Any) -> Sequence[Any]:
        if Sum not in map(type, operands):
            try:
                return execute(*operands)
            except UndefinedError:
                raise FaultError("it divides by zero") from None
        if divides and op.name.endswith("i") and (isinstance(operands[1], Sum) or not operands[1]):
            core.risk(op, ("divisor", operands[1]), "it may divide by zero")
        return core.scalars.run(op, operands)

    return action


def _vector_action(core: Core, op: Operation) -> Action:
    form, semantics = form_of(op), describe(op)
    if semantics is None or isinstance(semantics, Access):
        raise UnsupportedError(f"the prover has no meaning for this form of '{op.name}'")
    vector_op = VectorOp(core.scalars, core.terms, form, semantics)
    demand = _Demand(semantics, form)
    last: list[Any] = [None, None]

    def action(core: Core, *operands: Any) -> Sequence[Any]:
        results = vector_op.run(operands, core.ctrl)
        sources = [operands[position].node for position in demand.registers]
        if not any(sources):
            return [Register(each) if isinstance(each, np.ndarray) else each for each in results]
        return [
            Register(cells, core.scope.register(sources, demand.back(operands, number, cells)))
            for number, cells in enumerate(results)
        ]

    def mask_generator(core: Core, *scalars: Any) -> Sequence[Any]:
        """Loops make the same masks over and over."""
        if scalars != last[0]:
            last[:] = scalars, action(core, *scalars)
        return list(last[1])

    is_generator = isinstance(form.results[0], MaskType) and not demand.registers
    return mask_generator if is_generator else action


class _Demand:
    """Which cells of an op's operands a result's cells can depend on, whatever the data."""

    def __init__(self, semantics: Semantics, form: Form) -> None:
        self._transfer, self._form = transfer_of(semantics, form), form
        self.registers = self._transfer.registers
        permutes = isinstance(semantics, Whole) and semantics.permutes
        self._steering = [
            position
            for position, type_ in enumerate(form.operands)
            if isinstance(type_, MaskType) or (permutes and position)
        ]
        self._is_whole = isinstance(semantics, Whole)
        self._is_logic = isinstance(semantics, Lanewise) and semantics.key == (form.name,)

    def back(
        self, operands: Sequence[Any], number: int, result: Any
    ) -> Callable[[int], Iterable[int]] | None:
        """None if any cell may matter."""
        is_sure = all(is_known(operands[position]) for position in self._steering)
        if self._is_logic and not is_sure:
            unsure = to_bits(result > 1)
            return lambda demand: [demand & unsure] * len(self.registers)
        if self._is_whole and not is_sure:
            return None
        # A lane under a mask bit that is a symbol may be on, and may be off.
        cases = [self._steer(operands, bit) for bit in ((1,) if is_sure else (0, 1))]
        back = self._transfer.back

        def either(demand: int) -> Iterable[int]:
            first, last = (back(cases[at], number, demand & ALL_CELLS) for at in (0, -1))
            return [one | other for one, other in zip(first, last, strict=True)]

        return partial(back, cases[0], number) if is_sure else either

    def _steer(self, operands: Sequence[Any], bit: int) -> tuple[Any, ...]:
        values = list(operands)
        for position in self._steering:
            value, type_ = operands[position], self._form.operands[position]
            if isinstance(type_, MaskType):
                values[position] = value.cells != 0 if bit else value.cells == 1
            elif isinstance(value, Register):
                values[position] = value.concrete(type_)
        return self._transfer.steering(values, [operands[each].node for each in self.registers])
