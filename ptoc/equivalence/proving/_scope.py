"""The order of the accesses within one vecscope, and what they come to for the other pipes.

A load counts only on bytes that can reach memory, which is known when the scope ends. So its
accesses are noted as they run, and judged then.
"""

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from functools import lru_cache
from itertools import product

import numpy as np
from xdsl.ir import Operation

from ptoc.equivalence.proving._trace import Event, Stretch, Touch, Unfenced
from ptoc.interpreter.hazards.demand import to_bits, to_cells
from ptoc.semantics.flags import VECTOR
from ptoc.semantics.floats import Array
from ptoc.semantics.kinds import ALL_CELLS, NOWHERE

_PAGE_BITS = 11
_PAGE = 1 << _PAGE_BITS
_WHOLE_PAGE = (1 << _PAGE) - 1
_VECTOR_ROLES, _SCALAR_ROLES = ("VLD", "VST"), ("LD", "ST")
_IN_ORDER = frozenset(product(_SCALAR_ROLES, repeat=2))


class Node:
    """A step of the vector pipe: it starts only when all of its `sources` are done."""

    __slots__ = ("back", "demand", "is_choice", "sources", "time")

    def __init__(
        self,
        time: int,
        sources: Sequence["Node | None"] = (),
        back: Callable[[int], Iterable[int]] | None = None,
    ) -> None:
        self.time, self.sources = time, sources
        self.back = back
        """From the demanded cells of this register to those of each source."""
        self.demand = 0
        self.is_choice = False
        """It is the result of a branch, and only one of the sources is waited for."""


class Access(Node):
    __slots__ = ("bytes", "doubt", "guard", "low", "op", "places", "register", "role", "stored")

    def __init__(self, time: int, op: Operation, role: str, low: int) -> None:
        super().__init__(time)
        self.op, self.role, self.low = op, role, low
        self.bytes = 0
        """With bit 0 for the byte at `low`."""
        self.places: list[tuple[Node, Array]] = []
        """For a load: each register, and the byte from `low` on that each of its cells is."""
        self.register: object = None
        """For a store: what it stores."""
        self.stored: tuple[int, Array, Array] | None = None
        self.doubt: Hashable = None
        self.guard: frozenset[tuple[int, bool]] = frozenset()


class Fence(Node):
    __slots__ = ("guard", "roles")

    def __init__(self, time: int, roles: tuple[str, str], guard: frozenset[tuple[int, bool]]):
        super().__init__(time)
        self.roles, self.guard = roles, guard


def fenced_roles(kind: str) -> list[tuple[str, str]]:
    """The pairs of an earlier and a later role that a `mem_bar` of this kind orders."""
    first, _, second = kind.partition("_")
    if second != "ALL":
        return [(first, second)]
    earlier, later = (_VECTOR_ROLES if side == "V" else _SCALAR_ROLES for side in first)
    return list(product(earlier, later))


def byte_set(offsets: Array) -> int:
    if not len(offsets):
        return 0
    marks = np.zeros(int(offsets.max()) + 1, np.bool_)
    marks[offsets] = True
    return to_bits(marks)


@lru_cache(maxsize=1 << 10)
def _bytes_behind(places: bytes, demand: int) -> int:
    offsets = np.frombuffer(places, np.int64)[to_cells(demand)]
    return byte_set(offsets[offsets != NOWHERE])


def _pages(access: Access) -> Iterator[tuple[int, int]]:
    page, bits = access.low >> _PAGE_BITS, access.bytes << (access.low & (_PAGE - 1))
    while bits:
        if part := bits & _WHOLE_PAGE:
            yield page, part
        page, bits = page + 1, bits >> _PAGE


def _joined(pages: dict[int, int]) -> int:
    return sum(bits << (page << _PAGE_BITS) for page, bits in pages.items())


class Scope:
    """What the vector pipe does between two edges of a vecscope, and the events in between."""

    def __init__(self) -> None:
        self.steps: list[Access | Fence | Event] = []
        self._registers: list[Node] = []
        self._time = 0

    def tick(self) -> int:
        self._time += 1
        return self._time

    def register(
        self, sources: Sequence[Node | None], back: Callable[[int], Iterable[int]] | None = None
    ) -> Node:
        """Without `back`, any demand is for every cell of the sources."""
        node = Node(self.tick(), sources, back)
        self._registers.append(node)
        return node

    def finish(self, stretch: Stretch) -> None:
        """Reports the missing barriers, and adds to the stretch what other pipes can meet."""
        for node in reversed(self._registers):
            if node.demand:
                demands = node.back(node.demand) if node.back else [ALL_CELLS] * len(node.sources)
                for source, demand in zip(node.sources, demands, strict=True):
                    if source is not None:
                        source.demand |= demand
        order, summary = _Order(stretch), _Summary()
        for step in self.steps:
            if isinstance(step, Fence):
                order.fence(step)
            elif isinstance(step, Access):
                for register, places in step.places:
                    step.bytes |= _bytes_behind(places.tobytes(), register.demand)
                order.access(step)
                summary.add(step)
            else:
                stretch.events += (*summary.take(), step)
        stretch.events += summary.take()
        self.steps, self._registers = [], []


class _Summary:
    def __init__(self) -> None:
        self._parts: dict[Hashable, tuple[Operation, list[dict[int, int]]]] = {}
        self._written: dict[int, int] = defaultdict(int)

    def add(self, access: Access) -> None:
        doubt = (access.doubt, access.guard) if access.doubt or access.guard else None
        if doubt not in self._parts:
            self._parts[doubt] = access.op, [defaultdict(int) for _ in range(3)]
        reads, writes, needs = self._parts[doubt][1]
        for page, bits in _pages(access):
            if access.role.endswith("ST"):
                writes[page] |= bits
                self._written[page] |= bits
            else:
                reads[page] |= bits
                if access.doubt is None:
                    needs[page] |= bits & ~self._written[page]

    def take(self) -> list[Touch]:
        touches = [
            Touch(op, VECTOR, _joined(reads), _joined(writes), doubt, _joined(needs))
            for doubt, (op, (reads, writes, needs)) in self._parts.items()
        ]
        self._parts = {}
        return touches


class _Order:
    def __init__(self, stretch: Stretch) -> None:
        self._stretch = stretch
        self._loads: dict[int, dict[Access, int]] = defaultdict(dict)
        self._stores: dict[int, dict[Access, int]] = defaultdict(dict)
        """By page: each access, with those of its bytes that no store has covered since."""
        self._by_role: dict[str, list[Access]] = defaultdict(list)
        self._fences: dict[tuple[str, str], tuple[Fence, int]] = {}
        """For two roles, the last fence that always runs, and how many accesses it waits for."""
        self._guarded: list[Fence] = []

    def fence(self, fence: Fence) -> None:
        if fence.guard:
            self._guarded.append(fence)
            return
        previous, count = self._fences.get(fence.roles, (None, 0))
        earlier = self._by_role[fence.roles[0]]
        # An access in a branch may not have run, so no order follows through it.
        fence.sources = [previous, *(each for each in earlier[count:] if not each.guard)]
        self._fences[fence.roles] = fence, len(earlier)

    def access(self, later: Access) -> None:
        role = later.role
        fences = [fence for roles, (fence, _) in self._fences.items() if roles[1] == role]
        later.sources = [*later.sources, *fences]
        is_store = role.endswith("ST")
        covers = is_store and later.doubt is None and not later.guard
        for page, bits in _pages(later):
            for table in (self._stores, self._loads) if is_store else (self._stores,):
                for earlier, its_bits in list(table[page].items()):
                    if shared := bits & its_bits:
                        self._judge(earlier, later, page, shared)
                        if covers and shared == its_bits:
                            del table[page][earlier]
                        elif covers:
                            table[page][earlier] &= ~bits
            (self._stores if is_store else self._loads)[page][later] = bits
        self._by_role[role].append(later)

    def _judge(self, earlier: Access, later: Access, page: int, shared: int) -> None:
        roles = earlier.role, later.role
        if roles not in _IN_ORDER and not self._are_ordered(earlier, later):
            kind = (roles, earlier.doubt, earlier.guard, later.doubt, later.guard, page)
            for is_later, store in enumerate((earlier, later)):
                if store.role.endswith("ST"):
                    pair = Unfenced(later.op, roles, page << _PAGE_BITS, shared, store.stored)
                    self._stretch.unfenced.setdefault((kind, is_later), []).append(pair)

    def _are_ordered(self, earlier: Access, later: Access) -> bool:
        roles, guard = (earlier.role, later.role), earlier.guard | later.guard
        if roles in self._fences and self._fences[roles][0].time > earlier.time:
            return True
        if any((condition, not truth) in guard for condition, truth in guard):
            return True
        for fence in reversed(self._guarded):
            if fence.time < earlier.time:
                break
            if fence.roles == roles and fence.guard <= guard:
                return True
        is_repeat = earlier.register is later.register is not None and earlier.op is not later.op
        if roles == ("VST", "VST") and is_repeat:
            return True
        is_awaited = earlier.role == "VLD" or any(
            first == earlier.role and fence.time > earlier.time
            for (first, _), (fence, _) in self._fences.items()
        )
        return is_awaited and later.role == "VST" and _waits_for(later, earlier)


def _waits_for(later: Node, earlier: Node) -> bool:
    pending, seen = [later], {later}
    while pending:
        node = pending.pop()
        if node is earlier:
            return True
        if node.is_choice:
            if all(source and _waits_for(source, earlier) for source in node.sources):
                return True
            continue
        for source in node.sources:
            if source is not None and source.time >= earlier.time and source not in seen:
                seen.add(source)
                pending.append(source)
    return False
