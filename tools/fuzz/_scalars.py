"""Scalar operands: the constants that rewrites care about, and values known only at run time."""

from tools.fuzz._builder import Builder, Counter, Value
from tools.fuzz._elements import FLOATS, integer, width

_FLOATS = ("0.0", "-0.0", "1.0", "-1.0", "2.0", "0.5", "3.0", "127.0", "-128.0", "255.0", "448.0")
_INFINITY_NEGATIVE_INFINITY_NAN = {
    "f32": ("0x7F800000", "0xFF800000", "0x7FC00000"),
    "f16": ("0x7C00", "0xFC00", "0x7E00"),
    "bf16": ("0x7F80", "0xFF80", "0x7FC0"),
}
_INTEGERS = (0, 0, 1, 1, -1, 2, 3, 8, 15, 127, 128, -128, 255, 256, 32767, 65535, -32768)


def literal(b: Builder, element: str, number: float) -> Value:
    if element in FLOATS:
        return b.constant(f"{number:.1f}", element)
    half = 1 << (8 * width(element) - 1)
    return b.constant((int(number) + half) % (2 * half) - half, integer(width(element)))


def scalar(b: Builder, element: str) -> Value:
    if element in FLOATS:
        if b.chance(0.15):
            return b.argument(f"s_{element}", element)
        special = _INFINITY_NEGATIVE_INFINITY_NAN[element]
        return b.constant(b.pick(special if b.chance(0.12) else _FLOATS), element)
    if b.chance(0.2):
        return b.convert("trunci", _varying(b), integer(width(element)))
    sign_bit = 1 << (8 * width(element) - 1)
    return literal(b, element, b.pick((*_INTEGERS, sign_bit, sign_bit - 1)))


def scaled(b: Builder, counter: Counter, factor: int) -> Value:
    """An index that grows by `factor` for each unit of the counter."""
    value = counter.value
    if not b.chance(0.1):
        value = b.convert("index_cast", value, "index")
    if factor % counter.unit:
        value = b.arith(b.pick(("divui", "divsi")), value, b.constant(counter.unit, value.type))
    else:
        factor //= counter.unit
    if factor.bit_count() == 1 and factor > 1 and b.chance(0.15):
        value = b.arith("shli", value, b.constant(factor.bit_length() - 1, value.type))
    elif factor != 1:
        value = b.arith("muli", value, b.constant(factor, value.type))
    return b.convert("index_cast", value, "index")


def counter(b: Builder, factor: int = 1) -> Value:
    """An enclosing loop's counter, as an i32."""
    return b.convert("index_cast", scaled(b, b.pick(b.counters), factor), "i32")


def _varying(b: Builder) -> Value:
    if b.counters and b.chance(0.5):
        return counter(b)
    value = b.argument("k", "i32")
    if b.chance(0.25):
        # `n` also decides loops and branches, so this may be defined only where it stands.
        return b.arith(b.pick(("divsi", "remsi", "divui")), value, b.argument("n", "i32"))
    if b.chance(0.3):
        return b.arith(b.pick(("andi", "minsi", "maxsi", "minui")), value, b.constant(255, "i32"))
    return value


def tail(b: Builder, lanes: int) -> Value:
    """A run-time lane count, which may be negative or more than a register's."""
    count = b.argument("n", "i32")
    if b.counters and b.chance(0.7):
        if b.chance(0.4):
            count = b.constant(b.pick((1, 2, 3, 4)) * lanes + b.pick((0, 0, -1, 1, 5)), "i32")
        count = b.arith("subi", count, counter(b, lanes))
    if b.chance(0.6):
        count = b.arith("maxsi", count, b.constant(b.pick((0, 0, 0, 1, lanes)), "i32"))
    if b.chance(0.6):
        limit = b.pick((lanes, lanes // 2, lanes // 4, 64)) + b.slips()
        count = b.arith(b.pick(("minui", "minsi")), count, b.constant(limit, "i32"))
    return count


def condition(b: Builder) -> Value:
    if b.chance(0.1):
        return b.at_top(f"arith.constant {b.pick(('true', 'false'))}", "i1")
    value = counter(b) if b.counters and b.chance(0.6) else b.argument("n", "i32")
    predicate = b.pick(("sgt", "slt", "eq", "ne", "ult", "sge"))
    bound = b.constant(b.pick((0, 1, 2, 64)), "i32")
    return b.shared(f"arith.cmpi {predicate}, {value}, {bound} : i32", "i1")
