"""Cabin air and MQ-3 physics, and named scenarios. numpy only: the unit's mock source runs it."""

from ethanose.simulation.api import describe, simulate, stream
from ethanose.simulation.datasets import paper_drives, varied_drives
from ethanose.simulation.drive import Drive
from ethanose.simulation.events import (
    SEATS,
    SPOTS,
    Breath,
    DoorOpen,
    Dose,
    Drink,
    Event,
    Exhaust,
    Gap,
    HeatersOff,
    Occupant,
    PowerCut,
    Sanitiser,
    SupplyDip,
    ThermometerFault,
    Ventilation,
    Warming,
    WarmVent,
    WasherFluid,
    WindowOpen,
)
from ethanose.simulation.faults import Fault
from ethanose.simulation.playback import record, record_power_ons
from ethanose.simulation.scenarios import SCENARIOS

__all__ = [
    "SCENARIOS",
    "SEATS",
    "SPOTS",
    "Breath",
    "DoorOpen",
    "Dose",
    "Drink",
    "Drive",
    "Event",
    "Exhaust",
    "Fault",
    "Gap",
    "HeatersOff",
    "Occupant",
    "PowerCut",
    "Sanitiser",
    "SupplyDip",
    "ThermometerFault",
    "Ventilation",
    "WarmVent",
    "Warming",
    "WasherFluid",
    "WindowOpen",
    "describe",
    "paper_drives",
    "record",
    "record_power_ons",
    "simulate",
    "stream",
    "varied_drives",
]
