"""Copies into L1, as bytes or as fractals, fills of it, and copies from it to UB."""

import numpy as np
from xdsl.ir import Operation

from ptoc.dialects.build import int_of, text_of
from ptoc.interpreter.cube._fractals import ROW_BYTES, as_columns, write_matrix
from ptoc.interpreter.cube._operands import bits, by_name, check_fields, register, set_register
from ptoc.interpreter.engine.actions import Action, Handler, operand_groups
from ptoc.interpreter.engine.machine import Core
from ptoc.interpreter.engine.ports import Port
from ptoc.interpreter.hazards.findings import Fault
from ptoc.interpreter.ops.dma import Copier, Loop, gapped, loops_of, row_offsets
from ptoc.semantics.floats import Array

_ONE_BY_ONE = 1 << 21 | 1
"""The loop sizes at launch: two fields of 21 bits."""
_SMALL_C0 = 4


def _copier(op: Operation, pipe: str) -> Copier:
    return Copier(
        Port(op, op.operands[0], pipe), Port(op, op.operands[1], pipe, alignment=ROW_BYTES)
    )


def _register_loops(core: Core) -> list[Loop]:
    sizes = register(core, "loop_size_outtol1", _ONE_BY_ONE)
    strides = [register(core, f"loop{level}_stride_outtol1") for level in (1, 2)]
    return [
        Loop(bits(sizes, 21 * level, 21), bits(stride, 0, 40), bits(stride, 40, 21))
        for level, stride in enumerate(strides)
    ]


def _raw_load(op: Operation) -> Action:
    copier = _copier(op, "MTE2")

    def load(core: Core, source: int, target: int, count: int, length: int, *strides: int) -> None:
        bursts = Loop(count, strides[0], strides[1])
        copier.copy(core, source, target, length, [bursts, *_register_loops(core)])

    return load


def _grouped_load(op: Operation) -> Action:
    copier, groups = _copier(op, "MTE2"), operand_groups(op)[-3:]

    def load(core: Core, *values: int) -> None:
        source, target, length, *bursts = values[:6]
        loops = loops_of(values[group] for group in groups)
        if loops:
            core.state.pop("loop_size_outtol1", None)
        copier.copy(
            core, source, target, length, [Loop(*bursts), *(loops or _register_loops(core))]
        )

    return load


def _to_ub(op: Operation) -> Action:
    """The manual counts in bytes, but PTOAS passes on 32-byte blocks, and gaps between bursts."""
    copier, groups = _copier(op, "MTE1"), operand_groups(op)[-3:]

    def store(core: Core, *values: int) -> None:
        source, target, blocks, count, source_gap, target_gap = values[:6]
        bursts = gapped(count, blocks, source_gap, target_gap)
        loops = loops_of(values[group] for group in groups)
        copier.copy(core, source, target, blocks * ROW_BYTES, [bursts, *loops])

    return store


class _FractalLoad:
    """Reads n x d matrices from GM, or d x n ones if `transposed`, and lays each out as NZ."""

    def __init__(self, op: Operation, transposed: bool) -> None:
        self._op, self._transposed, self._named = op, transposed, by_name(op)
        self._gm = Port(op, op.operands[0], "MTE2")
        self._l1 = Port(op, op.operands[1], "MTE2", alignment=ROW_BYTES)

    def grouped(self, core: Core, *values: int) -> None:
        given = self._named(values)
        names = "group_count", "dst_loop2_stride", "dst_loop3_stride", "dst_loop4_stride"
        check_fields(self._op, 16, **{name: given[name] for name in names})
        core.state["mte2_nz_para"] = sum(given[name] << 16 * k for k, name in enumerate(names))
        self._load(core, given, given["src_inner_stride"], given.get("src_outer_stride", 0))

    def raw(self, core: Core, *values: int) -> None:
        given = self._named(values)
        self._load(core, given, given["loop1_src_stride"], given["loop4_src_stride"])

    def _load(self, core: Core, given: dict[str, int], row_stride: int, group_stride: int) -> None:
        layout = register(core, "mte2_nz_para")
        groups, row_step, column_step, group_step = (bits(layout, 16 * k, 16) for k in range(4))
        n, d, element = given["n_value"], given["d_value"], self._gm.element
        rows, length = (d, n * element.width) if self._transposed else (n, d * element.width)
        loops = [Loop(rows, row_stride, 0), Loop(groups, group_stride, 0)]
        sources, _ = row_offsets(core, self._op, length, loops)
        if not len(sources):
            return
        data = self._gm.read_rows(core, given["source"], sources, length).view(element.storage)
        for group, matrix in enumerate(data.reshape(groups, rows, -1)):
            target = given["destination"] + group * group_step * ROW_BYTES
            matrix = matrix.T if self._transposed else matrix
            if given["smallc0_en"]:
                self._write_small(core, target, matrix)
            else:
                self._write(core, target, matrix, row_step * ROW_BYTES, column_step * ROW_BYTES)

    def _write(self, core: Core, target: int, matrix: Array, row_step: int, pitch: int) -> None:
        if row_step == ROW_BYTES:
            write_matrix(self._l1, core, target, matrix, pitch, ROW_BYTES)
            return
        columns = as_columns(matrix, ROW_BYTES)
        offsets = np.arange(len(columns))[:, None] * pitch + np.arange(len(matrix)) * row_step
        self._l1.write_rows(core, target, offsets.ravel(), columns.reshape(-1, ROW_BYTES))

    def _write_small(self, core: Core, target: int, matrix: Array) -> None:
        """Rows are padded to four elements and not to 32 bytes, and follow each other."""
        if matrix.shape[1] > _SMALL_C0:
            message = (
                f"'{self._op.name}' with small C0 takes up to 4 columns, not {matrix.shape[1]}"
            )
            raise Fault("out-of-bounds", self._op, message)
        packed = as_columns(matrix, _SMALL_C0 * matrix.itemsize).reshape(1, -1)
        self._l1.write(core, target, as_columns(packed, ROW_BYTES).ravel())


def _fill(op: Operation) -> Action:
    l1, named = Port(op, op.operands[0], "MTE2", alignment=ROW_BYTES), by_name(op)
    word = np.dtype(f"u{(int_of(op, 'fill_word_bits') or 16) // 8}")

    def fill(core: Core, *values: int) -> None:
        given = named(values)
        length, gap = given["block_num_32b"] * ROW_BYTES, given["dst_gap_32b"] * ROW_BYTES
        _, targets = row_offsets(core, op, length, [Loop(given["repeat_times"], 0, length + gap)])
        if len(targets):
            pattern = bits(given["raw_value"], 0, 8 * word.itemsize)
            rows = np.full((len(targets), length // word.itemsize), pattern, word).view(np.uint8)
            l1.write_rows(core, given["dst"] + given.get("byte_offset", 0), targets, rows)

    return fill


HANDLERS: dict[str, Handler] = {
    "pto.copy_gm_to_cbuf": _raw_load,
    "pto.mte_gm_l1": _grouped_load,
    "pto.copy_gm_to_cbuf_multi_nd2nz": lambda op: _FractalLoad(op, transposed=False).raw,
    "pto.copy_gm_to_cbuf_multi_dn2nz": lambda op: _FractalLoad(op, transposed=True).raw,
    "pto.mte_gm_l1_frac": lambda op: _FractalLoad(op, text_of(op, "mode") == "dn2nz").grouped,
    "pto.mte_l1_ub": _to_ub,
    "pto.raw_fill_l1": _fill,
    "pto.create_cbuf_matrix": _fill,
    "pto.set_mte2_nz_para": set_register,
    **{
        f"pto.set_{name}_outtol1": set_register
        for name in ("loop_size", "loop1_stride", "loop2_stride", "pad_val")
    },
}
