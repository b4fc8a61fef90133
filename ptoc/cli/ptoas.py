"""`ptoc-ptoas ARG...`: `ptoas`'s own command line, with ptoc between its lowering and back end."""

import os
import signal
import sys
from collections.abc import Sequence

from ptoc.cli.guard import guarded
from ptoc.support.errors import Error
from ptoc.toolchain.build import Build, Outcome
from ptoc.toolchain.command_line import CommandLine
from ptoc.toolchain.log import append_to_log
from ptoc.toolchain.ptoas import find_ptoas, is_nested
from ptoc.toolchain.reason import reason_for
from ptoc.toolchain.settings import Settings


def main(argv: Sequence[str] | None = None) -> int:
    # As an exception, a request to stop also ends ptoas and removes the temporary files.
    previous = signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))
    try:
        status = guarded(lambda: _build(sys.argv[1:] if argv is None else argv))
    finally:
        signal.signal(signal.SIGTERM, previous)
    if status < 0:
        _die_of(-status)
    return status


def _build(argv: Sequence[str]) -> int:
    ptoas = find_ptoas(os.environ, sys.argv[0])
    if is_nested(os.environ):
        return ptoas.call(argv).status
    command, settings = CommandLine.parse(argv), Settings.from_environment(os.environ)
    outcome = Build(command, settings, ptoas, lambda: sys.stdin.buffer.read()).run()
    _report(outcome, command, settings)
    return outcome.run.status


def _report(outcome: Outcome, command: CommandLine, settings: Settings) -> None:
    messages = [f"warning: {warning}" for warning in outcome.warnings]
    messages += [f"error: {error}" for error in outcome.errors]
    if settings.log and (entries := [*messages, *outcome.notes]):
        try:
            append_to_log(settings.log, command.input, entries)
        except Error as error:
            if outcome.run.status == 0:
                messages.append(f"warning: {reason_for(error)}")
    sys.stdout.buffer.write(outcome.run.stdout)
    sys.stderr.buffer.write(outcome.run.stderr)
    for message in messages:
        print(f"ptoc-ptoas: {message}", file=sys.stderr)


def _die_of(number: int) -> None:
    """Ends as `ptoas` did, so that the caller sees the same signal."""
    sys.stderr.flush()
    if number != signal.SIGKILL:
        signal.signal(number, signal.SIG_DFL)
    os.kill(os.getpid(), number)
