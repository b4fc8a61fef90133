"""Float constants, read and written as MLIR does, to the bit."""

import math
import struct
from decimal import ROUND_HALF_UP, Context, Decimal

from xdsl.dialects.builtin import AnyFloat

# Exponent and fraction bits of the formats in which a NaN has a payload.
_LAYOUTS = {"f16": (5, 10), "bf16": (8, 7), "f32": (8, 23), "f64": (11, 52)}
# LLVM's estimate of log10(2), as a fraction. It decides which digits are printed.
_DIGITS, _PER_BITS = 59, 196


def float_from_bits(bits: int, type: AnyFloat) -> float:
    """A NaN's payload goes to the top of the double's, where NumPy's casts find it."""
    value = next(type.iter_unpack(bits.to_bytes(type.compile_time_size, "little")))
    if not math.isnan(value) or type.name not in _LAYOUTS:
        return value
    fraction_bits = _LAYOUTS[type.name][1]
    sign, payload = bits >> (type.bitwidth - 1), bits & ((1 << fraction_bits) - 1)
    double = sign << 63 | 0x7FF << 52 | payload << (52 - fraction_bits)
    return float(struct.unpack("<d", double.to_bytes(8, "little"))[0])


def float_to_bits(value: float, type: AnyFloat) -> int:
    if not math.isnan(value) or type.name not in _LAYOUTS:
        return int.from_bytes(type.pack((value,)), "little")
    exponent_bits, fraction_bits = _LAYOUTS[type.name]
    double = int.from_bytes(struct.pack("<d", value), "little")
    payload = (double & ((1 << 52) - 1)) >> (52 - fraction_bits) or 1 << (fraction_bits - 1)
    exponent = (1 << exponent_bits) - 1
    return (double >> 63) << (type.bitwidth - 1) | exponent << fraction_bits | payload


def format_float(value: float, type: AnyFloat) -> str:
    """Six digits if they are enough, else all that the type needs, else the bits in hex."""
    if math.isfinite(value):
        short = _short_form(value)
        if type.round(float(short)) == value:
            return short
        if "." in (full := _full_form(value, type)):
            return full
    return format_bits(float_to_bits(value, type), type)


def format_bits(bits: int, type: AnyFloat) -> str:
    return f"0x{bits:0{type.bitwidth // 4}X}"


def _digits(value: float, precision: int) -> tuple[str, int]:
    """The significant digits, and the power of ten of the last one."""
    _, digits, exponent = Decimal(abs(value)).as_tuple()
    whole, power = int("".join(map(str, digits))), int(exponent)
    # LLVM first cuts off the digits that its estimate from the bit count finds spare.
    needed_bits = math.ceil(precision * _PER_BITS / _DIGITS)
    spare = max(0, (whole.bit_length() - needed_bits) * _DIGITS // _PER_BITS)
    cut = Decimal(f"{whole // 10**spare}E{power + spare}")
    _, digits, exponent = cut.normalize(Context(precision, ROUND_HALF_UP)).as_tuple()
    return "".join(map(str, digits)), int(exponent)


def _sign(value: float) -> str:
    return "-" if math.copysign(1, value) < 0 else ""


def _short_form(value: float) -> str:
    digits, power = _digits(value, 6)
    return f"{_sign(value)}{digits[0]}.{digits[1:]:0<6}e{power + len(digits) - 1:+03}"


def _full_form(value: float, type: AnyFloat) -> str:
    _, fraction_bits = _LAYOUTS.get(type.name, _LAYOUTS["f64"])
    precision = 2 + (fraction_bits + 1) * _DIGITS // _PER_BITS
    digits, power = _digits(value, precision)
    leading = power + len(digits) - 1
    if power > 3 or leading < -3 or leading >= precision:
        return f"{_sign(value)}{digits[0]}.{digits[1:] or 0}E{leading:+}"
    return f"{_sign(value)}{Decimal(f'{digits}E{power}'):f}"
