"""The types of the `pto` dialect, and the names and sizes of element types."""

import re
from collections.abc import Sequence
from functools import lru_cache

from xdsl.dialects import builtin
from xdsl.dialects.builtin import (
    ArrayAttr,
    FixedBitwidthType,
    IndexType,
    IntAttr,
    IntegerType,
    Signedness,
    StringAttr,
)
from xdsl.ir import Attribute, ParametrizedAttribute, TypeAttribute
from xdsl.irdl import irdl_attr_definition
from xdsl.parser import AttrParser
from xdsl.printer import Printer
from xdsl.utils.exceptions import VerifyException

from ptoc.support.errors import InputError

REGISTER_BYTES = 256

SPACES = ("gm", "ub", "l1", "l0a", "l0b", "l0c", "bt", "fb")
SPACE_ALIASES = {
    "vec": "ub",
    "mat": "l1",
    "left": "l0a",
    "right": "l0b",
    "acc": "l0c",
    "bias": "bt",
    "scaling": "fb",
}


@irdl_attr_definition
class VRegType(ParametrizedAttribute, TypeAttribute):
    """A vector register of 256 bytes: `!pto.vreg<64xf32>`."""

    name = "pto.vreg"

    lane_count: IntAttr
    element: Attribute

    def __init__(self, lanes: int, element: Attribute) -> None:
        super().__init__(IntAttr(lanes), element)

    @property
    def lanes(self) -> int:
        return self.lane_count.data

    def __hash__(self) -> int:
        # Types are the keys of most caches, and hashing nested attributes is slow.
        return hash((self.lane_count.data, type(self.element)))

    def verify(self) -> None:
        bits = 0 if isinstance(self.element, IndexType) else element_bits(self.element)
        if not bits:
            raise VerifyException(f"a vreg holds integers or floats, not {self.element}")
        if self.lanes * bits != 8 * REGISTER_BYTES:
            raise VerifyException(
                f"a vreg is {REGISTER_BYTES} bytes: expected {8 * REGISTER_BYTES // bits} "
                f"lanes of {self.element}, got {self.lanes}"
            )

    @classmethod
    def parse_parameters(cls, parser: AttrParser) -> Sequence[Attribute]:
        with parser.in_angle_brackets():
            shape, element = parser.parse_ranked_shape()
            if len(shape) != 1:
                parser.raise_error("expected a lane count and an element type, as in 64xf32")
        return IntAttr(shape[0]), element

    def print_parameters(self, printer: Printer) -> None:
        with printer.in_angle_brackets():
            printer.print_string(f"{self.lanes}x")
            printer.print_attribute(self.element)


@irdl_attr_definition
class MaskType(ParametrizedAttribute, TypeAttribute):
    """A predicate register, seen as one bit per lane of `width` bytes: `!pto.mask<b32>`."""

    name = "pto.mask"

    lane_bytes: IntAttr

    def __init__(self, width: int) -> None:
        super().__init__(IntAttr(width))

    @property
    def width(self) -> int:
        return self.lane_bytes.data

    def __hash__(self) -> int:
        return self.lane_bytes.data

    def verify(self) -> None:
        if self.width not in (1, 2, 4):
            raise VerifyException("a mask's granularity is b8, b16 or b32")

    @classmethod
    def parse_parameters(cls, parser: AttrParser) -> Sequence[Attribute]:
        with parser.in_angle_brackets():
            granularity = parser.parse_keyword_in(("b8", "b16", "b32"), " as a mask's granularity")
        return (IntAttr(int(granularity[1:]) // 8),)

    def print_parameters(self, printer: Printer) -> None:
        printer.print_string(f"<b{8 * self.width}>")


@irdl_attr_definition
class PtrType(ParametrizedAttribute, TypeAttribute):
    """A pointer into one of the memories: `!pto.ptr<f32, ub>`."""

    name = "pto.ptr"

    element: Attribute
    space_name: StringAttr

    def __init__(self, element: Attribute, space: str) -> None:
        super().__init__(element, StringAttr(SPACE_ALIASES.get(space, space)))

    @property
    def space(self) -> str:
        return self.space_name.data

    def __hash__(self) -> int:
        return hash((self.space_name.data, type(self.element)))

    def verify(self) -> None:
        if self.space not in SPACES:
            raise VerifyException(
                f"unknown address space '{self.space}'; expected one of {', '.join(SPACES)}"
            )

    @classmethod
    def parse_parameters(cls, parser: AttrParser) -> Sequence[Attribute]:
        with parser.in_angle_brackets():
            element = parser.parse_type()
            space = parser.parse_identifier() if parser.parse_optional_punctuation(",") else "gm"
        return element, StringAttr(SPACE_ALIASES.get(space, space))

    def print_parameters(self, printer: Printer) -> None:
        with printer.in_angle_brackets():
            printer.print_attribute(self.element)
            printer.print_string(f", {self.space}")


@irdl_attr_definition
class AlignType(ParametrizedAttribute, TypeAttribute):
    """The state that a stream of unaligned loads or stores carries along."""

    name = "pto.align"


@irdl_attr_definition
class StructType(ParametrizedAttribute, TypeAttribute):
    """A record of scalars on the stack: `!pto.struct<f32, i16>`."""

    name = "pto.struct"

    fields: ArrayAttr[Attribute]

    @classmethod
    def parse_parameters(cls, parser: AttrParser) -> Sequence[Attribute]:
        fields = parser.parse_comma_separated_list(parser.Delimiter.ANGLE, parser.parse_type)
        return (ArrayAttr(fields),)

    def print_parameters(self, printer: Printer) -> None:
        with printer.in_angle_brackets():
            printer.print_list(self.fields, printer.print_attribute)


def _storage_type(mnemonic: str) -> type[ParametrizedAttribute]:
    bases = (ParametrizedAttribute, TypeAttribute)
    return irdl_attr_definition(type(f"{mnemonic}Type", bases, {"name": f"pto.{mnemonic}"}))


# Number formats that MLIR lacks, with their sizes in bits. An `x2` type is a packed pair.
_STORAGE_BITS = {"hif8": 8, "f8E8M0": 8, "f4E1M2x2": 8, "f4E2M1x2": 8, "hif8x2": 16, "bf16x2": 32}
_STORAGE_TYPES = {mnemonic: _storage_type(mnemonic) for mnemonic in _STORAGE_BITS}

TYPES: tuple[type[Attribute], ...] = (
    VRegType,
    MaskType,
    PtrType,
    AlignType,
    StructType,
    *_STORAGE_TYPES.values(),
)

_SIGNEDNESS = {"": Signedness.SIGNLESS, "s": Signedness.SIGNED, "u": Signedness.UNSIGNED}


@lru_cache(maxsize=1024)
def element_name(type: Attribute) -> str:
    """The type as it is written, without `!pto.`: "f16", "si32", "index", "hif8"."""
    return str(type).removeprefix("!pto.")


@lru_cache(maxsize=1024)
def element_type(name: str) -> Attribute:
    """The inverse of `element_name`."""
    if name in _STORAGE_TYPES:
        return _STORAGE_TYPES[name]()
    if name == "index":
        return IndexType()
    if integer := re.fullmatch(r"([su]?)i([1-9][0-9]{0,2})", name):
        return IntegerType(int(integer[2]), _SIGNEDNESS[integer[1]])
    float_type = vars(builtin).get(name)
    if isinstance(float_type, FixedBitwidthType):
        return float_type
    raise InputError(f"unknown element type '{name}'")


@lru_cache(maxsize=1024)
def element_bits(type: Attribute) -> int:
    """The size of a number type in bits, and 0 for any other type. `index` has 64."""
    if isinstance(type, IndexType):
        return 64
    if isinstance(type, FixedBitwidthType):
        return type.bitwidth
    return _STORAGE_BITS.get(type.name.removeprefix("pto."), 0)


def element_bytes(type: Attribute) -> int:
    """The bytes that one element takes in memory. A packed pair is one element."""
    if isinstance(type, builtin.VectorType):
        return type.element_count() * element_bytes(type.element_type)
    if bits := element_bits(type):
        return (bits + 7) // 8
    raise InputError(f"{type} is not an element type")
