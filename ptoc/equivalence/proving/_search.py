"""Proves one kernel for a set of launches, by as few cases as will do."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
from xdsl.ir import Operation

from ptoc.dialects.location import location_of
from ptoc.equivalence.proving._comparison import Comparison
from ptoc.equivalence.proving._core import World
from ptoc.equivalence.proving._lemmas import Lemmas
from ptoc.equivalence.proving._machine import Machine, Run
from ptoc.equivalence.proving._obstacles import (
    Budget,
    FaultError,
    MismatchError,
    NoProofError,
    SplitError,
    UnsupportedError,
)
from ptoc.equivalence.proving._ordering import check_order
from ptoc.equivalence.proving._scalars import Scalars, Sum
from ptoc.equivalence.proving._terms import FIRST_SYMBOL, Input, Terms, is_term, term_index
from ptoc.equivalence.proving._trace import Branch, Claim, Trace, stretches
from ptoc.interpreter.arguments import is_buffer
from ptoc.interpreter.hazards.memory import on_chip_sizes
from ptoc.interpreter.kernels import Kernel
from ptoc.semantics.elements import element_of

_MOST_CASES = 64
_MOST_BRANCHES_TO_SPLIT = 5
"""With more than so many, the cases would be too many to try."""


@dataclass(frozen=True)
class Launches:
    """All launches with these values. Whatever is not given may be anything."""

    scalars: Mapping[int, Any]
    """By position, as the interpreter holds them."""
    blocks: int | None
    same_buffers: Mapping[int, int]
    """A pointer argument, and an earlier one that is given the same buffer."""
    no_alias: bool


class Search:
    def __init__(self, old: Kernel, new: Kernel, compares_ub: bool, budget: Budget) -> None:
        self._kernels, self._compares_ub, self._budget = (old, new), compares_ub, budget
        self.terms = Terms()
        self.lemmas = Lemmas(self.terms, budget)
        self.facts: dict[int, bool] = {}
        """The case in which the last proof failed."""
        self.doubts: list[tuple[int, int, int]] = []
        """Pairs of lanes, with their width, that it could not prove equal there."""
        self.block: int | None = None
        self.asks_for_block = any(
            op.name in ("pto.get_block_idx", "pto.get_block_num")
            for kernel in self._kernels
            for op in kernel.function.get_toplevel_object().walk()
        )

    def prove(self, launches: Launches) -> None:
        """Raises NoProofError if it fails: a FaultError where BEFORE runs in none of them."""
        old, new = self._kernels
        for kernel in self._kernels:
            if kernel.functions.keys() != {"vector"} or kernel.shadowed:
                reason = "the prover has no cube core, and takes one function for a kernel"
                raise UnsupportedError(reason, kernel.function)
        if old.architecture != new.architecture:
            raise UnsupportedError("the kernels are for different chips", new.function)
        counts = launches.blocks is not None and self.asks_for_block
        for self.block in range(launches.blocks or 1) if counts else (None,):
            self._prove_block(launches)

    def is_pointer(self, position: int) -> bool:
        return is_buffer(self._kernels[0].argument_types[position])

    def is_base(self, lane: int) -> bool:
        """Whether a lane is a GM pointer argument."""
        if lane < FIRST_SYMBOL:
            return False
        input_ = self.terms.input_of(lane)[0]
        return input_.kind == "argument" and self.is_pointer(input_.source)

    def _prove_block(self, launches: Launches) -> None:
        """Blocks share only GM, and each of AFTER's touches no more of it than BEFORE's does."""
        terms, budget = self.terms, self._budget
        terms.clear()
        world = World(
            terms,
            Scalars(terms),
            self.lemmas,
            Comparison(terms, self.lemmas, budget),
            budget,
            launches.no_alias,
            on_chip_sizes(self._kernels[0].architecture)["ub"],
        )
        arguments = self._arguments(world, launches)
        cases, faults, proved = [self._blocks(world, launches)], [], 0
        while cases:
            world.facts = self.facts = cases.pop()
            self.doubts = []
            try:
                self._prove_case(world, arguments)
                proved += 1
            except FaultError as fault:
                faults.append(fault)
            except SplitError as split:
                too_many = proved + len(faults) + len(cases) + 2 > _MOST_CASES
                if too_many or not self._can_split(split.condition):
                    raise
                halves = ({**world.facts, split.condition: truth} for truth in (False, True))
                cases += filter(self.lemmas.may_hold, halves)
        if not proved:
            raise faults[0] if faults else NoProofError("no case could be run")

    def _can_split(self, condition: int) -> bool:
        leaves = self.terms.leaves(condition)
        varies = any(self.terms.input_of(symbol)[0].varies for symbol in leaves)
        return not varies and condition not in self.facts

    def _arguments(self, world: World, launches: Launches) -> list[Any]:
        values: list[Any] = []
        for position, type_ in enumerate(self._kernels[0].argument_types):
            if position in launches.scalars:
                values.append(launches.scalars[position])
            elif position in launches.same_buffers:
                values.append(values[launches.same_buffers[position]])
            else:
                element = element_of(type_)
                input_ = Input("argument", position, is_count=element.format is None)
                first = self.terms.symbols(("argument", position), input_)
                values.append(world.scalars.value(first + np.arange(element.width), type_))
                if is_buffer(type_):
                    world.pointers[first] = position
        return values

    def _blocks(self, world: World, launches: Launches) -> dict[int, bool]:
        """Gives what is known of them."""
        if self.block is not None:
            world.block, world.blocks = self.block, launches.blocks or 1
        elif self.asks_for_block:
            world.block, world.blocks = (
                Sum(8, 0, ((self.terms.symbols(kind, Input(kind, is_count=True)), 1),))
                for kind in ("block", "blocks")
            )
            return {world.scalars.test("lt", world.block, world.blocks, "ui64"): True}
        return {}

    def _prove_case(self, world: World, arguments: list[Any]) -> None:
        before = self._run(world, 0, arguments, None)
        try:
            after = self._run(world, 1, arguments, before.trace)
            check_order(before.trace, after.trace, world.no_alias, self._compares_ub, self._budget)
            claims = [claim for stretch in stretches(after.trace) for claim in stretch.claims]
            function = self._kernels[1].function
            claims.append(Claim(before.returned, after.returned, "what it returns", function))
            if self._compares_ub:
                claims.append(Claim(before.ub, after.ub, "what it leaves in UB", function))
            self._check(world.comparison, claims)
        except FaultError as fault:
            raise MismatchError(f"AFTER faults: {fault.reason}", fault.op) from None
        except MismatchError as error:
            # AFTER may have moved something into or out of a branch, or rely on its condition.
            conditions = list(dict.fromkeys(_conditions(before.trace)))
            if 0 < len(conditions) <= _MOST_BRANCHES_TO_SPLIT and self._can_split(conditions[0]):
                raise SplitError(conditions[0], error.reason, error.op) from None
            raise

    def _run(self, world: World, side: int, arguments: list[Any], model: Trace | None) -> Run:
        kernel = self._kernels[side]
        machine = Machine(world, ("BEFORE", "AFTER")[side], kernel.ctrl["vector"])
        try:
            with np.errstate(all="ignore"):
                return machine.launch(kernel.function, arguments, model)
        except RecursionError:
            raise UnsupportedError("its regions are nested too deeply", kernel.function) from None

    def _check(self, comparison: Comparison, claims: list[Claim]) -> None:
        """All at once, as many have the same form."""
        start = len(comparison.failures)
        old, new = (np.concatenate([claim[side] for claim in claims]) for side in (0, 1))
        proved = comparison.equal(old, new)
        if proved.all():
            return
        place = int(proved.argmin())
        ends = np.cumsum([len(claim.old) for claim in claims])
        claim = claims[int(np.searchsorted(ends, place, "right"))]
        self.facts = {**self.facts, **dict(claim.facts)}
        self.doubts = [*comparison.failures[start:], (int(old[place]), int(new[place]), 1)]
        error = MismatchError(f"{claim.what} could not be proved the same as in BEFORE", claim.op)
        makers = [self._maker(lane) for lane in self.doubts[0][:2]]
        for side, op in zip(("BEFORE", "AFTER"), makers, strict=True):
            if op is not None and location_of(op):
                error.notes.append((f"a value that has no proved equal, of {side}", op))
        raise error

    def _maker(self, lane: int) -> Operation | None:
        if not is_term(lane):
            return None
        batches = reversed(self.terms.batches)
        return next(op for first, _, op in batches if first <= term_index(lane))


def _conditions(trace: Trace) -> list[int]:
    branches = [step for step in trace if isinstance(step, Branch)]
    return [
        each
        for branch in branches
        for each in (branch.condition, *_conditions([*branch.arms[0], *branch.arms[1]]))
    ]
