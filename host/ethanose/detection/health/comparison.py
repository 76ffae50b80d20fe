"""Judges each sensor against the others and against its own clean air."""

from dataclasses import dataclass
from statistics import median

from ethanose.detection.baseline.exposure import Levels
from ethanose.detection.baseline.line import GATE, Baseline
from ethanose.detection.events import Health
from ethanose.detection.health.wiring import ECHO_NEAR, WORKING, Wire

_COLD_DROP, _COLD_BELOW_CENTRE, _COLD_BELOW_RANGE = 0.55, 0.4, 0.8
_FROZEN_S = 15.0  # one sensor can hold a count for a while; all of them cannot
_AGREES = 0.12
_PROVE_S, _RESEED_S = 15.0, 300.0  # sound for this long to be believed, or to start afresh
_STIRRED, _STIR_S = 0.04, 15.0  # vapour that makes one sensor jump soon moves another
_ALONE = 0.8
_OTHERS_RESPOND, _DEAF_SHARE, _DEAF_S = 0.3, 0.08, 60.0


@dataclass(slots=True)
class _Suspect:
    health: Health
    since_s: float  # when there was last evidence
    lead: float  # its excess over the others', before it was lost
    others: Levels | None = None  # after a jump: what the rest read before it


def _lead(sensor: int, excess: Levels) -> float:
    others = [e for i, e in excess.items() if i != sensor]
    return excess[sensor] - median(others or [0.0]) if sensor in excess else 0.0


class Comparison:
    """A sensor that was lost stays lost until it agrees with what is known of the air."""

    def __init__(self, sensors: int, window_s: float, baseline: Baseline) -> None:
        self.may_lose = sensors // 3
        self._window_s, self._baseline = window_s, baseline
        self._centre, self._lowest = baseline.centre, baseline.clean_air.limits(-1)
        self._suspects: dict[int, _Suspect] = {}
        self._deaf_s = [0.0] * sensors
        self._excess: Levels = {}

    def review(
        self, time_s: float, health: list[Health], levels: list[float], wires: list[Wire]
    ) -> None:
        """Amend `health`, which holds what each sensor's own signal says."""
        if self.may_lose and all(wire.flat_s >= _FROZEN_S for wire in wires):
            health[:] = [Health.STUCK if each is Health.OK else each for each in health]
        lines = self._baseline.lines
        excess = {}
        for i, level in enumerate(levels):
            if health[i] is Health.OK and self._is_cold(i, level):
                health[i] = Health.COLD
            elif health[i] in WORKING and i in lines:
                excess[i] = level - lines[i].level
        if not lines:
            return
        lost = [i for i, each in enumerate(health) if each not in WORKING]
        jumped = [i for i, wire in enumerate(wires) if wire.jumped and not wire.climbing]
        for i, suspect in list(self._suspects.items()):
            if wires[i].climbing and suspect.others is not None:
                del self._suspects[i]
        if (lost or jumped) and len(lost) <= self.may_lose:  # more is the supply or the chip
            self._accuse(time_s, health, lost, jumped)
        if self._suspects or len(excess) < len(health):
            self._retry(time_s, health, levels, excess)
            excess = {i: e for i, e in excess.items() if health[i] in WORKING}
        self._excess = excess
        if self._baseline.held or any(self._deaf_s):
            self._find_deaf(health)

    def doubt_loner(self, time_s: float, health: list[Health], levels: Levels) -> None:
        """At power-on, one sensor far above its clean air, alone and like its neighbour, floats."""
        if not self.may_lose or len(levels) < 2:
            return
        *_, second, first = sorted(levels, key=lambda i: levels[i] - self._centre[i])
        highest = self._baseline.highest
        lead = levels[first] - self._centre[first] - levels[second] + self._centre[second]
        alone = (
            lead > _ALONE and levels[first] > highest[first] and levels[second] < highest[second]
        )
        if alone and abs(levels[first] - levels.get(first - 1, levels[first])) < ECHO_NEAR:
            health[first] = Health.FLOATING
            self._suspects[first] = _Suspect(Health.FLOATING, time_s, 0.0)

    def _is_cold(self, sensor: int, level: float) -> bool:
        if level > self._centre[sensor] - _COLD_BELOW_CENTRE:
            return False
        line = self._baseline.lines.get(sensor)
        if line and not self._baseline.guessed and level < line.level + line.dipped - _COLD_DROP:
            return True
        return level < self._lowest[sensor] - _COLD_BELOW_RANGE

    def _accuse(
        self, time_s: float, health: list[Health], lost: list[int], jumped: list[int]
    ) -> None:
        for i in lost:
            known = self._suspects.get(i)
            floated = i in jumped or (known and known.health is Health.FLOATING)
            if floated and health[i] is Health.COLD:  # heaters do not cool in one step
                health[i] = Health.FLOATING
            if health[i] not in (Health.MISSING, Health.STUCK):  # these end beyond doubt
                lead = known.lead if known else _lead(i, self._excess)
                self._suspects[i] = _Suspect(health[i], time_s, lead)
        if len(jumped) <= self.may_lose:
            others = {i: e for i, e in self._excess.items() if i not in jumped}
            for i in jumped:
                suspect = _Suspect(Health.FLOATING, time_s, _lead(i, self._excess), others)
                self._suspects.setdefault(i, suspect)

    def _retry(
        self, time_s: float, health: list[Health], levels: list[float], excess: Levels
    ) -> None:
        for i in range(len(health)):
            if health[i] not in WORKING or (i in excess and i not in self._suspects):
                continue
            # One with no line yet was lost through the warm-up, and may be in its surge now.
            suspect = self._suspects.setdefault(i, _Suspect(Health.COLD, time_s, 0.0))
            sound_s = time_s - suspect.since_s
            if i in excess and self._acquits(i, suspect, sound_s, excess):
                del self._suspects[i]
            elif (
                sound_s >= _RESEED_S
                and not self._baseline.held
                and suspect.health is not Health.FLOATING
            ):
                common = median(self._excess.values()) if self._excess else 0.0
                self._baseline.seed(i, levels[i] - common)
                del self._suspects[i]
            else:
                health[i] = suspect.health

    def _acquits(self, sensor: int, suspect: _Suspect, sound_s: float, excess: Levels) -> bool:
        if suspect.others is not None and sound_s <= _STIR_S:
            stirred = [excess[i] - was for i, was in suspect.others.items() if i in excess]
            if max(stirred, default=0.0) > _STIRRED and excess[sensor] > 0:
                return True
        if sound_s < _PROVE_S:
            return False
        if not self._baseline.held:
            return abs(_lead(sensor, excess)) < _AGREES
        # In vapour an echo can pass for the sensor's own response.
        agrees = abs(_lead(sensor, excess) - suspect.lead) < _AGREES
        return agrees and suspect.health is not Health.FLOATING

    def _find_deaf(self, health: list[Health]) -> None:
        excess = self._excess
        common = median(excess.values()) if len(excess) > 2 else 0.0
        for i, own in excess.items():
            if own > GATE:
                self._deaf_s[i] = 0.0
            elif common > _OTHERS_RESPOND and own < _DEAF_SHARE * common:
                # Not at a guessed baseline, which can hide a sensor's whole response.
                self._deaf_s[i] += 0.0 if self._baseline.guessed else self._window_s
            if self._deaf_s[i] >= max(_DEAF_S, 3 * self._window_s):
                health[i] = Health.UNRESPONSIVE
