"""Which loads each register's contents come from, on the path that this run takes.

The hardware runs a store after the loads that its operands come from, with no `mem_bar`.
"""

from collections.abc import Iterable, Sequence

from xdsl.ir import SSAValue

from ptoc.dialects.pto.types import AlignType, MaskType, VRegType

_REGISTERS = frozenset((VRegType, MaskType, AlignType))
_WINDOW = 1 << 14
"""A load that this many others have followed may be taken as finished. It bounds a set's size."""


def register_keys(values: Iterable[SSAValue]) -> tuple[int, ...]:
    """The ids of those values that are registers, which is how `Dependences` knows them."""
    return tuple(id(value) for value in values if type(value.type) in _REGISTERS)


class Dependences:
    """Loads are numbered as they run. A set of them is an int, with bit 0 for number `_oldest`."""

    def __init__(self) -> None:
        self.loads = 0
        """How many have run."""
        self.forget()

    def forget(self) -> None:
        """Takes every load so far as finished."""
        self._oldest = self.loads
        self._behind: dict[int, int] = {}
        self._running = 0
        """The loads behind the op that is running."""
        self._stored = self._before_loads = self._before_stores = 0
        """The loads behind the stores so far, and behind those that later accesses wait for."""
        self._passed: list[int] = []

    def begin_op(self, operands: Sequence[int]) -> None:
        behind = self._behind
        for key in operands:
            self._running |= behind.get(key, 0)

    def end_op(self, results: Sequence[int]) -> None:
        for key in results:
            self._behind[key] = self._running
        self._running = 0

    def pass_on(self, registers: Sequence[int]) -> None:
        """Control flow takes these into a block or out of one, where `receive` renames them."""
        self._passed = [self._behind.get(key, 0) for key in registers]

    def receive(self, registers: Sequence[int]) -> None:
        self._behind.update(zip(registers, self._passed, strict=False))

    def note_load(self) -> int:
        """The running op loads. Gives that load's number."""
        number, self.loads = self.loads, self.loads + 1
        if number - self._oldest == 2 * _WINDOW:
            self._slide_window()
        self._running |= self._before_loads | 1 << (number - self._oldest)
        return number

    def note_store(self) -> None:
        self._running |= self._before_stores
        self._stored |= self._running

    def fence_loads(self) -> None:
        """Later loads wait for the stores so far, and so for the loads behind those."""
        self._before_loads = self._stored

    def fence_stores(self) -> None:
        """Likewise later stores."""
        self._before_stores = self._stored

    def last_awaited(self) -> int:
        """The number of the latest load that the running op waits for."""
        return self._oldest + self._running.bit_length() - 1

    def waits_for(self, load: int) -> bool:
        """Whether the running op cannot start until the load of that number is finished."""
        return load < self._oldest or bool(self._running >> (load - self._oldest) & 1)

    def _slide_window(self) -> None:
        self._oldest += _WINDOW
        self._behind = {key: loads >> _WINDOW for key, loads in self._behind.items()}
        self._running >>= _WINDOW
        self._stored >>= _WINDOW
        self._before_loads >>= _WINDOW
        self._before_stores >>= _WINDOW
