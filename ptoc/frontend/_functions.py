"""Ways to make values that are not operators."""

from typing import Any, overload

from xdsl.ir import SSAValue

from ptoc.frontend import _scalars, _vectors
from ptoc.frontend._elements import Type, i1, resolve
from ptoc.frontend._emit import emit, mask_of
from ptoc.frontend._places import refusal
from ptoc.frontend._values import Mask, Number, Scalar, Vector, operate, unwrap, wrap


def constant(number: float, type: Type) -> Scalar:
    """A number in a type of your choice, where its place would give it another."""
    if isinstance(value := unwrap(number), SSAValue):
        raise refusal("a constant is made from a Python number; use astype")
    return Scalar(_scalars.constant(value, resolve(type)))


def full(value: Scalar | float, element: Type) -> Vector:
    """A vector with `value` in every lane."""
    return Vector(emit("vbr", unwrap(value), to=resolve(element)))


def mask(element: Type, lanes: Scalar | int | str = "PAT_ALL") -> Mask:
    """A mask for vectors of `element`: of the first so many lanes, or of a named pattern."""
    bits = 8 * mask_of(resolve(element)).width
    if isinstance(lanes, str):
        return Mask(emit(f"pset_b{bits}", pattern=lanes))
    if not isinstance(count := unwrap(lanes), SSAValue) and count < 0:
        raise refusal(f"a mask cannot have {count} lanes")
    return Mask(emit(f"plt_b{bits}", count))


@overload
def minimum(a: Scalar | float, b: Scalar | float) -> Scalar: ...
@overload
def minimum(a: Vector, b: Number) -> Vector: ...
@overload
def minimum(a: Number, b: Vector) -> Vector: ...
def minimum(a: Number, b: Number) -> Any:
    """The lesser, lane by lane for vectors. NaN if either is."""
    return operate("min", a, b)


@overload
def maximum(a: Scalar | float, b: Scalar | float) -> Scalar: ...
@overload
def maximum(a: Vector, b: Number) -> Vector: ...
@overload
def maximum(a: Number, b: Vector) -> Vector: ...
def maximum(a: Number, b: Number) -> Any:
    """The greater, lane by lane for vectors. NaN if either is."""
    return operate("max", a, b)


@overload
def where(condition: Scalar, if_true: Scalar | float, if_false: Scalar | float) -> Scalar: ...
@overload
def where(condition: Mask, if_true: Number, if_false: Number) -> Vector: ...
def where(condition: Scalar | Mask, if_true: Number, if_false: Number) -> Any:
    """Chooses between scalars by a comparison of scalars, or between lanes by a mask."""
    test, *choices = map(unwrap, (condition, if_true, if_false))
    element = _vectors.lanes_of(choices[0]) or _vectors.lanes_of(choices[1])
    if isinstance(condition, Mask) and element:
        return wrap(emit("vsel", *(_vectors.broadcast(each, element) for each in choices), test))
    if isinstance(test, SSAValue) and test.type == i1 and not element:
        return wrap(_scalars.select(test, *choices))
    raise refusal("where() takes a Mask and at least one Vector, or an i1 Scalar and two scalars")
