"""The parts of a template (see `templates.py`). Each parses and prints its part of an op."""

import re
from dataclasses import dataclass, field

from xdsl.dialects.builtin import DenseArrayBase, IntegerAttr
from xdsl.ir import Attribute, Block, Operation, Region
from xdsl.parser import Parser, UnresolvedOperand
from xdsl.printer import Printer
from xdsl.utils.exceptions import ParseError, VerifyException

from ptoc.dialects.pto.attributes import EnumAttr, FlagsAttr
from ptoc.dialects.pto.spec import Field, Property, values_of
from ptoc.dialects.pto.types import PtrType


@dataclass
class Pieces:
    """What has been read of an op so far."""

    operands: dict[str, tuple[UnresolvedOperand, ...]] = field(default_factory=dict)
    types: dict[str, tuple[Attribute, ...]] = field(default_factory=dict)
    properties: dict[str, Attribute] = field(default_factory=dict)
    attributes: dict[str, Attribute] = field(default_factory=dict)
    regions: list[Region] = field(default_factory=list)
    furthest_error: ParseError | None = None
    """Of the alternatives that failed, the one that read most says best what is wrong."""


class Element:
    def parse(self, parser: Parser, pieces: Pieces) -> None:
        raise NotImplementedError

    def print(self, printer: Printer, op: Operation, turn: int) -> None:
        """`turn` counts the repetitions of the enclosing group."""

    def applies(self, op: Operation, turn: int) -> bool:
        """Whether the op has what this prints. A group prints an alternative only if all do."""
        return True


class Text(Element):
    def __init__(self, text: str) -> None:
        self.text = text
        self.tokens = re.findall(r"->|\w+|\S", text)

    def parse(self, parser: Parser, pieces: Pieces) -> None:
        for token in self.tokens:
            if parser.parse_optional_characters(token) is None:
                parser.raise_error(f"expected '{token}'")

    def print(self, printer: Printer, op: Operation, turn: int) -> None:
        printer.print_string(self.text)


class _FieldElement(Element):
    def __init__(self, field: Field) -> None:
        self.field = field

    def applies(self, op: Operation, turn: int) -> bool:
        return turn < len(values_of(op, self.field))


class Operand(_FieldElement):
    def parse(self, parser: Parser, pieces: Pieces) -> None:
        name = self.field.name
        operand = parser.parse_optional_unresolved_operand()
        if operand is None:
            parser.raise_error(f"expected a value for '{name}'")
        pieces.operands[name] = (*pieces.operands.get(name, ()), operand)

    def print(self, printer: Printer, op: Operation, turn: int) -> None:
        printer.print_ssa_value(values_of(op, self.field)[turn])


class Type(_FieldElement):
    def __init__(self, field: Field, *, of_operand: bool, stripped: bool) -> None:
        super().__init__(field)
        self.of_operand = of_operand
        self.stripped = stripped

    def parse(self, parser: Parser, pieces: Pieces) -> None:
        name = self.field.name
        known = pieces.types.get(name, ())
        if self.of_operand and len(known) >= len(pieces.operands.get(name, ())):
            parser.raise_error("there are more types than operands")
        type: Attribute | None = parser.parse_optional_type()
        if type is None and self.stripped:
            type = PtrType.new(PtrType.parse_parameters(parser))
        if type is None:
            parser.raise_error(f"expected the type of '{name}'")
        pieces.types[name] = (*known, type)

    def print(self, printer: Printer, op: Operation, turn: int) -> None:
        type = values_of(op, self.field)[turn].type
        if self.stripped and isinstance(type, PtrType):
            type.print_parameters(printer)
        else:
            printer.print_attribute(type)


class SpelledProperty(Element):
    """`style` is the mark that it is printed with: none, a quote, `<` or `#`."""

    def __init__(self, declared: Property, style: str) -> None:
        self.name = declared.name
        self.constraint = declared.constraint
        self.style = style

    def parse(self, parser: Parser, pieces: Pieces) -> None:
        start = parser.pos
        try:
            pieces.properties[self.name] = self.constraint.convert(self._parse_value(parser))
        except VerifyException as error:
            parser.raise_error(str(error), start)

    def _parse_value(self, parser: Parser) -> Attribute | str | int | tuple[int, ...]:
        kind = self.constraint.text
        if kind == "unit":
            return bool(parser.parse_keyword(self.name))
        if kind in ("i32", "i64"):
            return parser.parse_integer(allow_boolean=False)
        if kind == "any":
            return parser.parse_attribute()
        if self.constraint.enums and issubclass(flags := self.constraint.enums[0], FlagsAttr):
            return flags(flags.parse_parameter(parser))
        if kind == "path":
            square = parser.Delimiter.SQUARE
            return tuple(parser.parse_comma_separated_list(square, parser.parse_integer))
        if self.constraint.enums and not self.style:
            return parser.parse_keyword_in(self.constraint.choices)
        if parser.parse_optional_characters("<"):
            word = parser.parse_identifier()
            parser.parse_characters(">")
            return word
        return parser.parse_optional_identifier_or_str_literal() or parser.parse_attribute()

    def applies(self, op: Operation, turn: int) -> bool:
        value = op.properties.get(self.name)
        if self.style == '"' and self.constraint.enums:
            # Read back, a quoted word becomes the first enumeration that has it.
            return isinstance(value, self.constraint.enums[0])
        return value is not None

    def print(self, printer: Printer, op: Operation, turn: int) -> None:
        value = op.properties[self.name]
        if isinstance(value, EnumAttr) and self.style != "#":
            printer.print_string(f"{self.style}{value.data}{self.style.replace('<', '>')}")
        elif isinstance(value, IntegerAttr) and self.style != "#":
            printer.print_string(str(value.value.data))
        elif isinstance(value, DenseArrayBase):
            printer.print_string(str(list(value.get_values())))
        elif self.constraint.text == "unit":
            printer.print_string(self.name)
        else:
            printer.print_attribute(value)


class ImpliedProperty(Element):
    def __init__(self, declared: Property, word: str) -> None:
        self.name = declared.name
        self.value = declared.constraint.convert(int(word) if word.isdigit() else word)

    def parse(self, parser: Parser, pieces: Pieces) -> None:
        pieces.properties[self.name] = self.value

    def applies(self, op: Operation, turn: int) -> bool:
        return op.properties.get(self.name) == self.value


class Attributes(Element):
    """`defaults` has the properties that the template does not spell, with any default."""

    def __init__(self, defaults: dict[str, Attribute | None]) -> None:
        self.defaults = defaults

    def parse(self, parser: Parser, pieces: Pieces) -> None:
        pieces.attributes = parser.parse_optional_attr_dict()

    def print(self, printer: Printer, op: Operation, turn: int) -> None:
        entries = dict(op.attributes)
        for name, default in self.defaults.items():
            if op.properties.get(name, default) != default:
                entries[name] = op.properties[name]
        if entries:
            printer.print_op_attributes(dict(sorted(entries.items())))


class Body(Element):
    def parse(self, parser: Parser, pieces: Pieces) -> None:
        region = parser.parse_region()
        if not region.blocks:
            region.add_block(Block())
        pieces.regions.append(region)

    def print(self, printer: Printer, op: Operation, turn: int) -> None:
        printer.print_region(op.regions[0], print_empty_block=False)


class Group(Element):
    def __init__(self, alternatives: list[list[Element]], *, repeated: bool) -> None:
        self.alternatives = alternatives
        self.repeated = repeated

    def parse(self, parser: Parser, pieces: Pieces) -> None:
        while any(self._attempt(parser, pieces, each) for each in self.alternatives):
            if not self.repeated:
                return

    def _attempt(self, parser: Parser, pieces: Pieces, elements: list[Element]) -> bool:
        start = parser.pos
        saved = dict(pieces.operands), dict(pieces.types), dict(pieces.properties)
        try:
            for element in elements:
                element.parse(parser, pieces)
        except ParseError as error:
            best = pieces.furthest_error
            if error.span.start > (best.span.start if best else start):
                pieces.furthest_error = error
            pieces.operands, pieces.types, pieces.properties = saved
            if parser.pos != start:
                parser._resume_from(start)
            return False
        return True

    def print(self, printer: Printer, op: Operation, turn: int) -> None:
        while True:
            applicable = (
                elements
                for elements in self.alternatives
                if all(element.applies(op, turn) for element in elements)
            )
            elements = next(applicable, [])
            for element in elements:
                element.print(printer, op, turn)
            if not (self.repeated and elements):
                return
            turn += 1


class Separator(Element):
    """The comma before every turn of a group but the first."""

    def __init__(self, name: str, *, of_types: bool) -> None:
        self.name = name
        self.of_types = of_types

    def parse(self, parser: Parser, pieces: Pieces) -> None:
        if self.name in (pieces.types if self.of_types else pieces.operands):
            parser.parse_characters(",")

    def print(self, printer: Printer, op: Operation, turn: int) -> None:
        printer.print_string(", " if turn else "")
