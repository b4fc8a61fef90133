"""The figures by which a pass is steered and scored.

All take the launch: `args`, `blocks` and `chip`. To compare two versions of a kernel, complete
`args` once with `assume_arguments`, and time both with the result.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from xdsl.ir import Operation

from ptoc.analysis.structure import ancestors
from ptoc.cost_model.arguments import (
    Arguments,
    Assumed,
    as_mapping,
    assume_rest,
    bind,
    check_blocks,
    key_of,
)
from ptoc.cost_model.kernel.launch import find_kernels, launch
from ptoc.cost_model.notes import Note
from ptoc.dialects.build import text_of
from ptoc.support.errors import InputError
from ptoc.target.chips import DEFAULT_CHIP, ChipLike, load_chip


def assume_arguments(
    module: Operation, args: Arguments | None = None, blocks: int = 1, kernel: str | None = None
) -> dict[Any, object]:
    """`args`, checked, and with a value for each other scalar that steers a kernel's loops."""
    check_blocks(blocks)
    functions = [function for parts in find_kernels(module, kernel).values() for function in parts]
    bound = bind(functions, args)
    for function in functions:
        assume_rest(function, bound, blocks)
    assumed = {key_of(each): Assumed(bound.known[each] or 0) for each in bound.assumed}
    return {**assumed, **as_mapping(args)}


def kernel_cycles(
    function: Operation,
    *,
    args: Arguments | None = None,
    blocks: int = 1,
    chip: ChipLike = DEFAULT_CHIP,
) -> float:
    """The modelled cycles of a launch of `function`, with its partner if the kernel is mixed.

    It is quicker than `ptoc.cost`, and within about 1% of it: it walks fewer trips of long loops,
    and remembers vecscopes by their content. Raises InputError for a kernel beyond the model.
    """
    *_, module = (function, *ancestors(function))
    name = text_of(function, "sym_name")
    functions = [function] if module is function else find_kernels(module, name)[name or ""]
    bound = bind(functions, args, strict=False)
    for part in functions:
        assume_rest(part, bound, blocks)
    return launch(functions, bound, load_chip(chip), blocks, detailed=False).cycles


@dataclass(frozen=True)
class Measure:
    """A module's kernels, run one after another. Cycles are modelled."""

    cycles: float
    vector_cycles: float
    instructions: Mapping[str, int]
    """Executed, by component. Vector includes predicate ops and barriers."""
    component_cycles: Mapping[str, float]
    """How long each component is active."""
    bottleneck: str
    launch: str = ""
    """The chip, blocks and arguments that it holds for."""
    assumptions: tuple[Note, ...] = ()

    def to_json(self) -> dict[str, object]:
        return {
            "cycles": self.cycles,
            "vector_cycles": self.vector_cycles,
            "instructions": dict(self.instructions),
            "component_cycles": dict(self.component_cycles),
            "bottleneck": self.bottleneck,
            "launch": self.launch,
            "assumptions": [note.to_json() for note in self.assumptions],
        }


def measure(
    module: Operation,
    *,
    args: Arguments | None = None,
    blocks: int = 1,
    chip: ChipLike = DEFAULT_CHIP,
) -> Measure:
    """A module that is beyond the model gets zeros, and the reason as its bottleneck."""
    from ptoc.cost_model.api import model

    try:
        result = model(module, load_chip(chip), args, blocks)
    except InputError as error:
        return Measure(0, 0, {}, {}, f"not modelled: {error.diagnostic.message}")
    return Measure(
        result.cycles,
        result.vector_cycles,
        result.instructions,
        {usage.component: round(usage.active_time, 1) for usage in result.components},
        str(result.diagnosis),
        result.launch,
        result.assumptions,
    )
