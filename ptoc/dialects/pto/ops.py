"""Turns table entries into IRDL op classes, each on first use."""

import threading
from collections.abc import Callable, Sequence
from functools import cache
from typing import TYPE_CHECKING, Any, ClassVar, Self

from xdsl import irdl
from xdsl.dialects.builtin import DenseArrayBase, IntegerAttr, StringAttr, i32
from xdsl.ir import Attribute, Dialect, Operation, SSAValue
from xdsl.irdl import IRDLOperation
from xdsl.parser import Parser
from xdsl.printer import Printer
from xdsl.traits import (
    IsolatedFromAbove,
    MemoryReadEffect,
    MemoryWriteEffect,
    NoTerminator,
    OpTrait,
    Pure,
)
from xdsl.utils.exceptions import VerifyException

from ptoc.dialects.pto.attributes import ENUMS, EnumAttr
from ptoc.dialects.pto.isa.lookup import find_spec
from ptoc.dialects.pto.spec import SEGMENTS, Field, Form, OpSpec, values_of
from ptoc.dialects.pto.templates import Syntax
from ptoc.dialects.pto.type_queries import element_of, truth_of, type_of
from ptoc.dialects.pto.types import TYPES

_Define = Callable[..., Any]
"""One of IRDL's field makers, such as `operand_def`."""


class TableOp(IRDLOperation):
    """The base of the ops that the tables declare. Each field is an attribute: `op.mask`."""

    if TYPE_CHECKING:  # IRDL would take these for fields.
        spec: ClassVar[OpSpec]
        syntax: ClassVar[Syntax]

    # By identity, as xDSL's own, but without a call into Python: ops are the keys of most tables.
    __hash__ = object.__hash__

    @classmethod
    def parse(cls, parser: Parser) -> Self:
        spec, pieces = cls.spec, cls.syntax.parse(parser)
        groups = [pieces.operands.get(field.name, ()) for field in spec.operands]
        operands: list[SSAValue] = []
        for field, group in zip(spec.operands, groups, strict=True):
            operands += map(parser.resolve_operand, group, pieces.types.get(field.name, ()))
        if spec.has_segments:
            pieces.properties[SEGMENTS] = segment_sizes(groups)
        op = cls.create(
            operands=operands,
            result_types=[t for field in spec.results for t in pieces.types.get(field.name, ())],
            properties=pieces.properties,
            attributes=pieces.attributes,
            regions=pieces.regions,
        )
        if spec.normalize:
            spec.normalize(op)
        return op

    def print(self, printer: Printer) -> None:
        self.syntax.print(printer, self)

    def verify_(self) -> None:
        form = form_of(self)
        for name, field in self.spec.fields.items():
            if field.same_as and name in form and form[name] != form[field.same_as]:
                raise VerifyException(
                    f"'{name}' must have the type of '{field.same_as}', "
                    f"{form[field.same_as]}, got {form[name]}"
                )
            if field.truth_of and form[name] != (truth := truth_of(form[field.truth_of])):
                raise VerifyException(f"'{name}' must be {truth}")
            if field.type_of and form[name] != type_of(self.properties[field.type_of]):
                raise VerifyException(f"'{name}' must have the type of '{field.type_of}'")
            if field.element_of:
                vector = form[field.element_of]
                if set(form.types[name]) - {element_of(vector)}:
                    raise VerifyException(f"'{name}' must be an element of {vector}")
        for check in self.spec.checks:
            check(form)


def segment_sizes(groups: Sequence[Sequence[object]]) -> Attribute:
    return DenseArrayBase.from_list(i32, [len(group) for group in groups])


def plain_value(attr: Attribute | None) -> str | int | None:
    """The word of a string or an enumeration, or the number of an integer attribute."""
    if isinstance(attr, StringAttr | EnumAttr):
        return attr.data
    return attr.value.data if isinstance(attr, IntegerAttr) else None


def plain_properties(properties: dict[str, Attribute]) -> dict[str, str | int]:
    """Properties as Python values; one of another kind is just True."""
    values = {name: plain_value(attr) for name, attr in properties.items()}
    return {name: True if value is None else value for name, value in values.items()}


def form_of(op: TableOp) -> Form:
    fields = op.spec.fields.items()
    types = {name: [value.type for value in values_of(op, field)] for name, field in fields}
    return Form(types, plain_properties(op.properties))


_classes: dict[str, type[TableOp]] = {}
_defining = threading.Lock()


def op_class(name: str) -> type[TableOp] | None:
    """The class of a tabled op. Defining all of them would double the start-up time."""
    if name not in _classes and (spec := find_spec(name)):
        with _defining:
            if name not in _classes:
                _classes[name] = define_op(spec)
    return _classes.get(name)


def define_op(spec: OpSpec) -> type[TableOp]:
    members: dict[str, Any] = {"name": spec.name, "traits": irdl.traits_def(*_traits(spec))}
    for field in spec.operands:
        members[field.name] = _definition(
            field, irdl.operand_def, irdl.opt_operand_def, irdl.var_operand_def
        )
    for field in spec.results:
        members[field.name] = _definition(
            field, irdl.result_def, irdl.opt_result_def, irdl.var_result_def
        )
    for name, declared in spec.properties.items():
        define: _Define = irdl.opt_prop_def if declared.optional else irdl.prop_def
        members[name] = define(declared.constraint, default_value=declared.default)
    if spec.region:
        members["body"] = irdl.region_def("single_block")
    if spec.has_segments:
        members["irdl_options"] = (irdl.AttrSizedOperandSegments(as_property=True),)
    title = spec.name.partition(".")[2].title().replace("_", "").replace(".", "")
    defined: type[TableOp] = irdl.irdl_op_definition(type(f"{title}Op", (TableOp,), members))
    defined.spec, defined.syntax = spec, Syntax(spec)
    return defined


def _definition(field: Field, single: _Define, optional: _Define, variadic: _Define) -> Any:
    define = variadic if field.variadic else optional if field.optional else single
    return define(field.constraint)


def _traits(spec: OpSpec) -> list[OpTrait]:
    if spec.region == "isolated":
        return [NoTerminator(), IsolatedFromAbove()]
    if spec.region:
        return [NoTerminator()]
    effects: list[OpTrait] = []
    if spec.reads:
        effects.append(MemoryReadEffect())
    if spec.writes:
        effects.append(MemoryWriteEffect())
    return effects or [Pure()]


@cache
def pto_dialect() -> Dialect:
    """The whole dialect, for a stock xDSL context."""
    from ptoc.dialects.pto.isa.tables import SPECS

    classes = (op_class(name) for name in SPECS if name.startswith("pto."))
    operations: list[type[Operation]] = [each for each in classes if each]
    return Dialect("pto", operations, [*TYPES, *ENUMS.values()])
