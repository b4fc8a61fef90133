"""A whole kernel: DMA in, one or two vecscopes, and what happens between them."""

from random import Random

from tools.fuzz import _memory as memory
from tools.fuzz._builder import Builder, Value, names, types
from tools.fuzz._statements import counted_loop, statements

SIZE = 30

_MODULE_ATTRIBUTES = 'pto.kernel_kind = #pto.kernel_kind<vector>, pto.target_arch = "a5"'
_SATURATION_BITS = (48, 50, 53, 59, 60)


def generate(random: Random, *, size: int = SIZE, trees_only: bool = False) -> str:
    """A well-typed kernel. `trees_only` keeps to shuffles, casts, merges, masks and readers."""
    b = Builder(random, size, trees_only)
    if b.chance(0.04):
        counted_loop(b, [], lambda carried: _scopes(b))
    else:
        _scopes(b)
    body, b.lines = b.lines, []
    for element, address in b.inputs.items():
        _copy_in(b, element, address)
    if b.chance(0.5):
        _copy_in(b, "ui8", memory.SCRATCH)
    _signal(b, "MTE2", "V")
    return module_text(b, [*b.lines, *body])


def module_text(b: Builder, body: list[str]) -> str:
    arguments = ", ".join(f"{name}: {type_}" for name, type_ in b.arguments.items())
    return "\n".join(
        [
            f"module attributes {{{_MODULE_ATTRIBUTES}}} {{",
            f"func.func @fuzzed({arguments}) attributes {{pto.kernel}} {{",
            *b.header,
            *body,
            "  return\n}\n}\n",
        ]
    )


def _scopes(b: Builder) -> list[Value]:
    for index in range(2 if b.chance(0.12) else 1):
        b.earlier_outputs = list(b.outputs)
        if b.chance(0.07):
            _set_ctrl(b)
        if index and b.chance(0.35):
            b.pick((_copy_scratch_out, _refill_scratch))(b)
        with b.region(_scope_opening(b)):
            statements(b, b.pick((1, 1, 1, 2, 2, 3)))
    if b.chance(0.1):
        _copy_scratch_out(b)
    return []


def _scope_opening(b: Builder) -> str:
    """Hand-written code may leave it to PTOAS to draw the vecscope."""
    if b.chance(0.05):
        return f"scf.if {b.at_top('arith.constant true', 'i1')}"
    return "pto.vecscope"


def _set_ctrl(b: Builder) -> None:
    (state,) = b.emit("pto.get_ctrl : i64", "i64")
    for bit in _SATURATION_BITS:
        state = b.op(b.pick(("sbitset0", "sbitset1")), [state, b.constant(bit, "i64")], "i64")
    b.emit(f"pto.set_ctrl {state} : i64")


def _signal(b: Builder, source: str, target: str) -> None:
    for name in ("set_flag", "wait_flag"):
        b.emit(f"pto.{name}[<PIPE_{source}>, <PIPE_{target}>, <EVENT_ID0>]")


def _sizes(b: Builder) -> list[Value]:
    return [b.constant(number, "i64") for number in (0, 1, memory.INPUT_BYTES)]


def _copy_in(b: Builder, element: str, address: int) -> None:
    source = b.argument(f"in_{element.removeprefix('!pto.')}", f"!pto.ptr<{element}, gm>")
    zero, one, size = _sizes(b)
    false = b.at_top("arith.constant false", "i1")
    operands = [source, memory.pointer(b, element, address), zero, one, size]
    operands += [zero, zero, false, zero, size, size]
    b.emit(f"pto.copy_gm_to_ubuf {names(operands)} : {types(operands)}")


def _refill_scratch(b: Builder) -> None:
    _signal(b, "V", "MTE2")
    _copy_in(b, "ui8", memory.SCRATCH)
    _signal(b, "MTE2", "V")


def _copy_scratch_out(b: Builder) -> None:
    _signal(b, "V", "MTE3")
    zero, one, size = _sizes(b)
    operands = [memory.pointer(b, "ui8", memory.SCRATCH), b.argument("out", "!pto.ptr<ui8, gm>")]
    operands += [zero, one, size, zero, size, size]
    b.emit(f"pto.copy_ubuf_to_gm {names(operands)} : {types(operands)}")
    b.emit("pto.barrier <PIPE_ALL>")
