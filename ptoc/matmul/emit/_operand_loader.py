"""Moves the slices of A or B from GM to L1, and from there to L0."""

from dataclasses import dataclass

from ptoc import frontend as pto
from ptoc.matmul.emit._schedule import Step
from ptoc.matmul.emit._traced import Integer, Span, ceil_div
from ptoc.matmul.emit.kernel_plan import IR_TYPES, KernelPlan
from ptoc.matmul.model.problem import FRACTAL_BYTES, FRACTAL_ROWS, depth_step

_L0_HALF_BYTES = 32 << 10
"""One of the two slots of an A5's L0A or L0B."""


@dataclass(frozen=True)
class OperandLoader:
    """A or B. Its side is M or N; `along_k` says that K is its contiguous dimension in GM."""

    name: str
    plan: KernelPlan
    gm: pto.Pointer
    row_length: Integer
    along_k: bool
    side: int
    l1_start: int

    @property
    def slot_bytes(self) -> int:
        return self.side * self.plan.tiling.k1 * self.plan.form.element_bytes

    def span(self, step: Step) -> Span:
        return step.m if self.name == "a" else step.n

    def padded(self, size: Integer) -> Integer:
        """The rows that L0 holds. Bytes are transposed in squares of 32, and wider types of 16."""
        square = FRACTAL_ROWS if self.along_k else depth_step(self.plan.form)
        return ceil_div(size, square) * square

    def load_to_l1(self, step: Step, slot: Integer) -> None:
        rows, columns = (self.span(step), step.k) if self.along_k else (step.k, self.span(step))
        pto.ops.mte_gm_l1_frac(
            self.gm + (rows.start * self.row_length + columns.start),
            self._l1(slot),
            mode="nd2nz",
            n_value=rows.size,
            d_value=columns.size,
            src_inner_stride=self.row_length * self.plan.form.element_bytes,
            group_count=1,
            dst_loop2_stride=1,
            dst_loop3_stride=self._l1_rows,
            dst_loop4_stride=0,
            l2_cache_ctrl=0,
            smallc0_en=False,
        )

    def load_to_l0(self, slot: Integer, side: Span, k: Span, l0_slot: Integer) -> pto.Pointer:
        form = self.plan.form
        in_row, padded = FRACTAL_BYTES // form.element_bytes, self.padded(side.size)
        if self.along_k:
            rows, columns = Span(side.start, padded), k
        else:
            rows, columns = Span(k.start, self.padded(k.size)), Span(side.start, padded)
        l0 = pto.pointer(IR_TYPES[form.dtype], l0_slot * _L0_HALF_BYTES, space=f"l0{self.name}")
        getattr(pto.ops, f"mte_l1_l0{self.name}")(
            self._l1(slot),
            l0,
            m_start=rows.start // FRACTAL_ROWS,
            k_start=columns.start // in_row,
            m_step=rows.size // FRACTAL_ROWS,
            k_step=ceil_div(columns.size, in_row),
            src_stride=self._l1_rows // FRACTAL_ROWS,
            dst_stride=padded // FRACTAL_ROWS,
            transpose=not self.along_k,
        )
        return l0

    @property
    def _l1_rows(self) -> int:
        return self.side if self.along_k else self.plan.tiling.k1

    def _l1(self, slot: Integer) -> pto.Pointer:
        address = self.l1_start + slot * self.slot_bytes
        return pto.pointer(IR_TYPES[self.plan.form.dtype], address, space="l1")
