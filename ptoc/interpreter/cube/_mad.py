"""The matrix unit: `mad`, its accumulating, bias and microscaled variants, and their raw forms.

Products are summed in float64 and rounded once. The order in which a device adds is not published.
"""

from dataclasses import dataclass

import numpy as np
from xdsl.ir import Operation, SSAValue

from ptoc.dialects.build import text_of
from ptoc.interpreter.cube._fractals import (
    FRACTAL_BYTES,
    ROW_BYTES,
    ROWS,
    SUM_ROW_BYTES,
    ceil_div,
    read_matrix,
    split_nibbles,
    write_matrix,
)
from ptoc.interpreter.cube._operands import CTRL_KEEPS_INFINITIES, bits, check_fields
from ptoc.interpreter.cube._tiles import (
    SCALE_ADDRESS_SHIFT,
    SCALE_FRACTAL_DEPTH,
    elements_in_row,
    scales_port,
)
from ptoc.interpreter.cube._unit_flags import MODES, pass_unit_on, wait_for_unit
from ptoc.interpreter.engine.actions import Handler
from ptoc.interpreter.engine.machine import Core
from ptoc.interpreter.engine.ports import Port
from ptoc.interpreter.hazards.findings import UnsupportedError
from ptoc.semantics.floats import FORMATS, PAIR_FORMATS, Array, quietly

_CTRL_HIF8, _CTRL_TF32, _CTRL_TF32_AWAY = 45, 46, 47
_TF32_DROPPED_BITS = 13
_SCALE_GROUP = 32
_SCALE_BIAS, _SCALE_NAN = 127, 255
_PRODUCTS_PER_STEP = 1 << 16


@dataclass(frozen=True)
class _Setting:
    """One multiplication, as the instruction's packed word and CTRL describe it."""

    m: int
    n: int
    k: int
    unit_flag: int
    is_gemv: bool
    start: str
    """What the products are added to: "zero", "bias" or "sums"."""
    saturates: bool
    reads_hif8: bool
    tf32_mode: str | None


class _Factor:
    """The left or the right operand. Both lie as (M or N) x K."""

    def __init__(self, op: Operation, pointer: SSAValue) -> None:
        self._port = Port(op, pointer, "M", alignment=FRACTAL_BYTES)
        self._scales = scales_port(op, pointer, "M") if "_mx" in op.name else None
        self.element = self._port.element
        if not (self.element.format or self.element.integer or self.element.name in PAIR_FORMATS):
            raise UnsupportedError(op, f"the cube does not multiply {self.element.name}")

    def read(self, core: Core, address: int, rows: int, setting: _Setting, flat: bool) -> Array:
        """As float64. `flat`: the one row of a vector is contiguous, and not cut into fractals."""
        columns = ceil_div(setting.k, elements_in_row(self.element))
        pitch = ROW_BYTES if flat else ceil_div(rows, ROWS) * FRACTAL_BYTES
        data = read_matrix(self._port, core, address, rows, columns, pitch, ROW_BYTES)
        numbers = self._decode(np.ascontiguousarray(data), setting)[:, : setting.k]
        if self._scales:
            numbers = numbers * self._read_scales(
                self._scales, core, address, rows, setting.k, flat
            )
        return numbers

    def _decode(self, data: Array, setting: _Setting) -> Array:
        element = self.element
        if element.name in PAIR_FORMATS:
            return PAIR_FORMATS[element.name].decode(split_nibbles(data)).astype(np.float64)
        codes = data.view(element.storage)
        if element.format is None:
            return element.decode(codes).astype(np.float64)
        # One instruction serves both hif8 and e4m3, and CTRL tells them apart.
        shares_instruction = element.name in ("hif8", "f8E4M3FN") and not self._scales
        name = ("f8E4M3FN", "hif8")[setting.reads_hif8] if shares_instruction else element.name
        numbers = FORMATS[name].decode(codes)
        if setting.tf32_mode and name == "f32":
            numbers = _to_tf32(numbers, away=setting.tf32_mode == "round_away")
        if setting.saturates:
            numbers = FORMATS[name].decode(FORMATS[name].encode(numbers, saturate=True))
        return numbers.astype(np.float64)

    @staticmethod
    def _read_scales(port: Port, core: Core, address: int, rows: int, k: int, flat: bool) -> Array:
        height = 1 if flat else ROWS
        shape = ceil_div(rows, height), ceil_div(k, SCALE_FRACTAL_DEPTH), height, 2
        data = port.read(core, address >> SCALE_ADDRESS_SHIFT, int(np.prod(shape))).reshape(shape)
        codes = data.transpose(0, 2, 1, 3).reshape(shape[0] * height, -1)[:rows]
        scales = np.where(codes == _SCALE_NAN, np.nan, np.exp2(codes - float(_SCALE_BIAS)))
        return np.repeat(scales, _SCALE_GROUP, axis=1)[:, :k]


class _Multiply:
    def __init__(self, op: Operation) -> None:
        self._op = op
        self._left, self._right = _Factor(op, op.operands[0]), _Factor(op, op.operands[1])
        self._sums = Port(op, op.operands[2], "M", alignment=SUM_ROW_BYTES)
        self._bias = Port(op, op.operands[3], "M") if "_bias" in op.name else None
        if self._sums.element.width != 4:
            raise UnsupportedError(op, f"L0C holds f32 or i32, not {self._sums.element.name}")

    def raw(self, core: Core, *values: int) -> None:
        word, ctrl = values[-1], core.ctrl
        tf32_mode = ("round_even", "round_away")[bits(ctrl, _CTRL_TF32_AWAY)]
        from_bias = self._bias is not None and bits(word, 62)
        setting = _Setting(
            m=bits(word, 0, 12),
            k=bits(word, 12, 12),
            n=bits(word, 24, 12),
            unit_flag=bits(word, 55, 2),
            is_gemv=not bits(word, 61),
            start="zero" if bits(word, 63) else "bias" if from_bias else "sums",
            saturates=not bits(ctrl, CTRL_KEEPS_INFINITIES),
            reads_hif8=bool(bits(ctrl, _CTRL_HIF8)),
            tf32_mode=tf32_mode if bits(ctrl, _CTRL_TF32) else None,
        )
        self._run(core, values, setting)

    def named(self, core: Core, *values: int) -> None:
        op, (m, n, k) = self._op, values[-3:]
        check_fields(op, 12, m=m, n=n, k=k)
        sat_mode = text_of(op, "sat_mode")
        setting = _Setting(
            m=m,
            n=n,
            k=k,
            unit_flag=MODES.get(text_of(op, "unit_flag_mode") or "", 0),
            is_gemv="disable_gemv" not in op.properties,
            start="bias" if self._bias else "sums" if op.name.endswith("_acc") else "zero",
            saturates=sat_mode == "sat" if sat_mode else not bits(core.ctrl, CTRL_KEEPS_INFINITIES),
            reads_hif8=self._left.element.name == "hif8",
            tf32_mode=text_of(op, "tf32_mode"),
        )
        self._run(core, values, setting)

    @quietly
    def _run(self, core: Core, addresses: tuple[int, ...], setting: _Setting) -> None:
        m, n, target, element = setting.m, setting.n, addresses[2], self._sums.element
        if not m * n * setting.k:
            return
        core.launch.steps += m * n * setting.k // _PRODUCTS_PER_STEP
        wait_for_unit(core, setting.unit_flag, "M", "FIX", target)
        left = self._left.read(core, addresses[0], m, setting, flat=setting.is_gemv and m == 1)
        right = self._right.read(core, addresses[1], n, setting, flat=False)
        total, pitch = left @ right.T, ceil_div(m, ROWS) * ROWS * SUM_ROW_BYTES
        if setting.start == "sums":
            columns = ceil_div(n, ROWS)
            old = read_matrix(
                self._sums, core, target, m, columns, pitch, SUM_ROW_BYTES, needed=True
            )
            total += element.decode(np.ascontiguousarray(old).view(np.uint32))[:, :n]
        elif setting.start == "bias" and self._bias:
            total += element.decode(self._bias.read(core, addresses[3], 4 * n).view(np.uint32))
        if element.format:
            sums = element.format.encode(total, saturate=setting.saturates)
        else:
            sums = total.astype(np.int64).astype(np.uint32)
        write_matrix(self._sums, core, target, sums, pitch, SUM_ROW_BYTES)
        pass_unit_on(core, setting.unit_flag, "M", target)


def _to_tf32(numbers: Array, away: bool) -> Array:
    """Rounds float32 to a fraction of ten bits."""
    codes, half = numbers.view(np.uint32), 1 << (_TF32_DROPPED_BITS - 1)
    carry = half if away else half - 1 + (codes >> _TF32_DROPPED_BITS & 1)
    rounded = (codes + carry) >> _TF32_DROPPED_BITS << _TF32_DROPPED_BITS
    return np.where(np.isfinite(numbers), rounded.view(np.float32), numbers)


HANDLERS: dict[str, Handler] = {
    **dict.fromkeys(
        (f"pto.mad{scaled}{start}" for scaled in ("", "_mx") for start in ("", "_acc", "_bias")),
        lambda op: _Multiply(op).named,
    ),
    **dict.fromkeys(
        (f"pto.mad{scaled}{start}_raw" for scaled in ("", "_mx") for start in ("", "_bias")),
        lambda op: _Multiply(op).raw,
    ),
}
