"""The MCP3008 ADC on the Pi's SPI bus."""

import math
from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import Protocol

from ethanose.cabin import SENSORS
from ethanose.detection import FrontEnd
from ethanose.devices import reference
from ethanose.devices.source import CHANNELS, Reading, SourceDown, channels_of

BUS, CHIP_SELECT = 0, 0
CLOCK_HZ = 100_000  # the datasheet allows 10 kHz to 1.35 MHz; slow suits a 10 kOhm source
_FLOATING_COUNTS = 32  # a wired input has a capacitor, so the input before it hardly moves it


class Spi(Protocol):
    """The part of `spidev.SpiDev` that is used."""

    max_speed_hz: int
    mode: int

    def xfer2(self, words: list[int], /) -> list[int]: ...
    def close(self) -> None: ...


def open_spidev() -> Spi:
    path = f"/dev/spidev{BUS}.{CHIP_SELECT}"
    try:
        from spidev import SpiDev

        spi = SpiDev()
        spi.open(BUS, CHIP_SELECT)
    except ImportError:
        raise SourceDown("spidev is not installed; on a Pi, run systemd/install.sh") from None
    except FileNotFoundError:
        raise SourceDown(f"{path} is missing; enable SPI with raspi-config and reboot") from None
    except PermissionError:
        raise SourceDown(f"{path} is not allowed; add this user to the group spi") from None
    return spi


class Mcp3008:
    """A source. After any failure, the next read opens the bus afresh."""

    def __init__(
        self,
        sensors: Sequence[str] = SENSORS,
        front_end: FrontEnd | None = None,
        open_spi: Callable[[], Spi] = open_spidev,
    ) -> None:
        self._channels = channels_of(sensors)
        self._reference = reference.Reference(front_end or FrontEnd())
        self._open_spi = open_spi
        self._spi: Spi | None = None

    def read(self) -> Reading:
        try:
            return self._sample(self._spi or self._open())
        except SourceDown as error:
            fault = str(error)
        except OSError as error:
            fault = f"the SPI bus failed ({error.strerror or error}); check that SPI is enabled"
        self.close()
        return Reading((math.nan,) * len(self._channels), self._reference.supply_v(math.nan), fault)

    def floating_inputs(self) -> list[int]:
        """The inputs whose count depends on which input was read just before them."""

        def after(before: int, channel: int) -> int:
            _settled(spi, before)
            return _convert(spi, channel)

        spi, inputs = self._spi or self._open(), range(CHANNELS)
        counts = ([after(before, channel) for before in inputs] for channel in inputs)
        return [at for at, each in enumerate(counts) if max(each) - min(each) > _FLOATING_COUNTS]

    def close(self) -> None:
        if self._spi is not None:
            with suppress(OSError):
                self._spi.close()
            self._spi = None

    def _open(self) -> Spi:
        self._spi = spi = self._open_spi()
        spi.mode = 0
        spi.max_speed_hz = CLOCK_HZ
        return spi

    def _sample(self, spi: Spi) -> Reading:
        counts = [_settled(spi, channel) for channel in self._channels]
        spare = 0 if reference.CHANNEL in self._channels else self._spare(spi, counts)
        if not any(counts) and not spare:  # a missing chip reads 0, and raises no error
            raise SourceDown(
                "every input of the MCP3008 reads 0; check its wiring and the sensors' 5 V supply"
            )
        return Reading(tuple(map(float, counts)), self._reference.supply_v(spare))

    def _spare(self, spi: Spi, counts: list[int]) -> int:
        if not self._reference.fitted:
            extremes = [self._channels[counts.index(pick(counts))] for pick in (min, max)]
            self._reference.notice(
                *((_convert(spi, each), _convert(spi, reference.CHANNEL)) for each in extremes)
            )
        return _settled(spi, reference.CHANNEL)


def _settled(spi: Spi, channel: int) -> int:
    _convert(spi, channel)  # the sampling capacitor still holds the input before
    return _convert(spi, channel)


def _convert(spi: Spi, channel: int) -> int:
    _, high, low = spi.xfer2([1, 0x80 | channel << 4, 0])
    if high & 4:  # the chip drives this bit low; the bits before it float
        raise SourceDown("the MCP3008 does not answer; check its power and its four SPI wires")
    return (high & 3) << 8 | low
