"""Ops with no simpler form: mask generators, index generators and run-time permutations."""

from functools import cache

import numpy as np
from xdsl.ir import Operation

from ptoc.semantics.arithmetic import computes, lane_maker
from ptoc.semantics.casts import sign_unpack
from ptoc.semantics.execute import executor
from ptoc.semantics.floats import Array, quietly
from ptoc.semantics.form import CELL, Describer, Form, frozen, lane_starts
from ptoc.semantics.kinds import CELLS, Semantics, Whole
from ptoc.semantics.moves import zero_unpack


@cache
def first_lanes(count: int, width: int) -> Array:
    """The mask of the first `count` lanes of `width` bytes."""
    return frozen((CELL % width == 0) & (count * width > CELL))


def _pattern(form: Form) -> Whole | None:
    width, pattern = form.lane_width, form.get("pattern", "").removeprefix("PAT_")
    lanes = CELLS // width
    counts = {"ALL": lanes, "ALLF": 0, "H": lanes // 2, "Q": lanes // 4}
    if pattern in counts:
        mask = first_lanes(counts[pattern], width)
    elif pattern in ("M3", "M4"):
        mask = frozen(CELL % (width * int(pattern[1])) == 0)
    elif pattern.startswith("VL") and pattern[2:].isdecimal():
        mask = first_lanes(min(int(pattern[2:]), lanes), width)
    else:
        return None
    return Whole(lambda: (mask,))


def _tail(form: Form) -> Whole:
    """The count is unsigned, so a negative one makes every lane active."""
    width = form.lane_width
    lanes = CELLS // width
    return Whole(lambda count: (first_lanes(min(count, lanes), width), max(count - lanes, 0)))


def _tail_of_iteration(form: Form) -> Whole:
    width = form.lane_width
    lanes = CELLS // width
    return Whole(
        lambda done, count: (first_lanes(min(max(count - done * lanes, 0), lanes), width),)
    )


def counting_steps(form: Form) -> Array:
    """What `vci` adds to its scalar in each lane. Descending, it ends at the scalar."""
    steps = CELL[: CELLS // form.result().width]
    return steps[::-1] if form.get("order") == "DESC" else steps


def _indices(form: Form) -> Whole | None:
    element = form.result()
    to_lane = lane_maker(form.operand(0), element)
    steps = counting_steps(form)

    @quietly
    def function(start: object) -> tuple[Array]:
        return (element.encode(element.decode(to_lane(start)) + steps).view(np.uint8),)

    return Whole(function) if computes(element) else None


def _permute(form: Form) -> Whole:
    """An index past the last lane wraps around."""
    storage = form.result().storage

    def function(vector: Array, indices: Array) -> tuple[Array]:
        lanes = vector.view(storage)
        return (lanes[indices.view(storage) & (len(lanes) - 1)].view(np.uint8),)

    return Whole(function, permutes=True)


def _squeeze(form: Form) -> Whole:
    bits = lane_starts(form.lane_width)

    def function(vector: Array, mask: Array) -> tuple[Array]:
        kept, result = vector[mask[bits]], np.zeros(CELLS, np.uint8)
        result[: len(kept)] = kept
        return (result,)

    return Whole(function, permutes=True)


def paired_squeeze(store: Operation) -> Operation | None:
    """The `vsqz` that gives a `vstur` its length. If there is none, the last one that ran does."""
    owner = store.operands[1].owner
    return owner if isinstance(owner, Operation) and owner.name == "pto.vsqz" else None


def _count_before(form: Form) -> Whole:
    element = form.result()

    def function(vector: Array, mask: Array) -> tuple[Array]:
        active = mask[:: element.width]
        return ((active.cumsum() - active).astype(element.storage).view(np.uint8),)

    return Whole(function)


def _copy(form: Form) -> Whole:
    """`vmov` is there to take a register, so it is no move that a pass could see through."""
    bits = lane_starts(form.lane_width)
    return Whole(
        lambda vector, mask=None: (vector if mask is None else vector * mask[bits],), permutes=True
    )


def _unpack(form: Form) -> Semantics:
    """The half is an operand. Where that is a constant, the form holds it as `part`."""
    make, width = sign_unpack if form.name == "vsunpack" else zero_unpack, form.operand(0).width
    if form.get("part") is not None:
        return make(width, form.get("part") & 1)
    halves = [executor(make(width, half), form) for half in (0, 1)]
    return Whole(lambda vector, half: halves[half & 1](vector, half), permutes=make is zero_unpack)


def _sized(name: str, describer: Describer) -> dict[str, Describer]:
    return {f"{name}_b{bits}": describer for bits in (8, 16, 32)}


WHOLES: dict[str, Describer] = {
    **_sized("pset", _pattern),
    **_sized("pge", _pattern),
    **_sized("plt", _tail),
    **_sized("pltm", _tail_of_iteration),
    **dict.fromkeys(("vsunpack", "vzunpack"), _unpack),
    "vci": _indices,
    "vselr": _permute,
    "vsqz": _squeeze,
    "vusqz": _count_before,
    "vmov": _copy,
}
