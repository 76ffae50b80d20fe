"""`ethanose fuse` on a real Mosquitto."""

import subprocess
import sys
import time
from pathlib import Path

from ethanose.impairment.fusion.publish import Publisher
from ethanose.impairment.fusion.service import Fuser
from ethanose.messaging import topics
from ethanose.messaging.payloads import Verdict
from support.broker import Listener, wait_for
from support.fleet_messages import at, score, state, wire

MODEL = Path(__file__)  # any file will do, since only its hash is sent


def levels(heard, unit="van-1"):
    return [verdict.level for verdict in heard.on(topics.verdict(unit), Verdict)]


def test_the_verdict_follows_a_drive_and_its_evidence_expires(mosquitto):
    with Listener(mosquitto.broker) as car, Fuser(mosquitto.broker) as fuser:
        fuser.client.require_connection(60)

        def becomes(level):
            wait_for(lambda: levels(car)[-1:] == [level])

        car.client.deliver(topics.impairment("van-1", "watch"), b"{junk")
        car.client.deliver(*wire(state(state="alcohol")))
        becomes("vapour_only")
        Publisher(mosquitto.broker, "van-1").publish("watch", 0.9, time.time(), MODEL, False)
        becomes("vapour_and_driver")
        car.client.deliver(*wire(score(valid_s=0.5)))
        becomes("vapour_only")
        car.client.deliver(topics.status("van-1"), topics.OFFLINE)
        becomes("unknown")


def test_old_retained_scores_and_scores_for_another_car_are_no_evidence(mosquitto):
    with Listener(mosquitto.broker) as car:
        car.client.deliver(*wire(score(time=at(1_600_000_000))), retain=True).result(60)
        with Fuser(mosquitto.broker) as fuser:
            fuser.client.require_connection(60)
            car.client.deliver(topics.impairment("van-1", "watch"), wire(score("van-2"))[1])
            car.client.deliver(*wire(state(state="alcohol")))
            wait_for(lambda: any(level.startswith("vapour") for level in levels(car)))
    assert set(levels(car)) <= {"unknown", "vapour_only"}
    assert levels(car, "van-2") == []


def test_a_removed_unit_gets_no_verdict_from_this_service_or_a_later_one(mosquitto):
    def judged(car, unit):
        """Wait for another unit's verdict, which shows that everything before it was handled."""
        car.client.deliver(*wire(state(unit)))
        wait_for(lambda: levels(car, unit))
        return len(levels(car))

    with Listener(mosquitto.broker) as car:
        with Fuser(mosquitto.broker) as fuser:
            fuser.client.require_connection(60)
            car.client.deliver(*wire(score(time=at(time.time()))), retain=True)
            car.client.deliver(*wire(state(state="alcohol")), retain=True)
            wait_for(lambda: "vapour_and_driver" in levels(car))
            for topic in topics.state("van-1"), topics.status("van-1"):
                car.client.deliver(topic, b"", retain=True)
            before = judged(car, "van-2")
            car.client.deliver(topics.status("van-1"), topics.OFFLINE, retain=True)  # its will
            assert judged(car, "van-3") == before
        with Fuser(mosquitto.broker) as later:
            later.client.require_connection(60)
            assert judged(car, "van-4") == before
            car.client.deliver(*wire(state(state="alcohol")))  # it drives again
            wait_for(lambda: len(levels(car)) > before)


def test_the_command_needs_no_extra_and_keeps_to_its_unit(mosquitto):
    without_extras = (
        "import sys; sys.modules.update(dict.fromkeys(['torch', 'tsfresh', 'xgboost', 'sklearn']));"
        "from ethanose.cli import main; main()"
    )
    command = [sys.executable, "-c", without_extras, "fuse", "--broker", mosquitto.url]
    with Listener(mosquitto.broker) as car:
        for unit in "van-0", "van-1":
            car.client.deliver(topics.status(unit), topics.ONLINE, retain=True)
            car.client.deliver(*wire(state(unit, "alcohol")), retain=True).result(60)
        with subprocess.Popen([*command, "--unit-id", "van-1"], stdout=subprocess.PIPE) as process:
            try:
                assert any(b"van-1  Alcohol vapour only" in line for line in process.stdout)
                process.terminate()
                assert process.wait(60) == 0
            finally:
                process.kill()
    assert levels(car, "van-0") == []
