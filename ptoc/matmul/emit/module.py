"""A plan as the text of an A5 VPTO module, headed by how to launch it."""

from collections import ChainMap
from collections.abc import Callable, Hashable, Mapping
from typing import Any, Literal

from xdsl.dialects.builtin import ModuleOp
from xdsl.ir import Attribute, Block, Operation, SSAValue

from ptoc import frontend as pto
from ptoc.analysis.purity import expression_key
from ptoc.analysis.structure import constant_int, walk
from ptoc.dialects.api import print_module
from ptoc.dialects.names import set_name
from ptoc.matmul.emit._cube_kernel import CubeKernel
from ptoc.matmul.emit._finish_kernel import emit_finish
from ptoc.matmul.emit.kernel_plan import IR_TYPES, KernelPlan
from ptoc.matmul.model.machine import Machine
from ptoc.matmul.model.problem import Problem
from ptoc.matmul.model.tiling import encode_key
from ptoc.rewrite.edits import erase, erase_unused
from ptoc.support.errors import InputError
from ptoc.target.chips import load_chip

KERNEL, FINISH_KERNEL = "matmul", "matmul_finish"
_SIZES = "m", "n", "k"


def emit(problem: Problem, machine: Machine, plan: KernelPlan, *, dynamic: bool) -> str:
    _check_buffers(machine)
    signature = _signature(plan, dynamic)

    def sizes(given: Mapping[str, Any]) -> tuple[Any, ...]:
        return tuple(given.get(name, getattr(problem, name)) for name in _SIZES)

    def multiply(given: Mapping[str, Any]) -> None:
        result = given["workspace" if plan.finishes else "c"]
        CubeKernel(plan, sizes(given), given["a"], given["b"], result).emit()

    def finish(given: Mapping[str, Any]) -> None:
        emit_finish(plan, sizes(given), given["workspace"], given["c"], given.get("scale"))

    module = _build(KERNEL, "cube", signature, multiply)
    if plan.finishes:
        shared = {name: module.attributes[name] for name in ("pto.backend", "pto.target_arch")}
        module = ModuleOp([module, _build(FINISH_KERNEL, "vector", signature, finish)], shared)
    header = "".join(f"// {line}\n" for line in _header(problem, machine, plan, dynamic))
    return header + print_module(module).rstrip("\n") + "\n"


def _check_buffers(machine: Machine) -> None:
    """A plan for a 910B fits an A5. One for a chip file may not."""
    for name, size in load_chip("A5").buffers.items():
        if getattr(machine, f"{name}_bytes", 0) > size:
            raise InputError(
                f"kernels are emitted for A5, whose {name.upper()} is smaller than {machine.name}'s"
            )


def _signature(plan: KernelPlan, dynamic: bool) -> dict[str, Attribute]:
    operand = pto.ptr(IR_TYPES[plan.form.dtype])
    signature = {"a": operand, "b": operand, "c": pto.ptr(IR_TYPES[plan.form.out_dtype])}
    if plan.finishes:
        signature["workspace"] = pto.ptr(plan.sum_type)
    if plan.form.dequantizes:
        signature["scale"] = pto.f32
    return signature | dict.fromkeys(_SIZES if dynamic else (), pto.i64)


def _build(
    name: str,
    kind: Literal["cube", "vector"],
    signature: Mapping[str, Attribute],
    body: Callable[[Mapping[str, Any]], None],
) -> ModuleOp:
    def function(*arguments: pto.Value) -> None:
        for parameter, argument in zip(signature, arguments, strict=True):
            set_name(argument._ssa, parameter)
        body(dict(zip(signature, arguments, strict=True)))

    module = pto.build(function, list(signature.values()), kind=kind, name=name)
    for built in module.ops:
        tidy(built)
    return module


def _header(problem: Problem, machine: Machine, plan: KernelPlan, dynamic: bool) -> list[str]:
    tiling, form = plan.tiling, plan.form
    m, n, k = _SIZES if dynamic else (problem.m, problem.n, problem.k)
    emitted = [name for name in tiling.ordered_optimizations if name not in tiling.modelled_only]
    a = f"a[{k}, {m}].T" if form.transpose_a else f"a[{m}, {k}]"
    b = f"b[{n}, {k}].T" if form.transpose_b else f"b[{k}, {n}]"
    lines = [
        f"c[{m}, {n}] = {'scale * ' * form.dequantizes}{a} @ {b}, row-major, "
        f"{form.dtype} -> {form.out_dtype}. Made by ptoc matmul for A5.",
        f"Planned for {machine.name}: {tiling.template.name}, tile {tiling.m1}x{tiling.n1}x"
        f"{tiling.k1}, {tiling.splits} share(s) of K, key {encode_key(tiling, form):#018x}.",
        f"Optimizations: {', '.join(emitted) or 'none'}.",
    ]
    if tiling.modelled_only:
        lines.append(f"Only modelled, and not emitted: {', '.join(tiling.modelled_only)}.")
    lines.append(f"Launch @{KERNEL} on {plan.cores} block(s); any other number works too.")
    if plan.finishes:
        lines.append(
            f"Then launch @{FINISH_KERNEL} with the same arguments. The workspace holds "
            f"{tiling.splits} x {m} x {n} {plan.sum_type}, and need not be cleared."
        )
    return lines


# The constant that leaves the other operand as it is, and the positions that it may have.
_NEUTRAL = {
    "arith.addi": (0, (0, 1)),
    "arith.subi": (0, (1,)),
    "arith.muli": (1, (0, 1)),
    "arith.shrsi": (0, (1,)),
}


def tidy(function: Operation) -> None:
    _simplify(function.regions[0].block, ChainMap())
    erase_unused(walk(function))
    for op in walk(function):
        if op.name == "arith.constant" and (value := constant_int(op.results[0])) is not None:
            set_name(op.results[0], f"c{value}_{op.results[0].type}")


def _simplify(block: Block, known: ChainMap[Hashable, SSAValue]) -> None:
    for op in list(block.ops):
        for inner in (inner for region in op.regions for inner in region.blocks):
            _simplify(inner, known.new_child())
        if op.name.startswith("arith."):
            (result,) = op.results
            same = _unchanged_operand(op) or known.setdefault(expression_key(op), result)
            if same is not result:
                result.replace_all_uses_with(same)
                erase(op)


def _unchanged_operand(op: Operation) -> SSAValue | None:
    neutral, positions = _NEUTRAL.get(op.name, (0, ()))
    for position in positions:
        if constant_int(op.operands[position]) == neutral:
            return op.operands[1 - position]
    return None
