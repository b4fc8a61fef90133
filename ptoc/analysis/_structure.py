"""Small questions about where an op or a value stands."""

from collections.abc import Iterator

from xdsl.dialects.builtin import IntegerAttr
from xdsl.ir import Operation, OpResult, SSAValue

from ptoc.analysis._cells import is_register

SCOPES = ("pto.vecscope", "pto.strict_vecscope")


def walk(root: Operation) -> list[Operation]:
    """Every op inside `root`, in program order. The list is safe to use while rewriting."""
    found: list[Operation] = []

    def visit(parent: Operation) -> None:
        for region in parent.regions:
            for block in region.blocks:
                op = block.first_op
                while op is not None:
                    found.append(op)
                    if op.regions:
                        visit(op)
                    op = op.next_op

    visit(root)
    return found


def vector_scopes(root: Operation) -> list[Operation]:
    return [op for op in walk(root) if op.name in SCOPES]


def ancestors(op: Operation) -> Iterator[Operation]:
    """The ops around `op`, innermost first."""
    while (parent := op.parent_op()) is not None:
        yield parent
        op = parent


def enclosing_scope(op: Operation) -> Operation | None:
    return next((parent for parent in ancestors(op) if parent.name in SCOPES), None)


def definition(value: SSAValue, *names: str) -> Operation | None:
    """The op that gives `value`, if it has one of `names` (or any name, if none is given)."""
    if isinstance(value, OpResult) and (not names or value.op.name in names):
        return value.op
    return None


def constant_int(value: SSAValue) -> int | None:
    """The value of an integer `arith.constant`, read as signed."""
    op = definition(value, "arith.constant")
    attribute = op.properties["value"] if op else None
    return attribute.value.data if isinstance(attribute, IntegerAttr) else None


def trip_count(loop: Operation) -> int | None:
    """How often an `scf.for` with constant bounds runs."""
    lower, upper, step = (constant_int(value) for value in loop.operands[:3])
    if lower is None or upper is None or step is None or step <= 0:
        return None
    if "unsignedCmp" in loop.properties and min(lower, upper) < 0:
        return None
    return max(0, -((lower - upper) // step))


def vector_units(module: Operation) -> list[Operation]:
    """Each vecscope, and each function that has vector code outside one."""
    units = []
    for function in (op for op in walk(module) if op.name == "func.func"):
        scopes = vector_scopes(function)
        scoped = {op for scope in scopes for op in walk(scope)}
        outside = (value for op in walk(function) if op not in scoped for value in op.results)
        units += [*scopes, function] if any(map(is_register, outside)) else scopes
    return units
