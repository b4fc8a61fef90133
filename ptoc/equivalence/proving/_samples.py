"""The values of all terms on a few made-up inputs.

They only guide the search: terms that differ here are not tried, and terms that agree are tried
first. Nothing is taken as proved because of them.
"""

import numpy as np

from ptoc.equivalence.proving._obstacles import Budget
from ptoc.equivalence.proving._terms import (
    FIRST_SYMBOL,
    FIRST_TERM,
    Growing,
    Terms,
    byte_of,
    evaluate,
    scramble,
    term_at,
    term_index,
)
from ptoc.semantics.floats import Array

_COUNT = 5
_SALTS = np.arange(_COUNT) << 58
_SIGNS = np.array([0, 0, 0x80, 0x80, 0], np.uint64)
_LEAST_NAN = {1: 0x7D, 2: 0x7C01, 4: 0x7F800001}


class Samples:
    def __init__(self, terms: Terms, budget: Budget) -> None:
        self._terms, self._budget = terms, budget
        self._values = Growing(np.uint64, _COUNT)
        self._batches = 0

    def values(self, lanes: Array, width: int) -> Array:
        """A row for each lane."""
        self._catch_up()
        return self._look_up(lanes, width)

    def keys(self, lanes: Array, width: int) -> list[bytes]:
        return list(self.values(lanes, width).view(f"V{8 * _COUNT}")[:, 0].tolist())

    def agree(self, old: Array, new: Array, width: int) -> Array:
        """Whether two lanes may be equal, or NaNs."""
        agree, unequal = np.ones(len(old), np.bool_), old != new
        if unequal.any():
            ours, theirs = self.values(old[unequal], width), self.values(new[unequal], width)
            same = ours == theirs
            if width in _LEAST_NAN and not same.all():
                size = (1 << 8 * width - 1) - 1
                same |= np.minimum(ours & size, theirs & size) >= _LEAST_NAN[width]
            agree[unequal] = same.all(axis=1)
        return agree

    def _catch_up(self) -> None:
        terms = self._terms
        while self._batches < len(terms.batches):
            first, function, _ = terms.batches[self._batches]
            self._batches += 1
            if self._batches % 256 == 0:
                self._budget.check()
            is_last = self._batches == len(terms.batches)
            count = (len(terms) if is_last else terms.batches[self._batches][0]) - first
            lanes = terms.arguments(term_at(first + np.arange(count)), function)
            widths = np.array(function.widths)
            rows = np.empty((count, _COUNT, len(widths)), np.uint64)
            for width in set(function.widths):
                found = self._look_up(lanes[:, widths == width].ravel(), width)
                rows[:, :, widths == width] = found.reshape(count, -1, _COUNT).transpose(0, 2, 1)
            results = evaluate(function, rows.reshape(count * _COUNT, -1))
            self._values.append(results.reshape(count, _COUNT), count)

    def _look_up(self, lanes: Array, width: int) -> Array:
        whole = self._values.data.take(term_index(lanes), axis=0, mode="clip")
        values = whole >> (8 * byte_of(lanes)).astype(np.uint64)[:, None] & (1 << 8 * width) - 1
        if lanes.min(initial=FIRST_TERM) < FIRST_TERM:
            values[lanes < FIRST_TERM] = lanes[lanes < FIRST_TERM, None]
        if lanes.max(initial=0) >= FIRST_SYMBOL:
            values[lanes >= FIRST_SYMBOL] = self._symbols(lanes[lanes >= FIRST_SYMBOL], width)
        return np.asarray(values)

    def _symbols(self, lanes: Array, width: int) -> Array:
        """Floats near 1 in any format, some negative; small integers in the last sample."""
        cells = (lanes[:, None] + np.arange(width))[:, None, :]
        noise = scramble(cells + _SALTS[:, None])
        tops = (0x3C + (noise >> 8) % 5) | (noise & _SIGNS[:, None])
        bytes_ = np.where(cells & 1, tops, noise & 0xFF)
        bytes_[:, -1] = np.where(cells[:, 0] & 3, 0, noise[:, -1] & 0x7F)
        return np.asarray((bytes_ << (8 * np.arange(width, dtype=np.uint64))).sum(axis=2))
