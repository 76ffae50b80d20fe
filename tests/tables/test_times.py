"""The one policy for dates, UTC offsets and clock changes."""

import time
from datetime import datetime
from zoneinfo import ZoneInfo

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from ethanose.errors import EthanoseError
from ethanose.tables import zones
from ethanose.tables.clock import read_clock
from ethanose.tables.table import read_table

MOMENT_S = 1773532797  # 2026-03-14 23:59:57 UTC
BACK_S = 1792890000  # 2026-10-25 01:00 UTC, when clocks in Zurich go from 03:00 back to 02:00


@pytest.fixture(scope="module")
def seconds(tmp_path_factory):
    def read(*cells, zone="UTC"):
        path = tmp_path_factory.getbasetemp() / "times.csv"
        path.write_text("time;n\n" + "".join(f"{cell};1\n" for cell in cells), encoding="utf-8")
        return read_table(path).seconds("time", zone=zone).tolist()

    return read


@pytest.mark.parametrize(
    "moment",
    [
        *("1773532797", "1773532797000", "1773532797000000000", "2026-03-14T23:59:57Z"),
        *("2026-03-14 20:29:57-03:30", "15.03.2026 00:59:57 +0100", "2026-03-15 0:59:57 CET"),
        *("15. März 2026 00:59:57 MEZ", "Sun Mar 15 01:59:57 GMT+02:00 2026"),
        *("Sat, 14 Mar 2026 19:59:57 EDT", "Sun Mar 15 2026 00:59:57 GMT+0100 (Central Time)"),
    ],
)
def test_a_time_that_states_its_offset_needs_no_zone(seconds, moment):
    assert seconds(moment, zone=None) == seconds(moment, zone="Asia/Tokyo") == [MOMENT_S]


@pytest.mark.parametrize(
    "moment",
    [
        *("3/14/2026 11:59:57 PM", "14-Mar-2026 23:59:57.000", "14 March 2026 23:59:57"),
        *("Mar 14, 2026 23:59:57", "14-Mrz.-2026 23:59:57", "14-mars-2026 11:59:57 p.m."),
        "2026-03-14 23:59:57 IST",  # India, Ireland and Israel all use this name
    ],
)
def test_a_local_time_is_in_the_zone_given_and_refused_without_one(seconds, moment):
    assert seconds(moment) == [MOMENT_S]
    assert seconds(moment, zone="Asia/Kolkata") == seconds(moment, zone="+05:30")
    assert seconds(moment, zone="+05:30") == [MOMENT_S - 19_800]
    with pytest.raises(EthanoseError, match=r"line 2.*no UTC offset.*--timezone"):
        seconds(moment, zone=None)


def test_months_are_read_in_the_phones_language(seconds):
    days = ["30-sept.-2026", "01-Okt.-2026", "02-oct.-2026", "03-paź-2026", "04-окт.-2026"]
    assert set(np.diff(seconds(*(f"{day} 10:00:00.000" for day in days)))) == {86_400}
    with pytest.raises(EthanoseError, match="is not a time"):
        seconds("31-sept.-2026 10:00:00")


def test_each_row_has_its_own_offset(seconds):
    for summer, winter in ("+02:00", "+01:00"), (" CEST", " CET"), (" MESZ", " MEZ"):
        read = seconds(f"2026-10-25 02:59:59{summer}", f"2026-10-25 02:00:00{winter}", zone=None)
        assert read == [BACK_S - 1, BACK_S]


@given(st.sampled_from([BACK_S, 1774746000]), st.integers(-5000, 0), st.booleans())
def test_a_log_in_local_time_runs_on_through_a_clock_change(seconds, change_s, start_s, newest):
    true = list(range(change_s + start_s - 1, change_s + 5000, 300))[:: -1 if newest else 1]
    cells = (f"{datetime.fromtimestamp(each, ZoneInfo('Europe/Zurich')):%F %T}" for each in true)
    assert seconds(*cells, zone="Europe/Zurich") == true


def test_the_repeated_hour_is_settled_by_the_rows_beside_it_or_refused(seconds):
    def read(*clocks, day="2026-10-25"):
        return seconds(*(f"{day} {clock}" for clock in clocks), zone="Europe/Zurich")

    assert read("01:59:00", "02:01:00")[1] == BACK_S - 59 * 60
    assert read("02:59:00", "03:01:00")[0] == BACK_S + 59 * 60
    with pytest.raises(EthanoseError, match=r"line 3.*changed at that time"):
        read("01:00:00", "02:30:00", "04:00:00")
    with pytest.raises(EthanoseError, match="changed at that time"):
        read("02:30:00", day="2026-03-29")


def test_this_computers_zone_can_be_asked_for(seconds):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("TZ", "Europe/Zurich")
        time.tzset()
        read = seconds("2026-10-25 02:59:59", "2026-10-25 02:00:00", zone=zones.THIS_COMPUTER)
    time.tzset()
    assert read == [BACK_S - 1, BACK_S]


def test_the_hour_of_day_follows_the_zone_and_a_wrong_zone_is_named():
    assert zones.hour_of_day(BACK_S + np.array([-1800, 1800]), "Europe/Zurich") == pytest.approx(
        2.5
    )
    for name in "Europe/Zurch", "Europe", "../x", "+99":
        with pytest.raises(EthanoseError, match="is no time zone"):
            zones.check_zone(name)


def test_a_date_and_a_time_in_two_columns_make_one_clock(tmp_path):
    (tmp_path / "a.csv").write_text("Date,Time,n\n15.03.2026,0:59:57,1\n15.03.2026,1:0:2,2\n")
    clock = read_clock(read_table(tmp_path / "a.csv"), zone="Europe/Zurich")
    assert (clock.seconds.tolist(), clock.columns) == ([MOMENT_S, MOMENT_S + 5], {"date", "time"})
