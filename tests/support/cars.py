"""Simulated cars with a model each, and short ways to say what a detector did."""

from dataclasses import replace
from functools import cache

import numpy as np

from ethanose import load_model
from ethanose.calibration.fitting import calibrate
from ethanose.detection import Detector
from ethanose.simulation import record, simulate, varied_drives
from ethanose.training.recipe import Options, train
from ethanose.training.search.selection import Settings

QUICK = Options(jobs=1, planted=300, search=Settings(searches=4, generations=4))


@cache
def trained(car=0):
    return train([record(drive) for drive in varied_drives(8, car)], Options(jobs=1))


@cache
def model_of(car=0):
    """The shipped model, calibrated on three ordinary drives."""
    return calibrate(load_model(), [simulate("clean", car, 900 + day) for day in range(3)])


def judged(recording, car=0, memory=None):
    return Detector(model_of(car), memory).feed(recording.samples)


def alerts(windows):
    return [window.alert for window in windows if window.alert]


def kinds(windows):
    return [alert.kind for alert in alerts(windows)]


def states(windows, start_s=0, end_s=np.inf):
    return {window.state for window in windows if start_s <= window.time_s <= end_s}


def with_values(recording, values):
    return replace(recording, samples=replace(recording.samples, values=values))


def lifted(recording, ratios):
    """The recording with its conductance multiplied by (samples, sensors) `ratios`."""
    front_end = model_of().front_end
    level = front_end.log_conductance(recording.samples.values, "counts") + np.log(ratios)
    return with_values(recording, front_end.reading(level, "counts").round().clip(0, 1023))
