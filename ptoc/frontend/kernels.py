"""Turns a Python function into a module, by calling it once with symbolic arguments."""

import inspect
import linecache
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import suppress
from typing import Annotated, Any, Literal, get_args, get_origin, overload

from xdsl.dialects import func
from xdsl.dialects.builtin import ModuleOp, StringAttr, UnitAttr
from xdsl.ir import Attribute, Block, Region, SSAValue, TypeAttribute

from ptoc.dialects.location import set_location
from ptoc.dialects.names import set_name
from ptoc.dialects.pto.attributes import ENUMS
from ptoc.dialects.pto.types import PtrType
from ptoc.dialects.verifier import verify_module
from ptoc.frontend._elements import Type, ptr, resolve
from ptoc.frontend._places import here, refusal, user_frames
from ptoc.frontend._scalars import Operand
from ptoc.frontend._trace import Scope, Trace, current, tracing
from ptoc.frontend._values import Pointer, wrap
from ptoc.support.diagnostics import Location
from ptoc.support.errors import InputError

Function = Callable[..., object]
Kind = Literal["vector", "cube", "mixed"]


@overload
def kernel(function: Function, /) -> ModuleOp: ...
@overload
def kernel(*, kind: Kind = ..., name: str | None = ...) -> Callable[[Function], ModuleOp]: ...
def kernel(
    function: Function | None = None, /, *, kind: Kind = "vector", name: str | None = None
) -> ModuleOp | Callable[[Function], ModuleOp]:
    """A decorator that replaces a function with its module. Annotations give the types."""

    def decorate(function: Function) -> ModuleOp:
        return build(function, _annotated_types(function), kind=kind, name=name)

    return decorate if function is None else decorate(function)


def build(
    function: Function, types: Sequence[Type], *, kind: Kind = "vector", name: str | None = None
) -> ModuleOp:
    """The verified module of a kernel whose arguments have these types."""
    if not isinstance(kind, str) or kind not in get_args(Kind):
        raise refusal(f"a kernel's kind is vector, cube or mixed, not {kind!r}")
    if isinstance(types, str | Attribute) or not isinstance(types, Iterable):
        raise refusal(f"the arguments' types come in a list, as in [{types}]")
    attributes: dict[str, Attribute] = {"pto.backend": StringAttr("vpto")}
    if kind != "mixed":
        attributes["pto.kernel_kind"] = ENUMS["kernel_kind"](kind)
    module = ModuleOp([], attributes | {"pto.target_arch": StringAttr("a5")})
    name = getattr(function, "__name__", "") if name is None else name
    if not (isinstance(name, str) and name.isidentifier()):
        raise refusal(f"{name!r} cannot name a kernel; choose one with name=")
    _trace(function, name, list(map(resolve, types)), "pto.entry", module.body.block)
    verify_module(module)
    return module


def simt_function(function: Function, arguments: Sequence[Operand]) -> str:
    """Adds the function that a `simt_launch` runs to the module, and gives its symbol."""
    if not all(isinstance(argument, SSAValue) for argument in arguments):
        raise refusal("a number among a SIMT function's arguments needs a type; use constant()")
    functions = current().functions
    name = f"simt_{len(functions.ops)}"
    types = [argument.type for argument in arguments if isinstance(argument, SSAValue)]
    _trace(function, name, types, "pto.simt_entry", functions)
    return name


def _trace(
    function: Function, name: str, types: Sequence[Attribute], marker: str, functions: Block
) -> None:
    place, body = _definition(function), Block(arg_types=types)
    arguments = list(map(wrap, body.args))
    try:
        bound = inspect.signature(function).bind(*arguments)
    except TypeError as error:
        raise InputError(f"cannot call this with {len(types)} arguments: {error}", place) from None
    for parameter, value in bound.arguments.items():
        if parameter.isascii() and not isinstance(value, tuple):
            set_name(value._ssa, parameter)

    trace = Trace(functions, [scope := Scope(body, place, is_isolated=True)])
    with tracing(trace):
        returned = function(*arguments)
    if returned is not None:
        raise InputError("a kernel returns nothing; copy its results to GM", place)
    trace.place(func.ReturnOp(), place)
    trace.close(scope)

    op = func.FuncOp(name, (types, ()), Region(body))
    op.attributes[marker] = UnitAttr()
    set_location(op, place)
    functions.add_op(op)


def _definition(function: Function) -> Location:
    if not callable(function):
        raise refusal(f"expected a function, got {function!r}")
    if (code := getattr(inspect.unwrap(function), "__code__", None)) is None:
        return here()
    text = linecache.getline(code.co_filename, code.co_firstlineno).rstrip("\n")
    return Location(code.co_filename, code.co_firstlineno, 0, text)


def _annotated_types(function: Function) -> list[Attribute]:
    place = _definition(function)
    types = []
    for name, parameter in inspect.signature(function).parameters.items():
        if (type := _annotated_type(parameter.annotation, function)) is None:
            example = "Annotated[Pointer, f32] or Annotated[Scalar, i32]"
            raise InputError(f"the parameter '{name}' needs a type, such as {example}", place)
        types.append(type)
    return types


def _annotated_type(annotation: Any, function: Function) -> Attribute | None:
    if isinstance(annotation, str):
        # `from __future__ import annotations` leaves them as text.
        with suppress(NameError, SyntaxError):
            annotation = eval(annotation, dict(_names_around(function)))
    if get_origin(annotation) is Annotated:
        kind, element, *_ = get_args(annotation)
        type = resolve(element)
        return ptr(type) if kind is Pointer and not isinstance(type, PtrType) else type
    return annotation if isinstance(annotation, TypeAttribute) else None


def _names_around(function: Function) -> Mapping[str, Any]:
    """What an annotation may name: the function's globals, and the locals where it is defined."""
    return {**getattr(function, "__globals__", {}), **next(user_frames()).f_locals}
