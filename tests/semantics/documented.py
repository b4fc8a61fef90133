"""The results that Huawei documents for special values, and how to ask ptoc for the same."""

from functools import cache
from pathlib import Path
from typing import NamedTuple

import numpy as np

from ptoc.dialects.pto.isa.conversion import cast_options
from ptoc.dialects.pto.isa.lookup import find_spec
from ptoc.dialects.pto.type_queries import vreg_of
from ptoc.dialects.pto.types import MaskType, VRegType, element_type
from ptoc.semantics import control
from ptoc.semantics.elements import element_of, scalar_from_bits
from ptoc.semantics.evaluate import form_evaluator
from ptoc.semantics.form import Form

SATURATING = control.OVERRIDES | control.INTEGERS_SATURATE
PLAIN = control.OVERRIDES | control.FLOATS_OVERFLOW | control.CASTS_WRAP


class Case(NamedTuple):
    op: str
    """With a comparison's mode, or the number of a result, after a colon."""
    type: str
    result_type: str
    operands: tuple[str, ...]
    saturating: bool
    result: str


@cache
def cases():
    """The rows of special_values.txt. A result that starts with "!" is not followed."""
    found = []
    for line in Path(__file__).with_name("special_values.txt").read_text().splitlines():
        head, _, cells = (part.split() for part in line.rpartition(":"))
        if line[:1].isalpha():
            op, types, columns = head[0], (head[1], head[-1]), cells
        elif line.startswith(" "):
            for last, cell in zip(columns, cells, strict=True):
                results = cell.split("/")
                if cell != ".":
                    found.append(Case(op, *types, (*head, last), False, results[0]))
                    found.append(Case(op, *types, (*head, last), True, results[-1]))
    return found


def element(name):
    return element_of(element_type(name))


@cache
def bits_of(word, type_):
    """One lane that holds a word of the table, such as "min" or "-0"."""
    lane = element(type_)
    if lane.integer is not None:
        limits = np.iinfo(lane.integer)
        return lane.encode(np.array([int({"min": limits.min, "max": limits.max}.get(word, word))]))
    if word in ("min", "max"):
        return np.array([lane.format.largest | lane.format.sign * (word == "min")], lane.storage)
    return lane.encode(np.array([float(word)]))


@cache
def _form(op, type_, result_type):
    name, _, detail = op.partition(":")
    spec, source, target = find_spec(f"pto.{name}"), element_type(type_), element_type(result_type)
    mask = MaskType(min(4, element(type_).width))
    operands = [vreg_of(source) if "vreg" in x.constraint.text else source for x in spec.operands]
    results = [mask if x.constraint.text == "mask" else vreg_of(target) for x in spec.results]
    choices = {key: each.constraint.choices for key, each in spec.properties.items()}
    if name == "vcvt":
        choices = vars(cast_options(source, target))
    elif "cmp_mode" in choices:
        choices = {"cmp_mode": [detail]}
    properties = tuple((key, legal[0]) for key, legal in choices.items() if legal)
    return Form(name, (*operands[:-1], mask), tuple(results), properties)


def interpret(case):
    """The number in lane 0 of the result, with each operand in every lane."""
    form, lane, values = _form(*case[:3]), element(case.type), []
    for type_, word in zip(form.operands[:-1], case.operands, strict=True):
        bits = bits_of(word, case.type)
        vector = bits.repeat(256 // lane.width).view(np.uint8)
        values.append(vector if isinstance(type_, VRegType) else scalar_from_bits(bits, lane))
    state = {"ctrl": SATURATING if case.saturating else PLAIN} if form.reads_ctrl else {}
    results = form_evaluator(form)(*values, np.ones(256, np.bool_), **state)
    result, target = results[case.op.endswith(":1")], element(case.result_type)
    if result.dtype == np.bool_:
        return int(result[0])
    return target.decode(result.view(target.storage))[0].item()


def agrees(number, case):
    """Zeros by sign. The tables give other numbers to five digits or so."""
    lane, word = element(case.result_type), case.result.removeprefix("!")
    documented = lane.decode(bits_of(word, case.result_type))[0].item()
    if isinstance(number, float) and word[-1].isdigit() and documented:
        return abs(number / documented - 1) < 1e-5
    return repr(type(number)(documented)) == repr(number)
