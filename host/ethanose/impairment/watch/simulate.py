"""A simulated watch. Alcohol speeds and steadies the heart, and makes steering jerkier.

The directions are those that the literature reports; the sizes are invented.
"""

import numpy as np
import polars as pl
from scipy.signal import lfilter

from ethanose.impairment.study.simulated import SimulatedStudy
from ethanose.impairment.watch.recipe import MOTION_HZ
from ethanose.progress import track


def write_signals(study: SimulatedStudy) -> None:
    for phase in track(study.phases, "Simulating watches"):
        traits = study.rng("watch", phase.person).normal(size=4)
        rng = study.rng("watch", phase.person, phase.name)
        traits += 0.25 * rng.normal(size=4)  # nobody is quite the same from one drive to the next
        length_s, impairment = phase.end_s - phase.start_s, study.impairment(phase)
        folder = study.folder_of("watch", phase)
        folder.mkdir(parents=True)
        for name, simulate, own in (("heart", _heart, traits[:2]), ("motion", _motion, traits[2:])):
            table = simulate(length_s, impairment, own, rng)
            table = table.with_columns(pl.col("time_s") + phase.start_s).fill_nan(None)
            table.write_csv(folder / f"{name}.csv", float_precision=3)


def _heart(
    length_s: float, impairment: float, traits: np.ndarray, rng: np.random.Generator
) -> pl.DataFrame:
    beats = round(3 * length_s)
    bpm = np.clip(72 + 7 * traits[0] + 10 * impairment + 2.5 * _wander(beats, 60, rng), 45, 170)
    breathing = np.sin(2 * np.pi * np.cumsum(60 / bpm) / 4) + 0.5 * rng.normal(size=beats)
    ibi_s = 60 / bpm * (1 + 0.035 * np.exp(0.25 * traits[1] - 0.5 * impairment) * breathing)
    lost = _wander(beats, 40, rng) > 0.8  # a wrist loses beats in bursts, a fifth of them here
    table = {
        "time_s": np.cumsum(ibi_s),
        "heart_rate_bpm": np.round(bpm + rng.normal(size=beats)),
        "ibi_ms": np.where(lost, np.nan, np.round(1000 * ibi_s)),
    }
    return pl.DataFrame(table).filter(pl.col("time_s") < length_s)


def _motion(
    length_s: float, impairment: float, traits: np.ndarray, rng: np.random.Generator
) -> pl.DataFrame:
    samples = round(length_s * MOTION_HZ)
    wheel = 0.6 * _wander(samples, 8 * MOTION_HZ, rng)
    gravity = np.array([0.6 * np.sin(wheel), 0.6 * np.cos(wheel), np.full(samples, -0.8)])
    road = 0.02 * np.exp(0.15 * traits[0] + 0.2 * _wander(samples, 60 * MOTION_HZ, rng))
    jerks = (rng.random(samples) < 0.5 / MOTION_HZ) * rng.normal(size=(3, samples))
    size = 0.08 * np.exp(0.15 * traits[1] + 0.8 * impairment)
    corrections = lfilter(size * np.sin(np.linspace(0, 2 * np.pi, 12)), 1, jerks)
    x, y, z = gravity + corrections + road * rng.normal(size=(3, samples))
    return pl.DataFrame({"time_s": np.arange(samples) / MOTION_HZ, "x_g": x, "y_g": y, "z_g": z})


def _wander(samples: int, memory: float, rng: np.random.Generator) -> np.ndarray:
    """Noise of unit spread that forgets over `memory` samples."""
    keep = np.exp(-1 / memory)
    noise, start = rng.normal(size=samples), rng.normal(size=1)
    return lfilter([np.sqrt(1 - keep**2)], [1, -keep], noise, zi=start)[0]
