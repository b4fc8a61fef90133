"""Builds and runs kernels of one vecscope."""

import numpy as np

import ptoc
from ptoc import frontend as pto
from ptoc.dialects.api import print_module

ELEMENTS = {
    "float16": "f16",
    "float32": "f32",
    "int8": "i8",
    "int16": "i16",
    "int32": "i32",
    "int64": "i64",
    "uint8": "ui8",
    "uint16": "ui16",
    "uint32": "ui32",
}


def element(dtype):
    return ELEMENTS[np.dtype(dtype).name]


def run(module, *arguments):
    """Runs the module as printed and read back, which is how ptoas gets it."""
    return ptoc.run(print_module(module), *arguments, strict=True)


def on_vectors(function, *inputs, dtype=None):
    """`function` of one register of each input, as an array of `dtype`."""
    dtype = np.dtype(dtype or inputs[0].dtype)
    arrays = [np.zeros(256 // dtype.itemsize, dtype), *inputs]

    def kernel(*pointers):
        buffers = [pto.alloc(element(array.dtype), array.size) for array in arrays]
        for pointer, buffer, array in zip(pointers[1:], buffers[1:], inputs, strict=True):
            pto.copy(pointer, buffer, array.size)
        pto.sync("MTE2", "V")
        with pto.vecscope():
            buffers[0].store(function(*(buffer.load() for buffer in buffers[1:])))
        pto.sync("V", "MTE3")
        pto.copy(buffers[0], pointers[0], arrays[0].size)

    run(pto.build(kernel, [pto.ptr(element(array.dtype)) for array in arrays]), *arrays)
    return arrays[0]


def on_scalars(function, types, dtype=np.int32):
    """A Python function that runs `function` as a kernel, and gives its result."""

    def kernel(out, *arguments):
        out[0] = function(*arguments).astype(out.element)

    module = ptoc.parse(print_module(pto.build(kernel, [pto.ptr(element(dtype)), *types])))

    def call(*numbers):
        out = np.zeros(1, dtype)
        ptoc.run(module, out, *numbers, strict=True)
        return out[0]

    return call
