"""Stored models replay simulated drives to stored results, so that no change goes unnoticed.

After a change that is meant to move them, run this file as a script, and read the difference.
"""

import json
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

from ethanose import load_model
from ethanose.detection import replay, window_features
from ethanose.simulation import Fault, describe, record

STORED = Path(__file__).with_name("stored")
DRIVES = {
    "faint": describe("faint", duration_s=1500, with_climate=True),
    "strong": describe("overwhelming", duration_s=700).plus(Fault(500, 100, "open")),
    "power-on": describe("vapour-at-power-on", duration_s=400),
    "winter": describe("winter-sanitiser", duration_s=1500, knee_ppm=10),
}
CASES = [("default-format-2", name) for name in DRIVES]
CASES += [("default-format-1", "strong"), ("paper-format-1", "strong")]


def results(model_name, drive_name):
    model, recording = load_model(STORED / f"{model_name}.json"), record(DRIVES[drive_name])
    windows = replay(model, recording)
    alerts = [window.alert for window in windows if window.alert]
    table = window_features(model, replace(recording, samples=recording.samples[:1200]))
    return {
        "alerts": [f"{each.time_s:g} s {each.kind} {each.course}" for each in alerts],
        "peaks": [round(each.peak, 2) for each in alerts],
        "scores": [round(window.score or 0.0, 2) for window in windows[1::4]],
        "features": np.nanmean(table, axis=0).round(3).tolist(),
    }


@pytest.mark.parametrize(("model_name", "drive_name"), CASES)
def test_a_replay_gives_the_stored_results(model_name, drive_name):
    stored = json.loads((STORED / "replays.json").read_bytes())[f"{model_name} {drive_name}"]
    found = results(model_name, drive_name)
    assert found.pop("alerts") == stored["alerts"]
    for name, numbers in found.items():
        assert numbers == pytest.approx(stored[name], abs=0.011 if name != "features" else 0.0011)


if __name__ == "__main__":
    lines = [f"{json.dumps(' '.join(case))}: {json.dumps(results(*case))}" for case in CASES]
    (STORED / "replays.json").write_text("{\n" + ",\n".join(lines) + "\n}\n")
