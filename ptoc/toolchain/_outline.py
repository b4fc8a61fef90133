"""The module nesting of an MLIR file, found without knowing any op in it.

`ptoas`'s input holds tile and VMI ops that ptoc cannot parse, so this only matches brackets.
"""

import re
from dataclasses import dataclass, field

from ptoc.support.errors import InputError

_TOKEN = re.compile(r'//[^\r\n]*|"(?:[^"\\\n]|\\.)*"|->|[\w$.]+|\S')
_CLOSERS = {"(": ")", "[": "]", "{": "}"}
_UNREADABLE = "cannot make out the file's modules"


@dataclass
class Token:
    """A word, a string, a mark, or a whole bracket with the tokens inside it."""

    text: str
    start: int
    end: int
    inner: list["Token"] = field(default_factory=list)


@dataclass(frozen=True)
class Module:
    start: int
    end: int
    attributes: dict[str, str]
    """By name, the text of each entry: `pto.backend = "vpto"`."""
    body: Token
    children: list["Module"]
    has_other_ops: bool

    def string(self, name: str) -> str | None:
        """The value of a string attribute, in lower case, as `ptoas` compares them."""
        entry = self.attributes.get(name)
        return entry.partition("=")[2].strip(' "').lower() if entry else None

    def words(self) -> set[str]:
        return _words(self.body.inner)

    def functions(self) -> dict[str, set[str]]:
        """The words of each function, by its name. Namesakes in child modules count as one."""
        found: dict[str, set[str]] = {}
        for child in self.children:
            for name, words in child.functions().items():
                found.setdefault(name, set()).update(words)
        tokens = self.body.inner
        starts = [index for index, token in enumerate(tokens) if _bare(token) == "func.func"]
        for start, stop in zip(starts, [*starts[1:], None], strict=False):
            found[_function_name(tokens[start:stop])] = _words(tokens[start:stop])
        return found


def _bare(token: Token) -> str:
    return token.text.strip('"')


def _words(tokens: list[Token]) -> set[str]:
    """Without quotes, at any depth. A symbol keeps its `@`."""
    words, pending = set(), [tokens]
    for run in pending:
        marks = ["", *(token.text for token in run)]
        words |= {"@" * (mark == "@") + _bare(t) for mark, t in zip(marks, run, strict=False)}
        pending += [token.inner for token in run if token.inner]
    return words


def _function_name(tokens: list[Token]) -> str:
    """`func.func private @name`, or in generic form `sym_name = "name"`."""
    is_generic = tokens[0].text.startswith('"')
    for run in [token.inner for token in tokens] if is_generic else [tokens]:
        for index in range(len(run) - 1):
            if _spells(run, index - 1, "sym_name", "=") if is_generic else run[index].text == "@":
                return _bare(run[index + 1])
    raise InputError(_UNREADABLE)


def outline(text: str) -> Module:
    """The file's top module. Several ops at the top have an implicit one around them."""
    file = Token("", 0, len(text), _without_aliases(_tokenize(text), text))
    span = (file.inner[0].start, file.inner[-1].end) if file.inner else (0, 0)
    implicit = _module(text, *span, None, file)
    is_explicit = len(implicit.children) == 1 and not implicit.has_other_ops
    return implicit.children[0] if is_explicit else implicit


def _tokenize(text: str) -> list[Token]:
    open_brackets = [Token("", 0, len(text))]
    for found in _TOKEN.finditer(text):
        token = Token(found[0], found.start(), found.end())
        if token.text in _CLOSERS.values():
            bracket = open_brackets.pop()
            if _CLOSERS.get(bracket.text) != token.text:
                raise InputError(_UNREADABLE)
            bracket.end = token.end
        elif not token.text.startswith("//"):
            open_brackets[-1].inner.append(token)
            if token.text in _CLOSERS:
                open_brackets.append(token)
    if len(open_brackets) != 1:
        raise InputError(_UNREADABLE)
    return open_brackets[0].inner


def _without_aliases(tokens: list[Token], text: str) -> list[Token]:
    """Drops `#name = ...` and `!name = ...`, taking each to end with its line."""
    kept = []
    alias_end = -1
    for index, token in enumerate(tokens):
        continues = alias_end >= 0 and "\n" not in text[alias_end : token.start]
        if continues or (token.text in "#!" and _spells(tokens, index + 2, "=")):
            alias_end = token.end
        else:
            alias_end = -1
            kept.append(token)
    return kept


def _module(text: str, start: int, end: int, attributes: Token | None, body: Token) -> Module:
    children, has_other_ops = [], False
    index = 0
    while index < len(body.inner):
        if found := _custom_form(body.inner, index) or _generic_form(body.inner, index):
            after, child_attributes, child_body = found
            after += 2 * _spells(body.inner, after, "loc", "(")
            span = body.inner[index].start, body.inner[after - 1].end
            children.append(_module(text, *span, child_attributes, child_body))
            index = after
        else:
            has_other_ops = True
            index += 1
    entries = _entries(attributes, text) if attributes else {}
    return Module(start, end, entries, body, children, has_other_ops)


# The index after the op, its attribute dictionary and its body.
_Parts = tuple[int, Token | None, Token]


def _custom_form(tokens: list[Token], index: int) -> _Parts | None:
    """`module @name attributes {...} {...}`"""
    if tokens[index].text not in ("module", "builtin.module"):
        return None
    if index and tokens[index - 1].text in "@%#!^":
        return None
    index += 1 + 2 * _spells(tokens, index + 1, "@")
    attributes = None
    if _spells(tokens, index, "attributes", "{"):
        attributes = tokens[index + 1]
        index += 2
    if not _spells(tokens, index, "{"):
        raise InputError(_UNREADABLE)
    return index + 1, attributes, tokens[index]


def _generic_form(tokens: list[Token], index: int) -> _Parts | None:
    """`"builtin.module"() <{...}> ({...}) {...} : () -> ()`"""
    if not _spells(tokens, index, '"builtin.module"', "("):
        return None
    index += 2 + 3 * _spells(tokens, index + 2, "<", "{", ">")
    if not (_spells(tokens, index, "(") and _spells(tokens[index].inner, 0, "{")):
        raise InputError(_UNREADABLE)
    body = tokens[index].inner[0]
    attributes = tokens[index + 1] if _spells(tokens, index + 1, "{") else None
    index += 2 if attributes else 1
    if not _spells(tokens, index, ":", "(", "->", "("):
        raise InputError(_UNREADABLE)
    return index + 4, attributes, body


def _entries(dictionary: Token, text: str) -> dict[str, str]:
    """The entries of an attribute dictionary, each on one line and without comments."""
    entries: list[list[Token]] = [[]]
    angles = 0
    for token in dictionary.inner:
        angles += (token.text == "<") - (token.text == ">")
        if token.text == "," and not angles:
            entries.append([])
        else:
            entries[-1].append(token)
    return {
        entry[0].text.strip('"'): _one_line(text[entry[0].start : entry[-1].end])
        for entry in entries
        if entry
    }


def _one_line(text: str) -> str:
    bare = _TOKEN.sub(lambda found: "" if found[0].startswith("//") else found[0], text)
    return bare.replace("\r", " ").replace("\n", " ")


def _spells(tokens: list[Token], index: int, *texts: str) -> bool:
    return tuple(token.text for token in tokens[index : index + len(texts)]) == texts
