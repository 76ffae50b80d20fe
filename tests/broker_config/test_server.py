"""`ethanose server`, and the installer's work on files."""

import re
import shlex
import shutil
import subprocess
import tarfile
from pathlib import Path

import click
import pytest

from ethanose.cli import main
from ethanose.dashboard.server import Dashboard
from ethanose.errors import EthanoseError
from ethanose.messaging.car_file import read_car_file
from ethanose.messaging.client import Client
from ethanose.messaging.signing import OwnerKey
from ethanose.server.layout import Layout
from support.broker import Listener, wait_for
from support.fleet_messages import alert, wire
from support.page import Page
from support.server import SHIPPED, Server


@pytest.fixture
def server(program, cli, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return Server(program, cli, tmp_path, monkeypatch)


def refusal(server, *words):
    result = server.attempt(*words)
    assert result.exit_code == 1
    return result.output


def test_a_car_gets_in_with_its_file_until_it_is_removed(server, tmp_path):
    with server:
        server.command("add", "van-1", "van-2")
        car = read_car_file(tmp_path / "van-1.ethanose.json")
        assert (car.url, car.owner_key) == ("127.0.0.1", OwnerKey(server.layout.owner_key).public)
        assert car.ca_certificate == server.layout.ca_certificate.read_text("ascii")
        assert car.password not in server.layout.passwords.read_text("ascii")
        with Listener(server.login("van-1")) as sold, Listener(server.login("van-2")) as kept:
            server.command("remove", "van-1")
            wait_for(lambda: "refused" in (sold.client.problem or ""))
            kept.client.deliver(*wire(alert("van-2"))).result(60)
        assert server.command("list").split()[:3] == ["car", "van-2", "subscriber"]


def test_replacing_a_cars_file_shuts_out_the_old_one(server, tmp_path):
    with server:
        server.command("add", "van-1")
        old = server.login("van-1")
        assert "--replace" in refusal(server, "add", "van-2", "van-1")
        assert not (tmp_path / "van-2.ethanose.json").exists()
        server.command("add", "van-1", "--replace")
        with Client(old, "van") as client, pytest.raises(EthanoseError, match="refused"):
            client.require_connection(60)
        with Listener(server.login("van-1")):
            pass


def test_mistakes_are_refused_with_their_cause(server):
    assert "no server is installed" in refusal(server, "add", "van-1")
    assert "give the name" in refusal(server, "configure", SHIPPED)
    for address in "https://example.com", "example.com:8883", "300.1.1.1", "a,b":
        assert "not a host name" in refusal(server, "configure", SHIPPED, address)
    server.command("configure", SHIPPED, "Fleet.Example.com")
    server.command("add", "van-1")
    before = server.layout.passwords.read_bytes()
    for words, cause in [
        (["add", "van 2"], "use 1 to 64"),
        (["add", "homeassistant"], "subscriber's account"),
        (["add-subscriber", "van-1"], "account of a car"),
        (["remove", "van-1", "van-9"], "there is no 'van-9'"),
        (["remove", "dashboard"], "own services"),
    ]:
        assert cause in refusal(server, *words)
    assert server.layout.passwords.read_bytes() == before


def test_installing_again_changes_nothing_that_a_car_or_the_owner_relies_on(server):
    def contents():
        files = [path for path in server.layout.root.rglob("*") if path.is_file()]
        return {path: path.read_bytes() for path in files if path != server.layout.passwords}

    server.command("configure", SHIPPED, "127.0.0.1")
    server.command("add", "van-1")
    server.add_subscriber("reader")
    (server.layout.settings / "notify.txt").write_text("json://127.0.0.1", "utf-8")
    before = contents()
    server.command("configure", SHIPPED)
    assert contents() == before
    with server:
        for name in "van-1", "reader", "dashboard", "fuse":
            with Listener(server.login(name)):
                pass


def test_after_a_change_of_address_cars_with_the_old_one_still_get_in(server, tmp_path):
    with server:
        server.command("configure", SHIPPED, "fleet.example.com")
        server.mosquitto.restart()
        server.command("add", "van-1")
        assert read_car_file(tmp_path / "van-1.ethanose.json").url == "fleet.example.com"
        with Listener(server.login("van-1")):  # at 127.0.0.1
            pass


def test_a_broker_that_was_set_up_by_hand_keeps_its_authority(server, tmp_path):
    subprocess.run([SHIPPED / "make-certificates", "127.0.0.1", tmp_path / "ca"], check=True)
    server.layout.mosquitto.mkdir(parents=True)
    for name in "broker.crt", "broker.key":
        shutil.copy(tmp_path / "ca" / name, server.layout.mosquitto)
    assert "--authority" in refusal(server, "configure", SHIPPED, "127.0.0.1")
    server.command("configure", SHIPPED, "127.0.0.1", "--authority", tmp_path / "ca")
    assert server.layout.ca_certificate.read_bytes() == (tmp_path / "ca/ca.crt").read_bytes()
    with server, Listener(server.login("dashboard")):
        pass


def test_a_broker_that_serves_others_is_left_alone(server):
    server.layout.mosquitto_conf.parent.mkdir(parents=True)
    server.layout.mosquitto_conf.with_name("home.conf").write_text("listener 1883\n", "utf-8")
    assert "home.conf sets Mosquitto up" in refusal(server, "configure", SHIPPED, "127.0.0.1")
    assert not server.layout.mosquitto_conf.exists()


def test_a_backup_of_a_running_server_holds_its_alerts_and_keys(server, tmp_path):
    with server, Dashboard(server.login("dashboard"), server.layout.state) as dashboard:
        dashboard.client.require_connection(60)
        server.command("add", "van-1")
        with Listener(server.login("van-1")) as car:
            car.client.deliver(*wire(alert())).result(60)
        wait_for(lambda: Page(dashboard).exposures("van-1"))
        server.command("backup", "backup.tar.gz")
        assert "is not an earlier backup" in refusal(server, "backup", "van-1.ethanose.json")
    assert (tmp_path / "backup.tar.gz").stat().st_mode & 0o077 == 0
    with tarfile.open(tmp_path / "backup.tar.gz") as archive:
        archive.extractall(tmp_path / "restored", filter="data")
    for path in (
        server.layout.owner_key,
        server.layout.passwords,
        server.layout.authority / "ca.key",
    ):
        copy = tmp_path / "restored" / path.relative_to(server.layout.root)
        assert copy.read_bytes() == path.read_bytes()
    with Dashboard(server.login("dashboard"), Layout(tmp_path / "restored").state) as restored:
        assert len(Page(restored).exposures("van-1")) == 1


def test_a_backup_replaces_an_earlier_one_but_no_other_archive(server, tmp_path):
    server.command("configure", SHIPPED, "127.0.0.1")
    for _ in range(2):
        server.command("backup", "backup.tar.gz")
    drives = Path(shutil.make_archive("drives", "gztar", tmp_path / "bin"))
    before = drives.read_bytes()
    assert "is not an earlier backup" in refusal(server, "backup", drives)
    assert drives.read_bytes() == before


def test_a_cars_file_is_kept_if_another_of_the_same_command_cannot_be_written(server, tmp_path):
    server.command("configure", SHIPPED, "127.0.0.1")
    server.command("add", "van-1")
    before = read_car_file(tmp_path / "van-1.ethanose.json")
    (tmp_path / "van-2.ethanose.json").mkdir()
    assert "is a folder" in refusal(server, "add", "van-1", "van-2", "--replace")
    assert read_car_file(tmp_path / "van-1.ethanose.json") == before


@pytest.mark.parametrize("service", ["dashboard", "fuse"])
def test_a_service_names_options_and_files_that_exist(server, service):
    server.command("configure", SHIPPED, "127.0.0.1")
    unit = (SHIPPED / f"systemd/ethanose-{service}.service").read_text("utf-8").replace("\\\n", "")
    _, name, *words = shlex.split(re.search("ExecStart=(.*)", unit)[1].replace("$OPTIONS", ""))
    main.get_command(click.Context(main), name).make_context(name, list(words))
    files = re.findall(r"[\w.]+\.(?:crt|key|password|txt|env)\b", unit)
    assert files and all((server.layout.settings / name).exists() for name in files)


def test_the_scripts_pass_shellcheck(program):
    scripts = SHIPPED / "install.sh", SHIPPED / "make-certificates"
    subprocess.run([program("shellcheck"), "-x", *scripts], check=True, cwd=SHIPPED.parent)
