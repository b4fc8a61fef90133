"""A typed builder in which a kernel is a Python function. See docs/builder.md."""

from ptoc.frontend._control import loop, otherwise, vecscope, when
from ptoc.frontend._elements import bf16, f16, f32, i8, i16, i32, i64, index, ptr, ui8, ui16, ui32
from ptoc.frontend._functions import constant, full, mask, maximum, minimum, where
from ptoc.frontend._memory import alloc, copy, pointer, sync
from ptoc.frontend._ops import ops
from ptoc.frontend._values import Mask, Pointer, Scalar, Value, Vector
from ptoc.frontend._variables import Variable
from ptoc.frontend.kernels import build, kernel

__all__ = [
    "Mask",
    "Pointer",
    "Scalar",
    "Value",
    "Variable",
    "Vector",
    "alloc",
    "bf16",
    "build",
    "constant",
    "copy",
    "f16",
    "f32",
    "full",
    "i8",
    "i16",
    "i32",
    "i64",
    "index",
    "kernel",
    "loop",
    "mask",
    "maximum",
    "minimum",
    "ops",
    "otherwise",
    "pointer",
    "ptr",
    "sync",
    "ui8",
    "ui16",
    "ui32",
    "vecscope",
    "when",
    "where",
]
