"""Running a unit in a test: air for the shipped model, and a service as a thread or a process."""

import math
import subprocess
import sys
from contextlib import contextmanager

import numpy as np
from msgspec.structs import replace

from ethanose.detection import Recording, Samples
from ethanose.messaging import topics
from ethanose.messaging.payloads import (
    AlertMessage,
    DriveSummary,
    EvidencePart,
    Telemetry,
    UnitState,
)
from ethanose.modelfile import load_model
from ethanose.owner.export import reading
from ethanose.unit.clock import Clock
from ethanose.unit.service.loop import Service
from ethanose.unit.sources import Playback, play
from support.broker import wait_for

MODEL = load_model()
CALIBRATED = replace(MODEL, calibrated=True)
COMMAND = [sys.executable, "-m", "ethanose"]


def air(duration_s, *drinks_s, start_s=0, model=MODEL, rate_hz=2, strength=4):
    """Counts of the model's own clean air, with a drink open from each (first, last) second."""
    time_s = np.arange(start_s * rate_hz, (start_s + duration_s) * rate_hz) / rate_hz
    vapour = np.zeros(len(time_s))
    for first, last in drinks_s:
        vapour += np.interp(time_s, [first, first + 15, last, last + 15], [0, 1, 1, 0])
    reach = np.linspace(1, 0.6, len(model.sensors))
    levels = model.conditioning.clean_air.centre + math.log(strength) * np.outer(vapour, reach)
    counts = model.front_end.reading(levels, "counts")
    counts += np.random.default_rng(start_s).normal(0, 1.5, counts.shape)
    return Samples(time_s, counts.round().clip(0, 1023))


def recording(samples, model=MODEL):
    return Recording("air", model.sensors, "counts", samples)


def drive(settings, *blocks, **clock):
    """Play blocks to their end as fast as they go, and return the service."""
    service = Service(settings, play(blocks), Clock(math.inf, **{"synced": lambda: True} | clock))
    service.run()
    return service


class Paced(Playback):
    """Stands still at `limit_s`, as a slow source would, until the test moves that on."""

    def __init__(self, samples, model=MODEL):
        super().__init__([samples], model)
        self.limit_s = math.inf
        self.reached_s = -1.0

    def until(self, time_s):
        self.reached_s = time_s
        return 0 if time_s <= self.limit_s else 0.01


@contextmanager
def running(settings, feed, limit_s, **clock):
    """A service on its own thread, held at `limit_s`."""
    feed.limit_s = limit_s
    paced = Clock(math.inf, **{"synced": lambda: True} | clock)
    paced.until = feed.until
    service = Service(settings, lambda _: feed, paced)
    with service.in_background():
        yield service


@contextmanager
def process(*options, before=(), stderr=subprocess.PIPE, **how):
    """`ethanose run`, which is killed at the end of the block if it still runs."""
    command = [*before, *COMMAND, "run", "--unit-id", "van", *map(str, options)]
    with subprocess.Popen(command, stderr=stderr, text=True, **how) as unit:
        try:
            yield unit
        finally:
            unit.kill()


def journalled(state_dir):
    with reading(state_dir) as journal:
        return [alert for alert, _ in journal.alerts()]


def outbox(state_dir, leaf="alerts"):
    with reading(state_dir) as journal:
        return list(journal.outbox(leaf))


def alerts(heard):
    return heard.on(topics.alerts("van"), AlertMessage)


def states(heard):
    return heard.on(topics.state("van"), UnitState)


def windows(heard):
    return heard.on(topics.windows("van"), Telemetry)


def ids(messages):
    return [message.id for message in messages]


def evidence(heard):
    return heard.on(topics.evidence("van"), EvidencePart)


def summaries(heard):
    return heard.on(topics.drives("van"), DriveSummary)


def go_to(feed, time_s):
    """Let a `Paced` feed run until just after `time_s`."""
    feed.limit_s = time_s
    wait_for(lambda: feed.reached_s > time_s)


def kinds(messages):
    return [message.kind for message in messages]


def faults(state):
    return {fault.part: fault.message for fault in state.faults}
