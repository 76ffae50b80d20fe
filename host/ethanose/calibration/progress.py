"""How far a unit has got with calibrating itself."""

import math
from typing import NamedTuple

import numpy as np

from ethanose.detection import Memory, Model
from ethanose.detection.tuning import LEARNING_DRIVES


class Learning(NamedTuple):
    drives: int  # of the sensor that has the fewest; a day of the model's calibration counts as one
    needed: int
    power_on_strength: float | None  # the weakest vapour that it tells at power-on, on a usual day
    replaced: tuple[str, ...]  # sensors that are being learned again


def learning(model: Model, memory: Memory | None = None) -> Learning:
    memory = Memory.of(model, memory)
    days, (usual, top) = memory.days()[-1], memory.usual_and_top()
    reach = np.fmax.reduce(top - usual)
    unfinished = {name for name, n in zip(model.sensors, days, strict=True) if n < LEARNING_DRIVES}
    return Learning(
        min(int(days.min()), LEARNING_DRIVES),
        LEARNING_DRIVES,
        round(math.exp(reach), 1) if reach == reach else None,
        tuple(name for name in memory.replaced if name in unfinished),
    )
