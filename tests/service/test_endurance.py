"""Power cuts and long absences. The full lengths are soak tests."""

import math
import random
import sqlite3
import time
from collections import Counter, defaultdict
from contextlib import closing

import psutil
import pytest
from msgspec.structs import replace

from ethanose.messaging import parts, topics
from ethanose.owner.export import reading
from ethanose.recordings.writer import write_recording
from ethanose.unit.clock import Clock
from ethanose.unit.journal.database import FILE_NAME
from ethanose.unit.service.loop import Service
from ethanose.unit.sources import Playback
from support.broker import Listener, Mosquitto, wait_for
from support.unit_rig import (
    MODEL,
    air,
    alerts,
    drive,
    evidence,
    faults,
    journalled,
    outbox,
    process,
    recording,
    summaries,
)

VAN = topics.of("van", "+")


@pytest.mark.parametrize(
    "kills", [4, pytest.param(200, marks=[pytest.mark.soak, pytest.mark.timeout(3600)])]
)
def test_no_alert_is_lost_to_kills_while_the_broker_stops_freezes_and_restarts(
    offline, program, tmp_path, kills
):
    file, rng = tmp_path / "drinks.csv", random.Random(kills)
    write_recording(file, recording(air(4000, *((at, at + 60) for at in range(150, 4000, 200)))))
    with (
        Mosquitto(program("mosquitto"), tmp_path / "broker", keep=True) as server,
        Listener(server.broker, VAN, durable=[VAN]) as heard,
    ):
        options = "--source", f"mock:{file}", "--speed", 2000, "--broker", server.url
        for kill in range(kills):
            if server.process is None:
                server.start()
            server.thaw()
            with process(*options, "--state-dir", offline.state_dir) as unit:
                # The sleeps choose the moments; nothing is being waited for.
                cue = "" if kill % 10 == 9 else "connected" if kill % 10 == 8 else "alert "
                assert not cue or any(cue in said for said in unit.stderr)
                time.sleep(rng.uniform(0, 0.1))
                (server.thaw, server.freeze, server.stop, server.restart)[kill % 4]()
                time.sleep(rng.uniform(0, 0.3))
            if kill % 2:  # otherwise the unit is the first to open what the kill left
                with closing(sqlite3.connect(offline.state_dir / FILE_NAME)) as db:
                    assert db.execute("PRAGMA integrity_check").fetchall() == [("ok",)]
        server.restart()
        drive(replace(offline, broker=server.broker), air(1))
        written = journalled(offline.state_dir)
        wait_for(lambda: {a.id for a in alerts(heard)} >= {a.id for a in written})
        with reading(offline.state_dir) as journal:
            drives = {each.boot_id for each in journal.drives()}
        wait_for(lambda: {each.boot_id for each in summaries(heard)} == drives)
        assert not outbox(offline.state_dir, "evidence")
        wait_for(lambda: curves(heard) == {alert.exposure_id for alert in written})
    assert outbox(offline.state_dir) == [] and not list(offline.state_dir.glob("*damaged*"))
    assert list(dict.fromkeys(alerts(heard))) == written  # in order, and repeats are identical
    ends = Counter(alert.exposure_id for alert in written if alert.kind == "cleared")
    assert ends == Counter(alert.exposure_id for alert in written if alert.kind == "raised")
    interrupted = sum(alert.reason == "interrupted" for alert in written)
    print(f"{len(written)} alerts, {len(alerts(heard))} heard, {interrupted} interrupted")
    assert len(written) >= kills


def curves(heard):
    """The exposures whose evidence has all arrived."""
    found = defaultdict(list)
    for part in evidence(heard):
        found[part.exposure_id].append(part)
    return {exposure_id for exposure_id, own in found.items() if parts.complete(own)}


class Unwired(Playback):
    """Leaves out the mock chip, which would take most of the time."""

    def read(self):
        return self._row


@pytest.mark.soak
@pytest.mark.timeout(7200)
def test_thirty_days_offline(online, mosquitto, monkeypatch):
    hours, cap_mb, resident_mb, disk_mb = 30 * 24, 10, [], []

    def month():
        for hour in range(hours):
            resident_mb.append(psutil.Process().memory_info().rss / 1e6)
            disk_mb.append(sum(file.stat().st_size for file in online.state_dir.iterdir()) / 1e6)
            yield air(3600, (hour * 3600 + 1000, hour * 3600 + 1100), start_s=hour * 3600)

    mosquitto.stop()
    with monkeypatch.context() as patch:
        patch.setattr("ethanose.unit.service.loop.DELIVER_S", 0)
        settings = replace(online, journal_mb=cap_mb)
        service = Service(settings, lambda _: Unwired(month(), MODEL), Clock(math.inf))
        service.run()
    growth_mb = max(resident_mb[24:]) - resident_mb[24]
    print(f"after day 1 memory grew {growth_mb:.1f} MB; the disk peaked at {max(disk_mb):.1f} MB")
    assert growth_mb < 3 and cap_mb * 0.8 < max(disk_mb) < cap_mb and not faults(service.state())

    with Listener(
        mosquitto.start().broker, topics.alerts("van"), durable=[topics.alerts("van")]
    ) as heard:
        drive(settings, air(1))
        wait_for(lambda: len(heard.messages) >= 2 * hours)
    assert [alert.kind for alert in alerts(heard)] == ["raised", "cleared"] * hours
