"""Makes the ops of a rule's right side."""

from dataclasses import dataclass
from typing import cast

from xdsl.dialects import arith
from xdsl.dialects.builtin import AnyFloat, FloatAttr
from xdsl.ir import Attribute, SSAValue

from ptoc.dialects.pto.types import MaskType, VRegType, element_type
from ptoc.rewrite.edits import Inserter
from ptoc.rewrite.rules._matching import Match, Scalar
from ptoc.rewrite.rules._numbers import Numbers, decode
from ptoc.rewrite.rules._rule import Apply, Constant, Mode, Pattern, Uniform, Variable, View
from ptoc.rewrite.rules._signatures import FLOAT, WIDTHS
from ptoc.semantics.kinds import CELLS


@dataclass
class Builder:
    match: Match
    numbers: Numbers
    width: int
    inserter: Inserter
    full: SSAValue | None
    """A mask at hand in which every lane is active."""

    def build(self, pattern: Pattern, own_mask: SSAValue | None = None) -> SSAValue:
        """`own_mask` stands for `ALL` as the governing mask of the outermost op."""
        if isinstance(pattern, Apply):
            return self._apply(pattern, own_mask)
        if isinstance(pattern, View):
            value = self.build(pattern.argument, own_mask)
            return self.inserter.view(value, self._vector(pattern.group))
        if isinstance(pattern, Uniform):
            return self._uniform(pattern.active)
        if isinstance(pattern, Constant):
            return self._constant(self.numbers.bits(pattern), pattern.group)
        assert isinstance(pattern, Variable)
        bound = self.match.bound[pattern.name]
        if isinstance(bound, Scalar):
            return bound.value or self._constant(self.numbers.scalars[pattern.name], pattern.group)
        assert isinstance(bound, SSAValue)
        return bound

    def _apply(self, pattern: Apply, own_mask: SSAValue | None) -> SSAValue:
        signature, operands = pattern.signature, []
        properties = dict(signature.properties)
        for letter, argument in zip(signature.operands, pattern.arguments, strict=True):
            if letter == "o":
                properties["cmp_mode"] = self._mode(argument)
            elif (
                letter == "m" and argument == Uniform(True) and own_mask and pattern.name != "vdup"
            ):
                operands.append(own_mask)
            else:
                operands.append(self.build(argument))
        result = MaskType(self.width) if signature.gives_mask else self._vector(pattern.group)
        return self.inserter.pto(f"pto.{pattern.name}", operands, [result], **properties)[0]

    def _mode(self, pattern: Pattern) -> str:
        assert isinstance(pattern, Mode | Variable)
        return pattern.text if isinstance(pattern, Mode) else str(self.match.bound[pattern.name])

    def _vector(self, group: int) -> Attribute:
        return VRegType(CELLS // self.width, element_type(self.numbers.types[group]))

    def _uniform(self, active: bool) -> SSAValue:
        if active and self.full is not None:
            return self.full
        mask = self.inserter.uniform_mask(self.width, active)
        self.full = mask if active else self.full
        return mask

    def _constant(self, bits: int, group: int) -> SSAValue:
        name = self.numbers.types[group]
        if name not in FLOAT:
            return self.inserter.integer(bits, element_type(f"i{8 * WIDTHS[name]}"))
        attribute = FloatAttr(float(decode(bits, name)), cast(AnyFloat, element_type(name)))
        return self.inserter.insert(arith.ConstantOp(attribute)).results[0]
