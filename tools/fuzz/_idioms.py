"""Idioms of quantization kernels, each of which is now and then slightly wrong."""

from tools.fuzz import _memory as memory
from tools.fuzz._builder import Builder, Value
from tools.fuzz._elements import integer, lanes, vreg, width
from tools.fuzz._lanewise import bitcast, fold, indices, lanewise, splat
from tools.fuzz._masks import pattern, usually_full


def _nearly_full(b: Builder, size: int) -> Value:
    return usually_full(b, size, 1.0 if b.slips() else 0.02)


def group_scales(b: Builder) -> None:
    """Multiplies each group of elements by a scale of its own, which is looked up."""
    element, count = b.pick(("f32", "f16", "bf16")), b.pick((1, 2, 2, 4))
    size, shift = width(element), b.pick((2, 3, 3, 4, 4, 5, 5, 6))
    scales, full = max(lanes(element) >> shift, 1), pattern(b, size)
    how = b.pick(("vgather2", "vgather2", "vsldb", "vlds"))
    span = count * scales * size
    place = memory.input_place(b, element, *((span, size) if how == "vgather2" else (256,)))
    table = memory.advanced(b, *memory.address(b, element, place))
    if how == "vsldb":
        strides = [b.constant(b.pick((0, 0, 1)), "i16"), b.constant(int(b.slips()), "i16")]
        table = b.op(how, [table, *strides, _nearly_full(b, size)], vreg(element))
    elif how == "vlds":
        table = memory.load(b, element, place=place)
    ramp = b.op("vci", [b.constant(0, integer(size))], vreg(integer(size, "u")))
    groups = b.op("vshrs", [ramp, b.constant(shift, "i16"), full], ramp.type)
    products = []
    for index, data in enumerate(memory.load_run(b, element, count)):
        first = b.constant((index * scales + b.slips()) % (lanes(element) // 2), integer(size))
        where = b.op("vadds", [groups, first, full], ramp.type)
        if how == "vgather2":
            scale = b.op(how, [table, where, _nearly_full(b, size)], data.type)
        else:
            scale = b.op("vselr", [table, where], data.type)
        products.append(b.op("vmul", [data, scale, _nearly_full(b, size)], data.type))
    memory.store_run(b, products)


def joined_halves(b: Builder) -> None:
    """Shifts one half of each lane on to the other, combines them, and packs the results."""
    size, combiner = b.pick((2, 4, 4)), b.pick(("vor", "vxor", "vmax", "vadd"))
    wide, narrow = integer(size, b.pick("uuus")), integer(size // 2, "u")
    group = memory.load_run(b, wide, 2)
    name, bits, packed = b.pick(("vshrs", "vshrs", "vshls")), b.pick((4 * size, 4 * size, 8)), []
    group = [bitcast(b, value, wide) for value in (lanewise(b, group) if b.chance(0.5) else group)]
    for value, half in zip(group, ("LOWER", "HIGHER"), strict=True):
        count = b.constant(bits - b.slips(), "i16")
        moved = b.op(name, [value, count, _nearly_full(b, size)], value.type)
        (joined,) = fold(b, [bitcast(b, each, narrow) for each in (moved, value)], combiner)
        whole = bitcast(b, joined, integer(size, "u"))
        packed.append(b.op("vpack", [whole], vreg(narrow), f', "{half}"'))
    memory.store_run(b, fold(b, packed, "vor"))


def reduced_twice(b: Builder) -> None:
    """Reduces 16-bit floats as they are, and again after widening them."""
    element, name = b.pick(("f16", "bf16")), b.pick(("vcgmax", "vcgmax", "vcmax", "vcgmin"))
    bits = b.pick(("ui16", "si16", "f16" if element == "f16" else "ui16"))
    group = [bitcast(b, value, bits) for value in memory.load_run(b, element, b.pick((1, 2)))]
    if bits == "f16" and b.chance(0.7):
        group = [b.op("vabs", [value, _nearly_full(b, 2)], value.type) for value in group]
    elif bits != "f16" and not b.slips():
        clear = splat(b, bits, 0x7FFF >> b.slips())
        group = [b.op("vand", [value, clear, _nearly_full(b, 2)], value.type) for value in group]
    wide = [
        b.op("vcvt", [each, _nearly_full(b, 2)], vreg("f32"), f' {{part = "{part}"}}')
        for each in (bitcast(b, value, element) for value in group)
        for part in ("EVEN", "ODD")[b.slips() :]
    ]
    for values in (group[: len(group) - b.slips() or 1], wide)[:: b.pick((1, -1))]:
        size, (total,) = width(values[0].element), fold(b, values, f"v{name[-3:]}")
        extremes = b.op(name, [total, _nearly_full(b, size)], total.type)
        kept = b.pick(("VL8", "ALL")) if name != "vcmax" or b.slips() else "VL1"
        memory.store(b, extremes, pattern(b, size, kept))


def many_index_vectors(b: Builder) -> None:
    """Uses more constant vectors than there are registers."""
    size = b.pick((2, 4))
    element, ramp = integer(size, "u"), indices(b, size)
    total, order = memory.load(b, element), f' {{order = "{b.pick(("ASC", "DESC"))}"}}'
    for index in range(34):
        start = b.constant(index * lanes(element), integer(size))
        kind = b.pick(("vci", "vadds", "vdup"))
        operands = {"vci": [start], "vadds": [ramp, start], "vdup": [start]}[kind]
        masks = [] if kind == "vci" else [_nearly_full(b, size)]
        vector = b.op(kind, [*operands, *masks], total.type, order if kind == "vci" else "")
        total = b.op(("vxor", "vsub")[index % 2], [total, vector, pattern(b, size)], total.type)
    memory.store(b, total, pattern(b, size))
