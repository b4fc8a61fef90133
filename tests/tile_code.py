"""Writes small kernels of copies, loop nests and flags, as a tile DSL would."""

import re
from itertools import count

import ptoc
from ptoc.analysis.structure import walk

GM, UB = "!pto.ptr<f32, gm>", "!pto.ptr<f32, ub>"
VECTOR, MASK = "!pto.vreg<64xf32>", "!pto.mask<b32>"
_names = count()


def kernel(*body):
    """A kernel of %x, %y, %z and %n. `%c7` is an index, `%l7` an i64 and `%ub7` a pointer."""
    text = "\n".join(body)
    pointers = sorted(set(re.findall(r"%ub(\d+)\b", text)), key=int)
    casts = "\n".join(f"%ub{n} = pto.castptr %l{n} : i64 -> {UB}" for n in pointers)
    numbers = sorted(set(re.findall(r"%([cl])(\d+)\b", f"{text}\n{casts}")))
    constants = "\n".join(
        f"%{kind}{n} = arith.constant {n} : {'index' if kind == 'c' else 'i64'}"
        for kind, n in numbers
    )
    return f"""module attributes {{pto.target_arch = "a5"}} {{
      func.func @k(%x: {GM}, %y: {GM}, %z: {GM}, %n: index) attributes {{pto.entry}} {{
        %false = arith.constant false
        {constants}
        {casts}
        {text}
        return
      }}
    }}"""


def _offset(pointer, at, space):
    name = f"%p{next(_names)}"
    return name, f"{name} = pto.addptr {pointer}, {at} : <f32, {space}> -> <f32, {space}>"


def _size(value):
    """A number, or the name of an i64."""
    return f"%l{value}" if isinstance(value, int) else value


def load(source, ub, size=1024, at="%c0", rows=1, stride=None):
    """`stride` is in GM. The rows are packed in UB."""
    pointer, offset = _offset(source, at, "gm")
    return (
        f"{offset}\npto.copy_gm_to_ubuf {pointer}, %ub{ub}, %l0, {_size(rows)}, {_size(size)}, "
        f"%l0, %l0, %false, %l0, {_size(stride or size)}, {_size(size)}"
        f" : {GM}, {UB}, i64, i64, i64, i64, i64, i1, i64, i64, i64"
    )


def store(ub, target, size=1024, at="%c0", rows=1, stride=None):
    pointer, offset = _offset(target, at, "gm")
    return (
        f"{offset}\npto.copy_ubuf_to_gm %ub{ub}, {pointer}, %l0, {_size(rows)}, {_size(size)}, "
        f"%l0, {_size(stride or size)}, {_size(size)} : {UB}, {GM}, i64, i64, i64, i64, i64, i64"
    )


def compute(target, first, second=None, elements=256, op="vadd"):
    """One tile op. `elements` is a number, or the name of an index."""
    v = f"%v{next(_names)}"
    total = f"%c{elements}" if isinstance(elements, int) else elements
    return f"""pto.vecscope {{
      scf.for {v}i = %c0 to {total} step %c64 {{
        {v}left = arith.subi {total}, {v}i : index
        {v}count = arith.index_cast {v}left : index to i32
        {v}mask, {v}rest = pto.plt_b32 {v}count : i32 -> {MASK}, i32
        {v}a = pto.vlds %ub{first}[{v}i] : {UB} -> {VECTOR}
        {v}b = pto.vlds %ub{first if second is None else second}[{v}i] : {UB} -> {VECTOR}
        {v}r = pto.{op} {v}a, {v}b, {v}mask : {VECTOR}, {VECTOR}, {MASK} -> {VECTOR}
        pto.vsts {v}r, %ub{target}[{v}i], {v}mask : {VECTOR}, {UB}, {MASK}
      }}
    }}"""


def loop(*body, trips="%n", name="%t", step=256):
    """The body may use `name`, and `name`at, which is `step` times that."""
    head = f"scf.for {name} = %c0 to {trips} step %c1 {{"
    return "\n".join([head, f"{name}at = arith.muli {name}, %c{step} : index", *body, "}"])


def branch(then, otherwise="", value="%n", limit=2):
    """`then` runs if `value` is below `limit`."""
    test = f"%b{next(_names)}"
    return f"""{test} = arith.cmpi slt, {value}, %c{limit} : index
      scf.if {test} {{\n{then}\n}} else {{\n{otherwise}\n}}"""


def set_flag(source, target, event=0):
    return f"pto.set_flag[<PIPE_{source}>, <PIPE_{target}>, <EVENT_ID{event}>]"


def wait_flag(source, target, event=0):
    return set_flag(source, target, event).replace("set_flag", "wait_flag")


def flag(source, target, event=0):
    return f"{set_flag(source, target, event)}\n{wait_flag(source, target, event)}"


BARRIER = "pto.barrier <PIPE_ALL>"


def function_of(text):
    module = ptoc.parse(text) if isinstance(text, str) else text
    return ops_named(module, "func.func")[0]


def ops_named(root, *names):
    return [op for op in walk(root) if op.name.removeprefix("pto.") in names]
