"""From scores to states and alerts.

One exposure is one `raised`, at most one `sustained`, and one `cleared`. Only windows that
were scored with enough sensors count towards `cleared`, so a fault never ends an alert.

    open alert   this window           state
    yes          scores above 0        alcohol, however few sensors are left
    any          fault                 fault
    any          warming up            warming_up
    yes          anything else         alcohol, until it has been low for long enough
    no           above 0, unconfirmed  as before, so never a first `clear`
    no           anything else         clear
"""

import math

from ethanose.detection.conditioning import Air
from ethanose.detection.events import Alert, AlertKind, Course, State
from ethanose.detection.model import Model


class AlertPolicy:
    def __init__(self, model: Model) -> None:
        self.model = model
        self._state, self._time_s = State.WARMING_UP, 0.0
        self._high_s = self._low_s = 0.0
        self._raised_s: float | None = None  # of the alert that is open
        self._sustained = False
        self._peak: tuple[float, tuple[str, ...]] = 0.0, ()

    @property
    def quiet(self) -> bool:
        """The score has been under 0 for long enough to end an exposure."""
        return self._low_s > 0 and self._low_s >= self.model.policy.clear_after_s

    def step(self, air: Air, score: float | None, lasting: bool) -> tuple[State, AlertKind | None]:
        high = score is not None and score > 0
        low = score is not None and not (high or air.fault or air.warming)
        # Count windows, not elapsed time, so that one sample after a gap cannot raise an alert.
        self._high_s = self._high_s + self.model.window_s if high else 0.0
        self._low_s = self._low_s + air.time_s - self._time_s if low else 0.0
        self._time_s, kind = air.time_s, None
        if self._raised_s is None:
            if high and self._high_s >= self.model.policy.raise_after_s:
                kind, self._raised_s, self._sustained = AlertKind.RAISED, air.time_s, False
                self._peak = 0.0, ()
        elif self.quiet:
            kind = AlertKind.CLEARED
        elif lasting and high and not self._sustained:
            kind, self._sustained = AlertKind.SUSTAINED, True

        is_open = self._raised_s is not None and kind is not AlertKind.CLEARED
        if is_open and high:
            self._state = State.ALCOHOL
        elif air.fault:
            self._state = State.FAULT
        elif air.warming or score is None:
            self._state = State.WARMING_UP
        elif is_open:
            self._state = State.ALCOHOL
        elif not high:
            self._state = State.CLEAR
        elif self._state is State.FAULT:
            self._state = State.WARMING_UP  # the fault is over, but this air is not known clear
        return self._state, kind

    def describe(
        self, kind: AlertKind | None, strengths: list[float], course: Course
    ) -> tuple[Alert | None, Course | None]:
        """Call after each `step`. Gives the alert, and the course while one is open."""
        if self._raised_s is None:
            return None, None
        course = Course.LASTING if self._sustained else course
        known = [i for i, strength in enumerate(strengths) if not math.isnan(strength)]
        order = sorted(known, key=strengths.__getitem__, reverse=True)[:3]
        strength = strengths[order[0]] if order else 0.0
        strongest = tuple(self.model.sensors[i] for i in order)
        self._peak = max(self._peak, (strength, strongest))
        if kind is None:
            return None, course
        age_s, (peak, at_peak) = self._time_s - self._raised_s, self._peak
        reason = None
        if kind is AlertKind.CLEARED:
            self._raised_s, strongest, reason = None, at_peak, "faded"
        return Alert(kind, self._time_s, strength, strongest, age_s, peak, reason, course), course
