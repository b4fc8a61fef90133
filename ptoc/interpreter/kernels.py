"""Finds the kernels of a module, and which cores run each."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cached_property

from xdsl.dialects.builtin import ModuleOp
from xdsl.dialects.func import CallOp, FuncOp
from xdsl.ir import Attribute, BlockArgument, Operation

from ptoc.dialects.build import text_of
from ptoc.dialects.location import location_of
from ptoc.semantics.control import ctrl_at_entry, is_entry
from ptoc.support.errors import InputError

_KINDS = ("cube", "vector")


@dataclass(frozen=True)
class Kernel:
    name: str
    functions: dict[str, FuncOp]
    """By kind of core. A mixed kernel has both "cube" and "vector"."""
    shadowed: list[FuncOp] = field(default_factory=list)
    """Later functions of the same name and kind, in other modules. No launch runs them."""

    @property
    def function(self) -> FuncOp:
        return next(iter(self.functions.values()))

    @cached_property
    def ctrl(self) -> dict[str, int]:
        """What CTRL holds as each kind of core starts."""
        return {kind: ctrl_at_entry(function) for kind, function in self.functions.items()}

    @property
    def cores_per_block(self) -> dict[str, int]:
        """By kind. A block of a mixed kernel is a cube core and two vector cores."""
        is_mixed = len(self.functions) > 1
        return {kind: 2 if is_mixed and kind == "vector" else 1 for kind in self.functions}

    @property
    def arguments(self) -> tuple[BlockArgument, ...]:
        return self.function.body.blocks[0].args

    @property
    def argument_types(self) -> tuple[Attribute, ...]:
        return self.function.function_type.inputs.data

    @property
    def architecture(self) -> str:
        return _inherited(self.function, "pto.target_arch").strip('"')


def functions_of(module: ModuleOp) -> dict[str, Kernel]:
    """Every function that has a body, as if it were a kernel."""
    found: dict[str, Kernel] = {}
    for function in _functions(module):
        kernel = found.setdefault(name := function.sym_name.data, Kernel(name, {}))
        for kind in _kinds(function):
            if kernel.functions.setdefault(kind, function) is not function:
                kernel.shadowed.append(function)
        if function.function_type.inputs.data != kernel.argument_types:
            message = f"the two functions named @{name} take different arguments"
            raise InputError(message, location_of(function))
    return found


def entry_points(module: ModuleOp, functions: dict[str, Kernel]) -> dict[str, Kernel]:
    """The functions that are marked as kernels or, if none is, those that nothing calls.

    Of those, a private one counts only if there is no other.
    """
    marked = {name: kernel for name, kernel in functions.items() if is_entry(kernel.function)}
    if marked or len(functions) == 1:
        return marked or functions
    called = {op.callee.root_reference.data for op in module.walk() if isinstance(op, CallOp)}
    uncalled = {name: kernel for name, kernel in functions.items() if name not in called}
    public = {
        name: kernel
        for name, kernel in uncalled.items()
        if text_of(kernel.function, "sym_visibility") != "private"
    }
    return public or uncalled


def _functions(module: ModuleOp) -> Iterator[FuncOp]:
    for op in module.ops:
        if isinstance(op, ModuleOp):
            yield from _functions(op)
        elif isinstance(op, FuncOp) and not op.is_declaration:
            yield op


def _inherited(op: Operation | None, key: str) -> str:
    while op is not None and key not in op.attributes:
        op = op.parent_op()
    return "" if op is None else str(op.attributes[key])


def _kinds(function: FuncOp) -> list[str]:
    declared = _inherited(function, "pto.kernel_kind")
    if kinds := [kind for kind in _KINDS if kind in declared]:
        return kinds
    names = {op.name for op in function.walk()}
    return [kind for kind in _KINDS if f"pto.section.{kind}" in names] or ["vector"]
