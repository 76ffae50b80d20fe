"""Random exposures and harmless disturbances, for training to plant on clean recordings.

Each function gives a lift, which is what the event adds to each sensor's level. It takes evenly
spaced seconds since the event's start, shaped (times, 1), and returns (times, sensors). The ranges
are wider than any that was measured, so that a model does not learn one car's habits.
"""

import numpy as np
from numpy.random import Generator

from ethanose.detection import Floats


def log_uniform(rng: Generator, low: float, high: float) -> float:
    return float(low * (high / low) ** rng.random())


def _approach(time_s: Floats, tau_s: Floats | float) -> Floats:
    return -np.expm1(-np.maximum(time_s, 0) / tau_s)


def _plume(rng: Generator, time_s: Floats, sensors: int, flicker: float) -> Floats:
    """Each sensor's share of a source's plume as it sways. Two sensors are near it."""
    share = np.exp(-rng.uniform(0, 3, sensors))
    share[:2] = [1.0, rng.uniform(0.25, 1)][:sensors]
    rng.shuffle(share)
    # A sensor smooths the sway over 10 to 25 s.
    step_s = max(rng.uniform(10, 25), float(np.ptp(time_s[:2])))
    knots_s = np.arange(time_s[0, 0], time_s[-1, 0] + 2 * step_s, step_s)
    knots = rng.normal(0, flicker, (sensors, len(knots_s)))
    return share * np.exp([np.interp(time_s[:, 0], knots_s, each) for each in knots]).T


def drink(
    rng: Generator, time_s: Floats, sensors: int, strength: float, ramp_s: float = 0.0
) -> Floats:
    """An open drink. `strength` is the nearest sensor's settled conductance over its clean air."""
    rise_s = log_uniform(rng, 6, 50) * rng.uniform(0.8, 1.25, sensors)
    mixed, exponent = min(0.1 + 1.1 * rng.random() ** 2, 1.0), rng.uniform(0.45, 0.9)
    near = _plume(rng, time_s, sensors, rng.uniform(0, 0.12)) * _approach(time_s, rise_s)
    far = _approach(time_s, rise_s + rng.uniform(0, 300) * min(2 - 2 * mixed, 1) ** 2)
    grown = np.clip(time_s / ramp_s, 0, 1) if ramp_s else 1.0
    settled = (strength**grown) ** (1 / exponent) - 1
    return exponent * np.log1p(settled * ((1 - mixed) * near + mixed * far))


def breath(rng: Generator, time_s: Floats, sensors: int, knee_ppm: Floats | None) -> Floats:
    """A person at 0.08% to 0.15% who got in at time 0, and whose breath builds up."""
    ppm, changes_per_h = rng.uniform(200, 375), log_uniform(rng, 1.5, 80)
    if knee_ppm is None:
        knee_ppm = log_uniform(rng, 0.7, 4) * rng.uniform(0.8, 1.25, sensors)
    mixed = ppm * 0.15 / changes_per_h * _approach(time_s, 3600 / changes_per_h)
    near = _plume(rng, time_s, sensors, rng.uniform(0.1, 0.4)) * _approach(time_s, 25.0)
    return rng.uniform(0.55, 0.7) * np.log1p(
        (mixed + ppm * log_uniform(rng, 0.002, 0.012) * near) / knee_ppm
    )


def draught(rng: Generator, time_s: Floats, sensors: int) -> Floats:
    """A window that is shut at time 0, and may have been open since power-on."""
    depth = rng.uniform(0.18, 0.3) * rng.uniform(rng.choice([0.3, 0.6, 1.0]), 1, sensors)
    tau_s = log_uniform(rng, 4, 18)
    return depth * (
        _approach(time_s, tau_s) - _approach(time_s + log_uniform(rng, 100, 20_000), tau_s)
    )


def cold_door(rng: Generator, time_s: Floats, sensors: int) -> Floats:
    """A door that has let the winter in is shut at time 0."""
    chilled = _approach(time_s + rng.uniform(60, 300), 40.0) * (
        1 - _approach(time_s, log_uniform(rng, 40, 300))
    )
    return -rng.uniform(0.2, 0.5) * chilled + draught(rng, time_s, sensors) * (time_s > -300)


def warming(rng: Generator, time_s: Floats, sensors: int) -> Floats:
    """A cold cabin warms, perhaps with the heater blowing on one sensor."""
    depth = rng.uniform(0.2, 0.52) * rng.uniform(0.85, 1.15, sensors)
    steady = np.clip(time_s / rng.uniform(450, 1200), 0, 1)
    lift = depth * (
        (steady if rng.random() < 0.6 else _approach(time_s, rng.uniform(250, 700))) - 1
    )
    if sensors > 2 and rng.random() < 0.55:
        i = rng.integers(sensors)
        lift[:, [i]] = (depth[i] + 0.12) * _approach(time_s, log_uniform(rng, 45, 250)) - depth[i]
    return lift


def cold_start(rng: Generator, time_s: Floats, sensors: int) -> Floats:
    """Sensors that warm up by rising, from power-on."""
    tau_s = log_uniform(rng, 15, 150) * rng.uniform(0.7, 1.4, sensors)
    depth = rng.uniform(0.15, 0.75, sensors)
    if sensors > 2:  # other kinds of sensor beside an MQ-3 start far lower
        depth *= np.where(rng.random(sensors) < 0.2, rng.uniform(1, 4), 1)
    return -depth * (1 - _approach(time_s, tau_s))


def fall(rng: Generator, time_s: Floats, sensors: int) -> Floats:
    """A fall, as when faint vapour that was there at power-on is aired, or the heaters fail."""
    depth = log_uniform(rng, 0.3, 2.5) * rng.uniform(0.6, 1, sensors)
    return np.minimum(depth, 0.5) - depth * _approach(time_s, log_uniform(rng, 4, 100))
