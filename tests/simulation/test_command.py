"""`ethanose simulate`, and the data sets that it writes."""

from pathlib import Path

import numpy as np
import pytest

from ethanose.recordings.dataset import read_dataset
from ethanose.recordings.reader import read_recording
from ethanose.simulation import SCENARIOS, record, simulate, varied_drives


def test_alone_it_lists_the_scenarios_and_the_manual_has_them_all(cli):
    assert [line.split()[0] for line in cli("simulate").output.splitlines()] == list(SCENARIOS)
    manual = (Path(__file__).parents[2] / "docs/simulator.md").read_text(encoding="utf-8")
    assert [name for name in SCENARIOS if f"`{name}`" not in manual] == []


def test_a_file_holds_what_python_gives(cli, tmp_path):
    path = tmp_path / "faint.csv"
    cli("simulate", "faint", "--out", path, "--car", 2, "--seed", 5, "--onset", 100, "--climate")
    read, made = read_recording(path), simulate("faint", 2, 5, start_s=100, with_climate=True)
    assert np.array_equal(read.samples.values, made.samples.values)
    assert np.allclose(read.samples.temperature_c, made.samples.temperature_c)
    assert np.array_equal(read.alcohol, made.alcohol)


def test_a_restart_is_written_as_two_files(cli, tmp_path):
    cli("simulate", "restart", "--out", tmp_path / "cut.csv")
    assert sorted(path.name for path in tmp_path.iterdir()) == ["cut-2.csv", "cut.csv"]


def test_the_default_data_set_is_eight_half_hours_and_half_have_alcohol(cli, tmp_path):
    cli("simulate", "--out", tmp_path)
    recordings = read_dataset(tmp_path)
    assert [len(each.samples) for each in recordings] == [3600] * 8
    assert sum(each.alcohol.any() for each in recordings) == 4
    assert len({each.group for each in recordings}) == 8
    assert all(each.simulated for each in recordings)


def test_the_papers_data_set_has_alcohol_from_the_first_sample(cli, tmp_path):
    cli("simulate", "--paper", "--minutes", 10, "--out", tmp_path)
    assert sorted(each.alcohol.mean() for each in read_dataset(tmp_path)) == [0, 0, 1, 1]


@pytest.mark.parametrize("minutes", [10, 120])
def test_a_drink_fits_inside_a_drive_of_any_length(minutes):
    for drive in varied_drives(duration_s=minutes * 60)[1::2]:
        alcohol = record(drive).alcohol
        assert not alcohol[:400].any() and not alcohol[-1]
        assert 0.2 < alcohol.mean() < 0.65


def test_seeds_share_no_day():
    days = [{drive.drive for drive in varied_drives(1000, seed=seed)} for seed in (0, 1)]
    assert len(days[0] | days[1]) == 2000


def test_a_folder_of_other_recordings_is_left_alone(cli, tmp_path):
    (tmp_path / "monday.csv").write_text("mine")
    result = cli("simulate", "--out", tmp_path)
    assert result.exit_code == 1
    assert "already holds monday.csv" in result.output
    assert [path.name for path in tmp_path.iterdir()] == ["monday.csv"]


@pytest.mark.parametrize(
    ("out", "there", "holds"),
    [
        ("a.csv", "a.csv", b"time_s,ch0\n0,200\n"),
        ("a.csv", "a-2.csv", b"time_s,ch0\n0,200\n"),
        ("simulated-a.json", "simulated-a.json", b'{"svm": {}}'),
        ("a.model", "a.model", b"\xff\0\r"),
    ],
)
def test_a_real_recording_or_a_model_is_never_replaced(cli, tmp_path, out, there, holds):
    (tmp_path / there).write_bytes(holds)
    result = cli("simulate", "restart", "--out", tmp_path / out)
    assert f"{there}: is not a simulated recording" in result.output
    assert {path.name: path.read_bytes() for path in tmp_path.iterdir()} == {there: holds}


def test_an_empty_file_and_an_earlier_simulation_are_replaced(cli, tmp_path):
    (path := tmp_path / "a.csv").touch()
    for minutes in 2, 1:
        cli("simulate", "clean", "--minutes", minutes, "--out", path)
        assert len(read_recording(path).samples) == 120 * minutes


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("--out x.csv", "name a scenario"),
        ("faint --minutes 2", "earlier --onset"),
        ("--paper", "needs --out"),
        ("faint --drives 3", "leave out the scenario"),
        ("--out x --strength 2", "need a scenario"),
        ("--out x --drives 1", "2 to 1000"),
        ("--out x --minutes 2", "10 minutes or more"),
        ("--out x --minutes nan", "duration_s"),
        ("clean --minutes 1e9", "duration_s"),
    ],
)
def test_a_mistake_is_named_and_writes_nothing(cli, tmp_path, monkeypatch, words, message):
    monkeypatch.chdir(tmp_path)
    result = cli("simulate", *words.split())
    assert result.exit_code
    assert message in result.output
    assert not list(tmp_path.iterdir())
