"""How far a unit has got with calibrating itself."""

import math
from typing import NamedTuple

import numpy as np

from ethanose.detection import Memory, Model
from ethanose.detection.tuning import LEARNING_DRIVES


class Learning(NamedTuple):
    # The fewest drives that any sensor has been learned on. Each day of the model's own calibration
    # counts as one.
    drives: int
    needed: int
    # The weakest vapour that the unit can recognise at power-on, on a usual day.
    power_on_strength: float | None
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
