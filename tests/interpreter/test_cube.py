"""Cube ops against NumPy, in forms that the reference cases do not reach."""

import re

import ml_dtypes
import numpy as np
import pytest

import ptoc

NUMPY_TYPES = {
    "f16": np.float16,
    "bf16": ml_dtypes.bfloat16,
    "f32": np.float32,
    "i8": np.int8,
    "ui8": np.uint8,
    "i32": np.int32,
    "f8E4M3FN": ml_dtypes.float8_e4m3fn,
}
BARRIER = "pto.barrier #pto.pipe<PIPE_ALL>"


class Kernel:
    """Writes a cube kernel. `$16` is an i64 constant, and `$l1:f16:512` a pointer."""

    def __init__(self, *argument_types):
        self.types, self.lines = argument_types, []

    def add(self, line, sync=BARRIER):
        self.lines += [line, sync]
        return self

    def text(self):
        body = "\n".join(self.lines)
        pointers = set(re.findall(r"\$(\w+):([\w.!]+):(\d+)", body))
        numbers = {*re.findall(r"\$(\d+)", body), *(address for *_, address in pointers)}
        head = [f"%c{number} = arith.constant {number} : i64" for number in sorted(numbers)]
        for index, (space, element, address) in enumerate(sorted(pointers)):
            type_ = f"!pto.ptr<{element}, {space}>"
            head.append(f"%p{index} = pto.castptr %c{address} : i64 -> {type_}")
            body = re.sub(rf"\${space}:{element}:{address}\b", f"%p{index}", body)
        arguments = ", ".join(f"%arg{k}: !pto.ptr<{t}, gm>" for k, t in enumerate(self.types))
        return "\n".join(
            [
                'module attributes {pto.target_arch = "a5", '
                "pto.kernel_kind = #pto.kernel_kind<cube>} {",
                f"func.func @k({arguments}) attributes {{pto.kernel}} {{",
                "%false = arith.constant false\n%half = arith.constant 0.5 : f32",
                *head,
                body.replace("$", "%c"),
                "return\n}\n}",
            ]
        )

    def run(self, *arrays):
        return ptoc.run(self.text(), *arrays, strict=True)

    def copy(self, argument, address, size):
        t = self.types[argument]
        return self.add(
            f"pto.mte_gm_l1 %arg{argument}, $l1:{t}:{address}, ${size} nburst($1, $0, $0) "
            f": !pto.ptr<{t}, gm>, !pto.ptr<{t}, l1>, i64, i64, i64, i64"
        )

    def stage(self, argument, address, rows, columns, mode="nd2nz", pad=16):
        t = self.types[argument]
        width = np.dtype(NUMPY_TYPES.get(t, np.uint8)).itemsize
        stride = width * (columns if mode == "nd2nz" else rows)
        return self.add(
            f"pto.mte_gm_l1_frac %arg{argument}, $l1:{t}:{address}, {mode}, "
            f"shape(${rows}, ${columns}), src_layout(${stride}), "
            f"dst_group($1, $1, ${-(-rows // pad) * pad}, $0), ctrl($0, %false) "
            f": !pto.ptr<{t}, gm>, !pto.ptr<{t}, l1>, {mode}, shape i64, i64, src_layout(i64), "
            "dst_group i64, i64, i64, i64, ctrl i64, i1"
        )

    def load(self, side, t, address, first, second, suffix="", attributes=""):
        return self.add(
            f"pto.mte_l1_l0{side}{suffix} $l1:{t}:{address}, $l0{side}:{t}:0, ${first}, ${second}, "
            f"$0, $0 {attributes} : !pto.ptr<{t}, l1>, !pto.ptr<{t}, l0{side}>, i64, i64, i64, i64"
        )

    def operands(self, m, n, k):
        """A from argument 0 and B from argument 1, both row-major."""
        t = self.types[0]
        self.stage(0, 0, m, k).stage(1, 65536, n, k, "dn2nz")
        return self.load("a", t, 0, m, k).load("b", t, 65536, k, n)

    def mad(self, m, n, k, clauses="", name="mad", **sync):
        t = self.types[0]
        self.sums = "i32" if t == "i8" else "f32"
        return self.add(
            f"pto.{name} $l0a:{t}:0, $l0b:{t}:0, $l0c:{self.sums}:0, ${m}, ${n}, ${k} {clauses} "
            f": !pto.ptr<{t}, l0a>, !pto.ptr<{t}, l0b>, !pto.ptr<{self.sums}, l0c>, i64, i64, i64",
            **sync,
        )

    def store(self, m, n, stride=None, clauses="nz2nd", types="", pitch=None):
        return self.add(
            f"pto.mte_l0c_gm $l0c:{self.sums}:0, %arg2, ${m}, ${n}, ${pitch or -(-m // 16) * 16}, "
            f"${stride or n}, $0, $0, {clauses} : !pto.ptr<{self.sums}, l0c>, "
            f"!pto.ptr<{self.types[2]}, gm>, i64, i64, i64, i64, i64, i64{types}"
        )


def matrices(m, n, k, t="f16"):
    """Small whole numbers, so that every sum is exact."""
    rng = np.random.default_rng(m * n * k)
    a, b = rng.integers(-4, 5, (m, k)), rng.integers(-4, 5, (k, n))
    return a.astype(NUMPY_TYPES[t]), b.astype(NUMPY_TYPES[t]), a @ b


@pytest.mark.parametrize("t", ["f16", "bf16", "f32", "i8", "f8E4M3FN"])
@pytest.mark.parametrize("transposes_in_l0", [False, True])
def test_a_ragged_product_in_every_type(t, transposes_in_l0):
    m, n, k, sums = 35, 53, 70, "i32" if t == "i8" else "f32"
    a, b, product = matrices(m, n, k, t)
    kernel = Kernel(t, t, sums).operands(m, n, k)
    if transposes_in_l0:
        kernel.stage(1, 65536, k, n, pad=32 if a.itemsize == 1 else 16)
        kernel.load("b", t, 65536, k, n, attributes="{transpose = true}")
    c = np.zeros((m, n), NUMPY_TYPES[sums])
    kernel.mad(m, n, k).mad(m, n, k, name="mad_acc").store(m, n).run(a, b, c)
    np.testing.assert_array_equal(c, 2 * product)


def test_one_row_is_contiguous_unless_gemv_is_disabled():
    a, b, product = matrices(1, 16, 64)
    flat = (
        Kernel("f16", "f16", "f32").operands(1, 16, 64).copy(0, 0, 128).load("a", "f16", 0, 1, 16)
    )
    fractal = Kernel("f16", "f16", "f32").operands(1, 16, 64)
    for kernel, clause in (flat, ""), (fractal, "disable_gemv"):
        c = np.zeros((1, 16), np.float32)
        kernel.mad(1, 16, 64, clause).store(1, 16).run(a, b, c)
        np.testing.assert_array_equal(c, product)


@pytest.mark.parametrize(("clause", "expected"), [("sat", [65504, 0]), ("nosat", [np.inf, np.nan])])
def test_saturation_of_the_inputs(clause, expected):
    a, c = np.array([[np.inf], [np.nan]], np.float16), np.zeros(2, np.float32)
    kernel = Kernel("f16", "f16", "f32").operands(2, 1, 1).mad(2, 1, 1, clause).store(2, 1)
    kernel.run(a, np.ones(1, np.float16), c)
    np.testing.assert_array_equal(c, expected)


@pytest.mark.parametrize(("mode", "expected"), [("round_even", 1), ("round_away", 1 + 2**-10)])
def test_tf32_ties(mode, expected):
    a, c = np.full(2, 1 + 2**-11, np.float32), np.zeros(2, np.float32)
    kernel = Kernel("f32", "f32", "f32").operands(2, 1, 1).mad(2, 1, 1, f"tf32_mode({mode})")
    kernel.store(2, 1).run(a, np.ones(1, np.float32), c)
    np.testing.assert_array_equal(c, expected)


def test_microscaled_fp4_over_several_fractals():
    m, n, k, t = 32, 48, 128, "!pto.f4E2M1x2"
    rng = np.random.default_rng(0)
    codes = [rng.integers(0, 16, (rows, k), np.uint8) for rows in (m, n)]
    scales = [rng.integers(126, 129, (rows, k // 32), np.uint8) for rows in (m, n)]
    a, b = (
        each.view(ml_dtypes.float4_e2m1fn).astype(float) * np.repeat(2.0 ** (s - 127.0), 32, 1)
        for each, s in zip(codes, scales, strict=True)
    )
    kernel = Kernel(t, t, "f32", t, t).stage(0, 0, m, k // 2).stage(1, 8192, n, k // 2)
    kernel.copy(3, 16384, m * 4).copy(4, 20480, n * 4).load("a", t, 0, m, k).load(
        "b", t, 8192, k, n
    )
    kernel.load("a", t, 16384, m, k, "_mx").load("b", t, 20480, k, n, "_mx")
    c = np.zeros((m, n), np.float32)
    kernel.mad(m, n, k, name="mad_mx").store(m, n).run(
        *(each[:, 0::2] | each[:, 1::2] << 4 for each in codes),
        c,
        *(each.reshape(-1, 16, 2, 2).transpose(0, 2, 1, 3).copy() for each in scales),
    )
    np.testing.assert_array_equal(c, a @ b.T)


@pytest.mark.parametrize(
    ("m", "stride", "clauses", "types", "expected"),
    [
        (32, 32, "nz2dn($1)", ", i64", lambda c: c.T),
        (16, 16, "nz2dn($2)", ", i64", lambda c: c[::2].T),
        (32, 512, "nz2nz", "", lambda c: c.reshape(32, 3, 16).transpose(1, 0, 2)),
        (32, 256, "nz2nz($1)", ", i64", lambda c: c.reshape(32, 6, 8).transpose(1, 0, 2)),
        (16, 96, "nz2nd, loop3($2, $16, $48)", ", i64" * 3, lambda c: np.hstack([c[:16], c[16:]])),
    ],
)
def test_fixpipe_layouts(m, stride, clauses, types, expected):
    a, b, product = matrices(32, 48, 16)
    c = np.zeros(expected(product).shape, np.float32)
    kernel = Kernel("f16", "f16", "f32").operands(32, 48, 16).mad(32, 48, 16)
    kernel.store(m, 48, stride, clauses, types, pitch=32).run(a, b, c)
    np.testing.assert_array_equal(c, expected(product))


@pytest.mark.parametrize(
    ("t", "result", "mode", "expected"),
    [
        ("f16", "bf16", "f32_bf16", lambda c: c),
        ("f16", "f32", "qf322f32_pre_scalar", lambda c: c / 2),
        ("f16", "i8", "qf322b8_pre_scalar", lambda c: np.clip(np.rint(c / 2), -128, 127)),
        ("f16", "ui8", "qf322b8_pre_scalar", lambda c: np.clip(np.rint(c / 2), 0, 255)),
        ("i8", "f16", "deqf16_scalar", lambda c: c / 2),
    ],
)
def test_fixpipe_conversions(t, result, mode, expected):
    a, b, product = matrices(16, 32, 512, t)
    c = np.zeros((16, 32), NUMPY_TYPES[result])
    kernel = Kernel(t, t, result).operands(16, 32, 512).mad(16, 32, 512)
    kernel.store(16, 32, clauses=f"pre_quant(%half, mode = {mode}), nz2nd", types=", f32")
    kernel.run(a, b, c)
    np.testing.assert_array_equal(c, expected(product).astype(c.dtype))


def test_a_slope_for_each_column():
    a, b, product = matrices(16, 32, 16)
    slopes, c = np.arange(32, dtype=np.float32) / 8, np.zeros((16, 32), np.float32)
    kernel = Kernel("f16", "f16", "f32", "f32").operands(16, 32, 16).mad(16, 32, 16).copy(3, 0, 128)
    kernel.add(
        "pto.mte_l1_fb $l1:f32:0, $fb:f32:65600, $2 nburst($1, $0, $0) "
        ": !pto.ptr<f32, l1>, !pto.ptr<f32, fb>, i64, i64, i64, i64"
    )
    clauses = "pre_relu($fb:f32:65600, mode = vector_relu), nz2nd"
    kernel.store(16, 32, clauses=clauses, types=", !pto.ptr<f32, fb>").run(a, b, c, slopes)
    np.testing.assert_array_equal(c, np.where(product < 0, product * slopes, product))


def test_a_fill_leaves_its_gaps():
    a, b, _ = matrices(16, 16, 16)
    kernel = Kernel("f16", "f16", "f32").operands(16, 16, 16)
    kernel.add("%one = arith.constant 15360 : i32").add(
        "pto.raw_fill_l1 $l1:f16:0, $32, %one, $8, $1, $1 {fill_word_bits = 16 : i64} "
        ": !pto.ptr<f16, l1>, i64, i32, i64, i64, i64"
    )
    c = np.zeros((16, 16), np.float32)
    kernel.load("a", "f16", 0, 16, 16).mad(16, 16, 16).store(16, 16).run(a, b, c)
    a[1::2] = 1
    np.testing.assert_array_equal(c, a @ b)


@pytest.mark.parametrize(("flag", "races"), [("check_and_set", False), ("check_only", True)])
def test_a_unit_flag_orders_fixpipe_after_the_cube(flag, races):
    a, b, _ = matrices(16, 16, 16)
    kernel = Kernel("f16", "f16", "f32").operands(16, 16, 16)
    kernel.mad(16, 16, 16, f"unit_flag({flag})", sync="")
    kernel.store(16, 16, clauses="unit_flag(check_and_clear), nz2nd")
    hazards = ptoc.run(kernel.text(), a, b, np.zeros(256, np.float32)).hazards
    assert ["from PIPE_M to PIPE_FIX" in str(each) for each in hazards] == [True] * races


def test_adding_to_sums_that_nothing_wrote_is_a_hazard():
    first, adding = (
        Kernel("f16", "f16", "f32").operands(3, 16, 16).mad(3, 16, 16, name=name).store(16, 16)
        for name in ("mad", "mad_acc")
    )
    a, b, _ = matrices(3, 16, 16)
    first.run(a, b, np.zeros(256, np.float32))
    with pytest.raises(ptoc.Error, match=r"reads bytes 0\.\.191 of L0C, which nothing wrote"):
        adding.run(a, b, np.zeros(256, np.float32))
    assert ptoc.verify(first.text(), adding.text()).cause == "hazard"


def test_verify_reads_what_fixpipe_wrote_in_the_type_of_its_destination():
    def scaled(by):
        kernel = Kernel("f16", "f16", "i8", "f32").operands(16, 32, 16).mad(16, 32, 16)
        kernel.copy(3, 0, 128).add(
            "pto.mte_l1_fb $l1:f32:0, $fb:f32:65600, $2 nburst($1, $0, $0) "
            ": !pto.ptr<f32, l1>, !pto.ptr<f32, fb>, i64, i64, i64, i64"
        )
        clauses = "pre_quant(%half, mode = qf322b8_pre_scalar), "
        clauses += "pre_relu($fb:f32:65600, mode = vector_relu), nz2nd"
        text = kernel.store(16, 32, clauses=clauses, types=", f32, !pto.ptr<f32, fb>").text()
        return text.replace("0.5", by)

    assert "as i8" in str(ptoc.verify(scaled("0.5"), scaled("0.25")))


@pytest.mark.parametrize(
    ("sizes", "message"),
    [((16, 16, 4096), "12 bits for k, which is 4096"), ((1024, 16, 64), "of L0A, which has 65536")],
)
def test_what_the_hardware_cannot_hold_is_a_fault(sizes, message):
    with pytest.raises(ptoc.Error, match=message):
        Kernel("f16").mad(*sizes).run(np.zeros(1, np.float16))
