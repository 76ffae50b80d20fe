"""Samples in, verdicts out. No I/O, clock or thread."""

from ethanose.detection.events import Alert, AlertKind, Health, State, Window
from ethanose.detection.frontend import FrontEnd
from ethanose.detection.samples import Floats, Recording, Samples, Unit

__all__ = [
    "Alert",
    "AlertKind",
    "Floats",
    "FrontEnd",
    "Health",
    "Recording",
    "Samples",
    "State",
    "Unit",
    "Window",
]
