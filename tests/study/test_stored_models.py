"""Models that version 0.1.0 trained on a simulated study. Never make these files again."""

import json
from pathlib import Path

import pytest

from ethanose.impairment.study.simulated import simulate_study

STORED = Path(__file__).with_name("stored")


@pytest.fixture(scope="module")
def stranger(tmp_path_factory):
    folder = tmp_path_factory.mktemp("stranger")
    return simulate_study(folder, ["watch", "gait", "driving"], people=1, minutes=3, seed=6).folder


@pytest.mark.parametrize(
    ("name", "recordings", "risk"),
    [
        ("watch-lasso", ["watch/p01"], 0.625),
        ("watch-cnn", ["watch/p01"], 0.486),
        ("gait", ["gait/p01/sober", "gait/p01/moderate"], 0.682),
        ("driving-logistic", ["driving/p01/moderate"], 0.144),
        ("driving-lstm", ["driving/p01/moderate"], 0.613),
    ],
)
def test_a_model_of_format_1_gives_the_risk_that_it_gave(cli, stranger, name, recordings, risk):
    model = STORED / f"{name}-format-1.safetensors"
    paths = (stranger / each for each in recordings)
    said = cli(name.partition("-")[0], "score", *paths, "--model", model, "--json")
    assert json.loads(said.stdout.splitlines()[-1])["risk"] == pytest.approx(risk, abs=0.005)
