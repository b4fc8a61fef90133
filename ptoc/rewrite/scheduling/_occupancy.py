"""How many registers an order needs, and whether an instruction may jump the queue.

An instruction may go early only if the rest, in their reference order, would still fit. So the
scheduler can never corner itself.
"""

from collections.abc import Sequence

import numpy as np

from ptoc.rewrite.scheduling.graph import Node, Register


class Occupancy:
    def __init__(self, reference: Sequence[Node]) -> None:
        self._positions = {node: position for position, node in enumerate(reference, 1)}
        self._readers: dict[Register, list[int]] = {}
        starts = {register: 0 for node in reference for register in node.reads}
        starts |= {register: at for node, at in self._positions.items() for register in node.writes}
        changes = np.zeros((2, len(reference) + 2), np.int32)
        for register, start in starts.items():
            readers = sorted(self._positions[node] for node in register.readers)
            self._readers[register] = (
                [*readers, len(reference) + 1] if register.escapes else readers
            )
            changes[int(register.is_mask), start] += 1
            changes[int(register.is_mask), max([start, *self._readers[register]])] -= 1
        self._live = np.cumsum(changes, axis=1)
        """For vectors and for masks: how many are live after each position."""

    def peaks(self) -> tuple[int, int]:
        vectors, masks = self._live.max(axis=1).tolist()
        return vectors, masks

    def take(self, node: Node, limits: tuple[int, int]) -> bool:
        """Issues `node` now, if that stays within `limits`."""
        position = self._positions[node]
        live = self._live[:, :position].copy()
        for register in node.writes:
            live[int(register.is_mask)] += bool(self._readers[register])
        for register in node.reads:
            readers = self._readers[register]
            if readers[-1] == position:
                live[int(register.is_mask), readers[-2] if len(readers) > 1 else 0 :] -= 1
        kinds = {int(register.is_mask) for register in node.writes}
        if any(live[kind].max() > limits[kind] for kind in kinds):
            return False
        self._live[:, :position] = live
        for register in node.reads:
            self._readers[register].remove(position)
        return True


def frugal_order(nodes: Sequence[Node]) -> list[Node]:
    """Depth first from each store or last result, so that values are made just before use."""
    need: dict[Node, int] = {}
    for node in nodes:
        inputs = sorted((need[earlier] for earlier in node.before), reverse=True)
        need[node] = max((n + rank for rank, n in enumerate(inputs)), default=1)
    order: dict[Node, None] = {}
    pending = [node for node in reversed(nodes) if not node.after or not node.writes]
    while pending:
        waiting = [earlier for earlier in pending[-1].before if earlier not in order]
        if waiting:
            # The hungriest is taken first, and of equals the earliest.
            waiting.sort(key=lambda node: -need[node])
            pending += reversed(waiting)
        else:
            order[pending.pop()] = None
    return list(order)
