"""The risk that a gait model sees in a pair of walks."""

from dataclasses import dataclass
from pathlib import Path

import msgspec
from scipy.special import expit

from ethanose.errors import EthanoseError
from ethanose.impairment.gait.differences import (
    Walk,
    devices_in,
    difference,
    measure_walk,
)
from ethanose.impairment.gait.model import GaitModel


@dataclass(frozen=True)
class Score:
    model: GaitModel
    risk: float  # that breath alcohol on the second walk is above the model's limit
    before: Walk
    after: Walk

    @property
    def measured_s(self) -> float | None:
        """Unix time of the last step, on the device that stopped first."""
        return min((gait.end_s for gait in self.after.values() if gait.end_s), default=None)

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
        walks = {
            when: {
                device: {"walking_s": gait.walking_s, "steps_per_min": gait.steps_per_min}
                for device, gait in walk.items()
            }
            for when, walk in (("before", self.before), ("after", self.after))
        }
        about = {"limit_ug_l": self.model.limit_ug_l, "simulated": self.model.simulated}
        return msgspec.json.encode({"risk": self.risk} | about | walks).decode()


def score_walks(model: GaitModel, before: Path, after: Path) -> Score:
    """A sensor that the model needs and a walk lacks is an error: it would pass for no change."""
    first, second = (_complete_walk(model, path) for path in (before, after))
    for device, gait in second.items():
        if gait.features == first[device].features:
            raise EthanoseError(f"{after}: its {device} repeats {before}; give two different walks")
        if gait.end_s and (first[device].end_s or 0) > gait.end_s:
            raise EthanoseError(f"{after}: is older than {before}; give the sober walk first")
    change = difference(first, second)
    vote = model.trees.predict([[change[name] for name in model.names]])[0]
    risk = expit(model.sureness * (2 * vote - 1))
    return Score(model, float(risk), first, second)


def _complete_walk(model: GaitModel, path: Path) -> Walk:
    walk = measure_walk(path, devices_in(model.names))
    for name in model.names:
        device, _, feature = name.partition("/")
        if device not in walk:
            raise EthanoseError(
                f"{path}: has no {device}, which the model needs; add it, or train a model with "
                "--device for each device that was worn"
            )
        if feature not in walk[device].features:
            raise EthanoseError(
                f"{path}: its {device} lacks the model's {feature}; record gravity and the "
                "gyroscope as they were in the study"
            )
    return walk
