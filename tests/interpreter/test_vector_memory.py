"""Every way to load and store a register, against NumPy."""

import numpy as np
import pytest

import ptoc
from tests.interpreter.kernels import UB, M, V, load, mask_type, on_ub, store, sync, vreg

NOISE = np.random.default_rng(0).integers(0, 256, 2048, np.uint8)
MASK_AT, OUT = 992, 1024
BITS = np.unpackbits(NOISE[MASK_AT:OUT], bitorder="little").view(bool)
ALIGN = "!pto.align"


def pointer(name, address, element):
    return f"{name} = pto.castptr %c{address}_i64 : i64 -> !pto.ptr<{element}, ub>"


def noise_mask(width):
    return f'%m = pto.plds %ub{MASK_AT}[%c0], "NORM" : {UB}, index -> {mask_type(width)}'


def lanes(width, start=0):
    return NOISE[start:].view(f"u{width}")


def planes(width, channels):
    return lanes(width)[: 256 // width].reshape(8, -1, channels).transpose(0, 2, 1).ravel()


def with_bytes(address, values):
    expected, data = NOISE.copy(), np.ascontiguousarray(values).view(np.uint8).ravel()
    expected[address : address + len(data)] = data
    return expected


LOADED = {
    "NORM": NOISE[:256],
    "BRC_BLK": np.tile(NOISE[:32], 8),
    "UNPK4": NOISE[:64].astype("u4"),
    "SPLT4CHN": planes(1, 4),
    **{f"BRC_B{8 * w}": np.full(256 // w, lanes(w)[0]) for w in (1, 2, 4)},
    **{f"UNPK_B{8 * w}": lanes(w)[: 128 // w].astype(f"u{2 * w}") for w in (1, 2, 4)},
    **{f"US_B{8 * w}": lanes(w)[: 128 // w].repeat(2) for w in (1, 2)},
    **{f"DS_B{8 * w}": lanes(w)[: 512 // w : 2] for w in (1, 2)},
    **{f"SPLT2CHN_B{8 * w}": planes(w, 2) for w in (1, 2)},
    **{f"E2B_B{8 * w}": lanes(w)[:8].repeat(32 // w) for w in (2, 4)},
}


@pytest.mark.parametrize("dist", LOADED)
def test_load(dist):
    ub = on_ub(
        NOISE, f'%v = pto.vlds %ub0[%c0] {{dist = "{dist}"}} : {UB} -> {V}', store("%v", "%ub1024")
    )
    assert (ub == with_bytes(OUT, LOADED[dist])).all()


@pytest.mark.parametrize(
    ("dist", "width", "kept"),
    [
        *((f"NORM_B{8 * w}", w, w) for w in (1, 2, 4)),
        *((f"PK_B{8 * w}", w, w // 2) for w in (2, 4, 8)),
        ("PK4_B32", 4, 1),
    ],
)
def test_masked_store(dist, width, kept):
    element = f"ui{8 * min(width, 4)}"
    type_, place = vreg(element), f"!pto.ptr<{element}, ub>"
    ub = on_ub(
        NOISE,
        pointer("%p", 0, element),
        pointer("%q", OUT, element),
        noise_mask(min(width, 4)),
        f"%v = pto.vlds %p[%c0] : {place} -> {type_}",
        f'pto.vsts %v, %q[%c0], %m {{dist = "{dist}"}} '
        f": {type_}, {place}, {mask_type(min(width, 4))}",
    )
    count = 256 // width
    values = lanes(width)[:count].astype(f"u{kept}")
    assert (ub == with_bytes(OUT, np.where(BITS[::width], values, lanes(kept, OUT)[:count]))).all()


def test_one_point_store_ignores_its_mask():
    none = f'%m = pto.pset_b32 "PAT_ALLF" : {M}'
    one = f'pto.vsts %v, %ub1024[%c3], %m {{dist = "1PT_B32"}} : {V}, {UB}, {M}'
    assert (on_ub(NOISE, none, load("%v"), one) == with_bytes(OUT + 12, NOISE[:4])).all()


def test_merging_channels_undoes_splitting_them():
    split = f'%v = pto.vlds %ub0[%c0] {{dist = "SPLT2CHN_B16"}} : {UB} -> {V}'
    merge = f'pto.vsts %v, %ub1024[%c0], %all {{dist = "MRG2CHN_B16"}} : {V}, {UB}, {M}'
    assert (on_ub(NOISE, split, merge) == with_bytes(OUT, NOISE[:256])).all()


@pytest.mark.parametrize(("dist", "width"), [("DINTLV_B8", 1), ("DINTLV_B32", 4), ("BDINTLV", 32)])
def test_dual_load(dist, width):
    both = f'%a, %b = pto.vldsx2 %ub0[%c0], "{dist}" : {UB}, index -> {V}, {V}'
    ub = on_ub(NOISE, both, store("%a", "%ub1024"), store("%b", "%ub1280"))
    assert (ub == with_bytes(OUT, NOISE[:512].reshape(-1, 2, width).transpose(1, 0, 2))).all()


@pytest.mark.parametrize("width", [1, 2, 4])
def test_dual_store_ignores_its_mask(width):
    both = f'pto.vstsx2 %a, %b, %ub1024[%c0], "INTLV_B{8 * width}", %m : {V}, {V}, {UB}, index, {M}'
    ub = on_ub(NOISE, noise_mask(4), load("%a"), load("%b", "%ub256"), both)
    assert (ub == with_bytes(OUT, NOISE[:512].reshape(2, -1, width).transpose(1, 0, 2))).all()


def test_post_update_accesses_first_and_moves_after():
    ub = on_ub(
        NOISE,
        f"%a, %p = pto.vlds %ub256[%c-64] : {UB} -> {V}, {UB}",
        load("%b", "%p"),
        f"%q = pto.vsts %a, %ub1024[%c64], %all : {V}, {UB}, {M} -> {UB}",
        store("%b", "%q"),
    )
    assert (ub == with_bytes(OUT, NOISE[:512].reshape(2, -1)[::-1])).all()


@pytest.mark.parametrize(
    ("loader", "dist", "offset", "bits"),
    [
        ("plds", "NORM", 32, slice(256, 512)),
        ("pldi", "US", 1, 128 + np.arange(256) // 2),
        ("pldi", "DS", 2, slice(512, 1024, 2)),
    ],
)
@pytest.mark.parametrize(("storer", "packing", "step"), [("psts", "NORM", 1), ("psti", "PK", 2)])
def test_mask_load_and_store(loader, dist, offset, bits, storer, packing, step):
    ub = on_ub(
        NOISE,
        f'%m = pto.{loader} %ub0[%c{offset}], "{dist}" : {UB}, index -> {M}',
        f'pto.{storer} %m, %ub1024[%c32], "{packing}" : {M}, {UB}, index',
    )
    image = np.packbits(np.unpackbits(NOISE, bitorder="little")[bits][::step], bitorder="little")
    assert (ub == with_bytes(OUT + (32 if storer == "psts" else 512), image)).all()


@pytest.mark.parametrize(
    ("name", "element", "width", "lane"),
    [("vgather2", "ui32", 4, 4), ("vgather2", "ui8", 1, 2), ("vgather2_bc", "ui32", 4, 4)],
)
def test_gather_skips_inactive_lanes(name, element, width, lane):
    active, type_ = BITS[::lane], vreg(f"ui{8 * lane}")
    indices = np.where(active, lanes(lane)[: 256 // lane] % 64, 60000).astype(f"u{lane}")
    memory = with_bytes(512, indices)
    ub = on_ub(
        memory,
        pointer("%p", 0, element),
        noise_mask(lane),
        load("%f", "%ub512"),
        f"%i = pto.vbitcast %f : {V} -> {type_}",
        f"%g = pto.{name} %p, %i, %m "
        f": !pto.ptr<{element}, ub>, {type_}, {mask_type(lane)} -> {type_}",
        f"%v = pto.vbitcast %g : {type_} -> {V}",
        store("%v", "%ub1024"),
    )
    assert (ub[OUT : OUT + 256].view(f"u{lane}") == lanes(width)[indices * active] * active).all()


def test_byte_scatter_takes_even_bytes():
    order, active = np.random.default_rng(1).permutation(128).astype("u2"), BITS[::2]
    data, index = vreg("ui8"), vreg("ui16")
    ub = on_ub(
        with_bytes(512, order),
        pointer("%q", OUT, "ui8"),
        noise_mask(2),
        load("%f", "%ub512"),
        load("%g"),
        f"%i = pto.vbitcast %f : {V} -> {index}",
        f"%v = pto.vbitcast %g : {V} -> {data}",
        f"pto.vscatter %v, %q, %i, %m : {data}, !pto.ptr<ui8, ub>, {index}, {mask_type(2)}",
    )
    expected = NOISE[OUT:].copy()
    expected[order[active]] = NOISE[:256:2][active]
    assert (ub[OUT:] == expected).all()


def test_block_gather():
    blocks, index = np.uint32([7, 0, 3, 3, 1, 9, 2, 5]), vreg("ui32")
    ub = on_ub(
        with_bytes(512, 32 * blocks),
        f'%m = pto.pset_b32 "PAT_VL4" : {M}',
        load("%f", "%ub512"),
        f"%i = pto.vbitcast %f : {V} -> {index}",
        f"%v = pto.vgatherb %ub0, %i, %m : {UB}, {index}, {M} -> {V}",
        store("%v", "%ub1024"),
    )
    assert (
        ub[OUT : OUT + 256] == np.pad(NOISE.reshape(-1, 32)[blocks[:4]].ravel(), (0, 128))
    ).all()


def test_block_strides():
    ub = on_ub(
        NOISE,
        f'%m = pto.pset_b32 "PAT_H" : {M}',
        f"%v = pto.vsldb %ub0, %c3_i16, %c1_i16, %all : {UB}, i16, i16, {M} -> {V}",
        f"pto.vsstb %v, %ub1024, %c2_i16, %c4_i16, %m : {V}, {UB}, i16, i16, {M}",
    )
    expected = NOISE.reshape(-1, 32).copy()
    expected[36:44:2] = expected[1:13:3]
    assert (ub == expected.ravel()).all()


def test_a_strided_store_masks_each_element():
    ub = on_ub(
        NOISE,
        f"%m, %rest = pto.plt_b32 %c11_i32 : i32 -> {M}, i32",
        f"%v = pto.vlds %ub0[%c0] : {UB} -> {V}",
        f"pto.vsstb %v, %ub1024, %c2_i16, %c0_i16, %m : {V}, {UB}, i16, i16, {M}",
    )
    expected = NOISE.copy()
    expected[1024:1056], expected[1088:1100] = NOISE[:32], NOISE[32:44]
    assert (ub == expected).all()


UNALIGNED = (
    f"%primed = pto.vldas %ub4 : {UB} -> {ALIGN}",
    f"%v, %more = pto.vldus %ub4, %primed : {UB}, {ALIGN} -> {V}, {ALIGN}",
    f"%a = pto.init_align : {ALIGN}",
    f"%b, %q = pto.vstus %a, %c9_i32, %v, %ub1036 : {ALIGN}, i32, {V}, {UB} -> {ALIGN}, {UB}",
    f"%d = pto.vstus %b, %c5_i32, %v, %q : {ALIGN}, i32, {V}, {UB} -> {ALIGN}",
)


def test_unaligned_stream_holds_its_last_block_until_flushed():
    stream = np.concatenate([NOISE[4:40], NOISE[4:24]])
    assert (on_ub(NOISE, *UNALIGNED) == with_bytes(1036, stream[:52])).all()
    flush = f"pto.vstas %d, %q, %c5_i32 : {ALIGN}, {UB}, i32"
    assert (on_ub(NOISE, *UNALIGNED, flush) == with_bytes(1036, stream)).all()


def test_a_flush_away_from_its_stream_is_reported():
    with pytest.raises(ptoc.Error, match="at UB address 1072, but its stream stopped at 1092"):
        on_ub(NOISE, *UNALIGNED, f"pto.vstas %d, %q, %c0_i32 : {ALIGN}, {UB}, i32")


def test_squeezed_stream_and_its_length():
    def append(before, after):
        return (
            f"{after}s = pto.vsqz %v, %m : {V}, {M} -> {V}",
            f'{after} = pto.vstur {before}, {after}s, %ub1028, "POST_UPDATE" '
            f": {ALIGN}, {V}, {UB} -> {ALIGN}",
        )

    ub = on_ub(
        NOISE,
        'pto.sprclr "AR"',
        pointer("%n", OUT, "ui32"),
        noise_mask(4),
        load("%v"),
        f"%a = pto.init_align : {ALIGN}",
        *append("%a", "%b"),
        *append("%b", "%d"),
        f"pto.vstar %d, %ub1028 : {ALIGN}, {UB}",
        'pto.sprsti "AR", %n[%c0_i32] : !pto.ptr<ui32, ub>, i32',
    )
    kept = lanes(4)[:64][BITS[::4]]
    assert (ub == with_bytes(OUT, np.uint32([2 * kept.nbytes, *kept, *kept]))).all()


def test_mask_stream():
    words = "!pto.ptr<ui32, ub>"
    ub = on_ub(
        NOISE,
        pointer("%p", OUT, "ui32"),
        noise_mask(4),
        f"%a = pto.init_align : {ALIGN}",
        f"%b, %q = pto.pstu %a, %m, %p : {ALIGN}, {M}, {words} -> {ALIGN}, {words}",
        f"pto.vstas %b, %q, %c0_i32 : {ALIGN}, {words}, i32",
    )
    assert (ub == with_bytes(OUT, np.packbits(BITS[::4], bitorder="little"))).all()


def test_sorting_and_merging():
    scores = np.random.default_rng(2).integers(0, 20, 64).astype(np.float32)
    memory = np.zeros(512, np.float32)
    memory[:64], memory.view("u4")[64:128] = scores, np.arange(64)
    lists = ", ".join([UB] * 5)
    ub = on_ub(
        memory,
        pointer("%i", 256, "ui32"),
        f"pto.vbitsort %ub512, %ub0, %i, %c2 : {UB}, {UB}, !pto.ptr<ui32, ub>, index",
        f"pto.vmrgsort4 %ub1024, %ub512, %ub768, %ub0, %ub0, %c{32 << 16 | 32}_i64, %c{0x301}_i64"
        f" : {lists}, i64, i64",
        in_scope=False,
    )
    order = sorted(range(64), key=lambda k: -scores[k])
    assert ub[1024:1536].view("u4")[1::2].tolist() == order
    assert (ub[1024:1536].view("f4")[0::2] == scores[order]).all()


def test_a_merge_can_stop_at_an_empty_list_and_tell_how_far_it_got():
    memory, counts = np.zeros(64, np.float32), "!pto.ptr<i16, ub>"
    memory[0:8:2] = [9, 5, 7, 1]
    merge = (
        f"pto.vmrgsort4 %ub64, %ub0, %ub16, %ub0, %ub0, %c{2 << 16 | 2}_i64, %c{0x1301}_i64"
        f" : {', '.join([UB] * 5)}, i64, i64"
    )
    tell = (
        "%n:4 = pto.get_vms4_sr : i16, i16, i16, i16",
        pointer("%p", 128, "i16"),
        *(f"pto.store_scalar %n#{k}, %p[%c{k}] : {counts}, i16" for k in range(2)),
        sync("S", "MTE3"),
    )
    ub = on_ub(memory, merge, sync("V", "S"), *tell, in_scope=False)
    assert ub[64:96].view("f4")[::2].tolist() == [9, 7, 5, 0]
    assert ub[128:132].view("i2").tolist() == [2, 1]
    with pytest.raises(ptoc.Error, match="counts of a merge that may be unfinished"):
        on_ub(memory, merge, *tell, in_scope=False)
