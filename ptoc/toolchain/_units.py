"""Gives `--emit-vpto` the modules that an object build would compile, and joins the results.

An object build compiles each child module on its own, merged into its parent. `--emit-vpto` does
not, and the passes that insert synchronization then miss the nested functions, without a word.
"""

from collections.abc import Mapping
from dataclasses import dataclass, field

from ptoc.support.errors import InputError
from ptoc.toolchain._outline import Module, outline
from ptoc.toolchain.command_line import CommandLine, Option

OPT_OUT = "ptoc.skip"

_IMPORT, _RESERVE = "pto.import_reserved_buffer", "pto.reserve_buffer"


class OutOfScopeError(Exception):
    """The build is not one that ptoc takes part in. Nothing is wrong with it."""


@dataclass(frozen=True, eq=False)
class Unit:
    """What one run of `ptoas` lowers."""

    text: str
    """With its functions at the top level, and every line in its place."""
    module: Module
    """In the user's file."""
    number: int | None = None
    """Its place among several child modules, from 1."""

    def file_name(self, stem: str, suffix: str) -> str:
        return f"{stem}{suffix}" if self.number is None else f"{stem}-{self.number}{suffix}"

    def opted_out(self) -> list[str]:
        """The functions that are marked, or call a marked one, which `ptoas` may inline."""
        functions = self.module.functions()
        found = {name for name, words in functions.items() if OPT_OUT in words}
        symbols = {f"@{name}" for name in found}
        while callers := {name for name, words in functions.items() if words & symbols} - found:
            found |= callers
            symbols = {f"@{name}" for name in callers}
        return sorted(found)


@dataclass(frozen=True)
class Partition:
    text: str
    units: list[Unit]
    children: int = 0
    """How many child modules `ptoas` compiles apart and links; 0 if the file is one unit."""
    left_out: list[str] = field(default_factory=list)
    """Why each of the others is no unit."""

    def joined(self, optimized: Mapping[Unit, str]) -> str:
        """The input of the last run. A child that is not in `optimized` stays as it was written."""
        if not self.children:
            return optimized[self.units[0]]
        text = self.text
        for unit in (unit for unit in reversed(self.units) if unit in optimized):
            text = text[: unit.module.start] + as_child(optimized[unit]) + text[unit.module.end :]
        return text


def partition(text: str, command: CommandLine) -> Partition:
    if "vpto" not in f"{text} {command.value('pto-backend')}".lower():
        raise OutOfScopeError("the back end is not VPTO")
    top = outline(text)
    if top.children and top.has_other_ops:
        raise OutOfScopeError("the file has modules beside other ops")
    if len(top.children) > 1 and _compiles_children_apart(command, top):
        return _by_child(text, top, command)
    child = top.children[0] if len(top.children) == 1 else None
    if obstacle := _other_target(command, top, child) or (child and _nesting(child)):
        raise OutOfScopeError(obstacle)
    if child is None:
        return Partition(text, [Unit(text, top)])
    if _IMPORT in child.words():
        raise InputError("the child module imports a buffer from a peer")
    return Partition(text, [Unit(_flatten(text, top, child), child)])


def as_child(lowered: str) -> str:
    """A lowered file as one child module. The halves of a mixed kernel stay together inside it."""
    top = outline(lowered)
    if len(top.children) == 1:
        lowered = _flatten(lowered, top, top.children[0])
        top = outline(lowered)
    if top.children and top.words() & {"call", "func.call"}:
        # ptoas looks for the callees of a child among that child's own functions.
        raise OutOfScopeError("its two halves hold calls, which ptoas could not resolve again")
    return lowered[top.start : top.end]


def _overrides(flag: Option | None) -> bool:
    """ptoas lets a flag override a module's attribute only if it is spelled with two dashes."""
    return flag is not None and flag.words[0].startswith("--")


def _compiles_children_apart(command: CommandLine, top: Module) -> bool:
    """Otherwise the children are the halves of one kernel, and no build flattens them."""
    return _overrides(command.find("pto-backend")) or not top.string("pto.backend")


def _by_child(text: str, top: Module, command: CommandLine) -> Partition:
    units, left_out = [], []
    flag = command.find("pto-backend")
    has_imports = _IMPORT in top.words()
    for number, child in enumerate(top.children, 1):
        backend = _choice(flag, "pto.backend", child)
        if backend != "vpto":
            obstacle: str | None = "the back end is not VPTO"
        elif has_imports and child.words() & {_IMPORT, _RESERVE}:
            obstacle = "it shares a buffer with a peer, whose source ptoas needs"
        else:
            obstacle = _other_architecture(command, top, child) or _nesting(child)
        if obstacle:
            left_out.append(f"module {number}: {obstacle}")
        else:
            units.append(Unit(_flatten(text, top, child), child, number))
    if not units:
        raise OutOfScopeError("; ".join(left_out))
    return Partition(text, units, len(top.children), left_out)


def _choice(flag: Option | None, attribute: str, module: Module) -> str | None:
    chosen = module.string(attribute)
    if flag and flag.value and (_overrides(flag) or not chosen):
        return flag.value.lower()
    return chosen


def _other_target(command: CommandLine, top: Module, child: Module | None) -> str | None:
    backends = {_choice(command.find("pto-backend"), "pto.backend", top)}
    if (backends | {child and child.string("pto.backend")}) - {None} != {"vpto"}:
        return "the back end is not VPTO"
    return _other_architecture(command, top, child)


def _other_architecture(command: CommandLine, top: Module, child: Module | None) -> str | None:
    chosen = {_choice(command.find("pto-arch"), "pto.target_arch", top)}
    chosen.add(child.string("pto.target_arch") if child else None)
    return "the architecture is not A5" if chosen - {None, "a5"} else None


def _nesting(child: Module) -> str | None:
    return "its modules are nested three deep" if child.children else None


def _flatten(text: str, top: Module, child: Module) -> str:
    """An object build also wraps each function that has a logical name, and inlines it again."""
    attributes = top.attributes | child.attributes | {"pto.backend": 'pto.backend = "vpto"'}
    attributes.pop("sym_name", None)
    body_start, body_end = child.body.start + 1, child.body.end - 1
    return "".join(
        (
            text[: top.start],
            f"module attributes {{{', '.join(attributes.values())}}} {{",
            "\n" * text.count("\n", top.start, body_start),
            text[body_start:body_end],
            "}",
            "\n" * text.count("\n", body_end, top.end),
            text[top.end :],
        )
    )
