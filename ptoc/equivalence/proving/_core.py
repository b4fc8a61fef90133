"""The state of a vector core that runs on symbols, and its accesses to memory."""

from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass, field
from functools import lru_cache
from typing import Any

import numpy as np
from xdsl.ir import Operation

from ptoc.equivalence.proving._comparison import Comparison
from ptoc.equivalence.proving._global_memory import History, Replay
from ptoc.equivalence.proving._lemmas import Lemmas
from ptoc.equivalence.proving._obstacles import Budget, FaultError, NoProofError, SplitError
from ptoc.equivalence.proving._scalars import Integer, Scalars, Sum
from ptoc.equivalence.proving._scope import Access, Node, Scope, byte_set
from ptoc.equivalence.proving._terms import Input, Terms
from ptoc.equivalence.proving._trace import Claim, Edge, Event, Stretch, Touch, Transfer
from ptoc.equivalence.proving._vectors import Register
from ptoc.semantics.elements import sign_extend
from ptoc.semantics.floats import Array
from ptoc.semantics.kinds import NOWHERE

_MOST_ADDRESSES = 32
"""That an access to UB may have, where its address is a symbol."""
_TABLE_PAGE = 1024
_FARTHEST = 1 << 60


@dataclass
class World:
    """What both kernels share in one launch."""

    terms: Terms
    scalars: Scalars
    lemmas: Lemmas
    comparison: Comparison
    budget: Budget
    no_alias: bool
    ub_size: int
    block: Integer = 0
    blocks: Integer = 1
    pointers: dict[int, int] = field(default_factory=dict)
    """For the lane of each GM pointer, its argument."""
    facts: dict[int, bool] = field(default_factory=dict)
    """The case that is being proved: cells, and whether each is true."""
    addresses: dict[Hashable, list[int] | None] = field(default_factory=dict)


class Core:
    def __init__(self, world: World, side: str, ctrl: int) -> None:
        self.world, self.terms, self.scalars, self.side = world, world.terms, world.scalars, side
        self.ub = world.terms.symbols("ub", Input("ub")) + np.arange(world.ub_size)
        self.ctrl = ctrl
        self.settings: dict[Hashable, Any] = {}
        """Configuration registers, the flags that are set, and the locks that are held."""
        self.scope = Scope()
        self.in_vecscope = self.has_bare_accesses = False
        self.stretch = Stretch()
        self.gm: History | Replay = History(world.no_alias)
        self.conditions = dict(world.facts)
        """What is known here, from the branches and loops that this is in."""
        self.guard: tuple[tuple[int, bool], ...] = ()
        """The conditions of those branches that are within the stretch."""
        self.position: list[Hashable] = []
        """The trip of each loop and the call that this is in. It names a read of GM."""
        self.open_loops = 0
        """How many of those loops have an unknown trip."""
        self._tables: dict[tuple[int, int], tuple[Array, Array]] = {}

    def emit(self, event: Event) -> None:
        if self.guard:
            raise SplitError(self.guard[-1][0], "it is in a run-time branch of a vecscope")
        if isinstance(event, Edge) and isinstance(self.gm, History):
            self.gm.order.follow(event)
        self.scope.steps.append(event)

    def risk(self, op: Operation, kind: Hashable, reason: str) -> None:
        """Something that may go wrong. AFTER may only take a risk that BEFORE takes."""
        self.stretch.report((kind, frozenset(self.guard)), op, reason)

    def number(self, value: Any, what: str) -> int:
        if isinstance(value, Sum):
            raise NoProofError(f"its {what} is only known at run time")
        return int(value)

    def check_alignment(self, op: Operation, address: int, alignment: int) -> None:
        if address % alignment:
            reason = f"UB address {address} is not aligned to {alignment} bytes"
            self.risk(op, ("misaligned", address), reason)

    def check_bounds(self, low: int, high: int, is_certain: bool = True) -> None:
        if low < 0 or high > len(self.ub):
            reason = f"bytes {low}..{high - 1} are outside UB"
            raise (FaultError if is_certain else NoProofError)(reason)

    def cases(self, address: Integer) -> list[tuple[int, int]]:
        """Each value that an address in UB can have, after the cell which says that it does."""
        if not isinstance(address, Sum):
            return [(1, sign_extend(address, 64))]
        world, lane = self.world, self.scalars.lane(address, 8)
        key = (lane, *self.conditions.items())
        if key not in world.addresses:
            world.addresses[key] = world.lemmas.values(lane, 8, self.conditions, _MOST_ADDRESSES)
        if not (values := world.addresses[key]):
            raise NoProofError("its address in UB is only known at run time")
        test = self.scalars.test
        return [(test("eq", address, each, "ui64"), sign_extend(each, 64)) for each in values]

    def access(
        self, op: Operation, role: str, low: int, sources: Sequence[Node | None] = ()
    ) -> Access:
        access = Access(self.scope.tick(), op, role, low)
        access.sources = sources
        if self.guard:
            access.guard = frozenset(self.guard)
        self.has_bare_accesses |= not self.in_vecscope
        self.scope.steps.append(access)
        return access

    def load(
        self, op: Operation, address: Integer, size: int, alignment: int, places: Sequence[Array]
    ) -> list[Register]:
        """A register for each of `places`, which say what byte of `size` each cell is."""
        loaded: list[Array] = []
        accesses = []
        for test, low in self.cases(address):
            self.check_alignment(op, low, alignment)
            self.check_bounds(low, low + size, test == 1)
            data = self.ub[low : low + size]
            if loaded:
                width = min(size, 4)
                rows = (each.reshape(-1, width) for each in (data, loaded[0]))
                data = self.terms.select(np.full(size // width, test), next(rows), next(rows))
            loaded[:] = [data.ravel()]
            accesses.append(access := self.access(op, "VLD", low))
            access.doubt = None if test == 1 else test
        registers = []
        for each in places:
            node = self.scope.register(accesses)
            for access in accesses:
                access.places.append((node, each))
            registers.append(Register(loaded[0][each] * (each != NOWHERE), node))
        return registers

    def store(
        self,
        op: Operation,
        address: Integer,
        alignment: int,
        offsets: Array,
        cells: Array,
        tests: Array | None = None,
        *,
        width: int = 1,
        sources: Sequence[Register] = (),
        role: str = "VST",
    ) -> None:
        """Stores each cell at its offset, if its test is true. `width` cells share a test."""
        if tests is not None and not tests.all():
            offsets, cells, tests = (each[tests != 0] for each in (offsets, cells, tests))
        if tests is not None and tests.max(initial=0) <= 1:
            tests = None
        for case, base in self.cases(address):
            self.check_alignment(op, base, alignment)
            if not len(offsets):
                continue
            first, last, bytes_ = _extent(offsets.tobytes())
            self.check_bounds(base + first, base + last + 1, case == 1 and tests is None)
            stored, places = cells, base + offsets
            for test in (tests, None if case == 1 else np.full(len(cells), case)):
                if test is not None:
                    rows = stored.reshape(-1, width), self.ub[places].reshape(-1, width)
                    stored = self.terms.select(test[::width], *rows).ravel()
            self.ub[places] = stored
            access = self.access(op, role, base + first, [each.node for each in sources])
            access.bytes, access.register = bytes_, sources[0].cells if sources else None
            access.stored = base, offsets, cells
            if case != 1 or tests is not None:
                access.doubt = (case, None if tests is None else np.unique(tests).tobytes())

    def table(self, low: int, high: int) -> Array:
        """One lane that stands for all of these bytes of UB."""
        pages = np.zeros((-((low - high) // _TABLE_PAGE), _TABLE_PAGE), np.int64)
        pages.ravel()[: high - low] = self.ub[low:high]
        old, lanes = self._tables.pop((low, high), (None, np.zeros(len(pages), np.int64)))
        changed = np.ones(len(pages), np.bool_) if old is None else (old != pages).any(axis=1)
        terms = self.terms
        lanes[changed] = terms.make(terms.unknown("page", (1,) * _TABLE_PAGE, 8), pages[changed])
        self._tables = {(low, high): (pages, lanes)}
        return terms.make(terms.unknown("table", (8,) * len(pages), 8), lanes[None])

    def rows_in_ub(
        self, op: Operation, pipe: str, address: int, rows: Array, length: int, is_write: bool
    ) -> Array:
        """Notes an access by a copy or the scalar unit. Gives the address of each byte."""
        offsets = (rows[:, None] + np.arange(length)).ravel()
        low, high = address + int(rows.min()), address + int(rows.max()) + length
        self.check_bounds(low, high)
        bytes_ = _rows(rows.tobytes(), length, address)
        self.emit(
            Touch(op, pipe, *((0, bytes_, None, 0) if is_write else (bytes_, 0, None, bytes_)))
        )
        return np.asarray(address + offsets)

    def read_gm(
        self, op: Operation, pipe: str, address: Integer, rows: Array, length: int
    ) -> Array:
        transfer = self._transfer(op, pipe, False, address, rows, length)
        if isinstance(self.gm, Replay):
            return self.gm.read(transfer)
        input_ = Input("gm", transfer, varies=self.open_loops > 0)
        return self.gm.read(transfer, self.symbols(op, "read", input_))

    def write_gm(
        self, op: Operation, pipe: str, address: Integer, rows: Array, length: int, cells: Array
    ) -> None:
        transfer = self._transfer(op, pipe, True, address, rows, length)
        if isinstance(self.gm, History):
            self.gm.write(transfer, cells)
        else:
            self.claim(*self.gm.write(transfer, cells), "what it writes to GM", op)

    def claim(self, old: Array, new: Array, what: str, op: Operation | None) -> None:
        if (old != new).any():
            self.stretch.claims.append(Claim(old, new, what, op, tuple(self.conditions.items())))

    def symbols(self, op: Operation, what: Hashable, input_: Input) -> Callable[[], int]:
        """They are named after this run of `op`, and so mean the same in each case of a proof."""
        return lambda: self.terms.symbols((self.side, id(op), what, *self.position), input_)

    def _transfer(
        self, op: Operation, pipe: str, is_write: bool, address: Integer, rows: Array, length: int
    ) -> Transfer:
        region, offset = (
            (address.parts, address.constant) if isinstance(address, Sum) else ((), address)
        )
        if abs(offset := sign_extend(offset, 64)) >= _FARTHEST:
            raise NoProofError("its address is too far from any buffer")
        bases = [part for part in region if part[0] in self.world.pointers]
        is_plain = len(bases) == 1 and bases[0][1] == 1
        argument = self.world.pointers[bases[0][0]] if is_plain else None
        in_loop = self.open_loops > 0
        transfer = Transfer(op, pipe, is_write, region, rows + offset, length, argument, in_loop)
        self.emit(transfer)
        return transfer


@lru_cache(maxsize=256)
def _extent(offsets: bytes) -> tuple[int, int, int]:
    """The first and the last offset, and the set of them all from the first on."""
    numbers = np.frombuffer(offsets, np.int64)
    first = int(numbers.min())
    return first, int(numbers.max()), byte_set(numbers - first)


@lru_cache(maxsize=256)
def _rows(rows: bytes, length: int, address: int) -> int:
    starts = np.frombuffer(rows, np.int64)
    first = int(starts.min())
    return byte_set((starts[:, None] - first + np.arange(length)).ravel()) << (address + first)
