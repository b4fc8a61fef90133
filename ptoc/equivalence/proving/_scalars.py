"""Scalars whose value is not known, in a form that makes equal addresses look equal.

%a = arith.muli %i, %c4     # 4*i
%b = arith.addi %a, %i      # 5*i, however it is spelt
"""

from collections.abc import Callable, Hashable, Iterable, Sequence
from typing import Any, NamedTuple

import numpy as np
from xdsl.dialects.builtin import IntegerType
from xdsl.ir import Attribute, Operation

from ptoc.dialects.pto.types import PtrType
from ptoc.equivalence.proving._functions import bit_function, named_function, sign_function
from ptoc.equivalence.proving._obstacles import UnsupportedError
from ptoc.equivalence.proving._terms import FIRST_TERM, Function, Terms, constant_cells
from ptoc.semantics.elements import bit_width, element_of, scalar_bits, scalar_from_bits, wrap
from ptoc.semantics.evaluate import UndefinedError
from ptoc.semantics.floats import UNSIGNED, Array
from ptoc.semantics.scalars import scalar_executor

_SIGN_EXTENDING = ("arith.extsi", "arith.index_cast")
_RESIZING = (
    *("arith.extui", "arith.trunci", "arith.index_castui", *_SIGN_EXTENDING),
    *("pto.castptr", "pto.ptrtoint", "pto.inttoptr"),
)
_REINTERPRETING = ("arith.bitcast", "builtin.unrealized_conversion_cast")


class Sum(NamedTuple):
    """`constant` plus each lane times its factor, wrapped to `width` bytes.

    A float or an i1 is one lane, once.
    """

    width: int
    constant: int
    parts: tuple[tuple[int, int], ...]


Integer = int | Sum


def combine(width: int, *products: tuple[Integer, int]) -> Integer:
    """The sum of each value times its factor."""
    ones, constant = (1 << 8 * width) - 1, 0
    factors: dict[int, int] = {}
    for value, times in products:
        if isinstance(value, Sum):
            constant += value.constant * times
            for lane, factor in value.parts:
                factors[lane] = (factors.get(lane, 0) + factor * times) & ones
        else:
            constant += value * times
    parts = tuple(sorted(part for part in factors.items() if part[1]))
    return Sum(width, constant & ones, parts) if parts else constant & ones


class Scalars:
    """Computes with numbers as the interpreter holds them, and with `Sum`s."""

    def __init__(self, terms: Terms) -> None:
        self._terms = terms
        self._cells: dict[Sum, Array] = {}
        self._sums: dict[tuple[int, int], Sum] = {}
        """What each lane that was made from a sum stands for."""
        self._results: dict[Hashable, Sequence[Any]] = {}

    def cells(self, value: Any, type_: Attribute) -> Array:
        if isinstance(value, Sum):
            return self._cells_of(value)
        return scalar_bits(value, element_of(type_)).view(np.uint8).astype(np.int64)

    def lane(self, value: Integer, width: int) -> int:
        return int(self._terms.lanes(self._integer_cells(value, width)[None])[0])

    def value(self, cells: Array, type_: Attribute) -> Any:
        element = element_of(type_)
        if cells.max() <= 0xFF:
            number = scalar_from_bits(cells.astype(np.uint8).view(element.storage), element)
            return number if element.format else wrap(number, type_)
        if _is_test(type_):
            function = self._terms.function_of(int(cells[0]))
            if not (function and function.is_test):
                cells = self._terms.apply(bit_function(self._terms), cells, np.zeros(1, int))[0]
        elif not element.format and bit_width(type_) != 8 * element.width:
            raise UnsupportedError(f"the prover has no symbols of type {type_}", self._terms.op)
        if element.format:
            return Sum(len(cells), 0, ((int(self._terms.lanes(cells[None])[0]), 1),))
        return self._integer(cells)

    def test(self, mode: str, a: Integer, b: Integer, element: str) -> int:
        """The cell of a comparison, such as "lt" on "si64"."""
        function = named_function(self._terms, "vcmp", element, cmp_mode=mode)
        lanes = (np.array([self.lane(each, function.widths[0])]) for each in (a, b))
        return int(self._terms.apply(function, *lanes)[0, 0])

    def resize(self, value: Integer, source: int, target: int, signed: bool = False) -> Integer:
        """Widths are in bytes."""
        if target == source:
            return value
        if target < source and isinstance(value, Sum):
            lows = (
                (self._integer(self._terms.cells(np.array([lane]), source)[0, :target]), factor)
                for lane, factor in value.parts
            )
            return combine(target, (value.constant, 1), *lows)
        return self._integer(self.extend(self._integer_cells(value, source), target, signed))

    def extend(self, cells: Array, width: int, signed: bool) -> Array:
        if width <= len(cells):
            return cells[:width]
        fill = self._terms.apply(sign_function(self._terms), cells[-1:])[0, 0] if signed else 0
        return np.concatenate([cells, np.full(width - len(cells), fill)])

    def run(self, op: Operation, operands: Sequence[Any]) -> Sequence[Any]:
        """The results of a pure scalar op, of which some operand is a `Sum`."""
        # Floats are no keys: 0.0 equals -0.0.
        if any(isinstance(each, np.floating) for each in operands):
            return self._run(op, operands)
        key = (id(op), *operands)
        if key not in self._results:
            self._results[key] = self._run(op, operands)
        return self._results[key]

    def _run(self, op: Operation, operands: Sequence[Any]) -> Sequence[Any]:
        if all(map(_is_whole_bytes, (*op.operand_types, *op.result_types))):
            linear = self._linear(op, operands)
            if linear is not None:
                return (linear,)
        cells = [self.cells(*each) for each in zip(operands, op.operand_types, strict=True)]
        if op.name in _REINTERPRETING:
            return (self.value(cells[0], op.result_types[0]),)
        lanes = [self._terms.lanes(each[None]) for each in cells]
        return [
            self.value(self._terms.apply(self._function(op, output), *lanes)[0], type_)
            for output, type_ in enumerate(op.result_types)
        ]

    def _linear(self, op: Operation, operands: Sequence[Any]) -> Integer | None:
        source, width = (element_of(each.type).width for each in (op.operands[0], op.results[0]))
        if op.name in _RESIZING:
            return self.resize(operands[0], source, width, op.name in _SIGN_EXTENDING)
        if len(operands) != 2:
            return None
        a, b = operands
        if op.name == "pto.addptr" and isinstance(pointer := op.operands[0].type, PtrType):
            offset = self.resize(b, element_of(op.operands[1].type).width, width, True)
            return combine(width, (a, 1), (offset, element_of(pointer.element).width))
        if op.name in ("arith.addi", "arith.subi"):
            return combine(width, (a, 1), (b, 1 if op.name == "arith.addi" else -1))
        if op.name == "arith.shli" and isinstance(b, int):
            return combine(width, (a, 1 << min(b, 8 * width)))
        if op.name == "arith.muli":
            return self.product(width, a, b)
        return None

    def product(self, width: int, a: Integer, b: Integer) -> Integer:
        """Multiplied out, so that (i + 1)*n is i*n + n."""
        if isinstance(a, int) or isinstance(b, int):
            value, factor = (a, b) if isinstance(b, int) else (b, a)
            assert isinstance(factor, int)
            return combine(width, (value, factor))
        multiply = named_function(self._terms, "vmul", f"ui{8 * width}")
        products = (
            (self._integer(self._terms.apply(multiply, np.array([x]), np.array([y]))[0]), f * g)
            for x, f in a.parts
            for y, g in b.parts
        )
        return combine(width, (a, b.constant), (b._replace(constant=0), a.constant), *products)

    def _function(self, op: Operation, output: int) -> Function:
        types, result = tuple(op.operand_types), op.result_types[output]
        properties = tuple(sorted(op.properties.items()))
        return self._terms.function(
            (op.name, types, tuple(op.result_types), properties, output),
            lambda: Function(
                op.name,
                tuple(element_of(each).width for each in types),
                element_of(result).width,
                _by_element(op, output),
                element_of(result).format,
                is_test=_is_test(result),
                scalar_op=op,
                output=output,
            ),
        )

    def _integer(self, cells: Array) -> Integer:
        if cells.max() <= 0xFF:
            return int.from_bytes(bytes(cells.tolist()), "little")
        width, lane = len(cells), int(self._terms.lanes(cells[None])[0])
        return self._sums.get((lane, width)) or Sum(width, 0, ((lane, 1),))

    def _integer_cells(self, value: Integer, width: int) -> Array:
        if isinstance(value, Sum):
            return self._cells_of(value)
        return np.array(list(value.to_bytes(width, "little")))

    def _cells_of(self, value: Sum) -> Array:
        """With the functions that vector code has for a sum, so that both give the same terms."""
        if value in self._cells:
            return self._cells[value]
        terms, width = self._terms, value.width

        def operate(name: str, a: int, b: int) -> int:
            function = named_function(terms, name, f"ui{8 * width}")
            return int(terms.apply(function, np.array([a]), np.array([b]))[0, 0])

        total, *others = (
            lane if factor == 1 else operate("vmul", lane, self.lane(factor, width))
            for lane, factor in value.parts
        )
        for addend in (*others, *([self.lane(value.constant, width)] if value.constant else [])):
            total = operate("vadd", total, addend)
        assert total >= FIRST_TERM
        self._sums[total, width] = value
        return self._cells.setdefault(value, terms.cells(np.array([total]), width)[0])


def _is_test(type_: Attribute) -> bool:
    return isinstance(type_, IntegerType) and bit_width(type_) == 1


def _is_whole_bytes(type_: Attribute) -> bool:
    element = element_of(type_)
    return element.format is None and bit_width(type_) == 8 * element.width


def _by_element(op: Operation, output: int) -> Callable[..., Array]:
    execute = scalar_executor(op)
    assert execute is not None
    types, result = list(op.operand_types), element_of(op.result_types[output])

    def number(bits: Any, type_: Attribute) -> Any:
        element = element_of(type_)
        value = scalar_from_bits(np.array([bits], element.storage), element)
        return value if element.format else wrap(value, type_)

    def one(row: Iterable[Any]) -> Any:
        try:
            return scalar_bits(execute(*map(number, row, types))[output], result)[0]
        except UndefinedError:
            return 0

    return lambda *columns: np.array(
        [one(row) for row in zip(*columns, strict=True)], UNSIGNED[result.width]
    )


def constant(number: int, width: int) -> Array:
    """One row of cells."""
    return constant_cells(np.array([number], np.uint64), width)
