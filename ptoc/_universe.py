"""Registers ptoc's dialect and passes with `xdsl-opt`, lazily."""

from xdsl.universe import Universe

UNIVERSE = Universe()
