"""Keeps a known op that has an option from a later PTOAS, as an op that ptoc does not know."""

from collections.abc import Callable

from xdsl.ir import Attribute, Operation
from xdsl.rewriter import Rewriter
from xdsl.utils.exceptions import ParseError, VerifyException

from ptoc.dialects.context import as_unknown, context_without_dialects
from ptoc.dialects.location import SourceText
from ptoc.dialects.pto.ops import TableOp
from ptoc.dialects.syntax.parser import SourceParser
from ptoc.dialects.verifier import form_error


class TrustingParser(SourceParser):
    """For what `ptoas` printed, and so found valid: an odd type or attribute is only new."""

    def __init__(self, source: SourceText) -> None:
        super().__init__(source)
        self._bare = context_without_dialects()

    def _parse_dialect_type_or_attribute_body(
        self, attr_name: str, is_type: bool, is_opaque: bool, starting_opaque_pos: int | None
    ) -> Attribute:
        parse: Callable[..., Attribute] = super()._parse_dialect_type_or_attribute_body
        start = self.pos
        try:
            return parse(attr_name, is_type, is_opaque, starting_opaque_pos)
        except (ParseError, VerifyException):
            self._resume_from(start)
        known, self.ctx = self.ctx, self._bare
        try:
            return parse(attr_name, is_type, is_opaque, starting_opaque_pos)
        finally:
            self.ctx = known


def keep_unknown_forms(module: Operation) -> None:
    """Makes an unknown op of each that the op tables refuse."""
    for op in list(module.walk()):
        if isinstance(op, TableOp) and not op.regions and _is_refused(op):
            unknown = as_unknown(op)
            for old, new in zip(op.results, unknown.results, strict=True):
                new.name_hint = old.name_hint
            Rewriter.replace_op(op, unknown)


def _is_refused(op: TableOp) -> bool:
    if form_error(op, in_vecscope=True):
        return True
    try:
        for check in op.spec.place_checks:
            check(op)
    except VerifyException:
        return True
    return False
