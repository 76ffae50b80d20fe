from datetime import UTC, datetime

import numpy as np
import pytest

from ethanose.errors import EthanoseError
from ethanose.impairment.driving.reading.exports import Reader, drive_files

TORQUE_HEADER = (
    "GPS Time, Device Time, Longitude, Latitude,GPS Speed (Meters/second), G(x),"
    "Average trip speed(whilst moving only)(km/h),Speed (OBD)(mph),Throttle Position(Manifold)(%)"
)


def torque_rows(seconds, obd="30"):
    return [
        f"Wed Feb 23 06:34:{s:02} GMT+01:00 2022,23-Feb-2022 06:34:{s:02}.403,8.5,47.3,10,0.1,∞,"
        f"{obd},{'-' if s == 11 else 17.6}"
        for s in seconds
    ]


def car_scanner(speed="Vehicle speed", unit="km/h", from_s=100):
    readings = [("Average speed", 9, unit), (speed, 50, unit), ("Throttle position", 20, "%")]
    return [
        '"SECONDS";"PID";"VALUE";"UNITS";',
        *(
            f'"{(from_s + s + n / 10) % 86_400:.1f}";"{pid}";"{value}";"{unit}";'
            for s in range(6)
            for n, (pid, value, unit) in enumerate(readings)
        ),
    ]


@pytest.fixture
def saved(tmp_path):
    def save(*lines, name="log.csv"):
        (tmp_path / name).write_text("\n".join(lines) + "\n", encoding="utf-8")
        return tmp_path / name

    return save


def test_a_torque_log_that_resumed_is_read_in_kmh_and_in_the_study_s_zone(saved):
    path = saved(TORQUE_HEADER, *torque_rows(range(10, 16)), TORQUE_HEADER, *torque_rows([20, 21]))
    signals = Reader(zone="Europe/Zurich").vehicle(path).signals
    time_s, speed_kmh = signals["speed_kmh"]
    assert time_s[0] == pytest.approx(
        datetime(2022, 2, 23, 5, 34, 10, 403_000, UTC).timestamp(), abs=1e-3
    )
    assert speed_kmh == pytest.approx([48.28] * 8, abs=0.01)
    assert signals["throttle_pct"][1].tolist() == [17.6] * 7


@pytest.mark.parametrize("month", ["Oct", "Okt.", "oct.", "ott"])
def test_torque_names_its_months_in_the_phones_language(saved, month):
    rows = [row.replace("23-Feb", f"23-{month}") for row in torque_rows(range(10, 16))]
    time_s, _ = Reader(zone="UTC").vehicle(saved(TORQUE_HEADER, *rows)).signals["speed_kmh"]
    assert time_s[0] == pytest.approx(
        datetime(2022, 10, 23, 6, 34, 10, tzinfo=UTC).timestamp(), abs=1
    )


@pytest.mark.parametrize(("winter", "summer"), [("", ""), ("+01:00", "+02:00")])
def test_half_a_minute_across_a_clock_change_lasts_half_a_minute(saved, winter, summer):
    before = [f"2024-03-31 01:59:{s}{winter},50" for s in range(45, 60)]
    after = [f"2024-03-31 03:00:{s:02}{summer},50" for s in range(16)]
    drive = Reader(zone="Europe/Zurich").drive(saved("time,speed_kmh", *before, *after), None)
    assert np.ptp(drive.time_s) == 30


@pytest.mark.parametrize(
    ("heading", "unit", "kmh"), [("speed", "mph", 80.47), ("speed_kmh", "km/h", 50)]
)
def test_a_row_of_units_under_the_header_is_no_reading(saved, heading, unit, kmh):
    path = saved(f"time,{heading}", f"s,{unit}", *(f"{s},50" for s in range(9)))
    assert Reader().vehicle(path).signals["speed_kmh"][1] == pytest.approx([kmh] * 9, abs=0.01)


def test_the_shared_log_with_a_row_of_units_is_read_as_its_readme_says(shared):
    signals = Reader().vehicle(shared / "saved-files/exports/driving-units-row.csv").signals
    time_s, speed_kmh = signals["speed_kmh"]
    assert (len(time_s), speed_kmh[:3].tolist()) == (45, [40, 41, 42])


def test_torque_without_an_adapter_falls_back_on_gps(saved):
    path = saved(TORQUE_HEADER, *torque_rows(range(5), obd="-"))
    assert Reader().vehicle(path).signals["speed_kmh"][1].tolist() == [36] * 5


def test_torque_resuming_with_other_columns_is_refused(saved):
    other = TORQUE_HEADER.replace("Speed (OBD)(mph)", "Engine RPM(rpm)")
    path = saved(TORQUE_HEADER, *torque_rows(range(9)), other, *torque_rows([20, 21]))
    with pytest.raises(EthanoseError, match="line 11: logging resumes with other columns"):
        Reader().vehicle(path)


@pytest.mark.parametrize(
    "how", [{}, {"speed": "Скорость автомобиля", "unit": "км/ч"}, {"from_s": 86_397}]
)
def test_car_scanner_in_other_languages_and_over_midnight(saved, how):
    signals = Reader().vehicle(saved(*car_scanner(**how))).signals
    time_s, speed_kmh = signals["speed_kmh"]
    assert np.diff(time_s) == pytest.approx([1] * 5)
    assert (set(speed_kmh), set(signals["throttle_pct"][1])) == ({50}, {20})


@pytest.mark.parametrize("given", ["Prędkość pojazdu", "Prędkość pojazdu (km/h)"])
def test_an_unknown_name_can_be_given(saved, given):
    path = saved(*car_scanner("Prędkość pojazdu"))
    assert set(Reader({"speed": given}).vehicle(path).signals["speed_kmh"][1]) == {50}


def test_a_table_typed_in_a_german_spreadsheet(saved):
    path = saved(
        "Time (ms);Speed (km/h);Steering angle (°);Road;Event",
        *("0;50,5;-1,5;City;", "100;51,5;2,5;;Hazard", "200;52,5;0;;Hazard", "300;53;1;Rural;"),
    )
    drive = Reader().drive(path, None)
    assert drive["steering_deg"][:3] == pytest.approx([-1.5, 0.5, 2.5])
    assert {road: len(rows) for road, rows in drive.roads.items()} == {"city": 6, "rural": 1}
    assert drive.events["hazard"].tolist() == [2]


@pytest.mark.parametrize(
    ("lines", "message"),
    [
        (["time_s,speed", "0,1", "1,2"], "'speed' has no known unit; name it like speed_kmh"),
        (["time_s,rpm", "0,1", "1,2"], "has no speed.*among time_s, rpm"),
        (["speed_kmh,brake_pct", "1,1", "2,2"], "tells no time"),
        (["time,speed_kmh", "0,1", "50,2", "100,2"], "as in time_ms"),
        (["time_s,speed_kmh", "0,1", "1,fast"], "line 3: 'fast'"),
        (["time_s,steering_rad", "0,90", "1,120"], "line 2.*check its unit"),
        (["time_s,speed_kmh", "10,1", "11,2", "0,2", "1,2"], "line 4: the time goes back"),
        (["time_s,speed_kmh", "0,1", "1,2", "400000000,2"], "spans over 24 hours"),
        (["time_s,speed_kmh,event", "0,1,", "1,2,deer"], "line 3: the event is not one of"),
    ],
)
def test_a_doubtful_log_is_refused_with_its_cause(saved, lines, message):
    with pytest.raises(EthanoseError, match=rf"log\.csv.*{message}"):
        Reader().drive(saved(*lines), None)


def test_steering_that_is_logged_too_seldom_is_named(saved, caplog):
    drive = Reader().drive(saved("time_s,steering_deg", "0,1", "1,5", "2,1"), None)
    assert np.isnan(drive["steering_deg"]).all()
    assert "steering_deg comes every 1.0 s" in caplog.text


@pytest.mark.parametrize(
    ("header", "from_s", "step_s", "message"),
    [
        ("time_s,x_deg,y_deg", 5000, 0.01, "put both on one clock"),
        ("time_s,x_deg,y_deg", 0, 0.1, "comes at 10 Hz"),
        ("time_s,x,y", 0, 0.01, "no known unit"),
    ],
)
def test_gaze_that_cannot_be_used_is_refused(saved, header, from_s, step_s, message):
    gaze = saved(header, *(f"{from_s + n * step_s:.2f},1,2" for n in range(20)), name="gaze.csv")
    with pytest.raises(EthanoseError, match=rf"gaze\.csv.*{message}"):
        Reader().drive(saved("time_s,speed_kmh", "0,50", "2,50"), gaze)


def test_a_folder_keeps_the_apps_own_file_names(saved, tmp_path):
    log, gaze, *_ = (saved(name=n) for n in ("trackLog.csv", "Gaze.csv", "notes.txt", "._a.csv"))
    assert drive_files(tmp_path) == (log, gaze)
    saved(name="trackLog-2.csv")
    with pytest.raises(EthanoseError, match="keep one file"):
        drive_files(tmp_path)
