"""Ops that PTOAS has gained since 0.60: its own scalar arithmetic, `assert` and SDMA copies.

The parser turns a scalar op into its `arith` twin where there is one: see `syntax/twins.py`.
"""

from functools import partial

from xdsl.dialects.builtin import VectorType
from xdsl.ir import Attribute

from ptoc.dialects.pto.constraints import TypeConstraint
from ptoc.dialects.pto.isa.checks import require
from ptoc.dialects.pto.spec import Form, FormCheck, OpSpec, ops
from ptoc.dialects.pto.type_queries import truth_of
from ptoc.dialects.pto.types import element_bits

ROUNDINGS = "rfczaoh"
"""In the order of the numbers that the generic form gives them."""

_FIXED = "i1|i8|i16|i32|i64"
_WHOLE = f"{_FIXED}|index"
_NUMBER = f"{_WHOLE}|float"

# A clause is a property and its syntax.
_PLAIN = ("", "")
_SIGN = ("#signedness:signedness", " $signedness")
_OVERFLOW = ("#overflowFlags:overflow?", "{ overflow<$overflowFlags>}")
_FAST_MATH = ("#fastmath:fastmath?", "{ fastmath<$fastmath>}")
_SATURATION = ("#saturation:saturation?", "{ $saturation}")
_ROUNDING = (
    "#roundingmode:i32?",
    "{" + "|".join(f" round({x})~roundingmode={n}" for n, x in enumerate(ROUNDINGS)) + "}",
)


def _element(type_: Attribute) -> Attribute:
    return type_.element_type if isinstance(type_, VectorType) else type_


def _holds(name: str, kinds: str) -> FormCheck:
    """The field is a scalar of one of these kinds, or a builtin vector of them."""
    constraint = TypeConstraint(kinds)

    def check(form: Form) -> None:
        message = f"'{name}' must be {constraint.description()}, or a vector of that"
        require(constraint.accepts(_element(form[name])), f"{message}, not {form[name]}")

    return check


def _scalar(
    names: str, kinds: str, clause: tuple[str, str], fields: str, syntax: str, *checks: FormCheck
) -> list[OpSpec]:
    """`syntax` has `...` where the clause goes."""
    first, signature = fields.partition(":")[0], f"{clause[0]} {fields}"
    return ops(
        names, signature, _holds(first, kinds), *checks, syntax=syntax.replace("...", clause[1])
    )


_unary = partial(_scalar, fields="value:any -> result:=value", syntax=" $value...$attrs : @value")
_PAIR, _PAIR_SYNTAX = "lhs:any rhs:=lhs", " $lhs, $rhs...$attrs : @lhs"
_binary = partial(_scalar, fields=f"{_PAIR} -> result:=lhs", syntax=_PAIR_SYNTAX)


def _comparison(name: str, kinds: str, clause: tuple[str, str], *checks: FormCheck) -> list[OpSpec]:
    fields = f"{_PAIR} #predicate:scalar_cmp_predicate -> result:?lhs"
    return _scalar(name, kinds, clause, fields, f" $predicate{_PAIR_SYNTAX}", *checks)


def _orders_integers(form: Form) -> None:
    predicate = form.properties["predicate"]
    require(predicate in ("eq", "ne", "lt", "le", "gt", "ge"), f"'{predicate}' is for floats")


def _cast(
    name: str, source: str, target: str, *clauses: tuple[str, str], grows: int | None = None
) -> list[OpSpec]:
    """`grows` is the sign that the change in width must have."""

    def check(form: Form) -> None:
        require(truth_of(form["src"]) == truth_of(form["dst"]), "must keep its operand's shape")
        require(
            form.properties.get("roundingmode", 0) in range(len(ROUNDINGS)), "has no such rounding"
        )
        if grows is not None:
            before, after = (element_bits(_element(form[each])) for each in ("src", "dst"))
            width = ("as wide as", "wider than", "narrower than")[grows]
            require(
                (after > before) - (after < before) == grows,
                f"must give a type {width} its operand",
            )

    joined = " ".join(each[0] for each in clauses), "".join(each[1] for each in clauses)
    syntax = " $src...$attrs : @src -> @dst"
    return _scalar(name, source, joined, "src:any -> dst:any", syntax, _holds("dst", target), check)


_outside = partial(ops, reads="*", writes="*", scope="outside")

OPS = [
    *ops(
        "constant",
        "#value:any -> result:#value",
        _holds("result", _NUMBER),
        syntax="$attrs #$value",
    ),
    *_binary("addi subi muli", _WHOLE, _OVERFLOW),
    *_binary("shl", _FIXED, _OVERFLOW),
    *_binary("divi floordiv ceildiv remi maxi mini", _WHOLE, _SIGN),
    *_binary("shr", _FIXED, _SIGN),
    *_binary("and or xor", _WHOLE, _PLAIN),
    *_binary("addf subf mulf remf maxf minf maximum minimum", "float", _FAST_MATH),
    *_binary("divf", "float", (f"{_FAST_MATH[0]} #precisionType:any?", _FAST_MATH[1])),
    *_unary("negi", _WHOLE, _OVERFLOW),
    *_unary("absi", _WHOLE, _SIGN),
    *_unary("negf", "float", _FAST_MATH),
    *_scalar(
        "addui_extended",
        _WHOLE,
        _PLAIN,
        f"{_PAIR} -> sum:=lhs overflow:?lhs",
        f"{_PAIR_SYNTAX}, @overflow",
    ),
    *_scalar("mul_extended", _WHOLE, _SIGN, f"{_PAIR} -> low,high:=lhs", _PAIR_SYNTAX),
    *_comparison("cmpi", _WHOLE, _SIGN, _orders_integers),
    *_comparison("cmpf", "float", _FAST_MATH),
    *ops(
        "select",
        "condition:?result true_value,false_value:=result -> result:any",
        _holds("result", _NUMBER),
        syntax=" $condition, $true_value, $false_value$attrs : @result",
    ),
    *_cast("exti", _FIXED, _FIXED, _SIGN, grows=1),
    *_cast("trunci", _FIXED, _FIXED, _OVERFLOW, grows=-1),
    *_cast("bitcast", f"{_FIXED}|float", f"{_FIXED}|float", grows=0),
    *_cast("index_cast", _WHOLE, _WHOLE, _SIGN),
    *_cast("ftof", "any", "any", _ROUNDING, _FAST_MATH, _SATURATION),
    *_cast("ftoi", "any", _FIXED, _SIGN, _ROUNDING, _SATURATION),
    *_cast("itof", _FIXED, "any", _SIGN, _ROUNDING, _SATURATION),
    *ops("assert", "condition:i1 #message:str?", reads="*", writes="*"),
    *_outside("session_init", "template:ptr(gm) -> session:any"),
    *_outside(
        "sdma_gm_gm",
        "destination,source:ptr(gm) size:i64 session:any "
        "#block_bytes,#channel_idx:i64? #soft_put:unit? -> record:ptr(gm)?",
        syntax=" $destination, $source, $size session($session)$attrs : "
        "@destination, @source, @size, @session{ -> @record}",
    ),
]

(SHORT_ABSF,) = _unary("absf", "float", _PLAIN)
"""0.60 has this op too, and also writes its result's type."""
