"""What the emitted kernels need to know of a plan, and what a launch of them takes."""

from dataclasses import dataclass
from typing import Any, NamedTuple, TypeAlias

from ptoc.matmul.model.problem import (
    ACCUMULATOR_BYTES,
    FRACTAL_BYTES,
    FRACTAL_ROWS,
    MX_DEPTH,
    Form,
    Stack,
)
from ptoc.matmul.model.tiling import Tiling
from ptoc.matmul.model.work import PADDED_ROW_BYTES

KERNEL, FINISH_KERNEL = "matmul", "matmul_finish"

Integer: TypeAlias = Any
"""An int or a bool, a Scalar that the kernel computes, or the name of an argument."""


class Sizes(NamedTuple):
    m: Integer
    n: Integer
    k: Integer
    count: Integer
    """Of the batch, or of the groups."""


class Stored(NamedTuple):
    """A or B as it lies in GM."""

    matrices: Integer
    height: Integer
    width: Integer


class Argument(NamedTuple):
    """A pointer to a dense, row-major array, or a scalar if the shape is empty."""

    name: str
    dtype: str
    shape: tuple[Integer, ...]


def ceil_div(dividend: Integer, divisor: Integer) -> Integer:
    if isinstance(divisor, int) and divisor == 1:
        return dividend
    return (dividend + (divisor - 1)) // divisor


def round_up(value: Integer, step: int) -> Integer:
    return ceil_div(value, step) * step


@dataclass(frozen=True)
class KernelPlan:
    """All that the code depends on but the sizes."""

    form: Form
    tiling: Tiling
    l0_tile: tuple[int, int, int]
    l0c_slots: int
    l1_bytes: int
    cores: int
    finishes: bool
    """The sums go to the workspace, and a second kernel makes C of them."""

    @property
    def sum_type(self) -> str:
        return "int32" if self.form.dtype == "int8" else "f32"

    @property
    def padded(self) -> tuple[str, ...]:
        """Of "a" and "b", those that are copied to the workspace."""
        return tuple(name for name in "ab" if getattr(self.tiling.relays, name))

    @property
    def has_workspace(self) -> bool:
        return self.finishes or bool(self.padded)

    @property
    def kernels(self) -> tuple[str, ...]:
        return (KERNEL, FINISH_KERNEL) if self.finishes else (KERNEL,)

    def uses(self, optimization: str) -> bool:
        return optimization in self.tiling.optimizations

    def along_k(self, name: str) -> bool:
        """Whether K is the operand's contiguous dimension."""
        return self.form.transpose_b if name == "b" else not self.form.transpose_a

    def has_matrices(self, name: str) -> bool:
        """Whether each product has an A, or a B, of its own."""
        return self.form.stack is Stack.BATCHED or (name, self.form.stack) == ("b", Stack.GROUPED)

    def stored(self, name: str, sizes: Sizes) -> Stored:
        side = sizes.m if name == "a" else sizes.n
        matrices = sizes.count if self.has_matrices(name) else 1
        return Stored(matrices, *((side, sizes.k) if self.along_k(name) else (sizes.k, side)))

    def rows(self, sizes: Sizes) -> Integer:
        """Of all of C."""
        return sizes.m * sizes.count if self.has_matrices("a") else sizes.m

    def pitch(self, name: str, sizes: Sizes) -> Integer:
        """The elements from one row to the next, where the cube reads the operand."""
        width = self.stored(name, sizes).width
        step = PADDED_ROW_BYTES // self.form.element_bytes
        return round_up(width, step) if name in self.padded else width

    def workspace(self, sizes: Sizes) -> tuple[dict[str, Integer], Integer]:
        """The byte at which each padded operand starts, after the sums, and the bytes in all."""
        starts, end = {}, 0
        if self.finishes:
            end = self.rows(sizes) * sizes.n * (self.tiling.splits * ACCUMULATOR_BYTES)
        for name in self.padded:
            matrices, height, _ = self.stored(name, sizes)
            starts[name] = round_up(end, PADDED_ROW_BYTES)
            end = self.pitch(name, sizes) * self.form.element_bytes * height * matrices
            end += starts[name]
        return starts, end

    def arguments(self, sizes: Sizes) -> list[Argument]:
        """Of both kernels, without the sizes that dynamic ones take."""
        form, count = self.form, sizes.count
        each_a, each_b = ((count,) * self.has_matrices(name) for name in "ab")
        a, b = self.stored("a", sizes)[1:], self.stored("b", sizes)[1:]
        if form.nz_weights:
            in_row = FRACTAL_BYTES // form.element_bytes
            b = _parts(b[1], in_row), _parts(b[0], FRACTAL_ROWS), FRACTAL_ROWS, in_row  # type: ignore[assignment]
        found = [
            Argument("a", form.dtype, (*each_a, *a)),
            Argument("b", form.dtype, (*each_b, *b)),
            Argument("c", form.out_dtype, (*each_a, sizes.m, sizes.n)),
        ]
        if self.has_workspace:
            size = "workspace_bytes" if isinstance(sizes.m, str) else self.workspace(sizes)[1]
            found.append(Argument("workspace", self.sum_type, (_parts(size, ACCUMULATOR_BYTES),)))
        if form.scales == "tensor":
            found.append(Argument("scale", "f32", ()))
        if form.bias:
            found.append(Argument("bias", form.out_dtype, (*each_b, sizes.n)))
        if form.microscaled:
            pairs = _parts(sizes.k, MX_DEPTH)
            for name, each, side in ("a", each_a, sizes.m), ("b", each_b, sizes.n):
                plane = (side, pairs) if self.along_k(name) else (pairs, side)
                found.append(Argument(f"{name}_scales", "e8m0", (*each, *plane, 2)))
        shapes = {"channel": (*each_b, sizes.n), "token": (*each_a, sizes.m)}
        found += [Argument(f"{name}_scales", "f32", shapes[name]) for name in form.scale_vectors]
        if form.stack is Stack.GROUPED:
            found.append(Argument("group_rows", "int64", (count,)))
        return found

    @property
    def size_arguments(self) -> tuple[str, ...]:
        """What a dynamic kernel takes last, in the order of `Sizes`."""
        count = {Stack.SINGLE: (), Stack.BATCHED: ("batch",), Stack.GROUPED: ("groups",)}
        return "m", "n", "k", *count[self.form.stack]


def _parts(size: Integer, step: int) -> Integer:
    return f"ceil({size} / {step})" if isinstance(size, str) else ceil_div(size, step)
