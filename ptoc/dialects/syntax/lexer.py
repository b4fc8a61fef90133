"""A faster front for xDSL's lexer: one regular expression for the common tokens."""

import re

from xdsl.utils.exceptions import ParseError
from xdsl.utils.lexer import Input, Span, Token
from xdsl.utils.mlir_lexer import MLIRLexer, MLIRToken, MLIRTokenKind, StringLiteral

MAX_NUMBER_LENGTH = 400

# Web pages and Chinese input methods leave odd spaces, DOS a Ctrl-Z, and terminals colour codes.
BLANKS = r"(?:[\s\u00a0\u200b\u3000\ufeff\x1a]++|//[^\n]*+|\x1b\[[0-9;]*+m)*+"
_SUFFIX = r"(?:[0-9]++|[a-zA-Z$._-][\w$.-]*+)"
_TOKEN = re.compile(
    rf"{BLANKS}(?:"
    r"(?P<PUNCTUATION>->|[,:=()<>\[\]}]|\{(?!-#))"
    rf"|(?P<PERCENT_IDENT>%{_SUFFIX})"
    r"|(?P<BARE_IDENT>[a-zA-Z_][\w$.]*+)"
    rf"|(?P<EXCLAMATION_IDENT>!{_SUFFIX})"
    r'|(?P<STRING>"(?:[^"\\\n\v\f]++|\\["nt\\]|\\[0-9A-Fa-f]{2})*+")'
    r"|(?P<OTHER>))",
    re.ASCII,
)
_PUNCTUATION = {text: MLIRTokenKind(text) for text in ("->", *",:=()<>[]{}")}
_IDENTIFIERS = {
    name: MLIRTokenKind[name] for name in ("PERCENT_IDENT", "BARE_IDENT", "EXCLAMATION_IDENT")
}


class _Token(Token[MLIRTokenKind, str]):
    """Makes its span only when asked: most tokens are just compared and dropped."""

    __slots__ = ("_input", "start", "text")
    text: str

    def __init__(self, kind: MLIRTokenKind, text: str, start: int, input: Input[str]) -> None:
        self.kind = kind
        self.text = text
        self.start = start
        self._input = input

    @property
    def span(self) -> Span[str]:  # type: ignore[override]
        return Span(self.start, self.start + len(self.text), self._input)


def start_of(token: MLIRToken) -> int:
    return token.start if isinstance(token, _Token) else token.span.start


def _is_utf8(literal: MLIRToken) -> bool:
    data = StringLiteral.from_span(literal.span).bytes_contents
    return data.decode(errors="replace").encode() == data


class Lexer(MLIRLexer):
    def lex(self) -> MLIRToken:
        match = _TOKEN.match(self.input.content, self.pos)
        assert match and match.lastgroup
        group = match.lastgroup
        text, start = match[group], match.start(group)
        kind = _PUNCTUATION[text] if group == "PUNCTUATION" else _IDENTIFIERS.get(group)
        if kind is None:
            return self._lex_rare(start, is_string=group == "STRING")
        self.pos = match.end()
        return _Token(kind, text, start, self.input)

    def _lex_rare(self, start: int, *, is_string: bool) -> MLIRToken:
        head = self.input.content[start : start + 2]
        if not head[:1].isascii():
            raise self._error(start, f"unexpected character '{head[0]}' (U+{ord(head[0]):04X})")
        if head == '@"':
            match = _TOKEN.match(self.input.content, start + 1)
            is_string = match is not None and match.lastgroup == "STRING"
        if (head[:1] == '"' or head == '@"') and not is_string:
            # xDSL would take exponential time to find this out.
            raise self._error(start, "this string has no end, or has a bad escape")
        self.pos = start
        token = super().lex()
        if head[:1].isdigit() and self.pos - start > MAX_NUMBER_LENGTH:
            raise self._error(start, f"a number may have at most {MAX_NUMBER_LENGTH} digits")
        if token.kind == MLIRTokenKind.BYTES_LIT and _is_utf8(token):
            # Otherwise Chinese text would turn into bytes once it has been printed with escapes.
            token.kind = MLIRTokenKind.STRING_LIT
        return token

    def _error(self, start: int, message: str) -> ParseError:
        return ParseError(Span(start, start + 1, self.input), message)
