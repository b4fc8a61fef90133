"""Finds the description of a vector or mask op."""

from collections.abc import Callable, Hashable
from dataclasses import replace
from functools import lru_cache
from typing import Any

from xdsl.dialects.builtin import IntegerAttr, StringAttr
from xdsl.ir import Attribute, Operation, OpResult

from ptoc.dialects.build import text_of
from ptoc.dialects.interfaces import has_unknown_option
from ptoc.semantics.accesses import ACCESSES, UNSETTLED_DISTS
from ptoc.semantics.arithmetic import ARITHMETIC
from ptoc.semantics.casts import CASTS
from ptoc.semantics.control import saturates
from ptoc.semantics.form import Describer, Form, Properties
from ptoc.semantics.kinds import Access, Lanewise, Move, Reduction, Semantics, Whole
from ptoc.semantics.moves import MOVES
from ptoc.semantics.reductions import REDUCTIONS
from ptoc.semantics.wholes import WHOLES

DESCRIBERS: dict[str, Describer] = {
    f"pto.{name}": describer
    for table in (MOVES, ARITHMETIC, CASTS, REDUCTIONS, ACCESSES, WHOLES)
    for name, describer in table.items()
}


_UNPACKS = ("pto.vzunpack", "pto.vsunpack")
_MOST_REMEMBERED = 1 << 14
_remembered: dict[Hashable, tuple[Semantics | None, list[Attribute]]] = {}
"""By the identity of attributes, which is quick to hash. Each entry keeps its own alive."""


def describe(op: Operation) -> Semantics | None:
    """What `op` does to bytes. None for scalar ops, and for all that a pass must leave alone."""
    if op.name not in DESCRIBERS or has_unknown_option(op):
        return None
    if op.name in _UNPACKS:
        return _describe_anew(op)
    attributes = [value.type for value in (*op.operands, *op.results)]
    attributes += op.properties.values()
    key = (op.name, len(op.results), *op.properties, *map(id, attributes))
    if (entry := _remembered.get(key)) is None:
        if len(_remembered) >= _MOST_REMEMBERED:
            _remembered.clear()
        entry = _remembered[key] = _describe_anew(op), attributes
    return entry[0]


def _describe_anew(op: Operation) -> Semantics | None:
    types = tuple(op.operand_types), tuple(op.result_types)
    return describe_form(op.name, *types, properties_of(op))


@lru_cache(maxsize=1 << 14)
def describe_form(
    name: str,
    operand_types: tuple[Attribute, ...],
    result_types: tuple[Attribute, ...],
    properties: Properties = (),
) -> Semantics | None:
    """The same, for an op that need not exist. The types must be ones that its verifier accepts.

    `vzunpack` and `vsunpack` take their half, 0 or 1, as the property `part`.
    """
    form = Form(name.removeprefix("pto."), operand_types, result_types, properties)
    if name not in DESCRIBERS or form.get("dist", "").startswith(UNSETTLED_DISTS):
        return None
    return describe_to_run(form)


@lru_cache(maxsize=1 << 14)
def describe_to_run(form: Form) -> Semantics | None:
    """Also covers the modes whose meaning is ptoc's best reading of the manual."""
    describer = DESCRIBERS[f"pto.{form.name}"]
    plain = describer(form)
    if plain is None or isinstance(plain, Move | Access) or plain.reads_ctrl or not form.reads_ctrl:
        return plain

    @lru_cache(maxsize=4)
    def function_under(ctrl: int) -> Callable[..., Any]:
        chosen = describer(replace(form, saturating=True)) if saturates(form, ctrl) else plain
        assert isinstance(chosen, Lanewise | Reduction | Whole)
        return chosen.function

    return replace(
        plain, function=lambda *values, ctrl=0: function_under(ctrl)(*values), reads_ctrl=True
    )


def form_of(op: Operation) -> Form:
    name = op.name.removeprefix("pto.")
    return Form(name, tuple(op.operand_types), tuple(op.result_types), properties_of(op))


def properties_of(op: Operation) -> Properties:
    """The properties that `describe_form` takes for `op`."""
    pairs: list[tuple[str, str | int]] = []
    for key, value in op.properties.items():
        if isinstance(value, IntegerAttr):
            pairs.append((key, value.value.data))
        elif text := value.data if isinstance(value, StringAttr) else text_of(op, key):
            pairs.append((key, _short_token(key, text)))
    if op.name in _UNPACKS:
        half = op.operands[1]
        if isinstance(half, OpResult) and half.op.name == "arith.constant":
            value = half.op.properties["value"]
            if isinstance(value, IntegerAttr):
                pairs.append(("part", value.value.data))
    return tuple(sorted(pairs))


def _short_token(key: str, text: str) -> str:
    """PTOAS also reads long spellings, such as `ROUND_R` and `RS_ENABLE`."""
    if key == "sat":
        return {"RS_ENABLE": "SAT", "RS_DISABLE": "NOSAT"}.get(text, text)
    return text.removeprefix("ROUND_").removeprefix("PART_")
