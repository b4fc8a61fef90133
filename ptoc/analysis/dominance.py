"""Whether a value may be used at an op."""

from xdsl.ir import Block, Operation, SSAValue

from ptoc.dialects.loops import is_scope


class Dominance:
    """Answers in constant time for each level of nesting. Ops may be inserted, but not moved."""

    def __init__(self) -> None:
        self._ranks: dict[Operation, float] = {}

    def is_available(self, value: SSAValue, at: Operation) -> bool:
        """For a register, which never enters or leaves a vecscope."""
        owner = value.owner
        home = owner if isinstance(owner, Block) else owner.parent
        user: Operation | None = at
        while user is not None and user.parent is not home:
            user = user.parent_op()
            if user is not None and is_scope(user):
                return False
        if user is None or home is None:
            return False
        return isinstance(owner, Block) or self.precedes(owner, user)

    def precedes(self, first: Operation, second: Operation) -> bool:
        """For two ops of one block."""
        # Ranking the second may move the first.
        self.rank(first)
        return self.rank(second) > self._ranks[first]

    def rank(self, op: Operation) -> float:
        """Orders the ops of one block. Ranking a new op may change the ranks of the others."""
        if op not in self._ranks:
            self._rank_around(op)
        return self._ranks[op]

    def _rank_around(self, op: Operation) -> None:
        """Spreads a run of new ops evenly between its ranked neighbours."""
        block = op.parent
        assert block is not None
        while op.prev_op is not None and op.prev_op not in self._ranks:
            op = op.prev_op
        low = self._ranks[op.prev_op] if op.prev_op else -1.0
        run: list[Operation] = []
        after: Operation | None = op
        while after is not None and after not in self._ranks:
            run.append(after)
            after = after.next_op
        step = (self._ranks[after] - low) / (len(run) + 1) if after else 1.0
        if step < 1e-6:
            run, low, step = list(block.ops), -1.0, 1.0
        self._ranks.update((each, low + step * index) for index, each in enumerate(run, 1))
