"""The vector pipe's loads and stores on symbols. Each handler prepares an op once."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np
from xdsl.ir import Operation

from ptoc.dialects.build import text_of
from ptoc.dialects.pto.types import PtrType
from ptoc.equivalence.proving._core import Core
from ptoc.equivalence.proving._functions import bit_function
from ptoc.equivalence.proving._obstacles import FaultError, NoProofError, UnsupportedError
from ptoc.equivalence.proving._scalars import Integer, combine
from ptoc.equivalence.proving._scope import Node
from ptoc.equivalence.proving._terms import FIRST_TERM, Function, Terms
from ptoc.equivalence.proving._vectors import Register
from ptoc.interpreter.hazards.demand import to_bits, to_cells
from ptoc.semantics.accesses import ACCESSES, BLOCK
from ptoc.semantics.describe import describe, form_of
from ptoc.semantics.elements import element_of, sign_extend
from ptoc.semantics.floats import Array
from ptoc.semantics.form import CELL
from ptoc.semantics.kinds import ALL_CELLS, CELLS, NOWHERE, Access

Action = Callable[..., Sequence[Any]]
"""Takes the core and the op's operands, and gives its results."""
Handler = Callable[[Operation], Action]

_BLOCKS = CELLS // BLOCK
_MASK_BYTES = {"NORM": CELLS // 8, "US": CELLS // 16, "PK": CELLS // 16, "DS": CELLS // 4}


def pointee_width(op: Operation, position: int, *spaces: str) -> int:
    type_ = op.operands[position].type
    if not (isinstance(type_, PtrType) and type_.space in (spaces or ("ub",))):
        raise UnsupportedError(f"the prover has no meaning for '{op.name}' on {type_}")
    return element_of(type_.element).width


def addressing(
    op: Operation, offset_at: int, unit: int, updates: bool = False, signed: bool = False
) -> Callable[[Core, Integer, Integer], tuple[Integer, tuple[Integer, ...]]]:
    """From a pointer and an offset to the access's address, and the updated pointer if any."""
    width = element_of(op.operands[offset_at].type).width

    def address(
        core: Core, pointer: Integer, offset: Integer
    ) -> tuple[Integer, tuple[Integer, ...]]:
        moved = combine(8, (pointer, 1), (core.scalars.resize(offset, width, 8, signed), unit))
        return (pointer, (moved,)) if updates else (moved, ())

    return address


def _demand(register: Register, cells: Array) -> None:
    """`cells` is true for those that can reach memory."""
    if register.node is not None:
        register.node.demand |= to_bits(cells)


def _vector_access(op: Operation) -> Action:
    access = describe(op)
    if not isinstance(access, Access):
        raise UnsupportedError("no document settles what this mode does")
    pointee_width(op, access.pointer)
    address_of = addressing(op, access.offset, access.unit, access.post_update)

    def load(core: Core, *values: Any) -> Sequence[Any]:
        address, updated = address_of(core, values[access.pointer], values[access.offset])
        return *core.load(op, address, access.size, access.alignment, access.places), *updated

    if not access.is_store:
        return load
    places = np.concatenate(access.places)
    stored = np.flatnonzero(places != NOWHERE)
    stored = stored[np.argsort(places[stored])]
    offsets = places[stored]
    mask_bits = None if access.mask_bits is None else access.mask_bits[stored]
    width = min(4, len(stored) if mask_bits is None else int((mask_bits == mask_bits[0]).sum()))

    def store(core: Core, *values: Any) -> Sequence[Any]:
        address, updated = address_of(core, values[access.pointer], values[access.offset])
        sources = [values[position] for position in access.registers]
        cells = np.concatenate([each.cells for each in sources])[stored]
        tests, active = None, True
        if access.mask is not None:
            mask = values[access.mask]
            tests, active = mask.cells[mask_bits], mask.cells[access.mask_bits] != 0
            if mask.node is not None and mask_bits is not None:
                _demand(mask, np.isin(CELL, mask_bits))
            sources.append(mask)
        for register, its_places in zip(sources, access.places, strict=False):
            _demand(register, (its_places != NOWHERE) & active)
        core.store(
            op, address, access.alignment, offsets, cells, tests, width=width, sources=sources
        )
        return updated

    return store


def _mask_layout(op: Operation, pointer_at: int) -> tuple[int, int, int]:
    """The bytes of a mask's image in memory, their alignment, and the unit of the offset."""
    pointee_width(op, pointer_at)
    size = _MASK_BYTES[text_of(op, "dist") or "NORM"]
    return size, min(size, BLOCK), min(size, BLOCK) if op.name.endswith("i") else 1


def _load_mask(op: Operation) -> Action:
    size, alignment, unit = _mask_layout(op, 0)
    places, bits = np.divmod(CELL * 8 * size // CELLS, 8)
    address_of = addressing(op, 1, unit, len(op.results) > 1)

    def load(core: Core, pointer: Integer, offset: Integer) -> Sequence[Any]:
        address, updated = address_of(core, pointer, offset)
        (image,) = core.load(op, address, size, alignment, [places])
        terms = core.terms
        cells = terms.apply(bit_function(terms), image.cells, bits)[:, 0]
        # A mask that was stored comes back as it was.
        pack = _packer(terms)
        packed = terms.arguments(image.cells, pack)[CELL, bits]
        cells = np.where(terms.numbers(image.cells) == pack.number, packed, cells)
        return Register(cells, image.node), *updated

    return load


def _packer(terms: Terms) -> Function:
    def pack(*bits: Array) -> Array:
        return np.packbits(np.stack(bits, axis=1), axis=1, bitorder="little")[:, 0]

    return terms.function("pack", lambda: Function("pack", (1,) * 8, 1, pack))


def _mask_image(core: Core, mask: Register, step: int) -> Array:
    _demand(mask, CELL % step == 0)
    return core.terms.apply_to_rows(_packer(core.terms), mask.cells[::step].reshape(-1, 8))[:, 0]


def _store_mask(op: Operation) -> Action:
    size, alignment, unit = _mask_layout(op, 1)
    address_of = addressing(op, 2, unit, bool(op.results))

    def store(core: Core, mask: Register, pointer: Integer, offset: Integer) -> Sequence[Any]:
        address, updated = address_of(core, pointer, offset)
        image = _mask_image(core, mask, CELLS // (8 * size))
        core.store(op, address, alignment, CELL[:size], image, sources=[mask])
        return updated

    return store


def _load_lanes(
    core: Core,
    op: Operation,
    starts: Array,
    length: int,
    tests: Array,
    steering: Sequence[Register],
    elsewhere: tuple[Array, Node] | None = None,
) -> Register:
    """`length` bytes at the bottom of each active lane, from its start or from `elsewhere`.

    A lane whose start is NOWHERE has been loaded already: `elsewhere` has its row, and the access.
    """
    lanes, is_direct = len(tests), (tests != 0) & (starts != NOWHERE)
    places = np.full((lanes, CELLS // lanes), NOWHERE)
    low = int(starts[is_direct].min()) if is_direct.any() else 0
    places[is_direct, :length] = starts[is_direct, None] - low + np.arange(length)
    is_sure = bool(tests.max() <= 1)
    core.check_bounds(low, low + int(places.max()) + 1, is_sure)
    cells = core.ub[low + places] * (places != NOWHERE)
    if elsewhere is not None:
        cells[starts == NOWHERE, :length] = elsewhere[0][starts == NOWHERE]
    cells = core.terms.select(tests, cells, np.zeros_like(cells)) if lanes > _BLOCKS else cells
    nodes = [each.node for each in steering]
    access = core.access(op, "VLD", low, [*nodes, elsewhere and elsewhere[1]])
    access.doubt = None if is_sure else np.unique(tests).tobytes()
    active = (tests != 0).repeat(CELLS // lanes)

    def back(demand: int) -> list[int]:
        if lanes == _BLOCKS:
            return [ALL_CELLS] * (1 + len(nodes))
        wanted = to_cells(demand).reshape(lanes, -1).any(axis=1).repeat(CELLS // lanes)
        return [0, to_bits(wanted & active), to_bits(wanted)]

    node = core.scope.register([access, *nodes], back)
    access.places.append((node, places.ravel()))
    return Register(cells.ravel(), node)


def _largest(terms: Terms, cells: Array) -> int:
    """No row of cells is a larger number than this."""
    bounds = np.minimum(cells, 0xFF)
    for function in terms.functions:
        if function.name == "and" and not function.is_test:
            masks = terms.arguments(cells.ravel(), function)[:, 0].reshape(cells.shape)
            is_masked = terms.numbers(cells) == function.number
            bounds = np.where(is_masked, np.minimum(masks, 0xFF), bounds)
    return int((bounds << 8 * np.arange(cells.shape[1])).sum(axis=1).max())


def _reach(
    core: Core, op: Operation, role: str, pointer: int, width: int, rows: Array, tests: Array
) -> tuple[Node, int]:
    """Notes an access at indices that are symbols. Also gives the end of what it can touch."""
    lanes = core.terms.given(tests, True, core.terms.lanes(rows), rows.shape[1])
    high = pointer + width * (1 + _largest(core.terms, core.terms.cells(lanes, rows.shape[1])))
    if high > len(core.ub):
        for each in zip(lanes.tolist(), tests.tolist(), strict=True):
            core.risk(op, ("index", pointer, width, *each), "an index may lead outside UB")
    high = min(high, len(core.ub))
    core.check_bounds(pointer, max(high, pointer + width), False)
    access = core.access(op, role, pointer)
    access.bytes, access.doubt = (1 << (high - pointer)) - 1, (pointer, np.unique(lanes).tobytes())
    return access, high


def _gather(op: Operation) -> Action:
    width, size = pointee_width(op, 0), form_of(op).operand(1).width

    def gather(core: Core, pointer: Integer, indices: Register, mask: Register) -> Sequence[Any]:
        terms, base = core.terms, sign_extend(core.number(pointer, "address"), 64)
        core.check_alignment(op, base, width)
        rows, tests = indices.cells.reshape(-1, size), mask.cells[::size]
        lanes = terms.given(tests, True, terms.lanes(rows), size)
        is_open = (lanes >= FIRST_TERM) & (tests != 0)
        starts, found = np.where(is_open, NOWHERE, base + width * lanes), None
        if is_open.any():
            access, high = _reach(core, op, "VLD", base, width, rows[is_open], tests[is_open])
            look_up = terms.unknown("gather", (8, size), width)
            found = np.zeros((len(rows), width), np.int64), access
            found[0][is_open] = terms.apply(look_up, core.table(base, high), lanes[is_open])
        return (_load_lanes(core, op, starts, width, tests, [indices, mask], found),)

    return gather


def _scatter(op: Operation) -> Action:
    width, size = pointee_width(op, 1), form_of(op).operand(2).width

    def scatter(
        core: Core, vector: Register, pointer: Integer, indices: Register, mask: Register
    ) -> Sequence[Any]:
        terms, tests = core.terms, mask.cells[::size]
        active = tests != 0
        for register in (vector, indices):
            _demand(register, active.repeat(size))
        _demand(mask, CELL % size == 0)
        rows, data = (each.cells.reshape(-1, size)[active] for each in (indices, vector))
        lanes, tests, data = terms.lanes(rows), tests[active], data[:, :width]
        is_known = lanes.max(initial=0) < FIRST_TERM
        if is_known and (tests.max(initial=0) <= 1 or len(set(lanes.tolist())) == len(lanes)):
            offsets = (width * lanes[:, None] + np.arange(width)).ravel()
            sources = [vector, indices, mask]
            cells, tests = data.ravel(), tests.repeat(width)
            core.store(op, pointer, width, offsets, cells, tests, width=width, sources=sources)
            return ()
        base = sign_extend(core.number(pointer, "address"), 64)
        core.check_alignment(op, base, width)
        access, high = _reach(core, op, "VST", base, width, rows, tests)
        access.sources = [vector.node, indices.node, mask.node]
        writes = np.concatenate([core.table(base, high), lanes, terms.lanes(data), tests])
        widths = (8, *(each for each in (size, width, 1) for _ in lanes))
        after = terms.make(terms.unknown("scatter", widths, 8), writes[None])
        words = np.arange(-((base - high) // 8))
        cells = terms.apply(terms.unknown("word", (8, 4), 8), after, words)
        core.ub[base:high] = cells.ravel()[: high - base]
        return ()

    return scatter


def _known_mask(mask: Register) -> Array:
    if not mask.is_known:
        raise NoProofError("its mask is only known at run time")
    return mask.cells


def _gather_blocks(op: Operation) -> Action:
    pointee_width(op, 0)

    def gather(core: Core, pointer: Integer, offsets: Register, mask: Register) -> Sequence[Any]:
        tests = _known_mask(mask)[: 4 * _BLOCKS : 4]
        lanes = core.terms.lanes(offsets.cells.reshape(-1, 4)[:_BLOCKS]) * tests
        if lanes.max() >= FIRST_TERM:
            raise NoProofError("its offsets are only known at run time")
        return (_load_blocks_at(core, op, pointer, lanes, tests, [offsets, mask]),)

    return gather


def _load_blocks_at(
    core: Core,
    op: Operation,
    pointer: Integer,
    offsets: Array,
    tests: Array,
    steering: Sequence[Register],
) -> Register:
    starts = sign_extend(core.number(pointer, "address"), 64) + offsets
    for start in starts[tests != 0].tolist():
        core.check_bounds(start, start + BLOCK)
        core.check_alignment(op, start, BLOCK)
    return _load_lanes(core, op, starts, BLOCK, tests, steering)


def _load_blocks(op: Operation) -> Action:
    pointee_width(op, 0)
    address_of = addressing(op, 2, BLOCK, len(op.results) > 1, signed=True)

    def load(core: Core, pointer: Integer, stride: Any, skip: Any, mask: Register) -> Sequence[Any]:
        address, updated = address_of(core, pointer, skip)
        tests = _known_mask(mask).reshape(_BLOCKS, BLOCK).max(axis=1)
        offsets = CELL[:_BLOCKS] * BLOCK * core.number(stride, "stride")
        return _load_blocks_at(core, op, address, offsets, tests, [mask]), *updated

    return load


def _store_blocks(op: Operation) -> Action:
    pointee_width(op, 1)
    address_of = addressing(op, 3, BLOCK, bool(op.results), signed=True)
    width = form_of(op).operand(0).width

    def store(
        core: Core, vector: Register, pointer: Integer, stride: Any, skip: Any, mask: Register
    ) -> Sequence[Any]:
        address, updated = address_of(core, pointer, skip)
        tests = _known_mask(mask)[::width].repeat(width)
        offsets = CELL // BLOCK * BLOCK * core.number(stride, "stride") + CELL % BLOCK
        _demand(vector, tests != 0)
        _demand(mask, CELL % width == 0)
        core.store(
            op, address, BLOCK, offsets, vector.cells, tests, width=width, sources=[vector, mask]
        )
        return updated

    return store


class Align(NamedTuple):
    """A value of `!pto.align`: cells that end at address `end`, and are not in memory yet."""

    end: int = 0
    held: tuple[int, ...] = ()
    sources: tuple[Register, ...] = ()
    primed: Integer | None = None
    """For a stream of loads, the address that the next one is meant to have."""


def _load_unaligned(op: Operation) -> Action:
    width = pointee_width(op, 0)
    address_of = addressing(op, 2, width, True) if len(op.results) > 2 else None

    def load(core: Core, pointer: Integer, align: Align, increment: Integer = 0) -> Sequence[Any]:
        updated = address_of(core, pointer, increment)[1] if address_of else ()
        if align.primed != pointer:
            core.risk(op, ("unprimed", pointer), "no pto.vldas primed its stream at this address")
        following = Align(primed=updated[0] if updated else combine(8, (pointer, 1), (CELLS, 1)))
        return *core.load(op, pointer, CELLS, width, [CELL]), following, *updated

    return load


def _write_stream(core: Core, op: Operation, align: Align, count: int) -> None:
    """Writes the first `count` of the cells that are held."""
    if count > 0:
        cells, start = np.array(align.held[:count]), align.end - len(align.held)
        core.store(op, start, 1, np.arange(count), cells, sources=align.sources)


def _append(
    core: Core, op: Operation, align: Align, pointer: Integer, source: Register, cells: Array
) -> Align:
    address = core.number(pointer, "address")
    core.check_alignment(op, address, pointee_width(op, 3 if op.name == "pto.vstus" else 2))
    if align.held and align.end != address:
        raise NoProofError("its stream stopped at another address")
    sources = (source, *align.sources[:1])
    stream = Align(address + len(cells), (*align.held, *cells.tolist()), sources)
    whole = max(0, len(stream.held) - stream.end % BLOCK)
    _write_stream(core, op, stream, whole)
    return stream._replace(held=stream.held[whole:])


def _store_unaligned(op: Operation) -> Action:
    width = pointee_width(op, 3)

    def store(
        core: Core, align: Align, count: Any, vector: Register, pointer: Any
    ) -> Sequence[Any]:
        if (size := core.number(count, "count") * width) > CELLS:
            raise FaultError("it stores more than a register")
        _demand(vector, size > CELL)
        stream = _append(core, op, align, pointer, vector, vector.cells[:size])
        return (stream, stream.end)[: len(op.results)]

    return store


def _store_mask_unaligned(op: Operation) -> Action:
    width = pointee_width(op, 2)

    def store(core: Core, align: Align, mask: Register, pointer: Integer) -> Sequence[Any]:
        stream = _append(core, op, align, pointer, mask, _mask_image(core, mask, width))
        return stream, stream.end

    return store


def _flush(op: Operation) -> Action:
    address_of = addressing(op, 2, pointee_width(op, 1), bool(op.results), signed=True)

    def flush(core: Core, align: Align, pointer: Integer, offset: Integer) -> Sequence[Any]:
        address, updated = address_of(core, pointer, offset)
        if align.held and align.end not in (address, *updated):
            raise NoProofError("its stream stopped at another address")
        _write_stream(core, op, align, len(align.held))
        return updated

    return flush


ACCESS_HANDLERS: dict[str, Handler] = {
    **{f"pto.{name}": _vector_access for name in ACCESSES},
    **dict.fromkeys(("pto.plds", "pto.pldi"), _load_mask),
    **dict.fromkeys(("pto.psts", "pto.psti"), _store_mask),
    **dict.fromkeys(("pto.vgather2", "pto.vgather2_bc"), _gather),
    "pto.init_align": lambda op: lambda core: (Align(),),
    "pto.vldas": lambda op: lambda core, pointer: (Align(primed=pointer),),
    "pto.vgatherb": _gather_blocks,
    "pto.vscatter": _scatter,
    "pto.vsldb": _load_blocks,
    "pto.vsstb": _store_blocks,
    "pto.vldus": _load_unaligned,
    "pto.vstus": _store_unaligned,
    "pto.pstu": _store_mask_unaligned,
    "pto.vstas": _flush,
}
