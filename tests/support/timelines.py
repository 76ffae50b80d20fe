"""Air drawn from straight lines, and a model with a plain threshold, to test by the second."""

from dataclasses import replace

import numpy as np
from msgspec import structs

from ethanose.calibration.survey import unfitted
from ethanose.detection import Detector, FrontEnd, Model, Samples
from ethanose.detection.baseline.clean_air import CleanAir
from ethanose.detection.model import Band, Policy, Svm

FRONT_END, USUAL = FrontEnd(), -3.2


def model(sensors=3, calibrated=True, warm_up_s=45.0, over=0.2, **policy):
    """It scores above 0 where a sensor is `over` its drift line, so no training can move a test."""
    names = tuple(f"ch{i}" for i in range(sensors))
    air = CleanAir((USUAL,) * sensors, (0.2,) * sensors, 10.0)
    spec = structs.replace(unfitted(names, "counts", FRONT_END, 0.5, 5.0, warm_up_s), clean_air=air)
    silent = Svm(("mean (strongest)",), (0.0,), (1.0,), 1.0, ((0.0,),), (0.0,), -1.0)
    return Model(
        conditioning=spec,
        svm=silent,
        band=Band(over, over),
        policy=Policy(**policy),
        calibrated=calibrated,
    )


def air(duration_s, knots=None, sensors=3, shares=1.0, noise=1.2, step_s=0.5, **extras):
    """Counts whose log conductance over the usual follows {second: level}, times each share."""
    time_s, knots = np.arange(0, duration_s, step_s), knots or {0: 0}
    lift = np.interp(time_s, list(knots), list(knots.values()))[:, None] * np.broadcast_to(
        shares, sensors
    )
    counts = FRONT_END.reading(USUAL + lift, "counts")
    counts += np.random.default_rng(0).normal(0, noise, counts.shape)
    columns = {name: np.interp(time_s, list(k), list(k.values())) for name, k in extras.items()}
    return Samples(time_s, counts.round().clip(0, 1023), **columns)


def lifted(samples, knots, shares=1.0):
    lift = np.interp(samples.time_s, list(knots), list(knots.values()))[:, None] * np.asarray(
        shares
    )
    levels = FRONT_END.log_conductance(samples.values, "counts") + lift
    return replace(samples, values=FRONT_END.reading(levels, "counts").round().clip(0, 1023))


def spoiled(samples, first_s, last_s, columns, change):
    """`change` is a reading, or a function of the readings that it replaces."""
    values = samples.values.copy()
    cells = np.ix_((samples.time_s >= first_s) & (samples.time_s < last_s), columns)
    values[cells] = change(values[cells]) if callable(change) else change
    return replace(samples, values=values)


def judge(samples, memory=None, **how):
    return Detector(model(samples.values.shape[1], **how), memory).feed(samples)


def changes(windows, read=lambda window: window.state):
    """{second: value} for the first window, and for each that differs from the one before."""
    values = list(map(read, windows))
    pairs = zip(windows, values, [object(), *values], strict=False)
    return {window.time_s: value for window, value, before in pairs if value != before}


def alerts(windows):
    return {window.time_s: window.alert.kind for window in windows if window.alert}


def health(windows, sensor):
    return changes(windows, lambda window: window.health[sensor])
