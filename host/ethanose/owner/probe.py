"""The sensors as an owner's tools see them: through the running unit, or else directly."""

import time
from collections.abc import Iterator
from contextlib import closing, contextmanager
from typing import NamedTuple

from ethanose.detection import Detector, Model
from ethanose.devices.source import stack
from ethanose.errors import EthanoseError
from ethanose.unit.clock import Clock
from ethanose.unit.sensor_socket import Link, Tick
from ethanose.unit.service.messages import Reporter
from ethanose.unit.settings import Settings
from ethanose.unit.sources import Feed, open_source


class Probe(NamedTuple):
    ticks: Iterator[Tick]  # they end only with a recording behind `mock:FILE`
    link: Link | None  # None: no unit is running


@contextmanager
def probing(
    settings: Settings, model: Model, source: str | None = None, speed: float = 1.0
) -> Iterator[Probe]:
    """A running unit must read `source`, if the owner named one. `speed` is for a mock alone."""
    if link := Link.to(settings.state_dir):
        with closing(link):
            yield Probe(_shared(link, settings, source), link)
    else:
        with closing(open_source(settings.source, model)) as feed:
            clock = Clock(speed if feed.simulated else 1.0)
            yield Probe(_direct(feed, settings, model, clock), None)


def _shared(link: Link, settings: Settings, source: str | None) -> Iterator[Tick]:
    for tick in link.ticks():
        if source not in (None, tick.source):
            raise EthanoseError(
                f"{settings.state_dir}: the unit running here reads {tick.source}, not {source}; "
                "leave out --source, or give another --state-dir"
            )
        yield tick


def _direct(feed: Feed, settings: Settings, model: Model, clock: Clock) -> Iterator[Tick]:
    """What a unit would see, with no journal, buzzer or broker."""
    reporter = Reporter(settings, model, clock, feed.simulated)
    detector = Detector(model, unit="counts")
    clock.start()
    time_s = feed.next_time_s(clock)
    clock.start(time_s or 0.0)
    while time_s is not None:
        if (wait_s := clock.until(time_s)) > 0:
            time.sleep(wait_s)
        reading = feed.read()
        for window in detector.feed(stack([time_s], [reading])):
            reporter.take(window)
        faults = feed.faults() | {"source": reading.fault}
        reporter.time_s = time_s
        reporter.faults = {part: message for part, message in faults.items() if message}
        yield Tick(time_s, reading, reporter.state(), settings.source)
        time_s = feed.next_time_s(clock)
