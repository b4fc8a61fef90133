"""The vector ops of A2 and A3, which work from UB to UB under a mask register."""

from functools import partial

from ptoc.dialects.pto.spec import OpSpec, ops

_STRIDES = "repeat,dstBlockStride,srcBlockStride,dstRepeatStride,srcRepeatStride:i64"


def _ub_ops(names: str, signature: str, reads: str = "src") -> list[OpSpec]:
    prefixed = " ".join(f"ub.{name}" for name in names.split())
    return ops(prefixed, signature, reads=f"{reads} ub_mask", writes="dst", pipe="PIPE_V")


_mask_ops = partial(ops, writes="ub_mask ctrl", pipe="PIPE_V")

OPS = [
    *_ub_ops(
        "vadd vsub vmul vdiv vmax vmin vand vor vaddrelu",
        "dst,src0,src1:ptr(ub) repeat,dstBlockStride,src0BlockStride,src1BlockStride,"
        "dstRepeatStride,src0RepeatStride,src1RepeatStride:i64",
        reads="src0 src1",
    ),
    *_ub_ops("vnot vabs vrelu vexp vln vsqrt vrsqrt", f"dst,src:ptr(ub) {_STRIDES}"),
    *_ub_ops("vshl vshr vmuls vadds vmaxs vmins", f"dst,src:ptr(ub) shiftDist,{_STRIDES}"),
    *_ub_ops("vdup", f"dst:ptr(ub) scalar,{_STRIDES}", reads=""),
    *_mask_ops("ub.set_mask", "mask0,mask1:i64"),
    *_mask_ops("ub.set_mask_count ub.set_mask_norm"),
]
