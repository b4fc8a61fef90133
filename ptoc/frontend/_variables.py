"""The one kind of state that loops and branches carry."""

from typing import Generic, TypeVar, overload

from xdsl.ir import SSAValue

from ptoc.frontend import _scalars
from ptoc.frontend._places import refusal
from ptoc.frontend._trace import Cell, current
from ptoc.frontend._values import Scalar, Value, unwrap, wrap

V = TypeVar("V", bound=Value)


class Variable(Generic[V]):
    """A value that loops and branches can change, through `.value`. Its type stays the same."""

    @overload
    def __init__(self: "Variable[V]", initial: V) -> None: ...
    @overload
    def __init__(self: "Variable[Scalar]", initial: float) -> None: ...
    def __init__(self, initial: Value | float) -> None:
        (value,) = [initial._ssa] if isinstance(initial, Value) else _scalars.unify(unwrap(initial))
        current().require_visible(value)
        self._cell = Cell(value)
        current().scopes[-1].cells.append(self._cell)

    @property
    def value(self) -> V:
        value: V = wrap(self._cell.value)
        return value

    @value.setter
    def value(self, new: V) -> None:
        type, value = self._cell.value.type, unwrap(new)
        if not isinstance(value, SSAValue):
            value = _scalars.constant(value, type)
        if value.type != type:
            raise refusal(f"this Variable holds {type}, and cannot be given {value.type}")
        if self._cell not in current().cells:
            raise refusal("this Variable was made in a block that has ended")
        current().require_visible(value)
        self._cell.value = value
