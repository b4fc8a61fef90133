"""A built wheel is whole, and works outside the checkout with only its required dependencies."""

import ast
import os
import shlex
import shutil
import subprocess
import sys
import zipfile
from importlib import metadata

import pytest
from hatchling.builders.wheel import WheelBuilder
from packaging.requirements import Requirement

from tests.commands import options_by_command
from tests.manual import README, blocks, read
from tests.shared_data import ROOT

SINGLE = "examples/single_buffered.mlir"
USES = {
    f"ptoc-opt --rules own.rules {SINGLE}": (0, "pto.vexp"),
    f"ptoc run {SINGLE} random:4096 zeros:4096 1 --counts": (0, "vexp"),
    f"ptoc verify {SINGLE} {SINGLE} --arg tiles=1 --trials 2": (0, "no difference"),
    f"ptoc prove {SINGLE} {SINGLE}": (0, "proved"),
    f"ptoc cost {SINGLE} --chip 910B2 --html report.html": (0, "modelled cycles"),
    "ptoc profile diagnose examples/profile": (0, "expert_token_hist"),
    "ptoc matmul 3 256 87087 --chip 910B2": (0, "MultiCoreSplitK"),
    "ptoc rules check own.rules": (1, "ptoc[prove]"),
    "ptoc-ptoas --version": (1, "PTOC_PTOAS"),
}


def required_by(distribution):
    requirements = map(Requirement, distribution.requires or ())
    return {r.name for r in requirements if not r.marker or r.marker.evaluate({"extra": ""})}


def link_dependencies(distribution, site):
    for dependency in map(metadata.distribution, required_by(distribution)):
        for name in {file.parts[0] for file in dependency.files} - {"..", "__pycache__"}:
            if not (site / name).exists():
                (site / name).symlink_to(dependency.locate_file(name))
        link_dependencies(dependency, site)


class Installation:
    """The unpacked wheel and links to what it requires, for a Python that sees nothing else."""

    def __init__(self, folder):
        self.site, self.home = folder / "site", folder / "home"
        (wheel,) = WheelBuilder(str(ROOT)).build(directory=str(folder), versions=["standard"])
        with zipfile.ZipFile(wheel) as archive:
            self.files = set(archive.namelist())
            archive.extractall(self.site)
        self.distribution = metadata.Distribution.at(next(self.site.glob("ptoc-*.dist-info")))
        link_dependencies(self.distribution, self.site)
        shutil.copytree(ROOT / "examples", self.home / "examples")
        (self.home / "own.rules").write_text("rule idle: vmax(x, x, ALL) => x\n")

    def run(self, command):
        name, *arguments = shlex.split(command)
        entry = self.distribution.entry_points.select(group="console_scripts")[name]
        script = f"import sys, {entry.module}; sys.exit({entry.module}.{entry.attr}())"
        inherited = {k: v for k, v in os.environ.items() if not k.startswith("PTOC_")}
        done = subprocess.run(
            [sys.executable, "-S", "-c", script, *arguments],
            cwd=self.home,
            env={**inherited, "PYTHONPATH": str(self.site), "PATH": str(self.home)},
            capture_output=True,
            encoding="utf-8",
        )
        return done.returncode, done.stdout + done.stderr


@pytest.fixture(scope="module")
def installed(tmp_path_factory):
    return Installation(tmp_path_factory.mktemp("wheel"))


def test_the_wheel_has_every_file_of_the_package_and_no_other(installed):
    files = (path for path in (ROOT / "ptoc").rglob("*") if path.is_file())
    wanted = {path.relative_to(ROOT).as_posix() for path in files if path.suffix != ".pyc"}
    assert {"ptoc/py.typed", "ptoc/target/builtin/a5.toml"} <= wanted
    assert {name for name in installed.files if ".dist-info/" not in name} == wanted
    assert any(name.endswith("/LICENSE") for name in installed.files)


def test_what_is_required_is_what_is_imported(installed):
    imported = set()
    for path in (ROOT / "ptoc").rglob("*.py"):
        for node in ast.walk(ast.parse(read(path))):
            if isinstance(node, ast.Import):
                imported |= {alias.name.partition(".")[0] for alias in node.names}
            elif isinstance(node, ast.ImportFrom) and not node.level:
                imported.add(node.module.partition(".")[0])
    optional = {"z3"}
    third_party = imported - sys.stdlib_module_names - {"ptoc"}
    names = {"bs4": "beautifulsoup4"}
    assert {names.get(each, each) for each in third_party - optional} == required_by(
        installed.distribution
    )


def test_the_readme_example_runs(installed):
    command = next(block.text for block in blocks(README) if block.kind == "sh")
    steps = [step.strip().removeprefix(".venv/bin/") for step in command.split("&&")]
    results = [installed.run(step) for step in steps if step.startswith("ptoc")]
    assert [status for status, _ in results] == [0, 0], results
    assert "x faster" in results[-1][1]


@pytest.mark.parametrize("command", USES)
def test_each_command_runs(installed, command):
    status, output = installed.run(command)
    assert status == USES[command][0], output
    assert USES[command][1] in output


def test_no_command_is_left_untried(installed):
    scripts = installed.distribution.entry_points.select(group="console_scripts").names
    for command in {*scripts, *options_by_command()}:
        assert any(use.startswith(f"{command} ") for use in USES), command
