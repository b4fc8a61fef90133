"""Tells a difference: the input, both values, and the stores that wrote them."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
from xdsl.ir import Operation

from ptoc.dialects.names import name_of
from ptoc.equivalence.testing._judge import Difference, Judge, elements_at, final_bytes, origins_in
from ptoc.equivalence.testing._origins import Origins
from ptoc.equivalence.testing._stored import BYTE, pointee, stored_element
from ptoc.equivalence.testing._subject import Place, Run
from ptoc.interpreter.arrays import bytes_of
from ptoc.interpreter.hazards.findings import note
from ptoc.interpreter.kernels import Kernel
from ptoc.semantics.elements import Element
from ptoc.semantics.floats import Array

_SHOWN_ELEMENTS = 8
_SHOWN_HAZARDS = 4

HEADLINES = {
    "bytes": "the results differ",
    "result": "the returned values differ",
    "hazard": "AFTER has a hazard that BEFORE has not",
    "fault": "AFTER faults, and BEFORE does not",
}


def tell(difference: Difference, judge: Judge) -> Iterator[str]:
    yield "  input:"
    yield from (f"    {line}" for line in _input(difference, judge.before.kernel))
    if difference.after and difference.wrong:
        yield from _first_difference(difference, difference.after, judge)
    elif difference.after and difference.cause == "result":
        for side, run in (("BEFORE", difference.before), ("AFTER", difference.after)):
            yield f"  {side} returns {', '.join(map(str, run.result.returned))}"
    for diagnostic in difference.diagnostics[:_SHOWN_HAZARDS]:
        yield str(replace(diagnostic, severity="error"))
    if len(difference.diagnostics) > _SHOWN_HAZARDS:
        yield f"  and {len(difference.diagnostics) - _SHOWN_HAZARDS} more new hazards"


def _input(difference: Difference, kernel: Kernel) -> Iterator[str]:
    case = difference.case
    for argument, value in zip(kernel.arguments, case.args, strict=True):
        if isinstance(value, np.ndarray):
            yield f"{name_of(argument)}: {_contents(bytes_of(value), pointee(argument.type))}"
        else:
            yield f"{name_of(argument)} = {value}"
    if case.ub is not None:
        yield f"UB: {_contents(case.ub, BYTE)}"
    if case.blocks > 1:
        yield f"{case.blocks} blocks"


def _contents(data: Array, element: Element) -> str:
    bits = data[: len(data) - len(data) % element.width].view(element.storage)
    shape, nonzero = f"{len(bits)} x {element.name}", np.flatnonzero(bits)
    if not len(nonzero):
        return f"{shape}, all 0"
    shown = ", ".join(
        f"[{k}] = {_number(bits[k : k + 1], element)}" for k in nonzero[:_SHOWN_ELEMENTS]
    )
    if len(nonzero) <= _SHOWN_ELEMENTS:
        return f"{shape}, all 0 but {shown}"
    return f"{shape}, with {len(nonzero)} that are not 0: {shown}, ..."


def _number(bits: Array, element: Element) -> str:
    return str(element.decode(bits)[0])


def _first_difference(difference: Difference, after: Run, judge: Judge) -> Iterator[str]:
    case, kernel = difference.case, judge.before.kernel
    place, addresses = difference.wrong[0]
    address = int(addresses[0])
    sides = {"BEFORE": (judge.before, difference.before), "AFTER": (judge.after, after)}
    writers = {
        side: _writers(origins_in(subject, case, difference.before), place, address)
        for side, (subject, _) in sides.items()
    }
    stores = [ops[0] for ops in writers.values() if ops]
    element = stored_element(stores[0]) if stores else BYTE
    yield f"  first difference: {_position(place, address, element, kernel)}"
    for side, (_, run) in sides.items():
        bits = elements_at(final_bytes(run, place, case), addresses[:1], element.width)
        value = f"{_number(bits, element)} (0x{int(bits[0]):0{2 * element.width}X})"
        yield f"    {side + ':':7} {value}{'' if writers[side] else ', left as it was'}"
    totals = (f"{len(wrong)} in {_memory(each, kernel)}" for each, wrong in difference.wrong)
    yield f"  bytes that differ: {', '.join(totals)}"
    for side, ops in writers.items():
        for op, verb in zip(ops, ("wrote its value", "then copied it"), strict=False):
            yield str(note(op, f"{side} {verb} here"))


def _writers(origins: Origins, place: Place, address: int) -> list[Operation]:
    """The store that made a byte, and the copy that brought it here."""
    store = origins.store(int(origins.at(place, np.array([address]))[0]))
    return [op for op in dict.fromkeys((store, origins.last_writer(place, address))) if op]


def _memory(place: Place, kernel: Kernel) -> str:
    space, key = place
    if space == "gm":
        return name_of(kernel.arguments[key[0]])
    core = f", vector core {key[1]}" if len(kernel.functions) > 1 else ""
    return "UB" if key == (0, 0) and not core else f"the UB of block {key[0]}{core}"


def _position(place: Place, address: int, element: Element, kernel: Kernel) -> str:
    start = address - address % element.width
    if place[0] == "gm" and pointee(kernel.argument_types[place[1][0]]).width == element.width:
        return f"{_memory(place, kernel)}[{start // element.width}], as {element.name}"
    return f"byte {start} of {_memory(place, kernel)}, as {element.name}"
