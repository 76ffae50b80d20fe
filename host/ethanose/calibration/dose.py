"""Works out how sensitive each sensor is, from spirit that was evaporated in the closed car.

A sensor's conductance over its clean air is (1 + ppm / knee) ** 0.62, so one known dose gives its
knee. The lower the knee, the more sensitive the sensor.
"""

from typing import NamedTuple

import numpy as np

from ethanose.detection import Floats, FrontEnd, Recording
from ethanose.detection.signal.windows import medians
from ethanose.errors import EthanoseError

EXPONENT = 0.62  # measured on real MQ-3 sensors
SETTLING_S = 240.0  # the air must be steady for this long before the dose
LEAST_S = 600.0  # the recording must go on for this long after the dose
_MOST_S = 1800.0  # later, what is left of the dose is lost in the air's wander
FAN, RECIRCULATING = 12.0, 1.6  # air changes an hour
SENSED = 1.6  # the strength that a trained model reliably catches
# The most that the level may change in those four minutes. Clean air wanders by 0.02.
_UNSETTLED = 0.07
_LEAKIEST_PER_H = 6.0  # a closed, parked car changes its air once or twice an hour
_MINUTE_S = 60.0


def dose_ppm(spirit_ml: float, percent: float, cabin_m3: float) -> float:
    """Return the ethanol's concentration once this spirit has evaporated.

    Ethanol weighs 0.789 g a millilitre and 46.07 g a mole, and a mole fills 24.06 litres.
    """
    return spirit_ml * percent / 100 * 0.789 / 46.07 * 24.06 * 1000 / cabin_m3


class Sensitivity(NamedTuple):
    sensors: tuple[str, ...]
    knee_ppm: Floats  # infinite for a sensor that did not answer, NaN for one that gave no reading

    def response(self, ppm: float) -> Floats:
        """Each sensor's conductance over its clean air, in this much ethanol."""
        return (1 + ppm / self.knee_ppm) ** EXPONENT

    def to_driver(self, air_changes_per_h: float) -> float:
        """The keenest sensor's response to a driver at 0.08%, after half an hour in 3 m3.

        That breath holds 200 ppm, and a person at rest breathes 0.45 m3 an hour.
        """
        ppm = 200 * 0.45 / 3 / air_changes_per_h * -np.expm1(-air_changes_per_h / 2)
        return float(np.fmax.reduce(self.response(ppm)))


def check_settled(time_s: Floats, levels: Floats) -> Floats:
    """Return the levels of the last minute, or refuse if the last four minutes were unsteady."""
    if not len(time_s) or time_s[-1] - time_s[0] < SETTLING_S - 5:
        raise EthanoseError(
            "the dose came too soon; let the closed car stand for ten minutes first"
        )
    minutes = _by_minute(time_s, levels, time_s[-1] - SETTLING_S, SETTLING_S)
    if not np.nanmedian(np.fmax.reduce(minutes) - np.fmin.reduce(minutes)) < _UNSETTLED:
        raise EthanoseError(
            "the air had not settled before the dose; let the closed car stand, with the fan off, "
            "until the readings are level"
        )
    return minutes[-1]


def measure(recording: Recording, front_end: FrontEnd) -> Sensitivity:
    """Measure a recording that has `dose_ppm`, and is labelled alcohol from the dose onwards."""
    time_s, labels = recording.samples.time_s, recording.alcohol
    if not recording.dose_ppm or labels is None or not labels.any():
        raise EthanoseError("it holds no dose; make one with `ethanose doctor --dose`")
    levels = front_end.log_conductance(recording.samples.values, recording.unit)
    first = labels.argmax()
    clean = check_settled(time_s[:first], levels[:first])
    length_s = min(time_s[labels][-1] - time_s[first], _MOST_S)
    if length_s < LEAST_S - 5:
        raise EthanoseError(f"the test ended too soon; it needs {LEAST_S / 60:.0f} minutes")
    # This is in proportion to the concentration, and shaped (minutes, sensors).
    amounts = np.expm1((_by_minute(time_s, levels, time_s[first], length_s + 5) - clean) / EXPONENT)
    common = np.nanmean(amounts, axis=1)
    peak, leak_per_minute = int(common.argmax()), 0.0
    if common[peak] > 0.5:  # in a weaker dose, the air's wander hides how fast it fades
        if peak < len(common) - 3:
            fallen = np.log(common[peak] / max(common[-1], 1e-3))
            leak_per_minute = fallen / (len(common) - 1 - peak)
        elif common[-1] > 1.1 * common[-3]:
            raise EthanoseError(
                "the spirit was still evaporating; spread it more thinly, and repeat"
            )
    if leak_per_minute * 60 > _LEAKIEST_PER_H:
        raise EthanoseError(
            "the vapour faded too fast for a closed car; shut the windows and the vents, switch "
            "the fan off, and repeat"
        )
    # The dose is what is in the air at the peak, plus what had leaked out by then.
    whole = amounts[peak] + leak_per_minute * amounts[:peak].sum(axis=0)
    with np.errstate(divide="ignore"):
        return Sensitivity(recording.sensors, recording.dose_ppm / np.maximum(whole, 0.0))


def _by_minute(time_s: Floats, levels: Floats, start_s: float, length_s: float) -> Floats:
    edges = time_s.searchsorted(np.arange(start_s, start_s + length_s + 1, _MINUTE_S))
    return np.array([medians(part) for part in np.split(levels, edges)[1:-1] if len(part)])
