"""A module that is ready to be launched, any number of times."""

from collections.abc import Callable, Sequence
from difflib import get_close_matches
from typing import Any

import numpy as np
from xdsl.dialects.builtin import ModuleOp
from xdsl.ir import Operation

from ptoc.dialects.location import location_of
from ptoc.interpreter._control import Bodies
from ptoc.interpreter.arguments import Binding
from ptoc.interpreter.engine.actions import Running
from ptoc.interpreter.engine.machine import Core, Launch, Observer
from ptoc.interpreter.hazards.memory import Memory, Touch, on_chip_sizes
from ptoc.interpreter.kernels import Kernel, entry_points, functions_of
from ptoc.interpreter.ops.signals import deadlock, drain
from ptoc.interpreter.result import DetailedResult
from ptoc.semantics.floats import Array
from ptoc.support.collector import rare_collections
from ptoc.support.errors import InputError

STEP_LIMIT = 20_000_000
MOST_BLOCKS = 4096


class Program:
    """Ops are prepared as they are first reached, so the module must not change meanwhile."""

    def __init__(self, module: ModuleOp) -> None:
        self.module = module
        self._functions = functions_of(module)
        self.kernels = entry_points(module, self._functions)
        self._bodies = Bodies()

    def kernel(self, name: str | None = None) -> Kernel:
        """The function of that name, or the only kernel."""
        if name is None and len(self.kernels) == 1:
            return next(iter(self.kernels.values()))
        if isinstance(name, str) and name.removeprefix("@") in self._functions:
            return self._functions[name.removeprefix("@")]
        listed = ", ".join(self.kernels)
        if not self.kernels:
            message = "there is no kernel to run"
        elif name is None:
            message = f"there are several kernels, so name one of them: {listed}"
        else:
            close = get_close_matches(str(name), self.kernels, n=1)
            hint = f"did you mean {close[0]}?" if close else f"there is: {listed}"
            message = f"there is no kernel named '{name}'; {hint}"
        raise InputError(message, location_of(self.module))

    def launch(
        self,
        arguments: Sequence[Any],
        *,
        kernel: str | None = None,
        blocks: int = 1,
        ub: Array | None = None,
        step_limit: int = STEP_LIMIT,
        observer: Observer | None = None,
        run_misaligned: bool = False,
        strict_flags: bool = False,
        before_gm_access: Callable[[Memory, Touch], None] | None = None,
    ) -> DetailedResult:
        """Changes the arrays in place. Every UB starts as `ub`, which still counts as unwritten.

        With `run_misaligned`, a misaligned vector load or store takes the bytes that it names, and
        is a hazard instead of a fault. `before_gm_access` may fill a buffer as it is reached. With
        `strict_flags`, a set is also a hazard if nothing makes it follow the flag's last wait.
        """
        if not isinstance(blocks, int | np.integer) or not 1 <= blocks <= MOST_BLOCKS:
            raise InputError(
                f"the number of blocks must be from 1 to {MOST_BLOCKS}, not {blocks!r}"
            )
        if not isinstance(step_limit, int | np.integer):
            raise InputError(f"the step limit must be a whole number, not {step_limit!r}")
        chosen = self.kernel(kernel)
        binding = Binding(chosen, arguments)
        sizes = on_chip_sizes(chosen.architecture)
        launch = Launch(int(blocks), sizes, step_limit, ub, observer, binding.buffers)
        launch.runs_misaligned, launch.before_gm_access = run_misaligned, before_gm_access
        launch.strict_flags = strict_flags
        launch.cores = [
            Core(launch, kind, block, subblock, count)
            for block in range(blocks)
            for kind, count in chosen.cores_per_block.items()
            for subblock in range(count)
        ]
        for core in launch.cores:
            core.ctrl = chosen.ctrl[core.kind]
        streams = {core: self._stream(core, chosen, binding.values) for core in launch.cores}
        try:
            with np.errstate(all="ignore"), rare_collections():
                returned = _interleave(streams)
        except RecursionError:
            message = "calls and regions are nested too deeply to run"
            raise InputError(message, location_of(chosen.function)) from None
        binding.write_back()
        return DetailedResult(launch, returned[launch.cores[0]])

    def _stream(self, core: Core, kernel: Kernel, values: Sequence[Any]) -> Running:
        results = yield from self._bodies.of(kernel.functions[core.kind].body).run(core, {}, values)
        yield from drain(core)
        for value in results:
            core.flow.stored(kernel.function, value)
        core.accesses.judge_loads()
        core.syncs.finish()
        return results


def _interleave(streams: dict[Core, Running]) -> dict[Core, Sequence[Any]]:
    """Runs each core in turn until it blocks, and gives what each one's function returned."""
    launch = next(iter(streams)).launch
    returned: dict[Core, Sequence[Any]] = {}
    blocked: dict[Core, Operation | None] = {}

    def advance(core: Core, forced: bool) -> bool:
        before = (launch.steps, launch.signals_taken, blocked.get(core))
        try:
            blocked[core] = streams[core].send(forced) if core in blocked else next(streams[core])
        except StopIteration as finished:
            returned[core] = finished.value
            del streams[core]
            return True
        return before != (launch.steps, launch.signals_taken, blocked[core])

    while streams:
        moved = [advance(core, False) for core in list(streams)]
        if not any(moved) and not any(advance(core, True) for core in list(streams)):
            raise deadlock({core: op for core in streams if (op := blocked[core]) is not None})
    return returned
