"""Modelled timelines in the Trace Event format, which Perfetto and chrome://tracing open."""

import json
from collections.abc import Iterator, Mapping

from ptoc.cost_model.results import Cost
from ptoc.cost_model.roofline import COMPONENTS

Event = dict[str, object]


def trace_json(costs: Mapping[str, Cost]) -> str:
    """A process for each core of each labelled cost, and a thread for each component."""
    processes: dict[str, int] = {}
    events = [event for label, cost in costs.items() for event in _events(label, cost, processes)]
    return json.dumps({"traceEvents": events, "displayTimeUnit": "ns"}) + "\n"


def _events(label: str, cost: Cost, processes: dict[str, int]) -> Iterator[Event]:
    details = cost._details
    remark = "modelled, long loops shortened" if details.shortened else "modelled"
    threads = set()
    for span in details.spans:
        process = f"{label}: {span.core} ({remark})"
        if process not in processes:
            processes[process] = len(processes) + 1
            yield _name("process_name", process, processes[process], 0)
        pid, tid = processes[process], COMPONENTS.index(span.component) + 1
        if (pid, tid) not in threads:
            threads.add((pid, tid))
            yield _name("thread_name", span.component, pid, tid)
        # Both ends are rounded to the viewer's nanoseconds, so that neighbours never overlap.
        start, end = (round(time / details.clock_mhz, 3) for time in (span.start, span.end))
        yield {
            "ph": "X",
            "name": span.name,
            "cat": "wait" if span.waiting else "work",
            "pid": pid,
            "tid": tid,
            "ts": start,
            "dur": round(end - start, 3),
            "args": {"line": span.line, "cycles": round(span.end - span.start, 1)},
        }


def _name(kind: str, name: str, pid: int, tid: int) -> Event:
    return {"ph": "M", "name": kind, "pid": pid, "tid": tid, "args": {"name": name}}
