"""Every tabled op, by chapter and by name."""

from ptoc.dialects._isa import (
    _arithmetic,
    _conversion,
    _cube,
    _cube_load,
    _cube_store,
    _dma,
    _host,
    _load_store,
    _predicate,
    _rearrangement,
    _reduction,
    _scalar,
    _simt,
    _sync,
    _ub,
)

CHAPTERS = {
    "Scopes, pointers and scalars": _scalar.OPS,
    "Synchronization": _sync.OPS,
    "DMA": _dma.OPS,
    "Vector loads and stores": _load_store.OPS,
    "Predicates": _predicate.OPS,
    "Vector arithmetic": _arithmetic.OPS,
    "Conversion": _conversion.OPS,
    "Reduction and sorting": _reduction.OPS,
    "Rearrangement": _rearrangement.OPS,
    "Cube loads": _cube_load.OPS,
    "Cube multiplication": _cube.OPS,
    "Cube stores": _cube_store.OPS,
    "SIMT": _simt.OPS,
    "A2/A3 vector ops on UB": _ub.OPS,
    "Other dialects": _host.OPS,
}

SPECS = {spec.name: spec for chapter in CHAPTERS.values() for spec in chapter}
