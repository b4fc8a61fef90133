"""Small questions about where an op or a value stands."""

from collections.abc import Container, Iterable

from xdsl.dialects.func import CallOp
from xdsl.ir import Block, Operation, OpResult, SSAValue

from ptoc.analysis.cells import is_register
from ptoc.dialects.interfaces import effects_of
from ptoc.dialects.loops import Loop, bits_of, is_loop, is_scope
from ptoc.dialects.surroundings import ancestors as ancestors
from ptoc.dialects.surroundings import constant_int as constant_int
from ptoc.support.errors import InputError

SCOPES = ("pto.vecscope", "pto.strict_vecscope")
OPT_OUT = "ptoc.skip"
LIKELY = "ptoc.likely"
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
    return [op for op in reversed(walk(root)) if is_loop(op)]


def vector_scopes(root: Operation) -> list[Operation]:
    found: list[Operation] = []
    for op in (op for block in blocks_of(root) for op in block.ops if op.regions):
        found += [op] if is_scope(op) else vector_scopes(op)
    return found


def functions_to_optimize(
    module: Operation, opted_out: Container[Operation] | None = None
) -> list[Operation]:
    """Those with a body that have not opted out. A caller that asks often keeps `opted_out`."""
    opted_out = functions_opted_out(module) if opted_out is None else opted_out
    return [function for function in _functions(module) if function not in opted_out]


def functions_opted_out(module: Operation) -> set[Operation]:
    """Those with `ptoc.skip` on them, inside them or on a module around them; and their callees."""
    functions = _functions(module)
    pending = [
        function
        for function in functions
        if any(OPT_OUT in op.attributes for op in (*ancestors(function), function, *walk(function)))
    ]
    found: set[Operation] = set()
    while pending:
        if (function := pending.pop()) not in found:
            found.add(function)
            callees = {op.callee.root_reference for op in walk(function) if isinstance(op, CallOp)}
            pending += [each for each in functions if each.properties["sym_name"] in callees]
    return found


def _functions(module: Operation) -> list[Operation]:
    found: list[Operation] = []
    for op in blocks_of(module)[0].ops:
        if op.name == "builtin.module":
            found += _functions(op)
        elif op.name == "func.func" and blocks_of(op):
            found.append(op)
    return found


def likely_block(function: Operation) -> Block:
    """A function's body or, if all its work is in a branch marked `ptoc.likely`, that side."""
    block = blocks_of(function)[0]
    work = [op for op in list(block.ops)[:-1] if op.regions or {"ub", "gm"} & _touched(op)]
    is_versioned = len(work) == 1 and LIKELY in work[0].attributes and work[0].name == "scf.if"
    return blocks_of(work[0])[0] if is_versioned else block


def _touched(op: Operation) -> frozenset[str]:
    reads, writes = effects_of(op)
    return reads | writes


def has_loose_vector_code(parent: Operation) -> bool:
    """Whether a register is made outside any vecscope."""
    return any(
        any(map(is_register, op.results)) or (op.regions and has_loose_vector_code(op))
        for block in blocks_of(parent)
        for op in block.ops
        if not is_scope(op)
    )


def enclosing_scope(op: Operation) -> Operation | None:
    return next((parent for parent in ancestors(op) if is_scope(parent)), None)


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
    trips = Loop(loop).trips
    # The analyses read a counter as signed.
    top = 1 << (bits_of(loop.operands[0].type) - 1)
    is_high = any(isinstance(end, int) and end >= top for end in (trips.lower, trips.upper))
    return None if is_high and trips.constant else trips.constant


def as_value(value: SSAValue) -> SSAValue:
    """For a public query, which must not take an op for a value that it knows nothing of."""
    if type(value) is OpResult or isinstance(value, SSAValue):
        return value
    raise InputError(f"expected a value, such as op.results[0], not a {type(value).__name__}")


def likely_scopes(function: Operation) -> list[Operation]:
    """Its vecscopes, without those of a version that few launches take."""
    scopes = vector_scopes(function)
    if len(blocks_of(function)) != 1 or (block := likely_block(function)) is blocks_of(function)[0]:
        return scopes
    return [scope for scope in scopes if block.is_ancestor(scope)]
