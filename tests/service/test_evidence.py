"""What the unit tells of an exposure and of a drive, even offline or cut off."""

import shutil
from datetime import UTC, datetime, timedelta

import numpy as np
import pytest
from msgspec.structs import replace

from ethanose.detection import Health, Samples, State, Window
from ethanose.devices.source import INPUTS, Reading
from ethanose.messaging import parts, topics
from ethanose.messaging.payloads import MAX_BYTES, encode
from ethanose.unit.clock import Clock
from ethanose.unit.reporting.alerts import Exposure
from ethanose.unit.reporting.coverage import STALLED
from ethanose.unit.reporting.reporter import Reporter
from ethanose.unit.service import timekeeping
from ethanose.unit.service.journal_thread import JournalThread
from ethanose.unit.settings import Circuit
from support.broker import wait_for
from support.unit_rig import (
    MODEL,
    Paced,
    air,
    alerts,
    drive,
    evidence,
    go_to,
    journalled,
    outbox,
    running,
    states,
    summaries,
    windows,
)

LATE_DRINK = air(1400, (800, 1000))


def cut_off(settings, samples, at_s, **clock):
    """Drive until `at_s`, and leave the state folder as a loss of power then would."""
    snapshot = settings.state_dir.with_name("snapshot")
    with running(settings, feed := Paced(samples), 0, **clock) as service:
        go_to(feed, at_s)
        copy = lambda: shutil.copytree(  # noqa: E731
            settings.state_dir, snapshot, ignore=shutil.ignore_patterns("*.sock")
        )
        service._journal.ask(copy).result(60)
    shutil.rmtree(settings.state_dir)
    snapshot.rename(settings.state_dir)


def test_the_curve_runs_from_before_the_onset_until_after_the_end(online, heard):
    drive(online, LATE_DRINK)
    wait_for(lambda: parts.complete(evidence(heard)))
    raised, *_, cleared = alerts(heard)
    assert {part.exposure_id for part in evidence(heard)} == {raised.exposure_id}
    samples = parts.join(evidence(heard)).samples
    assert samples.time_s[0] == pytest.approx(raised.time_s - 600, abs=5)
    assert samples.time_s[-1] == pytest.approx(cleared.time_s + 120, abs=5)
    assert np.diff(samples.time_s).max() <= 5
    assert (samples.values == LATE_DRINK.values[(2 * samples.time_s).astype(int)]).all()
    rows = [row for part in evidence(heard) for row in part.rows if None not in row.strengths]
    assert max(max(row.strengths) for row in rows) == cleared.peak
    open_ = {window.exposure_id for window in windows(heard) if window.state == "alcohol"}
    assert open_ == {raised.exposure_id}


def test_after_a_time_offline_every_alert_goes_before_any_evidence(offline, online, heard):
    for _ in range(2):
        drive(offline, LATE_DRINK)
    waiting = outbox(offline.state_dir, "evidence")
    drive(online, air(10))
    wait_for(lambda: evidence(heard) == waiting and len(summaries(heard)) == 3)
    order = [topic for topic, _, _ in heard.messages if topic.endswith(("alerts", "evidence"))]
    assert order == sorted(order) and order[0] == topics.alerts("van")


def test_no_write_holds_a_new_alert_without_the_start_of_its_evidence(offline, monkeypatch):
    writes = []
    monkeypatch.setattr(JournalThread, "save", lambda _, messages=(), *__: writes.append(messages))
    drive(offline, air(300, (200, 900)))
    raised, lead_in = next(filter(None, writes))
    assert (raised.kind, lead_in.part) == ("raised", 0)


def test_a_peak_has_its_own_place(online, heard):
    first, then = air(500, (200, 900), strength=3), air(500, (260, 900), strength=8)
    first.values[:, 4] = np.maximum(first.values[:, 4], then.values[:, 0])
    cut_off(online, first, 400)
    drive(online, air(10))
    raised, *_, interrupted = journalled(online.state_dir)
    assert (raised.peak_place, interrupted.peak_place) == ("centre vent", "cup holder")
    assert interrupted.strongest[0] == "cup holder" and interrupted.peak_time_s > 270
    live = wait_for(lambda: [s for s in states(heard) if s.peak_place == "cup holder"])
    assert live[-1].peak == pytest.approx(interrupted.peak, rel=0.05)


def test_an_ignition_cut_takes_neither_the_peak_nor_the_curve(offline, online, heard):
    rising = air(400, (200, 900), strength=2.5)
    rising.values[640:] = air(400, (200, 900), strength=5).values[640:]
    cut_off(offline, rising, 332)
    drive(online, air(10))
    wait_for(lambda: parts.complete(evidence(heard)) and len(summaries(heard)) == 2)
    raised, *_, interrupted = alerts(heard)
    assert (interrupted.reason, interrupted.time_s) == ("interrupted", 330)
    assert interrupted.peak == pytest.approx(5, rel=0.15) and interrupted.course
    assert parts.join(evidence(heard)).samples.time_s[-1] == 329.5
    cut, next_ = summaries(heard)
    assert (cut.ended, cut.open_exposure_id, cut.exposures) == ("cut_off", raised.exposure_id, 1)
    assert cut.coverage.watched_s + cut.coverage.warming_up_s == cut.time_s == 330
    assert (next_.ended, next_.open_exposure_id, next_.exposures) == ("stopped", None, 0)


def test_a_summary_says_how_long_the_unit_was_blind_and_why(offline):
    samples = air(900)
    samples.values[600:, 3] = 0
    samples.values[1560:] = np.nan
    state = drive(offline, samples).state()
    (summary,) = outbox(offline.state_dir, "drives")
    coverage = summary.coverage
    assert coverage.watched_s + coverage.warming_up_s + coverage.blind_s == 900
    assert coverage.blind_s == pytest.approx(120, abs=15) and coverage == state.coverage
    assert coverage.blind[-1].reason == state.fault[:200]
    assert state.since_s == pytest.approx(780, abs=15)
    worst = summary.outages[0]
    assert (worst.place, worst.health) == ("driver door", "open") and 400 < worst.duration_s <= 600


def window(time_s, state=State.CLEAR, fault=None, sensors=7):
    some = (1.23,) * sensors
    return Window(time_s, state, 1.23, some, some, some, (Health.OK,) * sensors, fault)


def test_a_stall_is_blind_time_and_many_faults_keep_the_state_small(offline):
    reporter = Reporter(offline, MODEL, Clock(), simulated=False)
    reporter.take(window(5))
    for number in range(100):
        reporter.take(window(65 + 5 * number, State.FAULT, f"{number} " * 300))
    coverage = reporter.state().coverage
    assert (coverage.blind[0].reason, coverage.blind[0].duration_s) == (STALLED, 55)
    assert coverage.blind_s == 555 and len(encode(coverage)) < 1500


@pytest.mark.parametrize(("circuit", "window_s"), [(Circuit(), 1), (Circuit(bits=16), 30)])
def test_evidence_keeps_to_its_budget_whatever_the_window(offline, circuit, window_s):
    front_end = circuit.applied_to(MODEL.front_end)
    model = MODEL.for_sensors(INPUTS)
    model = replace(model, conditioning=replace(model.conditioning, front_end=front_end))

    def sent(duration_s):
        curve = Reporter(offline, model, Clock(), simulated=False).evidence
        reading, latest, found = Reading((777.0,) * 8, 4.98, None, 21.5, 45.5), None, []
        for time_s in np.arange(0, 2000 + duration_s, 0.5).tolist():
            latest = latest if time_s % window_s else window(time_s, sensors=8)
            exposure = Exposure("e", 1000, False) if 1000 <= time_s < 1010 + duration_s else None
            found += curve.add(time_s, time_s + 0.5, reading, latest, exposure)
        assert np.diff(parts.join(found).samples.time_s).max() <= 5 and parts.complete(found)
        assert max(len(encode(part)) for part in found) < MAX_BYTES * 0.75
        return sum(len(encode(part)) for part in found)

    assert sent(0) < 30_000 and sent(3600) - sent(0) < 200_000


def test_starts_soon_after_a_cut_are_restarts(offline, tmp_path, monkeypatch):
    now = datetime.now(UTC)

    def restarts(after_s, rebooted, synced=True):
        cut_off(offline, air(20), 5, wall=lambda: now, synced=lambda: synced)
        if rebooted:
            monkeypatch.setattr(timekeeping, "KERNEL_BOOT_ID", tmp_path / "none")
        later = now + timedelta(seconds=after_s)
        return drive(offline, air(1), wall=lambda: later, synced=lambda: synced).state().coverage

    if timekeeping.KERNEL_BOOT_ID.exists():
        assert restarts(5, rebooted=False, synced=False).restarts == 1
    assert restarts(5, rebooted=True, synced=False).restarts == 0  # a saved clock always says 5 s
    assert restarts(600, rebooted=True).restarts == 0
    cut_off(offline, air(20), 5, wall=lambda: now)
    assert restarts(30, rebooted=True).restarts == 2
    assert drive(offline, air(1), wall=lambda: now).state().coverage.restarts == 0


def test_an_uncertain_time_says_what_is_known_of_it(offline):
    true, wrong = datetime(2030, 5, 1, tzinfo=UTC), datetime(1970, 1, 1, tzinfo=UTC)
    unset = {"synced": lambda: False, "wall": lambda: wrong}
    drive(offline, air(1), **unset)
    drive(offline, air(1), wall=lambda: true)
    for _ in range(2):
        drive(offline, air(1), **unset)
    known = [each.not_before for each in outbox(offline.state_dir, "drives")]
    assert known == [None, None, true, true]


def test_a_curve_that_a_new_exposure_cuts_short_is_still_finished(offline):
    curve = Reporter(offline, MODEL, Clock(), simulated=False).evidence
    found = []
    for time_s, name in enumerate("..aaa..bb"):
        exposure = None if name == "." else Exposure(name, 0, False)
        found += curve.add(5 * time_s, None, Reading((1,) * 7), window(5 * time_s), exposure)
    assert parts.complete(part for part in found if part.exposure_id == "a")
    assert not parts.complete(part for part in found if part.exposure_id == "b")


def test_missing_readings_are_null(offline):
    samples = Samples(LATE_DRINK.time_s, LATE_DRINK.values.copy())
    samples.values[1000:1100, 2] = np.nan
    drive(offline, samples)
    joined = parts.join(outbox(offline.state_dir, "evidence")).samples
    assert np.isnan(joined.values).sum() == 10 and joined.temperature_c is None
