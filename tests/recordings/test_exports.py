"""Other tools' exports. Each shape is written here with other names and numbers than the shared
files have, so that a reader fitted to those files would fail."""

import gzip
import json
import os
import subprocess
import sys
from datetime import datetime, timedelta

import numpy as np
import pytest
import xlsxwriter
from hypothesis import given
from hypothesis import strategies as st

from ethanose.errors import EthanoseError
from ethanose.recordings.dataset import read_dataset
from ethanose.recordings.hints import Hints
from ethanose.recordings.reader import read_recording
from ethanose.recordings.table import read_file

NAMES = ("front", "rear")
COUNTS = np.random.default_rng(3).integers(150, 900, (14, 2))
TIMES = 3.0 * np.arange(14)
MOMENTS = [datetime(2027, 11, 30, 9, 59, 41) + timedelta(seconds=t) for t in TIMES]


def wide(row, *above):
    """`row(moment, front, rear)` spells one sample."""
    return "\n".join([*above, *(row(at, *each) for at, each in zip(MOMENTS, COUNTS, strict=True))])


def long(row, *above, by_name=None, late_s=0.0):
    """`row(moment, name, value)` spells one reading. `by_name` goes between the sensors' blocks."""
    blocks = [
        [
            row(at + timedelta(seconds=late_s * n), name, v)
            for at, v in zip(MOMENTS, values, strict=True)
        ]
        for n, (name, values) in enumerate(zip(NAMES, COUNTS.T, strict=True))
    ]
    if by_name is not None:
        return "\n".join([*above, *blocks[0], *by_name, *blocks[1]])
    return "\n".join([*above, *(line for pair in zip(*blocks, strict=True) for line in pair)])


def both(front, rear, **more):
    return json.dumps({"front": int(front), "rear": int(rear), **more})


def newest_first(text):
    header, *rows = text.splitlines()
    return "\n".join([header, *rows[::-1]])


INFLUX = [
    "#group,false,false,true,true,false,false,true,true,true",
    "#datatype,string,long,dateTime:RFC3339,dateTime:RFC3339,dateTime:RFC3339,long,string,string,string",
    "#default,mean,,,,,,,,",
    ",result,table,_start,_stop,_time,_value,_field,_measurement,host",
]
RANGE = "2027-11-30T00:00:00Z,2027-12-01T00:00:00Z"
ESPHOME = ["INFO Starting log output", *["[09:59:30][C][wifi:428]:   Channel: 6"] * 130]
SHAPES = {
    "a reading a row": long(lambda at, n, v: f"{at};{n};{v}", "Zeit;Name;Wert"),
    "a reading a row, newest first": newest_first(
        long(lambda at, n, v: f"{at},{n},{v}", "ts,metric,reading")
    ),
    "a reading a row, under any heading": long(lambda at, n, v: f"{v},{n},{at}", "value,where,t"),
    "a reading a row, no header": long(lambda at, n, v: f"{at},{n},{v}", late_s=1),
    "a reading a row, by the board's clock": long(
        lambda at, n, v: f"{(at - MOMENTS[0]).total_seconds() * 1000:.0f},{n},{v}",
        "millis,sensor,counts",
        late_s=0.01,
    ),
    "Home Assistant": long(
        lambda at, n, v: f"sensor.{n},{v},{at:%FT%T.%f}Z",
        "entity_id,state,last_changed",
        by_name=["sensor.cabin_temperature,19.5,2027-11-30T09:59:41.3Z"],
        late_s=0.4,
    ),
    "InfluxDB": long(
        lambda at, n, v: f",,{len(n) % 2},{RANGE},{at:%FT%T}Z,{v},{n},air,pi",
        *INFLUX,
        by_name=["", *INFLUX],
    ),
    "Node-RED": long(
        lambda at, n, v: json.dumps(
            {
                "topic": f"car/{n}/state",
                "payload": int(v),
                "qos": 1,
                "retain": False,
                "time": f"{at}",
            }
        )
    ),
    "Node-RED with an object": wide(
        lambda at, a, b: json.dumps({"time": f"{at}", "payload": both(a, b), "qos": 2})
    ),
    "ESPHome": long(
        lambda at, n, v: (
            f"\x1b[0;36m[{at:%T}][D][adc:051]: '{n}': Got voltage=0.3V\x1b[0m\n"
            f"[{at:%T}][D][sensor:093]: '{n.title()}': Sending state {v}.00000  with 0 decimals\n"
            f"[{at:%T}][D][sensor:093]: 'Signal': Sending state -{v // 10}.0 dBm with 0 decimals"
        ),
        *ESPHOME,
    ),
    "ESPHome with arrows": long(lambda at, n, v: f"[{at:%T}.120][D][sensor:131]: '{n}' >> {v} "),
    "a tag before pairs": wide(lambda at, a, b: f"[{at:%T}][I][main:042]: front={a} rear={b}"),
    "JSON in a cell": wide(
        lambda at, a, b: '{};"{}"'.format(at, both(a, b, temp=20.5).replace('"', '""')), "at;data"
    ),
    "JSON after a topic": wide(lambda at, a, b: f"{at:%FT%T}+0100 car/air {both(a, b)}"),
    "JSON after a comma": wide(lambda at, a, b: f"{at},{both(a, b)}"),
    "CoolTerm": wide(lambda at, a, b: f"{at:%T}\t{a};{b}", "09:59:40\tfront;rear"),
    "CoolTerm with tabs": wide(lambda at, a, b: f"{at}\t{a}\t{b}", f"{MOMENTS[0]}\tfront\trear"),
    "a dated prefix": wide(lambda at, a, b: f"{at:%d.%m.%Y %T} Front: {a}, Rear: {b}", "Ready"),
    "a banner as long as a line": long(lambda at, n, v: f"{at:%T} -> {n}: {v}", "Sensors ready"),
    "a time and then pairs": wide(lambda at, a, b: f"{at:%FT%T};front={a};rear={b}"),
    "JSON in a cell, with no header": wide(
        lambda at, a, b: '{:%d %b %Y %T},"{}"'.format(at, both(a, b).replace('"', '""'))
    ),
    "a name in two spellings": long(
        lambda at, n, v: f"{at},{n.upper() if v % 2 else n},{v}", "time,sensor,value"
    ),
    "a row of totals": wide(lambda at, a, b: f"{at},{a},{b}", "when,front,rear") + "\nAll,7301,9.5",
    "a row of totals with a timer": wide(
        lambda at, a, b: f"{at:%T},{(at - MOMENTS[0]).seconds},{a},{b}", "When,Timer,front,rear"
    )
    + "\nTotal,273,7301,6950",
    "Python's logging": wide(lambda at, a, b: f"{at},500 - air.log - INFO - front={a} rear={b}"),
    "Python's logging with colons": long(lambda at, n, v: f"{at},500 INFO:root:{n}: {v}"),
    "unpadded times": wide(
        lambda at, a, b: f"{at.hour}:{at.minute}:{at.second}.310 -> {a},{b}",
        "9:59:1.0 -> front,rear",
    ),
    "a zone's name": wide(lambda at, a, b: f"{at} MEZ,{a},{b}", "created_at,front,rear"),
    "a zone's name that has three meanings": wide(
        lambda at, a, b: f"{at} IST,{a},{b}", "created_at,front,rear"
    ),
    "a banner wider than the header": wide(
        lambda at, a, b: f"{at},{a},{b},,,,",
        "Tera,Term,log,of,the,second,car",
        "when,front,rear,,,,",
    ),
    "a timer, a switch and a counter": wide(
        lambda at, a, b: (
            f"{at:%I:%M:%S %p},{(at - MOMENTS[0]).seconds * 1.002:.3f},{a},{b},{a % 2}"
        ),
        "Computer Time,Running,Front,Rear,Buzzer",
    ),
    "fractions beside the counts": wide(
        lambda at, a, b: f"{at},{a},{a / 204.6:.2f},{b},{9000 / b:.1f}", "when,front,vout,rear,rs"
    ),
    "fractions beside the counts in a recording": wide(
        lambda at, a, b: f"{(at - MOMENTS[0]).seconds},{a},{a / 204.6:.2f},{b}",
        "time_s,front,u,rear",
    ),
}


@pytest.mark.parametrize("shape", SHAPES)
def test_every_shape_gives_the_same_samples(tmp_path, shape):
    (tmp_path / "a.txt").write_text(SHAPES[shape] + "\n", encoding="utf-8")
    recording = read_recording(tmp_path / "a.txt")
    assert (sorted(recording.sensors), recording.unit) == ([*NAMES], "counts")
    np.testing.assert_array_equal(recording.samples.time_s, TIMES)
    np.testing.assert_array_equal(read_recording(tmp_path / "a.txt", NAMES).samples.values, COUNTS)


def test_each_name_has_its_own_unit_and_devices_are_parted_before_names(tmp_path):
    rows = [
        f"{t},{car},{name},{value},{unit}"
        for t in range(6)
        for car, mv in (("a", 1200), ("b", 800))
        for name, value, unit in (("mq3", mv + t, "mV"), ("mq2", 2, "V"), ("temp", 68, "°F"))
    ]
    (tmp_path / "a.csv").write_text("\n".join(["t,host,sensor,value,unit", *rows]), "utf-8")
    with pytest.raises(EthanoseError, match="--split host"):
        read_recording(tmp_path / "a.csv")
    one, other = read_file(tmp_path / "a.csv", Hints(split="host")).recordings
    assert (one.sensors, one.unit) == (("mq3", "mq2"), "v")
    assert other.samples.values[:2].tolist() == [[0.8, 2], [0.801, 2]]
    assert one.samples.temperature_c.tolist() == [20] * 6


def test_a_restart_among_single_readings_is_not_sorted_away(tmp_path):
    rows = [f"{t},{n},{200 + run}" for run in (0, 1) for t in (1, 2, 3) for n in (0, 1)]
    (tmp_path / "a.csv").write_text("\n".join(["time_s,channel,value", *rows]))
    first, second = read_file(tmp_path / "a.csv", Hints()).recordings
    assert first.sensors == ("channel0", "channel1")
    assert (first.samples.values.tolist(), second.samples.values.tolist()) == (
        [[200, 200]] * 3,
        [[201, 201]] * 3,
    )


@given(st.lists(st.sets(st.integers(0, 300), min_size=3, max_size=15), min_size=2, max_size=4))
def test_no_reading_is_lost_or_given_to_another_sensor(tmp_path_factory, times):
    rows = sorted((t, n) for n, each in enumerate(times) for t in each)
    path = tmp_path_factory.getbasetemp() / "long.csv"
    path.write_text("time_s,sensor,value\n" + "".join(f"{t},ch{n},{t + n + 9}\n" for t, n in rows))
    samples = read_recording(path, [f"ch{n}" for n in range(len(times))]).samples
    for n, (each, values) in enumerate(zip(times, samples.values.T, strict=True)):
        assert values[np.isfinite(values)].tolist() == [t + n + 9 for t in sorted(each)]


def test_a_decimal_comma_after_a_name_is_not_cut_off(tmp_path):
    (tmp_path / "a.txt").write_text("10:00:00 -> MQ3: 1,06 V\n10:00:01 -> MQ3: 1,08 V\n")
    assert read_recording(tmp_path / "a.txt").samples.values.tolist() == [[1.06], [1.08]]


def test_two_objects_with_the_same_key_are_two_sensors(tmp_path):
    rows = ({"t": t, "left": {"raw": 200}, "right": {"raw": 300}} for t in range(3))
    (tmp_path / "a.jsonl").write_text("\n".join(map(json.dumps, rows)))
    assert read_recording(tmp_path / "a.jsonl").sensors == ("left_raw", "right_raw")


def stray_cell(path):
    with xlsxwriter.Workbook(path) as book:
        sheet = book.add_worksheet()
        sheet.write_row(0, 0, ["time_s", "ch0"])
        sheet.write("ZZ900000", "oops")


HUGE = {
    "short.csv.gz": lambda path: path.write_bytes(gzip.compress(b"0,1\n" * 10**6) * 25),
    "blank.csv.gz": lambda path: path.write_bytes(gzip.compress(b"\n" * 10**6) * 300),
    "blank.csv": lambda path: path.write_text("t" + ",a" * 600 + "\n" * 290_000 + "1," * 600 + "1"),
    "stray.xlsx": stray_cell,
}


@pytest.mark.skipif(sys.platform != "linux", reason="the cap on memory is Linux's")
def test_small_files_that_unpack_hugely_are_refused_within_a_gigabyte(tmp_path):
    for name, write in HUGE.items():
        write(tmp_path / name)
    header = "t" + "".join(f",ch{number}" for number in range(25))
    (tmp_path / "fits.csv").write_text(header + "\n" * 290_000 + "1," * 25 + "1")
    program = """
import resource, sys
resource.setrlimit(resource.RLIMIT_AS, (10**9, 10**9))
import click, ethanose.cli
for path in sys.argv[1:]:
    try:
        ethanose.cli.main(["import", path], standalone_mode=False)
    except click.ClickException as error:
        print(error)
"""
    words = [sys.executable, "-c", program, *HUGE, "fits.csv"]
    threads = {"POLARS_MAX_THREADS": "2", "OMP_NUM_THREADS": "1"}  # each has its own stack
    said = subprocess.check_output(words, cwd=tmp_path, text=True, env=os.environ | threads)
    assert "sensors: 25 in ADC counts" in said
    assert said.count("unpacks to a huge table") == 3
    assert "cell ZZ900000" in said


@pytest.mark.parametrize(
    ("name", "hints", "sensors", "step_s", "first"),
    [
        ("tag-as-reading.log", {}, ["cabin"], 2, [1.06]),
        ("one-reading-a-row.csv", {}, ["left", "right"], 2, [212, 431]),
        ("two-devices.csv", {"split": "device_id"}, ["mq3"], 2, [212]),
        (
            "banner-as-header.csv",
            {"rate_hz": 2, "unit": "v"},
            ["a0", "a1", "a2"],
            0.5,
            [1.06, 2.15, 0.59],
        ),
        ("not-a-sensor.csv", {}, ["mq3", "mq135"], 1, [212, 431]),
        ("alcohol-named-sensor.csv", {}, ["alcohol_level", "mq135"], 1, [212, 431]),
        ("influx.csv", {}, ["mq3"], 2, [212]),
        ("home-assistant.csv", {}, ["cabin_mq3"], 2, [212]),
        ("json-in-cell.csv", {}, ["mq3_left", "mq3_right"], 60, [212, 431]),
        ("stamp-then-commas.txt", {}, ["left", "right"], 1, [212, 431]),
        ("dated-prefix.txt", {}, ["mq3"], 1, [212]),
        ("unpadded-time.txt", {}, ["mq3"], 1, [212]),
        ("zone-name.csv", {}, ["field1"], 20, [212]),
    ],
)
def test_the_shared_exports_are_read_as_their_readme_says(
    shared, name, hints, sensors, step_s, first
):
    recording = read_file(shared / "saved-files/exports" / name, Hints(**hints)).recordings[0]
    assert (list(recording.sensors), recording.samples.values[0].tolist()) == (sensors, first)
    assert np.diff(recording.samples.time_s) == pytest.approx([step_s] * 11, rel=0.01)


def test_the_shared_exports_are_refused_as_their_readme_says(shared, cli, tmp_path):
    folder = shared / "saved-files/exports"
    for name, options, said in [
        ("two-devices.csv", [], "--split device_id"),
        ("unit-over-mixed.csv", ["--rate", 1, "--unit", "kohm"], "--sensors"),
        ("unit-skips-range.csv", ["--unit", "counts"], "--bits"),
        ("stray-cell.xlsx", [], "CV1048576"),
    ]:
        result = cli("import", folder / name, *options)
        assert (result.exit_code, said in result.output) == (1, True)
    with pytest.raises(EthanoseError, match="line 2: 'n/a'"):
        read_dataset(folder / "index-header-lost")
    for path in (folder / "index-header-lost").iterdir():
        (tmp_path / path.name).write_text(path.read_text().replace("n/a", "yes"))
    assert [each.alcohol.all() for each in read_dataset(tmp_path)] == [True, True, False]
