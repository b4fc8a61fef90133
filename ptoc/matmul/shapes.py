"""Where a launch map's shapes come from, if not from a profile: a CSV file."""

import os
from collections.abc import Iterator
from contextlib import contextmanager

from ptoc.matmul.model.problem import (
    Groups,
    Problem,
    Shape,
    parse_groups,
    split_types,
)
from ptoc.support.csv import CsvRow, CsvTable, read_csv
from ptoc.support.diagnostics import Location
from ptoc.support.errors import InputError
from ptoc.support.signatures import checks_types

_TRUE = frozenset({"1", "1.0", "true", "yes", "y", "t", "x", "wahr", "vrai", "是"})
_FALSE = frozenset({"0", "0.0", "false", "no", "n", "f", "falsch", "faux", "否"})
_LIKE = Shape(1, 1, 1)


class ShapeColumns:
    """Reads a problem from each row of a table. What a row does not say is taken from `like`."""

    REQUIRED = (("M",), ("N",), ("K",))

    def __init__(self, table: CsvTable, like: Shape = _LIKE) -> None:
        self._like = like
        self._sizes = {name: table.column(name) for (name,) in self.REQUIRED}
        self._dtype = table.column("dtype", "data type", "type")
        self._out_dtype = table.column("out_dtype", "output dtype", "output type")
        self._transpose_a = table.column("transpose_a", "trans_a", "ta")
        self._transpose_b = table.column("transpose_b", "trans_b", "tb")
        self._bias = table.column("bias", "has_bias")
        self._batch = table.column("batch")
        self._groups = table.column("groups")
        self._scales = table.column("scales")
        self._nz_weights = table.column("nz_weights", "weight_nz", "nz")

    def problem(self, row: CsvRow) -> Problem:
        m, n, k = (self._size(row, name) for name in self._sizes)
        like = self._like
        transpose_a = _flag(row, self._transpose_a, like.transpose_a)
        transpose_b = _flag(row, self._transpose_b, like.transpose_b)
        batch, groups = row.integer(self._batch), row.text(self._groups)
        shape = Shape(
            *(m, n, k, *self._types(row), transpose_a, transpose_b),
            bias=_flag(row, self._bias, like.bias),
            batch=like.batch if batch is None else batch,
            groups=like.groups if groups is None else parse_groups(groups),
            scales=row.text(self._scales) or like.scales,
            nz_weights=_flag(row, self._nz_weights, like.nz_weights),
        )
        return Problem.of(shape)

    def _types(self, row: CsvRow) -> tuple[str, str | None]:
        """A result type in either of the row's cells overrides one in either option."""
        dtype, out_dtype, like = row.text(self._dtype), row.text(self._out_dtype), self._like
        if out_dtype or (dtype and split_types(dtype)[1]):
            return dtype or split_types(like.dtype)[0], out_dtype
        return dtype or like.dtype, like.out_dtype

    def _size(self, row: CsvRow, name: str) -> int:
        column = self._sizes[name]
        size = row.integer(column)
        if size is None:
            raise row.error(f"{name} is missing")
        if size < 1000 and row.text(column) == f"{size}.000":
            raise row.cell_error(column, f"is ambiguous: write {size} or {size}000")
        return size


@contextmanager
def blamed_on(row: CsvRow) -> Iterator[None]:
    """Gives the row's place to an error that has none."""
    try:
        yield
    except InputError as error:
        if error.diagnostic.location:
            raise
        raise row.error(error.diagnostic.message) from None


@checks_types
def read_shapes(
    path: str | os.PathLike[str],
    *,
    dtype: str = "f16",
    out_dtype: str | None = None,
    transpose_a: bool = False,
    transpose_b: bool = False,
    bias: bool = False,
    batch: int = 1,
    groups: Groups = None,
    scales: str | None = None,
    nz_weights: bool = False,
) -> list[Shape]:
    """The shapes in a CSV file with the columns M, N and K.

    Columns named as the options override them, row by row.
    """
    like = Shape(1, 1, 1, dtype, out_dtype, transpose_a, transpose_b)._replace(
        bias=bias, batch=batch, groups=groups, scales=scales, nz_weights=nz_weights
    )
    table = read_csv(path, ShapeColumns.REQUIRED)
    columns, shapes = ShapeColumns(table, like), []
    for row in table:
        with blamed_on(row):
            shapes.append(columns.problem(row).shape)
    if not shapes:
        raise InputError("the file has a header and no shapes", Location(table.name))
    return shapes


def _flag(row: CsvRow, column: int | None, default: bool) -> bool:
    word = row.text(column)
    if word is None:
        return default
    if word.lower() not in _TRUE | _FALSE:
        raise row.cell_error(column, "is neither true nor false")
    return word.lower() in _TRUE
