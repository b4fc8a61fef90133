"""One launch's inputs, saved so that `ptoc run --case` can replay them.

The file is a .npz archive. `case` is JSON, and names the arrays that hold the buffers and the UB.
"""

import io
import json
import os
import zipfile
from dataclasses import dataclass
from typing import Any

import numpy as np

from ptoc.interpreter.arrays import MOST_BYTES, bytes_of, decode_npy
from ptoc.semantics.floats import Array
from ptoc.support.diagnostics import Location
from ptoc.support.errors import InputError
from ptoc.support.files import write_atomically
from ptoc.support.text import read_bytes

_VERSION = 1


@dataclass(frozen=True, eq=False)
class Case:
    kernel: str
    blocks: int
    args: tuple[Array | int | float, ...]
    ub: Array | None = None
    """What every UB holds at launch, if not zeros."""


def save_case(case: Case, path: str | os.PathLike[str]) -> None:
    arrays: dict[str, Any] = {} if case.ub is None else {"ub": case.ub}
    names: dict[int, str] = {}
    args = []
    for position, arg in enumerate(case.args):
        if isinstance(arg, np.ndarray):
            name = names.setdefault(id(arg), f"arg{position}")
            arrays[name] = arg
            args.append({"buffer": name})
        else:
            args.append({"scalar": np.asarray(arg).item()})
    header = {"version": _VERSION, "kernel": case.kernel, "blocks": case.blocks, "args": args}
    content = io.BytesIO()
    np.savez_compressed(
        content, case=np.frombuffer(json.dumps(header).encode(), np.uint8), **arrays
    )
    write_atomically(path, content.getvalue())


def load_case(path: str | os.PathLike[str]) -> Case:
    name = os.fspath(path)
    arrays = _read_archive(name)
    try:
        header = json.loads(arrays["case"].tobytes())
        if header["version"] > _VERSION:
            message = (
                f"the case has format version {header['version']}, and this ptoc reads up to "
                f"{_VERSION}; upgrade ptoc"
            )
            raise InputError(message, Location(name))
        args = (
            arrays[arg["buffer"]] if "buffer" in arg else arg["scalar"] for arg in header["args"]
        )
        ub = bytes_of(arrays["ub"]) if "ub" in arrays else None
        return Case(str(header["kernel"]), header["blocks"], tuple(args), ub)
    except (KeyError, TypeError, ValueError, RecursionError):
        raise _not_a_case(name) from None


def _read_archive(name: str) -> dict[str, Array]:
    data = read_bytes(name, MOST_BYTES)
    try:
        with zipfile.ZipFile(io.BytesIO(data)) as archive:
            fits = sum(member.file_size for member in archive.infolist()) <= MOST_BYTES
            members = {each: archive.read(each) for each in archive.namelist() if fits}
    # A damaged archive raises errors of zipfile, of each decompressor, and of struct.
    except Exception:
        raise _not_a_case(name) from None
    return {key.removesuffix(".npy"): decode_npy(data, name) for key, data in members.items()}


def _not_a_case(name: str) -> InputError:
    return InputError(
        "this is not a case that 'ptoc verify' saved, or it is damaged", Location(name)
    )
