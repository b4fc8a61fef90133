"""What passes ask of an op: its effects, its algebra and its pipe.

    if commutes(op) and not reads_ctrl(op): ...

Each answer comes from the op's row in `pto/isa/`. An op without one gets the cautious answer.
"""

from collections.abc import Callable
from typing import NamedTuple

from xdsl.dialects.builtin import UnregisteredOp
from xdsl.ir import Operation
from xdsl.traits import Commutative

from ptoc.dialects.pto.attributes import PIPE_OF_OP_TYPE
from ptoc.dialects.pto.constraints import matches_scalar
from ptoc.dialects.pto.isa.lookup import VECTOR_CHAPTERS, load_chapter
from ptoc.dialects.pto.ops import TableOp, plain_value
from ptoc.dialects.pto.spec import OpSpec, Traits
from ptoc.dialects.pto.type_queries import space_of
from ptoc.dialects.pto.types import SPACES, VRegType

STATE = (
    "ctrl",  # The CTRL register's modes for copies and for the cube.
    "saturation",  # The bits of CTRL that make vector ops saturate.
    "dma",  # Loop, padding, atomic and quantization registers of the copy engines.
    "spr",  # The position and the count that `vstur` reads.
    "stream",  # The buffers of unaligned loads and stores.
    "sort",  # The counts that `vmrgsort4` leaves.
    "ub_mask",  # The mask register of A2 and A3.
    "thread",  # Which SIMT threads run.
    "stack",  # Structs and tiles.
    "registers",  # Which register holds a value.
)
EVERYTHING = frozenset(SPACES + STATE)

_PURE_DIALECTS = ("arith.", "math.")
_PURE_OPS = ("builtin.unrealized_conversion_cast",)
_COPIES = ("pto.copy_", "pto.mte_")
_HARMLESS = ("has_pad",)
"""PTOAS marks a copy that pads, which its operands say too."""
_CONTROL_FLOW = ("scf.for", "scf.if", "scf.while", "scf.yield", "scf.condition", "func.return")
_INERT = ("builtin.module", "func.func", "llvm.func", "memref.", "cf.", "llvm.load", "llvm.store")
_NOT_INSTRUCTIONS = ("pto.vbitcast", "pto.vecscope", "pto.vote_", "pto.vmi.")


class Effects(NamedTuple):
    """Names of memories ("gm", "ub", ...) and of machine state (`STATE`)."""

    reads: frozenset[str] = frozenset()
    writes: frozenset[str] = frozenset()


_NO_EFFECTS = Effects()
_ANY_EFFECT = Effects(EVERYTHING, EVERYTHING)
_READS_CTRL = Effects(reads=frozenset({"saturation"}))
_NO_TRAITS = Traits()


def _spec(op: Operation) -> OpSpec | None:
    # Several times quicker than asking whether it is a TableOp.
    return getattr(op, "spec", None)


def traits_of(op: Operation) -> Traits:
    return spec.traits if (spec := _spec(op)) else _NO_TRAITS


def vector_ops_with(test: Callable[[Traits], object]) -> dict[str, OpSpec]:
    """The definitions, by name, of the vector and mask ops whose traits pass `test`."""
    specs = (spec for chapter in VECTOR_CHAPTERS for spec in load_chapter(chapter).values())
    return {spec.name: spec for spec in specs if test(spec.traits)}


def has_unknown_option(op: Operation) -> bool:
    """In custom syntax, a newer property looks like an attribute without a dialect's prefix."""
    names = op.attributes
    return bool(names) and any("." not in name and name not in _HARMLESS for name in names)


def is_vector_load(op: Operation) -> bool:
    return traits_of(op).access == "load" and not has_unknown_option(op)


def is_vector_store(op: Operation) -> bool:
    return traits_of(op).access == "store" and not has_unknown_option(op)


def is_view(op: Operation) -> bool:
    """Whether the op only names a register under another type."""
    return traits_of(op).view


def commutes(op: Operation) -> bool:
    """Whether the first two operands may change places."""
    if spec := _spec(op):
        return spec.traits.commutes and not has_unknown_option(op)
    return op.has_trait(Commutative, value_if_unregistered=False)


def is_associative(op: Operation, *, fast_math: bool = False) -> bool:
    """Whether a chain of the op may be regrouped, unless CTRL makes it saturate."""
    lanes = traits_of(op).associative
    if not lanes or has_unknown_option(op):
        return False
    if not isinstance(vector := op.results[0].type, VRegType):
        return False
    return fast_math or matches_scalar(vector.element, lanes)


def vector_form(op: Operation) -> str:
    """`vmax` for both `pto.vmax` and `pto.vmaxs`."""
    return traits_of(op).scalar_form_of or op.name.removeprefix("pto.")


def overwritten_operand(op: Operation) -> int | None:
    """The position of the operand whose register the result takes."""
    return spec.overwritten if (spec := _spec(op)) else None


def reads_ctrl(op: Operation) -> bool:
    """Whether CTRL says if the op saturates. Such an op must not cross one that `sets_ctrl`."""
    spec = _spec(op)
    if spec is None or not spec.traits.saturates:
        return False
    return spec.reads_ctrl(op.results[0].type, "sat" in op.properties)


def sets_ctrl(op: Operation) -> bool:
    """Whether the op itself may change what saturates: `set_ctrl`, a call or an unknown op."""
    if spec := _spec(op):
        return "saturation" in spec.writes
    return not (is_pure(op) or op.name in _CONTROL_FLOW or op.name.startswith(_INERT))


def names_ctrl(op: Operation) -> bool:
    """Whether the op gives CTRL as a number, or sets a mode in it, such as atomic copies."""
    spec = _spec(op)
    return spec is not None and ("saturation" in spec.reads or "ctrl" in spec.writes)


def is_pure(op: Operation) -> bool:
    """Whether the op only computes results. It may still divide by zero, or `reads_ctrl`."""
    if spec := _spec(op):
        return not (spec.reads or spec.writes or spec.region)
    if isinstance(op, UnregisteredOp):
        return False
    return op.name.startswith(_PURE_DIALECTS) or op.name in _PURE_OPS


def effects_of(op: Operation) -> Effects:
    """The effects of the op and all ops inside it. Calls, barriers and unknown ops have all."""
    if is_pure(op):
        return _READS_CTRL if reads_ctrl(op) else _NO_EFFECTS
    if op.name.startswith(_COPIES) and has_unknown_option(op):
        return _ANY_EFFECT
    if isinstance(op, TableOp) and not op.regions:
        return Effects(_resources(op, op.spec.reads), _resources(op, op.spec.writes))
    if not isinstance(op, TableOp) and op.name not in _CONTROL_FLOW:
        return _ANY_EFFECT
    inner = {
        effects_of(each) for region in op.regions for block in region.blocks for each in block.ops
    }
    return Effects(
        frozenset().union(*(each.reads for each in inner)),
        frozenset().union(*(each.writes for each in inner)),
    )


def _resources(op: TableOp, names: tuple[str, ...]) -> frozenset[str]:
    if "*" in names:
        return EVERYTHING
    resources: set[str] = set()
    for name in names:
        if name in op.spec.fields:
            space = space_of(getattr(op, name).type)
            resources.update([space] if space else SPACES)
        else:
            resources.add(name)
    return frozenset(resources)


def is_vector_instruction(op: Operation) -> bool:
    """Whether the op moves or computes vector data. Bitcasts and predicate ops do not count."""
    name = op.name
    if name.startswith("pto.v"):
        return not name.startswith(_NOT_INSTRUCTIONS)
    return name in ("pto.dhistv2", "pto.chistv2")


def pipe_of(op: Operation) -> str | None:
    """The pipe that the op is issued to, such as "PIPE_MTE2"; None for an unknown op."""
    if not isinstance(op, TableOp):
        return None if isinstance(op, UnregisteredOp) else "PIPE_S"
    own_pipe = "dst_pipe" if op.name.startswith("pto.wait_flag") else "src_pipe"
    for name in (own_pipe, "pipe", "op_type"):
        if name in op.properties:
            word = str(plain_value(op.properties[name]))
            return PIPE_OF_OP_TYPE.get(word, word)
    return op.spec.pipe
