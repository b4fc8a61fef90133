"""Values for the scalars that steer a kernel: tails first, then whatever the kernel names."""

from collections.abc import Iterator, Sequence
from itertools import zip_longest

import numpy as np
from xdsl.dialects.builtin import FloatAttr, IntegerAttr
from xdsl.ir import Operation

from ptoc.dialects.pto.types import REGISTER_BYTES, MaskType

BLOCK_COUNTS = (2, 1, 3, 8)
_LARGEST_COUNT = 1 << 16


def constants_in(ops: Sequence[Operation]) -> list[float]:
    values = (op.properties["value"] for op in ops if op.name == "arith.constant")
    numbers = {value.value.data for value in values if isinstance(value, IntegerAttr | FloatAttr)}
    return sorted(number for number in numbers if np.isfinite(float(number)))


def counts_for(
    ops: Sequence[Operation], constants: Sequence[float], random: np.random.Generator
) -> Iterator[int]:
    """Without end. Every other one is a tail: 0, 1, or within 1 of a register's lanes."""
    widths = {type_.width for op in ops for type_ in op.result_types if isinstance(type_, MaskType)}
    lanes = [REGISTER_BYTES // width for width in sorted(widths or {4})]
    tails = [0, 1, *(count + step for count in lanes for step in (-1, 0, 1))]
    named = [int(number) for number in constants if 1 < number <= _LARGEST_COUNT]
    while True:
        others = [2, 3, -1, *random.integers(4, 64, 2), *random.integers(64, 640, 3)]
        others += [*named, *(number + random.choice((-1, 1)) for number in named)]
        for pair in zip_longest(random.permutation(others), random.permutation(tails)):
            yield from (int(count) for count in pair if count is not None)
