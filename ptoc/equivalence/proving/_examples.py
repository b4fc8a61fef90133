"""Asks z3 for an input on which a proof fails. Only the interpreter can say that it differs."""

from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from ptoc.equivalence.proving._patterns import Lane
from ptoc.equivalence.proving._search import Launches, Search
from ptoc.equivalence.proving._terms import FIRST_SYMBOL, Terms
from ptoc.equivalence.proving._trace import Transfer
from ptoc.interpreter.arguments import is_buffer
from ptoc.interpreter.case import Case
from ptoc.interpreter.hazards.memory import UB_BYTES
from ptoc.interpreter.kernels import Kernel
from ptoc.interpreter.program import MOST_BLOCKS, Program
from ptoc.semantics.elements import element_of, scalar_from_bits, sign_extend, signed, wrap
from ptoc.semantics.flags import SCALAR
from ptoc.support.errors import Error

_LARGEST_BUFFER = 1 << 26
_MOST_STEPS = 500_000
_MOST_DOUBTS = 2


@dataclass
class Example:
    """The bytes of input that matter, by position or address. All others are zero."""

    arguments: dict[int, dict[int, int]] = field(default_factory=lambda: defaultdict(dict))
    """Of a scalar, or of the buffer that a pointer points to."""
    ub: dict[int, int] = field(default_factory=dict)
    blocks: int = 1

    def scalar(self, kernel: Kernel, position: int) -> Any:
        type_ = kernel.argument_types[position]
        element = element_of(type_)
        bits = _filled(element.width, self.arguments[position]).view(element.storage)
        return as_number(scalar_from_bits(bits, element), type_)


def as_number(value: Any, type_: Any) -> int | float:
    """A scalar as a user writes it."""
    return float(value) if element_of(type_).format else signed(wrap(value, type_), type_)


def examples(search: Search) -> Iterator[Example]:
    """For the deepest lanes that were not proved equal, and for the output that needs them."""
    doubts = search.doubts
    for doubt in dict.fromkeys(doubts[:_MOST_DOUBTS] + doubts[-2:-1] + doubts[-1:]) or [None]:
        lanes = [(lane, doubt[2]) for lane in doubt[:2]] if doubt else []
        if (lanes or search.facts) and (example := _solve(search, lanes)):
            yield example


def _solve(search: Search, lanes: list[Lane]) -> Example | None:
    terms, roots = search.terms, list(lanes)
    while question := search.lemmas.question(roots, search.facts):
        pattern, origins = question
        symbols = {
            lane: number
            for number, (lane, width) in enumerate(origins)
            if lane >= FIRST_SYMBOL and width == 1
        }
        sources = (terms.input_of(symbol)[0].source for symbol in symbols)
        reads = [source for source in sources if isinstance(source, Transfer)]
        # Where a byte of GM lies may depend on further inputs.
        if more := {(lane, 8) for read in reads for lane, _ in read.region} - set(roots):
            roots += sorted(more)
            continue
        solver, truths = search.lemmas.solver(), list(search.facts.values())
        values = solver and solver.example(pattern, truths, bool(lanes), _counts(terms, symbols))
        return _example(search, dict(zip(origins, values, strict=True))) if values else None
    return None


def _counts(terms: Terms, symbols: dict[int, int]) -> list[list[int]]:
    """The variables of each integer argument and loaded scalar, from its lowest byte on."""
    counts: dict[int, list[int]] = defaultdict(list)
    for symbol in sorted(symbols):
        input_, place = terms.input_of(symbol)
        if input_.is_count or (input_.kind == "gm" and input_.source.pipe == SCALAR):
            counts[symbol - place].append(symbols[symbol])
    return list(counts.values())


def _example(search: Search, values: dict[Lane, int]) -> Example:
    example, sizes = Example(), {"block": 0, "blocks": 0}
    for (symbol, width), value in values.items():
        if symbol < FIRST_SYMBOL or width > 1:
            continue
        input_, place = search.terms.input_of(symbol)
        if input_.kind in sizes:
            sizes[input_.kind] |= value << 8 * place
        elif input_.kind == "ub":
            example.ub[place] = value
        elif input_.kind == "argument" and not search.is_pointer(input_.source):
            example.arguments[input_.source][place] = value
        elif input_.kind == "gm" and (read := input_.source).argument is not None:
            parts = [part for part in read.region if not search.is_base(part[0])]
            base = sign_extend(sum(values[lane, 8] * factor for lane, factor in parts), 64)
            row, byte = divmod(place, read.length)
            example.arguments[read.argument][base + int(read.rows[row]) + byte] = value
    example.blocks = max(sizes["blocks"], sizes["block"] + 1)
    return example


def case_of(example: Example, program: Program, kernel: Kernel, launches: Launches) -> Case | None:
    """With buffers as large as BEFORE needs. None if it does not run, or needs too much."""
    blocks, types = launches.blocks or example.blocks, kernel.argument_types
    pointers = [position for position, type_ in enumerate(types) if is_buffer(type_)]
    sizes = {each: max(example.arguments[each], default=0) + 1 for each in pointers}
    ub = _filled(UB_BYTES, example.ub)
    for _ in range(4):
        if blocks > MOST_BLOCKS or max(sizes.values(), default=0) > _LARGEST_BUFFER:
            break
        args: list[Any] = []
        for position, type_ in enumerate(types):
            if position in launches.scalars:
                args.append(as_number(launches.scalars[position], type_))
            elif position in launches.same_buffers:
                args.append(args[launches.same_buffers[position]])
            elif position in sizes:
                args.append(
                    _filled(sizes[position] + -sizes[position] % 8, example.arguments[position])
                )
            else:
                args.append(example.scalar(kernel, position))
        copies = {id(each): each.copy() for each in args if isinstance(each, np.ndarray)}
        reach = None
        with suppress(Error):
            reach = program.launch(
                [copies.get(id(each), each) for each in args],
                kernel=kernel.name,
                blocks=blocks,
                ub=ub,
                step_limit=_MOST_STEPS,
                run_misaligned=True,
            ).reach
        if reach is None:
            break
        if all(reach[each] <= len(args[each]) for each in pointers):
            return Case(kernel.name, blocks, tuple(args), ub)
        sizes = {each: max(sizes[each], reach[each]) for each in pointers}
    return None


def _filled(size: int, bytes_: dict[int, int]) -> Any:
    array = np.zeros(size, np.uint8)
    for place, value in bytes_.items():
        if 0 <= place < size:
            array[place] = value
    return array
