"""Turning a drive's description into its samples."""

import itertools
import math
from collections.abc import Iterator
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from ethanose.cabin import RATE_HZ, SENSORS
from ethanose.detection import Floats, Recording, Samples
from ethanose.errors import EthanoseError
from ethanose.simulation.air import Air
from ethanose.simulation.draws import Car, Purpose, generator
from ethanose.simulation.drive import Drive
from ethanose.simulation.events import Conditions, Dose, PowerCut
from ethanose.simulation.faults import Wiring
from ethanose.simulation.lag import BLOCK_ROWS, BLOCK_S
from ethanose.simulation.mq3 import Sensors


def blocks(drive: Drive) -> Iterator[tuple[Samples, NDArray[np.bool_]]]:
    """Yield blocks of samples with their alcohol labels, for ever.

    Every block has the same length, so a longer drive begins with the same samples as a shorter
    one.
    """
    seed, front_end = (drive.car, drive.drive), drive.front_end
    car, rng = drive.sensors, generator(Purpose.SENSORS, *seed)
    cabin = Air(generator(Purpose.AIR, *seed), generator(Purpose.BREATH, *seed))
    sensors = Sensors(drive, car, rng)
    wiring = Wiring(drive.events, front_end.top_count, generator(Purpose.FAULTS, *seed))
    for now in _conditions(drive, car):
        time_s = now.time_s[:, 0]
        air = cabin.next_block(now)
        counts = front_end.reading(sensors.log_conductance(now, air), "counts")
        counts *= now.supply_v / front_end.supply_v
        counts += car.noise_counts * rng.standard_normal(counts.shape)
        wiring.spoil(time_s, counts)
        noise = rng.standard_normal((3, BLOCK_ROWS))
        temperature_c = (air.temperature_c[:, 0] + 0.05 * noise[0]).round(1)
        humidity_pct = (air.humidity_pct[:, 0] + 0.2 * noise[1]).clip(0, 100).round(1)
        supply_v = (now.supply_v[:, 0] + 0.005 * noise[2]).clip(0).round(3)
        samples = Samples(
            time_s,
            np.abs(counts.clip(0, front_end.top_count).round()),
            temperature_c * now.thermometer[:, 0] if drive.with_climate else None,
            humidity_pct * now.thermometer[:, 0] if drive.with_climate else None,
            supply_v if drive.with_supply else None,
        )
        recorded = now.recorded[:, 0]
        yield samples[recorded], air.alcohol[recorded]


def record(drive: Drive) -> Recording:
    """Simulate the drive as one recording. A power cut shows as a gap and then a warm-up."""
    played = itertools.islice(blocks(drive), math.ceil(drive.duration_s / BLOCK_S))
    parts, labels = zip(*played, strict=True)
    columns = zip(*(vars(part).values() for part in parts), strict=True)
    joined: list = [None if each[0] is None else np.concatenate(each) for each in columns]
    samples = Samples(*joined)
    rows = slice(np.searchsorted(samples.time_s, drive.duration_s))
    name = drive.recording_name
    if not rows.stop:
        raise EthanoseError(f"{name}: a gap covers the whole drive; make the drive longer")
    group = f"car{drive.car}-drive{drive.drive}"
    dose_ppm = next((event.ppm for event in drive.events if isinstance(event, Dose)), None)
    alcohol = np.concatenate(labels)[rows]
    return Recording(name, SENSORS, "counts", samples[rows], alcohol, group, True, None, dose_ppm)


def record_power_ons(drive: Drive) -> list[Recording]:
    """Simulate the drive as a unit would record it: anew, from time 0, after each power cut."""
    whole = record(drive)
    assert whole.alcohol is not None
    cuts_s = [event.end_s for event in drive.events if isinstance(event, PowerCut)]
    edges = np.unique([0, *np.searchsorted(whole.samples.time_s, cuts_s), len(whole.samples)])
    if len(edges) == 2:
        return [whole]
    recordings = []
    for number, (first, stop) in enumerate(itertools.pairwise(edges), 1):
        part = whole.samples[first:stop]
        part = Samples(**vars(part) | {"time_s": part.time_s - part.time_s[0]})
        name, alcohol = f"{whole.name}-{number}", whole.alcohol[first:stop]
        recordings.append(replace(whole, name=name, samples=part, alcohol=alcohol))
    return recordings


def vapour_response(drive: Drive) -> Floats:
    """Return what the vapour alone adds to the log conductance, shaped (samples, sensors)."""
    seed, car, parts = (drive.car, drive.drive), drive.sensors, []
    cabin = Air(generator(Purpose.AIR, *seed), generator(Purpose.BREATH, *seed))
    sensors = Sensors(drive, car, generator(Purpose.SENSORS, *seed))
    for now in itertools.islice(_conditions(drive, car), math.ceil(drive.duration_s / BLOCK_S)):
        parts.append(sensors.vapour(now, cabin.next_block(now)))
    return np.concatenate(parts)


def _conditions(drive: Drive, car: Car) -> Iterator[Conditions]:
    """Yield the conditions of each block, once every event has acted on them."""
    day = drive.day
    for first in itertools.count(0, BLOCK_ROWS):
        time_s = np.arange(first, first + BLOCK_ROWS) / RATE_HZ
        now = Conditions(time_s, car, day, drive.front_end.supply_v)
        for event in drive.events:
            event.act(now)
        yield now
