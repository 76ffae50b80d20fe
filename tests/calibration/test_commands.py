"""`ethanose replay` and `ethanose calibrate`, and the model file that they read."""

import json
from dataclasses import replace
from pathlib import Path

import pytest
from msgspec import structs

from ethanose import EthanoseError, load_model
from ethanose.calibration.fitting import calibrate
from ethanose.calibration.self_test import catches_planted
from ethanose.detection import replay, window_features
from ethanose.detection.model import Policy
from ethanose.modelfile import REFERENCE, save_model
from ethanose.recordings.writer import write_recording
from ethanose.simulation import simulate
from support.cars import alerts, kinds, model_of, with_values

STORED = Path(__file__).parents[1] / "detection/stored"


@pytest.fixture
def saved(tmp_path):
    def save(recording, name="drive.csv"):
        write_recording(tmp_path / name, recording)
        return tmp_path / name

    return save


def test_replay_prints_a_json_line_a_window(cli, saved, tmp_path):
    recording = simulate("open-drink")
    path = saved(recording)
    save_model(tmp_path / "model.json", model_of())
    result = cli("replay", path, "--model", tmp_path / "model.json", "--json")
    rows = [json.loads(line) for line in result.stdout.splitlines()]
    assert [(row["file"], row["time_s"], row["state"], row["score"]) for row in rows] == [
        (str(path), w.time_s, w.state, w.score) for w in replay(model_of(), recording)
    ]
    assert rows[0]["score"] is None


def test_replay_tells_the_story_of_a_drive(cli, saved):
    output = cli("replay", saved(simulate("dead-sensor"))).stdout
    assert all(
        word in output
        for word in ("warming_up", " open", "raised: ", "cleared: ", "course lasting")
    )


def test_counts_of_a_wider_converter_are_refused_not_scored(cli, saved):
    recording = simulate("clean", duration_s=200)
    result = cli("replay", saved(with_values(recording, recording.samples.values * 16)))
    assert result.exit_code == 1
    assert "--bits" in result.stderr


@pytest.mark.parametrize("car", [11, 12])
def test_half_an_hour_of_clean_air_fits_the_shipped_model_to_another_car(cli, saved, tmp_path, car):
    out = tmp_path / "car.json"
    assert cli("calibrate", saved(simulate("clean", car, 99)), "--out", out).exit_code == 0
    model = load_model(out)
    assert (model.calibrated, model.simulated, load_model().calibrated) == (True, True, False)
    for day in range(3):
        assert not alerts(replay(model, simulate("winter-morning", car, day)))
        assert kinds(replay(model, simulate("faint", car, day)))[:2] == ["raised", "sustained"]


@pytest.mark.parametrize(
    ("scenario", "changes", "said"),
    [
        ("open-drink", {}, "look like vapour"),
        ("sanitiser", {"duration_s": 1800}, "look like vapour"),
        ("vapour-at-power-on", {}, "look like vapour"),
        ("dead-sensor", {"start_s": 5000}, "while it is open"),
        ("clean", {"duration_s": 30}, "before the sensors have settled"),
    ],
)
def test_calibrate_leaves_out_what_is_not_clean_air_and_goes_on(
    cli, saved, tmp_path, scenario, changes, said
):
    good = [saved(simulate("clean", 0, 900 + day), f"{day}.csv") for day in range(3)]
    bad, out = saved(replace(simulate(scenario, **changes), alcohol=None)), tmp_path / "car.json"
    result = cli("calibrate", *good, bad, "--out", out)
    (note,) = [line for line in result.stdout.splitlines() if "left out" in line]
    assert note.startswith(str(bad))
    assert said in note
    model = load_model(out)
    assert model.threshold == pytest.approx(model_of().threshold, abs=0.2)
    assert model.clean_air.top == pytest.approx(model_of().clean_air.top, abs=0.2)


def test_calibrate_leaves_out_a_file_that_it_cannot_read(cli, saved, tmp_path):
    (tmp_path / "junk.csv").write_text("not a table")
    result = cli(
        "calibrate", saved(simulate("clean")), tmp_path / "junk.csv", "--out", tmp_path / "m.json"
    )
    assert (result.exit_code, "Left out" in result.stdout) == (0, True)


def test_too_little_clean_air_is_one_line_and_the_model_stays(cli, saved, tmp_path):
    path, out = saved(simulate("clean", duration_s=300)), tmp_path / "car.json"
    save_model(out, model_of())
    result = cli("calibrate", path, "--out", out)
    assert (result.exit_code, load_model(out), result.stderr.count("\n")) == (1, model_of(), 1)
    assert str(path) in result.stderr
    assert "record at least 10" in result.stderr


def test_calibrating_keeps_the_classifier_and_the_policy_that_are_there(cli, saved, tmp_path):
    out, own = tmp_path / "car.json", load_model(STORED / "default-format-1.json")
    own = structs.replace(own, policy=Policy(raise_after_s=20))
    save_model(out, own)
    clean = saved(simulate("clean"))
    assert "kept its classifier" in cli("calibrate", clean, "--out", out).stdout
    calibrated = load_model(out)
    assert (calibrated.svm, calibrated.policy) == (own.svm, own.policy)
    assert calibrated.clean_air != own.clean_air

    result = cli("calibrate", clean, "--model", REFERENCE, "--out", out)
    assert "kept as" in result.stdout
    assert load_model(tmp_path / "car.earlier-1.json") == calibrated


def test_rough_air_raises_the_threshold_and_quiet_air_lowers_it_again():
    shut = [simulate("window-shut", car=2, drive=day) for day in range(6)]
    rough = calibrate(load_model(), shut)
    assert rough.threshold > load_model().threshold
    assert kinds(replay(rough, simulate("open-drink", 2)))[0] == "raised"
    assert calibrate(rough, [simulate("clean", 2)]).threshold == load_model().threshold


def test_a_calibration_takes_the_recordings_sensors_and_names_their_unit():
    clean = simulate("clean")
    two = replace(
        with_values(clean, clean.samples.values[:, :2]), sensors=("a", "b"), unit_id="van-1"
    )
    model = calibrate(load_model(), [two])
    assert (model.sensors, model.unit_id) == (("a", "b"), "van-1")
    with pytest.raises(EthanoseError, match="come from van-1 and van-2"):
        calibrate(load_model(), [two, replace(two, unit_id="van-2")])


def test_the_self_test_passes_only_a_model_that_is_neither_deaf_nor_always_alarmed():
    model = load_model()
    assert catches_planted(model)
    assert catches_planted(model_of())
    assert not catches_planted(structs.replace(model, threshold=50.0))
    assert not catches_planted(structs.replace(model, threshold=-50.0))


def test_a_recording_is_never_overwritten_by_a_model(cli, saved):
    path = saved(simulate("clean"))
    before = path.read_bytes()
    assert cli("calibrate", path, "--out", path).exit_code == 1
    assert path.read_bytes() == before


def edited(change):
    model = json.loads(REFERENCE.read_text())
    change(model)
    return json.dumps(model).encode()


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"", "damaged"),
        (REFERENCE.read_bytes()[:500], "damaged"),
        (b"\x80\x04\x95 a pickle", "damaged"),
        (b"[1, 2]", "damaged"),
        (edited(lambda m: m.update(ethanose_model=3)), "upgrade Ethanose"),
        (edited(lambda m: m["svm"]["weights"].pop()), "differ in length"),
        (edited(lambda m: m["conditioning"]["span"].pop()), "differ in length"),
        (edited(lambda m: m["conditioning"].update(window_s=0)), "window_s"),
        (edited(lambda m: m["svm"]["features"].__setitem__(0, "mean ch9")), "no feature"),
    ],
    ids=range(9),
)
def test_a_damaged_model_is_one_line_with_its_name(tmp_path, content, cause):
    path = tmp_path / "model.json"
    path.write_bytes(content)
    with pytest.raises(EthanoseError, match=cause) as error:
        load_model(path)
    assert str(error.value).startswith(str(path))


@pytest.mark.parametrize("name", ["default", "paper"])
def test_models_of_format_1_open_whole_and_still_alert(name, tmp_path):
    path = STORED / f"{name}-format-1.json"
    model = load_model(path)
    save_model(tmp_path / "again.json", model)
    old, new = (json.loads(each.read_text()) for each in (path, tmp_path / "again.json"))
    old["conditioning"]["with_past"] = False
    assert new == old | {"ethanose_model": 2, "threshold": 0, "unit_id": None}
    recording = simulate("open-drink", strength=6)
    assert replay(model, recording)[130].state == "alcohol"
    assert window_features(model, recording).shape[1] == {"default": 90, "paper": 56}[name]


@pytest.mark.parametrize("scenario", ["clean", "winter-morning", "window-open"])
def test_a_model_of_format_1_is_still_quiet_in_clean_air(scenario):
    model = load_model(STORED / "default-format-1.json")
    assert not any(alerts(replay(model, simulate(scenario, 0, day))) for day in range(3))
