"""Each sensor's first dose test, with which later ones are compared."""

import math
from collections.abc import Collection
from datetime import date
from pathlib import Path

import msgspec

from ethanose.calibration.dose import Sensitivity
from ethanose.errors import EthanoseError
from ethanose.files import replacing
from ethanose.messaging.payloads import UnitState

FILE_NAME = "dose-tests.json"


class Baseline(msgspec.Struct, frozen=True):
    unit: str  # a cloned card holds its original's tests
    simulated: bool
    sensor: str
    day: date
    knee_ppm: float


class History:
    """The first test is kept and not the latest, or a sensor could dull unseen in small steps."""

    def __init__(self, state_dir: Path) -> None:
        self._path = state_dir / FILE_NAME
        self._tests: list[Baseline] = []
        if self._path.exists():
            try:
                self._tests = msgspec.json.decode(self._path.read_bytes(), type=list[Baseline])
            except (msgspec.DecodeError, UnicodeDecodeError) as error:
                raise EthanoseError(f"{self._path}: is damaged ({error}); delete it") from None

    def baselines(self, state: UnitState) -> dict[str, Baseline]:
        """By sensor, the first test of the unit that is in this state."""
        this_unit = state.unit, state.simulated
        return {
            each.sensor: each for each in self._tests if (each.unit, each.simulated) == this_unit
        }

    def add(self, state: UnitState, found: Sensitivity) -> None:
        known = self.baselines(state)
        self._save(
            self._tests
            + [
                Baseline(state.unit, state.simulated, sensor, date.today(), knee_ppm)
                for sensor, knee_ppm in zip(found.sensors, found.knee_ppm.tolist(), strict=True)
                if sensor not in known and math.isfinite(knee_ppm)
            ]
        )

    def forget(self, sensors: Collection[str]) -> None:
        self._save([each for each in self._tests if each.sensor not in sensors])

    def _save(self, tests: list[Baseline]) -> None:
        if tests != self._tests:
            with replacing(self._path) as draft:
                draft.write_bytes(msgspec.json.encode(tests))
            self._tests = tests
