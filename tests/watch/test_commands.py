"""`ethanose watch`, from a simulated study to a published risk."""

import json
import shutil
import sys

import polars as pl
import pytest

from ethanose.impairment.study.simulated import simulate_study
from ethanose.impairment.watch.learning.cnn import TwoTowers
from ethanose.impairment.watch.recipe import Recipe
from ethanose.messaging.payloads import ImpairmentScore
from support.broker import Listener, wait_for

QUICK = ("--window", 60)


@pytest.fixture(scope="module")
def study(tmp_path_factory):
    return simulate_study(tmp_path_factory.mktemp("study"), ["watch"], 5, 2, 1.25).folder


@pytest.fixture(scope="module")
def stranger(tmp_path_factory):
    """The drives of someone whom no model has seen."""
    folder = tmp_path_factory.mktemp("stranger")
    return simulate_study(folder, ["watch"], 1, 2, 2, seed=1).folder / "watch/p01"


@pytest.fixture(scope="module")
def model(cli, study, tmp_path_factory):
    path = tmp_path_factory.mktemp("model") / "watch.model"
    train = ("watch", "train", study, "--out", path, "--task", "above-limit", *QUICK)
    assert "kept no feature" in cli(*train, "--lasso-c", 0.001, "--signal", "arousal").stderr
    assert cli(*train, "--lasso-c", 1).exit_code == 0
    return path


def lines(result):
    assert result.exit_code == 0, result.output
    return [json.loads(line) for line in result.stdout.splitlines()]


def test_a_strangers_risk_rises_after_drinking(cli, model, stranger):
    rows = lines(cli("watch", "score", stranger, "--model", model, "--json"))
    sober, severe, _ = ([row for row in rows if row["drive"] == n] for n in (1, 2, 3))
    assert sober[-1]["risk"] < 0.5 < severe[-1]["risk"]
    assert [row["elapsed_s"] for row in severe] == [75, 90, 105, 120]  # arousal takes 30 s to begin
    assert severe[-1]["risk"] == pytest.approx(sum(row["score"] for row in severe) / 4)
    assert all(0 <= row["low"] <= row["risk"] <= row["high"] <= 1 for row in rows)


def test_a_lone_drive_is_not_scaled_against_itself(cli, model, stranger):
    score = ("watch", "score", stranger / "severe", "--model", model)
    assert "add a sober one with --sober" in cli(*score).stderr
    printed = cli(*score, "--sober", stranger / "sober").stdout
    assert "Smoothed risk" in printed
    assert "simulated study" in printed


@pytest.mark.parametrize(
    ("change", "complaint"),
    [
        (lambda motion: motion.gather_every(3), "motion comes at 8.3 Hz"),
        (lambda motion: motion.with_columns(pl.col("^._g$") / 50), "includes gravity"),
        (lambda motion: motion.head(1), "has no acceleration"),
        (lambda motion: motion.head(300), "the risk is unknown"),
    ],
)
def test_a_drive_unlike_the_studys_gets_no_risk(cli, model, stranger, tmp_path, change, complaint):
    shutil.copy(stranger / "severe/heart.csv", tmp_path)
    change(pl.read_csv(stranger / "severe/motion.csv")).write_csv(tmp_path / "motion.csv")
    result = cli("watch", "score", tmp_path, "--sober", stranger / "sober", "--model", model)
    assert (result.exit_code, result.stdout) == (1, "")
    assert complaint in result.stderr


def test_only_a_fresh_risk_is_published(cli, model, stranger, mosquitto):
    score = ("watch", "score", stranger, "--model", model, "--json")
    publish = (*score, "--broker", mosquitto.url, "--unit-id", "van-1")
    with Listener(mosquitto.broker) as heard:
        assert "nothing was published: the recording ended" in cli(*publish).stderr
        printed = lines(cli(*publish, "--as-now"))
        [sent] = wait_for(lambda: heard.on("ethanose/van-1/impairment/watch", ImpairmentScore))
    assert (sent.source, sent.risk, sent.simulated) == ("watch", printed[-1]["risk"], True)
    assert cli(*score, "--unit-id", "van-1").exit_code == 2


def test_every_experiment_runs_and_is_reported_beside_the_clock(cli, study, tmp_path):
    tasks = [word for name in ("above-limit", "bac", "phase") for word in ("--task", name)]
    report = tmp_path / "report.html"
    options = ("--ablate", "--sweep", "--lasso-c", 1, "--report", report, "--json", *QUICK)
    rows = {
        (r["task"], r["model"]): r for r in lines(cli("watch", "evaluate", study, *tasks, *options))
    }
    variants = ["LASSO", "LASSO, arousal only", "LASSO, motion only", "LASSO, 30 s"]
    assert [name for task, name in rows if task == "Above Limit"] == variants
    assert rows["Above Limit", "LASSO"]["auroc"]["value"] > 0.8
    assert rows["Blood alcohol", "LASSO"]["pearson_r"] > 0.6
    drinking, sober = (rows["Phase", f"LASSO, {s}"] for s in ("treatment arm", "sober arms"))
    assert drinking["auroc"]["value"] > 0.75 > sober["auroc"]["value"]
    assert all(row["clock"]["auroc"]["value"] is not None for row in rows.values())
    page = report.read_text(encoding="utf-8")
    assert "As the drive goes on" in page
    assert "Window length" in page


def test_the_sober_reference_is_never_scored(cli, study):
    ways = ("--normalise", "sober", "--normalise", "phase", "--signal", "arousal", *QUICK)
    sober, phase = lines(cli("watch", "evaluate", study, "--task", "above-limit", "--json", *ways))
    assert 3 * sober["cases"] == 2 * phase["cases"]


@pytest.mark.parametrize(("task", "name"), [("above-limit", "risk"), ("bac", "bac_g_dl")])
def test_a_network_is_saved_and_scores_a_lone_drive(cli, study, stranger, tmp_path, task, name):
    how = ("--method", "cnn", "--epochs", 1, "--normalise", "phase", "--task", task, *QUICK)
    assert cli("watch", "train", study, "--out", tmp_path / "cnn", *how).exit_code == 0
    rows = lines(cli("watch", "score", stranger / "severe", "--model", tmp_path / "cnn", "--json"))
    assert [row["elapsed_s"] for row in rows] == list(range(60, 121, 5))
    assert all(0 <= row[name] <= 1 for row in rows)


def test_the_towers_are_the_papers():
    shapes = [w.shape for w in TwoTowers(Recipe("cnn"), 1).parameters() if w.ndim == 3]
    assert shapes[:3] == [(16, 1, 5), (32, 16, 5), (64, 32, 5)]
    assert shapes[3:] == [(32, 1, 7), (64, 32, 7), (128, 64, 7), (128, 128, 7)]


def test_recordings_that_miss_every_phase_are_explained(cli, study, tmp_path):
    shutil.copytree(study, tmp_path, dirs_exist_ok=True)
    for name in ("phases.csv", "breath.csv"):
        text = (study / name).read_text(encoding="utf-8")
        (tmp_path / name).write_text(text.replace("+00:00", "+01:00"), encoding="utf-8")
    assert "check the time zone" in cli("watch", "evaluate", tmp_path).stderr


def test_without_the_extra_one_line_says_what_to_install(cli, study, monkeypatch):
    monkeypatch.setitem(sys.modules, "fitdecode", None)
    for name in [name for name in sys.modules if name.startswith("ethanose.impairment.watch")]:
        monkeypatch.delitem(sys.modules, name)
    monkeypatch.delattr("ethanose.impairment.watch")
    result = cli("watch", "evaluate", study)
    cure = "In the checkout, run: pip install '.[impairment]'"
    assert result.stderr == f"Error: fitdecode is not installed. {cure}\n"


def test_people_without_a_recording_are_named_and_a_limit_nobody_passed_is_explained(
    cli, study, tmp_path
):
    folder = shutil.copytree(study, tmp_path / "study")
    for file in folder.glob("watch/p04/*/*"):
        file.unlink()
    how = ("--task", "bac", "--limit", 0.2, "--signal", "arousal", *QUICK)
    said = cli("watch", "evaluate", folder, *how, "--report", tmp_path / "page.html").stdout
    for text in (said, (tmp_path / "page.html").read_text(encoding="utf-8")):
        assert (
            "4 people (3 treatment, 1 placebo). Left out for lack of usable recordings: p04" in text
        )
        assert "has no AUROC, because no case is above 0.2 g/dL" in text
        assert "a window of 60 s" in text
        assert "Clock time alone scores" not in text
