"""`ethanose doctor` names what is wrong, with its cure, and leaves the rest alone."""

import shutil
import socket
from types import SimpleNamespace

import numpy as np
import pytest

from ethanose.cures import SENSOR_AILMENTS
from ethanose.detection import FrontEnd, Health, Recording, Samples
from ethanose.errors import EthanoseError
from ethanose.notifying.notifier import Notifier
from ethanose.owner.checks.parts import examine
from ethanose.recordings.writer import write_recording
from ethanose.simulation import Fault, Gap, SupplyDip, describe, record, simulate
from support.broker import Mosquitto, mosquitto, wait_for  # noqa: F401
from support.car_owner import Cabin, owners_settings, running
from support.destinations import SECRET, Webhook, notify_file

shares_a_unit = pytest.mark.skipif(not hasattr(socket, "AF_UNIX"), reason="needs Unix sockets")


@pytest.fixture
def doctor(cli, tmp_path):
    """Examines a minute of a drive, and gives {part: "grade message"} with the exit status."""
    settings = owners_settings(tmp_path)

    def run(*words, events=(), duration_s=60, **changes):
        drive = describe("clean", 0, 0, duration_s, **changes).plus(*events)
        write_recording(tmp_path / "drive.csv", record(drive))
        usual = ["--source", f"mock:{tmp_path / 'drive.csv'}", "--model", settings.model]
        result = cli(
            "doctor", "--unit-id", "van", "--state-dir", settings.state_dir, *usual, *words
        )
        rows = (line.split(maxsplit=2) for line in result.output.splitlines()[:-2])
        return {part: f"{grade} {message}" for grade, part, message in rows}, result.exit_code

    return run


def failed(found):
    return [part for part, said in found.items() if said.startswith("fail")]


def test_a_sound_unit_passes_and_nothing_is_written(doctor, tmp_path):
    found, status = doctor(with_supply=True, with_climate=True)
    assert status == 0
    for part in "ch0", "ch6", "supply", "climate", "model", "disk":
        assert found[part].startswith("ok")
    assert "simulated" in found["chip"]
    assert "never passed" in found["swab"]
    assert not (tmp_path / "s").exists()


@pytest.mark.parametrize(
    ("kind", "start_s", "cure"),
    [
        ("open", 0, "plug"),
        ("shorted", 20, "short"),
        ("noisy", 0, "capacitor"),
    ],
)
def test_a_broken_sensor_is_named_by_its_place(doctor, kind, start_s, cure):
    found, status = doctor(events=[Fault(start_s, kind=kind, sensors=("ch4",))])
    assert (status, failed(found)) == (1, ["ch4"])
    assert "cup holder" in found["ch4"] and cure in found["ch4"]


def test_every_way_a_sensor_can_fail_has_a_cure():
    assert set(SENSOR_AILMENTS) == set(Health) - {Health.OK}


def test_too_few_samples_pass_no_sensor(doctor):
    found, _ = doctor(events=[Gap(20, 40)])
    assert found["ch0"].startswith("note")


@pytest.mark.parametrize(("length_s", "grade"), [(20, "note"), (60, "ok")])
def test_the_time_that_a_pi_took_to_boot_is_not_time_spent_listening(doctor, length_s, grade):
    found, _ = doctor(events=[Gap(0, 100)], duration_s=100 + length_s)
    assert found["ch0"].startswith(grade)


def test_a_low_supply_is_measured(doctor):
    found, status = doctor(events=[SupplyDip(0, 60, ratio=0.9)], with_supply=True)
    assert status == 1
    assert "4.50 V" in found["supply"]


def test_a_chip_that_reads_zero_is_never_clear(doctor, tmp_path):
    found, status = doctor(events=[SupplyDip(0, 60, ratio=0)])
    assert status == 1
    assert not found.get("air", "").startswith("ok")


def test_a_bad_model_and_a_damaged_journal_do_not_hide_the_rest(doctor, tmp_path):
    (tmp_path / "bad.json").write_text("{")
    (tmp_path / "s").mkdir()
    (tmp_path / "s/journal.sqlite").write_bytes(b"not a journal" * 100)
    found, _ = doctor("--model", tmp_path / "bad.json")
    assert failed(found) == ["model", "disk"]
    assert found["ch0"].startswith("ok")


def test_a_disk_that_is_nearly_full_or_cannot_be_written(doctor, tmp_path, monkeypatch):
    monkeypatch.setattr(shutil, "disk_usage", lambda path: SimpleNamespace(free=5e6))
    assert doctor()[0]["disk"].startswith("warn 5 MB free")
    assert "cannot be written" in doctor("--state-dir", tmp_path / "model.json")[0]["disk"]


def test_the_buzzer_is_tried_and_missing_gpio_is_named(doctor, monkeypatch):
    monkeypatch.setenv("GPIOZERO_PIN_FACTORY", "mock")
    from gpiozero import Device

    monkeypatch.setattr(Device, "pin_factory", None)
    assert doctor()[0]["gpio"].startswith("ok beeped")
    assert any(state for _, state in Device.pin_factory.pin(17).states)
    monkeypatch.setattr(Device, "pin_factory", None)
    monkeypatch.setenv("GPIOZERO_PIN_FACTORY", "absent")
    assert doctor()[0]["gpio"].startswith("fail no buzzer")


def test_the_broker_must_accept_this_units_messages(doctor, program, tmp_path):
    acl = "topic readwrite ethanose/van/#\n"
    with Mosquitto(program("mosquitto"), tmp_path / "mosquitto", acl=acl) as server:
        assert doctor("--broker", server.url)[0]["broker"].startswith("ok")
        assert "ACL" in doctor("--broker", server.url, "--unit-id", "bus")[0]["broker"]
        server.stop()
        assert "cannot be reached" in doctor("--broker", server.url)[0]["broker"]


@shares_a_unit
def test_a_running_unit_is_asked_and_its_broker_gets_no_second_login(mosquitto, tmp_path):  # noqa: F811
    settings = owners_settings(tmp_path, broker=mosquitto.broker)

    def findings():
        return {each.part: each for each in examine(settings)}

    with running(settings, Cabin(simulate("clean", duration_s=7200).samples)) as unit:
        wait_for(lambda: unit.state().state == "clear")
        found = findings()
        assert {found[part].grade for part in ("unit", "air", "ch3", "broker")} == {"ok"}
        assert mosquitto.log.read_text().count("New client connected") == 1
        mosquitto.stop()
        wait_for(lambda: findings()["broker"].grade == "fail")
        with pytest.raises(EthanoseError, match="reads spi, not mock"):
            examine(settings, source="mock")


@pytest.fixture
def measure(cli, tmp_path):
    """Examines two sensors of this resistance on the MCP3008, behind this load."""

    def run(sensor_kohm, load_kohm=10, noise=0.5):
        counts = FrontEnd(load_kohm=load_kohm).convert(np.array(sensor_kohm), "kohm", "counts")
        values = np.random.default_rng(0).normal(counts, noise, (120, 2)).round()
        drive = Recording("two", ("ch0", "ch1"), "counts", Samples(np.arange(120) / 2, values))
        write_recording(tmp_path / "two.csv", drive)
        source = f"mock:{tmp_path / 'two.csv'}"
        said = cli("doctor", "--source", source, "--state-dir", tmp_path).output
        return {line.split()[1]: line for line in said.splitlines()[:-2]}

    return run


def test_two_sensors_that_suit_their_resistors_are_measured_and_pass(measure):
    found = measure(30)
    assert found["ch1"].startswith("ok") and "30 kOhm" in found["ch1"]
    assert not {"ch2", "circuit"} & found.keys()


def test_a_reading_that_never_changes_is_not_passed(measure):
    assert measure(30, noise=0)["ch0"].startswith("note")


def test_a_sensor_of_300_kohm_gets_its_resistors_named(measure):
    assert "load_kohm = 100 and divider_kohm = [100, 200]" in measure(300)["circuit"]


def test_so_does_a_module_with_its_own_load(measure):
    as_bought = measure(50, load_kohm=1)["circuit"].partition("1 kOhm load")[2]
    assert "about 50 kOhm" in as_bought
    assert "load_kohm = 22 " in as_bought


def test_a_destination_that_fails_is_shown_without_its_secret(tmp_path):
    with Webhook() as down:
        settings = owners_settings(tmp_path, source="mock", notify_file=notify_file(tmp_path, down))
        settings.state_dir.mkdir()
        Notifier(settings.notify_file, settings.state_dir).test()
    (finding,) = (each for each in examine(settings) if each.part == "notify")
    assert finding.grade == "fail" and "line 1 (json)" in finding.message
    assert SECRET not in finding.message
