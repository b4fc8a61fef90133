"""Verifier rules that several chapters share."""

from xdsl.dialects.builtin import IntegerType
from xdsl.ir import Attribute, Operation, SSAValue
from xdsl.utils.exceptions import VerifyException

from ptoc.dialects.pto.attributes import EnumAttr
from ptoc.dialects.pto.constraints import matches_scalar, one_of
from ptoc.dialects.pto.spec import Form, FormCheck, PlaceCheck
from ptoc.dialects.pto.type_queries import is_low_precision, pointee_of
from ptoc.dialects.surroundings import ancestors, constant_int


def require(condition: object, message: str) -> None:
    if not condition:
        raise VerifyException(message)


def resized(integer: Attribute, bits: int) -> IntegerType:
    """An integer type of the same signedness."""
    assert isinstance(integer, IntegerType)
    return IntegerType(bits, integer.signedness.data)


def require_mask(form: Form, mask: str, bits: int, reason: str) -> None:
    if form.bits(mask) != bits:
        raise VerifyException(f"'{mask}' must be !pto.mask<b{bits}> {reason}, got {form[mask]}")


def mask_fits(vector: str, *masks: str) -> FormCheck:
    """The masks have a bit for each lane. No granularity is asked of 64-bit or fp8 lanes."""

    def check(form: Form) -> None:
        if form.bits(vector) in (8, 16, 32) and not is_low_precision(form.element(vector)):
            for mask in masks or ("mask",):
                require_mask(form, mask, form.bits(vector), f"for {form[vector]}")

    return check


def scalar_fits(scalar: str, vector: str) -> FormCheck:
    """A scalar has the type of the vector's lanes, or is a signless integer as wide."""

    def check(form: Form) -> None:
        legal = [form.element(vector)]
        if isinstance(legal[0], IntegerType) and legal[0] != IntegerType(form.bits(vector)):
            legal.append(IntegerType(form.bits(vector)))
        expected = one_of([str(type) for type in legal])
        require(form[scalar] in legal, f"'{scalar}' must be {expected}, got {form[scalar]}")

    return check


def points_to(pointer: str, choices: str) -> FormCheck:
    def check(form: Form) -> None:
        element = pointee_of(form[pointer])
        expected = one_of(choices.split("|"))
        require(
            matches_scalar(element, choices), f"'{pointer}' must point to {expected}, not {element}"
        )

    return check


def accesses_pointee(form: Form) -> None:
    element = pointee_of(form["ptr"])
    require(form["value"] == element, f"the value must be {element}, as the pointer says")


def together(*names: str) -> FormCheck:
    """Optional fields of which there are all or none."""

    def check(form: Form) -> None:
        counts = {len(form.types.get(name, ())) + (name in form.properties) for name in names}
        require(len(counts) == 1, f"takes {' and '.join(names)} together")

    return check


def property_in(name: str, *choices: int) -> FormCheck:
    def check(form: Form) -> None:
        expected = one_of([str(choice) for choice in choices])
        require(form.properties[name] in choices, f"{name} must be {expected}")

    return check


def operand(op: Operation, name: str) -> SSAValue | None:
    value: SSAValue | None = getattr(op, name)
    return value


def word_of(op: Operation, name: str) -> str | None:
    attr = op.properties.get(name)
    return attr.data if isinstance(attr, EnumAttr) else None


def in_range(names: str, low: int, high: int = 2**63 - 1, *, immediate: bool = False) -> PlaceCheck:
    """Operands lie in a range if they are constants, as an immediate must be."""

    def check(op: Operation) -> None:
        for name in names.split(","):
            value = constant_int(operand(op, name))
            if value is None:
                require(not immediate, f"'{name}' must be a constant")
            elif not low <= value <= high:
                bound = f"at least {low}" if value < low else f"at most {high}"
                raise VerifyException(f"'{name}' must be {bound}, got {value}")

    return check


def multiple_of(name: str, factor: int) -> PlaceCheck:
    def check(op: Operation) -> None:
        value = constant_int(operand(op, name)) or 0
        require(value % factor == 0, f"'{name}' must be a multiple of {factor}, got {value}")

    return check


def enclosing_attributes(op: Operation) -> dict[str, Attribute]:
    """The attributes of the function and modules around an op; the innermost wins."""
    return {k: v for outer in reversed(list(ancestors(op))) for k, v in outer.attributes.items()}


def is_simt_code(op: Operation) -> bool:
    return any(
        "pto.simt_entry" in outer.attributes or outer.name == "pto.section.simt"
        for outer in ancestors(op)
    )
