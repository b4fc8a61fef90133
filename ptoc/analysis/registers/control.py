"""Whether the CTRL register, which says what saturates, may have been changed.

%old = pto.get_ctrl
%new = pto.sbitset1 %old, %c53    # after `set_ctrl %new`, integer sums saturate
"""

from enum import IntEnum, auto
from functools import cached_property

from xdsl.dialects.builtin import SymbolRefAttr
from xdsl.ir import Operation, SSAValue

from ptoc.analysis.structure import ancestors, constant_int, definition, walk
from ptoc.dialects.build import text_of
from ptoc.dialects.interfaces import sets_ctrl
from ptoc.dialects.loops import is_loop, is_scope
from ptoc.semantics.control import FLOATS_OVERFLOW, SATURATION_BITS, has_sat_cast
from ptoc.semantics.kinds import Semantics

_HARMLESS = FLOATS_OVERFLOW
"""With the saturation bits like this, every op does what its properties say."""
_DEEPEST_CALL = 8


class Ctrl(IntEnum):
    DEFAULT = auto()
    """Arithmetic does not saturate, and casts do as they say."""
    FIXED = auto()
    """Unknown, but the same throughout."""
    VARYING = auto()

    def spares(self, op: Semantics | None) -> bool:
        """Whether `op` is sure to do what its properties say."""
        return self is Ctrl.DEFAULT or (op is not None and not op.reads_ctrl)


class CtrlStates:
    """The state of CTRL in each part of the module around `root`, until that is edited."""

    def __init__(self, root: Operation) -> None:
        self._module = [root, *ancestors(root)][-1]
        self._writers: dict[Operation | None, list[Operation]] = {}
        self._callers: dict[str, list[Operation]] = {}
        self._starts: dict[tuple[Operation, bool], bool] = {}
        for op in filter(_may_matter, walk(self._module)):
            if sets_ctrl(op):
                self._writers.setdefault(_function_of(op), []).append(op)
            for each in (*op.properties.values(), *op.attributes.values()):
                if isinstance(each, SymbolRefAttr):
                    self._callers.setdefault(each.root_reference.data, []).append(op)

    @property
    def is_always_default(self) -> bool:
        return not (self._writers or self._callers)

    def within(self, root: Operation) -> Ctrl:
        function = _function_of(root)
        writers = self._writers.get(function, [])
        if root.name == "builtin.module":
            return Ctrl.DEFAULT if self.is_always_default else Ctrl.VARYING
        inside = [op for op in writers if root.is_ancestor(op)]
        if all(map(self._is_harmless, inside)) and self._is_default_at(root):
            return Ctrl.DEFAULT
        return Ctrl.VARYING if inside else Ctrl.FIXED

    def _is_default_at(self, op: Operation, depth: int = 0, has_cast: bool = False) -> bool:
        function = _function_of(op)
        writers = self._writers.get(function, [])
        if any(not self._is_harmless(each) and _may_precede(each, op) for each in writers):
            return False
        return function is None or self._starts_default(function, depth, has_cast)

    def _starts_default(self, function: Operation, depth: int, has_cast: bool) -> bool:
        """`has_cast`: a callee needs bit 60 clear, which `ptoas` sees to only in the kernel."""
        if not (callers := self._callers.get(text_of(function, "sym_name") or "")):
            return not has_cast or has_sat_cast(function)
        key = function, has_cast or has_sat_cast(function)
        if key not in self._starts:
            self._starts[key] = False  # The answer for a function that calls itself.
            self._starts[key] = depth < _DEEPEST_CALL and all(
                call.name == "func.call" and self._is_default_at(call, depth + 1, key[1])
                for call in callers
            )
        return self._starts[key]

    def _is_harmless(self, writer: Operation) -> bool:
        """Whether the default state is still the default after it."""
        if writer.name == "pto.set_ctrl":
            return _harmless_bits(writer.operands[0]) & SATURATION_BITS == SATURATION_BITS
        return writer.name == "func.call" and writer in self._harmless_calls

    @cached_property
    def _harmless_calls(self) -> set[Operation]:
        """Those of a function that has a body, and writes nothing to CTRL."""
        functions = [op for op in walk(self._module) if op.name == "func.func"]
        doubtful = {
            text_of(each, "sym_name")
            for each in functions
            if each in self._writers or not each.regions[0].blocks
        }
        return {op for name, calls in self._callers.items() if name not in doubtful for op in calls}


class _IsAlwaysDefault:
    """No built-in pass makes it false, so the analysis manager keeps it through their edits."""

    is_lasting = True

    def __call__(self, module: Operation) -> bool:
        return CtrlStates(module).is_always_default


is_always_default = _IsAlwaysDefault()


def _may_matter(op: Operation) -> bool:
    return op.name == "pto.simt_launch" or sets_ctrl(op)


def _function_of(op: Operation) -> Operation | None:
    return next((each for each in (op, *ancestors(op)) if each.name == "func.func"), None)


def _may_precede(first: Operation, second: Operation) -> bool:
    """False only if `first` comes later in a block that runs once."""
    outer = {each.parent: each for each in (second, *ancestors(second))}
    own = next(each for each in (first, *ancestors(first)) if each.parent in outer)
    other, block = outer[own.parent], own.parent
    if block is None or (own is other and own is not second):
        return True
    if block.get_operation_index(own) < block.get_operation_index(other):
        return True
    return not all(_runs_body_once(each) for each in ancestors(own))


def _runs_body_once(op: Operation) -> bool:
    is_known = is_scope(op) or op.name.startswith(("builtin.", "func.", "scf.if", "pto.section."))
    return is_known and not is_loop(op) and all(len(r.blocks) < 2 for r in op.regions)


def _harmless_bits(word: SSAValue) -> int:
    """The bits of a new CTRL that are as `get_ctrl` gave them, or as in `_HARMLESS`."""
    settled = harmless = 0
    while (op := definition(word)) is not None:
        if op.name == "pto.get_ctrl":
            return harmless | ~settled
        if (constant := constant_int(word)) is not None:
            return harmless | ~settled & ~(constant ^ _HARMLESS)
        if len(op.operands) != 2 or (number := constant_int(op.operands[1])) is None:
            break
        forced = {
            "pto.sbitset0": (1 << number % 64, 0),
            "pto.sbitset1": (1 << number % 64, -1),
            "arith.andi": (~number, 0),
            "arith.ori": (number, -1),
        }
        if op.name not in forced:
            break
        bits, value = forced[op.name]
        harmless |= bits & ~settled & ~(value ^ _HARMLESS)
        settled, word = settled | bits, op.operands[0]
    return harmless
