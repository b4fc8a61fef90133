"""Types, as a kernel's author writes them."""

from contextlib import suppress

from xdsl.dialects.builtin import AnyFloat, IndexType, IntegerType
from xdsl.ir import Attribute, TypeAttribute
from xdsl.utils.exceptions import ParseError, VerifyException

from ptoc.dialects.location import SourceText
from ptoc.dialects.pto.types import PtrType, element_bits, element_type
from ptoc.dialects.syntax.attribute_parser import AttributeParser
from ptoc.frontend._places import at_users_line, refusal

Type = Attribute | str
"""A constant of this package, or a type as the IR spells it: "si32", "hif8", "vector<2xf16>"."""

f16 = element_type("f16")
bf16 = element_type("bf16")
f32 = element_type("f32")
i1 = element_type("i1")
i8 = element_type("i8")
i16 = element_type("i16")
i32 = element_type("i32")
i64 = element_type("i64")
ui8 = element_type("ui8")
ui16 = element_type("ui16")
ui32 = element_type("ui32")
index = element_type("index")


def ptr(element: Type, space: str = "gm") -> Attribute:
    """The type of a pointer into "gm", "ub", "l1", "l0a", "l0b", "l0c", "bt" or "fb"."""
    try:
        return PtrType(resolve(element), str(space))
    except VerifyException as error:
        raise refusal(str(error)) from None


def resolve(type: Type) -> Attribute:
    if isinstance(type, TypeAttribute):
        return type
    if not isinstance(type, str):
        raise refusal(f"expected a type, such as f32 or 'si32', got {type!r}")
    if "<" not in type:
        with at_users_line():
            return element_type(type.removeprefix("!pto."))
    with suppress(ParseError, VerifyException):
        parser = AttributeParser(SourceText(type, "<type>"))
        parsed = parser.parse_type()
        if parser.pos == len(type):
            return parsed
    raise refusal(f"'{type}' is not a type")


def is_float(type: Attribute) -> bool:
    return isinstance(type, AnyFloat)


def is_integer(type: Attribute) -> bool:
    return isinstance(type, IntegerType | IndexType)


def signless(type: Attribute) -> Attribute:
    """The type in which `arith` holds a value of this one."""
    return IntegerType(element_bits(type)) if isinstance(type, IntegerType) else type
