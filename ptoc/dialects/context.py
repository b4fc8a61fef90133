"""Finds op, type and attribute classes by name, lazily and safely from several threads."""

import threading
from collections.abc import Sequence
from functools import cache, lru_cache

from xdsl.context import Context
from xdsl.dialects import get_all_dialects
from xdsl.dialects.builtin import UnregisteredAttr, UnregisteredOp
from xdsl.ir import Attribute, Dialect, Operation, TypeAttribute

from ptoc.dialects.pto.attributes import ENUMS
from ptoc.dialects.pto.ops import op_class
from ptoc.dialects.pto.types import TYPES

# The dialects of xDSL that may occur beside `pto`. Anything else is kept as an unknown op.
HOST_DIALECTS = frozenset(
    {"builtin", "func", "arith", "scf", "cf", "math", "affine", "ub", "llvm", "memref", "vector"}
)

UNKNOWN_FORM = "unknown form of "

_loading = threading.RLock()


@cache
def _dialect(name: str) -> Dialect:
    if name == "pto":
        return Dialect("pto", [], [*TYPES, *ENUMS.values()])
    with _loading:
        return get_all_dialects()[name]()


@cache
def _host_ops(dialect: str) -> dict[str, type[Operation]]:
    return {op.name: op for op in _dialect(dialect).operations}


@cache
def _attributes(dialect: str) -> dict[tuple[str, bool], type[Attribute]]:
    return {(a.name, issubclass(a, TypeAttribute)): a for a in _dialect(dialect).attributes}


def known_op(name: str) -> type[Operation] | None:
    dialect = name.partition(".")[0]
    return op_class(name) or (_host_ops(dialect).get(name) if dialect in HOST_DIALECTS else None)


@lru_cache(maxsize=1024)
def _unknown_op(name: str) -> type[Operation]:
    op_type = UnregisteredOp.with_name(name)
    op_type.name = name
    return op_type


def as_unknown(op: Operation) -> Operation:
    """A copy of an op without regions, under a name that no analysis takes for the op's own."""
    return _unknown_op(UNKNOWN_FORM + op.name).create(
        operands=op.operands,
        result_types=op.result_types,
        properties=op.properties,
        attributes=op.attributes,
        location=op.location,
    )


# Unknown attributes are equal only if they are of one class, so none may ever be dropped.
_unknown_attributes: dict[tuple[str, bool], type[Attribute]] = {}


def _attribute(name: str, is_type: bool) -> type[Attribute]:
    dialect, key = name.partition(".")[0], (name, is_type)
    if (dialect == "pto" or dialect in HOST_DIALECTS) and key in _attributes(dialect):
        return _attributes(dialect)[key]
    if key not in _unknown_attributes:
        _unknown_attributes.setdefault(key, UnregisteredAttr.with_name_and_type(name, is_type))
    return _unknown_attributes[key]


class _LazyContext(Context):
    def clone(self) -> Context:
        return new_context()

    def get_optional_op(self, name: str, *, dialect_stack: Sequence[str] = ()) -> type[Operation]:
        for qualified in (name, *(f"{dialect}.{name}" for dialect in reversed(dialect_stack))):
            if op_type := known_op(qualified):
                return op_type
        return _unknown_op(name)

    def get_optional_attr(self, name: str) -> type[Attribute]:
        return _attribute(name, False)

    def get_optional_type(self, name: str) -> type[TypeAttribute]:
        found = _attribute(name, True)
        assert issubclass(found, TypeAttribute)
        return found


def new_context() -> Context:
    """A context for xDSL's parser and passes that knows all that ptoc reads."""
    return _LazyContext(allow_unregistered=True)


@cache
def context_without_dialects() -> Context:
    """It keeps every type and attribute as text."""
    return Context(allow_unregistered=True)
