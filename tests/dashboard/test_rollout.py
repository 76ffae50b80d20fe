"""A model sent to a whole fleet through a real Mosquitto.

The units are stand-ins that share one connection. Each checks signatures with the real `Receiver`.
"""

import re
from collections import Counter
from contextlib import closing

import httpx2
import msgspec

from ethanose.dashboard.server import Dashboard
from ethanose.messaging import commands, topics
from ethanose.messaging.client import Client
from ethanose.messaging.commands import Receiver, Reply
from ethanose.messaging.payloads import ModelInfo
from ethanose.modelfile import REFERENCE
from support.broker import wait_for
from support.fleet_messages import state, wire


class Fleet:
    def __init__(self, broker, owner_key):
        self.client = Client(broker, "fleet", subscriptions={commands.topic("+"): self._receive})
        self._owner_key, self._driving, self._starts = owner_key, {}, Counter()
        self.models = {}
        self.model_id = None

    def start(self, unit):
        self._starts[unit] += 1
        self._driving[unit] = Receiver(unit, f"drive{self._starts[unit]}", self._owner_key)
        self._report(unit)
        self.client.publish(topics.status(unit), topics.ONLINE, retain=True)

    def park(self, unit):
        del self._driving[unit]
        self.client.publish(topics.status(unit), topics.OFFLINE, retain=True)

    def _report(self, unit):
        model = ModelInfo(self.model_id if unit in self.models else "old", True, False)
        report = state(unit, boot_id=f"drive{self._starts[unit]}", model=model, takes_commands=True)
        self.client.publish(*wire(report), retain=True)

    def _receive(self, topic, payload, _):
        unit, _ = topics.split(topic)
        if unit in self._driving and (command := self._driving[unit].receive(payload)):
            self.models[unit] = hash(command.action.model)
            reply = msgspec.json.encode(Reply(command.id, done=True))
            self.client.deliver(commands.reply_topic(unit), reply)
            self._report(unit)


def test_a_rollout_reaches_every_unit_though_half_are_parked(mosquitto, tmp_path):
    def get(address):
        return httpx2.get(dashboard.url + address, trust_env=False, timeout=60)

    def post(action, **how):
        headers = {"content-type": "application/json"}
        address = f"{dashboard.url}/api/{action}"
        return httpx2.post(address, headers=headers, trust_env=False, timeout=60, **how)

    def tally(address, field):
        return Counter(entry[field] for entry in get(address).json())

    count, half = 1000, 500
    names = [f"van-{number}" for number in range(count)]
    with Dashboard(mosquitto.broker, tmp_path) as dashboard:
        dashboard.client.require_connection(60)
        fleet = Fleet(mosquitto.broker, dashboard.monitor.dispatcher.owner_key)
        fleet.client.start().require_connection(60)
        for name in names:
            fleet.start(name)
        for name in names[half:]:
            fleet.park(name)
        wait_for(lambda: tally("/api/units", "state")["offline"] == half)
        fleet.model_id = post("models", content=REFERENCE.read_bytes()).json()["id"]
        post("send-model", json={"model": fleet.model_id, "units": None})
        wait_for(lambda: len(fleet.models) == half, 300)
        wait_for(lambda: tally("/api/orders", "status") == {"done": half, "waiting": half})
        assert re.search(rf"Runs on {half} units\.\s*On its way to {half}\.", get("/models").text)

    with Dashboard(mosquitto.broker, tmp_path) as dashboard, closing(fleet.client):
        dashboard.client.require_connection(60)
        for name in names[half:]:
            fleet.start(name)
        wait_for(lambda: len(fleet.models) == count, 300)
        wait_for(lambda: tally("/api/orders", "status") == {"done": count})
        wait_for(lambda: tally("/api/units", "model") == {fleet.model_id: count})
        assert set(fleet.models.values()) == {hash(get(f"/api/models/{fleet.model_id}").content)}
