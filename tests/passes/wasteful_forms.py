"""Builds loops in the wasteful forms that users report, for any type, size and order of ops."""

import re

BYTES = {
    "f32": 4,
    "si32": 4,
    "ui32": 4,
    "f16": 2,
    "bf16": 2,
    "ui16": 2,
    "si16": 2,
    "f8E4M3FN": 1,
    "ui8": 1,
}


def vreg(element):
    return f"!pto.vreg<{256 // BYTES[element]}x{element}>"


class Code:
    """Values are pairs of a name and a type. `%i` counts the iterations."""

    def __init__(self):
        self.outside, self.before, self.count = {}, [], 0
        self.lines = self.before

    def op(self, text, *types):
        self.count += 1
        names = [f"%v{self.count}_{n}" for n in range(len(types))]
        self.lines.append(f"{', '.join(names)} = {text}")
        values = list(zip(names, types, strict=True))
        return values[0] if len(values) == 1 else values

    def pto(self, name, operands, *types, options=""):
        names, given = (", ".join(each) for each in zip(*operands, strict=True))
        return self.op(f"pto.{name} {names} {options} : {given} -> {', '.join(types)}", *types)

    def masked(self, name, *operands):
        type_ = operands[0][1]
        return self.pto(name, [*operands, self.mask(type_)], type_)

    def cast(self, value, element, options):
        return self.pto("vcvt", [value, self.mask(value[1])], vreg(element), options=options)

    def view(self, value, element):
        is_same = value[1] == vreg(element)
        return value if is_same else self.pto("vbitcast", [value], vreg(element))

    def constant(self, number, type_="index"):
        name = "%c" + re.sub(r"\W", "_", f"{number}_{type_}")
        self.outside[name] = f"{name} = arith.constant {number} : {type_}"
        return name, type_

    def mask(self, type_, pattern="ALL"):
        bits = 2048 // int(re.search(r"<(\d+)x", type_)[1])
        name, mask = f"%{pattern}{bits}", f"!pto.mask<b{bits}>"
        line = f'{name} = pto.pset_b{bits} "PAT_{pattern}" : {mask}'
        if line not in self.before:
            self.before.insert(0, line)
        return name, mask

    def pointer(self, address, element):
        name, type_ = f"%p{address}_{element}", f"!pto.ptr<{element}, ub>"
        start = self.constant(address, "i64")[0]
        self.outside[name] = f"{name} = pto.castptr {start} : i64 -> {type_}"
        return name, type_

    def offset(self, stride, start=0):
        row = self.op(f"arith.muli %i, {self.constant(stride)[0]} : index", "index")
        return self.op(f"arith.addi {row[0]}, {self.constant(start)[0]} : index", "index")

    def load(self, address, element, stride, start=0):
        (pointer, type_), at = self.pointer(address, element), self.offset(stride, start)[0]
        return self.op(f"pto.vlds {pointer}[{at}] : {type_} -> {vreg(element)}", vreg(element))

    def store(self, value, address, stride, start=0, pattern="ALL"):
        pointer = self.pointer(address, re.search(r"x(\w+)>", value[1])[1])
        at, mask = self.offset(stride, start)[0], self.mask(value[1], pattern)
        types = f"{value[1]}, {pointer[1]}, {mask[1]}"
        self.lines.append(f"pto.vsts {value[0]}, {pointer[0]}[{at}], {mask[0]} : {types}")

    def enter_loop(self):
        self.lines = []

    def text(self, trips=32):
        first, last, step = (self.constant(n)[0] for n in (0, trips, 1))
        return "\n".join(
            [
                *("func.func @k() attributes {pto.kernel} {", *self.outside.values()),
                *("pto.vecscope {", *self.before),
                *(f"scf.for %i = {first} to {last} step {step} {{", *self.lines),
                "}\n}\nreturn\n}",
            ]
        )


def tree(code, name, values):
    while len(values) > 1:
        values = [*values[2:], code.masked(name, *values[:2])]
    return values[0]


def group_scale(element, group, how, registers=2, scale_first=False):
    """Multiplies each `group` elements by a scale of their own."""
    code, width = Code(), BYTES[element]
    lanes, index, scalar = 256 // width, vreg(f"ui{8 * width}"), f"i{8 * width}"
    ramp = code.pto("vci", [code.constant(0, scalar)], index, options='{order = "ASC"}')
    groups = code.masked("vshrs", ramp, code.constant(group.bit_length() - 1, "i16"))
    indices = [
        code.masked("vadds", groups, code.constant(n * lanes // group, scalar))
        for n in range(registers)
    ]
    code.enter_loop()
    stride, all_ = registers * lanes // group, code.mask(index)
    stride = stride if how == "gather" else max(stride, 32 // width)
    table = code.pointer(65536, element)
    row = code.offset(stride)[0]
    row = code.op(f"pto.addptr {table[0]}, {row} : {table[1]} -> {table[1]}", table[1])
    if how == "block":
        zero = code.constant(0, "i16")
        held = code.pto("vsldb", [row, zero, zero, all_], vreg(element))
    elif how == "register":
        held = code.load(65536, element, stride)
    for n, lookup in enumerate(indices):
        if how == "gather":
            scale = code.pto("vgather2", [row, lookup, all_], vreg(element))
        else:
            scale = code.pto("vselr", [held, lookup], vreg(element))
        data = code.load(0, element, registers * lanes, n * lanes)
        product = code.masked("vmul", *((scale, data) if scale_first else (data, scale)))
        code.store(product, 131072, registers * lanes, n * lanes)
    return code.text()


def byte_scales(group, pattern):
    """Widens a block of exponent bytes to f32, and gives one to each `group` lanes."""
    code, words = Code(), vreg("ui32")
    ramp = code.pto("vci", [code.constant(0, "i32")], words, options='{order = "ASC"}')
    groups = code.masked("vshrs", ramp, code.constant(group.bit_length() - 1, "i16"))
    code.enter_loop()
    table, zero, at = code.pointer(65536, "ui8"), code.constant(0, "i16"), code.offset(32)[0]
    row = code.op(f"pto.addptr {table[0]}, {at} : {table[1]} -> {table[1]}", table[1])
    held = code.pto("vsldb", [row, zero, zero, code.mask(vreg("ui8"), pattern)], vreg("ui8"))
    for wider in (vreg("ui16"), words):
        unpack = f"pto.vzunpack {held[0]}, {code.constant(0)[0]} : {held[1]} -> {wider}"
        held = code.op(unpack, wider)
    scales = code.masked("vshls", held, code.constant(23, "i16"))
    scale = code.view(code.pto("vselr", [scales, groups], words), "f32")
    code.store(code.masked("vmul", code.load(0, "f32", 64), scale), 131072, 64)
    return code.text()


def halves(element, work, combine, packs_first):
    """Combines the high and the low half of each lane of two registers, and packs the results."""
    code, width = Code(), BYTES[element]
    lanes, wide, narrow = 256 // width, f"ui{8 * width}", {4: "ui16", 2: "ui8"}[width]
    code.enter_loop()

    def pack(pair):
        parts = [
            code.op(f'pto.vpack {name}, "{part}" : {type_} -> {vreg(narrow)}', vreg(narrow))
            for (name, type_), part in zip(
                (code.view(each, wide) for each in pair), ("LOWER", "HIGHER"), strict=True
            )
        ]
        return code.masked("vor", *parts)

    lows = [code.load(0, element, 2 * lanes, n * lanes) for n in range(2)]
    lows = [code.view(code.masked(work, each, each) if work else each, wide) for each in lows]
    highs = [code.masked("vshrs", each, code.constant(4 * width, "i16")) for each in lows]
    if packs_first:
        result = code.masked(combine, pack(highs), pack(lows))
    else:
        pairs = zip(highs, lows, strict=True)
        result = pack([code.masked(combine, *(code.view(x, narrow) for x in p)) for p in pairs])
    code.store(result, 131072, 2 * lanes)
    return code.text()


def pack_two(source, target, registers=2):
    """Deinterleaves, scales, casts into parts and merges them: a narrowing as PTOAS lowers it."""
    code, lanes, ratio = Code(), 256 // BYTES[source], BYTES[source] // BYTES[target]
    code.enter_loop()
    values = [code.load(0, source, registers * lanes, n * lanes) for n in range(registers)]

    def split(first, second):
        return code.pto("vdintlv", [first, second], first[1], first[1])

    even, odd = split(values[0], values[1 % registers])
    parts = {"EVEN": even, "ODD": odd}
    if ratio == 4:
        more = split(*values[2:]) if registers == 4 else (even, odd)
        parts = dict(
            zip(
                ("P0", "P2", "P1", "P3"), (*split(even, more[0]), *split(odd, more[1])), strict=True
            )
        )
    casts = [
        code.cast(
            code.masked("vmuls", value, code.constant(2.5, source)),
            target,
            f'{{part = "{part}", rnd = "R", sat = "SAT"}}',
        )
        for part, value in parts.items()
    ]
    pattern = "ALL" if registers == ratio else f"VL{registers * lanes}"
    code.store(tree(code, "vor", casts), 131072, registers * lanes, pattern=pattern)
    return code.text()


def second_reduction(element, reduction, registers=2, bits="ui16", wide_first=False):
    """Reduces magnitudes in 16 bits, and again after widening them."""
    code = Code()
    if bits:
        clear = code.pto("vdup", [code.constant(32767, "i16"), code.mask(vreg(bits))], vreg(bits))
    code.enter_loop()
    values = [code.load(0, element, registers * 128, n * 128) for n in range(registers)]
    values = [
        code.masked("vand", code.view(each, bits), clear) if bits else code.masked("vabs", each)
        for each in values
    ]
    pattern = "VL8" if reduction.startswith("vcg") else "VL1"

    def narrow():
        greatest = code.masked(reduction, tree(code, f"v{reduction[-3:]}", values))
        code.store(code.view(greatest, element), 65536, 16, pattern=pattern)

    def wide():
        casts = [
            code.cast(code.view(each, element), "f32", f'{{part = "{part}"}}')
            for part in ("EVEN", "ODD")
            for each in values
        ]
        greatest = code.masked(reduction, tree(code, f"v{reduction[-3:]}", casts))
        code.store(greatest, 131072, 8, pattern=pattern)

    for step in (wide, narrow) if wide_first else (narrow, wide):
        step()
    return code.text()


def column_peak(element, registers):
    code, lanes = Code(), 256 // BYTES[element]
    code.enter_loop()
    values = [code.load(0, element, registers * lanes, n * lanes) for n in range(registers)]
    code.store(tree(code, "vmax", [code.masked("vabs", each) for each in values]), 131072, lanes)
    return code.text()


def pointers_from_integers(element, stride, from_pointer=False, narrow=False):
    code, pointer, integer = Code(), f"!pto.ptr<{element}, ub>", "i32" if narrow else "i64"
    code.enter_loop()
    row = code.op(f"arith.index_cast %i : index to {integer}", integer)
    row = code.op(f"arith.muli {row[0]}, {code.constant(stride, integer)[0]} : {integer}", integer)
    row = code.op(f"arith.extsi {row[0]} : i32 to i64", "i64") if narrow else row
    places = []
    for address in (512, 131072):
        base = code.constant(address, "i64")
        base = (
            code.pto("castptr", [code.pointer(address, element)], "i64") if from_pointer else base
        )
        sum_ = code.op(f"arith.addi {base[0]}, {row[0]} : i64", "i64")
        places.append(f"{code.pto('castptr', [sum_], pointer)[0]}[{code.constant(0)[0]}]")
    value = code.op(f"pto.vlds {places[0]} : {pointer} -> {vreg(element)}", vreg(element))
    (name, type_), mask = code.masked("vadd", value, value), code.mask(value[1])
    code.lines.append(f"pto.vsts {name}, {places[1]}, {mask[0]} : {type_}, {pointer}, {mask[1]}")
    return code.text(40)


def index_vectors(element, count, how):
    """Compares each of `count` index vectors with two registers, one after the other."""
    code, width = Code(), BYTES[element]
    lanes, scalar, order = 256 // width, f"i{8 * width}", '{order = "ASC"}'

    def index(n):
        start = code.constant(n * lanes, scalar)
        if how == "vadds":
            return code.masked("vadds", ramp, start)
        return code.pto("vci", [start], vreg(element), options=order)

    ramp = code.pto("vci", [code.constant(0, scalar)], vreg(element), options=order)
    made = [] if how == "inside" else [index(n) for n in range(count)]
    code.enter_loop()
    for row in range(2):
        value = code.load(0, element, 2 * lanes, row * lanes)
        for n in range(count):
            value = code.masked(
                ("vxor", "vmax", "vsub")[n % 3], value, made[n] if made else index(n)
            )
        code.store(value, 131072, 2 * lanes, row * lanes)
    return code.text(8)
