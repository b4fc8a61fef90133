"""Orders instructions as an ideal core would issue them, the longest chains first."""

from collections import defaultdict
from collections.abc import Sequence

from ptoc.rewrite.scheduling._occupancy import Occupancy
from ptoc.rewrite.scheduling.graph import Node
from ptoc.target.tables import OpTiming

_MOST_REFUSALS = 3


def issue_order(reference: Sequence[Node], limits: tuple[int, int], patience: float) -> list[Node]:
    """`reference` must fit `limits`. Each place in it is worth `patience` cycles of priority."""
    heights: dict[Node, int] = {}
    for node in reversed(reference):
        chains = (delay + heights[later] for later, delay in node.after.items())
        heights[node] = max(chains, default=node.timing.latency)
    rank = {node: (patience * at - heights[node], at) for at, node in enumerate(reference)}
    occupancy, ports = Occupancy(reference), _Ports()
    waits = {node: len(node.before) for node in reference}
    earliest = dict.fromkeys(reference, 0)
    ready = [node for node in reference if not node.before]
    order: list[Node] = []
    now = 0
    while ready:
        due = sorted((node for node in ready if earliest[node] <= now), key=rank.__getitem__)
        first = min(ready, key=lambda node: rank[node][1])
        refusals, busy = 0, set()
        for node in due:
            # With no register to spare, the first in the reference order is the one that must fit.
            if id(node.timing) in busy or (
                refusals >= _MOST_REFUSALS and node.writes and node is not first
            ):
                continue
            if not (slots := ports.free(node.timing, now)):
                busy.add(id(node.timing))
                continue
            if not occupancy.take(node, limits):
                refusals += 1
                continue
            ports.take(slots, now)
            order.append(node)
            ready.remove(node)
            for later, delay in node.after.items():
                earliest[later] = max(earliest[later], now + delay)
                waits[later] -= 1
                if not waits[later]:
                    ready.append(later)
        now = max(now + 1, min((earliest[node] for node in ready), default=0))
    return order


_Slots = tuple[tuple[tuple[str, int], int], ...]
"""Resources, each with the cycles for which it is held."""


class _Ports:
    """Two compute ports with their units, and two ways into UB, of which one can store."""

    def __init__(self) -> None:
        self._free_at: dict[tuple[str, int], int] = defaultdict(int)

    def free(self, timing: OpTiming, now: int) -> _Slots:
        for lane in (0,) if timing.port in ("port0", "store") else (1, 0):
            if timing.computes:
                slots: _Slots = (
                    (("port", lane), 1),
                    ((f"unit {timing.unit}", lane), timing.interval),
                )
            else:
                slots = ((("ub", lane), timing.interval),)
            if all(self._free_at[resource] <= now for resource, _ in slots):
                return slots
        return ()

    def take(self, slots: _Slots, now: int) -> None:
        for resource, cycles in slots:
            self._free_at[resource] = now + cycles
