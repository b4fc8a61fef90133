"""The disk cache of optimized files."""

import subprocess
import sys
from pathlib import Path

import pytest

from tests.toolchain import kernels
from tests.toolchain.test_faults import WITHOUT_MEM_BAR


@pytest.fixture
def cached(build, folder):
    """Builds with the cache on, and says whether the result came from it."""

    def call(text=None, **environment):
        Path("log").unlink(missing_ok=True)
        settings = {"PTOC_NO_CACHE": 0, "XDG_CACHE_HOME": folder / "cache"} | environment
        done = build(text, **settings)
        assert done.status == 0
        return done, "from the cache" in done.log

    return call


def entries():
    return sorted(Path("cache/ptoc/ptoas").glob("*"))


def test_a_second_build_gives_the_same_without_optimizing(cached, monkeypatch):
    first, hit = cached(WITHOUT_MEM_BAR)
    assert not hit
    monkeypatch.setattr("ptoc.toolchain._kernels.optimize", None)
    second, hit = cached(WITHOUT_MEM_BAR)
    assert hit and second.output == first.output and "a fault in ptoas's output" in second.log


@pytest.mark.parametrize(
    "change",
    [
        {"text": kernels.module(kernels.function().replace("vabs", "vneg"))},
        {"PTOC_PASSES": "O1"},
        {"PTOC_VERIFY": 1},
        {"PTOC_NO_ALIAS": 1},
        {"PTOC_NO_CACHE": 1},
    ],
)
def test_another_input_or_option_is_a_miss(cached, change):
    cached()
    assert not cached(**change)[1]


def test_another_version_is_a_miss(cached, monkeypatch):
    cached()
    monkeypatch.setattr("ptoc.toolchain._cache.__version__", "99")
    assert not cached()[1]


@pytest.mark.parametrize(
    "damage", [lambda text: text[:99], lambda text: text.replace("vabs", "vneg"), lambda _: "[]"]
)
def test_a_damaged_entry_is_made_again(cached, damage):
    expected = cached()[0].output
    (entry,) = entries()
    entry.write_text(damage(entry.read_text()))
    done, hit = cached()
    assert (done.output, hit, cached()[1]) == (expected, False, True)


def test_a_cache_that_cannot_be_written_breaks_nothing(cached):
    assert cached(PTOC_CACHE_DIR="in.pto/cache", PTOC_STRICT=1)[0].stderr == ""


def test_a_failure_is_not_remembered(cached):
    cached(kernels.module(kernels.function(synchronized=False)))
    assert not entries()


def test_the_entries_used_last_stay_within_the_bound(cached, monkeypatch):
    a, b, c = (kernels.module(kernels.function(name)) for name in "abc")
    cached(a)
    monkeypatch.setattr("ptoc.toolchain._cache._MOST_BYTES", 2.5 * entries()[0].stat().st_size)
    (stranger := Path("cache/ptoc/ptoas/notes.json")).write_text("not ours")
    assert [cached(text)[1] for text in (b, a, c, a, b)] == [False, True, False, True, False]
    assert len(entries()) == 3 and stranger.exists()


def test_parallel_builds_share_it(cached, folder):
    expected = cached(PTOC_PASSES="dead-part-elim")[0].output
    entries()[0].unlink()
    program = Path(sys.executable).with_name("ptoc-ptoas")
    command = [program, "--enable-insert-sync", "in.pto", "-o"]
    builds = [subprocess.Popen([*command, f"{number}.o"]) for number in range(3)]
    assert [each.wait(timeout=120) for each in builds] == [0] * 3
    assert {Path(f"{number}.o").read_text() for number in range(3)} == {expected}
    assert len(entries()) == 1
