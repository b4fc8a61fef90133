"""Finds a vector or predicate op's row in a chip table."""

from collections.abc import Iterator, Mapping
from functools import cache, lru_cache
from itertools import chain

from xdsl.ir import Attribute, Operation

from ptoc.analysis.purity import VIEWS
from ptoc.cost_model.vector.program import FILES
from ptoc.dialects.build import text_of
from ptoc.dialects.pto.types import VRegType, element_bits, element_name
from ptoc.target.chips import load_chip
from ptoc.target.tables import Chip, OpTiming, VectorCore

RETYPING = frozenset({*VIEWS, "builtin.unrealized_conversion_cast"})
"""Ops that only give a register another type."""

_WIDTH_SUFFIXES = ("_b8", "_b16", "_b32")
_PLAIN = ""
_HALF_CASTS = ({"f32", "f16"}, {"f32", "bf16"})


@cache
def default_core() -> VectorCore:
    core = load_chip().vector
    assert core is not None
    return core


def core_of(chip: Chip) -> VectorCore:
    """A5's stands in for a chip that has none."""
    return chip.vector or default_core()


def op_timing(op: Operation, core: VectorCore | None = None) -> OpTiming | None:
    """None for an op that takes no vector slot. An op with no row is timed as an add."""
    core = core or default_core()
    if key := timing_key(op, core):
        return core.ops[key]
    return core.ops["vadd"] if _needs_slot(op) else None


def timing_key(op: Operation, core: VectorCore) -> str | None:
    """The most specific row for `op`: "vadd.int" if there is one, else "vadd"."""
    rows = _rows(op.name, core)
    if len(rows) > 1:
        for variant in _variants(op):
            if variant in rows:
                return rows[variant]
    return rows.get(_PLAIN)


@lru_cache(maxsize=1024)
def _rows(op_name: str, core: VectorCore) -> Mapping[str, str]:
    """The keys of an op's rows, by variant. An op without a plain row has none."""
    name = op_name.removeprefix("pto.")
    if name.endswith(_WIDTH_SUFFIXES):
        name = name.rpartition("_")[0]
    if not op_name.startswith("pto.") or name not in core.ops:
        return {}
    keys = (key for key in core.ops if key.startswith(f"{name}."))
    return {key.removeprefix(f"{name}."): key for key in keys} | {_PLAIN: name}


def vector_of(op: Operation) -> VRegType | None:
    """The type that `op` computes on: that of its first vector operand, or else result."""
    for value in chain(op.operands, op.results):
        if isinstance(value.type, VRegType):
            return value.type
    return None


def _needs_slot(op: Operation) -> bool:
    if op.name in RETYPING or op.name == "pto.init_align" or op.regions:
        return False
    return any(type(value.type) in FILES for value in chain(op.results, op.operands))


def _variants(op: Operation) -> Iterator[str]:
    """The most specific first."""
    vector = vector_of(op)
    if vector is None:
        return
    if op.name == "pto.vcvt":
        yield _cast_variant(vector, op.results[0].type)
        return
    if op.name == "pto.vdup" and isinstance(op.operands[0].type, VRegType):
        yield "vector"
    if op.name == "pto.vsts" and text_of(op, "dist") in ("1PT_B8", "1PT_B16"):
        yield "narrow_point"
    if op.name.startswith("pto.vgather"):
        # Its vector operand holds the indices.
        vector = next((type for type in op.result_types if isinstance(type, VRegType)), vector)
    if _is_integer(vector):
        yield "int"
    yield f"b{element_bits(vector.element)}"


def _cast_variant(source: VRegType, result: Attribute) -> str:
    if not isinstance(result, VRegType):
        return _PLAIN
    if _is_integer(source) and _is_integer(result):
        return "int"
    names = {element_name(source.element), element_name(result.element)}
    return "half" if names in _HALF_CASTS else _PLAIN


def _is_integer(vector: VRegType) -> bool:
    return element_name(vector.element).startswith(("i", "si", "ui"))
