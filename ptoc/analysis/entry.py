"""Whether anything can see what a kernel leaves in UB.

func.func @k(%out: !pto.ptr<f32, gm>)   # a launch sees only GM, so UB is scratch
func.func @k(%out: !pto.ptr<f32, ub>)   # the caller reads UB
"""

from xdsl.dialects.builtin import ModuleOp, SymbolRefAttr
from xdsl.ir import Operation

from ptoc.analysis.structure import ancestors, walk
from ptoc.dialects.build import text_of
from ptoc.dialects.interfaces import effects_of
from ptoc.dialects.pto.type_queries import space_of
from ptoc.interpreter.kernels import Kernel, entry_points, functions_of


def is_entry(function: Operation) -> bool:
    """Whether only a launch runs `function`."""
    return _kernel_of(function) is not None


def _kernel_of(function: Operation) -> Kernel | None:
    *_, module = ancestors(function)
    assert isinstance(module, ModuleOp)
    name = text_of(function, "sym_name")
    is_private = text_of(function, "sym_visibility") == "private"
    if is_private or any(_refers_to(op, name) for op in walk(module)):
        return None
    return entry_points(module, functions_of(module)).get(name or "")


def why_ub_is_observed(function: Operation) -> str | None:
    """None for an entry kernel whose pointer arguments are all in GM, and which writes GM."""
    if (kernel := _kernel_of(function)) is None:
        return "it is no entry kernel"
    if list(kernel.functions) != ["vector"]:
        return "a cube core may use its UB"
    if any(space_of(type_) not in (None, "gm") for type_ in kernel.argument_types):
        return "a pointer argument is not in GM"
    writers = (op for op in walk(function) if not op.regions and "gm" in effects_of(op).writes)
    if not any(space_of(value.type) == "gm" for op in writers for value in op.operands):
        return "it does not write GM"
    return None


def _refers_to(op: Operation, name: str | None) -> bool:
    values = (*op.properties.values(), *op.attributes.values())
    return any(isinstance(v, SymbolRefAttr) and v.root_reference.data == name for v in values)
