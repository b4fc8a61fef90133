"""Arrays as bytes, and in files: `.npy`, or raw."""

import io
import os

import numpy as np

from ptoc.semantics.floats import Array
from ptoc.support.diagnostics import Location
from ptoc.support.errors import InputError
from ptoc.support.files import write_atomically
from ptoc.support.text import read_bytes

MOST_BYTES = 1 << 31

_NPY_MAGIC = b"\x93NUMPY"


def bytes_of(array: Array) -> Array:
    """A view, if the array is contiguous."""
    return array.reshape(-1).view(np.uint8)


def read_array(path: str) -> Array:
    """A `.npy` file's array, or any other file's bytes."""
    data = read_bytes(path, MOST_BYTES)
    if path.lower().endswith(".npz"):
        raise InputError("a .npz file holds many arrays; give one .npy for each", Location(path))
    if path.lower().endswith(".npy") or data.startswith(_NPY_MAGIC):
        return decode_npy(data, path)
    return np.frombuffer(data, np.uint8).copy()


def decode_npy(data: bytes, path: str) -> Array:
    if not data.startswith(_NPY_MAGIC):
        message = "this is not a .npy file; if it holds raw bytes, name it .bin"
        raise InputError(message, Location(path))
    try:
        array = np.lib.format.read_array(io.BytesIO(data), allow_pickle=False)
    # NumPy lets through whatever parsing a damaged header raises.
    except Exception as error:
        reason = str(error).partition("\n")[0][:200]
        raise InputError(f"cannot read the array: {reason}", Location(path)) from None
    if array.dtype.kind in "SU":
        raise InputError("the array holds text, not numbers", Location(path))
    return np.array(array, order="C")


def write_array(path: str | os.PathLike[str], array: Array) -> None:
    """As `.npy` if the name ends so, and otherwise as raw little-endian bytes."""
    if not os.fspath(path).lower().endswith(".npy"):
        write_atomically(path, array.astype(array.dtype.newbyteorder("<")).tobytes())
        return
    content = io.BytesIO()
    np.save(content, array, allow_pickle=False)
    write_atomically(path, content.getvalue())
