"""The instructions of a straight run of ops, and what each must wait for."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

from xdsl.ir import Block, Operation, SSAValue

from ptoc.analysis.cells import is_mask, is_register
from ptoc.analysis.memory.addresses import Addresses
from ptoc.analysis.purity import VECTOR_LOADS, VECTOR_STORES, is_opaque
from ptoc.cost_model.vector.timing import op_timing
from ptoc.dialects.interfaces import is_view
from ptoc.target.tables import OpTiming

_LONGEST_RUN = 1024
"""In instructions. Longer runs are ordered piece by piece, which keeps the work linear."""
_BARRIER = OpTiming("store", latency=10)


@dataclass(eq=False)
class Register:
    is_mask: bool
    readers: "list[Node]" = field(default_factory=list)
    escapes: bool = False
    """Something outside the run reads it."""


@dataclass(eq=False)
class Node:
    op: Operation
    timing: OpTiming
    reads: list[Register] = field(default_factory=list)
    writes: list[Register] = field(default_factory=list)
    before: "dict[Node, int]" = field(default_factory=dict)
    """What it waits for, and how many cycles after that issues."""
    after: "dict[Node, int]" = field(default_factory=dict)

    def follow(self, earlier: "Node", delay: int) -> None:
        self.before[earlier] = earlier.after[self] = max(delay, self.before.get(earlier, 0))


def straight_runs(block: Block) -> Iterator[list[Operation]]:
    """The stretches between loops, branches and ops that nothing may cross."""
    run: list[Operation] = []
    size = 0
    for op in list(block.ops):
        is_edge = bool(op.regions) or op.name == "scf.yield" or is_opaque(op)
        if run and (is_edge or size == _LONGEST_RUN):
            yield run
            run, size = [], 0
        if not is_edge:
            run.append(op)
            size += op.name.startswith("pto.") and not is_view(op)
    if run:
        yield run


def build_graph(run: Sequence[Operation], addresses: Addresses) -> list[Node]:
    """Scalar ops and bitcasts take no slot, so they only pass dependences on."""
    members, nodes = set(run), []
    makers: dict[SSAValue, list[Node]] = {}
    registers: dict[SSAValue, Register] = {}
    for op in run:
        sources = list(dict.fromkeys(n for value in op.operands for n in makers.get(value, ())))
        for value in op.operands:
            if value not in registers and _ends_in(value, members, op):
                registers[value] = Register(is_mask(value))
        timing = _BARRIER if op.name == "pto.mem_bar" else op_timing(op)
        if timing is None:
            makers.update(dict.fromkeys(op.results, sources))
            if is_view(op) and op.operands[0] in registers:
                registers[op.results[0]] = registers[op.operands[0]]
            continue
        nodes.append(node := Node(op, timing))
        makers.update((result, [node]) for result in op.results)
        _connect(node, sources, registers)
    for value, register in registers.items():
        register.escapes |= any(use.operation not in members for use in value.uses)
    _order_memory(nodes, addresses)
    return nodes


def _ends_in(value: SSAValue, members: set[Operation], reader: Operation) -> bool:
    """Whether an earlier register of this block is read only here, and so comes free here."""
    owner = value.owner
    if (
        not is_register(value)
        or (owner if isinstance(owner, Block) else owner.parent) is not reader.parent
    ):
        return False
    return all(use.operation in members for use in value.uses)


def _connect(node: Node, sources: list[Node], registers: dict[SSAValue, Register]) -> None:
    node.reads = list(dict.fromkeys(registers[v] for v in node.op.operands if v in registers))
    for register in node.reads:
        register.readers.append(node)
    for source in sources:
        by_register = any(register in node.reads for register in source.writes)
        node.follow(source, source.timing.delay_to(node.timing) if by_register else 1)
    for result in filter(is_register, node.op.results):
        registers[result] = Register(is_mask(result))
        node.writes.append(registers[result])


def _order_memory(nodes: list[Node], addresses: Addresses) -> None:
    """Accesses that may alias keep their order, and none crosses a barrier."""
    barrier: Node | None = None
    accesses: list[Node] = []
    stores: list[Node] = []
    for node in nodes:
        name = node.op.name
        if name not in VECTOR_LOADS and name not in VECTOR_STORES and name != "pto.mem_bar":
            continue
        if barrier is not None:
            node.follow(barrier, _BARRIER.latency)
        if name == "pto.mem_bar":
            for access in accesses:
                node.follow(access, 1)
            barrier, accesses, stores = node, [], []
            continue
        for earlier in accesses if name in VECTOR_STORES else stores:
            if addresses.may_alias(earlier.op, node.op):
                node.follow(earlier, 1)
        accesses.append(node)
        if name in VECTOR_STORES:
            stores.append(node)
