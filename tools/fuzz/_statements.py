"""The body of a vecscope: chains of work, memory traffic, loops and branches."""

from collections.abc import Callable

from tools.fuzz import _idioms as idioms
from tools.fuzz import _memory as memory
from tools.fuzz import _readers as readers
from tools.fuzz import _trees as trees
from tools.fuzz._builder import Builder, Counter, Value, names, types
from tools.fuzz._element_loops import element_loop
from tools.fuzz._elements import CASTS, COMMON, TINY_FLOATS, lanes, mask_type, vreg, width
from tools.fuzz._lanewise import bitcast, fold, indices, lanewise, operand, splat
from tools.fuzz._masks import any_mask, first_lanes, pattern, usually_full
from tools.fuzz._scalars import condition
from tools.fuzz._trees import Group

Transform = Callable[[Builder, Group], Group]

_REARRANGING: dict[Transform, float] = {
    trees.split: 2,
    trees.join: 2,
    trees.narrow: 3,
    trees.widen: 3,
    trees.cast_each: 2,
    trees.round_trip: 3,
    trees.pack: 1,
    trees.unpack: 1,
    trees.reinterpret: 1,
    trees.blend: 1,
    trees.keep_some: 1,
}
_TRANSFORMS: dict[Transform, float] = {
    **_REARRANGING,
    lanewise: 16,
    fold: 2,
    trees.quantize: 1,
    trees.widened_extreme: 1,
    readers.reduce: 1,
}
_READERS: dict[Callable[[Builder, Group], None], float] = {
    readers.store_any: 12,
    readers.store_packed: 2,
    readers.histogram: 3,
    readers.store_reduced: 3,
    readers.store_scattered: 0.4,
}
_IDIOMS: dict[Callable[[Builder], None], float] = {
    idioms.group_scales: 0.5,
    idioms.joined_halves: 0.3,
    idioms.reduced_twice: 0.3,
}


def _element(b: Builder) -> str:
    if b.inputs and b.chance(0.6):
        return b.pick(list(b.inputs))
    return b.pick(TINY_FLOATS if b.chance(0.04) else COMMON)


def _loaded(b: Builder) -> Group:
    element, count = _element(b), b.pick((1, 1, 1, 1, 2, 2, 4))
    if b.chance(0.2):
        return memory.load_split(b, element)
    mode = b.pick(memory.load_modes(width(element))) if b.chance(0.15) else memory.NORMAL
    return memory.load_run(b, element, count, mode)


def _loaded_wide(b: Builder) -> Group:
    cast = b.pick([cast for cast in CASTS if trees.widens(cast)])
    mode, apply = memory.UNPACKING[width(cast.source), cast.ratio], trees.caster(b, cast)
    return [apply(v, 0) for v in memory.load_run(b, cast.source, b.pick((1, 1, 2, 4)), mode)]


def _second_use(b: Builder) -> Group:
    known = b.recent("!pto.vreg")
    return [known] if known else _loaded(b)


def _constant(b: Builder) -> Group:
    return [splat(b, _element(b)) if b.chance(0.5) else indices(b, b.pick((1, 2, 4, 4)))]


def _gathered(b: Builder) -> Group:
    return [readers.gather(b, "f32", b.pick((memory.input_area(b, "f32"), memory.SCRATCH)))]


def _computed(b: Builder) -> Group:
    sources = {_loaded: 10.0, _loaded_wide: 2, _second_use: 6, _constant: 1, _gathered: 0.6}
    group = b.weighted(sources)(b)
    start = len(b.lines)
    for _ in range(b.pick((0, 1, 1, 2, 2, 3, 4))):
        if len(b.lines) - start < b.size * 0.4:
            group = b.weighted(_REARRANGING if b.trees_only else _TRANSFORMS)(b, group)
    return group


def _chain(b: Builder) -> None:
    b.weighted(_READERS)(b, _computed(b))


def _traffic(b: Builder) -> None:
    """Stores and loads in one small area, which meet exactly, in part, or not at all."""
    element, stored = _element(b), b.chance(0.3)
    usual = memory.place_in(b, memory.SCRATCH, 256)
    loaded: Group = []
    for _ in range(b.pick((2, 2, 3, 4))):
        place = usual if b.chance(0.65) else memory.place_in(b, memory.SCRATCH, 256)
        own = _element(b) if b.chance(0.15) else element
        size, was_stored = width(own), stored
        stored = stored if b.chance(0.3) else not stored
        if stored != was_stored or b.chance(0.2):
            memory.barrier(b, "VLD_VST" if stored else "VST_VLD")
        modes = memory.store_modes(size) if stored else memory.load_modes(size)
        mode = b.pick(modes) if b.chance(0.3) else memory.NORMAL
        if stored:
            value = lanewise(b, [operand(b, own)])[0] if b.chance(0.4) else operand(b, own)
            memory.store(b, value, usually_full(b, mode.mask_width or size, 0.3), mode, place)
        else:
            loaded.append(memory.load(b, own, mode, place))
    for value in loaded:
        memory.store(b, value, pattern(b, width(value.element)))


def _accumulate(b: Builder) -> None:
    """Loads a vector, changes it, and stores it where it was."""
    element = _element(b)
    place = memory.Place(memory.SCRATCH, b.pick((0, 0, 32, 256)))
    mask = usually_full(b, width(element))
    if fenced_first := b.chance(0.5):
        memory.barrier(b, "VST_VLD")
    total = memory.load(b, element, place=place)
    (total,) = fold(b, [total, operand(b, element)]) if b.chance(0.7) else lanewise(b, [total])
    memory.store(b, total, mask, place=place.after(32 * b.slips()))
    if not fenced_first:
        memory.barrier(b, "VST_VLD")


def _mask_traffic(b: Builder) -> None:
    place = memory.place_in(b, memory.SCRATCH, 32)
    memory.store_mask(b, any_mask(b, b.pick((1, 2, 4))), place)
    memory.barrier(b, "VST_VLD")
    memory.store(b, operand(b, "ui8"), memory.load_mask(b, place))


def _carried(b: Builder) -> list[Value]:
    element = b.pick((_element(b), _element(b), "ui16"))
    values = [operand(b, element) for _ in range(b.pick((0, 0, 1, 1, 2)))]
    return values + [any_mask(b, width(element)) for _ in range(b.chance(0.1))]


def _next_value(b: Builder, value: Value) -> Value:
    """What a region yields in place of `value`."""
    if not value.type.startswith("!pto.vreg"):
        size = next(size for size in (1, 2, 4) if mask_type(size) == value.type)
        return any_mask(b, size)
    if b.chance(0.3):
        return b.recent(value.type) or value
    if b.chance(0.25):
        return b.pick(b.pick((trees.split, trees.join, lanewise))(b, [value]))
    latest = bitcast(b, b.recent("!pto.vreg") or value, value.element)
    return fold(b, [value, latest])[0]


def _yield(b: Builder, values: list[Value]) -> None:
    if values:
        b.line(f"scf.yield {names(values)} : {types(values)}")


def _read_results(b: Builder, results: list[Value]) -> None:
    b.publish(results)
    for value in results:
        if value.type.startswith("!pto.vreg") and b.chance(0.8):
            b.weighted(_READERS)(b, [value])


def _assigned(results: list[Value]) -> str:
    return f"{names(results)} = " if results else ""


def _bindings(arguments: list[Value], initial: list[Value]) -> str:
    return ", ".join(f"{name} = {value}" for name, value in zip(arguments, initial, strict=True))


def _bound(b: Builder, type_: str, unit: int = 1) -> Value:
    if b.chance(0.75):
        return b.constant(unit * b.pick((0, 1, 2, 2, 3, 3, 4, 4, 5, 8)) - b.slips(), type_)
    name, limit = b.pick((("andi", 4 * unit - 1), ("minsi", 5 * unit)))
    bounded = b.arith(name, b.argument("n", "i32"), b.constant(limit, "i32"))
    if type_ == "i16":
        return b.convert("trunci", b.arith("maxsi", bounded, b.constant(-1, "i32")), type_)
    return b.convert("index_cast", bounded, type_)


def counted_loop(
    b: Builder, initial: list[Value], body: Callable[[list[Value]], list[Value]]
) -> list[Value]:
    type_ = b.pick(("i16", "i16", "index"))
    unit = b.pick((1, 1, 1, 64, 128))
    lower = b.constant(unit * b.pick((0, 0, 0, 0, 1)), type_)
    step = b.constant(unit * b.pick((1, 1, 1, 1, 2, 3)), type_)
    counter, upper = b.fresh(type_), _bound(b, type_, unit)
    arguments, results = ([b.fresh(value.type) for value in initial] for _ in range(2))
    opening = f"{_assigned(results)}scf.for {counter} = {lower} to {upper} step {step}"
    if initial:
        opening += f" iter_args({_bindings(arguments, initial)}) -> ({types(initial)})"
    with b.region(
        opening + (" : i16" if type_ == "i16" else ""), arguments, Counter(counter, unit)
    ):
        _yield(b, body(arguments))
    return results


def _body(b: Builder, carried: list[Value]) -> list[Value]:
    if carried and b.chance(0.5):
        _computed(b)
    else:
        statements(b, b.pick((1, 1, 1, 2)))
    return [_next_value(b, value) for value in carried]


def _loop(b: Builder) -> None:
    _read_results(b, counted_loop(b, _carried(b), lambda carried: _body(b, carried)))


def _streaming_loop(b: Builder) -> None:
    """Carries a remaining count and post-updated pointers, as hand-written kernels do."""
    element = _element(b)
    areas = (memory.input_area(b, element), memory.output_area(b))
    source, target = (memory.pointer(b, element, area) for area in areas)
    total = b.argument("n", "i32") if b.chance(0.5) else b.constant(b.pick((128, 200, 512)), "i32")
    step, type_ = b.constant(lanes(element)), vreg(element)

    def body(carried: list[Value]) -> list[Value]:
        count, source, target = carried
        mask, rest = first_lanes(b, width(element), count)
        text = f"pto.vlds {source}[{step}] : {source.type} -> {type_}, {source.type}"
        value, source = b.emit(text, type_, source.type)
        (value,) = lanewise(b, [value])
        text = f"pto.vsts {value}, {target}[{step}], {mask} : {types([value, target, mask])}"
        return [rest, source, *b.emit(f"{text} -> {target.type}", target.type)]

    counted_loop(b, [total, source, target], body)


def _while(b: Builder) -> None:
    limit, initial = _bound(b, "index"), [b.constant(0), *_carried(b)]
    before, after, results = ([b.fresh(value.type) for value in initial] for _ in range(3))
    signature = f"({types(initial)}) -> ({types(initial)})"
    opening = f"{names(results)} = scf.while ({_bindings(before, initial)}) : {signature}"
    with b.region(opening, before):
        passed = [before[0], *(_next_value(b, v) if b.chance(0.3) else v for v in before[1:])]
        (more,) = b.emit(f"arith.cmpi slt, {before[0]}, {limit} : index", "i1")
        b.line(f"scf.condition({more}) {names(passed)} : {types(passed)}")
    with b.region("do", after, Counter(after[0])):
        b.line(f"^bb0({', '.join(f'{value}: {value.type}' for value in after)}):")
        _yield(b, [b.arith("addi", after[0], b.constant(1)), *_body(b, after[1:])])
    _read_results(b, results)


def _branch(b: Builder) -> None:
    values = _carried(b)
    results = [b.fresh(value.type) for value in values]
    signature = f" -> ({types(values)})" if values else ""
    with b.region(f"{_assigned(results)}scf.if {condition(b)}{signature}"):
        _yield(b, _body(b, values))
    if values or b.chance(0.3):
        with b.region("else"):
            _yield(b, values if values and b.chance(0.6) else _body(b, values))
    _read_results(b, results)


def statements(b: Builder, count: int) -> None:
    for index in range(count):
        if index and len(b.lines) > b.size:
            return
        kinds: dict[Callable[[Builder], None], float] = {_chain: 10}
        if not b.trees_only:
            kinds |= {_traffic: 2.5, _mask_traffic: 0.2, _accumulate: 2 if b.counters else 0.3}
            kinds |= _IDIOMS | ({idioms.many_index_vectors: 0.1} if b.counters else {})
        if b.depth < 3:
            share = 1 if b.depth == 1 else 0.3
            kinds |= {_loop: 5 * share, _branch: 1.2, _while: 0.6 * share}
            kinds |= (
                {} if b.trees_only else {_streaming_loop: 0.5 * share, element_loop: 0.8 * share}
            )
        b.weighted(kinds)(b)
