"""Checks a whole module: each op's form, its place, dominance, control flow and symbols."""

import re
from collections.abc import Hashable, Sequence
from dataclasses import dataclass, replace

from xdsl.dialects.builtin import (
    FunctionType,
    ModuleOp,
    StringAttr,
    SymbolRefAttr,
    UnregisteredOp,
    i1,
)
from xdsl.ir import Attribute, Block, Operation, OpResult, Region, SSAValue
from xdsl.traits import IsolatedFromAbove, IsTerminator, NoTerminator
from xdsl.utils.exceptions import VerifyException

from ptoc.dialects._isa._checks import ancestors, require
from ptoc.dialects._location import location_of
from ptoc.dialects._names import name_of
from ptoc.dialects._ops import TableOp, form_of
from ptoc.dialects._types import AlignType, MaskType, VRegType
from ptoc.support._diagnostics import Diagnostic, Location
from ptoc.support._errors import InputError

_MAX_CACHED_FORMS = 1 << 15
_legal_forms: set[Hashable] = set()

_CALLS = ("func.call", "pto.simt_launch")


def form_error(op: Operation, *, in_vecscope: bool) -> str | None:
    """What is wrong with the op's types or properties, whatever its operands and its place."""
    key = (
        type(op),
        in_vecscope,
        len(op.results),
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


def is_vecscope(op: Operation) -> bool:
    return op.name in ("pto.vecscope", "pto.strict_vecscope") or (
        op.name == "scf.for" and "llvm.loop.aivector_scope" in op.attributes
    )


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
        _check_op(op, around)
        if op.regions:
            _verify_regions(op, around)
            _check_control_flow(op)
    except VerifyException as error:
        raise InputError(f"'{op.name}' op {error}", _nearest_location(op)) from None


def _nearest_location(op: Operation) -> Location | None:
    return next(filter(None, map(location_of, (op, *ancestors(op)))), None)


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
        isinstance(value.type, VRegType | MaskType | AlignType)
        and isinstance(value, OpResult)
        and isinstance(value.op, TableOp)
    )


def _not_dominated(op: Operation, value: SSAValue) -> InputError:
    place = location_of(value.op) if isinstance(value, OpResult) else None
    return InputError(
        f"'{op.name}' op uses {name_of(value)} where it is not defined",
        _nearest_location(op),
        [Diagnostic("note", "it is defined here", place)] if place else [],
    )


def _check_op(op: Operation, around: _Surroundings) -> None:
    in_vecscope = around.vecscope is not None
    if isinstance(op, TableOp):
        error = form_error(op, in_vecscope=in_vecscope)
        require(not error, error or "")
        if op.spec.scope:
            require(
                in_vecscope == (op.spec.scope == "inside"), f"must be {op.spec.scope} a vecscope"
            )
        for check in op.spec.place_checks:
            check(op)
    elif op.name != "func.call" and not isinstance(op, UnregisteredOp):
        # Only arithmetic is judged by its form alone.
        self_contained = op.name.startswith("arith.") and not op.successors
        error = form_error(op, in_vecscope=False) if self_contained else _own_error(op)
        require(not error, error or "")
    if op.name in _CALLS:
        _check_call(op, around.symbols)
    if op.successors:
        require(op.next_op is None, "branches, so it must end its block")


def _check_call(op: Operation, symbols: dict[str, Operation]) -> None:
    """xDSL would search the whole module for each call."""
    symbol = op.properties.get("callee")
    name = symbol.string_value() if isinstance(symbol, SymbolRefAttr) else ""
    signature = symbols[name].properties.get("function_type") if name in symbols else None
    if not isinstance(signature, FunctionType):
        raise VerifyException(f"calls @{name}, which is not a function of this module")
    require(not op.regions, "takes no region")
    arguments = op.operand_types[3:] if op.name == "pto.simt_launch" else op.operand_types
    _require_types("passes", arguments, signature.inputs.data)
    _require_types("returns", op.result_types, signature.outputs.data)


def _require_types(verb: str, actual: Sequence[Attribute], expected: Sequence[Attribute]) -> None:
    if tuple(actual) != tuple(expected):
        got, wanted = (", ".join(map(str, types)) for types in (actual, expected))
        raise VerifyException(f"{verb} ({got}), but ({wanted}) is expected")


def _verify_regions(op: Operation, around: _Surroundings) -> None:
    if op.has_trait(IsolatedFromAbove, value_if_unregistered=False):
        around = replace(around, visible={})
    if isinstance(op, ModuleOp):
        around = replace(around, symbols=_symbol_table(op))
    if is_vecscope(op):
        require(around.vecscope is None, "cannot be inside another vecscope")
        around = replace(around, vecscope=op)
    for region in op.regions:
        if len(region.blocks) == 1:
            _verify_block(region.block, op, around)
        elif region.blocks:
            _verify_graph(region, op, around)


def _symbol_table(module: ModuleOp) -> dict[str, Operation]:
    symbols: dict[str, Operation] = {}
    for op in module.ops:
        name = op.properties.get("sym_name")
        if isinstance(name, StringAttr) and symbols.setdefault(name.data, op) is not op:
            first = Diagnostic("note", "it is first defined here", location_of(symbols[name.data]))
            raise InputError(f"redefinition of @{name.data}", location_of(op), [first])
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
    from xdsl.irdl.dominance import DominanceInfo

    dominance = DominanceInfo(region)
    for block in region.blocks:
        visible = dict(around.visible)
        for other in region.blocks:
            if dominance.strictly_dominates(other, block):
                visible.update(dict.fromkeys(_values_in(other), around.vecscope))
        _verify_block(block, owner, replace(around, visible=visible))


def _check_control_flow(op: Operation) -> None:
    """What xDSL's `scf` leaves unchecked: that values keep their types along every edge."""
    if op.name == "scf.for":
        _require_types("gives", op.result_types, op.operand_types[3:])
        _check_region(op.regions[0], op.operand_types[2:], "scf.yield", op.result_types)
    elif op.name == "scf.if":
        require(op.regions[1].blocks or not op.results, "has results, so it needs an else")
        for region in op.regions:
            if region.blocks:
                _check_region(region, (), "scf.yield", op.result_types)
    elif op.name == "scf.while":
        before, after = op.regions
        _check_region(before, op.operand_types, "scf.condition", (i1, *op.result_types))
        _check_region(after, op.result_types, "scf.yield", op.operand_types)


def _check_region(
    region: Region, arguments: Sequence[Attribute], terminator: str, yields: Sequence[Attribute]
) -> None:
    require(len(region.blocks) == 1, "takes one block in each region")
    _require_types("has a body that takes", region.block.arg_types, arguments)
    last = region.block.last_op
    if last is None or last.name != terminator:
        raise VerifyException(f"has a body that does not end in {terminator}")
    _require_types("yields", last.operand_types, yields)
