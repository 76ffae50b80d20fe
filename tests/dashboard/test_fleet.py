"""What the owner is told about each unit."""

import json
import re

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from ethanose.dashboard.fleet import monitor
from ethanose.dashboard.fleet.traces import KEPT_NUMBERS, Traces
from ethanose.messaging.payloads import Fault, Sensor
from support.fleet_messages import alert, at, state, verdict, window, wire

HOUR_S = 3600


def test_units_that_need_attention_come_first(desk):
    desk.hear(state("van-10"), state("van-2"), state("a-parked"), state("b-warm", "warming_up"))
    desk.hear(state("x-fault", "fault"), state("y-alerted"), state("z-vapour", "alcohol"))
    desk.hear(state("w-dead", dead={"ch3"}), alert("y-alerted"))
    desk.status("offline", "a-parked")
    assert [(name, entry["attention"]) for name, entry in desk.units().items()] == [
        *((name, True) for name in ("z-vapour", "y-alerted", "x-fault", "w-dead")),
        *((name, False) for name in ("b-warm", "van-2", "van-10", "a-parked")),
    ]


def test_a_parked_car_is_flagged_only_once_it_is_overdue(desk):
    desk.hear(state())
    desk.status("offline")
    desk.now_s += 63 * HOUR_S  # from Friday evening to Monday morning
    assert (desk.state(), desk.units()["van-1"]["attention"]) == ("offline", False)
    desk.restart()
    desk.now_s += 10 * HOUR_S
    assert desk.state() == "overdue"
    assert desk.units()["van-1"]["last_seen"] == "2027-01-15T08:00:00Z"
    desk.post("settings", overdue_hours=100)
    assert desk.state() == "offline"


def test_a_unit_that_stops_reporting_turns_silent_and_recovers(desk):
    desk.status("online")
    desk.hear(state(heartbeat_s=10.0))
    desk.now_s += 20
    assert desk.state() == "clear"
    desk.now_s += 10
    assert desk.state() == "silent"
    desk.hear(state())
    assert desk.state() == "clear"


@pytest.mark.parametrize(
    ("status", "age_s", "synced", "expected"),
    [
        ("online", 5, True, "clear"),
        ("online", HOUR_S, True, "unknown"),
        ("online", -HOUR_S, True, "unknown"),
        ("online", 5, False, "unknown"),
        ("offline", 5, True, "offline"),
        (None, 5, True, "offline"),
        ("offline", 100 * HOUR_S, True, "overdue"),
    ],
)
def test_a_retained_clear_counts_only_if_online_and_recent(desk, status, age_s, synced, expected):
    desk.hear(state(time=at(desk.now_s - age_s), clock_synced=synced), retained=True)
    if status:
        desk.status(status, retained=True)
    assert desk.state() == expected


def test_an_undated_retained_state_may_warn_at_once_but_reassures_only_with_a_window(desk):
    for unit in "clear", "alcohol":
        desk.hear(state(unit, unit, clock_synced=False), retained=True)
        desk.status("online", unit, retained=True)
    assert (desk.state("clear"), desk.state("alcohol")) == ("unknown", "alcohol")
    desk.hear(window("clear"))
    assert desk.state("clear") == "clear"


def test_without_the_broker_nothing_looks_clear(desk):
    desk.hear(state(), window(), verdict(level="nothing_found", explanation="All is well."))
    desk.broker_problem = "the connection was lost"
    assert desk.state() == "unknown"
    page = desk.web.get("/units/van-1").text
    assert "the connection was lost" in page
    assert "All is well." not in page
    assert "1.0×</text>" not in page  # noqa: RUF001


def test_a_unit_that_left_while_the_broker_was_down_is_offline(desk):
    desk.hear(state())
    desk.monitor.reconnected()
    assert desk.state() == "offline"


def test_the_strength_shown_is_the_newest_heard(desk):
    desk.hear(state(state="alcohol", strength=1.7), window(state="alcohol", strengths=(3.9,) * 7))
    assert "3.9 times" in desk.units()["van-1"]["detail"]
    desk.hear(state(state="alcohol", strength=2.2, seq=9))
    assert "2.2 times" in desk.units()["van-1"]["detail"]


def test_unplugging_a_unit_does_not_hide_its_vapour(desk):
    desk.hear(state(state="alcohol"), alert())
    desk.status("offline")
    assert desk.units()["van-1"]["attention"]
    assert "last report was alcohol vapour" in desk.units()["van-1"]["detail"]


def test_a_broken_part_is_named_and_never_looks_clear(desk):
    desk.hear(state("a", dead={"ch4"}), state("b", faults=(Fault("journal", "disk full"),)))
    assert desk.state("a") == desk.state("b") == "degraded"
    assert "cup holder" in desk.units()["a"]["detail"]
    assert "disk full" in desk.units()["b"]["detail"]


def test_a_verdict_is_shown_until_it_expires(desk):
    desk.hear(state(heartbeat_s=600.0), verdict(valid_s=60.0))
    assert desk.units()["van-1"]["attention"]
    for address in "/", "/units/van-1":
        assert "The watch says so." in desk.web.get(address).text
    desk.now_s += 61
    assert desk.units()["van-1"]["verdict"] is None


def test_a_reassuring_verdict_does_not_hide_vapour(desk):
    desk.hear(state(state="alcohol"), verdict(level="nothing_found"))
    assert (desk.state(), desk.units()["van-1"]["verdict"]) == ("alcohol", None)


def test_search_filters_and_pages_reach_every_unit(desk):
    desk.hear(*(state(f"van-{n}", "fault" if n == 7 else "clear") for n in range(120)))

    def listed(query):
        return re.findall(r'id="unit-(.*?)"', desk.web.get(f"/?{query}").text)

    assert len({name for page in range(3) for name in listed(f"page={page}")}) == 120
    assert listed("search=+VAN-119") == ["van-119"]
    assert listed("show=attention") == listed("show=fault") == ["van-7"]
    assert listed("page=-1") == listed("page=" + "9" * 30) == listed("")


def test_a_removed_unit_stays_away_until_it_reports_again(desk):
    desk.hear(state(), alert())
    desk.post("remove-unit", unit="van-1")
    desk.restart()
    desk.hear(state(), retained=True)
    assert (desk.units(), desk.exposures()) == ({}, [])
    assert desk.web.get("/units/van-1").status_code == 404
    desk.hear(state())
    assert desk.state() == "clear"


def test_malformed_and_oversized_messages_are_counted_and_dropped(desk):
    topic, good = wire(alert())
    bad = [
        (topic, b"\xff\xfe"),
        (topic, b"[" * 10_000),
        (topic, good[:-1]),
        (topic, good + b" " * 20_000),
        (topic, good.replace(b'"version":1', b'"version":2')),
        ("ethanose/van-2/alerts", good),
        ("ethanose/<script>/alerts", good),
        ("ethanose/van-1/status", b"asleep"),
        ("ethanose/van-1/state", b'{"state": "clear"}'),
    ]
    for message in bad:
        desk.monitor.receive(*message, False)
    assert (desk.units(), desk.exposures()) == ({}, [])
    assert f"{len(bad)} malformed messages dropped" in desk.web.get("/").text


def test_past_the_limit_on_units_an_alert_is_still_kept(desk, monkeypatch):
    monkeypatch.setattr(monitor, "MOST_UNITS", 1)
    desk.hear(state("a"), state("b"), alert("b"))
    assert list(desk.units()) == ["a"]
    assert [exposure.unit for exposure in desk.exposures()] == ["b"]


numbers = st.none() | st.floats(allow_nan=False, allow_infinity=False)


@settings(suppress_health_check=[HealthCheck.function_scoped_fixture], max_examples=25)
@given(numbers, numbers, st.datetimes(), st.text(max_size=5), st.integers(0, 9))
def test_no_valid_message_breaks_a_page(desk, one, other, time, text, count):
    desk.now_s += 1
    sent = {"time": time.replace(tzinfo=at(0).tzinfo), "boot_id": str(int(desk.now_s))}
    sensors = (Sensor(text, text, "ok", one, other),) * count
    lists = {"sensors": (text,) * count, "health": ("ok",) * count, "readings": (one,) * count}
    lists |= {"baselines": (other,) * count, "strengths": (one,) * count}
    desk.hear(
        state(state="alcohol", sensors=sensors, strength=one, score=other, **sent),
        window(state="alcohol", score=one, temperature_c=other, **lists, **sent),
        alert(exposure=sent["boot_id"], peak=one, strongest=(text,), duration_s=1e10, **sent),
    )
    assert desk.monitor.dropped == 0
    for address in "/", "/alerts.csv", "/api/units":
        assert desk.web.get(address).status_code == 200
    assert not re.search(r"\b(NaN|Infinity)\b", desk.web.get("/units/van-1").text)


def test_traces_are_bounded_and_start_afresh_with_each_drive():
    traces = Traces()
    for index in range(1000):
        traces.add(window(time_s=5.0 * index, score=None if index == 999 else index))
    plots = traces.plots()
    assert len(plots["minutes"]) == KEPT_NUMBERS // 16
    assert plots["lines"][0]["value"][-2:] == [998, None]
    assert plots["lines"][7]["reference"][-1] == pytest.approx(200.25, abs=0.06)
    json.dumps(plots, allow_nan=False)
    traces.add(window(boot_id="next", time_s=5.0))
    assert traces.plots()["minutes"] == [0]
