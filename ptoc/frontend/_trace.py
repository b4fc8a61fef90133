"""The function being built: its open blocks, and what may be used in them."""

from collections.abc import Hashable, Iterator, Mapping
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, field

from xdsl.ir import Block, Operation, OpResult, SSAValue

from ptoc.dialects.location import location_of, set_location
from ptoc.dialects.verifier import form_error
from ptoc.frontend._places import here, refusal
from ptoc.support.diagnostics import Diagnostic, Location
from ptoc.support.errors import InputError


@dataclass(eq=False)
class Cell:
    """What a variable holds at the point being traced."""

    value: SSAValue


State = Mapping[Cell, SSAValue]


@dataclass(frozen=True)
class Branch:
    """A `when` that an `otherwise` may yet follow, and what the variables hold around it."""

    op: Operation
    before: State
    after: State


@dataclass(eq=False)
class Scope:
    """A block that is still being filled."""

    block: Block
    location: Location
    is_vecscope: bool = False
    is_isolated: bool = False
    cells: list[Cell] = field(default_factory=list)
    shared: dict[Hashable, Operation] = field(default_factory=dict)
    """Constants and all-true masks, made once at the top of the block."""

    def add_shared(self, key: Hashable, op: Operation) -> None:
        set_location(op, here())
        if last := next(reversed(self.shared.values()), None):
            self.block.insert_op_after(op, last)
        elif first := self.block.first_op:
            self.block.insert_op_before(op, first)
        else:
            self.block.add_op(op)
        self.shared[key] = op


@dataclass
class Trace:
    functions: Block
    """The module's body."""
    scopes: list[Scope]
    allocated: dict[str, int] = field(default_factory=dict)
    """The bytes given out so far in each memory."""
    last_branch: Branch | None = None

    @property
    def vecscope(self) -> Scope | None:
        return next((scope for scope in self.scopes if scope.is_vecscope), None)

    @property
    def reachable(self) -> list[Scope]:
        """The scopes whose values can be used here, outermost first."""
        start = max(number for number, scope in enumerate(self.scopes) if scope.is_isolated)
        return self.scopes[start:]

    @property
    def cells(self) -> list[Cell]:
        return [cell for scope in self.reachable for cell in scope.cells]

    def add(self, op: Operation) -> Operation:
        """Checks a new op, and puts it at the end of the current block."""
        for value in op.operands:
            self.require_visible(value)
        if error := form_error(op, in_vecscope=self.vecscope is not None):
            raise refusal(f"'{op.name}' op {error}")
        return self.place(op, here())

    def place(self, op: Operation, location: Location) -> Operation:
        set_location(op, location)
        self.scopes[-1].block.add_op(op)
        return op

    def is_visible(self, value: SSAValue) -> bool:
        block = value.op.parent if isinstance(value, OpResult) else value.owner
        return any(block is scope.block for scope in self.reachable)

    def require_visible(self, value: SSAValue) -> None:
        if self.is_visible(value):
            return
        made = location_of(value.op) if isinstance(value, OpResult) else None
        raise refusal(
            "this uses a value from outside the blocks around it; a Variable carries one out "
            "of a loop or a branch, and only memory out of a vecscope",
            *([Diagnostic("note", "it is made here", made)] if made else []),
        )

    def open(self, scope: Scope) -> None:
        self.scopes.append(scope)

    def close(self, scope: Scope) -> None:
        if (innermost := self.scopes.pop()) is not scope:
            raise InputError(
                "this block was left before its end, by break, return or a caught exception; "
                "use `when` to skip work at run time",
                innermost.location,
            )


_current: ContextVar[Trace] = ContextVar("trace")


def current() -> Trace:
    if (trace := _current.get(None)) is None:
        raise refusal("this can be used only while a kernel is being built")
    return trace


@contextmanager
def tracing(trace: Trace) -> Iterator[None]:
    token = _current.set(trace)
    try:
        yield
    finally:
        _current.reset(token)
