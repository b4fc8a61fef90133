"""Which source lane, or which constant, each byte of a register holds.

%even, %odd = pto.vdintlv %x, %x
%y = pto.vcvt %odd, %all {part = "P1"}   # byte 5 is a vcvt of lane 3 of %x; byte 4 is zero
"""

from typing import NamedTuple

from xdsl.ir import Operation, SSAValue

from ptoc.analysis.cells import lane_width
from ptoc.analysis.registers.control import CtrlStates
from ptoc.analysis.registers.masks import KnownMasks
from ptoc.analysis.registers.origins import Computed, Opaque
from ptoc.analysis.registers.terms import Terms
from ptoc.semantics.kinds import CELLS
from ptoc.support.errors import InputError
from ptoc.support.signatures import checks_types


class ByteSource(NamedTuple):
    """A constant; or a lane of `value`, as it is or after the lanewise op `through`.

    A term over several registers names the lane of its first. One over scalars alone has no lane.
    """

    constant: int | None = None
    value: SSAValue | None = None
    lane: int | None = None
    through: str | None = None


class Provenance:
    """The source of every byte of every vector inside `root`, and of every bit of every mask."""

    @checks_types
    def __init__(self, root: Operation) -> None:
        self._terms = Terms(root, KnownMasks(root), CtrlStates(root).within(root))

    @checks_types
    def of(self, value: SSAValue) -> tuple[ByteSource, ...]:
        """One entry for each of the register's 256 cells."""
        return tuple(map(self._source, self._terms.of(value).tolist()))

    @checks_types
    def same(self, first: SSAValue, first_byte: int, second: SSAValue, second_byte: int) -> bool:
        """Whether two bytes are known to be equal in every run."""
        if max(first_byte, second_byte) >= CELLS:
            raise InputError(f"a register's bytes are 0 to {CELLS - 1}")
        return bool(self._terms.of(first)[first_byte] == self._terms.of(second)[second_byte])

    def _source(self, cell: int) -> ByteSource:
        if cell < CELLS:
            return ByteSource(constant=cell)
        origins = self._terms.origins
        origin, source_cell = origins.of(cell), int(origins.source_cells[cell])
        through = None if isinstance(origin, Opaque) else "pto.plt"
        if isinstance(origin, Computed):
            output = origin.semantics.outputs[0]
            source_cell -= (cell % CELLS - output.offset) % output.stride
            through = origin.function.name
        source, position = origins.at_source(source_cell) if source_cell >= 0 else (None, 0)
        if not isinstance(source, Opaque):
            return ByteSource(through=through)
        return ByteSource(None, source.value, position // lane_width(source.value), through)
