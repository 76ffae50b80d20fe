"""The dose test's arithmetic, on simulated cars."""

from dataclasses import replace

import numpy as np
import pytest

from ethanose import EthanoseError
from ethanose.calibration import dose
from ethanose.detection import FrontEnd
from ethanose.simulation import Sanitiser, describe, record, simulate


def test_a_tenth_of_a_millilitre_of_spirit_is_about_5_ppm_in_a_car():
    assert dose.dose_ppm(0.1, 40, 3) == pytest.approx(5.5, abs=0.05)


@pytest.mark.parametrize("air_changes_per_h", [0.5, 3])
@pytest.mark.parametrize("car", range(8))
def test_it_recovers_each_sensors_response_within_a_quarter(car, air_changes_per_h):
    drive = describe("dose", car, air_changes_per_h=air_changes_per_h)
    measured = dose.measure(record(drive), FrontEnd())
    assert measured.response(5) == pytest.approx(drive.sensors.ratio(5), rel=0.25)


@pytest.mark.parametrize("car", range(4))
def test_a_recording_that_goes_on_for_hours_gives_the_same_result(car):
    drive = describe("dose", car, duration_s=18_000, knee_ppm=2)
    measured = dose.measure(record(drive), FrontEnd())
    assert measured.response(5) == pytest.approx(drive.sensors.ratio(5), rel=0.25)


def test_it_says_that_only_keen_sensors_could_sense_a_driver():
    keen, dull = (dose.measure(simulate("dose", knee_ppm=knee), FrontEnd()) for knee in (1, 20))
    assert keen.to_driver(dose.RECIRCULATING) > keen.to_driver(dose.FAN) > dose.SENSED
    assert dull.to_driver(dose.RECIRCULATING) < dose.SENSED


@pytest.mark.parametrize(
    ("drive", "cause"),
    [
        (describe("dose", knee_ppm=2, air_changes_per_h=15), "faded too fast"),
        (describe("dose", knee_ppm=2, air_changes_per_h=60), "faded too fast"),
        (describe("dose").plus(Sanitiser(450, grams=0.05)), "had not settled"),
        (describe("dose", start_s=100), "came too soon"),
        (describe("dose", duration_s=900), "ended too soon"),
        (describe("dose", knee_ppm=1, evaporates_s=3000, duration_s=1300), "still evaporating"),
        (describe("open-drink"), "holds no dose"),
    ],
)
def test_it_refuses_a_test_that_went_wrong(drive, cause):
    with pytest.raises(EthanoseError, match=cause):
        dose.measure(record(drive), FrontEnd())


def test_a_sensor_with_no_readings_has_no_sensitivity():
    recording = simulate("dose", knee_ppm=2)
    values = np.where(np.arange(7) == 3, np.nan, recording.samples.values)
    recording = replace(recording, samples=replace(recording.samples, values=values))
    assert np.isnan(dose.measure(recording, FrontEnd()).knee_ppm).tolist() == [
        i == 3 for i in range(7)
    ]
