"""Local rewrites, from rule files."""

from dataclasses import dataclass

from xdsl.dialects.builtin import ModuleOp
from xdsl.ir import Operation

from ptoc.analysis._structure import vector_units
from ptoc.passes._balancing import balance_chains
from ptoc.passes._editor import Editor
from ptoc.passes._guarded import rewrite_safely
from ptoc.passes._pass import Pass, Remarks
from ptoc.passes.rules._applying import apply_rules
from ptoc.passes.rules._loading import load_rules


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
