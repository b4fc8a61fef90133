"""Finds the reference data beside the checkout. Tests that need it skip where it is absent."""

from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parent.parent
SHARED = ROOT.parent / "shared"

needs_shared = pytest.mark.skipif(
    not SHARED.is_dir(), reason="needs the reference data in ../shared"
)


def shared_paths(pattern):
    """Matches of a glob under ../shared, as parameters; one skipped parameter if it is absent."""
    if not SHARED.is_dir():
        return [pytest.param(None, marks=needs_shared, id="absent")]
    paths = sorted(SHARED.glob(pattern))
    assert paths, f"nothing in ../shared matches {pattern}"
    return [pytest.param(path, id=path.relative_to(SHARED).as_posix()) for path in paths]
