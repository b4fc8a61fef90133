"""A file is written whole, or stays as it was."""

import errno
import os

import pytest

from ptoc.support.errors import OutputError
from ptoc.support.files import write_atomically


def test_a_link_and_the_permissions_stay(tmp_path):
    (target := tmp_path / "target").write_text("old")
    target.chmod(0o640)
    (link := tmp_path / "link").symlink_to(target)
    write_atomically(link, "new")
    assert (link.is_symlink(), target.read_text()) == (True, "new")
    assert target.stat().st_mode & 0o777 == 0o640


def test_a_read_only_file_stays(tmp_path):
    (target := tmp_path / "target").write_text("old")
    target.chmod(0o444)
    with pytest.raises(OutputError, match="read-only"):
        write_atomically(target, "new")
    assert target.read_text() == "old"


def test_a_failure_leaves_the_old_file_and_no_draft(tmp_path, monkeypatch):
    def fail(*paths):
        raise OSError(errno.ENOSPC, "No space left on device")

    (target := tmp_path / "target").write_text("old")
    monkeypatch.setattr(os, "replace", fail)
    with pytest.raises(OutputError, match="target: error: cannot write the file: No space"):
        write_atomically(target, "new")
    assert (list(tmp_path.iterdir()), target.read_text()) == ([target], "old")


@pytest.mark.parametrize("name", ["", "absent/", "absent/file", "nul\0"])
def test_what_cannot_name_a_file_is_refused(tmp_path, name):
    with pytest.raises(OutputError, match="cannot write the file"):
        write_atomically(f"{tmp_path}/{name}", "text")
    assert list(tmp_path.iterdir()) == []


def test_text_may_quote_a_file_name_that_is_not_utf8(tmp_path):
    write_atomically(tmp_path / "report", b"caf\xe9.mlir".decode(errors="surrogateescape"))
    assert (tmp_path / "report").read_text() == "caf?.mlir"
