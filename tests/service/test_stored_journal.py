"""Journals that earlier releases wrote. Add one for each version, and never rewrite one."""

import shutil
from datetime import date
from pathlib import Path

from ethanose.detection import Memory
from ethanose.owner.export import reading
from ethanose.recordings.reader import read_recording
from ethanose.unit.journal import notes
from ethanose.unit.journal.database import FILE_NAME
from support.broker import wait_for
from support.unit_rig import air, alerts, drive


def test_a_journal_of_version_1_opens_whole(offline, cli, tmp_path):
    """Its first drive was delivered. Its second had no clock, and ended with an alert open."""
    offline.state_dir.mkdir()
    shutil.copy(
        Path(__file__).parents[1] / "journal/journal-v1.sqlite", offline.state_dir / FILE_NAME
    )
    with reading(offline.state_dir) as journal:
        assert notes.recall(journal.notes(), notes.memory(simulated=True), Memory)

    state = drive(offline, air(10)).state()
    assert (state.faults, state.last_swab) == ((), date(2027, 1, 2))
    with reading(offline.state_dir) as journal:
        first, second, _ = journal.drives()
        assert [(each.kind, each.reason, delivered) for each, delivered in journal.alerts()] == [
            ("raised", None, True),
            ("cleared", "faded", True),
            ("raised", None, False),
            ("cleared", "interrupted", False),
        ]
    assert (first.started.year, second.started) == (2027, None)

    cli("export", first.boot_id, "--state-dir", offline.state_dir, "--out", tmp_path / "out.csv")
    samples = read_recording(tmp_path / "out.csv").samples
    assert (samples.values.shape, samples.values.sum()) == ((1000, 7), 2_110_462)
    assert set(samples.supply_v) == {5.0}


def test_the_alerts_that_wait_in_it_are_numbered_and_sent(online, heard):
    online.state_dir.mkdir()
    shutil.copy(
        Path(__file__).parents[1] / "journal/journal-v1.sqlite", online.state_dir / FILE_NAME
    )
    assert drive(online, air(10)).state().sent["alerts"] == (1, 2)
    wait_for(lambda: len(alerts(heard)) == 2)
    assert [(each.kind, each.number, each.course) for each in alerts(heard)] == [
        ("raised", 1, None),
        ("cleared", 2, None),
    ]
