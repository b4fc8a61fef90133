"""On-chip buffers, copies to and from GM, and the flags that order them."""

from numbers import Integral

from xdsl.ir import SSAValue

from ptoc.dialects.pto.types import element_bytes
from ptoc.frontend._elements import Type, i64, ptr, resolve
from ptoc.frontend._emit import emit, emit_op
from ptoc.frontend._places import at_users_line, refusal
from ptoc.frontend._scalars import Operand, operate, typed
from ptoc.frontend._trace import current
from ptoc.frontend._values import Pointer, Scalar, unwrap
from ptoc.semantics.accesses import BLOCK

# Each memory's name in the chip tables, and the alignment of a buffer in it.
_MEMORIES = {
    "ub": ("ub", BLOCK),
    "l1": ("l1", BLOCK),
    "l0a": ("l0a", 512),
    "l0b": ("l0b", 512),
    "l0c": ("l0c", 1024),
    "bt": ("bias", 64),
    "fb": ("fixpipe", 128),
}


def pointer(element: Type, address: Scalar | int, *, space: str = "ub") -> Pointer:
    """The buffer at a byte address of your choice. `alloc` does not know of it."""
    return Pointer(emit("castptr", typed(unwrap(address), i64), to=ptr(element, space)))


def alloc(element: Type, count: int, *, space: str = "ub") -> Pointer:
    """A buffer of `count` elements, after those already given out. None is ever given back."""
    from ptoc.target.chips import load_chip

    space = getattr(ptr(element, space), "space", space)
    if space not in _MEMORIES:
        raise refusal("GM cannot be allocated; take the buffer as an argument")
    if not isinstance(count, Integral) or count <= 0:
        raise refusal(f"a buffer's size must be a positive Python integer, got {count!r}")
    name, alignment = _MEMORIES[space]
    allocated, capacity = current().allocated, load_chip("950PR").buffers[name]
    start = -(-allocated.get(space, 0) // alignment) * alignment
    with at_users_line():
        end = start + int(count) * element_bytes(resolve(element))
    if end > capacity:
        raise refusal(f"with this buffer the kernel needs {end} bytes of {space}'s {capacity}")
    allocated[space] = end
    return pointer(element, start, space=space)


def copy(
    source: Pointer,
    destination: Pointer,
    count: Scalar | int,
    *,
    rows: Scalar | int = 1,
    source_stride: Scalar | int | None = None,
    destination_stride: Scalar | int | None = None,
) -> None:
    """Starts a copy of `rows` runs of `count` elements, from GM to UB or back.

    A stride is the elements from one row's start to the next, and is `count` unless given.
    """
    if not (isinstance(source, Pointer) and isinstance(destination, Pointer)):
        raise refusal("copy() takes two pointers, the source first")
    if {source.space, destination.space} != {"gm", "ub"}:
        raise refusal(
            f"copy() is between gm and ub; for {source.space} to {destination.space}, ops"
        )
    if source.element != destination.element:
        raise refusal(f"cannot copy {source.element} to {destination.element}; use view")
    size = _in_bytes(count, source)
    read, write = (
        size if stride is None else _in_bytes(stride, source)
        for stride in (source_stride, destination_stride)
    )
    ends, bursts = (unwrap(source), unwrap(destination)), unwrap(rows)
    if not isinstance(bursts, SSAValue) and bursts < 0:
        raise refusal(f"cannot copy {bursts} rows")
    ub_stride = write if source.space == "gm" else read
    if bursts != 1 and isinstance(ub_stride, int) and ub_stride % BLOCK:
        raise refusal(f"rows in ub must be a multiple of 32 bytes apart, not {ub_stride}")
    sid, no_padding, l2_cache_ctl = 0, (0, 0, False), 0
    if source.space == "gm":
        emit_op("copy_gm_to_ubuf", *ends, sid, bursts, size, *no_padding, l2_cache_ctl, read, write)
    else:
        emit_op("copy_ubuf_to_gm", *ends, sid, bursts, size, l2_cache_ctl, write, read)


def _in_bytes(count: Scalar | int, pointer: Pointer) -> Operand:
    elements, width = unwrap(count), element_bytes(pointer.element)
    if isinstance(count, Scalar):
        return operate("*", typed(elements, i64), width)
    if not isinstance(elements, Integral) or int(elements) < 0:
        raise refusal(f"{count!r} is not a number of elements")
    return int(elements) * width


def sync(first: str, then: str, *, event: int = 0) -> None:
    """Makes pipe `then` wait for all that pipe `first` was given so far: `sync("MTE2", "V")`."""
    source, destination = (f"PIPE_{str(pipe).removeprefix('PIPE_')}" for pipe in (first, then))
    for name in ("set_flag", "wait_flag"):
        emit_op(name, src_pipe=source, dst_pipe=destination, event_id=f"EVENT_ID{event}")
