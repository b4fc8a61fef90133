"""Local rewrites, from rule files."""

from dataclasses import dataclass

from xdsl.dialects.builtin import ModuleOp
from xdsl.ir import Operation

from ptoc.analysis.structure import vector_units
from ptoc.rewrite.balancing import balance_chains
from ptoc.rewrite.editor import Editor
from ptoc.rewrite.guard import rewrite_safely
from ptoc.rewrite.passes import Pass, Remarks
from ptoc.rewrite.rules.applying import apply_rules
from ptoc.rewrite.rules.loading import load_rules


@dataclass(frozen=True)
class Peephole(Pass):
    """Apply rules for scalar and fused forms, algebra and mask logic; shorten long chains."""

    name = "peephole"

    rule_files: tuple[str, ...] = ()
    fast_math: bool = False

    def run(self, module: ModuleOp, remarks: Remarks) -> None:
        own = load_rules(self.rule_files)

        def rewrite(scope: Operation, editor: Editor) -> None:
            apply_rules(scope, editor, own, self.fast_math)
            while balance_chains(scope, editor, self.fast_math):
                apply_rules(scope, editor, own, self.fast_math)

        for unit in vector_units(module):
            rewrite_safely(unit, rewrite).finish(remarks)
