"""Labels each gaze sample by its velocity, against the tracker's own noise.

A saccade is the stretch around a peak of speed in which the eye keeps to one direction. The
wobble that follows it, and the lid's sweep on either side of a blink, are neither saccade nor
fixation. Following a passing object slowly counts as a fixation.
"""

from functools import partial

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy import ndimage

from ethanose.errors import EthanoseError

OTHER, FIXATION, SACCADE = 0, 1, 2

MIN_RATE_HZ = 25  # below this, the samples around one saccade span a whole short fixation
MAX_RATE_HZ = 10_000  # five times the fastest trackers': the time is in another unit
MAX_SPEED_DEG_S = 1500  # well beyond any eye: the tracker has lost it
MAX_SACCADE_S = 0.25  # time for a shift of 80 degrees; what lasts longer is a pursuit
GAP_S = 0.02  # a shorter loss cannot hide a whole saccade
PEAK_NOISES = 4.5  # Gaussian noise exceeds this many median speeds once in a million samples
# The rest were chosen on half of the people in the recordings that benchmarks/gaze.py reads.
NOISE_SPAN_S = 0.75
SPIKE_S = 0.005
SMOOTHING_S = 0.0025
PEAK_DEG_S = 30
EDGE_DEG_S = 10
EDGE_NOISES = 2.5
EDGE_SHARE_OF_PEAK = 0.025
STILL_S = 0.008
MIN_SACCADE_S = 0.008
MIN_SACCADE_DEG = 0.3
MIN_FIXATION_S = 0.04
WOBBLE_S = 0.04


def label_samples(time_s: ArrayLike, x_deg: ArrayLike, y_deg: ArrayLike) -> NDArray[np.int8]:
    """1 for a fixation, 2 for a saccade and 0 otherwise, for each sample.

    Any rate from 25 Hz up, even or not. Lost samples are NaN or simply absent.
    """
    time, x, y = (np.asarray(column, dtype=float) for column in (time_s, x_deg, y_deg))
    if time.ndim != 1 or not time.shape == x.shape == y.shape:
        raise EthanoseError("time_s, x_deg and y_deg must be three lists of one length")
    labels = np.full(len(time), OTHER, dtype=np.int8)
    seen = np.flatnonzero(np.isfinite(time) & (np.abs(x) <= 360) & (np.abs(y) <= 360))
    # A repeated or rewound time stamp gives no velocity.
    seen = seen[np.diff(np.maximum.accumulate(time[seen]), prepend=-np.inf) > 0]
    if len(seen) > 2:
        labels[seen] = _label_seen(time[seen], x[seen], y[seen])
    return labels


def runs(mask: NDArray[np.bool_]) -> NDArray[np.intp]:
    """The (start, stop) rows of each stretch of True."""
    return np.flatnonzero(np.diff(mask, prepend=False, append=False)).reshape(-1, 2)


def _label_seen(time_s: np.ndarray, x_deg: np.ndarray, y_deg: np.ndarray) -> NDArray[np.int8]:
    period_s = float(np.median(np.diff(time_s)))
    if not 0.95 * MIN_RATE_HZ <= 1 / period_s <= MAX_RATE_HZ:
        raise EthanoseError(
            f"the gaze comes at {1 / period_s:.3g} Hz; saccades need {MIN_RATE_HZ} to "
            f"{MAX_RATE_HZ:,} Hz, with time in seconds"
        )
    steps = _label_steps(_velocity(time_s, x_deg, y_deg, period_s), period_s)
    # A sample takes the label of the step that leads to it, but a saccade of several steps has
    # landed by the end of its last. At 60 Hz that one sample is a third of the saccade.
    labels = np.concatenate([steps[:1], steps])
    start, stop = runs(steps == SACCADE).T
    landed = stop[(stop - start > 1) & (stop < len(steps))]
    labels[landed] = steps[landed]
    start, stop = runs(labels == FIXATION).T
    for first, end in np.column_stack([start, stop])[(stop - start) * period_s < MIN_FIXATION_S]:
        labels[first:end] = OTHER
    return labels


def _label_steps(velocity: NDArray[np.complex128], period_s: float) -> NDArray[np.int8]:
    speed = np.abs(velocity)
    lost = ~(speed < MAX_SPEED_DEG_S)
    noise = np.zeros(len(speed))
    noise[~lost] = ndimage.median_filter(speed[~lost], _odd(NOISE_SPAN_S / period_s))
    edge = np.maximum(EDGE_DEG_S, EDGE_NOISES * noise)
    moving = lost | (speed > edge)
    moving |= ndimage.binary_closing(moving, np.ones(round(STILL_S / period_s) + 1))
    blinking = ndimage.binary_propagation(lost, mask=moving)
    fast = ~blinking & (speed > np.maximum(PEAK_DEG_S, PEAK_NOISES * noise))

    labels = np.where(blinking, OTHER, FIXATION).astype(np.int8)
    reach, settled = round(MAX_SACCADE_S / period_s), 0
    for start, stop in runs(fast).tolist():
        peak = start + int(speed[start:stop].argmax())
        if peak < settled:
            continue
        near = max(peak - reach, 0)
        onward = (velocity[near : peak + reach] * speed[peak] / velocity[peak]).real
        slow = max(edge[peak], EDGE_SHARE_OF_PEAK * speed[peak])
        first = end = peak - near
        while first > 0 and onward[first - 1] > slow:
            first -= 1
        while end < len(onward) and onward[end] > slow:
            end += 1
        duration_s, amplitude_deg = (end - first) * period_s, onward[first:end].sum() * period_s
        if MIN_SACCADE_S <= duration_s <= MAX_SACCADE_S and amplitude_deg >= MIN_SACCADE_DEG:
            settled = near + end + round(WOBBLE_S / period_s)
            wobble = np.flatnonzero(moving[near + end : settled]).max(initial=-1) + 1
            labels[near + end : near + end + wobble] = OTHER
            labels[near + first : near + end] = SACCADE
    return labels


def _velocity(
    time_s: np.ndarray, x_deg: np.ndarray, y_deg: np.ndarray, period_s: float
) -> NDArray[np.complex128]:
    """Degrees a second from each sample to the next, as x + iy; NaN at a gap."""
    x, y = (
        ndimage.median_filter(axis, _odd(SPIKE_S / period_s), mode="nearest")
        for axis in (x_deg, y_deg)
    )
    steps_s, steps_deg = np.diff(time_s), np.diff(x + 1j * y)
    steps_deg[steps_s > max(GAP_S, 2.5 * period_s)] = np.nan
    smooth = partial(ndimage.gaussian_filter1d, sigma=SMOOTHING_S / period_s, truncate=2.5)
    return smooth(steps_deg) / smooth(steps_s)


def _odd(samples: float) -> int:
    return 2 * int(samples / 2) + 1
