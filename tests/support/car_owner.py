"""A running unit over a simulated cabin, for the tests of an owner's tools."""

import threading
from contextlib import contextmanager
from functools import cache

from ethanose.calibration.fitting import calibrate
from ethanose.modelfile import load_model, save_model
from ethanose.simulation import simulate
from ethanose.unit.clock import Clock
from ethanose.unit.service.loop import Service
from ethanose.unit.settings import Settings
from ethanose.unit.sources import play


@cache
def _calibrated():
    return calibrate(load_model(), [simulate("clean")])


def owners_settings(folder, **settings):
    """With a model that is calibrated for the simulator's car 0."""
    save_model(folder / "model.json", _calibrated())
    state_dir = folder / "s"  # a socket's path has room for about 100 bytes
    return Settings(unit_id="van", model=folder / "model.json", state_dir=state_dir, **settings)


class Cabin:
    """Plays a drive a sample at a time: slowly, or as fast as the owner's tool asks for keys.

    So the unit never runs far ahead of the tool, however loaded the machine.
    """

    def __init__(self, samples, ahead_s=150):
        self.samples, self.time_s, self.keys = samples, 0.0, lambda: ""
        self._turns = threading.Semaphore(2 * ahead_s)

    def typed(self):
        self._turns.release()
        return self.keys()

    def __iter__(self):
        for row in range(len(self.samples)):
            self._turns.acquire(timeout=0.02)
            self.time_s = self.samples.time_s[row]
            yield self.samples[row : row + 1]


@contextmanager
def running(settings, blocks):
    service = Service(settings, play(blocks), Clock(float("inf"), synced=lambda: True))
    with service.in_background():
        yield service
