"""The one instruction, if there is one, that rearranges registers as a store and a load would."""

from collections.abc import Sequence
from functools import cache
from itertools import permutations
from typing import NamedTuple

import numpy as np
from xdsl.dialects.builtin import IndexType
from xdsl.ir import Attribute, SSAValue

from ptoc.analysis.cells import Flags
from ptoc.rewrite.edits import Inserter
from ptoc.rewrite.shuffles import WIDTHS, Shuffle, broadcast, compressions, expansions
from ptoc.semantics.kinds import CELLS, NOWHERE, CellMap


class RegisterMove(NamedTuple):
    """`shuffle` of `inputs`; with no shuffle, the one input as it is."""

    inputs: tuple[SSAValue, ...]
    shuffle: Shuffle | None = None

    def emit(self, inserter: Inserter, type_: Attribute) -> SSAValue:
        if (shuffle := self.shuffle) is None:
            return inserter.view(self.inputs[0], type_)
        source, result = shuffle.types(type_)
        operands = [inserter.view(value, source) for value in self.inputs]
        if shuffle.move.mask is not None:
            operands.append(inserter.uniform_mask(shuffle.width))
        if shuffle.half is not None:
            operands.append(inserter.integer(shuffle.half, IndexType()))
        properties = {key: str(value) for key, value in shuffle.properties}
        results = inserter.pto(shuffle.name, operands, [result] * shuffle.inputs, **properties)
        return inserter.view(results[shuffle.index], type_)


def find_move(registers: Sequence[SSAValue], wanted: CellMap, needed: Flags) -> RegisterMove | None:
    """`wanted` indexes `registers` laid end to end, or is NOWHERE for a zero."""
    cells, target = np.flatnonzero(needed), wanted[needed]
    used = np.unique(target[target != NOWHERE] // CELLS).tolist()
    if len(used) == 1 and np.array_equal(target, cells + used[0] * CELLS):
        return RegisterMove((registers[used[0]],))
    for shuffle in _catalogue():
        if not 0 < len(used) <= shuffle.inputs:
            continue
        taken = shuffle.sources[needed]
        for order in permutations(used) if len(used) == shuffle.inputs else [used * 2]:
            found = np.array(order)[taken // CELLS] * CELLS + taken % CELLS
            if np.array_equal(np.where(taken == NOWHERE, NOWHERE, found), target):
                return RegisterMove(tuple(registers[each] for each in order), shuffle)
    return None


@cache
def _catalogue() -> list[Shuffle]:
    """Those with one input first."""
    shuffles = [broadcast(width, end) for width in WIDTHS for end in ("LOWEST", "HIGHEST")]
    for family in (expansions, compressions):
        shuffles += [shuffle for width in WIDTHS for shuffle in family(width)]
    return sorted(shuffles, key=lambda shuffle: shuffle.inputs)
