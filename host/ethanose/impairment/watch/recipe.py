"""Every choice that goes into a watch model. The model file keeps it, and scoring follows it."""

from typing import Annotated, Any, Literal

import msgspec
from msgspec import Meta

from ethanose.impairment.study import Task

Signal = Literal["arousal", "motion"]
AROUSAL_HZ = 1.0
MOTION_HZ = 25.0


class Recipe(msgspec.Struct, frozen=True):
    """`normalise` says what scales a drive: all of the person's drives, itself, or a sober one."""

    method: Literal["lasso", "cnn"] = "lasso"
    normalise: Literal["person", "phase", "sober"] = "person"
    signals: Annotated[tuple[Signal, ...], Meta(min_length=1)] = ("arousal", "motion")
    window_s: Annotated[int, Meta(ge=30, le=600)] = 180
    motion_hz: Annotated[float, Meta(gt=0, le=MOTION_HZ)] = MOTION_HZ
    lasso_c: float = 0.1  # not in the paper; low, since overlapping windows repeat their evidence
    epochs: int = 50
    seed: int = 0

    def learner(self, task: Task) -> Any:
        """Make the estimator. Each is imported only when needed, since that takes seconds."""
        if self.method == "cnn":
            from ethanose.impairment.watch.learning.cnn import cnn

            return cnn(self, task)
        from ethanose.impairment.watch.learning.lasso import Lasso

        return Lasso(task, self.lasso_c, self.seed)

    @property
    def step_s(self) -> float:
        """The time from one window to the next, in the paper's proportion."""
        return self.window_s / (4 if self.method == "lasso" else 12)

    def samples(self, signal: Signal) -> int:
        return round(self.window_s * self.rate_hz(signal))

    def rate_hz(self, signal: Signal) -> float:
        return AROUSAL_HZ if signal == "arousal" else self.motion_hz
