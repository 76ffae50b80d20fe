"""The clean air of some recordings, each as a unit would see it on a new day."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from ethanose.calibration import threshold
from ethanose.calibration.planting import Planter
from ethanose.calibration.survey import Survey, clean_air, day_levels, recovering
from ethanose.detection import Floats, Model
from ethanose.detection.baseline.clean_air import CleanAir
from ethanose.detection.decision.classifier import Classifier
from ethanose.detection.decision.features import Features, FeatureTable
from ethanose.detection.signal.windows import medians
from ethanose.detection.tuning import RISING_S

# A middle sensor that is this far over its drift line (1.8x) is taken for vapour, because no real
# clean air has reached that.
_VAPOUR = 0.6


@dataclass(frozen=True)
class CleanWindows:
    """The clean windows of some recordings. Every field has an entry for each recording."""

    surveys: list[Survey]
    ranges: list[CleanAir]  # each is learned from the other days, where there are any
    tables: list[FeatureTable]
    features: list[Features]
    harmless: list[NDArray[np.bool_]]  # the clean windows, less stretches that look like vapour

    @classmethod
    def of(
        cls, surveys: Sequence[Survey], table: FeatureTable, air: CleanAir | None = None
    ) -> "CleanWindows":
        """If `air` is given, every recording is judged by that range and not by its own."""
        surveys = [each for each in surveys if each.usable.any()]
        ranges = [air] * len(surveys) if air else _ranges(surveys)
        features = [
            each.features(np.arange(len(each.clean)), air, table)
            for each, air in zip(surveys, ranges, strict=True)
        ]
        harmless = list(map(_without_vapour, surveys, features))
        return cls(surveys, ranges, [table] * len(surveys), features, harmless)

    @classmethod
    def joined(cls, parts: Iterable["CleanWindows"]) -> "CleanWindows":
        """Join the clean windows of several sets of sensors."""
        columns = zip(*(vars(part).values() for part in parts), strict=True)
        return cls(*([each for part in column for each in part] for column in columns))

    @property
    def hours(self) -> float:
        return (
            sum(m.sum() * s.window_s for s, m in zip(self.surveys, self.harmless, strict=True))
            / 3600
        )

    def planter(self, rng: np.random.Generator) -> Planter:
        return Planter(self.surveys, self.harmless, self.ranges, self.tables, rng)

    def folds(self, seed: int, count: int = 4) -> NDArray[np.intp]:
        """A number for each recording, the same for all of one group."""
        names, groups = np.unique([each.group for each in self.surveys], return_inverse=True)
        return (np.random.default_rng(seed).permutation(len(names)) % count)[groups]

    def _scores(self, classifier: Classifier, i: int) -> Floats:
        """Score one recording. A window whose past holds vapour that was left out gets NaN."""
        survey, features, kept = self.surveys[i], self.features[i], self.harmless[i]
        kept = kept & ~recovering(survey.clean & ~kept, survey.windows.end_s)
        scores = np.full(len(kept), np.nan)
        scores[kept] = classifier.score(features.table[kept], features.strongest[kept])
        return scores

    def peaks(self, model: Model, recordings: Iterable[int]) -> list[threshold.Peak]:
        classifier, found = Classifier(model), []
        for i in recordings:
            name, end_s = self.surveys[i].recording.name, self.surveys[i].windows.end_s
            found += threshold.peaks(name, end_s, self._scores(classifier, i), model)
        return found

    def without(self, model: Model, highest: float) -> "CleanWindows":
        """Return a copy without the stretches that this model scores higher than `highest`."""
        classifier = Classifier(model)
        harmless = [
            self.harmless[i]
            & ~_around(threshold.held(self._scores(classifier, i), model) > highest, each)
            for i, each in enumerate(self.surveys)
        ]
        return replace(self, harmless=harmless)

    def harmless_surveys(self) -> list[Survey]:
        return [replace(s, clean=kept) for s, kept in zip(self.surveys, self.harmless, strict=True)]

    def left_out(self) -> list[str]:
        """A sentence for each recording with stretches that were taken for vapour."""
        notes = []
        for survey, kept in zip(self.surveys, self.harmless, strict=True):
            if len(end_s := survey.windows.end_s[survey.clean & ~kept]):
                notes.append(
                    f"{survey.recording.name}: left out {len(end_s) * survey.window_s / 60:.0f} "
                    f"minutes, the first at {end_s[0]:.0f} s, because they look like vapour"
                )
        return notes


def _ranges(surveys: Sequence[Survey]) -> list[CleanAir]:
    """Give each recording the range of its unit's other days, unless there are too few of them."""
    ranges, sensors = {}, len(surveys[0].recording.sensors)
    for unit_id in {each.recording.unit_id for each in surveys}:
        own = [each for each in surveys if each.recording.unit_id == unit_id]
        days = day_levels(own)
        for group in {each.group for each in own}:
            others = [levels for day, levels in days.items() if day != group or len(days) < 3]
            ranges[unit_id, group] = clean_air(others, sensors)
    return [ranges[each.recording.unit_id, each.group] for each in surveys]


def _without_vapour(survey: Survey, features: Features) -> NDArray[np.bool_]:
    """Sanitiser and washer fluid turn up in ordinary drives, and must not be learned as clean."""
    now = survey.windows.now
    strong = (medians(features.excess.T) > _VAPOUR) & survey.clean
    strong &= (now.warm_s > RISING_S) | (medians((now.levels - now.top).T) > _VAPOUR)
    return survey.clean & ~_around(strong, survey)


def _around(marked: NDArray[np.bool_], survey: Survey) -> NDArray[np.bool_]:
    """Widen the marked windows by the minute before them, and by the sensors' recovery after."""
    end_s = survey.windows.end_s
    next_s = np.minimum.accumulate(np.where(marked, end_s, np.inf)[::-1])[::-1]
    return recovering(marked, end_s) | (next_s - end_s <= 60)
