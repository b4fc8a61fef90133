import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import ptoc
from ptoc.dialects._api import print_module
from ptoc.dialects._floats import float_to_bits


@pytest.mark.parametrize(("type", "width"), [("f16", 16), ("bf16", 16), ("f32", 32), ("f64", 64)])
@settings(max_examples=150, deadline=None, derandomize=True, database=None)
@given(data=st.data())
def test_a_constant_keeps_its_bits(type, width, data):
    # Flipping the top bits of a small number gives NaNs and infinities as often as denormals.
    flip = data.draw(st.sampled_from([0, 0x7FF0, 0xFFF0])) << (width - 16)
    bits = data.draw(st.integers(0, 2**width - 1)) ^ flip
    text = print_module(ptoc.parse(f"%c = arith.constant 0x{bits:X} : {type}"))
    (constant,) = ptoc.parse(text).ops
    assert float_to_bits(constant.value.value.data, constant.value.type) == bits
