"""The copies that feed the matrix unit: into L1, and from there to L0 and the tables."""

from functools import partial

from xdsl.ir import Operation, OpResult

from ptoc.dialects.pto.constraints import matches_scalar
from ptoc.dialects.pto.isa.checks import (
    in_range,
    multiple_of,
    operand,
    points_to,
    property_in,
    require,
)
from ptoc.dialects.pto.isa.dma import (
    BURSTS,
    BURSTS_SYNTAX,
    LOOPS,
    LOOPS_SYNTAX,
    LOOPS_TYPES,
    STRIDED,
    STRIDED_SYNTAX,
    copy_ops,
    mte_ops,
    same_element_size,
    whole_loops,
)
from ptoc.dialects.pto.spec import Form, FormCheck, OpSpec, PlaceCheck, ops, types, values
from ptoc.dialects.pto.type_queries import pointee_of
from ptoc.dialects.pto.types import element_bits
from ptoc.dialects.surroundings import constant_int

_FP4 = "f4E1M2x2|f4E2M1x2"
_FILL_COUNTS = "repeat_times,block_num_32b,dst_gap_32b"
_FILL = f"raw_value:i32 {_FILL_COUNTS}:i64 #fill_word_bits:i64"
_DST_STRIDES = "dst_loop2_stride,dst_loop3_stride,dst_loop4_stride"
_DST_GROUP = f"group_count,{_DST_STRIDES}"
_GAPS = "n_burst,len_burst,source_gap,dst_gap:i64"
_TILE = "m_start,k_start,m_step,k_step,src_stride,dst_stride"
_TILE_RANGES = [
    in_range("m_start,k_start", 0, 0xFFFF),
    in_range("m_step,k_step", 1, 0xFF),
    in_range("src_stride,dst_stride", 1, 0xFFFF),
]
_SCALE_STEPS = "x_step,y_step,src_stride,dst_stride"


def _fill_word_fits(form: Form) -> None:
    bits = element_bits(pointee_of(form["dst"]))
    require(form.properties["fill_word_bits"] == bits, f"fill_word_bits must be {bits}, as 'dst'")


def _small_c0_fits(op: Operation) -> None:
    if constant_int(operand(op, "smallc0_en")):
        in_range("d_value", 0, 4)(op)


def _bias_types(form: Form) -> None:
    source, destination = pointee_of(form["source"]), pointee_of(form["destination"])
    legal = "int32" if matches_scalar(source, "int32") else "f32"
    require(matches_scalar(destination, legal), f"copies {source} only to {legal}")


def _not_fp4(form: Form) -> None:
    packed = any(matches_scalar(pointee_of(form[name]), _FP4) for name in ("source", "destination"))
    require(not packed, "does not load fp4; use its `_s4` form")


def _same_element(form: Form) -> None:
    element = pointee_of(form["source"])
    require(pointee_of(form["destination"]) == element, f"'destination' must point to {element}")


def _scales_aligned(op: Operation) -> None:
    """A constant source address is a multiple of 32 bytes, and a destination of 16."""
    for pointer, alignment in zip(op.operands, (32, 16), strict=False):
        if isinstance(pointer, OpResult) and pointer.op.name == "pto.castptr":
            address = constant_int(pointer.op.operands[0]) or 0
            require(address % alignment == 0, f"address {address} is not a multiple of {alignment}")


def _either(first: str, second: str) -> FormCheck:
    """Exactly one of two groups of optional operands is given, whole."""

    def check(form: Form) -> None:
        given = [name for name in f"{first},{second}".split(",") if name in form]
        require(",".join(given) in (first, second), f"takes either {first} or {second}")

    return check


def _looped_copy(name: str, source: str, destination: str, pipe: str) -> list[OpSpec]:
    return mte_ops(
        name,
        f"source:buffer({source}) destination:buffer({destination}) {BURSTS}:i64 {LOOPS}",
        same_element_size,
        whole_loops,
        syntax=f" $source, $destination, {BURSTS_SYNTAX}{LOOPS_SYNTAX}$attrs"
        f" : @source, @destination, {types(BURSTS)}{LOOPS_TYPES}",
        pipe=pipe,
    )


def _into_table(space: str, pipe: str, *checks: FormCheck) -> list[OpSpec]:
    bursts = "n_burst,nburst_src_gap,nburst_dst_gap"
    return copy_ops(
        f"mte_l1_{space}",
        f"source:buffer(l1) destination:buffer({space}) len_burst,{bursts}:i64",
        *checks,
        syntax=f" $source, $destination, $len_burst nburst({values(bursts)})$attrs"
        f" : @source, @destination, @len_burst, {types(bursts)}",
        pipe=pipe,
    )


def _into_l0(side: str, extents: str) -> list[OpSpec]:
    """The loads of the left (`a`) or right (`b`) operand, and of its scales (`mx`)."""
    load = partial(copy_ops, pipe="PIPE_MTE1")
    pointers = f"source:ptr(l1) destination:ptr(l0{side})"
    shape = f"{extents},start_row,start_col"
    scales = f"x_start,y_start,{_SCALE_STEPS}"

    def by_shape_or_in_full(
        name: str, full: str, properties: str, *place: PlaceCheck
    ) -> list[OpSpec]:
        return load(
            name,
            f"{pointers.replace('ptr', 'buffer')} {shape},{full}:i64? {properties}",
            same_element_size,
            _either(shape, full),
            place=[in_range("start_row,start_col", 0), *place],
            syntax=f" $source, $destination{{, {values(full)}|, {values(shape)}}}$attrs"
            f" : @source, @destination{{, {types(full)}|, {types(shape)}}}",
        )

    return [
        *load(
            f"load_cbuf_to_c{side}",
            f"{pointers} {_TILE}:i64 #transpose:bool=0",
            same_element_size,
            _not_fp4,
            place=_TILE_RANGES,
        ),
        *load(
            f"load_cbuf_to_c{side}_s4",
            f"{pointers} {_TILE},transpose:i64",
            points_to("source", _FP4),
            _same_element,
            place=[*_TILE_RANGES, in_range("transpose", 0, 1)],
        ),
        *load(
            f"load_cbuf_to_c{side}_mx",
            f"{pointers} x_start_position,y_start_position,{_SCALE_STEPS}:i64",
            same_element_size,
            place=[in_range("x_start_position,y_start_position", 0)],
        ),
        *by_shape_or_in_full(f"mte_l1_l0{side}", _TILE, "#transpose:bool=0", *_TILE_RANGES),
        *by_shape_or_in_full(
            f"mte_l1_l0{side}_mx", scales, "", in_range(scales, 0), _scales_aligned
        ),
    ]


_fill_ops = partial(ops, writes="dst", pipe="PIPE_MTE2")
_FILL_RANGE = in_range(_FILL_COUNTS, 0, 0x7FFF)
_UB_TO_L1 = "source:ptr(ub) destination:ptr(l1)"

OPS = [
    *ops(
        "set_loop_size_outtol1 set_loop1_stride_outtol1 set_loop2_stride_outtol1 set_mte2_nz_para "
        "set_pad_val_outtol1",
        "value:i64",
        writes="dma",
    ),
    *copy_ops("copy_gm_to_cbuf", f"source,destination:ptr {STRIDED}", pipe="PIPE_MTE2"),
    *copy_ops(
        "copy_gm_to_cbuf_multi_nd2nz copy_gm_to_cbuf_multi_dn2nz",
        "source,destination:ptr sid,loop1_src_stride,l2_cache_ctrl,n_value,d_value,"
        "loop4_src_stride:i64 smallc0_en:i1",
        pipe="PIPE_MTE2",
    ),
    *copy_ops("copy_ubuf_to_cbuf", f"{_UB_TO_L1} sid,{STRIDED}", pipe="PIPE_MTE3"),
    *copy_ops("mte_ub_l1", f"{_UB_TO_L1} {STRIDED}", syntax=STRIDED_SYNTAX, pipe="PIPE_MTE3"),
    *_looped_copy("mte_gm_l1", "gm", "local", "PIPE_MTE2"),
    *mte_ops(
        "mte_gm_l1_frac",
        f"source:buffer(gm) destination:buffer(local) "
        f"n_value,d_value,src_inner_stride,{_DST_GROUP},"
        "l2_cache_ctrl:i64 smallc0_en:i1 src_outer_stride:i64? #mode:cube_load_frac_mode",
        same_element_size,
        place=[
            in_range("group_count", 1),
            in_range(f"src_inner_stride,src_outer_stride,{_DST_STRIDES}", 0),
            _small_c0_fits,
        ],
        syntax=" $source, $destination, $mode, shape($n_value, $d_value), "
        f"src_layout($src_inner_stride{{, $src_outer_stride}}), dst_group({values(_DST_GROUP)}), "
        "ctrl($l2_cache_ctrl, $smallc0_en)$attrs : @source, @destination, $mode, "
        "shape @n_value, @d_value, src_layout(@src_inner_stride{, @src_outer_stride}), "
        f"dst_group {types(_DST_GROUP)}, ctrl @l2_cache_ctrl, @smallc0_en",
        pipe="PIPE_MTE2",
    ),
    *_fill_ops(
        "raw_fill_l1",
        f"dst:buffer(l1) byte_offset:i64 {_FILL}",
        property_in("fill_word_bits", 16, 32),
        place=[_FILL_RANGE, in_range("byte_offset", 0), multiple_of("byte_offset", 32)],
    ),
    *_fill_ops(
        "create_cbuf_matrix",
        f"dst:ptr(l1) {_FILL}",
        points_to("dst", "ui16|ui32"),
        _fill_word_fits,
        place=[_FILL_RANGE],
    ),
    *_into_l0("a", "m,k"),
    *_into_l0("b", "k,n"),
    *copy_ops(
        "copy_cbuf_to_ubuf",
        f"source:ptr(l1) destination:ptr(ub) sid,{STRIDED}",
        same_element_size,
        pipe="PIPE_MTE1",
    ),
    *copy_ops(
        "copy_cbuf_to_bt", f"source,destination:ptr conv_control:i1 {_GAPS}", pipe="PIPE_MTE1"
    ),
    *copy_ops("copy_cbuf_to_fbuf", f"source,destination:ptr {_GAPS}", pipe="PIPE_FIX"),
    *_looped_copy("mte_l1_ub", "l1", "ub", "PIPE_MTE1"),
    *_into_table("bt", "PIPE_MTE1", points_to("source", "f16|bf16|f32|int32"), _bias_types),
    *_into_table("fb", "PIPE_FIX"),
]
