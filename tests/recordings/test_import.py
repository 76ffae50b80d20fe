"""`ethanose import`"""

import numpy as np
import pytest

from ethanose.recordings.dataset import read_dataset
from ethanose.recordings.reader import read_recording

LONG = "run,day,what,minute,R1\n" + "".join(
    f"{run},{day},{what},{minute},{12.5 + minute}\n"
    for run, day, what in [("a/1", "=mon", "wine"), ("b", "=mon", "air"), ("c", "tue", "Beer")]
    for minute in range(3)
)
SPLIT = ("--split", "run", "--label", "what", "--alcohol", "wine,beer", "--group", "day")


@pytest.fixture
def run(cli, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def run(text, *options, name="log.txt"):
        (tmp_path / name).write_text(text, encoding="utf-8")
        return cli("import", name, *options)

    return run


def test_a_terminal_log_needs_its_rate_and_says_what_was_left_out(run):
    log = "= PuTTY log 2026.03.14 =\n9\ufffd5A0  A1  A2\n" + "212 187 243\n \n" * 8 + "211 18\n"
    assert "--rate" in run(log).output
    said = run(log, "--rate", 4, "--names", "ch0,ch1,ch2", "--out", "a.csv").output
    for fact in ("3 in ADC counts", "8 at 4 Hz over 2 s", "1 line skipped, cut short: line 19"):
        assert fact in said
    assert read_recording("a.csv").sensors == ("ch0", "ch1", "ch2")
    assert "a0, a1, a2" in run(log, "--rate", 4).output


def test_a_rate_does_not_hide_a_restart_in_a_file_that_tells_its_time(run):
    said = run("time_s,a\n0,1\n1,2\n0,3\n1,4\n", "--rate", 2, "--out", "a.csv").output
    assert "--rate is not used" in said
    assert "restarts at line 4" in said
    assert read_recording("a-2.csv").samples.values.tolist() == [[3], [4]]


def test_options_settle_columns_units_and_dates(run):
    text = "03/04/2026 23:59:59,7,1250\n04/04/2026 00:00:01,7,1300\n"
    run(text, "--columns", "time,-,mq3", "--unit", "mv", "--day-first", "--out", "a.csv")
    recording = read_recording("a.csv")
    assert (recording.sensors, recording.unit) == (("mq3",), "v")
    assert recording.samples.time_s.tolist() == [0, 2]
    assert recording.samples.values.tolist() == [[1.25], [1.3]]


def test_counts_of_a_finer_adc_are_rescaled(run):
    text = "tick,a,b\n1000,2050,1\n1500,4095,1\n"
    how = ("--time", "tick", "--time-unit", "ms", "--sensors", "a")
    run(text, *how, "--bits", 12, "--out", "a.csv")
    samples = read_recording("a.csv").samples
    assert (samples.time_s.tolist(), samples.values.tolist()) == ([1, 1.5], [[512.5], [1023]])
    assert "check --bits" in run(text, *how, "--bits", 11).output


def test_thinning_keeps_real_samples_and_leaves_gaps(run):
    rows = [f"{n / 10},{n}" for n in [*range(11), *range(50, 56)]]
    run("\n".join(["time_s,a", *rows]), "--thin-to", 2, "--out", "a.csv")
    samples = read_recording("a.csv").samples
    assert samples.time_s.tolist() == [0, 0.5, 1, 5, 5.5]
    assert samples.values[:, 0].tolist() == [0, 5, 10, 50, 55]


def test_one_long_table_becomes_a_data_set_to_which_another_can_be_added(run):
    run(LONG, *SPLIT, "--unit", "kohm", "--out", "set")
    run(LONG.replace("tue", "wed"), *SPLIT, "--unit", "kohm", "--out", "set", name="more.txt")
    recordings = read_dataset("set")
    assert [each.alcohol.all() for each in recordings] == [True, False, True] * 2
    assert [each.group for each in recordings] == ["'=mon", "'=mon", "tue", "'=mon", "'=mon", "wed"]
    assert recordings[2].samples.time_s.tolist() == [0, 60, 120]


def test_a_label_that_never_occurs_is_not_taken_for_clean_air(run):
    said = run(LONG, *SPLIT, "--unit", "kohm", "--alcohol", "wein").output
    assert "never wein; give --alcohol some of air, beer, wine" in said


def test_nothing_is_written_over_unasked_and_the_source_never(run, tmp_path):
    text = "time_s;a\n0;200\n1;201\n"
    (tmp_path / "old.csv").write_text("kept")
    assert "--overwrite" in run(text, "--out", "old.csv").output
    assert (tmp_path / "old.csv").read_text() == "kept"
    assert run(text, "--out", "old.csv", "--overwrite").exit_code == 0
    assert run(text, "--out", "own.csv", "--overwrite", name="own.csv").exit_code == 1
    assert (tmp_path / "own.csv").read_text() == text


def test_the_plot_shows_each_recording(run, tmp_path):
    run(LONG.replace("a/1", "<img>"), *SPLIT, "--unit", "kohm", "--plot", "page.html")
    page = (tmp_path / "page.html").read_text(encoding="utf-8")
    assert "1 in kilo-ohms: r1" in page
    assert "&lt;img&gt;" in page


def test_the_home_table_imports_to_the_home_folder(shared, cli, tmp_path):
    gas = shared / "data/gas"
    how = ("--split", "id", "--label", "class", "--alcohol", "wine", "--group", "date")
    cli("import", gas / "home-as-one-table.csv", *how, "--unit", "kohm", "--out", tmp_path)
    ours = sorted(read_dataset(tmp_path), key=lambda each: int(each.name[:-4].split("-")[-1]))
    theirs = read_dataset(gas / "home")
    for one, other in zip(ours, theirs, strict=True):
        assert (one.sensors, one.unit) == (other.sensors, other.unit)
        np.testing.assert_array_equal(one.samples.time_s, other.samples.time_s)
        np.testing.assert_allclose(one.samples.values, other.samples.values, atol=1e-4)
        np.testing.assert_array_equal(one.alcohol, other.alcohol)
    assert len({(a.group, b.group) for a, b in zip(ours, theirs, strict=True)}) == 57


def test_the_published_onset_imports_to_its_recording(shared, cli, tmp_path):
    gas = shared / "data/gas"
    columns = "humidity,temperature,mq3a,mq4a,mq6a,mq3b,mq4b,mq6b"
    how = ("--columns", columns, "--rate", 18.5, "--unit", "kohm", "--thin-to", 2)
    cli("import", gas / "as-published-onset.txt", *how, "--out", tmp_path / "a.csv")
    ours, theirs = map(read_recording, [tmp_path / "a.csv", gas / "mq3-onsets/Ea-C1_R01.csv"])
    assert (ours.sensors, ours.unit) == (theirs.sensors, theirs.unit)
    np.testing.assert_equal(vars(ours.samples[:180]), vars(theirs.samples))


def test_a_folder_is_imported_with_its_labels_and_groups(cli, tmp_path):
    logs, log = tmp_path / "logs", "millis;a\n0;200\n500;201\n"
    files = {"clean/drive.txt": log, "day 2/drive.txt": log + log, "README.txt": "Two drives."}
    files["recordings.csv"] = "file,alcohol,group\nday 2/drive.txt,yes,tuesday\n"
    for name, text in files.items():
        (logs / name).parent.mkdir(parents=True, exist_ok=True)
        (logs / name).write_text(text)
    for _ in range(2):  # the second run must not import what the first one wrote
        assert cli("import", logs, "--out", logs / "set", "--overwrite").exit_code == 0
    found = [(each.alcohol.all(), each.group) for each in read_dataset(logs / "set")]
    assert found == [(False, "clean/drive.csv"), (True, "tuesday"), (True, "tuesday")]
    assert "choose another --out" in cli("import", logs, "--out", logs).output


def test_a_time_zone_keeps_a_log_whole_across_a_clock_change(run):
    log = "when,a\n2026-10-25 02:59:58,1\n2026-10-25 02:59:59,2\n2026-10-25 02:00:00,3\n"
    assert "2 power-ons" in run(log).output
    assert "3 at 1 Hz" in run(log, "--timezone", "Europe/Berlin").output
