"""What the verdict says, given what has been heard and when."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from ethanose.impairment.fusion.rule import LONGEST_VALID_S, Case
from ethanose.messaging.payloads import Level
from support.fleet_messages import score, state

NOW_S = 1_800_000_000.0
STATES = st.sampled_from([None, "warming_up", "clear", "fault", "alcohol"])
SCORES = st.lists(
    st.tuples(
        st.sampled_from(["watch", "gait", "driving", "gaze", "other"]),
        st.none() | st.floats(0, 1),
        st.floats(0, 2 * LONGEST_VALID_S),
    )
)


def heard(cabin, **risks):
    case = Case()
    if cabin:
        case.cabin.hear_state(state(state=cabin, heartbeat_s=600.0), False, NOW_S)
    for source, risk in risks.items():
        case.hear_score(score(source=source, risk=risk, valid_s=300.0), NOW_S)
    return case


@pytest.mark.parametrize(
    ("cabin", "risks", "level", "words"),
    [
        ("alcohol", {"watch": 0.9}, "vapour_and_driver", "cabin, and the driver's watch agrees."),
        (
            "alcohol",
            {"watch": 0.5, "gait": 1},
            "vapour_and_driver",
            "and the driver's watch agree.",
        ),
        ("alcohol", {"watch": 0.1, "gait": 1}, "vapour_and_driver", "watch shows nothing."),
        ("alcohol", {}, "vapour_only", "vapour only; nothing is known about the driver."),
        ("alcohol", {"watch": 0.0}, "vapour_only", "vapour only; the driver's watch shows nothing"),
        ("clear", {"driving": 0.7}, "driver_only", "The driving points to impairment; no alcohol"),
        (None, {"gaze": 0.7}, "driver_only", "the cabin's unit is not reporting."),
        ("clear", {"watch": 0.1}, "nothing_found", "That does not mean sober."),
        ("clear", {}, "unknown", "nothing is known about the driver."),
        ("clear", {"watch": None}, "unknown", "no current score from the driver's watch."),
        ("fault", {"watch": 0.1}, "unknown", "unit has a fault"),
        ("warming_up", {"watch": 0.1}, "unknown", "warming up"),
    ],
)
def test_the_verdict_explains_itself(cabin, risks, level, words):
    judgement = heard(cabin, **risks).judge(NOW_S)
    assert judgement.level == level
    assert words in judgement.explanation
    assert [each.source for each in judgement.evidence] == ["cabin", *sorted(risks)]


def test_evidence_expires_piece_by_piece():
    case = heard("alcohol", watch=0.9)
    assert case.judge(NOW_S + 299).holds_s == 1
    stale = case.judge(NOW_S + 300)
    assert (stale.level, stale.evidence[1].finding) == (Level.VAPOUR_ONLY, "unknown")
    assert case.judge(NOW_S + 1501).level is Level.UNKNOWN
    assert len(case.judge(NOW_S + LONGEST_VALID_S).evidence) == 1


def test_the_state_of_an_offline_unit_is_no_evidence():
    case = heard("clear", watch=0.1)
    case.cabin.hear_status(b"offline", NOW_S)
    assert case.judge(NOW_S).level is Level.UNKNOWN


def test_a_score_is_judged_by_its_own_threshold_and_a_simulated_model_is_named():
    case = heard("clear")
    case.hear_score(score(risk=0.3, threshold=0.2, simulated=True), NOW_S)
    assert "watch (simulated model) points" in case.judge(NOW_S).explanation


@given(STATES, SCORES)
def test_nothing_suppresses_vapour_and_only_current_evidence_reassures(cabin, scores):
    case = heard(cabin)
    for source, risk, age_s in scores:
        case.hear_score(score(source=source, risk=risk, valid_s=1800.0), NOW_S - round(age_s))
    latest = {source: (risk, round(age_s)) for source, risk, age_s in scores}
    current = [risk for risk, age_s in latest.values() if risk is not None and age_s < 1800]
    level = case.judge(NOW_S).level
    assert level.startswith("vapour") == (cabin == "alcohol")
    assert ("driver" in level) == any(risk >= 0.5 for risk in current)
    if level is Level.NOTHING_FOUND:
        assert cabin == "clear"
        assert current
