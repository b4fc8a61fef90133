"""An op's way into memory. Every access is checked for bounds, alignment and races here."""

import numpy as np
from xdsl.ir import Operation, SSAValue

from ptoc.dialects.pto.types import PtrType
from ptoc.interpreter.engine.machine import Core
from ptoc.interpreter.hazards.findings import ByteRange, Fault, UnsupportedError
from ptoc.interpreter.hazards.memory import Memory, Touch
from ptoc.interpreter.hazards.races import record
from ptoc.semantics.elements import element_of, sign_extend
from ptoc.semantics.floats import Array
from ptoc.support.errors import InputError

ADDRESS_MASK = (1 << 64) - 1


class Port:
    """Made once for each pointer operand of an op. Addresses are in bytes, as pointers are.

    A row access takes `length` bytes at each of address + offsets. `subblock` names whose UB a
    cube core means. What is read is a copy.
    """

    def __init__(
        self, op: Operation, pointer: SSAValue, pipe: str, *, role: str = "", alignment: int = 1
    ) -> None:
        if not isinstance(pointer.type, PtrType):
            raise UnsupportedError(op, f"it takes {pointer.type}, and only !pto.ptr is supported")
        self.op, self.pipe, self.role, self.alignment = op, pipe, role, alignment
        self.space = pointer.type.space
        self.element = element_of(pointer.type.element)

    def read(self, core: Core, address: int, size: int, subblock: int | None = None) -> Array:
        data, missing = self.peek(core, address, size, subblock)
        if missing is not None:
            self.report_unwritten(core, (address & ADDRESS_MASK) + np.flatnonzero(missing))
        return data

    def peek(
        self, core: Core, address: int, size: int, subblock: int | None = None
    ) -> tuple[Array, Array | None]:
        """Reads, and leaves it to the caller to report bytes that nothing wrote: gives which."""
        memory, low = self._locate(core, address, subblock)
        high = low + size
        touch, inside = self._touch(core, memory, False, low, high)
        if not inside:
            return _read_around(memory, touch), None
        data, written = memory.data[low:high].copy(), memory.written
        if written is None or np.count_nonzero(written[low:high]) == size:
            return data, None
        return data, ~written[low:high]

    def write(self, core: Core, address: int, data: Array, subblock: int | None = None) -> None:
        memory, low = self._locate(core, address, subblock)
        high = low + len(data)
        touch, inside = self._touch(core, memory, True, low, high)
        if not inside:
            _write_around(memory, touch, data)
            return
        memory.data[low:high] = data
        if memory.written is not None:
            memory.written[low:high] = True

    def read_rows(
        self, core: Core, address: int, offsets: Array, length: int, subblock: int | None = None
    ) -> Array:
        """Gives uint8[len(offsets), length]."""
        rows, missing = self.peek_rows(core, address, offsets, length, subblock)
        if missing is not None:
            self.report_unwritten(core, row_addresses(address, offsets, length)[missing])
        return rows

    def peek_rows(
        self, core: Core, address: int, offsets: Array, length: int, subblock: int | None = None
    ) -> tuple[Array, Array | None]:
        if not (len(offsets) and length):
            return np.zeros((len(offsets), length), np.uint8), None
        if _is_one_run(offsets, length):
            data, missing = self.peek(core, address, len(offsets) * length, subblock)
            shape = (-1, length)
            return data.reshape(shape), None if missing is None else missing.reshape(shape)
        memory, touch, inside = self._touch_rows(core, False, address, offsets, length, subblock)
        if not inside:
            return _read_around(memory, touch).reshape(-1, length), None
        rows = _windows(memory.data, length)[touch.starts]
        if memory.written is None:
            return rows, None
        written = _windows(memory.written, length)[touch.starts]
        return rows, None if written.all() else ~written

    def write_rows(
        self, core: Core, address: int, offsets: Array, rows: Array, subblock: int | None = None
    ) -> None:
        """Takes uint8[len(offsets), length]. Where rows overlap, the last one stays."""
        length = rows.shape[1]
        if not rows.size:
            return
        if _is_one_run(offsets, length):
            self.write(core, address, rows.ravel(), subblock)
            return
        memory, touch, inside = self._touch_rows(core, True, address, offsets, length, subblock)
        if not inside:
            _write_around(memory, touch, rows.ravel())
            return
        _windows(memory.data, length)[touch.starts] = rows
        if memory.written is not None:
            _windows(memory.written, length)[touch.starts] = True

    def check_alignment(self, core: Core, address: int, alignment: int) -> None:
        if not address % alignment:
            return
        start, memory = address & ADDRESS_MASK, self.space.upper()
        where = "a GM address" if self.space == "gm" else f"{memory} address {start}"
        message = (
            f"'{self.op.name}' needs {alignment}-byte alignment, but is given {where}, "
            f"{address % alignment} past it"
        )
        if not (core.launch.runs_misaligned and self.role in ("VLD", "VST")):
            raise Fault("misaligned", self.op, message)
        place = ByteRange(memory, start, start + 1)
        core.launch.log.report("misaligned", self.op, message, place=place)

    def span(self, addresses: Array) -> ByteRange:
        """The smallest range on chip that holds them all."""
        return ByteRange(self.space.upper(), int(addresses.min()), int(addresses.max()) + 1)

    def report_unwritten(self, core: Core, addresses: Array, user: Operation | None = None) -> None:
        memory, low, high = span = self.span(addresses)
        core.launch.log.report(
            "unwritten",
            self.op,
            f"'{self.op.name}' reads bytes {low}..{high - 1} of {memory}, which nothing wrote",
            None if user is None else (user, "they reach memory here"),
            span,
        )

    def _locate(self, core: Core, address: int, subblock: int | None) -> tuple[Memory, int]:
        if address % self.alignment:
            self.check_alignment(core, address, self.alignment)
        if self.space == "gm":
            return core.launch.buffer_at(address & ADDRESS_MASK)
        owner = core.subblock if subblock is None else subblock
        offset = sign_extend(address, 64)
        return core.launch.on_chip(self.space, core.block, owner), offset

    def _touch_rows(
        self,
        core: Core,
        is_write: bool,
        address: int,
        offsets: Array,
        length: int,
        subblock: int | None,
    ) -> tuple[Memory, Touch, bool]:
        memory, base = self._locate(core, address, subblock)
        low, high = base + int(offsets.min()), base + int(offsets.max()) + length
        starts = offsets.astype(np.int64) + base
        return memory, *self._touch(core, memory, is_write, low, high, starts, length)

    def _touch(
        self,
        core: Core,
        memory: Memory,
        is_write: bool,
        low: int,
        high: int,
        starts: Array | None = None,
        length: int = 0,
    ) -> tuple[Touch, bool]:
        """Checks and records an access, and says whether all of it is inside the memory."""
        launch, pipe = core.launch, core.pipe(self.pipe)
        launch.time = pipe.last_access = time = launch.time + 1
        touch = Touch(self.op, pipe, self.role, is_write, time, low, high, starts, length)
        inside = low >= 0 and high <= len(memory.data)
        if not inside:
            self._report_outside(core, memory, touch)
        if memory.space == "gm":
            memory.reach = max(memory.reach, high)
            if launch.before_gm_access:
                launch.before_gm_access(memory, touch)
            if is_write and not memory.data.flags.writeable:
                raise InputError(f"the kernel writes to {memory.name}, which is read-only")
        elif self.pipe == "V":
            core.scope.note(touch)
        if low < len(memory.data) and high > 0:
            record(memory, touch, core.scope, launch.log)
        if launch.observer:
            launch.observer.accessed(self.op, memory, touch.addresses(), is_write)
        return touch, inside

    def _report_outside(self, core: Core, memory: Memory, touch: Touch) -> None:
        message = (
            f"'{self.op.name}' {'writes' if touch.is_write else 'reads'} bytes "
            f"{touch.low}..{touch.high - 1} of {memory.name}, which has {len(memory.data)}"
        )
        if memory.space != "gm":
            raise Fault("out-of-bounds", self.op, message)
        outcome = "the rest is dropped" if touch.is_write else "the rest reads as zeros"
        place = ByteRange(memory.name, touch.low, touch.high)
        core.launch.log.report("out-of-bounds", self.op, f"{message}; {outcome}", place=place)


def row_addresses(address: int, offsets: Array, length: int) -> Array:
    """Of each byte of each row of an access on chip."""
    return np.asarray(sign_extend(address, 64) + offsets[:, None] + np.arange(length))


def _is_one_run(offsets: Array, length: int) -> bool:
    last = len(offsets) - 1
    if offsets[0] or offsets[last] != last * length:
        return False
    return last < 2 or not np.count_nonzero(offsets[1:] - offsets[:-1] != length)


def _windows(data: Array, length: int) -> Array:
    """A view whose row k is bytes k..k+length."""
    return np.ndarray((len(data) - length + 1, length), data.dtype, data, strides=(1, 1))


def _inside(memory: Memory, touch: Touch) -> tuple[Array, Array]:
    addresses = touch.addresses()
    inside = (addresses >= 0) & (addresses < len(memory.data))
    return inside, addresses[inside]


def _read_around(memory: Memory, touch: Touch) -> Array:
    inside, addresses = _inside(memory, touch)
    data = np.zeros(len(inside), np.uint8)
    data[inside] = memory.data[addresses]
    return data


def _write_around(memory: Memory, touch: Touch, data: Array) -> None:
    inside, addresses = _inside(memory, touch)
    memory.data[addresses] = data[inside]
