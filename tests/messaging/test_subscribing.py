"""What a subscriber can tell from a unit's messages: its presence, gaps, and whole recordings."""

import msgspec
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from ethanose.errors import EthanoseError
from ethanose.messaging import parts
from ethanose.messaging.gaps import ASK_EVERY_S, OVERTAKEN_S, Gaps
from ethanose.messaging.payloads import RESENDABLE, EvidencePart, Row, decode, encode
from ethanose.messaging.presence import Presence
from support.fleet_messages import alert, at, evidence, recording_part, state, window

NOW_S = 1.8e9


def online(**how):
    presence = Presence(**how)
    presence.hear_status(b"online", NOW_S)
    return presence


def test_a_retained_clear_counts_only_once_the_unit_itself_is_heard():
    presence = online()
    presence.hear_state(state(time=at(NOW_S - 1)), True, NOW_S)
    assert presence.state(NOW_S) is None
    presence.hear_window(window(), NOW_S + 1)
    assert presence.state(NOW_S + 1) == "clear"
    presence.reconnected()
    presence.hear_status(b"online", NOW_S + 2)
    presence.hear_state(presence.report, True, NOW_S + 2)
    assert presence.state(NOW_S + 2) is None


def test_a_retained_alcohol_counts_at_once():
    presence = online()
    presence.hear_state(state(state="alcohol", clock_synced=False), True, NOW_S)
    assert (presence.state(NOW_S), presence.state(NOW_S + 151)) == ("alcohol", None)


@pytest.mark.parametrize(
    ("hears_windows", "telemetry_s", "clear_for_s"),
    [(True, 5, 15), (True, None, 150), (False, 5, 150)],
)
def test_a_unit_that_is_cut_off_is_soon_not_clear(hears_windows, telemetry_s, clear_for_s):
    presence = online(hears_windows=hears_windows)
    presence.hear_state(state(telemetry_s=telemetry_s), False, NOW_S)
    assert presence.state(NOW_S + clear_for_s) == "clear"
    assert presence.state(NOW_S + clear_for_s + 1) is None


@pytest.mark.parametrize(
    ("heard", "shared"),
    [
        ([("a", "j1"), ("b", "j1")], False),  # a restart
        ([("a", None), ("b", "j1")], False),  # an upgrade from 0.1.0
        ([("a", "j1"), ("a", "j2")], False),  # a damaged journal was replaced
        ([("a", "j1"), ("b", "j2")], True),
        ([("a", None), ("b", None), ("a", None)], True),
    ],
)
def test_two_units_with_one_id_are_told_from_one_that_restarts(heard, shared):
    presence = online()
    for boot_id, journal_id in heard:
        presence.hear_state(state(boot_id=boot_id, journal_id=journal_id), False, NOW_S)
    assert bool(presence.other_unit(NOW_S)) is shared
    assert presence.state(NOW_S) == (None if shared else "clear")
    presence.hear_state(presence.report, False, NOW_S + 151)
    assert presence.state(NOW_S + 151) == "clear"


def test_alcohol_in_either_of_two_units_with_one_id_shows():
    presence = online()
    presence.hear_state(state(state="alcohol", boot_id="a", journal_id="j1"), False, NOW_S)
    presence.hear_status(b"offline", NOW_S)
    presence.hear_state(state(boot_id="b", journal_id="j2"), False, NOW_S)
    assert presence.state(NOW_S) == "alcohol"
    presence.hear_status(b"online", NOW_S)
    assert presence.state(NOW_S + 4) == "clear"  # the first never came back: it had a new card
    presence.hear_window(window(state="alcohol", boot_id="a"), NOW_S + 5)
    assert presence.state(NOW_S + 100) == "alcohol"


def having_sent(first, last):
    return state(journal_id="j", sent={"alerts": (first, last)})


@given(st.integers(1, 30), st.lists(st.integers(1, 30)))
def test_exactly_the_alerts_that_did_not_arrive_are_asked_for(last, arrived):
    gaps, arrived = Gaps(), [number for number in arrived if number <= last]
    for number in arrived:
        gaps.hear(alert(journal_id="j", number=number))
    gaps.hear_state(told := having_sent(1, last))
    gaps = msgspec.json.decode(encode(gaps), type=Gaps)
    assert gaps.requests(told, 0) == []
    asked = [number for each in gaps.requests(told, OVERTAKEN_S) for number in each.numbers]
    assert asked == sorted(set(range(1, last + 1)) - set(arrived))
    assert gaps.missing() == len(asked) and gaps.requests(told, OVERTAKEN_S + 1) == []
    assert bool(gaps.requests(told, OVERTAKEN_S + ASK_EVERY_S)) is bool(asked)


def test_what_the_unit_no_longer_has_is_lost_unless_it_was_before_this_subscriber():
    gaps = Gaps()
    gaps.hear_state(having_sent(8, 10))
    assert (gaps.missing(), gaps.lost()) == (3, 0)
    gaps.hear_state(having_sent(10, 10))
    assert (gaps.missing(), gaps.lost(), gaps.missing("evidence")) == (1, 2, 0)
    gaps.hear_state(having_sent(10, 10**15))
    assert (gaps.missing(), gaps.missing() + gaps.lost()) == (RESENDABLE, 10**15 - 7)
    gaps.dismiss()
    assert (gaps.missing(), gaps.lost()) == (0, 0)


@pytest.mark.parametrize("make", [evidence, recording_part])
def test_parts_join_in_any_order_and_are_complete_only_with_all(make):
    first, second, third = (make(part=part, last=part == 2) for part in range(3))
    some = [], [first, second], [first, third], [second, third]
    assert not any(map(parts.complete, some)) and parts.complete([third, first, second, first])
    joined = parts.join([third, first, second, first])
    assert len(joined.samples) == 3 * len(first.rows) and all(np.diff(joined.samples.time_s) > 0)
    assert (joined.unit_id, joined.sensors[4], joined.samples.supply_v) == ("van-1", "ch4", None)


def test_a_row_that_does_not_fit_the_sensors_is_refused():
    sent = msgspec.to_builtins(evidence()) | {"rows": [Row(1.0, (1.0,))]}
    with pytest.raises(EthanoseError, match="one entry for each"):
        decode(EvidencePart, encode(sent))
