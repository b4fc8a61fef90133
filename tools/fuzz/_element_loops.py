"""Loops that work out one 32-bit element in each iteration."""

from tools.fuzz import _memory as memory
from tools.fuzz._builder import Builder, Counter, Value
from tools.fuzz._elements import vreg
from tools.fuzz._lanewise import fold, lanewise
from tools.fuzz._masks import pattern, usually_full
from tools.fuzz._scalars import scaled


def element_loop(b: Builder) -> None:
    element = b.pick(("f32", "f32", "i32", "ui32", "si32"))
    source = memory.input_area(b, element)
    target = source if b.chance(0.15) else memory.output_area(b)
    lower, step = b.pick((0, 0, 0, 1)), b.pick((1, 1, 1, 2))
    upper = b.pick((8, 20, 63, 64, 65, 70))
    bounds = [b.constant(n) for n in (lower, upper, step)]
    counter = Counter(b.fresh("index"), most=upper)
    opening = f"scf.for {counter.value} = {bounds[0]} to {bounds[1]} step {bounds[2]}"
    with b.region(opening, counter=counter):
        read = b.pick((_broadcast, _column, _row))
        values = fold(b, [read(b, element, source, counter) for _ in range(b.pick((1, 1, 2)))])
        (value,) = lanewise(b, values) if b.chance(0.5) else values
        if read is not _broadcast and b.chance(0.8):
            name = b.pick(("vcmax", "vcmin", "vcadd", "vcgmax"))
            value = b.op(name, [value, _few_lanes(b)], value.type)
        place = memory.Place(target, b.pick((0, 0, 4, 32)), b.pick((4, 4, 4, 8, 0)), counter)
        memory.store(b, value, usually_full(b, 4), memory.one_point(4), place)
    if b.chance(0.3):
        memory.barrier(b, "VST_VLD")
        memory.store(b, memory.load(b, element, place=memory.Place(target)), pattern(b, 4))


def _few_lanes(b: Builder) -> Value:
    return pattern(b, 4, b.pick(("VL1", "VL2", "VL3", "VL4", "VL8")))


def _broadcast(b: Builder, element: str, area: int, counter: Counter) -> Value:
    place = memory.Place(area, b.pick((0, 0, 4, 512)), b.pick((4, 4, 12, 0)), counter)
    return memory.load(b, element, memory.load_modes(4)[0], place)


def _row(b: Builder, element: str, area: int, counter: Counter) -> Value:
    return memory.load(b, element, place=memory.Place(area, 0, 32, counter))


def _column(b: Builder, element: str, area: int, counter: Counter) -> Value:
    full, type_ = pattern(b, 4), vreg("i32")
    ramp = b.op("vci", [b.constant(b.pick((0, 0, 1)), "i32")], type_)
    rows = b.op("vmuls", [ramp, b.constant(b.pick((1, 8, 64, 72)), "i32"), full], type_)
    column = b.convert("index_cast", scaled(b, counter, b.pick((1, 1, 2))), "i32")
    where = b.op("vadds", [rows, column, usually_full(b, 4, 0.05)], type_)
    operands = [memory.pointer(b, element, area), where, _few_lanes(b)]
    return b.op(b.pick(("vgather2", "vgather2_bc")), operands, vreg(element))
