"""The dashboard's file: upgraded, refused, shared and backed up."""

import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest

from ethanose.dashboard.store import Settings, Store
from ethanose.dashboard.store.database import FILE_NAME
from ethanose.dashboard.store.exposures import Query
from ethanose.dashboard.store.schema import VERSION
from ethanose.errors import EthanoseError
from support.fleet_messages import alert


def layout(store):
    return sorted(store.database.read("SELECT type, name FROM sqlite_master"))


def test_a_store_of_version_1_opens_whole(desk, tmp_path):
    fresh = layout(desk.store)
    desk.close()
    shutil.copy(Path(__file__).with_name("store-v1.sqlite"), desk.folder / FILE_NAME)
    desk.open()
    desk.hear(alert("van-2", exposure="deleted"), alert(kind="sustained"))
    store = desk.store
    unknown, whole = desk.exposures()
    assert [each.alert.kind for each in whole.alerts] == ["raised", "sustained", "cleared"]
    assert (whole.began_s, whole.peak, whole.place) == (1_799_990_000, 3.0, "cup holder")
    assert (whole.waiting, whole.course) == (False, "lasting")
    assert whole.notes == [(1_800_000_060, "", None, "Zoë phoned the driver")]
    assert (unknown.began_s, unknown.waiting, store.waiting()) == (None, True, {"van-2": 1})
    assert store.settings == Settings(retention_days=365, overdue_hours=48)
    assert desk.unit()["last_seen"] == "2027-01-15T08:00:00Z"
    assert store.units.was_removed("sold")
    assert store.client_id == "dashboard0b318383fc40cd"
    row = desk.table("/alerts.csv?search=ZOË")[0]
    assert (row["note"], row["acknowledged_utc"]) == (whole.notes[0].text, "2027-01-15T08:01:00Z")
    assert "Zoë phoned the driver" in desk.text("/units/van-1/exposures/e1")
    assert layout(store) == fresh


def test_a_newer_foreign_or_damaged_store_is_refused_and_left_alone(tmp_path):
    path = tmp_path / FILE_NAME

    def refused(why):
        before = path.read_bytes()
        with pytest.raises(EthanoseError, match=f"{FILE_NAME}: .*{why}"):
            Store(tmp_path)
        assert path.read_bytes() == before

    Store(tmp_path).close()
    changes = {f"user_version = {VERSION + 1}": "newer", "application_id = 0": "not a dashboard"}
    for pragma, why in changes.items():
        with closing(sqlite3.connect(path)) as db:
            db.execute(f"PRAGMA {pragma}")
        refused(why)
    path.write_bytes(b"unit,time\n" * 100)
    refused("restore a backup")


def test_two_dashboards_cannot_share_a_store(desk):
    desk.restart()
    with pytest.raises(EthanoseError, match="stop the other dashboard"):
        Store(desk.folder)


def test_a_store_can_be_backed_up_while_it_is_in_use(desk, tmp_path):
    desk.hear(alert())
    with closing(sqlite3.connect(desk.store.path)) as live:
        live.execute("VACUUM INTO ?", [str(tmp_path / FILE_NAME)])
    with closing(Store(tmp_path)) as copy:
        assert copy.exposures.count(Query()) == 1


def test_what_is_deleted_during_a_backup_is_wiped_once_that_has_ended(desk):
    desk.hear(alert(exposure="secret"))
    with closing(sqlite3.connect(desk.store.path)) as backup:
        backup.executescript("BEGIN; SELECT count(*) FROM exposures;")
        assert desk.post("delete", unit="van-1", exposure="secret").is_success
    desk.tick()
    assert not desk.on_disk("secret")
