"""The one instruction, if there is one, that rearranges registers as a store and a load would."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cache
from itertools import permutations

import numpy as np
from xdsl.dialects.builtin import IndexType
from xdsl.ir import Attribute, SSAValue

from ptoc.analysis._cells import Flags
from ptoc.dialects._types import MaskType, VRegType, element_name
from ptoc.passes._rewrite import Inserter, unsigned_vector
from ptoc.semantics._describe import describe_form
from ptoc.semantics._kinds import CELLS, NOWHERE, CellMap, Move

_ANY_WIDTH = ("f16", "bf16", "f32", *(f"{s}i{n}" for s in ("", "s", "u") for n in (8, 16, 32)))


@dataclass(frozen=True)
class _Shape:
    name: str
    inputs: int
    source_width: int
    result_width: int
    setting: tuple[str, str | int] | None = None

    def types(self, preferred: Attribute | None = None) -> tuple[VRegType, VRegType]:
        """Of the inputs and the results: `preferred` if it will do, else unsigned integers."""
        if (
            isinstance(preferred, VRegType)
            and self.source_width == self.result_width == CELLS // preferred.lanes
            and element_name(preferred.element) in _ANY_WIDTH
        ):
            return preferred, preferred
        return unsigned_vector(self.source_width), unsigned_vector(self.result_width)


@dataclass(frozen=True)
class RegisterMove:
    """Result `index` of `shape` on `inputs`; with no shape, the one input as it is."""

    inputs: tuple[SSAValue, ...]
    shape: _Shape | None = None
    index: int = 0

    def emit(self, inserter: Inserter, type_: Attribute) -> SSAValue:
        if (shape := self.shape) is None:
            return inserter.view(self.inputs[0], type_)
        source, result = shape.types(type_)
        operands = [inserter.view(value, source) for value in self.inputs]
        settings = {shape.setting[0]: str(shape.setting[1])} if shape.setting else {}
        if shape.name == "pto.vdup":
            width = shape.result_width
            operands += inserter.pto(
                f"pto.pset_b{8 * width}", [], [MaskType(width)], pattern="PAT_ALL"
            )
        if shape.name == "pto.vzunpack":
            operands.append(inserter.integer(int(settings.pop("part")), IndexType()))
        results = inserter.pto(shape.name, operands, [result] * shape.inputs, **settings)
        return inserter.view(results[self.index], type_)


def find_move(registers: Sequence[SSAValue], wanted: CellMap, needed: Flags) -> RegisterMove | None:
    """`wanted` indexes `registers` laid end to end, or is NOWHERE for a zero."""
    cells, target = np.flatnonzero(needed), wanted[needed]
    used = np.unique(target[target != NOWHERE] // CELLS).tolist()
    if len(used) == 1 and np.array_equal(target, cells + used[0] * CELLS):
        return RegisterMove((registers[used[0]],))
    for shape, index, sources in _catalogue() if 0 < len(used) <= 2 else ():
        orders = permutations(used) if len(used) == shape.inputs else [used * 2] * (len(used) == 1)
        for order in orders:
            taken = sources[needed]
            found = np.array(order)[taken // CELLS] * CELLS + taken % CELLS
            if np.array_equal(np.where(taken == NOWHERE, NOWHERE, found), target):
                return RegisterMove(tuple(registers[each] for each in order), shape, index)
    return None


def _shapes() -> Iterator[_Shape]:
    for width in (4, 2, 1):
        for position in ("LOWEST", "HIGHEST"):
            yield _Shape("pto.vdup", 1, width, width, ("position", position))
    for narrow in (2, 1):
        yield from (_Shape("pto.vzunpack", 1, narrow, 2 * narrow, ("part", n)) for n in (0, 1))
        yield _Shape("pto.vpack", 1, 2 * narrow, narrow, ("part", "LOWER"))
    for name in ("pto.vintlv", "pto.vdintlv"):
        yield from (_Shape(name, 2, width, width) for width in (4, 2, 1))


@cache
def _catalogue() -> list[tuple[_Shape, int, CellMap]]:
    entries = []
    for shape in _shapes():
        source, result = shape.types()
        extra = {"pto.vdup": (MaskType(shape.result_width),), "pto.vzunpack": (IndexType(),)}
        operands = (source,) * shape.inputs + extra.get(shape.name, ())
        properties = (shape.setting,) if shape.setting else ()
        move = describe_form(shape.name, operands, (result,) * shape.inputs, properties)
        assert isinstance(move, Move)
        entries += [(shape, index, sources) for index, sources in enumerate(move.sources)]
    return entries
