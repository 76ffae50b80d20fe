"""A trained gait model, and the risk that it sees in a pair of walks."""

from dataclasses import dataclass
from pathlib import Path

import msgspec
from scipy.special import expit

from ethanose.errors import EthanoseError
from ethanose.impairment.gait.differences import Walk, devices_in, difference, measure_walk
from ethanose.impairment.models import stored
from ethanose.impairment.models.trees import Trees
from ethanose.tables.times import UNIX_FROM_S


class GaitModel(msgspec.Struct, frozen=True):
    method: str
    limit_ug_l: float
    names: list[str]
    trees: Trees
    sureness: float  # how well the trees' votes held up on people they had not seen
    simulated: bool

    def __post_init__(self) -> None:
        if len(self.names) != self.trees.n_features or not devices_in(self.names):
            raise ValueError("its features and its trees do not match")

    @staticmethod
    def load(path: Path) -> "GaitModel":
        return stored.load_model(path, "gait", GaitModel)[0]

    def save(self, path: Path) -> None:
        stored.save_model(path, "gait", self, {})

    def score(self, before: Path, after: Path, zone: str | None = None) -> "Score":
        first, second = (self._complete_walk(path, zone) for path in (before, after))
        for device, gait in second.items():
            if gait.features == first[device].features:
                raise EthanoseError(f"{after}: repeats {before}; give two different walks")
            if UNIX_FROM_S < gait.end_s < first[device].end_s:
                raise EthanoseError(f"{after}: is older than {before}; give the sober walk first")
        change = difference(first, second)
        vote = self.trees.predict([[change[name] for name in self.names]])[0]
        return Score(self, float(expit(self.sureness * (2 * vote - 1))), first, second)

    def _complete_walk(self, path: Path, zone: str | None) -> Walk:
        """Refuse a walk that lacks one of the model's sensors, which would pass for no change."""
        walk = measure_walk(path, devices_in(self.names), zone)
        for device, _, feature in (name.partition("/") for name in self.names):
            if device not in walk:
                raise EthanoseError(
                    f"{path}: has no {device}, which the model needs; add it, or train a model "
                    "with --device for each device that was worn"
                )
            if feature not in walk[device].features:
                raise EthanoseError(
                    f"{path}: its {device} lacks the model's {feature}; record gravity and the "
                    "gyroscope as they were in the study"
                )
        return walk


@dataclass(frozen=True)
class Score:
    model: GaitModel
    risk: float  # that breath alcohol on the second walk is above the model's limit
    before: Walk
    after: Walk

    @property
    def last_step_s(self) -> float:
        """When the second walk ended, on the device with dates that stopped first."""
        return min((g.end_s for g in self.after.values() if g.end_s > UNIX_FROM_S), default=0)

    def as_text(self) -> str:
        lines = [
            f"{device}: {self.before[device].walking_s:.0f} s of walking at "
            f"{self.before[device].steps_per_min:.0f} steps a minute before, "
            f"{gait.walking_s:.0f} s at {gait.steps_per_min:.0f} after"
            for device, gait in self.after.items()
        ]
        lines.append(f"Risk of over {self.model.limit_ug_l:g} µg/L of breath: {self.risk:.2f}")
        simulated = " This model learned from simulated walks." * self.model.simulated
        return "\n".join([*lines, f"A low risk does not mean sober.{simulated}"])

    def as_json(self) -> str:
        about = {"limit_ug_l": self.model.limit_ug_l, "simulated": self.model.simulated}
        walks = {
            when: {d: {"walking_s": g.walking_s, "steps_per_min": g.steps_per_min} for d, g in walk}
            for when, walk in (("before", self.before.items()), ("after", self.after.items()))
        }
        return msgspec.json.encode({"risk": self.risk} | about | walks).decode()
