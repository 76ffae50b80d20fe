"""The store: whose journal it is, and what it does when the disk or the file fails."""

import sqlite3
import threading
from contextlib import closing

import numpy as np
import pytest
from msgspec.structs import replace

from ethanose.detection import Samples
from ethanose.errors import EthanoseError
from ethanose.unit.journal import database, notes, recovery
from ethanose.unit.journal.database import FILE_NAME, Journal, PowerOn
from ethanose.unit.journal.ownership import Identity
from ethanose.unit.journal.recovery import DISK_CURE, Store
from support.fleet_messages import alert, evidence, summary

MINUTE = [Samples(np.arange(120) / 2, np.random.default_rng(0).random((120, 2)))]
A, B, C = (alert(exposure=name) for name in "abc")


def ids(messages):
    return [each.id for each in messages]


def tamper(folder, statement):
    with closing(sqlite3.connect(folder / FILE_NAME)) as db, db:
        db.execute(statement)


@pytest.fixture
def disk(monkeypatch):
    """Set `disk.error`, and every write raises it."""
    write = Journal.write

    def failing(*what):
        if failing.error:
            raise failing.error
        write(*what)

    failing.error = None
    monkeypatch.setattr(Journal, "write", failing)
    return failing


def test_messages_notes_and_numbers_outlive_a_restart(start, tmp_path):
    store = start(folder=(folder := tmp_path / "new/state"))
    assert store.progress == (None, {}) and store.fault is None
    assert store.save([A, B, evidence()], {"x": b"1"}, MINUTE) is True
    store.save(notes={"y": b"2"}, delivered=[A.id])
    journal_id, sent = store.progress
    assert sent == {"alerts": (1, 1), "evidence": (1, 0)} and folder.stat().st_mode & 0o777 == 0o700

    store = start(folder=folder, boot_id="second")
    store.save([later := replace(C, boot_id="second")])
    assert (store.notes["x"], store.notes["y"], store.progress[0]) == (b"1", b"2", journal_id)
    assert [(each.id, each.number) for each in store.outbox()] == [(B.id, 2), (C.id, 3)]
    assert ids(store.outbox(limit=1)) == [B.id] and len(store.outbox("evidence")) == 1
    assert ids(store.outbox_of_this_drive()) == [later.id]
    first, _ = store.read(Journal.drives)
    assert first.unit_id == "van-1" and len(next(store.samples(first))) == 120


def test_a_message_that_is_sent_again_says_so(start):
    store = start()
    store.save([A, B, C])
    store.save(delivered=[A.id, B.id])
    assert store.send_again("another", "alerts", [1]) == 0
    assert store.send_again(store.progress[0], "alerts", [3]) == 0
    assert store.send_again(store.progress[0], "alerts", [1, 2]) == 2
    assert [each.resent for each in store.outbox()] == [True, True, False]


def test_the_file_is_opened_once_and_only_as_much_is_read_as_is_asked_for(start, tmp_path):
    store = start()
    store.save([A, B, C])
    opened = store.read(lambda journal: journal)
    tamper(tmp_path, f"UPDATE messages SET payload = 'never read' WHERE id = '{C.id}'")
    store.save(delivered=[A.id])
    assert ids(store.outbox(limit=1)) == [B.id] and store.read(lambda journal: journal) is opened


def test_what_was_accepted_but_could_not_be_marked_is_passed_over(start, disk):
    store = start()
    store.save([A, B, C, *(alert("other", exposure=name) for name in "wxyz")])
    store.save(delivered=[A.id])
    disk.error = OSError(30, "Read-only file system")
    store.save([new := alert(exposure="d"), summary("other")], delivered=[B.id, "w-raised"])
    assert ids(store.outbox(limit=1)) == [C.id] and store.outbox()[1] == new
    assert ids(store.outbox_of_others()) == ["x-raised"]


def test_the_cap_is_kept(start):
    store = start(cap_mb=1.2)
    for _ in range(4):
        store.save(blocks=MINUTE * 1000)
    assert 0.1e6 < store.read(lambda journal: journal._value("PRAGMA page_count")) * 4096 <= 0.2e6


def test_one_thread_may_open_it_and_another_use_it_but_a_second_unit_may_not(start, tmp_path):
    store = start(folder=(folder := tmp_path / "new/state"))
    (other := threading.Thread(target=store.save, args=[[A]])).start()
    other.join()
    assert store.fault is None and store.progress[0]
    with pytest.raises(EthanoseError, match="another unit is running"):
        Store(folder, 2, Identity("van-2", "unit-default"), PowerOn("b", ("a",)))
    assert (folder / "lock").exists()  # as every release names it


def test_on_a_full_disk_messages_wait_in_memory_and_are_written_once_it_has_room(start, disk):
    store = start()
    store.save([A, B, alert("other", exposure="o")])
    disk.error = OSError(28, "No space left on device")
    theirs = alert("other", exposure="p", boot_id="theirs")
    assert store.save([C, summary(), theirs], {"x": b"1"}, MINUTE, [A.id, "o-raised"]) is False
    assert store.fault.endswith(
        f"(No space left on device), so alerts would not survive a power cut; {DISK_CURE}"
    )
    assert store.fault.startswith(str(store.read(lambda journal: journal.path)))
    assert ids(store.outbox(limit=1)) == [B.id] and store.outbox()[1:] == [C]
    assert ids(store.outbox("drives")) == [summary().id] and store.outbox_of_others() == [theirs]
    assert ids(store.outbox_of_this_drive()) == [B.id, C.id, summary().id]
    disk.error = None
    assert store.save() and store.fault  # a small write can succeed on a full disk
    assert store.save(blocks=MINUTE) and store.fault is None
    store = start()
    assert ids(store.outbox()) == [B.id, C.id] and store.notes["x"] == b"1"


def test_a_disk_that_stays_full_costs_old_evidence_but_no_alert(start, disk, monkeypatch):
    monkeypatch.setattr(recovery, "MOST_UNWRITTEN", 2)
    store, disk.error = start(), sqlite3.OperationalError("database or disk is full")
    for part, each in enumerate([A, B, C]):
        store.save([each, evidence(part=part)])
    assert store.outbox() == [A, B, C] and "disk is full" in store.fault
    assert [each.part for each in store.outbox("evidence")] == [1, 2]


def test_on_a_read_only_disk_the_old_alerts_and_notes_can_still_be_read(start, monkeypatch):
    start().save([A], {"x": b"1"})
    connect = database._connect

    def read_only(path, how):
        if how == "mode=rwc":
            raise sqlite3.OperationalError("unable to open database file")
        return connect(path, how)

    monkeypatch.setattr(database, "_connect", read_only)
    store = start()
    store.save([B])
    assert ids(store.outbox()) == [A.id, B.id] and store.notes["x"] == b"1"
    assert "unable to open" in store.fault and store.progress[0] is None


def test_a_folder_that_cannot_be_made_is_a_fault_and_alerts_go_on(start, tmp_path):
    (tmp_path / "file").touch()
    store = start(folder=tmp_path / "file/state")
    store.save([A])
    assert store.outbox() == [A] and "Not a directory" in store.fault
    (tmp_path / "file").unlink()
    assert store.save() and (tmp_path / "file/state").stat().st_mode & 0o777 == 0o700


@pytest.mark.parametrize("error", [TypeError, ValueError])
def test_a_bug_is_not_taken_for_damage(start, disk, tmp_path, caplog, error):
    store = start()
    store.save([A])
    disk.error = error("oops")
    store.save([B])
    assert ids(store.outbox()) == [A.id, B.id] and not list(tmp_path.glob("*damaged*"))
    assert store.fault.endswith("this is an error in Ethanose; report it")
    assert "Traceback" in caplog.text and "oops" in store.fault


@pytest.mark.parametrize(
    "spoiled", ["7", "'{'", "x'7b22756e6974223a22ff227d'"], ids=["a number", "cut", "not UTF-8"]
)
def test_a_damaged_row_sets_the_file_aside_and_keeps_what_came_before(
    start, tmp_path, monkeypatch, spoiled
):
    store = start(board="pi")
    store.save([A, B, C, *(evidence(part=part) for part in range(3))], {"x": b"1"})
    before = store.progress[0]
    monkeypatch.setattr(recovery, "MOST_UNWRITTEN", 1)
    tamper(tmp_path, f"UPDATE messages SET payload = {spoiled} WHERE id = '{C.id}'")
    assert ids(store.outbox()) == [A.id, B.id] and len(store.outbox("evidence")) == 1
    assert "is kept as journal-damaged-boot-1.sqlite" in store.fault
    assert store.progress[0] not in (before, None)

    tamper(tmp_path, "DROP TABLE samples")
    assert store.save([C]) and "journal-damaged-boot-2.sqlite" in store.fault
    assert len(list(tmp_path.glob("journal-damaged-*.sqlite"))) == 2
    after, store = store.progress[0], start(board="pi")
    store.save()
    assert ids(store.outbox()) == [A.id, B.id, C.id] and store.notes["x"] == b"1"
    assert (store.fault, store.progress[0]) == (None, after)


def test_a_file_that_is_no_journal_is_set_aside_with_its_log(start, tmp_path, monkeypatch):
    def refuse(_path, _how):
        monkeypatch.undo()
        for ending in "", "-wal", "-shm":
            (tmp_path / f"{FILE_NAME}{ending}").write_text(ending, encoding="ascii")
        error = sqlite3.DatabaseError("file is not a database")
        error.sqlite_errorcode = sqlite3.SQLITE_CORRUPT_INDEX
        raise error

    monkeypatch.setattr(database, "_connect", refuse)
    store = start()
    assert store.save([A]) and "was damaged" in store.fault
    aside = {path.name: path.read_text(encoding="ascii") for path in tmp_path.glob("*damaged*")}
    assert aside == {f"journal-damaged-boot-1.sqlite{end}": end for end in ("", "-wal", "-shm")}


def test_a_newer_journal_is_left_alone(start, tmp_path, caplog):
    start().save([A])
    tamper(tmp_path, "PRAGMA user_version = 99")
    store = start()
    store.save([B])
    assert store.fault.endswith("upgrade this one") and store.outbox() == [B] and not caplog.text


LEARNED = {notes.memory(False): b"1", notes.last_swab(False): b"2", notes.memory(True): b"3"}


@pytest.mark.parametrize(
    ("first", "then", "kept"),
    [
        (("van-1", "pi-a"), ("van-1", "pi-b"), False),
        (("van-1", "pi-a"), ("van-2", "pi-b"), False),
        (("van-1", "pi-a"), ("van-1", None), False),
        (("unit-default", None), ("van-1", "pi-a"), False),
        (("van-1", None), ("van-2", None), False),
        (("van-1", "pi-a"), ("van-2", "pi-a"), True),
        (("unit-default", None), ("van-1", None), True),
    ],
)
def test_what_was_learned_stays_with_the_sensors_that_it_describes(
    start, caplog, first, then, kept
):
    def learned(store):
        store.save()
        return [notes.recall(store.notes, name, int) for name in LEARNED]

    store = start(*first)
    store.save(notes=LEARNED)
    journal_id = store.progress[0]
    store = start(*then)
    assert learned(store) == ([1, 2, 3] if kept else [None] * 3)
    assert store.progress[0] != journal_id and (f"({first[0]})" in caplog.text) is not kept
    if then[1] == "pi-b":
        store.save(notes={notes.memory(False): b"9"})
        assert learned(start("renamed", first[1])) == [1, 2, 3] and learned(start(*then))[0] == 9


def test_waiting_messages_follow_a_unit_only_from_its_default_id(start):
    start("van-9").save([alert("van-9", exposure="a"), summary("van-9")])
    start("unit-default").save([alert("unit-default", exposure="b")])
    store = start("van-1")
    store.save([alert("unit-default", exposure="c")])
    assert [(each.id, each.unit, each.number) for each in store.outbox()] == [
        (B.id, "van-1", 1),
        (C.id, "van-1", 2),
    ]
    assert [(each.id, each.unit) for each in store.outbox_of_others()] == [(A.id, "van-9")]


def test_a_note_that_cannot_be_read_counts_as_none_and_is_logged(caplog):
    assert notes.recall({}, "x", int) is None and notes.recall({"x": b"4"}, "x", int) == 4
    assert not caplog.text
    assert notes.recall({"swab": b'"text"'}, "swab", int) is None
    assert "the journal's swab cannot be read (Expected `int" in caplog.text


def test_the_notes_keep_the_names_that_released_journals_have():
    assert (
        notes.OF_THE_SENSORS
        == [
            name(simulated)
            for name in (notes.memory, notes.circuit, notes.last_swab)
            for simulated in (False, True)
        ]
        == ["memory", "mock_memory", "circuit", "mock_circuit", "last_swab", "mock_last_swab"]
    )
