"""Registers ptoc's dialect and passes with `xdsl-opt`, lazily."""

from functools import partial

from xdsl.ir import Dialect
from xdsl.universe import Universe

from ptoc.passes.manager.registry import PASSES


def _pto() -> Dialect:
    from ptoc.dialects.pto.ops import pto_dialect

    return pto_dialect()


UNIVERSE = Universe(
    all_dialects={"pto": _pto},
    all_passes={name: partial(PASSES.__getitem__, name) for name in PASSES},
)
