"""What the unit reads, and when: real sensors at 2 Hz, or a recording at its own times."""

import logging
import math
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from pathlib import Path
from typing import Protocol

import numpy as np

from ethanose.cabin import RATE_HZ, SENSORS
from ethanose.detection import FrontEnd, Model, Recording, Samples
from ethanose.devices.climate import Climate
from ethanose.devices.mcp3008 import Mcp3008, open_spidev
from ethanose.devices.mockchip import MockMcp3008
from ethanose.devices.power import undervoltage
from ethanose.devices.source import TOP_COUNT, Reading, Source, channels_of
from ethanose.errors import EthanoseError
from ethanose.unit.clock import Clock
from ethanose.unit.identity import PI_SERIAL

log = logging.getLogger(__name__)

_SETTLED_S = 240.0, 300.0  # in the simulated cabin: after the surge and before the drink
_LONGEST_BOOT_S = 120.0  # a Pi that has been up for longer may have a supply of its own
_SAG_SHOWN_S = 600.0  # the kernel shows a sag for two seconds, too briefly for anyone to see


class Feed(Protocol):
    simulated: bool

    def next_time_s(self, clock: Clock) -> float | None:
        """When the next sample is due, or None after the last."""

    def read(self) -> Reading:
        """Take that sample. Never raises."""

    def faults(self) -> dict[str, str | None]:
        """What is wrong with the parts around the source, by part. Ask about once a second."""

    def close(self) -> None: ...


Opener = Callable[[Model], Feed]


class Live:
    """Real sensors, with the temperature and humidity where they are fitted."""

    simulated = False

    def __init__(self, source: Source, sysfs: Path = Path("/sys")) -> None:
        self._source, self._sysfs, self._climate = source, sysfs, Climate(sysfs)
        self._tick = int(heated_s() * RATE_HZ) - 1
        self._sagged_at = -math.inf

    def next_time_s(self, clock: Clock) -> float:
        self._tick += 1
        if clock.speed == 1:  # after a stall, a burst of reads would give the past today's air
            self._tick += max(int(-clock.until(self._tick / RATE_HZ) * RATE_HZ), 0)
        return self._tick / RATE_HZ

    def read(self) -> Reading:
        temperature_c, humidity_pct = self._climate.read()
        return self._source.read()._replace(temperature_c=temperature_c, humidity_pct=humidity_pct)

    def faults(self) -> dict[str, str | None]:
        if undervoltage(self._sysfs):
            self._sagged_at = time.monotonic()
        sagged = time.monotonic() - self._sagged_at < _SAG_SHOWN_S
        power = "the Pi's supply sagged; give the heaters their own, and check the cable"
        return {"climate": self._climate.fault, "power": power if sagged else None}

    def close(self) -> None:
        self._source.close()
        self._climate.close()


def heated_s() -> float:
    """How long the sensors' heaters are known to have been on.

    The ignition switches the heaters on together with the Pi, so the Pi's boot counts towards
    their warm-up. On Linux the monotonic clock starts at boot.
    """
    up_s = time.monotonic()
    return up_s if PI_SERIAL.exists() and up_s < _LONGEST_BOOT_S else 0.0


class Playback:
    """Counts put on the inputs of the mock chip, and read back through the real driver.

    The mock chip has 10 bits, so the counts of any other converter are only rounded.
    """

    simulated = True

    def __init__(self, blocks: Iterable[Samples], model: Model) -> None:
        self.chip = MockMcp3008(model.sensors, model.front_end)
        self._driver = Mcp3008(model.sensors, model.front_end, self.chip.open)
        self._front_end = model.front_end
        self._rows = _rows(blocks)

    def next_time_s(self, clock: Clock) -> float | None:
        if (row := next(self._rows, None)) is None:
            return None
        time_s, self._row = row
        return time_s

    def read(self) -> Reading:
        row = self._row
        if (top_count := self._front_end.top_count) != TOP_COUNT:
            return row._replace(counts=tuple(np.clip(row.counts, 0, top_count).round().tolist()))
        self.chip.feed(row.counts, self._front_end.supply_v)
        heard = self._driver.read()
        counts = heard.counts
        if math.isnan(sum(row.counts)):  # a chip always answers, so the gaps are put back
            pairs = zip(row.counts, counts, strict=True)
            counts = tuple(given if math.isnan(given) else count for given, count in pairs)
        return Reading(counts, row.supply_v, heard.fault, row.temperature_c, row.humidity_pct)

    def faults(self) -> dict[str, str | None]:
        return {}

    def close(self) -> None:
        self._driver.close()


def play(samples: Recording | Iterable[Samples]) -> Opener:
    """A source that plays a recording, or blocks of counts, through the mock chip."""
    if isinstance(samples, Recording):
        return lambda model: Playback([_as_counts(samples, model)], model)
    return lambda model: Playback(samples, model)


def open_source(name: str, model: Model) -> Feed:
    """Open a real converter, as for `connect`, or `mock` or `mock:FILE`."""
    match name.partition(":"):
        case "mock", "", "":
            return Playback(_simulated_cabin(model), model)
        case "mock", ":", file if file:
            from ethanose.recordings.reader import read_recording

            return play(read_recording(Path(file).expanduser(), model.sensors))(model)
    return Live(connect(name, model.sensors, model.front_end))


def connect(name: str, sensors: Sequence[str], front_end: FrontEnd) -> Source:
    """The driver for `spi`, `iio`, `iio:NAME` or `serial:PORT`."""
    match name.partition(":"):
        case "spi", "", "":
            if front_end.top_count != TOP_COUNT:
                raise EthanoseError(
                    f"the circuit is said to have {front_end.bits} bits, but an MCP3008 has 10; "
                    "set bits = 10 under [circuit], or name another source"
                )
            return Mcp3008(sensors, front_end, open_spidev)
        case "iio", _, converter:
            from ethanose.devices.iio import IioAdc

            return IioAdc(converter, sensors, front_end)
        case "serial", ":", port if port:
            from ethanose.devices.bridge import SerialBridge

            return SerialBridge(port, sensors, front_end)
    raise EthanoseError(f"source {name!r}: use spi, iio, serial:PORT, mock or mock:FILE")


def _simulated_cabin(model: Model) -> Iterator[Samples]:
    """A drink is opened in a car whose sensors have the clean air that the model expects."""
    from ethanose.simulation import stream

    columns = [channel % len(SENSORS) for channel in channels_of(model.sensors)]
    shift = None
    for block in stream("open-drink", warm=model.warm_up_s == 0):
        levels = FrontEnd().log_conductance(block.values[:, columns], "counts")
        if shift is None:
            settled = (block.time_s > _SETTLED_S[0]) & (block.time_s < _SETTLED_S[1])
            shift = np.nan_to_num(model.clean_air.usual - levels[settled].mean(axis=0))
        yield Samples(block.time_s, model.front_end.reading(levels + shift, "counts"))


def _as_counts(recording: Recording, model: Model) -> Samples:
    if recording.sensors != tuple(model.sensors):
        raise EthanoseError(
            f"{recording.name}: has the sensors {', '.join(recording.sensors)}, "
            f"and the model wants {', '.join(model.sensors)}"
        )
    if not np.all((recording.samples.time_s >= 0) & (recording.samples.time_s < 1e9)):
        raise EthanoseError(f"{recording.name}: time_s must count from power-on; start it at 0")
    counts = model.front_end.convert(recording.samples.values, recording.unit, "counts")
    if recording.unit != "counts":
        log.warning("%s: rounded to the unit's counts, so `replay` may differ", recording.name)
    elif np.any((counts < 0) | (counts > model.front_end.top_count)):
        raise EthanoseError(
            f"{recording.name}: the mock chip takes counts from 0 to {model.front_end.top_count}; "
            "use `ethanose replay` for other recordings"
        )
    return Samples(**vars(recording.samples) | {"values": counts})


def _rows(blocks: Iterable[Samples]) -> Iterator[tuple[float, Reading]]:
    for whole in blocks:
        for first in range(0, len(whole), 120):  # as Python numbers a row takes ten times the room
            block = whole[first : first + 120]
            unfitted = [None] * len(block)
            columns = (unfitted if each is None else each.tolist() for each in vars(block).values())
            for time_s, counts, temperature_c, humidity_pct, supply_v in zip(*columns, strict=True):
                yield time_s, Reading(counts, supply_v, None, temperature_c, humidity_pct)
