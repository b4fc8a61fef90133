"""What the environment asks of `ptoc-ptoas`, whose command line all belongs to `ptoas`."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

_OFF = ("", "0", "false", "no", "off")
_PASS = re.compile(r"(?:[^\s,{]|\{[^}]*\}?)+")
"""Commas and blanks separate passes, except among the options in braces."""


@dataclass(frozen=True, kw_only=True)
class Settings:
    disabled: bool
    strict: bool
    verify: bool
    prove: bool
    no_alias: bool
    passes: tuple[str, ...] | None
    """None means -O."""
    keep: Path | None
    log: Path | None
    cache: Path | None

    @classmethod
    def from_environment(cls, environment: Mapping[str, str]) -> "Settings":
        def is_on(name: str) -> bool:
            return environment.get(name, "").strip().lower() not in _OFF

        passes = _PASS.findall(environment.get("PTOC_PASSES", ""))
        keep = environment.get("PTOC_KEEP")
        cache = _path(environment, "PTOC_CACHE_DIR", "XDG_CACHE_HOME", ".cache", "ptoas")
        return cls(
            disabled=is_on("PTOC_DISABLE"),
            strict=is_on("PTOC_STRICT"),
            verify=is_on("PTOC_VERIFY"),
            prove=is_on("PTOC_PROVE"),
            no_alias=is_on("PTOC_NO_ALIAS"),
            passes=tuple(passes) or None,
            keep=Path(keep) if keep else None,
            log=_path(environment, "PTOC_LOG", "XDG_STATE_HOME", ".local/state", "ptoas.log"),
            cache=None if is_on("PTOC_NO_CACHE") else cache,
        )


def _path(environment: Mapping[str, str], own: str, xdg: str, usual: str, name: str) -> Path | None:
    """The variable `own`, or else `name` in ptoc's part of an XDG folder."""
    if chosen := environment.get(own):
        return Path(chosen)
    if folder := environment.get(xdg):
        return Path(folder, "ptoc", name)
    if home := environment.get("HOME"):
        return Path(home, usual, "ptoc", name)
    return None
