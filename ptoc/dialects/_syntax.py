"""Parses and prints an op from a template that looks like the op.

    " $source[$offset]$attrs : @source -> @result{, @updated_base}"

    $x             an operand or a bare property; `$body` is the region
    "$x" <$x> #$x  a property in quotes, in brackets, or in full
    @x ^x          the type of x; `^` leaves out `!pto.ptr`
    $x... @x...    all of a variadic operand, or its types, with commas between
    $attrs         the other properties and attributes, if there are any
    ~x=v           no text: the property x is v
    {a|b} {a}*     the first alternative that applies, if any; once per variadic operand

Other text stands for itself. xDSL's assembly formats cannot say what PTOAS's hand-written parsers
do: repeated clauses, alternatives, several spellings of one value, and their exact spacing.
"""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

from xdsl.dialects.builtin import DenseArrayBase, IntegerAttr
from xdsl.ir import Attribute, Block, Operation, Region, SSAValue
from xdsl.parser import Parser, UnresolvedOperand
from xdsl.printer import Printer
from xdsl.utils.exceptions import ParseError, VerifyException

from ptoc.dialects._attributes import EnumAttr
from ptoc.dialects._constraints import element_of
from ptoc.dialects._spec import Field, OpSpec, Property
from ptoc.dialects._types import PtrType

SEGMENTS = "operandSegmentSizes"


@dataclass
class Pieces:
    """What has been read of an op so far."""

    operands: dict[str, tuple[UnresolvedOperand, ...]] = field(default_factory=dict)
    types: dict[str, tuple[Attribute, ...]] = field(default_factory=dict)
    properties: dict[str, Attribute] = field(default_factory=dict)
    attributes: dict[str, Attribute] = field(default_factory=dict)
    regions: list[Region] = field(default_factory=list)
    furthest_error: ParseError | None = None


def values_of(op: Operation, field: Field) -> Sequence[SSAValue]:
    """The operands or results that a field of the op holds."""
    values = getattr(op, field.name)
    if field.variadic:
        return tuple(values)
    return () if values is None else (values,)


class _Element:
    def parse(self, parser: Parser, pieces: Pieces) -> None:
        raise NotImplementedError

    def print(self, printer: Printer, op: Operation, turn: int) -> None:
        """`turn` counts the repetitions of the enclosing group."""

    def applies(self, op: Operation, turn: int) -> bool:
        return True


class _Text(_Element):
    def __init__(self, text: str) -> None:
        self.text = text
        self.tokens = re.findall(r"->|\w+|\S", text)

    def parse(self, parser: Parser, pieces: Pieces) -> None:
        for token in self.tokens:
            if parser.parse_optional_characters(token) is None:
                parser.raise_error(f"expected '{token}'")

    def print(self, printer: Printer, op: Operation, turn: int) -> None:
        printer.print_string(self.text)


class _FieldElement(_Element):
    def __init__(self, field: Field) -> None:
        self.field = field

    def applies(self, op: Operation, turn: int) -> bool:
        return turn < len(values_of(op, self.field))


class _Operand(_FieldElement):
    def parse(self, parser: Parser, pieces: Pieces) -> None:
        name = self.field.name
        operand = parser.parse_optional_unresolved_operand()
        if operand is None:
            parser.raise_error(f"expected a value for '{name}'")
        pieces.operands[name] = (*pieces.operands.get(name, ()), operand)

    def print(self, printer: Printer, op: Operation, turn: int) -> None:
        printer.print_ssa_value(values_of(op, self.field)[turn])


class _Type(_FieldElement):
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


class _Property(_Element):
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
        elif isinstance(value, IntegerAttr):
            printer.print_string(str(value.value.data))
        elif isinstance(value, DenseArrayBase):
            printer.print_string(str(list(value.get_values())))
        elif self.constraint.text == "unit":
            printer.print_string(self.name)
        else:
            printer.print_attribute(value)


class _Implied(_Element):
    def __init__(self, declared: Property, word: str) -> None:
        self.name = declared.name
        self.value = declared.constraint.convert(word)

    def parse(self, parser: Parser, pieces: Pieces) -> None:
        pieces.properties[self.name] = self.value

    def applies(self, op: Operation, turn: int) -> bool:
        return op.properties.get(self.name) == self.value


class _Attributes(_Element):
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


class _Body(_Element):
    def parse(self, parser: Parser, pieces: Pieces) -> None:
        region = parser.parse_region()
        if not region.blocks:
            region.add_block(Block())
        pieces.regions.append(region)

    def print(self, printer: Printer, op: Operation, turn: int) -> None:
        printer.print_region(op.regions[0], print_empty_block=False)


class _Group(_Element):
    def __init__(self, alternatives: list[list[_Element]], *, repeated: bool) -> None:
        self.alternatives = alternatives
        self.repeated = repeated

    def parse(self, parser: Parser, pieces: Pieces) -> None:
        while any(self._attempt(parser, pieces, each) for each in self.alternatives):
            if not self.repeated:
                return

    def _attempt(self, parser: Parser, pieces: Pieces, elements: list[_Element]) -> bool:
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


class _Separator(_Element):
    """The comma before every turn of a group but the first."""

    def __init__(self, name: str, *, of_types: bool) -> None:
        self.name = name
        self.of_types = of_types

    def parse(self, parser: Parser, pieces: Pieces) -> None:
        if self.name in (pieces.types if self.of_types else pieces.operands):
            parser.parse_characters(",")

    def print(self, printer: Printer, op: Operation, turn: int) -> None:
        printer.print_string(", " if turn else "")


_TEMPLATE_TOKEN = re.compile(
    r'"\$\w+"|<\$\w+>|#?\$\w+(?:\.\.\.)?|[@^]\w+(?:\.\.\.)?|~\w+=\w+|\}\*?|.'
)


class Syntax:
    """The compiled template of one op."""

    def __init__(self, spec: OpSpec) -> None:
        self._spec = spec
        self.template = default_template(spec) if spec.syntax is None else spec.syntax
        self._typed = set(re.findall(r"[@^](\w+)", self.template))
        (self._elements,), _ = self._compile(iter(_TEMPLATE_TOKEN.findall(self.template)))

    def _compile(self, tokens: Iterator[str]) -> tuple[list[list[_Element]], bool]:
        """The alternatives up to the end of a group, and whether the group repeats."""
        alternatives: list[list[_Element]] = [[]]
        for token in tokens:
            elements = alternatives[-1]
            if token[0] == "}":
                return alternatives, token == "}*"
            if token == "|":
                alternatives.append([])
            elif token == "{":
                inner, repeated = self._compile(tokens)
                elements.append(_Group(inner, repeated=repeated))
            elif len(token) > 1:
                elements.append(self._element(token))
            elif elements and isinstance(last := elements[-1], _Text):
                elements[-1] = _Text(last.text + token)
            else:
                elements.append(_Text(token))
        return alternatives, False

    def _element(self, token: str) -> _Element:
        spec = self._spec
        name, _, word = token.strip('"<>#$@^~.').partition("=")
        if token.endswith("..."):
            separator = _Separator(name, of_types=token[0] == "@")
            return _Group([[separator, self._element(token[:-3])]], repeated=True)
        if name == "attrs":
            spelled = re.findall(r"[$~](\w+)", self.template)
            rest = [each for each in spec.properties.values() if each.name not in spelled]
            return _Attributes({each.name: each.default for each in rest})
        if name == "body":
            return _Body()
        if word:
            return _Implied(spec.properties[name], word)
        if name in spec.properties:
            return _Property(spec.properties[name], token[0].strip("$"))
        field = spec.fields[name]
        if token[0] == "$":
            return _Operand(field)
        return _Type(field, of_operand=field in spec.operands, stripped=token[0] == "^")

    def parse(self, parser: Parser) -> Pieces:
        """Reads the text after the op's name, and fills in the types that it leaves out."""
        pieces = Pieces()
        try:
            for element in self._elements:
                element.parse(parser, pieces)
            self._complete(parser, pieces)
        except ParseError as error:
            further = pieces.furthest_error
            raise (
                further if further and further.span.start > error.span.start else error
            ) from None
        return pieces

    def _complete(self, parser: Parser, pieces: Pieces) -> None:
        for name, declared in self._spec.fields.items():
            count = len(pieces.operands.get(name, ()))
            if name not in self._typed:
                type = _implied_type(declared, pieces)
                pieces.types[name] = (type,) * (count if declared in self._spec.operands else 1)
            elif len(pieces.types.get(name, ())) < count:
                parser.raise_error(f"expected the type of '{name}'")
        if pieces.attributes:
            pieces.attributes.pop(SEGMENTS, None)
            for name in self._spec.properties.keys() & pieces.attributes.keys():
                if name in pieces.properties:
                    parser.raise_error(f"'{name}' is given twice")
                pieces.properties[name] = pieces.attributes.pop(name)

    def print(self, printer: Printer, op: Operation) -> None:
        for element in self._elements:
            element.print(printer, op, 0)


def _implied_type(declared: Field, pieces: Pieces) -> Attribute:
    if declared.element_of:
        return element_of(pieces.types[declared.element_of][0])
    return declared.constraint.fixed_type or pieces.types[declared.like or declared.name][0]


def default_template(spec: OpSpec) -> str:
    """Operands, required strings, attributes, and the types of all operands and results."""
    strings = [
        f'"${name}"'
        for name, declared in spec.properties.items()
        if declared.constraint.is_string and not declared.optional
    ]
    head = _listed([*_marked("$", spec.operands), *strings], " ")
    if not spec.operands:
        return f"{head}$attrs{_listed(_marked('@', spec.results), ' : ')}"
    types = _listed(_marked("@", spec.operands), " : ") + _listed(
        _marked("@", spec.results), " -> "
    )
    return f"{head}$attrs{types}"


def _marked(sigil: str, fields: Sequence[Field]) -> list[str]:
    return [sigil + field.name + "?" * field.optional for field in fields]


def _listed(items: Sequence[str], lead: str) -> str:
    pieces = (f"{', ' if index else lead}{item}" for index, item in enumerate(items))
    return "".join(f"{{{piece[:-1]}}}" if piece[-1] == "?" else piece for piece in pieces)
