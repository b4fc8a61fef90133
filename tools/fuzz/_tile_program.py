"""A kernel as a tile DSL makes it: copies in, a chain of tile ops through UB, and copies out."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from random import Random
from typing import NamedTuple

from tools.fuzz._builder import Builder, Value, names, types
from tools.fuzz._elements import vreg, width
from tools.fuzz._memory import pointer
from tools.fuzz._program import SIZE, module_text
from tools.fuzz._tile_nests import (
    STYLES,
    Count,
    Kind,
    Nests,
    Shape,
    Tile,
    all_lanes,
    as_type,
    loop,
    times,
)
from tools.fuzz._tile_sync import Access, Step, Synchronizer, emit_steps

_LINES_PER_OP = 7
_SCALARS = ("0.5", "2.0", "-1.0", "1.0", "0.0", "0.125", "3.0")


class Launch(NamedTuple):
    scalars: dict[str, int | float]
    """By the argument's name. One that the kernel lacks is left out when it runs."""
    blocks: int = 1
    in_place: bool = False
    """The first output is the first input."""


class TileProgram(NamedTuple):
    text: str
    launches: tuple[Launch, ...]
    """The first has no race."""


def generate_tiles(random: Random, *, size: int = SIZE) -> TileProgram:
    return _Writer(Builder(random, size, trees_only=False)).program()


@dataclass
class _Nest:
    """One tile op on the vector pipe. Neighbours may share a vecscope."""

    accesses: list[Access]
    emit: Callable[[], None]


class _Writer:
    """First plans the steps, so that they can be synchronized, and then writes them."""

    def __init__(self, b: Builder) -> None:
        self.b, self.sync = b, Synchronizer(b)
        height, pitch = b.pick((1, 2, 2, 3, 4, 8)), b.pick((16, 32, 48, 64, 64, 80, 128, 128, 192))
        self.shape = Shape(height, pitch, height, pitch, b.pick(("counted", *STYLES)))
        self.nests = Nests(b, self.shape)
        self.outer = b.weighted({"none": 3, "static": 2, "run-time": 3, "blocks": 2})
        self.gm_order = b.weighted({"none": 4, "in a trip": 3, "all": 2})
        """Which accesses to different GM arguments are ordered, as a launch in place needs."""
        self.mem_bars = b.weighted({0.0: 4, 1.0: 3, 0.5: 1})
        self.scope_sharing = b.pick((0.0, 0.7, 1.0, 1.0))
        self.size = height * pitch * 4
        base, spacing = b.pick((0, 0, 1024, 8192 + 32)), self.size + b.pick((0, 0, 0, 32, 512))
        self.slots = [base + k * spacing for k in range(b.pick((3, 4, 5, 7)))]
        self.next_free = self.slots[-1] + spacing
        if b.chance(0.12):
            self.slots.append(self.slots[0] + min(b.pick((32, 256, 4 * pitch)), self.size - 32))
        self.live: list[Tile] = []
        self.lasting: list[Tile] = []
        """Tiles in places of their own, which stay through the outer loop."""
        self.indices: Tile | None = None
        self.scalar: list[Value] = []
        """What a scalar load read, once it is written."""
        self.total: Tile | None = None
        """A row that every trip adds to."""
        self.first_row: Count = 0
        self.plan: list[Step | _Nest] = []

    def program(self) -> TileProgram:
        b = self.b
        self._choose_extent()
        steps = self._planned(self._prologue)
        body = self._planned(self._body)
        if self.outer != "none":
            body = [self.sync.compound(body, self._outer_loop, repeats=True)]
        steps += body + self._planned(self._epilogue)
        emit_steps(b, [self.sync.compound(steps, lambda emit: emit(), repeats=False)])
        if b.chance(0.8):
            b.line("pto.barrier <PIPE_ALL>")
        return TileProgram(module_text(b, b.lines), self._launches())

    def _choose_extent(self) -> None:
        b, shape = self.b, self.shape
        cols = b.weighted({"pitch": 5, "fewer": 2, "clamped": 1.5, "any": 1.5})
        if cols == "fewer":
            shape.cols = shape.pitch - b.pick((1, 3, 8, 15))
        elif cols != "pitch":
            shape.cols = b.argument("cols", "i32")
        if cols == "clamped":
            shape.cols = b.arith("minsi", shape.cols, b.constant(shape.pitch, "i32"))
        self.gm_pitch = b.pick((shape.cols, shape.cols, shape.pitch + 16))
        self.has_partial_tiles = shape.height > 1 and b.chance(0.35)
        if self.outer == "none":
            self._take_rows(b.argument("n", "i32") if self.has_partial_tiles else 0)

    def _take_rows(self, left: Count) -> None:
        b = self.b
        if self.has_partial_tiles:
            most = b.constant(self.shape.height, "i32")
            self.shape.rows = b.arith("minsi", as_type(b, left, "i32"), most)

    def _launches(self) -> tuple[Launch, ...]:
        """With many trips, one, two and none, and with shapes that fill a tile or overrun it."""
        b, height, pitch = self.b, self.shape.height, self.shape.pitch

        def scalars(n: int, cols: int) -> dict[str, int | float]:
            return {"%n": n, "%cols": cols, "%scale": b.pick((0.75, -2.0, 1.0))}

        odd = b.random.randint(1, pitch)
        return (
            Launch(scalars(b.pick((3, 4, 5)) * height + b.pick((0, 1)), b.pick((odd, pitch)))),
            Launch(scalars(b.pick((2, 3)) * height, pitch), in_place=True),
            Launch(scalars(b.pick((1, height)), b.pick((1, odd, pitch)))),
            Launch(scalars(b.pick((0, 0, -1)), odd)),
            Launch(scalars(b.pick((2, 3, 5)) * height - b.pick((0, 1)), odd), blocks=2),
            Launch(scalars(height + 1, b.pick((0, 0, pitch + 8, pitch + 64)))),
        )

    def _outer_loop(self, emit_body: Callable[[], None]) -> None:
        b, height = self.b, self.shape.height
        type_ = b.pick(("index", "index", "i32"))
        lower: Count = 0
        step: Count = height
        upper = (
            b.pick((1, 2, 3, 4, 5)) * height if self.outer == "static" else b.argument("n", "i32")
        )
        if self.outer == "blocks":
            lower, step = (
                times(b, b.emit(f"pto.get_block_{name}", "i64")[0], height, type_)
                for name in ("idx", "num")
            )
        counts_tiles = self.outer != "blocks" and not self.has_partial_tiles and b.chance(0.5)
        if counts_tiles:
            step = 1
            if isinstance(upper, int):
                upper //= height
            else:
                upper = b.arith("divsi", upper, b.constant(height, "i32"))

        def trip(counter: Value, _: Sequence[Value]) -> Sequence[Value]:
            self.first_row = times(b, counter, height, "index") if counts_tiles else counter
            if self.has_partial_tiles:
                self._take_rows(b.arith("subi", as_type(b, upper, type_), counter))
            emit_body()
            return ()

        loop(b, (lower, upper, step), type_, trip)
        self.first_row, self.shape.rows = 0, height

    def _planned(self, make: Callable[[], None]) -> list[Step]:
        """What `make` plans, with its nests put in vecscopes."""
        outer, self.plan = self.plan, []
        make()
        groups: list[Step | list[_Nest]] = []
        for item in self.plan:
            if isinstance(item, Step):
                groups.append(item)
            elif groups and isinstance(groups[-1], list) and self.b.chance(self.scope_sharing):
                groups[-1].append(item)
            else:
                groups.append([item])
        self.plan = outer
        return [each if isinstance(each, Step) else self._vecscope(each) for each in groups]

    def _vecscope(self, nests: Sequence[_Nest]) -> Step:
        b = self.b

        def emit() -> None:
            with b.region("pto.vecscope"):
                for position, nest in enumerate(nests):
                    if position and b.chance(self.mem_bars):
                        b.line(f'pto.mem_bar "{b.pick(("VV_ALL", "VV_ALL", "VST_VLD"))}"')
                    nest.emit()

        return Step([access for nest in nests for access in nest.accesses], emit)

    def _prologue(self) -> None:
        b = self.b
        if b.chance(0.3):
            self._copy_in(self._lasting_tile("f32", "row"), moves_on=False)
        if b.chance(0.12):
            self._count_up(self._lasting_tile("i32", "row"))
        self.total = self._lasting_tile("f32", "row") if b.chance(0.2) else None
        if self.total:
            self._fill(self.total)

    def _body(self) -> None:
        b = self.b
        for _ in range(b.pick((1, 1, 2))):
            self._load()
        for _ in range(b.random.randint(1, max(1, b.size // _LINES_PER_OP) + 1)):
            b.weighted(self._ops())()
        if self.total:
            row = self._reduce_columns()
            self._lanewise(self.total, [self.total, row], "vadd")
        self._store()

    def _epilogue(self) -> None:
        if self.total:
            self._copy_out(self.total, moves_on=False)

    def _ops(self) -> dict[Callable[[], object], float]:
        return {
            self._arithmetic: 10,
            self._round_trip: 1.5,
            self._reduce_and_broadcast: 3,
            self._reduce_rows: 0.5,
            self._reduce_columns: 1,
            self._overwrite_part: 0.7,
            self._use_indices: 1,
            self._use_scalar: 0.4,
            self._sometimes: 0.5,
            self._load: 1,
            self._store: 0.8,
            self._read_back: 0.3,
        }

    def _lasting_tile(self, element: str, kind: Kind) -> Tile:
        self.lasting.append(Tile(self.next_free, element, kind))
        self.next_free += self.shape.pitch * 4
        return self.lasting[-1]

    def _new_tile(self, element: str, kind: Kind, sources: Sequence[Tile] = ()) -> Tile:
        """In a free buffer, in that of an older tile, or in place."""
        b, in_place = self.b, [s for s in sources if s.kind == kind and s in self.live]
        in_place = [s for s in in_place if width(s.element) == width(element)]
        if in_place and b.chance(0.3):
            address = b.pick(in_place).address
        else:
            needed = [*sources, *self.live[-1:], *self._tiles("f32", "full")[-1:]]
            free = [at for at in self.slots if all(at != tile.address for tile in needed)]
            unused = [at for at in free if all(at != tile.address for tile in self.live)]
            address = b.pick(unused if unused and b.chance(0.7) else free or self.slots)
        self.live = [tile for tile in self.live if abs(tile.address - address) >= self.size]
        self.live.append(Tile(address, element, kind))
        return self.live[-1]

    def _tiles(self, element: str, kind: Kind) -> list[Tile]:
        return [tile for tile in self.lasting + self.live if tile[1:] == (element, kind)]

    def _source(self, kind: Kind = "full") -> Tile:
        """An f32 tile, usually the latest."""
        if not self._tiles("f32", kind):
            self._load()
        tiles = self._tiles("f32", kind)
        return tiles[-1] if self.b.chance(0.75) else self.b.pick(tiles)

    def _accesses(self, pipe: str, target: Tile | None, sources: Sequence[Tile]) -> list[Access]:
        def access(tile: Tile, writes: bool) -> Access:
            size = self.shape.pitch * 4 if tile in self.lasting else self.size
            return Access(pipe, "UB", tile.address, tile.address + size, writes)

        return [access(tile, False) for tile in sources] + (
            [access(target, True)] if target else []
        )

    def _nest(self, target: Tile, sources: Sequence[Tile], emit: Callable[[], None]) -> Tile:
        self.plan.append(_Nest(self._accesses("V", target, sources), emit))
        return target

    def _scalar(self) -> Value:
        b = self.b
        return b.argument("scale", "f32") if b.chance(0.2) else b.constant(b.pick(_SCALARS), "f32")

    def _fill(self, target: Tile) -> None:
        def splat(_: Sequence[Value], mask: Value) -> Value:
            return self.b.op("vbr", [self._scalar()], vreg("f32"))

        self._nest(target, [], partial(self.nests.elementwise, target, [], splat))

    def _lanewise(
        self, target: Tile, sources: Sequence[Tile], name: str, most_cols: int | None = None
    ) -> Tile:
        b = self.b

        def compute(values: Sequence[Value], mask: Value) -> Value:
            type_ = values[0].type
            if name == "copy":
                return values[0]
            if name == "select":
                chosen = b.op("vcmp", [*values, mask], mask.type, ', "gt"')
                return b.op("vsel", [*reversed(values), chosen], type_)
            if name == "scale":
                return b.op("vmuls", [*values, self.scalar[-1], mask], type_)
            scalars = [self._scalar()] if name in ("vadds", "vmuls", "vmaxs") else []
            return b.op(name, [*values, *scalars, mask], type_)

        emit = partial(self.nests.elementwise, target, sources, compute, most_cols)
        return self._nest(target, sources, emit)

    def _arithmetic(self, other: Tile | None = None) -> Tile:
        b = self.b
        kinds = [kind for kind in ("row", "column") if self._tiles("f32", kind) and not other]
        first = self._source(b.pick(kinds) if kinds and b.chance(0.25) else "full")
        if other is None and b.chance(0.55):
            fitting = [first.kind] * 3 + (kinds if first.kind == "full" else [])
            other = self._source(b.pick(fitting))
        if other:
            sources = [first, other]
            name = b.pick(("vadd", "vadd", "vmul", "vmul", "vsub", "vmax", "vdiv", "select"))
        else:
            sources = [first]
            name = b.pick(("vabs", "vneg", "vexp", "vadds", "vmuls", "vmuls", "vmaxs", "copy"))
        return self._lanewise(self._new_tile("f32", first.kind, sources), sources, name)

    def _overwrite_part(self) -> None:
        source = self._source()
        target = self.b.pick(self._tiles("f32", "full"))
        self._lanewise(target, [source], "vneg", self.b.pick((1, 8, self.shape.pitch // 2)))

    def _cast(self, source: Tile, element: str) -> Tile:
        b, target = self.b, self._new_tile(element, source.kind, [source])
        settings = {
            "part": "EVEN" if width(element) != width(source.element) else None,
            "rnd": b.pick("RRAZ") if width(source.element) == 4 else None,
            "sat": b.pick(("SAT", "NOSAT")) if source.element == "f32" else None,
        }
        text = ", ".join(f'{key} = "{value}"' for key, value in settings.items() if value)

        def compute(values: Sequence[Value], mask: Value) -> Value:
            mask = all_lanes(b, 2) if width(source.element) == 2 else mask
            return b.op("vcvt", [*values, mask], vreg(element), f" {{{text}}}")

        emit = partial(self.nests.elementwise, target, [source], compute)
        return self._nest(target, [source], emit)

    def _round_trip(self) -> None:
        narrow = self._cast(self._source(), self.b.pick(("f16", "bf16", "i32")))
        if narrow.element == "f16" and self.b.chance(0.5):
            result = self._new_tile("f16", narrow.kind, [narrow])
            narrow = self._lanewise(result, [narrow, narrow], self.b.pick(("vadd", "vmul")))
        self._cast(narrow, "f32")

    def _reduce(self, kind: Kind, write: Callable[[Tile, Tile, str], None]) -> Tile:
        source, name = self._source(), self.b.pick(("add", "max"))
        target = self._new_tile("f32", kind, [source])
        return self._nest(target, [source], partial(write, target, source, name))

    def _reduce_rows(self) -> Tile:
        return self._reduce("column", self.nests.reduce_rows)

    def _reduce_columns(self) -> Tile:
        return self._reduce("row", self.nests.reduce_columns)

    def _reduce_and_broadcast(self) -> None:
        reduced = self._reduce_rows() if self.b.chance(0.8) else self._reduce_columns()
        if self.b.chance(0.4):
            result = self._new_tile("f32", reduced.kind, [reduced])
            reduced = self._lanewise(result, [reduced], self.b.pick(("vadds", "vmuls")))
        self._arithmetic(reduced)

    def _count_up(self, target: Tile) -> None:
        emit = partial(self.nests.count_up, target, self.b.chance(0.4))
        self.plan.append(Step(self._accesses("S", target, []), emit))
        self.indices = target

    def _use_indices(self) -> None:
        source = self._source()
        if self.indices not in self.lasting + self.live:
            self._count_up(self._new_tile("i32", "row", [source]))
        indices = self.indices
        assert indices
        if self.b.chance(0.6):
            self._arithmetic(self._cast(indices, "f32"))
        elif self.size <= abs(indices.address - source.address):
            # In a buffer of its own, so that it overwrites no index.
            target = Tile(self.next_free, "f32", "full")
            self.next_free += self.size
            self.live.append(target)
            self._nest(
                target, [source, indices], partial(self.nests.gather, target, source, indices)
            )

    def _use_scalar(self) -> None:
        """The scalar unit reads the first element of a tile, and the next op takes it."""
        b, tile = self.b, self._source()

        def emit() -> None:
            base = pointer(b, "f32", tile.address)
            text = f"pto.load_scalar {base}[{b.constant(0)}] : {base.type} -> f32"
            self.scalar += b.emit(text, "f32")

        self.plan.append(Step(self._accesses("S", None, [tile]), emit))
        source = self._source()
        self._lanewise(self._new_tile("f32", "full", [source]), [source], "scale")

    def _sometimes(self) -> None:
        """A branch that changes a tile in place, and may store it."""
        b, tile = self.b, self._source()

        def plan() -> None:
            self._lanewise(tile, [tile], b.pick(("vneg", "vmuls")))
            if b.chance(0.4):
                self._copy_out(tile, moves_on=True)

        def branch(emit_body: Callable[[], None]) -> None:
            row = b.argument("n", "i32") if self.outer == "none" else self.first_row
            bound, test = b.constant(self.shape.height, "i32"), b.pick(("sgt", "eq", "ne"))
            text = f"arith.cmpi {test}, {as_type(b, row, 'i32')}, {bound} : i32"
            with b.region(f"scf.if {b.emit(text, 'i1')[0]}"):
                emit_body()

        self.plan.append(self.sync.compound(self._planned(plan), branch, repeats=False))

    def _load(self) -> None:
        b = self.b
        tile = self._new_tile(b.pick(("f32", "f32", "f32", "bf16", "f16")), "full")
        self._copy_in(tile, moves_on=b.chance(0.9))
        if tile.element != "f32":
            self._cast(tile, "f32")

    def _store(self) -> None:
        b = self.b
        tile = self.live[-1] if self.live[-1].element == "f32" else self._source()
        if tile.kind == "full" and b.chance(0.25):
            tile = self._cast(tile, b.pick(("bf16", "f16")))
        self._copy_out(tile, moves_on=tile.kind != "row" or b.chance(0.7))

    def _read_back(self) -> None:
        argument = self._copy_out(self._source(), moves_on=True)
        self._copy_in(self._new_tile("f32", "full"), moves_on=True, argument=argument)

    def _gm_argument(self, prefix: str, element: str) -> Value:
        """A new one or, for an input, sometimes one that is read already."""
        b, type_ = self.b, f"!pto.ptr<{element}, gm>"
        known = [name for name in b.arguments if name.startswith(f"%{prefix}")]
        fitting = [name for name in known if b.arguments[name] == type_]
        if prefix == "in" and fitting and b.chance(0.3):
            return Value(b.pick(fitting), type_)
        return b.argument(f"{prefix}{len(known)}", type_)

    def _copy_in(self, tile: Tile, *, moves_on: bool, argument: Value | None = None) -> None:
        self._copy("MTE2", tile, argument or self._gm_argument("in", tile.element), moves_on)

    def _copy_out(self, tile: Tile, *, moves_on: bool) -> Value:
        argument = self._gm_argument("out", tile.element)
        self._copy("MTE3", tile, argument, moves_on)
        return argument

    def _copy(self, pipe: str, tile: Tile, argument: Value, moves_on: bool) -> None:
        b, loads = self.b, pipe == "MTE2"
        # In place, a store that is one tile ahead is what the next trip loads.
        ahead = self.shape.height if not loads and self.gm_order == "all" and b.chance(0.4) else 0
        memory = argument.name if self.gm_order == "none" else "GM"
        accesses = self._accesses(pipe, *((tile, []) if loads else (None, [tile])))
        accesses.append(Access(pipe, memory, 0, 1, not loads, moves_on and self.gm_order != "all"))

        def emit() -> None:
            size, (rows, cols) = width(tile.element), self.shape.extent(tile.kind)
            row = as_type(b, self.first_row if moves_on else 0, "index")
            row = b.arith("addi", row, b.constant(ahead)) if ahead else row
            start = times(b, row, 1 if tile.kind == "column" else self.gm_pitch, "index")
            short = argument.type.removeprefix("!pto.ptr")
            (gm,) = b.emit(f"pto.addptr {argument}, {start} : {short} -> {short}", argument.type)
            if isinstance(rows, Value) and self.outer == "none":
                rows = b.arith("maxsi", rows, b.constant(0, "i32"))
            zero, count, length, gm_stride, ub_stride = (
                as_type(b, number, "i64")
                for number in (
                    *(0, rows),
                    *(times(b, each, size, "i64") for each in (cols, self.gm_pitch)),
                    self.shape.pitch * size,
                )
            )
            ub, strides = pointer(b, tile.element, tile.address), [gm_stride, ub_stride]
            if loads:
                no_padding = [zero, zero, b.at_top("arith.constant false", "i1")]
                operands = [gm, ub, zero, count, length, *no_padding, zero, *strides]
            else:
                operands = [ub, gm, zero, count, length, zero, *strides]
            name = "copy_gm_to_ubuf" if loads else "copy_ubuf_to_gm"
            b.emit(f"pto.{name} {names(operands)} : {types(operands)}")

        self.plan.append(Step(accesses, emit))
