"""Samples in, verdicts out. No I/O, clock or thread."""

from ethanose.detection.clean_air import Memory
from ethanose.detection.detector import Detector, replay, window_features
from ethanose.detection.events import Alert, AlertKind, Health, State, Window
from ethanose.detection.frontend import FrontEnd
from ethanose.detection.model import Model
from ethanose.detection.samples import Floats, Recording, Samples, Unit

__all__ = [
    "Alert",
    "AlertKind",
    "Detector",
    "Floats",
    "FrontEnd",
    "Health",
    "Memory",
    "Model",
    "Recording",
    "Samples",
    "State",
    "Unit",
    "Window",
    "replay",
    "window_features",
]
