"""A launch's arguments: those that the user gives, and those that are assumed for the rest."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cache
from numbers import Integral, Real
from typing import Any

import numpy as np
from numpy.typing import NDArray
from xdsl.ir import BlockArgument, Operation, SSAValue

from ptoc.analysis.knowledge import Knowledge
from ptoc.analysis.memory.tile_limits import tile_limits
from ptoc.analysis.purity import VECTOR_LOADS
from ptoc.analysis.structure import enclosing_scope, walk
from ptoc.cost_model.notes import Note
from ptoc.cost_model.scalars import (
    ASSUMED_TRIPS,
    Known,
    Sample,
    Trips,
    block_queries,
    inputs_of,
    is_integer,
)
from ptoc.dialects.build import text_of
from ptoc.dialects.loops import Loop, is_loop
from ptoc.dialects.names import name_of
from ptoc.dialects.pto.types import PtrType, element_bits
from ptoc.semantics.evaluate import wrap
from ptoc.semantics.kinds import CELLS
from ptoc.support.errors import InputError

Arguments = Mapping[Any, object] | Sequence[object]

# Each GM argument points at an aligned buffer of its own, this far from the next.
BUFFER_SPACING = 1 << 48
_LARGEST_ASSUMED_BITS = 24


class Assumed(int):
    """A value that ptoc chose. It is reported as such, even when it is handed back as given."""


@dataclass
class Bound:
    """The arguments, by parameter."""

    known: Known = field(default_factory=dict)
    arrays: dict[int, NDArray[np.uint8]] = field(default_factory=dict)
    """The bytes of the GM buffers that were given, by their address."""
    assumed: list[BlockArgument] = field(default_factory=list)

    def notes(self, functions: Sequence[Operation]) -> Iterator[Note]:
        for parameter in self.assumed:
            function = parameter.block.parent_op()
            if function is not None and function in functions:
                value = f"{name_of(parameter)} = {self.known[parameter]}"
                yield Note.at(
                    function, f"assumed {value}, for loops of up to {ASSUMED_TRIPS} trips"
                )


def check_blocks(blocks: object) -> None:
    if type(blocks) is not int or not 0 < blocks < 1 << 31:
        raise InputError(f"blocks must be a positive whole number below 2**31, not {blocks!r}")


def as_mapping(args: Arguments | None) -> Mapping[Any, object]:
    """A list is matched by position. What is neither a number nor an array is skipped."""
    if isinstance(args, Sequence) and not isinstance(args, str):
        return {i: item for i, item in enumerate(args) if isinstance(item, Real | np.ndarray)}
    if not isinstance(args, Mapping | None):
        raise InputError("args must be a list, or a dict keyed by position or name")
    return args or {}


def key_of(parameter: BlockArgument) -> tuple[str | None, int]:
    """Names one kernel's parameter, whatever passes do to the kernel."""
    function = parameter.block.parent_op()
    assert function is not None
    return text_of(function, "sym_name"), parameter.index


def bind(functions: Sequence[Operation], args: Arguments | None, *, strict: bool = True) -> Bound:
    """Unless `strict`, an argument that none of `functions` takes is for another kernel."""
    parameters = [parameter for function in functions for parameter in _parameters(function)]
    bound = Bound({p: (p.index + 1) * BUFFER_SPACING for p in parameters if _is_buffer(p)})
    for key, value in as_mapping(args).items():
        matches = [p for p in parameters if key in (p.index, key_of(p), name_of(p), name_of(p)[1:])]
        if isinstance(value, np.ndarray) and value.ndim:
            if strict and not any(isinstance(p.type, PtrType) for p in matches):
                raise InputError(f"{key!r} is not a pointer argument, so it cannot be an array")
            if value.dtype.hasobject:
                raise InputError(f"the array for {key!r} holds Python objects, not numbers")
            content = np.ascontiguousarray(value).reshape(-1).view(np.uint8)
            bound.arrays |= {bound.known[p] or 0: content for p in filter(_is_buffer, matches)}
            continue
        scalars = [parameter for parameter in matches if element_bits(parameter.type)]
        if strict and not scalars and not isinstance(value, Assumed):
            names = dict.fromkeys(name_of(p) for p in parameters if is_integer(p))
            choices = ", ".join(names) or "none"
            raise InputError(f"{key!r} is not a scalar argument; the integer ones are: {choices}")
        for parameter in filter(is_integer, scalars):
            bound.known[parameter] = _integer(parameter, value)
            if isinstance(value, Assumed):
                bound.assumed.append(parameter)
    return bound


def _parameters(function: Operation) -> Sequence[BlockArgument]:
    return function.regions[0].blocks[0].args


def _is_buffer(parameter: BlockArgument) -> bool:
    return isinstance(parameter.type, PtrType) and parameter.type.space == "gm"


def _integer(parameter: BlockArgument, number: object) -> int:
    bits = element_bits(parameter.type)
    if isinstance(number, np.ndarray):
        number = number.item()
    if not isinstance(number, Integral) or not -(1 << bits - 1) <= int(number) < 1 << bits:
        raise InputError(f"{name_of(parameter)} is an {parameter.type}, and cannot be {number!r}")
    return wrap(int(number), parameter.type)


def assume_rest(function: Operation, bound: Bound, blocks: int) -> None:
    """Gives a value to each scalar that a loop's trips depend on, and that has none.

    It is the least power of two at which those loops make the most trips, counting up to
    `ASSUMED_TRIPS` of each. One value, and not a count for each loop, keeps the sizes of
    transfers in step with the work on them. No value is larger than its tiles have room for.
    """
    free = [p for p in _parameters(function) if is_integer(p) and p not in bound.known]
    if not free:
        return
    loops = {op: inputs_of(Loop(op).bounds) for op in walk(function) if is_loop(op)}
    queries = block_queries(blocks, 0, 0, pairs=False)
    guesses: dict[SSAValue, int | None] = {**bound.known, **dict.fromkeys(free, 1)}

    widths = cache(_registers_a_trip)

    def trips(steered: list[Operation]) -> int:
        sample = Sample(guesses, queries)
        found = {loop: Trips.of(loop, sample.known(Loop(loop).bounds)) for loop in steered}
        counts = (each.count * widths(loop) for loop, each in found.items() if not each.assumed)
        return sum(min(count, ASSUMED_TRIPS) for count in counts)

    for parameter in free:
        steered = [loop for loop, inputs in loops.items() if parameter in inputs]
        best, most = 1, 0
        for bits in range(min(_LARGEST_ASSUMED_BITS, element_bits(parameter.type) - 1)):
            if most < ASSUMED_TRIPS * len(steered):
                guesses[parameter] = 1 << bits
                if (count := trips(steered)) > most:
                    best, most = 1 << bits, count
        guesses[parameter] = best
    steering = [p for p in free if trips([loop for loop, its in loops.items() if p in its])]
    in_vecscopes = (inputs for loop, inputs in loops.items() if enclosing_scope(loop))
    limits = tile_limits(function) if any(map(set(steering).intersection, in_vecscopes)) else {}
    for parameter in steering:
        guess = guesses[parameter] or 1
        bound.known[parameter] = min(guess, limits.get(parameter, guess))
        bound.assumed.append(parameter)


def _registers_a_trip(loop: Operation) -> int:
    """An unrolled loop counts for so many trips, so that it gets the shape that it had before."""
    scope, body = enclosing_scope(loop), walk(loop)
    loads = [op for op in body if op.name in VECTOR_LOADS]
    if scope is None or not loads or any(op.regions for op in body):
        return 1
    sizes: Counter[tuple[SSAValue, int]] = Counter()
    addresses = Knowledge(scope).addresses
    for op in loads:
        if footprint := addresses.footprint(op):
            sizes[op.operands[0], abs(footprint.start.terms.get(loop, 0))] += footprint.size
    return max([1, *(min(size, stride) // CELLS for (_, stride), size in sizes.items())])
