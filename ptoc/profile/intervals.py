"""Sets of time intervals. Tasks overlap, so elapsed time is a union's length and never a sum."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike, NDArray

Times = NDArray[np.int64]


@dataclass(frozen=True)
class Intervals:
    """Sorted, disjoint and not empty."""

    starts: Times
    ends: Times

    @classmethod
    def union_of(cls, starts: ArrayLike, ends: ArrayLike) -> "Intervals":
        starts, ends = np.asarray(starts, np.int64), np.asarray(ends, np.int64)
        lasting = ends > starts
        # Sorted apart, the n-th end precedes the next start just where nothing is running.
        starts, ends = np.sort(starts[lasting]), np.sort(ends[lasting])
        breaks = starts[1:] > ends[:-1]
        return cls(
            np.append(starts[:1], starts[1:][breaks]), np.append(ends[:-1][breaks], ends[-1:])
        )

    def __or__(self, other: "Intervals") -> "Intervals":
        if not len(other.starts):
            return self
        return self.union_of(np.append(self.starts, other.starts), np.append(self.ends, other.ends))

    @property
    def length(self) -> int:
        return int((self.ends - self.starts).sum())

    @property
    def span(self) -> int:
        """From the first start to the last end."""
        return int(self.ends[-1] - self.starts[0]) if len(self.starts) else 0

    def gaps(self) -> "Intervals":
        return Intervals(self.ends[:-1], self.starts[1:])

    def within(self, starts: ArrayLike, ends: ArrayLike) -> Times:
        """For each window, how much of it these intervals cover."""
        before_start, before_end = self._covered_before(np.array([starts, ends], np.int64))
        return np.asarray(before_end - before_start)

    def outside(self, other: "Intervals") -> int:
        """The length of the part that `other` does not cover."""
        return self.length - int(other.within(self.starts, self.ends).sum())

    def gaps_before(self, times: Times) -> Times:
        """For each time, the length of the gap that ends just then; 0 if none does."""
        if not len(self.starts):
            return np.zeros_like(times)
        lengths = np.append(0, self.starts[1:] - self.ends[:-1])
        index = np.searchsorted(self.starts, times).clip(max=len(lengths) - 1)
        return np.where(self.starts[index] == times, lengths[index], 0)

    def _covered_before(self, times: Times) -> Times:
        if not len(self.starts):
            return np.zeros_like(times)
        covered = np.cumsum(self.ends - self.starts)
        index = (np.searchsorted(self.starts, times, side="right") - 1).clip(min=0)
        ends = self.ends[index]
        return np.asarray(covered[index] - (ends - np.clip(times, self.starts[index], ends)))
