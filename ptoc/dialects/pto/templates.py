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

from xdsl.ir import Attribute, Operation
from xdsl.parser import Parser
from xdsl.printer import Printer
from xdsl.utils.exceptions import ParseError

from ptoc.dialects.pto.spec import SEGMENTS, Field, OpSpec
from ptoc.dialects.pto.template_elements import (
    Attributes,
    Body,
    Element,
    Group,
    ImpliedProperty,
    Operand,
    Pieces,
    Separator,
    SpelledProperty,
    Text,
    Type,
)
from ptoc.dialects.pto.type_queries import element_of, truth_of, type_of

_TEMPLATE_TOKEN = re.compile(
    r'"\$\w+"|<\$\w+>|#?\$\w+(?:\.\.\.)?|[@^]\w+(?:\.\.\.)?|~\w+=\w+|\}\*?|.'
)


class Syntax:
    """The compiled template of one op."""

    def __init__(self, spec: OpSpec) -> None:
        self._spec = spec
        self.template = _default_template(spec) if spec.syntax is None else spec.syntax
        self._typed = set(re.findall(r"[@^](\w+)", self.template))
        (self._elements,), _ = self._compile(iter(_TEMPLATE_TOKEN.findall(self.template)))

    def _compile(self, tokens: Iterator[str]) -> tuple[list[list[Element]], bool]:
        """The alternatives up to the end of a group, and whether the group repeats."""
        alternatives: list[list[Element]] = [[]]
        for token in tokens:
            elements = alternatives[-1]
            if token[0] == "}":
                return alternatives, token == "}*"
            if token == "|":
                alternatives.append([])
            elif token == "{":
                inner, repeated = self._compile(tokens)
                elements.append(Group(inner, repeated=repeated))
            elif len(token) > 1:
                elements.append(self._element(token))
            elif elements and isinstance(last := elements[-1], Text):
                elements[-1] = Text(last.text + token)
            else:
                elements.append(Text(token))
        return alternatives, False

    def _element(self, token: str) -> Element:
        spec = self._spec
        name, _, word = token.strip('"<>#$@^~.').partition("=")
        if token.endswith("..."):
            separator = Separator(name, of_types=token[0] == "@")
            return Group([[separator, self._element(token[:-3])]], repeated=True)
        if name == "attrs":
            spelled = re.findall(r"[$~](\w+)", self.template)
            rest = [each for each in spec.properties.values() if each.name not in spelled]
            return Attributes({each.name: each.default for each in rest})
        if name == "body":
            return Body()
        if word:
            return ImpliedProperty(spec.properties[name], word)
        if name in spec.properties:
            return SpelledProperty(spec.properties[name], token[0].strip("$"))
        field = spec.fields[name]
        if token[0] == "$":
            return Operand(field)
        return Type(field, of_operand=field in spec.operands, stripped=token[0] == "^")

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
    if declared.truth_of:
        return truth_of(pieces.types[declared.truth_of][0])
    if declared.type_of:
        return type_of(pieces.properties[declared.type_of])
    return declared.constraint.fixed_type or pieces.types[declared.like or declared.name][0]


def _default_template(spec: OpSpec) -> str:
    """Operands, required strings, attributes, and the types of all operands and results."""
    strings = [
        f'"${name}"'
        for name, declared in spec.properties.items()
        if declared.constraint.is_string and not declared.optional
    ]
    head = _listed([*_marked("$", spec.operands), *strings], " ")
    operand_types = _listed(_marked("@", spec.operands), " : ")
    result_types = _listed(_marked("@", spec.results), " -> " if spec.operands else " : ")
    return f"{head}$attrs{operand_types}{result_types}"


def _marked(sigil: str, fields: Sequence[Field]) -> list[str]:
    return [sigil + field.name + "?" * field.optional for field in fields]


def _listed(items: Sequence[str], lead: str) -> str:
    """The items after `lead`, with commas between. One that ends in `?` becomes a group."""
    pieces = (f"{', ' if index else lead}{item}" for index, item in enumerate(items))
    return "".join(f"{{{piece[:-1]}}}" if piece[-1] == "?" else piece for piece in pieces)
