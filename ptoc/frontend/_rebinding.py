"""Catches `x = x + 1` in a loop. The body is traced once, so each trip would see the first `x`."""

import dis
import inspect
import re
from collections.abc import Iterator
from types import FrameType

from ptoc.frontend._places import refusal, user_frames

_ACCESS = re.compile(r"(LOAD|STORE)_(?:FAST|DEREF)(?!_AND_CLEAR)")


class RebindingCheck:
    """Made as a `for` statement takes its first item, and run when it asks for the next."""

    def __init__(self) -> None:
        self._watched = [
            (frame, name, frame.f_locals[name])
            for frame in _looping_frames()
            for name in _read_first(frame)
            if name in frame.f_locals
        ]

    def run(self) -> None:
        for frame, name, old in self._watched:
            if frame.f_locals.get(name, old) is not old:
                raise refusal(
                    f"this loop changes '{name}', but its body is traced only once; "
                    f"write `{name} = Variable(...)` before it, and use `{name}.value`"
                )


def _looping_frames() -> Iterator[FrameType]:
    """The caller of `loop`. If that is a generator, the `for` over it has part of the body too."""
    for frame in user_frames():
        yield frame
        if not frame.f_code.co_flags & inspect.CO_GENERATOR:
            return


def _read_first(frame: FrameType) -> list[str]:
    """The locals that the loop's body reads before it writes them."""
    first_access: dict[str, str] = {}
    for instruction in _loop_body(frame):
        # Newer Pythons fuse two accesses into one instruction.
        names = (
            instruction.argval if isinstance(instruction.argval, tuple) else [instruction.argval]
        )
        for access, name in zip(_ACCESS.findall(instruction.opname), names, strict=False):
            first_access.setdefault(name, access)
    return [name for name, access in first_access.items() if access == "LOAD"]


def _loop_body(frame: FrameType) -> Iterator[dis.Instruction]:
    end = -1
    for instruction in dis.get_instructions(frame.f_code):
        if instruction.offset == frame.f_lasti and instruction.opname == "FOR_ITER":
            end = instruction.argval
        elif instruction.offset < end:
            yield instruction
