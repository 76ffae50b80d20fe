import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from ethanose.errors import EthanoseError
from ethanose.impairment.gaze import FIXATION, OTHER, SACCADE, label_samples
from ethanose.impairment.gaze.events import Events
from ethanose.impairment.gaze.labels import runs
from support.lund_gaze import CODERS, TUNED_ON, kappa, read_viewings, saccades_matched


def reading(rate_hz, noise_deg=0.0):
    """Ten seconds of looking left and right: 19 jumps of 10 degrees, each taking 40 ms."""
    time_s = np.arange(10 * rate_hz) / rate_hz
    flown = ((time_s[:, None] - np.arange(0.505, 10, 0.5)) / 0.04).clip(0, 1)
    x_deg = (5 - 5 * np.cos(np.pi * flown)) @ (-1) ** np.arange(19)
    noise = np.random.default_rng(0).normal(scale=noise_deg, size=(2, len(time_s)))
    return time_s, x_deg + noise[0], noise[1]


@pytest.mark.parametrize("coder", CODERS)
def test_saccades_agree_with_the_coders_on_people_never_tuned_on(shared, coder):
    everyone = read_viewings(shared / "data/driver/gaze", coder)
    for viewings in ([v for v in everyone if v.person not in TUNED_ON], everyone):
        found = [label_samples(v.time_s, v.x_deg, v.y_deg) for v in viewings]
        assert kappa(viewings, found, SACCADE) >= 0.80
        assert kappa(viewings, found, FIXATION) >= 0.70


def test_real_saccades_are_found_at_60_hz_with_gaps(shared):
    viewings = [
        viewing.like_a_car_camera() for viewing in read_viewings(shared / "data/driver/gaze", "MN")
    ]
    found = [label_samples(v.time_s, v.x_deg, v.y_deg) for v in viewings]
    assert min(saccades_matched(viewings, found)) >= 0.80
    assert kappa(viewings, found, SACCADE) >= 0.65


@pytest.mark.parametrize(
    ("rate_hz", "noise_deg"), [(30, 0.2), (60, 0), (60, 0.3), (120, 0.1), (500, 0.05), (2000, 0.02)]
)
def test_every_jump_is_found_and_measured_at_any_rate(rate_hz, noise_deg):
    gaze = reading(rate_hz, noise_deg)
    found = Events.of(*gaze, label_samples(*gaze)).indicators(tracked_min=1 / 6)
    assert found["saccades_per_min"] == pytest.approx(19 * 6)
    assert found["fixations_per_min"] == pytest.approx(20 * 6)
    assert found["saccade_amplitude_deg"] == pytest.approx(10, abs=0.7)
    assert found["saccade_duration_s"] == pytest.approx(0.04, abs=0.005 + 2 / rate_hz)
    assert found["fixation_duration_s"] == pytest.approx(0.46, abs=0.02)


@pytest.mark.parametrize("lost_as", ["nan", "absent"])
def test_a_jump_hidden_by_a_gap_is_no_saccade(lost_as):
    time_s, x_deg, y_deg = reading(60, 0.05)
    seen = (time_s < 1.9) | (time_s > 2.1)
    if lost_as == "nan":
        labels = label_samples(time_s, np.where(seen, x_deg, np.nan), y_deg)
        assert (labels[~seen] == OTHER).all()
    else:
        labels = label_samples(time_s[seen], x_deg[seen], y_deg[seen])
    assert len(runs(labels == SACCADE)) == 18


def test_a_noisy_stare_and_a_smooth_pursuit_hold_no_saccade():
    time_s = np.arange(3600) / 60
    noise = np.random.default_rng(0).normal(scale=1.0, size=(2, len(time_s)))
    assert (label_samples(time_s, *noise) == FIXATION).all()
    assert (label_samples(time_s, 20 * np.sin(2 * time_s), 0 * time_s) != SACCADE).all()


@pytest.mark.filterwarnings("error")
@given(
    st.lists(
        st.tuples(st.sampled_from([0, 0.002, 0.017, -0.01, 0.03]), st.floats(), st.floats(-50, 50))
    )
)
def test_any_samples_get_a_label_each(rows):
    steps_s, x_deg, y_deg = np.reshape([(0.017, 0, 0)] * 40 + rows[:30], (-1, 3)).T
    labels = label_samples(steps_s.cumsum(), x_deg, y_deg)
    assert len(labels) == len(x_deg)
    assert (labels[~(np.abs(x_deg) <= 360)] == OTHER).all()


def test_next_to_nothing_is_left_unlabelled():
    assert label_samples([], [], []).tolist() == []
    assert label_samples([0, 0.002], [1, 1], [1, 1]).tolist() == [OTHER, OTHER]


def test_time_in_milliseconds_is_refused():
    time_s, x_deg, y_deg = reading(500)
    with pytest.raises(EthanoseError, match=r"0\.5 Hz.*in seconds"):
        label_samples(1000 * time_s, x_deg, y_deg)
