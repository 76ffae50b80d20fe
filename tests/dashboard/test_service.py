"""The dashboard on a real Mosquitto."""

import re
import ssl
import subprocess
import sys

import httpx2
import pytest

from ethanose.dashboard.server import Dashboard
from ethanose.errors import EthanoseError
from ethanose.messaging import client, topics
from support.broker import Listener, Mosquitto, mosquitto, wait_for  # noqa: F401
from support.certificates import Authority
from support.fleet_messages import alert, state, wire


def test_alerts_sent_while_it_was_down_arrive_however_much_else_was_sent(program, tmp_path):
    config = "allow_anonymous true\nmax_queued_messages 10"
    with Mosquitto(program("mosquitto"), tmp_path, config=config, keep=True) as server:
        with Dashboard(server.broker, tmp_path) as dashboard:
            dashboard.client.require_connection(60)
        with Listener(server.broker) as car:
            for _ in range(20):
                car.client.deliver(topics.status("van-1"), topics.ONLINE).result(60)
                car.client.deliver(*wire(state())).result(60)
            car.client.deliver(*wire(alert())).result(60)
        server.restart()
        with Dashboard(server.broker, tmp_path) as dashboard:
            wait_for(lambda: "van-1" in dashboard.monitor.units)
            (unit,) = httpx2.get(f"{dashboard.url}/api/units", trust_env=False).json()
    assert (unit["state"], unit["unacknowledged"]) == ("unknown", 1)


def test_an_alert_that_finds_the_disk_full_waits_at_the_broker(mosquitto, tmp_path, monkeypatch):  # noqa: F811
    monkeypatch.setattr(client, "REDELIVERY_S", 0.1)
    with Dashboard(mosquitto.broker, tmp_path) as dashboard, Listener(mosquitto.broker) as car:
        dashboard.client.require_connection(60)
        store = dashboard.monitor.store
        with store.database.transaction() as db:
            db.execute("PRAGMA max_page_count = 1")  # SQLite's own "disk is full"
        car.client.deliver(*wire(alert(strongest=("x" * 10_000,)))).result(60)
        wait_for(lambda: dashboard.monitor.storage_problem)
        assert "cannot be saved" in httpx2.get(dashboard.url, trust_env=False).text
        with store.database.transaction() as db:
            db.execute("PRAGMA max_page_count = 1000")
        assert wait_for(store.waiting) == {"van-1": 1}


def test_the_command_serves_behind_its_password_and_stops_cleanly(mosquitto, tmp_path):  # noqa: F811
    (tmp_path / "password").write_bytes(b"\xef\xbb\xbfsaved by Notepad\r\n")
    command = [sys.executable, "-m", "ethanose", "dashboard", "--broker", mosquitto.url]
    command += ["--port", "0", "--state-dir", tmp_path]
    command += ["--page-password-file", tmp_path / "password"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process:
        try:
            url = re.search(r"http://127\.0\.0\.1:\d+", process.stdout.readline())[0]
            assert httpx2.get(url, trust_env=False, timeout=60).status_code == 401
            how = {"auth": ("", "saved by Notepad"), "trust_env": False, "timeout": 60}
            with httpx2.stream("GET", f"{url}/events", **how) as events:
                lines = events.iter_lines()
                assert "data: tick" in lines
                process.terminate()
                assert process.wait(60) == 0
        finally:
            process.kill()


def test_it_serves_https_and_names_a_bad_certificate(mosquitto, program, tmp_path):  # noqa: F811
    authority = Authority(program("openssl"), tmp_path)
    cert_file, key_file = authority.issue("page")
    with pytest.raises(EthanoseError, match=r"page\.crt.*not a readable PEM"):
        Dashboard(mosquitto.broker, tmp_path, cert_file=cert_file).__enter__()
    with Dashboard(mosquitto.broker, tmp_path, cert_file=cert_file, key_file=key_file) as running:
        trust = ssl.create_default_context(cafile=authority.cert_file)
        assert running.url.startswith("https://")
        assert httpx2.get(running.url, verify=trust, trust_env=False, timeout=60).is_success


def test_a_port_in_use_is_one_clear_line(cli, mosquitto, tmp_path):  # noqa: F811
    words = "--broker", mosquitto.url, "--port", mosquitto.port, "--state-dir", tmp_path
    result = cli("dashboard", *words)
    assert result.exit_code == 1
    assert re.fullmatch(r"Error: cannot listen .* choose another --port or --host\n", result.output)
