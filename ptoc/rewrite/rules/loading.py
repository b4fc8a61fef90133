"""Reads rule files. The shipped ones are also kept parsed, as lark is slow to start."""

import json
import os
from collections.abc import Iterable
from functools import cache, lru_cache
from pathlib import Path

from ptoc.rewrite.rules._resolve import resolve
from ptoc.rewrite.rules._rule import Rule
from ptoc.rewrite.rules._terms import VERSION, RuleText
from ptoc.support.diagnostics import Diagnostic
from ptoc.support.errors import InputError
from ptoc.support.text import read_text

SHIPPED = Path(__file__).with_name("shipped")
PARSED = SHIPPED / "parsed.json"

_MOST_BYTES = 1 << 20


def shipped_files() -> list[Path]:
    return sorted(SHIPPED.glob("*.rules"))


def load_rules(paths: Iterable[str | os.PathLike[str]]) -> list[Rule]:
    rules = [
        rule for path in paths for rule in rules_in(read_text(path, _MOST_BYTES), os.fspath(path))
    ]
    seen: dict[str, Rule] = {}
    for rule in rules:
        if (first := seen.setdefault(rule.name, rule)) is not rule:
            note = Diagnostic("note", "the first is here", first.location)
            raise InputError(f"two rules are named '{rule.name}'", rule.location, [note])
    return list(seen.values())


@lru_cache(maxsize=32)
def rules_in(text: str, filename: str) -> tuple[Rule, ...]:
    from ptoc.rewrite.rules._syntax import parse_rules

    lines = text.split("\n")
    return tuple(resolve(each, lines) for each in parse_rules(text, filename))


@cache
def shipped_rules(op_name: str) -> tuple[Rule, ...]:
    """Those whose left side is this op, such as "vadd"."""
    return tuple(resolve(RuleText.from_json(data)) for data in _parsed().get(op_name, ()))


@cache
def _parsed() -> dict[str, list[list[object]]]:
    by_op: dict[str, list[list[object]]] = {}
    for op_name, data in json.loads(PARSED.read_bytes())["rules"]:
        by_op.setdefault(op_name, []).append(data)
    return by_op


def parse_shipped() -> str:
    """What `PARSED` must hold."""
    from ptoc.rewrite.rules._syntax import parse_rules

    texts = [each for path in shipped_files() for each in parse_rules(read_text(path), path.name)]
    rows = ",\n".join(json.dumps([text.pattern.value, text.to_json()]) for text in texts)
    return f'{{"version": {VERSION}, "rules": [\n{rows}\n]}}\n'
