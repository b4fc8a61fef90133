"""Moves between UB and the vector and predicate registers."""

from collections.abc import Sequence
from functools import partial

from xdsl.dialects.builtin import IntegerType
from xdsl.ir import Attribute

from ptoc.dialects.pto.constraints import matches_scalar
from ptoc.dialects.pto.isa.align import load_chain, store_chain
from ptoc.dialects.pto.isa.checks import (
    in_range,
    mask_fits,
    points_to,
    require,
    require_mask,
    resized,
    together,
)
from ptoc.dialects.pto.spec import Form, ops
from ptoc.dialects.pto.type_queries import is_low_precision, is_unsigned, pointee_of, vreg_of
from ptoc.dialects.pto.types import element_bits

_LOAD_DISTS = (
    "NORM|BRC_B8|BRC_B16|BRC_B32|US_B8|US_B16|DS_B8|DS_B16|UNPK_B8|UNPK_B16|UNPK_B32|BRC_BLK|"
    "E2B_B16|E2B_B32|UNPK4|SPLT4CHN|SPLT2CHN_B8|SPLT2CHN_B16"
)
_STORE_DISTS = (
    "NORM_B8|NORM_B16|NORM_B32|1PT_B8|1PT_B16|1PT_B32|PK_B16|PK_B32|PK_B64|PK4_B32|"
    "MRG4CHN_B8|MRG2CHN_B8|MRG2CHN_B16"
)
# The bits of the mask's lanes, and of the elements that a packing store writes.
_PACKING_STORES = {
    "PK_B16": (16, 8),
    "PK_B32": (32, 16),
    "PK_B64": (32, 32),
    "PK4_B32": (32, 8),
    "MRG4CHN_B8": (32, 8),
    "MRG2CHN_B8": (16, 8),
    "MRG2CHN_B16": (32, 16),
}


def _packing_mask(form: Form) -> None:
    dist = str(form.properties.get("dist"))
    if dist in _PACKING_STORES and not is_low_precision(form.element("value")):
        require_mask(form, "mask", _PACKING_STORES[dist][0], f"for dist {dist}")


def _store_mask(form: Form) -> None:
    """Narrow elements that a packing store writes have the mask that `_packing_mask` asks for."""
    _, stored_bits = _PACKING_STORES.get(str(form.properties.get("dist")), (0, 0))
    if stored_bits != form.bits("value"):
        mask_fits("value")(form)


def _pointee_vectors(count: int, form: Form) -> Sequence[Attribute]:
    return [vreg_of(pointee_of(form["source"]))] * count


def _gathered(form: Form) -> Sequence[Attribute]:
    element = pointee_of(form["source"])
    return [vreg_of(resized(element, 16) if matches_scalar(element, "int8") else element)]


def _gather(form: Form) -> None:
    source, result = pointee_of(form["source"]), form.element("result")
    bits = max(16, element_bits(source))
    if isinstance(source, IntegerType):
        fits = matches_scalar(result, f"int{bits}") and is_unsigned(result) == is_unsigned(source)
    else:
        fits = result == source
    require(fits, f"a gather of {source} gives {_gathered(form)[0]}, not {form['result']}")
    require(
        matches_scalar(form.element("offsets"), f"i{bits}|ui{bits}"),
        f"'offsets' must hold ui{bits} or i{bits} for a gather of {source}",
    )
    require_mask(form, "mask", bits, f"for a gather of {source}")


def _offset_per_lane(form: Form) -> None:
    require(form.bits("result") == 32, "the result must have 64 lanes, one for each offset")


def _scatter(form: Form) -> None:
    element, bits = form.element("value"), max(16, form.bits("value"))
    require(form.bits("value") in (8, 16, 32), "scatters only 8-, 16- and 32-bit values")
    require(form.bits("offsets") == bits, f"'offsets' must be {bits}-bit for {element} values")
    require_mask(form, "mask", bits, f"for {element} values")
    require(pointee_of(form["destination"]) == element, f"'destination' must point to {element}")


def _predicate_stream(form: Form) -> None:
    bits = form.bits("value")
    require(
        bits in (8, element_bits(pointee_of(form["base"]))),
        f"'base' must point to ui{bits} for {form['value']}",
    )


_load = partial(ops, reads="source", access="load")
_store = partial(ops, writes="destination", access="store")
_flush = partial(ops, writes="destination")
_SOURCE = "source:buffer(local) offset:index"
_DESTINATION = "destination:buffer(local)"
_NEXT_SOURCE = "updated_base:=source?"
_NEXT_DESTINATION = "updated_base:=destination?"
_IMMEDIATE = [in_range("offset", -(2**63), immediate=True)]

_predicate_load = partial(
    _load,
    signature=f'{_SOURCE} #dist:"NORM|US|DS" -> result:mask {_NEXT_SOURCE}',
    syntax=' $source[$offset], "$dist"$attrs : @source, @offset -> @result{, @updated_base}',
)
_predicate_store = partial(
    _store,
    signature=f'value:mask {_DESTINATION} offset:index #dist:"NORM|PK" -> {_NEXT_DESTINATION}',
    syntax=' $value, $destination[$offset], "$dist"$attrs : @value, @destination, @offset'
    "{ -> @updated_base}",
)
_SPR_STORE = f'#spr:"AR" destination:ptr(ub) offset:i32 -> {_NEXT_DESTINATION}'
_spr_store = partial(
    _flush,
    syntax=' "$spr", $destination[$offset]$attrs : @destination, @offset{ -> @updated_base}',
    reads="spr",
    scope="inside",
    pipe="PIPE_V",
)

OPS = [
    *_load(
        "vlds",
        f'{_SOURCE} #dist:"{_LOAD_DISTS}"? -> result:vreg {_NEXT_SOURCE}',
        syntax=" $source[$offset]$attrs : @source -> @result{, @updated_base}",
        infer=partial(_pointee_vectors, 1),
    ),
    *_load(
        "vldsx2",
        f'{_SOURCE} #dist:"BDINTLV|DINTLV_B8|DINTLV_B16|DINTLV_B32" '
        f"-> low:vreg high:=low {_NEXT_SOURCE}",
        syntax=' $source[$offset], "$dist"$attrs : @source, @offset'
        " -> @low, @high{, @updated_base}",
        infer=partial(_pointee_vectors, 2),
    ),
    *_load(
        "uvld",
        f"{_SOURCE} -> result:vreg",
        syntax=" $source[$offset]$attrs : @source -> @result",
        infer=partial(_pointee_vectors, 1),
        access=None,  # How it lowers is not settled, so passes leave it alone.
    ),
    *_load(
        "vsldb",
        f"source:buffer(local) block_stride,repeat_stride:i16 mask:mask "
        f"-> result:vreg {_NEXT_SOURCE}",
        late=[mask_fits("result")],
        infer=partial(_pointee_vectors, 1),
    ),
    *_store(
        "vsts",
        f'value:vreg {_DESTINATION} offset:index mask:mask #dist:"{_STORE_DISTS}"? '
        f"-> {_NEXT_DESTINATION}",
        _packing_mask,
        late=[_store_mask],
        syntax=" $value, $destination[$offset], $mask$attrs : @value, @destination, @mask"
        "{ -> @updated_base}",
    ),
    *_store(
        "vstsx2",
        f"low:vreg high:=low {_DESTINATION} offset:index mask:mask "
        '#dist:"INTLV_B8|INTLV_B16|INTLV_B32"',
        late=[mask_fits("low")],
        syntax=' $low, $high, $destination[$offset], "$dist", $mask$attrs : '
        "@low, @high, @destination, @offset, @mask",
    ),
    *_store(
        "vsstb",
        f"value:vreg {_DESTINATION} block_stride,repeat_stride:i16 mask:mask "
        f"-> {_NEXT_DESTINATION}",
        late=[mask_fits("value")],
    ),
    *_load(
        "vgather2",
        "source:ptr(local) offsets:vreg(int) mask:mask -> result:vreg",
        points_to("source", "int8|int16|int32|f16|bf16|f32"),
        _gather,
        infer=_gathered,
    ),
    *_load(
        "vgatherb",
        "source:ptr(local) offsets:vreg(int32) mask:b32 -> result:vreg",
        infer=partial(_pointee_vectors, 1),
    ),
    *_load(
        "vgather2_bc",
        "source:ptr(local) offsets:vreg(int32) mask:mask -> result:vreg",
        _offset_per_lane,
        late=[mask_fits("result")],
        infer=partial(_pointee_vectors, 1),
    ),
    *_store("vscatter", "value:vreg destination:ptr(local) offsets:vreg(int) mask:mask", _scatter),
    *_predicate_load("plds"),
    *_predicate_load("pldi", place=_IMMEDIATE),
    *_predicate_store("psts"),
    *_predicate_store("psti", place=_IMMEDIATE),
    # Unaligned streams. Each state is used once, so no two of them may be merged.
    *ops("vldas", "source:ptr(local) -> result:align", reads="source", writes="stream"),
    *ops(
        "vldus",
        "source:ptr(local) align:align increment:index? "
        f"-> result:vreg updated_align:align {_NEXT_SOURCE}",
        together("increment", "updated_base"),
        place=[load_chain],
        reads="source",
        writes="stream",
        infer=lambda form: [*_pointee_vectors(1, form), form["align"]],
    ),
    *ops("init_align", "-> result:align", writes="stream"),
    *ops(
        "vstus",
        "align_in:align offset:i32 value:vreg base:ptr(local) -> align_out:align base_out:=base?",
        place=[store_chain],
        writes="base stream",
    ),
    *ops(
        "vstur",
        'align_in:align value:vreg base:ptr(local) #mode:"POST_UPDATE|NO_POST_UPDATE" '
        "-> align_out:align",
        place=[store_chain],
        reads="spr",
        writes="base stream spr",
    ),
    *ops(
        "pstu",
        "align_in:align value:mask base:ptr(local) -> align_out:align base_out:=base",
        points_to("base", "ui16|ui32|i16|i32"),
        _predicate_stream,
        place=[store_chain],
        writes="base stream",
    ),
    *_flush(
        "vstas",
        f"value:align {_DESTINATION} offset:i32 -> {_NEXT_DESTINATION}",
        place=[store_chain],
        reads="stream",
    ),
    *_flush("vstar", f"value:align {_DESTINATION}", place=[store_chain], reads="stream spr"),
    *ops("sprclr", '#spr:"AR"', writes="spr", scope="inside", pipe="PIPE_V"),
    *_spr_store("sprsts", _SPR_STORE, points_to("destination", "ui32|i32")),
    *_spr_store(
        "sprsti",
        _SPR_STORE,
        points_to("destination", "ui32|i32"),
        place=[in_range("offset", -128, 127, immediate=True)],
    ),
]
