import operator

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import ptoc
from ptoc.dialects.api import print_module
from ptoc.dialects.host.floats import float_to_bits

WIDTHS = {"f16": 16, "bf16": 16, "f32": 32, "f64": 64}


def bit_patterns(width):
    # Flipping the top bits of a small number gives NaNs and infinities as often as denormals.
    flips = st.sampled_from([flip << (width - 16) for flip in (0, 0x7FF0, 0xFFF0)])
    return st.builds(operator.xor, st.integers(0, 2**width - 1), flips)


def read_back(value):
    (constant,) = ptoc.parse(print_module(ptoc.parse(f"%c = arith.constant {value}"))).ops
    return constant.value


@pytest.mark.parametrize("type", WIDTHS)
@settings(max_examples=150, deadline=None, derandomize=True, database=None)
@given(data=st.data())
def test_a_constant_keeps_its_bits(type, data):
    bits = data.draw(bit_patterns(WIDTHS[type]))
    constant = read_back(f"0x{bits:X} : {type}")
    assert float_to_bits(constant.value.data, constant.type) == bits


@pytest.mark.parametrize("type", WIDTHS)
@settings(max_examples=40, deadline=None, derandomize=True, database=None)
@given(data=st.data(), repeats=st.sampled_from([1, 101]))
def test_a_dense_constant_keeps_its_bits(type, data, repeats):
    elements = data.draw(st.lists(bit_patterns(WIDTHS[type]), min_size=1, max_size=3)) * repeats
    listed = ", ".join(f"0x{bits:X}" for bits in elements)
    dense = read_back(f"dense<[{listed}]> : vector<{len(elements)}x{type}>")
    size = WIDTHS[type] // 8
    assert dense.data.data == b"".join(bits.to_bytes(size, "little") for bits in elements)


@pytest.mark.parametrize("count", [4, 9, 100, 101, 128])
def test_dense_booleans_take_a_bit_each_in_hex(count):
    truths = [index % 3 == 0 for index in range(count)]
    packed = np.packbits(truths, bitorder="little").tobytes().hex().upper()
    listed = ", ".join(str(truth).lower() for truth in truths)
    texts = [
        ptoc.optimize(f"%c = arith.constant dense<{body}> : vector<{count}xi1>", []).text
        for body in (f'"0x{packed}"', f"[{listed}]")
    ]
    assert texts[0] == texts[1]
    assert (packed if count > 100 else listed) in texts[0]
