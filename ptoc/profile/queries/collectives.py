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
    size: int | None = None
    """In bytes, of the elements that the call names."""
    ranks: int | None = None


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
          CAST(o.startNs AS INTEGER) AS start_ns, CAST(o.endNs AS INTEGER) AS end_ns,
          {_size_sql(capture)}
        FROM COMMUNICATION_OP o{join}
        WHERE end_ns >= start_ns ORDER BY start_ns
    """)
    calls = (
        Collective(
            *(name, kind or _CALL_NUMBER.sub("", name), group, device, start, end),
            size=_size(count, data_type),
            ranks=ranks,
        )
        for name, kind, group, device, start, end, count, data_type, ranks in rows
    )
    return [call for call in calls if capture.device in (None, call.device)]


def _size_sql(capture: Capture) -> str:
    count, key, ranks = (
        capture.field("o", "COMMUNICATION_OP", name) for name in ("count", "dataType", "rankSize")
    )
    has_types = capture.has("ENUM_HCCL_DATA_TYPE", "id", "name")
    data_type = f"(SELECT name FROM ENUM_HCCL_DATA_TYPE WHERE id = {key})" if has_types else "NULL"
    return f"CAST({count} AS INTEGER), {data_type}, CAST({ranks} AS INTEGER)"


def _size(count: int | None, data_type: object) -> int | None:
    """A type's first number is its width: BFP16, INT8, FP8E4M3."""
    bits = re.search(r"\d{1,3}", str(data_type))
    return count * int(bits[0]) // 8 if bits and count and count > 0 else None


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
