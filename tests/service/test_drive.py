"""Ordinary drives, and what a subscriber hears of them."""

import json
import threading
from datetime import UTC, datetime, timedelta
from itertools import count, groupby
from pathlib import Path

import jsonschema
import pytest
from msgspec.structs import replace

from ethanose.detection import Samples, replay
from ethanose.errors import EthanoseError
from ethanose.messaging import topics
from ethanose.modelfile import save_model
from ethanose.owner.export import reading
from ethanose.unit.journal import notes
from ethanose.unit.journal.database import Journal
from ethanose.unit.sensor_socket import Link
from ethanose.unit.settings import Telemetry
from support.broker import Listener, wait_for
from support.unit_rig import (
    MODEL,
    Paced,
    air,
    alerts,
    drive,
    faults,
    journalled,
    kinds,
    outbox,
    recording,
    running,
    states,
    windows,
)

DRINK = air(500, (200, 300))
STATUS = topics.status("van")


def to_the_end(heard, drives=1):
    wait_for(lambda: heard.on(STATUS).count(b"offline") == drives)


def test_a_drink_is_opened_and_aired(online, heard):
    drive(replace(online, places={"ch0": "dash"}), DRINK)
    to_the_end(heard)
    raised, cleared = alerts(heard)
    assert (raised.kind, cleared.kind, cleared.reason) == ("raised", "cleared", "faded")
    assert raised.exposure_id == cleared.exposure_id and raised.id != cleared.id
    assert cleared.strongest[0] == "dash" and cleared.peak == pytest.approx(4, rel=0.1)
    said = [state for state, _ in groupby(each.state for each in states(heard))]
    assert said == ["warming_up", "clear", "alcohol", "clear"]
    assert {s.exposure_id for s in states(heard) if s.state == "alcohol"} == {raised.exposure_id}
    assert heard.on(STATUS) == [b"online", b"offline"]
    assert journalled(online.state_dir) == [raised, cleared] and outbox(online.state_dir) == []

    schema = json.loads((Path(__file__).parents[2] / "docs/mqtt.schema.json").read_bytes())
    for leaf, name in ("state", "UnitState"), ("windows", "Telemetry"), ("alerts", "AlertMessage"):
        payload = json.loads(heard.on(f"ethanose/van/{leaf}")[-1])
        jsonschema.Draft202012Validator(schema | {"$ref": f"#/$defs/{name}"}).validate(payload)


def test_a_window_is_scored_as_soon_as_its_last_sample_is_in(online, heard):
    with running(online, Paced(DRINK), 99.5):
        wait_for(lambda: [each for each in windows(heard) if each.time_s == 100])


def test_the_new_state_is_retained_before_the_unit_says_online(online, heard):
    drive(online, air(100))
    to_the_end(heard)
    order = [topic for topic, _, _ in heard.messages]
    assert order.index(topics.state("van")) < order.index(STATUS)


def test_thinning_spares_alerts_and_changes_of_state(online, heard):
    drive(replace(online, telemetry=Telemetry(windows_every_s=120)), DRINK)
    to_the_end(heard)
    every = replay(MODEL, recording(DRINK))
    sent = {
        state: [w for w in windows(heard) if w.state == state] for state in ("alcohol", "clear")
    }
    assert len(sent["alcohol"]) == sum(w.state == "alcohol" for w in every) > 10
    assert len(sent["clear"]) in (3, 4)
    assert states(heard)[-1].telemetry_s == 120


def test_windows_and_discovery_can_be_turned_off(online, heard):
    drive(replace(online, telemetry=Telemetry(windows=False, home_assistant=False)), DRINK)
    to_the_end(heard)
    assert {topic for topic, _, _ in heard.messages} == {
        STATUS, *(topics.of("van", leaf) for leaf in ("state", "alerts", "evidence", "drives"))
    }  # fmt: skip


def test_the_state_is_repeated_while_nothing_happens(online, heard):
    with running(replace(online, telemetry=Telemetry(heartbeat_s=2)), Paced(DRINK), 0):
        wait_for(lambda: len({state.seq for state in states(heard)}) > 5)


def test_discovery_online_and_state_return_when_the_broker_or_home_assistant_restarts(
    online, mosquitto
):
    retained = {topics.discovery("van"), topics.state("van"), STATUS}
    with running(online, Paced(DRINK), 150) as service:
        wait_for(lambda: service.state().state == "clear")
        mosquitto.restart()
        with Listener(mosquitto.broker) as heard:
            wait_for(lambda: retained <= {topic for topic, _, _ in heard.messages})
            assert (heard.on(STATUS)[-1], states(heard)[-1].state) == (b"online", "clear")
            heard.messages.clear()
            heard.client.publish(topics.HOME_ASSISTANT_STATUS, b"online")
            wait_for(lambda: retained <= {topic for topic, _, _ in heard.messages})


def test_alerts_of_drives_out_of_range_arrive_in_order(offline, online, heard):
    for _ in range(6):
        drive(offline, DRINK)
    waiting = outbox(offline.state_dir)
    drive(online, air(10))
    to_the_end(heard)
    assert len(waiting) == 12
    assert alerts(heard) == waiting


def test_an_alert_that_was_left_open_is_cleared_once_at_the_next_start(online, heard):
    for samples in air(330, (200, 900)), air(10), air(10):
        drive(online, samples)
    to_the_end(heard, drives=3)
    raised, cleared = alerts(heard)
    assert (cleared.kind, cleared.reason) == ("cleared", "interrupted")
    assert (cleared.exposure_id, cleared.boot_id) == (raised.exposure_id, raised.boot_id)
    assert cleared.duration_s == 330 - raised.time_s and cleared.peak > 3.5


def test_a_faint_exposure_is_remembered_across_a_restart(offline, tmp_path):
    drive(offline, air(500, (200, 900), strength=1.7))
    still_there = air(300, (-60, 900), strength=1.7)
    assert drive(offline, still_there).state().state == "alcohol"
    assert drive(replace(offline, state_dir=tmp_path / "new"), still_there).state().state == "clear"
    with reading(offline.state_dir) as journal:
        assert notes.memory(simulated=False) not in journal.notes()


def test_wall_time_steps_by_hours_either_way_and_nothing_else_moves(offline):
    steps, now = count(), datetime.now(UTC)
    for _ in range(2):  # the second drive's clock repeats the first's
        drive(offline, DRINK, wall=lambda: now + timedelta(hours=(7, -9, 0)[next(steps) % 3]))
    sent = journalled(offline.state_dir)
    assert len({alert.id for alert in sent}) == 4
    expected_s = [window.time_s for window in replay(MODEL, recording(DRINK)) if window.alert]
    assert [alert.time_s for alert in sent[:2]] == expected_s


def test_waiting_alerts_get_their_true_time_when_the_clock_is_set(offline):
    synced, true = threading.Event(), datetime(2030, 5, 1, tzinfo=UTC)
    wall = lambda: true if synced.is_set() else datetime(1970, 1, 1, tzinfo=UTC)  # noqa: E731
    with running(offline, feed := Paced(DRINK), 250, synced=synced.is_set, wall=wall) as service:
        wait_for(lambda: feed.reached_s > 250 and outbox(offline.state_dir))
        assert not (service.state().clock_synced or outbox(offline.state_dir)[0].clock_synced)
        synced.set()
        wait_for(lambda: outbox(offline.state_dir)[0].clock_synced)
        assert service.state().clock_synced
    assert outbox(offline.state_dir)[0].time == true


def test_sampling_goes_on_while_the_disk_and_the_broker_hang(online, mosquitto, heard, monkeypatch):
    disk, write = threading.Event(), Journal.write
    monkeypatch.setattr(Journal, "write", lambda *what: disk.wait() and write(*what))
    monkeypatch.setattr("ethanose.unit.service.journal_thread.STALL_S", 0.1)
    with running(online, feed := Paced(DRINK), 10) as service:
        wait_for(lambda: windows(heard))
        mosquitto.freeze()
        feed.limit_s = 490
        wait_for(lambda: feed.reached_s > 490 and "journal" in faults(service.state()))
        mosquitto.thaw()
        wait_for(lambda: windows(heard)[-1].time_s == 490)
        assert alerts(heard) == []  # none is sent before it is on the disk
        disk.set()
        wait_for(lambda: kinds(alerts(heard)) == ["raised", "cleared"])


def test_a_new_model_loads_mid_alert_and_a_bad_one_is_refused_even_after_a_restart(
    offline, tmp_path
):
    path, better = tmp_path / "model.json", replace(MODEL, calibrated=True)
    save_model(path, MODEL)
    settings = replace(offline, model=path)
    with running(settings, feed := Paced(DRINK), 250) as service:
        wait_for(lambda: feed.reached_s > 250)
        save_model(path, better)
        service.reload()
        wait_for(lambda: service.state().model.id == better.id)
        path.write_bytes(path.read_bytes()[:500])
        service.reload()
        assert "previous model stays" in wait_for(lambda: faults(service.state()).get("model"))
        feed.limit_s = 490
        wait_for(lambda: feed.reached_s > 490)
    sent = journalled(offline.state_dir)
    assert [(a.kind, a.model_id) for a in sent] == [("raised", MODEL.id), ("cleared", better.id)]
    after = drive(settings, air(10)).state()
    assert after.model.id == better.id and str(path) in faults(after)["model"]


def test_a_mistyped_models_name_that_a_reload_refused_does_not_stop_the_next_start(
    offline, tmp_path
):
    mistyped = replace(offline, model=tmp_path / "modle.json")
    with running(offline, Paced(DRINK), 10) as service:
        service.reload(lambda: mistyped)
        wait_for(lambda: faults(service.state()).get("model"))
    after = drive(mistyped, air(10)).state()
    assert after.model.id == MODEL.id and "modle.json" in faults(after)["model"]


def test_a_swab_marks_its_alert_as_a_test_and_its_date_is_kept(offline, tmp_path_factory):
    settings = replace(offline, state_dir=tmp_path_factory.mktemp("s"))  # a socket's path is short
    with running(settings, feed := Paced(air(900, (200, 300), (600, 700))), 0) as service:
        link = wait_for(lambda: Link.to(settings.state_dir))
        link.declare_test()
        link.report_swab()
        feed.limit_s = 250
        wait_for(lambda: feed.reached_s > 250 and service.state().last_swab)
        link.close()
        feed.limit_s = 890
        wait_for(lambda: feed.reached_s > 890)
    assert [alert.test for alert in journalled(settings.state_dir)] == [True, True, False, False]
    assert drive(settings, air(10)).state().last_swab == service.state().last_swab


def test_places_are_mirrored_for_right_hand_drive_and_a_misspelt_sensor_is_refused(offline):
    left = drive(offline, air(1)).state().sensors[3]
    right = drive(replace(offline, right_hand_drive=True), air(1)).state().sensors[3]
    assert (left.place, left.x_m, right.x_m) == ("driver door", 0.05, 1.35)
    with pytest.raises(EthanoseError, match="'CH1', which is not a sensor; did you mean ch1"):
        drive(replace(offline, places={"CH1": "dash"}), air(1))


def test_a_second_unit_is_kept_out_of_the_folder(offline):
    with running(offline, Paced(DRINK), 0), pytest.raises(EthanoseError, match="another unit"):
        drive(offline, air(1))


def test_a_source_with_no_samples_ends_quietly(offline):
    assert drive(offline, Samples(DRINK.time_s[:0], DRINK.values[:0])).state().state == "warming_up"
