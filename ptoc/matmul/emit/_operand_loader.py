"""Moves the slices of A or B, their MX scales and the bias from GM to L1, and from there on."""

from dataclasses import dataclass

from ptoc import frontend as pto
from ptoc.matmul.emit._schedule import Run, Step, Tile, run_length
from ptoc.matmul.emit._traced import IR_TYPES, Launch, Span, branch
from ptoc.matmul.emit.kernel_plan import Integer, ceil_div, round_up
from ptoc.matmul.model.latency import BIAS_SLOT_BYTES
from ptoc.matmul.model.problem import (
    FRACTAL_BYTES,
    FRACTAL_ROWS,
    MX_DEPTH,
    MX_GROUP,
    square_side,
)
from ptoc.matmul.model.work import BIAS_BURST_BYTES

_L0_HALF_BYTES = 32 << 10
"""One of the two slots of an A5's L0A or L0B."""


@dataclass(frozen=True)
class _Loader:
    """For A or B, whose side is M or N."""

    name: str
    launch: Launch
    l1_start: int

    @property
    def side(self) -> int:
        tiling = self.launch.plan.tiling
        return tiling.m1 if self.name == "a" else tiling.n1

    @property
    def slot_bytes(self) -> int:
        raise NotImplementedError

    @property
    def _along_k(self) -> bool:
        return self.launch.plan.along_k(self.name)

    def padded(self, size: Integer) -> Integer:
        """The rows that L0 holds. Bytes are transposed in squares of 32, and wider types of 16."""
        return round_up(size, FRACTAL_ROWS if self._along_k else square_side(self.launch.plan.form))

    def _span(self, tile: Tile) -> Span:
        return tile.m if self.name == "a" else tile.n

    def _matrix(self, tile: Tile) -> Integer:
        return tile.product if self.launch.plan.has_matrices(self.name) else 0

    def _l1(self, slot: Integer, element: str | None = None) -> pto.Pointer:
        element = element or IR_TYPES[self.launch.plan.form.dtype]
        return pto.pointer(element, self.l1_start + slot * self.slot_bytes, space="l1")


class OperandLoader(_Loader):
    @property
    def slot_bytes(self) -> int:
        return self.side * self.launch.plan.tiling.k1 * self.launch.plan.form.element_bytes

    def load_to_l1(self, step: Step, slot: Integer) -> None:
        plan, sizes, span = self.launch.plan, self.launch.sizes, self._span(step.tile)
        rows, columns = (span, step.k) if self._along_k else (step.k, span)
        _, height, width = plan.stored(self.name, sizes)
        gm, matrix = self.launch.operand(self.name), self._matrix(step.tile)
        if self.name == "b" and plan.form.nz_weights:
            height, in_row = round_up(height, FRACTAL_ROWS), self._in_row
            column = matrix * round_up(width, in_row) + columns.start
            pto.ops.mte_gm_l1(
                gm + (column * height + rows.start * in_row),
                self._l1(slot),
                len_burst=rows.size * FRACTAL_BYTES,
                n_burst=ceil_div(columns.size, in_row),
                nburst_src_stride=height * FRACTAL_BYTES,
                nburst_dst_stride=self._l1_rows * FRACTAL_BYTES,
            )
        else:
            pitch = plan.pitch(self.name, sizes)
            source = gm + ((matrix * height + rows.start) * pitch + columns.start)
            stride, shape = pitch * plan.form.element_bytes, (rows.size, columns.size)
            _load_fractals(source, self._l1(slot), "nd2nz", shape, stride, self._l1_rows)
        if plan.form.microscaled and not (isinstance(sizes.k, int) and sizes.k % MX_DEPTH == 0):
            self._clear_tail(step.k.size, span.size, slot)

    def load_to_l0(self, slot: Integer, side: Span, k: Span, l0_slot: Integer) -> pto.Pointer:
        form, in_row, padded = self.launch.plan.form, self._in_row, self.padded(side.size)
        if self._along_k:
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
            transpose=not self._along_k,
        )
        return l0

    def _clear_tail(self, depth: Integer, side: Integer, slot: Integer) -> None:
        """A microscaled product takes whole pairs of groups, so K is filled up with zeros."""
        if self._along_k:
            # The load has filled up the last column of fractals.
            columns = ceil_div(depth, self._in_row)
            first, repeats, blocks = columns * self.side, 1, columns % 2 * self.side
        else:
            first, repeats = depth, ceil_div(side, self._in_row)
            blocks = round_up(depth, MX_DEPTH) - depth

        def fill() -> None:
            pto.ops.raw_fill_l1(
                self._l1(slot, "ui16"),
                byte_offset=first * FRACTAL_BYTES,
                raw_value=0,
                repeat_times=repeats,
                block_num_32b=blocks,
                dst_gap_32b=self._l1_rows - blocks,
                fill_word_bits=16,
            )

        branch(blocks > 0, fill)

    @property
    def _in_row(self) -> int:
        return FRACTAL_BYTES // self.launch.plan.form.element_bytes

    @property
    def _l1_rows(self) -> int:
        return self.side if self._along_k else self.launch.plan.tiling.k1


class ScaleLoader(_Loader):
    """A pair of scales moves as one 16-bit element, so a row of a fractal serves 16 of the side."""

    @property
    def slot_bytes(self) -> int:
        return self.side * self._depth // MX_GROUP

    def load_to_l1(self, tile: Tile, run: Run, slot: Integer) -> None:
        sizes, span = self.launch.sizes, self._span(tile)
        extent, pairs = sizes.m if self.name == "a" else sizes.n, ceil_div(sizes.k, MX_DEPTH)
        first = run.k.start // MX_DEPTH
        if self._along_k:
            mode, pitch, offset = "dn2nz", pairs, span.start * pairs + first
        else:
            mode, pitch, offset = "nd2nz", extent, first * extent + span.start
        scales = self.launch.arguments[f"{self.name}_scales"].view(pto.f16)
        source = scales + (self._matrix(tile) * extent * pairs + offset)
        shape = ceil_div(run.k.size, MX_DEPTH), span.size
        _load_fractals(source, self._l1(slot, "f16"), mode, shape, 2 * pitch, self._pairs)

    def load_to_l0(self, slot: Integer, side: Span, k: Span, l0: pto.Pointer) -> None:
        """`k` counts from the start of the run."""
        getattr(pto.ops, f"mte_l1_l0{self.name}_mx")(
            self._l1(slot),
            l0,
            x_start=side.start // FRACTAL_ROWS,
            y_start=k.start // MX_DEPTH,
            x_step=self.padded(side.size) // FRACTAL_ROWS,
            y_step=k.size // MX_DEPTH,
            src_stride=self._pairs,
            dst_stride=k.size // MX_DEPTH,
        )

    @property
    def _depth(self) -> int:
        return self.launch.plan.tiling.k1 * run_length(self.launch.plan)

    @property
    def _pairs(self) -> int:
        return self._depth // MX_DEPTH


class BiasLoader(_Loader):
    """The bias goes with B's columns."""

    @property
    def slot_bytes(self) -> int:
        return int(round_up(self.side * self.launch.plan.form.out_bytes, BIAS_BURST_BYTES))

    def load_to_l1(self, tile: Tile, slot: Integer) -> None:
        form, start = self.launch.plan.form, tile.product * self.launch.sizes.n + tile.n.start
        pto.ops.mte_gm_l1(
            self.launch.arguments["bias"] + start,
            self._l1(slot, IR_TYPES[form.out_dtype]),
            len_burst=tile.n.size * form.out_bytes,
            n_burst=1,
            nburst_src_stride=self.slot_bytes,
            nburst_dst_stride=self.slot_bytes,
        )

    def table(self, l0_slot: Integer) -> pto.Pointer:
        element = IR_TYPES[self.launch.plan.sum_type]
        return pto.pointer(element, l0_slot * BIAS_SLOT_BYTES, space="bt")

    def load_to_table(self, slot: Integer, n: Span, l0_slot: Integer) -> None:
        form = self.launch.plan.form
        size = round_up(self.padded(n.size) * form.out_bytes, BIAS_BURST_BYTES)
        pto.ops.mte_l1_bt(
            self._l1(slot, IR_TYPES[form.out_dtype]) + n.start,
            self.table(l0_slot),
            len_burst=size // FRACTAL_BYTES,
            n_burst=1,
            nburst_src_gap=0,
            nburst_dst_gap=0,
        )


def _load_fractals(
    source: pto.Pointer,
    l1: pto.Pointer,
    mode: str,
    shape: tuple[Integer, Integer],
    stride: Integer,
    l1_rows: int,
) -> None:
    pto.ops.mte_gm_l1_frac(
        source,
        l1,
        mode=mode,
        n_value=shape[0],
        d_value=shape[1],
        src_inner_stride=stride,
        group_count=1,
        dst_loop2_stride=1,
        dst_loop3_stride=l1_rows,
        dst_loop4_stride=0,
        l2_cache_ctrl=0,
        smallc0_en=False,
    )
