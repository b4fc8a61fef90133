"""xDSL's parser of types and attributes, made to stay within limits and to be fast."""

import re
from typing import Any, NoReturn

from xdsl.dialects.builtin import (
    AnyFloat,
    DenseIntOrFPElementsAttr,
    FloatAttr,
    FloatData,
    IndexType,
    IntegerAttr,
    IntegerType,
    LocationAttr,
    UnknownLoc,
    i1,
)
from xdsl.ir import Attribute, TypeAttribute
from xdsl.parser import Parser, ParserState
from xdsl.utils.exceptions import VerifyException
from xdsl.utils.lexer import Input, Span
from xdsl.utils.mlir_lexer import MLIRTokenKind as Kind

from ptoc.dialects.context import new_context
from ptoc.dialects.host.dense import unpacked_booleans, with_written_bits
from ptoc.dialects.host.floats import float_from_bits
from ptoc.dialects.location import SourceText
from ptoc.dialects.syntax.lexer import BLANKS, Lexer, start_of

MAX_NESTING = 64
MAX_INTEGER_BITS = 128
MAX_DENSE_ELEMENTS = 1 << 16
MAX_ALIAS_EXPANSION = 1 << 16

LOWERING_COMMAND = "ptoas --pto-arch=a5 --pto-backend=vpto --emit-vpto IN.pto -o OUT.mlir"

# Types whose meaning does not depend on the file's aliases.
_PLAIN_TYPE = re.compile(
    r"!pto\.\w+(?:<(?:[\w, ]|!pto\.)*+>|(?=[,)]))|(?:[su]?i\d+|b?f\d+|index)(?![\w$.])", re.ASCII
)
_MAX_CACHED_TYPES = 4096
_cached_types: dict[str, TypeAttribute] = {}

_HEX_STRING = re.compile(rf'<{BLANKS}"0x((?:[0-9a-fA-F]{{2}})*+)"{BLANKS}>')
_NEGATED_HEX = re.compile(rf"-{BLANKS}0x")


def _is_too_large_index(attr: IntegerAttr) -> bool:
    return isinstance(attr.type, IndexType) and not -(2**63) <= attr.value.data < 2**63


class AttributeParser(Parser):
    """The part of `SourceParser` that knows nothing of ops and values."""

    def __init__(self, source: SourceText) -> None:
        super().__init__(new_context(), "", source.name)
        self._source = source
        self._parser_state = ParserState(Lexer(Input(source.text, source.name)))
        self._depth = 0
        self._dense_literals: list[str] = []
        self._alias_sizes: dict[str, int] = {}
        self._location_aliases: dict[str, Span] = {}
        self._last_loc: tuple[str, int] | None = None
        """What stood in the last `loc(...)`, and where the token after it starts."""

    def _descend(self) -> None:
        """Enters a region, a type or an attribute. The caller lowers `_depth` when it leaves."""
        if self._depth >= MAX_NESTING:
            self.raise_error(f"nested deeper than the limit of {MAX_NESTING} levels")
        self._depth += 1

    def _refuse_unlowered(self, name: str, start: int) -> NoReturn:
        message = f"'{name}' is VMI, and ptoc reads only VPTO; lower it first: {LOWERING_COMMAND}"
        self.raise_error(message, start)

    # Tokens: the same as xDSL's, with fewer calls.

    @property
    def pos(self) -> int:
        return start_of(self._parser_state.current_token)

    def parse_optional_characters(self, text: str) -> str | None:
        state = self._parser_state
        if state.current_token.text != text:
            return None
        state.current_token = state.lexer.lex()
        return text

    def parse_optional_punctuation(self, punctuation: Any) -> Any:
        return self.parse_optional_characters(punctuation)

    def parse_punctuation(self, punctuation: Any, context_msg: str = "") -> Any:
        if self.parse_optional_characters(punctuation) is None:
            self.raise_error(f"expected '{punctuation}'{context_msg}")
        return punctuation

    # Types and attributes.

    def parse_optional_type(self) -> TypeAttribute | None:
        start = self.pos
        match = _PLAIN_TYPE.match(self._source.text, start)
        if match and (cached := _cached_types.get(match[0])):
            self._resume_from(match.end())
            return cached
        type = self._parse_new_type(start)
        if match and type and len(_cached_types) < _MAX_CACHED_TYPES:
            return _cached_types.setdefault(match[0], type)
        return type

    def _parse_new_type(self, start: int) -> TypeAttribute | None:
        if self._current_token.text.startswith("!pto.vmi."):
            self._refuse_unlowered(self._current_token.text, start)
        self._descend()
        try:
            type = super().parse_optional_type()
        except VerifyException as error:
            self.raise_error(str(error), start)
        finally:
            self._depth -= 1
        if isinstance(type, IntegerType) and not 0 < type.bitwidth <= MAX_INTEGER_BITS:
            self.raise_error(f"an integer type may have 1 to {MAX_INTEGER_BITS} bits", start)
        return type

    def parse_optional_attribute(self) -> Attribute | None:
        start = self.pos
        self._descend()
        try:
            return super().parse_optional_attribute()
        except (VerifyException, OverflowError, ValueError) as error:
            self.raise_error(str(error), start)
        finally:
            self._depth -= 1

    def parse_optional_builtin_int_or_float_attr(self) -> IntegerAttr | FloatAttr | None:
        start, literal = self.pos, self._current_token.text
        attr = super().parse_optional_builtin_int_or_float_attr()
        if isinstance(attr, FloatAttr):
            self._refuse_negated_bits(start)
            if literal.startswith("0x"):
                exact = FloatData(float_from_bits(int(literal, 16), attr.type))
                return FloatAttr.new((exact, attr.type))
        elif attr is not None and _is_too_large_index(attr):
            self.raise_error("an index must fit in 64 bits", start)
        return attr

    def _refuse_negated_bits(self, start: int) -> None:
        """As MLIR does. xDSL would take `-0x3C00 : f16` for the number -15360."""
        if _NEGATED_HEX.match(self._source.text, start):
            self.raise_error("a float in hex takes no minus; set its sign bit", start)

    def parse_dense_int_or_fp_elements_attr(self, type: Any) -> DenseIntOrFPElementsAttr:
        if (booleans := self._parse_optional_packed_booleans(type)) is not None:
            return booleans
        literals: list[str] = []
        self._dense_literals = literals
        dense = super().parse_dense_int_or_fp_elements_attr(type)
        has_floats = isinstance(dense.get_element_type(), AnyFloat)
        return with_written_bits(dense, literals) if has_floats else dense

    def _parse_optional_packed_booleans(self, type: Any) -> DenseIntOrFPElementsAttr | None:
        start = self.pos
        if (found := _HEX_STRING.match(self._source.text, start)) is None:
            return None
        self._resume_from(found.end())
        if type is None:
            self.parse_punctuation(":", " in dense attribute")
            type = self._parse_dense_literal_type()
        if type.element_type == i1:
            data = unpacked_booleans(bytes.fromhex(found[1]), type.element_count())
            if data is not None:
                return DenseIntOrFPElementsAttr(type, data)
        self._resume_from(start)
        return None

    def _parse_tensor_literal_element(self) -> Parser._TensorLiteralElement:
        element = super()._parse_tensor_literal_element()
        self._dense_literals.append(element.span.text)
        return element

    def _parse_dense_literal_type(self) -> Any:
        start = self.pos
        type = super()._parse_dense_literal_type()
        if type.element_count() > MAX_DENSE_ELEMENTS:
            self.raise_error(f"a dense constant may have {MAX_DENSE_ELEMENTS} elements", start)
        return type

    class _TensorLiteralElement(Parser._TensorLiteralElement):
        def to_type(self, parser: Any, type: Any) -> Any:
            if not (isinstance(type, AnyFloat) and "0x" in self.span.text):
                return super().to_type(parser, type)
            # xDSL would take a hexadecimal float for the integer's value, and not for its bits.
            parser._refuse_negated_bits(self.span.start)
            bits = int(self.span.text, 16)
            if bits >> type.bitwidth:
                parser.raise_error(f"this has more bits than {type}", self.span)
            return float_from_bits(bits, type)

    # Aliases and locations.

    def _parse_alias_def(self) -> None:
        start, name = self.pos, self._current_token.text
        super()._parse_alias_def()  # type: ignore[no-untyped-call]
        if isinstance(self.attribute_aliases[name], UnknownLoc) and self._last_loc:
            self._source.loc_aliases[name] = self._last_loc[0]
            return
        used = re.findall(r"[#!][\w$.-]+", self._source.text[start : self.pos])
        expansion = sum(self._alias_sizes.get(alias, 0) for alias in used)
        if expansion > MAX_ALIAS_EXPANSION:
            self.raise_error(f"this alias expands to over {MAX_ALIAS_EXPANSION} characters", start)
        self._alias_sizes[name] = expansion + self.pos - start

    def parse_optional_location(self) -> LocationAttr | None:
        """Keeps a `loc(...)` as text, since its aliases may be defined at the end of the file."""
        if self.parse_optional_characters("loc") is None:
            return None
        self.parse_punctuation("(")
        depth, start = 1, self.pos
        while depth:
            if self._current_token.kind == Kind.EOF:
                self.raise_error("expected ')' at the end of a location")
            token = self._consume_token()
            depth += (token.text == "(") - (token.text == ")")
            if token.kind == Kind.HASH_IDENT and token.text.startswith("#loc"):
                self._location_aliases.setdefault(token.text, token.span)
        self._last_loc = self._source.text[start : token.span.start].strip(), self.pos
        return UnknownLoc()

    def _refuse_undefined_locations(self) -> None:
        for alias, span in self._location_aliases.items():
            if alias not in self.attribute_aliases:
                self.raise_error(f"undefined location alias '{alias}'", span)
