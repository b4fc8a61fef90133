"""Turns what a user names into passes: `unroll{factor=4}`, `O3`, an object, or a plug-in's pass."""

import os
import re
import traceback
from collections.abc import Iterable, Mapping
from dataclasses import fields
from functools import cache
from inspect import isabstract
from runpy import run_path
from typing import NamedTuple

from xdsl.passes import ModulePass
from xdsl.utils.arg_spec import ArgSpec, parse_pipeline
from xdsl.utils.exceptions import ArgSpecParseError

from ptoc.passes.manager.registry import LEVELS, PASSES
from ptoc.support.diagnostics import Location
from ptoc.support.errors import InputError

PassLike = str | ModulePass | type[ModulePass]
Plugins = Mapping[str, type[ModulePass]]

_PLUGIN_MODULE = "_plugin"


class Level(NamedTuple):
    """`-O1`, `-O2` or `-O3`."""

    name: str
    number: int


Step = ModulePass | Level


def make_steps(wanted: Iterable[PassLike], plugins: Plugins) -> list[Step]:
    steps: list[Step] = []
    for each in wanted:
        if isinstance(each, ModulePass):
            steps.append(each)
        elif isinstance(each, type) and issubclass(each, ModulePass):
            steps.append(_from_spec(each, ArgSpec(each.name, {})))
        elif isinstance(each, str) and (specs := _parse_specs(each)):
            steps += [_named(spec, plugins) for spec in specs]
        else:
            raise _unknown(each, plugins)
    return steps


def _parse_specs(text: str) -> list[ArgSpec]:
    """The passes of `a,b{option=1}`."""
    try:
        return [spec for part in split_names(text) for spec in parse_pipeline(part)]
    except ArgSpecParseError:
        hint = "write passes as name,name{option=value option=value}"
        raise InputError(f"unknown pass {text!r}: {hint}") from None


def split_names(text: str) -> list[str]:
    """At the commas outside braces. Blanks and dashes before a name do no harm."""
    parts = (part.strip().lstrip("-") for part in re.split(r",(?![^{]*})", text))
    return [part for part in parts if part]


def _named(spec: ArgSpec, plugins: Plugins) -> Step:
    if spec.name in LEVELS:
        if spec.parameters:
            raise InputError(f"'{spec.name}' has no options")
        return Level(spec.name, LEVELS[spec.name])
    if spec.name not in plugins and spec.name not in PASSES:
        raise _unknown(spec.name, plugins)
    return _from_spec(plugins.get(spec.name) or PASSES[spec.name], spec)


def _from_spec(kind: type[ModulePass], spec: ArgSpec) -> ModulePass:
    try:
        return kind.from_spec(spec) if spec.parameters else kind()
    except (TypeError, ValueError):
        options = ", ".join(
            f"{f.name.replace('_', '-')} ({_type_name(f.type)})" for f in fields(kind)
        )
        known = f"its options are {options}" if options else "it has no options"
        raise InputError(f"cannot make the pass '{spec}': {known}") from None


def _type_name(annotation: object) -> str:
    return str(getattr(annotation, "__name__", annotation)).removesuffix(" | None")


def _unknown(name: object, plugins: Plugins) -> InputError:
    return InputError(f"unknown pass {name!r}; the passes are {', '.join([*PASSES, *plugins])}")


@cache
def load_plugins(paths: tuple[str, ...]) -> Plugins:
    """Runs each Python file, and finds the named passes that it defines."""
    found: dict[str, type[ModulePass]] = {}
    for path in dict.fromkeys(paths):
        kinds = dict.fromkeys(filter(_is_plugin_pass, _run_file(path).values()))
        if not kinds:
            raise InputError("this file defines no pass that has a `name`", Location(path))
        for kind in kinds:
            if kind.name in (*LEVELS, *PASSES, *found):
                raise InputError(f"there is a pass named '{kind.name}' already", Location(path))
            found[kind.name] = kind
    return found


def _run_file(path: str) -> dict[str, type[ModulePass]]:
    if not os.path.isfile(path):
        raise InputError("cannot load the plug-in: there is no such file", Location(path))
    try:
        return run_path(path, run_name=_PLUGIN_MODULE)
    except (Exception, SystemExit) as error:
        message = f"cannot load the plug-in: {describe_failure(error)}"
        raise InputError(message, place_of_failure(error, path)) from None


def describe_failure(error: BaseException) -> str:
    return f"{type(error).__name__}: {error.msg if isinstance(error, SyntaxError) else error}"


def place_of_failure(error: BaseException, path: str) -> Location:
    """The last line of a user's file that the error went through."""
    frames = traceback.extract_tb(error.__traceback__)
    lines = [frame.lineno for frame in frames if frame.filename == path]
    line = lines[-1] if lines else getattr(error, "lineno", None)
    return Location(path, line, 1) if line else Location(path)


def _is_plugin_pass(value: object) -> bool:
    return (
        isinstance(value, type)
        and issubclass(value, ModulePass)
        and value.__module__ == _PLUGIN_MODULE
        and isinstance(getattr(value, "name", None), str)
        and not isabstract(value)
    )
