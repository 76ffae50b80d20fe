"""A simulated car cabin with seven MQ-3 sensors, and named scenarios to play in it.

A `Drive` describes one journey as a list of events, such as a drink or an open window. The events
set the conditions in the cabin (events.py), the air carries the vapour to the sensors (air.py), the
sensors respond (mq3.py), and playback.py turns that into the counts of a converter.

A few terms recur. A sensor's conductance is one over its resistance, and rises with vapour. The
code works with its natural logarithm, the log conductance, in which separate effects add up. A
strength or ratio is the conductance divided by that in clean air, so 1 means no vapour.
Concentrations are in ppm, parts per million of ethanol. A block is ten minutes of samples.

The unit's mock source runs this package, so it may use numpy but no heavier library.
"""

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
