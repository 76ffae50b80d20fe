"""The risk over a drive, which is the running mean of its windows' scores, and how it is shown."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Any

import numpy as np
from scipy import stats

from ethanose.evaluation.intervals import LEVEL
from ethanose.evaluation.report import Table
from ethanose.impairment.study import Task
from ethanose.tables.times import UNIX_FROM_S


@dataclass(frozen=True)
class Risk:
    """The scores of one drive's windows, in order."""

    start_s: float
    ends_s: np.ndarray
    scores: np.ndarray
    window_s: float

    @property
    def smoothed(self) -> np.ndarray:
        return running_mean(self.scores)

    @property
    def margin(self) -> np.ndarray:
        """Half the width of that mean's 95% interval; infinite until two windows' time has passed.

        Windows overlap, so what counts is how many would fit side by side. The interval covers the
        scatter within this drive. It does not cover a model that misjudges this person throughout.
        """
        new_s = np.minimum(np.diff(self.ends_s, prepend=-np.inf), self.window_s)
        freedom = np.cumsum(new_s) / self.window_s - 1
        variance = (running_mean(self.scores**2) - self.smoothed**2).clip(min=0)
        known = np.maximum(freedom, 1)
        margin = stats.t.ppf((1 + LEVEL) / 2, known) * np.sqrt(variance / known)
        return np.where(freedom >= 1 - 1e-6, margin, np.inf)


def running_mean(values: np.ndarray) -> np.ndarray:
    return np.cumsum(values) / np.arange(1, len(values) + 1)


def risk_rows(risks: Sequence[Risk], task: Task) -> Iterator[dict[str, Any]]:
    """Give a row for each window, with its own score and the smoothed one with its interval."""
    name, top = ("bac_g_dl", np.inf) if task.kind == "regression" else ("risk", 1.0)
    for number, risk in enumerate(risks, 1):
        columns = risk.ends_s, risk.scores, risk.smoothed, risk.margin
        for end_s, score, mean, margin in np.column_stack(columns).tolist():
            when = {"drive": number, "time_s": end_s, "elapsed_s": round(end_s - risk.start_s, 3)}
            bounds = {"low": max(0.0, mean - margin), "high": min(top, mean + margin)}
            yield when | {"score": score, name: mean} | bounds


def risk_table(risks: Sequence[Risk], task: Task) -> Table:
    rows = []
    for drive, end_s, elapsed_s, *figures in map(dict.values, risk_rows(risks, task)):
        shown = [round(figure, 3) if np.isfinite(figure) else None for figure in figures]
        minutes, seconds = divmod(int(elapsed_s), 60)
        rows.append([drive, time_text(end_s), f"{minutes}:{seconds:02}", *shown])
    smoothed = "Smoothed g/dL" if task.kind == "regression" else "Smoothed risk"
    return Table(task.name, ["Drive", "Time", "Elapsed", "Window", smoothed, "Low", "High"], rows)


def time_text(time_s: float) -> str:
    if time_s < UNIX_FROM_S:
        return f"{time_s:.0f} s"
    return f"{datetime.fromtimestamp(time_s, UTC):%Y-%m-%d %H:%M:%S}Z"
