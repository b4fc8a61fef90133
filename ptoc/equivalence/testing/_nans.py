"""Finds the bytes that depend on the payload of a computed NaN, which no kernel may rely on.

%q = pto.vdiv %zero, %zero, %all
%i = pto.vbitcast %q            # any NaN's bits would do here, though %i is an integer
"""

from collections.abc import Sequence
from contextlib import suppress
from typing import Any

import numpy as np
from xdsl.ir import Operation

from ptoc.dialects.pto.types import VRegType
from ptoc.equivalence.testing._subject import Place, Run, Subject
from ptoc.interpreter.case import Case
from ptoc.interpreter.engine.machine import Observer
from ptoc.interpreter.program import STEP_LIMIT
from ptoc.semantics.describe import describe
from ptoc.semantics.elements import element_of
from ptoc.semantics.floats import Array, FloatFormat, quietly
from ptoc.semantics.kinds import Lanewise, Reduction
from ptoc.support.errors import Error

_VARIANTS = 6


def payload_dependent(subject: Subject, case: Case, run: Run) -> dict[Place, Array]:
    """Runs again with other NaNs, and says for each byte whether it ever changed."""
    changed = {place: np.zeros(len(data), np.bool_) for place, data in run.memories.items()}
    for variant in range(_VARIANTS):
        swapper = _PayloadSwapper(variant)
        with suppress(Error):
            for place, data in subject.run(case, STEP_LIMIT, swapper).memories.items():
                changed[place] |= data != run.memories[place]
        if not swapper.met_nan:
            break
    return changed


class _PayloadSwapper(Observer):
    """Variants 0 and 1 give the highest and the lowest NaN code, and the rest random ones."""

    def __init__(self, variant: int) -> None:
        self.met_nan = False
        self._variant = variant
        self._random = np.random.default_rng(variant)

    @quietly
    def executed(
        self, op: Operation, operands: Sequence[Any], results: Sequence[Any]
    ) -> Sequence[Any] | None:
        type_ = op.result_types[0] if op.results else None
        format_ = element_of(type_.element).format if isinstance(type_, VRegType) else None
        if format_ is None:
            return None
        codes = results[0].view(format_.storage)
        # The one NaN of hif8 has no payload, and is the sign bit alone.
        nans = np.isnan(format_.decode(codes)) & (codes != format_.sign)
        if not (nans.any() and _computes(op)):
            return None
        self.met_nan = True
        others = self._codes(format_, len(codes), keeps_sign=op.name == "pto.vabs")
        return [np.where(nans, others, codes).view(np.uint8), *results[1:]]

    def _codes(self, format_: FloatFormat, count: int, keeps_sign: bool) -> Array:
        lowest, sign = (format_.infinity or format_.largest) + 1, format_.sign
        codes = self._random.integers(lowest, sign, count, format_.storage)
        negative = self._random.integers(0, 2, count, format_.storage)
        if self._variant < 2:
            codes[:], negative[:] = ((sign - 1, 1), (lowest, 0))[self._variant]
        return codes if keeps_sign else codes | negative * format_.storage.type(sign)


def _computes(op: Operation) -> bool:
    """Moves, broadcasts and bitwise ops keep every bit, whatever type they are written with."""
    semantics = describe(op)
    if isinstance(semantics, Lanewise):
        return bool(semantics.inputs) and not semantics.bytewise
    return isinstance(semantics, Reduction)
