"""Gives `--emit-vpto` the module that an object build would compile.

An object build merges a lone child module into its parent, and `--emit-vpto` does not. Left nested,
the functions are missed by the passes that insert synchronization, without a word.
"""

from ptoc.support.errors import InputError
from ptoc.toolchain._outline import Module, outline
from ptoc.toolchain.command_line import CommandLine, Option

_LOGICAL_NAME = "pto.ptodsl.logical_name"


class OutOfScopeError(Exception):
    """The build is not one that ptoc takes part in. Nothing is wrong with it."""


def compile_unit(text: str, command: CommandLine) -> str:
    """`text` with its functions at the top level and every line in its place."""
    if "vpto" not in f"{text} {command.value('pto-backend')}".lower():
        raise OutOfScopeError("the back end is not VPTO")
    top = outline(text)
    if len(top.children) > 1 or (top.children and top.has_other_ops):
        raise OutOfScopeError("the file has several modules")
    child = top.children[0] if top.children else None
    _check_target(command, top, child)
    if child is None:
        return text
    _check_flattens_plainly(child)
    return _flatten(text, top, child)


def _check_target(command: CommandLine, top: Module, child: Module | None) -> None:
    backends = _choices(command.find("pto-backend"), "pto.backend", top, child)
    if backends != {"vpto"}:
        raise OutOfScopeError("the back end is not VPTO")
    if _choices(command.find("pto-arch"), "pto.target_arch", top, child) - {"a5"}:
        raise OutOfScopeError("the architecture is not A5")


def _choices(flag: Option | None, attribute: str, top: Module, child: Module | None) -> set[str]:
    """What is asked of the top module, and of its child."""
    chosen = top.string(attribute)
    # ptoas lets a flag override the module only if it is spelled with two dashes.
    if flag and (flag.words[0].startswith("--") or not chosen):
        chosen = flag.value
    values = (chosen, child.string(attribute) if child else None)
    return {value.lower() for value in values if value}


def _check_flattens_plainly(child: Module) -> None:
    """An object build also rewrites these, which cannot be done on the text."""
    if child.children:
        raise OutOfScopeError("the file has several modules")
    if any(token.text.strip('"') == "pto.import_reserved_buffer" for token in child.body.walk()):
        raise InputError("the child module imports a buffer from a peer")
    is_private = False
    for token, following in zip(child.body.inner, [*child.body.inner[1:], None], strict=False):
        if token.text.strip('"') == "func.func":
            is_private = following is not None and following.text == "private"
        if not is_private and any(inner.text.strip('"') == _LOGICAL_NAME for inner in token.inner):
            raise InputError(f"a public function of the child module has a {_LOGICAL_NAME}")


def _flatten(text: str, top: Module, child: Module) -> str:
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
