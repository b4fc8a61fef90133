"""Loops, branches and vecscopes. Each traces its body once, carrying the variables it sets."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from xdsl.dialects import scf
from xdsl.ir import Block, Operation, Region, SSAValue

from ptoc.dialects.location import location_of, set_location
from ptoc.dialects.loops import is_scope
from ptoc.frontend._elements import i1, is_integer
from ptoc.frontend._emit import emit_op
from ptoc.frontend._places import here, refusal
from ptoc.frontend._rebinding import RebindingCheck
from ptoc.frontend._scalars import typed, unify
from ptoc.frontend._trace import Branch, Cell, Scope, State, current
from ptoc.frontend._values import Scalar, Value, unwrap, wrap


def loop(
    start: Scalar | int, stop: Scalar | int | None = None, step: Scalar | int = 1, /
) -> Iterator[Scalar]:
    """Like `range`, at run time: `for i in loop(0, n, 64)`. The step must be positive."""
    trace, place = current(), here()
    lower, upper, stride = _bounds(*((0, start) if stop is None else (start, stop)), step)
    before = _state()
    body = Block(arg_types=[lower.type, *(value.type for value in before.values())])
    arguments = dict(zip(before, body.args[1:], strict=True))
    _restore(arguments)
    rebinding = RebindingCheck()

    trace.open(scope := Scope(body, place))
    yield Scalar(body.args[0])
    carried = _changed(arguments)
    _finish(scope, carried)
    rebinding.run()

    for cell, argument in arguments.items():
        if cell not in carried:
            argument.replace_all_uses_with(before[cell])
            body.erase_arg(argument)
    op = scf.ForOp(lower, upper, stride, [before[cell] for cell in carried], Region(body))
    trace.place(op, place)
    _restore({**before, **dict(zip(carried, op.results, strict=True))})


def _bounds(start: Scalar | int, stop: Scalar | int, step: Scalar | int) -> list[SSAValue]:
    if not isinstance(stride := unwrap(step), SSAValue) and stride <= 0:
        raise refusal(f"a loop's step must be positive, got {stride}")
    bounds = unify(unwrap(start), unwrap(stop), stride)
    if not is_integer(bounds[0].type) or bounds[0].type == i1:
        raise refusal(f"a loop's bounds must be integers, got {bounds[0].type}")
    for bound in bounds:
        current().require_visible(bound)
    return bounds


@contextmanager
def when(condition: Scalar | bool) -> Iterator[None]:
    """Runs the block only if `condition` holds when the kernel runs."""
    trace, test = current(), typed(unwrap(condition), i1)
    if test.type != i1:
        raise refusal(f"when() takes a comparison of scalars, got {test.type}; for lanes, where()")
    trace.require_visible(test)
    before = _state()
    trace.open(scope := Scope(Block(), here()))
    yield
    carried = _changed(before)
    _finish(scope, carried)
    unchanged = Block([scf.YieldOp(*(before[cell] for cell in carried))]) if carried else None
    op = _branch(test, scope.block, unchanged, carried)
    trace.place(op, scope.location)
    trace.last_branch = Branch(op, before, {cell: cell.value for cell in before})


@contextmanager
def otherwise() -> Iterator[None]:
    """Runs the block if the `when` just before it did not run."""
    trace = current()
    branch = trace.last_branch
    if not branch or branch.op is not trace.scopes[-1].block.last_op or _changed(branch.after):
        raise refusal("otherwise() must directly follow a `with when(...):` block")
    old, before = branch.op, branch.before
    then, after_then = _reopen(old, before)
    _restore(before)
    trace.open(scope := Scope(Block(), here()))
    yield
    carried = [cell for cell in before if {cell.value, after_then[cell]} != {before[cell]}]
    _finish(scope, carried)
    then.add_op(scf.YieldOp(*(after_then[cell] for cell in carried)))
    op = _branch(old.operands[0], then, scope.block, carried)
    trace.place(op, location_of(old) or scope.location)
    old.erase()
    trace.last_branch = None


def _reopen(branch: Operation, before: State) -> tuple[Block, State]:
    """Takes a `when` apart: its block without the end, and what the variables hold there."""
    then = branch.regions[0].detach_block(0)
    end = then.last_op
    assert end is not None
    yielded: dict[SSAValue, SSAValue] = dict(zip(branch.results, end.operands, strict=True))
    then.erase_op(end)
    current().scopes[-1].block.detach_op(branch)
    return then, {cell: yielded.get(cell.value, cell.value) for cell in before}


def _branch(test: SSAValue, then: Block, other: Block | None, carried: Sequence[Cell]) -> Operation:
    types = [cell.value.type for cell in carried]
    op = scf.IfOp(test, types, Region(then), Region(other) if other else Region())
    _restore(dict(zip(carried, op.results, strict=True)))
    return op


@contextmanager
def vecscope() -> Iterator[None]:
    """The code that runs on the vector core. Vectors and masks exist only inside one."""
    with inside(emit_op("vecscope")):
        yield


@contextmanager
def inside(op: Operation, *, is_isolated: bool = False) -> Iterator[tuple[Value, ...]]:
    """Fills the body of an op that gives no results, and yields its arguments."""
    trace, block = current(), op.regions[0].block
    if is_scope(op) and trace.vecscope:
        raise refusal("a vecscope cannot be inside another")
    trace.open(scope := Scope(block, here(), is_scope(op), is_isolated))
    yield tuple(map(wrap, block.args))
    trace.close(scope)


def _state() -> dict[Cell, SSAValue]:
    """The variables that can be read here. One that a vecscope has changed cannot."""
    trace = current()
    return {cell: cell.value for cell in trace.cells if trace.is_visible(cell.value)}


def _restore(state: State) -> None:
    for cell, value in state.items():
        cell.value = value


def _changed(since: State) -> list[Cell]:
    return [cell for cell, value in since.items() if cell.value is not value]


def _finish(scope: Scope, carried: Sequence[Cell]) -> None:
    trace = current()
    if trace.scopes[-1] is scope:
        for cell in carried:
            trace.require_visible(cell.value)
    trace.close(scope)
    scope.block.add_op(end := scf.YieldOp(*(cell.value for cell in carried)))
    set_location(end, scope.location)
