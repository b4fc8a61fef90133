"""Refuses a wrongly typed argument of a public function, going by its annotations."""

import os
from collections.abc import Callable, Iterable, Sequence
from functools import wraps
from numbers import Integral, Real
from reprlib import repr as short_repr
from types import NoneType, UnionType
from typing import Any, Literal, ParamSpec, TypeVar, Union, get_args, get_origin

import numpy as np

from ptoc.support.errors import InputError

P = ParamSpec("P")
R = TypeVar("R")

_ALSO: dict[type, tuple[type, ...]] = {
    bool: (int, np.bool_, NoneType),
    int: (Integral,),
    float: (Real,),
    Sequence: (Iterable,),
}
_WORDS: dict[object, str] = {
    bool: "True or False",
    int: "a whole number",
    float: "a number",
    str: "a str",
    NoneType: "None",
    os.PathLike: "a path",
    Iterable: "a list",
    Sequence: "a list",
    Callable: "a function",
}


def checks_types(function: Callable[P, R]) -> Callable[P, R]:
    """If the function fails, the first argument that does not fit its annotation is blamed.

    So whatever works stays accepted. A switch is checked first, since any value would pass for one.
    Only the outer type counts: that a list is a list, and not what it holds.
    """
    declared = {name: _classes(hint) for name, hint in function.__annotations__.items()}
    switches = {name for name, classes in declared.items() if classes == (bool,)}
    positional = function.__code__.co_varnames[: function.__code__.co_argcount]

    def check(name: str, value: object) -> None:
        classes = declared.get(name, (object,))
        if not any(isinstance(value, (each, *_ALSO.get(each, ()))) for each in classes):
            wanted = dict.fromkeys(_WORDS.get(each, f"a {each.__name__}") for each in classes)
            raise InputError(f"{name} must be {' or '.join(wanted)}, not {short_repr(value)}")

    @wraps(function)
    def checked(*args: P.args, **keywords: P.kwargs) -> R:
        for name in switches.intersection(keywords):
            check(name, keywords[name])
        try:
            return function(*args, **keywords)
        except (TypeError, ValueError, AttributeError, LookupError):
            for name, value in (*zip(positional, args, strict=False), *keywords.items()):
                check(name, value)
            raise

    return checked


def _classes(hint: Any) -> tuple[type, ...]:
    origin = get_origin(hint)
    if origin in (Union, UnionType):
        return tuple(each for choice in get_args(hint) for each in _classes(choice))
    if origin is Literal:
        return tuple(map(type, get_args(hint)))
    kind = origin or hint
    return (kind if isinstance(kind, type) and kind is not Any else object,)
