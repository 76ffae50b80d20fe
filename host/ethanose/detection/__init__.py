"""Samples in, verdicts out. No I/O, clock or thread."""

from ethanose.detection.baseline.memory import Memory
from ethanose.detection.detector import Detector, replay, window_features
from ethanose.detection.events import Alert, AlertKind, Course, Health, State, Window
from ethanose.detection.model import Model
from ethanose.detection.samples import Floats, Recording, Samples, Unit
from ethanose.detection.signal.frontend import FrontEnd

__all__ = [
    "Alert",
    "AlertKind",
    "Course",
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
