"""Short ways to write a kernel that works on UB, and to check what a pass does to it."""

import re

import ptoc
from ptoc.analysis.structure import vector_scopes, walk

V = "!pto.vreg<64xf32>"
M = "!pto.mask<b32>"
P = "!pto.ptr<f32, ub>"


def kernel(body, arguments=""):
    """`body` may use %p, %q and %t (pointers), %all, and constants such as %c64 and %c4_i16."""
    constants = dict.fromkeys(re.findall(r"%c(\d+)(?:_(i\d+))?\b", body))
    lines = [
        f"%c{n}{type_ and '_'}{type_} = arith.constant {n} : {type_ or 'index'}"
        for n, type_ in constants
    ]
    for name, address in (("p", 0), ("q", 65536), ("t", 131072)):
        lines.append(f"%at_{name} = arith.constant {address} : i64")
        lines.append(f"%{name} = pto.castptr %at_{name} : i64 -> {P}")
    return "\n".join(
        [
            f"func.func @k({arguments}) attributes {{pto.kernel}} {{",
            *lines,
            f'pto.vecscope {{\n%all = pto.pset_b32 "PAT_ALL" : {M}\n{body}\n}}\nreturn\n}}',
        ]
    )


def load(result, place):
    return f"%{result} = pto.vlds {place} : {P} -> {V}\n"


def store(value, place, mask="%all"):
    return f"pto.vsts %{value}, {place}, {mask} : {V}, {P}, {M}\n"


def compute(result, name, *operands):
    values, types = ", ".join(f"%{each}" for each in operands), f"{V}, " * len(operands)
    return f"%{result} = pto.{name} {values}, %all : {types}{M} -> {V}\n"


def chain(source, length):
    """Ends in %v{length}."""
    names = [source, *(f"v{n}" for n in range(1, length + 1))]
    steps = range(1, length + 1)
    return "".join(compute(names[n], ("vadd", "vmul")[n % 2], names[n - 1], source) for n in steps)


def named(module, name):
    return [op for op in walk(module) if op.name == name]


def scope_of(module):
    (scope,) = vector_scopes(module)
    return scope


def optimized(text, *passes):
    """Also asserts that the bytes stay the same, and that a second run finds nothing to do."""
    result = ptoc.optimize(text, list(passes))
    verdict = ptoc.verify(text, result.text, trials=3)
    assert verdict.same, str(verdict)
    assert ptoc.optimize(result.text, list(passes)).text == result.text
    return result.module
