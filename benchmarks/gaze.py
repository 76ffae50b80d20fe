"""How well and how fast gaze is labelled, beside REMoDNaV (`pip install remodnav`).

python benchmarks/gaze.py [FOLDER]    FOLDER has the labelled .mat recordings under img/
"""

import logging
import sys
import time
from importlib.util import find_spec
from pathlib import Path

import numpy as np

from ethanose.evaluation.report import Table
from ethanose.impairment.gaze import FIXATION, SACCADE, label_samples

ROOT = Path(__file__).resolve().parents[1]
sys.path.append(str(ROOT / "tests"))
from support.lund_gaze import CODERS, TUNED_ON, kappa, read_viewings, saccades_matched  # noqa: E402

PEER_MINUTES = 5


def remodnav_labels(time_s, x_deg, y_deg):
    """With its defaults, which take an even rate."""
    from remodnav import EyegazeClassifier

    rate_hz = 100 * round(0.01 / np.median(np.diff(time_s)))
    classifier = EyegazeClassifier(px2deg=1.0, sampling_rate=rate_hz)
    smoothing_s = (2 * int(0.019 * rate_hz / 2) + 1.1) / rate_hz  # it must be an odd count
    samples = np.rec.fromarrays([x_deg, y_deg], names="x,y")
    for end in (slice(rate_hz // 20), slice(-rate_hz // 20, None)):
        if np.isnan(x_deg[end]).any():  # its filter raises on a loss at either end
            samples[end] = (0, 0)
    labels = np.zeros(len(time_s))
    for event in classifier(classifier.preproc(samples, savgol_length=smoothing_s)):
        rows = slice(round(event["start_time"] * rate_hz), round(event["end_time"] * rate_hz))
        kinds = {"SACC": SACCADE, "ISAC": SACCADE, "FIXA": FIXATION, "PURS": FIXATION}
        labels[rows] = kinds.get(event["label"], 0)
    return labels


def agreement(name, coded, found):
    row = [name]
    for wanted in (SACCADE, FIXATION):
        row += [kappa(coded[coder], found, wanted) for coder in CODERS]
    return [*row, *saccades_matched(coded[CODERS[0]], found)]


def main():
    folder = Path(sys.argv[1]) if sys.argv[1:] else ROOT.parent / "shared/data/driver/gaze"
    if not folder.is_dir():
        print(f"Skipped: {folder}, with the public recordings, is not there.")
        return
    logging.disable(logging.WARNING)
    everyone = {coder: read_viewings(folder, coder) for coder in CODERS}
    held_out = {c: [v for v in everyone[c] if v.person not in TUNED_ON] for c in CODERS}
    rows = []
    for people, coded in (("held out", held_out), ("everyone", everyone)):
        camera = {c: [viewing.like_a_car_camera() for viewing in coded[c]] for c in CODERS}
        methods = [("Ethanose", coded, label_samples), ("Ethanose, 60 Hz", camera, label_samples)]
        if find_spec("remodnav"):
            methods.append(("REMoDNaV", coded, remodnav_labels))
        for name, data, method in methods:
            found = [method(v.time_s, v.x_deg, v.y_deg) for v in data[CODERS[0]]]
            rows.append(agreement(f"{people}: {name}", data, found))
        rows.append(agreement(f"{people}: coder RA", coded, [v.labels for v in coded["RA"]]))
    kappas = [f"{kind} {coder}" for kind in ("Saccade", "Fixation") for coder in CODERS]
    Table("Cohen's kappa, and whole saccades", ["", *kappas, "Recall", "Precision"], rows).print()

    fast = [viewing for viewing in everyone["MN"] if len(viewing.time_s) > 4000]  # those at 500 Hz
    x_deg, y_deg = np.hstack([(viewing.x_deg, viewing.y_deg) for viewing in fast])
    runs = [("Ethanose", label_samples, 60)]
    if find_spec("remodnav"):
        runs += [
            ("Ethanose", label_samples, PEER_MINUTES),
            ("REMoDNaV", remodnav_labels, PEER_MINUTES),
        ]
    rows = []
    for name, method, minutes in runs:
        count = minutes * 60 * 500
        gaze = np.arange(count) / 500, np.resize(x_deg, count), np.resize(y_deg, count)
        wall_s, cpu_s = time.perf_counter(), time.process_time()
        method(*gaze)
        rows.append([name, minutes, time.perf_counter() - wall_s, time.process_time() - cpu_s])
    Table("Real gaze at 500 Hz, repeated", ["", "Minutes", "Wall s", "CPU s"], rows).print()


if __name__ == "__main__":
    main()
