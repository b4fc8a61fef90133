"""FixPipe: copies from L0C to GM, L1 and UB, with a conversion and a change of layout."""

from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
from xdsl.ir import Operation

from ptoc.dialects.build import text_of
from ptoc.interpreter.cube._conversion import QUANT_MODES, RELU_MODES, Conversion
from ptoc.interpreter.cube._fractals import (
    ROW_BYTES,
    ROWS,
    SUM_ROW_BYTES,
    as_columns,
    ceil_div,
    read_matrix,
)
from ptoc.interpreter.cube._operands import (
    CTRL_KEEPS_INFINITIES,
    bits,
    by_name,
    check_fields,
    register,
    set_register,
)
from ptoc.interpreter.cube._tables import FixpipeTables
from ptoc.interpreter.cube._unit_flags import MODES, pass_unit_on, wait_for_unit
from ptoc.interpreter.engine.actions import Handler
from ptoc.interpreter.engine.machine import BYTES_PER_STEP, Core
from ptoc.interpreter.engine.ports import Port
from ptoc.interpreter.hazards.findings import UnsupportedError
from ptoc.interpreter.ops.atomics import GmWriter, atomic_ctrl
from ptoc.semantics.elements import element_of, scalar_bits, signed
from ptoc.semantics.floats import Array

_CTRL_KEEPS_NAN = 50
_SAT_BITS = {
    "sat": 0,
    "nosat": 1 << CTRL_KEEPS_INFINITIES,
    "sat_preserve_nan": 1 << _CTRL_KEEPS_NAN,
}
_DESTINATIONS = ("single", "split_m", "split_n")
_SCALE_ROW_BYTES, _SLOPE_ROW_BYTES = 128, 64


@dataclass(frozen=True)
class _Setting:
    """What the instruction's two packed words say. The rest is in registers."""

    m: int
    n: int
    source_stride: int
    """In rows of L0C."""
    target_stride: int
    """In elements."""
    layout: str
    splits_channels: bool
    quant_mode: str
    relu_mode: str
    clips: bool
    unit_flag: int
    destination: str
    subblock: int


class _Drain:
    def __init__(self, op: Operation) -> None:
        self._op, self._named = op, by_name(op)
        self._sums = Port(op, op.operands[0], "FIX", alignment=SUM_ROW_BYTES)
        self._target = Port(op, op.operands[1], "FIX")
        self._gm = GmWriter(op, op.operands[1], "FIX") if self._target.space == "gm" else None
        self._tables = FixpipeTables(op, op.operands[0])
        result = self._target.element
        if self._sums.element.width != 4 or not (result.format or result.integer):
            raise UnsupportedError(op, f"it converts {self._sums.element.name} to {result.name}")

    def raw(self, core: Core, source: int, target: int, sizes: int, options: int) -> None:
        quant, relu = bits(options, 34, 5) | bits(options, 29) << 5, bits(options, 39, 3)
        destination = bits(options, 16, 2) if self._target.space == "ub" else 0
        if (
            quant >= len(QUANT_MODES)
            or relu >= len(RELU_MODES)
            or destination >= len(_DESTINATIONS)
        ):
            raise UnsupportedError(
                self._op, "its configuration holds a mode that ptoc does not know"
            )
        setting = _Setting(
            n=bits(sizes, 4, 12),
            m=bits(sizes, 16, 16),
            target_stride=bits(sizes, 32, 32),
            source_stride=bits(options, 0, 16),
            layout="nz2nd" if bits(options, 43) else "nz2dn" if bits(options, 62) else "nz2nz",
            splits_channels=bool(bits(options, 42)),
            quant_mode=QUANT_MODES[quant],
            relu_mode=RELU_MODES[relu],
            clips=bool(bits(options, 30, 2)),
            unit_flag=bits(options, 32, 2),
            destination=_DESTINATIONS[destination],
            subblock=bits(options, 18),
        )
        self._run(core, source, target, setting)

    def named(self, core: Core, *values: Any) -> None:
        """Sets the registers as PTOAS would, and CTRL for the length of the copy."""
        op, given = self._op, self._named(values)
        check_fields(op, 12, n=given["n"])
        check_fields(op, 16, m=given["m"], src_stride=given["src_stride"])
        check_fields(op, 32, dst_stride=given["dst_stride"])
        setting = _Setting(
            m=given["m"],
            n=given["n"],
            source_stride=given["src_stride"],
            target_stride=given["dst_stride"],
            layout=text_of(op, "mode") or "nz2nd",
            splits_channels=bool(given.get("split", 0) & 1),
            quant_mode=text_of(op, "pre_quant_mode") or "no_convert",
            relu_mode=text_of(op, "pre_relu_mode") or "no_relu",
            clips="clip_value" in given,
            unit_flag=MODES.get(text_of(op, "unit_flag") or "", 0),
            destination=text_of(op, "dst_mode") or "single",
            subblock=given.get("sub_blockid", 0) & 1,
        )
        core.state.update(self._registers(given, setting))
        ctrl = core.ctrl
        if mode := text_of(op, "sat_mode"):
            core.ctrl = ctrl & ~sum(_SAT_BITS.values()) | _SAT_BITS[mode]
        if self._gm and (kind := text_of(op, "atomic_type")):
            core.ctrl = atomic_ctrl(core.ctrl, kind, text_of(op, "atomic_op") or "add")
        self._run(core, given["source"], given["destination"], setting)
        core.ctrl = ctrl

    def _registers(self, given: dict[str, Any], setting: _Setting) -> dict[str, int]:
        repeats = [given.get(f"loop3_{part}", 0) for part in ("src_stride", "dst_stride")]
        registers = {
            "loop3_para": given.get("loop3_count", 1) | repeats[0] << 16 | repeats[1] << 32,
            "channel_para": given.get("loop0_src_stride", setting.layout == "nz2dn") << 48,
        }
        rows = {}
        if setting.quant_mode.endswith("_vec"):
            rows[8] = bits(given["pre_quant"], 0, 16) // _SCALE_ROW_BYTES
        elif "pre_quant" in given:
            registers["quant_pre"] = _payload_bits(given["pre_quant"])
        if setting.relu_mode == "vector_relu":
            rows[0] = bits(given["pre_relu"], 0, 16) // _SLOPE_ROW_BYTES
        elif "pre_relu" in given:
            registers["relu_alpha"] = _payload_bits(given["pre_relu"])
        if rows:
            registers["fpc"] = sum(bits(row, 0, 8) << shift for shift, row in rows.items())
        if setting.clips:
            clip, type_ = given["clip_value"], self._named(self._op.operand_types)["clip_value"]
            if element_of(type_).format:
                clip = int(scalar_bits(clip, element_of(type_))[0])
            elif self._target.element.name != "ui8":
                clip = signed(clip, type_)
            registers["fix_clip_relu"] = bits(clip, 0, 16)
        return registers

    def _run(self, core: Core, source: int, target: int, setting: _Setting) -> None:
        if not setting.m * setting.n:
            return
        if "hybrid" in setting.quant_mode or "4_" in setting.quant_mode:
            raise UnsupportedError(self._op, f"ptoc has no semantics for {setting.quant_mode}")
        if setting.relu_mode not in RELU_MODES:
            raise UnsupportedError(self._op, f"ptoc has no semantics for {setting.relu_mode}")
        wait_for_unit(core, setting.unit_flag, "FIX", "M", source)
        conversion, result = self._conversion(core, setting), self._target.element
        repeats = 1 if setting.layout == "nz2nz" else register(core, "loop3_para", 1)
        for step in range(bits(repeats, 0, 16)):
            core.launch.steps += 1 + 4 * setting.m * setting.n // BYTES_PER_STEP
            sums = self._read(core, source + step * bits(repeats, 16, 16) * SUM_ROW_BYTES, setting)
            address = target + step * bits(repeats, 32, 32) * result.width
            for subblock, part in _parts(conversion.apply(sums, result), setting).items():
                self._write(core, address, _rows(part, setting), setting, subblock)
        pass_unit_on(core, setting.unit_flag, "FIX", source)

    def _conversion(self, core: Core, setting: _Setting) -> Conversion:
        rows, scales, slopes = register(core, "fpc"), None, None
        if setting.quant_mode.endswith("_vec"):
            scales = self._tables.scales(core, bits(rows, 8, 8) * _SCALE_ROW_BYTES, setting.n)
        elif setting.quant_mode.endswith("_scalar"):
            scales = np.array([register(core, "quant_pre")], np.uint64)
        if setting.relu_mode == "vector_relu":
            slopes = self._tables.slopes(core, bits(rows, 0, 8) * _SLOPE_ROW_BYTES, setting.n)
        elif setting.relu_mode == "scalar_relu":
            slopes = np.array([bits(register(core, "relu_alpha"), 0, 32)], np.uint32).view("f4")
        return Conversion(
            mode=setting.quant_mode,
            scales=scales,
            slopes=slopes,
            zeroes_negatives=setting.relu_mode == "normal_relu",
            clip=bits(register(core, "fix_clip_relu"), 0, 16) if setting.clips else None,
            saturates=not bits(core.ctrl, CTRL_KEEPS_INFINITIES),
            keeps_nan=bool(bits(core.ctrl, _CTRL_KEEPS_NAN)),
        )

    def _read(self, core: Core, source: int, setting: _Setting) -> Array:
        """m x n sums. A transposing copy may take only every so-manyth row."""
        step = bits(register(core, "channel_para"), 48, 16) if setting.layout == "nz2dn" else 1
        rows, columns = (setting.m - 1) * step + 1, ceil_div(setting.n, ROWS)
        pitch = setting.source_stride * SUM_ROW_BYTES
        data = read_matrix(self._sums, core, source, rows, columns, pitch, SUM_ROW_BYTES)
        codes = data[np.arange(setting.m) * step].view(np.uint32)[:, : setting.n]
        return self._sums.element.decode(codes)

    def _write(
        self, core: Core, address: int, rows: Array, setting: _Setting, subblock: int
    ) -> None:
        offsets = np.arange(len(rows)) * (setting.target_stride * self._target.element.width)
        write = (
            self._gm.write_rows if self._gm else partial(self._target.write_rows, subblock=subblock)
        )
        write(core, address, offsets, rows)


def _payload_bits(value: Any) -> int:
    return value if isinstance(value, int) else int(np.float32(value).view(np.uint32))


def _parts(codes: Array, setting: _Setting) -> dict[int, Array]:
    """What goes to each vector core's UB."""
    if setting.destination == "single":
        return {setting.subblock: codes}
    return dict(enumerate(np.array_split(codes, 2, axis=int(setting.destination == "split_n"))))


def _rows(codes: Array, setting: _Setting) -> Array:
    """The runs of bytes that lie one destination stride apart."""
    if setting.layout != "nz2nz":
        return np.ascontiguousarray(codes.T if setting.layout == "nz2dn" else codes).view(np.uint8)
    width = ROW_BYTES if setting.splits_channels else max(ROW_BYTES, ROWS * codes.itemsize)
    columns = as_columns(codes, width)
    return columns.reshape(len(columns), -1)


HANDLERS: dict[str, Handler] = {
    **dict.fromkeys(
        (f"pto.copy_matrix_cc_to_{space}" for space in ("gm", "cbuf", "ub")),
        lambda op: _Drain(op).raw,
    ),
    **dict.fromkeys(
        (f"pto.mte_l0c_{space}" for space in ("gm", "l1", "ub")), lambda op: _Drain(op).named
    ),
    **{
        f"pto.set_{name}": set_register
        for name in (
            "loop3_para",
            "channel_para",
            "quant_pre",
            "relu_alpha",
            "fix_clip_relu",
            "fpc",
        )
    },
}
