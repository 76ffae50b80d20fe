"""One recording in the shapes that people save it in."""

import gzip
import json
from datetime import datetime, timedelta

import numpy as np
import pytest
import xlsxwriter

from ethanose.errors import EthanoseError
from ethanose.recordings.reader import read_recording, read_recordings

NAMES = ("ch0", "ch1", "ch2")
COUNTS = np.random.default_rng(7).integers(150, 260, (12, 3))
TIMES = np.arange(12) / 2
START = datetime(2026, 3, 14, 23, 59, 57)


def lines(row, *above, below=(), end="\n"):
    """`row(seconds, moment, a, b, c)` spells one sample."""
    moments = (START + timedelta(seconds=t) for t in TIMES)
    rows = (row(t, at, *each) for t, at, each in zip(TIMES, moments, COUNTS, strict=True))
    return end.join([*above, *rows, *below]) + end


def plain(t, _, a, b, c):
    return f"{t},{a},{b},{c}"


def flat_json(t, _, *row):
    return json.dumps({"t": t} | dict(zip(NAMES, map(int, row), strict=True)))


def stamp(at):
    return f"{at:%H:%M:%S.%f}"[:-3]


def dated(form):
    return lines(lambda t, at, a, b, c: f"{at:{form}};{a};{b};{c}", "When;ch0;ch1;ch2")


HEADER = "time_s,ch0,ch1,ch2"
SHAPES = {
    "clean": lines(plain, HEADER),
    "no last line end": lines(plain, HEADER).rstrip(),
    "old Mac line ends": lines(plain, HEADER, end="\r"),
    "European spreadsheet": lines(
        lambda *row: plain(*row).replace(",", ";").replace(".", ","),
        *("\ufeffMesure, véhicule 2;;;", ";;;", "Time_s ;CH0;CH1;CH2"),
        below=[";;;"],
        end="\r\n",
    ),
    "tabs": lines(plain, HEADER).replace(",", "\t"),
    "two tabs in the header": lines(plain, "time_s,,ch0,ch1,ch2").replace(",", "\t"),
    "bars": lines(plain, HEADER).replace(",", " | "),
    "lined up": lines(lambda t, _, a, b, c: f"{t:6} {a:5} {b:5} {c:5} ", "  t   ch0  ch1  ch2"),
    "quoted": lines(lambda t, _, a, b, c: f'"{t}", "{a}", "{b}", "{c}"', '"Time (s)",ch0,ch1,ch2'),
    "quoted decimal commas": lines(
        lambda t, _, a, b, c: f'"{t}"'.replace(".", ",") + f",{a},{b},{c}", HEADER
    ),
    "export details": lines(plain, "sep=,", "Rate,2,,", "Exported,2026-03-14,,", "", HEADER),
    "group names and units": lines(plain, ",Front,Front,Rear", "Time,ch0,ch1,ch2", "s,-,-,-"),
    "header as a comment": lines(plain, "# cabin, parked", f"# {HEADER}"),
    "comma ends each row": lines(lambda *row: plain(*row) + ",", HEADER),
    "a few remarks": lines(lambda t, *row: plain(t, *row) + ",door" * int(t == 2), HEADER + ",why"),
    "most have remarks": lines(lambda t, *row: plain(t, *row) + ",ok" * int(t != 2), HEADER + ",x"),
    "an inch mark": lines(lambda t, *row: plain(t, *row) + ',5" off', HEADER + ",where"),
    "totals": lines(plain, HEADER, below=["Mean,201.5,199.1,204.0"]),
    "row index": lines(lambda t, *row: f"{int(2 * t)},{plain(t, *row)}", "," + HEADER),
    "oddly named row index": lines(lambda t, *row: f"{int(2 * t)},{plain(t, *row)}", "k," + HEADER),
    "no header": lines(lambda t, at, *row: f"{at:%FT%T.%f},{row[0]}"),
    "text in cells": lines(
        lambda t, at, a, b, c: f"{at:%FT%T.%f}+05:30,Value: {a},Value: {b},Value: {c}",
        "Time Stamp,ch0,ch1,ch2",
    ),
    "serial monitor": lines(
        lambda t, at, a, b, c: f"{stamp(at)} -> ch0:{a},ch1:{b},ch2:{c}",
        "23:59:56.000 -> MQ3 warming up!",
        end="\r\n",
    ),
    "serial monitor, a sensor a line": lines(
        lambda t, at, *row: "\n".join(f"{stamp(at)} -> CH{n} = {v}" for n, v in enumerate(row))
    ),
    "terminal with its own clock": lines(
        lambda t, at, a, b, c: f"[{at:%F} 10:00:00.000] {int(t * 1000)} {a} {b} {c}",
        "[2026-03-14 10:00:00.000] \x00\ufffdmillis ch0 ch1 ch2",
    ),
    "cloud feed": lines(
        lambda t, at, a, b, c: f'{at:%FT%T.%f}Z,{int(t * 2) + 90},{a},{b},"{c}\r\n",,',
        "created_at,entry_id,ch0,ch1,ch2,latitude,spare",
    ),
    "JSON lines": lines(
        lambda t, _, *row: json.dumps({"millis": int(t * 1000), "ch": list(map(int, row))}),
        "booting",
        below=['{"millis": 6000, "ch": [2'],
    ),
    "flat JSON lines": lines(flat_json, "booting", "", below=['{"t": 6.0, "ch0": 2']),
    "garbled JSON lines": lines(flat_json, below=['{"t": 6.0, "c": 2"ch2": 200}']),
    "JSON array": json.dumps(list(map(json.loads, lines(flat_json).splitlines())), indent=2),
    "code fence": lines(plain, "```csv", HEADER, below=["```"]),
    "Unix milliseconds": lines(
        lambda t, _, a, b, c: f"{1773532797000 + int(t * 1000)},{a},{b},{c}",
        "timestamp,ch0,ch1,ch2",
    ),
    "spreadsheet serial dates": lines(
        lambda t, _, a, b, c: f"{46095.5 + t / 86400:.10f},{a},{b},{c}", "Date,ch0,ch1,ch2"
    ),
    "newest first": "\n".join([HEADER, *lines(plain).split()[::-1]]),
    "whole seconds": dated("%d/%m/%Y %H:%M:%S"),
    "month first": dated("%m/%d/%y %I:%M:%S.%f %p"),
    "dotted": dated("%d.%m.%Y %H:%M:%S,%f"),
    "month by name": dated("%d-%b-%Y %H:%M:%S.%f"),
    "date and time apart": dated("%Y/%m/%d;%H:%M:%S.%f").replace("When", "Date;Time"),
    "minutes and seconds": dated("%M:%S.%f"),
}


def assert_is_the_recording(recording, sensors=3):
    assert recording.sensors == NAMES[:sensors]
    assert recording.unit == "counts"
    np.testing.assert_array_equal(recording.samples.time_s, TIMES)
    np.testing.assert_array_equal(recording.samples.values, COUNTS[:, :sensors])


@pytest.mark.parametrize("shape", SHAPES)
def test_every_shape_gives_the_same_samples(tmp_path, shape):
    path = tmp_path / "saved [1].txt"
    path.write_bytes(SHAPES[shape].encode())
    assert_is_the_recording(read_recording(path), 1 if shape == "no header" else 3)


def test_a_garbled_json_line_is_reported(tmp_path, caplog):
    (tmp_path / "a.jsonl").write_text(SHAPES["garbled JSON lines"])
    read_recording(tmp_path / "a.jsonl")
    assert "1 line skipped, text, not readings: line 13" in caplog.text


def test_a_compressed_file_gives_the_same_samples(tmp_path):
    path = tmp_path / "saved.CSV.GZ"
    path.write_bytes(gzip.compress(SHAPES["European spreadsheet"].encode()))
    assert_is_the_recording(read_recording(path))


@pytest.mark.parametrize("dates", [False, True])
def test_a_workbook_with_a_title_gives_the_same_samples(tmp_path, dates):
    with xlsxwriter.Workbook(tmp_path / "a.xlsx", {"default_date_format": "d/m/yy hh:mm"}) as book:
        book.add_worksheet("About").write(0, 0, "Parked, windows shut")
        sheet = book.add_worksheet()
        sheet.write(0, 1, "Tuesday, after lunch")
        sheet.write_row(2, 1, ["Time", "CH0", "CH1", "CH2", "Alcohol"])
        for row, (t, counts) in enumerate(zip(TIMES, COUNTS, strict=True), 3):
            when = START + timedelta(seconds=t) if dates else t
            sheet.write_row(row, 1, [when, *counts.tolist(), bool(t > 3)])
    recording = read_recording(tmp_path / "a.xlsx")
    assert_is_the_recording(recording)
    np.testing.assert_array_equal(recording.alcohol, TIMES > 3)


def test_the_shared_shapes_give_what_their_readme_says(shared, cli, tmp_path, caplog):
    folder = shared / "saved-files"
    clean = read_recording(folder / "clean.csv")
    cut = cli("import", folder / "terminal-log.log", "--rate", 2, "--out", tmp_path / "log.csv")
    assert "1 line skipped, cut short" in cut.output
    same = ["european-spreadsheet.csv", "text-in-cells.csv", "serial-monitor.txt", "millis.jsonl"]
    for path in [*(folder / name for name in [*same, "cloud-feed.csv"]), tmp_path / "log.csv"]:
        recording = read_recording(path, clean.sensors if path.name in same else None)
        np.testing.assert_array_equal(recording.samples.values, clean.samples.values)
        np.testing.assert_array_equal(recording.samples.time_s, clean.samples.time_s)
    with pytest.raises(EthanoseError, match="--rate"):
        read_recording(folder / "terminal-log.log", clean.sensors)
    with pytest.raises(EthanoseError, match="--names ch0,ch1"):
        read_recording(folder / "cloud-feed.csv", clean.sensors)
    halves = read_recordings(folder / "clock-restarts.csv")
    np.testing.assert_array_equal(
        np.vstack([h.samples.values for h in halves]), clean.samples.values
    )
    assert len(halves) == 2
    assert "line 22" in caplog.text
