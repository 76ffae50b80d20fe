"""The shipped configuration and ACL, in a real Mosquitto, with certificates made as documented."""

import subprocess
from pathlib import Path

import pytest

from ethanose.dashboard.server import Dashboard
from ethanose.errors import EthanoseError
from ethanose.impairment.fusion.service import Fuser
from ethanose.messaging import topics
from ethanose.messaging.broker import Broker
from ethanose.messaging.client import Client
from support.broker import Listener, Mosquitto, wait_for
from support.fleet_messages import alert, score, state, wire

SHIPPED = Path(__file__).parents[2] / "broker"
ACCOUNTS = "van-1", "van-2", "dashboard", "homeassistant", "fuse", "scores"


@pytest.fixture
def login(program, tmp_path):
    """`login(account)` gives the way in to a broker that differs only in its port and folder."""
    program("openssl")
    subprocess.run([SHIPPED / "make-certificates", "127.0.0.1", tmp_path], check=True)
    (tmp_path / "passwords").touch()
    for name in ACCOUNTS:
        (tmp_path / name).write_text(f"{name}'s own", encoding="utf-8")
        add = [program("mosquitto_passwd"), "-b", tmp_path / "passwords", name, f"{name}'s own"]
        subprocess.run(add, check=True)
    (tmp_path / "acl").write_bytes((SHIPPED / "acl").read_bytes())
    server = Mosquitto(program("mosquitto"), tmp_path)
    config = (SHIPPED / "ethanose.conf").read_text(encoding="utf-8")
    config = config.replace("listener 8883", f"listener {server.port} 127.0.0.1")
    config = config.replace("/etc/mosquitto/ethanose", str(tmp_path))
    # As Debian's own mosquitto.conf begins, before it includes conf.d.
    debian = f"user {tmp_path.owner()}\npersistence true\npersistence_location {tmp_path}/\n"
    (tmp_path / "mosquitto.conf").write_text(debian + config, encoding="utf-8")

    def login(name, **changes):
        how = {"username": name, "password_file": tmp_path / name, "ca_file": tmp_path / "ca.crt"}
        return Broker(**{"url": f"127.0.0.1:{server.port}"} | how | changes)

    login.server = server
    with server:
        yield login


def accepted(client, topic):
    return client.deliver(topic, b"x").exception(60) is None


def test_each_account_can_write_its_own_topics_and_no_others(login):
    own = {leaf("van-1") for leaf in (topics.status, topics.state, topics.windows, topics.alerts)}
    verdict, watch = topics.verdict("van-1"), topics.impairment("van-1", "watch")
    may_write = {
        "van-1": {*own, verdict, watch, topics.discovery("van-1")},
        "van-2": set(),
        "dashboard": set(),
        "homeassistant": {"homeassistant/status"},
        "fuse": {verdict},
        "scores": {watch},
    }
    tried = {"homeassistant/lock/door/config", "elsewhere"}.union(*may_write.values())
    for name, allowed in may_write.items():
        with Listener(login(name)) as account:
            assert {topic for topic in tried if accepted(account.client, topic)} == allowed


def test_a_car_hears_nothing_about_another(login):
    with (
        Listener(login("van-1")) as car,
        Listener(login("van-2")) as other,
        Listener(login("homeassistant")) as home,
    ):
        assert accepted(other.client, topics.alerts("van-2"))
        assert accepted(other.client, topics.discovery("van-2"))
        assert accepted(home.client, "homeassistant/status")
        wait_for(lambda: car.messages and len(home.messages) == 3)
        assert [topic for topic, *_ in car.messages] == ["homeassistant/status"]


def test_nobody_gets_in_without_tls_and_a_password(login, tmp_path):
    for broker in (
        login("van-1", username=None, password_file=None),
        login("van-1", password_file=tmp_path / "van-2"),
        login("van-1", url=login.server.url, ca_file=None),
    ):
        with Client(broker, "stranger") as client, pytest.raises(EthanoseError):
            client.require_connection(60)


def test_alerts_wait_for_the_dashboard_even_if_a_car_takes_its_client_id(login, tmp_path):
    with Dashboard(login("dashboard"), tmp_path / "state") as dashboard:
        dashboard.client.require_connection(60)
    with Client(login("van-1"), dashboard.monitor.store.client_id) as car:
        car.require_connection(60)
        sent = [car.deliver(*wire(alert(exposure=f"e{n}", test=n > 0))) for n in range(1100)]
        sent.append(car.deliver(*wire(alert(exposure="last"))))
        assert not any(each.exception(120) for each in sent)
    login.server.restart()
    with Dashboard(login("dashboard"), tmp_path / "state") as dashboard:
        wait_for(lambda: dashboard.monitor.received == len(sent), 300)
        wait_for(lambda: dashboard.monitor.store.waiting() == {"van-1": 2})


def test_a_verdict_reaches_the_dashboard_through_the_acl(login, tmp_path):
    with (
        Dashboard(login("dashboard"), tmp_path / "state") as dashboard,
        Fuser(login("fuse")) as fuser,
        Listener(login("van-1")) as car,
        Listener(login("scores")) as study,
    ):
        dashboard.client.require_connection(60)
        fuser.client.require_connection(60)
        car.client.deliver(*wire(state(state="alcohol")))
        study.client.deliver(*wire(score()))

        def levels():
            return [row.verdict.level for row in dashboard.monitor.rows(True) if row.verdict]

        wait_for(lambda: levels() == ["vapour_and_driver"])


def test_a_shared_subscription_spreads_alerts_over_its_workers(login):
    shared = f"$share/workers/{topics.alerts(topics.ANY)}"
    with (
        Listener(login("dashboard"), shared) as one,
        Listener(login("homeassistant"), shared) as other,
        Listener(login("van-1")) as car,
    ):
        for number in range(10):
            car.client.deliver(*wire(alert(exposure=f"e{number}"))).result(60)
        wait_for(lambda: len(set(one.messages + other.messages)) == 10)
        assert len(one.messages) == len(other.messages) == 5
