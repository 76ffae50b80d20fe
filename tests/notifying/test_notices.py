"""Which events a person hears of, and what the words say."""

import time
from datetime import UTC, datetime

import pytest

from ethanose.detection import Course
from ethanose.notifying import notices
from support.fleet_messages import alert, state

NOON = datetime(2027, 1, 4, 12, tzinfo=UTC)


@pytest.fixture
def in_new_york(monkeypatch):
    with monkeypatch.context() as patch:
        patch.setenv("TZ", "EST5")
        time.tzset()
        yield
    time.tzset()


@pytest.mark.parametrize(
    ("changes", "by_default", "with_every_raised"),
    [
        ({"kind": "raised"}, None, "e1 raised"),
        ({"kind": "sustained"}, "e1 lasting", "e1 lasting"),
        ({"kind": "cleared", "reason": "faded"}, None, None),
        ({"kind": "cleared", "reason": "interrupted"}, "e1 cut off", "e1 cut off"),
        ({"kind": "cleared", "reason": "interrupted", "course": Course.BURST}, None, None),
        ({"kind": "cleared", "course": Course.LASTING}, "e1 lasting", "e1 lasting"),
        ({"kind": "raised", "test": True}, "e1 raised", "e1 raised"),
    ],
)
def test_which_alerts_are_told(changes, by_default, with_every_raised):
    told = [notices.of_alert(alert(**changes), every_raised) for every_raised in (False, True)]
    assert [each and each.event for each in told] == [by_default, with_every_raised]


def test_a_notice_says_which_car_when_how_strong_and_where(in_new_york):
    notice = notices.of_alert(alert(kind="sustained", time=NOON, duration_s=425.0), False)
    assert notice.title == "Lasting alcohol vapour in van-1"
    assert notice.body.startswith(
        "Mon 04 Jan 2027 at 07:00 EST: up to 3.0 times clean air, strongest at the cup holder, "
        "for 7 min by then."
    )
    assert notice.urgent


def test_what_is_not_known_is_not_made_up():
    unknown = alert(kind="sustained", time=NOON, clock_synced=False, peak=None, strongest=())
    body = notices.of_alert(unknown, False).body
    assert body.startswith("Time unknown, as the unit's clock was not set: strength unknown.")


def test_a_broken_clock_does_not_stop_a_notice(in_new_york):
    assert notices.of_alert(alert(time=datetime.min.replace(tzinfo=UTC)), True)


def test_mocks_and_tests_are_marked():
    assert notices.of_alert(alert(simulated=True), True).title.endswith("(simulated)")
    assert notices.of_alert(alert(test=True), True).title.endswith("(during a test)")
    assert notices.of_blindness(state(state="fault", simulated=True)).title.endswith("(simulated)")


def test_text_from_a_unit_stays_on_its_line_and_short():
    notice = notices.of_blindness(state(state="fault", fault="no\r\nsensors " + "x" * 5000))
    assert "no sensors" in notice.body
    assert len(notice.body) < 300
