"""Writes small kernels for the tests of the interpreter and of op semantics."""

import re
from typing import NamedTuple

import numpy as np

import ptoc
from ptoc.dialects.pto.types import element_bytes, element_type

V = "!pto.vreg<64xf32>"
M = "!pto.mask<b32>"
UB = "!pto.ptr<f32, ub>"
GM = "!pto.ptr<f32, gm>"


def kernel(body, arguments=f"%in: {GM}, %out: {GM}", name="test", attributes="pto.kernel"):
    """A function in which `%c64` and `%c64_i32` are constants and `%ub512` is an f32 pointer."""
    addresses = sorted(set(re.findall(r"%ub(-?\d+)", body)))
    casts = [f"%ub{at} = pto.castptr %c{at}_i64 : i64 -> {UB}" for at in addresses]
    used = sorted(set(re.findall(r"%c(-?\d+)(_i\d+)?\b", "\n".join([body, *casts]))))
    constants = [f"%c{n}{kind} = arith.constant {n} : {kind[1:] or 'index'}" for n, kind in used]
    head = f"func.func @{name}({arguments}) attributes {{{attributes}}} {{"
    return "\n".join([head, *constants, *casts, body, "return", "}"])


def lines(*parts):
    return "\n".join(parts)


def copy_in(target="%ub0", size=256, source="%in", rows=1, strides=None, element="f32"):
    gm_stride, ub_stride = strides or (size, size)
    return (
        f"pto.mte_gm_ub {source}, {target}, %c0_i64, %c{size}_i64 "
        f"nburst(%c{rows}_i64, %c{gm_stride}_i64, %c{ub_stride}_i64) "
        f": !pto.ptr<{element}, gm>, !pto.ptr<{element}, ub>, i64, i64, i64, i64, i64"
    )


def copy_out(source="%ub0", size=256, target="%out", rows=1, strides=None, element="f32"):
    ub_stride, gm_stride = strides or (size, size)
    return (
        f"pto.mte_ub_gm {source}, {target}, %c{size}_i64 "
        f"nburst(%c{rows}_i64, %c{ub_stride}_i64, %c{gm_stride}_i64) "
        f": !pto.ptr<{element}, ub>, !pto.ptr<{element}, gm>, i64, i64, i64, i64"
    )


def flag(action, source, target, event=0):
    return f'pto.{action}_flag["PIPE_{source}", "PIPE_{target}", "EVENT_ID{event}"]'


def sync(source, target):
    return lines(flag("set", source, target), flag("wait", source, target))


def scope(*body):
    return lines("pto.vecscope {", f'%all = pto.pset_b32 "PAT_ALL" : {M}', *body, "}")


def load(name, pointer="%ub0", offset="%c0"):
    return f"{name} = pto.vlds {pointer}[{offset}] : {UB} -> {V}"


def store(name, pointer="%ub0", offset="%c0", mask="%all"):
    return f"pto.vsts {name}, {pointer}[{offset}], {mask} : {V}, {UB}, {M}"


def in_place(*body):
    """Copies `%in` to UB, loads it as `%v`, runs `body`, and copies the `%w` that it makes out."""
    work = scope(load("%v"), *body, store("%w"))
    return lines(copy_in(), sync("MTE2", "V"), work, sync("V", "MTE3"), copy_out())


def run(*body, size=1024, **options):
    """Runs a kernel on `%in`, which holds 0, 1, 2 ..., and gives `%out` and the result."""
    out = np.zeros(size, np.float32)
    result = ptoc.run(kernel(lines(*body)), np.arange(size, dtype=np.float32), out, **options)
    return out, result


def on_ub(memory, *body, in_scope=True):
    """Runs `body` on a UB that starts as `memory`, and gives as many bytes of it afterwards."""
    data = np.ascontiguousarray(memory).view(np.uint8).copy()
    size = len(data)
    work = scope(*body) if in_scope else lines(*body)
    text = lines(
        copy_in(size=size), sync("MTE2", "V"), work, sync("V", "MTE3"), copy_out(size=size)
    )
    ptoc.run(kernel(text), data.copy(), data, strict=True)
    return data


class Operand(NamedTuple):
    type: str
    value: object


def vreg(element):
    spelled = element_type(element)
    return f"!pto.vreg<{256 // element_bytes(spelled)}x{spelled}>"


def mask_type(width):
    return f"!pto.mask<b{8 * width}>"


def vector(element, lanes):
    return Operand(vreg(element), np.ascontiguousarray(lanes).view(np.uint8))


def mask(lanes, width=None):
    """From one bool for each lane, or, with `width`, from all 256 bits."""
    bits = np.zeros(256, bool)
    bits[:: 256 // len(lanes)] = lanes
    return Operand(mask_type(width or 256 // len(lanes)), np.packbits(bits, bitorder="little"))


def apply(name, operands, results, before="", **properties):
    """Runs one op in a kernel. Gives each vector as 256 bytes, and each mask as 256 bools."""
    memory, body = np.zeros((len(operands) + len(results), 256), np.uint8), [before]
    for k, (type_, value) in enumerate(operands):
        if type_.startswith("!pto"):
            memory[k, : len(value)] = value
            body.append(_move(type_, f"%x{k}", 256 * k, loads=True))
        else:
            body.append(f"%x{k} = arith.constant {value} : {type_}")
    names = ", ".join(f"%r{k}" for k in range(len(results)))
    settings = ", ".join(f'{key} = "{value}"' for key, value in properties.items() if value)
    values = ", ".join(f"%x{k}" for k in range(len(operands)))
    types = f"({', '.join(each.type for each in operands)}) -> ({', '.join(results)})"
    body.append(f'{names} = "pto.{name}"({values}) <{{{settings}}}> : {types}')
    kept = [(k, type_) for k, type_ in enumerate(results) if type_.startswith("!pto")]
    body += [_move(type_, f"%r{k}", 256 * (len(operands) + k), loads=False) for k, type_ in kept]
    rows = on_ub(memory.ravel(), *body).reshape(-1, 256)[len(operands) :]
    values = [
        np.unpackbits(rows[k, :32], bitorder="little").view(bool) if "mask" in type_ else rows[k]
        for k, type_ in kept
    ]
    return values[0] if len(values) == 1 else values


def _move(type_, name, address, loads):
    if "mask" in type_ and loads:
        return f'{name} = pto.plds %ub{address}[%c0], "NORM" : {UB}, index -> {type_}'
    if "mask" in type_:
        return f'pto.psts {name}, %ub{address}[%c0], "NORM" : {type_}, {UB}, index'
    cast = '{} = "pto.vbitcast"({}) : ({}) -> {}'.format
    if loads:
        return lines(load(f"{name}f", f"%ub{address}"), cast(name, f"{name}f", V, type_))
    return lines(cast(f"{name}f", name, type_, V), store(f"{name}f", f"%ub{address}"))
