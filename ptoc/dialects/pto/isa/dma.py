"""Copies between GM and UB, and the registers that steer them."""

from functools import partial

from ptoc.dialects.pto.isa.checks import in_range, require, together
from ptoc.dialects.pto.spec import Form, ops, types, values
from ptoc.dialects.pto.type_queries import pointee_of
from ptoc.dialects.pto.types import element_bits

copy_ops = partial(ops, reads="source dma", writes="destination")
# The `mte_*` ops expand to a copy and to writes of the loop registers.
mte_ops = partial(ops, reads="source dma", writes="destination dma")


def same_element_size(form: Form) -> None:
    source, destination = pointee_of(form["source"]), pointee_of(form["destination"])
    require(
        0 < element_bits(source) // 8 == element_bits(destination) // 8,
        f"copies between elements of one size, not from {source} to {destination}",
    )


def _padding(form: Form) -> None:
    require("pad_value" in form or "left_padding_count" not in form, "padding needs a pad value")


def _loop_clauses(lead: str, rest: str) -> str:
    return "{" + "|".join(f"{lead}{word}{rest}" for word in ("loop", "loop1", "loop2")) + "}*"


BURSTS = "len_burst,n_burst,nburst_src_stride,nburst_dst_stride"
BURSTS_SYNTAX = "$len_burst nburst($n_burst, $nburst_src_stride, $nburst_dst_stride)"
_LOOP_FIELDS = "loop_counts,loop_src_strides,loop_dst_strides"
LOOPS = f"{_LOOP_FIELDS}:i64*"
LOOPS_SYNTAX = _loop_clauses(" ", f"({values(_LOOP_FIELDS)})")
LOOPS_TYPES = _loop_clauses(", ", f" {types(_LOOP_FIELDS)}")
whole_loops = together(*_LOOP_FIELDS.split(","))

STRIDED = "n_burst,len_burst,src_stride,dst_stride:i64"
STRIDED_SYNTAX = (
    " $source, $destination, $len_burst nburst($n_burst, $src_stride, $dst_stride)$attrs : "
    "@source, @destination, @n_burst, @len_burst, @src_stride, @dst_stride"
)

_PAD_TYPES = "i8|i16|i32|f16|bf16|f32"

OPS = [
    *ops(
        "set_loop_size_outtoub set_loop1_stride_outtoub set_loop2_stride_outtoub "
        "set_loop_size_ubtoout set_loop1_stride_ubtoout set_loop2_stride_ubtoout",
        "first,second:i64",
        writes="dma",
    ),
    *ops("set_mov_pad_val", f"value:{_PAD_TYPES}", writes="dma"),
    *ops("set_store_atomic_cfg", "value:i64", writes="dma"),
    *ops(
        "set_atomic_add set_atomic_max set_atomic_min set_atomic_none set_atomic_f32 "
        "set_atomic_f16 set_atomic_bf16 set_atomic_s32 set_atomic_s16 set_atomic_s8",
        writes="dma ctrl",
    ),
    *copy_ops(
        "copy_gm_to_ubuf",
        "source:buffer(gm) destination:buffer(local) sid,n_burst,len_burst,left_padding_count,"
        "right_padding_count:i64 data_select_bit:i1 l2_cache_ctl,gm_stride,ub_stride:i64",
        same_element_size,
        pipe="PIPE_MTE2",
    ),
    *copy_ops(
        "copy_ubuf_to_gm",
        "source:buffer(local) destination:buffer(gm) "
        "sid,n_burst,len_burst,l2_cache_ctl,burst_dst_stride,burst_src_stride:i64",
        same_element_size,
        reads="source destination dma ctrl",  # An atomic store reads what it adds to.
        pipe="PIPE_MTE3",
    ),
    *copy_ops("copy_ubuf_to_ubuf", f"source,destination:ptr(ub) sid,{STRIDED}", pipe="PIPE_V"),
    *mte_ops(
        "mte_gm_ub",
        f"source:buffer(gm) destination:buffer(local) l2_cache_ctl,{BURSTS}:i64 {LOOPS} "
        f"pad_value:{_PAD_TYPES}? left_padding_count,right_padding_count:i64?",
        same_element_size,
        whole_loops,
        together("left_padding_count", "right_padding_count"),
        _padding,
        syntax=f" $source, $destination, $l2_cache_ctl, {BURSTS_SYNTAX}{LOOPS_SYNTAX}"
        "{ pad($pad_value{, $left_padding_count, $right_padding_count})}$attrs"
        f" : @source, @destination, @l2_cache_ctl, {types(BURSTS)}{LOOPS_TYPES}"
        "{, pad @pad_value{, @left_padding_count, @right_padding_count}}",
        pipe="PIPE_MTE2",
    ),
    *mte_ops(
        "mte_ub_gm",
        f"source:buffer(ub) destination:buffer(gm) {BURSTS}:i64 l2_cache_ctl:i64? {LOOPS}",
        same_element_size,
        whole_loops,
        place=[in_range("l2_cache_ctl", 0, 15)],
        syntax=f" $source, $destination, {BURSTS_SYNTAX}{{ l2_cache_ctl($l2_cache_ctl)}}"
        f"{LOOPS_SYNTAX}$attrs : @source, @destination, {types(BURSTS)}{{, @l2_cache_ctl}}"
        f"{LOOPS_TYPES}",
        reads="source destination dma ctrl",
        pipe="PIPE_MTE3",
    ),
    *copy_ops(
        "mte_ub_ub", f"source,destination:ptr(ub) {STRIDED}", syntax=STRIDED_SYNTAX, pipe="PIPE_V"
    ),
]
