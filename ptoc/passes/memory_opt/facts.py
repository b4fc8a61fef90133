"""What the memory rewrites know about one vecscope, each part found when first needed."""

from collections.abc import Iterable
from functools import cached_property
from itertools import islice
from typing import NamedTuple

import numpy as np
from xdsl.ir import Operation, SSAValue

from ptoc.analysis.cells import Flags, to_flags
from ptoc.analysis.knowledge import Knowledge
from ptoc.analysis.memory.access_set import AccessSet
from ptoc.analysis.purity import VECTOR_LOADS, VECTOR_STORES, is_opaque
from ptoc.analysis.registers.control import Ctrl
from ptoc.analysis.structure import LOOPS, SCOPES, ancestors, walk
from ptoc.dialects.build import text_of
from ptoc.semantics.describe import describe
from ptoc.semantics.kinds import NOWHERE, Access

WINDOW = 64
"""How many accesses a search looks past, which keeps the pass linear."""
_LONGEST_FUNCTION = 2048


class Written(NamedTuple):
    sure: Flags
    possible: Flags


class MemoryFacts(Knowledge):
    def __init__(self, scope: Operation) -> None:
        super().__init__(scope, Ctrl.VARYING)

    @cached_property
    def all_writers(self) -> AccessSet:
        return self.writers(walk(self.root))

    @cached_property
    def neighbours(self) -> tuple[list[Operation], list[Operation]] | None:
        """The vector code that may run before this run of the scope, and after; None if unknown."""
        function = next((op for op in ancestors(self.root) if op.name == "func.func"), None)
        if function is None or text_of(function, "sym_visibility") == "private":
            return None
        ops = list(islice(function.walk(), _LONGEST_FUNCTION))
        if len(ops) == _LONGEST_FUNCTION or any(op.name == "func.call" for op in ops):
            return None
        scopes = [op for op in ops if op.name in SCOPES]
        here = scopes.index(self.root)
        loops = [op for op in ancestors(self.root) if op.name in LOOPS]
        repeated = [scope for scope in scopes if loops and loops[-1].is_ancestor(scope)]
        earlier, later = (
            [op for scope in (*side, *repeated) for op in walk(scope)]
            for side in (scopes[:here], scopes[here + 1 :])
        )
        return earlier, later

    def writers(self, ops: Iterable[Operation]) -> AccessSet:
        return AccessSet(self.addresses, filter(may_write, ops))

    def readers(self, ops: Iterable[Operation]) -> AccessSet:
        return AccessSet(self.addresses, filter(may_read, ops))

    def distance(self, op: Operation, origin: Operation) -> int | None:
        """How many bytes after `origin` another plain access starts, if that is constant."""
        access, other = access_of(op), access_of(origin)
        if access is None or other is None:
            return None
        return self.addresses.start(op, access).distance_from(self.addresses.start(origin, other))

    def written(self, store: Operation, access: Access, register: int) -> Written:
        """The bytes of one of its registers that `store` is sure to write, and that it may."""
        placed = access.places[register] != NOWHERE
        if access.mask is None or access.mask_bits is None:
            return Written(placed, placed)
        bits = self.masks.of(store.operands[access.mask])
        return Written(*(placed & to_flags(each)[access.mask_bits] for each in bits))


def may_write(op: Operation) -> bool:
    return op.name in VECTOR_STORES or is_opaque(op)


def may_read(op: Operation) -> bool:
    return op.name in VECTOR_LOADS or is_opaque(op)


def access_of(op: Operation) -> Access | None:
    access = describe(op)
    return access if isinstance(access, Access) else None


def mask_of(store: Operation, access: Access) -> SSAValue | None:
    return None if access.mask is None else store.operands[access.mask]


def same_places(one: Access, other: Access) -> bool:
    return one is other or np.array_equal(one.places, other.places)
