"""Simulated cars, each with a real unit that reads its cabin through the mock chip."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

from ethanose.messaging.broker import Broker
from ethanose.simulation import Drink, Event, Fault, Sanitiser, WindowOpen, stream
from ethanose.unit.clock import Clock
from ethanose.unit.service.loop import Service
from ethanose.unit.settings import Buzzer, Settings
from ethanose.unit.sources import play

# Events come round again, so that someone who opens the page late still sees one.
_ROUNDS_S = range(0, 24 * 3600, 3600)


class Car(NamedTuple):
    name: str
    sensors: int  # seeds the simulator
    events: tuple[Event, ...] = ()


OPEN_DRINK = Car(
    "open-drink",
    1,
    tuple(
        event
        for round_s in _ROUNDS_S
        for event in (
            Drink(round_s + 240, 1800, strength=4.0, place="cup holder"),
            WindowOpen(round_s + 2040, 180),
        )
    ),
)
CARS = (
    Car("clean-drive", 0),
    OPEN_DRINK,
    Car("hand-sanitiser", 2, tuple(Sanitiser(round_s + 420) for round_s in _ROUNDS_S)),
    Car("dead-sensor", 3, (Fault(kind="open", sensors=("ch3",)),)),
)


@contextmanager
def driving(
    car: Car,
    model: Path | None,
    broker: Broker,
    state_dir: Path,
    speed: float,
    owner_key: str | None = None,
) -> Iterator[None]:
    settings = Settings(
        unit_id=car.name,
        model=model,
        state_dir=state_dir,
        broker=broker,
        owner_key=owner_key,
        buzzer=Buzzer(fitted=False),
    )
    cabin = stream("clean", car.sensors, events=car.events)
    service = Service(settings, play(cabin), Clock(speed, synced=lambda: True))
    with service.in_background():
        yield
