"""The analyses as text: a line for each register."""

from collections.abc import Callable, Iterator

import numpy as np
from xdsl.dialects.builtin import ModuleOp
from xdsl.ir import Operation, SSAValue

from ptoc.analysis.cells import format_cells, is_mask, is_register, to_set
from ptoc.analysis.flow import arguments_of
from ptoc.analysis.registers.demand import DemandedBytes
from ptoc.analysis.registers.masks import KnownMasks
from ptoc.analysis.registers.provenance import ByteSource, Provenance
from ptoc.analysis.structure import walk
from ptoc.dialects.build import text_of
from ptoc.dialects.names import name_of
from ptoc.semantics.kinds import CELLS

_Describe = Callable[[SSAValue], str | None]

_MOST_CONSTANTS = 4
_LONGEST_LIST = 24


def format_analysis(module: ModuleOp, analysis: str) -> str:
    """`analysis` is "masks", "demand" or "provenance"."""
    make = {"masks": _masks, "demand": _demand, "provenance": _provenance}[analysis]
    functions = (op for op in walk(module) if op.name == "func.func")
    return "".join(line + "\n" for each in functions for line in _lines(each, analysis, make(each)))


def _lines(function: Operation, analysis: str, describe: _Describe) -> Iterator[str]:
    yield f"{analysis} of @{text_of(function, 'sym_name')}"
    for op in (function, *walk(function)):
        for value in filter(is_register, (*op.results, *arguments_of(op))):
            if text := describe(value):
                yield f"  {name_of(value)}: {text}"


def _masks(function: Operation) -> _Describe:
    masks = KnownMasks(function)

    def describe(value: SSAValue) -> str | None:
        ones, possible = masks.of(value)
        unknown = f"; unknown {format_cells(possible & ~ones)}" if possible != ones else ""
        return f"true {format_cells(ones)}{unknown}" if is_mask(value) else None

    return describe


def _demand(function: Operation) -> _Describe:
    demand = DemandedBytes(function)
    return lambda value: format_cells(demand.of(value))


def _provenance(function: Operation) -> _Describe:
    provenance = Provenance(function)
    return lambda value: None if is_mask(value) else "; ".join(_sources(provenance.of(value)))


def _sources(sources: tuple[ByteSource, ...]) -> Iterator[str]:
    varied = len({each.constant for each in sources}) > _MOST_CONSTANTS
    groups: dict[tuple[object, ...], list[int]] = {}
    for byte, each in enumerate(sources):
        constant = "constants" if varied and each.constant is not None else each.constant
        groups.setdefault((constant, each.value, each.through), []).append(byte)
    zeros = _format(groups.pop((0, None, None), []))
    for members in groups.values():
        first = sources[members[0]]
        if first.constant is not None:
            text = "constants" if varied else str(first.constant)
        else:
            lanes = _format([sources[byte].lane or 0 for byte in members])
            source = f"lanes {lanes} of {name_of(first.value)}" if first.value else "scalars"
            text = f"{first.through} of {source}" if first.through else source
        yield f"{_format(members)} = {text}"
    if zeros != "none":
        yield f"{zeros} = zero" if len(zeros) <= _LONGEST_LIST else "elsewhere zero"


def _format(members: list[int]) -> str:
    return format_cells(to_set(np.isin(np.arange(CELLS), members)))
