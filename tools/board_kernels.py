"""Whole kernels whose times on a board Huawei publishes, written anew in VPTO for timing only.

The figures are from github.com/hicann/asc-devkit at 0da921b9. Each `source` is a folder under
examples/01_simd_cpp_api/05_best_practices, whose README_en.md has the table.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

_ADD = "00_vector_compute/add_high_performance"
_GELU = "02_reg_compute/gelu_high_performance"
_GELU_TAIL = "02_reg_compute/gelu_eltwise_high_performance"
_ND2NZ = "04_memory_access/bank_conflict_nd2nz"
_COPY = "04_memory_access/data_copy"

_WIDTHS = {"f16": 2, "f32": 4}


@dataclass(frozen=True)
class Case:
    name: str
    source: str
    text: str
    blocks: int
    task_us: float
    vector_us: float | None = None
    chip: str = "A5"
    sets: str = ""
    """The figure of the chip table that was read off this very case, if any."""

    @property
    def family(self) -> str:
        return self.source.rpartition("/")[2]


class _Writer:
    """Takes lines in which `#7` is that index, `#7:i64` that integer, and `$ub` a pointer type."""

    def __init__(self, element: str, kind: str = "vector") -> None:
        self.element, self.width, self._kind = element, _WIDTHS[element], kind
        self.lanes = 256 // self.width
        self._lines: list[str] = []
        self._constants: dict[str, str] = {}

    def __call__(self, *lines: str) -> None:
        self._lines += (" ".join(map(self._word, line.split(" "))) for line in lines)

    def _word(self, word: str) -> str:
        if word.startswith("#"):
            number, _, kind = word[1:].rstrip(",").partition(":")
            name = f"%c{number}_{kind or 'index'}"
            self._constants[name] = f"{name} = arith.constant {number} : {kind or 'index'}"
            return name + "," * word.endswith(",")
        types = {f"${space}": f"!pto.ptr<{self.element}, {space}>" for space in ("gm", "ub", "l1")}
        types["$v"] = f"!pto.vreg<{self.lanes}x{self.element}>"
        types["$m"] = f"!pto.mask<b{8 * self.width}>"
        return types.get(word.rstrip(","), word.rstrip(",")) + "," * word.endswith(",")

    def loop(self, counter: str, trips: object, step: int = 1) -> None:
        bound = trips if isinstance(trips, str) else f"#{trips}"
        self(f"scf.for %{counter} = #0 to {bound} step #{step} {{")

    def sum(self, name: str, *terms: tuple[str, int]) -> None:
        """%name is the sum of the values times their factors."""
        total = "#0"
        for index, (value, factor) in enumerate(terms):
            result = f"%{name}" if index == len(terms) - 1 else f"%{name}_{index}"
            self(f"%{name}_times{index} = arith.muli %{value}, #{factor} : index")
            self(f"{result} = arith.addi {total}, %{name}_times{index} : index")
            total = result

    def at(self, name: str, base: str, offset: str, space: str) -> None:
        self(f"%{name} = pto.addptr %{base}, {offset} : ${space} -> ${space}")

    def read(self, source: str, target: str, shape: Sequence[object], mode: int = 0) -> None:
        rows, length, stride = map(_i64, shape)
        self(
            f"pto.copy_gm_to_ubuf %{source}, %{target}, #0:i64, {rows}, {length}, #0:i64, #0:i64, "
            f"%false, #{mode}:i64, {stride}, {length} : $gm, $ub, {'i64, ' * 5}i1, i64, i64, i64"
        )

    def write(self, source: str, target: str, shape: Sequence[object]) -> None:
        rows, length, stride = map(_i64, shape)
        self(
            f"pto.copy_ubuf_to_gm %{source}, %{target}, #0:i64, {rows}, {length}, #0:i64, "
            f"{stride}, {length} : $ub, $gm, {'i64, ' * 5}i64"
        )

    def flag(self, verb: str, source: str, target: str, event: str) -> None:
        event = self._word(event)
        self(f"pto.{verb}_flag_dyn[<PIPE_{source}>, <PIPE_{target}>, {event}]")

    def text(self) -> str:
        body, self._lines = self._lines, []
        self("%false = arith.constant false", "%block64 = pto.get_block_idx")
        self("%block = arith.index_cast %block64 : i64 to index")
        self(*(f"%{space} = pto.castptr #0:i64 : i64 -> ${space}" for space in ("ub", "l1")))
        gm = self._word("$gm")
        head = [
            f"module attributes {{pto.kernel_kind = #pto.kernel_kind<{self._kind}>}} {{",
            f"func.func @kernel(%x: {gm}, %y: {gm}, %z: {gm}) attributes {{pto.entry}} {{",
        ]
        return "\n".join(
            [*head, *self._constants.values(), *self._lines, *body, "return", "}", "}"]
        )


def _i64(value: object) -> str:
    return value if isinstance(value, str) else f"#{value}:i64"


def _open_tiles(w: _Writer, tiles: int, buffers: int, size: int) -> None:
    """Starts a loop over %tile, with UB buffers %a, %b and %c of `size` elements."""
    for side in range(buffers):
        w.flag("set", "V", "MTE2", f"#{side}")
        w.flag("set", "MTE3", "V", f"#{side}")
    w.loop("tile", tiles)
    w(f"%side = arith.remui %tile, #{buffers} : index")
    w.sum("first", ("side", 3 * size))
    w.at("a", "ub", "%first", "ub")
    w.at("b", "a", f"#{size}", "ub")
    w.at("c", "b", f"#{size}", "ub")
    w.flag("wait", "V", "MTE2", "%side")


def _await_data(w: _Writer, pipe: str = "V") -> None:
    w.flag("set", "MTE2", pipe, "%side")
    w.flag("wait", "MTE2", pipe, "%side")
    w.flag("wait", "MTE3", "V", "%side")


def _close_tiles(w: _Writer, buffers: int, offset: str, shape: Sequence[object]) -> str:
    w.flag("set", "V", "MTE2", "%side")
    w.flag("set", "V", "MTE3", "%side")
    w.flag("wait", "V", "MTE3", "%side")
    w.at("to", "z", offset, "gm")
    w.write("c", "to", shape)
    w.flag("set", "MTE3", "V", "%side")
    w("}")
    for side in range(buffers):
        w.flag("wait", "V", "MTE2", f"#{side}")
        w.flag("wait", "MTE3", "V", f"#{side}")
    return w.text()


def _sweep(w: _Writer, count: object, steps: str, loads: str, step: int, unroll: int = 1) -> None:
    """A loop that loads the buffers in `loads`, and stores the last of `steps` to %c.

    A step is an op and its operands, of which `r` is the step before and `k` a scalar.
    """
    w.loop("i", count, step * unroll)
    for copy in range(unroll):
        w(f"%at{copy} = arith.addi %i, #{copy * step} : index")
        w(*(f"%{name}{copy} = pto.vlds %{name}[%at{copy}] : $ub -> $v" for name in loads))
    for number, words in enumerate(steps.split(";")):
        name, *operands = words.split()
        types = ", ".join(w.element if each == "k" else "$v" for each in operands)
        for copy in range(unroll):
            names = {"k": "%k", "r": f"%r{number - 1}_{copy}"}
            values = ", ".join(names.get(each, f"%{each}{copy}") for each in operands)
            w(f"%r{number}_{copy} = pto.{name} {values}, %all : {types}, $m -> $v")
    last = steps.count(";")
    w(*(f"pto.vsts %r{last}_{c}, %c[%at{c}], %all : $v, $ub, $m" for c in range(unroll)), "}")


def _open_scope(w: _Writer) -> None:
    w("pto.vecscope {", f'%all = pto.pset_b{8 * w.width} "PAT_ALL" : $m')
    w(f"%k = arith.constant 1.5 : {w.element}")


def add(blocks: int, tile: int, buffers: int, *, mode: int = 0, scalar: bool = False) -> str:
    """z = x + y on 8192 x 8192 halves, each block on a stretch of its own."""
    w, share = _Writer("f16"), 8192 * 8192 // blocks
    _open_tiles(w, -(-share // tile), buffers, tile)
    w.sum("done", ("tile", tile))
    w.sum("offset", ("block", share), ("tile", tile))
    w(f"%left = arith.subi #{share}, %done : index", f"%n = arith.minui %left, #{tile} : index")
    w("%n64 = arith.index_cast %n : index to i64", "%bytes = arith.muli %n64, #2:i64 : i64")
    for source, target in ("xa", "yb"):
        w.at(f"from_{source}", source, "%offset", "gm")
        w.read(f"from_{source}", target, (1, "%bytes", "%bytes"), mode)
    _await_data(w, "S" if scalar else "V")
    if scalar:
        w.loop("i", "%n")
        for name in "ab":
            w(f"%{name}16 = pto.load_scalar %{name}[%i] : $ub -> f16")
            w(f"%{name}32 = arith.extf %{name}16 : f16 to f32")
        w("%wide = arith.addf %a32, %b32 : f32", "%sum = arith.truncf %wide : f32 to f16")
        w("pto.store_scalar %sum, %c[%i] : $ub, f16")
    else:
        _open_scope(w)
        _sweep(w, "%n", "vadd a b", "ab", w.lanes)
    w("}")
    return _close_tiles(w, buffers, "%offset", (1, "%bytes", "%bytes"))


_GELU_STEPS = "vmul a a; vmul r a; vmuls r k; vadd a r; vmuls r k; vexp r; vadds r k; vdiv a r"
_TAIL_STEPS = "vadds r k; vmul r r; vmuls r k; vadds r k; vexp r"


def gelu(scopes: Sequence[Sequence[str]], *, step: int = 64, unroll: int = 1) -> str:
    """On 8192 x 8192 floats, in tiles of two half rows. Each vecscope is a list of loops."""
    w, tile, shape = _Writer("f32"), 8192, (2, 16384, 32768)
    _open_tiles(w, 128, 2, tile)
    w("%down = arith.remui %block, #32 : index", "%across = arith.divui %block, #32 : index")
    w.sum("offset", ("down", 256 * 8192), ("across", 4096), ("tile", 2 * 8192))
    w.at("from", "x", "%offset", "gm")
    w.read("from", "a", shape)
    _await_data(w)
    for loops in scopes:
        _open_scope(w)
        for steps in loops:
            # A loop's first step finds the result so far in %c.
            first, separator, rest = steps.partition(";")
            steps = first.replace(" r", " c") + separator + rest
            loads = "".join(name for name in "ac" if f" {name}" in steps)
            main = tile // (step * unroll) * step * unroll
            _sweep(w, main, steps, loads, step, unroll)
            if main < tile:
                _sweep(w, tile - main, steps, loads, step)
        w("}")
    return _close_tiles(w, 2, "%offset", shape)


def nd2nz(stride: int) -> str:
    """Re-lays 8192 x 8192 halves in tiles of 144 x 128, whose columns lie `stride` blocks apart."""
    w = _Writer("f16")
    _open_tiles(w, 57, 2, 146 * 128)
    w("%down = arith.muli %tile, #144 : index")
    w.sum("offset", ("down", 8192), ("block", 128))
    w.sum("result", ("down", 16), ("block", 128 * 8192))
    w.at("from", "x", "%offset", "gm")
    w.read("from", "a", (144, 256, 16384))
    _await_data(w)
    _open_scope(w)
    w.loop("row", 144)
    w.sum("source", ("row", 128))
    w.sum("target", ("row", 16))
    w.at("place", "c", "%target", "ub")
    w("%v = pto.vlds %a[%source] : $ub -> $v")
    w(f"pto.vsstb %v, %place, #{stride}:i16, #0:i16, %all : $v, $ub, i16, i16, $m", "}", "}")
    return _close_tiles(w, 2, "%result", (8, 144 * 32, 8192 * 32))


def copy(
    space: str, blocks: int, tile: tuple[int, int], n: int = 12288, slices: int = 1, times: int = 1
) -> str:
    """Reads 12288 x `n` halves, `times` over each of some slices of columns, and does no more."""
    w = _Writer("f16", "vector" if space == "ub" else "cube")
    (rows, columns), share = tile, 12288 // blocks
    w.loop("slice", slices)
    w.loop("time", times)
    w.loop("row", share, rows)
    w.loop("column", 12288 // slices, columns)
    w.sum("offset", ("block", share * n), ("row", n), ("slice", n // slices), ("column", 1))
    w.at("from", "x", "%offset", "gm")
    if space == "ub":
        w.read("from", "ub", (rows, 2 * columns, 2 * n))
    else:
        w(
            f"pto.copy_gm_to_cbuf_multi_nd2nz %from, %l1, #0:i64, #{2 * n}:i64, #0:i64, "
            f"#{rows}:i64, #{columns}:i64, #0:i64, %false : $gm, $l1, {'i64, ' * 6}i1"
        )
    w(*"}}}}")
    return w.text()


def cases() -> Iterator[Case]:
    scalar = add(1, 4096, 1, scalar=True)
    yield Case("add_scalar", _ADD, scalar, 1, 1228475.435, sets="scalar_access_cycles")
    yield Case("add_1core_8k", _ADD, add(1, 4096, 1), 1, 8924.021, 943.362)
    yield Case("add_64core_8k", _ADD, add(64, 4096, 1), 64, 310.489, 15.465)
    yield Case("add_64core_43k", _ADD, add(64, 21760, 1), 64, 251.684, 11.121)
    yield Case("add_64core_43k_double", _ADD, add(64, 21760, 2), 64, 247.665, 10.976)
    yield Case("add_64core_43k_bypass", _ADD, add(64, 21760, 2, mode=4), 64, 182.04, 10.997)

    unfused = [[steps] for steps in _GELU_STEPS.split(";")]
    yield Case("gelu_unfused", _GELU, gelu(unfused), 64, 351.525, 147.895)
    yield Case("gelu_fused", _GELU, gelu([[_GELU_STEPS]]), 64, 348.868, 66.277)
    yield Case("gelu_unrolled", _GELU, gelu([[_GELU_STEPS]], unroll=6), 64, 344.436, 63.655)
    joined, split = [[f"{_GELU_STEPS}; {_TAIL_STEPS}"]], [[_GELU_STEPS, _TAIL_STEPS]]
    yield Case("gelu_tail_half_masks", _GELU_TAIL, gelu(joined, step=32), 64, 334.437, 244.299)
    yield Case("gelu_tail", _GELU_TAIL, gelu(joined), 64, 324.862, 125.203)
    yield Case("gelu_tail_split", _GELU_TAIL, gelu(split), 64, 324.039, 97.184)
    yield Case("gelu_tail_unrolled", _GELU_TAIL, gelu(split, unroll=6), 64, 324.748, 94.339)

    yield Case("nd2nz_144", _ND2NZ, nd2nz(144), 64, 141.691, 45.25)
    yield Case("nd2nz_145", _ND2NZ, nd2nz(145), 64, 140.403, 9.14)

    # A copy's shape; its task times on a 950 and on a 910B; and the figures read off those.
    for name, space, shape, times, sets in (
        ("1x64", "ub", ((1, 64),), (884.06, 564.84), ("overhead", "overhead")),
        ("64x64", "ub", ((64, 64),), (208.64, 233.54), ("row_overhead_bytes", "short_row_cost")),
        ("64x1024", "ub", ((64, 1024),), (188.52, 215.82), ("", "")),
        ("odd", "ub", ((64, 1024), 12287), (192.07, 275.3), ("misaligned_row_cost",) * 2),
        ("4_times", "ub", ((64, 1024), 12288, 1, 4), (741.58, 828.06), ("", "")),
        ("4_slices", "ub", ((64, 1024), 12288, 4, 4), (354.95, 365.74), ("", "")),
        ("64x64", "l1", ((64, 64),), (245.1, 300.7), ("row_cycles", "row_cycles")),
        ("64x256", "l1", ((64, 256),), (190.52, 230.24), ("", "")),
        ("odd", "l1", ((64, 256), 12287), (206.61, 438.76), ("misaligned_row_cost",) * 2),
        ("4_times", "l1", ((64, 1024), 12288, 1, 4), (732.809, 899.34), ("", "")),
        ("4_slices", "l1", ((64, 1024), 12288, 4, 4), (390.347, 414.96), ("", "")),
    ):
        for chip, cores, time, figure in zip(("A5", "910B1"), (32, 24), times, sets, strict=True):
            blocks = cores * (2 if space == "ub" else 1)
            text = copy(space, blocks, *shape)
            yield Case(f"{space}_{name}_{chip}", _COPY, text, blocks, time, None, chip, figure)
