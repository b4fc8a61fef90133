"""SQL for kernels: the rows of TASK (`t`) that have a row in COMPUTE_TASK_INFO (`c`).

Waits, copies and the second TASK row of a MIX launch have none, so the join leaves them out.
"""

from ptoc.profile._capture import Capture
from ptoc.profile._dictionary import CORE_NAMES


def kernels_lack(capture: Capture) -> str | None:
    """What keeps this capture from listing its kernels, if anything."""
    return capture.lack("COMPUTE_TASK_INFO", "globalTaskId", "name") or capture.lack(
        "TASK", "globalTaskId", "startNs", "endNs"
    )


def info(capture: Capture, column: str) -> str:
    return capture.field("c", "COMPUTE_TASK_INFO", column)


def task(capture: Capture, column: str) -> str:
    return capture.field("t", "TASK", column)


def core_kind(core: str) -> str | None:
    """A key of CORE_NAMES, for a task type in any chip's spelling."""
    spelling = core.upper().replace(" ", "_")
    return next((kind for kind, names in CORE_NAMES.items() if spelling in names), None)
