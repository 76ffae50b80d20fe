"""The questions that a model can be asked about a case."""

from typing import Literal

import msgspec
import numpy as np

from ethanose.impairment.study.cases import Cases

THRESHOLD = 0.5  # of a risk: every model is trained with its classes weighing alike


class Task(msgspec.Struct, frozen=True):
    """`binary`: is blood alcohol above the limit? `regression`: what is it? `classes`: which phase?

    A regression is also ranked against its limit, so that it compares with the binary task.
    """

    name: str
    kind: Literal["binary", "regression", "classes"]
    limit_g_dl: float = 0.05

    def target(self, cases: Cases) -> np.ndarray:
        """0 or 1, g/dL, or the index of the phase's name among the sorted names."""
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
