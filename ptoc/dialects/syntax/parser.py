"""xDSL's parser of ops and values, made to keep names and positions."""

import re
from collections.abc import Sequence
from functools import cache
from itertools import islice
from typing import Any, NoReturn

from xdsl.dialects.builtin import (
    ModuleOp,
    UnregisteredOp,
)
from xdsl.ir import Attribute, Operation, Region, SSAValue
from xdsl.parser import Parser, UnresolvedOperand
from xdsl.utils.exceptions import ParseError
from xdsl.utils.lexer import Span
from xdsl.utils.mlir_lexer import MLIRTokenKind as Kind

from ptoc.dialects.context import as_unknown, known_op
from ptoc.dialects.host.forms import from_mlir
from ptoc.dialects.host.syntax import PARSERS
from ptoc.dialects.location import SourceText, set_location
from ptoc.dialects.names import set_name
from ptoc.dialects.pto.ops import TableOp, define_op
from ptoc.dialects.pto.spec import SEGMENTS
from ptoc.dialects.syntax.attribute_parser import LOWERING_COMMAND, AttributeParser
from ptoc.dialects.syntax.twins import HAVE_TWINS, Spelling, makes_promises, twin_of
from ptoc.dialects.verifier import form_error

_OP_NAME = re.compile(r"[^.\s]+\.\S+")
_DUMP_BANNER = re.compile(r"^// -----// IR Dump", re.MULTILINE)
_UNQUALIFIED = {"module": "builtin", "unrealized_conversion_cast": "builtin"}


def _as_module(ops: list[Operation]) -> ModuleOp:
    return ops[0] if len(ops) == 1 and isinstance(ops[0], ModuleOp) else ModuleOp(ops)


@cache
def _short_absf() -> type[TableOp]:
    from ptoc.dialects.pto.isa.newer import SHORT_ABSF

    return define_op(SHORT_ABSF)


class SourceParser(AttributeParser):
    """Raises ParseError for most faults, and whatever xDSL raises for the rest."""

    def __init__(self, source: SourceText) -> None:
        super().__init__(source)
        self._early_uses: dict[str, Span] = {}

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
        self._refuse_undefined_locations()
        if not dumps[0]:
            self.raise_error("expected an operation")
        return _as_module(dumps[0]) if len(dumps) == 1 else ModuleOp(map(ModuleOp, dumps))

    def parse_operation(self) -> Operation:
        start = self.pos
        names = self._parse_op_result_list()
        op = from_mlir(self._parse_name_and_rest())
        if op.name in HAVE_TWINS and isinstance(op, TableOp):
            op = self._as_twin(op, start)
        set_location(op, (self._source, start))
        if self._last_loc is not None and self._last_loc[1] == self.pos:
            self._source.locs[start] = self._last_loc[0]
        named = sum(count for _, count in names)
        if names and named != len(op.results):
            self.raise_error(f"'{op.name}' op has {len(op.results)} results, not {named}", start)
        results = iter(op.results)
        for span, count in names:
            self._register_ssa_definition(span.text[1:], list(islice(results, count)), span)
        if op.name == "func.func":
            self._refuse_undefined_values()
        return op

    def _as_twin(self, op: TableOp, start: int) -> Operation:
        """An op that is malformed stays, for the verifier to refuse by its own name."""
        if form_error(op, in_vecscope=False) or makes_promises(op):
            return op
        if (twin := twin_of(op, op.operands)) is None:
            return op
        kept, dropped = (op, twin) if form_error(twin, in_vecscope=False) else (twin, op)
        self._source.spellings[start] = Spelling.of(op, twin)
        dropped.erase()
        return kept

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
        rest = self.pos
        try:
            op = PARSERS.get(name, op_type.parse)(self)
        except ParseError as error:
            if (name, error.msg) != ("pto.absf", "expected '->'"):
                raise
            self._resume_from(rest)
            op = _short_absf().parse(self)
        self.parse_optional_location()
        return op

    def _parse_generic(self, name: str, start: int) -> Operation:
        if not _OP_NAME.fullmatch(name) or name == UnregisteredOp.name:
            self.raise_error('expected an op\'s name, as in "dialect.op"', start)
        op = self._parse_generic_operation(self.ctx.get_op(name))
        if not isinstance(op, TableOp):
            return op
        if op.spec.normalize:
            op.spec.normalize(op)
        if op.regions or op.properties.keys() <= {SEGMENTS, *op.spec.properties}:
            return op
        unknown = as_unknown(op)
        op.erase()
        return unknown

    def _refuse_unknown_op(self, name: str, start: int) -> NoReturn:
        from difflib import get_close_matches

        from ptoc.dialects.pto.isa.tables import SPECS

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

    def resolve_operand(self, operand: UnresolvedOperand, type: Attribute) -> Any:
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
        if name in self.ssa_values:
            self.raise_error(f"redefinition of %{name}", span)
        if name in self.forward_ssa_references:
            super()._register_ssa_definition(name, values, span)
            self._early_uses.pop(name, None)
        self.ssa_values[name] = tuple(values)
        for value in values:
            set_name(value, name)

    def _refuse_undefined_values(self) -> None:
        for name, span in self._early_uses.items():
            self.raise_error(f"use of undefined value %{name}", span)
