"""Makes analyses when they are first asked for, and drops them when their code is edited.

analyses.get(KnownMasks, scope)   # the same object, until
analyses.invalidate(loop)         # something inside the scope is about to change
"""

from collections.abc import Callable, Hashable
from typing import Any, TypeVar, cast

from xdsl.ir import Operation

from ptoc.dialects.loops import is_scope

T = TypeVar("T")
Analysis = Callable[[Operation], T]
"""A class or a function of the op that it describes. It may have three attributes.

`from_manager(root, analyses)` makes it from other analyses. `is_local = True` says that it depends
on nothing outside its root, and `is_lasting = True` that no built-in pass changes it.
"""


class AnalysisManager:
    def __init__(self) -> None:
        self._local: dict[Operation, dict[object, Any]] = {}
        self._others: dict[Operation, dict[object, Any]] = {}
        self._lasting: dict[Operation, dict[object, Any]] = {}
        self.by_content: dict[Hashable, Any] = {}
        """Answers whose keys say all that they depend on. No edit drops them."""

    def get(self, analysis: Analysis[T], root: Operation) -> T:
        results = self._results(analysis, root)
        if analysis not in results:
            make = getattr(analysis, "from_manager", None)
            results[analysis] = make(root, self) if make else analysis(root)
        return cast(T, results[analysis])

    def put(self, analysis: Analysis[T], root: Operation, result: T) -> None:
        """Records a result that is known without asking, as after an undo."""
        self._results(analysis, root)[analysis] = result

    def invalidate(self, container: Operation) -> None:
        """For an edit directly inside `container`."""
        op: Operation | None = container
        in_scope = False
        while op is not None:
            self._local.pop(op, None)
            self._others.pop(op, None)
            in_scope = in_scope or is_scope(op)
            op = op.parent_op()
        # A vecscope has no results, so only an edit outside them all can reach another.
        if not in_scope:
            self._others.clear()

    def clear(self) -> None:
        self._local.clear()
        self._lasting.clear()
        self._others.clear()

    def _results(self, analysis: object, root: Operation) -> dict[object, Any]:
        if getattr(analysis, "is_lasting", False):
            return self._lasting.setdefault(root, {})
        table = self._local if getattr(analysis, "is_local", False) else self._others
        return table.setdefault(root, {})
