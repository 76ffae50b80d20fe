"""A first row that is garbled or cut is never taken for the header."""

import pytest

from ethanose.recordings.hints import Hints
from ethanose.recordings.table import read_file
from ethanose.tables.table import read_table

COUNTS = [200 + n * 7 % 13 for n in range(12)]
ONE = [str(count) for count in COUNTS]
SEVEN = [",".join([count] * 7) for count in ONE]
DATED = [f"2026-03-14T10:00:{n:02}Z,{count}" for n, count in enumerate(COUNTS)]
NAMED = [f"10:00:{n // 2:02},{'ab'[n % 2]},{count}" for n, count in enumerate(COUNTS)]
NOISE = "\udcfe"  # saved as a byte that is not UTF-8


@pytest.fixture
def saved(tmp_path):
    def save(*lines):
        (tmp_path / "a.log").write_text("\n".join(lines), "utf-8", "surrogateescape")
        return tmp_path / "a.log"

    return save


@pytest.mark.parametrize(
    ("first", "rows"),
    [
        *((first, ONE) for first in ("~~12", "2~2x", "x~q", "~", "?212", "ÿÿ212", "rl~l\x02b~nn~")),
        ("~x,1~a2,b~,~,2$$1,~,3&4", SEVEN),
        ("12,203,204", SEVEN),
        ("~26-03-14T09:59,2x1x", DATED),
        ("Z,n/a", DATED),
        ("a,212", NAMED),
        (":59,a,unavailable", NAMED),
    ],
)
def test_it_is_skipped_and_reported_and_the_rest_is_read_as_without_it(saved, first, rows):
    (clean,) = read_file(saved(*rows), Hints(rate_hz=1)).recordings
    read = read_file(saved(first.replace("~", NOISE), *rows), Hints(rate_hz=1))
    assert read.recordings[0].sensors == clean.sensors
    assert read.recordings[0].samples.values.tolist() == clean.samples.values.tolist()
    assert read.notes[-1].startswith("1 line skipped") and read.notes[-1].endswith("line 1")


def test_a_row_that_is_cut_anywhere_is_no_header(saved):
    for rows in SEVEN, DATED, NAMED:
        for cut in range(1, len(rows[0])):
            for first in rows[0][cut:], rows[0][:cut]:
                assert not read_table(saved(first, *rows[1:])).headings, first


def test_a_garbled_row_does_not_take_the_place_of_the_header_above_it(saved):
    assert read_table(saved("mq3", f"{NOISE}12", *ONE)).columns == ["mq3"]


@pytest.mark.parametrize(
    "header",
    ["t,a", "#,mq3", "~~t,a0", "Zeit,Temp (~C)", "время,датчик", "時間,値", "t,2nd sensor"],
)
def test_a_header_with_odd_names_or_a_little_noise_is_still_one(saved, header):
    assert read_table(saved(header.replace("~", NOISE), *DATED)).headings
