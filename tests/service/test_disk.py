"""The journal on disks that fill up, turn read-only and rot, and `ethanose export`."""

import shutil
import sqlite3
import subprocess
from contextlib import closing
from dataclasses import replace as changed

import numpy as np
import pytest
from msgspec.structs import replace

from ethanose.detection import Samples, replay
from ethanose.recordings.reader import read_recording
from ethanose.recordings.writer import write_recording
from ethanose.unit.journal import database
from ethanose.unit.journal.database import FILE_NAME, PowerOn
from ethanose.unit.journal.ownership import Identity
from ethanose.unit.journal.recovery import Store
from ethanose.unit.sensor_socket import Link
from ethanose.unit.service.journal_thread import JournalThread
from ethanose.unit.service.loop import SAVE_EVERY_S
from support.broker import Listener, Mosquitto, wait_for
from support.unit_rig import (
    MODEL,
    Paced,
    air,
    alerts,
    drive,
    faults,
    ids,
    journalled,
    kinds,
    outbox,
    process,
    recording,
    running,
    states,
)

DRINK = air(500, (200, 300))
VAN = Identity("van", "unit-1")


@pytest.mark.parametrize("queue", [1000, 0], ids=["it refuses", "it hangs up too"])
def test_an_alert_that_the_acl_denies_stays_in_the_outbox_and_is_reported(
    offline, program, tmp_path, queue
):
    config = f"allow_anonymous true\nmax_queued_messages {queue}"
    allowed = "state", "status", "windows"
    acl = "topic read #\n" + "".join(f"topic write ethanose/van/{leaf}\n" for leaf in allowed)
    with (
        Mosquitto(program("mosquitto"), tmp_path, acl=acl, config=config) as server,
        Listener(server.broker) as heard,
    ):
        with running(replace(offline, broker=server.broker), Paced(DRINK), 490) as service:
            wait_for(lambda: any("ACL" in faults(s).get("broker", "") for s in states(heard)))
            wait_for(lambda: kinds(outbox(offline.state_dir)) == ["raised", "cleared"])
            assert alerts(heard) == []
            server.allow("topic readwrite #\n")
            wait_for(lambda: kinds(alerts(heard)) == ["raised", "cleared"])
            wait_for(lambda: not service.state().faults)
        assert outbox(offline.state_dir) == []


@pytest.mark.parametrize(("version", "leaf"), [("5", "alerts"), ("3.1.1", "#")])
def test_other_topics_that_the_acl_denies_keep_no_alert_back(
    offline, program, tmp_path, version, leaf
):
    acl = f"topic readwrite ethanose/van/{leaf}\ntopic write ethanose/van/status\n"
    with (
        Mosquitto(program("mosquitto"), tmp_path, acl=acl) as server,
        Listener(server.broker) as heard,
    ):
        drive(replace(offline, broker=replace(server.broker, mqtt_version=version)), DRINK)
        wait_for(lambda: set(kinds(alerts(heard))) == {"raised", "cleared"})


@pytest.fixture
def private(program):
    """Put before a command, it lets that process mount what no other can see."""
    words = [program("unshare"), "--map-root-user", "--mount"]
    if subprocess.run([*words, "true"], capture_output=True).returncode:
        pytest.skip("this machine allows no private mount")
    return words


@pytest.mark.parametrize("spoil", ["cat /dev/zero >$0/filler 2>&-", "mount -o remount,ro $0"])
def test_on_a_full_or_read_only_disk_old_and_new_alerts_go_out_with_the_fault(
    offline, mosquitto, heard, private, tmp_path, spoil
):
    drive(offline, DRINK)
    (disk := tmp_path / "disk").mkdir()
    script = f'mount -t tmpfs -o size=1m tmpfs $0 && cp $1 $0 && cd $0; {spoil}; shift; exec "$@"'
    before = [*private, "sh", "-c", script, disk, offline.state_dir / FILE_NAME]
    options = "--source", "mock", "--speed", 5000, "--broker", mosquitto.url, "--state-dir", disk
    with process(*options, before=before):
        wait_for(lambda: kinds(alerts(heard)).count("cleared") == 2)
    assert alerts(heard)[:2] == outbox(offline.state_dir)
    assert kinds(alerts(heard))[2] == "raised"
    assert "cannot be written" in faults(states(heard)[-1])["journal"]


def test_a_card_that_a_power_cut_left_read_only_is_known_at_once_and_doctor_is_told(
    offline, private, tmp_path_factory
):
    """SQLite opens such a journal without complaint, because its log is still there."""
    card, memory = tmp_path_factory.mktemp("card"), tmp_path_factory.mktemp("run")
    with closing(Store(offline.state_dir, 2, VAN, PowerOn("cut", MODEL.sensors))) as store:
        store.save(blocks=[DRINK])
        shutil.copytree(offline.state_dir, card, dirs_exist_ok=True)
    (card / "unit.sock").symlink_to(memory / "unit.sock")  # as the installer does
    before = [*private, "sh", "-c", 'mount --bind -o ro $0 $0 && exec "$@"', card]
    with (
        process("--source", "mock", "--state-dir", card, before=before),
        closing(wait_for(lambda: Link.to(card))) as link,
    ):
        told = next(tick for tick in link.ticks() if tick.state.faults)
    assert "cannot be written" in faults(told.state)["journal"]
    assert told.time_s < SAVE_EVERY_S


def test_alerts_that_waited_in_memory_reach_the_disk_once_it_has_room(offline, monkeypatch):
    drive(offline, DRINK)
    old = outbox(offline.state_dir)
    new = [replace(old[0], id=f"new-{number}") for number in range(40)]
    connect = database._connect

    def full(*where):
        connection = connect(*where)
        connection.execute("PRAGMA max_page_count = 1")
        return connection

    with monkeypatch.context() as patch:
        patch.setattr(database, "_connect", full)
        store = Store(offline.state_dir, 2, VAN, PowerOn("second", MODEL.sensors))
        store.save(new, blocks=[DRINK])
        store.save(delivered=[old[0].id, new[0].id])
        assert "is full" in store.fault and store.outbox(limit=3) == [old[1], *new[1:3]]
    store.save(blocks=[DRINK])
    store.close()
    assert store.fault is None and ids(outbox(offline.state_dir)) == ids([old[1], *new[1:]])


def cut_short(path):
    path.write_bytes(path.read_bytes()[:5000])


def overwrite(path):
    path.write_bytes(b"not a journal" * 1000)


def spoil_an_alert(path):
    path.write_bytes(path.read_bytes().replace(b'"kind":"cleared"', b'"kind":"cl\xff\x00red"'))


def spoil_the_samples(path):
    with closing(sqlite3.connect(path)) as db:
        (page,) = db.execute("SELECT rootpage FROM sqlite_master WHERE name = 'samples'").fetchone()
    with path.open("rb+") as file:
        file.seek((page - 1) * 4096)
        file.write(b"\xff" * 4096)


@pytest.mark.parametrize(
    ("damage", "rescued"),
    [(cut_short, 0), (overwrite, 0), (spoil_an_alert, 1), (spoil_the_samples, 2)],
)
def test_a_damaged_journal_is_set_aside_and_alerts_go_on(offline, online, heard, damage, rescued):
    drive(offline, DRINK)
    old = outbox(offline.state_dir)
    damage(offline.state_dir / FILE_NAME)
    size = (offline.state_dir / FILE_NAME).stat().st_size
    with running(online, Paced(DRINK), 490):
        wait_for(lambda: len({alert.id for alert in alerts(heard)}) == rescued + 2)
        fault = wait_for(lambda: faults(states(heard)[-1]).get("journal"))
    assert ids(alerts(heard)[:rescued]) == ids(old[:rescued])
    (aside,) = offline.state_dir.glob("journal-damaged-*.sqlite")
    assert aside.name in fault and aside.stat().st_size >= size
    assert journalled(offline.state_dir)[-1] == alerts(heard)[-1]


def test_a_newer_journal_is_left_alone_and_alerts_go_on(offline, online, heard, cli):
    drive(offline, air(10))
    with closing(sqlite3.connect(path := offline.state_dir / FILE_NAME)) as db:
        db.execute("PRAGMA user_version = 99")
    before = path.read_bytes()
    assert "newer Ethanose" in faults(drive(online, DRINK).state())["journal"]
    wait_for(lambda: kinds(alerts(heard)) == ["raised", "cleared"])
    assert path.read_bytes() == before
    assert "newer Ethanose" in cli("export", "--state-dir", offline.state_dir).output


def test_a_quiet_drive_writes_once_a_minute(offline, monkeypatch):
    saves = []
    monkeypatch.setattr(JournalThread, "save", lambda *what, **named: saves.append(what))
    drive(offline, air(600))
    assert 10 <= len(saves) <= 14


def test_an_exported_drive_is_what_the_unit_read_and_replays_to_the_same_alerts(
    offline, cli, tmp_path
):
    samples = Samples(DRINK.time_s, DRINK.values.copy(), 20 + DRINK.time_s / 1000)
    samples.values[77, 2] = np.nan
    drive(offline, samples)
    played = changed(recording(samples), simulated=True, unit_id="van")
    write_recording(tmp_path / "played.csv", played)
    result = cli("export", "last", "--state-dir", offline.state_dir, "--out", tmp_path / "out.csv")
    assert result.output.endswith("out.csv: 1000 rows\n")
    assert (tmp_path / "out.csv").read_bytes() == (tmp_path / "played.csv").read_bytes()
    again = [w.time_s for w in replay(MODEL, read_recording(tmp_path / "out.csv")) if w.alert]
    assert again == [alert.time_s for alert in journalled(offline.state_dir)]


def test_a_false_alert_becomes_clean_training_data_while_the_unit_runs(offline, cli, tmp_path):
    where = "--state-dir", offline.state_dir
    with running(offline, Paced(air(1500, (200, 300), (800, 900))), 1490):
        wait_for(lambda: len(outbox(offline.state_dir)) == 4)
        first, ended, second, second_ended = outbox(offline.state_dir)
        assert (
            f"{first.exposure_id}  alert from {first.time_s:.0f} s" in cli("export", *where).output
        )
        cli("export", first.id, "--label", "clean", "--out", tmp_path / "false.csv", *where)
    labelled = "--label", "alcohol", "--out", tmp_path / "true.csv", *where
    assert "an earlier alert" in cli("export", second.exposure_id, *labelled).output
    cli("export", second.boot_id, *labelled)
    false, true = read_recording(tmp_path / "false.csv"), read_recording(tmp_path / "true.csv")
    assert not false.alcohol.any() and ended.time_s <= false.samples.time_s[-1] < 800
    assert true.alcohol.sum() / 2 == ended.duration_s + second_ended.duration_s


def test_export_refuses_in_one_line_and_overwrites_nothing(offline, cli, tmp_path):
    where, out = ("--state-dir", offline.state_dir), tmp_path / "out.csv"
    assert "there is no journal" in cli("export", *where).output
    drive(offline, air(10))
    assert "has no 'nope'" in cli("export", "nope", "--out", out, *where).output
    assert "no alert" in cli("export", "last", "--label", "alcohol", "--out", out, *where).output
    out.write_bytes(b"mine")
    assert "exists already" in cli("export", "last", "--out", out, *where).output
    overwrite(offline.state_dir / FILE_NAME)
    assert "cannot be read" in cli("export", *where).output and out.read_bytes() == b"mine"
