"""A temperature and humidity sensor, through the kernel's driver."""

import math
import threading
import time
from contextlib import suppress
from pathlib import Path

# Each kind of driver's folder, temperature file and humidity file. The SHT3x and AHT20 use hwmon,
# and the DHT22 and BME680 use IIO.
_DRIVERS = (
    ("class/hwmon/hwmon*", "temp1_input", "humidity1_input"),
    ("bus/iio/devices/iio:device*", "in_temp_input", "in_humidityrelative_input"),
)


class Climate:
    """Reads on its own thread, since a driver can block for seconds, and a DHT22 often fails."""

    def __init__(self, sysfs: Path = Path("/sys"), every_s: float = 5, stale_s: float = 60) -> None:
        self._sysfs, self._every_s, self._stale_s = sysfs, every_s, stale_s
        self._latest = time.monotonic(), math.nan, math.nan
        self._closed = threading.Event()
        self.fitted = self._files() is not None
        if self.fitted:
            threading.Thread(target=self._watch, name="climate", daemon=True).start()

    def read(self) -> tuple[float | None, float | None]:
        """Degrees Celsius and percent. They are None with no sensor, and NaN while not known."""
        if not self.fitted:
            return None, None
        return (math.nan, math.nan) if self.fault else self._latest[1:]

    @property
    def fault(self) -> str | None:
        if self.fitted and time.monotonic() - self._latest[0] > self._stale_s:
            return "the temperature and humidity sensor does not answer; check its wiring"
        return None

    def close(self) -> None:
        self._closed.set()

    def _files(self) -> tuple[Path, Path] | None:
        """Sought at every read, because a driver that is bound again gets a new number."""
        for pattern, temperature, humidity in _DRIVERS:
            for found in sorted(self._sysfs.glob(f"{pattern}/{humidity}")):
                return found.with_name(temperature), found
        return None

    def _watch(self) -> None:
        while not self._closed.is_set():
            with suppress(OSError, ValueError):
                temperature, humidity = (float(file.read_bytes()) for file in self._files() or ())
                # Drivers give thousandths, except the BME680's, which gives humidity in percent.
                # No cabin is as dry as 0.1%, so the size of the number tells which it is.
                celsius, percent = temperature / 1000, humidity / (1000 if humidity > 100 else 1)
                # This is the SHT31's range. A DHT11 reads 0% until it has first measured.
                if -40 <= celsius <= 125 and 0 < percent <= 100:
                    self._latest = time.monotonic(), celsius, percent
            self._closed.wait(self._every_s)
