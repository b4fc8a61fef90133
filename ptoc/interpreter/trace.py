"""Shows chosen values lane by lane, each time that they are computed."""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from difflib import get_close_matches
from typing import Any

import numpy as np
from xdsl.dialects.builtin import IntegerType, ModuleOp
from xdsl.ir import Attribute, Block, Operation, SSAValue

from ptoc.dialects.location import location_of
from ptoc.dialects.names import name_of
from ptoc.dialects.pto.types import AlignType, MaskType, PtrType, VRegType
from ptoc.interpreter.engine.machine import Observer, split_gm_address
from ptoc.semantics.elements import element_of, signed
from ptoc.semantics.floats import PAIR_FORMATS, UNSIGNED, Array
from ptoc.support.errors import InputError

_LINE_WIDTH = 100
_MASK_LANES_PER_LINE = 64


class Tracer(Observer):
    def __init__(
        self, module: ModuleOp, names: Sequence[str], limit: int, emit: Callable[[str], None]
    ) -> None:
        """Each value that has one of `names` is shown its first `limit` times."""
        self._chosen = _values_named(module, names)
        self._limit, self._emit = limit, emit
        self._times: Counter[SSAValue] = Counter()

    def executed(self, op: Operation, operands: Sequence[Any], results: Sequence[Any]) -> None:
        self._show(op.results, results)

    def entered(self, block: Block, arguments: Sequence[Any]) -> None:
        self._show(block.args, arguments)

    def omissions(self) -> Iterator[str]:
        """What the trace does not show."""
        for value in self._chosen:
            if not self._times[value]:
                yield f"{_title(value)} was never computed"
            elif (more := self._times[value] - self._limit) > 0:
                yield f"{_title(value)} was computed {more} more time{'s' * (more > 1)}"

    def _show(self, values: Sequence[SSAValue], contents: Sequence[Any]) -> None:
        for value, content in zip(values, contents, strict=True):
            if value in self._chosen:
                self._times[value] += 1
                if self._times[value] <= self._limit:
                    head = f"{_title(value)}, time {self._times[value]}: {value.type} ="
                    self._emit(head + _format(content, value.type))


def _values_named(module: ModuleOp, names: Sequence[str]) -> dict[SSAValue, None]:
    """`%pair` stands for all of `%pair#0`, `%pair#1` and so on."""
    named: dict[str, list[SSAValue]] = {}
    for op in module.walk():
        arguments = [arg for region in op.regions for block in region.blocks for arg in block.args]
        for value in (*op.results, *arguments):
            for name in {name_of(value), name_of(value).partition("#")[0]}:
                named.setdefault(name, []).append(value)
    chosen: dict[SSAValue, None] = {}
    for name in ("%" + name.strip().removeprefix("%") for name in names):
        if name not in named:
            close = get_close_matches(name, named, n=1)
            hint = f"; did you mean {close[0]}?" if close else ""
            raise InputError(f"there is no value named {name} to trace{hint}")
        chosen.update(dict.fromkeys(named[name]))
    return chosen


def _title(value: SSAValue) -> str:
    owner = value.owner.parent_op() if isinstance(value.owner, Block) else value.owner
    location = location_of(owner) if owner else None
    return name_of(value) + (f" (line {location.line})" if location else "")


def _format(content: Any, type_: Attribute) -> str:
    if isinstance(type_, VRegType):
        return _rows(_lane_texts(content, type_))
    if isinstance(type_, MaskType):
        bits = "".join("01"[bit] for bit in content[:: type_.width].tolist())
        starts = range(0, len(bits), _MASK_LANES_PER_LINE)
        return "".join(f"\n  [{k:3}] {bits[k : k + _MASK_LANES_PER_LINE]}" for k in starts)
    if isinstance(type_, PtrType) and type_.space == "gm":
        return " argument {}, byte {}".format(*split_gm_address(content))
    if isinstance(type_, AlignType):
        return f" {len(content.held)} bytes held back"
    is_unsigned = isinstance(type_, IntegerType) and (str(type_)[0] == "u" or str(type_) == "i1")
    return (
        f" {signed(content, type_) if isinstance(content, int) and not is_unsigned else content!s}"
    )


def _lane_texts(register: Array, type_: VRegType) -> list[str]:
    element = element_of(type_.element)
    if pair := PAIR_FORMATS.get(element.name):
        return [f"{a:g},{b:g}" for a, b in pair.decode(np.stack([register & 15, register >> 4], 1))]
    bits = register.view(UNSIGNED[element.width])
    if element.format or element.integer:
        return [str(number) for number in element.decode(bits)]
    return [f"{number:#x}" for number in bits.tolist()]


def _rows(texts: list[str]) -> str:
    width = max(map(len, texts)) + 1
    count = next((n for n in (32, 16, 8) if n * width <= _LINE_WIDTH - 8), 4)
    return "".join(
        f"\n  [{k:3}]" + "".join(text.rjust(width) for text in texts[k : k + count])
        for k in range(0, len(texts), count)
    )
