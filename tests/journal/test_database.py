"""The journal's file on a disk that works."""

import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import numpy as np
import pytest
from msgspec.structs import replace

from ethanose.detection import Samples
from ethanose.errors import EthanoseError
from ethanose.unit.journal import database, schema
from ethanose.unit.journal.database import FILE_NAME, Journal, PowerOn
from support.fleet_messages import alert, at, evidence, recording_part, summary

DRIVE = PowerOn("boot", ("a", "b", "c"), unit_id="van-1")
VERSION_1 = Path(__file__).with_name("journal-v1.sqlite")


def noise(first_s=0, rows=120):
    return Samples(first_s + np.arange(rows) / 2, np.random.default_rng(0).random((rows, 3)))


def numbers(messages):
    return [(each.id, each.journal_id, each.number) for each in messages]


def test_each_topic_is_numbered_from_1_and_a_rewritten_message_keeps_its_place(journal):
    first, second = alert(exposure="a"), alert(exposure="b")
    journal.write(DRIVE, "j", [first, curve := evidence(), second])
    journal.write(DRIVE, "j", [replace(first, peak=9.0), alert(exposure="c")])
    assert [(each.exposure_id, each.number, each.peak) for each in journal.outbox()] == [
        ("a", 1, 9),
        ("b", 2, 3),
        ("c", 3, 3),
    ]
    assert list(journal.outbox("evidence")) == [replace(curve, journal_id="j", number=1)]
    assert [each.exposure_id for each in journal.outbox(limit=2)] == ["a", "b"]


def test_only_what_was_delivered_leaves_the_outbox_and_counts_as_sent(journal):
    one, two, three = (alert(exposure=name) for name in "abc")
    journal.write(DRIVE, "j", [one, two, three, summary(), recording_part()])
    assert journal.sent("j") == {"alerts": (1, 0), "drives": (1, 0)}
    journal.write(DRIVE, "j", delivered=[two.id, one.id, recording_part().id])
    assert journal.sent("j") == {"alerts": (1, 2), "drives": (1, 0)} and journal.sent("k") == {}
    assert [(each.id, done) for each, done in journal.alerts()] == [
        (one.id, True),
        (two.id, True),
        (three.id, False),
    ]
    assert [each.id for each in journal.outbox_of_drive(DRIVE)] == [three.id, summary().id]
    assert not list(journal.outbox_of_drive(replace(DRIVE, boot_id="another")))
    journal.write(DRIVE, "j", [recording_part()])  # no copy was kept, so it can be sent again
    assert len(list(journal.outbox("recordings"))) == 1


def test_only_the_latest_messages_of_this_journal_are_sent_again(journal, monkeypatch):
    monkeypatch.setattr(database, "RESENDABLE", 3)
    messages = [*(alert(exposure=f"e{number}") for number in range(5)), summary()]
    journal.write(DRIVE, "j", messages)
    journal.write(DRIVE, "j", delivered=[each.id for each in messages])
    assert journal.sent("j")["alerts"] == (3, 5)
    assert journal.send_again("k", "alerts", [4]) == journal.send_again("j", "evidence", [1]) == 0
    assert journal.send_again("j", "alerts", [1, 2, 3, 5, 5, 6]) == 2
    assert [each.number for each in journal.outbox()] == [3, 5]
    assert journal.sent("j")["alerts"] == (3, 5) and not list(journal.outbox("drives"))


def test_another_units_messages_are_kept_apart_until_they_are_adopted(journal):
    theirs = [alert("zed", exposure="a"), recording_part("zed"), summary("abe")]
    journal.write(DRIVE, "j", [*theirs, alert(exposure="b"), alert("zed", exposure="c")])
    journal.write(DRIVE, "j", delivered=["c-raised"])
    assert numbers(journal.outbox(unit_id="van-1")) == [("b-raised", "j", 1)]
    assert list(journal.outbox_of_others("van-1", 5)) == theirs[::2]
    assert list(journal.outbox_of_others("van-1", 1)) == theirs[:1]
    journal.adopt(["zed", "van-1"], "van-1", "j")
    journal.write(DRIVE, "j")
    assert numbers(journal.outbox(unit_id="van-1")) == [("a-raised", "j", 2), ("b-raised", "j", 1)]
    assert [each.unit for each, _ in journal.alerts()] == ["van-1", "van-1", "zed"]


def test_the_work_of_a_drive_does_not_grow_with_the_messages_of_the_past(journal):
    def steps_after(history):
        old = [alert(exposure=f"e{history}-{number}") for number in range(history)]
        journal.write(DRIVE, "j", old)
        journal.write(DRIVE, "j", delivered=[each.id for each in old])
        steps = []
        journal._db.set_progress_handler(lambda: steps.append(1), 1)
        journal.adopt(["van-1"], "van-1", "j")
        journal.write(DRIVE, "j", [new := alert(exposure=f"new-{history}")], blocks=[noise()])
        assert len([*journal.outbox(unit_id="van-1"), *journal.outbox_of_drive(DRIVE)]) == 2
        assert not list(journal.outbox_of_others("van-1", 1)) and journal.sent("j")
        journal.write(DRIVE, "j", delivered=[new.id])
        journal._db.set_progress_handler(None, 1)
        return len(steps)

    assert steps_after(1) * 1.2 > steps_after(200)


def test_samples_come_back_as_they_were_with_nan_for_parts_not_fitted(journal):
    blocks = [noise(5 * number, 10) for number in range(50)]
    blocks[1] = Samples(blocks[1].time_s, blocks[1].values, *np.arange(30.0).reshape(3, 10))
    other = replace(DRIVE, boot_id="other", started=at(1e9))
    journal.write(DRIVE, "j", blocks=blocks[:49])
    journal.write(other, "j", blocks=[noise(7)])
    journal.write(DRIVE, "j", blocks=blocks[49:])
    read = list(journal.samples(DRIVE))
    assert [len(each) for each in read] == [240, 240, 10, 10]
    assert (
        np.vstack([each.values for each in read]) == np.vstack([b.values for b in blocks])
    ).all()
    extras = np.array([read[0].temperature_c, read[0].humidity_pct, read[0].supply_v])
    assert (extras[:, 10:20].ravel() == np.arange(30)).all() and np.isfinite(extras).sum() == 30
    assert read[2].time_s[0] == 240
    assert journal.spans_s() == {"boot": (0, 249.5), "other": (7, 66.5)}
    assert journal.drives() == [DRIVE, other]


def test_a_write_that_fails_leaves_nothing_and_one_that_changes_nothing_writes_nothing(journal):
    with pytest.raises(sqlite3.Error):
        journal.write(DRIVE, "j", [alert()], notes={"a": None}, blocks=[noise()])
    assert not (journal.drives() or journal.alerts() or journal.spans_s())
    journal.write(DRIVE, "j", [same := alert()], notes={"a": b"1"})
    before = journal._db.total_changes
    journal.write(DRIVE, "j", [same], notes={"a": b"1"})
    assert journal._db.total_changes == before
    journal.write(DRIVE, "j", notes={"a": b"2", "b": b"3"})
    assert journal.notes() == {"a": b"2", "b": b"3"}


def test_the_oldest_samples_make_way_with_their_evidence_but_a_waiting_alert_never_does(journal):
    for boot_id in "done", "waits", "new":
        messages = (
            alert(exposure=boot_id, boot_id=boot_id),
            evidence(exposure=boot_id, boot_id=boot_id),
        )
        drive = replace(DRIVE, boot_id=boot_id)
        journal.write(drive, "j", blocks=[noise(rows=60)] * 24 * 40)
        journal.write(drive, "j", messages)
    journal.write(drive, "j", delivered=["done-raised", "new-raised"])
    pages = journal._value("PRAGMA page_count")
    journal.trim(1e6 + pages * 4096)
    assert journal._value("PRAGMA page_count") == pages
    journal.trim(1e6 + pages * 4096 / 3)
    assert pages / 5 < journal._value("PRAGMA page_count") <= pages / 3
    assert list(journal.spans_s()) == ["new"]
    assert [each.boot_id for each in journal.drives()] == ["waits", "new"]
    assert [each.boot_id for each, _ in journal.alerts()] == ["waits", "new"]
    assert journal.sent("j") == {"alerts": (2, 3), "evidence": (3, 0)}
    journal.trim(0)
    assert not journal.spans_s() and len(list(journal.outbox())) == 1
    assert journal.sent("j")["evidence"] == (4, 0)


def test_every_commit_reaches_the_disk_and_the_log_stays_small(journal):
    names = "journal_mode", "synchronous", "page_size", "wal_autocheckpoint", "journal_size_limit"
    found = [journal._value(f"PRAGMA {name}") for name in names]
    assert found == ["wal", 2, 4096, 128, 128 * 4096]


def test_a_reader_sees_what_a_running_unit_wrote_and_makes_no_file_of_its_own(journal, tmp_path):
    journal.write(DRIVE, "j", [alert()])
    with closing(Journal(journal.path)) as reader:
        assert len(reader.alerts()) == 1
        with pytest.raises(sqlite3.OperationalError, match="readonly"):
            reader.write(DRIVE, "j", [alert(exposure="b")])
    journal.close()
    with closing(Journal(journal.path)) as reader:
        assert len(reader.alerts()) == 1 and list(tmp_path.iterdir()) == [journal.path]


def test_an_empty_journal_and_a_newer_one_are_named_and_left_alone(tmp_path):
    (path := tmp_path / FILE_NAME).touch()
    with pytest.raises(EthanoseError, match="is empty"):
        Journal(path)
    with closing(sqlite3.connect(path)) as db:
        db.execute(f"PRAGMA user_version = {schema.VERSION + 1}")
    before = path.read_bytes()
    with pytest.raises(EthanoseError, match="newer Ethanose"):
        Journal(path, writable=True)
    assert path.read_bytes() == before


def contents(journal):
    drives = journal.drives()
    samples = [block.values.tolist() for drive in drives for block in journal.samples(drive)]
    return drives, journal.alerts(), list(journal.outbox(unit_id="van")), journal.notes(), samples


def test_a_journal_of_version_1_reads_the_same_before_and_after_its_upgrade(tmp_path):
    path = Path(shutil.copy(VERSION_1, tmp_path))
    with closing(Journal(path)) as reader:
        before = contents(reader)
    assert path.read_bytes() == VERSION_1.read_bytes() and all(before)
    for _ in range(2):
        with closing(Journal(path, writable=True)) as writer:
            assert contents(writer) == before
            assert writer._value("PRAGMA user_version") == schema.VERSION


def test_an_upgrade_that_is_cut_short_leaves_the_old_journal_whole(tmp_path, monkeypatch):
    path = Path(shutil.copy(VERSION_1, tmp_path))
    monkeypatch.setattr(schema, "_STEPS", [schema._STEPS[0], schema._STEPS[1] + "SELECT nope;"])
    with pytest.raises(sqlite3.OperationalError):
        Journal(path, writable=True)
    with closing(Journal(path)) as reader, closing(Journal(VERSION_1)) as original:
        assert contents(reader) == contents(original)
