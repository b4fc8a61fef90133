"""The matrix unit's multiplications."""

from functools import partial

from xdsl.dialects.builtin import IntegerType

from ptoc.dialects.pto.isa.checks import points_to, require
from ptoc.dialects.pto.spec import Form, FormCheck, OpSpec, ops, types, values
from ptoc.dialects.pto.type_queries import pointee_of
from ptoc.dialects.pto.types import element_name

_SCALED_ELEMENTS = "f8E4M3FN|f8E5M2|f4E1M2x2|f4E2M1x2"


def _bias_fits(form: Form) -> None:
    element = pointee_of(form["dst"])
    require("bias" not in form or pointee_of(form["bias"]) == element, f"'bias' must be {element}")


def _options_fit(form: Form) -> None:
    elements = [pointee_of(form[name]) for name in ("lhs", "rhs", "dst")]
    lhs, rhs, dst = map(element_name, elements)
    require((lhs == "hif8") == (rhs == "hif8"), "multiplies hif8 only by hif8")
    require("tf32_mode" not in form or lhs == rhs == dst == "f32", "takes tf32_mode only for f32")
    has_integers = any(isinstance(element, IntegerType) for element in elements)
    require(not (has_integers and "sat_mode" in form), "takes sat and nosat only for floats")


def _multiplies(names: str, *, bias: bool, scaled: bool) -> list[OpSpec]:
    """The ops with named options, and the `_raw` one that has them packed in a register."""
    pointers = ["lhs", "rhs", "dst", *["bias"] * bias]
    fields = "lhs:ptr(l0a) rhs:ptr(l0b) dst:ptr(l0c)" + " bias:ptr(bt)" * bias
    options = (
        "#unit_flag_mode:mad_unit_flag_mode? #disable_gemv,#n_dir:unit? #sat_mode:mad_sat_mode?"
    )
    clauses = "{ unit_flag($unit_flag_mode)}{ $disable_gemv}{ $sat_mode}"
    checks: list[FormCheck] = [_bias_fits]
    if scaled:
        checks += [points_to("lhs", _SCALED_ELEMENTS), points_to("rhs", _SCALED_ELEMENTS)]
    else:
        options += " #tf32_mode:tf32_mode?"
        clauses += "{ tf32_mode($tf32_mode)}"
    multiply = partial(ops, reads=" ".join([*pointers, "ctrl"]), pipe="PIPE_M")
    operands = ",".join([*pointers, "m,n,k"])
    return [
        *multiply(f"{names.split()[0]}_raw", f"{fields} xt:i64", *checks, writes="dst"),
        *multiply(
            names,
            f"{fields} m,n,k:i64 {options}",
            *checks,
            _options_fit,
            syntax=f" {values(operands)}{clauses}{{ $n_dir}}$attrs : {types(operands)}",
            writes="dst ctrl",
        ),
    ]


OPS = [
    *_multiplies("mad mad_acc", bias=False, scaled=False),
    *_multiplies("mad_bias", bias=True, scaled=False),
    *_multiplies("mad_mx mad_mx_acc", bias=False, scaled=True),
    *_multiplies("mad_mx_bias", bias=True, scaled=True),
]
