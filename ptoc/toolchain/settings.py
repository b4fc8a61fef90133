"""What the environment asks of `ptoc-ptoas`, whose command line all belongs to `ptoas`."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

_OFF = ("", "0", "false", "no", "off")


@dataclass(frozen=True, kw_only=True)
class Settings:
    disabled: bool
    strict: bool
    verify: bool
    passes: tuple[str, ...] | None
    """None means -O."""
    keep: Path | None
    log: Path | None

    @classmethod
    def from_environment(cls, environment: Mapping[str, str]) -> "Settings":
        def is_on(name: str) -> bool:
            return environment.get(name, "").strip().lower() not in _OFF

        passes = environment.get("PTOC_PASSES", "").replace(",", " ").split()
        keep = environment.get("PTOC_KEEP")
        return cls(
            disabled=is_on("PTOC_DISABLE"),
            strict=is_on("PTOC_STRICT"),
            verify=is_on("PTOC_VERIFY"),
            passes=tuple(passes) or None,
            keep=Path(keep) if keep else None,
            log=_log_path(environment),
        )


def _log_path(environment: Mapping[str, str]) -> Path | None:
    if chosen := environment.get("PTOC_LOG"):
        return Path(chosen)
    if state := environment.get("XDG_STATE_HOME"):
        return Path(state, "ptoc", "ptoas.log")
    if home := environment.get("HOME"):
        return Path(home, ".local", "state", "ptoc", "ptoas.log")
    return None
