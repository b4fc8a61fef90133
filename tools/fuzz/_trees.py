"""The split, cast and merge trees that PTOAS emits, and trees that are nearly those.

A group is the 1, 2 or 4 registers, all of one type, that hold a logical vector.
"""

from collections.abc import Callable

from tools.fuzz._builder import Builder, Value
from tools.fuzz._elements import CASTS, COMMON, INTEGERS, PARTS, Cast, integer, vreg, width
from tools.fuzz._lanewise import bitcast, clamp, fold, lanewise, operand, splat, wrap
from tools.fuzz._masks import any_mask, usually_full
from tools.fuzz._memory import load

Group = list[Value]
Caster = Callable[[Value, int], Value]


def _shuffle(b: Builder, name: str, first: Value, second: Value) -> Group:
    if b.slips():
        first, second = second, first
    if b.slips():
        name = b.pick(("vintlv", "vdintlv"))
    return b.pair(name, first, second)[:: -1 if b.slips() else 1]


def padded(b: Builder, group: Group, count: int) -> Group:
    """Makes `count` registers, by repeating the group as PTOAS does, or with other values."""
    element = group[0].element
    if len(group) >= count or b.chance(0.6):
        return (group * count)[:count]
    if b.chance(0.3):
        return group + [splat(b, element, 0)] * (count - len(group))
    return group + [load(b, element) for _ in range(count - len(group))]


def split(b: Builder, group: Group) -> Group:
    """Register k of the result holds the lanes that are k modulo the group's size."""
    if len(group) < 4:
        return _shuffle(b, "vdintlv", *padded(b, group, 2))
    low = _shuffle(b, "vdintlv", *group[:2])
    high = low if group[:2] == group[2:] else _shuffle(b, "vdintlv", *group[2:])
    even, odd = (_shuffle(b, "vdintlv", low[k], high[k]) for k in range(2))
    return [even[0], odd[0], even[1], odd[1]]


def join(b: Builder, group: Group) -> Group:
    """Undoes `split`."""
    if len(group) < 4:
        return _shuffle(b, "vintlv", *padded(b, group, 2))
    even, odd = (_shuffle(b, "vintlv", group[k], group[k + 2]) for k in range(2))
    return [value for k in range(2) for value in _shuffle(b, "vintlv", even[k], odd[k])]


def caster(b: Builder, cast: Cast) -> Caster:
    """Casts a register with the given part. Its other settings are drawn once, unless it slips."""
    size, parts = width(cast.source), PARTS[cast.ratio]

    def draw() -> tuple[Value, dict[str, str | None]]:
        rounding = b.pick(cast.roundings) if cast.roundings else None
        saturation = b.pick(("SAT", "NOSAT")) if cast.saturates else None
        return usually_full(b, size, 0.1), {"rnd": rounding, "sat": saturation}

    usual = draw()

    def apply(value: Value, part: int) -> Value:
        mask, settings = draw() if b.slips() else usual
        settings = {"part": b.pick(parts) if b.slips() else parts[part], **settings}
        listed = ", ".join(f'{key} = "{text}"' for key, text in settings.items() if text)
        return b.op("vcvt", [value, mask], vreg(cast.result), f" {{{listed}}}")

    return apply


def choose_cast(b: Builder, group: Group, fits: Callable[[Cast], bool]) -> tuple[Cast, Group]:
    """A cast that fits, and the group as its input: reinterpreted if its own type has none."""
    element = group[0].element
    fitting = [cast for cast in CASTS if fits(cast)]
    same_width = [cast for cast in fitting if width(cast.source) == width(element)]
    cast = b.pick([cast for cast in fitting if cast.source == element] or same_width or fitting)
    return cast, [bitcast(b, value, cast.source) for value in group]


def narrows(cast: Cast) -> bool:
    return width(cast.result) < width(cast.source)


def widens(cast: Cast) -> bool:
    return width(cast.result) > width(cast.source)


def narrow(b: Builder, group: Group, fits: Callable[[Cast], bool] = narrows) -> Group:
    cast, group = choose_cast(b, group, fits)
    apply = caster(b, cast)
    if len(group) != cast.ratio or b.chance(0.5):
        group = split(b, padded(b, group, cast.ratio))
    parts = [apply(value, part) for part, value in enumerate(group)]
    if b.slips():
        parts.remove(b.pick(parts))
    return fold(b, parts, "vor")


def widen(b: Builder, group: Group) -> Group:
    cast, group = choose_cast(b, group, widens)
    apply = caster(b, cast)
    sources = group[: 4 // cast.ratio]
    parts = [apply(value, part) for part in range(cast.ratio) for value in sources]
    if b.chance(0.5) and not b.trees_only:
        parts = lanewise(b, parts)
    return join(b, parts) if b.chance(0.5) else parts


def cast_each(b: Builder, group: Group) -> Group:
    cast, group = choose_cast(b, group, lambda cast: True)
    apply, part = caster(b, cast), b.pick((0, 0, *range(cast.ratio)))
    return [apply(value, part) for value in group]


def quantize(b: Builder, group: Group) -> Group:
    """Clamps, rounds to integers, wraps and narrows, as quantization kernels do."""
    cast, group = choose_cast(b, group, lambda cast: cast.result == "si32" and cast.ratio == 1)
    mask = usually_full(b, 4, 0.05)
    steps, apply = [clamp(b, cast.source, mask)], caster(b, cast)
    steps.append(lambda value: apply(value, 0))
    if b.chance(0.7):
        steps.append(b.pick((wrap, wrap, clamp))(b, "si32", mask))
    for step in steps:
        group = [step(value) for value in group]
    return narrow(b, group) if len(group) > 1 else cast_each(b, group)


def widened_extreme(b: Builder, group: Group) -> Group:
    """Work after a widening cast, most of which could be done before it."""
    cast, group = choose_cast(b, group, widens)
    apply = caster(b, cast)
    parts = [apply(value, k) for k in range(cast.ratio) for value in group[: 4 // cast.ratio]]
    mask = usually_full(b, width(cast.result))
    if not cast.result.startswith("u") and b.chance(0.7):
        name = b.pick(("vabs", "vabs", "vneg"))
        parts = [b.op(name, [part, mask], part.type) for part in parts]
    return fold(b, parts, b.pick(("vmax", "vmax", "vmin", "vadd")))


def round_trip(b: Builder, group: Group) -> Group:
    there, back = b.pick(((split, join), (join, split), (widen, narrow), (narrow, widen)))
    group = there(b, group)
    return back(b, lanewise(b, group) if b.chance(0.7) and not b.trees_only else group)


def pack(b: Builder, group: Group) -> Group:
    size = max(2, width(group[0].element))
    source = group[0].element if group[0].element in INTEGERS[1::3] else integer(size, "u")
    halves = [
        b.op("vpack", [bitcast(b, value, source)], vreg(integer(size // 2, "u")), f', "{half}"')
        for value, half in zip(group, ("LOWER", "HIGHER")[:: b.pick((1, 1, -1))], strict=False)
    ]
    merged = fold(b, halves, "vor")
    return pack(b, merged) if size == 4 and b.chance(0.5) else merged


def unpack(b: Builder, group: Group) -> Group:
    size = min(2, width(group[0].element))
    name, sign = b.pick((("vzunpack", "u"), ("vsunpack", "s")))
    source = bitcast(b, group[0], integer(size, sign))
    halves = b.pick(((0,), (1,), (0, 1)))
    wide = vreg(integer(2 * size, sign))
    texts = [f"pto.{name} {source}, {b.constant(k)} : {source.type} -> {wide}" for k in halves]
    return [b.emit(text, wide)[0] for text in texts]


def reinterpret(b: Builder, group: Group) -> Group:
    element = b.pick(COMMON)
    return [bitcast(b, value, element) for value in group]


def blend(b: Builder, group: Group) -> Group:
    """Merges under a mask, with `vsel` or with `vor`."""
    element = group[0].element
    other = group[-1] if len(group) > 1 else operand(b, element)
    name = "vor" if element in INTEGERS and b.chance(0.4) else "vsel"
    if element not in COMMON:
        name = "vor"
    return [b.op(name, [group[0], other, any_mask(b, width(element))], other.type)]


def keep_some(b: Builder, group: Group) -> Group:
    return [b.pick(group) for _ in range(min(len(group), b.pick((1, 1, 2))))]
