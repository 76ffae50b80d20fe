"""Telling the unit that a sensor has been replaced."""

from collections.abc import Sequence

from ethanose.errors import EthanoseError
from ethanose.messaging.payloads import Sensor
from ethanose.modelfile import load_model
from ethanose.owner.checks.dose_history import History
from ethanose.owner.probe import probing, unit_running
from ethanose.unit.settings import Settings

_ACT_S = 3.0  # the unit acts on a request within a second


def declare_replaced(settings: Settings, names: Sequence[str]) -> list[Sensor]:
    """Each of `names` is a sensor's name or its place. Returns the sensors that they stand for."""
    with unit_running(settings), probing(settings, load_model(settings.model)) as probe:
        first = next(probe.ticks)
        sensors = [_named(name, first.state.sensors) for name in names or [""]]
        for sensor in sensors:
            probe.unit().declare_replaced(sensor.name)
        next(tick for tick in probe.ticks if tick.time_s >= first.time_s + _ACT_S)
    History(settings.state_dir).forget([sensor.name for sensor in sensors])
    return sensors


def _named(name: str, sensors: Sequence[Sensor]) -> Sensor:
    found = [each for each in sensors if name.casefold() in (each.name, each.place.casefold())]
    if len(found) != 1:
        choices = ", ".join(f"{each.name} ({each.place})" for each in sensors)
        raise EthanoseError(f"name the sensor that is new; this unit has {choices}")
    return found[0]
