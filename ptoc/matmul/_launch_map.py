"""Which kernel to launch for a shape: planned ahead, looked up in constant time."""

import json
import os
import zlib
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import asdict
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np

from ptoc.matmul.model.latency import legal_cycles
from ptoc.matmul.model.machine import Machine
from ptoc.matmul.model.problem import (
    Form,
    Groups,
    Problem,
    Shape,
    Stack,
    positive_integer,
    stack_of,
)
from ptoc.matmul.model.tiling import decode_key, encode_key
from ptoc.matmul.plans import Plan
from ptoc.matmul.search.batch import plan_keys
from ptoc.matmul.search.mesh import Pins, as_candidates
from ptoc.matmul.search.planner import default_tiling, make_pins
from ptoc.support.diagnostics import Location
from ptoc.support.documents import read_document
from ptoc.support.errors import InputError
from ptoc.support.files import write_atomically
from ptoc.support.progress import Progress
from ptoc.support.signatures import checks_types

_FORMAT = "ptoc-launch-map"
_VERSION = 2
_REMEMBERED_MISSES = 4096
_MAX_WORKERS = 1024

_Sizes = tuple[int, ...]
"""m, n and k, and then the size of a batch or the number of groups."""


class Dispatch(NamedTuple):
    """The kernel to launch. `hit` is False if the shape itself was never planned."""

    key: int
    hit: bool


class _Kernels:
    """The kernels of one form, and the shapes that were planned for them."""

    def __init__(self, form: Form, machine: Machine, shapes: Mapping[int, Sequence[_Sizes]]):
        self.form, self._machine, self._keys = form, machine, list(shapes)
        self._candidates = as_candidates(decode_key(key)[0] for key in shapes)
        self.hits: dict[_Sizes, Dispatch] = {}
        for key, sizes in shapes.items():
            self.hits.update(dict.fromkeys(sizes, Dispatch(key, hit=True)))
        self.miss = lru_cache(_REMEMBERED_MISSES)(self._best_key)

    def _best_key(self, problem: Problem) -> Dispatch:
        cycles = legal_cycles(problem, self._machine, self._candidates)
        if np.isinf(cycles.min()):
            raise InputError(f"no kernel in the map can run {problem}")
        return Dispatch(self._keys[cycles.argmin()], hit=False)


class LaunchMap:
    """Maps shapes to tiling keys, for one chip. Make one with `build` or `load`.

    A shape that is not in it gets the fastest legal kernel among those that are.
    """

    def __init__(self, machine: Machine, shapes: Mapping[int, Sequence[_Sizes]]) -> None:
        self._machine, self._shapes = machine, shapes
        by_form: dict[Form, dict[int, Sequence[_Sizes]]] = {}
        for key, sizes in shapes.items():
            by_form.setdefault(decode_key(key)[1], {})[key] = sizes
        self._kernels = [_Kernels(form, machine, keys) for form, keys in by_form.items()]
        self._kernels_for = lru_cache(256)(self._find_kernels)

    @classmethod
    @checks_types
    def build(
        cls,
        shapes: Iterable[Shape | tuple[int, int, int]],
        *,
        chip: str | os.PathLike[str] = "A5",
        cores: int | None = None,
        optimizations: Mapping[str, bool] | None = None,
        calibration: str | os.PathLike[str] | None = None,
        workers: int | None = None,
        progress: Progress | None = None,
    ) -> "LaunchMap":
        """Plans every shape, on `workers` processes: by default, one for each CPU."""
        # The rows of groups are data, so the first of several spreads stands for them all.
        entries: dict[tuple[Form, _Sizes], Problem] = {}
        for problem in map(_problem, shapes):
            entries.setdefault((problem.form, _entry(problem)), problem)
        problems = list(entries.values())
        if not problems:
            raise InputError("a launch map needs at least one shape")
        if workers is not None:
            workers = positive_integer("workers", workers, _MAX_WORKERS)
        machine = Machine.of(chip, cores, calibration)
        pins = make_pins(problems[0].form, optimizations=optimizations)
        # The default tiling runs any shape, so a miss always has a kernel.
        forms = dict.fromkeys(problem.form for problem in problems)
        table: dict[int, list[_Sizes]] = {encode_key(default_tiling(f), f): [] for f in forms}
        keys = plan_keys(problems, machine, pins, workers, progress)
        for problem, key in zip(problems, keys, strict=True):
            table.setdefault(key, []).append(_entry(problem))
        return cls(machine, table)

    @classmethod
    @checks_types
    def load(cls, path: str | os.PathLike[str]) -> "LaunchMap":
        document = read_document(path, _FORMAT, _VERSION, "launch map")
        place = Location(os.fspath(path))
        try:
            if document["checksum"] != _checksum(document["chip"], document["kernels"]):
                raise InputError("its contents do not match its checksum")
            machine = Machine.from_json(document["chip"], place)
            kernels = {int(key, 16): rows for key, rows in document["kernels"].items()}
            return cls(machine, {key: _read_entries(key, rows) for key, rows in kernels.items()})
        except InputError as error:
            reason = error.diagnostic.message
        except KeyError as error:
            reason = f"{error} is missing"
        except (TypeError, ValueError, AttributeError):
            reason = "an entry is malformed"
        raise InputError(f"the launch map is damaged: {reason}; build it again", place)

    @checks_types
    def save(self, path: str | os.PathLike[str]) -> None:
        """Writes the file whole or not at all."""
        chip = asdict(self._machine)
        kernels = {f"{key:#018x}": sizes for key, sizes in self._shapes.items()}
        head = {"format": _FORMAT, "version": _VERSION, "checksum": _checksum(chip, kernels)}
        lines = [
            f" {_json(name)}: {_json(value)}," for name, value in (head | {"chip": chip}).items()
        ]
        rows = ",\n".join(f'  "{key}": {_json(sizes)}' for key, sizes in kernels.items())
        write_atomically(path, "\n".join(["{", *lines, ' "kernels": {', rows, " }", "}\n"]))

    @property
    def chip(self) -> str:
        return self._machine.name

    @property
    def keys(self) -> tuple[int, ...]:
        """Every kernel that a lookup can return."""
        return tuple(self._shapes)

    def __len__(self) -> int:
        return sum(len(kernels.hits) for kernels in self._kernels)

    def __iter__(self) -> Iterator[Shape]:
        for kernels in self._kernels:
            for m, n, k, *count in kernels.hits:
                yield Problem(m, n, k, kernels.form, *count[:1]).shape  # type: ignore[arg-type]

    def lookup(
        self,
        m: int,
        n: int,
        k: int,
        *,
        dtype: str | None = None,
        out_dtype: str | None = None,
        transpose_a: bool = False,
        transpose_b: bool = False,
        bias: bool = False,
        batch: int = 1,
        groups: Groups = None,
        scales: str | None = None,
        nz_weights: bool = False,
    ) -> Dispatch:
        """The kernel for a shape. `dtype` defaults to the map's only one, or else to f16."""
        is_single = groups is None and type(batch) is int and batch == 1
        stack = Stack.SINGLE if is_single else stack_of(batch, groups)
        try:  # `checks_types` would take as long as a hit.
            kernels = self._kernels_for(
                dtype, out_dtype, transpose_a, transpose_b, bias, scales, nz_weights, stack
            )
            if is_single and (found := kernels.hits.get((m, n, k))):
                return found
        except TypeError:
            raise InputError("lookup takes whole numbers, names of types, True and False") from None
        problem = Problem.sized(kernels.form, m, n, k, batch, groups)
        return kernels.hits.get(_entry(problem)) or kernels.miss(problem)

    @checks_types
    def plan(
        self, m: int, n: int, k: int, *, key: int, batch: int = 1, groups: Groups = None
    ) -> Plan:
        """What the kernel `key` does with a shape: its modelled time, and its code."""
        if key not in self._shapes:
            raise InputError(f"the map has no kernel with the key {key!r}")
        tiling, form = decode_key(key)
        if stack_of(batch, groups) not in (Stack.SINGLE, form.stack):
            wanted = "a batch" if groups is None else "groups"
            raise InputError(f"the kernel {key:#018x} is for {form}, and does not take {wanted}")
        problem = Problem.sized(form, m, n, k, batch, groups)
        if np.isinf(legal_cycles(problem, self._machine, as_candidates([tiling]))).any():
            raise InputError(f"the kernel {key:#018x} cannot run {problem}")
        pins = Pins(tiling.tile, tiling.template, tiling.splits)
        return Plan(problem, self._machine, tiling, pins)

    def _find_kernels(self, dtype: str | None, *options: Any) -> _Kernels:
        types = {kernels.form.dtype for kernels in self._kernels}
        dtype = dtype or (types.pop() if len(types) == 1 else "f16")
        form = Form.of(dtype, *options)
        for kernels in self._kernels:
            if kernels.form == form:
                return kernels
        held = "; ".join(str(kernels.form) for kernels in self._kernels)
        raise InputError(f"the map has no kernel for {form}; it holds {held}")


def _problem(shape: Shape | tuple[int, int, int]) -> Problem:
    try:
        return Problem.of(shape if isinstance(shape, Shape) else Shape(*shape))
    except TypeError:
        raise InputError(f"a shape is a Shape or (m, n, k), not {shape!r}") from None


def _entry(problem: Problem) -> _Sizes:
    count = () if problem.form.stack is Stack.SINGLE else (problem.count,)
    return problem.m, problem.n, problem.k, *count


def _read_entries(key: int, rows: Sequence[Sequence[int]]) -> list[_Sizes]:
    length = 3 + (decode_key(key)[1].stack is not Stack.SINGLE)
    for row in rows:
        if len(row) != length or not all(type(size) is int and size > 0 for size in row):
            raise InputError(f"{row!r:.60} is not a shape")
    return list(map(tuple, rows))


def _json(value: Any) -> str:
    return json.dumps(value, separators=(",", ":"))


def _checksum(chip: Any, kernels: Any) -> str:
    """Of the values and not the text, so that a tool may indent the file or sort its keys."""
    text = json.dumps([chip, kernels], sort_keys=True)
    return f"{zlib.crc32(text.encode()):08x}"
