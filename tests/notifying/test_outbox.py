"""What waits, and what is remembered, whatever the disk does."""

import sqlite3

from msgspec.structs import replace

from ethanose.notifying import notices
from ethanose.notifying.outbox import TRIES_IN_TURN, Outbox
from support.fleet_messages import alert

PHONE, MAIL = b"phone", b"mail"


def notice(exposure="e1", unit="van-1"):
    return notices.of_alert(alert(unit, "sustained", exposure), False)


def test_a_notice_waits_until_every_destination_has_it_and_then_leaves_no_words(tmp_path):
    outbox = Outbox(tmp_path)
    outbox.add(notice())
    outbox.delivered(notice(), PHONE)
    outbox.drop_delivered([PHONE, MAIL])
    assert (outbox.next_for(PHONE), outbox.next_for(MAIL)) == (None, notice())
    outbox.delivered(notice(), MAIL)
    outbox.drop_delivered([PHONE, MAIL])
    outbox.add(notice())
    assert Outbox(tmp_path).next_for(b"a new one") is None
    assert b"van-1" not in outbox.path.read_bytes()
    assert outbox.path.stat().st_mode & 0o077 == 0


def test_a_repeat_corrects_the_words_of_a_notice_that_waits(tmp_path):
    outbox = Outbox(tmp_path)
    outbox.add(notice())
    outbox.add(replace(notice(), body="with the true time"))
    assert (outbox.count_for(PHONE), outbox.next_for(PHONE).body) == (1, "with the true time")


def test_an_exposure_known_to_be_lasting_is_not_then_called_undecided(tmp_path):
    outbox = Outbox(tmp_path)
    outbox.add(notice())
    outbox.add(notices.of_cut_off(alert()))
    assert outbox.count_for(PHONE) == 1
    outbox.add(notices.of_cut_off(alert(exposure="e2")))
    assert outbox.count_for(PHONE) == 2


def test_a_notice_that_keeps_failing_lets_the_next_go_first(tmp_path):
    outbox = Outbox(tmp_path)
    outbox.add(notice("e1"))
    outbox.add(notice("e2"))
    for _ in range(TRIES_IN_TURN):
        assert outbox.next_for(PHONE) == notice("e1")
        outbox.failed(notice("e1"))
    assert outbox.next_for(PHONE) == notice("e2")


def test_forgetting_erases_one_exposure_or_one_unit(tmp_path):
    outbox = Outbox(tmp_path)
    for each in notice("e1"), notice("e2"), notice("e1", "van-2"):
        outbox.add(each)
    outbox.forget("van-1", "e1")
    assert outbox.next_for(PHONE) == notice("e2")
    outbox.forget("van-1", None)
    assert outbox.next_for(PHONE) == notice("e1", "van-2")
    assert b"van-1" not in outbox.path.read_bytes()


def test_a_read_only_disk_loses_nothing_once_it_can_be_written_again(tmp_path, monkeypatch):
    outbox, connect = Outbox(tmp_path), sqlite3.connect
    outbox.add(notice("e1"))

    def read_only(path, **how):
        return connect(f"file:{path}?mode=ro", uri=True) if path == outbox.path else connect(path)

    with monkeypatch.context() as patch:
        patch.setattr(sqlite3, "connect", read_only)
        outbox.add(notice("e2"))
        assert outbox.count_for(PHONE) == 2
        assert "cannot be written" in outbox.problem
    outbox.add(notice("e3"))
    assert (outbox.problem, Outbox(tmp_path).count_for(PHONE)) == (None, 3)


def test_a_file_that_could_not_be_read_for_a_while_is_not_written_over(tmp_path, monkeypatch):
    outbox, connect = Outbox(tmp_path), sqlite3.connect
    outbox.add(notice("e1"))
    with monkeypatch.context() as patch:
        elsewhere = {outbox.path: tmp_path / "missing" / "file"}
        patch.setattr(sqlite3, "connect", lambda path, **_: connect(elsewhere.get(path, path)))
        outbox.add(notice("e2"))
    assert outbox.next_for(PHONE) == notice("e2")
    assert Outbox(tmp_path).next_for(PHONE) == notice("e1")


def test_a_damaged_file_is_set_aside(tmp_path):
    outbox = Outbox(tmp_path)
    outbox.path.write_bytes(b"junk" * 2000)
    outbox.add(notice())
    assert Outbox(tmp_path).next_for(PHONE) == notice()
    assert outbox.path.with_suffix(".damaged").exists()
