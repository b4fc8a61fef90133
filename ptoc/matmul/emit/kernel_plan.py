"""What the emitted kernels need to know of a plan."""

from dataclasses import dataclass

from ptoc.matmul.model.problem import Form
from ptoc.matmul.model.tiling import Tiling

IR_TYPES = {"f16": "f16", "bf16": "bf16", "f32": "f32", "int8": "i8", "int32": "i32"}


@dataclass(frozen=True)
class KernelPlan:
    """All that the code depends on but the sizes."""

    form: Form
    tiling: Tiling
    l0_tile: tuple[int, int, int]
    l0c_slots: int
    l1_bytes: int
    cores: int
    finishes: bool
    """The sums go to a workspace, and a second kernel makes C of them."""

    @property
    def sum_type(self) -> str:
        return "i32" if self.form.dtype == "int8" else "f32"
