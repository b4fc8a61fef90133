"""`ops`: a Python function for every op in the dialect's tables."""

from collections.abc import Callable, Mapping, Sequence
from difflib import get_close_matches
from numbers import Integral
from typing import Any

from ptoc.dialects.pto.isa.tables import SPECS
from ptoc.dialects.pto.spec import Field, OpSpec
from ptoc.frontend._control import inside
from ptoc.frontend._elements import Type, resolve
from ptoc.frontend._emit import add_op
from ptoc.frontend._places import refusal
from ptoc.frontend._scalars import Operand
from ptoc.frontend._values import unwrap, wrap
from ptoc.frontend.kernels import simt_function
from ptoc.support.errors import InputError

_SPECS = {
    name.removeprefix("pto.").replace(".", "_"): spec
    for name, spec in SPECS.items()
    if name.startswith("pto.")
}


class UnknownOpError(InputError, AttributeError):
    """Also an AttributeError, so that `hasattr(ops, name)` works."""


class Ops:
    """`ops.vadd(a, b)` emits `pto.vadd`. `help(ops.vadd)` lists its operands and properties."""

    def __getattr__(self, name: str) -> Callable[..., Any]:
        if name not in _SPECS:
            hint = "".join(f"; did you mean {near}?" for near in get_close_matches(name, _SPECS, 1))
            error = refusal(f"there is no op '{name}'{hint}").diagnostic
            raise UnknownOpError(error.message, error.location, error.notes)
        return _function(name, _SPECS[name])

    def __dir__(self) -> list[str]:
        return list(_SPECS)


ops = Ops()


def _function(name: str, spec: OpSpec) -> Callable[..., Any]:
    def function(
        *arguments: Any, to: Type | None = None, post_update: bool = False, **named: Any
    ) -> Any:
        return _call(spec, _bind(spec, arguments, named), to, post_update)

    function.__name__ = function.__qualname__ = name
    function.__doc__ = _describe(spec)
    return function


def _bind(spec: OpSpec, arguments: Sequence[Any], named: Mapping[str, Any]) -> dict[str, Any]:
    """Strings go to the properties in order, and all else to the operands."""
    operands, properties = iter([field.name for field in spec.operands]), iter(spec.properties)
    known = [*(field.name for field in spec.operands), *spec.properties]
    takes = f"it takes {', '.join(known) or 'nothing'}"
    bound = dict(named)
    for argument in arguments:
        name = next(properties if isinstance(argument, str) else operands, None)
        if name is None:
            raise refusal(f"'{spec.name}' op has too many arguments; {takes}")
        if name in bound:
            raise refusal(f"'{spec.name}' op is given '{name}' twice")
        bound[name] = argument
    for name in named:
        if name not in known:
            raise refusal(f"'{spec.name}' op has no '{name}'; {takes}")
    return {name: value for name, value in bound.items() if value is not None}


def _call(spec: OpSpec, bound: Mapping[str, Any], to: Type | None, post_update: bool) -> Any:
    operands = {f.name: _group(f, bound[f.name]) for f in spec.operands if f.name in bound}
    properties = {name: _plain(bound[name]) for name in spec.properties if name in bound}
    if post_update and not any(field.optional for field in spec.results):
        raise refusal(f"'{spec.name}' op has no post-update form")
    if callable(callee := properties.get("callee")):
        properties["callee"] = simt_function(callee, operands.get("args", ()))
    op = add_op(spec, operands, properties, None if to is None else resolve(to), post_update)
    if spec.region:
        return inside(op, is_isolated=spec.region == "isolated")
    results = tuple(map(wrap, op.results))
    return results if len(results) > 1 else next(iter(results), None)


def _plain(value: Any) -> Any:
    """Python's integer for one of NumPy's."""
    return int(value) if isinstance(value, Integral) and not isinstance(value, int) else value


def _group(field: Field, given: Any) -> list[Operand]:
    is_many = field.variadic and isinstance(given, list | tuple)
    return [unwrap(each) for each in (given if is_many else [given])]


def _describe(spec: OpSpec) -> str:
    def line(field: Field) -> str:
        kind = f"like {field.like}" if field.like else field.constraint.description()
        arity = " (a list)" if field.variadic else " (optional)" * field.optional
        return f"{field.name}: {kind}{arity}"

    properties = [
        f"{name}: {each.constraint.description()}"
        + " (optional)" * (each.optional or each.default is not None)
        for name, each in spec.properties.items()
    ]
    sections = {
        "Operands": list(map(line, spec.operands)),
        "Properties": properties,
        "Results": list(map(line, spec.results)),
    }
    listed = ("\n    ".join([f"{title}:", *lines]) for title, lines in sections.items() if lines)
    return "\n".join([f"Emits {spec.name}.", *listed])
