"""Self-contained HTML pages. Text is escaped unless it is marked as `Html`."""

import html
from collections.abc import Iterable, Sequence

COLOURS = {
    "Scalar": "#7a7f87",
    "Vector": "#1f6fd0",
    "Cube": "#8a45c4",
    "MTE-GM": "#d9730d",
    "MTE-L1": "#b59500",
    "MTE-UB": "#1a9462",
    "FixPipe": "#cf3f6a",
}
"""One colour for each component, the same in every chart."""
INK = "#59636e"
"""For the lettering of charts."""

# The browser itself then refuses scripts and requests, whatever the page were to hold.
_POLICY = "default-src 'none'; style-src 'unsafe-inline'; img-src data:"

_STYLE = """
body { font: 14px/1.45 system-ui, sans-serif; color: #1c2128; background: #fff;
       max-width: 1120px; margin: 0 auto; padding: 16px 24px 40px; overflow-wrap: anywhere }
h1 { font-size: 22px; margin: 8px 0 }
h2 { font-size: 16px; margin: 22px 0 8px; padding-bottom: 3px; border-bottom: 1px solid #d8dee4 }
p, ul { margin: 6px 0 }
a { color: #1f6fd0 }
table { border-collapse: collapse; font-variant-numeric: tabular-nums }
th, td { padding: 3px 12px 3px 0; text-align: left; vertical-align: top }
th { color: #59636e; font-weight: 600; border-bottom: 1px solid #d8dee4; overflow-wrap: normal }
.number { text-align: right; white-space: nowrap }
.note { color: #59636e }
.columns { display: flex; flex-wrap: wrap; gap: 0 28px; align-items: flex-start }
.columns > * { flex: 1 1 460px; min-width: 0; overflow-x: auto }
svg { max-width: 100%; height: auto; font-size: 12px }
"""


class Html(str):
    """Markup that is safe as it stands."""

    __slots__ = ()


def escape(content: object) -> Html:
    if isinstance(content, Html):
        return content
    # A lone surrogate, as from an undecodable file name, could not be written as UTF-8.
    return Html(html.escape(str(content)).encode(errors="replace").decode())


def join(parts: Iterable[object]) -> Html:
    return Html("".join(map(escape, parts)))


def tag(name: str, /, *children: object, **attributes: object) -> Html:
    """An element. `class_` gives `class`, `text_anchor` gives `text-anchor`; None is left out."""
    written = "".join(
        f' {key.rstrip("_").replace("_", "-")}="{html.escape(_attribute_text(value))}"'
        for key, value in attributes.items()
        if value is not None
    )
    return Html(f"<{name}{written}>{join(children)}</{name}>")


def _attribute_text(value: object) -> str:
    return f"{value:.2f}" if isinstance(value, float) else str(value)


def table(
    headings: Sequence[object], rows: Iterable[Sequence[object]], *, numeric: Iterable[int] = ()
) -> Html:
    """The columns listed in `numeric` are aligned right."""
    right = set(numeric)

    def row(kind: str, cells: Sequence[object]) -> Html:
        styles = ("number" if column in right else None for column in range(len(cells)))
        return tag("tr", *(tag(kind, c, class_=s) for c, s in zip(cells, styles, strict=True)))

    return tag("table", row("th", headings), *(row("td", cells) for cells in rows))


def bullets(items: Iterable[object]) -> Html:
    return tag("ul", *(tag("li", item) for item in items))


def page(title: str, *body: object, style: str = "") -> str:
    """A whole document, with `title` as its heading. `style` is trusted CSS."""
    head = Html(
        '<meta charset="utf-8"><meta name="viewport" content="width=device-width">'
        f'<meta http-equiv="Content-Security-Policy" content="{_POLICY}">'
        '<link rel="icon" href="data:,">'
    )
    document = tag(
        "html",
        tag("head", head, tag("title", title), tag("style", Html(_STYLE + style))),
        tag("body", tag("h1", title), *body),
        lang="en",
    )
    return f"<!DOCTYPE html>\n{document}\n"
