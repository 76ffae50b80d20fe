"""The questions that a model can be asked about a case."""

from typing import Literal

import msgspec
import numpy as np

from ethanose.impairment.study.cases import Cases

THRESHOLD = 0.5  # divides low risks from high, because both classes weigh the same in training


class Task(msgspec.Struct, frozen=True):
    """A `binary` task asks whether blood alcohol is above the limit, a `regression` how high it
    is, and `classes` which phase a case comes from."""

    name: str
    kind: Literal["binary", "regression", "classes"]
    limit_g_dl: float = 0.05

    @property
    def question(self) -> str:
        limit = f"the limit of {self.limit_g_dl:g} g/dL"
        return {
            "binary": f"Is blood alcohol above {limit}?",
            "regression": f"How high is blood alcohol? The AUROC ranks the answers at {limit}.",
            "classes": "Which phase is this? Where nobody drank, that should be hard to tell.",
        }[self.kind]

    def target(self, cases: Cases) -> np.ndarray:
        """Return the right answers: 0 or 1, g/dL, or the phase's place among the sorted names."""
        if self.kind == "regression":
            return cases.bac_g_dl
        if self.kind == "classes":
            return np.unique(cases.phase, return_inverse=True)[1]
        return self.is_above(cases.bac_g_dl).astype(int)

    def is_above(self, bac_g_dl: np.ndarray) -> np.ndarray:
        # Rounded, or a reading of exactly the limit in another unit could land on either side.
        return np.round(bac_g_dl - self.limit_g_dl, 9) > 0


def above(limit_g_dl: float) -> Task:
    return Task(f"Above {limit_g_dl:g} g/dL", "binary", limit_g_dl)


EARLY_WARNING = Task("Early Warning", "binary", 0.0)
ABOVE_LIMIT = Task("Above Limit", "binary", 0.05)  # the limit that the WHO recommends
BAC = Task("Blood alcohol", "regression")
PHASE = Task("Phase", "classes")
