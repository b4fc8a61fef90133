"""The matrix unit, and the copies that feed and drain it."""

from functools import partial

from ptoc.dialects._constraints import pointee_of
from ptoc.dialects._isa._checks import in_range, points_to, property_in, require, together
from ptoc.dialects._isa._dma import (
    BURSTS,
    BURSTS_SYNTAX,
    BURSTS_TYPES,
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
from ptoc.dialects._spec import Form, FormCheck, OpSpec, ops
from ptoc.dialects._types import element_bits


def _each(sigil: str, names: str) -> str:
    """`$a, $b` for "a,b"."""
    return ", ".join(sigil + name for name in names.split(","))


def _fill_word_fits(form: Form) -> None:
    bits = element_bits(pointee_of(form["dst"]))
    require(form.properties["fill_word_bits"] == bits, f"fill_word_bits must be {bits}, as 'dst'")


def _into_l1() -> list[OpSpec]:
    fill_counts = "repeat_times,block_num_32b,dst_gap_32b"
    fill = partial(
        ops,
        place=[in_range(fill_counts.replace(",", " "), 0, 32767)],
        writes="dst",
        pipe="PIPE_MTE2",
    )
    fill_fields = f"raw_value:i32 {fill_counts}:i64 #fill_word_bits:i64"
    groups = "group_count,dst_loop2_stride,dst_loop3_stride,dst_loop4_stride"
    return [
        *copy_ops("copy_gm_to_cbuf", f"source,destination:ptr {STRIDED}", pipe="PIPE_MTE2"),
        *copy_ops(
            "copy_gm_to_cbuf_multi_nd2nz copy_gm_to_cbuf_multi_dn2nz",
            "source,destination:ptr sid,loop1_src_stride,l2_cache_ctrl,n_value,d_value,"
            "loop4_src_stride:i64 smallc0_en:i1",
            pipe="PIPE_MTE2",
        ),
        *copy_ops(
            "copy_ubuf_to_cbuf",
            f"source:ptr(ub) destination:ptr(l1) sid,{STRIDED}",
            pipe="PIPE_MTE3",
        ),
        *copy_ops(
            "mte_ub_l1",
            f"source:ptr(ub) destination:ptr(l1) {STRIDED}",
            syntax=STRIDED_SYNTAX,
            pipe="PIPE_MTE3",
        ),
        *_looped_copy("mte_gm_l1", "gm", "local", "PIPE_MTE2"),
        *mte_ops(
            "mte_gm_l1_frac",
            f"source:buffer(gm) destination:buffer(l1) n_value,d_value,src_inner_stride,{groups},"
            "l2_cache_ctrl:i64 smallc0_en:i1 src_outer_stride:i64? #mode:cube_load_frac_mode",
            syntax=" $source, $destination, $mode, shape($n_value, $d_value), "
            f"src_layout($src_inner_stride{{, $src_outer_stride}}), dst_group({_each('$', groups)}), "
            "ctrl($l2_cache_ctrl, $smallc0_en)$attrs : @source, @destination, $mode, "
            "shape @n_value, @d_value, src_layout(@src_inner_stride{, @src_outer_stride}), "
            f"dst_group {_each('@', groups)}, ctrl @l2_cache_ctrl, @smallc0_en",
            pipe="PIPE_MTE2",
        ),
        *fill(
            "raw_fill_l1",
            f"dst:buffer(l1) byte_offset:i64 {fill_fields}",
            property_in("fill_word_bits", 16, 32),
        ),
        *fill(
            "create_cbuf_matrix",
            f"dst:ptr(l1) {fill_fields}",
            points_to("dst", "ui16|ui32"),
            _fill_word_fits,
        ),
    ]


def _looped_copy(name: str, source: str, destination: str, pipe: str) -> list[OpSpec]:
    return mte_ops(
        name,
        f"source:buffer({source}) destination:buffer({destination}) {BURSTS} {LOOPS}",
        same_element_size,
        whole_loops,
        syntax=f" $source, $destination, {BURSTS_SYNTAX}{LOOPS_SYNTAX}$attrs"
        f" : @source, @destination, {BURSTS_TYPES}{LOOPS_TYPES}",
        pipe=pipe,
    )


def _into_table(space: str, pipe: str) -> list[OpSpec]:
    fields = "len_burst,n_burst,nburst_src_gap,nburst_dst_gap"
    return copy_ops(
        f"mte_l1_{space}",
        f"source:buffer(l1) destination:buffer({space}) {fields}:i64",
        syntax=" $source, $destination, $len_burst nburst($n_burst, $nburst_src_gap, "
        f"$nburst_dst_gap)$attrs : @source, @destination, {_each('@', fields)}",
        pipe=pipe,
    )


def _either(first: str, second: str) -> FormCheck:
    """Exactly one of two groups of optional operands is given, whole."""

    def check(form: Form) -> None:
        given = [name for name in f"{first},{second}".split(",") if name in form]
        require(",".join(given) in (first, second), f"takes either {first} or {second}")

    return check


def _into_l0(side: str, shape: str) -> list[OpSpec]:
    """The loads of the left (`a`) or right (`b`) operand, and of its scales (`mx`)."""
    load = partial(copy_ops, pipe="PIPE_MTE1")
    pointers = f"source:ptr(l1) destination:ptr(l0{side})"
    tile = "m_start,k_start,m_step,k_step,src_stride,dst_stride"
    scales = "x_step,y_step,src_stride,dst_stride"
    shape += ",start_row,start_col"

    def by_shape_or_in_full(name: str, full: str, extra: str = "") -> list[OpSpec]:
        return load(
            name,
            f"{pointers.replace('ptr', 'buffer')} {shape},{full}:i64? {extra}",
            _either(shape, full),
            syntax=f" $source, $destination{{, {_each('$', full)}|, {_each('$', shape)}}}$attrs : "
            f"@source, @destination{{, {_each('@', full)}|, {_each('@', shape)}}}",
        )

    return [
        *load(f"load_cbuf_to_c{side}", f"{pointers} {tile}:i64 #transpose:bool=0"),
        *load(f"load_cbuf_to_c{side}_s4", f"{pointers} {tile},transpose:i64"),
        *load(
            f"load_cbuf_to_c{side}_mx", f"{pointers} x_start_position,y_start_position,{scales}:i64"
        ),
        *by_shape_or_in_full(f"mte_l1_l0{side}", tile, "#transpose:bool=0"),
        *by_shape_or_in_full(f"mte_l1_l0{side}_mx", f"x_start,y_start,{scales}"),
    ]


def _out_of_l1() -> list[OpSpec]:
    gaps = "n_burst,len_burst,source_gap,dst_gap:i64"
    return [
        *_into_l0("a", "m,k"),
        *_into_l0("b", "k,n"),
        *copy_ops(
            "copy_cbuf_to_ubuf",
            f"source:ptr(l1) destination:ptr(ub) sid,{STRIDED}",
            same_element_size,
            pipe="PIPE_MTE1",
        ),
        *copy_ops(
            "copy_cbuf_to_bt", f"source,destination:ptr conv_control:i1 {gaps}", pipe="PIPE_MTE1"
        ),
        *copy_ops("copy_cbuf_to_fbuf", f"source,destination:ptr {gaps}", pipe="PIPE_FIX"),
        *_looped_copy("mte_l1_ub", "l1", "ub", "PIPE_MTE1"),
        *_into_table("bt", "PIPE_MTE1"),
        *_into_table("fb", "PIPE_FIX"),
    ]


def _multiplies(names: str, *, bias: bool, scaled: bool) -> list[OpSpec]:
    """The ops with named options, and the `_raw` one that has them packed in a register."""
    pointers = "lhs,rhs,dst" + ",bias" * bias
    fields = "lhs:ptr(l0a) rhs:ptr(l0b) dst:ptr(l0c)" + " bias:ptr(bt)" * bias
    multiply = partial(ops, reads=f"{pointers.replace(',', ' ')} ctrl", pipe="PIPE_M")
    return [
        *multiply(f"{names.split()[0]}_raw", f"{fields} xt:i64", writes="dst"),
        *multiply(
            names,
            f"{fields} m,n,k:i64 #unit_flag_mode:mad_unit_flag_mode? #disable_gemv,#n_dir:unit? "
            "#sat_mode:mad_sat_mode?" + ("" if scaled else " #tf32_mode:tf32_mode?"),
            syntax=f" {_each('$', pointers)}, $m, $n, $k"
            "{ unit_flag($unit_flag_mode)}{ $disable_gemv}{ $sat_mode}"
            + ("" if scaled else "{ tf32_mode($tf32_mode)}")
            + f"{{ $n_dir}}$attrs : {_each('@', pointers)}, @m, @n, @k",
            writes="dst ctrl",
        ),
    ]


_LOOP3 = "loop3_count,loop3_src_stride,loop3_dst_stride"
_DRAIN_CLAUSES = (
    "{, unit_flag($unit_flag)}"
    "{, pre_quant($pre_quant, mode = $pre_quant_mode)}"
    "{, pre_relu({$pre_relu, }mode = $pre_relu_mode{, clip = $clip_value})}"
    "{, nz2nd~mode=nz2nd|, nz2dn~mode=nz2dn{($loop0_src_stride)}|, nz2nz~mode=nz2nz{($split)}}"
    f"{{, loop3({_each('$', _LOOP3)})}}"
    "{, sat(preserve_nan)~sat_mode=sat_preserve_nan|, $sat_mode}"
)
_DRAIN_TYPES = (
    "{, @pre_quant}{, @pre_relu}{, @clip_value}{, @split}{, @loop0_src_stride}"
    f"{{, {_each('@', _LOOP3)}}}"
)


def _drain(space: str, fields: str, head: str, head_types: str) -> list[OpSpec]:
    """A copy out of L0C. `fields` are those that only this destination has."""
    common = "source,destination,m,n,src_stride,dst_stride"
    atomic = space != "ub"
    return mte_ops(
        f"mte_l0c_{space}",
        f"source:buffer(l0c) destination:buffer({space}) m,n,src_stride,dst_stride:i64 "
        f"pre_quant,pre_relu:any? clip_value:int|float? {fields} split,loop0_src_stride,{_LOOP3}:i64? "
        "#mode:acc_store_mode? #unit_flag:unit_flag_ctrl? #pre_quant_mode:quant_pre_mode? "
        "#pre_relu_mode:relu_pre_mode? #sat_mode:acc_store_sat_mode?"
        + " #atomic_type:acc_store_atomic_type? #atomic_op:acc_store_atomic_op?"
        * atomic,
        together(*_LOOP3.split(",")),
        together("pre_quant", "pre_quant_mode"),
        together("atomic_type", "atomic_op"),
        syntax=f" {_each('$', common)}{head}{_DRAIN_CLAUSES}"
        + "{, atomic(type = $atomic_type, op = $atomic_op)}" * atomic
        + f"$attrs : {_each('@', common)}{head_types}{_DRAIN_TYPES}",
        reads="source destination fb dma ctrl",
        writes="destination dma ctrl",
        pipe="PIPE_FIX",
    )


def _out_of_l0c() -> list[OpSpec]:
    raw = partial(copy_ops, reads="source destination fb dma ctrl", pipe="PIPE_FIX")
    return [
        *raw("copy_matrix_cc_to_gm", "source,destination:ptr xm,xt:i64"),
        *raw(
            "copy_matrix_cc_to_cbuf copy_matrix_cc_to_ub",
            "source,destination:ptr config0,config1:i64",
        ),
        *_drain("l1", "", "", ""),
        *_drain("gm", "sid,l2_cache_ctrl:i64", ", $sid, $l2_cache_ctrl", ", @sid, @l2_cache_ctrl"),
        *_drain(
            "ub",
            "sub_blockid:i64? #dst_mode:acc_store_ub_dst_mode",
            ", dst_mode({$sub_blockid~dst_mode=single|$dst_mode})",
            "{, @sub_blockid}",
        ),
    ]


OPS = [
    *ops(
        "set_loop_size_outtol1 set_loop1_stride_outtol1 set_loop2_stride_outtol1 set_mte2_nz_para "
        "set_pad_val_outtol1 set_quant_pre set_relu_alpha set_fix_clip_relu set_fpc",
        "value:i64",
        writes="dma",
    ),
    *ops("set_loop3_para set_channel_para", "first,second:i64", writes="dma"),
    *_into_l1(),
    *_out_of_l1(),
    *_multiplies("mad mad_acc", bias=False, scaled=False),
    *_multiplies("mad_bias", bias=True, scaled=False),
    *_multiplies("mad_mx mad_mx_acc", bias=False, scaled=True),
    *_multiplies("mad_mx_bias", bias=True, scaled=True),
    *_out_of_l0c(),
]
