"""What the memory rewrites know about one vecscope, each part found when first needed."""

from collections.abc import Iterable
from functools import cached_property
from typing import NamedTuple

import numpy as np
from xdsl.ir import Operation, SSAValue

from ptoc.analysis.cells import Flags, to_flags
from ptoc.analysis.memory.access_set import AccessSet
from ptoc.analysis.memory.dependence import Dependences
from ptoc.analysis.memory.tails import TailMasks
from ptoc.analysis.purity import VECTOR_LOADS, VECTOR_STORES, is_opaque
from ptoc.analysis.scalars.inequalities import Inequalities
from ptoc.analysis.structure import walk
from ptoc.semantics.describe import describe
from ptoc.semantics.kinds import NOWHERE, Access

WINDOW = 64
"""How many accesses a search looks past, which keeps the pass linear."""


class Written(NamedTuple):
    sure: Flags
    possible: Flags


class MemoryFacts(Dependences):
    @cached_property
    def all_writers(self) -> AccessSet:
        return self.writers(walk(self.root))

    @property
    def tails(self) -> TailMasks:
        """New each time, since forwarding gives values new users."""
        return TailMasks(self._inequalities)

    @cached_property
    def _inequalities(self) -> Inequalities:
        return Inequalities()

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
