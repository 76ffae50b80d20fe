"""A trained driving model: one classifier for each road and source."""

from pathlib import Path

import msgspec

from ethanose.impairment.driving.classifiers import MIN_SHARE, Classifier, more_confident
from ethanose.impairment.driving.indicators.road_section import (
    BOTH,
    CAMERA,
    INTERPRETATIONS,
    VEHICLE,
    RoadSection,
)
from ethanose.impairment.driving.reading.drive_log import ALL_ROADS
from ethanose.impairment.models.stored import load_model, save_model
from ethanose.impairment.study.tasks import THRESHOLD, Task
from ethanose.tables.table import listed


class RoadScore(msgspec.Struct, frozen=True):
    """`source` says what the risk rests on. Where the risk is None, `reason` says why."""

    road: str
    minutes: float
    risk: float | None = None
    source: str | None = None
    reason: str | None = None


class DrivingModel(msgspec.Struct, frozen=True):
    """The single sources are kept beside their fusion, for a drive that lacks one of them."""

    task: Task
    simulated: bool
    roads: dict[str, dict[str, Classifier]]
    ranges: dict[str, dict[str, tuple[float, float]]]  # of each indicator, on each road

    @staticmethod
    def load(path: Path) -> "DrivingModel":
        return load_model(path, "driving", DrivingModel)[0]

    def save(self, path: Path) -> None:
        save_model(path, "driving", self, {})

    @property
    def named_roads(self) -> list[str]:
        return [road for road in self.roads if road != ALL_ROADS]

    def score(self, road: str, stretch: RoadSection) -> RoadScore:
        """From both sources if the stretch has enough of each, else from the one that it has."""
        if road not in self.roads:
            return RoadScore(road, stretch.minutes, reason="the model never saw this road")
        lacking = {source: fitted.lacks(stretch) for source, fitted in self.roads[road].items()}
        risks = {
            source: fitted.risks([stretch])
            for source, fitted in self.roads[road].items()
            if not lacking[source]
        }
        if VEHICLE in risks and CAMERA in risks:
            if BOTH not in risks:
                risks[INTERPRETATIONS] = more_confident(risks[VEHICLE], risks[CAMERA])
        else:
            risks.pop(BOTH, None)
        if not risks:
            nearest = next((s for s in lacking if s in stretch.sources), next(iter(lacking)))
            return RoadScore(road, stretch.minutes, reason=f"it lacks {listed(lacking[nearest])}")
        source, risk = risks.popitem()
        # Another tracker or car can push a model to any answer. That must not pass for a low risk.
        used = [source] if source in (VEHICLE, CAMERA) else [VEHICLE, CAMERA]
        strange = [name for each in used for name in self._strange(road, stretch.indicators(each))]
        if strange and risk[0] < THRESHOLD:
            reason = f"it lies far outside the study in {listed(strange)}"
            return RoadScore(road, stretch.minutes, reason=reason)
        return RoadScore(road, stretch.minutes, float(risk[0]), source)

    def _strange(self, road: str, found: dict[str, float]) -> list[str]:
        """The indicators beyond the study's range by more than its width, if they are many."""
        strange = [
            name
            for name, (low, high) in self.ranges.get(road, {}).items()
            if name in found and low < high and not 2 * low - high <= found[name] <= 2 * high - low
        ]
        return strange if len(found) - len(strange) < MIN_SHARE * len(found) else []
