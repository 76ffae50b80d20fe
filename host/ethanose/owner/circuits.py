"""The circuits that people build, and the resistors that suit a sensor."""

import math
from typing import NamedTuple

from msgspec.structs import replace

from ethanose.detection import FrontEnd
from ethanose.unit.settings import Circuit

MODULE_LOAD_KOHM = 1.0  # what most MQ-3 modules carry, marked 102

_LOADS_KOHM = 1.0, 2.2, 4.7, 10.0, 22.0, 47.0, 100.0, 220.0, 470.0
# With a load of a fifth of the sensor's resistance, clean air reads a sixth of the supply. That is
# far from the bottom of the converter's range, and leaves the rest of it for vapour.
_SENSOR_TO_LOAD = 5.0
_LARGEST_DIVIDER_KOHM = 300.0  # in all; above this, an input's leakage begins to matter


class Build(NamedTuple):
    description: str
    circuit: Circuit


BUILDS = {
    "starter": Build(
        "modules as bought on an ADS1115, each behind two 10 kOhm resistors",
        Circuit(load_kohm=MODULE_LOAD_KOHM, divider_kohm=(10, 10)),
    ),
    "full": Build("10 kOhm loads, and dividers of 10 and 20 kOhm", Circuit()),
    "uno": Build(
        "modules as bought, wired straight to a 5 V Arduino",
        Circuit(reference_v=5, load_kohm=MODULE_LOAD_KOHM, divider_kohm=()),
    ),
    "esp32": Build(
        "modules as bought on an ESP32, each behind two 10 kOhm resistors",
        Circuit(bits=12, load_kohm=MODULE_LOAD_KOHM, divider_kohm=(10, 10)),
    ),
}


def suited_to(sensor_kohm: float, front_end: FrontEnd) -> FrontEnd:
    """`front_end` with the resistors that suit a sensor of this resistance in clean air."""
    wanted_kohm = sensor_kohm / _SENSOR_TO_LOAD
    if front_end.divider_kohm:  # it is in parallel with the load, so it must be the larger
        top, bottom = front_end.divider_kohm
        if top + bottom < 2 * wanted_kohm and 10 * (top + bottom) <= _LARGEST_DIVIDER_KOHM:
            front_end = replace(front_end, divider_kohm=(10 * top, 10 * bottom))
    return min(
        (replace(front_end, load_kohm=load_kohm) for load_kohm in _LOADS_KOHM),
        key=lambda each: abs(math.log(each.effective_load_kohm / wanted_kohm)),
    )


def what_to_fit(sensor_kohm: float, front_end: FrontEnd) -> str:
    """The resistors that suit such a sensor, and the settings that describe them, as advice."""
    suited = suited_to(sensor_kohm, front_end)
    if suited == front_end:
        return "no other set of resistors suits them all better; replace the odd sensor"
    parts = f"replace each load resistor with {suited.load_kohm:g} kOhm"
    settings = f"load_kohm = {suited.load_kohm:g}"
    if suited.divider_kohm and suited.divider_kohm != front_end.divider_kohm:
        parts += " and each divider with {:g} and {:g} kOhm".format(*suited.divider_kohm)
        settings += " and divider_kohm = [{:g}, {:g}]".format(*suited.divider_kohm)
    return f"{parts}, then set {settings} under [circuit]"
