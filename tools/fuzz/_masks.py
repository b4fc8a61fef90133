"""Masks: constant, from run-time tails, from data, and combinations of those."""

from tools.fuzz._builder import Builder, Value
from tools.fuzz._elements import FLOATS, INTEGERS, REGISTER_BYTES, mask_type, width
from tools.fuzz._scalars import scalar, tail

COMPARISONS = ("lt", "le", "gt", "ge", "eq", "ne")
_LOGIC = ("pand", "pand", "pand", "por", "pxor", "pnot", "psel")
_SHUFFLES = ("pintlv", "pdintlv", "pbitcast", "ppack", "punpack")


def pattern(b: Builder, size: int, name: str = "ALL") -> Value:
    type_ = mask_type(size)
    return b.shared(f'pto.pset_b{8 * size} "PAT_{name}" : {type_}', type_)


def first_lanes(b: Builder, size: int, count: Value) -> list[Value]:
    """The mask of `plt`, and the count that remains."""
    type_ = mask_type(size)
    return b.emit(f"pto.plt_b{8 * size} {count} : i32 -> {type_}, i32", type_, "i32")


def usually_full(b: Builder, size: int, otherwise: float = 0.15) -> Value:
    return any_mask(b, size) if b.chance(otherwise) or b.slips() else pattern(b, size)


def any_mask(b: Builder, size: int, depth: int = 0) -> Value:
    if depth < 2 and b.chance(0.25):
        return _combined(b, size, depth + 1)
    makers = {_constant: 8.0, _run_time: 3, _constant_count: 1.5, _compared: 1, _reused: 3}
    return b.weighted(makers)(b, size)


def _constant(b: Builder, size: int) -> Value:
    counts = [n for n in (1, 2, 3, 4, 8, 16, 32, 64, 64, 128) if n * size <= REGISTER_BYTES]
    others = ("ALL", "ALLF", "ALLF", "H", "H", "Q", "Q", "M3", "M4")
    return pattern(b, size, b.pick([*others, *(f"VL{n}" for n in counts)]))


def _run_time(b: Builder, size: int) -> Value:
    return first_lanes(b, size, tail(b, REGISTER_BYTES // size))[0]


def _constant_count(b: Builder, size: int) -> Value:
    count = REGISTER_BYTES // size // b.pick((1, 1, 2, 4, 8)) + b.pick((0, 0, -1, 1))
    return first_lanes(b, size, b.constant(b.pick((count, count, count, 0, 1000)), "i32"))[0]


def _compared(b: Builder, size: int) -> Value:
    comparable = (*FLOATS, *INTEGERS)
    vectors = [v for v in b.visible("!pto.vreg") if v.element in comparable]
    vectors = [v for v in vectors if width(v.element) == size]
    if not vectors:
        return _constant(b, size)
    vector = b.pick(vectors)
    operands = [vector, scalar(b, vector.element), pattern(b, size)]
    return b.op("vcmps", operands, mask_type(size), f', "{b.pick(COMPARISONS)}"')


def _reused(b: Builder, size: int) -> Value:
    return b.recent(mask_type(size)) or _constant(b, size)


def _combined(b: Builder, size: int, depth: int) -> Value:
    type_ = mask_type(size)
    name = b.pick(_LOGIC + _SHUFFLES)
    if name == "pbitcast":
        other = b.pick([other for other in (1, 2, 4) if other != size])
        return b.op(name, [any_mask(b, other, depth)], type_)
    first = any_mask(b, size, depth)
    if name in ("ppack", "punpack"):
        return b.op(name, [first], type_, f', "{b.pick(("LOWER", "HIGHER"))}"')
    second = first if b.chance(0.3) else any_mask(b, size, depth)
    if name in ("pintlv", "pdintlv"):
        return b.pick(b.pair(f"{name}_b{8 * size}", first, second))
    if name == "pnot":
        return b.op(name, [first, second if b.chance(0.3) else pattern(b, size)], type_)
    governing = any_mask(b, size, depth) if name == "psel" or b.chance(0.2) else pattern(b, size)
    return b.op(name, [first, second, governing], type_)
