"""A unit with few sensors and no broker, which tells a person by itself."""

import os
import signal
import sys
from contextlib import closing

import numpy as np
import pytest
from msgspec.structs import replace

from ethanose.devices.source import INPUTS
from ethanose.messaging import topics
from ethanose.modelfile import save_model
from ethanose.recordings.writer import write_recording
from ethanose.unit.sensor_socket import Link
from ethanose.unit.service import loop
from ethanose.unit.settings import Circuit
from support.broker import wait_for
from support.destinations import SECRET, Webhook, notify_file
from support.unit_rig import (
    CALIBRATED,
    MODEL,
    Paced,
    air,
    drive,
    faults,
    go_to,
    journalled,
    process,
    recording,
    running,
    states,
)


@pytest.fixture
def phone():
    with Webhook() as webhook:
        yield webhook


def test_a_lone_unit_notifies_of_a_drink_and_loads_no_network_library(phone, tmp_path):
    write_recording(file := tmp_path / "drink.csv", recording(air(1200, (200, 2000))))
    options = "--source", f"mock:{file}", "--speed", 1e6, "--state-dir", tmp_path / "state"
    options += "--notify-file", notify_file(tmp_path, phone.start())
    with process(*options, env=os.environ | {"PYTHONPROFILEIMPORTTIME": "1"}) as unit:
        said = unit.communicate()[1]
    ((title, body),) = phone.got
    assert "van" in title and "simulated" in (title + body).lower() and SECRET not in said
    imported = {line.split("|")[-1].strip() for line in said.splitlines()}
    assert "sqlite3" in imported and imported.isdisjoint({"apprise", "paho", "requests"})


def test_what_could_not_be_told_is_a_fault_and_is_told_at_the_next_start(
    offline, phone, tmp_path, monkeypatch
):
    monkeypatch.setattr(loop, "NOTIFY_S", 60)
    settings = replace(offline, notify_file=notify_file(tmp_path, phone), notify_raised=True)
    with running(settings, Paced(air(500, (200, 300))), 490) as service:
        assert SECRET not in wait_for(lambda: faults(service.state()).get("notify"))
        wait_for(lambda: len(journalled(offline.state_dir)) == 2)
    phone.start()
    drive(settings, air(10))
    assert len(phone.got) == 1


def test_a_unit_that_has_gone_blind_says_so(offline, phone, tmp_path, monkeypatch):
    monkeypatch.setattr(loop, "NOTIFY_S", 60)
    samples = air(300)
    samples.values[400:] = np.nan
    state = drive(
        replace(offline, notify_file=notify_file(tmp_path, phone.start())), samples
    ).state()
    ((_, body),) = phone.got
    assert state.fault[1:20] in body


def test_a_notify_file_that_is_missing_is_refused(cli, tmp_path, monkeypatch):
    monkeypatch.setattr(signal, "signal", lambda *_: None)
    result = cli("run", "--state-dir", tmp_path, "--notify-file", tmp_path / "absent.txt")
    assert result.exit_code == 1 and "absent.txt" in result.output


def test_a_test_alert_is_sent_during_warm_up_and_is_no_exposure(offline, tmp_path_factory):
    settings = replace(offline, state_dir=tmp_path_factory.mktemp("s"))  # a socket's path is short
    with (
        running(settings, feed := Paced(air(100)), 0) as service,
        closing(wait_for(lambda: Link.to(settings.state_dir))) as link,
    ):
        link.send_test_alert()
        go_to(feed, 5)
    raised, cleared = journalled(settings.state_dir)
    assert (raised.test, cleared.test, cleared.reason) == (True, True, "test")
    assert raised.exposure_id == cleared.exposure_id and service.state().exposure_id is None


@pytest.mark.parametrize("count", [1, 2, 8])
def test_one_to_eight_sensors_raise_an_alert_and_show_as_well_in_home_assistant(
    online, heard, count
):
    sensors = INPUTS[:count]
    samples = air(400, (200, 900), model=MODEL.for_sensors(sensors))
    places = {"ch0": "Rear seat", "ch1": "Rear seat", "ch7": "the dog's basket"}
    drive(replace(online, sensors=sensors, places=places), samples)
    state = wait_for(lambda: [each for each in states(heard) if each.state == "alcohol"])[-1]
    assert tuple(sensor.name for sensor in state.sensors) == sensors
    assert state.model.id == MODEL.id and state.peak_place == "Rear seat"
    assert state.sensors[0].y_m > 1.5 and (state.sensors[-1].y_m is None) == (count == 8)
    assert {sensor.health for sensor in state.sensors} == {"ok"}
    assert heard.on(topics.discovery("van"))


def test_the_memory_starts_afresh_when_the_circuit_changes(offline, monkeypatch):
    handed, detector = [], loop.Detector
    monkeypatch.setattr(
        loop, "Detector", lambda *given: handed.append(given[1]) or detector(*given)
    )
    for circuit in Circuit(), Circuit(), Circuit(load_kohm=1), Circuit(load_kohm=1):
        drive(replace(offline, circuit=circuit), air(10))
    assert [memory is not None for memory in handed] == [False, True, False, True]


@pytest.mark.skipif(sys.platform != "linux", reason="needs SIGHUP and a named pipe")
def test_a_hang_up_during_start_up_does_not_end_the_unit(tmp_path):
    """The settings are a pipe, so the unit waits in its start-up until they have been written."""
    os.mkfifo(config := tmp_path / "unit.toml")
    with process("--config", config, "--source", "mock", "--state-dir", tmp_path) as unit:
        with config.open("w", encoding="utf-8"):
            unit.send_signal(signal.SIGHUP)
            config.unlink()
            config.touch()
        assert any("is in use" in line for line in unit.stderr)


def test_the_state_says_how_far_learning_has_got_and_a_clone_starts_again(offline):
    states_ = [drive(offline, air(600, start_s=0)).state() for _ in range(2)]
    assert [each.learning.drives for each in states_] == [1, 2] and states_[1].learning.needed > 2
    assert drive(replace(offline, unit_id="clone"), air(10)).state().learning.drives == 0
    assert drive(offline, air(10)).state().learning == states_[1].learning


def test_a_replaced_sensor_is_forgotten_at_once_and_an_open_alert_is_closed(
    offline, tmp_path_factory
):
    settings = replace(offline, state_dir=tmp_path_factory.mktemp("s"))
    drive(settings, air(600))
    with (
        running(settings, feed := Paced(air(900, (200, 300))), 250) as service,
        closing(wait_for(lambda: Link.to(settings.state_dir))) as link,
    ):
        go_to(feed, 250)
        link.declare_replaced("nonsense")
        link.declare_replaced("ch1")
        go_to(feed, 255)
        assert service.state().learning.replaced == ("ch1",)
        go_to(feed, 890)
        assert (service.state().state, service.state().exposure_id) == ("clear", None)
    assert journalled(settings.state_dir)[1].reason == "interrupted"
    assert drive(settings, air(10)).state().learning.replaced == ("ch1",)


@pytest.mark.parametrize(("maker", "used"), [("van", True), (None, True), ("other-van", False)])
def test_a_calibration_that_names_another_unit_is_set_aside(offline, tmp_path, maker, used):
    save_model(path := tmp_path / "model.json", replace(CALIBRATED, unit_id=maker))
    assert drive(replace(offline, model=path), air(10)).state().model.calibrated is used
