"""xDSL's parser, made to keep names and positions, to stay within limits, and to be fast."""

import re
from collections.abc import Sequence
from itertools import islice
from typing import Any, NoReturn, TypeVar

from xdsl.dialects.builtin import (
    AnyFloat,
    FloatAttr,
    FloatData,
    IndexType,
    IntegerAttr,
    IntegerType,
    LocationAttr,
    ModuleOp,
    UnknownLoc,
    UnregisteredOp,
)
from xdsl.ir import Attribute, Operation, Region, SSAValue, TypeAttribute
from xdsl.parser import Parser, ParserState, UnresolvedOperand
from xdsl.utils.exceptions import VerifyException
from xdsl.utils.lexer import Input, Span
from xdsl.utils.mlir_lexer import MLIRTokenKind as Kind

from ptoc.dialects._context import known_op, new_context
from ptoc.dialects._floats import float_from_bits
from ptoc.dialects._host_syntax import PARSERS
from ptoc.dialects._lexer import Lexer, start_of
from ptoc.dialects._location import SourceText, set_location
from ptoc.dialects._names import set_name
from ptoc.dialects._ops import TableOp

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

_OP_NAME = re.compile(r"[^.\s]+\.\S+")
_DUMP_BANNER = re.compile(r"^// -----// IR Dump", re.MULTILINE)
_UNQUALIFIED = {"module": "builtin", "unrealized_conversion_cast": "builtin"}
_AttributeT = TypeVar("_AttributeT", bound=Attribute)


def _as_module(ops: list[Operation]) -> ModuleOp:
    return ops[0] if len(ops) == 1 and isinstance(ops[0], ModuleOp) else ModuleOp(ops)


class SourceParser(Parser):
    """Raises ParseError for most faults, and whatever xDSL raises for the rest."""

    def __init__(self, source: SourceText) -> None:
        super().__init__(new_context(), "", source.name)
        self._source = source
        self._parser_state = ParserState(Lexer(Input(source.text, source.name)))
        self._depth = 0
        self._early_uses: dict[str, Span] = {}
        self._alias_sizes: dict[str, int] = {}
        self._location_aliases: dict[str, Span] = {}

    def parse_module(self, allow_implicit_module: bool = True) -> ModuleOp:
        dumps: list[list[Operation]] = [[]]
        symbols: dict[Attribute, int] = {}
        while self._current_token.kind != Kind.EOF:
            if self._current_token.kind in (Kind.HASH_IDENT, Kind.EXCLAMATION_IDENT):
                self._parse_alias_def()
            else:
                start = self.pos
                op = self.expect(self.parse_optional_operation, "expected an operation")
                if symbol := op.properties.get("sym_name"):
                    # A pasted log shows the same function after each pass.
                    if _DUMP_BANNER.search(self._source.text, symbols.get(symbol, start), start):
                        dumps.append([])
                        symbols.clear()
                    symbols[symbol] = start
                dumps[-1].append(op)
        self._refuse_undefined_values()
        for alias, span in self._location_aliases.items():
            if alias not in self.attribute_aliases:
                self.raise_error(f"undefined location alias '{alias}'", span)
        if not dumps[0]:
            self.raise_error("expected an operation")
        return _as_module(dumps[0]) if len(dumps) == 1 else ModuleOp(map(ModuleOp, dumps))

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

    # Operations and values.

    def parse_operation(self) -> Operation:
        start = self.pos
        names = self._parse_op_result_list()
        op = self._parse_name_and_rest()
        set_location(op, (self._source, start))
        named = sum(count for _, count in names)
        if names and named != len(op.results):
            self.raise_error(f"'{op.name}' op has {len(op.results)} results, not {named}", start)
        results = iter(op.results)
        for span, count in names:
            self._register_ssa_definition(span.text[1:], list(islice(results, count)), span)
        if op.name == "func.func":
            self._refuse_undefined_values()
        return op

    def _parse_name_and_rest(self) -> Operation:
        start, generic = self.pos, self._current_token.kind == Kind.STRING_LIT
        name = self.expect(self.parse_optional_identifier_or_str_literal, "expected an op's name")
        if name.startswith("pto.vmi."):
            self._refuse_unlowered(name, start)
        if generic:
            return self._parse_generic(name, start)
        if "." not in name:
            name = f"{_UNQUALIFIED.get(name, 'func')}.{name}"
        op_type = known_op(name) or self._refuse_unknown_op(name, start)
        op = PARSERS.get(name, op_type.parse)(self)
        self.parse_optional_location()
        return op

    def _parse_generic(self, name: str, start: int) -> Operation:
        if not _OP_NAME.fullmatch(name) or name == UnregisteredOp.name:
            self.raise_error('expected an op\'s name, as in "dialect.op"', start)
        op = self._parse_generic_operation(self.ctx.get_op(name))
        if isinstance(op, TableOp) and op.spec.normalize:
            op.spec.normalize(op)
        return op

    def _refuse_unlowered(self, name: str, start: int) -> NoReturn:
        message = f"'{name}' is VMI, and ptoc reads only VPTO; lower it first: {LOWERING_COMMAND}"
        self.raise_error(message, start)

    def _refuse_unknown_op(self, name: str, start: int) -> NoReturn:
        from difflib import get_close_matches

        from ptoc.dialects._isa._tables import SPECS

        if close := get_close_matches(name[:80], SPECS, n=1, cutoff=0.85):
            hint = f"did you mean '{close[0]}'?"
        else:
            hint = f'ptoc keeps an unknown op only in generic form, "{name}"(...)'
        if not close and name.startswith(("pto.t", "pto.make_", "pto.partition_")):
            hint = f"if it is a tile op, lower it first: {LOWERING_COMMAND}"
        self.raise_error(f"unknown op '{name}'; {hint}", start)

    def parse_optional_region(
        self, arguments: Sequence[Parser.Argument] | None = None
    ) -> Region | None:
        self._descend()
        try:
            return super().parse_optional_region(arguments)
        finally:
            self._depth -= 1

    def _descend(self) -> None:
        if self._depth >= MAX_NESTING:
            self.raise_error(f"nested deeper than the limit of {MAX_NESTING} levels")
        self._depth += 1

    def resolve_operand(self, operand: UnresolvedOperand, type: _AttributeT) -> Any:
        name = operand.operand_name
        values = self.ssa_values.get(name, ())
        if operand.index < len(values):
            value = values[operand.index]
            if value.type is not type and value.type != type:
                self.raise_error(f"%{name} is used as {type}, but is {value.type}", operand.span)
            return value
        if values:
            self.raise_error(f"%{name} has no result #{operand.index}", operand.span)
        self._early_uses.setdefault(name, operand.span)
        return super().resolve_operand(operand, type)

    def _register_ssa_definition(self, name: str, values: Sequence[SSAValue], span: Span) -> None:
        if name in self.ssa_values or name in self.forward_ssa_references:
            if name in self.ssa_values:
                self.raise_error(f"redefinition of %{name}", span)
            super()._register_ssa_definition(name, values, span)
            self._early_uses.pop(name, None)
        self.ssa_values[name] = tuple(values)
        for value in values:
            set_name(value, name)

    def _refuse_undefined_values(self) -> None:
        for name, span in self._early_uses.items():
            self.raise_error(f"use of undefined value %{name}", span)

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
        except (VerifyException, OverflowError) as error:
            self.raise_error(str(error), start)
        finally:
            self._depth -= 1

    def parse_optional_builtin_int_or_float_attr(self) -> IntegerAttr | FloatAttr | None:
        start, literal = self.pos, self._current_token.text
        attr = super().parse_optional_builtin_int_or_float_attr()
        if isinstance(attr, FloatAttr) and literal.startswith("0x"):
            exact = FloatData(float_from_bits(int(literal, 16), attr.type))
            return FloatAttr.new((exact, attr.type))
        is_index = isinstance(attr, IntegerAttr) and isinstance(attr.type, IndexType)
        if is_index and attr and not -(2**63) <= attr.value.data < 2**63:
            self.raise_error("an index must fit in 64 bits", start)
        return attr

    def _parse_dense_literal_type(self) -> Any:
        start = self.pos
        type = super()._parse_dense_literal_type()
        if type.element_count() > MAX_DENSE_ELEMENTS:
            self.raise_error(f"a dense constant may have {MAX_DENSE_ELEMENTS} elements", start)
        return type

    class _TensorLiteralElement(Parser._TensorLiteralElement):
        def to_type(self, parser: Any, type: Any) -> Any:
            # xDSL would take a hexadecimal float for the integer's value, and not for its bits.
            if isinstance(type, AnyFloat) and self.span.text.startswith("0x"):
                return float_from_bits(int(self.span.text, 16), type)
            return super().to_type(parser, type)

    def _parse_alias_def(self) -> None:
        start, name = self.pos, self._current_token.text
        super()._parse_alias_def()  # type: ignore[no-untyped-call]
        if isinstance(self.attribute_aliases[name], UnknownLoc):
            return
        used = re.findall(r"[#!][\w$.-]+", self._source.text[start : self.pos])
        expansion = sum(self._alias_sizes.get(alias, 0) for alias in used)
        if expansion > MAX_ALIAS_EXPANSION:
            self.raise_error(f"this alias expands to over {MAX_ALIAS_EXPANSION} characters", start)
        self._alias_sizes[name] = expansion + self.pos - start

    def parse_optional_location(self) -> LocationAttr | None:
        """Skips a `loc(...)`: diagnostics point at the file that was read."""
        if self.parse_optional_characters("loc") is None:
            return None
        self.parse_punctuation("(")
        depth = 1
        while depth:
            if self._current_token.kind == Kind.EOF:
                self.raise_error("expected ')' at the end of a location")
            token = self._consume_token()
            depth += (token.text == "(") - (token.text == ")")
            if token.kind == Kind.HASH_IDENT and token.text.startswith("#loc"):
                self._location_aliases.setdefault(token.text, token.span)
        return UnknownLoc()
