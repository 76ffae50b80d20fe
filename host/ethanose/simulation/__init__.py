"""Cabin air and MQ-3 physics, and named scenarios. numpy only: the unit's mock source runs it."""

from ethanose.simulation.api import describe, simulate, stream
from ethanose.simulation.datasets import paper_drives, varied_drives
from ethanose.simulation.drive import Drive, is_simulated
from ethanose.simulation.events import (
    SPOTS,
    Breath,
    Drink,
    Event,
    Exhaust,
    Gap,
    HeatersOff,
    PowerCut,
    Sanitiser,
    SupplyDip,
    Warming,
    WindowOpen,
)
from ethanose.simulation.faults import Fault
from ethanose.simulation.playback import record, record_power_ons
from ethanose.simulation.scenarios import SCENARIOS

__all__ = [
    "SCENARIOS",
    "SPOTS",
    "Breath",
    "Drink",
    "Drive",
    "Event",
    "Exhaust",
    "Fault",
    "Gap",
    "HeatersOff",
    "PowerCut",
    "Sanitiser",
    "SupplyDip",
    "Warming",
    "WindowOpen",
    "describe",
    "is_simulated",
    "paper_drives",
    "record",
    "record_power_ons",
    "simulate",
    "stream",
    "varied_drives",
]
