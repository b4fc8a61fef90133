"""Makes ops by name, and reads their properties."""

from collections.abc import Sequence
from functools import lru_cache

from xdsl.dialects.builtin import i1
from xdsl.ir import Attribute, Block, Operation, Region, SSAValue
from xdsl.utils.exceptions import VerifyException

from ptoc.dialects.pto.constraints import PropertyValue
from ptoc.dialects.pto.ops import TableOp, op_class, plain_properties, plain_value, segment_sizes
from ptoc.dialects.pto.spec import SEGMENTS, Form, OpSpec
from ptoc.dialects.verifier import form_error
from ptoc.support.errors import InputError

Operands = Sequence[SSAValue | Sequence[SSAValue] | None]


def create(
    name: str,
    operands: Operands,
    result_types: Sequence[Attribute],
    /,
    **properties: PropertyValue | None,
) -> Operation:
    """A new op, not yet verified. A scope gets an empty body.

    Operands come in the order of the op's table entry: a sequence for a variadic one, and None
    for an optional one that is absent. Absent ones at the end may be left out.
    """
    op_type = _known_class(name)
    spec = op_type.spec
    groups = [[each] if isinstance(each, SSAValue) else each or () for each in operands]
    attributes = _attributes(spec, properties)
    if spec.has_segments:
        attributes[SEGMENTS] = segment_sizes([*groups, *[()] * (len(spec.operands) - len(groups))])
    values = [value for group in groups for value in group]
    op = op_type.create(
        operands=values,
        result_types=result_types,
        properties=attributes,
        regions=[Region(Block(arg_types=[value.type for value in values]))] if spec.region else (),
    )
    if spec.normalize:
        spec.normalize(op)
    return op


def text_of(op: Operation, property: str) -> str | None:
    """A string or enumeration property, such as "P0" or "PIPE_V"."""
    value = plain_value(op.get_attr_or_prop(property))
    return value if isinstance(value, str) else None


def int_of(op: Operation, property: str) -> int | None:
    """An integer property. A boolean one is 0 or 1."""
    attr = op.get_attr_or_prop(property)
    value = plain_value(attr)
    if not isinstance(value, int):
        return None
    return value & 1 if getattr(attr, "type", None) == i1 else value


def infer_result_types(
    name: str, operand_types: Sequence[Attribute], /, **properties: PropertyValue | None
) -> list[Attribute] | None:
    """The types of the required results, if they follow from those of the leading operands."""
    spec = _known_class(name).spec
    types = {field.name: [type] for field, type in zip(spec.operands, operand_types, strict=False)}
    if spec.infer:
        required = [field for field in spec.operands if not (field.optional or field.variadic)]
        if not all(f.name in types and f.constraint.accepts(types[f.name][0]) for f in required):
            return None
        try:
            return list(spec.infer(Form(types, plain_properties(_attributes(spec, properties)))))
        except VerifyException:
            return None
    inferred = []
    for field in spec.results:
        if field.optional:
            continue
        if field.constraint.fixed_type:
            inferred.append(field.constraint.fixed_type)
        elif field.like in types:
            inferred.append(types[field.like][0])
        else:
            return None
    return inferred


@lru_cache(maxsize=1 << 14)
def why_illegal(
    name: str,
    operand_types: tuple[Attribute, ...],
    result_types: tuple[Attribute, ...],
    /,
    **properties: PropertyValue | None,
) -> str | None:
    """What PTOAS would say against this form of an op inside a vecscope; None if it is legal."""
    operands = Block(arg_types=operand_types).args
    try:
        return form_error(create(name, operands, result_types, **properties), in_vecscope=True)
    except InputError as error:
        return error.diagnostic.message


def _known_class(name: str) -> type[TableOp]:
    op_type = op_class(name)
    if op_type is None:
        raise InputError(f"unknown op '{name}'")
    return op_type


def _attributes(spec: OpSpec, properties: dict[str, PropertyValue | None]) -> dict[str, Attribute]:
    attributes = {}
    for name, value in properties.items():
        if value is None:
            continue
        if name not in spec.properties:
            known = ", ".join(spec.properties) or "none"
            raise InputError(f"'{spec.name}' op has no property '{name}'; it has {known}")
        constraint = spec.properties[name].constraint
        if constraint.text == "unit" and value == 0:
            continue  # A flag is turned off by leaving it out.
        try:
            attributes[name] = constraint.convert(value)
        except VerifyException as error:
            raise InputError(f"'{spec.name}' op {error}") from None
    return attributes
