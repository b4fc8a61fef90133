"""MLIR's syntax for the `scf`, `func` and `arith` ops where xDSL's differs from it."""

from collections.abc import Callable, Sequence

from xdsl.dialects import arith, func, scf
from xdsl.dialects.builtin import IndexType, i1
from xdsl.ir import Attribute, Block, BlockArgument, Operation, Region, SSAValue, TypedAttribute
from xdsl.parser import Parser, UnresolvedOperand
from xdsl.printer import Printer
from xdsl.traits import IsTerminator

_Assignments = list[tuple[Parser.UnresolvedArgument, UnresolvedOperand]]
_ARGUMENT_MARKS = ("arg_attrs", "res_attrs")


def _parse_assignments(parser: Parser) -> _Assignments:
    def parse_one() -> tuple[Parser.UnresolvedArgument, UnresolvedOperand]:
        argument = parser.parse_argument(expect_type=False)
        parser.parse_punctuation("=")
        return argument, parser.parse_unresolved_operand()

    return parser.parse_optional_comma_separated_list(parser.Delimiter.PAREN, parse_one) or []


def _resolve(
    parser: Parser, assignments: _Assignments, types: Sequence[Attribute]
) -> tuple[list[Parser.Argument], Sequence[SSAValue]]:
    values = parser.resolve_operands([value for _, value in assignments], types, parser.pos)
    return [name.resolve(type) for (name, _), type in zip(assignments, types, strict=True)], values


def _parse_result_types(parser: Parser) -> Sequence[Attribute]:
    if not parser.parse_optional_punctuation("->"):
        return ()
    types = parser.parse_optional_comma_separated_list(parser.Delimiter.PAREN, parser.parse_type)
    return [parser.parse_type()] if types is None else types


def _parse_body(parser: Parser, arguments: Sequence[Parser.Argument] | None = None) -> Region:
    region = parser.parse_region(arguments)
    block = region.blocks.last
    if block is None:
        region.add_block(block := Block())
    if not (block.last_op and block.last_op.has_trait(IsTerminator, value_if_unregistered=False)):
        block.add_op(scf.YieldOp.create())
    return region


def _parse_for(parser: Parser) -> Operation:
    counter = parser.parse_argument(expect_type=False)
    bounds = []
    for lead in ("=", "to", "step"):
        parser.parse_characters(lead)
        bounds.append(parser.parse_unresolved_operand())
    assignments = _parse_assignments(parser) if parser.parse_optional_keyword("iter_args") else []
    types = _parse_result_types(parser)
    carried, initial = _resolve(parser, assignments, types)
    counter_type = parser.parse_type() if parser.parse_optional_punctuation(":") else IndexType()
    return scf.ForOp.create(
        operands=[*(parser.resolve_operand(bound, counter_type) for bound in bounds), *initial],
        result_types=types,
        regions=[_parse_body(parser, [counter.resolve(counter_type), *carried])],
        attributes=parser.parse_optional_attr_dict(),
    )


def _parse_if(parser: Parser) -> Operation:
    return scf.IfOp.create(
        operands=[parser.parse_operand(i1)],
        result_types=_parse_result_types(parser),
        regions=[
            _parse_body(parser),
            _parse_body(parser) if parser.parse_optional_keyword("else") else Region(),
        ],
        attributes=parser.parse_optional_attr_dict(),
    )


def _parse_while(parser: Parser) -> Operation:
    assignments = _parse_assignments(parser)
    parser.parse_punctuation(":")
    signature = parser.parse_function_type()
    arguments, initial = _resolve(parser, assignments, signature.inputs.data)
    before = parser.parse_region(arguments)
    parser.parse_keyword("do")
    regions = [before, parser.parse_region()]
    attributes = parser.parse_optional_attr_dict_with_keyword()
    return scf.WhileOp.create(
        operands=initial,
        result_types=signature.outputs.data,
        regions=regions,
        attributes=attributes.data if attributes else {},
    )


def _parse_constant(parser: Parser) -> Operation:
    """The same as xDSL's, but faster: constants are the commonest ops."""
    attributes = parser.parse_optional_attr_dict()
    start = parser.pos
    value = parser.parse_attribute()
    if not isinstance(value, TypedAttribute):
        parser.raise_error("expected a number and its type", start)
    return arith.ConstantOp.create(
        result_types=[value.get_type()], properties={"value": value}, attributes=attributes
    )


def _print_assignments(
    printer: Printer, arguments: Sequence[BlockArgument], values: Sequence[SSAValue]
) -> None:
    with printer.in_parens():
        for index, (argument, value) in enumerate(zip(arguments, values, strict=True)):
            printer.print_string(", " if index else "")
            printer.print_ssa_value(argument)
            printer.print_string(" = ")
            printer.print_ssa_value(value)


def _print_result_types(printer: Printer, op: Operation) -> None:
    if op.results:
        printer.print_string(" -> ")
        with printer.in_parens():
            printer.print_list(op.result_types, printer.print_attribute)


def _print_body(printer: Printer, op: Operation, region: Region) -> None:
    last = region.block.last_op
    printer.print_region(
        region,
        print_entry_block_args=False,
        print_empty_block=False,
        print_block_terminators=bool(op.results or (last and last.attributes)),
    )


def _print_for(printer: Printer, op: Operation) -> None:
    counter, *carried = op.regions[0].block.args
    bounds, initial = op.operands[:3], op.operands[3:]
    for lead, value in zip((" ", " = ", " to ", " step "), (counter, *bounds), strict=True):
        printer.print_string(lead)
        printer.print_ssa_value(value)
    if carried:
        printer.print_string(" iter_args")
        _print_assignments(printer, carried, initial)
    _print_result_types(printer, op)
    printer.print_string(" " if isinstance(counter.type, IndexType) else f"  : {counter.type} ")
    _print_body(printer, op, op.regions[0])
    printer.print_op_attributes(op.attributes)


def _print_if(printer: Printer, op: Operation) -> None:
    printer.print_string(" ")
    printer.print_ssa_value(op.operands[0])
    _print_result_types(printer, op)
    for lead, region in zip((" ", " else "), op.regions, strict=True):
        if region.blocks:
            printer.print_string(lead)
            _print_body(printer, op, region)
    printer.print_op_attributes(op.attributes)


def _print_while(printer: Printer, op: Operation) -> None:
    before, after = op.regions
    if op.operands:
        printer.print_string(" ")
        _print_assignments(printer, before.block.args, op.operands)
    printer.print_string(" : ")
    printer.print_operation_type(op)
    printer.print_string(" ")
    printer.print_region(before, print_entry_block_args=False)
    printer.print_string(" do ")
    printer.print_region(after)
    printer.print_op_attributes(op.attributes, print_keyword=True)


def _print_function(printer: Printer, op: Operation) -> None:
    assert isinstance(op, func.FuncOp)
    if op.body.blocks or op.function_type.outputs:
        op.print(printer)
        return
    # xDSL would write `-> ()` after a declaration that returns nothing.
    printer.print_string(f" {op.sym_visibility.data} " if op.sym_visibility else " ")
    printer.print_symbol_name(op.sym_name)
    with printer.in_parens():
        printer.print_list(op.function_type.inputs, printer.print_attribute)
    printer.print_op_attributes(op.attributes, print_keyword=True)


def loses_attributes(op: Operation) -> bool:
    """Whether xDSL's custom form would drop some of what the op holds."""
    if op.name == "func.func":
        return not op.regions[0].blocks and not op.properties.keys().isdisjoint(_ARGUMENT_MARKS)
    return bool(op.attributes) and op.name in ("arith.cmpi", "arith.cmpf")


PARSERS: dict[str, Callable[[Parser], Operation]] = {
    "arith.constant": _parse_constant,
    "scf.for": _parse_for,
    "scf.if": _parse_if,
    "scf.while": _parse_while,
}
PRINTERS: dict[str, Callable[[Printer, Operation], None]] = {
    "func.func": _print_function,
    "scf.for": _print_for,
    "scf.if": _print_if,
    "scf.while": _print_while,
}
