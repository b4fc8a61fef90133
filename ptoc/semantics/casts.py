"""Conversions. One that changes width uses every second or fourth lane of its narrow side."""

from collections.abc import Callable

import numpy as np

from ptoc.semantics.arithmetic import computes, lane_function, lane_maker
from ptoc.semantics.control import KEEPS_NAN, saturates
from ptoc.semantics.elements import Element
from ptoc.semantics.floats import (
    PAIR_FORMATS,
    ROUNDING_MODES,
    Array,
    integers_as_floats,
    quietly,
    round_to_integral,
)
from ptoc.semantics.form import Describer, Form, dense, mask_lanes
from ptoc.semantics.kinds import CELLS, NOWHERE, Lanes, Lanewise

_PARTS = {"EVEN": 0, "ODD": 1, "P0": 0, "P1": 1, "P2": 2, "P3": 3}
_PAIR_BYTES = 4

_KEEP_NAN = ("f8E4M3FN", "f8E5M2")

Conversion = Callable[[Array, bool], Array]
"""From the source's bits, and whether to saturate, to the result's bits."""


@quietly
def floats_to_integers(values: Array, target: Element, mode: str, saturate: bool) -> Array:
    """NaN gives zero and an infinity the nearest limit. Other overflow saturates or wraps."""
    assert target.integer is not None
    limits = np.iinfo(target.integer)
    whole = round_to_integral(values.astype(np.float64), mode)
    finite = np.isfinite(whole)
    sizes = np.fmod(np.where(finite, np.abs(whole), 0), 2.0**64).astype(np.uint64)
    result = np.where(whole < 0, -sizes, sizes).astype(target.integer)
    clamped = saturate | ~finite
    result[clamped & (whole >= limits.max)] = limits.max
    result[clamped & (whole <= limits.min)] = limits.min
    return result.view(target.storage)


def _between_integers(source: Element, target: Element) -> Conversion:
    assert source.integer is not None and target.integer is not None
    ours, theirs = np.iinfo(source.integer), np.iinfo(target.integer)
    least, most = max(ours.min, theirs.min), min(ours.max, theirs.max)
    # A cast that widens always saturates, so that a negative number gives an unsigned zero.
    widens = target.width > source.width and least > ours.min

    def convert(bits: Array, saturate: bool) -> Array:
        values = source.decode(bits)
        return target.encode(
            np.minimum(np.maximum(values, least), most) if saturate or widens else values
        )

    return convert


def _conversion(source: Element, target: Element, mode: str) -> Conversion | None:
    decode, into = source.decode, target.format
    if source.format and into:
        return lambda bits, saturate: into.encode(decode(bits), mode, saturate)
    if source.format and target.integer:
        return lambda bits, saturate: floats_to_integers(decode(bits), target, mode, saturate)
    if source.integer and into:
        return lambda bits, saturate: into.encode(integers_as_floats(decode(bits)), mode, saturate)
    if source.integer and target.integer:
        return _between_integers(source, target)
    return None


def _pair_conversion(source: Element, target: Element, mode: str) -> Conversion | None:
    """A lane is a byte of two fp4 numbers, and the four bytes of two 16-bit floats."""
    wide = target if source.name in PAIR_FORMATS else source
    if wide.format is None or 2 * wide.width != _PAIR_BYTES:
        return None
    pair = PAIR_FORMATS[target.name if wide is source else source.name]

    def widen(bits: Array, saturate: bool) -> Array:
        halves = np.stack([bits & 15, bits >> 4], axis=-1).ravel()
        return wide.encode(pair.decode(halves)).view(np.uint32)

    def narrow(bits: Array, saturate: bool) -> Array:
        codes = pair.encode(wide.decode(np.ascontiguousarray(bits).view(np.uint16)), mode)
        return np.asarray(codes[0::2] | (codes[1::2] << 4))

    return narrow if wide is source else widen


def _placed(form: Form, source_width: int, target_width: int) -> tuple[Lanes, Lanes] | None:
    """Where the source's and the result's lanes lie."""
    stride, narrow = max(source_width, target_width), min(source_width, target_width)
    part = _PARTS.get(form.get("part", "EVEN"))
    if part is None or (stride > narrow and part * narrow >= stride):
        return None
    source, target = (
        Lanes(0, width, stride, part * width % stride) for width in (source_width, target_width)
    )
    return source, target


def _copied_bytes(source: Element, target: Element, sat: str | None) -> tuple[int, ...] | None:
    if source.integer is None or target.integer is None or sat == "SAT":
        return None
    if target.width > source.width and source.integer.kind == "i":
        return None
    return tuple(byte if byte < source.width else NOWHERE for byte in range(target.width))


def _convert(form: Form) -> Lanewise | None:
    source, target = form.operand(0), form.result()
    mode, sat = form.get("rnd", "R"), form.get("sat")
    widths, make = (source.width, target.width), _conversion
    if source.name in PAIR_FORMATS or target.name in PAIR_FORMATS:
        widths = (1, _PAIR_BYTES) if source.name in PAIR_FORMATS else (_PAIR_BYTES, 1)
        make = _pair_conversion
    convert, places = make(source, target, mode), _placed(form, *widths)
    if convert is None or places is None or mode not in ROUNDING_MODES:
        return None

    def function(bits: Array, ctrl: int = 0) -> Array:
        converted = convert(bits, saturates(form, ctrl))
        if ctrl & KEEPS_NAN and target.name in _KEEP_NAN:
            return np.where(np.isnan(source.decode(bits)), convert(bits, False), converted)
        return converted

    lanes = places[0]
    mask_offsets = range(lanes.offset, lanes.offset + lanes.width, source.width)
    return Lanewise(
        function,
        ("vcvt", source.name, target.name, mode, sat),
        CELLS // lanes.stride,
        (lanes,),
        (places[1],),
        masks=tuple(mask_lanes(1, lanes.stride, offset) for offset in mask_offsets),
        copies=_copied_bytes(source, target, sat),
        reads_ctrl=form.reads_ctrl,
    )


def sign_unpack(width: int, half: int) -> Lanewise:
    narrow, wide = np.dtype(f"i{width}"), np.dtype(f"u{2 * width}")
    return Lanewise(
        lambda bits: bits.view(narrow).astype(wide),
        ("vcvt", f"si{8 * width}", f"si{16 * width}", "R", None),
        CELLS // (2 * width),
        (Lanes(0, width, width, half * CELLS // 2),),
        (dense(0, 2 * width),),
    )


def _exp_of_difference(form: Form) -> Lanewise | None:
    source, target = form.operand(0), form.result()
    places = _placed(form, source.width, target.width)
    exponential = lane_function("vexp", target)
    if places is None or exponential is None or not (source.format and computes(source)):
        return None

    @quietly
    def function(a: Array, b: Array) -> Array:
        difference = source.decode(a).astype(np.float32) - source.decode(b)
        return np.asarray(exponential(target.encode(difference)))

    lanes = places[0]
    return Lanewise(
        function,
        ("vexpdif", source.name, target.name),
        CELLS // lanes.stride,
        (lanes, lanes._replace(position=1)),
        (places[1],),
        masks=(mask_lanes(2, lanes.stride, lanes.offset),),
    )


def _scale_and_convert(form: Form) -> Lanewise | None:
    source, target, mode = form.operand(0), form.result(), form.get("rnd", "R")
    places, into = _placed(form, source.width, target.width), target.format
    if places is None or into is None or source.format is None or mode not in ROUNDING_MODES:
        return None
    to_lane = lane_maker(form.operand(1), source)

    @quietly
    def function(bits: Array, scale: object) -> Array:
        return into.encode(
            source.decode(bits) * source.decode(to_lane(scale)), mode, target.saturates
        )

    return Lanewise(
        function,
        ("vmulscvt", source.name, target.name, mode),
        CELLS // places[0].stride,
        (places[0],),
        (places[1],),
        scalars=(1,),
        masks=(mask_lanes(2, places[0].stride, places[0].offset),),
    )


CASTS: dict[str, Describer] = {
    "vcvt": _convert,
    "vexpdif": _exp_of_difference,
    "vmulscvt": _scale_and_convert,
}
