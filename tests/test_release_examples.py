"""The examples in the manual of the latest release still run. What they print may differ."""

import io
import subprocess
import sys
import tarfile
import types

import pytest

from tests.manual import blocks
from tests.shared_data import ROOT
from tests.test_docs import run_shell

RELEASE = "0f4ebca"


def git(*arguments):
    return subprocess.run(["git", "-C", ROOT, *arguments], capture_output=True, check=True).stdout


def pages():
    try:
        found = git("grep", "-lE", "^ *```(sh|python)$", RELEASE, "--", "docs").decode().split()
    except (OSError, subprocess.CalledProcessError):
        reason = f"needs commit {RELEASE}, which a shallow clone or an archive lacks"
        return [pytest.param(None, marks=pytest.mark.skip(reason=reason))]
    return [name.removeprefix(f"{RELEASE}:") for name in found]


@pytest.mark.parametrize("page", pages())
def test_a_page_of_the_release_runs(page, tmp_path, monkeypatch):
    with tarfile.open(fileobj=io.BytesIO(git("archive", RELEASE, "examples", page))) as archive:
        archive.extractall(tmp_path, filter="data")
    monkeypatch.chdir(tmp_path)
    module = types.ModuleType("release_page")
    monkeypatch.setitem(sys.modules, module.__name__, module)
    examples = [block for block in blocks(tmp_path / page) if block.kind in ("sh", "python")]
    assert examples
    for block in examples:
        if block.kind == "sh":
            run_shell(block.text)
        else:
            exec(compile("\n" * block.line + block.text, page, "exec"), vars(module))
