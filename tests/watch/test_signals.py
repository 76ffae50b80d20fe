"""Heart features, arousal, and which windows count."""

import numpy as np
import pytest
from ethanose.models import train_arousal

from ethanose.impairment.watch.reading.wrist import Series, Wrist
from ethanose.impairment.watch.recipe import Recipe
from ethanose.impairment.watch.score import Risk
from ethanose.impairment.watch.signals.arousal import ArousalModel, shipped_model
from ethanose.impairment.watch.signals.heart import FEATURES, Heart
from ethanose.impairment.watch.signals.tracks import Track, tracks
from ethanose.impairment.watch.signals.windows import cut


def drive(bpm=70, shake_g=0.05, seed=0):
    rng = np.random.default_rng(seed)
    ibi_s = 60 / bpm + rng.normal(0, 0.03, 4 * bpm)
    return Wrist(
        Series(np.arange(6000) / 25, 1 + rng.normal(0, shake_g, 6000)),
        Series(np.arange(240.0), bpm + rng.normal(0, 2, 240)),
        Series(np.cumsum(ibi_s), ibi_s),
    )


def test_the_13_features_are_those_of_the_last_minute_in_z_scores():
    wrist = drive()
    heart = Heart.of(wrist)
    found = dict(zip(FEATURES, heart.features(np.array([100.0]), [heart])[0], strict=True))
    expected = {}
    for name, (time_s, values) in (("hr", wrist.heart_rate_bpm), ("ibi", wrist.ibi_s)):
        z = ((values - values.mean()) / values.std())[(time_s > 40) & (time_s <= 100)]
        statistics = [z.mean(), z.std(ddof=1), *np.percentile(z, [50, 20, 80]), z.min(), z.max()]
        names = ["mean", "std", "median", "p20", "p80", "min", "max"]
        expected |= {f"{name}_{key}": value for key, value in zip(names, statistics, strict=True)}
    assert len(found) == 13
    assert found.pop("ibi_rmssd") == pytest.approx(np.sqrt(np.mean(np.diff(z) ** 2)), rel=0.05)
    assert found == pytest.approx({name: expected[name] for name in found})


def test_missed_beats_and_impossible_rates_are_removed():
    wrist = drive()
    wrist.ibi_s.values[[50, 90, 120]] *= [2, 0.5, 40]
    wrist.heart_rate_bpm.values[[10, 20]] = 0, 255
    heart = Heart.of(wrist)
    assert len(heart.ibi_s.values) == len(wrist.ibi_s.values) - 3
    assert 60 < heart.rate_bpm.values.min() < heart.rate_bpm.values.max() < 80


def test_a_step_across_a_dropout_is_no_beat_to_beat_change():
    beats = Series(np.r_[0:20, 30:50, 100:160] * 1.0, np.repeat([1.0, 1.1, 0.9], [20, 20, 60]))
    heart = Heart.of(Wrist(ibi_s=beats))
    assert heart.features(np.array([55.0]), [heart])[0, FEATURES.index("ibi_rmssd")] == 0


@pytest.mark.parametrize("streams", [("heart_rate_bpm", "ibi_s"), ("heart_rate_bpm",), ("ibi_s",)])
def test_a_racing_heart_is_aroused_whichever_stream_shows_it(streams):
    drives = [Wrist(**{s: getattr(drive(bpm), s) for s in streams}) for bpm in (65, 85)]
    calm, racing = (t.signals["arousal"] for t in tracks(drives, [], Recipe(signals=("arousal",))))
    assert np.isfinite(calm[40:235]).all()
    assert np.nanmean(racing) > np.nanmean(calm) + 0.15


def test_a_phase_is_scaled_by_itself_and_a_sober_drive_keeps_the_difference():
    sober, shaky = drive(), drive(shake_g=0.15, seed=1)
    spreads = {
        how: np.nanstd(tracks([shaky], [sober], Recipe(normalise=how))[0].signals["motion"])
        for how in ("person", "phase", "sober")
    }
    assert spreads == pytest.approx({"person": 0.15, "phase": 1, "sober": 3}, rel=0.05)


@pytest.mark.parametrize(
    ("method", "present", "ends_s"),
    [
        ("lasso", 300, [180, 225, 270]),
        ("cnn", 300, range(180, 301, 15)),
        ("lasso", 136, [180, 225]),  # the second has 91 of its 180 samples
        ("lasso", 135, [180]),
        ("cnn", 75, [180, 195]),  # the second has a third
        ("cnn", 74, [180]),
    ],
)
def test_windows_keep_the_papers_steps_and_coverage(method, present, ends_s):
    arousal = np.where(np.arange(301) < present, np.random.default_rng(0).random(301), np.nan)
    windows = cut(Track(0, 300, {"arousal": arousal}), Recipe(method, signals=("arousal",)))
    assert windows.ends_s.tolist() == list(ends_s)
    assert windows.X.shape == (len(ends_s), 783 if method == "lasso" else 180)


def test_a_stuck_accelerometer_gives_no_window():
    recipe = Recipe("cnn")
    assert not len(cut(tracks([drive(shake_g=0)], [], recipe)[0], recipe).ends_s)


def test_the_interval_of_the_smoothed_risk_allows_for_overlapping_windows():
    rng, covered = np.random.default_rng(0), []
    for _ in range(300):
        scores = np.convolve(rng.normal(0.5, 0.3, 160), np.ones(12) / 12, "valid")
        risk = Risk(0, 180 + 15 * np.arange(len(scores)), scores, 180)
        covered.append(abs(risk.smoothed[-1] - 0.5) < risk.margin[-1])
    assert 0.92 < np.mean(covered) < 0.99
    assert np.isinf(risk.margin[:12]).all()
    assert risk.smoothed[2] == pytest.approx(scores[:3].mean())


def test_the_shipped_model_is_what_its_script_makes_and_holds_for_new_people(shared):
    minutes = train_arousal.read_minutes(shared / "data/driver/stress-predict")
    made = ArousalModel.fit(*minutes[:2]).probability(minutes[0])
    np.testing.assert_allclose(made, shipped_model().probability(minutes[0]), atol=0.01)
    with_beats, rate_alone, _ = (row[3].value for row in train_arousal.held_out(*minutes).rows)
    assert with_beats >= 0.76
    assert rate_alone >= 0.65
