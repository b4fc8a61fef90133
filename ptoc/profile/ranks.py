"""Which rank each capture is of, and the choice of one rank or device."""

import re
from collections.abc import Iterator, Sequence
from copy import copy
from pathlib import Path

from ptoc.profile.capture import Capture
from ptoc.profile.folders import run_folder
from ptoc.support.errors import InputError

_RANK_IN_PATH = re.compile(r"(?:rank[_-]?|_profiler_|profiler_info_)(\d{1,6})(?!\d)", re.IGNORECASE)
_RANKS_NAMED = 8


def narrowed(
    captures: Sequence[Capture], rank: int | None, device: int | None
) -> tuple[Capture, ...]:
    """Copies of the captures of this rank that have this device, and see only its rows."""
    chosen = [copy(capture) for capture in captures if rank in (None, capture.rank or 0)]
    if not chosen:
        ranks = _listed([capture.rank or 0 for capture in captures])
        raise InputError(f"the profile has no rank {rank}; it has {ranks}")
    if device is None:
        return tuple(chosen)
    devices = sorted({number for capture in chosen for number in capture.devices})
    if device not in devices:
        raise InputError(f"the profile has no device {device}; it has {devices or 'none'}")
    for capture in chosen:
        capture.device = device
    return tuple(capture for capture in chosen if device in capture.devices)


def number_ranks(captures: Sequence[Capture], top: Path) -> Iterator[str]:
    """Gives each capture its rank, and tells of ranks that are absent or made up."""
    recorded = [recorded_rank(capture) for capture in captures]
    named = [_rank_in_path(capture.paths[0], top) for capture in captures]
    usable = (ranks for ranks in (recorded, named) if len(set(ranks) - {None}) == len(captures))
    ranks = next(usable, None)
    if ranks is None and len(captures) > 1:
        ranks = list(range(len(captures)))
        yield f"the {len(captures)} captures name no distinct ranks, so they are numbered by path"
    for capture, rank in zip(captures, ranks or [None], strict=True):
        capture.rank = rank
    present = {capture.rank or 0 for capture in captures}
    if len(present) > 1 and (absent := set(range(max(present))) - present):
        yield f"no profile of {_listed(sorted(absent))}: the answer leaves it out"


def recorded_rank(capture: Capture) -> int | None:
    if not capture.has("RANK_DEVICE_MAP", "rankId"):
        return None
    [(rank,)] = capture.lookup("SELECT MIN(rankId) FROM RANK_DEVICE_MAP WHERE rankId >= 0")
    return rank if isinstance(rank, int) and rank < 10**6 else None


def _rank_in_path(path: Path, top: Path) -> int | None:
    records = run_folder(path.parent, top).glob("profiler_info_*.json")
    names = [path.name, *(record.name for record in records), *path.relative_to(top).parts[::-1]]
    return next((int(found[1]) for found in map(_RANK_IN_PATH.search, names) if found), None)


def _listed(ranks: Sequence[int]) -> str:
    more = f" and {len(ranks) - _RANKS_NAMED} more" if len(ranks) > _RANKS_NAMED else ""
    return f"rank {', '.join(map(str, ranks[:_RANKS_NAMED]))}{more}"
