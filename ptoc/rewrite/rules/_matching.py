"""Finds the ways in which a rule's left side fits an op."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import NamedTuple

from xdsl.ir import Attribute, Operation, SSAValue

from ptoc.analysis.cells import lane_width
from ptoc.analysis.registers.masked_uses import only_used_under
from ptoc.analysis.registers.masks import KnownMasks
from ptoc.analysis.scalars.constants import constant_scalar
from ptoc.analysis.structure import definition
from ptoc.dialects.build import text_of
from ptoc.dialects.pto.types import MaskType, VRegType, element_bytes, element_name
from ptoc.rewrite.rules._numbers import Numbers
from ptoc.rewrite.rules._rule import (
    COUNT,
    Apply,
    Constant,
    Mode,
    Pattern,
    Rule,
    Uniform,
    Variable,
    View,
)
from ptoc.rewrite.rules._signatures import INTEGER, WIDTHS
from ptoc.semantics.elements import element_of, scalar_bits


class Scalar(NamedTuple):
    value: SSAValue | None
    """None if no scalar of a type that the op would take is at hand."""
    bits: int | None
    """None unless it is a constant."""


@dataclass(frozen=True)
class Match:
    bound: Mapping[str, SSAValue | Scalar | str] = field(default_factory=dict)
    types: Mapping[int, str] = field(default_factory=lambda: {COUNT: "i16"})
    ops: tuple[Operation, ...] = ()
    """The matched ops and bitcasts, users first, without broadcasts."""
    masks: tuple[SSAValue, ...] = ()
    """What `ALL`, `NONE` and the mask variables stand for."""

    def constants(self) -> dict[str, int]:
        pairs = ((name, each.bits) for name, each in self.bound.items() if isinstance(each, Scalar))
        return {name: bits for name, bits in pairs if bits is not None}


Governing = tuple[SSAValue, ...]
"""Masks outside which a value goes unseen. Inside such a value, they are as good as `ALL`."""


@dataclass(frozen=True)
class Matcher:
    rule: Rule
    masks: KnownMasks
    width: int

    def matches(self, op: Operation) -> Iterator[Match]:
        pattern = self.rule.pattern
        unseen: Governing = ()
        position = pattern.signature.operands.find("m")
        if (
            position >= 0
            and pattern.arguments[position] == Uniform(True)
            and len(op.operands) > position
        ):
            mask = op.operands[position]
            if not self._is_full(mask) and not pattern.signature.gives_mask:
                unseen = (mask,) if only_used_under(op.results[0], mask) else ()
        return self._match(pattern, op.results[0], Match(), unseen)

    def _is_full(self, mask: SSAValue) -> bool:
        return self.masks.of(mask).all_true(self.width)

    def _match(
        self, pattern: Pattern, value: SSAValue, match: Match, unseen: Governing
    ) -> Iterator[Match]:
        if isinstance(value.type, MaskType):
            if value.type.width != self.width:
                return
        elif not isinstance(value.type, VRegType) or not isinstance(
            pattern, Apply | View | Variable
        ):
            return
        elif typed := self._with_type(match, pattern.group, value.type):
            match = typed
        else:
            return
        if isinstance(pattern, Apply):
            yield from self._apply(pattern, value, match, unseen)
        elif isinstance(pattern, View):
            yield from self._match(pattern.argument, value, match, unseen)
            while (cast := definition(value, "pto.vbitcast")) is not None:
                value, match = cast.operands[0], replace(match, ops=(*match.ops, cast))
                yield from self._match(pattern.argument, value, match, unseen)
        elif found := self._leaf(pattern, value, match, unseen):
            yield found

    def _with_type(self, match: Match, group: int, vector: VRegType) -> Match | None:
        name = element_name(vector.element)
        if group in match.types:
            return match if match.types[group] == name else None
        if name not in self.rule.allowed[group] or WIDTHS[name] != self.width:
            return None
        return replace(match, types={**match.types, group: name})

    def _leaf(
        self, pattern: Pattern, value: SSAValue, match: Match, unseen: Governing
    ) -> Match | None:
        if isinstance(value.type, MaskType):
            match = replace(match, masks=(*match.masks, value))
        if isinstance(pattern, Variable):
            return _bind(match, pattern.name, value)
        assert isinstance(pattern, Uniform)
        if pattern.active:
            return match if value in unseen or self._is_full(value) else None
        return match if self.masks.of(value).all_false(self.width) else None

    def _apply(
        self, pattern: Apply, value: SSAValue, match: Match, unseen: Governing
    ) -> Iterator[Match]:
        if pattern.name == "vdup":
            yield from self._broadcast(pattern, value, match, unseen)
            return
        op = definition(value, f"pto.{pattern.name}")
        if op is None or op.attributes:
            return
        match, operands = replace(match, ops=(*match.ops, op)), list(op.operands)
        orders = [operands]
        if pattern.signature.commutes and operands[0] is not operands[1]:
            orders.append([operands[1], operands[0], *operands[2:]])
        for order in orders:
            yield from self._operands(pattern, op, order, 0, match, unseen)

    def _operands(
        self,
        pattern: Apply,
        op: Operation,
        values: Sequence[SSAValue],
        at: int,
        match: Match,
        unseen: Governing,
    ) -> Iterator[Match]:
        letters = pattern.signature.operands
        if at == len(letters):
            yield match
            return
        argument = pattern.arguments[at]
        options: Iterator[Match | None]
        if letters[at] == "o":
            options = iter([_bind_mode(match, argument, text_of(op, "cmp_mode") or "")])
        elif letters[at] in "sn":
            type_ = match.types[COUNT if letters[at] == "n" else pattern.group]
            options = iter([self._bind_scalar(match, argument, _scalar(values[at], type_))])
        else:
            zeroes = "m" in letters and letters[at] != "m" and not pattern.signature.merges
            inner = (*unseen, values[letters.index("m")]) if zeroes else unseen
            options = self._match(argument, values[at], match, inner)
        for option in filter(None, options):
            yield from self._operands(pattern, op, values, at + 1, option, unseen)

    def _broadcast(
        self, pattern: Apply, value: SSAValue, match: Match, unseen: Governing
    ) -> Iterator[Match]:
        """`vdup` of a scalar, or `vbr`, under any number of bitcasts."""
        while (cast := definition(value, "pto.vbitcast")) is not None:
            value = cast.operands[0]
        op = definition(value, "pto.vdup", "pto.vbr")
        if op is None or isinstance(op.operands[0].type, VRegType):
            return
        scalar = _lane(op.operands[0], value.type, match.types[pattern.group])
        if (
            scalar is None
            or (found := self._bind_scalar(match, pattern.arguments[0], scalar)) is None
        ):
            return
        mask = op.operands[1] if op.name == "pto.vdup" else None
        if mask is not None and lane_width(value) == self.width:
            yield from self._match(pattern.arguments[1], mask, found, unseen)
        elif pattern.arguments[1] == Uniform(True) and (
            mask is None or self.masks.of(mask).all_true(lane_width(value))
        ):
            yield found

    def _bind_scalar(self, match: Match, pattern: Pattern, scalar: Scalar) -> Match | None:
        if isinstance(pattern, Constant):
            return (
                match if scalar.bits == Numbers(self.rule, match.types, {}).bits(pattern) else None
            )
        assert isinstance(pattern, Variable)
        known = match.bound.get(pattern.name)
        if isinstance(known, Scalar) and known.bits is not None:
            return match if known.bits == scalar.bits else None
        return None if scalar == (None, None) else _bind(match, pattern.name, scalar)


def _bind(match: Match, name: str, value: SSAValue | Scalar | str) -> Match | None:
    if name in match.bound:
        return match if match.bound[name] == value else None
    return replace(match, bound={**match.bound, name: value})


def _bind_mode(match: Match, pattern: Pattern, mode: str) -> Match | None:
    if isinstance(pattern, Mode):
        return match if pattern.text == mode else None
    assert isinstance(pattern, Variable)
    return _bind(match, pattern.name, mode)


def _scalar(value: SSAValue, type_: str) -> Scalar:
    """`value` as a lane of `type_`. Integer ops also take a signless scalar."""
    name = element_name(value.type)
    usable = name == type_ or (type_ in INTEGER and name == f"i{8 * WIDTHS[type_]}")
    return Scalar(value, _bits(value)) if usable else Scalar(None, None)


def _bits(value: SSAValue) -> int | None:
    constant = constant_scalar(value)
    return None if constant is None else int(scalar_bits(constant, element_of(value.type))[0])


def _lane(scalar: SSAValue, vector: Attribute, type_: str) -> Scalar | None:
    """A lane of `type_` in a broadcast of `scalar` to `vector`, if all such lanes are the same."""
    assert isinstance(vector, VRegType)
    own, width = element_name(vector.element), WIDTHS[type_]
    if own not in WIDTHS or _scalar(scalar, own).value is None:
        return None
    size, bits = element_bytes(vector.element), _bits(scalar)
    usable = _scalar(scalar, type_).value if size == width else None
    if bits is None:
        return Scalar(usable, None)
    word = bits.to_bytes(size, "little") * (4 // size)
    if word != word[:width] * (4 // width):
        return None
    return Scalar(usable, int.from_bytes(word[:width], "little"))
