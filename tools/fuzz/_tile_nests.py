"""The loop nest of each tile op, in the ways that PTOAS and the DSLs write it."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Literal, NamedTuple

from tools.fuzz._builder import Builder, Value, names, types
from tools.fuzz._elements import REGISTER_BYTES, lanes, mask_type, vreg, width
from tools.fuzz._memory import pointer

Count = int | Value
"""A number, or an i32 that is known only at run time."""
Kind = Literal["full", "row", "column"]
STYLES = ("counted", "subtracted", "indexed")
"""i16 loops that carry what is left, as PTOAS writes; or i32 or index loops that work it out."""


@dataclass
class Shape:
    """Tiles have room for `height` rows of `pitch` elements, and hold `rows` by `cols`."""

    height: int
    pitch: int
    rows: Count
    cols: Count
    style: str

    def extent(self, kind: Kind) -> tuple[Count, Count]:
        """A column, with one value for each row, lies in UB as a short row."""
        return {"full": (self.rows, self.cols), "row": (1, self.cols), "column": (1, self.rows)}[
            kind
        ]


class Tile(NamedTuple):
    address: int
    element: str
    kind: Kind


class Position(NamedTuple):
    """Where a nest is. None stands for 0."""

    row: Value | None
    col: Value | None
    mask: Value


Body = Callable[[Position, Sequence[Value]], Sequence[Value]]
"""Takes the position and the carried registers, and gives the next ones."""


def as_type(b: Builder, count: Count, type_: str) -> Value:
    if isinstance(count, int):
        return b.constant(count, type_)
    if "index" in (count.type, type_):
        return b.convert("index_cast", count, type_)
    return b.convert("extsi" if int(type_[1:]) > int(count.type[1:]) else "trunci", count, type_)


def times(b: Builder, first: Count, second: Count, type_: str = "i32") -> Count:
    if isinstance(first, int) and isinstance(second, int):
        return first * second
    return b.arith("muli", as_type(b, first, type_), as_type(b, second, type_))


def all_lanes(b: Builder, size: int) -> Value:
    return b.shared(f'pto.pset_b{8 * size} "PAT_ALL" : {mask_type(size)}', mask_type(size))


def first_lanes(b: Builder, count: Count, size: int) -> list[Value]:
    text = f"pto.plt_b{8 * size} {as_type(b, count, 'i32')} : i32 -> {mask_type(size)}, i32"
    return b.emit(text, mask_type(size), "i32")


def loop(
    b: Builder,
    bounds: tuple[Count, Count, Count],
    type_: str,
    body: Callable[[Value, Sequence[Value]], Sequence[Value]],
    initial: Sequence[Value] = (),
) -> list[Value]:
    lower, upper, step = (as_type(b, bound, type_) for bound in bounds)
    counter = b.fresh(type_)
    carried, results = ([b.fresh(value.type) for value in initial] for _ in range(2))
    head = f"scf.for {counter} = {lower} to {upper} step {step}"
    if initial:
        pairs = ", ".join(f"{new} = {old}" for new, old in zip(carried, initial, strict=True))
        head = f"{names(results)} = {head} iter_args({pairs}) -> ({types(initial)})"
    with b.region(head + (f" : {type_}" if type_ != "index" else "")):
        if yielded := body(counter, carried):
            b.line(f"scf.yield {names(yielded)} : {types(yielded)}")
    return results


class Nests:
    """Writes the vector code of tile ops. Sizes of lanes and masks are in bytes."""

    def __init__(self, b: Builder, shape: Shape) -> None:
        self.b, self.shape = b, shape

    def elementwise(
        self,
        target: Tile,
        sources: Sequence[Tile],
        compute: Callable[[Sequence[Value], Value], Value],
        most_cols: int | None = None,
    ) -> None:
        """A source of another kind than the target is broadcast."""
        b, (rows, cols) = self.b, self.shape.extent(target.kind)
        size = max(width(tile.element) for tile in (target, *sources))
        if most_cols:
            cols = min(cols, most_cols) if isinstance(cols, int) else self._least(cols, most_cols)
        is_dense = cols == self.shape.pitch and all(tile.kind == target.kind for tile in sources)
        if is_dense and b.chance(0.6):
            rows, cols = 1, times(b, rows, cols)

        def body(at: Position, _: Sequence[Value]) -> Sequence[Value]:
            mask = all_lanes(b, size) if self._computes_every_lane() else at.mask
            loaded = [
                self._broadcast(tile, at, mask)
                if tile.kind == "column" != target.kind
                else self._load(tile, at, size)
                for tile in sources
            ]
            self._store(compute(loaded, mask), target, at, size)
            return ()

        self._each_row(rows, lambda row, _: self._each_register(row, cols, size, body))

    def reduce_rows(self, target: Tile, source: Tile, name: str) -> None:
        b, type_ = self.b, vreg("f32")
        one, lanewise = first_lanes(b, 1, 4)[0], b.chance(0.3)
        start = b.op("vbr", [b.constant("0.0" if name == "add" else "0xFF800000", "f32")], type_)

        def body(at: Position, carried: Sequence[Value]) -> Sequence[Value]:
            part = self._load(source, at, 4)
            if lanewise:
                merged = b.op(f"v{name}", [carried[0], part, at.mask], type_)
                return [b.op("vsel", [merged, carried[0], at.mask], type_)]
            part = b.op(f"vc{name}", [part, at.mask], type_)
            return [b.op(f"v{name}", [carried[0], part, one], type_)]

        def each_row(row: Value | None, _: Sequence[Value]) -> Sequence[Value]:
            (total,) = self._each_register(row, self.shape.cols, 4, body, [start])
            if lanewise:
                total = b.op(f"vc{name}", [total, all_lanes(b, 4)], type_)
            self._emit_store(total, target, row, one, "1PT_B32")
            return ()

        self._each_row(self.shape.rows, each_row)

    def reduce_columns(self, target: Tile, source: Tile, name: str) -> None:
        b = self.b

        def body(at: Position, _: Sequence[Value]) -> Sequence[Value]:
            def add_row(row: Value, carried: Sequence[Value]) -> Sequence[Value]:
                part = self._load(source, at._replace(row=as_type(b, row, "index")), 4)
                return [b.op(f"v{name}", [carried[0], part, at.mask], part.type)]

            bounds, first = (1, self.shape.rows, 1), self._load(source, at, 4)
            (total,) = loop(b, bounds, self._counter_type(), add_row, [first])
            self._store(total, target, at, 4)
            return ()

        self._each_register(None, self.shape.cols, 4, body)

    def gather(self, target: Tile, source: Tile, indices: Tile) -> None:
        """Each row's elements, in the order of a row of indices."""
        b = self.b

        def body(at: Position, _: Sequence[Value]) -> Sequence[Value]:
            numbers = b.op("vbitcast", [self._load(indices, at, 4)], vreg("ui32"))
            row = self._moved(source, self._offset(source, at._replace(col=None)))
            self._store(b.op("vgather2", [row, numbers, at.mask], vreg("f32")), target, at, 4)
            return ()

        rows, cols = self.shape.extent(target.kind)
        self._each_row(rows, lambda row, _: self._each_register(row, cols, 4, body))

    def count_up(self, target: Tile, descending: bool) -> None:
        """`tci`: scalar stores, outside any vecscope."""
        b, base = self.b, pointer(self.b, "i32", target.address)

        def body(index: Value, _: Sequence[Value]) -> Sequence[Value]:
            number = as_type(b, index, "i32")
            if descending:
                last = b.arith("subi", as_type(b, self.shape.cols, "i32"), b.constant(1, "i32"))
                number = b.arith("subi", last, number)
            b.emit(f"pto.store {number}, {base}[{index}] : {base.type}, i32")
            return ()

        loop(b, (0, self.shape.cols, 1), "index", body)

    def _style(self) -> str:
        return self.b.pick(STYLES) if self.b.slips() else self.shape.style

    def _counter_type(self, style: str | None = None) -> str:
        return {"counted": "i16", "subtracted": "i32"}.get(style or self._style(), "index")

    def _computes_every_lane(self) -> bool:
        return self._style() == "subtracted"

    def _least(self, count: Value, limit: int) -> Value:
        return self.b.arith("minsi", count, self.b.constant(limit, "i32"))

    def _each_row(
        self, rows: Count, body: Callable[[Value | None, Sequence[Value]], Sequence[Value]]
    ) -> None:
        b = self.b
        if rows == 1 and b.chance(0.8):
            body(None, ())
        else:
            loop(
                b, (0, rows, 1), self._counter_type(), lambda i, _: body(as_type(b, i, "index"), ())
            )

    def _each_register(
        self, row: Value | None, cols: Count, size: int, body: Body, initial: Sequence[Value] = ()
    ) -> Sequence[Value]:
        b, step, style = self.b, REGISTER_BYTES // size, self._style()
        if isinstance(cols, int) and cols <= step and b.chance(0.85):
            return body(Position(row, None, first_lanes(b, cols, size)[0]), initial)
        counts_down = style == "counted"

        def trip(counter: Value, carried: Sequence[Value]) -> Sequence[Value]:
            if counts_down:
                left = carried[-1]
            else:
                left = b.arith("subi", as_type(b, cols, counter.type), counter)
            mask, rest = first_lanes(b, left, size)
            at = Position(row, as_type(b, counter, "index"), mask)
            results = body(at, carried[: len(initial)])
            return [*results, as_type(b, rest, "index")] if counts_down else results

        carried = [*initial, as_type(b, cols, "index")] if counts_down else initial
        return loop(b, (0, cols, step), self._counter_type(style), trip, carried)[: len(initial)]

    def _offset(self, tile: Tile, at: Position) -> Value | None:
        b = self.b
        if tile.kind != "full" or at.row is None:
            return at.col
        start = b.arith("muli", at.row, b.constant(self.shape.pitch))
        return start if at.col is None else b.arith("addi", start, at.col)

    def _moved(self, tile: Tile, offset: Value | None) -> Value:
        base = pointer(self.b, tile.element, tile.address)
        if offset is None:
            return base
        short = base.type.removeprefix("!pto.ptr")
        return self.b.shared(f"pto.addptr {base}, {offset} : {short} -> {short}", base.type)

    def _address(self, tile: Tile, offset: Value | None) -> tuple[str, str]:
        """As `%pointer[%offset]`, and the pointer's type."""
        if offset is None or self.b.chance(0.25):
            base, offset = self._moved(tile, offset), self.b.constant(0)
        else:
            base = self._moved(tile, None)
        return f"{base}[{offset}]", base.type

    def _emit_load(self, tile: Tile, offset: Value | None, dist: str | None) -> Value:
        (address, type_), result = self._address(tile, offset), vreg(tile.element)
        return self.b.emit(f"pto.vlds {address}{_dist(dist)} : {type_} -> {result}", result)[0]

    def _emit_store(
        self, value: Value, tile: Tile, offset: Value | None, mask: Value, dist: str | None
    ) -> None:
        address, type_ = self._address(tile, offset)
        operands = f"{value}, {address}, {mask}{_dist(dist)}"
        self.b.emit(f"pto.vsts {operands} : {value.type}, {type_}, {mask.type}")

    def _load(self, tile: Tile, at: Position, size: int) -> Value:
        unpacks = lanes(tile.element) * size > REGISTER_BYTES
        return self._emit_load(tile, self._offset(tile, at), "UNPK_B16" if unpacks else None)

    def _store(self, value: Value, tile: Tile, at: Position, size: int) -> None:
        packs = lanes(tile.element) * size > REGISTER_BYTES
        self._emit_store(value, tile, self._offset(tile, at), at.mask, "PK_B32" if packs else None)

    def _broadcast(self, column: Tile, at: Position, mask: Value) -> Value:
        """PTOAS's form is misaligned."""
        if self._style() != "counted":
            return self._emit_load(column, at.row, "BRC_B32")
        loaded = self._emit_load(column, at.row, None)
        return self.b.op("vdup", [loaded, mask], loaded.type, ' {position = "LOWEST"}')


def _dist(dist: str | None) -> str:
    return f' {{dist = "{dist}"}}' if dist else ""
