"""Measures how many single-op mutants `ptoc.verify` catches, given only the two kernels.

A mutant counts if the case's own data exposes it: it is well-formed, and fails the case's checks.
"""

import argparse
import sys
import time
from collections import Counter
from collections.abc import Callable, Iterator
from pathlib import Path
from random import Random
from typing import NamedTuple

from xdsl.dialects.builtin import FloatAttr, IntegerAttr, ModuleOp, StringAttr
from xdsl.ir import Attribute, Operation, SSAValue
from xdsl.rewriter import InsertPoint, Rewriter

import ptoc
from ptoc.analysis.structure import walk
from ptoc.dialects.api import verify_module
from ptoc.dialects.build import create, text_of
from ptoc.dialects.interfaces import is_pure
from ptoc.dialects.location import location_of
from ptoc.dialects.pto.types import MaskType
from ptoc.interpreter.hazards.findings import Fault, UnsupportedError
from ptoc.semantics.elements import signed, wrap
from ptoc.semantics.flags import Barrier, Flag, sync_of
from tests.cases import check_case
from tests.shared_data import SHARED

_LEAST_SHARE_CAUGHT = 0.95
"""Below this, the exit status is 1."""

_CHOICES = {
    "part": ("P0 P1 P2 P3", "EVEN ODD", "LOWER HIGHER"),
    "sat": ("SAT NOSAT",),
    "pattern": ("PAT_ALL PAT_ALLF PAT_H PAT_Q PAT_M4 PAT_VL1 PAT_VL8 PAT_VL32 PAT_VL64",),
    "rnd": ("R A F C Z",),
    "cmp_mode": ("lt le gt ge eq ne",),
}
_KIND_OF_PROPERTY = {"pattern": "mask", "rnd": "opcode", "cmp_mode": "opcode"}
_OPCODES = (
    "pto.vadd pto.vsub pto.vmul pto.vdiv pto.vmax pto.vmin pto.vand pto.vor pto.vxor",
    "pto.vadds pto.vmuls pto.vmaxs pto.vmins",
    "pto.vabs pto.vneg pto.vexp pto.vrelu pto.vsqrt",
    "pto.vshl pto.vshr",
    "pto.vshls pto.vshrs",
    "pto.vcadd pto.vcmax pto.vcmin pto.vcgadd pto.vcgmax pto.vcgmin",
    "pto.vintlv pto.vdintlv",
    "pto.vzunpack pto.vsunpack",
    "pto.dhistv2 pto.chistv2",
    "pto.pand pto.por pto.pxor",
    *(f"pto.pintlv_b{bits} pto.pdintlv_b{bits}" for bits in (8, 16, 32)),
)


class Mutation(NamedTuple):
    kind: str
    position: int
    """Of the op, in program order."""
    change: str
    apply: Callable[[Operation], None]


def _alternatives(word: str | None, families: tuple[str, ...]) -> list[str]:
    family = next((family.split() for family in families if word in family.split()), [])
    return [other for other in family if other != word]


def _set_property(key: str, value: Attribute) -> Callable[[Operation], None]:
    return lambda op: op.properties.update({key: value})


def _rename(name: str) -> Callable[[Operation], None]:
    return lambda op: Rewriter.replace_op(op, create(name, op.operands, op.result_types))


def _swap(first: int, second: int) -> Callable[[Operation], None]:
    def apply(op: Operation) -> None:
        op.operands[first], op.operands[second] = op.operands[second], op.operands[first]

    return apply


def _mask_by(index: int, pattern: str) -> Callable[[Operation], None]:
    def apply(op: Operation) -> None:
        type_ = op.operands[index].type
        assert isinstance(type_, MaskType)
        mask = create(f"pto.pset_b{8 * type_.width}", [], [type_], pattern=pattern)
        Rewriter.insert_op(mask, InsertPoint.before(op))
        op.operands[index] = mask.results[0]

    return apply


def _move_down(op: Operation) -> None:
    later = op.next_op
    while later is not None and later.next_op is not None and is_pure(later):
        later = later.next_op
    if later is not None and later.next_op is not None:
        op.detach()
        Rewriter.insert_op(op, InsertPoint.after(later))


def _nearby(value: Attribute) -> list[Attribute]:
    if isinstance(value, FloatAttr):
        number = value.value.data
        return [FloatAttr(other, value.type) for other in (number + 1, number / 2, -number)]
    assert isinstance(value, IntegerAttr)
    whole = value.value.data
    others = {signed(wrap(n, value.type), value.type) for n in (whole + 1, whole - 1, 2 * whole, 0)}
    return [IntegerAttr(other, value.type) for other in sorted(others - {whole})]


def _swappable(op: Operation, first: SSAValue, second: SSAValue) -> bool:
    return first is not second and first.type == second.type and "copy" not in op.name


def _changes(op: Operation) -> Iterator[tuple[str, str, Callable[[Operation], None]]]:
    for key, families in _CHOICES.items():
        for word in _alternatives(text_of(op, key) if key in op.properties else None, families):
            kind = _KIND_OF_PROPERTY.get(key, key)
            yield kind, f"{key} = {word}", _set_property(key, StringAttr(word))
    for name in _alternatives(op.name, _OPCODES):
        yield "opcode", name, _rename(name)
    if op.name == "arith.constant":
        for value in _nearby(op.properties["value"]):
            yield "constant", str(value), _set_property("value", value)
    if isinstance(sync_of(op), Flag | Barrier) or op.name == "pto.mem_bar":
        yield "order", "deleted", Rewriter.erase_op
        yield "order", "moved past the next access", _move_down
    for index, operand in enumerate(op.operands):
        if isinstance(operand.type, MaskType) and op.name.startswith("pto."):
            for pattern in ("PAT_ALL", "PAT_H", "PAT_M4", "PAT_VL1"):
                yield "mask", f"operand {index} = {pattern}", _mask_by(index, pattern)
        if index and _swappable(op, op.operands[index - 1], operand):
            yield "operand order", f"operands {index - 1} and {index}", _swap(index - 1, index)


def mutations(module: ModuleOp) -> list[Mutation]:
    return [
        Mutation(kind, position, change, apply)
        for position, op in enumerate(walk(module))
        for kind, change, apply in _changes(op)
    ]


def mutate(module: ModuleOp, mutation: Mutation) -> ModuleOp | None:
    """None if PTOAS would refuse the result."""
    mutant = module.clone()
    mutation.apply(walk(mutant)[mutation.position])
    try:
        verify_module(mutant)
    except ptoc.Error:
        return None
    return mutant


def _is_exposed(folder: Path, mutant: ModuleOp) -> bool:
    try:
        check_case(folder, mutant, step_limit=200_000)
    except UnsupportedError:
        return False
    except (AssertionError, Fault):
        return True
    return False


def sample(module: ModuleOp, per_kind: int, random: Random) -> Iterator[Mutation]:
    by_kind: dict[str, list[Mutation]] = {}
    for mutation in mutations(module):
        by_kind.setdefault(mutation.kind, []).append(mutation)
    for candidates in by_kind.values():
        yield from random.sample(candidates, min(per_kind, len(candidates)))


def main(argv: list[str] | None = None) -> int:
    parser = argparse.ArgumentParser(prog="python -m tools.mutants", description=__doc__)
    parser.add_argument("cases", nargs="*", type=Path, help="default: dead-parts and vmi--* cases")
    parser.add_argument("--per-kind", type=int, default=3, help="mutants of each kind in a case")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--prove", action="store_true", help="ask ptoc.prove, which must catch all")
    options = parser.parse_args(argv)
    check, least = (ptoc.prove, 1) if options.prove else (ptoc.verify, _LEAST_SHARE_CAUGHT)
    patterns = ("dead-parts/*/", "corpus/vmi--*/")
    folders = options.cases or sorted(path for each in patterns for path in SHARED.glob(each))
    if not folders:
        parser.error(f"there are no cases in {SHARED}; name some")
    exposed: Counter[str] = Counter()
    caught: Counter[str] = Counter()
    tried, started = 0, time.process_time()
    for folder in folders:
        module = ptoc.parse(folder / "lowered.mlir")
        check_case(folder, module)
        for mutation in sample(module, options.per_kind, Random(f"{options.seed} {folder.name}")):
            mutant = mutate(module, mutation)
            tried += mutant is not None
            if mutant is None or not _is_exposed(folder, mutant):
                continue
            exposed[mutation.kind] += 1
            if check(module, mutant):
                place = location_of(walk(module)[mutation.position])
                print(f"missed: {place}: {mutation.change}", flush=True)
            else:
                caught[mutation.kind] += 1
    for kind in sorted(exposed):
        print(f"{kind:14} {caught[kind]:5} of {exposed[kind]}")
    print(
        f"caught {caught.total()} of {exposed.total()} exposed mutants, of {tried} in "
        f"{len(folders)} cases; {time.process_time() - started:.0f} CPU seconds"
    )
    return 0 if exposed and caught.total() >= least * exposed.total() else 1


if __name__ == "__main__":
    sys.exit(main())
