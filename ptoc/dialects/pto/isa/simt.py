"""Ops that each thread of a SIMT function runs on scalars."""

from collections.abc import Callable
from functools import partial

from xdsl.dialects.builtin import IntegerType, VectorType
from xdsl.ir import Operation

from ptoc.dialects.pto.constraints import matches_scalar, one_of
from ptoc.dialects.pto.isa.checks import accesses_pointee, is_simt_code, property_in, require
from ptoc.dialects.pto.spec import Form, OpSpec, PlaceCheck, ops
from ptoc.dialects.pto.type_queries import pointee_of, space_of
from ptoc.dialects.pto.types import element_bits, element_bytes, element_name

# The 32-bit words that `keep` can hand to `resume`.
_SLOTS = 123


def _in_simt_code(op: Operation) -> None:
    require(is_simt_code(op), "must be in a pto.simt_entry function or a pto.section.simt")


def _signed_only_if_integer(form: Form) -> None:
    integer = isinstance(form["value"], IntegerType)
    require(integer or "signedness" not in form, "takes no signedness for a float")


def _signed_if_integer(form: Form) -> None:
    integer = isinstance(form["value"], IntegerType)
    require(integer == ("signedness" in form), "takes `signed` or `unsigned` for integers only")


def _atomic(form: Form) -> None:
    require(pointee_of(form["ptr"]) == form["value"], f"'ptr' must point to {form['value']}")
    require(space_of(form["ptr"]) == "gm" or form.bits("value") != 64, "i64 atomics need GM")
    _signed_only_if_integer(form)


def _cacheable(form: Form) -> None:
    accesses_pointee(form)
    value = form["value"]
    if isinstance(value, VectorType):
        require(element_bytes(value) in (2, 4, 8), "moves a vector only of 2, 4 or 8 bytes")
    else:
        packed = matches_scalar(value, "f4E1M2x2|f4E2M1x2|bf16x2|f8E8M0|i1|index")
        require(element_bits(value) and not packed, f"cannot move {value}")


def _packed_atomic(op: Operation) -> None:
    if isinstance(op.results[0].type, VectorType):
        _in_simt_code(op)
        require(not op.results[0].first_use, "gives no usable old value for a packed pair")


def _conversion(form: Form) -> None:
    source, target = (element_name(form[name]) for name in ("src", "dst"))
    roundings = _CONVERSIONS.get((source, target))
    require(roundings, f"cannot convert {source} to {target}")
    legal = tuple(roundings or "")
    require(form.properties["rounding"] in legal, f"rounds {source} to {target} by {one_of(legal)}")
    to_integer = isinstance(form["dst"], IntegerType)
    require(
        (to_integer or isinstance(form["src"], IntegerType)) == ("signedness" in form),
        "takes `signed` or `unsigned` exactly when one side is an integer",
    )
    require(not to_integer or form.properties["saturation"] == "sat", "to an integer needs `sat`")


def _in_host_code(op: Operation) -> None:
    require(not is_simt_code(op), "must be outside SIMT code")


def _unbroken_run(step: Callable[[Operation], Operation | None], *allowed: str) -> PlaceCheck:
    """Up to the block's edge, there are only ops of the same name, and then `allowed` ones."""

    def check(op: Operation) -> None:
        other = step(op)
        while other is not None and other.name == op.name:
            require(other.properties["slot"] != op.properties["slot"], "uses a slot twice")
            other = step(other)
        while other is not None and other.name in allowed:
            other = step(other)
        require(other is None, f"may have only {one_of(allowed)} between it and its block's edge")

    return check


def _slot_fits(form: Form) -> None:
    (name,) = form.types
    words = 2 if form.bits(name) == 64 else 1
    require(
        form.properties["slot"] in range(0, _SLOTS - words + 1, words),
        f"needs a slot in 0..{_SLOTS - 1}, and an even one for 64 bits",
    )


_FP8_PAIRS = "vector<2xf8E4M3FN> vector<2xf8E5M2>"
# Sources, targets and their rounding modes.
_CONVERSIONS = {
    (source, target): roundings
    for sources, targets, roundings in (
        ("i32 f16 bf16", "f16 bf16 f32", "rafcz"),
        ("f16 bf16 f32", "i32", "rafcz"),
        ("f32", "i64 bf16 f32", "rafcz"),
        ("f32", "f16", "rafczo"),
        ("i64", "f32", "rafcz"),
        ("vector<2xf32>", "vector<2xf16>", "rafczo"),
        ("vector<2xf32> f4E1M2x2 f4E2M1x2", "vector<2xbf16>", "rafcz"),
        ("vector<2xf16> vector<2xbf16>", "vector<2xf32>", "rafcz"),
        ("vector<2xbf16>", "f4E1M2x2 f4E2M1x2", "rafcz"),
        ("vector<2xf32>", _FP8_PAIRS, "r"),
        ("vector<2xf32> vector<2xf16>", "hif8x2", "ah"),
        (f"{_FP8_PAIRS} hif8x2", "vector<2xf32> vector<2xf16>", "rafcz"),
    )
    for source in sources.split()
    for target in targets.split()
}

_CONSTANTS = (
    "arith.constant",
    "llvm.mlir.constant",
    "llvm.mlir.poison",
    "llvm.mlir.undef",
    "llvm.mlir.zero",
)
_HALF_PAIR = "vector<2xf16>"
_PAIRS = f"{_HALF_PAIR}|vector<2xbf16>"
_FLOATS = f"f16|f32|bf16|{_PAIRS}"
_ATOMIC = f"i32|i64|{_FLOATS}"
_POLICY = "#l2cache:st_l2cache=nmfv #signedness:signedness? -> old:=value"
_ATOMIC_TAIL = " {l2cache($l2cache)}{ $signedness}$attrs : @ptr, @value -> @old"
_CACHES = " {l1cache($l1cache)} {l2cache($l2cache)}$attrs"
_SHUFFLED = f"value:i32|i64|f16|f32|{_HALF_PAIR}"
_REDUX = "value:i32|f16|f32 #signedness:signedness? -> result:=value"
_REDUX_SYNTAX = " $value{ $signedness}$attrs : @value -> @result"
_SIGNED_SYNTAX = " $lhs, $rhs $signedness$attrs : @lhs, @rhs -> @result"

# What these give depends on the thread, the time, or the other threads that are active.
_per_thread = partial(ops, reads="thread")
_atomic_ops = partial(
    ops, place=[_packed_atomic], syntax=" $ptr, $value" + _ATOMIC_TAIL, reads="ptr", writes="ptr"
)


def _shuffle(names: str, control: str) -> list[OpSpec]:
    signature = f"{_SHUFFLED} {control}:i32 #width:i32=32 -> result:=value"
    return _per_thread(names, signature, property_in("width", 16, 32), writes="thread")


OPS = [
    *ops(
        "section.simt",
        "#dimX,#dimY,#dimZ:i32",
        region="open",
        place=[_in_host_code],
        syntax="<<<$dimX, $dimY, $dimZ>>> $body$attrs",
    ),
    *ops(
        "simt_launch",
        "#callee:symbol dimX,dimY,dimZ:i32 args:any*",
        place=[_in_host_code],
        syntax=" $callee<<<$dimX, $dimY, $dimZ>>>($args...)$attrs : (@args...) -> ()",
        reads="*",
        writes="*",
    ),
    *ops("store_vfsimt_info", "dimZ,dimY,dimX:i32", place=[_in_host_code], writes="thread"),
    *_per_thread(
        " ".join(
            f"get_{name}_{axis}"
            for name in ("tid", "block_dim", "grid_dim", "block_idx")
            for axis in "xyz"
        )
        + " get_veccoreid get_laneid get_lanemask_eq get_lanemask_le get_lanemask_lt "
        "get_lanemask_ge get_lanemask_gt",
        "-> result:i32",
    ),
    *_per_thread("get_clock32", "-> result:i32", writes="thread"),
    *_per_thread("get_clock64", "-> result:i64", writes="thread"),
    *_per_thread("vote_all vote_any vote_uni", "pred:i1 -> result:i1", writes="thread"),
    *_per_thread("vote_ballot", "pred:i1 -> result:i32", writes="thread"),
    *_shuffle("shuffle_idx", "index"),
    *_shuffle("shuffle_up shuffle_down", "offset"),
    *_shuffle("shuffle_bfly", "mask"),
    *_per_thread(
        "redux_add", _REDUX, _signed_only_if_integer, syntax=_REDUX_SYNTAX, writes="thread"
    ),
    *_per_thread(
        "redux_max redux_min", _REDUX, _signed_if_integer, syntax=_REDUX_SYNTAX, writes="thread"
    ),
    *ops(
        "syncthreads threadfence threadfence_block",
        place=[_in_simt_code],
        reads="*",
        writes="*",
        scope="outside",
    ),
    *ops(
        "keep",
        "payload:int|f16|bf16|f32 #slot:i64",
        _slot_fits,
        place=[
            _in_simt_code,
            _unbroken_run(lambda op: op.next_op, "pto.syncthreads", "func.return"),
        ],
        writes="*",
    ),
    *ops(
        "resume",
        "#slot:i64 -> result:int|f16|bf16|f32",
        _slot_fits,
        place=[_in_simt_code, _unbroken_run(lambda op: op.prev_op, *_CONSTANTS)],
        writes="*",
    ),
    *ops(
        "load",
        "ptr:buffer offset:index -> value:any",
        accesses_pointee,
        syntax=" $ptr[$offset]$attrs : @ptr -> @value",
        reads="ptr",
    ),
    *ops(
        "store",
        "ptr:buffer offset:index value:any",
        accesses_pointee,
        syntax=" $value, $ptr[$offset]$attrs : @ptr, @value",
        writes="ptr",
    ),
    *ops(
        "ldg",
        "ptr:ptr(gm) offset:index #l1cache:l1cache=cache #l2cache:ld_l2cache=nmfv -> value:any",
        _cacheable,
        place=[_in_simt_code],
        syntax=f" $ptr[$offset]{_CACHES} : @ptr -> @value",
        reads="ptr",
    ),
    *ops(
        "stg",
        "ptr:ptr(gm) offset:index value:any #l1cache:l1cache=cache #l2cache:st_l2cache=nmfv",
        _cacheable,
        place=[_in_simt_code],
        syntax=f" $value, $ptr[$offset]{_CACHES} : @ptr, @value",
        writes="ptr",
    ),
    *_atomic_ops(
        "atomic_exch atomic_add atomic_sub atomic_min atomic_max",
        f"ptr:ptr(gm|ub) value:{_ATOMIC} {_POLICY}",
        _atomic,
    ),
    *_atomic_ops(
        "atomic_and atomic_or atomic_xor", f"ptr:ptr(gm|ub) value:i32|i64 {_POLICY}", _atomic
    ),
    *_atomic_ops(
        "atomic_cas",
        f"ptr:ptr(gm|ub) compare:=value value:{_ATOMIC} {_POLICY}",
        _atomic,
        syntax=" $ptr, $compare, $value" + _ATOMIC_TAIL,
    ),
    *ops("prmt", "lhs,rhs,selector:i32 -> result:i32"),
    *ops(
        "mulhi", "lhs:i32|i64 rhs:=lhs #signedness:signedness -> result:=lhs", syntax=_SIGNED_SYNTAX
    ),
    *ops("mul_i32toi64", "lhs,rhs:i32 #signedness:signedness -> result:i64", syntax=_SIGNED_SYNTAX),
    *ops("sqrt exp log", f"value:f16|f32|{_HALF_PAIR} -> result:=value"),
    *ops("absf", f"value:f16|f32|{_PAIRS} -> result:=value"),
    *ops("sin cos", "value:f32 -> result:f32"),
    *ops("ceil floor rint round", "value:f16|f32|bf16 -> result:=value"),
    *ops("fmin fmax", f"lhs:{_FLOATS} rhs:=lhs -> result:=lhs"),
    *ops("pow", f"lhs:f16|f32|{_HALF_PAIR} rhs:=lhs -> result:=lhs"),
    *ops("fma", f"lhs:{_FLOATS} rhs,acc:=lhs -> result:=lhs"),
    *ops(
        "convert",
        "src:any #rounding:rounding #saturation:saturation #signedness:signedness? -> dst:any",
        _conversion,
        syntax=" $src round($rounding) $saturation{ $signedness}$attrs : @src -> @dst",
    ),
]
