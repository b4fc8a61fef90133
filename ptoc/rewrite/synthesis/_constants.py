"""Short recipes for constant masks and constant vectors."""

from collections.abc import Iterator, Sequence
from functools import cache

import numpy as np
from xdsl.dialects.builtin import IntegerType, i16, i32
from xdsl.ir import Attribute

from ptoc.analysis.cells import Ids
from ptoc.dialects.pto.type_queries import vreg_of
from ptoc.dialects.pto.types import MaskType
from ptoc.rewrite.edits import unsigned_vector
from ptoc.rewrite.shuffles import WIDTHS
from ptoc.rewrite.synthesis._existing import Existing
from ptoc.rewrite.synthesis._goals import ANY, all_true, is_met, pulled_back
from ptoc.rewrite.synthesis._plans import Converted, Literal, Operand, Plan, Workbench
from ptoc.semantics.describe import describe_form
from ptoc.semantics.form import CELL, Properties
from ptoc.semantics.kinds import CELLS, Move, Whole
from ptoc.semantics.wholes import first_lanes

_PATTERNS = ("ALL", "ALLF", *(f"VL{n}" for n in (1, 2, 3, 4, 8, 16, 32, 64, 128)), "M4", "M3")


class Constants:
    def __init__(self, bench: Workbench, existing: Existing) -> None:
        self._bench, self._existing = bench, existing
        self.known: dict[tuple[bytes, MaskType, int], Plan | None] = {}
        """Answers so far. They hold further down the block that they were found for."""

    def mask(self, goal: Ids, type_: MaskType, depth: int = 2) -> Plan | None:
        """An existing mask if there is one, and otherwise a new one."""
        key = goal.tobytes(), type_, depth
        if key not in self.known:
            self.known[key] = self._existing.constant(goal, type_) or self.new_mask(
                goal, type_, depth
            )
        return self.known[key]

    def everywhere(self, width: int) -> Converted:
        plan = self.mask(all_true(width), MaskType(width))
        assert plan is not None
        return Converted(plan, MaskType(width))

    def new_mask(self, goal: Ids, type_: MaskType, depth: int = 2) -> Plan | None:
        widths = sorted(WIDTHS, key=lambda width: width != type_.width)
        for width in widths:
            names, table = _patterns(width)
            matches = ((table == goal) | (goal == ANY)).all(axis=1)
            if matches.any():
                pattern = ("pattern", f"PAT_{names[matches.argmax()]}")
                return self._make(f"pto.pset_b{8 * width}", [], [MaskType(width)], (pattern,))
        last = int(np.flatnonzero(goal == 1)[-1])
        for width in widths:
            if is_met(goal, first_lanes(last // width + 1, width)):
                count = Literal(last // width + 1, i32)
                return self._make(f"pto.plt_b{8 * width}", [count], [MaskType(width), i32])
        plans = (plan for width in widths if depth for plan in self._combined(goal, width, depth))
        return min(plans, key=lambda plan: self._bench.cost(plan.needs), default=None)

    def _combined(self, goal: Ids, width: int, depth: int) -> Iterator[Plan]:
        """A run of lanes that starts late, or an interleaving of two simpler masks."""
        type_, first = MaskType(width), int(np.flatnonzero(goal == 1)[0])
        if first % width or (goal[CELL % width != 0] == 1).any():
            return
        name = f"pto.pintlv_b{8 * width}"
        interleave = describe_form(name, (type_, type_), (type_, type_))
        assert isinstance(interleave, Move)
        halves = pulled_back(goal, interleave.sources[0], 2 * CELLS)
        if halves is not None and (pair := self._masks(np.split(halves, 2), type_, depth - 1)):
            yield self._make(name, pair, [type_, type_])
        if first:
            before = np.where(goal == 1, 0, np.where((goal == 0) & (first > CELL), 1, ANY))
            before[CELL % width != 0] = ANY
            within = np.where(before == 1, ANY, goal)
            if pair := self._masks([before, within], type_, 0):
                yield self._make("pto.pnot", pair, [type_])

    def _masks(self, goals: list[Ids], type_: MaskType, depth: int) -> list[Converted] | None:
        plans = [self.mask(goal, type_, depth) for goal in goals]
        found = [Converted(plan, type_) for plan in plans if plan is not None]
        return found if len(found) == len(goals) else None

    def new_vector(self, goal: Ids) -> Iterator[Plan]:
        for width in WIDTHS:
            if plan := self._splat(goal, width):
                yield plan
                break
        for width in WIDTHS[:2]:
            if plan := self._progression(goal, width):
                yield plan

    def _splat(self, goal: Ids, width: int) -> Plan | None:
        """One value in some lanes, and zero in the others."""
        lanes = goal.reshape(-1, width)
        value = np.maximum(lanes.max(axis=0), 0)
        holds = ((lanes == value) | (lanes == ANY)).all(axis=1)
        if not (holds | (lanes <= 0).all(axis=1)).all():
            return None
        bits = all_true(width)
        if not holds.all():
            bits[::width] = np.where((lanes > 0).any(axis=1), 1, np.where(holds, ANY, 0))
        mask = self.mask(bits, MaskType(width))
        if mask is None:
            return None
        element = IntegerType(8 * width)
        scalar = Literal(int.from_bytes(bytes(value.tolist()), "little"), element)
        return self._make(
            "pto.vdup", [scalar, Converted(mask, MaskType(width))], [vreg_of(element)]
        )

    def _progression(self, goal: Ids, width: int) -> Plan | None:
        """Lane i holds i, or (i >> shift) + a constant.

        `vci` only ever starts at zero here: the vendor's toolchain has a fault with other starts.
        """
        lanes = goal.reshape(-1, width)
        whole = (lanes != ANY).all(axis=1)
        if whole.sum() < 2 or (whole != (lanes != ANY).any(axis=1)).any():
            return None
        numbers, index = lanes[whole] @ (256 ** np.arange(width)), np.flatnonzero(whole)
        type_, scalar = unsigned_vector(width), IntegerType(8 * width)
        for shift in range(7):
            added = int(numbers[0] - (index[0] >> shift))
            if ((index >> shift) + added != numbers).any() or (added and not shift):
                continue
            counting = CELL[: CELLS // width].astype(f"u{width}").view(np.uint8)
            plan = self._existing.constant(counting.astype(np.int64), None) or self._make(
                "pto.vci", [Literal(0, scalar)], [type_]
            )
            for name, amount in (
                ("pto.vshrs", Literal(shift, i16)),
                ("pto.vadds", Literal(added, scalar)),
            ):
                if amount.value:
                    operands: list[Operand] = [
                        Converted(plan, type_),
                        amount,
                        self.everywhere(width),
                    ]
                    plan = self._make(name, operands, [type_])
            return plan
        return None

    def _make(
        self,
        name: str,
        operands: Sequence[Operand],
        result_types: Sequence[Attribute],
        properties: Properties = (),
    ) -> Plan:
        return self._bench.step(name, operands, result_types, properties, is_constant=True)


@cache
def _patterns(width: int) -> tuple[list[str], Ids]:
    """The patterns of `pset` at one width, and a row of bits for each."""
    names = [name for name in _PATTERNS if name[:2] != "VL" or int(name[2:]) < CELLS // width]
    rows = []
    for name in names:
        pattern = (("pattern", f"PAT_{name}"),)
        semantics = describe_form(f"pto.pset_b{8 * width}", (), (MaskType(width),), pattern)
        assert isinstance(semantics, Whole)
        rows.append(semantics.function()[0])
    return names, np.array(rows, np.int64)
