"""The top of a few terms, with variables for what lies below: a question that is small to ask."""

from collections.abc import Collection, Mapping, Sequence
from typing import Literal, NamedTuple

import numpy as np

from ptoc.equivalence.proving._terms import (
    FIRST_SYMBOL,
    FIRST_TERM,
    Terms,
    byte_of,
    evaluate,
    join_bytes,
)
from ptoc.semantics.floats import Array, FloatFormat

MOST_ARGUMENTS = 8
"""A term with more, such as a reduction, is always a variable."""

Lane = tuple[int, int]
"""A lane's number, and its width."""


class Node(NamedTuple):
    kind: Literal["constant", "variable", "twin", "apply", "part", "symbols"]
    """A twin is a term of AFTER's that is yet to be proved equal to its child, a variable."""
    width: int
    value: int = 0
    """The constant, the function's number, a part's first byte, or 1 for a variable bit."""
    children: tuple[int, ...] = ()


class Pattern(NamedTuple):
    nodes: tuple[Node, ...]
    """Each after its children."""
    roots: tuple[int, ...]


def children_of(terms: Terms, lane: int, width: int) -> list[Lane]:
    function = terms.function_of(lane)
    if function is None:
        return []
    if width != function.width:
        return [(lane - byte_of(lane), function.width)]
    if len(function.widths) > MOST_ARGUMENTS:
        return []
    return list(zip(terms.arguments_of(lane, function), function.widths, strict=True))


def pattern_of(
    terms: Terms,
    roots: Sequence[Lane],
    stops: Collection[Lane] = (),
    twins: Mapping[Lane, Lane] | None = None,
    most: int = 1 << 30,
) -> tuple[Pattern, list[Lane]] | None:
    """Also the lane that each node stands for. None if it would have more than `most` nodes."""
    nodes: list[Node] = []
    numbers: dict[Lane, int] = {}
    pending = list(roots)
    while pending:
        lane, width = key = pending[-1]
        if key in numbers:
            pending.pop()
            continue
        node, below = _node(terms, lane, width, key in stops, twins.get(key) if twins else None)
        if missing := [each for each in below if each not in numbers]:
            pending += missing
        else:
            numbers[key] = len(nodes)
            nodes.append(node._replace(children=tuple(numbers[each] for each in below)))
        if max(len(nodes), len(pending) // MOST_ARGUMENTS) > most:
            return None
    return Pattern(tuple(nodes), tuple(numbers[root] for root in roots)), list(numbers)


def _node(
    terms: Terms, lane: int, width: int, stops: bool, twin: Lane | None
) -> tuple[Node, list[Lane]]:
    if lane < FIRST_TERM:
        return Node("constant", width, lane), []
    if twin is not None:
        return Node("twin", width), [twin]
    if lane >= FIRST_SYMBOL:
        if width == 1:
            return Node("variable", 1), []
        return Node("symbols", width), [(lane + byte, 1) for byte in range(width)]
    function, below = terms.function_of(lane), children_of(terms, lane, width)
    assert function is not None
    if stops or not below:
        return Node("variable", width, int(function.is_test)), []
    if width != function.width:
        return Node("part", width, byte_of(lane)), below
    return Node("apply", width, function.number), below


def match(
    terms: Terms, pattern: Pattern, roots: Sequence[Array]
) -> tuple[Array, list[tuple[Array, Array, int]]]:
    """Which rows of `roots` have the pattern's form, and the lanes that its twins stand for."""
    fits = np.ones(len(roots[0]), np.bool_)
    found: dict[int, Array] = {}

    def expect(number: int, lanes: Array) -> None:
        np.logical_and(fits, found.setdefault(number, lanes) == lanes, out=fits)

    for number, lanes in zip(pattern.roots, roots, strict=True):
        expect(number, lanes)
    for number in reversed(range(len(pattern.nodes))):
        (kind, _, value, children), lanes = pattern.nodes[number], found[number]
        if kind == "constant":
            fits &= lanes == value
        elif kind == "variable" and value:
            tests = [function.number for function in terms.functions if function.is_test]
            fits &= (lanes <= 1) | np.isin(terms.numbers(lanes), tests)
        elif kind == "symbols":
            fits &= lanes >= FIRST_SYMBOL
            for byte, child in enumerate(children):
                expect(child, lanes + byte)
        elif kind == "part":
            whole = pattern.nodes[children[0]].width
            alike = [function.number for function in terms.functions if function.width == whole]
            fits &= (byte_of(lanes) == value) & np.isin(terms.numbers(lanes), alike)
            expect(children[0], lanes - value)
        elif kind == "apply":
            function = terms.functions[value]
            fits &= (terms.numbers(lanes) == value) & (byte_of(lanes) == 0)
            for child, column in zip(children, terms.arguments(lanes, function).T, strict=True):
                expect(child, column)
    twins = [
        (node, found[number]) for number, node in enumerate(pattern.nodes) if node.kind == "twin"
    ]
    return fits, [(found[node.children[0]], lanes, node.width) for node, lanes in twins]


def values_of(terms: Terms, pattern: Pattern, variables: Mapping[int, Array]) -> list[Array]:
    """Of the roots, given an array of numbers for each variable."""
    count = max(map(len, variables.values()), default=1)
    values: list[Array] = []
    for number, (kind, width, value, children) in enumerate(pattern.nodes):
        below = [values[child] for child in children]
        if kind == "constant":
            values.append(np.full(count, value, np.uint64))
        elif kind == "part":
            values.append(below[0] >> 8 * value & (1 << 8 * width) - 1)
        elif kind == "symbols":
            values.append(join_bytes(*(each.astype(np.uint8) for each in below)).astype(np.uint64))
        elif kind == "apply":
            values.append(evaluate(terms.functions[value], np.stack(below, axis=1)))
        else:
            values.append(below[0] if below else variables[number])
    return [values[root] for root in pattern.roots]


def computed_format(terms: Terms, pattern: Pattern, number: int) -> FloatFormat | None:
    """Set if a node is a float that an op computed, or selects among such and others."""
    node = pattern.nodes[number]
    if node.kind != "apply":
        return None
    function = terms.functions[node.value]
    if function.name != "select":
        return function.format
    yes, no = (computed_format(terms, pattern, arm) for arm in node.children[1:])
    return yes or no
