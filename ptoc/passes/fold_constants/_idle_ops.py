"""Clamps, wraps, comparisons and saturation that the ranges of their operands make idle."""

from xdsl.ir import Operation, SSAValue

from ptoc.analysis.cells import vector_element
from ptoc.analysis.knowledge import Knowledge
from ptoc.analysis.ranges import Range, Ranges, whole_range
from ptoc.analysis.structure import definition, walk
from ptoc.dialects.build import why_illegal
from ptoc.dialects.interfaces import vector_form
from ptoc.dialects.pto.types import MaskType
from ptoc.rewrite.editor import Editor
from ptoc.rewrite.edits import Inserter
from ptoc.semantics.describe import describe, properties_of
from ptoc.semantics.kinds import Lanewise

_CANDIDATES = ("vmax", "vmin", "vabs", "vand", "vcmp")


def drop_idle_ops(known: Knowledge, editor: Editor) -> None:
    """Every replacement is equal in all lanes, so the ranges stay true throughout."""
    ops = [op for op in walk(known.root) if vector_form(op) in _CANDIDATES or _saturates(op)]
    ranges = Ranges(known) if ops else None
    for op in ops:
        if ranges is None or op.parent is None or not isinstance(describe(op), Lanewise):
            continue
        mark, inserter = editor.mark(), editor.before(op)
        if op.name == "pto.vcvt":
            found = _simpler_cast(op, ranges, known, inserter)
        elif vector_form(op) == "vcmp":
            found = _settled_comparison(op, ranges, inserter)
        else:
            found = _unchanged_operand(op, ranges) if known.ctrl.spares(describe(op)) else None
        if found is not None:
            editor.remark(op, f"simplified {op.name}, given the range of its operands")
            editor.replace(op.results[0], found)
            editor.remove_unused([op])
            editor.keep(mark)


def _saturates(op: Operation) -> bool:
    """From one integer type to another."""
    if op.name != "pto.vcvt" or ("sat", "SAT") not in properties_of(op):
        return False
    elements = (vector_element(value) for value in (op.operands[0], op.results[0]))
    return all(element and element.integer for element in elements)


def _unchanged_operand(op: Operation, ranges: Ranges) -> SSAValue | None:
    name, element = vector_form(op), vector_element(op.operands[0])
    if element is None or not ranges.is_everywhere(op):
        return None
    is_integer = element.integer is not None
    if name == "vabs":
        found = ranges.of(op.operands[0])
        # Zero may be -0.0, and a NaN's sign is for a later bitcast to see.
        idle = found.low >= 0 if is_integer else found.low > 0 and not found.nan
        return op.operands[0] if idle else None
    for position in range(1 + (vector_element(op.operands[1]) is not None)):
        kept, other = (ranges.of_operand(op, at) for at in (position, 1 - position))
        if name == "vand":
            low_bits = is_integer and other.low == other.high and _is_low_bits(int(other.low))
            idle = low_bits and kept.within(Range(0, other.low))
        else:
            below, above = (other.high, kept.low) if name == "vmax" else (kept.high, other.low)
            idle = not other.nan and (
                below < above or (below == above and bool(is_integer or below))
            )
        if idle:
            return op.operands[position]
    return None


def _is_low_bits(number: int) -> bool:
    return number >= 0 and not number & (number + 1)


def _settled_comparison(op: Operation, ranges: Ranges, inserter: Inserter) -> SSAValue | None:
    a, b = ranges.of_operand(op, 0), ranges.of_operand(op, 1)
    mode, type_ = str(dict(properties_of(op))["cmp_mode"]), op.results[0].type
    if mode in ("gt", "ge"):
        a, b, mode = b, a, mode.replace("g", "l")
    apart = a.high < b.low or b.high < a.low
    never = {"lt": a.low >= b.high, "le": a.low > b.high, "eq": apart, "ne": False}[mode]
    always = {"lt": a.high < b.low, "le": a.high <= b.low, "eq": False, "ne": apart}[mode]
    always = always and not (a.nan or b.nan) and ranges.is_everywhere(op)
    if not (never or always) or not isinstance(type_, MaskType):
        return None
    return inserter.uniform_mask(type_.width, active=not never)


def _simpler_cast(
    op: Operation, ranges: Ranges, known: Knowledge, inserter: Inserter
) -> SSAValue | None:
    """A cast that cannot overflow need not saturate, and one that saturates needs no clamp."""
    source, semantics, target = op.operands[0], describe(op), vector_element(op.results[0])
    assert target is not None and isinstance(semantics, Lanewise)
    limits = whole_range(target)
    properties = {key: str(value) for key, value in properties_of(op)}
    wrapping = {**properties, "sat": "NOSAT"}
    if known.ctrl.spares(semantics) and (bare := _without_clamp(source, limits, ranges)):
        return inserter.pto(op.name, [bare, op.operands[1]], op.result_types, **properties)[0]
    if ranges.of(source).within(limits) and not why_illegal(
        op.name, tuple(op.operand_types), op.result_types, **wrapping
    ):
        return inserter.pto(op.name, op.operands, op.result_types, **wrapping)[0]
    return None


def _without_clamp(value: SSAValue, limits: Range, ranges: Ranges) -> SSAValue | None:
    """What `value` clamps, if that clamp is no tighter than `limits`."""
    bare = None
    while (clamp := definition(value)) and vector_form(clamp) in ("vmax", "vmin"):
        bound = ranges.of_operand(clamp, 1)
        loose = (
            bound.high <= limits.low if vector_form(clamp) == "vmax" else bound.low >= limits.high
        )
        if not (loose and ranges.is_everywhere(clamp) and value.has_one_use()):
            break
        bare = value = clamp.operands[0]
    return bare
