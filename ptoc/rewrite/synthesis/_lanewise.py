"""What a lanewise op's operands must hold, for its result to meet a goal."""

from collections.abc import Iterator
from functools import cache

import numpy as np
from xdsl.ir import Attribute

from ptoc.analysis.cells import Ids
from ptoc.analysis.registers.origins import Computed, Function, Origins, Page, origin_numbers
from ptoc.rewrite.synthesis._goals import ANY, all_true, anything
from ptoc.rewrite.synthesis._spacing import at_source
from ptoc.semantics.describe import describe_form
from ptoc.semantics.form import Properties, lane_cells
from ptoc.semantics.kinds import CELLS, Lanewise

_PART_FAMILIES = (("EVEN", "ODD"), ("P0", "P1", "P2", "P3"))


Application = tuple[Properties, dict[int, Ids]]
"""One use of a function: its properties, and a goal for each register operand."""


def applications(goal: Ids, outermost: Computed, origins: Origins) -> Iterator[list[Application]]:
    """Ways to meet `goal` with the function of `outermost`. Several uses are to be merged."""
    function, semantics = outermost.function, outermost.semantics
    located = _locate(goal, outermost, origins)
    if located is None:
        return
    starts, arguments, results = located
    stride = semantics.outputs[0].stride
    variants = _variants(function, semantics)
    offsets = np.bincount(starts % stride).nonzero()[0].tolist()
    width = semantics.outputs[0].width
    if width < stride:
        parts_in_use = np.bincount((goal > 0).nonzero()[0] % stride // width).nonzero()[0]
        if not set((parts_in_use * width).tolist()) <= set(offsets):
            return
    choices = []
    for offset in offsets:
        here = starts % stride == offset if len(offsets) > 1 else slice(None)
        lanes = starts[here] // stride, arguments[here], results[here]
        fitting = [each for each in variants if each[1].outputs[0].offset == offset]
        found = [(how, _operands(goal, variant, *lanes)) for how, variant in fitting]
        choices.append([(how, needs) for how, needs in found if needs])
    if len(choices) == 1 and len(choices[0]) > 1:
        likely = _likely_parts(choices[0][0][1], outermost, origins)
        yield from ([choices[0][part]] for part in likely if part < len(choices[0]))
    elif all(choices):
        yield [choice[0] for choice in choices]


def _likely_parts(first: dict[int, Ids], outermost: Computed, origins: Origins) -> list[int]:
    """For a widening cast, whose part 0 needs `first`: the parts in which its input may lie."""
    source = outermost.semantics.inputs[0]
    goal = first[source.position]
    cell = int(goal[(goal >= CELLS).argmax()])
    offsets = [source.offset]
    if not isinstance(origins.of(cell), Page):
        offsets.append(cell)
    source_cell, spacing = int(origins.source_cells[cell]), at_source(goal, origins)
    if spacing is None:
        offsets.append(source_cell)
    elif spacing.present:
        # Spreading lanes out puts them in part 0, or next to it.
        scaled = source_cell * spacing.wanted // spacing.present
        offsets.append(scaled if spacing.present > spacing.wanted else 0)
    return list(dict.fromkeys(offset % source.stride // source.width for offset in offsets))


def _locate(goal: Ids, outermost: Computed, origins: Origins) -> tuple[Ids, Ids, Ids] | None:
    """For each cell that the function gives: where its lane starts, and its arguments and cells."""
    starts, arguments, results = [], [], []
    numbers = goal // CELLS
    for number in origin_numbers(goal[goal >= CELLS]):
        origin = origins.of(number * CELLS)
        if isinstance(origin, Computed) and origin.function is outermost.function:
            positions = (numbers == number).nonzero()[0]
            output = origin.semantics.outputs[0]
            lanes, within = np.divmod(goal[positions] % CELLS - output.offset, output.stride)
            starts.append(positions - within)
            arguments.append(origin.arguments.take(lanes, axis=0))
            results.append(origin.lanes.take(lanes, axis=0))
    joined = np.concatenate(starts)
    if np.count_nonzero(joined % outermost.semantics.outputs[0].width):
        return None
    return joined, np.concatenate(arguments), np.concatenate(results)


def _operands(
    goal: Ids, semantics: Lanewise, lanes: Ids, arguments: Ids, results: Ids
) -> dict[int, Ids] | None:
    count = semantics.count
    wanted = goal[lane_cells(semantics.outputs[0], count)]
    given, rows = np.zeros(wanted.shape, np.int64), np.full((count, arguments.shape[1]), ANY)
    given[lanes], rows[lanes] = results, arguments
    zeroes = wanted != ANY
    if np.count_nonzero(zeroes & (wanted != given)):
        return None
    # What the function does not give must be zero, which only its mask can make it.
    zeroes[lanes] = False
    if np.count_nonzero(zeroes):
        if not (semantics.masks and semantics.zeroes_inactive):
            return None
        rows[zeroes.any(axis=1), -len(semantics.masks) :] = 0
    operands: dict[int, Ids] = {}
    column = 0
    for place in (*semantics.inputs, *semantics.masks):
        cells = operands.setdefault(place.position, anything())
        cells[lane_cells(place, count)] = rows[:, column : column + place.width]
        column += place.width
    if not semantics.zeroes_inactive:
        operands[semantics.masks[0].position] = all_true(semantics.masks[0].stride)
    return operands


def _variants(function: Function, semantics: Lanewise) -> list[tuple[Properties, Lanewise]]:
    """The same function in each of its parts."""
    if all(lanes.width == lanes.stride for lanes in (*semantics.inputs, *semantics.outputs)):
        return [(function.properties, semantics)]
    types = function.operand_types, (function.result_type,)
    return _parts(function.name, *types, function.properties) or [(function.properties, semantics)]


@cache
def _parts(
    name: str,
    operand_types: tuple[Attribute, ...],
    result_types: tuple[Attribute, ...],
    properties: Properties,
) -> list[tuple[Properties, Lanewise]]:
    given = dict(properties)
    family = next((parts for parts in _PART_FAMILIES if given.get("part") in parts), ())
    spellings = [tuple(sorted({**given, "part": part}.items())) for part in family]
    described = [(how, describe_form(name, operand_types, result_types, how)) for how in spellings]
    return [(how, semantics) for how, semantics in described if isinstance(semantics, Lanewise)]
