"""A model from the dashboard's API to 1,000 units, through a real Mosquitto with no ACL."""

import random
import time

import msgspec
from msgspec.structs import replace

from ethanose.dashboard.server import Dashboard
from ethanose.messaging import commands, topics
from ethanose.messaging.client import Client
from ethanose.messaging.commands import Receiver, Reply
from ethanose.messaging.dispatch import KEY_NAME
from ethanose.messaging.payloads import ModelInfo, encode
from ethanose.messaging.signing import OwnerKey
from ethanose.modelfile import load_model
from support.broker import wait_for
from support.fleet_messages import state, wire
from support.page import Page


class Fleet:
    """Each unit checks its commands as a real one does. They have no detector, and share a link."""

    def __init__(self, broker, owner_key):
        self._owner_key, self._driving, self.models = owner_key, {}, {}
        listening = {topics.of(topics.ANY, "commands"): self._receive}
        self.client = Client(broker, "fleet", subscriptions=listening)

    def start(self, unit):
        boot_id = random.randbytes(6).hex()
        self._driving[unit] = boot_id, Receiver(unit, boot_id, self._owner_key)
        self._report(unit, "old")
        self.client.publish(topics.status(unit), topics.ONLINE)

    def park(self, unit):
        del self._driving[unit]
        self.client.publish(topics.status(unit), topics.OFFLINE)

    def _report(self, unit, model_id):
        model, boot_id = ModelInfo(model_id, True, False), self._driving[unit][0]
        self.client.publish(*wire(state(unit, boot_id=boot_id, model=model, takes_commands=True)))

    def _receive(self, topic, payload, _retained):
        unit, _ = topics.split(topic)
        if unit in self._driving and (command := self._driving[unit][1].receive(payload)):
            self.models.setdefault(unit, []).append(command.action.model)
            self.client.deliver(commands.reply_topic(unit), encode(Reply(command.id, True)))
            self._report(unit, "new")


def test_a_rollout_reaches_a_thousand_units_of_which_half_are_parked(mosquitto, tmp_path):
    names = [f"van-{number}" for number in range(1000)]
    shipped = load_model()
    model = msgspec.json.encode(replace(shipped, simulated=not shipped.simulated))
    fleet = Fleet(mosquitto.broker, OwnerKey(tmp_path / KEY_NAME).public)

    def wait_until_done(page, count):
        def done():
            time.sleep(0.05)
            return sum(order["status"] == "done" for order in page.get("orders")) == count

        began_s = time.monotonic()
        wait_for(done, 300)
        print(f"{count} have the model of {len(model):,} bytes: {time.monotonic() - began_s:.1f} s")

    with fleet.client:
        fleet.client.require_connection(60)
        with Dashboard(mosquitto.broker, tmp_path) as dashboard:
            dashboard.client.require_connection(60)
            page = Page(dashboard)
            for name in names:
                fleet.start(name)
            for name in names[500:]:
                fleet.park(name)
            wait_for(lambda: list(page.units("state").values()).count("offline") == 500)
            page.post("send-model", model=page.add_model(model), units=None)
            wait_until_done(page, 500)
            assert set(fleet.models) == set(names[:500])
        with Dashboard(mosquitto.broker, tmp_path) as dashboard:
            dashboard.client.require_connection(60)
            page = Page(dashboard)
            for name in names[500:]:
                fleet.start(name)
            wait_until_done(page, 1000)
            wait_for(lambda: list(page.units("model").values()).count("new") == 1000)
    assert fleet.models.keys() == set(names)
    assert {got[-1] for got in fleet.models.values()} == {model}
