"""What each fault means and how to mend it, in the words that `doctor` and the dashboard share."""

from typing import NamedTuple

from ethanose.detection import Health

SWAB_EVERY_DAYS = 90
SWAB_CURE = (
    "Run `sudo ethanose doctor --swab` in the parked car. Sensors that no longer respond to "
    "alcohol read just like clean air, and only a test with alcohol finds them."
)


class Ailment(NamedTuple):
    """Something that can be wrong with one sensor."""

    name: str  # one or two words, for a badge or a list
    symptom: str  # a sentence that says what the unit sees
    cure: str  # one or two sentences that say what to do

    def __str__(self) -> str:
        return f"{self.symptom} {self.cure}"


SENSOR_AILMENTS = {
    Health.SATURATED: Ailment(
        "at full scale",
        "The reading is as high as the converter can measure.",
        "Air the cabin. If it stays that high in clean air, fit a smaller load resistor.",
    ),
    Health.MISSING: Ailment(
        "no reading",
        "No reading arrives from this sensor.",
        "Check its wire, and the cable to the converter.",
    ),
    Health.OPEN: Ailment(
        "disconnected",
        "The reading is zero, or very nearly.",
        "Check the sensor's plug, its 5 V supply and its output wire.",
    ),
    Health.SHORTED: Ailment(
        "shorted",
        "The reading jumped to full scale faster than vapour can move it.",
        "Look for a short circuit between the sensor's output and 5 V.",
    ),
    Health.STUCK: Ailment(
        "stuck",
        "The reading never changes.",
        "Check that the wire is on the module's pin AO, not DO. If it is, replace the sensor.",
    ),
    Health.FLOATING: Ailment(
        "loose wire",
        "The reading copies that of the input before it, as an unconnected input does.",
        "Check the wire to the converter. If no sensor belongs there, connect the input to "
        "ground and run `sudo ethanose setup` again.",
    ),
    Health.NOISY: Ailment(
        "noisy",
        "The reading jumps about too much to be trusted.",
        "Push the sensor's plug in firmly, and check its 100 nF capacitor and its ground wire.",
    ),
    Health.COARSE: Ailment(
        "signal too small",
        "The signal is too small for the converter to show a rise in vapour.",
        "It needs a larger load resistor, and `sudo ethanose doctor` names the one to fit.",
    ),
    Health.COLD: Ailment(
        "cold",
        "The reading is far below this sensor's usual clean air.",
        "Check that its heater is warm. If you have fitted a new sensor, tell the unit with "
        "`sudo ethanose replaced`.",
    ),
    Health.UNRESPONSIVE: Ailment(
        "unresponsive",
        "The other sensors responded to vapour, and this one did not.",
        "Test it with `sudo ethanose doctor --swab`, and replace it if it fails.",
    ),
}

_ASK_DOCTOR = "Run `sudo ethanose doctor` on the unit, which checks each part."
_PART_CURES = {
    "source": "Check the converter's wires or USB cable, and the sensors' 5 V supply.",
    "journal": "Free some space on the card. If it is read-only or damaged, replace it.",
    "buzzer": "Run the installer again, and check that no other program uses the GPIO pins.",
    "climate": "Check the wiring of the temperature and humidity sensor.",
    "power": "Give the sensors' heaters a supply of their own, and check the Pi's power cable.",
    "model": "Copy the model to the unit again, or send it again from the dashboard.",
    "broker": "Check the car's login at the broker, and that the broker lets it publish.",
    "notify": "Check the unit's network, and the addresses in its notify file.",
}


def health_name(health: Health) -> str:
    """A sensor's health in words that also make sense after its place, as in "armrest: cold"."""
    return SENSOR_AILMENTS[health].name if health in SENSOR_AILMENTS else "working"


def part_cure(part: str) -> str:
    """What to do about a fault in this part of a unit. A newer unit may name parts unknown here."""
    return _PART_CURES.get(part, _ASK_DOCTOR)
