"""Finding the converter that the sensors are wired to."""

import os
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

from serial.tools.list_ports import comports

from ethanose.detection import FrontEnd
from ethanose.devices import iio
from ethanose.devices.source import INPUTS, SourceDown
from ethanose.errors import EthanoseError
from ethanose.unit.fitting import Survey, survey

_STABLE_PORTS = Path("/dev/serial/by-id")
# The board is not known yet, so this takes an ESP32's 12 bits. A count has its usual voltage.
_ANY_BOARD = FrontEnd(bits=12, reference_v=4 * FrontEnd().reference_v)
_NO_SENSOR = "it answers, but every input reads zero; check the sensors' 5 V and output wires"


def likely_sources() -> Iterator[str]:
    """Every source that this machine could have. The serial ports, which are slow, come last."""
    converters = iio.converters()
    yield from ["iio"] if len(converters) == 1 else (f"iio:{each.name}" for each in converters)
    yield "spi"
    stable = {os.path.realpath(each): each for each in _STABLE_PORTS.glob("*")}
    yield from (f"serial:{stable.get(port.device, port.device)}" for port in comports() if port.vid)


def find_converter(sources: Sequence[str], say: Callable[[str], None]) -> tuple[str, Survey]:
    """The first of `sources` that has a sensor, and what is on its inputs."""
    reasons = []
    for source in sources:
        say(f"Looking for sensors on {source} ...")
        try:
            if (found := survey(source, _front_end(source))).counts:
                return source, found
            reasons.append(f"{source}: {_NO_SENSOR}")
        except SourceDown as error:
            reasons.append(f"{source}: {str(error).removeprefix(source.partition(':')[2] + ': ')}")
    raise EthanoseError("\n  ".join(["no sensor was found, so nothing was changed.", *reasons]))


def likely_build(source: str, found: Survey) -> str:
    """The name in `circuits.BUILDS` of the circuit that most people with this converter have."""
    if found.plain_lines:
        return "esp32" if max(found.counts.values()) > FrontEnd().top_count else "uno"
    return "starter" if source.startswith("iio") else "full"


def _front_end(source: str) -> FrontEnd:
    kind, _, name = source.partition(":")
    if kind == "iio":
        return iio.with_range(name, INPUTS, FrontEnd())
    return _ANY_BOARD if kind == "serial" else FrontEnd()
