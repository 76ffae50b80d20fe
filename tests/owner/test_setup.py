"""`ethanose setup`, from what it finds to the alert that it sends."""

import socket
import stat
import tomllib
from contextlib import closing

import pytest
from hypothesis import given
from hypothesis import strategies as st

from ethanose.detection import FrontEnd
from ethanose.errors import EthanoseError
from ethanose.messaging.car_file import CarFile, write_car_file
from ethanose.messaging.payloads import AlertMessage
from ethanose.messaging.signing import OwnerKey
from ethanose.owner.checks import sensors as sensor_checks
from ethanose.owner.checks.parts import examine
from ethanose.owner.circuits import BUILDS
from ethanose.owner.setup import alert_check, system_service
from ethanose.owner.setup.guide import Answers, Guide
from ethanose.owner.setup.settings_file import render
from ethanose.recordings.reader import read_recording
from ethanose.simulation import simulate
from ethanose.unit.service.loop import Service
from ethanose.unit.settings import EXAMPLE_FILE, load_settings, read_table
from support.bench import KINDS, Bench
from support.broker import Listener, wait_for
from support.destinations import SECRET, Webhook, notify_file
from support.unit_rig import journalled

pytestmark = pytest.mark.skipif(not hasattr(socket, "AF_UNIX"), reason="needs Unix sockets")


@pytest.fixture
def bench(request, tmp_path, monkeypatch):
    with closing(Bench(getattr(request, "param", "spi"), tmp_path, monkeypatch)) as bench:
        yield bench


@pytest.fixture
def config(tmp_path):
    return tmp_path / "etc/ethanose.toml"


@pytest.fixture
def setup(cli, bench, config, tmp_path):
    """Runs the command, and types each of `typed` at its questions, or else gives it --yes."""

    def run(*words, typed=None):
        words = "--config", config, "--state-dir", tmp_path / "s", *words, *["--yes"] * (not typed)
        with bench.idling():
            return cli("setup", *words, input=typed and "\n".join([*typed, ""]))

    return run


@pytest.fixture
def write(bench, config, tmp_path):
    """Only the part that writes the settings."""
    return lambda **answers: Guide(config, Answers(state_dir=tmp_path, ask=False, **answers)).run()


@pytest.mark.parametrize("bench", KINDS, indirect=True)
def test_after_setup_and_some_drives_a_drink_reaches_the_phone(bench, setup, config, tmp_path):
    with Webhook().start() as phone:
        said = setup("--notify-file", notify_file(tmp_path, phone), "--place", "ch0=Cup holder")
        assert said.exit_code == 0, said.output
        assert len(phone.got) == 1 and "test" in phone.titles[0].lower()
        settings = load_settings(config)
        assert settings.source.startswith(bench.kind)
        assert settings.sensors == ("ch0", "ch1")
        assert settings.circuit == BUILDS[KINDS[bench.kind]].circuit

        for drive in range(3):
            assert bench.drive(settings, bench.air("clean", drive=drive)[:1800]).state == "clear"
        assert all(alert.test for alert in journalled(settings.state_dir))

        bench.drive(settings, bench.air("open-drink", drive=3)[:1800])
        raised, *_ = (alert for alert in journalled(settings.state_dir) if not alert.test)
        assert raised.kind == "raised" and "cup holder" in raised.strongest
        with Service(settings).in_background():  # the next start sends whatever still waits
            wait_for(lambda: len(phone.got) > 1)
        assert "test" not in phone.titles[1].lower()
    assert settings.model is None


@pytest.mark.parametrize("bench", KINDS, indirect=True)
def test_with_no_setup_the_sensors_are_found_and_one_that_goes_is_a_fault(bench, tmp_path):
    source = f"serial:{tmp_path / 'ttyACM0'}" if bench.kind == "serial" else bench.kind
    settings = load_settings(EXAMPLE_FILE, source=source, state_dir=tmp_path / "s")
    rows = bench.air("clean")[:800]
    state = bench.drive(settings, rows)
    assert (state.state, [each.name for each in state.sensors]) == ("clear", ["ch0", "ch1"])
    bench.put([rows[0][0], 0])
    state = bench.drive(settings, [[first, 0] for first, _ in rows])
    assert (state.state, [each.health for each in state.sensors]) == ("fault", ["ok", "open"])


def test_its_questions_are_asked_again_until_the_answer_will_do(setup, config, tmp_path):
    with Webhook().start() as phone:
        sensors, build, places = ["ch9", "CH0, ch1"], ["ful", ""], ["Rear Seat", 'Oma\'s "Platz"']
        typed = [*sensors, *build, *places, "y", "", "van 1", "van-1", "my phone", phone.url, ""]
        said = setup(typed=typed)
    assert said.exit_code == 0, said.output
    assert said.output.count("That cannot be used") == 4 and "did you mean full?" in said.output
    settings = load_settings(config)
    assert settings.places == {"ch0": "rear seat", "ch1": 'Oma\'s "Platz"'}
    assert (settings.unit_id, settings.right_hand_drive) == ("van-1", True)
    assert "van-1" in phone.titles[0]
    assert SECRET not in config.read_text(encoding="utf-8")
    assert not settings.notify_file.stat().st_mode & stat.S_IRWXO


def test_the_test_alert_reaches_a_broker(setup, mosquitto):
    with Listener(mosquitto.broker) as heard:
        assert setup("--broker", mosquitto.url, "--unit-id", "van").exit_code == 0
        wait_for(lambda: heard.on("ethanose/van/alerts"))
        assert all(alert.test for alert in heard.on("ethanose/van/alerts", AlertMessage))


def test_an_alert_that_does_not_arrive_fails_it(setup, tmp_path, monkeypatch):
    monkeypatch.setattr(alert_check, "PATIENCE_S", 2)
    with Webhook() as down:
        nowhere = f"mqtt://127.0.0.1:{down.port}"
        said = setup("--notify-file", notify_file(tmp_path, down), "--broker", nowhere)
    assert said.exit_code == 1
    assert "To mend: broker, notify" in said.output and SECRET not in said.output


def test_the_cars_file_becomes_a_login_that_only_the_unit_can_read(write, config, tmp_path):
    key = OwnerKey(tmp_path / "owner.key").public
    login = {"username": "van-7", "password": SECRET, "ca_certificate": "PEM"}
    write_car_file(tmp_path / "car", CarFile(unit_id="van-7", url="a", owner_key=key, **login))
    write(car_file=tmp_path / "car")
    settings = load_settings(config)
    assert (settings.unit_id, settings.owner_key, settings.broker.url) == ("van-7", key, "a")
    assert (settings.broker.password(), settings.broker.ca_file.read_text()) == (SECRET, "PEM")
    assert not settings.broker.password_file.stat().st_mode & stat.S_IRWXO
    assert SECRET not in config.read_text(encoding="utf-8")


def test_a_second_run_keeps_other_settings_the_old_file_and_a_sensor_that_has_gone(
    write, bench, config, capsys
):
    write(build="uno", places={"ch1": "boot"})
    edited = config.read_text(encoding="utf-8").replace(
        "#journal_mb = 200", "journal_mb = 9 # mine"
    )
    config.write_text(edited, encoding="utf-8")
    before = load_settings(config)
    bench.put([200, 0])
    assert write() == before == load_settings(config)
    assert "No signal comes from ch1" in capsys.readouterr().out
    assert config.with_name("ethanose.toml.before-setup").read_text(encoding="utf-8") == edited
    assert list(write(sensors=["ch0"]).places) == ["ch0"]


@pytest.mark.parametrize("bench", ["serial"], indirect=True)
def test_counts_above_ten_bits_are_taken_for_an_esp32(bench, write):
    bench.put([2900, 1400])
    with bench.idling():
        assert write().circuit.bits == 12


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        (["--source", "iio"], "dtoverlay"),
        (["--source", "usb"], "use spi, iio"),
        (["--place", "ch5=boot"], "ch5, which is no sensor"),
        (["--place", "ch0=" + "x" * 61], "1 to 60"),
        (["--sensors", "a0"], "no input"),
        (["--username", "van"], "url"),
        ([__file__], "not a file from `ethanose server add`"),
        (["--notify-file", __file__], "line 1 is not an Apprise URL"),
    ],
)
def test_a_mistake_is_named_and_nothing_is_written(setup, config, words, cause):
    said = setup(*words)
    assert said.exit_code == 1 and cause in said.output
    assert not config.parent.exists()


def test_a_unit_that_was_started_by_hand_is_not_disturbed(setup, tmp_path):
    settings = load_settings(EXAMPLE_FILE, source="mock", state_dir=tmp_path / "s")
    with Service(settings).in_background():
        assert "stop it" in setup().output


def test_the_service_makes_way_and_is_started_again_whatever_happens(write, bench, monkeypatch):
    orders = []
    monkeypatch.setattr(system_service, "reads", lambda path: True)
    monkeypatch.setattr(system_service, "_systemctl", lambda order, *_: orders.append(order))
    write()
    bench.put([0, 0])
    with pytest.raises(EthanoseError, match="no sensor was found"):
        write()
    assert orders == ["stop", "start", "restart", "stop", "start"]


@given(st.dictionaries(st.text(min_size=1), st.text(), min_size=1), st.text(), st.floats(2, 1e6))
def test_any_text_is_written_as_itself(places, text, size):
    table = {"source": text, "journal_mb": size, "broker": {"url": text}, "places": places}
    written = tomllib.loads(render(table))
    assert {key: value for key, value in written.items() if value != {}} == table


def test_the_example_is_what_setup_would_write_for_it():
    assert render(read_table(EXAMPLE_FILE)) == EXAMPLE_FILE.read_text(encoding="utf-8")


def test_every_build_can_be_chosen(cli):
    assert f"[{'|'.join(BUILDS)}]" in cli("setup", "--help").output


def test_a_name_that_was_only_accepted_is_not_copied_with_the_card(write, config):
    write()
    assert "unit_id" not in read_table(config)


def test_doctor_follows_the_learning_which_starts_again_for_a_replaced_sensor(
    cli, write, bench, config, monkeypatch
):
    def learned():
        return next(each.message for each in examine(settings) if each.part == "learning")

    monkeypatch.setattr(sensor_checks, "JUDGED_S", 0)
    monkeypatch.setattr(sensor_checks, "LISTEN_S", 0)
    settings = write()
    assert "0 of 10 drives" in learned() and "not yet" in learned()
    for drive in range(2):
        bench.drive(settings, bench.air("clean", drive=drive)[:1800])
    assert "2 of 10 drives" in learned() and "times clean air" in learned()
    assert "ch1 (cup holder)" in cli("replaced", "boot", "--config", config).output
    assert cli("replaced", "Cup Holder", "--config", config).exit_code == 0
    assert "0 of 10 drives since ch1 was replaced" in learned()


@pytest.mark.parametrize("bench", ["iio"], indirect=True)
def test_a_starter_builds_drive_is_exported_in_a_form_that_calibrates_it(
    cli, write, bench, config, tmp_path
):
    settings, drive, model = write(), tmp_path / "drive.csv", tmp_path / "model.json"
    bench.drive(settings, bench.air("clean")[:1800])
    cli("export", "last", "--out", drive, "--config", config)
    exported, truth = read_recording(drive), simulate("clean").samples.values[1000:1800, [4, 6]]
    assert (exported.unit, exported.unit_id) == ("kohm", settings.unit_id)
    kohm = FrontEnd().convert(truth, "counts", "kohm")
    assert exported.samples.values[1000:1800] == pytest.approx(kohm, rel=0.01)

    assert cli("calibrate", drive, "--out", model).exit_code == 0
    calibrated = load_settings(config, model=model, state_dir=tmp_path / "new")
    assert bench.drive(calibrated, bench.air("clean")[:800]).state == "clear"
    strong = [[6 * count for count in row] for row in bench.air("clean")[:800]]
    assert bench.drive(calibrated, strong).state == "alcohol"
