"""Local rewrites, from rule files."""

from dataclasses import dataclass

from xdsl.ir import Operation

from ptoc.analysis.knowledge import Knowledge
from ptoc.dialects.loops import is_scope
from ptoc.rewrite.balancing import balance_chains
from ptoc.rewrite.context import PassContext
from ptoc.rewrite.passes import ScopePass
from ptoc.rewrite.prices import LEAST_GAIN
from ptoc.rewrite.rules.applying import apply_rules
from ptoc.rewrite.rules.loading import load_rules


@dataclass(frozen=True)
class Peephole(ScopePass):
    """Apply rules for scalar and fused forms, algebra and mask logic; shorten long chains."""

    name = "peephole"

    rule_files: tuple[str, ...] = ()
    fast_math: bool = False

    takes_loose_code = True
    rounds = True

    def run_on(self, scope: Operation, cx: PassContext) -> None:
        own = load_rules((*self.rule_files, *map(str, cx.options.rules)))
        fast_math = self.fast_math or cx.options.fast_math
        ctrl = cx.get(Knowledge).ctrl
        apply_rules(scope, cx.editor, own, fast_math, ctrl)
        while balance_chains(scope, cx.editor, fast_math, ctrl):
            apply_rules(scope, cx.editor, own, fast_math, ctrl)
        if is_scope(scope):
            with cx.attempt(LEAST_GAIN):
                apply_rules(scope, cx.editor, own, fast_math, ctrl, timed=True)
