"""The baseline's state machine: when the line follows the air, and when it is held."""

from collections.abc import Callable
from enum import Enum, auto
from typing import NamedTuple

import numpy as np

from ethanose.detection import tuning
from ethanose.detection.baseline.exposure import Exposure, Onset, continues
from ethanose.detection.decision.features import Present
from ethanose.detection.signal.past import Trace, windows_in


class Phase(Enum):
    STARTING = auto()  # the line follows the air, but the last drive's exposure may go on
    FOLLOWING = auto()  # the line follows the air
    HELD = auto()  # the line stays where it was before the vapour came


class Event(Enum):
    RECOGNISED = auto()  # the air is like the exposure that the last drive ended in
    SETTLED = auto()  # the warm-up is well over
    RAISED = auto()  # the classifier has found vapour for long enough
    QUIET = auto()  # the vapour has been gone for long enough


class Moment(NamedTuple):
    """The window that is being judged, as one row of a block."""

    time_s: float
    now: Present
    trace: Trace
    row: int
    lasting_s: float  # the policy's wait before an exposure can be called lasting


class Baseline:
    def __init__(self, remembered: dict[int, tuple[float, float]], sensors: int) -> None:
        self.phase = Phase.STARTING if remembered else Phase.FOLLOWING
        self.exposure: Exposure | None = None
        pairs = [remembered.get(i, (np.nan, np.nan)) for i in range(sensors)]
        self._old_line, self._old_excess = np.array(pairs).T

    def on(self, event: Event, moment: Moment) -> None:
        if transition := TRANSITIONS.get((self.phase, event)):
            self.phase, action = transition
            self.exposure = action(self, moment) if action else None

    def look_for_last_exposure(self, moment: Moment) -> None:
        now, row = moment.now, moment.row
        if continues(now.levels[row] - now.doubt[row] - self._old_line, self._old_excess):
            self.on(Event.RECOGNISED, moment)
        elif now.warm_s[row] > 2 * tuning.SMOOTHING_S:
            self.on(Event.SETTLED, moment)

    def _hold_old_line(self, moment: Moment) -> Exposure:
        onset = Onset(line := self._old_line, line, line, line + np.inf, seen=False)
        return Exposure(moment.time_s, onset, moment.lasting_s)

    def _hold_line(self, moment: Moment) -> Exposure:
        """Hold the level from before the rise, which began when it first outpaced the weather."""
        now, row, trace = moment.now, moment.row, moment.trace
        level, usual, top = now.levels[row], now.usual[row], now.top[row]
        past = trace.before(trace.rows[[row]], now.past_s[[row]], level - now.doubt[[row]])[:, 0]
        weather = tuning.WEATHER_PER_S * trace.window_s * np.arange(past.shape[1])
        gains = np.fmax.reduce(level[:, None] - past) - weather
        paused = np.maximum.accumulate(gains) - gains > tuning.SETTLED  # ignore any earlier rise
        onset = int(gains[: paused.argmax() or None].argmax())
        earlier = past[:, onset : onset + windows_in(600, trace.window_s)]
        line = earlier[:, : windows_in(tuning.SMOOTHING_S, trace.window_s)].mean(axis=1)
        # A sensor that is lost now gets no line, since its gap is filled only once it is back.
        line = np.where(level == level, line, np.nan)
        rebound = np.minimum(earlier.max(axis=1), line + tuning.DRAUGHT)
        early = now.warm_s[row] - onset * trace.window_s < tuning.RISING_S
        seen = not (early and (line > top - tuning.STEP / 2).any())
        if not seen:  # only the many-day range says what clean air is
            line, rebound = np.minimum(line, usual), np.minimum(line, top - tuning.RELEASE)
        elif gains[onset] < tuning.STEP:  # it came as slowly as weather, so go back all the way
            line = rebound = np.minimum(line, past.min(axis=1))
        warmed = np.clip(usual, line, line + 2 * tuning.DRAUGHT) if early else line
        top = np.maximum(top, rebound + tuning.RELEASE)
        return Exposure(moment.time_s, Onset(line, rebound, warmed, top, seen), moment.lasting_s)


# Every change of the baseline is in this table. An event with no row changes nothing.
# - There is an Exposure exactly while the phase is HELD, and its line never moves.
# - Only QUIET releases a held line, and only windows scored without a fault count as quiet.
# - The last drive's exposure can be taken up only before this drive has settled.
Action = Callable[[Baseline, Moment], Exposure] | None
TRANSITIONS: dict[tuple[Phase, Event], tuple[Phase, Action]] = {
    (Phase.STARTING, Event.RECOGNISED): (Phase.HELD, Baseline._hold_old_line),
    (Phase.STARTING, Event.RAISED): (Phase.HELD, Baseline._hold_line),
    (Phase.STARTING, Event.SETTLED): (Phase.FOLLOWING, None),
    (Phase.FOLLOWING, Event.RAISED): (Phase.HELD, Baseline._hold_line),
    (Phase.HELD, Event.QUIET): (Phase.FOLLOWING, None),
}
