"""What finally reads a group: stores, histograms and reductions."""

from tools.fuzz._builder import Builder, Value
from tools.fuzz._elements import FLOATS, INTEGERS, TINY_FLOATS, integer, vreg, width
from tools.fuzz._lanewise import bitcast, fold, indices, lanewise, operand, splat
from tools.fuzz._masks import any_mask, pattern, usually_full
from tools.fuzz._memory import (
    PACKING,
    advanced,
    one_point,
    output_area,
    pointer,
    store,
    store_joined,
    store_modes,
    store_run,
)
from tools.fuzz._trees import Group, caster, choose_cast, narrow, narrows


def store_any(b: Builder, group: Group) -> None:
    if len(group) == 2 and b.chance(0.2):
        store_joined(b, group)
    elif b.chance(0.2):
        store_run(b, group, b.pick(store_modes(width(group[0].element))))
    else:
        store_run(b, group)


def store_packed(b: Builder, group: Group) -> None:
    """Narrows each register where its lanes lie, and lets the store close the gaps."""
    cast, group = choose_cast(b, group, narrows)
    apply = caster(b, cast)
    store_run(b, [apply(value, 0) for value in group], PACKING[width(cast.result), cast.ratio])


def histogram(b: Builder, group: Group) -> None:
    if width(group[0].element) > 1 and b.chance(0.85):
        group = narrow(b, group, lambda cast: narrows(cast) and cast.result == "ui8")
    data = bitcast(b, group[0], "ui8")
    mask = pattern(b, 1, b.pick(("VL64", "VL64", "VL128", "ALL")))
    if b.chance(0.6):
        mask = b.op("pand", [any_mask(b, 1), mask, pattern(b, 1)], mask.type)
    name, counts = b.pick(("dhistv2", "dhistv2", "chistv2")), []
    for half in b.pick(((0,), (1,), (0, 1))):
        start = operand(b, "ui16")
        own = any_mask(b, 1) if b.slips() else mask
        counts.append(b.op(name, [start, data, own, b.constant(half, "i32")], start.type))
    store_run(b, counts)


def _reducer(b: Builder, element: str) -> tuple[str, str]:
    """A reduction's name and its result's element type."""
    names = ["vcmax", "vcmax", "vcmin", "vcadd", "vcadd", "vcgmax", "vcgmin", "vcgadd"]
    name = b.pick(names + ["vcpadd"] * (element in FLOATS))
    if name.endswith("add") and element in INTEGERS and width(element) == 2:
        return ("vcadd", element.replace("16", "32"))
    return name, element


def reduce(b: Builder, group: Group) -> Group:
    """Reduces each register and combines the results, or combines first."""
    element = group[0].element
    if element in (*TINY_FLOATS, "bf16") or width(element) == 1:
        element = integer(2, b.pick("su"))
        group = [bitcast(b, value, element) for value in group]
    name, result = _reducer(b, element)
    combiner, size = f"v{name[-3:]}", width(element)
    if b.chance(0.4):
        group = fold(b, group, combiner)
    masks = [usually_full(b, size, 0.6) for _ in group]
    parts = [b.op(name, [v, mask], vreg(result)) for v, mask in zip(group, masks, strict=True)]
    if b.chance(0.3):
        parts.append(splat(b, result, 0 if b.chance(0.5) else None))
    kept = pattern(b, width(result), b.pick(("VL1", "VL1", "VL8", "VL2", "ALL")))
    total = parts[0]
    for part in parts[1:]:
        total = b.op(combiner, [part, total, kept], total.type)
    return [total]


def store_reduced(b: Builder, group: Group) -> None:
    (total,) = reduce(b, group)
    size = width(total.element)
    if b.chance(0.3):
        total = b.op("vdup", [total, pattern(b, size)], total.type, ' {position = "LOWEST"}')
    if b.chance(0.2) and not b.trees_only:
        (total,) = lanewise(b, [total])
    mask = pattern(b, size, b.pick(("VL1", "VL1", "VL2", "VL8", "ALL")))
    if b.chance(0.4):
        store(b, total, mask, one_point(size))
    else:
        store(b, total, mask)


def store_scattered(b: Builder, group: Group) -> None:
    value = bitcast(b, group[0], b.pick(("f32", "ui32")))
    base = pointer(b, value.element, output_area(b))
    mask = usually_full(b, 4, 0.5)
    if b.chance(0.5):
        where = b.op("vci", [b.constant(b.pick((0, 3)), "i32")], vreg("i32"))
        operands = f"{value.type}, {base.type}, {where.type}, {mask.type}"
        b.emit(f"pto.vscatter {value}, {base}, {where}, {mask} : {operands}")
    else:
        stride, zero = b.constant(b.pick((1, 2)), "i16"), b.constant(0, "i16")
        operands = f"{value.type}, {base.type}, i16, i16, {mask.type}"
        b.emit(f"pto.vsstb {value}, {base}, {stride}, {zero}, {mask} : {operands}")


def gather(b: Builder, element: str, area: int) -> Value:
    """A gather with constant indices, or a strided load of blocks. `element` is 32 bits wide."""
    base, mask = pointer(b, element, area), usually_full(b, 4, 0.5)
    if b.chance(0.3):
        stride = b.constant(b.pick((0, 1, 1, 2)), "i16")
        return b.op("vsldb", [base, stride, b.constant(0, "i16"), mask], vreg(element))
    if b.chance(0.4):
        base = advanced(b, base, b.constant(b.pick((1, 8, 64))))
    where = bitcast(b, indices(b, 4), "i32")
    return b.op(b.pick(("vgather2", "vgather2_bc")), [base, where, mask], vreg(element))
