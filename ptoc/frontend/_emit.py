"""Makes any op of the dialect from its table entry, filling in what follows from the rest."""

from collections.abc import Iterator, Mapping, Sequence
from numbers import Integral

from xdsl.ir import Attribute, Operation, SSAValue

from ptoc.dialects.build import create, infer_result_types
from ptoc.dialects.pto.constraints import PropertyValue
from ptoc.dialects.pto.isa.tables import SPECS
from ptoc.dialects.pto.spec import Field, OpSpec
from ptoc.dialects.pto.type_queries import is_buffer, is_register_type, pointee_of, vreg_of
from ptoc.dialects.pto.types import (
    MaskType,
    VRegType,
    element_bits,
    element_bytes,
)
from ptoc.frontend._elements import f32, i32, i64, signless
from ptoc.frontend._places import at_users_line, refusal
from ptoc.frontend._scalars import Operand, literal, typed
from ptoc.frontend._trace import current

Operands = Mapping[str, Sequence[Operand]]
Properties = Mapping[str, PropertyValue | None]


def emit(
    name: str,
    *operands: Operand | None,
    to: Attribute | None = None,
    **properties: PropertyValue | None,
) -> SSAValue:
    """The first result of `pto.<name>`, whose operands are given in order."""
    return emit_op(name, *operands, to=to, **properties).results[0]


def emit_op(
    name: str,
    *operands: Operand | None,
    to: Attribute | None = None,
    **properties: PropertyValue | None,
) -> Operation:
    spec = SPECS[f"pto.{name}"]
    pairs = zip(spec.operands, operands, strict=False)
    named = {field.name: [each] for field, each in pairs if each is not None}
    return add_op(spec, named, properties, to)


def add_op(
    spec: OpSpec,
    operands: Operands,
    properties: Properties,
    to: Attribute | None = None,
    post_update: bool = False,
) -> Operation:
    _check_place(spec)
    values = _values(spec, operands, to)
    with at_users_line():
        _check_properties(spec, properties)
        results = _result_types(spec, values, properties, to)
        if post_update:
            results += [values[each.like or ""][0].type for each in spec.results if each.optional]
        op = create(spec.name, list(values.values()), results, **properties)
    return current().add(op)


def _vector_of(element: Attribute) -> VRegType:
    if element_bits(element) not in (8, 16, 32, 64) or element.name == "index":
        raise refusal(f"a vector cannot hold {element}")
    return vreg_of(element)


def mask_of(element: Attribute) -> MaskType:
    return MaskType(min(4, element_bytes(_vector_of(element).element)))


def _all_lanes(type: MaskType) -> SSAValue:
    scope = current().vecscope
    if scope is None:
        raise refusal("a mask can be made only inside `with vecscope():`")
    if type not in scope.shared:
        scope.add_shared(type, create(f"pto.pset_b{8 * type.width}", [], [type], pattern="PAT_ALL"))
    return scope.shared[type].results[0]


def _check_place(spec: OpSpec) -> None:
    # ptoas would draw a vecscope around loose vector code, but ptoc optimizes only inside one.
    scope = "inside" if spec.uses_registers else spec.scope
    if scope and (scope == "inside") != (current().vecscope is not None):
        raise refusal(f"'{spec.name}' op must be {scope} `with vecscope():`")


def _check_properties(spec: OpSpec, properties: Properties) -> None:
    for name, declared in spec.properties.items():
        if properties.get(name) is None and not declared.optional and declared.default is None:
            raise refusal(f"'{spec.name}' op needs {name}: {declared.constraint.description()}")


def _values(spec: OpSpec, operands: Operands, to: Attribute | None) -> dict[str, list[SSAValue]]:
    elements = list(_elements_nearby(operands, to))
    values = {}
    for field in spec.operands:
        given = operands.get(field.name, ())
        # The `mask` of `shuffle_bfly` is a number, and has no default.
        if not given and field.name == "mask" and field.constraint.text != "i32":
            given = [_all_lanes(_default_mask(spec, field, operands, elements))]
        if not (given or field.optional or field.variadic):
            raise refusal(f"'{spec.name}' op needs the operand '{field.name}'")
        values[field.name] = [_value(spec, field, each, elements) for each in given]
    return values


def _elements_nearby(operands: Operands, to: Attribute | None) -> Iterator[Attribute]:
    """The element types that a number or a mask may be meant for, most likely first."""
    types = [
        each.type
        for name, group in operands.items()
        for each in group
        if isinstance(each, SSAValue) and name != "offsets"
    ]
    yield from (type.element for type in types if isinstance(type, VRegType))
    if to is not None and not is_buffer(to):
        yield to.element if isinstance(to, VRegType) else to
    yield from (pointee_of(type) for type in types if is_buffer(type))
    yield from filter(element_bits, types)


def _default_mask(
    spec: OpSpec, field: Field, operands: Operands, elements: Sequence[Attribute]
) -> MaskType:
    given = [each.type for group in operands.values() for each in group if hasattr(each, "type")]
    for type in (field.constraint.fixed_type, *given):
        if isinstance(type, MaskType):
            return type
    if not elements:
        raise refusal(f"'{spec.name}' op needs a mask, or a type in `to`")
    if spec.name.startswith("pto.vgather2"):
        # Its lanes are those of the offsets, not of the memory.
        elements = [type.element for type in given if isinstance(type, VRegType)] or elements
    return mask_of(elements[0])


def _value(spec: OpSpec, field: Field, operand: Operand, elements: Sequence[Attribute]) -> SSAValue:
    fixed = field.constraint.fixed_type
    if isinstance(operand, SSAValue):
        value = typed(operand, fixed) if fixed else operand
        if field.constraint.accepts(value.type):
            return value
        got = str(value.type)
    else:
        fallbacks = (i64, i32) if isinstance(operand, Integral) else (f32,)
        for type in (fixed, *elements, *fallbacks):
            if type and not is_register_type(type) and field.constraint.accepts(signless(type)):
                return literal(operand, type)
        got = f"the number {operand!r}"
    expected = field.constraint.description()
    raise refusal(f"'{spec.name}' op needs {expected} for '{field.name}', got {got}")


def _result_types(
    spec: OpSpec,
    values: Mapping[str, Sequence[SSAValue]],
    properties: Properties,
    to: Attribute | None,
) -> list[Attribute]:
    required = [field for field in spec.results if not field.optional]
    types = [group[0].type for group in values.values() if group]
    if to is not None:
        if not required:
            raise refusal(f"'{spec.name}' op has no result, so it takes no `to`")
        known = {name: group[0].type for name, group in values.items() if group}
        known[required[0].name] = _shaped(required[0], to)
        return [
            known.get(field.name) or field.constraint.fixed_type or known[field.like or ""]
            for field in required
        ]
    if (inferred := infer_result_types(spec.name, types, **properties)) is not None:
        return inferred
    if spec.reads and required[0].name == "value" and is_buffer(types[0]):
        return [pointee_of(types[0])]
    raise refusal(f"'{spec.name}' op needs its result's type in `to`")


def _shaped(field: Field, type: Attribute) -> Attribute:
    """An element type stands for the vector or mask of such lanes."""
    if element_bits(type) and field.constraint.text.startswith("vreg"):
        return _vector_of(type)
    return mask_of(type) if element_bits(type) and field.constraint.text == "mask" else type
