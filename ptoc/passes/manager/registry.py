"""The built-in passes by name, each imported on first use."""

from collections.abc import Iterator, Mapping
from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from ptoc.rewrite.passes import UnitPass

LEVELS = {"O": 2, "O1": 1, "O2": 2, "O3": 3}

_CLASSES = {
    "inline": "inline.Inline",
    "align-broadcasts": "align_broadcasts.AlignBroadcasts",
    "dead-part-elim": "dead_part_elim.DeadPartElim",
    "fold-constants": "fold_constants.FoldConstants",
    "vectorize": "vectorize.Vectorize",
    "layout": "layout.Layout",
    "peephole": "peephole.Peephole",
    "memory-opt": "memory_opt.MemoryOpt",
    "scope-cse": "scope_cse.ScopeCse",
    "hoist-invariants": "hoist_invariants.HoistInvariants",
    "rematerialize": "rematerialize.Rematerialize",
    "strength-reduce": "strength_reduce.StrengthReduce",
    "scalar-opt": "scalar_opt.ScalarOpt",
    "fuse-loops": "fuse_loops.FuseLoops",
    "fuse-scopes": "fuse_scopes.FuseScopes",
    "dead-ub": "dead_ub.DeadUb",
    "vectorize-scalar": "vectorize_scalar.VectorizeScalar",
    "merge-scopes": "merge_scopes.MergeScopes",
    "split-tails": "split_tails.SplitTails",
    "split-reductions": "split_reductions.SplitReductions",
    "software-pipeline": "software_pipeline.SoftwarePipeline",
    "unroll": "unroll.Unroll",
    "schedule": "schedule.Schedule",
    "insert-barriers": "insert_barriers.InsertBarriers",
    "insert-sync": "insert_sync.InsertSync",
    "optimize-sync": "optimize_sync.OptimizeSync",
    "bound-shapes": "bound_shapes.BoundShapes",
    "plan-ub": "plan_ub.PlanUb",
    "optimize-copies": "optimize_copies.OptimizeCopies",
    "cut-tiles": "cut_tiles.CutTiles",
    "multi-buffer": "multi_buffer.MultiBuffer",
}


class _Registry(Mapping[str, "type[UnitPass]"]):
    def __getitem__(self, name: str) -> "type[UnitPass]":
        module, _, class_name = _CLASSES[name].partition(".")
        found: type[UnitPass] = getattr(import_module(f"ptoc.passes.{module}"), class_name)
        return found

    def __contains__(self, name: object) -> bool:
        return name in _CLASSES

    def __iter__(self) -> Iterator[str]:
        return iter(_CLASSES)

    def __len__(self) -> int:
        return len(_CLASSES)


PASSES: Mapping[str, "type[UnitPass]"] = _Registry()
