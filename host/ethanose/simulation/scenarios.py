"""The named scenarios, such as `open-drink`.

When an event begins, where it is and how strong it is are drawn anew for each car and drive.
"""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple

from numpy.random import Generator

from ethanose.cabin import SENSORS
from ethanose.calibration.lifts import log_uniform
from ethanose.simulation.drive import Drive
from ethanose.simulation.events import (
    SEATS,
    SPOTS,
    Breath,
    DoorOpen,
    Dose,
    Drink,
    Event,
    Exhaust,
    Gap,
    HeatersOff,
    Occupant,
    PowerCut,
    Sanitiser,
    SupplyDip,
    ThermometerFault,
    Ventilation,
    Warming,
    WarmVent,
    WasherFluid,
    WindowOpen,
)
from ethanose.simulation.faults import Fault, Kind

HOUR_S = 3600.0
_FAULTS: dict[Kind, str] = {
    "open": "falls to 0",
    "shorted": "jumps to full scale",
    "stuck": "freezes",
    "floating": "echoes its neighbour",
    "noisy": "turns noisy",
    "unresponsive": "stops responding to vapour",
}


class Scenario(NamedTuple):
    """A line for `ethanose simulate` to list, and a function that draws a drive at random."""

    summary: str
    draw: Callable[[Generator], Drive]


def aired(drink: Drink, **fields: Any) -> Drive:
    """Return a drive in which `drink` is taken away and a window is opened for three minutes."""
    return Drive((drink, WindowOpen(drink.end_s, 180.0)), **fields)


def _onset_s(rng: Generator) -> float:
    return float(rng.integers(300, 480))


def _drink(rng: Generator, **given: Any) -> Drink:
    drawn: dict[str, Any] = {
        "start_s": _onset_s(rng),
        "length_s": float(rng.integers(480, 660)),
        "strength": log_uniform(rng, 3, 8),
        "place": str(rng.choice(list(SPOTS))),
    }
    return Drink(**drawn | given)


def _winter_morning(rng: Generator) -> Drive:
    warming = Warming(float(rng.integers(60, 240)), float(rng.integers(600, 1200)), by_c=25.0)
    return Drive((warming,), temperature_c=rng.uniform(-10, 0), warming_c=0.0)


def _warms_during_exposure(rng: Generator) -> Drive:
    drink = _drink(rng, length_s=1500.0)
    # By the datasheet, warming from -10 to 20 C raises the conductance 1.59 times.
    drive = aired(drink, duration_s=HOUR_S, temperature_c=-10.0, warming_c=0.0, humidity_pct=33.0)
    return drive.plus(Warming(drink.start_s + 120, 1200.0, by_c=30.0))


def _weakening(rng: Generator) -> Drive:
    drink = _drink(rng, length_s=2 * HOUR_S, strength=6.0, then=(1200.0, 2.0))
    return Drive((drink,), duration_s=HOUR_S)


def _restart(rng: Generator) -> Drive:
    return Drive((_drink(rng, length_s=HOUR_S, strength=1.6), PowerCut(900.0, 30.0)))


def _breath(air_changes_per_h: float, rng: Generator) -> Drive:
    return Drive((Breath(_onset_s(rng)),), duration_s=HOUR_S, air_changes_per_h=air_changes_per_h)


def changing_ventilation(rng: Generator, duration_s: float = 1800.0) -> list[Event]:
    """Return events in which recirculation, the fan and a window take turns of 5 to 25 minutes."""
    events: list[Event] = []
    start_s = 0.0
    while start_s < duration_s:
        length_s, setting = float(rng.integers(300, 1500)), rng.random()
        if setting < 0.3:
            events.append(Ventilation(start_s, length_s, log_uniform(rng, 1.5, 6)))
        elif setting < 0.45:
            events.append(WindowOpen(start_s, length_s))
        start_s += length_s
    return events


def _occupied(rng: Generator, drinker: bool = False) -> Drive:
    seats = ["driver", *map(str, rng.permutation(list(SEATS)[1:]))][: rng.integers(1, 4)]
    people: list[Event] = [Occupant(breath_ppm=rng.uniform(2, 15), seat=seat) for seat in seats]
    air, bac_pct = changing_ventilation(rng), rng.uniform(0.08, 0.15)
    return Drive(tuple([Breath(bac_pct=bac_pct)] * drinker + people + air))


def _winter_with(event: Callable[[Generator], Event], rng: Generator, **fields: Any) -> Drive:
    winter = _winter_morning(rng)
    return replace(winter, events=(*winter.events, event(rng)), **fields)


def _warm_vent(rng: Generator) -> Event:
    vent = str(rng.choice(SENSORS[:3]))
    return WarmVent(float(rng.integers(60, 300)), sensor=vent, warms_s=rng.uniform(90, 300))


def _deliveries(rng: Generator) -> Drive:
    doors = tuple(DoorOpen(start_s) for start_s in (_onset_s(rng), 1100.0, 1800.0))
    return Drive(doors, duration_s=2400.0)


def _aired_early(rng: Generator) -> Drive:
    stale = Exhaust(0.0, 600.0, strength=2.5), WindowOpen(600.0, 180.0)
    drink = _drink(rng, start_s=2100.0, length_s=HOUR_S, strength=2.5)
    return Drive((drink, *stale), duration_s=2700.0, day_level=0.64)


def _short_legs(rng: Generator) -> Drive:
    stops = tuple(PowerCut(900.0 + 480 * leg, 180.0) for leg in range(3))
    return Drive((_drink(rng, length_s=HOUR_S, strength=2.5), *stops), duration_s=2340.0)


def _broken(kind: Kind, start_s: float, rng: Generator) -> Drive:
    drive = aired(_drink(rng))
    return drive.plus(Fault(start_s, kind=kind, sensors=(str(rng.choice(SENSORS)),)))


SCENARIOS = {
    "clean": Scenario("Clean air on an ordinary day", lambda rng: Drive()),
    "winter-morning": Scenario("Clean air; a frozen cabin warms by 25 C", _winter_morning),
    "long-parked": Scenario(
        "Clean air; after four weeks parked, the sensors take longer to warm up",
        lambda rng: Drive(parked_days=28.0),
    ),
    "supply-dip": Scenario(
        "Clean air; the supply sags by a quarter for 2 s",
        lambda rng: Drive((SupplyDip(_onset_s(rng)),)),
    ),
    "window-open": Scenario(
        "Clean air; a window is open for two minutes, and the readings dip",
        lambda rng: Drive((WindowOpen(_onset_s(rng), 120.0),)),
    ),
    "open-drink": Scenario(
        "A drink (3x to 8x) for about ten minutes, then aired", lambda rng: aired(_drink(rng))
    ),
    "faint": Scenario(
        "A faint drink (1.6x), then aired",
        lambda rng: aired(_drink(rng, strength=1.6)),
    ),
    "overwhelming": Scenario(
        "A very strong drink (100x), then aired",
        lambda rng: aired(_drink(rng, strength=100.0), duration_s=HOUR_S),
    ),
    "vapour-at-power-on": Scenario(
        "A drink (4x to 8x) is there from the start, and stays",
        lambda rng: Drive(
            (_drink(rng, start_s=0.0, length_s=24 * HOUR_S, strength=log_uniform(rng, 4, 8)),)
        ),
    ),
    "four-hours": Scenario(
        "A drink for four hours, then aired",
        lambda rng: aired(_drink(rng, length_s=4 * HOUR_S), duration_s=4.5 * HOUR_S),
    ),
    "slow-rise": Scenario(
        "Vapour doubles the conductance over ten minutes, and stays",
        lambda rng: Drive((_drink(rng, length_s=24 * HOUR_S, strength=2.0, ramp_s=600.0),)),
    ),
    "weakening": Scenario("A drink falls from 6x to 2x, and stays", _weakening),
    "warms-during-exposure": Scenario(
        "The cabin warms by 30 C during a drink, then is aired", _warms_during_exposure
    ),
    "restart": Scenario("Power is cut for 30 s during a faint exposure", _restart),
    "breath-recirculating": Scenario(
        "A driver with 0.08% blood alcohol, on recirculation", partial(_breath, 1.6)
    ),
    "breath-low-fan": Scenario("That driver, with the fan on low", partial(_breath, 12.0)),
    "breath-high-fan": Scenario("That driver, with the fan on high", partial(_breath, 60.0)),
    "occupied": Scenario("One to three sober people, and changing ventilation", _occupied),
    "drinking-driver": Scenario(
        "The same with a driver at 0.08% to 0.15% blood alcohol", partial(_occupied, drinker=True)
    ),
    "dose": Scenario(
        "A dose test: 5 ppm evaporates in the closed car at ten minutes",
        lambda rng: Drive((Dose(),), air_changes_per_h=1.0, warming_c=0.0),
    ),
    "washer-fluid": Scenario(
        "A 20 s squirt of washer fluid; not labelled as alcohol",
        lambda rng: Drive(
            (WasherFluid(_onset_s(rng), ppm=log_uniform(rng, 20, 200)),), duration_s=HOUR_S
        ),
    ),
    "winter-sanitiser": Scenario(
        "A winter morning with hand sanitiser at 150 s; not labelled as alcohol",
        partial(_winter_with, lambda rng: Sanitiser(150.0), duration_s=HOUR_S),
    ),
    "winter-washer-fluid": Scenario(
        "The same with washer fluid",
        partial(_winter_with, lambda rng: WasherFluid(150.0), duration_s=HOUR_S),
    ),
    "aired-at-ten-minutes": Scenario(
        "Stale air (2.5x) is let out after ten minutes; a drink is opened after 35",
        _aired_early,
    ),
    "window-shut": Scenario(
        "Clean air; a window that was open at power-on is shut",
        lambda rng: Drive((WindowOpen(0.0, _onset_s(rng)),)),
    ),
    "warm-vent": Scenario(
        "A winter morning; the heater warms one sensor to 45 C ahead of the cabin",
        partial(_winter_with, _warm_vent),
    ),
    "deliveries": Scenario("Clean air; three times a door is open at -5 C", _deliveries),
    "short-legs": Scenario("A 2.5x drink stays aboard through three-minute stops", _short_legs),
    "thermometer-dies": Scenario(
        "A winter morning on which the thermometer dies",
        partial(_winter_with, lambda rng: ThermometerFault(_onset_s(rng)), with_climate=True),
    ),
    "thermometer-asleep": Scenario(
        "Clean air; the thermometer reads 0 C and 0% at first",
        lambda rng: Drive((ThermometerFault(0.0, _onset_s(rng), True),), with_climate=True),
    ),
    "sanitiser": Scenario(
        "1 g of hand sanitiser; not labelled as alcohol",
        lambda rng: Drive((Sanitiser(_onset_s(rng)),), duration_s=HOUR_S),
    ),
    "exhaust": Scenario(
        "Exhaust (2.6x) through the vents for three minutes; not labelled as alcohol",
        lambda rng: Drive((Exhaust(_onset_s(rng), 180.0),)),
    ),
    "dead-sensor": Scenario(
        "An open drink; one sensor reads 0 from power-on", partial(_broken, "open", 0.0)
    ),
    **{
        f"{kind}-sensor": Scenario(
            f"An open drink; at 240 s one sensor {does}", partial(_broken, kind, 240.0)
        )
        for kind, does in _FAULTS.items()
    },
    "gap": Scenario(
        "Clean air; a minute of samples is lost", lambda rng: Drive((Gap(_onset_s(rng), 60.0),))
    ),
    "heaters-off": Scenario(
        "Clean air; every heater is off for ten minutes",
        lambda rng: Drive((HeatersOff(_onset_s(rng), 600.0),)),
    ),
}
