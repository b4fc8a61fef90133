"""Questions about a type: what kind it is, what it holds, and where it points."""

from functools import lru_cache

from xdsl.dialects.builtin import (
    IntegerType,
    MemRefType,
    Signedness,
    TensorType,
    UnrankedMemRefType,
    VectorType,
    i1,
)
from xdsl.ir import Attribute, TypedAttribute
from xdsl.utils.exceptions import VerifyException

from ptoc.dialects.pto.attributes import EnumAttr
from ptoc.dialects.pto.types import (
    REGISTER_BYTES,
    SPACE_ALIASES,
    AlignType,
    MaskType,
    PtrType,
    VRegType,
    element_bits,
    element_name,
)


def is_register_type(type: Attribute) -> bool:
    """Whether it is a vector, a mask or an align state: these exist only inside a vecscope."""
    return isinstance(type, VRegType | MaskType | AlignType)


@lru_cache(maxsize=256)
def vreg_of(element: Attribute) -> VRegType:
    """The vector whose lanes are of this type."""
    if not element_bits(element):
        raise VerifyException(f"a vreg holds integers or floats, not {element}")
    return VRegType(8 * REGISTER_BYTES // element_bits(element), element)


def is_unsigned(type: Attribute) -> bool:
    return isinstance(type, IntegerType) and type.signedness.data == Signedness.UNSIGNED


def is_low_precision(type: Attribute) -> bool:
    """Whether an element type is fp8, fp4 or a packed pair."""
    return type.name.startswith("pto.") or element_name(type).startswith(("f8E4M3", "f8E5M2"))


def element_of(vector: Attribute) -> Attribute:
    """The element type of a builtin vector."""
    if not isinstance(vector, VectorType):
        raise VerifyException(f"expected a vector<...> type, got {vector}")
    element: Attribute = vector.element_type
    return element


def is_buffer(type: Attribute) -> bool:
    return isinstance(type, PtrType | MemRefType | UnrankedMemRefType)


def pointee_of(type: Attribute) -> Attribute:
    """The element type of a pointer or memref."""
    if isinstance(type, MemRefType | UnrankedMemRefType):
        element: Attribute = type.element_type
        return element
    assert isinstance(type, PtrType)
    return type.element


def space_of(type: Attribute) -> str | None:
    """The memory that a pointer or memref is in; None if its type does not say."""
    if isinstance(type, PtrType):
        return type.space
    if isinstance(type, MemRefType | UnrankedMemRefType):
        space = type.memory_space
        if isinstance(space, EnumAttr):
            return SPACE_ALIASES.get(space.data, "gm")
    return None


def truth_of(compared: Attribute) -> Attribute:
    """The type that a comparison gives: an i1 for each element."""
    if isinstance(compared, VectorType):
        return VectorType(i1, compared.shape, compared.scalable_dims)
    if isinstance(compared, TensorType):
        return TensorType(i1, compared.shape, compared.encoding)
    return i1


def type_of(value: Attribute) -> Attribute:
    """Of a number or a `dense` constant."""
    if not isinstance(value, TypedAttribute):
        raise VerifyException(f"expected a number with its type, got {value}")
    return value.get_type()
