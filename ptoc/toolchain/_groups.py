"""Splits a module into the kernels that can be optimized, or left alone, one at a time."""

from collections.abc import Iterator
from dataclasses import dataclass

from xdsl.dialects.builtin import ModuleOp, SymbolRefAttr
from xdsl.dialects.func import FuncOp
from xdsl.ir import Block, Operation, Region

from ptoc.analysis.structure import walk


@dataclass(frozen=True)
class Group:
    """A kernel with its helpers, and with any other kernel that shares one of them.

    The cube and vector halves of a mixed kernel have one name, and so are in one group.
    """

    functions: list[FuncOp]
    kernels: list[str]

    def __str__(self) -> str:
        return ", ".join(f"@{name}" for name in self.kernels)

    def extract(self, module: ModuleOp) -> ModuleOp:
        """A copy of `module` without the functions of other groups."""
        ops: list[Operation] = []
        for op in module.ops:
            if isinstance(op, ModuleOp):
                ops.append(self.extract(op))
            elif not isinstance(op, FuncOp) or op in self.functions:
                ops.append(op.clone())
        return ModuleOp(Region(Block(ops)), module.attributes, module.sym_name)

    def replace_with(self, extract: ModuleOp) -> None:
        """Moves the functions of an optimized extract into the module that it came from."""
        pairs = list(zip(self.functions, _functions(extract), strict=True))
        for old, new in pairs:
            assert old.parent and new.parent
            old.parent.insert_op_before(new.parent.detach_op(new), old)
            old.parent.erase_op(old)


def groups_of(module: ModuleOp) -> list[Group]:
    functions = list(_functions(module))
    together = {_name(function): {_name(function)} for function in functions}
    called = set()
    for function in functions:
        for callee in _symbols_in(function) & together.keys():
            called.add(callee)
            merged = together[callee] | together[_name(function)]
            together.update(dict.fromkeys(merged, merged))
    members: dict[str, list[FuncOp]] = {}
    for function in functions:
        members.setdefault(min(together[_name(function)]), []).append(function)
    groups = []
    for each in members.values():
        if defined := list(dict.fromkeys(_name(f) for f in each if not f.is_declaration)):
            groups.append(Group(each, [name for name in defined if name not in called] or defined))
    return groups


def _functions(module: ModuleOp) -> Iterator[FuncOp]:
    for op in module.ops:
        if isinstance(op, ModuleOp):
            yield from _functions(op)
        elif isinstance(op, FuncOp):
            yield op


def _name(function: FuncOp) -> str:
    return function.sym_name.data


def _symbols_in(function: FuncOp) -> set[str]:
    values = (value for op in walk(function) for value in (op.properties | op.attributes).values())
    return {value.root_reference.data for value in values if isinstance(value, SymbolRefAttr)}
