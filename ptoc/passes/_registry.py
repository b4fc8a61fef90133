"""The built-in passes by name, each imported on first use."""

from collections.abc import Iterator, Mapping
from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from ptoc.passes._pass import Pass

_HOMES = {
    "dead-part-elim": "_dead_part_elim.DeadPartElim",
    "fold-constants": "_fold_constants.FoldConstants",
    "vectorize": "_vectorize.Vectorize",
    "layout": "_layout.Layout",
    "peephole": "_peephole.Peephole",
    "memory-opt": "_memory_opt.MemoryOpt",
    "scope-cse": "_scope_cse.ScopeCse",
    "hoist-invariants": "_hoist_invariants.HoistInvariants",
    "strength-reduce": "_strength_reduce.StrengthReduce",
    "merge-scopes": "_merge_scopes.MergeScopes",
    "unroll": "_unroll.Unroll",
    "schedule": "_schedule.Schedule",
}


class _Registry(Mapping[str, "type[Pass]"]):
    def __getitem__(self, name: str) -> "type[Pass]":
        module, _, class_name = _HOMES[name].partition(".")
        found: type[Pass] = getattr(import_module(f"ptoc.passes.{module}"), class_name)
        return found

    def __contains__(self, name: object) -> bool:
        return name in _HOMES

    def __iter__(self) -> Iterator[str]:
        return iter(_HOMES)

    def __len__(self) -> int:
        return len(_HOMES)


PASSES: Mapping[str, "type[Pass]"] = _Registry()
