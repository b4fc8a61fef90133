"""Finds an op's table entry, loading only the chapters that it has to."""

from functools import cache
from importlib import import_module

from ptoc.dialects.pto.spec import OpSpec

# Those that most kernels need come first.
CHAPTER_TITLES = {
    "scalar": "Scopes, pointers and scalars",
    "sync": "Synchronization",
    "dma": "DMA",
    "load_store": "Vector loads and stores",
    "predicate": "Predicates",
    "arithmetic": "Vector arithmetic",
    "conversion": "Conversion",
    "rearrangement": "Rearrangement",
    "reduction": "Reduction and sorting",
    "cube_load": "Cube loads",
    "cube": "Cube multiplication",
    "cube_store": "Cube stores",
    "simt": "SIMT",
    "ub": "A2/A3 vector ops on UB",
    "newer": "Newer than PTOAS 0.60",
    "host": "Other dialects",
}
VECTOR_CHAPTERS = (
    "load_store",
    "predicate",
    "arithmetic",
    "conversion",
    "rearrangement",
    "reduction",
)


@cache
def load_chapter(chapter: str) -> dict[str, OpSpec]:
    return {spec.name: spec for spec in import_module(f"ptoc.dialects.pto.isa.{chapter}").OPS}


def find_spec(name: str) -> OpSpec | None:
    for chapter in CHAPTER_TITLES if name.startswith("pto.") else ("host",):
        if spec := load_chapter(chapter).get(name):
            return spec
    return None
