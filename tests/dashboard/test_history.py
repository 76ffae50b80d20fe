"""Alerts: kept, merged, acknowledged, exported and erased."""

import csv
import io
import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from ethanose.dashboard.history.export import as_text
from ethanose.dashboard.store import database as store_module
from ethanose.dashboard.store.database import FILE_NAME, Settings, Store
from ethanose.errors import EthanoseError
from support.fleet_messages import alert, at

DAY_S = 86_400


def exported(desk, query=""):
    text = desk.web.get(f"/alerts.csv?{query}").content.decode("utf-8-sig")
    return list(csv.DictReader(io.StringIO(text, newline="")))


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


def test_an_acknowledged_alert_asks_again_only_if_the_vapour_stays(desk):
    desk.hear(alert())
    assert desk.post("acknowledge", unit="van-1", exposure="e1", note="Hand gel?").is_success
    desk.hear(alert())
    assert desk.store.waiting() == {}
    desk.hear(alert(kind="sustained"))
    assert desk.store.waiting() == {"van-1": 1}
    assert desk.exposures()[0].note == "Hand gel?"
    desk.post("acknowledge", unit="van-1", exposure="e1", note="Phoned the driver")
    desk.hear(alert(kind="cleared"))
    desk.restart()
    assert (desk.store.waiting(), desk.exposures()[0].note) == ({}, "Phoned the driver")


def test_a_swab_test_is_listed_and_needs_no_acknowledgement(desk):
    desk.hear(alert(test=True))
    assert "Swab test" in desk.web.get("/alerts").text
    assert desk.store.waiting() == {}


def test_a_deleted_alert_is_erased_and_does_not_come_back_as_a_repeat(desk):
    desk.hear(alert(exposure="secret-exposure"))
    desk.post("acknowledge", unit="van-1", exposure="secret-exposure", note="secret note")
    desk.post("delete", unit="van-1", exposure="secret-exposure")
    assert not any(b"secret" in file.read_bytes() for file in desk.folder.iterdir())
    desk.restart()
    desk.hear(alert(exposure="secret-exposure"), alert(kind="cleared", exposure="secret-exposure"))
    assert desk.exposures() == []
    assert desk.post("acknowledge", unit="van-1", exposure="secret-exposure").status_code == 404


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
    desk.now_s += 31 * DAY_S
    desk.monitor.tidy()
    assert desk.exposures() == []


@pytest.mark.parametrize("days", [0, -1, 1.5, "30", 10**9])
def test_a_senseless_retention_period_deletes_nothing(desk, days):
    desk.hear(alert())
    desk.now_s += 99 * DAY_S
    assert desk.post("settings", retention_days=days).status_code == 400
    assert len(desk.exposures()) == 1


def test_the_export_holds_every_alert_that_the_search_finds(desk, monkeypatch):
    monkeypatch.setattr(store_module, "_BATCH", 4)
    desk.hear(*(alert(f"van-{n % 2}", exposure=f"e{n}", time=at(desk.now_s)) for n in range(11)))
    desk.post("acknowledge", unit="van-1", exposure="e3", note='Zoë said "100%",\nthen left')
    assert len(exported(desk)) == 11
    assert len(exported(desk, "search=VAN-1&show=waiting")) == 4
    assert [row["note"] for row in exported(desk, "search=%25")] == ['Zoë said "100%",\nthen left']


def test_an_export_for_one_unit_holds_no_other(desk):
    desk.hear(alert("van-1"), alert("van-10"))
    assert [row["unit"] for row in exported(desk, "search=van-1")] == ["van-1"]


def test_names_and_notes_stay_text_in_a_spreadsheet(desk):
    desk.hear(alert("-1-1", strongest=("@SUM(A1)",)), alert("007"))
    desk.post("acknowledge", unit="-1-1", exposure="e1", note="=1+1;=2+2")
    rows = {row["unit"]: row for row in exported(desk)}
    assert set(rows) == {"'-1-1", "'007"}
    assert (rows["'-1-1"]["note"], rows["'-1-1"]["strongest"]) == ("'=1+1;'=2+2", "'@SUM(A1)")


@given(st.text(' =+-@;\t\r\n"a1'))
def test_no_piece_of_a_cell_starts_a_formula(text):
    safe = as_text(text)
    assert safe.replace("'", "") == text
    for line in safe.replace(";", "\n").replace("\t", "\n").splitlines():
        assert not line.lstrip(' "').startswith(("=", "+", "-", "@"))


def test_a_store_of_version_1_opens_whole(tmp_path):
    shutil.copy(Path(__file__).with_name("store-v1.sqlite"), tmp_path / FILE_NAME)
    with closing(Store(tmp_path)) as store:
        store.add(alert("van-2", exposure="deleted"), 1_800_000_000)
        unknown, whole = store.newest(10)
        assert [each.alert.kind for each in whole.alerts] == ["raised", "sustained", "cleared"]
        assert (whole.began_s, whole.peak, whole.places[0]) == (1_799_990_000, 3.0, "cup holder")
        assert (whole.note, whole.acknowledged_s) == ("Zoë phoned the driver", 1_800_000_060)
        assert (unknown.began_s, store.waiting()) == (None, {"van-2": 1})
        assert store.settings == Settings(retention_days=365, overdue_hours=48)
        assert store.last_seen() == {"van-1": 1_800_000_000, "van-2": None}
        assert store.was_removed("sold")
        assert store.client_id.startswith("dashboard")


def test_a_newer_foreign_or_damaged_store_is_refused_and_left_alone(tmp_path):
    path = tmp_path / FILE_NAME

    def refused(why):
        before = path.read_bytes()
        with pytest.raises(EthanoseError, match=f"{FILE_NAME}: .*{why}"):
            Store(tmp_path)
        assert path.read_bytes() == before

    Store(tmp_path).close()
    for pragma, why in ("user_version = 2", "newer"), ("application_id = 0", "not a dashboard"):
        with closing(sqlite3.connect(path)) as db:
            db.execute(f"PRAGMA {pragma}")
        refused(why)
    path.write_bytes(b"unit,time\n" * 100)
    refused("restore a backup")


def test_two_dashboards_cannot_share_a_store(desk):
    desk.restart()
    with pytest.raises(EthanoseError, match="stop the other dashboard"):
        Store(desk.folder)
