"""What passes are built from, ours and yours. Start at `passes.py`, then `context.py`.

`synthesis/` is the search, `rules/` the peephole rules, and `scheduling/` the list scheduler.
"""

from typing import TYPE_CHECKING

from ptoc.support import lazy

if TYPE_CHECKING:
    from ptoc.dialects.loops import Loop
    from ptoc.rewrite.context import Attempt, PassContext
    from ptoc.rewrite.editor import Editor
    from ptoc.rewrite.loops import guard_loop, peel_loop, split_loop, unroll_loop
    from ptoc.rewrite.passes import KernelPass, ScopePass

__all__ = [
    "Attempt",
    "Editor",
    "KernelPass",
    "Loop",
    "PassContext",
    "ScopePass",
    "guard_loop",
    "peel_loop",
    "split_loop",
    "unroll_loop",
]

__getattr__ = lazy.lazy_exports(
    __name__,
    {
        "Attempt": "context",
        "Editor": "editor",
        "KernelPass": "passes",
        "Loop": "..dialects.loops",
        "PassContext": "context",
        "ScopePass": "passes",
        **dict.fromkeys(("guard_loop", "peel_loop", "split_loop", "unroll_loop"), "loops"),
    },
)
