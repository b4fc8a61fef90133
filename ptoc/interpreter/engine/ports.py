"""An op's way into memory. Every access is checked for bounds, alignment and races here."""

import numpy as np
from xdsl.ir import Operation, SSAValue

from ptoc.dialects.pto.types import PtrType
from ptoc.interpreter.engine.machine import Core
from ptoc.interpreter.hazards.findings import ByteRange, Fault, UnsupportedError
from ptoc.interpreter.hazards.memory import Memory, Touch, VectorLoad
from ptoc.semantics.elements import element_of, sign_extend
from ptoc.semantics.floats import Array
from ptoc.support.errors import InputError

ADDRESS_MASK = (1 << 64) - 1

Reading = tuple[Array, Touch | None, Array | None]
"""The data; the access, unless it is empty; and which of its bytes nothing wrote, if any."""


class Port:
    """Made once for each pointer operand of an op. Addresses are in bytes, as pointers are.

    A row access takes `length` bytes at each of address + offsets. `subblock` names whose UB a
    cube core means, and `register` what a vector store takes. What is read is a copy.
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
        return self._checked(core, *self.peek(core, address, size, subblock))

    def peek(self, core: Core, address: int, size: int, subblock: int | None = None) -> Reading:
        """Reads, and leaves it to the caller to report bytes that nothing wrote."""
        memory, low = self._locate(core, address, subblock)
        high = low + size
        touch, inside = self._touch(core, memory, False, low, high)
        if not inside:
            return _read_around(memory, touch), touch, None
        data, written = memory.data[low:high].copy(), memory.written
        if written is None or np.count_nonzero(written[low:high]) == size:
            return data, touch, None
        return data, touch, ~written[low:high]

    def write(
        self,
        core: Core,
        address: int,
        data: Array,
        subblock: int | None = None,
        register: Array | None = None,
    ) -> None:
        memory, low = self._locate(core, address, subblock)
        high = low + len(data)
        touch, inside = self._touch(core, memory, True, low, high, None, 0, register)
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
        return self._checked(core, *self.peek_rows(core, address, offsets, length, subblock))

    def peek_rows(
        self, core: Core, address: int, offsets: Array, length: int, subblock: int | None = None
    ) -> Reading:
        if not (len(offsets) and length):
            return np.zeros((len(offsets), length), np.uint8), None, None
        if _is_one_run(offsets, length):
            data, run, missing = self.peek(core, address, len(offsets) * length, subblock)
            return data.reshape(-1, length), run, missing
        memory, base = self._locate(core, address, subblock)
        touch, inside = self._touch(core, memory, False, *_rows(base, offsets, length))
        if not inside:
            return _read_around(memory, touch).reshape(-1, length), touch, None
        rows = _windows(memory.data, length)[touch.starts]
        if memory.written is None:
            return rows, touch, None
        written = _windows(memory.written, length)[touch.starts]
        return rows, touch, None if written.all() else ~written.ravel()

    def write_rows(
        self,
        core: Core,
        address: int,
        offsets: Array,
        rows: Array,
        subblock: int | None = None,
        register: Array | None = None,
    ) -> None:
        """Takes uint8[len(offsets), length]. Where rows overlap, the last one stays."""
        length = rows.shape[1]
        if not rows.size:
            return
        if _is_one_run(offsets, length):
            self.write(core, address, rows.ravel(), subblock, register)
            return
        memory, base = self._locate(core, address, subblock)
        touch, inside = self._touch(core, memory, True, *_rows(base, offsets, length), register)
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

    def _checked(
        self, core: Core, data: Array, touch: Touch | None, missing: Array | None
    ) -> Array:
        if touch and missing is not None:
            core.accesses.report_unwritten(self.op, touch.memory.name, touch.addresses()[missing])
        return data

    def _locate(self, core: Core, address: int, subblock: int | None) -> tuple[Memory, int]:
        if address % self.alignment:
            self.check_alignment(core, address, self.alignment)
        if self.space == "gm":
            return core.launch.buffer_at(address & ADDRESS_MASK)
        owner = core.subblock if subblock is None else subblock
        offset = sign_extend(address, 64)
        return core.launch.on_chip(self.space, core.block, owner), offset

    def _touch(
        self,
        core: Core,
        memory: Memory,
        is_write: bool,
        low: int,
        high: int,
        starts: Array | None = None,
        length: int = 0,
        register: Array | None = None,
    ) -> tuple[Touch, bool]:
        """Checks and records an access, and says whether all of it is inside the memory."""
        launch, pipe = core.launch, core.pipe(self.pipe)
        launch.time = pipe.last_access = time = launch.time + 1
        touch = (VectorLoad if self.role == "VLD" else Touch)(
            self.op, memory, pipe, self.role, is_write, time, low, high, starts, length, register
        )
        inside = low >= 0 and high <= len(memory.data)
        if not inside:
            self._report_outside(core, memory, touch)
        if memory.space == "gm":
            memory.reach = max(memory.reach, high)
            if launch.before_gm_access:
                launch.before_gm_access(memory, touch)
            if is_write and not memory.data.flags.writeable:
                raise InputError(f"the kernel writes to {memory.name}, which is read-only")
        if low < len(memory.data) and high > 0:
            core.accesses.record(touch)
        if launch.observer:
            launch.observer.accessed(self.op, memory, touch.addresses(), is_write)
        return touch, inside

    def _report_outside(self, core: Core, memory: Memory, touch: Touch) -> None:
        message = (
            f"'{self.op.name}' {touch.verb}s bytes "
            f"{touch.low}..{touch.high - 1} of {memory.name}, which has {len(memory.data)}"
        )
        if memory.space != "gm":
            raise Fault("out-of-bounds", self.op, message)
        outcome = "the rest is dropped" if touch.is_write else "the rest reads as zeros"
        place = ByteRange(memory.name, touch.low, touch.high)
        core.launch.log.report("out-of-bounds", self.op, f"{message}; {outcome}", place=place)


def _rows(base: int, offsets: Array, length: int) -> tuple[int, int, Array, int]:
    """The bounds of a row access, where each row starts, and the length."""
    low, high = base + int(offsets.min()), base + int(offsets.max()) + length
    return low, high, offsets.astype(np.int64) + base, length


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
