"""Ops of MLIR's own dialects that PTOAS reads or emits, and for which xDSL has no syntax."""

from functools import partial

from xdsl.dialects.builtin import IndexType

from ptoc.dialects.pto.isa.checks import require
from ptoc.dialects.pto.spec import Form, ops


def _one_side_is_index(form: Form) -> None:
    indices = [isinstance(form[name], IndexType) for name in ("input", "result")]
    require(sum(indices) == 1, "must cast between index and an integer type")


_cast_ops = partial(ops, syntax=" $input$attrs : @input to @result")
_INDEX_OR_INTEGER = "index|i1|i8|i16|i32|i64"
_EXTRACT = "vector:any position:int -> result:.vector"
_PLACE = "$vector[$position : @position]$attrs : @vector"

OPS = [
    *_cast_ops(
        "index_castui",
        f"input:{_INDEX_OR_INTEGER} -> result:{_INDEX_OR_INTEGER}",
        _one_side_is_index,
        dialect="arith",
    ),
    *ops(
        "remf",
        "lhs:float rhs:=lhs #fastmath:any? -> result:=lhs",
        syntax=" $lhs, $rhs$attrs : @lhs",
        dialect="arith",
    ),
    *_cast_ops("addrspacecast fptosi fptoui uitofp", "input:any -> result:any", dialect="llvm"),
    *ops("mlir.poison", "-> result:any", dialect="llvm"),
    *ops("extractelement", _EXTRACT, syntax=f" {_PLACE}", dialect="llvm"),
    *ops("extractelement", _EXTRACT, syntax=f" {_PLACE}", dialect="vector"),
    *ops(
        "insertelement",
        "value:.vector vector:any position:int -> result:=vector",
        syntax=f" $value, {_PLACE}",
        dialect="vector",
    ),
    *ops(
        "splat", "input:.result -> result:any", syntax=" $input$attrs : @result", dialect="vector"
    ),
    *ops(
        "from_elements",
        "elements:.result* -> result:any",
        syntax=" $elements...$attrs : @result",
        dialect="vector",
    ),
    *_cast_ops("cast memory_space_cast", "input:buffer -> result:buffer", dialect="memref"),
    *ops("extract_aligned_pointer_as_index", "source:buffer -> result:index", dialect="memref"),
]
