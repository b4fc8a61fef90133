"""A memory's bytes, and the record of who touched them."""

from dataclasses import dataclass, field

import numpy as np
from xdsl.ir import Operation

from ptoc.semantics.floats import Array

_KIB = 1024
_A5_SIZES = {
    "ub": 256 * _KIB,
    "l1": 512 * _KIB,
    "l0a": 64 * _KIB,
    "l0b": 64 * _KIB,
    "l0c": 256 * _KIB,
    "bt": 4 * _KIB,
    "fb": 4 * _KIB,
}
_A3_SIZES = _A5_SIZES | {"ub": 192 * _KIB, "l0c": 128 * _KIB}

UB_BYTES = _A5_SIZES["ub"]
SPILL_AREA = UB_BYTES - 8 * _KIB
"""On A5 the compiler keeps the rest of UB for itself."""


def on_chip_sizes(architecture: str) -> dict[str, int]:
    return _A3_SIZES if architecture in ("a2", "a3", "a2a3") else _A5_SIZES


Clock = dict["Timeline", int]
"""For each pipe, the time up to which its accesses are known to be complete."""


@dataclass(slots=True, eq=False)
class Timeline:
    """A pipe, as far as the order of accesses goes."""

    name: str
    """Without `PIPE_`."""
    owner: str
    """The name of its core."""
    seen: Clock
    """What it has waited for."""
    issued: Clock
    """What the scalar unit of its core has waited for, which every later op follows."""


@dataclass(slots=True, eq=False)
class Touch:
    """One access: all of bytes low..high, or `length` bytes at each of `starts`."""

    op: Operation
    memory: "Memory"
    pipe: Timeline
    role: str
    """VLD, VST, LD or ST as `mem_bar` names them, ATOMIC, REPEAT (A2 and A3), or empty."""
    is_write: bool
    time: int
    low: int
    high: int
    starts: Array | None = None
    length: int = 0
    register: Array | None = None
    """What a vector store takes its data from."""

    @property
    def verb(self) -> str:
        return "write" if self.is_write else "read"

    @property
    def key(self) -> tuple[int, ...]:
        """Equal for two runs of one op on the same bytes."""
        if self.starts is None:
            return id(self.op), self.low, self.high
        return id(self.op), self.low, self.high, hash((self.starts.tobytes(), self.length))

    def covers(self, other: "Touch") -> bool:
        return self.starts is None and self.low <= other.low and other.high <= self.high

    def addresses(self) -> Array:
        if self.starts is None:
            return np.arange(self.low, self.high)
        return (self.starts[:, None] + np.arange(self.length)).ravel()

    def shared_bytes(self, other: "Touch") -> tuple[int, int] | None:
        """The smallest range that holds the bytes which both touch."""
        low, high = max(self.low, other.low), min(self.high, other.high)
        if self.starts is None and other.starts is None:
            return (low, high) if low < high else None
        (ours, our_length), (theirs, their_length) = self._rows(), other._rows()
        first = np.searchsorted(theirs, ours - their_length, "right")
        last = np.searchsorted(theirs, ours + our_length) - 1
        meeting = np.flatnonzero(first <= last)
        if not len(meeting):
            return None
        begin, end = meeting[0], meeting[-1]
        return (
            int(max(ours[begin], theirs[first[begin]])),
            int(min(ours[end] + our_length, theirs[last[end]] + their_length)),
        )

    def _rows(self) -> tuple[Array, int]:
        if self.starts is None:
            return np.array([self.low]), self.high - self.low
        return np.sort(self.starts), self.length


@dataclass(slots=True, eq=False)
class VectorLoad(Touch):
    """Until its vecscope ends it is open: nobody knows yet which of its bytes matter."""

    is_open: bool = True
    number: int = 0
    """Among its core's loads."""
    missing: Array | None = None
    """For each byte, whether nothing wrote it. None if all are written."""
    rivals: list[Touch] = field(default_factory=list)
    """The writes near it that nothing orders it with."""
    earlier_runs: tuple["VectorLoad", ...] = ()
    """Of the same op, on the same bytes."""

    def narrow(self, indices: Array, run: tuple[int, int] | None) -> None:
        """Keeps only those of its bytes. `run` gives their bounds, if they have no gap."""
        self.is_open = False
        if run and self.starts is None:
            self.low, self.high = self.low + run[0], self.low + run[1]
        else:
            self.starts, self.length = self.addresses()[indices], 1
            self.low, self.high = int(self.starts.min()), int(self.starts.max()) + 1


Pages = dict[int, dict[tuple[Timeline, str], dict[tuple[int, ...], Touch]]]
"""By page, then by pipe and role: the latest access of each op and range, oldest first."""


class Memory:
    """A GM buffer, or one on-chip memory of one block."""

    def __init__(self, space: str, key: tuple[int, ...], name: str, data: Array) -> None:
        self.space = space
        self.key = key
        """For GM, the first argument that is bound to it. On chip, the block and the subblock."""
        self.name = name
        self.data = data
        self.written = np.zeros(len(data), np.bool_) if space in ("ub", "l0c") else None
        self.reach = 0
        """For GM: one past the highest byte that was touched, even beyond the end."""
        self.page_bits = 10 if space == "ub" else 13
        self.reads: Pages = {}
        self.writes: Pages = {}
        self.open_loads: Pages = {}
        self.reserved = SPILL_AREA if space == "ub" and len(data) == UB_BYTES else None
        """Where the bytes begin that a kernel may not use."""
