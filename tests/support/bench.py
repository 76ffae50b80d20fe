"""Two simulated sensors, wired to a made-up converter of each kind."""

import math
import threading
from contextlib import contextmanager

import numpy as np

from ethanose.detection import FrontEnd
from ethanose.devices import iio
from ethanose.owner.circuits import BUILDS
from ethanose.simulation import simulate
from ethanose.unit.clock import Clock
from ethanose.unit.service.loop import Service
from support import converters
from support.cable import Cable

KINDS = {"spi": "full", "iio": "starter", "serial": "uno"}  # and the build that each is


class Bench:
    """The converter is where `ethanose setup` looks for one of its kind, and nothing else is."""

    def __init__(self, kind, folder, monkeypatch):
        self.kind, self._cable = kind, None
        usual = FrontEnd(**iio.ADS1115) if kind == "iio" else FrontEnd()
        self.front_end = BUILDS[KINDS[kind]].circuit.applied_to(usual)
        self._chip = converters.mcp3008(monkeypatch)
        monkeypatch.setattr(iio, "DEVICES", folder / "iio")
        ports = []
        monkeypatch.setattr("ethanose.owner.setup.converter.comports", lambda: ports)
        if kind == "iio":
            self._adc = converters.ads1115(folder / "iio/iio:device0", range_v=2.048)
        if kind == "serial":
            self._cable = Cable(folder / "ttyACM0")
            ports.append(converters.usb_port(self._cable.path))
        self.counts = self.air("clean", duration_s=300)[-1]
        self.put(self.counts)

    def air(self, scenario, **how):
        """What this converter would read of the sensors by the cup holder and the headrest."""
        kohm = FrontEnd().convert(simulate(scenario, **how).samples.values, "counts", "kohm")
        counts = self.front_end.convert(kohm[:, [4, 6]], "kohm", "counts")
        counts += np.random.default_rng(0).normal(0, 0.4, counts.shape)
        return counts.round().clip(0, self.front_end.top_count).astype(int).tolist()

    def put(self, counts):
        self.counts = counts
        if self.kind == "spi":
            self._chip.inputs[: len(counts)] = counts
        elif self.kind == "iio":
            converters.set_inputs(self._adc, *counts)
        else:
            self._cable.send(f"{','.join(map(str, counts))}\r\n".encode())

    @contextmanager
    def idling(self):
        """A board goes on printing while nobody is driving."""
        done = threading.Event()

        def print_lines():
            while self._cable and not done.wait(0.05):
                self.put(self.counts)

        thread = threading.Thread(target=print_lines)
        thread.start()
        try:
            yield
        finally:
            done.set()
            thread.join()

    def unit(self, settings, counts_at):
        """A unit that never waits. `counts_at(time_s)` gives each sample, or None to stop it."""
        clock = Clock(math.inf, synced=lambda: True)

        def until(time_s):
            if (counts := counts_at(time_s)) is None:
                service.stop()
            else:
                self.put(counts)
            return 0.0

        clock.until = until
        with self.idling():
            service = Service(settings, clock=clock)
        return service

    def drive(self, settings, rows):
        """One power-on of the real unit, with its real driver. Returns its last state."""
        service = self.unit(settings, lambda s: rows[int(2 * s)] if 2 * s < len(rows) else None)
        service.run()
        return service.state()

    def close(self):
        if self._cable:
            self._cable.unplug()
