"""A rule whose names are resolved.

The vectors of a rule fall into groups that share an element type. `vbitcast` starts a new group,
and all groups have one element width.
"""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from itertools import product
from typing import NamedTuple

from ptoc.rewrite.rules._signatures import INTEGER, MODES, WIDTHS, Signature
from ptoc.rewrite.rules._terms import Term
from ptoc.support.diagnostics import Location

COUNT = -1
"""The group of scalar shift counts, which are always i16."""


class Apply(NamedTuple):
    name: str
    signature: Signature
    arguments: "tuple[Pattern, ...]"
    group: int


class View(NamedTuple):
    """The same bits under the type of `group`: any number of `vbitcast`s, or none."""

    argument: "Pattern"
    group: int


class Variable(NamedTuple):
    name: str
    sort: str
    """"vector", "mask", "scalar" or "mode"."""
    group: int


class Uniform(NamedTuple):
    """`ALL` or `NONE`."""

    active: bool


class Mode(NamedTuple):
    text: str


class Constant(NamedTuple):
    """A scalar that is worked out while compiling."""

    term: Term
    group: int


Pattern = Apply | View | Variable | Uniform | Mode | Constant
Types = Mapping[int, str]
"""An element type for each group."""


class Test(NamedTuple):
    """A condition on constant scalars, computed in the type of `group`."""

    term: Term
    group: int


class Hint(NamedTuple):
    """A condition on the code around a match. It bears on profit, never on correctness."""

    name: str
    variable: str
    wanted: bool


@dataclass(frozen=True, eq=False)
class Rule:
    name: str
    location: Location
    fast_math: bool
    pattern: Apply
    replacement: Pattern
    variables: Mapping[str, Variable]
    allowed: Mapping[int, frozenset[str]]
    conversions: tuple[tuple[int, int], ...]
    """Groups between which a constant passes. They must be integers, or the same type."""
    tests: tuple[Test, ...]
    hints: tuple[Hint, ...]
    timed: bool
    """It is kept only where the cost model finds the result faster."""

    def accepts(self, types: Types) -> bool:
        return all(
            types[one] == types[other] or {types[one], types[other]} <= INTEGER
            for one, other in self.conversions
        )

    def choices(self, group: int, width: int) -> list[str]:
        return [name for name in WIDTHS if WIDTHS[name] == width and name in self.allowed[group]]

    def instances(self) -> Iterator["Instance"]:
        """Every choice of element types and comparison modes for which the rule can fire."""
        open_modes = [name for name, each in self.variables.items() if each.sort == "mode"]
        for width in (1, 2, 4):
            for names in product(*(self.choices(group, width) for group in self.allowed)):
                types = {COUNT: "i16", **dict(zip(self.allowed, names, strict=True))}
                for modes in product(MODES, repeat=len(open_modes)) if self.accepts(types) else ():
                    yield Instance(self, width, types, dict(zip(open_modes, modes, strict=True)))


@dataclass(frozen=True)
class Instance:
    """A rule with all but the values of its variables fixed."""

    rule: Rule
    width: int
    types: Types
    modes: Mapping[str, str]

    @property
    def result_type(self) -> str:
        pattern = self.rule.pattern
        return "mask" if pattern.signature.gives_mask else self.types[pattern.group]

    def type_of(self, name: str) -> str:
        variable = self.rule.variables[name]
        return "mask" if variable.sort == "mask" else self.types[variable.group]

    def mode(self, pattern: Pattern) -> str:
        assert isinstance(pattern, Mode | Variable)
        return pattern.text if isinstance(pattern, Mode) else self.modes[pattern.name]

    def input_bits(self) -> dict[str, int]:
        """How many bits of each variable bear on one lane."""
        types = {name: self.type_of(name) for name in self.rule.variables if name not in self.modes}
        return {name: 1 if type_ == "mask" else 8 * WIDTHS[type_] for name, type_ in types.items()}


def parts(pattern: Pattern) -> Iterator[Pattern]:
    yield pattern
    if isinstance(pattern, View):
        yield from parts(pattern.argument)
    elif isinstance(pattern, Apply):
        for argument in pattern.arguments:
            yield from parts(argument)
