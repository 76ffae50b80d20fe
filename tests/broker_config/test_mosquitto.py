"""The shipped configuration and ACL, in a real Mosquitto, set up by the server's own commands."""

from contextlib import ExitStack

import pytest
from msgspec.structs import replace

from ethanose.dashboard.server import Dashboard
from ethanose.errors import EthanoseError
from ethanose.impairment.fusion.service import Fuser
from ethanose.messaging import commands, topics
from ethanose.messaging.client import Client
from ethanose.messaging.payloads import OUTBOX
from support.broker import Listener, wait_for
from support.fleet_messages import alert, score, state, wire
from support.server import Server


@pytest.fixture
def login(program, cli, tmp_path, monkeypatch):
    """`login(account)` gives the way in to a server that has two cars and all the subscribers."""
    with Server(program, cli, tmp_path, monkeypatch) as server:
        server.command("add", "van-1", "van-2", "--out", tmp_path)
        for name in "homeassistant", "scores", "reader":
            server.add_subscriber(name)

        def login(name, **changes):
            return replace(server.login(name), **changes)

        login.server = server.mosquitto
        yield login


def accepted(client, topic):
    return client.deliver(topic, b"x").exception(60) is None


def test_each_account_can_write_its_own_topics_and_no_others(login):
    own = {
        leaf("van-1")
        for leaf in (topics.status, topics.state, topics.windows, commands.reply_topic)
    }
    own |= {topics.of("van-1", leaf) for leaf in OUTBOX}
    verdict, watch = topics.verdict("van-1"), topics.impairment("van-1", "watch")
    asked = {commands.topic("van-1"), topics.resend("van-1")}
    wiped = {topics.status("van-1"), topics.state("van-1"), topics.discovery("van-1")}
    may_write = {
        "van-1": {*own, *asked, verdict, watch, topics.discovery("van-1")},
        "van-2": set(),
        "dashboard": asked | wiped,
        "reader": set(),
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


def test_commands_and_fetched_drives_reach_only_those_they_are_for(login):
    private = [commands.topic("van-1"), topics.recordings("van-1")]
    with ExitStack() as stack:
        names = "van-1", "van-2", "dashboard", "homeassistant", "reader"
        heard = {name: stack.enter_context(Listener(login(name))) for name in names}
        assert accepted(heard["van-1"].client, topics.recordings("van-1"))
        assert accepted(heard["dashboard"].client, commands.topic("van-1"))
        last = [topics.resend("van-1"), topics.resend("van-2")]
        assert all(accepted(heard["dashboard"].client, topic) for topic in last)
        wait_for(lambda: all(any(map(each.on, last)) for each in heard.values()))
    assert {name: [topic for topic in private if heard[name].on(topic)] for name in names} == {
        "van-1": private[:1],
        "van-2": [],
        "dashboard": private,
        "homeassistant": [],
        "reader": [],
    }


def test_nobody_gets_in_without_tls_and_a_password(login):
    for broker in (
        login("van-1", username=None, password_file=None),
        login("van-1", password_file=login("van-2").password_file),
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
