"""Judging a model on whole recordings, by what an owner cares about.

That is how many exposures it catches, how soon, and how often it alerts in clean air. An exposure
is a stretch of a recording that is labelled as alcohol.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from math import nan
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ethanose.calibration.survey import recovering, window_labels
from ethanose.detection import AlertKind, Floats, Model, Recording, State, Window, replay
from ethanose.evaluation.intervals import poisson_upper
from ethanose.evaluation.report import Table

_LAG_S = 30.0  # sensors are slow, so an alert this soon after an exposure still catches it


@dataclass(frozen=True, eq=False)
class Trial:
    """A labelled recording, and a model's verdict on each window, with no memory of the past."""

    model: Model
    recording: Recording
    windows: list[Window]

    @classmethod
    def of(cls, model: Model, recording: Recording) -> "Trial":
        return cls(model, recording, replay(model, recording))

    @cached_property
    def end_s(self) -> Floats:
        """The time at which each window ends."""
        return np.array([window.time_s for window in self.windows])

    @cached_property
    def scores(self) -> Floats:
        """Each window's score, or NaN if it has none, as during the warm-up."""
        return np.array([window.score for window in self.windows], dtype=float)

    @cached_property
    def alcohol(self) -> NDArray[np.bool_]:
        """Whether each window is labelled as alcohol."""
        return window_labels(self.recording, self.end_s, self.model.window_s)

    def spans_s(self, state: State) -> list[tuple[float, float]]:
        """List the times at which the detector entered this state and left it again."""
        edges = np.flatnonzero(np.diff(self.in_state(state), prepend=False, append=False))
        times_s = self.end_s[np.minimum(edges, len(self.end_s) - 1)].tolist()
        return list(zip(times_s[::2], times_s[1::2], strict=True))

    def in_state(self, state: State) -> NDArray[np.bool_]:
        return np.array([window.state is state for window in self.windows], dtype=bool)


class Outcome(NamedTuple):
    """What a model caught in some recordings, and what it did in their clean air."""

    exposures: int
    caught: int
    median_s: float  # from an exposure's start to its alert
    slowest_s: float
    false_alerts: int
    clean_h: float  # hours of clean air, leaving out warm-up and the recovery after an exposure
    clear_share: float  # how much of that time the state was `clear`
    fault_share: float  # how much of it the state was `fault`

    @property
    def false_per_h_at_most(self) -> float:
        """The highest rate of false alerts that this count allows, with 95% confidence."""
        return poisson_upper(self.false_alerts, self.clean_h)


def exposures(recording: Recording) -> list[tuple[float, float]]:
    """List the first and last time of each stretch that is labelled as alcohol."""
    if recording.alcohol is None:
        return []
    edges = np.flatnonzero(np.diff(recording.alcohol, prepend=False, append=False))
    time_s = recording.samples.time_s
    return list(zip(time_s[edges[::2]].tolist(), time_s[edges[1::2] - 1].tolist(), strict=True))


def outcome(trials: Sequence[Trial]) -> Outcome:
    """Add up the catches, delays and false alerts of all the trials."""
    delays_s, count, false_alerts, clean_s, clear_s = [], 0, 0, 0.0, 0.0
    fault_s = 0.0
    for trial in trials:
        end_s, window_s = trial.end_s, trial.model.window_s
        kinds = [window.alert and window.alert.kind for window in trial.windows]
        raised = np.array([kind is AlertKind.RAISED for kind in kinds], dtype=bool)
        alerting, excused = trial.in_state(State.ALCOHOL), np.zeros(len(end_s), bool)
        for first_s, last_s in exposures(trial.recording):
            during = (end_s > first_s) & (end_s <= last_s + max(_LAG_S, window_s))
            delays_s += (end_s[during & alerting][:1] - first_s).tolist()
            excused |= during
            count += 1
        false_alerts += int((raised & ~excused).sum())
        clean = ~(trial.alcohol | recovering(trial.alcohol, end_s))
        # A slow log leaves some windows out, so each window counts for the time since the last.
        seconds = clean * np.minimum(
            np.diff(end_s, prepend=end_s[:1] - window_s), max(window_s, _LAG_S)
        )
        clean_s += seconds[~trial.in_state(State.WARMING_UP)].sum()
        clear_s += seconds[trial.in_state(State.CLEAR)].sum()
        fault_s += seconds[trial.in_state(State.FAULT)].sum()
    median_s, slowest_s = np.quantile(delays_s or [nan], [0.5, 1]).tolist()
    shares = [float(each / clean_s) if clean_s else nan for each in (clear_s, fault_s)]
    return Outcome(
        count, len(delays_s), median_s, slowest_s, false_alerts, float(clean_s / 3600), *shares
    )


def outcome_table(
    title: str, outcomes: Mapping[str, Outcome], more: Mapping[str, Mapping[str, str]] | None = None
) -> Table:
    """Make a table with a column for each outcome.

    `more` adds rows. Each has a name, and a cell under the name of every outcome.
    """
    rows: dict[str, list[object]] = {}
    for each in outcomes.values():
        cells: dict[str, object] = {
            "Hours of clean air": f"{each.clean_h:.1f}",
            "False alerts": str(each.false_alerts),
            "Most false alerts in 100 hours (95% sure)": f"{100 * each.false_per_h_at_most:.1f}",
            "Share of the clean hours with a fault": f"{each.fault_share:.1%}",
        }
        if each.exposures:
            cells["Labelled exposures caught"] = f"{each.caught} of {each.exposures}"
            cells["Seconds to the alert, typically"] = (
                f"{each.median_s:.0f}" if each.caught else None
            )
            cells["Seconds to the slowest alert"] = f"{each.slowest_s:.0f}" if each.caught else None
        for name, cell in cells.items():
            rows.setdefault(name, []).append(cell)
    rows |= {name: [cells[each] for each in outcomes] for name, cells in (more or {}).items()}
    return Table(title, ("", *outcomes), [(name, *cells) for name, cells in rows.items()])
