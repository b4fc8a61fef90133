"""Loads and stores in every mode.

UB holds an input area for each element type, a small scratch area in which accesses collide, and
an output area for each group of stores.
"""

from typing import NamedTuple

from tools.fuzz._builder import Builder, Counter, Value, names, types
from tools.fuzz._elements import REGISTER_BYTES, mask_type, vreg, width
from tools.fuzz._masks import any_mask, usually_full
from tools.fuzz._scalars import scaled

SCRATCH = 0
INPUT_BYTES = 4096
_INPUT_SPACING = 8192
_OUTPUTS = 131072
_OUTPUT_SPACING = 4096
_BLOCK = 32


class Mode(NamedTuple):
    dist: str | None
    footprint: int
    mask_width: int = 0
    alignment: int = _BLOCK


class Place(NamedTuple):
    """The byte address base + offset + stride * counter."""

    base: int
    offset: int = 0
    stride: int = 0
    counter: Counter | None = None

    def after(self, count: int) -> "Place":
        return self._replace(offset=self.offset + count)


NORMAL = Mode(None, REGISTER_BYTES)
UNPACKING = {(1, 2): Mode("UNPK_B8", 128), (2, 2): Mode("UNPK_B16", 128), (1, 4): Mode("UNPK4", 64)}
PACKING = {
    (1, 2): Mode("PK_B16", 128, 2),
    (2, 2): Mode("PK_B32", 128, 4),
    (1, 4): Mode("PK4_B32", 64, 4),
}
"""By the width of the narrow type, and the ratio to the wide one."""


def load_modes(size: int) -> list[Mode]:
    bits = 8 * size
    modes = [Mode(f"BRC_B{bits}", size, alignment=size), Mode("BRC_BLK", _BLOCK)]
    modes += [Mode(f"UNPK_B{bits}", 128), Mode("NORM", REGISTER_BYTES)]
    if size < 4:
        modes += [Mode(f"US_B{bits}", 128), Mode(f"DS_B{bits}", 512)]
    return [*modes, UNPACKING[1, 4] if size == 1 else Mode(f"E2B_B{bits}", _BLOCK)]


def one_point(size: int) -> Mode:
    return Mode(f"1PT_B{8 * size}", size, alignment=size)


def store_modes(size: int) -> list[Mode]:
    packing = [mode for (narrow, _), mode in PACKING.items() if narrow == size]
    return [one_point(size), Mode(f"NORM_B{8 * size}", REGISTER_BYTES), *packing]


def pointer(b: Builder, element: str, address: int) -> Value:
    type_ = f"!pto.ptr<{element}, ub>"
    return b.at_top(f"pto.castptr {b.constant(address, 'i64')} : i64 -> {type_}", type_)


def input_area(b: Builder, element: str) -> int:
    return b.inputs.setdefault(element, _INPUT_SPACING * (1 + len(b.inputs) % 14))


def output_area(b: Builder) -> int:
    b.outputs.append(_OUTPUTS + _OUTPUT_SPACING * (len(b.outputs) % 16))
    return b.outputs[-1]


def input_place(b: Builder, element: str, span: int, alignment: int = _BLOCK) -> Place:
    if b.earlier_outputs and b.chance(0.5):
        return place_in(b, b.pick(b.earlier_outputs), span, alignment)
    base = SCRATCH if b.chance(0.08) else input_area(b, element)
    if b.chance(0.05):
        # Here a load that reads further meets bytes that nothing wrote.
        return Place(base, INPUT_BYTES - span)
    return place_in(b, base, span, alignment)


def output_place(b: Builder, element: str, span: int, alignment: int = _BLOCK) -> Place:
    if b.chance(0.12):
        used = (SCRATCH, input_area(b, element), *b.earlier_outputs)
        return place_in(b, b.pick(used), span, alignment)
    return place_in(b, output_area(b), span, alignment)


def place_in(b: Builder, base: int, span: int, alignment: int = _BLOCK) -> Place:
    offset = b.pick((0, 0, 0, 0, alignment, 3 * alignment, 128, 256, 256, 512))
    if not b.counters or b.chance(0.2):
        return Place(base, offset)
    stride = span if b.chance(0.8) else b.pick((alignment, 128, 256, 512))
    if base != SCRATCH and b.chance(0.05):
        counter = b.pick(b.counters)
        if counter.most * stride <= _INPUT_SPACING:
            return Place(base + counter.most * stride, offset, -stride, counter)
    return Place(base, offset, stride, b.pick(b.counters))


def address(b: Builder, element: str, place: Place) -> tuple[Value, Value]:
    """A pointer and an offset in elements, spelled in one of several ways."""
    size = width(element)
    if b.chance(0.1):
        place = place._replace(base=place.base + place.offset, offset=0)
    base, offset = pointer(b, element, place.base), b.constant(place.offset // size)
    if place.counter:
        moved = scaled(b, place.counter, place.stride // size)
        offset = b.arith("addi", moved, offset) if place.offset else moved
    elif b.chance(0.04):
        step = b.arith("andi", b.argument("n", "i32"), b.constant(1, "i32"))
        moved = b.arith("muli", b.convert("index_cast", step, "index"), b.constant(256 // size))
        offset = b.arith("addi", moved, offset)
    if place.counter and b.chance(0.05):
        distance = b.arith("muli", b.convert("index_cast", offset, "i64"), b.constant(size, "i64"))
        number = b.arith("addi", b.constant(place.base, "i64"), distance)
        return b.shared(f"pto.castptr {number} : i64 -> {base.type}", base.type), b.constant(0)
    if b.chance(0.08):
        return advanced(b, base, offset), b.constant(0)
    return base, offset


def advanced(b: Builder, base: Value, offset: Value) -> Value:
    short = base.type.removeprefix("!pto.ptr")
    return b.shared(f"pto.addptr {base}, {offset} : {short} -> {short}", base.type)


def _dist(mode: Mode) -> str:
    return f' {{dist = "{mode.dist}"}}' if mode.dist else ""


def load(b: Builder, element: str, mode: Mode = NORMAL, place: Place | None = None) -> Value:
    place = place or input_place(b, element, mode.footprint, mode.alignment)
    base, offset = address(b, element, place)
    text = f"pto.vlds {base}[{offset}]{_dist(mode)} : {base.type} -> {vreg(element)}"
    return b.emit(text, vreg(element))[0]


def load_run(b: Builder, element: str, count: int, mode: Mode = NORMAL) -> list[Value]:
    """Loads of consecutive addresses."""
    step = mode.footprint
    place = input_place(b, element, count * step, mode.alignment)
    return [load(b, element, mode, place.after((i + b.slips()) * step)) for i in range(count)]


def load_split(b: Builder, element: str) -> list[Value]:
    base, offset = address(b, element, input_place(b, element, 2 * REGISTER_BYTES))
    size = b.pick((1, 2, 4)) if b.slips() else width(element)
    results = [vreg(element)] * 2
    dist = "BDINTLV" if b.chance(0.05) else f"DINTLV_B{8 * size}"
    text = f'pto.vldsx2 {base}[{offset}], "{dist}" : {base.type}, index -> {", ".join(results)}'
    return b.emit(text, *results)


def store(
    b: Builder, value: Value, mask: Value, mode: Mode = NORMAL, place: Place | None = None
) -> None:
    place = place or output_place(b, value.element, mode.footprint, mode.alignment)
    base, offset = address(b, value.element, place)
    operand_types = types([value, base, mask])
    b.emit(f"pto.vsts {value}, {base}[{offset}], {mask}{_dist(mode)} : {operand_types}")


def store_run(b: Builder, group: list[Value], mode: Mode = NORMAL) -> None:
    """Stores to consecutive addresses: whole, under one mask, or each under its own."""
    element = group[0].element
    size = mode.mask_width or width(element)
    place = output_place(b, element, len(group) * mode.footprint, mode.alignment)
    mask, each_its_own = usually_full(b, size, 0.45), b.chance(0.25)
    for index, value in enumerate(group):
        own = any_mask(b, size) if each_its_own else mask
        store(b, value, own, mode, place.after((index + b.slips()) * mode.footprint))


def store_joined(b: Builder, pair: list[Value]) -> None:
    element = pair[0].element
    base, offset = address(b, element, output_place(b, element, 2 * REGISTER_BYTES))
    mask = usually_full(b, width(element), 0.3)
    b.emit(
        f'pto.vstsx2 {names(pair)}, {base}[{offset}], "INTLV_B{8 * width(element)}", {mask} : '
        f"{types([*pair, base, offset, mask])}"
    )


def store_mask(b: Builder, mask: Value, place: Place) -> None:
    base, offset = address(b, "ui8", place)
    b.emit(f'pto.psts {mask}, {base}[{offset}], "NORM" : {types([mask, base, offset])}')


def load_mask(b: Builder, place: Place) -> Value:
    base, offset = address(b, "ui8", place)
    text = f'pto.plds {base}[{offset}], "NORM" : {base.type}, index -> {mask_type(1)}'
    return b.emit(text, mask_type(1))[0]


def barrier(b: Builder, kind: str) -> None:
    """The barrier of this kind, mostly; otherwise a stronger one, a useless one, or none."""
    chosen = b.pick((*[kind] * 6, "VV_ALL", "VST_VLD", "VLD_VST", None))
    if chosen:
        b.emit(f'pto.mem_bar "{chosen}"')
