"""What an op does besides computing its results, and which pipe runs it."""

from typing import NamedTuple

from xdsl.dialects.builtin import UnregisteredOp
from xdsl.ir import Operation

from ptoc.dialects.pto.attributes import PIPE_OF_OP_TYPE
from ptoc.dialects.pto.ops import TableOp, plain_value
from ptoc.dialects.pto.type_queries import space_of
from ptoc.dialects.pto.types import SPACES

STATE = (
    "ctrl",  # The CTRL register.
    "dma",  # Loop, padding, atomic and quantization registers of the copy engines.
    "spr",  # The AR register of `vstur`.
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
_CONTROL_FLOW = ("scf.for", "scf.if", "scf.while", "scf.yield", "scf.condition", "func.return")
_NOT_INSTRUCTIONS = ("pto.vbitcast", "pto.vecscope", "pto.vote_", "pto.vmi.")


class Effects(NamedTuple):
    """Names of memories ("gm", "ub", ...) and of machine state (`STATE`)."""

    reads: frozenset[str] = frozenset()
    writes: frozenset[str] = frozenset()


_NO_EFFECTS = Effects()
_ANY_EFFECT = Effects(EVERYTHING, EVERYTHING)


def is_pure(op: Operation) -> bool:
    """Whether the op only computes results from operands. It may still divide by zero."""
    if isinstance(op, TableOp):
        spec = op.spec
        return not (spec.reads or spec.writes or spec.region)
    if isinstance(op, UnregisteredOp):
        return False
    return op.name.startswith(_PURE_DIALECTS) or op.name in _PURE_OPS


def effects_of(op: Operation) -> Effects:
    """The effects of the op and all ops inside it. Calls, barriers and unknown ops have all."""
    if is_pure(op):
        return _NO_EFFECTS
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
