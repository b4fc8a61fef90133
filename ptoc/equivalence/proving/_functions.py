"""The functions of lanes that terms apply, each taken from an op's description."""

from collections.abc import Callable, Hashable
from functools import lru_cache, partial
from typing import Any

import numpy as np

from ptoc.dialects.pto.constraints import matches_scalar
from ptoc.dialects.pto.types import MaskType, VRegType, element_type
from ptoc.equivalence.proving._terms import Function, Terms, scramble
from ptoc.semantics.control import KEEPS_NAN, saturates
from ptoc.semantics.describe import describe_to_run
from ptoc.semantics.elements import Element, element_of, scalar_from_bits
from ptoc.semantics.floats import UNSIGNED, Array
from ptoc.semantics.form import Form
from ptoc.semantics.kinds import CELLS, NOWHERE, Lanewise, Reduction

APPROXIMATE = ("vexp", "vln", "vexpdif")
"""The device's last bit is not known, so nothing may follow from the interpreter's."""

_SIGNLESS = ("vadd", "vsub", "vmul", "vneg")
"""Unless they saturate, these give the same bits on signed and unsigned lanes."""
_BITWISE: dict[str, Callable[..., Array]] = {
    "and": np.bitwise_and,
    "or": np.bitwise_or,
    "xor": np.bitwise_xor,
}
_MASK = MaskType(4)


def lane_function(terms: Terms, form: Form, ctrl: int, output: int = 0) -> Function:
    """An active lane of a lanewise op. Its arguments are the inputs' lanes, then any scalars."""
    key, form = _identity(form, ctrl)
    return terms.function((key, output), lambda: _lane_function(form, ctrl, output))


def named_function(
    terms: Terms, name: str, element: str, ctrl: int = 0, **properties: str
) -> Function:
    """For an op on two vectors, such as "vadd" on "ui32"."""
    return lane_function(terms, _binary_form(name, element, tuple(properties.items())), ctrl)


@lru_cache(maxsize=256)
def _binary_form(name: str, element: str, properties: tuple[tuple[str, str], ...]) -> Form:
    type_ = element_type(element)
    vector = VRegType(CELLS // element_of(type_).width, type_)
    return Form(name, (vector, vector, _MASK), (_MASK if name == "vcmp" else vector,), properties)


@lru_cache(maxsize=1 << 12)
def _identity(form: Form, ctrl: int) -> tuple[Hashable, Form]:
    """What tells a function from all others, and a form without a scalar if there is one."""
    if form.vector_form != form.name:
        vector, *_, mask = form.operands
        form = Form(form.vector_form, (vector, vector, mask), form.results, form.properties)
    op, clamps = describe_to_run(form), saturates(form, ctrl)
    assert isinstance(op, Lanewise) and isinstance(op.key, tuple)
    key = [
        _signed_name(part) if isinstance(part, str) else part
        for part in op.key
        if part not in ("SAT", "NOSAT", None)
    ]
    if form.name in _SIGNLESS and form.operand(0).integer and not clamps:
        key = [form.name, form.operand(0).width]
    scalars = tuple(form.operands[position] for position in op.scalars)
    keeps_nan = op.reads_ctrl and ctrl & KEEPS_NAN
    return (*key, scalars, clamps, keeps_nan), form


def _signed_name(name: str) -> str:
    return f"s{name}" if name[:1] == "i" and name[1:].isdecimal() else name


def _lane_function(form: Form, ctrl: int, output: int) -> Function:
    op = describe_to_run(form)
    assert isinstance(op, Lanewise)
    whole = partial(op.function, ctrl=ctrl) if op.reads_ctrl else op.function
    scalars = [form.operand(position) for position in op.scalars]

    def on_lanes(*arguments: Any) -> Array:
        results = whole(*arguments)
        return np.asarray(results[output] if len(op.outputs) > 1 else results)

    is_test, width = isinstance(form.results[output], MaskType), op.outputs[output].width
    result = None if is_test else form.result(output)
    function = Function(
        form.name,
        (*(lanes.width for lanes in op.inputs), *(scalar.width for scalar in scalars)),
        width,
        _for_each_scalar(on_lanes, scalars[0], width) if scalars else on_lanes,
        result.format if result and result.width == width else None,
        is_test=is_test,
        is_exact=form.name not in APPROXIMATE,
        commutes=form.traits.commutes,
        form=form,
        ctrl=ctrl,
        output=output,
    )
    if result and function.commutes and not saturates(form, ctrl):
        regroups = form.traits.associative
        if regroups and matches_scalar(element_type(result.name), regroups):
            function.folds = function
    return function


def _for_each_scalar(
    on_lanes: Callable[..., Array], scalar: Element, width: int
) -> Callable[..., Array]:
    """A description takes its scalar as one number, and a term has one in each lane."""

    def compute(*columns: Array) -> Array:
        *lanes, scalars = columns
        results = np.zeros(len(scalars), UNSIGNED[width])
        for bits in np.unique(scalars):
            same, number = scalars == bits, scalar_from_bits(np.array([bits]), scalar)
            results[same] = on_lanes(*(each[same] for each in lanes), number)
        return results

    return compute


def bitwise_function(terms: Terms, name: str, is_test: bool) -> Function:
    """ "and", "or" or "xor", on bytes or on mask bits."""

    def make() -> Function:
        function = Function(name, (1, 1), 1, _BITWISE[name], is_test=is_test, commutes=True)
        function.folds = function
        return function

    return terms.function((name, is_test), make)


def sign_function(terms: Terms) -> Function:
    """The byte that extends a signed number, from its top byte."""
    return terms.function("sign", lambda: Function("sign", (1,), 1, lambda x: (x >> 7) * 0xFF))


def bit_function(terms: Terms) -> Function:
    """A bit of a byte."""
    return terms.function(
        "bit", lambda: Function("bit", (1, 1), 1, lambda x, bit: x >> bit & 1, is_test=True)
    )


def reduction_function(
    terms: Terms, form: Form, ctrl: int, cells: slice, count: int | None
) -> Function:
    """Some `cells` of one group's result.

    With a `count`, the arguments are so many active lanes, in any order. Otherwise they are all of
    the group's lanes, and then their mask bits.
    """
    op, element = describe_to_run(form), form.operand(0)
    assert isinstance(op, Reduction)
    size, width, clamps = op.count // op.groups, cells.stop - cells.start, saturates(form, ctrl)
    whole = partial(op.function, ctrl=ctrl) if op.reads_ctrl else op.function
    places = np.flatnonzero(op.group_of != NOWHERE).reshape(op.groups, -1)[:, cells]

    def compute(*columns: Array) -> Array:
        rows = np.stack(columns, axis=1)
        padded = len(rows) + -len(rows) % op.groups
        data, active = np.zeros((padded, size), element.storage), np.zeros((padded, size), np.bool_)
        data[: len(rows), : count or size] = rows[:, : count or size]
        active[: len(rows), : count or size] = rows[:, size:] if count is None else True
        registers = zip(data.reshape(-1, op.count), active.reshape(-1, op.count), strict=True)
        results = np.concatenate([whole(*each)[places] for each in registers])
        return results.view(UNSIGNED[width])[: len(rows), 0]

    def make() -> Function:
        lanes = (element.width,) * (count or size)
        is_value = cells.start == 0 and width == element.width
        function = Function(
            form.name,
            lanes if count else (*lanes, *(1,) * size),
            width,
            compute,
            element.format if is_value else None,
        )
        if count and is_value and not clamps and (joined_by := form.traits.combined_by):
            function.folds = named_function(terms, joined_by, element.name, ctrl).folds
        return function

    return terms.function((form.name, _signed_name(element.name), clamps, cells.start, count), make)


def bag_function(terms: Terms, count: int) -> Function:
    """Samples of a histogram, each with its mask bit. It stands for all their counts at once."""

    def summary(*columns: Array) -> Array:
        rows = np.stack(columns, axis=1)
        return np.asarray((scramble(rows[:, 0::2]) * rows[:, 1::2]).sum(axis=1))

    return terms.function(
        ("bag", count), lambda: Function("bag", (1, 1) * count, 8, summary, is_exact=False)
    )


def count_function(terms: Terms, name: str) -> Function:
    """What a bag adds to one bin. It is a sum over the samples, and so is its stand-in here."""

    def stand_in(bag: Array, bin_: Array) -> Array:
        return np.asarray((bag * (scramble(bin_) | 1)).astype(np.uint16))

    return terms.function(
        ("count", name), lambda: Function("count", (8, 1), 2, stand_in, is_exact=False)
    )
