"""The sorting unit. A record is 8 bytes: a score in the low four, and an index."""

from collections.abc import Sequence

import numpy as np
from xdsl.ir import Operation

from ptoc.interpreter.engine.actions import Action, Handler
from ptoc.interpreter.engine.machine import Core
from ptoc.interpreter.engine.ports import Port
from ptoc.semantics.accesses import BLOCK
from ptoc.semantics.elements import Element
from ptoc.semantics.floats import Array

_RECORD = 8
_GROUP = 32
_LISTS = 4
_REPEAT_MASK = 0xFF
_VALID_SHIFT = 8
_STOPS_WHEN_EXHAUSTED = 1 << 12


def _descending(records: Array, score: Element) -> Array:
    """The order of each run of records. Ties keep theirs."""
    bits = np.ascontiguousarray(records[..., : score.width]).view(score.storage)[..., 0]
    return np.argsort(-score.decode(bits).astype(np.float64), axis=-1, kind="stable")


def _sort_groups(op: Operation) -> Action:
    out, scores, indices = (Port(op, each, "V", alignment=BLOCK) for each in op.operands[:3])
    width = scores.element.width

    def sort(core: Core, target: int, scores_at: int, indices_at: int, repeats: int) -> None:
        count = (repeats & _REPEAT_MASK) * _GROUP
        if not count:
            return
        records = np.zeros((count // _GROUP, _GROUP, _RECORD), np.uint8)
        records[..., :width] = scores.read(core, scores_at, count * width).reshape(
            -1, _GROUP, width
        )
        records[..., 4:] = indices.read(core, indices_at, count * 4).reshape(-1, _GROUP, 4)
        order = _descending(records, scores.element)
        out.write(core, target, np.take_along_axis(records, order[..., None], axis=1).ravel())

    return sort


def _merge_lists(op: Operation) -> Action:
    out = Port(op, op.operands[0], "V", alignment=BLOCK)
    source = Port(op, op.operands[1], "V", alignment=_RECORD)

    def merge_once(core: Core, target: int, lists: list[tuple[int, int]], stops: bool) -> None:
        records = np.concatenate(
            [source.read(core, address, count * _RECORD) for address, count in lists if count]
        ).reshape(-1, _RECORD)
        counts = np.array([count for _, count in lists])
        order = _descending(records, source.element)
        if stops:
            last_records = (counts.cumsum() - 1)[counts > 0]
            order = order[: np.isin(order, last_records).argmax() + 1]
            taken = np.bincount(np.arange(_LISTS).repeat(counts)[order], minlength=_LISTS)
            core.state["VMS4_SR"] = tuple(taken.tolist())
        out.write(core, target, records[order].ravel())
        core.state["last merge"] = op, core.launch.time

    def merge(core: Core, target: int, *values: int) -> None:
        *pointers, lengths, config = values
        counts = [
            (lengths >> 16 * k & 0xFFFF) * (config >> (_VALID_SHIFT + k) & 1) for k in range(_LISTS)
        ]
        core.state["VMS4_SR"] = (0,) * _LISTS
        size = sum(counts) * _RECORD
        for repeat in range(config & _REPEAT_MASK if size else 0):
            lists = [(at + repeat * size, n) for at, n in zip(pointers, counts, strict=True)]
            merge_once(core, target + repeat * size, lists, bool(config & _STOPS_WHEN_EXHAUSTED))

    return merge


def _merged_counts(op: Operation) -> Action:
    def read(core: Core) -> Sequence[int]:
        merge, time = core.state.get("last merge", (op, 0))
        if time > core.seen.get(core.pipe("V"), 0):
            message = (
                f"'{op.name}' reads the counts of a merge that may be unfinished; "
                "it needs a flag from PIPE_V to PIPE_S"
            )
            core.launch.log.report("race", op, message, (merge, "the merge"))
        counts: Sequence[int] = core.state.get("VMS4_SR", (0,) * _LISTS)
        return counts

    return read


HANDLERS: dict[str, Handler] = {
    "pto.vbitsort": _sort_groups,
    "pto.vmrgsort4": _merge_lists,
    "pto.get_vms4_sr": _merged_counts,
}
