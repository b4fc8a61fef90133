"""The manual's examples run, its links resolve, and it covers every flag."""

import os
import re
import shutil
import subprocess
import sys
import sysconfig
import tomllib
import types

import pytest

from ptoc.passes.manager.registry import PASSES
from tests.commands import options_by_command
from tests.manual import PAGES, README, anchors, blocks, links, prose, read, table_rows
from tests.shared_data import ROOT

DOCS = ROOT / "docs"
RUNNABLE = ("sh", "python")
SHOWN = ("text", "text output", "console", "json", "toml", "mlir", "diff")


def each_of(pages):
    return pytest.mark.parametrize("page", pages, ids=lambda page: str(page.relative_to(ROOT)))


def run_shell(script):
    path = os.pathsep.join([sysconfig.get_path("scripts"), os.environ["PATH"]])
    done = subprocess.run(
        ["bash", "-euo", "pipefail", "-c", script],
        env={**os.environ, "PATH": path},
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        encoding="utf-8",
        timeout=600,
    )
    assert done.returncode == 0, f"{script}\n{done.stdout}"
    return done.stdout


def missing_line(excerpt, printed):
    """The first line of `excerpt` that does not start a line of `printed`, taken in order."""
    remaining = iter(printed.splitlines())
    for wanted in excerpt.splitlines():
        if wanted not in ("", "...") and not any(line.startswith(wanted) for line in remaining):
            return wanted
    return None


def run_page(page, module, capsys):
    printed = ""
    for block in blocks(page):
        if block.kind == "sh":
            printed = run_shell(block.text)
        elif block.kind == "python":
            # The padding makes a traceback point at the page's own lines.
            exec(compile("\n" * block.line + block.text, str(page), "exec"), vars(module))
            printed = capsys.readouterr().out
        elif block.kind == "text output":
            missing = missing_line(block.text, printed)
            assert missing is None, f"{page}:{block.line}: no {missing!r} in:\n{printed}"


@pytest.fixture
def reader(tmp_path, monkeypatch):
    """A scratch folder with the examples, and the module in which a page's Python runs."""
    shutil.copytree(ROOT / "examples", tmp_path / "examples")
    monkeypatch.chdir(tmp_path)
    module = types.ModuleType("manual_page")
    monkeypatch.setitem(sys.modules, module.__name__, module)
    return module


# The README's commands install ptoc and run these tests. `.ci/run` runs them as they stand, and
# test_packaging.py runs the example.
@each_of([p for p in PAGES if p != README and any(b.kind in RUNNABLE for b in blocks(p))])
def test_examples_run(page, reader, capsys):
    run_page(page, reader, capsys)


@pytest.mark.parametrize(
    "text",
    [
        "```sh\nfalse | cat\ntrue\n```\n",
        "1. In a list:\n\n   ```python\n   assert 1 == 2\n   ```\n",
        "```sh\necho a; echo b\n```\n\n```text output\nb\na\n```\n",
    ],
)
def test_a_wrong_example_is_noticed(text, reader, tmp_path, capsys):
    (tmp_path / "page.md").write_text(text)
    with pytest.raises(AssertionError):
        run_page(tmp_path / "page.md", reader, capsys)


@each_of(PAGES)
def test_no_block_escapes_by_its_label(page):
    assert [block for block in blocks(page) if block.kind not in RUNNABLE + SHOWN] == []
    assert "```" not in prose(page)


@each_of(PAGES)
def test_links_and_paths_resolve(page):
    for path, anchor in links(page, prose(page)):
        assert path.exists(), f"{path} does not exist"
        assert not anchor or anchor in anchors(path), f"{path} has no heading #{anchor}"
    named = re.findall(r"`((?:ptoc|tests|lit_tests|tools|examples|docs)/[\w./*-]*)`", prose(page))
    assert [path for path in named if not any(ROOT.glob(path))] == []


def test_every_page_is_listed():
    indexes = (README, DOCS / "passes/README.md")
    listed = {path for index in indexes for path, _ in links(index, prose(index))}
    assert set(PAGES) - listed == {README}


def test_every_pass_has_a_page():
    assert {page.stem for page in (DOCS / "passes").glob("*.md")} == {"README", *PASSES}


def test_every_flag_is_on_its_commands_page():
    index = DOCS / "commands.md"
    rows = {row[0].strip("`"): row[-1] for row in table_rows(index)}
    missing = set()
    for command, options in options_by_command().items():
        text = "".join(read(path) for path, _ in links(index, rows[command]))
        words = set(re.findall(r"(?<![\w-])--?\w[\w-]*(?:=json)?", text))
        missing |= {f"{command} {option[0]}" for option in options if words.isdisjoint(option)}
    assert missing == set()


def test_every_environment_variable_is_documented():
    def variables(files):
        return {name for file in files for name in re.findall(r"\bPTOC_[A-Z_]+", read(file))}

    assert variables((ROOT / "ptoc").rglob("*.py")) == variables(PAGES)


def test_the_architecture_has_the_layers_that_are_enforced():
    contract, *_ = tomllib.loads(read(ROOT / "pyproject.toml"))["tool"]["importlinter"]["contracts"]
    names = [name for layer in reversed(contract["layers"]) for name in layer.split(" | ")]
    cells = [row[0] for row in table_rows(DOCS / "architecture.md") if row[0].startswith("`ptoc/")]
    assert cells == [f"`ptoc/{name}/`" for name in names if not name.startswith("_")]


def test_a_pass_of_your_own_takes_30_lines():
    example = next(b.text for b in blocks(DOCS / "writing-passes.md") if b.kind == "python")
    assert "(ptoc.passes.Pass)" in example
    assert len(example.splitlines()) <= 30


@each_of(PAGES)
def test_examples_use_no_private_module(page):
    code = "".join(block.text for block in blocks(page) if block.kind == "python")
    assert re.findall(r"ptoc[\w.]*\._[a-z]\w*", code) == []
