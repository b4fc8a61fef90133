import numpy as np
import pytest

import ptoc
from ptoc.semantics.evaluate import UndefinedError, evaluate, signed

NAN = "0x7FC00000"


def value_of(expression, type_, *literals):
    constants = [
        f"%{n} = arith.constant {x} : {type_}" for n, x in zip("ab", literals, strict=False)
    ]
    names = "%r:2" if "extended" in expression else "%r"
    module = ptoc.parse("\n".join([*constants, f"{names} = {expression}"]))
    values = {}
    for op in module.ops:
        results = evaluate(op, [values[operand] for operand in op.operands])
        values.update(zip(op.results, results, strict=True))
    last = results[-1]
    return signed(last, op.results[-1].type) if isinstance(last, int) else last


@pytest.mark.parametrize(
    ("name", "a", "b", "expected"),
    [
        *(("addi", 127, 1, -128), ("subi", 0, 1, -1), ("muli", 16, 17, 16)),
        *(("divsi", -7, 2, -3), ("floordivsi", -7, 2, -4), ("ceildivsi", -7, 2, -3)),
        *(("divui", -2, 2, 127), ("ceildivui", 7, 2, 4), ("remsi", -7, 2, -1), ("remui", -1, 7, 3)),
        *(("minsi", -1, 1, -1), ("minui", -1, 1, 1), ("maxsi", -1, 1, 1), ("maxui", -1, 1, -1)),
        *(("andi", 6, 3, 2), ("ori", 6, 3, 7), ("xori", 6, 3, 5)),
        *(("shli", 65, 1, -126), ("shrsi", -8, 1, -4), ("shrui", -8, 1, 124)),
        *(("mulsi_extended", -128, 4, -2), ("mului_extended", -128, 4, 2)),
    ],
)
def test_integer_ops(name, a, b, expected):
    assert value_of(f"arith.{name} %a, %b : i8", "i8", a, b) == expected


@pytest.mark.parametrize(
    ("op", "type_", "a", "b", "true_ones"),
    [
        ("cmpi", "i32", -1, 1, "ne slt sle ugt uge"),
        ("cmpi", "index", 3, 3, "eq sle sge ule uge"),
        ("cmpf", "f32", 1.0, 2.0, "olt ole one ord ult ule une true"),
        ("cmpf", "f32", 0.0, -0.0, "oeq oge ole ord ueq uge ule true"),
        ("cmpf", "f32", NAN, 2.0, "ueq ugt uge ult ule une uno true"),
    ],
)
def test_comparisons(op, type_, a, b, true_ones):
    predicates = {
        "cmpi": "eq ne slt sle sgt sge ult ule ugt uge",
        "cmpf": "false oeq ogt oge olt ole one ord ueq ugt uge ult ule une uno true",
    }[op].split()
    held = [p for p in predicates if value_of(f"arith.{op} {p}, %a, %b : {type_}", type_, a, b)]
    assert held == true_ones.split()


@pytest.mark.parametrize(
    ("expression", "type_", "literals", "expected"),
    [
        ("addf %a, %b : bf16", "bf16", (256.0, 1.0), 256),
        ("mulf %a, %b : f16", "f16", (300.0, 300.0), np.inf),
        ("divf %a, %b : f32", "f32", (1.0, 3.0), np.float32(1) / 3),
        ("maximumf %a, %b : f32", "f32", (NAN, 1.0), np.nan),
        ("maxnumf %a, %b : f32", "f32", (NAN, 1.0), 1),
        ("negf %a : f32", "f32", (2.0,), -2),
        ("truncf %a : f32 to f16", "f32", (2049.0,), 2048),
        ("sitofp %a : i8 to f32", "i8", (-1,), -1),
        ("uitofp %a : i64 to f32", "i64", (-1,), 2.0**64),
        ("fptosi %a : f32 to i32", "f32", (-2.75,), -2),
        ("bitcast %a : f32 to i32", "f32", (1.0,), 0x3F800000),
        ("extsi %a : i8 to i32", "i8", (-1,), -1),
        ("extui %a : i8 to i32", "i8", (-1,), 255),
        ("trunci %a : i32 to i8", "i32", (384,), -128),
        ("index_cast %a : i16 to index", "i16", (-1,), -1),
        ("index_castui %a : i16 to index", "i16", (-1,), 65535),
    ],
)
def test_floats_and_casts(expression, type_, literals, expected):
    np.testing.assert_equal(value_of(f"arith.{expression}", type_, *literals), expected)


def test_division_by_zero_has_no_value():
    with pytest.raises(UndefinedError, match="divides by zero"):
        value_of("arith.remui %a, %b : i32", "i32", 1, 0)
