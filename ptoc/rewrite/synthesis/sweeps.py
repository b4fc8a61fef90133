"""The two ways of going through a piece of code: by its readers, and op by op.

Demand is computed once, and stays good through a sweep. A sweep over readers changes no value,
only uses. A sweep over ops goes forwards, so that a value is final before anything reuses it.
"""

from collections.abc import Callable, Container, Iterator, Sequence

from xdsl.ir import Block, Operation, OpResult, SSAValue

from ptoc.analysis.cells import Ids, is_mask, is_register
from ptoc.analysis.dominance import Dominance
from ptoc.analysis.lookups import LOOKUPS
from ptoc.analysis.registers.origins import are_constants
from ptoc.analysis.structure import ancestors, walk
from ptoc.dialects.interfaces import is_view
from ptoc.rewrite.editor import Editor
from ptoc.rewrite.prices import SHUFFLES
from ptoc.rewrite.synthesis._goals import demanded
from ptoc.rewrite.synthesis._order_free import OrderFree, order_free_readers, reduction_of
from ptoc.rewrite.synthesis._readers import Operands, Reader
from ptoc.rewrite.synthesis.facts import Facts
from ptoc.rewrite.synthesis.resynthesis import Policy, Resynthesis
from ptoc.rewrite.synthesis.stores import store_windows
from ptoc.semantics.describe import describe
from ptoc.semantics.kinds import ALL_CELLS, Move

_READERS_AT_ONCE = 16
_REARRANGING = {*SHUFFLES, *LOOKUPS, "pto.vor"}


def rearranges(op: Operation) -> bool:
    """Whether `op` is a shuffle or a lookup, or may be a merge."""
    if is_view(op) or is_mask(op.results[0]):
        return False
    return op.name in _REARRANGING or isinstance(describe(op), Move)


def ends_a_rearrangement(op: Operation) -> bool:
    """An inner node of a merge is seen better from its root."""
    user = op.results[0].get_user_of_unique_use()
    return rearranges(op) and not (op.name == "pto.vor" and user and user.name == op.name)


class Sweeper:
    """Good for one sweep over the code that `facts` describe. It passes over `settled` ops."""

    def __init__(
        self, facts: Facts, policy: Policy, editor: Editor, settled: Container[Operation] = ()
    ) -> None:
        self._settled = settled
        # Ranks do not survive an undo.
        facts.dominance = Dominance()
        self._facts, self._root = facts, facts.known.root
        self._terms, self._demand = facts.terms, facts.demand
        self._resynthesis = Resynthesis(facts, policy, editor)

    def by_readers(self) -> bool:
        """Rebuilds what feeds the stores, reductions and yields. True if anything changed."""
        changed = False
        for readers in self._readers_by_block():
            for connected in self._connected(readers):
                for start in range(0, len(connected), _READERS_AT_ONCE):
                    changed |= self._serve(connected[start : start + _READERS_AT_ONCE])
        return changed

    def by_ops(self, is_worth_a_search: Callable[[Operation], bool]) -> bool:
        """Replaces each op whose demanded bytes exist already, or can be had for less."""
        changed = False
        stale: set[SSAValue] = set()
        for op in walk(self._root):
            if op.parent is None or op.regions:
                continue
            if not stale.isdisjoint(op.operands) and self._terms.update(op):
                stale.update(op.results)
            is_open = op not in self._settled and self._terms.is_transparent(op)
            reader = self._users_of(op) if is_open else None
            if reader is not None and (is_worth_a_search(op) or self._exists_already(op)):
                redundant = self._resynthesis.redundant([reader])
                if op in redundant and self._resynthesis.improve([reader], redundant):
                    stale.update(user.operands[position] for user, position in reader.uses)
                    changed = True
        return changed

    def is_constant(self, op: Operation) -> bool:
        """In the cells that are demanded."""
        return all(are_constants(self._goal(result)) for result in filter(is_register, op.results))

    def _goal(self, value: SSAValue) -> Ids:
        """A constant mask is kept whole, so that equal ones are seen to be equal."""
        cells = self._terms.of(value)
        whole = is_mask(value) and are_constants(cells)
        return demanded(cells, ALL_CELLS if whole else self._demand.of(value))

    def _users_of(self, op: Operation) -> Reader | None:
        used = [result for result in op.results if result.first_use is not None]
        if is_view(op) or not used or not all(map(self._demand.of, used)):
            return None
        slots = [[(use.operation, use.index) for use in result.uses] for result in used]
        return Operands(op, list(zip(map(self._goal, used), slots, strict=True)))

    def _exists_already(self, op: Operation) -> bool:
        return any(
            self._facts.holders(self._facts.goals.of(self._goal(result), is_mask(result)), op)
            for result in op.results
            if self._demand.of(result)
        )

    def _serve(self, readers: Sequence[Reader]) -> bool:
        """All together, since they may share ops; failing that, one at a time."""
        readers = [reader for reader in readers if reader.anchor.parent is not None]
        if not readers:
            return False
        redundant = self._resynthesis.redundant(readers)
        if not any(map(rearranges, redundant)) and not any(each.invites_search for each in readers):
            return False
        if self._resynthesis.improve(readers, redundant):
            return True
        smaller = readers if len(readers) > 1 else readers[0].parts()
        served = [self._serve([reader]) for reader in smaller]
        return any(served)

    def _readers_by_block(self) -> list[list[Reader]]:
        """Inner blocks come first, so that the masks that they hoist serve the code after them."""
        ranks = {op: rank for rank, op in enumerate(walk(self._root))}
        ops = [op for op in ranks if op not in self._settled]
        readers: list[Reader] = []
        if self._facts.memory:
            for block in dict.fromkeys(op.parent for op in ops):
                readers += (
                    store_windows(block, self._facts.known.addresses, self._terms) if block else ()
                )
        readers += self._order_free_readers(ops)
        served = {slot for reader in readers for slot in reader.uses}
        for op in ops:
            for position, value in enumerate(() if self._terms.is_transparent(op) else op.operands):
                demand = self._demand.of_operand(op, position)
                is_open = demand and (op, position) not in served and not is_mask(value)
                if is_open and (anchor := self._anchor(op, value)):
                    goal = demanded(self._terms.of(value), demand)
                    readers.append(Operands(anchor, [(goal, [(op, position)])]))
        by_block: dict[Block | None, list[Reader]] = {}
        for reader in sorted(readers, key=lambda reader: ranks[reader.anchor]):
            by_block.setdefault(reader.anchor.parent, []).append(reader)
        return sorted(by_block.values(), key=lambda readers: ranks[readers[-1].anchor])

    def _order_free_readers(self, ops: list[Operation]) -> Iterator[Reader]:
        joins_chains = self._facts.memory is not None
        for chains in order_free_readers(ops, self._terms, self._demand, joins_chains):
            last = chains[0][-1]
            data = last.operands[reduction_of(last).data.position]
            anchor = last if len(chains[0]) > 1 else self._anchor(last, data)
            if anchor is not None:
                yield OrderFree(chains, anchor, self._terms)

    def _anchor(self, user: Operation, value: SSAValue) -> Operation | None:
        """`user`, or the op around it, in the block that computes `value`."""
        if not isinstance(value, OpResult) or not self._terms.is_transparent(value.op):
            return None
        return next((op for op in (user, *ancestors(user)) if op.parent is value.op.parent), None)

    def _connected(self, readers: list[Reader]) -> list[list[Reader]]:
        """Groups the readers that are fed by common ops, other than constants."""
        leaders = list(range(len(readers)))

        def leader(index: int) -> int:
            while leaders[index] != index:
                leaders[index] = leaders[leaders[index]]
                index = leaders[index]
            return index

        claimed: dict[Operation, int] = {}
        for index, reader in enumerate(readers):
            pending = [user.operands[position] for user, position in reader.uses]
            while pending:
                value = pending.pop()
                if not (isinstance(value, OpResult) and is_register(value)):
                    continue
                op = value.op
                if op in claimed:
                    leaders[leader(claimed[op])] = leader(index)
                elif op.parent is reader.anchor.parent and not are_constants(self._terms.of(value)):
                    claimed[op] = index
                    pending += op.operands if self._terms.is_transparent(op) else ()
        groups: dict[int, list[Reader]] = {}
        for index, reader in enumerate(readers):
            groups.setdefault(leader(index), []).append(reader)
        return list(groups.values())
