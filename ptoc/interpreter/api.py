"""`ptoc.run`."""

from typing import Any

import numpy as np

from ptoc.dialects.api import Source, load
from ptoc.interpreter.hazards.findings import HazardError
from ptoc.interpreter.program import STEP_LIMIT, Program
from ptoc.interpreter.result import RunResult
from ptoc.support.errors import Error
from ptoc.support.signatures import checks_types


@checks_types
def run(
    source: Source,
    *args: Any,
    kernel: str | None = None,
    blocks: int = 1,
    strict: bool = False,
    step_limit: int = STEP_LIMIT,
) -> RunResult:
    """Runs a kernel, with UB zeroed.

    Arrays of any dtype are GM buffers, and are changed in place. Numbers are scalars. `kernel`
    is needed if there are several. Hazards are listed in the result or, with `strict`, raised.
    If the run raises, the arrays are left as they were.
    """
    program = Program(load(source))
    saved = [
        (arg, arg.copy()) for arg in args if isinstance(arg, np.ndarray) and arg.flags.writeable
    ]
    try:
        result = program.launch(args, kernel=kernel, blocks=blocks, step_limit=step_limit)
        if strict and result.hazards:
            raise HazardError(result.hazards)
    except BaseException as error:
        for array, contents in saved:
            array[...] = contents
        if isinstance(error, MemoryError):
            raise Error(f"there is not enough memory to run {blocks} blocks") from None
        raise
    return result
