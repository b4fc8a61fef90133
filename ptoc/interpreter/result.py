"""What a finished run tells."""

from collections import Counter
from collections.abc import Sequence
from functools import cached_property
from typing import Any

from xdsl.ir import Operation

from ptoc.dialects.interfaces import is_vector_instruction
from ptoc.interpreter.engine.machine import Launch
from ptoc.interpreter.hazards.findings import Hazard
from ptoc.semantics.floats import Array


class RunResult:
    """The outcome of a launch. The results themselves are in the arrays that it was given."""

    def __init__(self, launch: Launch, returned: Sequence[Any]) -> None:
        self._launch = launch
        self._returned = tuple(returned)
        self.hazards: tuple[Hazard, ...] = launch.log.hazards()
        """What might go differently on a device, in the order found."""

    @cached_property
    def counts(self) -> Counter[str]:
        """How often each op ran, by name, on all cores together."""
        counts: Counter[str] = Counter()
        for op, times in self._executed.items():
            counts[op.name] += times
        return counts

    @property
    def vector_instructions(self) -> int:
        """The vector data instructions that ran: no mask ops, and no bitcasts."""
        return sum(times for op, times in self._executed.items() if is_vector_instruction(op))

    @property
    def ub(self) -> Array:
        """The final bytes of the UB of block 0's first vector core."""
        return self._launch.on_chip("ub", 0).data

    @cached_property
    def _executed(self) -> Counter[Operation]:
        executed: Counter[Operation] = Counter()
        for body, times in self._launch.runs.items():
            executed.update(dict.fromkeys(body.ops, times))
        return executed


class DetailedResult(RunResult):
    """What `verify` needs besides."""

    @property
    def executed(self) -> Counter[Operation]:
        return self._executed

    @property
    def steps(self) -> int:
        return self._launch.steps

    @property
    def trips(self) -> set[tuple[Operation, int]]:
        return self._launch.trips

    @property
    def returned(self) -> tuple[Any, ...]:
        """The results of the function on the first core."""
        return self._returned

    @property
    def reach(self) -> dict[int, int]:
        """For each buffer argument, one past the highest byte touched, even beyond its end."""
        return {position: memory.reach for position, memory in self._launch.buffers.items()}

    @property
    def ubs(self) -> dict[tuple[int, int], Array]:
        """The final UB of every vector core, by block and subblock."""
        launch = self._launch
        owners = {(core.block, core.subblock) for core in launch.cores if core.kind == "vector"}
        owners |= {(block, subblock) for space, block, subblock in launch.memories if space == "ub"}
        return {owner: launch.on_chip("ub", *owner).data for owner in sorted(owners)}

    def free_memories(self) -> None:
        """Does at once what would else wait for the garbage collector. `ubs` and `reach` go too."""
        for memory in self._launch.memories.values():
            # Accesses that are on record still refer to it.
            memory.data, memory.written = memory.data[:0].copy(), None
        self._launch.memories.clear()
        self._launch.buffers.clear()
        self._launch.before_gm_access = None
