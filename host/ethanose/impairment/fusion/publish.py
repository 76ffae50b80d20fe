"""Sends a driver score to a unit's topic, where `ethanose fuse` and the dashboard find it."""

import math
import time
import uuid
from dataclasses import dataclass
from datetime import UTC, datetime

from ethanose.errors import EthanoseError
from ethanose.impairment.study.tasks import THRESHOLD
from ethanose.messaging import payloads, topics
from ethanose.messaging.broker import Broker
from ethanose.messaging.client import Client
from ethanose.messaging.clock import clock_synced

VALID_S = 900.0  # blood alcohol falls by under 0.005 g/dL in this time
_ANSWER_S = 20.0


@dataclass(frozen=True)
class Publisher:
    """With `as_now`, a score counts from the present, however old its recording is."""

    broker: Broker
    unit: str
    as_now: bool = False

    def __post_init__(self) -> None:
        topics.check_name(self.unit)

    def publish(
        self,
        source: str,
        risk: float | None,
        *,
        model_id: str,
        simulated: bool,
        measured_s: float | None = None,
    ) -> str:
        """Wait for the broker to accept the score, and return a line that tells the user so.

        `risk` is None or NaN if there was too little data. `measured_s` is the Unix time at which
        the recording ended, if it carries one: an old recording must not pass for fresh evidence.
        """
        age_s = 0.0 if measured_s is None or self.as_now else max(0.0, time.time() - measured_s)
        if age_s >= VALID_S:
            raise EthanoseError(
                f"nothing was published: the recording ended {age_s / 60:,.0f} minutes ago, and a "
                f"score holds for {VALID_S / 60:g}; score a fresh one, or rehearse with --as-now"
            )
        score = payloads.ImpairmentScore(
            unit=self.unit,
            time=datetime.now(UTC),
            clock_synced=clock_synced(),
            source=source,
            risk=None if risk is None or math.isnan(risk) else float(risk),
            threshold=THRESHOLD,
            valid_s=VALID_S - age_s,
            model_id=model_id,
            simulated=simulated,
        )
        topic = topics.impairment(self.unit, source)
        with Client(self.broker, f"ethanose-{source}-{uuid.uuid4().hex[:8]}") as client:
            client.require_connection(_ANSWER_S)
            try:
                client.deliver(topic, payloads.encode(score)).result(_ANSWER_S)
            except TimeoutError:
                raise EthanoseError(f"{self.broker.url}: did not confirm the score") from None
        return f"Published to {topic}, valid for {score.valid_s:.0f} s."
