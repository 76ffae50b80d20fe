"""`ethanose gait` on a simulated study, and the method on real sober walks."""

import json
import os
import shutil
import time
from contextlib import suppress
from dataclasses import replace

import numpy as np
import polars as pl
import pytest

from ethanose.errors import EthanoseError
from ethanose.impairment.assessment import fit
from ethanose.impairment.gait import CLASSIFIERS, REGRESSORS
from ethanose.impairment.gait.differences import read_differences
from ethanose.impairment.gait.features import measure
from ethanose.impairment.gait.learners import above_breath, judge, learner, train
from ethanose.impairment.gait.model import GaitModel
from ethanose.impairment.study.folder import read_study
from ethanose.impairment.study.simulated import simulate_study
from ethanose.messaging import payloads, topics
from support.broker import Listener, wait_for
from support.walks import chair_walks, labelled, random_half, swaying, watch_walks

TASK = above_breath(240)
TWO_DEVICES = "--device", "phone", "--device", "watch"


@pytest.fixture(scope="module")
def study(tmp_path_factory):
    return simulate_study(tmp_path_factory.mktemp("gait"), ["gait"], people=5, effect=2).folder


@pytest.fixture(scope="module")
def trained(study, cli, tmp_path_factory):
    path = tmp_path_factory.mktemp("model") / "gait.safetensors"
    said = cli("gait", "train", study, "--out", path, "--limit", 80, *TWO_DEVICES)
    assert "simulated" in said.output
    return path


@pytest.fixture(scope="module")
def stranger(tmp_path_factory):
    folder = tmp_path_factory.mktemp("stranger")
    return simulate_study(folder, ["gait"], people=2, effect=2, seed=9).folder / "gait/p01"


@pytest.fixture
def copy(study, tmp_path):
    return shutil.copytree(study, tmp_path / "study")


def test_a_stranger_who_sways_scores_high_and_a_sober_one_low(cli, trained, stranger):
    def scored(person):
        walks = person / "sober", person / "severe"
        return json.loads(cli("gait", "score", *walks, "--model", trained, "--json").stdout)

    result = scored(stranger)
    assert result["risk"] > 0.5 > scored(stranger.with_name("p02"))["risk"]
    assert result["simulated"]
    assert result["after"]["watch"]["walking_s"] == pytest.approx(17, abs=1.5)


def test_a_score_reaches_the_unit_only_if_fresh_or_rehearsed(cli, trained, stranger, mosquitto):
    words = "gait", "score", stranger / "sober", stranger / "severe", "--model", trained
    words += "--broker", mosquitto.url, "--unit-id", "car-1"
    with Listener(mosquitto.broker) as heard:
        assert "nothing was published" in cli(*words).output
        said = cli(*words, "--as-now").output
        (score,) = wait_for(
            lambda: heard.on(topics.impairment("car-1", "gait"), payloads.ImpairmentScore)
        )
    assert f"80 µg/L of breath: {score.risk:.2f}" in said
    assert score.simulated


@pytest.mark.parametrize(
    ("clock", "age_s", "said"),
    [
        ("local", 7200, "ended 120 minutes ago"),
        ("local", 60, "Published"),
        ("none", 7200, "ended 120 minutes ago"),
    ],
)
def test_the_age_of_a_walk_comes_from_its_local_time_or_else_its_file(
    cli,
    study,
    stranger,
    mosquitto,
    tmp_path,
    clock,
    age_s,
    said,
):
    cli("gait", "train", study, "--out", tmp_path / "model", "--method", "tree", "--device", "band")
    walk, path = pl.read_csv(stranger / "severe/band.csv"), tmp_path / "band.csv"
    end_s, time_s = time.time() - age_s, pl.col("time_s") - pl.col("time_s").max()
    if clock == "local":
        in_athens = ((time_s + end_s) * 1e6).cast(pl.Datetime("us", "Europe/Athens"))
        time_s = in_athens.dt.strftime("%F %T%.3f")
    walk.with_columns(time_s).write_csv(path)
    if clock == "none":
        os.utime(path, (end_s, end_s))
    how = "--timezone", "Europe/Athens", "--broker", mosquitto.url, "--unit-id", "car-1"
    assert (
        said
        in cli(
            "gait", "score", stranger / "sober", path, "--model", tmp_path / "model", *how
        ).stderr
    )


def test_people_without_a_pair_of_walks_are_left_out_and_named(cli, copy):
    shutil.rmtree(copy / "gait/p02")
    shutil.rmtree(copy / "gait/p03/moderate")
    (copy / "gait/p03/moderate").mkdir()
    differences = read_differences(study := read_study(copy), ["band"])
    assert len(differences.cases) == 7
    assert study.omissions == [
        "Left out, because there is no pair of walks to compare: p02, p03/moderate."
    ]


def test_walks_that_cannot_be_compared_are_refused_and_never_scored(
    cli, trained, stranger, tmp_path
):
    def said(before, after):
        result = cli("gait", "score", before, after, "--model", trained)
        assert result.exit_code == 1
        return result.output

    sober, after = stranger / "sober", shutil.copytree(stranger / "severe", tmp_path / "after")
    assert "give two different walks" in said(sober, sober)
    assert "give the sober walk first" in said(after, sober)
    (after / "phone/Gyroscope.csv").unlink()
    assert "its phone lacks" in said(sober, after)
    shutil.rmtree(after / "phone")
    assert "has no phone" in said(sober, after)


@pytest.mark.parametrize("method", CLASSIFIERS)
def test_a_saved_model_scores_as_the_fitted_one(study, tmp_path, method):
    differences = read_differences(read_study(study), ["band"])
    train(differences, method, 240, True, 0, 1)[0].save(tmp_path / "m")
    fitted = fit(learner(method, TASK), TASK, differences.cases, differences.X)
    rows = differences.X * np.random.default_rng(0).normal(size=differences.X.shape)
    np.testing.assert_allclose(
        GaitModel.load(tmp_path / "m").trees.predict(rows),
        fitted.predict_proba(rows)[:, 1],
        atol=1e-6,
    )


def test_a_model_that_fails_on_strangers_is_unsure_of_itself(study):
    differences = read_differences(read_study(study), ["band"])
    target = TASK.target(differences.cases)[:, None]
    telling, blank = (replace(differences, names=["band/x"], X=X) for X in (target, 0 * target))
    assert train(telling, "tree", 240, True, 0, 1)[0].sureness > 2
    assert train(blank, "tree", 240, True, 0, 1)[0].sureness < 0.1


def test_evaluate_reports_limits_regressors_and_ablations(cli, study, tmp_path):
    how = *TWO_DEVICES, "--ablate", "--json"
    result = cli("gait", "evaluate", study, *how, "--report", tmp_path / "page.html")
    lines = {(x["task"], x["model"]): x for x in map(json.loads, result.stdout.splitlines())}
    for limit in (220, 240, 250):
        assert all("fpr_at_full_recall" in lines[f"Above {limit} µg/L", m] for m in CLASSIFIERS)
    assert ("Above 350 µg/L", "tree") in lines or "350 µg/L is not judged" in result.stdout
    assert all(lines["Breath alcohol", m]["mae"] < 0.05 for m in (*REGRESSORS, "tree, watch"))
    for part in ("phone", "only histogram", "without gait"):
        assert lines["Above 240 µg/L", f"gradient-boosting, {part}"]["cases"] == 10
    page = (tmp_path / "page.html").read_text(encoding="utf-8")
    assert all(text in page for text in ("clock time alone", "full recall", "Steps a minute"))


def test_a_person_without_a_pocket_stays_in_the_study(copy):
    for phone in copy.glob("gait/p01/*/phone"):
        shutil.rmtree(phone)
    differences = read_differences(read_study(copy), ["phone", "watch"])
    changed = differences.only("phone").X.any(axis=1)
    np.testing.assert_array_equal(changed, differences.cases.person != "p01")


def test_a_misnamed_walk_or_a_first_walk_after_drinking_is_refused(copy):
    (copy / "gait/p01/sober").rename(copy / "gait/p01/sobre")
    with pytest.raises(EthanoseError, match=r"sobre: is not in phases\.csv"):
        read_differences(read_study(copy), ["band"])
    shutil.rmtree(copy / "gait/p01/sobre")
    with pytest.raises(EthanoseError, match="p01 was not sober"):
        read_differences(read_study(copy), ["band"])


def test_real_walks_have_a_plausible_pace_hide_no_label_and_show_a_planted_sway(shared):
    people, rng = watch_walks(shared / "data/driver", seconds=30), np.random.default_rng(0)
    sober = {p: [{"watch": measure(motion)} for motion in own] for p, own in people.items()}
    paces = [np.median([walk["watch"].steps_per_min for walk in own]) for own in sober.values()]
    assert len(paces) == 44
    assert 90 < min(paces) < max(paces) < 140
    half = random_half(people, rng)
    assert 0.3 < judge("", "adaboost", TASK, labelled(sober, half)).auroc.value < 0.7
    for person, n in sorted(half):
        sober[person][n] = {"watch": measure(swaying(people[person][n], 1.0, rng))}
    assert judge("", "adaboost", TASK, labelled(sober, half)).auroc.value > 0.85


def test_everyone_who_rises_from_a_chair_walks_at_a_plausible_pace(shared):
    for runs in chair_walks(shared / "data/driver", runs=4).values():
        for device in ("phone", "watch"):
            paces = []
            for run in runs:
                with suppress(EthanoseError):  # a 3 m walk can be too short for a wrist
                    paces.append(measure(run[device]).steps_per_min)
            assert 75 < np.median(paces) < 125
