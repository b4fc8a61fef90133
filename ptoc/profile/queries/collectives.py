"""Collectives, and the rank that the others wait for."""

import re
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from ptoc.profile.capture import Capture, recorded_or, text_of

_CALL_NUMBER = re.compile(r"(?<=_)(_\d+)+$|(_\d+)+$")


class Collective(NamedTuple):
    name: str
    kind: str
    group: str | None
    device: int
    start: int
    end: int


class Place(NamedTuple):
    """One device of one rank."""

    rank: int | None
    device: int

    def __str__(self) -> str:
        return f"device {self.device}" if self.rank is None else f"rank {self.rank}"


def collectives_lack(capture: Capture) -> str | None:
    return capture.lack("COMMUNICATION_OP", "opName", "startNs", "endNs")


def read_collectives(capture: Capture) -> list[Collective]:
    """In order of time. Where the kind is absent, it is the name without its call number."""
    if collectives_lack(capture):
        return []
    kind, group = (
        recorded_or(text_of(capture.field("o", "COMMUNICATION_OP", column)), "NULL")
        for column in ("opType", "groupName")
    )
    device, join = _device_sql(capture)
    rows = capture.query(f"""
        SELECT COALESCE({text_of("o.opName")}, '?') AS name,
          {kind} AS kind,
          {group} AS group_name,
          CAST(COALESCE({device}, {min(capture.devices, default=0)}) AS INTEGER) AS device,
          CAST(o.startNs AS INTEGER) AS start_ns, CAST(o.endNs AS INTEGER) AS end_ns
        FROM COMMUNICATION_OP o{join}
        WHERE end_ns >= start_ns ORDER BY start_ns
    """)
    calls = (
        Collective(name, kind or _CALL_NUMBER.sub("", name), *rest) for name, kind, *rest in rows
    )
    return [call for call in calls if capture.device in (None, call.device)]


def _device_sql(capture: Capture) -> tuple[str, str]:
    """A collective's device, and the join that it takes: older schemas have it only in TASK."""
    linked = capture.has("COMMUNICATION_OP", "connectionId") and capture.has("TASK", "connectionId")
    if capture.has("COMMUNICATION_OP", "deviceId") or len(capture.devices) < 2 or not linked:
        return capture.field("o", "COMMUNICATION_OP", "deviceId"), ""
    tasks = "SELECT connectionId, MIN(deviceId) AS deviceId FROM TASK GROUP BY 1"
    return "t.deviceId", f" LEFT JOIN ({tasks}) t USING (connectionId)"


def delays_caused(calls: Mapping[Place, Sequence[Collective]]) -> Counter[Place]:
    """For how long each rank kept another waiting.

    A collective ends on all ranks at once, so it is shortest on the one that arrives last. This
    needs no common clock.
    """
    lengths: dict[object, dict[Place, int]] = defaultdict(dict)
    for place, collectives in calls.items():
        seen: Counter[object] = Counter()
        for call in collectives:
            seen[call.group, call.name] += 1
            lengths[call.group, call.name, seen[call.group, call.name]][place] = (
                call.end - call.start
            )
    delays: Counter[Place] = Counter()
    for by_place in lengths.values():
        last = min(by_place, key=by_place.__getitem__)
        delays[last] += max(by_place.values()) - by_place[last]
    return +delays
