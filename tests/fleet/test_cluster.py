"""Real units and the dashboard on a three-node RabbitMQ cluster, which loses a node."""

import re
import time
from contextlib import ExitStack

import pytest

from ethanose.dashboard.server import Dashboard
from ethanose.dashboard.store.exposures import Query
from ethanose.messaging import topics
from ethanose.messaging.dispatch import KEY_NAME
from ethanose.messaging.signing import OwnerKey
from ethanose.unit.clock import Clock
from ethanose.unit.service.loop import Service
from ethanose.unit.settings import Settings
from ethanose.unit.sources import play
from support.broker import Listener, Mosquitto, wait_for
from support.cluster import NAMES, Cluster
from support.fleet_messages import alert, state, wire
from support.page import Page
from support.unit_rig import air, drive, journalled

VANS, DRINKS, APART_S, SPEED = 6, 6, 2400, 200


def test_with_two_connections_the_lasting_session_has_no_live_topics(program, tmp_path):
    config = "allow_anonymous true\nlog_type all"
    with (
        Mosquitto(program("mosquitto"), tmp_path / "broker", config=config) as mosquitto,
        Listener(mosquitto.broker, topics.resend("van-1")) as car,
        Dashboard(mosquitto.broker, tmp_path, two_connections=True) as dashboard,
    ):
        page, client_id = Page(dashboard), dashboard.monitor.store.client_id

        def both_arrive():
            car.client.publish(topics.status("van-1"), topics.ONLINE)
            for message in state(), alert():
                car.client.deliver(*wire(message)).result(60)
            return page.units("state") == {"van-1": "clear"} and page.exposures("van-1")

        wait_for(both_arrive)
    # Mosquitto logs each subscription with its client and its QoS.
    assert set(re.findall(rf"{client_id} (\d) ethanose/", mosquitto.log.read_text("utf-8"))) == {
        "1"
    }


@pytest.mark.soak
def test_no_alert_is_lost_when_a_node_is_killed(program, tmp_path):
    (tmp_path / "cluster").mkdir()
    state_dir, names = tmp_path / "dashboard", [f"van-{number}" for number in range(VANS)]
    key = OwnerKey(state_dir / KEY_NAME).public

    def settings(name):
        return Settings(
            unit_id=name, state_dir=tmp_path / name, broker=cluster.broker, owner_key=key
        )

    def stored(only_fetched=False):
        time.sleep(0.1)
        exposures = dashboard.monitor.store.exposures.newest(Query(), 1000)
        alerts = [kept.alert for each in exposures for kept in each.alerts]
        return {(alert.unit, alert.id) for alert in alerts if alert.resent or not only_fetched}

    def raised():
        return {(name, alert.id) for name in names for alert in journalled(tmp_path / name)}

    with Cluster(program("rabbitmq-server"), tmp_path / "cluster") as cluster:
        with (
            Dashboard(cluster.broker, state_dir, two_connections=True) as dashboard,
            ExitStack() as driving,
        ):
            dashboard.client.require_connection(120)
            # The worst node to lose has the dashboard's connection, and so leads its queue.
            (queue,) = [line for line in cluster.queues().splitlines() if "qos1" in line]
            _, kind, leader, *_ = queue.split()
            assert kind == "quorum" and all(name in queue for name in NAMES)
            for number, name in enumerate(names):
                starts_s = [900 + 200 * number + APART_S * drink for drink in range(DRINKS)]
                samples = air(40_000, *[(start_s, start_s + 600) for start_s in starts_s])
                unit = Service(settings(name), play([samples]), Clock(SPEED, synced=lambda: True))
                driving.enter_context(unit.in_background())
            wait_for(lambda: len(stored()) >= VANS * DRINKS, 200)
            cluster.kill(NAMES.index(leader))
            killed_at, before = time.monotonic(), len(stored())
            wait_for(lambda: len(stored()) > before + 2, 90)
            print(f"alerts came again {time.monotonic() - killed_at:.1f} s after the kill")
            wait_for(
                lambda: sum(id_.endswith("cleared") for _, id_ in stored()) == VANS * DRINKS, 200
            )
            assert stored() == raised()
            page = Page(dashboard)
            # Commands still get through, and so do the replies.
            page.post("ask-drives", units=None)
            wait_for(
                lambda: sum(each["status"] != "waiting" for each in page.get("orders")) == VANS
            )
            known = stored()
        # While the dashboard is away, the two nodes that are left keep what a van sends.
        drive(settings(names[0]), air(1800, (900, 1500)))
        assert raised() - known
        with Dashboard(cluster.broker, state_dir, two_connections=True) as dashboard:
            wait_for(lambda: stored() == raised(), 120)
            # RabbitMQ keeps a retained message on one node, and gives none to a wildcard.
            assert "clear" not in Page(dashboard).units("state").values()
            print(f"{before} alerts before the kill, {len(stored())} in all, and none lost")
            print(f"{len(stored(only_fetched=True))} had to be fetched again from their units")
            print(Page(dashboard).units("state"))
