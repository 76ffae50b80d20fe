"""How the owner's commands reach the sensors: through the running unit, or else directly."""

import os
import socket
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from itertools import chain
from typing import NamedTuple

from ethanose.calibration.progress import learning
from ethanose.detection import Detector, FrontEnd, Memory, Model
from ethanose.devices.source import stack
from ethanose.errors import EthanoseError
from ethanose.messaging.payloads import LearningInfo
from ethanose.owner.export import reading
from ethanose.unit.clock import Clock
from ethanose.unit.fitting import circuit_of, find_fitting
from ethanose.unit.reporting.reporter import Reporter
from ethanose.unit.sensor_socket import Link, Tick
from ethanose.unit.service.loop import Service
from ethanose.unit.service.saving import recall_memory
from ethanose.unit.settings import Settings
from ethanose.unit.sources import Feed, open_source


class Probe(NamedTuple):
    ticks: Iterator[Tick]  # one for each sample; they end only when a `mock:FILE` does
    front_end: FrontEnd
    link: Link | None  # None: no unit is running

    def unit(self) -> Link:
        """The link, for a command that cannot do without a running unit."""
        if self.link is None:
            raise EthanoseError("the unit cannot be reached; check that its disk can be written")
        return self.link


@contextmanager
def probing(
    settings: Settings, model: Model, source: str | None = None, speed: float = 1.0
) -> Iterator[Probe]:
    """If the owner named a `source`, a running unit must be reading it. `speed` is for a mock."""
    if link := Link.to(settings.state_dir):
        with closing(link):
            ticks = _shared(link, settings, source)
            first = next(ticks)
            sensors = tuple(sensor.name for sensor in first.state.sensors)
            front_end = circuit_of(settings, sensors, model.front_end)
            yield Probe(chain([first], ticks), front_end, link)
    else:
        model = model.for_unit(settings.unit_id)
        model = find_fitting(settings, model).adapt(model)
        with closing(open_source(settings.source, model)) as feed:
            clock = Clock(speed if feed.simulated else 1.0)
            yield Probe(_direct(feed, settings, model, clock), model.front_end, None)


@contextmanager
def unit_running(settings: Settings) -> Iterator[None]:
    """For a command that needs a whole unit. One is run for as long as it lasts, if none is."""
    if link := Link.to(settings.state_dir):
        link.close()
        yield
        return
    if not hasattr(socket, "AF_UNIX"):
        raise EthanoseError(
            "this needs Linux or macOS; on Windows, `ethanose record` shows readings"
        )
    if settings.state_dir.exists() and settings.state_dir.stat().st_uid != os.geteuid():
        raise EthanoseError(
            f"{settings.state_dir}: its unit is not running; first: sudo systemctl start ethanose"
        )
    with Service(settings).in_background():
        yield


def _shared(link: Link, settings: Settings, source: str | None) -> Iterator[Tick]:
    for tick in link.ticks():
        if source not in (None, tick.source):
            raise EthanoseError(
                f"{settings.state_dir}: the unit running here reads {tick.source}, not {source}; "
                "leave out --source, or give another --state-dir"
            )
        yield tick


def _memory(settings: Settings, simulated: bool) -> Memory | None:
    with suppress(EthanoseError), reading(settings.state_dir) as journal:  # doctor reports damage
        return recall_memory(journal.notes(), simulated, settings.circuit)
    return None


def _direct(feed: Feed, settings: Settings, model: Model, clock: Clock) -> Iterator[Tick]:
    """What a unit would see, with what it has learned, but with no buzzer or broker."""
    reporter = Reporter(settings, model, clock, feed.simulated)
    memory = _memory(settings, feed.simulated)
    detector = Detector(model, memory, "counts")
    reporter.learning = LearningInfo(*learning(model, memory))
    clock.start()
    time_s = feed.next_time_s(clock)
    clock.start(time_s or 0.0)
    while time_s is not None:
        if (wait_s := clock.until(time_s)) > 0:
            time.sleep(wait_s)
        sample = feed.read()
        for window in detector.feed(stack([time_s], [sample])):
            reporter.take(window)
        faults = feed.faults() | {"source": sample.fault}
        reporter.time_s = time_s
        reporter.faults = {part: message for part, message in faults.items() if message}
        yield Tick(time_s, sample, reporter.state(), settings.source)
        time_s = feed.next_time_s(clock)
