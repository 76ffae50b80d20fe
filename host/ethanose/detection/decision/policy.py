"""From scores to states and alerts.

One exposure is one `raised`, at most one `sustained`, and one `cleared`. Only windows that
were scored with enough sensors count towards `cleared`, so a fault never ends an alert.

    open alert   this window          state
    yes          scores above 0       alcohol, however few sensors are left
    any          fault                fault
    any          warming up           warming_up
    yes          anything else        alcohol, until it has been low for long enough
    no           above 0, unconfirmed as before, so never a first `clear`
    no           anything else        clear
"""

import math
from collections import deque
from dataclasses import dataclass, field

from ethanose.detection.conditioning import Air
from ethanose.detection.events import Alert, AlertKind, Course, State
from ethanose.detection.model import Model

_FADING_S, _NOT_FADING = 180.0, 0.93  # a burst loses more than this, even with windows shut
_SMOOTH_S = 15.0
_TAIL_SHARE, _TAIL_S = 0.3, 1200.0  # a level tail, far under the peak, must last to count


@dataclass
class _Open:
    raised_s: float
    peak: float = 0.0
    strongest: tuple[str, ...] = ()
    sustained: bool = False
    response: float = 0.0  # mean conductance over baseline, less 1, smoothed
    most: float = 0.0
    recent: deque[tuple[float, float]] = field(default_factory=deque)


class AlertPolicy:
    def __init__(self, model: Model) -> None:
        self.model = model
        self._open: _Open | None = None
        self._high_s = self._low_s = 0.0
        self._state = State.WARMING_UP

    def step(self, air: Air, score: float | None) -> tuple[State, Alert | None]:
        policy, window_s = self.model.policy, self.model.window_s
        high = score is not None and score > 0
        low = score is not None and not (high or air.held or air.fault)
        self._high_s = self._high_s + window_s if high else 0.0
        self._low_s = self._low_s + window_s if low else 0.0

        kind = None
        # Vapour that ended the warm-up has been watched for half a minute already.
        watched = self._state is State.WARMING_UP and air.held
        if self._open is None and high and (watched or self._high_s >= policy.raise_after_s):
            self._open, kind = _Open(air.time_s), AlertKind.RAISED
        alert = None
        if self._open and air.excess:
            alert = self._follow(self._open, air, kind, high, low)

        if self._open and high:
            self._state = State.ALCOHOL
        elif air.fault:
            self._state = State.FAULT
        elif air.warming or score is None:
            self._state = State.WARMING_UP
        elif self._open:
            self._state = State.ALCOHOL
        elif not high:
            self._state = State.CLEAR
        elif self._state is State.FAULT:
            self._state = State.WARMING_UP  # the fault is over, but this air is not known clear
        return self._state, alert

    def _follow(
        self, open_: _Open, air: Air, kind: AlertKind | None, high: bool, low: bool
    ) -> Alert | None:
        policy = self.model.policy
        order = sorted(air.excess, key=air.excess.__getitem__, reverse=True)
        strength = math.exp(air.excess[order[0]])
        strongest = tuple(self.model.sensors[i] for i in order[:3])
        if strength > open_.peak:
            open_.peak, open_.strongest = strength, strongest
        age_s = air.time_s - open_.raised_s
        reason = None
        if low and self._low_s >= policy.clear_after_s and kind is None:
            self._open, kind, reason, strongest = None, AlertKind.CLEARED, "faded", open_.strongest
        elif not open_.sustained:
            due = high and age_s >= policy.sustained_after_s and kind is None
            if self._holds_up(open_, air) and due:
                open_.sustained, kind = True, AlertKind.SUSTAINED
        if kind is None:
            return None
        return Alert(
            kind, air.time_s, strength, strongest, age_s, open_.peak, reason, self._course(open_)
        )

    @property
    def course(self) -> Course | None:
        return self._open and self._course(self._open)

    def _course(self, open_: _Open) -> Course:
        return Course.LASTING if open_.sustained else Course.UNDECIDED

    def _holds_up(self, open_: _Open, air: Air) -> bool:
        """Whether the vapour is as strong as at any time in the last minutes."""
        response = sum(map(math.expm1, air.excess.values())) / len(air.excess)
        gain = 1 - math.exp(-self.model.window_s / _SMOOTH_S)
        open_.response += gain * (response - open_.response)
        open_.most = max(open_.most, open_.response)
        open_.recent.append((air.time_s, open_.response))
        while len(open_.recent) > 2 and open_.recent[0][0] < air.time_s - _FADING_S:
            open_.recent.popleft()
        level = open_.response >= _NOT_FADING * max(each for _, each in open_.recent)
        lasting = air.time_s - open_.raised_s >= _TAIL_S
        return level and (lasting or open_.response >= _TAIL_SHARE * open_.most)
