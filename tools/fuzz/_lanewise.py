"""Work that keeps a vector's type. A step is drawn once, and applied to each part of a group."""

from collections.abc import Callable

from tools.fuzz._builder import Builder, Value
from tools.fuzz._elements import FLOATS, TINY_FLOATS, integer, lanes, mask_type, vreg, width
from tools.fuzz._masks import COMPARISONS, any_mask, pattern, usually_full
from tools.fuzz._memory import load, load_modes
from tools.fuzz._scalars import literal, scalar

Step = Callable[[Value], Value]

_BITWISE = ("vand", "vor", "vxor")
_BOUNDS = ((0, 255), (-128, 127), (-127, 127), (0, 256), (-1, 255), (0, 127), (-448, 448), (5, 3))


def bitcast(b: Builder, value: Value, element: str) -> Value:
    return value if value.element == element else b.op("vbitcast", [value], vreg(element))


def splat(b: Builder, element: str, number: float | None = None) -> Value:
    if element in TINY_FLOATS:
        return bitcast(b, splat(b, "ui8", number), element)
    value = scalar(b, element) if number is None else literal(b, element, number)
    if b.chance(0.1):
        return b.op("vbr", [value], vreg(element))
    return b.op("vdup", [value, usually_full(b, width(element), 0.05)], vreg(element))


def indices(b: Builder, size: int) -> Value:
    """A constant vector of lane numbers, built as PTOAS builds them."""
    element, full = integer(size, "u"), pattern(b, size)
    ramp = b.op("vci", [b.constant(0, integer(size))], vreg(element))
    if b.chance(0.5):
        shift = b.constant(b.pick((1, 2, 3, 3, 4, 6)), "i16")
        return b.op("vshrs", [ramp, shift, full], ramp.type)
    if b.chance(0.6):
        limit = splat(b, element, b.pick((0, 1, 7, 15, lanes(element) - 2)))
        return b.op(b.pick(("vand", "vand", "vxor", "vmin")), [ramp, limit, full], ramp.type)
    return ramp


def operand(b: Builder, element: str) -> Value:
    """A second input: a value that has other users, a constant, or a load."""
    known = b.recent(vreg(element))
    if known and b.chance(0.4):
        return known
    if b.chance(0.55):
        return splat(b, element)
    return (
        load(b, element, b.pick(load_modes(width(element)))) if b.chance(0.3) else load(b, element)
    )


def _has_arithmetic(element: str) -> bool:
    return element in ("f32", "f16") or (element not in FLOATS and width(element) > 1)


def _unary(b: Builder, element: str, mask: Value) -> Step:
    if element in ("f32", "f16"):
        name = b.pick(("vabs", "vabs", "vabs", "vneg", "vrelu", "vexp", "vsqrt", "vln"))
    elif element == "bf16":
        return _binary(b, element, mask)
    else:
        name = "vnot" if element.startswith("u") else b.pick(("vabs", "vneg", "vnot"))
    return lambda x: b.op(name, [x, mask], x.type)


def _binary(b: Builder, element: str, mask: Value) -> Step:
    name = b.pick(combiners(element))
    other, swapped = None if b.chance(0.15) else operand(b, element), b.chance(0.35)
    return lambda x: b.op(name, [*[x, other or x][:: -1 if swapped else 1], mask], x.type)


def combiners(element: str) -> list[str]:
    if element in TINY_FLOATS:
        return list(_BITWISE)
    names = ["vadd", "vadd", "vsub", "vmax", "vmax", "vmin"]
    names += ["vmul", "vmul"] if width(element) > 1 else []
    names += ["vdiv"] if element in ("f32", "f16") else []
    return names + ([] if element in FLOATS else list(_BITWISE))


def _with_scalar(b: Builder, element: str, mask: Value) -> Step:
    name = b.pick(("vadds", "vmaxs", "vmins", "vmuls" if _has_arithmetic(element) else "vadds"))
    value = scalar(b, element)
    return lambda x: b.op(name, [x, value, mask], x.type)


def _shift(b: Builder, element: str, mask: Value) -> Step:
    if element in FLOATS:
        return _on_bits(b, element, mask)
    bits = 8 * width(element)
    name, amount = b.pick(("vshl", "vshr")), b.pick((0, 1, 3, 7, bits // 2, bits - 8, bits - 1))
    if b.chance(0.5):
        return lambda x: b.op(f"{name}s", [x, b.constant(amount, "i16"), mask], x.type)
    amounts = splat(b, integer(width(element), "s"), amount)
    return lambda x: b.op(name, [x, amounts, mask], x.type)


def _on_bits(b: Builder, element: str, mask: Value) -> Step:
    size = width(element)
    view, top = integer(size, b.pick(("", "u"))), 1 << (8 * size - 1)
    bits = splat(b, view, b.pick((top - 1, top, top - (top >> 8), 255, 15, -256)))
    name = b.pick(("vand", "vand", *_BITWISE))
    return lambda x: bitcast(b, b.op(name, [bitcast(b, x, view), bits, mask], bits.type), element)


def clamp(b: Builder, element: str, mask: Value) -> Step:
    bounds = list(zip(("vmax", "vmin"), b.pick(_BOUNDS), strict=True))
    bounds = bounds[:: b.pick((1, -1))][b.slips() :]
    if b.chance(0.3):
        limits = [(f"{name}s", literal(b, element, bound)) for name, bound in bounds]
    else:
        limits = [(name, splat(b, element, bound)) for name, bound in bounds]

    def step(x: Value) -> Value:
        for name, limit in limits:
            x = b.op(name, [x, limit, mask], x.type)
        return x

    return step


def wrap(b: Builder, element: str, mask: Value) -> Step:
    """x < 0 ? x + 256 : x"""
    zero, turn = splat(b, element, int(b.slips())), splat(b, element, 256 - b.slips())
    mode = b.pick(COMPARISONS) if b.slips() else "lt"

    def step(x: Value) -> Value:
        negative = b.op("vcmp", [x, zero, mask], mask.type, f', "{mode}"')
        return b.op("vsel", [b.op("vadd", [x, turn, mask], x.type), x, negative], x.type)

    return step


def _select(b: Builder, element: str, mask: Value) -> Step:
    other = splat(b, element, 0) if b.chance(0.3) else operand(b, element)
    size, order = width(element), b.pick((1, 1, -1))
    chooser = b.pick((mask, b.recent(mask_type(size)) or mask, any_mask(b, size)))
    return lambda x: b.op("vsel", [*[x, other][::order], chooser], x.type)


def _compare_and_select(b: Builder, element: str, mask: Value) -> Step:
    other, mode, order = operand(b, element), b.pick(COMPARISONS), b.pick((1, -1))
    arm, negated = other if b.chance(0.6) else operand(b, element), b.chance(0.2)

    def step(x: Value) -> Value:
        chooser = b.op("vcmp", [x, other, mask], mask.type, f', "{mode}"')
        if negated:
            chooser = b.op("pnot", [chooser, mask], mask.type)
        return b.op("vsel", [*[x, arm][::order], chooser], x.type)

    return step


def _fusable(b: Builder, element: str, mask: Value) -> Step:
    if not _has_arithmetic(element):
        return _binary(b, element, mask)
    first, second = operand(b, element), operand(b, element)
    outer = usually_full(b, width(element)) if b.chance(0.3) else mask
    if element in FLOATS and b.chance(0.5):
        name = b.pick(("vexp", "vexp", "vabs", "vneg", "vrelu"))
        return lambda x: b.op(name, [b.op("vsub", [x, first, mask], x.type), outer], x.type)
    if b.chance(0.3):
        return lambda x: b.op("vmula", [x, first, second, mask], x.type)
    return lambda x: b.op("vadd", [b.op("vmul", [x, first, mask], x.type), second, outer], x.type)


def _twice(b: Builder, element: str, mask: Value) -> Step:
    """Two steps of one kind, which often make one."""
    make = b.pick((_unary, _with_scalar, _with_scalar, _shift, _shift, _select))
    steps = [make(b, element, mask), make(b, element, usually_full(b, width(element), 0.3))]
    middle = element if element in FLOATS else integer(width(element), b.pick(("", "s", "u")))
    if middle != element and b.chance(0.5):
        first = make(b, middle, mask)
        steps[0] = lambda x: bitcast(b, first(bitcast(b, x, middle)), element)
    return lambda x: steps[1](steps[0](x))


def _rectify(b: Builder, element: str, mask: Value) -> Step:
    """x > 0 ? x : 0, or x * slope, with either order of the arms."""
    mode, order = b.pick(("gt", "gt", "ge", "ge", "lt", "le")), b.pick((1, 1, -1))
    zero = splat(b, element, -0.0 if b.slips() else 0)
    slope = splat(b, element) if _has_arithmetic(element) and b.chance(0.5) else None

    def step(x: Value) -> Value:
        chooser = b.op("vcmp", [x, zero, mask], mask.type, f', "{mode}"')
        other = b.op("vmul", [x, slope, mask], x.type) if slope else zero
        return b.op("vsel", [*[x, other][::order], chooser], x.type)

    return step


def _across_lanes(b: Builder, element: str, mask: Value) -> Step:
    if b.chance(0.55):
        chosen = indices(b, width(element))
        return lambda x: b.op("vselr", [x, chosen], x.type)
    if b.chance(0.15):
        return lambda x: b.op("vsqz", [x, mask], x.type)
    position = f' {{position = "{b.pick(("LOWEST", "LOWEST", "HIGHEST"))}"}}'
    return lambda x: b.op("vdup", [x, mask], x.type, position)


_STEPS: dict[Callable[[Builder, str, Value], Step], float] = {
    _unary: 4,
    _binary: 7,
    _with_scalar: 3,
    _shift: 2,
    _on_bits: 1,
    clamp: 2,
    wrap: 0.5,
    _select: 2.5,
    _compare_and_select: 1.5,
    _fusable: 2,
    _twice: 3,
    _rectify: 1,
    _across_lanes: 1.5,
}


def draw_step(b: Builder, element: str) -> Step:
    make = _binary if element in TINY_FLOATS else b.weighted(_STEPS)
    return make(b, element, usually_full(b, width(element), 0.25))


def lanewise(b: Builder, group: list[Value]) -> list[Value]:
    element = group[0].element
    step = draw_step(b, element)
    return [(draw_step(b, element) if b.slips() else step)(value) for value in group]


def fold(b: Builder, group: list[Value], name: str | None = None) -> list[Value]:
    """Combines a group's registers into one, as a chain or a balanced tree."""
    element = group[0].element
    name = name or b.pick(combiners(element))
    mask, balanced = usually_full(b, width(element), 0.05), b.chance(0.3)
    queue = list(group)
    while len(queue) > 1:
        used = b.pick(combiners(element)) if b.slips() else name
        own = any_mask(b, width(element)) if b.slips() else mask
        merged = b.op(used, [*queue[:2], own], queue[0].type)
        queue = [*queue[2:], merged] if balanced else [merged, *queue[2:]]
    return queue
