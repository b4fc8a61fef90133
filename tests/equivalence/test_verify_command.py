"""`ptoc verify`. Its report is checked in lit_tests/equivalence."""

from pathlib import Path

import pytest

from ptoc.cli.main import main
from ptoc.interpreter.case import load_case
from tests.equivalence.kernels import COPY, scalar_kernel, with_scalar


@pytest.fixture(autouse=True)
def _files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("a.mlir").write_text(COPY)
    Path("b.mlir").write_text(with_scalar("vadds", "1.0", name="renamed"))


def test_a_case_is_never_saved_over_a_kernel(capsys):
    assert main(["verify", "a.mlir", "b.mlir", "--save", "./a.mlir"]) == 1
    assert "would overwrite an input" in capsys.readouterr().err
    assert Path("a.mlir").read_text() == COPY


def test_a_case_replays_on_both_files_whatever_they_call_the_kernel():
    assert main(["verify", "a.mlir", "b.mlir"]) == 1
    for file in ("a.mlir", "b.mlir"):
        assert main(["run", file, "--case", "ptoc-case.npz"]) == 0


@pytest.mark.parametrize(
    ("first", "second", "status"),
    [("0", "@0", 0), ("in", "@0", 0), ("0", "@%in", 0), ("0", "@1", 1), ("0", "@inn", 1)],
)
def test_a_pinned_buffer_is_shared_by_name_or_by_position(first, second, status):
    pins = ["--arg", f"{first}=random:128", "--arg", f"out={second}"]
    assert main(["verify", "a.mlir", "a.mlir", "--trials", "1", *pins]) == status


def test_no_alias_keeps_the_buffers_apart():
    load, store, use = "%v = get %a at #0", "put #9 in %out at #0", "put %v in %out at #1"
    Path("a.mlir").write_text(scalar_kernel("", f"{store}\n{load}\n{use}"))
    Path("b.mlir").write_text(scalar_kernel("", f"{load}\n{store}\n{use}"))
    assert main(["verify", "a.mlir", "b.mlir", "--no-alias"]) == 0
    assert main(["verify", "a.mlir", "b.mlir"]) == 1
    first, second = load_case("ptoc-case.npz").args
    assert first is second


def test_a_case_that_could_not_be_read_back_is_not_saved(capsys):
    for name, value in (("a.mlir", 1), ("b.mlir", 2)):
        Path(name).write_text(scalar_kernel("", f"put #{value} in %out at #1000000000"))
    assert main(["verify", "a.mlir", "b.mlir"]) == 1
    assert "is not saved" in capsys.readouterr().out and not Path("ptoc-case.npz").exists()
