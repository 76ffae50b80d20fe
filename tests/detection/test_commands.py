"""`ethanose replay` and `ethanose calibrate`, and the model file that they read."""

import json
from dataclasses import replace
from pathlib import Path

import pytest

from ethanose import EthanoseError, load_model
from ethanose.detection import replay
from ethanose.modelfile import REFERENCE, save_model
from ethanose.recordings.writer import write_recording
from ethanose.simulation import simulate
from support.cars import alerts, kinds, model_of, with_values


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
    assert all(word in output for word in ("warming_up", " open", "raised: ", "cleared: "))


def test_counts_of_a_wider_converter_are_refused_not_scored(cli, saved):
    recording = simulate("clean", duration_s=200)
    result = cli("replay", saved(with_values(recording, recording.samples.values * 16)))
    assert result.exit_code == 1
    assert "--bits" in result.stderr


@pytest.mark.parametrize("car", [11, 12, 13])
def test_half_an_hour_of_clean_air_fits_the_shipped_model_to_another_car(cli, saved, tmp_path, car):
    out = tmp_path / "car.json"
    assert cli("calibrate", saved(simulate("clean", car, 99)), "--out", out).exit_code == 0
    model = load_model(out)
    assert (model.calibrated, model.simulated, load_model().calibrated) == (True, True, False)
    for day in range(3):
        assert not alerts(replay(model, simulate("winter-morning", car, day)))
        assert kinds(replay(model, simulate("faint", car, day)))[:2] == ["raised", "sustained"]


@pytest.mark.parametrize(
    ("scenario", "changes", "cause"),
    [
        ("faint", {}, "rises to"),
        ("sanitiser", {}, "rises to"),
        ("open-drink", {"start_s": 0}, "not clean air"),
        ("vapour-at-power-on", {}, "not clean air"),
        ("dead-sensor", {"start_s": 5000}, "is open"),
        ("clean", {"duration_s": 300}, "record at least 10"),
    ],
)
def test_calibrate_refuses_air_that_is_not_clean(cli, saved, tmp_path, scenario, changes, cause):
    path, out = saved(replace(simulate(scenario, **changes), alcohol=None)), tmp_path / "car.json"
    out.write_text("earlier")
    result = cli("calibrate", path, "--out", out)
    assert (result.exit_code, out.read_text()) == (1, "earlier")
    assert result.stderr.count("\n") == 1
    assert str(path) in result.stderr
    assert cause in result.stderr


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
        (edited(lambda m: m.update(ethanose_model=2)), "upgrade Ethanose"),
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
    path = Path(__file__).with_name("stored") / f"{name}-format-1.json"
    model = load_model(path)
    save_model(tmp_path / "again.json", model)
    assert json.loads((tmp_path / "again.json").read_text()) == json.loads(path.read_text())
    assert replay(model, simulate("open-drink", strength=6))[130].state == "alcohol"
