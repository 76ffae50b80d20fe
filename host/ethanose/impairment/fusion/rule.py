"""Reaches one explained verdict from the cabin's state and the driver's scores.

The rule is not a weighted sum: no data exists to fit one, and a sum would let a calm pulse outvote
vapour in the cabin. A positive finding stands whatever else is known.
"""

from dataclasses import dataclass, field
from typing import NamedTuple

from ethanose.detection import State
from ethanose.messaging.payloads import Evidence, Finding, ImpairmentScore, Level
from ethanose.messaging.presence import Presence

LONGEST_VALID_S = 3600.0  # after this a score is forgotten, however long it claims to hold
MOST_SOURCES = 8
CABIN = "cabin"
_NAMES = {
    "watch": "the driver's watch",
    "gait": "the driver's walk",
    "driving": "the driving",
    "gaze": "the driver's gaze",
}
_CABIN_FINDINGS = {State.ALCOHOL: Finding.POSITIVE, State.CLEAR: Finding.NEGATIVE}
_CABIN_WORDS = {
    State.CLEAR: "no alcohol vapour is sensed in the cabin",
    State.WARMING_UP: "the cabin's sensors are warming up",
    State.FAULT: "the cabin's unit has a fault",
    None: "the cabin's unit is not reporting",
}


class Judgement(NamedTuple):
    level: Level
    explanation: str
    evidence: tuple[Evidence, ...]
    holds_s: float | None  # until the first piece of evidence expires; None if none is current


@dataclass
class Case:
    """What has been heard about one car."""

    cabin: Presence = field(default_factory=Presence)
    scores: dict[str, tuple[ImpairmentScore, float]] = field(default_factory=dict)

    def hear_score(self, score: ImpairmentScore, sent_s: float) -> None:
        if score.source in self.scores or len(self.scores) < MOST_SOURCES:
            self.scores[score.source] = score, sent_s

    def judge(self, now_s: float) -> Judgement:
        state, reported_s = self.cabin.state(now_s), self.cabin.reported_s
        cabin_age_s = None if reported_s is None else abs(now_s - reported_s)
        cabin = _CABIN_FINDINGS.get(state, Finding.UNKNOWN) if state else Finding.UNKNOWN
        evidence = [Evidence(CABIN, cabin, age_s=cabin_age_s)]
        left_s = [self.cabin.patience_s - (cabin_age_s or 0)] if state else []
        named: dict[Finding, list[str]] = {finding: [] for finding in Finding}
        for source, (score, sent_s) in sorted(self.scores.items()):
            age_s = abs(now_s - sent_s)
            if age_s >= LONGEST_VALID_S:
                del self.scores[source]
                continue
            finding, risk = Finding.UNKNOWN, None
            if age_s < score.valid_s:
                left_s.append(min(score.valid_s, LONGEST_VALID_S) - age_s)
                if (risk := score.risk) is not None:
                    finding = Finding.POSITIVE if risk >= score.threshold else Finding.NEGATIVE
            evidence.append(Evidence(source, finding, risk, age_s))
            name = _NAMES.get(source, f"the {source} score")
            named[finding].append(name + " (simulated model)" * score.simulated)
        level, sentence = _conclude(state, named)
        if state is State.ALCOHOL and self.cabin.report and self.cabin.report.test:
            sentence += " A swab test is under way."
        return Judgement(level, sentence, tuple(evidence), min(left_s, default=None))


def _conclude(state: State | None, named: dict[Finding, list[str]]) -> tuple[Level, str]:
    positive, negative, unknown = (
        named[finding] for finding in (Finding.POSITIVE, Finding.NEGATIVE, Finding.UNKNOWN)
    )
    others = [
        *([f"{_listed(negative)} {_verb('show', negative)} nothing"] if negative else []),
        *([f"there is no current score from {_listed(unknown)}"] if unknown else []),
    ]
    nothing = ["nothing is known about the driver"]
    if state is State.ALCOHOL and positive:
        agree = f"alcohol vapour in the cabin, and {_listed(positive)} {_verb('agree', positive)}"
        return Level.VAPOUR_AND_DRIVER, _sentence(agree, *others)
    if state is State.ALCOHOL:
        return Level.VAPOUR_ONLY, _sentence("alcohol vapour only", *others or nothing)
    if positive:
        points = f"{_listed(positive)} {_verb('point', positive)} to impairment"
        return Level.DRIVER_ONLY, _sentence(points, _CABIN_WORDS[state], *others)
    sentence = _sentence(_CABIN_WORDS[state], *others or nothing)
    if state is State.CLEAR and negative and not unknown:
        return Level.NOTHING_FOUND, sentence + " That does not mean sober."
    return Level.UNKNOWN, sentence


def _listed(names: list[str]) -> str:
    return " and ".join(filter(None, (", ".join(names[:-1]), names[-1])))


def _verb(stem: str, subjects: list[str]) -> str:
    return stem + "s" * (len(subjects) == 1)


def _sentence(*clauses: str) -> str:
    text = "; ".join(clauses)
    return f"{text[0].upper()}{text[1:]}."
