"""A kernel as its pipes see it: copies, vecscopes and scalar accesses, in loops and branches.

scf.for ... {                  # a node with one body
  pto.copy_gm_to_ubuf ...      # a task on PIPE_MTE2
  pto.vecscope { ... }         # a task on PIPE_V

Scalar arithmetic is left out, and flags, locks and barriers stand between the nodes.
"""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field

from xdsl.ir import Block, Operation

from ptoc.analysis.cells import is_register
from ptoc.analysis.memory.footprints import GM, UB, Footprint, Footprints
from ptoc.analysis.structure import blocks_of, likely_block, walk
from ptoc.dialects.interfaces import EVERYTHING, effects_of, is_pure, pipe_of
from ptoc.dialects.loops import is_loop, is_scope
from ptoc.dialects.pto.types import SPACES
from ptoc.semantics.copies import copy_of
from ptoc.semantics.flags import (
    ALL_PIPES,
    LOADS,
    SCALAR,
    STORES,
    VECTOR,
    Flag,
    Signal,
    sync_of,
)

PIPES = (SCALAR, LOADS, VECTOR, STORES)
"""Those of a vector core."""


class BlockedError(Exception):
    """The order between a kernel's pipes cannot be followed, because of `op`."""

    def __init__(self, op: Operation, reason: str) -> None:
        super().__init__(reason)
        self.op, self.reason = op, reason


@dataclass(eq=False)
class Body:
    block: Block
    owner: "Node | None"
    nodes: list["Node"] = field(default_factory=list)
    syncs: dict[int, list[Operation]] = field(default_factory=lambda: defaultdict(list))
    """Those in front of each node, by its index, and those after the last."""

    @property
    def is_loop(self) -> bool:
        return self.owner is not None and is_loop(self.owner.op)

    @property
    def chain(self) -> list["Body"]:
        """This body and those around it, innermost first."""
        return [self, *self.owner.parent.chain] if self.owner else [self]

    @property
    def repeats(self) -> bool:
        return any(body.is_loop for body in self.chain)


@dataclass(eq=False)
class Node:
    """A task, or a loop or a branch that holds some."""

    op: Operation
    parent: Body
    index: int
    bodies: list[Body] = field(default_factory=list)
    pipe: str = ""
    """Only a task has one."""
    footprints: list[Footprint] = field(default_factory=list)
    is_opaque: bool = False
    """It signals another core or uses machine state, so no footprint says what it depends on."""

    @property
    def tasks(self) -> list["Node"]:
        """Itself, or those inside it."""
        inner = [task for body in self.bodies for node in body.nodes for task in node.tasks]
        return inner if self.bodies else [self]

    def within(self, body: Body) -> "Node":
        """The node directly in `body` that holds this one."""
        node = self
        while node.parent is not body:
            assert node.parent.owner is not None
            node = node.parent.owner
        return node


class Tasks:
    """Of the likely path through a function. Raises `BlockedError`."""

    def __init__(self, footprints: Footprints) -> None:
        self.footprints = footprints
        self.tasks: list[Node] = []
        self.bodies: list[Body] = []
        if len(blocks_of(footprints.root)) != 1:
            raise BlockedError(footprints.root, "it has control flow other than scf.for and scf.if")
        self.root = self._body(likely_block(footprints.root), None)

    def syncs(self) -> Iterator[Operation]:
        return (op for body in self.bodies for ops in body.syncs.values() for op in ops)

    def _body(self, block: Block, owner: Node | None) -> Body:
        body = Body(block, owner)
        self.bodies.append(body)
        for op in list(block.ops)[:-1]:
            sync = sync_of(op)
            if sync is not None and not isinstance(sync, Signal):
                pipes = {sync.source, sync.target} if isinstance(sync, Flag) else {sync.pipe}
                if not pipes <= {*PIPES, ALL_PIPES}:
                    raise BlockedError(op, "it names a pipe that a vector core does not have")
                body.syncs[len(body.nodes)].append(op)
            elif not _only_computes(op):
                body.nodes.append(self._node(Node(op, body, len(body.nodes))))
        return body

    def _node(self, node: Node) -> Node:
        op = node.op
        if not is_scope(op) and (is_loop(op) or op.name == "scf.if"):
            node.bodies = [self._body(block, node) for block in blocks_of(op)]
            return node
        node.pipe = VECTOR if is_scope(op) else pipe_of(op) or ""
        self.tasks.append(node)
        if isinstance(sync_of(op), Signal) and node.pipe in PIPES:
            node.is_opaque = True
            return node
        node.footprints = self.footprints.of(op)
        if is_scope(op):
            if outside := next((each for each in node.footprints if each.space != UB), None):
                raise BlockedError(outside.op, "it may reach beyond UB from inside a vecscope")
            return node
        reads, writes = effects_of(op)
        if op.regions or writes == EVERYTHING or not node.pipe:
            raise BlockedError(op, "what it does to memory and to the pipes is not known")
        if node.pipe not in PIPES or (reads | writes) & set(SPACES) - {UB, GM}:
            raise BlockedError(op, "it works on the cube core's memories")
        node.is_opaque = not copy_of(op) and bool((reads | writes) - {UB, GM})
        return node


def _only_computes(op: Operation) -> bool:
    if is_scope(op):
        return False
    if any(map(is_register, (*op.operands, *op.results))) or op.name == "pto.mem_bar":
        raise BlockedError(op, "it is vector code outside a vecscope")
    if not op.regions:
        return is_pure(op)
    inner = (each for each in walk(op) if each.name not in ("scf.yield", "scf.condition"))
    return op.name.startswith("scf.") and all(map(_only_computes, inner))
