"""Every choice that goes into a watch model. The model file keeps it, and scoring follows it."""

from importlib import import_module
from types import ModuleType
from typing import Annotated, Literal

import msgspec
from msgspec import Meta

Signal = Literal["arousal", "motion"]
Normalisation = Literal["person", "phase", "sober"]
AROUSAL_HZ = 1.0
MOTION_HZ = 25.0
WINDOW_S = 180


class Recipe(msgspec.Struct, frozen=True):
    """`normalise` names what a drive is compared with: all the person's, itself, or a sober one."""

    method: Literal["lasso", "cnn"] = "lasso"
    normalise: Normalisation = "person"
    signals: Annotated[tuple[Signal, ...], Meta(min_length=1)] = ("arousal", "motion")
    window_s: Annotated[int, Meta(ge=30, le=600)] = WINDOW_S
    motion_hz: Annotated[float, Meta(gt=0, le=MOTION_HZ)] = MOTION_HZ
    lasso_c: float = 0.1  # the paper gives none; overlapping windows overstate the evidence
    epochs: int = 50
    seed: int = 0

    @property
    def learner(self) -> ModuleType:
        """`lasso` or `cnn`, each with STEPS_A_WINDOW, `is_covered`, `encode`, `fit` and `predict`.

        Imported only now, since tsfresh and PyTorch each take seconds.
        """
        return import_module(f"{__package__}.learning.{self.method}")

    @property
    def step_s(self) -> float:
        return self.window_s / self.learner.STEPS_A_WINDOW

    def rate_hz(self, signal: Signal) -> float:
        return AROUSAL_HZ if signal == "arousal" else self.motion_hz
