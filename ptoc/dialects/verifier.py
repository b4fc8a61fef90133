"""Checks a whole module: each op's form, its place, dominance, control flow and symbols."""

import re
from collections.abc import Hashable
from dataclasses import dataclass, replace

from xdsl.dialects.builtin import (
    FunctionType,
    ModuleOp,
    StringAttr,
    SymbolRefAttr,
    UnregisteredOp,
)
from xdsl.ir import Block, Operation, OpResult, Region, SSAValue
from xdsl.traits import IsolatedFromAbove, IsTerminator, NoTerminator
from xdsl.utils.exceptions import VerifyException

from ptoc.dialects.host.rules import HOST_RULES, require_types
from ptoc.dialects.location import position_of
from ptoc.dialects.loops import is_scope
from ptoc.dialects.names import name_of
from ptoc.dialects.pto.isa.checks import require
from ptoc.dialects.pto.ops import TableOp, form_of
from ptoc.dialects.pto.type_queries import is_register_type
from ptoc.dialects.surroundings import ancestors
from ptoc.support.diagnostics import Diagnostic, Location
from ptoc.support.errors import InputError

_MAX_CACHED_FORMS = 1 << 15
_legal_forms: set[Hashable] = set()

_CALLS = ("func.call", "pto.simt_launch")


def form_error(op: Operation, *, in_vecscope: bool) -> str | None:
    """What is wrong with the op's types or properties, whatever its operands and its place."""
    # All that an op's own verifier looks at, so that one verdict serves every op of this form.
    key = (
        type(op),
        in_vecscope,
        len(op.results),
        len(op.successors),
        len(op.regions) and tuple(len(region.blocks) for region in op.regions),
        *[value.type for value in (*op.operands, *op.results)],
        *op.properties.items(),
    )
    if key in _legal_forms:
        return None
    if error := _own_error(op, late=in_vecscope):
        return error
    if len(_legal_forms) < _MAX_CACHED_FORMS:
        _legal_forms.add(key)
    return None


def _own_error(op: Operation, *, late: bool = False) -> str | None:
    try:
        op.verify_()
        if late and isinstance(op, TableOp):
            for check in op.spec.late_checks:
                check(form_of(op))
    except Exception as error:  # xDSL's verifiers raise all kinds, down to a bare Exception.
        message = re.sub(r" at positions? [\d to]+ does not verify:\s*", ": ", str(error))
        return " ".join(message.split()) or "is malformed"
    return None


@dataclass(frozen=True)
class _Surroundings:
    visible: dict[SSAValue, Operation | None]
    """The values that dominate this point, each with the vecscope that it was made in."""
    symbols: dict[str, Operation]
    vecscope: Operation | None = None


def verify_module(module: ModuleOp) -> None:
    """Raises InputError at the first op that PTOAS would refuse."""
    _verify(module, _Surroundings({}, {}))


def _verify(op: Operation, around: _Surroundings) -> None:
    try:
        _check_operands(op, around)
        # xDSL checks isolation and symbols with the outer op, which is the wrong place to report.
        inside_first = bool(op.regions) and _is_isolated(op)
        if inside_first:
            _verify_regions(op, around)
        _check_op(op, around)
        if op.regions and not inside_first:
            _verify_regions(op, around)
    except VerifyException as error:
        raise InputError(f"'{op.name}' op {error}", _nearest_location(op)) from None


def _nearest_location(op: Operation) -> Location | None:
    return next(filter(None, map(position_of, (op, *ancestors(op)))), None)


def _check_operands(op: Operation, around: _Surroundings) -> None:
    visible, vecscope = around.visible, around.vecscope
    for value in op.operands:
        if value not in visible:
            raise _not_dominated(op, value)
        if vecscope and visible[value] is not vecscope and _is_made_in_registers(value):
            raise VerifyException(
                f"uses {name_of(value)}, which is made outside this vecscope; "
                "vectors, masks and align states cannot enter or leave one"
            )


def _is_made_in_registers(value: SSAValue) -> bool:
    return (
        is_register_type(value.type)
        and isinstance(value, OpResult)
        and isinstance(value.op, TableOp)
    )


def _not_dominated(op: Operation, value: SSAValue) -> InputError:
    place = position_of(value.op) if isinstance(value, OpResult) else None
    return InputError(
        f"'{op.name}' op uses {name_of(value)} where it is not defined",
        _nearest_location(op),
        [Diagnostic("note", "it is defined here", place)] if place else [],
    )


def _check_op(op: Operation, around: _Surroundings) -> None:
    if isinstance(op, TableOp):
        _check_table_op(op, around.vecscope)
    elif op.name.startswith("arith."):
        _raise_if(form_error(op, in_vecscope=False))
    elif op.name != "func.call" and not isinstance(op, UnregisteredOp):
        _raise_if(_own_error(op))
    if op.name in _CALLS:
        _check_call(op, around.symbols)
    elif op.name in HOST_RULES:
        HOST_RULES[op.name](op)
    if op.successors:
        require(op.next_op is None, "branches, so it must end its block")
        require(all(block.prev_block for block in op.successors), "cannot branch to an entry block")


def _raise_if(error: str | None) -> None:
    if error:
        raise VerifyException(error)


def _check_table_op(op: TableOp, vecscope: Operation | None) -> None:
    spec = op.spec
    # PTOAS draws a vecscope around vector code that has none, and validates that too.
    validated = vecscope is not None or any(map(_is_made_in_registers, op.operands))
    _raise_if(form_error(op, in_vecscope=validated))
    if spec.scope:
        inside = isinstance(vecscope, TableOp)
        require(inside == (spec.scope == "inside"), f"must be {spec.scope} a pto.vecscope")
    for check in spec.place_checks:
        check(op)


def _check_call(op: Operation, symbols: dict[str, Operation]) -> None:
    """xDSL would search the whole module for each call."""
    symbol = op.properties.get("callee")
    name = symbol.root_reference.data if isinstance(symbol, SymbolRefAttr) else ""
    signature = symbols[name].properties.get("function_type") if name in symbols else None
    if not isinstance(signature, FunctionType):
        raise VerifyException(f"calls @{name}, which is not a function of this module")
    require(not op.regions, "takes no region")
    require(symbol == SymbolRefAttr(name), "cannot call into another module")
    # A launch takes its three dimensions first.
    arguments = op.operand_types[3:] if op.name == "pto.simt_launch" else op.operand_types
    require_types("passes", arguments, signature.inputs.data)
    require_types("returns", op.result_types, signature.outputs.data)


def _is_isolated(op: Operation) -> bool:
    return op.has_trait(IsolatedFromAbove, value_if_unregistered=False)


def _verify_regions(op: Operation, around: _Surroundings) -> None:
    if _is_isolated(op):
        around = replace(around, visible={})
    if isinstance(op, ModuleOp):
        around = replace(around, symbols=_symbol_table(op))
    if is_scope(op):
        require(around.vecscope is None, "cannot be inside another vecscope")
        around = replace(around, vecscope=op)
    for region in op.regions:
        if len(region.blocks) == 1:
            _verify_block(region.block, op, around)
        elif region.blocks:
            _verify_graph(region, op, around)


def _symbol_table(module: ModuleOp) -> dict[str, Operation]:
    symbols: dict[str, Operation] = {}
    for op in (op for region in module.regions for block in region.blocks for op in block.ops):
        name = op.properties.get("sym_name")
        if isinstance(name, StringAttr) and symbols.setdefault(name.data, op) is not op:
            first = Diagnostic("note", "it is first defined here", position_of(symbols[name.data]))
            raise InputError(f"redefinition of @{name.data}", position_of(op), [first])
    return symbols


def _values_in(block: Block) -> list[SSAValue]:
    return [*block.args, *(result for op in block.ops for result in op.results)]


def _verify_block(block: Block, owner: Operation, around: _Surroundings) -> None:
    visible = around.visible
    size_before = len(visible)
    visible.update(dict.fromkeys(block.args, around.vecscope))
    for op in block.ops:
        _verify(op, around)
        for result in op.results:
            visible[result] = around.vecscope
        if op.next_op is not None and not isinstance(op, TableOp) and _is_terminator(op):
            raise InputError(f"'{op.name}' op must end its block", _nearest_location(op))
    while len(visible) > size_before:
        visible.popitem()
    if not owner.has_trait(NoTerminator):
        last = block.last_op
        require(
            last and last.has_trait(IsTerminator), "has a block that does not end in a terminator"
        )


def _is_terminator(op: Operation) -> bool:
    return op.has_trait(IsTerminator, value_if_unregistered=False)


def _verify_graph(region: Region, owner: Operation, around: _Surroundings) -> None:
    """A region of several blocks: each sees the values of those that dominate it."""
    from xdsl.irdl.dominance import DominanceInfo

    dominance = DominanceInfo(region)
    for block in region.blocks:
        visible = dict(around.visible)
        for other in region.blocks:
            if dominance.strictly_dominates(other, block):
                visible.update(dict.fromkeys(_values_in(other), around.vecscope))
        _verify_block(block, owner, replace(around, visible=visible))
