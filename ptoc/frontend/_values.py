"""The values of a kernel, as Python objects whose operators emit ops."""

from collections.abc import Callable
from functools import partial
from numbers import Integral, Real
from typing import Any, Generic, NoReturn, Protocol, TypeVar, cast, overload

from xdsl.ir import Attribute, SSAValue

from ptoc.dialects.names import set_name
from ptoc.dialects.pto.types import MaskType, PtrType, VRegType, element_bits
from ptoc.frontend import _scalars, _vectors
from ptoc.frontend._elements import Type, i1, ptr, resolve
from ptoc.frontend._emit import emit, emit_op
from ptoc.frontend._places import refusal, user_frames
from ptoc.frontend._scalars import Operand


class Value:
    """Something that the kernel computes when it runs."""

    # Makes NumPy's scalars defer to the reflected operators.
    __array_ufunc__ = None

    def __init__(self, ssa: SSAValue) -> None:
        self._ssa = ssa

    @property
    def type(self) -> Attribute:
        return self._ssa.type

    def __repr__(self) -> str:
        return f"<{type(self).__name__} {self.type}>"

    def __bool__(self) -> NoReturn:
        raise refusal("this is known only when the kernel runs; use when(), where(), & or |")

    def __index__(self) -> NoReturn:
        raise refusal("this is known only when the kernel runs; use loop() in place of range()")

    def __iter__(self) -> NoReturn:
        raise refusal(f"a {type(self).__name__} cannot be iterated or unpacked")


_Truth = TypeVar("_Truth", bound=Value)


class _Operator:
    """A binary operator of scalars and vectors. It gives a vector if either side is one."""

    def __init__(self, symbol: str, *, reflected: bool = False) -> None:
        self._symbol, self._reflected = symbol, reflected

    @overload
    def __get__(self, this: "Scalar", owner: object) -> "_OfScalar": ...
    @overload
    def __get__(self, this: "Vector", owner: object) -> Callable[["Number"], "Vector"]: ...
    def __get__(self, this: "Number", owner: object) -> Callable[..., Any]:
        if self._reflected:
            return lambda other: operate(self._symbol, other, this)
        return partial(operate, self._symbol, this)


class _OfScalar(Protocol):
    @overload
    def __call__(self, other: "Scalar | float", /) -> "Scalar": ...
    @overload
    def __call__(self, other: "Vector", /) -> "Vector": ...


def _both_ways(symbol: str) -> tuple[_Operator, _Operator]:
    return _Operator(symbol), _Operator(symbol, reflected=True)


class _Arithmetic(Value, Generic[_Truth]):
    """The operators that scalars and vectors share. A comparison gives a `_Truth`."""

    __add__, __radd__ = _both_ways("+")
    __sub__, __rsub__ = _both_ways("-")
    __mul__, __rmul__ = _both_ways("*")
    __truediv__, __rtruediv__ = _both_ways("/")
    __floordiv__, __rfloordiv__ = _both_ways("//")
    __mod__, __rmod__ = _both_ways("%")
    __and__, __rand__ = _both_ways("&")
    __or__, __ror__ = _both_ways("|")
    __xor__, __rxor__ = _both_ways("^")
    __lshift__, __rlshift__ = _both_ways("<<")
    __rshift__, __rrshift__ = _both_ways(">>")

    def __eq__(self, other: "Number") -> _Truth:  # type: ignore[override]
        return self._compare("==", other)

    def __ne__(self, other: "Number") -> _Truth:  # type: ignore[override]
        return self._compare("!=", other)

    def __lt__(self, other: "Number") -> _Truth:
        return self._compare("<", other)

    def __le__(self, other: "Number") -> _Truth:
        return self._compare("<=", other)

    def __gt__(self, other: "Number") -> _Truth:
        return self._compare(">", other)

    def __ge__(self, other: "Number") -> _Truth:
        return self._compare(">=", other)

    def _compare(self, symbol: str, other: "Number") -> _Truth:
        truth: _Truth = operate(symbol, self, other)
        return truth


class Scalar(_Arithmetic["Scalar"]):
    """An integer or a float. Integers count as signed, and widths may be mixed."""

    def astype(self, type: Type) -> "Scalar":
        return Scalar(_scalars.convert(self._ssa, resolve(type)))

    def __neg__(self) -> "Scalar":
        return Scalar(_scalars.negate(self._ssa))

    def __invert__(self) -> "Scalar":
        return Scalar(_scalars.operate("^", self._ssa, True if self.type == i1 else -1))


class Mask(Value):
    """One bit for each lane of a vector."""

    def view(self, element: Type) -> "Mask":
        """The same 256 bits, for lanes of another width."""
        return Mask(emit("pbitcast", self._ssa, to=resolve(element)))

    def __and__(self, other: "Mask") -> "Mask":
        return Mask(emit("pand", self._ssa, unwrap(other)))

    def __or__(self, other: "Mask") -> "Mask":
        return Mask(emit("por", self._ssa, unwrap(other)))

    def __xor__(self, other: "Mask") -> "Mask":
        return Mask(emit("pxor", self._ssa, unwrap(other)))

    def __invert__(self) -> "Mask":
        return Mask(emit("pnot", self._ssa))


class Vector(_Arithmetic[Mask]):
    """A register of 256 bytes. Its operators work on all lanes."""

    @property
    def lanes(self) -> int:
        assert isinstance(self.type, VRegType)
        return self.type.lanes

    @property
    def element(self) -> Attribute:
        assert isinstance(self.type, VRegType)
        return self.type.element

    def astype(
        self,
        element: Type,
        *,
        part: str | None = None,
        rnd: str | None = None,
        sat: str | None = None,
        mask: Mask | None = None,
    ) -> "Vector":
        """Converts the lanes. Between widths, `part` says which of the narrow lanes are used."""
        if (target := resolve(element)) == self.element and mask is None:
            return self
        return Vector(_vectors.cast(self._ssa, target, _mask_value(mask), rnd, sat, part))

    def view(self, element: Type) -> "Vector":
        """The same bytes, as lanes of another type."""
        return Vector(_vectors.view(self._ssa, resolve(element)))

    def __neg__(self) -> "Vector":
        return Vector(emit("vneg", self._ssa))

    def __abs__(self) -> "Vector":
        return Vector(_vectors.absolute(self._ssa))

    def __invert__(self) -> "Vector":
        return Vector(emit("vnot", self._ssa))


Number = Scalar | Vector | float


class Pointer(Value):
    """An address in one of the memories. Offsets count elements."""

    @property
    def element(self) -> Attribute:
        assert isinstance(self.type, PtrType)
        return self.type.element

    @property
    def space(self) -> str:
        assert isinstance(self.type, PtrType)
        return self.type.space

    def view(self, element: Type) -> "Pointer":
        """The same address, for elements of another type."""
        return Pointer(emit("castptr", self._ssa, to=ptr(element, self.space)))

    def load(self, offset: Scalar | int = 0, *, dist: str | None = None) -> Vector:
        return Vector(emit("vlds", self._ssa, unwrap(offset), dist=dist))

    def store(
        self,
        vector: Vector,
        offset: Scalar | int = 0,
        *,
        mask: Mask | None = None,
        dist: str | None = None,
    ) -> None:
        operands = unwrap(vector), self._ssa, unwrap(offset), _mask_value(mask)
        # ptoas lets this through and stores the bits. A packing store does change the type.
        if dist is None and (lanes := _vectors.lanes_of(operands[0])) and lanes != self.element:
            raise refusal(
                f"cannot store a vector of {lanes} through a pointer to {self.element}; "
                "use astype to convert it, or view to keep its bits"
            )
        emit_op("vsts", *operands, dist=dist)

    def __add__(self, offset: Scalar | int) -> "Pointer":
        return Pointer(emit("addptr", self._ssa, unwrap(offset)))

    def __sub__(self, offset: Scalar | int) -> "Pointer":
        # NumPy would negate an integer in its own width: -np.uint8(3) is 253.
        return self + -(int(offset) if isinstance(offset, Integral) else offset)

    def __getitem__(self, offset: Scalar | int) -> Scalar:
        return Scalar(emit("load_scalar", self._ssa, unwrap(offset)))

    def __setitem__(self, offset: Scalar | int, value: Scalar | float) -> None:
        stored = unwrap(value)
        if not isinstance(stored, SSAValue):
            stored = _scalars.constant(stored, self.element)
        emit_op("store_scalar", self._ssa, unwrap(offset), stored)


def wrap(value: SSAValue) -> Any:
    """The object of the class that goes with the value's type."""
    for type, kind in ((VRegType, Vector), (MaskType, Mask), (PtrType, Pointer)):
        if isinstance(value.type, type):
            return kind(value)
    return Scalar(value) if element_bits(value.type) else Value(value)


def unwrap(operand: object) -> Operand:
    if isinstance(operand, Value):
        if operand._ssa.name_hint is None:
            _name_after_variable(operand)
        return operand._ssa
    if isinstance(operand, Real):
        return cast(float, operand)
    hint = "; use its .value" if isinstance(getattr(operand, "value", None), Value) else ""
    raise refusal(f"expected a number or a value of the kernel, got {type(operand).__name__}{hint}")


def operate(symbol: str, left: Value | float, right: Value | float) -> Any:
    operands = unwrap(left), unwrap(right)
    for side in (left, right):
        if isinstance(side, Value) and not isinstance(side, Scalar | Vector):
            raise refusal(f"'{symbol}' takes scalars and vectors, got {side.type}")
    is_vector = isinstance(left, Vector) or isinstance(right, Vector)
    return wrap((_vectors if is_vector else _scalars).operate(symbol, *operands))


def _mask_value(mask: Mask | None) -> SSAValue | None:
    if mask is not None and not isinstance(mask, Mask):
        raise refusal(f"expected a Mask, got {mask!r}")
    return None if mask is None else mask._ssa


def _name_after_variable(value: Value) -> None:
    """Lets the IR and the remarks speak of `%total` where the Python has `total`."""
    for name, held in next(user_frames()).f_locals.items():
        if held is value and name.isascii() and name.isidentifier():
            set_name(value._ssa, name)
            return
