"""A trained driving model: one classifier for each road and source."""

from pathlib import Path

import msgspec

from ethanose.impairment.driving.classifiers import MIN_SHARE, Classifier, more_confident
from ethanose.impairment.driving.indicators import BOTH, CAMERA, INTERPRETATIONS, VEHICLE
from ethanose.impairment.driving.indicators.road_section import RoadSection
from ethanose.impairment.driving.reading.drive_log import ALL_ROADS
from ethanose.impairment.models.stored import load_model, save_model
from ethanose.impairment.study import THRESHOLD, Task
from ethanose.tables.table import listed


class RoadScore(msgspec.Struct, frozen=True):
    """`source` says what the risk rests on. Where the risk is None, `reason` says why."""

    road: str
    minutes: float
    risk: float | None = None
    source: str | None = None
    reason: str | None = None


class DrivingModel(msgspec.Struct, frozen=True):
    """Each source has a classifier of its own too, because a drive may lack the other source."""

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

    def score(self, road: str, section: RoadSection) -> RoadScore:
        """Score from both sources if the section has enough of each, or else from one."""
        if road not in self.roads:
            return RoadScore(road, section.minutes, reason="the model never saw this road")
        lacking = {source: fitted.lacks(section) for source, fitted in self.roads[road].items()}
        able = [source for source in lacking if not lacking[source]]
        risks = {source: self.roads[road][source].risks([section]) for source in able}
        if VEHICLE not in risks or CAMERA not in risks:
            risks.pop(BOTH, None)
        elif BOTH not in risks:
            risks[INTERPRETATIONS] = more_confident(risks[VEHICLE], risks[CAMERA])
        if not risks:
            nearest = next((s for s in lacking if s in section.sources), next(iter(lacking)))
            return RoadScore(road, section.minutes, reason=f"it lacks {listed(lacking[nearest])}")
        source, risk = risks.popitem()
        # Another tracker or car can push a model to any answer. That must not pass for a low risk.
        used = [source] if source in (VEHICLE, CAMERA) else [VEHICLE, CAMERA]
        strange = [name for each in used for name in self._strange(road, section.indicators(each))]
        if strange and risk[0] < THRESHOLD:
            reason = f"it lies far outside the study in {listed(strange)}"
            return RoadScore(road, section.minutes, reason=reason)
        return RoadScore(road, section.minutes, float(risk[0]), source)

    def _strange(self, road: str, found: dict[str, float]) -> list[str]:
        """List the indicators that miss the study's range by more than its width, if many do."""
        strange = [
            name
            for name, (low, high) in self.ranges.get(road, {}).items()
            if name in found and low < high and not 2 * low - high <= found[name] <= 2 * high - low
        ]
        return strange if len(found) - len(strange) < MIN_SHARE * len(found) else []
