"""The whole path of a sample, from health checks to alerts."""

import numpy as np

from ethanose.detection.baseline.clean_air import Memory
from ethanose.detection.conditioning import Conditioned, Conditioner, check_range, condition
from ethanose.detection.decision.classifier import Classifier
from ethanose.detection.decision.policy import AlertPolicy
from ethanose.detection.events import Window
from ethanose.detection.model import Model
from ethanose.detection.samples import Floats, Recording, Samples, Unit
from ethanose.errors import EthanoseError


class Detector:
    """Judges one power-on of a set of sensors.

    `memory` is the last Detector's, if there was one. `unit` is that of the samples to come,
    by default the model's.
    """

    def __init__(self, model: Model, memory: Memory | None = None, unit: Unit | None = None):
        self.model = model
        self._unit = unit or model.unit
        self._conditioner = Conditioner(model.conditioning, self._unit, memory, model.calibrated)
        self._classifier = Classifier(model)
        self._policy = AlertPolicy(model)

    @property
    def memory(self) -> Memory:
        return self._conditioner.baseline.memory

    def feed(self, samples: Samples) -> list[Window]:
        """The windows that these samples complete, however the stream is cut into blocks."""
        return [each for piece in self._conditioner.feed(samples) for each in self._judge(piece)]

    def _judge(self, conditioned: Conditioned) -> list[Window]:
        scores = self._classifier.score(conditioned.stats).tolist()
        levels, excess = conditioned.levels, conditioned.excess
        shown = self.model.front_end.reading(np.array((levels, levels - excess)), self._unit)
        columns = np.concatenate((shown, np.exp(excess)[None])).swapaxes(0, 1).tolist()
        windows = []
        for air, score, rows in zip(conditioned.airs, scores, columns, strict=True):
            score = score if air.excess else None
            state, alert = self._policy.step(air, score)
            if len(air.excess) < len(air.health):
                rows = [[x if x == x else None for x in row] for row in rows]
            readings, baselines, strengths = map(tuple, rows)
            windows.append(
                Window(
                    air.time_s, state, score, readings, baselines, strengths,
                    tuple(air.health), air.fault, alert, self._policy.course,
                )
            )  # fmt: skip
        return windows

    def swap(self, model: Model) -> None:
        """Go on with another model. An open alert stays open.

        Other conditioning starts as after a restart: a short warm-up, then the held baseline.
        """
        if model.sensors != self.model.sensors:
            raise EthanoseError(
                f"the new model reads {', '.join(model.sensors)}, not the sensors in use"
            )
        if model.conditioning != self.model.conditioning:
            self._conditioner = Conditioner(
                model.conditioning, self._unit, self.memory, model.calibrated
            )
        self.model = self._policy.model = model
        self._classifier = Classifier(model)


def window_features(model: Model, recording: Recording) -> Floats:
    """(windows, features): the table that an exported Pipeline reads. NaN rows have no score."""
    return Classifier(model).table(condition(model.conditioning, recording).stats)


def replay(model: Model, recording: Recording) -> list[Window]:
    """What a unit with no memory would have said of this recording."""
    check_range(model.conditioning, recording)
    return Detector(model, unit=recording.unit).feed(recording.samples)
