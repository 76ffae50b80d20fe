"""`train-ga` and `ethanose evaluate` on simulated drives."""

import json
import sys
from dataclasses import replace

import joblib
import numpy as np
import pytest
from msgspec import structs

from ethanose import load_model
from ethanose.calibration import lifts, threshold
from ethanose.detection import window_features
from ethanose.detection.decision.classifier import Classifier
from ethanose.modelfile import REFERENCE
from ethanose.recordings.dataset import read_dataset
from ethanose.recordings.writer import write_recording
from ethanose.simulation import paper_drives, record, simulate, varied_drives
from ethanose.simulation.saving import write_data_set
from ethanose.training import holdout, job, paper, recipe, report
from ethanose.training.search import selection
from support.cars import QUICK, with_values

SHORT = "--searches", 3, "--generations", 3


@pytest.fixture(autouse=True)
def few_planted(monkeypatch):
    monkeypatch.setattr(recipe, "PLANTED", 100)


@pytest.fixture(scope="module")
def drives(tmp_path_factory):
    folder = tmp_path_factory.mktemp("data") / "drives"
    write_data_set(folder, varied_drives(6, duration_s=600))
    return folder


@pytest.fixture(scope="module")
def four(tmp_path_factory):
    folder = tmp_path_factory.mktemp("data") / "four"
    write_data_set(folder, paper_drives(4, duration_s=600))
    return folder


def test_it_writes_a_model_a_report_and_a_pipeline_that_agrees(cli, drives, tmp_path):
    out, export = tmp_path / "car.json", tmp_path / "car.joblib"
    result = cli("train", drives, "--out", out, *SHORT, "--export-sklearn", export)
    assert "Held-out AUC: 0.9" in result.stdout or "Held-out AUC: 1.0" in result.stdout
    assert "simulated" in result.stdout
    assert {path.name for path in tmp_path.iterdir()} == {"car.json", "car.html", "car.joblib"}
    page = out.with_suffix(".html").read_text(encoding="utf-8")
    for title in (
        "conditioned",
        "Fitness",
        "Stability",
        "Forward",
        "ROC",
        "Sensor lost",
        "worst first",
    ):
        assert title in page

    model = load_model(out)
    table = window_features(model, simulate("faint"))[40:]
    assert joblib.load(export).decision_function(table) == pytest.approx(
        Classifier(structs.replace(model, band=None)).score(table, None), abs=1e-5
    )


def test_the_seed_decides_the_model_and_jobs_and_ctrl_c_do_not(cli, drives, tmp_path, monkeypatch):
    def train(name, *options):
        result = cli("train", drives, "--out", tmp_path / name, *SHORT, *options)
        return result.exit_code, result.exit_code or (tmp_path / name).read_bytes()

    search, calls = selection.search, []

    def counted(*arguments):
        calls.append(arguments)
        if len(calls) == stop_at:
            raise KeyboardInterrupt
        return search(*arguments)

    monkeypatch.setattr(selection, "search", counted)
    stop_at = 0
    whole, total = train("whole.json", "--jobs", 2), len(calls)
    stop_at = total + 6
    assert train("resumed.json", "--jobs", 1) == (130, 130)
    assert not (tmp_path / "resumed.json").exists()
    assert train("resumed.json", "--jobs", 1) == whole
    assert len(calls) == 2 * total + 1  # only the interrupted search ran twice
    assert train("other.json", "--seed", 1) != whole


def test_the_papers_protocol_prints_its_tables_and_how_little_they_prove(cli, four, tmp_path):
    result = cli("train", four, "--out", tmp_path / "paper.json", "--method", "paper", *SHORT)
    for words in (
        "Table 3",
        "Table 5",
        "True AUC",
        "Paper's AUC",
        "LASSO",
        "prove little",
        "R2",
        "95% interval",
    ):
        assert words in result.stdout
    assert "Figure 13: the test windows" in (tmp_path / "paper.html").read_text(encoding="utf-8")
    model = load_model(tmp_path / "paper.json")
    assert (model.band, model.warm_up_s, len(model.conditioning.feature_names)) == (None, 10, 56)


def test_the_papers_line_is_fitted_to_the_drift_run_and_removed():
    surveys = recipe.survey([record(each) for each in paper_drives(4, duration_s=600)], QUICK)
    run = simulate("clean", duration_s=3000)
    run = with_values(run, np.outer(400 - 0.05 * run.samples.time_s, np.arange(1, 8) / 4))
    spec, r2 = paper.conditioning(surveys, replace(QUICK, warm_up_s=10), run)
    assert r2 == pytest.approx([1] * 7)
    assert np.multiply(spec.drift_line.slope_per_s, spec.span) == pytest.approx(
        -0.05 * np.arange(1, 8) / 4
    )
    assert abs(spec.less_drift_line(run.samples.time_s, run.samples.values)).max() < 1e-9


def test_nothing_of_a_held_out_group_reaches_its_model(drives):
    recordings = read_dataset(drives)
    doubled = [with_values(recordings[0], recordings[0].samples.values * 1.3), *recordings[1:]]
    first, second = (job.train(drives, each, QUICK).splits[0] for each in (recordings, doubled))
    changed = [a.model != b.model for a, b in zip(first, second, strict=True)]
    assert not changed[0]
    assert any(changed)


def test_recordings_of_one_group_are_held_out_together(drives):
    recordings = [
        replace(each, group=f"day {i % 3}") for i, each in enumerate(read_dataset(drives))
    ]
    for train, test in holdout.folds(recipe.survey(recordings, QUICK), 0):
        assert not {s.recording.group for s in train} & {s.recording.group for s in test}


def test_shuffled_labels_score_chance(tmp_path):
    recordings = [record(each) for each in paper_drives(16, duration_s=600)]
    rng, aucs = np.random.default_rng(0), []
    for _ in range(3):
        labels = [recordings[i].alcohol for i in rng.permutation(16)]
        shuffled = [replace(r, alcohol=a) for r, a in zip(recordings, labels, strict=True)]
        aucs.append(job.train(tmp_path, shuffled, QUICK, repeats=1).auc.value)
    assert np.mean(aucs) == pytest.approx(0.5, abs=0.2)


def folder_of(folder, **recordings):
    for name, recording in recordings.items():
        write_recording(folder / f"{name}.csv", recording)
    return folder


def test_one_recording_of_each_class_trains_with_no_held_out_figure(cli, tmp_path):
    data = folder_of(tmp_path / "data", a=simulate("clean"), b=simulate("vapour-at-power-on"))
    result = cli("train", data, "--out", tmp_path / "model.json", *SHORT)
    assert "could not be tried on a day" in result.stdout
    assert "held_out_auc" not in load_model(tmp_path / "model.json").made


@pytest.mark.parametrize("sensors", [1, 12])
def test_any_number_of_sensors_trains(cli, drives, tmp_path, sensors):
    rng, names = np.random.default_rng(0), tuple(f"mq{i}" for i in range(sensors))
    for number, each in enumerate(read_dataset(drives)):
        values = each.samples.values[:, np.arange(sensors) % 7]
        each = with_values(each, (values + rng.normal(0, 1, values.shape)).round().clip(0))
        write_recording(tmp_path / "data" / f"{number}.csv", replace(each, sensors=names))
    result = cli("train", tmp_path / "data", "--out", tmp_path / "model.json", *SHORT)
    assert result.exit_code == 0
    assert load_model(tmp_path / "model.json").made["held_out_auc"] > 0.85


DRINK = simulate("vapour-at-power-on", duration_s=300)
CLEAN = simulate("clean", duration_s=300)


@pytest.mark.parametrize(
    ("recordings", "options", "cure"),
    [
        ({"a": CLEAN, "b": CLEAN}, ("--method", "paper"), "labelled alcohol; add some"),
        ({"a": DRINK, "b": DRINK}, (), "add some of clean air"),
        ({"a": simulate("clean", duration_s=30), "b": DRINK}, (), "--warm-up 0"),
        ({"a": CLEAN, "b": replace(DRINK, sensors=tuple("abcdefg"))}, (), "has the sensors a, b"),
        (
            {"a": replace(CLEAN, samples=CLEAN.samples[::120], alcohol=CLEAN.alcohol[::120])},
            (),
            "try --window 600",
        ),
    ],
)
def test_bad_data_is_one_line_and_the_earlier_model_stays(cli, tmp_path, recordings, options, cure):
    data, out = folder_of(tmp_path / "data", **recordings), tmp_path / "model.json"
    out.write_text("earlier")
    result = cli("train", data, "--out", out, *options)
    assert (result.exit_code, out.read_text()) == (1, "earlier")
    assert result.stderr.count("\n") == 1
    assert str(data) in result.stderr
    assert cure in result.stderr


def test_evaluate_sets_a_model_beside_two_rivals(cli, drives, tmp_path):
    new = folder_of(tmp_path, a=simulate("clean", 0, 1), b=simulate("faint", 0, 2))
    result = cli("evaluate", new, "--train", drives, "--json")
    ours, *rivals = map(json.loads, result.stdout.splitlines())
    assert (ours["caught"], ours["exposures"], ours["false_alerts"]) == (1, 1, 0)
    assert ours["false_per_h_at_most"] == pytest.approx(-np.log(0.05) / ours["clean_h"])
    assert 0 < ours["median_s"] < 90
    assert len(rivals) == 2


def test_evaluate_counts_a_mislabelled_drink_as_a_false_alert(cli, tmp_path):
    (tmp_path / "clean").mkdir()
    write_recording(tmp_path / "clean/a.csv", replace(simulate("open-drink"), alcohol=None))
    result = cli("evaluate", tmp_path, "--model", REFERENCE, "--json")
    assert json.loads(result.stdout)["false_alerts"] == 1
    assert "could not be trained" in result.stderr


def test_clean_air_alone_trains_and_is_compared_with_the_model_in_use(cli, tmp_path):
    days = {f"day{day}/drive": simulate("clean", 0, day, 900) for day in range(3)}
    data, out = folder_of(tmp_path / "data", **days), tmp_path / "model.json"
    out.write_bytes(REFERENCE.read_bytes())
    said = cli("train", data, "--out", out, "--compare", out, *SHORT).stdout
    for words in "no false alert in 0.7 hours", "nine times in ten is 1.", "Model in use", "breath":
        assert words in said
    assert (tmp_path / "model.earlier-1.json").read_bytes() == REFERENCE.read_bytes()
    assert load_model(out).simulated
    assert "day2/drive.csv" in out.with_suffix(".html").read_text(encoding="utf-8")


def test_a_stated_rate_of_false_alerts_sets_the_threshold():
    rough = [simulate("window-shut", 2, day, restless=True) for day in range(6)]
    strict, lax = (recipe.train(rough, replace(QUICK, false_per_100_h=n)) for n in (0, 300))
    assert strict.threshold > lax.threshold == threshold.LOWEST


def test_the_report_lists_the_worst_recordings_first(tmp_path):
    def named(name, recording):
        return replace(recording, name=str(tmp_path / name), group=name)

    unlabelled = simulate("open-drink", 0, 1, 900, strength=30)
    mistakes = [
        named("false", replace(unlabelled, alcohol=np.zeros(1800, bool))),
        named("missed", simulate("faint", 0, 2, 900, strength=1.01)),
        named("dead", simulate("dead-sensor", 0, 3, 900)),
    ]
    good = [named(s, simulate(s, 0, 4, 900)) for s in ("clean", "open-drink", "window-open")]
    training = job.train(tmp_path, good + mistakes, QUICK, repeats=1)
    table = report.recordings_table(training, report.worst_first(training))
    rows = {row[0]: row[1:] for row in table.rows}
    assert set(list(rows)[:2]) == {"false", "missed"}
    assert (rows["false"][2], rows["missed"][0], list(rows)[2]) == (1, "missed 1 of 1", "dead")
    assert rows["dead"][3].endswith(" open")
    assert any("look like vapour" in each for each in training.cautions)


def test_a_fleets_model_carries_no_units_calibration():
    vans = [
        replace(simulate("clean", car, day, 600), unit_id=f"van-{car}")
        for car in (0, 1)
        for day in (0, 1)
    ]
    assert not recipe.train(vans, QUICK).calibrated
    assert recipe.train(vans[:2], QUICK).unit_id == "van-0"


def test_breath_is_planted_at_the_sensitivity_that_a_dose_test_measured(monkeypatch):
    knees, breath = [], lifts.breath
    monkeypatch.setattr(
        lifts, "breath", lambda *a, knee_ppm: knees.append(knee_ppm) or breath(*a, knee_ppm)
    )
    recipe.train([simulate("clean"), simulate("dose", knee_ppm=2)], QUICK)
    assert np.mean(knees) == pytest.approx(2, rel=0.25)


def test_evaluate_plants_drinks_on_clean_air(cli, tmp_path):
    data = folder_of(tmp_path, a=simulate("clean", duration_s=700))
    result = cli("evaluate", data, "--model", REFERENCE, "--plant", 1.05, "--plant", 3, "--json")
    faint, strong = json.loads(result.stdout)["planted"]
    assert (faint["caught"], strong["caught"], strong["planted"]) == (0, 60, 60)


def test_on_a_pi_without_the_training_packages_it_says_where_to_train(cli, tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "joblib", None)
    result = cli("train", tmp_path, "--out", tmp_path / "model.json")
    assert result.exit_code == 1
    assert "joblib is not installed" in result.stderr
