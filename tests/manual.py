"""Reads the pages of the manual."""

import re
from typing import NamedTuple

from tests.shared_data import ROOT

README = ROOT / "README.md"
PAGES = [README, *sorted((ROOT / "docs").rglob("*.md"))]

_FENCED = re.compile(r"^( *)```(.*?)\n(.*?)^\1```$", re.MULTILINE | re.DOTALL)


class Block(NamedTuple):
    kind: str
    text: str
    line: int
    """That of the opening fence."""


def read(page):
    return page.read_text(encoding="utf-8")


def blocks(page):
    text = read(page)
    return [
        Block(
            match[2],
            re.sub(f"(?m)^{match[1]}", "", match[3]),
            text.count("\n", 0, match.start()) + 1,
        )
        for match in _FENCED.finditer(text)
    ]


def prose(page):
    return _FENCED.sub("", read(page))


def links(page, text):
    """The local targets in `text`, a part of `page`, each as a path and an anchor."""
    for target in re.findall(r"\]\(([^)\s]+)\)", text):
        if not target.startswith(("http://", "https://")):
            path, _, anchor = target.partition("#")
            yield (page.parent / path).resolve() if path else page, anchor


def anchors(page):
    headings = re.findall(r"^#+ (.*)", prose(page), re.MULTILINE)
    return {re.sub(r"[^\w\- ]", "", heading.lower()).replace(" ", "-") for heading in headings}


def table_rows(page):
    rows = (line for line in prose(page).splitlines() if line.startswith("|"))
    return [[cell.strip() for cell in row.strip("|").split(" | ")] for row in rows]
