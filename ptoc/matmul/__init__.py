"""Chooses a tiling for a matmul, caches the choice, and emits the kernel.

plan = ptoc.matmul.plan(3, 256, 87087, chip="910B2")
plan.template, plan.time_us

`model/` costs a tiling, `search/` picks one, and `emit/` builds its kernel. Start at `plans`.
"""

from ptoc.matmul._launch_map import Dispatch, LaunchMap
from ptoc.matmul.model.problem import Shape
from ptoc.matmul.plans import Plan, plan
from ptoc.matmul.shapes import read_shapes

__all__ = ["Dispatch", "LaunchMap", "Plan", "Shape", "plan", "read_shapes"]
