"""SQL for kernels: the rows of TASK (`t`) that have a row in COMPUTE_TASK_INFO (`c`).

Waits, copies and the second TASK row of a MIX launch have none, so the join leaves them out.
"""

from ptoc.profile.capture import Capture


def kernels_lack(capture: Capture) -> str | None:
    """What keeps this capture from listing its kernels, if anything."""
    return capture.lack("COMPUTE_TASK_INFO", "globalTaskId", "name") or capture.lack(
        "TASK", "globalTaskId", "startNs", "endNs"
    )


def info(capture: Capture, column: str) -> str:
    return capture.field("c", "COMPUTE_TASK_INFO", column)


def task(capture: Capture, column: str) -> str:
    return capture.field("t", "TASK", column)
