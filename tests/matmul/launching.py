"""Runs a plan's kernels in the interpreter, where any hazard is an error, and asks NumPy."""

import ml_dtypes
import numpy as np

import ptoc

NUMPY_TYPES = {
    "f16": np.float16,
    "bf16": ml_dtypes.bfloat16,
    "f32": np.float32,
    "int8": np.int8,
    "int32": np.int32,
    "f8e4m3": ml_dtypes.float8_e4m3fn,
    "f8e5m2": ml_dtypes.float8_e5m2,
}
UNTOUCHED = 77


def group_rows(shape):
    if not isinstance(shape.groups, int):
        return shape.groups
    return [shape.m // shape.groups + (i < shape.m % shape.groups) for i in range(shape.groups)]


def as_nz(matrices):
    """[..., rows, columns] as [..., columns / c0, rows / 16, 16, c0], filled up with zeros."""
    count, rows, columns = matrices.shape
    c0 = 32 // matrices.itemsize
    whole = np.zeros((count, rows + -rows % 16, columns + -columns % c0), matrices.dtype)
    whole[:, :rows, :columns] = matrices
    return whole.reshape(count, whole.shape[1], -1, c0).transpose(0, 2, 1, 3)


def make_case(shape, scales, rows=None):
    """The arrays by name, and the result. Small whole numbers and powers of two keep sums exact."""
    m, n, k, dtype, out_dtype, transpose_a, transpose_b = shape
    rng, rows = np.random.default_rng([m, n, k]), rows or group_rows(shape)
    count = len(rows) if rows else shape.batch
    a, b = rng.integers(-4, 5, (shape.batch, m, k)), rng.integers(-4, 5, (count, n, k))
    given = {
        "a": (a.mT if transpose_a else a).astype(NUMPY_TYPES[dtype]),
        "b": (b if transpose_b else b.mT).astype(NUMPY_TYPES[dtype]),
        "c": np.full((shape.batch, m, n), UNTOUCHED, NUMPY_TYPES[out_dtype]),
        "bias": rng.integers(-9, 10, (count, n)).astype(NUMPY_TYPES[out_dtype]),
        "channel_scales": 2 ** rng.integers(-2, 2, (count, n)).astype(np.float32),
        "token_scales": 2 ** rng.integers(-2, 2, (shape.batch, m)).astype(np.float32),
        "group_rows": np.array(rows or [], np.int64),
        "scale": 0.25,
    }
    if shape.nz_weights:
        given["b"] = as_nz(given["b"])
    factors = {"a": a.astype(float), "b": b.astype(float)}
    for name, along_k in [("a", not transpose_a), ("b", transpose_b)] * (scales == "mx"):
        powers = rng.integers(-1, 2, (*factors[name].shape[:2], -(-k // 64), 2))
        factors[name] *= np.repeat(2.0 ** powers.reshape(*powers.shape[:2], -1), 32, -1)[..., :k]
        given[f"{name}_scales"] = (127 + (powers if along_k else powers.swapaxes(1, 2))).astype(
            "u1"
        )

    expected, top = np.full((shape.batch, m, n), UNTOUCHED, float), 0
    for index in range(count):
        height = min(max(rows[index], 0), m - top) if rows else m
        own = (0, slice(top, top := top + height)) if rows else index
        sums = factors["a"][own] @ factors["b"][index].T
        sums *= given["scale"] if scales == "tensor" else 1
        sums *= given["channel_scales"][index] if "channel" in scales else 1
        sums *= given["token_scales"][own][:, None] if "token" in scales else 1
        expected[own] = sums + shape.bias * given["bias"][index].astype(float)
    return given, expected.astype(np.float32).astype(given["c"].dtype)


def check(chosen, source=None, *, dynamic=False, blocks=None, rows=None):
    """The result must be NumPy's, bit for bit. Gives the first kernel's run."""
    shape = chosen.shape
    given, expected = make_case(shape, chosen._problem.form.scales, rows)
    given["workspace"] = np.full(chosen.workspace_bytes, 0xFF, np.uint8)
    arguments = []
    for name, dtype, sizes in chosen.arguments:
        if sizes and name != "workspace":
            given[name] = np.ascontiguousarray(given[name]).reshape(sizes)
            assert given[name].dtype == NUMPY_TYPES.get(dtype, given[name].dtype)
        arguments.append(given[name])
    if dynamic:
        count = [len(given["group_rows"])] if shape.groups else [shape.batch] * (shape.batch > 1)
        arguments += [*shape[:3], *count]
    module = ptoc.parse(source or chosen.emit(dynamic=dynamic))
    results = [
        ptoc.run(module, *arguments, kernel=name, blocks=blocks or chosen.cores, strict=True)
        for name in chosen.kernels
    ]
    np.testing.assert_array_equal(given["c"].astype(float).ravel(), expected.astype(float).ravel())
    return results[0]
