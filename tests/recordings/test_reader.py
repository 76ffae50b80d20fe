"""What a recording's columns mean, and what is refused."""

import gzip
import subprocess
import sys

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

from ethanose.detection import Recording, Samples
from ethanose.errors import EthanoseError
from ethanose.recordings.reader import read_recording, read_recordings
from ethanose.recordings.writer import RecordingWriter, write_recording
from ethanose.tables import limits


@pytest.fixture
def saved(tmp_path):
    def save(*lines, name="a.csv"):
        (tmp_path / name).write_text("\n".join(lines) + "\n", encoding="utf-8")
        return tmp_path / name

    return save


def test_columns_are_matched_by_name_and_not_by_place(saved):
    path = saved("Ch 1,other,CH0,time_s", "21,5,10,3", "22,6,11,4")
    recording = read_recording(path, ["ch0", "ch1"])
    assert recording.sensors == ("ch0", "ch1")
    assert recording.samples.values.tolist() == [[10, 21], [11, 22]]
    assert recording.samples.time_s.tolist() == [3, 4]  # still since power-on
    assert recording.name == str(path)


def test_an_id_a_climate_and_an_empty_column_are_not_sensors(saved):
    header = "id,time_s,mq3,Temp (°F),DHT Humidity,supply_v,spare,Battery (V),alcohol"
    recording = read_recording(
        saved(header, "7,0,200,68,40,5.01,,3.9,no", "9,1,201,77,41,5,,3.9,Y")
    )
    assert recording.sensors == ("mq3",)
    assert recording.samples.temperature_c.tolist() == [20, 25]
    assert recording.samples.humidity_pct.tolist() == [40, 41]
    assert recording.samples.supply_v.tolist() == [5.01, 5]
    assert recording.alcohol.tolist() == [False, True]


@pytest.mark.parametrize(
    ("lines", "unit", "values"),
    [
        (["time_s,R (kΩ)", "0,12.5", "1,13"], "kohm", [12.5, 13]),
        (["time_s,r_ohm", '0,"12,500.0"', '1,"13,000"'], "kohm", [12.5, 13]),
        (["time_s;r_kohm", "0;1.234,5", "1;1.300"], "kohm", [1234.5, 1300]),
        (["time_s;r_v", "0;1,234", "1;1,301"], "v", [1.234, 1.301]),
        (["time_s,r", "s,mV", "0,1250", "1,1300"], "v", [1.25, 1.3]),
        (["time_s,r", "0,1.25 V", "1,1.3V"], "v", [1.25, 1.3]),
        (["time_s,r", "0,200.5", "1,201.1"], "counts", [200.5, 201.1]),
    ],
)
def test_the_unit_comes_from_the_name_a_row_of_units_or_the_cells(saved, lines, unit, values):
    recording = read_recording(saved(*lines), ["r"])
    assert (recording.unit, recording.samples.values[:, 0].tolist()) == (unit, values)


def test_an_empty_or_garbled_reading_is_missing_and_never_zero(saved, caplog):
    rows = ["0,200,300", "1,,301", "2,,", "3,2?1,n/a", *(f"{t},200,300" for t in range(4, 9))]
    values = read_recording(saved("time_s,a,b", *rows, "9,2x0,300")).samples.values
    assert np.argwhere(np.isnan(values)).tolist() == [[1, 0], [2, 0], [2, 1], [8, 0]]
    assert "text, not readings: line 5" in caplog.text
    assert "count as missing: line 11" in caplog.text


def test_broken_lines_are_skipped_and_named(saved, caplog):
    good = [f"{t},200,300,21" for t in range(9)]
    broken = ["9,200300,21", "10,200,30011,200,300,21", "Sensor ready"]
    recording = read_recording(saved("time_s,a,b,temp", *good, *broken, "12,200,300,21"))
    assert recording.samples.time_s.tolist() == [*range(9), 12]
    for said in ("cut short: line 11", "too many cells: line 12", "not readings: line 13"):
        assert said in caplog.text


def test_an_empty_label_is_filled_in_only_where_there_is_no_doubt(saved):
    rows = ["0,200,no", "1,200,", "2,200,no", "3,,", "4,300,yes"]
    assert read_recording(saved("time_s,a,alcohol", *rows)).alcohol.tolist() == [0, 0, 0, 0, 1]
    with pytest.raises(EthanoseError, match="line 3: alcohol is empty"):
        read_recording(saved("time_s,a,alcohol", "0,300,x", "1,200,", "2,300,x"))


def test_gaps_and_uneven_steps_keep_their_times(saved):
    times = [0, 0.4, 1.1, 1.5, 90, 90.5]
    path = saved("time_s,a", *(f"{t},200" for t in times))
    assert read_recording(path).samples.time_s.tolist() == times


def test_a_clock_restart_splits_the_file_and_is_never_sorted_away(saved, caplog):
    path = saved("millis,a", "500,1", "1000,2", "", "1500,3", "millis,a", "500,4", "1000,5")
    first, second = read_recordings(path)
    assert first.samples.values[:, 0].tolist() == [1, 2, 3]
    assert second.samples.time_s.tolist() == [0.5, 1]
    assert second.name == f"{path}, line 7"
    assert "restarts at line 7" in caplog.text
    with pytest.raises(EthanoseError, match="line 7: the clock restarts"):
        read_recording(path)


def test_a_change_of_utc_offset_is_no_restart(saved):
    path = saved("when,a", "2026-10-25 02:59:59+02:00,1", "2026-10-25 02:00:00+01:00,2")
    assert read_recording(path).samples.time_s.tolist() == [0, 1]


def test_day_or_month_first_does_not_matter_within_one_day(saved):
    path = saved("when,a", "03/04/2026 10:00:00,1", "03/04/2026 10:00:02,2")
    assert read_recording(path).samples.time_s.tolist() == [0, 2]


@pytest.mark.parametrize(
    ("lines", "said"),
    [
        (["a,b", "200,300", "201,301"], "--rate"),
        (["time,a", "0,200", "500,201", "1000,200"], "--time-unit"),
        (["time,a", "1,200", "1,201", "1,200"], "--rate"),
        (["when,a", "03/04/2026 23:59:59,1", "04/04/2026 00:00:00,2"], "line 2.*--day-first"),
        (["time,a", "0,234.58", "1,234.77"], "--unit"),
        (["time_s,a", "0,1.25", "1,1.31"], "--unit"),
        (["millis,a", "0,2900", "500,2911"], "--bits"),
        (["time_s,a,b_v", "0,200,1.2", "1,201,1.3"], "not all in one unit.*--sensors"),
        (["time_s,raw,Voltage", "0,200,1.2", "1,201,1.3"], "not all in one unit"),
        (["time_s,a,A", "0,200,300", "1,201,301"], "two columns named a.*--columns"),
        (["10:00:00,21,200", "10:00:01,21,201"], "no header.*--columns"),
        (["time_s,a", "0,31 ppm", "1,33 ppm"], "a is in ppm"),
        (["time_s,a", '0,"1,002"', "1,998"], "line 2: '1,002' in a may hold thousands"),
        (["time_s,a,b", "0,5,200,300", "1,0,201,301"], "too many cells"),
        (["time_s,a,alcohol", "0,200,no", "1,201,perhaps"], "line 3: 'perhaps'.*--alcohol"),
        (["time_s,a,alcohol", "0,200,0", "1,201,0.5"], "line 3: '0.5'"),
        (["time_s,a,alcohol", "0,200,", "1,201,1"], "line 2: alcohol is empty"),
        (["time_s,alcohol", "0,200", "1,201"], "holds readings.*--columns time_s,alcohol_level"),
        (["time_s,a", *(f"{t},200" for t in (0, 5, 1, 6, 2, 7, 3, 8))], "backwards.*--split"),
        (["time_s,note", "0,hello", "1,there"], "no column of sensor readings"),
        (["time_s,a"], "no rows"),
        ([" "], "is empty"),
    ],
)
def test_a_doubtful_file_gets_one_line_that_names_the_cure(saved, lines, said):
    with pytest.raises(EthanoseError, match=rf"a\.csv.*{said}") as refusal:
        read_recordings(saved(*lines))
    assert "\n" not in str(refusal.value)


@pytest.mark.parametrize(
    ("name", "content", "said"),
    [
        ("a.csv", "time_s,a\r\n0,200\r\n1,201\r\n".encode("utf-16"), "UTF-8"),
        ("a.csv.gz", gzip.compress(b"time_s,a\n" + b"0,200\n" * 999)[:-20], "damaged"),
        ("a.csv.gz", b"time_s,a\n0,200\n", "cannot be read"),
        ("a.xlsx", b"time_s,a\n0,200\n", "damaged"),
        ("a.csv", b"time_s,a\n0," + b"1" * 3_000_000, "line 2 is over 100000 bytes"),
        ("a.csv", b'a,b\n1,"' + (b"x," * 4999 + b"\n") * 20 + b'"\n', "close its quotes"),
        ("a.csv", b"1," * 2000 + b"\n", "over 1000 columns"),
    ],
    ids=["UTF-16", "cut gz", "false gz", "false xlsx", "long line", "long cell", "wide"],
)
def test_a_damaged_or_oversized_file_is_refused(tmp_path, name, content, said):
    (tmp_path / name).write_bytes(content)
    with pytest.raises(EthanoseError, match=said):
        read_recordings(tmp_path / name)


def test_the_size_limit_counts_unpacked_bytes(tmp_path, monkeypatch):
    monkeypatch.setattr(limits, "MAX_BYTES", 10**6)
    (tmp_path / "a.gz").write_bytes(gzip.compress(b"0,200\n" * 10**6))
    with pytest.raises(EthanoseError, match="over 1 MB"):
        read_recordings(tmp_path / "a.gz")


def test_a_missing_file_is_named(tmp_path):
    with pytest.raises(EthanoseError, match=r"gone\.csv: cannot be read"):
        read_recordings(tmp_path / "gone.csv")


@st.composite
def recordings(draw):
    rows, count = draw(st.integers(1, 20)), draw(st.integers(1, 8))
    unit = draw(st.sampled_from(["counts", "v", "kohm"]))
    reading = st.integers(0, 1023) if unit == "counts" else st.floats(0, 1e6)
    values = draw(arrays(float, (rows, count), elements=reading | st.just(np.nan)))
    values[0] = 200
    time_s = np.cumsum(draw(arrays(float, rows, elements=st.floats(0.01, 1000))))
    extra = st.none() | arrays(float, rows, elements=st.floats(-40, 100))
    samples = Samples(time_s, values, draw(extra), draw(extra), draw(extra))
    sensors = tuple(f"ch{n}" for n in range(count))
    return Recording("made", sensors, unit, samples, draw(st.none() | arrays(bool, rows)))


@given(recordings())
def test_writing_then_reading_returns_the_same_samples(tmp_path_factory, written):
    path = tmp_path_factory.getbasetemp() / "round-trip.csv"
    write_recording(path, written)
    read = read_recording(path)
    assert (read.sensors, read.unit) == (written.sensors, written.unit)
    np.testing.assert_equal(vars(read.samples), vars(written.samples))
    np.testing.assert_equal(read.alcohol, written.alcohol)


PIECES = [
    *("time_s", "Time", "date", "millis", "ch0", "ch1", "a_v", "alcohol", "temp", "received"),
    *("0", "1", "212", "1.5", "1,234", "1e999", "1e300", "-", "nan", "yes", " V", "é", "\0"),
    *("10:00:00", "2026-03-14", "03/04/2026 ", "T", "10:00:00.000 -> ", "{", "}", '{"t":1,"a":2}'),
    *([",", "\n"] * 6),
    *(";", "\t", " ", '"', ":", "=", "\r", "(", ")", "|", "#", "^", "$", "*"),
]
pieces = st.lists(st.sampled_from(PIECES), max_size=40).map("".join).map(str.encode)
damaged = st.tuples(pieces, st.integers(0, 50)).map(
    lambda pair: (
        (whole := b"time_s,ch0,ch1\n0,200,300\n1,201,301\n2,202,302\n")[: pair[1]]
        + pair[0]
        + whole[pair[1] :]
    )
)


@settings(max_examples=200)
@given(st.binary(max_size=200) | pieces | damaged)
def test_any_bytes_give_recordings_or_one_clear_line(tmp_path_factory, content):
    path = tmp_path_factory.getbasetemp() / "any.csv"
    path.write_bytes(content)
    try:
        found = read_recordings(path)
    except EthanoseError as error:
        assert str(error).startswith(str(path))
        assert "\n" not in str(error)
        return
    for recording in found:
        assert np.isfinite(recording.samples.time_s).all()
        assert (np.diff(recording.samples.time_s) > 0).all()
        assert not np.isinf(recording.samples.values).any()


def test_a_recording_in_progress_can_be_read_and_is_never_written_over(tmp_path):
    samples = Samples(np.arange(4.0), np.arange(200.0, 204)[:, None])
    with RecordingWriter(tmp_path / "a.csv", ["ch0"]) as writer:
        writer.write(samples[:2])
        assert len(read_recording(tmp_path / "a.csv").samples) == 2
        writer.write(samples[2:])
    with pytest.raises(EthanoseError, match="choose another name"):
        RecordingWriter(tmp_path / "a.csv", ["ch0"])
    assert len(read_recording(tmp_path / "a.csv").samples) == 4


def test_the_writer_needs_no_table_library():
    check = "import sys, ethanose.recordings.writer; sys.exit('polars' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", check], check=False).returncode == 0
