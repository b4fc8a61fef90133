"""Small kernels, written in a shorthand for their types."""

import re

_LANES = {"f32": 64, "i32": 64, "si32": 64, "ui32": 64, "f16": 128, "ui16": 128, "ui8": 256}

_FRAME = """
func.func @{name}(%in: !pto.ptr<{source}, gm>, %out: !pto.ptr<{target}, gm>{arguments}) \
attributes {{pto.kernel}} {{
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c64 = arith.constant 64 : index
  %zero = arith.constant 0 : i64
  %one = arith.constant 1 : i64
  %row = arith.constant 256 : i64
  %rows = arith.constant 512 : i64
  %far = arith.constant 4096 : i64
  %false = arith.constant false
  %src = pto.castptr %zero : i64 -> *{source}
  %dst = pto.castptr %far : i64 -> *{target}
  pto.copy_gm_to_ubuf %in, %src, %zero, %one, %rows, %zero, %zero, %false, %zero, %rows, %rows : \
!pto.ptr<{source}, gm>, *{source}, i64, i64, i64, i64, i64, i1, i64, i64, i64
  pto.set_flag[<PIPE_MTE2>, <PIPE_V>, <EVENT_ID0>]
  pto.wait_flag[<PIPE_MTE2>, <PIPE_V>, <EVENT_ID0>]
  {prologue}
  pto.vecscope {{
    %all = pto.pset_b32 "PAT_ALL" : ?32
    %x = pto.vlds %src[%c0] : *{source} -> ${source}
    {body}
  }}
  pto.set_flag[<PIPE_V>, <PIPE_MTE3>, <EVENT_ID0>]
  pto.wait_flag[<PIPE_V>, <PIPE_MTE3>, <EVENT_ID0>]
  pto.copy_ubuf_to_gm %dst, %out, %zero, %one, %row, %zero, %row, %row : \
*{target}, !pto.ptr<{target}, gm>, i64, i64, i64, i64, i64, i64
  return
}}
"""


def kernel(body, source="f32", target="f32", arguments="", prologue="", name="k"):
    """Loads `%x` from `%in`, runs `body`, and copies `%dst` to `%out`.

    `$f32` is a vector type, `*f32` a UB pointer and `?32` a mask. `store %y` stores a whole vector.
    """
    store = rf"pto.vsts \1, %dst[%c0], %all : ${target}, *{target}, ?32"
    body = re.sub(r"store (%\w+)", store, body)
    text = _FRAME.format(
        name=name, source=source, target=target, arguments=arguments, prologue=prologue, body=body
    )
    text = re.sub(r"\$(\w+)", lambda found: f"!pto.vreg<{_LANES[found[1]]}x{found[1]}>", text)
    return re.sub(r"\?(\d+)", r"!pto.mask<b\1>", re.sub(r"\*(\w+)", r"!pto.ptr<\1, ub>", text))


def with_scalar(op, literal, then="store %y", element="f32", **options):
    """`%y` is `op` of `%x` and a constant."""
    scalar = element.removeprefix("s").removeprefix("u")
    body = f"""%s = arith.constant {literal} : {scalar}
    %y = pto.{op} %x, %s, %all : ${element}, {scalar}, ?32 -> ${element}
    {then}"""
    return kernel(body, element, options.pop("target", element), **options)


COPY = kernel("store %x")

GM = "!pto.ptr<i32, gm>"


def scalar_kernel(arguments, body):
    """`put %v in %p at %k` and `%v = get %p at %k` access GM. `#5` is an index constant."""
    numbers = sorted({word[1:] for word in body.split() if word.startswith("#")})
    lines = [f"%c{number} = arith.constant {number} : index" for number in numbers]
    for line in body.replace("#", "%c").splitlines():
        match line.split():
            case ["put", value, "in", pointer, "at", index]:
                lines.append(f"{value}_32 = arith.index_cast {value} : index to i32")
                lines.append(f"pto.store_scalar {value}_32, {pointer}[{index}] : {GM}, i32")
            case [value, "=", "get", pointer, "at", index]:
                lines.append(f"{value}_raw = pto.load_scalar {pointer}[{index}] : {GM} -> i32")
                lines.append(f"{value} = arith.index_cast {value}_raw : i32 to index")
            case _:
                lines.append(line.replace(" ,", ","))
    text = "\n".join(lines)
    return f"func.func @k(%a: {GM}, %out: {GM}{arguments}) {{\n{text}\nreturn\n}}"
