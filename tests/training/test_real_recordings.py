"""Training on the public recordings. The full figures come from benchmarks/real_air.py."""

from dataclasses import replace

import numpy as np
import pytest

from ethanose import load_model, read_recording
from ethanose.calibration.fitting import calibrate
from ethanose.detection import Samples, replay
from ethanose.recordings.dataset import read_dataset
from ethanose.training import job, recipe
from support.cars import QUICK, alerts, kinds, states, with_values


@pytest.fixture(scope="module")
def onsets(shared):
    recordings = read_dataset(shared / "data/gas/mq3-onsets")
    return recipe.train(recordings[::3], replace(QUICK, warm_up_s=0)), recordings[1::3]


def after_more_clean_air(recording, repeats):
    """Its first 8 s of clean air, played forwards and backwards before it."""
    rows = np.concatenate([*[np.r_[0:16, 15:-1:-1]] * repeats, np.arange(len(recording.samples))])
    samples = recording.samples[rows]
    samples = Samples(**vars(samples) | {"time_s": np.arange(len(rows)) / 2})
    return replace(recording, samples=samples, alcohol=recording.alcohol[rows])


@pytest.mark.parametrize("repeats", [0, 7, 40])
def test_real_mq3_exposures_alert_within_15_s_and_never_before(onsets, repeats):
    model, held_out = onsets
    for recording in held_out:
        first = alerts(replay(model, after_more_clean_air(recording, repeats)))[0]
        assert 0 < first.time_s - (10 + 16 * repeats) <= 15, recording.name


def test_wine_is_told_from_background_on_days_held_out(shared):
    folder = shared / "data/gas/home"
    recordings = [each for each in read_dataset(folder) if "banana" not in each.name]
    training = job.train(folder, recordings, replace(QUICK, window_s=600, warm_up_s=0), repeats=1)
    assert training.auc.value > 0.95
    assert training.auc.low < training.auc.value < training.auc.high


def only_mq3(recording):
    return replace(with_values(recording, recording.samples.values[:, :1]), sensors=("ch0",))


@pytest.mark.parametrize("rig", ["a", "b"])
def test_a_room_is_clear_on_the_days_after_its_calibration(shared, rig):
    files = sorted((shared / "data/gas/room-air").glob(f"rig-{rig}-*"))
    recordings = [only_mq3(read_recording(each)) for each in files]
    model = calibrate(load_model(), recordings[: len(files) // 3])
    for recording in recordings[len(files) // 3 :]:
        assert states(replay(model, recording), 400) == {"clear"}, recording.name


def test_real_pulses_alert_and_clear_without_a_fault(shared):
    for recording in read_dataset(shared / "data/gas/ethanol-pulses"):
        windows = replay(load_model(), recording)
        assert kinds(windows) == ["raised", "cleared"] or windows[-1].time_s < 700, recording.name
        assert kinds(windows)[0] == "raised"
        assert np.mean([window.state == "fault" for window in windows]) < 0.02


def test_real_ripple_is_a_fault_and_no_alert(shared):
    windows = replay(
        load_model(), read_recording(shared / "data/gas/driving-air/day04-1-ripple.csv.gz")
    )
    assert not alerts(windows)
    assert np.mean([window.state == "fault" for window in windows]) > 0.95
