"""Memory peaks, and the operators behind them."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from ptoc.profile.answer import Answer, distinct, make_table, size_text
from ptoc.profile.capture import Capture, all_of, text_of


class _Series(NamedTuple):
    """A table that follows pools of memory over time, and its columns."""

    table: str
    pool: str
    time: str
    allocated: str
    reserved: str | None


class _Peak(NamedTuple):
    rank: int | None
    device: int | None
    source: str
    pool: str | None
    allocated_bytes: int
    reserved_bytes: int | None
    at: int | None
    """When it was first reached. This is not shown."""


class _Holder(NamedTuple):
    """An operator's allocations."""

    rank: int | None
    name: str | None
    at_peak_bytes: int | None
    largest_bytes: int | None
    allocations: int
    total_bytes: int | None


_SERIES = (
    _Series("MEMORY_RECORD", "component", "timestamp", "totalAllocated", "totalReserved"),
    _Series("NPU_OP_MEM", "component", "timestampNs", "totalAllocate", "totalReserve"),
    _Series("NPU_MEM", "type", "timestampNs", "hbm", None),
)
_FRAMEWORK = ("OP_MEMORY", "name", "size", "allocationTime", "releaseTime")
_CANN = ("NPU_OP_MEM", "operatorName", "size", "timestampNs", "addr")


def memory(captures: Sequence[Capture], limit: int | None) -> Answer:
    peaks: list[_Peak] = []
    operators: list[_Holder] = []
    for capture in captures:
        found = [peak for series in _SERIES for peak in _peaks(capture, series)]
        peaks += found
        operators += _operators(capture, _highest(found), limit)
    operators.sort(key=lambda op: (-(op.at_peak_bytes or 0), -(op.largest_bytes or 0)))
    holder = operators[0] if operators and operators[0].at_peak_bytes else None
    advice = holder and f"Free or recompute what {holder.name} holds at the peak."
    return Answer(
        tables=(
            make_table("peaks", "Peaks", _Peak._fields[:-1], (p[:-1] for p in peaks)),
            make_table(
                "operators",
                "Operators, by what they hold at the peak",
                _Holder._fields,
                operators[:limit],
            ),
        ),
        findings=tuple(_findings(_highest(peaks), holder)),
        suggestions=(advice,) if advice else (),
        notes=distinct(note for capture in captures for note in _notes(capture)),
    )


def _peaks(capture: Capture, series: _Series) -> list[_Peak]:
    if not capture.has(series.table, series.allocated):
        return []
    pool, time, allocated, reserved, device = _fields(capture, *series)
    rows = capture.query(f"""
        SELECT device, {text_of("pool")}, MAX(allocated), MAX(reserved),
          MIN(CASE WHEN allocated = peak THEN time END)
        FROM (
          SELECT {device} AS device, {pool} AS pool, CAST({time} AS INTEGER) AS time,
            CAST({allocated} AS INTEGER) AS allocated, CAST({reserved} AS INTEGER) AS reserved,
            MAX(CAST({allocated} AS INTEGER)) OVER (PARTITION BY {device}, {pool}) AS peak
          FROM {series.table} m WHERE {capture.on_device("m", series.table)}
        )
        WHERE allocated IS NOT NULL GROUP BY device, pool ORDER BY device, 3 DESC
    """)
    return [_Peak(capture.rank, device, series.table, *rest) for device, *rest in rows]


def _highest(peaks: Sequence[_Peak]) -> _Peak | None:
    """Among the records that are kept for each allocation, if there are any."""
    exact = [peak for peak in peaks if peak.source != "NPU_MEM"]
    return max(exact or peaks, key=lambda peak: peak.allocated_bytes, default=None)


def _operators(capture: Capture, peak: _Peak | None, limit: int | None) -> list[_Holder]:
    if capture.has(*_FRAMEWORK):
        allocations = _framework_allocations(capture)
    elif capture.has(*_CANN):
        allocations = _cann_allocations(capture)
    else:
        return []
    rows = capture.query(f"""
        WITH allocation AS ({allocations})
        SELECT {text_of("name")} AS name,
          SUM(size * ({_is_live(peak)})) AS at_peak,
          MAX(size) AS largest, COUNT(*) AS allocations, SUM(size) AS total
        FROM allocation GROUP BY 1 ORDER BY at_peak DESC, largest DESC, 1 LIMIT {limit or -1}
    """)
    return [_Holder(capture.rank, *row) for row in rows]


def _is_live(peak: _Peak | None) -> str:
    if peak is None or peak.at is None:
        return "NULL"
    here = f"IFNULL(device = {peak.device}, TRUE)" if isinstance(peak.device, int) else "TRUE"
    return all_of([f"IFNULL(born <= {peak.at}, TRUE)", f"IFNULL(freed > {peak.at}, TRUE)", here])


def _fields(capture: Capture, table: str, *columns: str | None) -> list[str]:
    """SQL for each of the columns, and then for the device."""
    return [capture.field("m", table, name) if name else "NULL" for name in (*columns, "deviceId")]


def _framework_allocations(capture: Capture) -> str:
    name, size, born, freed, device = _fields(capture, *_FRAMEWORK)
    return f"""
          SELECT {name} AS name, CAST({size} AS INTEGER) AS size, {device} AS device,
            CAST({born} AS INTEGER) AS born, CAST({freed} AS INTEGER) AS freed
          FROM OP_MEMORY m WHERE {capture.on_device("m", "OP_MEMORY")}
        """


def _cann_allocations(capture: Capture) -> str:
    """A release is a row of its own, the next at its address. Without types, rows alternate."""
    name, size, time, address, kind, device = _fields(capture, *_CANN, "type")
    return f"""
          SELECT * FROM (
            SELECT {name} AS name, CAST({size} AS INTEGER) AS size, {device} AS device,
              {time} AS born, LEAD({time}) OVER address AS freed,
              {text_of(kind)} AS kind, ROW_NUMBER() OVER address AS position
            FROM NPU_OP_MEM m WHERE {capture.on_device("m", "NPU_OP_MEM")}
            WINDOW address AS (PARTITION BY {device}, {address} ORDER BY {time})
          )
          WHERE CASE kind WHEN 'allocate' THEN TRUE WHEN 'release' THEN FALSE ELSE position % 2 END
        """


def _findings(peak: _Peak | None, holder: _Holder | None) -> Iterator[str]:
    if peak:
        yield f"The peak is {size_text(peak.allocated_bytes)}, in {peak.pool or peak.source}."
    if holder:
        held = size_text(holder.at_peak_bytes or 0)
        yield f"Of the allocations on record, {holder.name} holds most then: {held}."


def _notes(capture: Capture) -> Iterator[str | None]:
    if not capture.has("MEMORY_RECORD", "totalAllocated"):
        yield from (capture.lack(series.table, series.allocated) for series in _SERIES)
    if not capture.has(*_CANN):
        yield capture.lack(*_FRAMEWORK)
