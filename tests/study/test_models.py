"""The network runner and the model file."""

import pickle

import msgspec
import numpy as np
import pytest
import torch
from sklearn.base import clone

from ethanose.errors import EthanoseError
from ethanose.impairment.models import network, stored
from ethanose.impairment.models.network import Network
from ethanose.impairment.study.tasks import BAC, EARLY_WARNING, PHASE

PEOPLE = np.repeat(list("abcdefghij"), 12)
LEVEL = np.tile([0, 1, 2], 40)
X = np.eye(3)[LEVEL] + np.random.default_rng(0).normal(0, 0.05, (120, 3))
QUICK = {"epochs": 15, "patience": 3, "learning_rate": 0.1}


class Details(msgspec.Struct):
    note: str


class Line(torch.nn.Linear):
    def __init__(self, outputs):
        super().__init__(3, outputs)

    def fit_scaling(self, rows):
        Line.shown = rows


@pytest.mark.parametrize(
    ("task", "target", "expected", "within"),
    [
        (EARLY_WARNING, np.sign(LEVEL), np.sign(LEVEL), 0.25),
        (BAC, LEVEL * 0.04, LEVEL * 0.04, 0.02),
        (PHASE, LEVEL, np.eye(3)[LEVEL], 0.25),
    ],
)
def test_a_network_learns_each_kind_of_task(task, target, expected, within):
    fitted = clone(Network(Line, task, **QUICK)).fit(X, target, PEOPLE)
    np.testing.assert_allclose(fitted.scores(X), expected, atol=within)
    np.testing.assert_allclose(fitted.predict(X), target, atol=0.02)


def test_whole_people_are_set_aside_and_training_stops_when_they_stop_gaining(monkeypatch):
    epochs = []
    monkeypatch.setattr(network, "track", lambda all, _: (epochs.append(n) or n for n in all))
    noise = np.random.default_rng(1).integers(2, size=120)
    Network(Line, EARLY_WARNING, epochs=200, patience=2).fit(X, noise, PEOPLE)
    learned = PEOPLE[np.isin(X[:, 0], Line.shown[:, 0])]
    assert np.unique(learned, return_counts=True)[1].tolist() == [12] * 8
    assert 3 <= len(epochs) < 100


def test_the_seed_fixes_a_network_and_the_file_keeps_it(tmp_path):
    first, again, other = (
        Network(Line, BAC, seed, **QUICK).fit(X, LEVEL * 0.04, PEOPLE) for seed in (1, 1, 2)
    )
    stored.save_model(tmp_path / "model", "gait", Details("é"), again.arrays_)
    loaded = Network(Line, BAC)
    details, loaded.arrays_ = stored.load_model(tmp_path / "model", "gait", Details)
    assert details == Details("é")
    assert (loaded.predict(X) == first.predict(X)).all()
    assert (other.predict(X) != first.predict(X)).any()


def test_a_wrong_newer_cut_or_pickled_model_is_refused(tmp_path, monkeypatch):
    path = tmp_path / "model"

    def refused(complaint, source="gait"):
        with pytest.raises(EthanoseError, match=complaint):
            stored.load_model(path, source, Details)

    refused("no such model file")
    stored.save_model(path, "gait", Details(""), {"x": X})
    refused("is a gait model, not a watch model", "watch")
    path.write_bytes(path.read_bytes()[:-9])
    refused("is damaged")
    path.write_bytes(pickle.dumps(X))
    refused("not a driver model")
    with monkeypatch.context() as later:
        later.setattr(stored, "VERSION", 2)
        stored.save_model(path, "gait", Details(""), {})
    refused("has format 2.*upgrade")
