"""Applies rules to a vecscope until none fits."""

from collections import Counter
from collections.abc import Sequence
from functools import cached_property

from xdsl.ir import Operation, SSAValue

from ptoc.analysis.cells import lane_bits, lane_width
from ptoc.analysis.memory.addresses import varies_in
from ptoc.analysis.registers.control import Ctrl
from ptoc.analysis.registers.masks import KnownMasks
from ptoc.analysis.structure import definition, ops_between, walk
from ptoc.dialects.interfaces import is_view
from ptoc.rewrite.editor import Editor
from ptoc.rewrite.rules._building import Builder
from ptoc.rewrite.rules._matching import Match, Matcher, Scalar
from ptoc.rewrite.rules._numbers import Numbers
from ptoc.rewrite.rules._rule import Apply, Constant, Hint, Pattern, Rule, Uniform, parts
from ptoc.rewrite.rules._signatures import SIGNATURES
from ptoc.rewrite.rules.loading import shipped_rules
from ptoc.support.errors import InputError

_REWRITES_PER_OP = 20


def apply_rules(
    scope: Operation,
    editor: Editor,
    own: Sequence[Rule],
    fast_math: bool,
    ctrl: Ctrl,
    *,
    timed: bool = False,
) -> None:
    """`own` are the user's rules, which are tried before the shipped ones.

    With `timed` it applies only the timed rules, and otherwise only the others.
    """
    _Applier(scope, editor, own, fast_math, ctrl, timed).run()


class _Applier:
    def __init__(
        self,
        scope: Operation,
        editor: Editor,
        own: Sequence[Rule],
        fast_math: bool,
        ctrl: Ctrl,
        timed: bool,
    ) -> None:
        self._scope, self._editor, self._own, self._fast_math = scope, editor, own, fast_math
        self._ctrl, self._timed = ctrl, timed
        self._rules: dict[str, list[Rule]] = {}
        self._fired: Counter[Rule] = Counter()

    @cached_property
    def _masks(self) -> KnownMasks:
        return KnownMasks(self._scope)

    def run(self) -> None:
        pending = walk(self._scope)[::-1]
        budget, swept = _REWRITES_PER_OP * (len(pending) + 10), self._editor.mark()
        while pending:
            op = pending.pop()
            if op.parent is not None and (made := self._rewrite(op)) is not None:
                pending += reversed(made)
                if (budget := budget - 1) < 0:
                    raise self._endless()
            # A lost user, or a new mask, can let a rule fire that was passed over.
            if not pending and swept != self._editor.mark():
                pending, swept = walk(self._scope)[::-1], self._editor.mark()
                self._masks = KnownMasks(self._scope)

    def _endless(self) -> InputError:
        rule = max(
            self._fired,
            key=lambda rule: (self._fired[rule] > 1 and rule in self._own, self._fired[rule]),
        )
        message = (
            f"rule '{rule.name}' fires without end: it feeds itself, or another rule undoes it"
        )
        return InputError(message, rule.location)

    def _rules_for(self, op: Operation) -> list[Rule]:
        if op.name not in self._rules:
            name = op.name.removeprefix("pto.")
            rules = [rule for rule in self._own if rule.pattern.name == name]
            rules += shipped_rules(name) if name in SIGNATURES else ()
            self._rules[op.name] = [
                rule
                for rule in rules
                if rule.timed == self._timed and (self._fast_math or not rule.fast_math)
            ]
        return self._rules[op.name]

    def _rewrite(self, op: Operation) -> list[Operation] | None:
        """The new ops, if a rule fires."""
        for rule in self._rules_for(op):
            for match in Matcher(rule, self._masks, lane_width(op.results[0])).matches(op):
                numbers = _numbers(rule, match, lane_width(op.results[0]))
                if (
                    numbers
                    and self._holds(numbers)
                    and self._pays(rule, match)
                    and self._is_safe(rule, match)
                ):
                    made = self._replace(rule, match, numbers)
                    if made is not None:
                        return made
        return None

    def _holds(self, numbers: Numbers) -> bool:
        """A rule is proved for arithmetic that does not saturate."""
        rule = numbers.rule
        return (
            self._ctrl is Ctrl.DEFAULT
            or (
                self._ctrl is Ctrl.FIXED
                and _spelt_out(rule.pattern) == _spelt_out(rule.replacement)
            )
            or not any(
                isinstance(each, Apply) and numbers.types[each.group] in each.signature.saturates
                for side in (rule.pattern, rule.replacement)
                for each in parts(side)
            )
        )

    def _pays(self, rule: Rule, match: Match) -> bool:
        """A matched op that has another user stays, so the rule must not then add work."""
        if not all(_hint_holds(hint, match) for hint in rule.hints):
            return False
        root = match.ops[0]
        dying = {root}
        for op in match.ops[1:]:
            if op.parent is root.parent and all(
                use.operation in dying for use in op.results[0].uses
            ):
                dying.add(op)
        if all(op in dying or is_view(op) for op in match.ops):
            return True
        made = [
            each
            for each in parts(rule.replacement)
            if isinstance(each, Apply) and each.name != "vdup"
        ]
        if any(each.signature.fused for each in made):
            return False
        return len(made) <= sum(not is_view(op) for op in dying)

    def _is_safe(self, rule: Rule, match: Match) -> bool:
        # `vci(0)` and then `vadds` works around a fault of the toolchain.
        if any(
            op.name == "pto.vadds" and definition(op.operands[0], "pto.vci") for op in match.ops
        ):
            return False
        # A rule speaks of lanes, so the bits between a mask's lanes must be known to be clear.
        if not rule.pattern.signature.gives_mask:
            return True
        between = ~lane_bits(lane_width(match.ops[0].results[0]))
        return not any(self._masks.of(mask).possible & between for mask in match.masks)

    def _replace(self, rule: Rule, match: Match, numbers: Numbers) -> list[Operation] | None:
        editor, root = self._editor, match.ops[0]
        mark, previous, width = editor.mark(), root.prev_op, lane_width(root.results[0])
        full = next((mask for mask in match.masks if self._masks.of(mask).all_true(width)), None)
        position = rule.pattern.signature.operands.find("m")
        is_all = position >= 0 and rule.pattern.arguments[position] == Uniform(True)
        builder = Builder(match, numbers, width, editor.before(root), full)
        value = builder.build(rule.replacement, root.operands[position] if is_all else None)
        made = ops_between(previous, root)
        if made and value.owner is made[-1]:
            value.name_hint = root.results[0].name_hint
        editor.replace(root.results[0], value)
        editor.remark(root, f"applied rule '{rule.name}'")
        editor.remove_with_inputs(root)
        self._fired[rule] += 1
        return made if editor.keep(mark) else None


def _numbers(rule: Rule, match: Match, width: int) -> Numbers | None:
    """If the types suit, the scalars that the rule computes with are constants, and tests hold."""
    types = dict(match.types)
    for group in rule.allowed.keys() - types.keys():
        if not (choices := rule.choices(group, width)):
            return None
        types[group] = choices[0]
    computed = [each.term for each in parts(rule.replacement) if isinstance(each, Constant)]
    computed += [test.term for test in rule.tests]
    names = {name.value for term in computed for name in term.names()}
    numbers = Numbers(rule, types, match.constants())
    if any(rule.variables[name].sort == "scalar" and name not in numbers.scalars for name in names):
        return None
    return numbers if rule.accepts(types) and all(map(numbers.holds, rule.tests)) else None


def _spelt_out(pattern: Pattern) -> object:
    """Equal for the vector form of an op on a broadcast, and its scalar form."""
    if not isinstance(pattern, Apply):
        return pattern
    if pattern.name == "vdup" and pattern.arguments[1] == Uniform(True):
        return pattern.arguments[0]
    return pattern.signature.vector_form, *map(_spelt_out, pattern.arguments)


def _hint_holds(hint: Hint, match: Match) -> bool:
    bound = match.bound[hint.variable]
    if isinstance(bound, Scalar):
        return (hint.name == "constant" and bound.bits is not None) == hint.wanted
    assert isinstance(bound, SSAValue)
    if hint.name == "constant":
        op = definition(bound, "pto.vdup", "pto.vbr")
        return bool(op and definition(op.operands[0], "arith.constant")) == hint.wanted
    root, loop = match.ops[0], match.ops[0].parent_op()
    invariant = loop is not None and loop.name == "scf.for" and not varies_in(bound, loop)
    slots = {(use.operation.name, use.index) for use in bound.uses if use.operation is root}
    others = (use for use in bound.uses if use.operation is not root)
    return (
        invariant or any((use.operation.name, use.index) in slots for use in others)
    ) == hint.wanted
