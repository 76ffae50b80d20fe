"""One person out, the clock beside it, and the report."""

import json

import numpy as np
import pytest
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.metrics import roc_auc_score
from sklearn.model_selection import LeaveOneGroupOut, cross_val_predict
from sklearn.neighbors import KNeighborsClassifier

from ethanose.errors import EthanoseError
from ethanose.evaluation.intervals import auroc_interval
from ethanose.impairment.assessment import Assessment, Summary, assess, clock
from ethanose.impairment.study.simulated import simulate_study
from ethanose.impairment.study.tasks import ABOVE_LIMIT, BAC, EARLY_WARNING, PHASE, above


@pytest.fixture(scope="module")
def study(tmp_path_factory):
    return simulate_study(tmp_path_factory.mktemp("study"), [], people=15)


@pytest.fixture(scope="module")
def cases(study):
    phases = study.phases * 4  # so that a person's rows are not together
    return study.cases(phases, [phase.start_s + n for n, phase in enumerate(phases)])


def cautions(study, assessments):
    return list(Summary(study, assessments, "a drive").cautions())


def test_the_splits_and_the_balance_of_classes_are_scikit_learns(cases):
    X, y = np.random.default_rng(0).normal(size=(len(cases), 3)), ABOVE_LIMIT.target(cases)
    how = {"groups": cases.person, "cv": LeaveOneGroupOut(), "method": "predict_proba"}
    theirs = cross_val_predict(LogisticRegression(class_weight="balanced"), X, y, **how)
    ours = assess("", LogisticRegression(), ABOVE_LIMIT, cases, X)
    np.testing.assert_allclose(ours.scores, theirs[:, 1])


def test_knowing_a_drive_by_heart_earns_nothing(cases):
    drive = np.unique(np.char.add(cases.person, cases.phase), return_inverse=True)[1]
    fingerprint = np.random.default_rng(0).normal(size=(45, 8))[drive]
    found = assess("memory", KNeighborsClassifier(1), EARLY_WARNING, cases, fingerprint)
    assert found.auroc.low < 0.5 < found.auroc.high


def studies_of_nothing(tmp_path, sizes, count):
    """Held-out figures from features that hold a person's traits and noise, and no alcohol."""
    for people in sizes:
        study = simulate_study(tmp_path / str(people), [], people=people)
        cases = study.cases(study.phases)
        for seed in range(count):
            rng = np.random.default_rng([1, people, seed])
            X = rng.normal(size=(people, 20)).repeat(3, axis=0) + rng.normal(size=(3 * people, 20))
            model = LogisticRegression(C=0.3, class_weight="balanced")
            yield study, assess("noise", model, EARLY_WARNING, cases, X)


def test_a_small_study_of_nothing_is_called_chance(tmp_path):
    found = list(studies_of_nothing(tmp_path, [10], 12))
    assert max(one.auroc.value for _, one in found) > 0.65
    assert sum("Chance could give" in cautions(study, [one])[1] for study, one in found) >= 11


@pytest.mark.soak
def test_intervals_hold_chance_as_often_as_they_claim(tmp_path):
    figures = [one for _, one in studies_of_nothing(tmp_path, [5, 10, 15, 30], 150)]
    plain = np.mean(
        [not i.low < 0.5 < i.high for i in (auroc_interval(*f.ranking) for f in figures)]
    )
    widened = np.mean([not f.auroc.low < 0.5 < f.auroc.high for f in figures])
    print(f"0.5 is excluded in {plain:.1%} by resampling alone, and in {widened:.1%} once widened")
    assert 0.01 < widened < 0.07


def test_a_perfect_score_on_a_few_people_is_not_certain(cases):
    perfect = Assessment("perfect", ABOVE_LIMIT, cases, cases.bac_g_dl)
    assert 0.8 < perfect.auroc.low < 0.95 < perfect.auroc.high == 1
    assert perfect.person_means[0].low < perfect.auroc.low  # it rests on the drinkers alone


def test_the_figures_are_scikit_learns(cases):
    truth = ABOVE_LIMIT.target(cases)
    scores = truth + np.random.default_rng(0).normal(size=len(cases))
    figures = Assessment("noisy", ABOVE_LIMIT, cases, scores)

    def area(rows):
        return pytest.approx(roc_auc_score(truth[rows], scores[rows]))

    assert figures.auroc.value == area(slice(None))
    assert figures.treated.auroc.value == area(cases.treated)
    assert set(figures.by_person) == set(cases.person[cases.treated])
    assert figures.by_person["p03"][0] == area(cases.person == "p03")
    assert figures.prevalence == pytest.approx(0.2)


def test_the_clock_exposes_a_study_without_sober_arms(study, cases):
    drinkers = cases[cases.treated]
    hours = drinkers.in_study_s[:, None] / 3600
    found = assess("tiredness", LogisticRegression(), EARLY_WARNING, drinkers, hours)
    assert found.auroc.value == clock(EARLY_WARNING, drinkers).auroc.value == 1
    assert "Clock time alone scores as well" in cautions(study, [found])[-1]
    assert clock(ABOVE_LIMIT, drinkers).auroc.value > 0.99


def test_every_kind_of_task_is_reported_beside_the_clock(study, cases, tmp_path, capsys):
    X = 50 * cases.bac_g_dl[:, None] + np.random.default_rng(0).normal(0, 0.1, (len(cases), 1))
    rows = cases.treated
    found = [
        assess("<b>", LogisticRegression(), EARLY_WARNING, cases, X),
        assess("line", LinearRegression(), BAC, cases, X),
        assess("which", LogisticRegression(), PHASE, cases[rows], X[rows]),
    ]
    summary = Summary(study, found, "a drive")
    summary.print(json=True)
    lines = [json.loads(line) for line in capsys.readouterr().out.splitlines()]
    assert all(line["auroc"]["value"] > 0.95 and line["clock"]["cases"] for line in lines)
    assert lines[1]["mae"] < 0.003 < lines[1]["clock"]["mae"]
    assert lines[2]["prevalence"] == pytest.approx(1 / 3)
    assert len(cautions(study, found)) == 1  # that it is simulated
    summary.report("Title").write(tmp_path / "report.html")
    page = (tmp_path / "report.html").read_text(encoding="utf-8")
    assert page.count(">clock time alone<") >= 3
    assert ">&lt;b&gt;<" in page
    for words in ("the limit of 0 g/dL", "Mean of splits", "Pooled over all", "One split each"):
        assert words in page


def test_a_limit_that_nobody_reached_is_explained(cases):
    with pytest.raises(EthanoseError, match=r"fewer than two people have recordings above 0\.2"):
        assess("any", None, above(0.2), cases, None)
