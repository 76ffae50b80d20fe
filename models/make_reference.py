"""Makes reference.json: `python -m ethanose.models.make_reference DRIVING_AIR`.

DRIVING_AIR is the folder of real recordings that reference.md describes.
"""

import sys
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
from msgspec import structs
from scipy.linalg import qr
from sklearn.linear_model import Ridge
from sklearn.metrics.pairwise import rbf_kernel

from ethanose.cabin import SENSORS
from ethanose.calibration.scoring import CleanWindows
from ethanose.calibration.survey import unfitted
from ethanose.calibration.threshold import LOWEST
from ethanose.detection import FrontEnd, Model, Recording
from ethanose.detection.baseline.clean_air import CleanAir
from ethanose.detection.decision.features import PAST_NAMES, Features, FeatureTable, Present
from ethanose.detection.model import Svm
from ethanose.detection.signal.past import Rows, Trace
from ethanose.modelfile import REFERENCE, save_model
from ethanose.recordings.dataset import read_dataset
from ethanose.simulation import simulate
from ethanose.training import recipe
from ethanose.training.search.selection import Settings

SPEC = unfitted(SENSORS, "counts", FrontEnd(), 0.5, 5.0, recipe.WARM_UP_S)
OPTIONS = recipe.Options(
    planted=8000, leaders=24, search=Settings(searches=100, generations=20, genes=8)
)
VECTORS = 500  # so that the model is small on a unit
CARS = range(1000, 1024)
COUNTS = (7, 1, 2, 7, 1, 3, 7, 5, 2, 1, 7)  # of sensors, car after car
SCENARIOS = ("clean", "winter-morning", "window-open", "occupied", "long-parked", "clean")


class AnySensors(FeatureTable):
    """The table of seven sensors, of which only the columns for any number are filled."""

    def __call__(self, now: Present, trace: Trace, rows: Rows) -> Features:
        features = super().__call__(now, trace, rows)
        table = np.zeros((len(rows), len(SPEC.feature_names)))
        table[:, -len(PAST_NAMES) :] = features.table[:, -len(PAST_NAMES) :]
        return features._replace(table=table)


def part_of(recording: Recording, columns: Sequence[int], every: int = 1) -> Recording:
    samples = replace(recording.samples, values=recording.samples.values[:, columns])[::every]
    clean = np.zeros(len(samples), bool)
    return replace(recording, sensors=SENSORS[: len(columns)], samples=samples, alcohol=clean)


def noisy(recording: Recording) -> Recording:
    """As some real sensors read: low, once a second, with up to nine counts of noise."""
    samples, rng = recording.samples[::2], np.random.default_rng(len(recording.name))
    noise = rng.normal(0, rng.uniform(1, 9, len(recording.sensors)), samples.values.shape)
    return replace(recording, samples=replace(samples, values=(samples.values / 3 + noise).round()))


def rigs(real: Sequence[Recording]) -> Iterator[list[Recording]]:
    """Simulated cars, some sampled only every 20 s, and then parts of the real board."""
    for turn, car in enumerate(CARS):
        columns = np.random.default_rng(car).permutation(7)[: COUNTS[turn % len(COUNTS)]].tolist()
        # Keener sensors than these smell sober people as strongly as a drink.
        drives = [
            simulate(name, car, day, knee_ppm=8.0 + turn / 2) for day, name in enumerate(SCENARIOS)
        ]
        drives = [noisy(each) for each in drives] if turn % 7 == 3 else drives
        yield [part_of(each, columns, 40 if turn % 8 == 7 else 1) for each in drives]
    for columns in [0], [0, 2, 4], list(range(7)):
        yield [part_of(each, columns) for each in real]


def clean_windows(recordings: list[Recording], calibrated: bool) -> CleanWindows:
    count = len(recordings[0].sensors)
    surveys = recipe.survey(recordings, OPTIONS)
    return CleanWindows.of(
        surveys, AnySensors((1.0,) * count), None if calibrated else CleanAir.unknown(count)
    )


def pruned(svm: Svm) -> Svm:
    """Nearly the same function from fewer support vectors: those that span the others best."""
    vectors = np.array(svm.support_vectors)
    kernel = rbf_kernel(vectors, gamma=svm.gamma)
    kept = vectors[qr(kernel, mode="r", pivoting=True)[1][:VECTORS]].round(3)
    wanted = kernel @ svm.weights
    weights = (
        Ridge(1e-6, fit_intercept=False)
        .fit(rbf_kernel(vectors, kept, gamma=svm.gamma), wanted)
        .coef_
    )
    return structs.replace(
        svm, support_vectors=tuple(map(tuple, kept.tolist())), weights=tuple(weights.tolist())
    )


def make(real: Sequence[Recording]) -> Model:
    """One rig in five is left uncalibrated, as a new unit is. The threshold is that for quiet air;
    `calibrate` raises it where an owner's air is rougher."""
    air = CleanWindows.joined(
        clean_windows(each, turn % 5 < 4) for turn, each in enumerate(rigs(real))
    )
    width = len(SPEC.feature_names)
    fitted = recipe.learn(air, SPEC, OPTIONS, range(width - len(PAST_NAMES), width))
    model = recipe.described(fitted.model, air.surveys, fitted.selection, OPTIONS)
    return structs.replace(model, svm=pruned(model.svm), threshold=LOWEST, calibrated=False)


if __name__ == "__main__":
    recordings = read_dataset(Path(sys.argv[1]))
    save_model(REFERENCE, make([each for each in recordings if "ripple" not in each.name]))
