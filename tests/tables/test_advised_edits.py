"""Each edit that a reader's refusal advises gives the right data when it is made.

A file is written here on one line, with a space for each line end and `~` for a space. Advised
options of `ethanose import` are tested in tests/recordings/test_cures.py.
"""

import gzip
import io
import shutil
import sys
from pathlib import Path

import numpy as np
import pytest
import xlsxwriter

from ethanose.errors import EthanoseError
from ethanose.impairment.driving.reading.exports import Reader, drive_files
from ethanose.impairment.gait.readers import read_walk
from ethanose.impairment.study.folder import read_study
from ethanose.impairment.watch.reading.exports import read_wrist
from ethanose.recordings import table as parsing
from ethanose.recordings.dataset import read_dataset
from ethanose.recordings.hints import Hints
from ethanose.tables import limits

HERE = Path("data")
APRIL_S = 1_711_956_600  # 2024-04-01T09:30+02:00


def log():
    first = min(HERE.iterdir())
    (read,) = parsing.read_file(first, Hints(timezone="Europe/Zurich")).recordings
    return [*read.samples.time_s, *read.samples.values[:, 0]], [0, 1, 1, 2]


def data_set():
    (read,) = read_dataset(HERE)
    return [*read.samples.values[:, 0], read.alcohol[-1]], [1, 2, True]


def drive():
    read = Reader(zone="UTC").drive(*drive_files(HERE))
    return [np.ptp(read.time_s), np.nanmean(read["speed_kmh"])], [2, 50]


def walk():
    read = read_walk(HERE, ["phone"], "UTC")["phone"]
    return [np.linalg.norm(read.gravity + read.acceleration, axis=1).mean()], [9.80665]


def wrist():
    read = read_wrist([HERE]).motion_g
    return [np.ptp(read.time_s), read.values.mean()], [1.98, 1]


def study():
    read = read_study(HERE)
    (phase,), (time_s, level) = read.phases, read.breath["ann"]
    found = [phase.start_s - APRIL_S, phase.end_s - APRIL_S, *(time_s - APRIL_S), *level]
    return found, [0, 600, 0, 0.05]


def rows(header, row, step=0.02, start=0, count=100):
    """`row` follows the time on each line."""
    return " ".join([header, *(f"{start + n * step:.2f},{row}" for n in range(count))])


def workbook(stray=None):
    with xlsxwriter.Workbook(file := io.BytesIO()) as book:
        sheet = book.add_worksheet()
        for row, cells in enumerate([("t", "a"), (0, 1), (1, 2)]):
            sheet.write_row(row, 0, cells)
        if stray:
            sheet.write(stray, "oops")
    return file.getvalue()


def index(text):
    return {"a.csv": LOG, "recordings.csv": f"file,alcohol,group {text}"}


def tables(people="ann,treatment", phases="ann,one,START,END", breath="ann,START,0.05", **more):
    files = {
        "people.csv": f"person,arm {people}",
        "phases.csv": f"person,phase,start,end {phases}",
        "breath.csv": f"person,time,{more.get('unit', 'bac_g_dl')} {breath}",
        "study.toml": more.get("toml", ""),
    }
    start, end = (f"2024-04-01T09:{m}{more.get('offset', '+02:00')}" for m in (30, 40))
    return {name: text.replace("START", start).replace("END", end) for name, text in files.items()}


LOG, ZIPPED = "t,a 0,1 1,2", gzip.compress(b"t,a\n0,1\n1,2\n")
RUNS_ON = 't,a,note 0,1,"x' + f" {'x' * 50_000}" * 3 + ' 1,2,x"'
TWICE = "t,a 2026-10-25T02:30:00{0},1 2026-10-25T02:30:01{0},2"
CAR = "time_s,speed_kmh 0,50 1,50 2,50"
EYES = rows("time_s,x_deg,y_deg", "1,2")
XYZ = "time_s,ax,ay,az"
STILL = rows(XYZ, "0,0,9.80665")
WATCH = rows("time,x_g,y_g,z_g,heart_rate_bpm,ibi_ms", "0,0,1,60,1000")

# For each reader: the files that it refuses, the cure that it advises, and then the files after
# each way of following that. Text or bytes alone are the file `phone.csv`.
EDITS = {
    log: [
        ("", "save it again", LOG),
        ("t,a", "save it again as UTF-8 CSV", LOG),
        ("t,a\n0,1\n1,2".encode("utf-16"), "save it as CSV UTF-8 or .xlsx", LOG),
        ({"a.gz": ZIPPED[:-9]}, "damaged .*; save it again", {"a.gz": ZIPPED}),
        ({"a.xlsx": workbook("ZZ900000")}, "delete any stray cell", {"a.xlsx": workbook()}),
        ({"a.gz": gzip.compress(b"t,a\n" + b"\n" * 10**7)}, "only the rows that you need", LOG),
        ("t,a " + "0,1;1,2;" * 20_000, "save one row a line", LOG),
        ("t" + ",0" * 1001 + " a" + ",1" * 1001, "save one sample a row", LOG),
        (RUNS_ON, "close its quotes", 't,a,note 0,1,"x" 1,2,"x"'),
        ("t,a 0,1,5 1,2,5 2,3", "a time and a number for each sensor on every line", LOG),
        ('t,a_mv 0,"1,000" 1,"2,000"', "as 1234 or", "t,a_mv 0,1000 1,2000"),
        ('t,a_v 0,"1,000" 1,"2,000"', "or as 1.234", "t,a_v 0,1.000 1,2.000"),
        ("t,a 0,1~ppm 1,2~ppm", "log ADC counts, volts or kilo-ohms", LOG, "t,a 0,1~V 1,2~V"),
        ("time,a 0,1 1000,2", "as in time_ms", "time_ms,a 0,1 1000,2"),
        (
            "t,a 03/04/2026T23:59:59,1 04/04/2026T00:00:00,2",
            "write dates as 2026-03-14",
            "t,a 2026-04-03T23:59:59,1 2026-04-04T00:00:00,2",
        ),
        (TWICE.format(""), "add its UTC offset", TWICE.format("+01:00")),
        ("t,a,alcohol 0,1, 1,2,yes", "write yes or no", "t,a,alcohol 0,1,no 1,2,yes"),
        ("t,a,alcohol 0,1,no 1,2,yse", "correct it", "t,a,alcohol 0,1,no 1,2,yes"),
        ("t,a,dose_ppm=x 0,1, 1,2,", "as in dose_ppm=52.5", "t,a,dose_ppm=52.5 0,1, 1,2,"),
    ],
    data_set: [
        (
            {"a.csv": LOG},
            "move it into alcohol/ .*, list it in recordings.csv .*, or give it an alcohol column",
            {"alcohol/a.csv": LOG},
            index("a.csv,yes,"),
            "t,a,alcohol 0,1,yes 1,2,yes",
        ),
        (index("a.csv,,"), "write yes or no in its alcohol column", index("a.csv,yes,")),
        (
            index("a.csv,yse,") | {"a.csv": "t,a,alcohol 0,1,1 1,2,1"},
            "correct it or empty the cell",
            index("a.csv,yes,"),
            index("a.csv,,") | {"a.csv": "t,a,alcohol 0,1,1 1,2,1"},
        ),
        (index("a.csv,1, b.csv,1,"), "or remove the row", index("a.csv,1,")),
        (index("x/a.csv,1,"), "write its path", index("a.csv,1,")),
        (index("a.csv,1, a.csv,0,"), "keep one row", index("a.csv,1,")),
        (index("a,1,") | {"recordings.tsv": "file a"}, "keep one", index("a,1,")),
        (
            {"alcohol/a.csv": LOG, "recordings.csv": "file,alcohol a.csv,0"},
            "correct the wrong one",
            {"alcohol/a.csv": LOG, "recordings.csv": "file,alcohol a.csv,1"},
        ),
        (index("a,1,") | {"b.csv": "t,b 0,1 1,2"}, "or leave it out", index("a,1,")),
    ],
    drive: [
        ("time_s,speed_kmh 0,50", "export it again", CAR),
        ("speed_kmh,brake_pct 50,1 50,1", "add a column time_s", CAR),
        (CAR.replace("speed_kmh", "tempo"), "name a column like speed_kmh", CAR),
        (CAR.replace("speed_kmh", "speed"), "name it like speed_kmh", CAR),
        ("time_s,speed_kmh 0,5000 1,5000", "check its unit", CAR),
        (f"{CAR} 100000,50", "as in time_ms", "time_ms,speed_kmh 0,50 1000,50 2000,50"),
        ("time_s,speed_kmh 10,9 11,9 0,50 1,50 2,50", "keep one drive a file", CAR),
        (f"{CAR} time_s,rpm 3,900", "split the file there", CAR),
        (
            "time_s,speed_kmh,event 0,50, 1,50,deer 2,50,",
            "not one of .*hazard.*; correct it",
            "time_s,speed_kmh,event 0,50, 1,50,hazard 2,50,",
        ),
        (
            "time_s,speed_kmh,road 0,50,all 1,50, 2,50,",
            "correct it or rename the column",
            "time_s,speed_kmh,road 0,50,city 1,50, 2,50,",
            "time_s,speed_kmh,remark 0,50,all 1,50, 2,50,",
        ),
        (
            {"a.csv": CAR, "b.csv": CAR},
            "one file named vehicle.csv and one named gaze.csv",
            {"vehicle.csv": CAR, "gaze.csv": EYES},
        ),
        (
            {"a.csv": CAR, "gaze.csv": rows("time_s,x_deg,y_deg", "1,2", start=900)},
            "put both on one clock",
            {"a.csv": CAR, "gaze.csv": EYES},
        ),
        (
            {"a.csv": CAR, "gaze.csv": rows("time_s,x_deg,up", "1,2")},
            "both x_deg and y_deg",
            {"a.csv": CAR, "gaze.csv": EYES},
        ),
    ],
    walk: [
        (rows("time_s,p,q,r", "0,0,9.8"), f"save the columns {XYZ}", STILL),
        (rows("time_s,gx,gy,gz", "0,0,0"), f"save the columns {XYZ}", STILL),
        (rows("time_s,ax,ay", "0,9.8"), "save all three axes", STILL),
        (rows(XYZ, "0,0,0,0,9,8"), "save it with decimal points", STILL),
        (
            rows("time_s,x_g,y_g,z_g", "0,0,1000"),
            "as in x_mg",
            rows("time_s,x_mg,y_mg,z_mg", "0,0,1000"),
        ),
        (STILL + STILL.removeprefix(XYZ), "save each walk in its own file", STILL),
        ({"phone.csv": STILL, "phone.txt": STILL}, "keep one", STILL),
        ({"phone.zip": "cut"}, "export it again", STILL),
        (
            {"phone/accelerometer.csv": STILL, "phone/accel.csv": STILL},
            "keep one device in one folder",
            {"phone/accelerometer.csv": STILL},
        ),
    ],
    wrist: [
        (rows("when,x,y,z", "0,0,1"), "such as time,x_g,y_g,z_g,heart_rate_bpm,ibi_ms", WATCH),
        (
            rows("time,x,y,z", "0,0,4"),
            "name the columns x_g, x_mg or x_m_s2",
            WATCH,
            rows("time,x_mg,y_mg,z_mg", "0,0,1000"),
            rows("time,x_m_s2,y_m_s2,z_m_s2", "0,0,9.80665"),
        ),
        (rows("time,x_g,y_g,z_g", "0,0,1", step=0), "save fractions of a second too", WATCH),
        (f"{WATCH} 20,0,0,1,60,1000 0,0,0,1,60,1000", "each drive as its own file", WATCH),
        ({"a.csv": WATCH, "b.csv": "time,x_g,y_g,z_g,rr 0,,,,"}, "leave it out", WATCH),
        (dict.fromkeys(["a.csv", "b.csv"], rows("time,rr", "1", 1)), "leave one out", WATCH),
        ({"a.fit": "cut"}, "export it again", WATCH),
        ({"export.zip": "packed"}, "put the unzipped export there", {"export/a.csv": WATCH}),
    ],
    study: [
        (
            tables(offset=""),
            'add one, or name the zone: timezone = "Europe/Zurich"',
            tables(),
            tables(offset="", toml='timezone~=~"Europe/Zurich"'),
        ),
        (
            tables(toml='timezone="Bern"'),
            "like .02:00",
            tables(offset="", toml='timezone="+02:00"'),
        ),
        (tables(breath="ann,09:30,0.05"), "write it like 2024-04-01T09:30.02:00", tables()),
        (
            tables(breath="ann,START,250"),
            "its column names its unit: .*brac_ug_l",
            tables(breath="ann,START,250", unit="brac_ug_l"),
        ),
        (tables("ann,treatment ann,placebo"), "keep one row a person", tables()),
        (tables("ann,placebo"), "correct either", tables()),
        (tables("ann,treatment ,placebo"), "or delete the row", tables()),
        (tables("anne,treatment"), "add them or correct the name", tables()),
        (tables(phases="ann,1/2,START,END"), "rename it", tables()),
        (tables(phases="ann,one,END,START"), "check both times", tables()),
        (tables(phases="ann,one,START,END ann,two,START,END"), "check the times", tables()),
    ],
}


@pytest.fixture(autouse=True)
def in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def save(files):
    shutil.rmtree(HERE, ignore_errors=True)
    for name, held in (files if isinstance(files, dict) else {"phone.csv": files}).items():
        (HERE / name).parent.mkdir(parents=True, exist_ok=True)
        if isinstance(held, str):
            held = held.replace(" ", "\n").replace("~", " ").encode()
        (HERE / name).write_bytes(held)


def follow(read, refused, cure, *edits):
    save(refused)
    with pytest.raises(EthanoseError, match=cure):
        read()
    for edit in edits:
        save(edit)
        found, right = read()
        assert found == pytest.approx(right, abs=0.001)


@pytest.mark.parametrize(
    "case",
    [(read, *case) for read, cases in EDITS.items() for case in cases],
    ids=lambda case: f"{case[0].__name__}: {case[2]}",
)
def test_an_advised_edit_gives_the_right_data(case):
    follow(*case)


@pytest.mark.parametrize(
    ("module", "limit", "value"),
    [(limits, "MAX_BYTES", 15), (limits, "MAX_CELLS", 6), (parsing, "MAX_POWER_ONS", 1)],
)
def test_a_file_past_a_limit_is_read_in_parts_that_each_have_the_header(
    monkeypatch, module, limit, value
):
    monkeypatch.setattr(module, limit, value)
    follow(log, f"{LOG} 0,3 1,4 0,5 1,6", "into parts, each with the header", LOG)


def test_a_workbook_is_read_as_csv_where_its_library_is_missing(monkeypatch):
    monkeypatch.setitem(sys.modules, "fastexcel", None)
    follow(log, {"a.xlsx": workbook()}, "save it as CSV", LOG)


def test_a_doubtful_hour_is_read_with_its_offset_as_the_zone(cli):
    save(TWICE.format(""))
    assert "as in +02:00" in cli("import", HERE, "--timezone", "Europe/Zurich").output
    assert "2 at 1 Hz" in cli("import", HERE, "--timezone", "+02:00").output


def test_jumbled_rows_are_read_once_they_are_sorted():
    def jumbled():
        return read_dataset(HERE)[0].samples.values[:, 0], [*range(10, 18)]

    lines = [f"{t},{10 + t},0" for t in (0, 5, 1, 6, 2, 7, 4, 3)]
    before, after = (" ".join(["t,a0,alcohol", *each]) for each in (lines, sorted(lines)))
    follow(jumbled, before, "sort it by time", after)
