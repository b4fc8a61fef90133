"""`ops` covers the dialect."""

from __future__ import annotations

import re
from contextlib import nullcontext, suppress
from typing import Annotated

import numpy as np
import pytest

import ptoc
from ptoc import frontend as pto
from ptoc.dialects.api import print_module
from ptoc.dialects.loops import is_scope
from ptoc.dialects.pto.isa.checks import ancestors
from ptoc.dialects.pto.isa.tables import SPECS
from ptoc.dialects.pto.ops import TableOp
from ptoc.dialects.pto.spec import values_of
from ptoc.frontend import ops
from ptoc.frontend._trace import current
from tests.frontend.helpers import on_vectors
from tests.shared_data import SHARED, needs_shared


def names_in(module):
    return [op.name for op in module.walk() if op.name.startswith("pto.")]


def python_name(name):
    return name.removeprefix("pto.").replace(".", "_")


def test_every_op_has_a_function_that_describes_it():
    names = [name for name in SPECS if name.startswith("pto.")]
    assert len(dir(ops)) == len(names)
    for name in names:
        text = getattr(ops, python_name(name)).__doc__
        assert all(f"{field}: " in text for field in (*SPECS[name].fields, *SPECS[name].properties))
    assert not hasattr(ops, "no_such_op")


def rebuilt(op):
    """The op that the builder makes of `op`'s operands and properties."""
    spec, made = op.spec, []

    def body(*values):
        given = dict(zip(op.operands, values, strict=True))
        named = {name: op.properties[name] for name in spec.properties if name in op.properties}
        for field in spec.operands:
            if group := [given[value] for value in values_of(op, field)]:
                named[field.name] = group if field.variadic else group[0]
        required = sum(not field.optional for field in spec.results)
        named["post_update"] = len(op.results) > required
        getattr(ops, python_name(op.name))(to=op.result_types[0] if required else None, **named)
        made.append(current().scopes[-1].block.last_op)

    def kernel(*values):
        with pto.vecscope() if any(map(is_scope, ancestors(op))) else nullcontext():
            body(*values)

    # Whether it is legal in a place like its own is not in question here.
    with suppress(ptoc.InputError) if spec.place_checks else nullcontext():
        pto.build(kernel, op.operand_types)
    return made[0]


@needs_shared
def test_one_op_of_each_name_in_the_corpus_is_rebuilt_alike():
    wanted = {name for name, spec in SPECS.items() if name.startswith("pto.") and not spec.region}
    count = 0
    for path in sorted(SHARED.glob("corpus/*/lowered.mlir")):
        if wanted.isdisjoint(re.findall(r"pto\.[\w.]+", path.read_text())):
            continue
        for op in ptoc.parse(path).walk():
            if op.name in wanted and isinstance(op, TableOp):
                wanted.remove(op.name)
                new = rebuilt(op)
                assert (new.name, new.properties) == (op.name, op.properties)
                assert (new.operand_types, new.result_types) == (op.operand_types, op.result_types)
                count += 1
    assert count > 100


def test_several_results_and_properties_by_position():
    def formula(a, b):
        low, high = ops.vintlv(a, b)
        return ops.vsel(low, high, ops.vcmps(low, 31, ops.pset_b32("PAT_ALL"), "lt"))

    a, b = np.arange(64, dtype=np.int32), np.arange(64, dtype=np.int32) + 100
    low, high = np.stack([a, b], axis=1).reshape(2, 64)
    np.testing.assert_array_equal(on_vectors(formula, a, b), np.where(low < 31, low, high))


def test_post_update_gives_the_next_pointer():
    @pto.kernel
    def kernel():
        with pto.vecscope():
            vector, after = ops.vlds(pto.alloc(pto.f16, 256), 128, post_update=True)
            assert (vector.lanes, after.space, after.element) == (128, "ub", pto.f16)

    assert names_in(kernel)[-1] == "pto.vlds"


def test_variadic_and_optional_operands():
    @pto.kernel
    def kernel(x: Annotated[pto.Pointer, pto.f16], n: Annotated[pto.Scalar, pto.i32]):
        loops = {"loop_counts": [n], "loop_src_strides": [512], "loop_dst_strides": [256]}
        ops.mte_gm_ub(x, pto.alloc(pto.f16, 512), 0, 64, 2, 64, 64, **loops)

    (copy,) = [op for op in ptoc.parse(print_module(kernel)).walk() if op.name == "pto.mte_gm_ub"]
    assert (len(copy.loop_counts), copy.pad_value) == (1, None)


def test_a_strict_vecscope_has_its_own_constants():
    @pto.kernel
    def kernel():
        with ops.strict_vecscope([pto.alloc(pto.f32, 64)]) as (ub,):
            ub.store(pto.full(0, pto.f32))

    (scope,) = [op for op in kernel.walk() if op.name == "pto.strict_vecscope"]
    assert sum(op.name == "arith.constant" for op in scope.walk()) == 2


def test_a_mixed_kernel_has_sections():
    @pto.kernel(kind="mixed", name="both")
    def kernel():
        with ops.section_cube():
            ops.barrier("PIPE_M")
        with ops.section_vector():
            ops.barrier(pipe="PIPE_MTE2")

    assert names_in(kernel)[::2] == ["pto.section.cube", "pto.section.vector"]
    assert "pto.kernel_kind" not in kernel.attributes
    assert "@both()" in print_module(kernel)


def test_a_simt_launch_takes_a_python_function():
    def thread(ub):
        number = ops.get_tid_x()
        ops.store(ub, number, number)

    @pto.kernel
    def kernel():
        ops.simt_launch(32, 1, 1, [pto.alloc(pto.i32, 32)], callee=thread)

    assert names_in(kernel) == ["pto.get_tid_x", "pto.store", "pto.castptr", "pto.simt_launch"]


def test_annotations_may_name_the_locals_of_a_factory():
    def make(element):
        @pto.kernel
        def kernel(x: Annotated[pto.Pointer, element], y: pto.ptr("hif8", "ub")):
            pass

        return kernel

    assert "(%x: !pto.ptr<bf16, gm>, %y: !pto.ptr<!pto.hif8, ub>)" in print_module(make(pto.bf16))


def test_buffers_are_aligned_and_apart():
    @pto.kernel
    def kernel():
        for count, space in [(3, "ub"), (3, "l0a"), (9, "ub"), (1, "l0a"), (1, "ub")]:
            pto.alloc(pto.f32, count, space=space)

    casts = [op for op in kernel.walk() if op.name == "pto.castptr"]
    assert [cast.input.owner.value.value.data for cast in casts] == [0, 0, 32, 512, 96]


def test_a_size_that_is_a_narrow_numpy_integer_does_not_wrap():
    @pto.kernel
    def kernel():
        pto.alloc(pto.f32, np.int16(16384))
        pto.alloc(pto.f32, 1)

    casts = [op for op in kernel.walk() if op.name == "pto.castptr"]
    assert [cast.input.owner.value.value.data for cast in casts] == [0, 65536]


@pytest.mark.parametrize("flag", [True, False, 1, 0, np.int8(1), np.int8(0), None])
def test_a_flag_is_set_only_by_a_true_value(flag):
    @pto.kernel(kind="cube")
    def kernel():
        buffers = [pto.alloc(pto.f32, 256, space=space) for space in ("l0a", "l0b", "l0c")]
        ops.mad(*buffers, 16, 16, 16, disable_gemv=flag)

    assert ("disable_gemv" in print_module(kernel)) == bool(flag)
