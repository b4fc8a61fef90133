"""A plan as the text of an A5 VPTO module, headed by how to launch it."""

from collections import ChainMap
from collections.abc import Callable, Hashable, Mapping
from typing import Literal

from xdsl.dialects.builtin import ModuleOp
from xdsl.ir import Attribute, Block, Operation, SSAValue

from ptoc import frontend as pto
from ptoc.analysis.purity import expression_key
from ptoc.analysis.structure import constant_int, walk
from ptoc.dialects.api import print_module
from ptoc.dialects.names import set_name
from ptoc.matmul.emit._cube_kernel import CubeKernel
from ptoc.matmul.emit._traced import IR_TYPES, Launch
from ptoc.matmul.emit._vector_kernels import emit_finish, emit_relays
from ptoc.matmul.emit.kernel_plan import FINISH_KERNEL, KERNEL, KernelPlan, Sizes
from ptoc.matmul.model.machine import Machine
from ptoc.matmul.model.tiling import encode_key
from ptoc.rewrite.edits import erase, erase_unused
from ptoc.support.errors import InputError
from ptoc.target.chips import load_chip


def emit(sizes: Sizes, machine: Machine, plan: KernelPlan, *, dynamic: bool) -> str:
    _check_buffers(machine)
    signature = _signature(plan, sizes, dynamic)

    def build(
        name: str, kind: Literal["cube", "vector"], body: Callable[[Launch], None]
    ) -> ModuleOp:
        def function(*arguments: pto.Value) -> None:
            given = dict(zip(signature, arguments, strict=True))
            for parameter, argument in given.items():
                set_name(argument._ssa, parameter)
            passed = [given[parameter] for parameter in plan.size_arguments * dynamic]
            body(Launch(plan, Sizes(*passed, *sizes[len(passed) :]), given))

        module = pto.build(function, list(signature.values()), kind=kind, name=name)
        for built in module.ops:
            _tidy(built, hoists=plan.uses("scalar_elimination"))
        return module

    module = build(KERNEL, "cube", lambda launch: CubeKernel(launch).emit())
    vector = [build(KERNEL, "vector", emit_relays)] if any(plan.tiling.relays) else []
    # Callers count on a second kernel wherever there is a workspace.
    if plan.has_workspace:
        vector.append(build(FINISH_KERNEL, "vector", emit_finish if plan.finishes else _nothing))
    if vector:
        for other in vector[1:]:
            vector[0].body.block.add_ops([other.body.block.detach_op(op) for op in list(other.ops)])
        shared = {name: module.attributes[name] for name in ("pto.backend", "pto.target_arch")}
        module = ModuleOp([module, vector[0]], shared)
    header = "".join(f"// {line}\n" for line in _header(sizes, machine, plan, dynamic))
    return header + print_module(module).rstrip("\n") + "\n"


def _nothing(_: Launch) -> None:
    pass


def _check_buffers(machine: Machine) -> None:
    """A plan for a 910B fits an A5. One for a chip file may not."""
    for name, size in load_chip("A5").buffers.items():
        if getattr(machine, f"{name}_bytes", 0) > size:
            raise InputError(
                f"kernels are emitted for A5, whose {name.upper()} is smaller than {machine.name}'s"
            )


def _signature(plan: KernelPlan, sizes: Sizes, dynamic: bool) -> Mapping[str, Attribute]:
    signature = {
        name: pto.ptr(IR_TYPES[dtype]) if shape else pto.f32
        for name, dtype, shape in plan.arguments(sizes)
    }
    return signature | dict.fromkeys(plan.size_arguments * dynamic, pto.i64)


def _header(sizes: Sizes, machine: Machine, plan: KernelPlan, dynamic: bool) -> list[str]:
    tiling, form, names = plan.tiling, plan.form, plan.size_arguments * dynamic
    lines = [
        f"c = a @ b: {form}. Made by ptoc matmul for A5.",
        f"Planned for {machine.name}: {tiling.template.name}, tile {tiling.m1}x{tiling.n1}x"
        f"{tiling.k1}, {tiling.splits} share(s) of K, key {encode_key(tiling, form):#018x}.",
        f"Optimizations: {', '.join(tiling.ordered_optimizations) or 'none'}.",
        "Arguments; arrays are dense and row-major:",
    ]
    for name, dtype, shape in plan.arguments(Sizes(*names, *sizes[len(names) :])):
        lines.append(f"  {name}: {dtype}" + f"[{', '.join(map(str, shape))}]" * bool(shape))
    lines += [f"  {', '.join(names)}: int64"] * dynamic
    others = "any number that the chip runs at once" if plan.padded else "any other number"
    lines.append(f"Launch @{KERNEL} on {plan.cores} block(s); {others} works too.")
    if plan.finishes:
        lines.append(f"Then launch @{FINISH_KERNEL} with the same arguments and blocks.")
    elif plan.has_workspace:
        lines.append(f"@{FINISH_KERNEL} is empty, and need not be launched.")
    return lines + ["The workspace need not be cleared."] * plan.has_workspace


# The constant that leaves the other operand as it is, and the positions that it may have.
_NEUTRAL = {
    "arith.addi": (0, (0, 1)),
    "arith.subi": (0, (1,)),
    "arith.muli": (1, (0, 1)),
    "arith.shrsi": (0, (1,)),
}


def _tidy(function: Operation, *, hoists: bool) -> None:
    _simplify(function.regions[0].block, ChainMap())
    if hoists:
        erase_unused(walk(function))
        _hoist(function.regions[0].block)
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


def _hoist(block: Block) -> None:
    """Moves scalar work out of the loops that do not change it. A division may be guarded."""
    for op in list(block.ops):
        for inner in (inner for region in op.regions for inner in region.blocks):
            _hoist(inner)
        for each in list(op.regions[0].block.ops) if op.name == "scf.for" else ():
            divides = "div" in each.name and constant_int(each.operands[1]) is None
            is_scalar = each.name.startswith(("arith.", "pto.castptr", "pto.addptr"))
            varies = any(op.is_ancestor(operand.owner) for operand in each.operands)
            if is_scalar and not divides and not varies:
                block.insert_op_before(op.regions[0].block.detach_op(each), op)


def _unchanged_operand(op: Operation) -> SSAValue | None:
    if op.name == "arith.muli":
        for operand in op.operands:
            if constant_int(operand) == 0:
                return operand
    neutral, positions = _NEUTRAL.get(op.name, (0, ()))
    for position in positions:
        if constant_int(op.operands[position]) == neutral:
            return op.operands[1 - position]
    return None
