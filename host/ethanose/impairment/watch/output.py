"""What `score` prints and publishes."""

import sys
from collections.abc import Iterator, Sequence
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

import msgspec
import numpy as np

from ethanose.errors import EthanoseError
from ethanose.evaluation.report import Table
from ethanose.impairment.fusion.publish import Publisher
from ethanose.impairment.models.stored import model_id
from ethanose.impairment.study.tasks import Task
from ethanose.impairment.watch.model import Details
from ethanose.impairment.watch.risk import Risk
from ethanose.tables.times import UNIX_FROM_S


def tell(
    risks: Sequence[Risk], details: Details, model: Path, json: bool, publisher: Publisher | None
) -> None:
    """If the last drive cannot be scored, that is an error, and is published as not knowing."""
    if publisher and details.task.kind != "binary":
        raise EthanoseError(f"{model}: gives g/dL, which is no risk to publish; use another --task")
    if json:
        for row in risk_rows(risks, details.task):
            print(msgspec.json.encode(row | {"simulated": details.simulated}).decode())
    elif any(len(risk.scores) for risk in risks):
        risk_table(risks, details.task).print()
        if details.simulated:
            print("The model learned from a simulated study: it says nothing about a real driver.")
    last = risks[-1]
    known = len(last.scores) > 0
    if publisher:
        measured_s = last.ends_s[-1] if known else None
        said = publisher.publish(
            "watch",
            last.smoothed[-1] if known else None,
            model_id=model_id(model),
            simulated=details.simulated,
            measured_s=measured_s if measured_s and measured_s > UNIX_FROM_S else None,
        )
        print(said, file=sys.stderr)
    if not known:
        raise EthanoseError(
            f"the risk is unknown: the drive from {_when(last.start_s)}, or its reference, has no "
            f"{last.window_s} s with enough {' and '.join(details.recipe.signals)}; record longer"
        )


def risk_rows(risks: Sequence[Risk], task: Task) -> Iterator[dict[str, Any]]:
    """One row a window: its own score, and the smoothed one with its interval."""
    top = np.inf if task.kind == "regression" else 1.0
    name = "bac_g_dl" if task.kind == "regression" else "risk"
    for number, risk in enumerate(risks, 1):
        columns = risk.ends_s, risk.scores, risk.smoothed, risk.margin
        for end_s, score, mean, margin in np.column_stack(columns).tolist():
            yield {
                "drive": number,
                "time_s": end_s,
                "elapsed_s": round(end_s - risk.start_s, 3),
            } | {
                "score": score,
                name: mean,
                "low": max(0.0, mean - margin),
                "high": min(top, mean + margin),
            }


def risk_table(risks: Sequence[Risk], task: Task) -> Table:
    rows = [
        [
            drive,
            _when(end_s),
            f"{int(s // 60)}:{int(s % 60):02}",
            *(round(x, 3) if np.isfinite(x) else None for x in figures),
        ]
        for drive, end_s, s, *figures in map(dict.values, risk_rows(risks, task))
    ]
    smoothed = "Smoothed g/dL" if task.kind == "regression" else "Smoothed risk"
    return Table(task.name, ["Drive", "Time", "Elapsed", "Window", smoothed, "Low", "High"], rows)


def _when(time_s: float) -> str:
    if time_s < UNIX_FROM_S:
        return f"{time_s:.0f} s"
    return f"{datetime.fromtimestamp(time_s, UTC):%Y-%m-%d %H:%M:%S}Z"
