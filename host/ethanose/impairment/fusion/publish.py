"""Sends a driver score to a unit's topic, where `ethanose fuse` and the dashboard find it."""

import hashlib
import sys
import time
import uuid
from collections.abc import Iterable
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path

from ethanose.errors import EthanoseError
from ethanose.impairment.study import THRESHOLD
from ethanose.messaging import payloads, topics
from ethanose.messaging.broker import Broker
from ethanose.messaging.client import Client
from ethanose.messaging.clock import clock_synced
from ethanose.tables.times import UNIX_FROM_S

VALID_S = 900.0  # blood alcohol falls by under 0.005 g/dL in this time
_ANSWER_S = 20.0


def ended_s(last_s: float, paths: Iterable[Path]) -> float:
    """Return the Unix time at which a recording ended, given its last time and its files.

    It cannot have ended after it was saved. If it has no dates, that is all that is known.
    """
    files = (file for path in paths for file in (path, *path.rglob("*")) if file.is_file())
    saved_s = max(file.stat().st_mtime for file in files)
    return min(float(last_s), saved_s) if last_s > UNIX_FROM_S else saved_s


@dataclass(frozen=True)
class Publisher:
    """With `as_now`, a score counts from the present, however old its recording is."""

    broker: Broker
    unit: str
    as_now: bool = False

    def __post_init__(self) -> None:
        topics.check_name(self.unit)

    def publish(
        self, source: str, risk: float | None, ended_s: float, model: Path, simulated: bool
    ) -> None:
        """Wait for the broker to accept a score, and say so. A risk of None means not knowing."""
        age_s = 0.0 if self.as_now else max(0.0, time.time() - ended_s)
        if age_s >= VALID_S:
            raise EthanoseError(
                f"nothing was published: the recording ended {age_s / 60:,.0f} minutes ago, and a "
                f"score holds for only {VALID_S / 60:g}; score a fresh one, or try with --as-now"
            )
        score = payloads.ImpairmentScore(
            unit=self.unit,
            time=datetime.now(UTC),
            clock_synced=clock_synced(),
            source=source,
            risk=risk,
            threshold=THRESHOLD,
            valid_s=VALID_S - age_s,
            model_id=hashlib.sha256(model.read_bytes()).hexdigest()[:12],
            simulated=simulated,
        )
        topic = topics.impairment(self.unit, source)
        with Client(self.broker, f"ethanose-{source}-{uuid.uuid4().hex[:8]}") as client:
            client.require_connection(_ANSWER_S)
            try:
                client.deliver(topic, payloads.encode(score)).result(_ANSWER_S)
            except TimeoutError:
                raise EthanoseError(f"{self.broker.url}: did not confirm the score") from None
        print(f"Published to {topic}, valid for {score.valid_s:.0f} s.", file=sys.stderr)
