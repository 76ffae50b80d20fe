"""A case is one thing that a model scores, such as a window, a walk or a drive."""

from dataclasses import dataclass

import numpy as np


@dataclass(frozen=True, eq=False)
class Cases:
    """The truth about some cases, as arrays with a row for each. `Study.cases` makes them."""

    person: np.ndarray
    arm: np.ndarray
    phase: np.ndarray
    time_s: np.ndarray
    bac_g_dl: np.ndarray
    in_phase_s: np.ndarray  # since the phase began
    in_study_s: np.ndarray  # since the person's first phase began
    hour: np.ndarray  # of the day, in the study's time zone

    def __len__(self) -> int:
        return len(self.person)

    def __getitem__(self, rows: np.ndarray | slice) -> "Cases":
        return Cases(*(column[rows] for column in vars(self).values()))

    @property
    def treated(self) -> np.ndarray:
        return self.arm == "treatment"
