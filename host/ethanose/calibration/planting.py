"""Plants exposures and harmless disturbances on clean recordings, and gives their features."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import NamedTuple

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

from ethanose.calibration import lifts
from ethanose.calibration.survey import Survey
from ethanose.detection import Floats
from ethanose.detection.baseline.clean_air import CleanAir
from ethanose.detection.decision.features import FeatureTable
from ethanose.detection.signal.past import PAST_S, Trace, windows_in
from ethanose.detection.signal.windows import KURTOSIS, MAX, MIN, RANGE, SKEWNESS, STD, VARIANCE

Lift = Callable[[Generator, Floats, int], Floats]
_CALM = 0.12  # a harmless rise is planted only where the recording's own is smaller than this


class Episode(NamedTuple):
    """Windows of one planted event, in order."""

    table: Floats
    strongest: Floats  # how far the highest sensor is over its drift line
    lift: Floats  # (windows,) what was added to the sensor that got the most
    host: int  # which recording it is planted on


class Planter:
    """Plants events at random places in some clean recordings.

    `clean` marks the windows that may be planted on, and `airs` holds the clean-air range by which
    each recording is judged.
    """

    def __init__(
        self,
        surveys: Sequence[Survey],
        clean: Sequence[NDArray[np.bool_]],
        airs: Sequence[CleanAir],
        tables: Sequence[FeatureTable],
        rng: Generator,
    ) -> None:
        self._surveys, self._airs, self._tables, self._rng = surveys, airs, tables, rng
        self._clean = list(map(np.flatnonzero, clean))
        # A recording's chance grows only with the square root of its length, so that one night at
        # rest does not outweigh ten drives.
        weights = np.sqrt([len(rows) for rows in self._clean])
        self._weights = weights / weights.sum()

    def drink(self, strength: float, windows: int = 12, ramp_s: float = 0.0) -> Episode:
        """The first four minutes after a drink is opened, or after its slow rise."""
        lift = partial(lifts.drink, strength=strength, ramp_s=ramp_s)
        return self._plant(lift, self._later, 240 + ramp_s, windows)

    def drink_in_weather(self, strength: float) -> Episode:
        """A drink that is opened while something harmless goes on."""
        other = self._rng.choice(np.array([lifts.draught, lifts.warming, lifts.cold_door]))
        since_s = self._rng.uniform(-200, 900)
        beside = lambda rng, time_s, sensors: other(rng, time_s + since_s, sensors)  # noqa: E731
        return self._plant(partial(lifts.drink, strength=strength), self._later, 240, 12, beside)

    def drink_at_power_on(self, strength: float) -> Episode:
        def lift(rng: Generator, time_s: Floats, sensors: int) -> Floats:
            return lifts.drink(rng, time_s + 3600, sensors, strength)

        return self._plant(lift, lambda _: 0.0, 150, 4, from_s=45)

    def breath(self, knee_ppm: Floats | None) -> Episode:
        return self._plant(
            partial(lifts.breath, knee_ppm=knee_ppm), lambda _: 0.0, 1800, 14, from_s=100
        )

    def harmless(self) -> Episode:
        """A draught, a cold door, a warming cabin or a cold start, on a day high or low."""
        rng = self._rng
        lift, start, span_s = [
            (lifts.draught, self._later, 150),
            (lifts.cold_door, self._later, 400),
            (lifts.warming, lambda _: rng.uniform(0, 400), 1300),
            (lifts.warming, lambda _: rng.uniform(0, 400), 500),
            (lifts.cold_start, lambda clean_s: clean_s[0] - 45, 400),
            (lifts.fall, self._later, 600),
        ][rng.choice(6, p=[0.25, 0.15, 0.2, 0.15, 0.15, 0.1])]
        return self._plant(lift, start, span_s, 14, harmless=True)

    def high_day(self) -> Episode:
        """Plant no event, but move the recording to a day that reads high within the range."""

        def lift(rng: Generator, time_s: Floats, sensors: int) -> Floats:
            return np.zeros((len(time_s), sensors))

        start = self._later if self._rng.random() < 0.5 else lambda _: 0.0
        return self._plant(lift, start, 300, 3, harmless=True, from_s=45, high=True)

    def _later(self, clean_s: Floats) -> float:
        """Choose a time in the clean air. Its first twenty minutes are favoured."""
        early = clean_s[
            clean_s < clean_s[0] + self._rng.choice([PAST_S / 3, PAST_S, np.inf, np.inf])
        ]
        settled = early[early >= clean_s[0] + 60]
        return float(self._rng.choice(settled if len(settled) else early))

    def _plant(
        self,
        lift: Lift,
        start: Callable[[Floats], float],
        span_s: float,
        windows: int,
        beside: Lift | None = None,
        harmless: bool = False,
        from_s: float = 10.0,
        high: bool = False,
    ) -> Episode:
        rng = self._rng
        host = int(rng.choice(len(self._surveys), p=self._weights))
        survey, clean = self._surveys[host], self._clean[host]
        end_s, trace, window_s = survey.windows.end_s, survey.trace, survey.window_s
        start_s = start(end_s[clean][: max(len(clean) - windows_in(240, window_s), 1)])
        # More windows are taken at first, where the features change fastest. Those in the warm-up
        # are taken too.
        wanted_s = (
            start_s + np.linspace(from_s**0.5, span_s**0.5, windows) ** 2 + rng.uniform(0, 10)
        )
        rows = np.unique(end_s.searchsorted(wanted_s).clip(0, clean[-1]))
        fit = np.isin(rows, clean) | (rows < survey.usable.argmax())
        rows = rows[fit] if fit.any() else clean[:1]

        first = trace.rows[rows[0]] - windows_in(PAST_S, window_s)
        columns = np.arange(first, trace.rows[rows[-1]] + 1)
        time_s = (end_s[rows[0]] + (columns - trace.rows[rows[0]]) * window_s - start_s)[:, None]
        added = own = lift(rng, time_s, len(trace.levels))
        if beside:
            added = own + beside(rng, time_s, len(trace.levels))
        at = trace.rows[rows] - first
        now = survey.present(rows, self._airs[host])
        day = self._another_day(now.levels - now.usual, now.top - now.usual, harmless, high)
        odd = high and len(day) > 2 and rng.random() < 0.5
        if odd:  # a real sensor sometimes leaves its range for a day, all by itself
            day = day - 0.2
            day[rng.integers(len(day))] += rng.uniform(0.3, 0.8)
        now = now._replace(
            levels=now.levels + added[at],
            usual=now.usual - day,
            top=now.top - day,
            stats=_with_ramp(now.stats, added[at] - added[at - 1]),
        )
        before = trace.levels[:, columns]
        features = self._tables[host](now, Trace(before + added.T, at, window_s), at)
        kept = np.isfinite(features.strongest)
        if harmless:
            # The event begins after the recording's own cold start, which would add to it.
            since = time_s[:, 0].searchsorted(max(0.0, end_s[clean[0]] + 180 - start_s))
            own_rise = before[:, at] - before[:, np.minimum(since, at)]
            if lift is lifts.cold_start:
                own_rise = before[:, at] - before[:, :1]
            kept &= np.fmax.reduce(own_rise) < _CALM
            kept &= odd | (np.fmax.reduce(now.levels - now.doubt - now.top, axis=1) < 0)
        seen = np.fmax.reduce(own[at] + 0 * features.excess, axis=1)
        return Episode(features.table[kept], features.strongest[kept], seen[kept], host)

    def _another_day(self, over: Floats, reach: Floats, harmless: bool, high: bool) -> Floats:
        """What to add to every level, to move the recording to another day within the range."""
        rng, today, reach = self._rng, np.fmin.reduce(over), np.fmax.reduce(reach)
        common = rng.uniform(0.3, 1.0) if high else rng.normal(-0.1, 0.32)
        wanted = reach * (common + rng.normal(0, 0.12, len(reach)))
        return np.nan_to_num(np.minimum(wanted, reach - 0.05) - today)


def _with_ramp(stats: Floats, rise: Floats) -> Floats:
    """Return the windows' statistics as they would be with a straight rise of this size in each."""
    stats, ramp = stats.copy(), rise**2 / 12
    variance = stats[..., VARIANCE] + ramp
    share = stats[..., VARIANCE] / np.maximum(variance, 1e-18)
    spread = np.hypot(stats[..., RANGE], rise)
    grown = (spread - stats[..., RANGE]) / 2
    stats[..., MAX] += grown
    stats[..., MIN] -= grown
    stats[..., SKEWNESS] *= share**1.5
    stats[..., KURTOSIS] = stats[..., KURTOSIS] * share**2 - 1.2 * (1 - share) ** 2
    stats[..., VARIANCE], stats[..., STD], stats[..., RANGE] = variance, np.sqrt(variance), spread
    return stats
