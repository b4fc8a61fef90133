"""The copies that drain L0C, quantizing and changing layout on the way."""

from functools import partial

from xdsl.ir import Operation

from ptoc.dialects.pto.constraints import TypeConstraint, matches_scalar, one_of
from ptoc.dialects.pto.isa.checks import (
    in_range,
    multiple_of,
    operand,
    points_to,
    require,
    together,
    word_of,
)
from ptoc.dialects.pto.isa.dma import copy_ops
from ptoc.dialects.pto.spec import Form, FormCheck, OpSpec, PlaceCheck, ops, types, values
from ptoc.dialects.pto.type_queries import pointee_of
from ptoc.dialects.surroundings import constant_int

_FLOATS = "f16|bf16|f32"
_FP8 = "hif8|hif8x2|f8E4M3|f8E4M3FN|f8E4M3FNUZ|f8E4M3B11FNUZ|f8E5M2|f8E5M2FNUZ"

# Modes, without their `_vec` or `_scalar`; the accumulator's type; the destination's.
_QUANTIZATIONS = {
    mode: (source, destination)
    for modes, source, destination in (
        ("f32_f16 qf322f16_pre", "f32", "f16"),
        ("f32_bf16 qf322bf16_pre", "f32", "bf16"),
        ("qf322f32_pre", "f32", "f32"),
        ("qf322hif8_pre qf322hif8_pre_hybrid qf322fp8_pre", "f32", _FP8),
        ("qf162b8_pre qf322b8_pre", "f32", "int8"),
        ("qf162s4_pre qf322s4_pre", "f32", "i4|si4"),
        ("deqf16", "i32", "f16"),
        ("qs322bf16_pre", "i32", "bf16"),
        ("deqs32_int", "i32", "int32"),
        ("deqs16 qf162s16_pre", "i32", "i16|si16"),
        ("req8", "i32", "int8"),
    )
    for mode in modes.split()
}
# Destinations, and the types of the value that they may be clipped to.
_CLIPS = {"f16": "f16", "ui8": "ui16|i16", "i4|i8|i16|si4|si8|si16": "i4|i8|i16|si4|si8|si16"}


def _payload(form: Form, name: str, *, per_channel: bool) -> None:
    require(name in form, f"this {name} mode needs a value")
    constraint = TypeConstraint("ptr(fb)" if per_channel else _FLOATS)
    require(constraint.accepts(form[name]), f"'{name}' must be {constraint.description()}")
    if per_channel:
        points_to(name, _FLOATS)(form)


def _quantization(form: Form) -> None:
    mode = str(form.properties.get("pre_quant_mode", "no_convert"))
    if mode == "no_convert":
        return
    _payload(form, "pre_quant", per_channel=mode.endswith("_vec"))
    family = mode.removesuffix("_vec").removesuffix("_scalar")
    require(family in _QUANTIZATIONS, f"does not support pre_quant mode {mode}")
    for name, choices in zip(("source", "destination"), _QUANTIZATIONS[family], strict=True):
        points_to(name, choices)(form)


def _activation(form: Form) -> None:
    mode = form.properties.get("pre_relu_mode")
    require(mode != "pwl", "does not support pre_relu mode pwl")
    if mode in ("scalar_relu", "vector_relu"):
        _payload(form, "pre_relu", per_channel=mode == "vector_relu")
    else:
        require(
            "pre_relu" not in form, "takes a pre_relu value only for scalar_relu or vector_relu"
        )
    if "clip_value" in form:
        require(mode, "takes a clip value only in a pre_relu clause")
        element = pointee_of(form["destination"])
        legal = next((clip for to, clip in _CLIPS.items() if matches_scalar(element, to)), "")
        require(legal, f"cannot clip {element}, only f16, ui8 and signed integers of up to 16 bits")
        expected = one_of(legal.split("|"))
        require(matches_scalar(form["clip_value"], legal), f"the clip value must be {expected}")


def _layout(form: Form) -> None:
    mode = form.properties.get("mode")
    require("split" not in form or mode == "nz2nz", "takes a split only with nz2nz")
    require(
        ("loop0_src_stride" in form) == (mode == "nz2dn"), "nz2dn alone takes, and needs, a stride"
    )
    require("loop3_count" not in form or mode in ("nz2nd", "nz2dn"), "loop3 needs nz2nd or nz2dn")
    if mode == "nz2nz":
        points_to("destination", "f32")(form)


def _unit_flag_fits(op: Operation) -> None:
    if word_of(op, "mode") == "nz2dn" and word_of(op, "unit_flag") not in (None, "off"):
        stride = constant_int(operand(op, "loop0_src_stride"))
        require(stride == 1, "takes a unit_flag with nz2dn only if its stride is the constant 1")


def _not_atomic(form: Form) -> None:
    require("atomic_op" not in form, "is not atomic; only pto.mte_l0c_gm is")


def _sub_blocks(form: Form) -> None:
    single = form.properties["dst_mode"] == "single"
    require(single == ("sub_blockid" in form), "takes either a sub-block or a split")
    plain = not any(name in form for name in ("pre_quant", "pre_relu_mode", "loop3_count"))
    plain = plain and form.properties.get("mode", "nz2nd") == "nz2nd"
    require(single or plain, "a split takes only unit_flag, nz2nd and saturation clauses")


def _splits_evenly(op: Operation) -> None:
    if word_of(op, "dst_mode") == "split_m":
        multiple_of("m", 2)(op)
    elif word_of(op, "dst_mode") == "split_n":
        multiple_of("n", 32)(op)


_COMMON = "source,destination,m,n,src_stride,dst_stride"
_LOOP3 = "loop3_count,loop3_src_stride,loop3_dst_stride"
_PROPERTIES = (
    "#mode:acc_store_mode? #unit_flag:unit_flag_ctrl? #pre_quant_mode:quant_pre_mode? "
    "#pre_relu_mode:relu_pre_mode? #sat_mode:acc_store_sat_mode? "
    "#atomic_type:acc_store_atomic_type? #atomic_op:acc_store_atomic_op?"
)
_CLAUSES = (
    "{, unit_flag($unit_flag)}"
    "{, pre_quant($pre_quant, mode = $pre_quant_mode)}"
    "{, pre_relu({$pre_relu, }mode = $pre_relu_mode{, clip = $clip_value})}"
    "{, nz2nd~mode=nz2nd|, nz2dn~mode=nz2dn{($loop0_src_stride)}|, nz2nz~mode=nz2nz{($split)}}"
    f"{{, loop3({values(_LOOP3)})}}"
    "{, sat(preserve_nan)~sat_mode=sat_preserve_nan|, $sat_mode}"
    "{, atomic(type = $atomic_type, op = $atomic_op)}"
)
_CLAUSE_TYPES = (
    "{, @pre_quant}{, @pre_relu}{, @clip_value}{, @split}{, @loop0_src_stride}"
    f"{{, {types(_LOOP3)}}}"
)

_drain_ops = partial(copy_ops, reads="source destination fb dma ctrl", pipe="PIPE_FIX")


def _drop_idle_unit_flag(op: Operation) -> None:
    if word_of(op, "unit_flag") == "off":
        del op.properties["unit_flag"]


def _drain(
    space: str,
    *checks: FormCheck,
    fields: str = "",
    syntax: tuple[str, str] = ("", ""),
    place: tuple[PlaceCheck, ...] = (),
) -> list[OpSpec]:
    """`fields` are those that only this destination has; `syntax` has their values and types."""
    return _drain_ops(
        f"mte_l0c_{space}",
        f"source:buffer(l0c) destination:buffer({space}) m,n,src_stride,dst_stride:i64 "
        f"pre_quant,pre_relu:any? clip_value:int|float? {fields} "
        f"split,loop0_src_stride,{_LOOP3}:i64? {_PROPERTIES}",
        together(*_LOOP3.split(",")),
        together("pre_quant", "pre_quant_mode"),
        together("atomic_type", "atomic_op"),
        _quantization,
        _activation,
        _layout,
        *checks,
        place=[_unit_flag_fits, *place],
        syntax=f" {values(_COMMON)}{syntax[0]}{_CLAUSES}$attrs"
        f" : {types(_COMMON)}{syntax[1]}{_CLAUSE_TYPES}",
        writes="destination dma ctrl",
        normalize=_drop_idle_unit_flag,
    )


OPS = [
    *ops("set_quant_pre set_relu_alpha set_fix_clip_relu set_fpc", "value:i64", writes="dma"),
    *ops("set_loop3_para set_channel_para", "first,second:i64", writes="dma"),
    *_drain_ops("copy_matrix_cc_to_gm", "source,destination:ptr xm,xt:i64"),
    *_drain_ops(
        "copy_matrix_cc_to_cbuf copy_matrix_cc_to_ub", "source,destination:ptr config0,config1:i64"
    ),
    *_drain("l1", _not_atomic),
    *_drain(
        "gm",
        fields="sid,l2_cache_ctrl:i64",
        syntax=(", $sid, $l2_cache_ctrl", ", @sid, @l2_cache_ctrl"),
    ),
    *_drain(
        "ub",
        _not_atomic,
        _sub_blocks,
        fields="sub_blockid:i64? #dst_mode:acc_store_ub_dst_mode",
        syntax=(", dst_mode({$sub_blockid~dst_mode=single|$dst_mode})", "{, @sub_blockid}"),
        place=(in_range("sub_blockid", 0, 1), _splits_evenly),
    ),
]
