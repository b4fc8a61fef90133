"""Gives flags to a kernel that was written without any."""

from dataclasses import dataclass

from xdsl.ir import Operation

from ptoc.analysis.memory.tasks import BlockedError
from ptoc.dialects.location import location_of
from ptoc.rewrite.context import PassContext
from ptoc.rewrite.passes import KernelPass
from ptoc.rewrite.sync.emit import synchronize
from ptoc.support.errors import InputError


@dataclass(frozen=True)
class InsertSync(KernelPass):
    """Give a kernel the flags and barriers that make its pipes keep to program order."""

    name = "insert-sync"
    orders_accesses = True

    def run_on(self, kernel: Operation, cx: PassContext) -> None:
        try:
            found = synchronize(cx, in_program_order=True)
        except BlockedError as error:
            raise InputError(
                f"--insert-sync cannot order this '{error.op.name}': {error.reason}",
                location_of(error.op),
            ) from None
        cx.editor.remark(kernel, f"synchronized with {found}")
