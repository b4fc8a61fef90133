"""Checks that the state of an unaligned stream is handed along one chain."""

from xdsl.dialects.scf import ForOp
from xdsl.ir import BlockArgument, Operation, OpResult, SSAValue

from ptoc.dialects.pto.isa.checks import require
from ptoc.dialects.pto.types import AlignType
from ptoc.dialects.surroundings import ancestors

_LOAD_PRODUCERS = ("pto.vldas", "pto.vldus")
_STORE_PRODUCERS = ("pto.init_align", "pto.pstu", "pto.vstus", "pto.vstur")


def load_chain(op: Operation) -> None:
    _check_chain(op, _LOAD_PRODUCERS)


def store_chain(op: Operation) -> None:
    _check_chain(op, _STORE_PRODUCERS)


def _check_chain(op: Operation, producers: tuple[str, ...]) -> None:
    state = next(value for value in op.operands if isinstance(value.type, AlignType))
    loop = next((outer for outer in ancestors(op) if outer.name == "scf.for"), None)
    require(
        loop is None or loop.is_ancestor(state.owner),
        "an align state that is used in a loop must be carried by the loop's iter_args",
    )
    origin = _origin(state)
    if isinstance(origin, OpResult) and origin.op.name.startswith("pto."):
        require(
            origin.op.name in producers,
            f"its align state must come from {' or '.join(producers)}, not {origin.op.name}",
        )
    for use in state.uses:
        require(
            use.operation is op or _are_exclusive(op, use.operation),
            "an align state may be used only once; use the one that its first user returns",
        )


def _origin(state: SSAValue) -> SSAValue:
    """The value that a loop-carried state starts as."""
    while isinstance(state, BlockArgument):
        loop = state.block.parent_op()
        if not isinstance(loop, ForOp):
            break
        state = loop.iter_args[state.index - 1]  # The counter comes first.
    return state


def _are_exclusive(first: Operation, second: Operation) -> bool:
    """Whether two ops are in different arms of an `scf.if`."""
    return any(
        sum(arm.is_ancestor(first) != arm.is_ancestor(second) for arm in outer.regions) == 2
        for outer in ancestors(first)
        if outer.name == "scf.if"
    )
