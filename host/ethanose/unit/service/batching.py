"""Gathering single readings into the blocks that the detector and the journal like."""

from ethanose.detection import Detector, Model, Samples, Window
from ethanose.devices.source import Reading, stack


class Batcher:
    """Feeds the detector once a window, as soon as the window's last sample is in."""

    def __init__(self, detector: Detector) -> None:
        self.detector = detector
        self._times_s: list[float] = []
        self._readings: list[Reading] = []
        self._fed: list[Samples] = []
        self._window_end_s = 0.0

    def add(self, time_s: float, reading: Reading, next_s: float | None) -> list[Window]:
        """`next_s` is when the sample after this one is due."""
        self._times_s.append(time_s)
        self._readings.append(reading)
        # The slack is for rounded times; feeding early costs a little time and changes nothing.
        if next_s is None or next_s + 0.05 * (next_s - time_s) >= self._window_end_s:
            return self.flush()
        return []

    def flush(self) -> list[Window]:
        if not self._readings:
            return []
        block = stack(self._times_s, self._readings)
        self._times_s, self._readings = [], []
        self._fed.append(block)
        windows = self.detector.feed(block)
        if windows:
            self._window_end_s = windows[-1].time_s + self.detector.model.window_s
        return windows

    def swap(self, model: Model) -> None:
        self.detector.swap(model)
        self._window_end_s = 0.0

    def start_again(self, detector: Detector) -> None:
        self.detector, self._window_end_s = detector, 0.0

    def take_samples(self) -> list[Samples]:
        """The blocks that were fed since the last call."""
        fed, self._fed = self._fed, []
        return fed
