"""The things that a model scores, such as windows, walks or drives, and the truth about each."""

from collections.abc import Sequence
from dataclasses import dataclass, fields

import numpy as np


@dataclass(frozen=True, eq=False)
class Cases:
    """Arrays of one length, with a row for each case. `Study.cases` makes them."""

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
        return Cases(*(getattr(self, field.name)[rows] for field in fields(self)))

    @classmethod
    def joined(cls, parts: Sequence["Cases"]) -> "Cases":
        return cls(
            *(np.concatenate([getattr(p, field.name) for p in parts]) for field in fields(cls))
        )

    @property
    def treated(self) -> np.ndarray:
        return self.arm == "treatment"
