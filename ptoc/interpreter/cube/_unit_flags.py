"""Unit flags: the matrix unit and FixPipe hand L0C to each other without `set_flag`."""

from ptoc.interpreter.engine.machine import Core
from ptoc.interpreter.hazards.memory import Clock
from ptoc.interpreter.ops.signals import merge

CHECK_ONLY, CHECK_AND_CHANGE = 2, 3
MODES = {
    "check_only": CHECK_ONLY,
    "check_and_set": CHECK_AND_CHANGE,
    "check_and_clear": CHECK_AND_CHANGE,
}


def wait_for_unit(core: Core, mode: int, pipe: str, other: str, address: int) -> None:
    """Before an access: `pipe` learns all that `other` had done when it passed this tile on."""
    if mode >= CHECK_ONLY:
        merge(core.pipe(pipe).seen, _handovers(core, other).get(address, {}))


def pass_unit_on(core: Core, mode: int, pipe: str, address: int) -> None:
    if mode == CHECK_AND_CHANGE:
        own = core.pipe(pipe)
        _handovers(core, pipe)[address] = {**own.seen, own: own.last_access}


def _handovers(core: Core, pipe: str) -> dict[int, Clock]:
    clocks: dict[int, Clock] = core.state.setdefault(f"unit flags of {pipe}", {})
    return clocks
