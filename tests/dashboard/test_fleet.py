"""What the owner is told about each unit."""

import json
import re

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from ethanose.dashboard.fleet import monitor
from ethanose.dashboard.fleet.traces import MOST_WINDOWS, Traces, windows_kept
from ethanose.messaging import topics
from ethanose.messaging.payloads import Fault, Resend, Row, Sensor, decode
from support.fleet_messages import alert, at, evidence, state, summary, verdict, window, wire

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
        ("online", 5, True, "unknown"),
        ("online", HOUR_S, True, "unknown"),
        ("online", -HOUR_S, True, "unknown"),
        ("online", 5, False, "unknown"),
        ("offline", 5, True, "offline"),
        (None, 5, True, "unknown"),
        ("offline", 100 * HOUR_S, True, "overdue"),
    ],
)
def test_a_retained_clear_never_counts(desk, status, age_s, synced, expected):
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


def test_after_a_brokers_crash_a_unit_is_unknown_until_it_is_heard(desk):
    desk.hear(state("a", time=at(desk.now_s)), state("b"))
    desk.monitor.reconnected()
    desk.hear(state("a", time=at(desk.now_s)), retained=True)
    desk.status("online", "a", retained=True)
    assert (desk.state("a"), desk.state("b"), desk.unit("a")["attention"]) == (
        *("unknown", "unknown", False),
    )
    desk.wait(200)
    assert (desk.state("a"), desk.unit("a")["attention"]) == ("unknown", True)
    assert "onnected" not in desk.unit("a")["detail"]
    assert desk.state("b") == "offline"  # the broker has no status for it, and it sends nothing
    desk.hear(state("a"))
    assert desk.state("a") == "clear"


def test_a_unit_whose_windows_stop_is_soon_unknown(desk):
    desk.hear(state(telemetry_s=5.0), window())
    desk.wait(16)
    assert (desk.state(), desk.unit()["attention"]) == ("unknown", False)
    desk.hear(window(time_s=320.0))
    assert desk.state() == "clear"


@pytest.mark.parametrize("report", [state(state="fault", fault="no ADC"), state(dead={"ch3"})])
def test_a_broken_unit_needs_attention_while_parked_until_it_is_mended(desk, report):
    desk.hear(state("a-healthy"), report)
    desk.status("offline")
    desk.restart()
    desk.wait(200)
    assert [(name, each["attention"]) for name, each in desk.units().items()] == [
        *(("van-1", True), ("a-healthy", False)),
    ]
    assert re.search("Parked.*(no ADC|driver door)", desk.unit()["detail"])
    desk.hear(state(boot_id="next"))
    assert not desk.unit()["attention"]


def test_a_silent_unit_is_still_silent_after_a_restart_and_after_it_parks(desk):
    desk.hear(state())
    desk.wait(200)
    desk.restart()
    desk.status("online", retained=True)
    assert desk.state() == "silent"
    desk.status("offline")
    assert (desk.state(), desk.unit()["attention"]) == ("offline", True)


def test_two_units_with_one_id_are_reported_and_never_clear_while_one_has_vapour(desk):
    def turn(first):
        desk.hear(state(state=first, boot_id="a", journal_id="a"))
        desk.hear(state(boot_id="b", journal_id="b"))

    turn("alcohol")
    assert desk.state() == "alcohol"
    assert "Two units use this id" in desk.text("/units/van-1")
    turn("clear")
    desk.status("offline")
    assert (desk.state(), desk.unit()["attention"]) == ("shared_id", True)


def test_the_status_says_since_when_and_where(desk):
    desk.hear(state())
    desk.now_s += 30
    desk.hear(state(state="alcohol"), window(state="alcohol", strengths=(1, 1, 1, 1, 3, 1, 1)))
    desk.now_s += 10
    desk.hear(state(state="alcohol"))
    assert desk.unit()["since"] == "2027-01-15T08:00:30Z"
    assert "at the cup holder, reads 3.0 times" in desk.text("/units/van-1")
    desk.hear(state("late", "alcohol", since_s=100.0, time_s=400.0))
    assert desk.unit("late")["since"] == "2027-01-15T07:55:40Z"


def test_without_windows_a_strength_is_given_with_its_age(desk):
    desk.hear(state(state="alcohol", strength=1.7, score=2.0, heartbeat_s=300.0))
    assert "reads 1.7 times clean air." in desk.unit()["detail"]
    desk.wait(240)
    assert "read 1.7 times clean air 4 min ago." in desk.unit()["detail"]
    assert "+2.00 (4 min ago)" in desk.text("/units/van-1")


def test_missed_alerts_are_shown_and_asked_for_until_they_come(desk):
    desk.hear(state(journal_id="j", sent={"alerts": (1, 1)}), alert(journal_id="j", number=1))
    desk.hear(state(journal_id="j", sent={"alerts": (1, 2)}))
    assert desk.unit()["missed_alerts"] == 0  # the state may only have overtaken the alert
    desk.restart()
    desk.status("online")
    desk.wait(5)
    assert desk.unit()["missed_alerts"] == 1
    assert "1 alert did not arrive" in desk.text("/units/van-1")
    ((topic, request, _),) = desk.published
    assert (topic, decode(Resend, request).numbers) == (topics.resend("van-1"), (2,))
    desk.hear(alert(exposure="e2", journal_id="j", number=2))
    assert desk.unit()["missed_alerts"] == 0


def test_alerts_that_are_lost_for_good_need_attention_until_someone_gives_them_up(desk):
    desk.hear(state(journal_id="j"), state(journal_id="j", sent={"alerts": (3, 2)}))
    assert (desk.unit()["missed_alerts"], desk.unit()["attention"]) == (2, True)
    desk.post("dismiss-gap", unit="van-1")
    desk.restart()
    desk.tick()
    assert not desk.unit()["attention"]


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


def test_a_removed_unit_stays_removed_and_leaves_nothing_behind(desk):
    name, wiped = "sold-van", {topic("sold-van") for topic in (topics.state, topics.status)}
    desk.hear(state(name, "alcohol", exposure_id="e1"), alert(name), evidence(name), summary(name))
    desk.acknowledge(name, note="secret")
    desk.post("remove-unit", unit=name)
    desk.tick()
    assert wiped < {topic for topic, *rest in desk.published if rest == [b"", True]}
    desk.restart()
    desk.published.clear()
    desk.hear(state(name, boot_id="other"), retained=True)
    desk.hear(verdict(name), window(name), state(name), alert(name), evidence(name, "e2"))
    desk.status("offline", name)
    assert wiped < {topic for topic, _, _ in desk.published}
    assert (desk.units(), desk.exposures()) == ({}, [])
    assert desk.web.get(f"/units/{name}").status_code == 404
    assert not desk.on_disk(name)


@pytest.mark.parametrize("news", [state(boot_id="next"), alert(exposure="e2")])
def test_a_removed_unit_returns_with_a_new_drive_or_alert_and_not_as_parked(desk, news):
    desk.hear(state())
    desk.post("remove-unit", unit="van-1")
    desk.hear(news)
    assert desk.state() in ("clear", "unknown")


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
    rows = tuple(Row(at_s, (one,) * count, strengths=(other,) * count) for at_s in (0, 300, 1e10))
    desk.hear(
        state(state="alcohol", sensors=sensors, strength=one, score=other, **sent),
        window(state="alcohol", score=one, temperature_c=other, **lists, **sent),
        alert(exposure=sent["boot_id"], peak=one, strongest=(text,), duration_s=1e10, **sent),
        evidence(exposure=sent["boot_id"], sensors=sensors, rows=rows, **sent),
        summary(**sent),
    )
    assert desk.monitor.dropped == 0
    for address in (
        *("/", "/alerts", "/alerts.csv", "/api/units", "/upkeep", "/units/van-1/drives"),
        f"/units/van-1/exposures/{sent['boot_id']}",
    ):
        assert desk.web.get(address).status_code == 200
    assert not re.search(r"\b(NaN|Infinity)\b", desk.web.get("/units/van-1").text)


def test_traces_are_bounded_and_start_afresh_with_each_drive():
    traces = Traces()
    for index in range(1000):
        traces.add(window(time_s=5.0 * index, score=None if index == 999 else index))
    plots = traces.plots()
    assert len(plots["minutes"]) == MOST_WINDOWS
    assert plots["lines"][0]["value"][-2:] == [998, None]
    assert plots["lines"][7]["reference"][-1] == pytest.approx(200.25, abs=0.06)
    json.dumps(plots, allow_nan=False)
    traces.add(window(boot_id="next", time_s=5.0))
    assert traces.plots()["minutes"] == [0]


def test_a_large_fleet_keeps_shorter_traces():
    traces = Traces()
    for index in range(200):
        traces.add(window(time_s=5.0 * index), windows_kept(5 if index < 199 else 50_000))
    assert len(traces.plots()["minutes"]) == 30
