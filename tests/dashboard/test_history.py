"""Alerts: kept, merged, acknowledged, exported and erased."""

import csv

import pytest
from hypothesis import given
from hypothesis import strategies as st

from ethanose.dashboard.history.export import cell, utc
from ethanose.dashboard.store import erasing, exposures
from ethanose.dashboard.wording import span
from support.fleet_messages import alert, at, evidence, recording_part, state, summary, window

DAY_S = 86_400


def exported(desk, query=""):
    return desk.table(f"/alerts.csv?{query}")


def test_repeats_are_merged_by_id_across_a_restart(desk):
    desk.hear(alert(kind="cleared", duration_s=600.0, reason="faded"), alert(), alert())
    desk.restart()
    desk.hear(alert())
    assert [row["kind"] for row in exported(desk)] == ["raised", "cleared"]
    assert "Faded after 10 min" in desk.web.get("/alerts").text


def test_one_car_cannot_use_up_the_ids_of_another(desk):
    desk.hear(alert("van-1"), alert("van-2"))
    assert len(desk.exposures()) == 2


def test_a_late_alert_is_listed_at_the_time_it_happened(desk):
    desk.hear(alert(exposure="today", time=at(desk.now_s)))
    desk.hear(alert(exposure="late", time=at(desk.now_s - 3 * DAY_S)))
    assert [exposure.id for exposure in desk.exposures()] == ["today", "late"]
    assert exported(desk)[0]["time_utc"] == "2027-01-12T08:00:00Z"
    assert '<time datetime="2027-01-12T08:00:00Z">' in desk.web.get("/alerts").text


def test_the_time_is_unknown_until_the_units_clock_is_set(desk):
    desk.hear(alert(time=at(desk.now_s - 99 * DAY_S), clock_synced=False))
    assert "time unknown" in desk.web.get("/alerts").text
    assert exported(desk)[0]["time_utc"] == "time unknown"
    desk.hear(alert(kind="cleared", time=at(desk.now_s), duration_s=600.0))
    assert desk.exposures()[0].began_s == desk.now_s - 600


def test_an_unknown_time_is_shown_with_what_is_known_of_it(desk):
    desk.hear(alert(clock_synced=False, not_before=at(desk.now_s - DAY_S)))
    assert "time unknown, but after 2027-01-14T08:00:00Z" in desk.text("/alerts")


def test_an_acknowledged_alert_asks_again_only_if_the_vapour_stays(desk):
    desk.hear(alert())
    assert desk.acknowledge(note="Hand gel?").is_success
    desk.hear(alert())
    assert desk.store.waiting() == {}
    desk.hear(alert(kind="sustained"))
    assert desk.store.waiting() == {"van-1": 1}
    desk.acknowledge(note="Phoned the driver", outcome="drink")
    desk.acknowledge(note="Me too")
    desk.hear(alert(kind="cleared"))
    desk.restart()
    assert (desk.store.waiting(), desk.exposure()["outcome"]) == ({}, "drink")
    assert exported(desk)[0]["note"] == "Hand gel?\nPhoned the driver\nMe too"


@pytest.mark.parametrize("action", ["acknowledge", "delete"])
def test_vapour_that_stays_while_a_dialog_is_open_is_not_swallowed(desk, action):
    desk.hear(alert(), alert(kind="sustained"))
    answer = desk.post(action, unit="van-1", exposure="e1", stage=1)
    assert "vapour" in answer.text
    assert desk.store.waiting() == {"van-1": 1}


def test_a_burst_asks_for_no_acknowledgement_unless_it_turns_out_to_last(desk):
    desk.hear(alert(), alert(exposure="e0"), alert(exposure="e0", kind="cleared", course="burst"))
    assert desk.store.waiting() == {"van-1": 1}
    desk.hear(state(state="alcohol", exposure_id="e1", course="burst", time_s=400.0))
    assert desk.store.waiting() == {}
    desk.hear(alert(kind="sustained", course="lasting", time_s=600.0))
    assert desk.store.waiting() == {"van-1": 1}


def test_a_test_is_listed_and_needs_no_acknowledgement(desk):
    desk.hear(alert(test=True))
    assert "Test, up to" in desk.text("/alerts")
    assert desk.store.waiting() == {}


def test_a_deleted_alert_is_erased_whole_and_does_not_come_back_as_a_repeat(desk):
    open_ = {"state": "alcohol", "exposure_id": "secret"}
    messages = [
        *(alert(exposure="secret"), state(**open_), window(**open_), recording_part()),
        *(evidence(exposure="secret", last=False), summary(open_exposure_id="secret")),
    ]
    desk.hear(*messages)
    desk.acknowledge(exposure="secret", note="secret note")
    desk.post("delete", unit="van-1", exposure="secret")
    assert (desk.on_disk("secret"), desk.rows("parts")) == (False, 0)
    desk.restart()
    desk.hear(*messages, alert(kind="cleared", exposure="secret"))
    assert (desk.exposures(), desk.rows("parts"), desk.drives()[0]["concerns"]) == ([], 0, [])
    assert desk.acknowledge(exposure="secret").status_code == 404


def test_deleting_an_alert_does_not_hide_that_its_vapour_stays(desk):
    desk.hear(alert())
    desk.post("delete", unit="van-1", exposure="e1")
    desk.hear(alert(kind="sustained"), alert(kind="cleared"))
    assert [row["kind"] for row in exported(desk)] == ["sustained", "cleared"]


def test_alerts_are_kept_until_the_owner_sets_a_period(desk):
    desk.hear(alert(exposure="old"))
    desk.now_s += 4000 * DAY_S
    desk.hear(alert(exposure="late", time=at(desk.now_s - 40 * DAY_S)))
    desk.restart()
    assert len(desk.exposures()) == 2
    desk.post("settings", retention_days=30)
    desk.hear(alert(exposure="old"))
    assert [exposure.id for exposure in desk.exposures()] == ["late"]
    desk.restart()
    desk.wait(31 * DAY_S)
    assert desk.exposures() == []


def test_retention_covers_curves_drives_and_the_record_day_by_day(desk, monkeypatch):
    monkeypatch.setattr(erasing, "BATCH", 1)
    desk.post("settings", retention_days=3)
    for day in range(8):
        drive = {"boot_id": f"day{day}"}
        desk.hear(alert(exposure=f"e{day}", **drive), evidence(exposure=f"e{day}", **drive))
        desk.hear(summary(**drive), recording_part(boot_id=f"clean{day}"))
        desk.hear(evidence(exposure=f"no-alert-{day}"))
        desk.acknowledge(exposure=f"e{day}", note=f"note of day {day}")
        desk.wait(DAY_S + 1)
    for _ in range(30):  # a tick erases only for so long, however slow the machine
        desk.tick()
    assert [exposure.id for exposure in desk.exposures()] == ["e7", "e6"]
    assert [desk.rows(table) for table in ("notes", "drives", "activity", "parts")] == [2, 2, 2, 6]
    assert (desk.on_disk("note of day 5"), desk.on_disk("day5")) == (False, False)


def test_one_setting_is_saved_alone_and_erasing_is_asked_about(desk):
    desk.hear(alert(), alert(exposure="e2"), summary())
    desk.wait(5 * DAY_S)
    desk.post("settings", retention_days=30)
    desk.post("settings", overdue_hours=24)
    asked = desk.post("settings", retention_days=3, erase_at_most=0)
    assert (asked.status_code, asked.headers["x-would-erase"]) == (409, "3")
    assert "erases 2 alerts and 1 drive" in asked.text
    assert (desk.store.settings.retention_days, len(desk.exposures())) == (30, 2)
    desk.post("settings", retention_days=3, erase_at_most=3)
    assert (desk.store.settings.overdue_hours, desk.exposures()) == (24, [])


@pytest.mark.parametrize("days", [0, -1, 1.5, "30", 10**9])
def test_a_senseless_retention_period_deletes_nothing(desk, days):
    desk.hear(alert())
    desk.now_s += 99 * DAY_S
    assert desk.post("settings", retention_days=days).status_code == 400
    assert len(desk.exposures()) == 1


def test_the_export_holds_every_alert_that_the_search_finds(desk, monkeypatch):
    monkeypatch.setattr(exposures, "BATCH", 4)
    desk.hear(*(alert(f"van-{n % 2}", exposure=f"e{n}", time=at(desk.now_s)) for n in range(11)))
    desk.post("acknowledge", unit="van-1", exposure="e3", note='Zoë said "100%",\nthen left')
    assert len(exported(desk)) == 11
    assert len(exported(desk, "search=VAN-1&show=waiting")) == 4
    assert [row["note"] for row in exported(desk, "search=%25")] == ['Zoë said "100%",\nthen left']


def test_an_export_for_one_unit_holds_no_other_in_whatever_case_it_is_typed(desk):
    desk.hear(alert("van-1"), alert("van-10"))
    for typed in "van-1", "Van-1":
        assert [row["unit"] for row in exported(desk, f"search={typed}")] == ["van-1"]
    assert "2 alerts match" in desk.text("/alerts?search=VAN")


@pytest.mark.parametrize(
    ("note", "typed"),
    [("Ölçüm İyi", "öLÇÜM iyi"), ("ПИВО", "пиво"), ("Straße", "STRASSE"), ("cafe\u0301", "CAFÉ")],
)
def test_search_ignores_case_in_any_script_and_counts_its_matches(desk, note, typed):
    desk.hear(alert(), alert(exposure="e2"))
    desk.acknowledge(note=note)
    assert "1 alert matches" in desk.text(f"/alerts?search={typed}")


def test_names_and_notes_stay_text_in_a_spreadsheet_and_their_insides_are_left_alone(desk):
    desk.hear(alert("-1-1", strongest=("@SUM(A1)",)), alert("007", peak=None))
    desk.acknowledge("-1-1", note="=1+1; -5 outside\n- phoned\n+44 20")
    rows = {row["unit"]: row for row in exported(desk)}
    assert set(rows) == {"'-1-1", "'007"}
    assert rows["'-1-1"]["note"] == "'=1+1; -5 outside\n- phoned\n+44 20"
    assert (rows["'-1-1"]["strongest"], rows["'-1-1"]["peak"]) == ("'@SUM(A1)", "3.0")
    assert rows["'007"]["peak"] == ""


@given(st.text(' =+-@;,\t\r\n"a1'))
def test_a_cell_reads_back_as_its_text_and_never_starts_a_formula(text):
    ((read, _),) = csv.reader([f"{cell(text)},next"])
    assert read in (text, f"'{text}")
    assert not read.lstrip(' "\t\r\n').startswith(("=", "+", "-", "@"))


@given(st.integers(0, 4_000_000_000))
def test_times_are_written_as_the_standard_library_writes_them(time_s):
    assert utc(time_s + 0.9) == at(time_s).strftime("%Y-%m-%dT%H:%M:%SZ")


def test_lengths_of_time_are_never_rounded_up():
    spans = [span(60 * minutes) for minutes in (1.5, 43.9, 60, 93, 4319)]
    assert spans == ["90 s", "43 min", "1 h", "1 h 33 min", "2 days"]
