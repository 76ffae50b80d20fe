"""An exposure's figures, curve and recording, and the history of drives."""

import itertools
import math
import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

from ethanose import cabin
from ethanose.cures import SENSOR_AILMENTS, SWAB_EVERY_DAYS, part_cure
from ethanose.dashboard.fleet.sensors import spots
from ethanose.detection import Health
from ethanose.messaging.payloads import Blind, Coverage, Fault, LearningInfo, Sensor, SensorOutage
from ethanose.recordings.reader import read_recordings
from support.fleet_messages import alert, at, evidence, state, summary, window, wire

PAGE, RECORDING = "/units/van-1/exposures/e1", "/api/recording?unit=van-1&exposure=e1"
OPEN = {"state": "alcohol", "exposure_id": "e1"}


def drink(desk, minutes, peak_at_minute):
    """Five clean minutes, then a drink that begins at the cup holder and peaks at the armrest."""
    desk.hear(state(), *(window(time_s=5.0 * n) for n in range(60)))
    desk.hear(alert(peak=1.4, strength=1.4, peak_place="cup holder"), state(**OPEN))
    for n in range(12 * minutes + 1):
        strengths = 1, 1, 1, 1, 1.4, 3.6 if n == 12 * peak_at_minute else 1.2, 1
        desk.monitor.receive(
            *wire(window(time_s=300.0 + 5 * n, strengths=strengths, **OPEN)), False
        )
        if n % 50 == 0:
            desk.tick()
    desk.status("offline")


def test_a_drive_cut_short_has_its_figures_and_curve_at_once(desk):
    drink(desk, 43, peak_at_minute=20)
    desk.restart()
    found = desk.exposure()
    assert (found["peak"], found["place"], found["duration_s"]) == (3.6, "armrest", 43 * 60)
    assert found["provisional"]
    page = desk.text(PAGE)
    assert ("At least 43 min" in page, "Provisional" in page, "3.6×" in page) == (True,) * 3  # noqa: RUF001
    assert [float(row["time_s"]) for row in desk.table(RECORDING)] == list(range(0, 2881, 5))


def test_the_units_own_copy_replaces_what_was_kept_live(desk, tmp_path):
    drink(desk, 2, peak_at_minute=1)
    end = {"time_s": 415.0, "duration_s": 115.0, "peak": 3.6, "peak_place": "armrest"}
    desk.hear(alert(kind="cleared", reason="interrupted", **end), evidence(part=1, simulated=True))
    assert "Provisional" in desk.text(PAGE)
    desk.hear(*[evidence(part=0, last=False, simulated=True)] * 2)
    assert "rovisional" not in desk.text(PAGE)
    assert "At least 2 min: it was still there when the unit lost power" in desk.text(PAGE)
    (tmp_path / "exposure.csv").write_bytes(desk.web.get(RECORDING).content)
    (recording,) = read_recordings(tmp_path / "exposure.csv")
    assert recording.samples.values[:, 4].tolist() == [200, 600, 400] * 2
    assert (recording.unit_id, recording.simulated) == ("van-1", True)


def test_without_windows_the_figures_come_from_the_state(desk):
    figures = {"peak": 3.6, "peak_place": "armrest", "course": "lasting", "time_s": 2880.0}
    desk.hear(state(**OPEN, **figures), retained=True)
    desk.hear(alert(peak=1.4))  # it arrives after the state that counts it
    found = desk.exposure()
    assert (found["peak"], found["place"], found["duration_s"]) == (3.6, "armrest", 43 * 60)
    assert "It stayed like a drink" in desk.text(PAGE)
    assert desk.web.get(RECORDING).status_code == 404


def test_the_peak_has_its_own_place_and_ignores_the_air_around_the_exposure(desk):
    end = {"time_s": 305.0, "duration_s": 5.0, "reason": "faded", "course": "burst"}
    desk.hear(alert(peak=1.5, peak_place="cup holder"))
    desk.hear(alert(kind="cleared", peak=3.0, peak_place="passenger vent", **end))
    desk.hear(evidence(strengths=(2, 3, 9)))
    found = desk.exposure()
    assert (found["peak"], found["place"], found["duration_s"]) == (3.0, "passenger vent", 5)
    page = desk.text(PAGE)
    assert ("It faded like a burst" in page, "9.0×" in page) == (True, False)  # noqa: RUF001


def test_a_drive_lists_its_minutes_watched_and_blind_and_its_restarts(desk):
    coverage = Coverage(1500.0, 120.0, (Blind("the ADC does not answer", 600.0),), restarts=2)
    desk.hear(summary(coverage=coverage, time=at(desk.now_s), time_s=2220.0))
    page = desk.text("/units/van-1/drives")
    assert "2027-01-15T07:23:00Z 37 min Watched for 25 min" in page
    assert re.search(r"2 restarts of the unit. ?Blind for 10 min: the ADC does not answer", page)


@pytest.mark.parametrize(
    ("drive", "needs_a_look"),
    [
        ({}, False),
        ({"coverage": Coverage(blind=(Blind("cranking", 5.0),))}, False),
        ({"coverage": Coverage(blind=(Blind("unplugged", 600.0),))}, True),
        ({"outages": (SensorOutage("ch3", "driver door", Health.OPEN, 600.0),)}, True),
        ({"open_exposure_id": "e1"}, True),
    ],
)
def test_a_suspect_drive_needs_attention_until_someone_has_looked(desk, drive, needs_a_look):
    desk.hear(summary(**drive), state(boot_id="next"))
    desk.restart()
    assert desk.unit()["attention"] == needs_a_look
    desk.post("look", unit="van-1")
    desk.hear(summary(**drive))
    assert not desk.unit()["attention"]


def test_losing_power_with_an_alert_open_needs_attention_at_once_and_only_once(desk):
    desk.hear(alert(), state(**OPEN))
    desk.acknowledge()
    desk.status("offline")
    assert desk.unit()["drives_to_look_at"] == 1
    desk.status("online")  # it was only a tunnel
    assert desk.unit()["drives_to_look_at"] == 0
    desk.status("offline")
    desk.acknowledge(note="Phoned")
    desk.hear(state(boot_id="next"), summary(open_exposure_id="e1"))
    desk.status("online")
    assert not desk.unit()["attention"]
    assert [drive["status"] for drive in desk.drives()] == ["under_way", "cut_off"]


def test_upkeep_lists_each_need_with_the_cure_that_doctor_gives(desk):
    today = at(desk.now_s).date()
    well = {"last_swab": today, "software": "99.0"}
    long_ago = at(desk.now_s - (SWAB_EVERY_DAYS + 1) * 86_400).date()
    desk.hear(
        state("well", **well, learning=LearningInfo(10, 10)),
        state("repair", **well, dead={"ch3"}, faults=(Fault("journal", "disk full"),)),
        state("swab", **well | {"last_swab": long_ago}),
        state("learning", **well, learning=LearningInfo(3, 10, 5.0)),
        state("upgrade", **well | {"software": "0.0.9"}),
    )
    desk.restart()

    def listed(show):
        return re.findall(r'id="upkeep-(.*?)"', desk.web.get(f"/upkeep?show={show}").text)

    assert listed("") == ["repair", "learning", "swab", "upgrade"]
    assert all(listed(need) == [need] for need in listed(""))
    page = desk.text("/upkeep")
    assert SENSOR_AILMENTS[Health.OPEN].cure in page
    assert part_cure("journal") in page
    assert "3 of 10 drives" in page
    assert "<code>sudo ethanose doctor --swab</code>" in desk.web.get("/upkeep").text


@given(st.lists(st.sampled_from(list(cabin.SPOTS.values())), min_size=1, max_size=8))
def test_no_sensor_hides_another_on_the_map(places):
    sensors = [
        Sensor(f"ch{n}", place.name, Health.OK, *place[1:]) for n, place in enumerate(places)
    ]
    drawn = [spot.at_cm for spot in spots(sensors, {})]
    assert drawn[0] == (round(100 * places[0].x_m), round(100 * places[0].y_m))
    assert all(math.dist(*pair) > 30 for pair in itertools.combinations(drawn, 2))


def test_the_usual_seven_are_drawn_where_they_are_and_an_unknown_place_is_listed(desk):
    usual = [(round(100 * each.x_m), round(100 * each.y_m)) for each in cabin.PLACES.values()]
    assert [spot.at_cm for spot in spots(state().sensors, {})] == usual
    desk.hear(state(sensors=(Sensor("ch0", "dog cage", Health.OK),)))
    assert "Dog cage: not known (this place is not on the map)" in desk.text("/units/van-1")


def test_a_provisional_recording_never_mixes_counts_with_kilo_ohms(desk):
    drink(desk, 2, peak_at_minute=1)
    desk.hear(evidence(last=False, reading_unit="kohm"))
    assert [row["ch4_kohm"] for row in desk.table(RECORDING)] == ["200", "600", "400"]
    assert "3.6\N{MULTIPLICATION SIGN}" in desk.text(PAGE)
