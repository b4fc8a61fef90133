"""Rough lower bounds on cost, which spare the search where there is nothing to find."""

from collections.abc import Iterable

import numpy as np
from xdsl.ir import Operation

from ptoc.analysis.cells import is_mask, to_flags
from ptoc.analysis.registers.origins import Computed, Page, latest
from ptoc.rewrite.prices import Prices
from ptoc.rewrite.synthesis._readers import Option
from ptoc.rewrite.synthesis.facts import Facts
from ptoc.semantics.describe import describe
from ptoc.semantics.form import lane_cells
from ptoc.semantics.kinds import CELLS, Access, Lanewise, Move


def arithmetic_floor(ops: Iterable[Operation], facts: Facts, prices: Prices) -> int:
    """What no layout can save of `ops`: their demanded lanes, a broadcast, and the loads."""
    total = loaded = broadcast = 0
    for op in ops:
        semantics, result = describe(op), op.results[0]
        cells, wanted = facts.terms.of(result), to_flags(facts.demand.of(result))
        origin = facts.terms.origins.of(latest(cells))
        if is_mask(result):
            continue
        if isinstance(semantics, Access):
            share = sum(facts.demand.of(each).bit_count() for each in op.results)
            loaded += semantics.size * share // (CELLS * len(op.results))
        elif isinstance(semantics, Lanewise):
            if isinstance(origin, Computed) and origin.function.name == op.name:
                lanes = wanted[lane_cells(semantics.outputs[0], semantics.count)].any(axis=1)
                total += prices(op.name) * int(lanes.sum()) // semantics.count
        elif op.name == "pto.vselr" or (isinstance(semantics, Move) and op.name == "pto.vdup"):
            broadcast = max(broadcast, 0 if isinstance(origin, Page) else prices(op.name))
    pairs, rest = divmod(loaded, 2 * CELLS)
    last = prices("pto.vldsx2" if rest > CELLS else "pto.vlds") if rest else 0
    return total + broadcast + pairs * prices("pto.vldsx2") + last


def merge_floor(option: Option, facts: Facts, prices: Prices) -> int:
    """A narrowing cast fills one part, so more lanes than that must be merged."""
    merges = 0
    for need in option.needs:
        origin = facts.terms.origins.of(max(latest(need.goal), 0))
        if isinstance(origin, Computed):
            part = origin.semantics.count * origin.semantics.outputs[0].width
            merges += (int(np.count_nonzero(need.goal >= CELLS)) - 1) // part
    return merges * prices("pto.vor")
