"""Trains the shipped arousal model, and prints how it does on people whom it has not seen.

python models/train_arousal.py STRESS_PREDICT_FOLDER
"""

import sys
from pathlib import Path

import msgspec
import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from ethanose.evaluation.intervals import auroc_interval, mean_interval
from ethanose.evaluation.metrics import auroc
from ethanose.evaluation.report import Table
from ethanose.evaluation.splits import leave_one_group_out
from ethanose.files import replacing
from ethanose.impairment.watch.reading.exports import read_wrist
from ethanose.impairment.watch.signals.arousal import ArousalModel
from ethanose.impairment.watch.signals.heart import WINDOW_S, Heart
from ethanose.progress import track
from ethanose.tables.table import read_table

STEP_S = 10


def read_minutes(folder: Path) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Features, label and person of each minute that lies wholly within one label."""
    labels = read_table(next((folder / "Processed_data").glob("Improved_All_Combined*")))
    person, time_s, label = map(labels.numbers, ("participant", "time_sec", "label"))
    parts = []
    for number in track(np.unique(person).astype(int), "Reading"):
        own, export = person == number, folder / "Raw_data" / f"S{number:02}"
        heart = Heart.of(read_wrist([*export.glob("HR.csv*"), *export.glob("IBI.csv*")]))
        minutes = sliding_window_view(label[own], WINDOW_S)[::STEP_S]
        ends_s = time_s[own][WINDOW_S - 1 :: STEP_S]
        features = heart.features(ends_s, [heart])
        kept = (np.ptp(minutes, axis=1) == 0) & np.isfinite(features[:, -1])
        parts.append((features[kept], minutes[kept, 0].astype(int), np.full(kept.sum(), number)))
    features, aroused, people = map(np.concatenate, zip(*parts, strict=True))
    return features, aroused, people


def held_out(features: np.ndarray, aroused: np.ndarray, people: np.ndarray) -> Table:
    """One person out: with all 13 features, with heart rate alone, and as the two are shipped."""
    scores = np.empty((3, len(people)))
    for train, test in leave_one_group_out(aroused, people):
        model = ArousalModel.fit(features[train], aroused[train])
        ways = model.with_beats.probability, model.rate_alone.probability, model.probability
        scores[:, test] = [probability(features[test]) for probability in ways]
    rows = []
    for name, score in zip(("13 features", "heart rate alone", "as shipped"), scores, strict=True):
        y, score, who = (values[np.isfinite(score)] for values in (aroused, score, people))
        each = [auroc(y[who == one], score[who == one]) for one in np.unique(who)]
        pooled, mean = auroc_interval(y, score, who), mean_interval(each, np.unique(who))
        rows.append([name, len(each), len(y), pooled, mean])
    return Table("One person out", ["Model", "People", "Windows", "AUROC", "Mean of splits"], rows)


if __name__ == "__main__":
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    features, aroused, people = read_minutes(Path(sys.argv[1]))
    held_out(features, aroused, people).print()
    content = msgspec.json.format(msgspec.json.encode(ArousalModel.fit(features, aroused)))
    with replacing(Path(__file__).with_name("arousal.json")) as draft:
        draft.write_bytes(content + b"\n")
