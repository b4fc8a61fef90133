"""The figures by which a pass is scored."""

from collections.abc import Mapping
from dataclasses import dataclass

from xdsl.dialects.builtin import ModuleOp

from ptoc.cost_model.api import cost
from ptoc.support.errors import InputError


@dataclass(frozen=True)
class Measure:
    """A module's kernels, run one after another on the default chip. Cycles are modelled."""

    cycles: float
    vector_cycles: float
    instructions: Mapping[str, int]
    """Executed, by component. Vector includes predicate ops and barriers."""
    component_cycles: Mapping[str, float]
    """How long each component is active."""
    bottleneck: str

    def to_json(self) -> dict[str, object]:
        return {
            "cycles": self.cycles,
            "vector_cycles": self.vector_cycles,
            "instructions": dict(self.instructions),
            "component_cycles": dict(self.component_cycles),
            "bottleneck": self.bottleneck,
        }


def measure(module: ModuleOp) -> Measure:
    """A module that is beyond the model gets zeros, and the reason as its bottleneck."""
    try:
        result = cost(module)
    except InputError as error:
        return Measure(0, 0, {}, {}, f"not modelled: {error.diagnostic.message}")
    active = {usage.component: round(usage.active_time, 1) for usage in result.components}
    return Measure(
        result.cycles, result.vector_cycles, result.instructions, active, str(result.diagnosis)
    )
