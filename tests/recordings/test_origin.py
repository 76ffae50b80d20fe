"""A file says whether it is simulated, which unit recorded it, and the dose of a dose test."""

import csv

import numpy as np
import pytest

from ethanose.detection import Recording, Samples
from ethanose.errors import EthanoseError
from ethanose.recordings.reader import read_recording
from ethanose.recordings.writer import write_recording

SAMPLES = Samples(np.arange(40) / 2, np.arange(200.0, 280).reshape(40, 2))
ORIGIN = {"simulated": True, "unit_id": "007", "dose_ppm": 52.5}


def origin(path):
    recording = read_recording(path)
    assert recording.sensors == ("ch0", "ch1")
    np.testing.assert_equal(vars(recording.samples), vars(SAMPLES))
    return [getattr(recording, name) for name in ORIGIN]


@pytest.fixture
def path(tmp_path):
    recording = Recording("", ("ch0", "ch1"), "counts", SAMPLES, **ORIGIN)
    write_recording(tmp_path / "a.csv", recording)
    return tmp_path / "a.csv"


def test_the_origin_comes_back_from_a_plain_csv_and_through_import(path, cli):
    assert {len(row) for row in csv.reader(path.read_text().splitlines())} == {6}
    said = cli("import", path, "--out", path.with_name("b.csv")).output
    assert "simulated: yes" in said
    assert "not sensors" not in said
    assert origin(path) == origin(path.with_name("b.csv")) == [*ORIGIN.values()]


def test_the_origin_survives_a_european_spreadsheet_that_drops_empty_cells(path):
    header, *rows = path.read_text().replace(",", ";").splitlines()
    rows = [row.replace(".", ",") for row in rows]
    path.write_text("\r\n".join([header, *rows[:15], *(row.rstrip(";") for row in rows[15:])]))
    assert origin(path) == [*ORIGIN.values()]


def test_a_file_of_version_0_1_0_is_simulated_by_its_name(tmp_path):
    for name, simulated in ("simulated-clean-001.csv", True), ("clean-001.csv", False):
        write_recording(tmp_path / name, Recording("", ("ch0", "ch1"), "counts", SAMPLES))
        assert origin(tmp_path / name) == [simulated, None, None]


def test_a_dose_that_is_no_number_is_refused(path):
    path.write_text(path.read_text().replace("=52.5", "=lots"))
    with pytest.raises(EthanoseError, match="gives the dose as 'lots'"):
        read_recording(path)
