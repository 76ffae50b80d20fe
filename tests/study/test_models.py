"""The network runner and the model file."""

import pickle

import msgspec
import numpy as np
import pytest
import torch

from ethanose.errors import EthanoseError
from ethanose.impairment.models import stored
from ethanose.impairment.models.network import Schedule, predict, restore, train_network, weights_of
from ethanose.impairment.study.tasks import BAC, EARLY_WARNING, PHASE

PEOPLE = np.repeat(list("abcdefghij"), 12)
LEVEL = np.tile([0, 1, 2], 40)
X = np.eye(3)[LEVEL] + np.random.default_rng(0).normal(0, 0.05, (120, 3))
QUICK = Schedule(epochs=15, patience=3, learning_rate=0.1)


class Details(msgspec.Struct):
    note: str


def line():
    return torch.nn.Linear(3, 1)


@pytest.mark.parametrize(
    ("task", "target", "expected", "within"),
    [
        (EARLY_WARNING, np.sign(LEVEL), np.sign(LEVEL), 0.25),
        (BAC, LEVEL * 0.04, LEVEL * 0.04, 0.02),
        (PHASE, LEVEL, np.eye(3)[LEVEL], 0.25),
    ],
)
def test_a_network_learns_each_kind_of_task(task, target, expected, within):
    outputs = 3 if task is PHASE else 1
    network = train_network(lambda: torch.nn.Linear(3, outputs), [X], target, PEOPLE, task, QUICK)
    np.testing.assert_allclose(predict(network, [X], task), expected, atol=within)


def test_whole_people_are_set_aside_and_training_stops_when_they_stop_gaining():
    learned, epochs = [], []
    noise = np.random.default_rng(1).integers(2, size=120)
    train_network(
        *(line, [X], noise, PEOPLE, EARLY_WARNING, Schedule(epochs=200, patience=2)),
        prepare=lambda _, rows: learned.extend(PEOPLE[rows]),
        advance=lambda: epochs.append(1),
    )
    assert np.unique(learned, return_counts=True)[1].tolist() == [12] * 8
    assert 3 <= len(epochs) < 100


def test_the_seed_fixes_a_network_and_the_file_keeps_it(tmp_path):
    first, again, other = (
        train_network(line, [X], LEVEL * 0.04, PEOPLE, BAC, QUICK, seed) for seed in (1, 1, 2)
    )
    stored.save_model(tmp_path / "model", "gait", Details("é"), weights_of(again))
    details, arrays = stored.load_model(tmp_path / "model", "gait", Details)
    assert details == Details("é")
    assert (predict(restore(line(), arrays), [X], BAC) == predict(first, [X], BAC)).all()
    assert (predict(other, [X], BAC) != predict(first, [X], BAC)).any()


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
