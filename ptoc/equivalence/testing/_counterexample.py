"""Makes an input that shows a difference simpler, and describes the difference."""

from collections.abc import Callable, Iterator
from dataclasses import replace

import numpy as np

from ptoc.dialects.names import name_of
from ptoc.equivalence.testing._buffers import PAGE, Buffer, zero_pages
from ptoc.equivalence.testing._excuses import BYTE, pointee, stored_element
from ptoc.equivalence.testing._judge import Difference, Judge, final_bytes, origins_in
from ptoc.equivalence.testing._subject import Input, Place, Run
from ptoc.interpreter.hazards.findings import note
from ptoc.interpreter.kernels import Kernel
from ptoc.semantics.elements import Element
from ptoc.semantics.floats import Array

_MOST_ATTEMPTS = 40
_STEP_BUDGET = 20_000
_SHOWN_ELEMENTS = 8
_SHOWN_HAZARDS = 4

HEADLINES = {
    "bytes": "the results differ",
    "result": "the returned values differ",
    "hazard": "AFTER has a hazard that BEFORE has not",
    "fault": "AFTER faults, and BEFORE does not",
}


def shrink(
    difference: Difference, free: list[int], retry: Callable[[Input], Difference | None]
) -> Difference:
    """Zeroes as much as it can of the `free` buffers. `retry` judges a changed input."""
    attempts = min(_MOST_ATTEMPTS, _STEP_BUDGET // difference.before.effort)

    def keeps_only(position: int, low: int, high: int) -> bool:
        nonlocal difference, attempts
        if attempts <= 0:
            return False
        attempts -= 1
        input_ = difference.input
        found = retry(input_.with_buffer(position, _only(input_.buffer(position), low, high)))
        if found is None or found.cause != difference.cause:
            return False
        difference = found
        return True

    needed = [position for position in free if not keeps_only(position, 0, 0)]
    for position in reversed(needed):
        buffer = difference.input.buffer(position)
        low, high = 0, buffer.size // buffer.dtype.itemsize
        while high - low > 1:
            middle = (low + high) // 2
            if keeps_only(position, low, middle):
                high = middle
            elif keeps_only(position, middle, high):
                low = middle
            else:
                break
    return difference


def _only(buffer: Buffer, low: int, high: int) -> Buffer:
    """With zeros outside those elements."""
    numbers, width = list(buffer.held), buffer.dtype.itemsize
    cells = np.array(numbers, np.int64)[:, None] * PAGE + np.arange(PAGE)
    pages = buffer.read(numbers) * ((low * width <= cells) & (cells < high * width))
    return replace(buffer, source=zero_pages, held=dict(zip(numbers, pages, strict=True)))


def explain(difference: Difference, judge: Judge) -> Iterator[str]:
    """The input, both values, and the stores that wrote them."""
    yield "  input:"
    yield from (f"    {line}" for line in _input(difference.input, judge.before.kernel))
    if difference.after and difference.wrong:
        yield from _first_difference(difference, difference.after, judge)
    elif difference.after and difference.cause == "result":
        for side, run in (("BEFORE", difference.before), ("AFTER", difference.after)):
            yield f"  {side} returns {', '.join(map(str, run.result.returned))}"
    for diagnostic in difference.diagnostics[:_SHOWN_HAZARDS]:
        yield str(replace(diagnostic, severity="error"))
    if len(difference.diagnostics) > _SHOWN_HAZARDS:
        yield f"  and {len(difference.diagnostics) - _SHOWN_HAZARDS} more new hazards"


def _input(input_: Input, kernel: Kernel) -> Iterator[str]:
    names: dict[Buffer, str] = {}
    for argument, value in zip(kernel.arguments, input_.args, strict=True):
        name = name_of(argument)
        if not isinstance(value, Buffer):
            yield f"{name} = {value}"
        elif names.setdefault(value, name) != name:
            yield f"{name}: the same buffer as {names[value]}"
        else:
            yield f"{name}: {_contents(value, pointee(argument.type))}"
    yield f"UB: {_contents(input_.ub, BYTE)}"
    if input_.blocks > 1:
        yield f"{input_.blocks} blocks"


def _contents(buffer: Buffer, element: Element) -> str:
    width, count = element.width, buffer.size // element.width
    if buffer.original is not None:
        buffer.read(range(-(-buffer.size // PAGE)))
    nonzero = np.unique(buffer.where(lambda pages: pages != 0) // width)
    shape, nonzero = f"{count} x {element.name}", nonzero[nonzero < count]
    if not len(nonzero):
        return f"{shape}, all 0"
    shown = ", ".join(
        f"[{k}] = {_number(buffer.elements(np.array([k * width]), width), element)}"
        for k in nonzero[:_SHOWN_ELEMENTS]
    )
    if len(nonzero) <= _SHOWN_ELEMENTS:
        return f"{shape}, all 0 but {shown}"
    return f"{shape}, with {len(nonzero)} that are not 0: {shown}, ..."


def _number(bits: Array, element: Element) -> str:
    return str(element.decode(bits)[0])


def _first_difference(difference: Difference, after: Run, judge: Judge) -> Iterator[str]:
    input_, kernel = difference.input, judge.before.kernel
    place, addresses = difference.wrong[0]
    address = int(addresses[0])
    sides = {"BEFORE": (judge.before, difference.before), "AFTER": (judge.after, after)}
    writers = {
        side: origins_in(subject, input_, difference.before).writers(place, address)
        for side, (subject, _) in sides.items()
    }
    stores = [ops[0] for ops in writers.values() if ops]
    element = stored_element(stores[0]) if stores else BYTE
    yield f"  first difference: {_position(place, address, element, kernel)}"
    for side, (_, run) in sides.items():
        bits = final_bytes(run, place, input_).elements(addresses[:1], element.width)
        value = f"{_number(bits, element)} (0x{int(bits[0]):0{2 * element.width}X})"
        yield f"    {side + ':':7} {value}{'' if writers[side] else ', left as it was'}"
    totals = (f"{len(wrong)} in {_memory(each, kernel)}" for each, wrong in difference.wrong)
    yield f"  bytes that differ: {', '.join(totals)}"
    for side, ops in writers.items():
        for op, verb in zip(ops, ("wrote its value", "then copied it"), strict=False):
            yield str(note(op, f"{side} {verb} here"))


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
