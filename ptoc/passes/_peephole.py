"""Local rewrites, from rule files."""

from dataclasses import dataclass

from xdsl.dialects.builtin import ModuleOp
from xdsl.ir import Operation

from ptoc.passes._balancing import balance_chains
from ptoc.passes._limits import CheckedEditor, rewrite_scopes
from ptoc.passes._pass import Pass, Remarks
from ptoc.passes.rules._applying import apply_rules
from ptoc.passes.rules._loading import load_rules


@dataclass(frozen=True, kw_only=True)
class Peephole(Pass):
    """Apply rules for scalar and fused forms, algebra and mask logic; shorten associative chains."""

    name = "peephole"

    rule_files: tuple[str, ...] = ()
    fast_math: bool = False

    def run(self, module: ModuleOp, remarks: Remarks) -> None:
        own = load_rules(self.rule_files)

        def rewrite(scope: Operation, editor: CheckedEditor) -> None:
            apply_rules(scope, editor, own, self.fast_math)
            while balance_chains(scope, editor, self.fast_math):
                apply_rules(scope, editor, own, self.fast_math)

        rewrite_scopes(module, remarks, rewrite)
