"""xDSL's printer, made to keep names and to lay text out exactly as MLIR does."""

from collections.abc import Mapping
from functools import lru_cache
from typing import Any

from xdsl.dialects.builtin import (
    AnyFloat,
    ArrayAttr,
    DenseIntOrFPElementsAttr,
    FloatAttr,
    IntegerAttr,
    ModuleOp,
    UnregisteredOp,
    f64,
    i64,
)
from xdsl.ir import Attribute, Block, Operation, Region, SSAValue
from xdsl.printer import Printer

from ptoc.dialects.context import UNKNOWN_FORM
from ptoc.dialects.host.dense import format_dense
from ptoc.dialects.host.floats import format_float
from ptoc.dialects.host.forms import mlir_properties
from ptoc.dialects.host.syntax import PRINTERS, loses_attributes
from ptoc.dialects.location import loc_text, spelling_of
from ptoc.dialects.names import Namer, result_groups


class _TextPrinter(Printer):
    def __init__(self, *, generic: bool = False) -> None:
        super().__init__(print_generic_format=generic)
        self._pieces: list[str] = []

    def text(self) -> str:
        return "".join(self._pieces)

    def print_string(self, text: str, *, indent: int | None = None) -> None:
        if "\n" in text:
            text = text.replace("\n", "\n" + "  " * (self._indent if indent is None else indent))
        self._pieces.append(text)

    def _print_new_line(self, indent: int | None = None, print_message: bool = True) -> None:
        self.print_string("\n", indent=indent)

    def print_attribute(self, attribute: Attribute) -> None:
        if isinstance(attribute, ArrayAttr):
            with self.in_square_brackets():
                self.print_list(attribute.data, self._print_array_element)
        elif isinstance(attribute, DenseIntOrFPElementsAttr) and (text := format_dense(attribute)):
            self.print_string(f"dense<{text}> : {attribute.type}")
        else:
            super().print_attribute(attribute)

    def _print_array_element(self, element: Attribute) -> None:
        text = _attribute_text(element)
        implied = isinstance(element, IntegerAttr | FloatAttr) and element.type in (i64, f64)
        self.print_string(text.partition(" : ")[0] if implied and text[:2] != "0x" else text)

    def print_float(self, value: float, type: AnyFloat) -> None:
        self._pieces.append(format_float(value, type))

    def print_attr_dict(self, attr_dict: Mapping[str, Attribute]) -> None:
        super().print_attr_dict(dict(sorted(attr_dict.items())))


@lru_cache(maxsize=1 << 12)
def _attribute_text(attribute: Attribute) -> str:
    printer = _TextPrinter()
    printer.print_attribute(attribute)
    return printer.text()


class SourcePrinter(_TextPrinter):
    """Prints one op with all that is in it, and changes none of it."""

    def __init__(self, root: Operation, *, generic: bool = False, debug_info: bool = False) -> None:
        super().__init__(generic=generic)
        self._debug_info = debug_info
        self._namer = Namer(root)
        self._scopes: list[list[str]] = [[]]

    def print_attribute(self, attribute: Attribute) -> None:
        self._pieces.append(_attribute_text(attribute))

    # Names. One is visible from its definition to the end of its region.

    def print_ssa_value(self, value: SSAValue) -> str:
        if value not in self._ssa_values:
            self._name_early(value)
        name = self._ssa_values[value]
        self._pieces.append(f"%{name}")
        return name

    def _name_early(self, value: SSAValue) -> None:
        """Names a block argument, or a result that is used above its definition."""
        if isinstance(value.owner, Operation):
            self._name_results(value.owner)
        else:
            self._ssa_values[value] = self._claim(value)

    def _claim(self, value: SSAValue) -> str:
        name = self._namer.choose(value)
        self._namer.visible.add(name)
        self._scopes[-1].append(name)
        return name

    def _name_results(self, op: Operation) -> None:
        for group in [op.results] if len(op.results) == 1 else result_groups(op):
            name = self._claim(group[0])
            for index, result in enumerate(group):
                self._ssa_values[result] = f"{name}#{index}" if len(group) > 1 else name

    def _print_results(self, op: Operation) -> None:
        if not op.results:
            return
        if op.results[0] not in self._ssa_values:
            self._name_results(op)
        sizes: dict[str, int] = {}
        for result in op.results:
            name = self._ssa_values[result].partition("#")[0]
            sizes[name] = sizes.get(name, 0) + 1
        names = (f"%{name}:{size}" if size > 1 else f"%{name}" for name, size in sizes.items())
        self._pieces.append(", ".join(names) + " = ")

    def _leave_scope(self) -> None:
        self._namer.visible.difference_update(self._scopes.pop())

    def print_region(self, region: Region, *arguments: Any, **options: Any) -> None:
        self._scopes.append([])
        super().print_region(region, *arguments, **options)
        self._leave_scope()
        # The arguments that the op printed ahead of the region end with it too.
        self._leave_scope()
        self._scopes.append([])

    # Ops.

    def print_op(self, op: Operation) -> None:
        self._print_without_loc(op)
        if self._debug_info:
            self._pieces.append(f" {loc_text(op)}")

    def _print_without_loc(self, op: Operation) -> None:
        self._print_results(op)
        if not op.regions:
            self._print_name_and_rest(op)
            return
        outer_namer = self._namer
        if op.name == "func.func":
            self._namer = Namer(op)
            self._namer.visible.update(outer_namer.visible)
        # An op's results are not yet defined inside its regions, so their names are free there.
        own = {self._ssa_values[result].partition("#")[0] for result in op.results}
        self._namer.visible -= own
        self._scopes.append([])
        self._print_name_and_rest(op)
        self._leave_scope()
        self._namer = outer_namer
        self._namer.visible |= own

    def _print_name_and_rest(self, op: Operation) -> None:
        written = spelling.as_written(op) if (spelling := spelling_of(op)) else None
        if written and self.print_generic_format:
            self._print_generic(op, written)
            return
        if written:
            self._pieces.append(written.name)
            written.syntax.print(self, written)
            return
        if self.print_generic_format or type(op).print is Operation.print or loses_attributes(op):
            self._print_generic(op)
            return
        self._pieces.append(_short_name(op))
        if op.name in PRINTERS:
            PRINTERS[op.name](self, op)
        else:
            op.print(self)

    def _print_generic(self, op: Operation, written: Operation | None = None) -> None:
        self.print_string_literal((written or op).name.removeprefix(UNKNOWN_FORM))
        self.print_operands(op.operands)
        if op.successors:
            with self.in_square_brackets():
                self.print_list(op.successors, self.print_block_name)
        self._print_op_properties(mlir_properties(written or op))
        self.print_regions(op.regions)
        hidden = ("op_name__",) if isinstance(op, UnregisteredOp) else ()
        self.print_op_attributes(op.attributes, reserved_attr_names=hidden)
        self.print_string(" : ")
        self.print_operation_type(op)

    def _populate_block_name(self, block: Block, block_index: int | None = None) -> None:
        region = block.parent
        if block_index is None and region is not None:
            block_index = region.get_block_index(block)
        self._blocks[block] = f"bb{block_index}"


def _short_name(op: Operation) -> str:
    """MLIR leaves out the dialect of an op that sits directly in an op of that dialect."""
    name = op.name
    if name == "builtin.module":
        return "module"
    if name.startswith("func.") and (parent := op.parent_op()) and parent.name == "func.func":
        return name.removeprefix("func.")
    return name


def print_module(module: ModuleOp, generic: bool = False, *, debug_info: bool = False) -> str:
    """The module as text that PTOAS reads, ending in a newline."""
    return print_op(module, generic, debug_info=debug_info) + "\n"


def print_op(op: Operation, generic: bool = False, *, debug_info: bool = False) -> str:
    """One op, with the names that its values have in the source."""
    printer = SourcePrinter(op, generic=generic, debug_info=debug_info)
    printer.print_op(op)
    return printer.text()
