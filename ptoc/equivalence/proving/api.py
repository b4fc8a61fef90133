"""`ptoc.prove`: proves that two modules compute the same."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial
from numbers import Real
from typing import Any

import numpy as np
from xdsl.dialects.func import CallOp

from ptoc.dialects.api import Source, load, print_module
from ptoc.dialects.names import name_of
from ptoc.dialects.pto.types import PtrType
from ptoc.equivalence.proving._examples import Example, as_number, case_of, examples
from ptoc.equivalence.proving._obstacles import (
    Budget,
    FaultError,
    LimitError,
    MismatchError,
    NoProofError,
    UnfitShapeError,
    UnsupportedError,
)
from ptoc.equivalence.proving._proof import KernelProof, Proof, Shape
from ptoc.equivalence.proving._search import Launches, Search
from ptoc.equivalence.testing import api as testing
from ptoc.equivalence.testing.pins import Pins, resolve
from ptoc.interpreter.arguments import Binding, is_buffer
from ptoc.interpreter.hazards.memory import on_chip_sizes
from ptoc.interpreter.kernels import Kernel, functions_of
from ptoc.interpreter.program import Program
from ptoc.semantics.elements import element_of, wrap
from ptoc.semantics.scalars import is_scalar_type
from ptoc.support.collector import rare_collections
from ptoc.support.errors import InputError
from ptoc.support.progress import Progress

__all__ = ["TIME_LIMIT", "Proof", "prove"]

TIME_LIMIT = 120.0
"""In seconds of processor time, for each kernel."""

_SHARE_FOR_ALL_SCALARS = 0.5
_UB_POINTER_ALIGNMENT = 512


def prove(
    before: Source,
    after: Source,
    *,
    kernel: str | None = None,
    args: Pins | None = None,
    blocks: int | None = None,
    observe: str = "all",
    no_alias: bool = False,
    seed: int = 0,
    time_limit: float = TIME_LIMIT,
    progress: Progress | None = None,
) -> Proof:
    """Proves that each kernel of `after` leaves the bytes of `before`'s, and has no new hazard.

    The result's `status` is "proved", "proved for these shapes", "differs" or "unknown". `args`,
    `blocks`, `observe`, `no_alias` and `seed` are those of `verify`, which is run where there is no
    proof. `progress` is told the seconds that are used, and `time_limit`.
    """
    testing.check_numbers(blocks, None, seed, 0.0)
    testing.check_choices(observe, no_alias, progress)
    if not (isinstance(time_limit, Real) and 0 < float(time_limit) < float("inf")):
        raise InputError(f"time_limit must be a positive number of seconds, not {time_limit!r}")
    old, new = Program(load(before)), Program(load(after))
    kernels = testing.kernels_to_test(old, kernel)
    pins = resolve(args, kernels)
    options = _Options(
        blocks and int(blocks), observe, bool(no_alias), int(seed), float(time_limit), progress
    )
    is_same = print_module(old.module) == print_module(new.module)
    with rare_collections():
        proofs = [
            _Pair(old, new, each, pins[each.name], options).prove(is_same) for each in kernels
        ]
    if kernel is not None:
        return Proof(proofs, [])
    partners = (testing.partner_of(each, old, new) for each in kernels)
    known = {each.name for each in partners if each} | functions_of(old.module).keys()
    remarks = ("only AFTER has this kernel",)
    proofs += [KernelProof(name, "differs", remarks=remarks) for name in new.kernels.keys() - known]
    return Proof(proofs, [] if is_same else list(_left_out(old)))


def _left_out(program: Program) -> Iterator[str]:
    calls = (op for op in program.module.walk() if isinstance(op, CallOp))
    reached = {call.callee.root_reference.data for call in calls} | program.kernels.keys()
    for name in functions_of(program.module):
        if name not in reached:
            yield f"@{name}: NOT PROVED, as no kernel calls it"


@dataclass(frozen=True)
class _Options:
    blocks: int | None
    observe: str
    no_alias: bool
    seed: int
    time_limit: float
    progress: Progress | None


class _Pair:
    """One kernel: for all scalars if that can be done, else for some, else tested."""

    def __init__(
        self, old: Program, new: Program, kernel: Kernel, pins: dict[int, Any], options: _Options
    ) -> None:
        self._old, self._new, self._kernel = old, new, kernel
        self._pins, self._options = pins, options
        self._result = partial(KernelProof, kernel.name)
        self._budget = Budget(options.time_limit, options.progress)

    def prove(self, is_same: bool) -> KernelProof:
        kernel = self._kernel
        partner = testing.partner_of(kernel, self._old, self._new)
        if partner is None or testing.signature_of(kernel) != testing.signature_of(partner):
            return self._result("differs", verdict=self._verify(self._pins, self._options.blocks))
        if not all(map(is_scalar_type, kernel.argument_types)):
            refusal = UnsupportedError("it takes what no launch can pass", kernel.function)
            return self._result("proved") if is_same else self._unproved(refusal, None)
        asked = self._launches()
        if is_same:
            return self._result("proved")
        self._search = Search(kernel, partner, self._options.observe == "all", self._budget)
        is_open = self._search.asks_for_block and asked.blocks is None
        is_open |= any(self._is_count(each) for each in self._positions() if each not in self._pins)
        self._budget.share = _SHARE_FOR_ALL_SCALARS if is_open else 1.0
        try:
            self._search.prove(asked)
        except NoProofError as failure:
            self._budget.share = 1.0
            found, suspects = self._look_for_example(failure, asked)
            if found or not is_open or isinstance(failure, UnsupportedError):
                return found or self._unproved(failure, asked)
            return self._prove_shapes(failure, asked, suspects)
        if asked.scalars or asked.same_buffers or asked.no_alias != self._options.no_alias:
            return self._proved_for([asked], None)
        if self._search.asks_for_block and asked.blocks:
            return self._proved_for([asked], None)
        return self._result("proved", assumptions=self._assumptions(asked))

    def _positions(self) -> range:
        return range(len(self._kernel.arguments))

    def _is_count(self, position: int) -> bool:
        type_ = self._kernel.argument_types[position]
        return not (is_buffer(type_) or element_of(type_).format)

    def _launches(self) -> Launches:
        """Those that the user's pins allow. What a pinned buffer holds is no part of a proof."""
        pins, types = self._pins, self._kernel.argument_types
        pointers = [position for position, type_ in enumerate(types) if is_buffer(type_)]
        blanks = {
            each: np.zeros(0, np.uint8) if each in pointers else 0 for each in self._positions()
        }
        values = Binding(self._kernel, list((blanks | pins).values())).values
        firsts = {
            each: next(k for k in pointers if values[k] == values[each])
            for each in pointers
            if each in pins
        }
        return Launches(
            {position: values[position] for position in pins if position not in pointers},
            self._options.blocks,
            {position: first for position, first in firsts.items() if first != position},
            self._options.no_alias or len(firsts) == len(pointers) > 1,
        )

    def _prove_shapes(
        self, failure: NoProofError, asked: Launches, suspects: list[Launches]
    ) -> KernelProof:
        proved: list[Launches] = []
        remarks: tuple[str, ...] = ()
        last, shapes = failure, [*self._shapes(asked), *suspects]
        for number, launches in enumerate(shapes):
            if launches == asked or launches in shapes[:number]:
                continue
            try:
                self._search.prove(launches)
                proved.append(launches)
            except (FaultError, UnfitShapeError) as fault:
                last = fault
            except NoProofError as error:
                if isinstance(error, LimitError) and (proved or launches in suspects):
                    remarks = (f"further shapes were left out: {error.reason}",)
                    break
                return self._look_for_example(error, launches)[0] or self._unproved(error, launches)
        if not proved:
            return self._unproved(last, None)
        # Testing reaches scalars that are too large to run on symbols.
        verdict = self._verify(self._pins, asked.blocks)
        if verdict is not None and not verdict.same:
            return self._result("differs", verdict=verdict)
        return replace(self._proved_for(proved, failure), remarks=remarks)

    def _shapes(self, asked: Launches) -> Iterator[Launches]:
        """Those that take each loop through no, one and several trips, and that leave tails."""
        kernel = self._kernel
        types, size = kernel.argument_types, on_chip_sizes(kernel.architecture)["ub"]
        in_ub = [k for k, t in enumerate(types) if isinstance(t, PtrType) and not is_buffer(t)]
        spacing = size // (len(in_ub) + 1) // _UB_POINTER_ALIGNMENT * _UB_POINTER_ALIGNMENT
        addresses = {position: spacing * number for number, position in enumerate(in_ub, 1)}
        for shape in testing.shapes(self._old, self._new, kernel, self._pins, asked.blocks):
            scalars = {each: wrap(value, types[each]) for each, value in shape.scalars.items()}
            blocks = shape.blocks if self._search.asks_for_block else asked.blocks
            yield replace(asked, scalars={**addresses, **scalars, **asked.scalars}, blocks=blocks)

    def _look_for_example(
        self, failure: NoProofError, launches: Launches
    ) -> tuple[KernelProof | None, list[Launches]]:
        """A difference that z3 suggests and the interpreter confirms; or else z3's scalars."""
        suspects: list[Launches] = []
        if isinstance(failure, UnsupportedError | LimitError):
            return None, suspects
        with suppress(LimitError, testing.UntestableError):
            for example in examples(self._search):
                if (case := case_of(example, self._old, self._kernel, launches)) is None:
                    continue
                observe = self._options.observe
                verdict = testing.verify_case(self._old, self._new, case, observe=observe)
                if not verdict.same:
                    return self._result("differs", verdict=verdict), []
                if isinstance(failure, MismatchError):
                    suspects[:] = [self._launches_of(example, launches, case.blocks)]
        return None, suspects

    def _launches_of(self, example: Example, launches: Launches, blocks: int) -> Launches:
        kernel = self._kernel
        scalars = {
            position: wrap(example.scalar(kernel, position), kernel.argument_types[position])
            for position in filter(self._is_count, self._positions())
        }
        chosen = blocks if self._search.asks_for_block else launches.blocks
        return replace(launches, scalars={**scalars, **launches.scalars}, blocks=chosen)

    def _unproved(self, failure: NoProofError, launches: Launches | None) -> KernelProof:
        """Tests the launches at which the proof failed, and then all."""
        attempts = [(self._pins, self._options.blocks)]
        if launches and launches.scalars.keys() - self._pins.keys():
            types = self._kernel.argument_types
            numbers = {
                each: as_number(value, types[each]) for each, value in launches.scalars.items()
            }
            attempts.insert(0, (numbers | self._pins, launches.blocks))
        for pins, blocks in attempts:
            if (verdict := self._verify(pins, blocks)) is not None and not verdict.same:
                return self._result("differs", verdict=verdict)
        remarks = [] if verdict is not None else ["it could not be tested either"]
        if launches and len(attempts) > 1:
            remarks.append(f"the proof failed at {self._shape(launches)}")
        if launches and self._search.lemmas.lacked_solver:
            remarks.append("z3 might settle it: pip install 'ptoc[prove]'")
        elif launches and self._search.lemmas.gave_up:
            remarks.append("z3 ran out of time on a question")
        reason = failure.diagnostic()
        return self._result("unknown", reason=reason, verdict=verdict, remarks=tuple(remarks))

    def _verify(self, pins: dict[int, Any], blocks: int | None) -> testing.Verdict | None:
        options = self._options
        with suppress(testing.UntestableError):
            return testing.verify(
                self._old.module,
                self._new.module,
                kernel=self._kernel.name,
                args=pins,
                blocks=blocks,
                seed=options.seed,
                observe=options.observe,
                no_alias=options.no_alias,
            )
        return None

    def _proved_for(self, proved: list[Launches], failure: NoProofError | None) -> KernelProof:
        return self._result(
            "proved for these shapes",
            shapes=tuple(map(self._shape, proved)),
            assumptions=self._assumptions(proved[0]),
            reason=failure.diagnostic() if failure else None,
        )

    def _shape(self, launches: Launches) -> Shape:
        arguments = self._kernel.arguments
        args = {
            name_of(arguments[position]): as_number(value, arguments[position].type)
            for position, value in sorted(launches.scalars.items())
        }
        blocks = launches.blocks if self._search.asks_for_block else None
        return Shape(self._kernel.name, args, blocks)

    def _assumptions(self, launches: Launches) -> tuple[str, ...]:
        names = [name_of(argument) for argument in self._kernel.arguments]
        found = [f"if {names[a]} is {names[b]}" for a, b in launches.same_buffers.items()]
        if launches.no_alias:
            found.append(f"if {'other' if found else 'its'} GM arguments do not overlap")
        return tuple(found)
