"""Scopes, pointers, scalar memory access and the core's own registers."""

from xdsl.dialects.builtin import DenseArrayBase, IntegerType
from xdsl.ir import Attribute, Operation

from ptoc.dialects.pto.constraints import one_of
from ptoc.dialects.pto.isa.checks import (
    accesses_pointee,
    enclosing_attributes,
    is_simt_code,
    points_to,
    require,
)
from ptoc.dialects.pto.spec import Form, ops
from ptoc.dialects.pto.type_queries import is_buffer, space_of
from ptoc.dialects.pto.types import PtrType, StructType

KERNEL_MARKS = ("pto.entry", "pto.kernel", "pto.aicore", "hacc.entry")


def _pointer_cast(form: Form) -> None:
    source, target = form["input"], form["result"]
    if isinstance(target, IntegerType):
        require(isinstance(source, PtrType), f"casts only a !pto.ptr to an integer, not {source}")
        return
    require(isinstance(target, PtrType), f"must give a !pto.ptr or an integer, not {target}")
    require(
        is_buffer(source) or isinstance(source, IntegerType),
        f"must take an integer, a memref or a !pto.ptr, not {source}",
    )
    require(
        space_of(source) in (None, space_of(target)),
        f"must stay in one address space, but goes from {space_of(source)} to {space_of(target)}",
    )


def _body_takes_operands(op: Operation) -> None:
    expected = ", ".join(map(str, op.operand_types))
    arguments = op.regions[0].block.arg_types
    require(tuple(arguments) == tuple(op.operand_types), f"its body must take ({expected})")


def _in_plain_kernel(op: Operation) -> None:
    is_kernel = not enclosing_attributes(op).keys().isdisjoint(KERNEL_MARKS)
    require(is_kernel, f"must be in a function marked {one_of(KERNEL_MARKS)}")
    require(not is_simt_code(op), "must be outside SIMT code; use pto.ldg and pto.stg there")


def _path_reaches_value(op: Operation) -> None:
    path = op.properties["path"]
    assert isinstance(path, DenseArrayBase)
    type: Attribute = op.operands[0].type
    for index in map(int, path.get_values()):
        fields = type.fields.data if isinstance(type, StructType) else ()
        require(0 <= index < len(fields), f"{type} has no field {index}")
        type = fields[index]
    require(not isinstance(type, StructType), "the path must end at a scalar")
    require(type == (*op.operand_types, *op.result_types)[-1], f"the value must be {type}")


_SCOPE = " $body$attrs"
_DEVICE_SCALAR = "i8|i16|i32|i64"

OPS = [
    *ops("vecscope", region="open", syntax=_SCOPE, place=[_body_takes_operands], pipe="PIPE_V"),
    *ops(
        "strict_vecscope",
        "captures:any*",
        region="isolated",
        syntax="($captures...) $body$attrs : (@captures...) -> ()",
        place=[_body_takes_operands],
        pipe="PIPE_V",
    ),
    *ops("section.cube section.vector", region="open", syntax=_SCOPE, place=[_body_takes_operands]),
    *ops("castptr", "input:any -> result:any", _pointer_cast),
    *ops(
        "addptr",
        "ptr:ptr offset:index -> result:=ptr",
        syntax=" $ptr, $offset$attrs : ^ptr -> ^result",
    ),
    *ops("ptrtoint", "ptr:ptr -> result:i64", syntax=" $ptr$attrs : ^ptr -> @result"),
    *ops(
        "inttoptr",
        "addr:int64 -> result:ptr",
        points_to("result", "int8|int16|int32|int64|f16|bf16|f32|f64"),
        syntax=" $addr$attrs : @addr -> ^result",
    ),
    *ops(
        "load_scalar",
        "ptr:ptr offset:index -> value:any",
        accesses_pointee,
        syntax=" $ptr[$offset]$attrs : ^ptr -> @value",
        reads="ptr",
    ),
    *ops(
        "store_scalar",
        "ptr:ptr offset:index value:any",
        accesses_pointee,
        syntax=" $value, $ptr[$offset]$attrs : ^ptr, @value",
        writes="ptr",
    ),
    *ops(
        "ld_dev",
        f"ptr:ptr(gm) offset:index -> value:{_DEVICE_SCALAR}",
        accesses_pointee,
        place=[_in_plain_kernel],
        syntax=" $ptr[$offset]$attrs : @ptr -> @value",
        reads="ptr",
    ),
    *ops(
        "st_dev",
        f"value:{_DEVICE_SCALAR} ptr:ptr(gm) offset:index",
        accesses_pointee,
        place=[_in_plain_kernel],
        syntax=" $value, $ptr[$offset]$attrs : @ptr, @value",
        writes="ptr",
    ),
    *ops(
        "get_block_idx get_block_num get_subblock_idx get_subblock_num",
        "-> result:i64",
        syntax="$attrs",
    ),
    *ops("get_ctrl", "-> result:i64", reads="ctrl saturation"),
    *ops("set_ctrl", "value:i64", writes="ctrl saturation"),
    *ops("sbitset0 sbitset1", "first,second:i64 -> result:i64"),
    *ops(
        "set_ffts",
        "ffts:ptr",
        points_to("ffts", "int8|int64"),
        syntax=" $ffts$attrs : ^ffts",
        writes="*",
    ),
    *ops("trap", reads="*", writes="*"),
    *ops(
        "print",
        "#format:str scalar:int|float|index",
        syntax=' ins("$format", $scalar : @scalar)$attrs',
        writes="*",
    ),
    *ops("declare_struct", "-> s:struct", syntax="$attrs -> @s", writes="stack"),
    *ops(
        "struct_get",
        "s:struct #path:path -> value:any",
        place=[_path_reaches_value],
        syntax=" $s $path$attrs : @s -> @value",
        reads="stack",
    ),
    *ops(
        "struct_set",
        "s:struct #path:path value:any",
        place=[_path_reaches_value],
        syntax=" $s $path, $value$attrs : @s, @value",
        writes="stack",
    ),
    *ops(
        "alloc_tile",
        "addr:i64? valid_row,valid_col:index? -> result:any",
        syntax="{ addr = $addr}{ valid_row = $valid_row}{ valid_col = $valid_col}$attrs : @result",
        writes="stack",
    ),
    *ops("tile_buf_addr tensor_view_addr", "src:any -> dst:buffer"),
]
