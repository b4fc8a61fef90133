"""Small questions about where an op or a value stands."""

from collections.abc import Iterable

from xdsl.ir import Block, Operation, OpResult, SSAValue

from ptoc.analysis.cells import is_register
from ptoc.dialects.surroundings import ancestors as ancestors
from ptoc.dialects.surroundings import constant_int as constant_int

SCOPES = ("pto.vecscope", "pto.strict_vecscope")
LOOPS = ("scf.for", "scf.while")


def walk(root: Operation) -> list[Operation]:
    """Every op inside `root`, in program order. The list is safe to use while rewriting."""
    found: list[Operation] = []
    _collect(root, found)
    return found


def _collect(parent: Operation, found: list[Operation]) -> None:
    for block in blocks_of(parent):
        op = block.first_op
        while op is not None:
            found.append(op)
            if op.regions:
                _collect(op, found)
            op = op.next_op


def blocks_of(*ops: Operation) -> list[Block]:
    """The blocks directly inside `ops`."""
    return [block for op in ops for region in op.regions for block in region.blocks]


def loops_inside_out(root: Operation) -> list[Operation]:
    """Every `scf.for`, each before the loops around it."""
    return [op for op in reversed(walk(root)) if op.name == "scf.for"]


def vector_scopes(root: Operation) -> list[Operation]:
    return [op for op in walk(root) if op.name in SCOPES]


def vector_units(module: Operation) -> list[Operation]:
    """Each vecscope, and each function that has vector code outside one."""
    units = []
    for function in (op for op in walk(module) if op.name == "func.func"):
        scopes = vector_scopes(function)
        scoped = {op for scope in scopes for op in walk(scope)}
        outside = (value for op in walk(function) if op not in scoped for value in op.results)
        units += [*scopes, function] if any(map(is_register, outside)) else scopes
    return units


def enclosing_scope(op: Operation) -> Operation | None:
    return next((parent for parent in ancestors(op) if parent.name in SCOPES), None)


def definition(value: SSAValue, *names: str) -> Operation | None:
    """The op that gives `value`, if it has one of `names` (or any name, if none is given)."""
    if isinstance(value, OpResult) and (not names or value.op.name in names):
        return value.op
    return None


def definitions(values: Iterable[SSAValue]) -> list[Operation]:
    """The ops that give `values`, leaving out block arguments."""
    return [value.op for value in values if isinstance(value, OpResult)]


def inputs_of(ops: Iterable[Operation]) -> list[Operation]:
    """The ops that give the operands of `ops`."""
    return definitions(value for op in ops for value in op.operands)


def ops_between(first: Operation | None, last: Operation) -> list[Operation]:
    """Of one block, in order and without the two; from its start if `first` is None."""
    found, op = [], last.prev_op
    while op is not None and op is not first:
        found.append(op)
        op = op.prev_op
    return found[::-1]


def trip_count(loop: Operation) -> int | None:
    """How often an `scf.for` with constant bounds runs."""
    lower, upper, step = (constant_int(value) for value in loop.operands[:3])
    if lower is None or upper is None or step is None or step <= 0:
        return None
    if "unsignedCmp" in loop.properties and min(lower, upper) < 0:
        return None
    return max(0, -((lower - upper) // step))
