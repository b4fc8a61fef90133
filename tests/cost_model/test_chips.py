import tomllib

import pytest

import ptoc
from ptoc.target.chips import CHIP_NAMES, load_chip
from tests.cost_model.kernels import SINGLE_BUFFERED
from tests.shared_data import ROOT

TABLES = ROOT / "ptoc" / "target" / "builtin"
BASE = 'version = 1\nextends = "A5"\n'


@pytest.mark.parametrize(
    ("alias", "name"),
    [("950PR", "A5"), ("Ascend950", "A5"), ("a5", "A5"), ("A3", "910B1"), ("Ascend910b3", "910B3")],
)
def test_aliases(alias, name):
    assert load_chip(alias).name == name


@pytest.mark.parametrize("name", CHIP_NAMES)
def test_every_figure_has_a_source_or_is_marked_as_an_estimate(name):
    document = tomllib.loads((TABLES / f"{name.lower()}.toml").read_text())
    tables = [v for k, v in document.items() if isinstance(v, dict) and k != "sources"]
    entries = [entry for table in tables for entry in table.values()]
    assert entries
    assert all("source" in entry or "estimate" in entry for entry in entries)


@pytest.mark.parametrize(("name", "teraflops"), [("A5", 432), ("910B2", 353.9)])
def test_cube_rates_give_the_published_peaks(name, teraflops):
    chip = load_chip(name)
    peak = chip.cube_flops_per_cycle("f16") * chip.cube_cores * chip.clock_mhz / 1e6
    assert peak == pytest.approx(teraflops, rel=0.005)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_users_file_changes_only_what_it_names(tmp_path, encoding):
    path = tmp_path / "slow.toml"
    text = BASE + "[chip]\nclock_mhz = 825\n[vector_ops]\nvexp = { interval = 16 }\n"
    path.write_text(text, encoding, newline="\r\n")
    chip = load_chip(path)
    assert (chip.name, chip.clock_mhz, chip.cube_cores) == ("slow.toml", 825, 32)
    assert chip.vector.ops["vexp"].latency == 16
    slow, usual = (ptoc.cost(SINGLE_BUFFERED, chip=c).vector_cycles for c in (str(path), "A5"))
    assert slow > 1.5 * usual


def test_an_estimated_timing_is_named_in_the_report(tmp_path):
    path = tmp_path / "guess.toml"
    path.write_text(BASE + '[vector_ops]\nvexp = { latency = 20, estimate = "a guess" }\n')
    (note,) = ptoc.cost(SINGLE_BUFFERED, chip=path, args={"tiles": 1}).assumptions
    assert note.message == "the timing of pto.vexp is an estimate (a guess)"


def test_a_core_with_too_few_registers_still_finishes(tmp_path):
    path = tmp_path / "tiny.toml"
    path.write_text(BASE + "[vector]\nphysical_vectors = 1\nnamed_vectors = 1\nqueue_depth = 1\n")
    result = ptoc.cost(SINGLE_BUFFERED, chip=path)
    assert result.vector_cycles > 5 * ptoc.cost(SINGLE_BUFFERED).vector_cycles


@pytest.mark.parametrize(
    "figures",
    [
        "[vector]\nidle_vectors = 1_000_000_000",
        "[vector]\nport_queue_depth = 1\n[vector_ops]\nvexp = { interval = 1_000_000_000 }",
    ],
)
def test_a_long_stall_is_not_simulated_cycle_by_cycle(tmp_path, figures):
    path = tmp_path / "stalling.toml"
    path.write_text(BASE + figures)
    assert ptoc.cost(SINGLE_BUFFERED, chip=path).vector_cycles > 1e9


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "starts with `version = 1`"),
        ("version = 2", "newer than this ptoc reads"),
        ("version = 1\n[chip\n", r"chip.toml:2:\d+: error: this is not a TOML chip file"),
        ("version = 1", "buffers: ub is missing"),
        ('version = 1\nextends = "A9"', "unknown chip 'A9'"),
        (BASE + "chip = 3", "chip must be a table"),
        (BASE + "[chips]", "did you mean 'chip'"),
        (BASE + "[chip]\nclock_MHz = 1", "did you mean 'clock_mhz'"),
        (BASE + "[chip]\nclock_mhz = 0", "chip.clock_mhz: 0 is out of range"),
        (BASE + "[chip]\nclock_mhz = nan", "out of range"),
        (BASE + '[chip]\nclock_mhz = "fast"', "expected a number, not 'fast'"),
        (BASE + "[chip]\ncube_cores = 1.5", "expected a whole number"),
        (BASE + '[chip]\ncube_cores = { value = 8, source = "me" }', r"not in \[sources\]"),
        (BASE + "[paths]\ngm_to_ub = 3", "paths.gm_to_ub: unknown key"),
        (BASE + '[vector_ops]\nvadd = { port = "left" }', "expected one of either, port0"),
        (BASE + '[vector_ops]\nvnew = { port = "load" }', "vnew: latency is missing"),
    ],
)
def test_a_bad_file_is_refused_by_key(tmp_path, text, message):
    path = tmp_path / "chip.toml"
    path.write_text(text)
    with pytest.raises(ptoc.InputError, match=message):
        load_chip(path)


def test_a_missing_file_is_not_taken_for_a_name(tmp_path):
    with pytest.raises(ptoc.InputError, match="cannot read the file"):
        load_chip(str(tmp_path / "absent.toml"))
