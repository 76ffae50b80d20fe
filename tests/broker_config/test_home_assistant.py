"""The Home Assistant package's templates, rendered on what units send."""

import json
from datetime import UTC, datetime
from pathlib import Path

import jinja2
import pytest
import yaml
from paho.mqtt.client import topic_matches_sub

from ethanose.messaging.payloads import Fault
from support.fleet_messages import alert, state, wire

PACKAGE = yaml.safe_load((Path(__file__).parents[2] / "broker/home-assistant.yaml").read_bytes())
NOON = datetime(2027, 1, 4, 12, tzinfo=UTC)


def notified(message):
    """The key, title and message that the package would hand to its script, or None."""
    topic, payload = wire(message)
    names = {"as_local": lambda time: time, "as_datetime": datetime.fromisoformat}
    names["trigger"] = {"topic": topic, "payload_json": json.loads(payload)}

    def render(template):
        return jinja2.Template(template, undefined=jinja2.StrictUndefined).render(names)

    for automation in PACKAGE["automation"]:
        listens = topic_matches_sub(automation["triggers"][0]["topic"], topic)
        if listens and render(automation["conditions"]) == "True":
            return tuple(map(render, automation["actions"][0]["data"].values()))
    return None


def test_an_alert_says_which_car_when_how_strong_and_where():
    assert notified(alert(kind="sustained", time=NOON)) == (
        "van-1:e1-sustained",
        "Alcohol vapour persists in van-1",
        "04 Jan 12:00, up to 3.0 times clean air, strongest at the cup holder.",
    )


def test_faults_are_notified():
    blind = state(state="fault", fault="No sensors.", time=NOON, since_s=100.0)
    title = "van-1 cannot watch for alcohol vapour"
    assert notified(blind) == ("van-1:2027-01-04:blind", title, "No sensors.")
    ailing = state(faults=(Fault("journal", "The card is full."),), time=NOON)
    title = "van-1 needs attention"
    assert notified(ailing) == ("van-1:2027-01-04:journal", title, "The card is full.")


@pytest.mark.parametrize(
    "message",
    [alert(kind="cleared"), alert(resent=True), state(), state(state="fault", since_s=290.0)],
)
def test_the_rest_is_not(message):
    assert notified(message) is None


def test_it_sends_at_high_priority():
    steps = PACKAGE["script"]["ethanose_notify_once"]["sequence"]
    (data,) = [step["data"]["data"] for step in steps if "action" in step]
    assert (data["ttl"], data["priority"]) == (0, "high")
