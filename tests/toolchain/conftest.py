import json
import os
import sys
from dataclasses import dataclass
from pathlib import Path

import pytest

from ptoc.cli.ptoas import main
from tests.toolchain import kernels

PTODSL_FLAGS = ("--pto-arch=a5", "--enable-insert-sync", "--enable-tile-op-expand")


@dataclass
class Build:
    """What one call of ptoc-ptoas did."""

    arguments: list
    status: int
    stdout: str
    stderr: str
    calls: list
    output: str | None
    log: str

    @property
    def kinds(self):
        return [call["kind"] for call in self.calls]

    @property
    def ended_with_original(self):
        return self.calls[-1]["arguments"] == self.arguments


def _read(path):
    return path.read_text(errors="replace") if path.exists() else None


@pytest.fixture
def folder(tmp_path, monkeypatch):
    """The working folder, with the stand-in as bin/ptoas, and a log, and no cache."""
    script = tmp_path / "bin" / "ptoas"
    script.parent.mkdir()
    source = Path(__file__).with_name("stand_in.py").read_text()
    script.write_text(f"#!{sys.executable} -IS\n{source}")
    script.chmod(0o755)
    for name in [name for name in os.environ if name.startswith("PTOC_")]:
        monkeypatch.delenv(name)
    monkeypatch.setenv("PATH", str(script.parent))
    monkeypatch.setenv("PTOC_LOG", str(tmp_path / "log"))
    monkeypatch.setenv("PTOC_NO_CACHE", "1")
    monkeypatch.setenv("STAND_IN_RECORD", str(tmp_path / "record"))
    monkeypatch.chdir(tmp_path)
    return tmp_path


@pytest.fixture
def build(folder, monkeypatch, capfd):
    """Calls ptoc-ptoas on in.pto as ptodsl would. Keywords set environment variables."""

    def call(text=None, flags=PTODSL_FLAGS, files=("in.pto", "-o", "out.o"), **environment):
        text = kernels.module(kernels.function()) if text is None else text
        (folder / "in.pto").write_bytes(text.encode() if isinstance(text, str) else text)
        (folder / "record").write_text("")
        for name, value in environment.items():
            monkeypatch.setenv(name, str(value))
        arguments = [*flags, *files]
        status = main(arguments)
        calls = [json.loads(line) for line in _read(folder / "record").splitlines()]
        output, log = _read(folder / "out.o"), _read(folder / "log") or ""
        return Build(arguments, status, *capfd.readouterr(), calls, output, log)

    return call
