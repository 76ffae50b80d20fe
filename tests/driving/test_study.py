import json
import shutil

import numpy as np
import polars as pl
import pytest
from scipy import stats

from ethanose.impairment.driving.classifiers import NAMES, more_confident
from ethanose.impairment.driving.learning import experiments, significance
from ethanose.impairment.driving.learning.dataset import read_dataset
from ethanose.impairment.driving.learning.learner import DrivingLearner
from ethanose.impairment.driving.model import DrivingModel
from ethanose.impairment.study.folder import read_study
from ethanose.impairment.study.simulated import simulate_study
from ethanose.impairment.study.tasks import EARLY_WARNING
from ethanose.messaging import payloads, topics
from support.broker import Listener, wait_for


def simulated(folder, people=6, effect=2.0, minutes=2, seed=0):
    return read_dataset(simulate_study(folder, ["driving"], people, effect, minutes, seed), {})


def areas(dataset, *how):
    results = experiments.evaluate(dataset, EARLY_WARNING, *how)
    return {one.name: one.auroc.value for one in results.values()}


@pytest.fixture(scope="module")
def planted(tmp_path_factory):
    return simulated(tmp_path_factory.mktemp("planted"))


@pytest.fixture(scope="module")
def model(planted, cli, tmp_path_factory):
    path = tmp_path_factory.mktemp("model") / "driving.model"
    assert cli("driving", "train", planted.study.folder, "--out", path).exit_code == 0
    return path


@pytest.fixture(scope="module")
def stranger(tmp_path_factory):
    """The drives of someone who is in no study."""
    folder = tmp_path_factory.mktemp("stranger")
    return simulate_study(folder, ["driving"], 2, 2.0, 2, seed=9).folder / "driving/p01"


@pytest.fixture
def score(cli, model):
    return lambda *words: cli("driving", "score", "--model", model, *words)


def test_no_indicator_differs_without_an_effect(tmp_path):
    dataset = simulated(tmp_path, 10, effect=0, minutes=1)
    assert not any(one.significant for one in significance.compare(dataset, EARLY_WARNING))


def test_the_paired_tests_pair_people_and_are_corrected(planted):
    found = significance.compare(planted, EARLY_WARNING)
    one = next(c for c in found if (c.road, c.indicator) == ("rural", "reversals_5_deg_per_min"))
    rural = planted.roads["rural"]
    values = np.array([section.indicators()[one.indicator] for section in rural.sections])
    sober, *after = values[rural.cases.treated].reshape(-1, 3).T
    after = np.mean(after, axis=0)
    assert (one.people, one.after > one.before) == (4, True)
    assert one.t_p == pytest.approx(stats.ttest_rel(after, sober).pvalue)
    assert one.wilcoxon_p == pytest.approx(stats.wilcoxon(after, sober).pvalue)
    suited = [c.t_p if c.test == "t" else c.wilcoxon_p for c in found]
    assert 0 < sum(c.significant for c in found) < sum(p < 0.05 for p in suited)


def test_interpretations_are_fused_by_confidence():
    assert more_confident(np.array([0.1, 0.4]), np.array([0.8, 0.8])).tolist() == [0.1, 0.8]


@pytest.mark.parametrize("kind", NAMES)
def test_a_saved_classifier_gives_the_same_risks(planted, tmp_path, kind):
    data = planted.roads["city"]
    target = EARLY_WARNING.target(data.cases)
    learner = DrivingLearner(EARLY_WARNING, kind, "vehicle")
    fitted = learner.fit(data.sections, target, data.cases.person).classifier_
    DrivingModel(EARLY_WARNING, True, {"city": {"vehicle": fitted}}, {}).save(tmp_path / "model")
    loaded = DrivingModel.load(tmp_path / "model").roads["city"]["vehicle"]
    assert loaded.risks(data.sections).tolist() == fitted.risks(data.sections).tolist()


def test_evaluate_reports_each_road_with_fusion_beside_each_source(planted, cli, tmp_path):
    page = tmp_path / "report.html"
    words = ("driving", "evaluate", planted.study.folder, "--method", "logistic")
    shown = cli(*words, "--report", page).stdout
    for part in ("roads averaged", "Vehicle   Camera   Data fusion", "steering", "is simulated"):
        assert part in shown
    assert "reversals_10_deg_per_min" in page.read_text(encoding="utf-8")
    lines = cli(*words, "--road", "City", "--json").stdout.splitlines()
    assert [json.loads(line)["cases"] for line in lines] == [18] * 4


def test_a_stranger_scores_higher_with_alcohol(score, stranger):
    sober, severe = (json.loads(score(stranger / n, "--json").stdout) for n in ("sober", "severe"))
    assert sober["risk"] < 0.5 < severe["risk"]
    assert [road["source"] for road in severe["roads"]] == ["data fusion"] * 3
    assert "does not mean sober" in score(stranger / "sober").stdout


def test_one_source_is_scored_by_its_own_classifier(score, stranger):
    assert "vehicle" in score(stranger / "severe/vehicle.csv").stdout
    assert "camera" in score(stranger / "severe/gaze.csv", "--road", "all").stdout


def test_a_log_without_most_signals_is_unknown_and_not_low(score, stranger, tmp_path):
    path = tmp_path / "obd.csv"
    pl.read_csv(stranger / "severe/vehicle.csv", columns=["time_s", "speed_kmh"]).write_csv(path)
    assert "does not name its road; give --road city|rural|highway" in score(path).stderr
    shown = score(path, "--road", "city").stdout
    assert "lacks throttle_pct" in shown
    assert "Risk unknown" in shown


def test_a_score_reaches_a_unit_s_topic_unless_the_drive_is_old(score, stranger, mosquitto):
    words = (stranger / "severe", "--broker", mosquitto.url, "--unit-id", "car-1")
    with Listener(mosquitto.broker) as heard:
        assert "nothing was published" in score(*words).stderr
        assert score(*words, "--as-now").exit_code == 0
        topic = topics.impairment("car-1", "driving")
        (sent,) = wait_for(lambda: heard.on(topic, payloads.ImpairmentScore))
    assert sent.risk > 0.5
    assert sent.simulated


def test_a_drive_without_gaze_is_named_and_left_out(planted, tmp_path):
    folder = shutil.copytree(planted.study.folder, tmp_path / "study")
    (folder / "driving/p02/sober/gaze.csv").unlink()
    shutil.rmtree(folder / "driving/p04/sober")
    dataset = read_dataset(read_study(folder), {})
    assert dataset.study.omissions == [
        "Left out, because there is no recording: p04/sober.",
        "Left out, because there is no camera data: p02/sober.",
    ]
    assert len(dataset.roads["all"].cases) == 16


def test_a_study_that_cannot_train_leaves_the_old_model(planted, cli, model):
    before = model.read_bytes()
    failed = cli("driving", "train", planted.study.folder, "--out", model, "--limit", 0.3)
    assert "fewer than two people have recordings above 0.3 g/dL" in failed.stderr
    assert (failed.exit_code, model.read_bytes()) == (1, before)


def test_a_study_of_obd_logs_takes_its_roads_from_the_phases(planted, cli, tmp_path):
    folder = shutil.copytree(planted.study.folder, tmp_path / "study")
    for path in folder.glob("driving/*/*/vehicle.csv"):
        log = pl.read_csv(path).filter(road="rural").gather_every(20)
        log.select("time_s", "throttle_pct", pl.col("speed_kmh").round()).write_csv(path)
        path.with_name("gaze.csv").unlink()
    phases = pl.read_csv(folder / "phases.csv")
    phases.with_columns(road=pl.lit("Country lane")).write_csv(folder / "phases.csv")
    trained = cli("driving", "train", folder, "--out", tmp_path / "model")
    assert "country_lane, all" in trained.stdout
    shown = cli("driving", "evaluate", folder, "--method", "logistic", "--report", tmp_path / "r")
    assert "Vehicle   Clock alone" in shown.stdout
    scored = cli("driving", "score", path, "--model", tmp_path / "model", "--road", "Country lane")
    assert "vehicle" in scored.stdout


def test_a_model_may_fuse_interpretations(planted, stranger, cli, tmp_path):
    path = tmp_path / "model"
    cli("driving", "train", planted.study.folder, "--out", path, "--fusion", "interpretation")
    assert (
        "interpretation fusion"
        in cli("driving", "score", stranger / "severe", "--model", path).stdout
    )


def test_gaze_unlike_any_in_the_study_is_unknown_and_not_low(score, stranger, tmp_path):
    gaze = pl.read_csv(stranger / "severe/gaze.csv")
    gaze.with_columns(pl.col("x_deg", "y_deg") * 3).write_csv(tmp_path / "gaze.csv")
    shown = score(tmp_path / "gaze.csv", "--road", "highway").stdout
    assert "far outside the study" in shown
    assert "Risk unknown" in shown
